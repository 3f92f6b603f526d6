#include <gnomon/options.h>

#include <glib.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

typedef struct slot {
    const gn_option *option;
    GPtrArray *values; // Ends with NULL. Is NULL until the option is set.
} slot;

struct gn_options {
    GHashTable *slots;
};

const gn_option_group gn_machine_options = {
    "Machine",
    (const gn_option[]){
        {"workers", GN_OPTION_INT, "N", "0", "Threads; 0 for every core that the process may use",
         0, 1024, .to = GN_MEMBER(gn_machine_params, workers)},
        {"device", GN_OPTION_TEXT, "auto|cpu|vulkan[:N]", "auto", "Where the pixel work runs",
         .to = GN_MEMBER(gn_machine_params, device)},
        {0},
    },
};

static void free_slot(void *data)
{
    slot *s = data;
    if (s->values)
        g_ptr_array_unref(s->values);
    g_free(s);
}

gn_options *gn_options_create(const gn_option_group *const *groups)
{
    gn_options *options = g_new(gn_options, 1);
    options->slots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_slot);
    for (; *groups; groups++) {
        for (const gn_option *option = (*groups)->options; option->name; option++) {
            slot *s = g_new(slot, 1);
            *s = (slot){.option = option};
            g_hash_table_insert(options->slots, (void *)option->name, s);
        }
    }
    return options;
}

void gn_options_free(gn_options *options)
{
    if (options)
        g_hash_table_unref(options->slots);
    g_free(options);
}

const gn_option *gn_options_find(const gn_options *options, const char *name)
{
    const slot *s = g_hash_table_lookup(options->slots, name);
    return s ? s->option : NULL;
}

// The place of `text` among choices written as "a|b|c", or -1.
static int find_choice(const char *choices, const char *text)
{
    g_auto(GStrv) words = g_strsplit(choices, "|", 0);
    for (int i = 0; words[i]; i++)
        if (g_ascii_strcasecmp(words[i], text) == 0)
            return i;
    return -1;
}

static bool check_number(const gn_option *option, const char *text, gn_error *err)
{
    if (!option->fallback && g_ascii_strcasecmp(text, "off") == 0)
        return true;
    char *end;
    const double value = g_ascii_strtod(text, &end);
    const bool whole = option->type == GN_OPTION_INT;
    if (end == text || *end || !isfinite(value) ||
        (whole && (value != floor(value) || fabs(value) > 0x1p53)))
        return gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("%s") " takes %s, not '%s'", option->name,
                       whole ? "a whole number" : "a number such as 0.5", text);
    if ((option->min || option->max) && (value < option->min || value > option->max))
        return gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("%s") " must be from %.10g to %.10g, not %s",
                       option->name, option->min, option->max, text);
    return true;
}

// An option without a default also takes empty text, for none. `numbers` may be NULL.
static bool read_numbers(const gn_option *option, const char *text, double *numbers)
{
    g_auto(GStrv) words = g_strsplit(text, ",", 0);
    const int count = (int)g_strv_length(words);
    bool ok = !count || (count >= option->numbers[0] && count <= option->numbers[1]);
    for (int i = 0; ok && i < count; i++) {
        char *end;
        const double number = g_ascii_strtod(g_strstrip(words[i]), &end);
        ok = end != words[i] && !*end && isfinite(number);
        if (numbers)
            numbers[i] = number;
    }
    return ok && (count || !option->fallback);
}

static bool check_numbers(const gn_option *option, const char *text, gn_error *err)
{
    static const char *const counts[] = {"", "", "two ", "three ", "four "};
    const int most = option->numbers[1];
    const bool is_exact = option->numbers[0] == most && most < (int)G_N_ELEMENTS(counts);
    return read_numbers(option, text, NULL) ||
           gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("%s") " takes %s as %sfinite numbers, not '%s'",
                   option->name, option->value, counts[is_exact ? most : 0], text);
}

static bool check(const gn_option *option, const char *text, gn_error *err)
{
    if (option->numbers[1])
        return check_numbers(option, text, err);
    if (option->type == GN_OPTION_INT || option->type == GN_OPTION_REAL)
        return check_number(option, text, err);
    if (option->type != GN_OPTION_FLAG && option->type != GN_OPTION_CHOICE)
        return true;
    const char *choices = option->type == GN_OPTION_FLAG ? "false|true" : option->value;
    return find_choice(choices, text) >= 0 ||
           gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("%s") " takes %s, not '%s'", option->name,
                   choices, text);
}

bool gn_options_set(gn_options *options, const char *name, const char *text, gn_error *err)
{
    slot *s = g_hash_table_lookup(options->slots, name);
    if (!s)
        return gn_fail(err, GN_ERROR_ARGUMENT, "unknown option \"%s\"", name);
    if (!check(s->option, text, err))
        return false;
    char *value = s->option->type == GN_OPTION_CHOICE && !g_strrstr(s->option->value, text)
                      ? g_ascii_strdown(text, -1)
                      : g_strdup(text);
    if (!s->values)
        s->values = g_ptr_array_new_with_free_func(g_free);
    else
        g_ptr_array_set_size(s->values,
                             s->option->flags & GN_OPTION_REPEATS ? (int)s->values->len - 1 : 0);
    g_ptr_array_add(s->values, value);
    g_ptr_array_add(s->values, NULL);
    return true;
}

bool gn_options_given(const gn_options *options, const char *name)
{
    const slot *s = g_hash_table_lookup(options->slots, name);
    return s && s->values;
}

static const slot *known_slot(const gn_options *options, const char *name)
{
    const slot *s = g_hash_table_lookup(options->slots, name);
    g_assert(s);
    return s;
}

static const char *text_of(const slot *s)
{
    return s->values ? s->values->pdata[s->values->len - 2] : s->option->fallback;
}

static const char *const *list_of(const slot *s)
{
    static const char *const empty[] = {NULL};
    return s->values ? (const char *const *)s->values->pdata : empty;
}

static bool flag_of(const slot *s)
{
    const char *text = text_of(s);
    return text && g_ascii_strcasecmp(text, "true") == 0;
}

static double real_of(const slot *s)
{
    const char *text = text_of(s);
    return text && g_ascii_strcasecmp(text, "off") != 0 ? g_ascii_strtod(text, NULL) : NAN;
}

static int64_t int_of(const slot *s)
{
    const double value = real_of(s);
    return isnan(value) ? 0 : (int64_t)value;
}

static int choice_of(const slot *s)
{
    const char *text = text_of(s);
    return text ? find_choice(s->option->value, text) : 0;
}

const char *gn_options_text(const gn_options *options, const char *name)
{
    return text_of(known_slot(options, name));
}

const char *const *gn_options_list(const gn_options *options, const char *name)
{
    return list_of(known_slot(options, name));
}

bool gn_options_flag(const gn_options *options, const char *name)
{
    return flag_of(known_slot(options, name));
}

double gn_options_real(const gn_options *options, const char *name)
{
    return real_of(known_slot(options, name));
}

int64_t gn_options_int(const gn_options *options, const char *name)
{
    return int_of(known_slot(options, name));
}

int gn_options_choice(const gn_options *options, const char *name)
{
    return choice_of(known_slot(options, name));
}

// A table that gives a member of another size than its option's type is a bug.
static void *member_in(void *values, gn_member member, size_t size)
{
    g_assert(member.size == size);
    return (char *)values + member.offset;
}

#define MEMBER_AS(type, member) (*(type *)member_in(values, member, sizeof(type)))

static void fill_numbers(const slot *s, void *values)
{
    const int most = s->option->numbers[1];
    double *numbers = member_in(values, s->option->to, most * sizeof *numbers);
    for (int i = 0; i < most; i++)
        numbers[i] = NAN;
    if (text_of(s))
        read_numbers(s->option, text_of(s), numbers);
}

static void fill_value(const slot *s, void *values)
{
    const gn_option *option = s->option;
    if (option->flags & GN_OPTION_REPEATS)
        MEMBER_AS(const char *const *, option->to) = list_of(s);
    else if (option->numbers[1])
        fill_numbers(s, values);
    else if (option->type == GN_OPTION_FLAG)
        MEMBER_AS(bool, option->to) = flag_of(s);
    else if (option->type == GN_OPTION_INT && option->to.size == sizeof(int64_t))
        MEMBER_AS(int64_t, option->to) = int_of(s);
    else if (option->type == GN_OPTION_INT)
        MEMBER_AS(int, option->to) = (int)CLAMP(int_of(s), INT_MIN, INT_MAX);
    else if (option->type == GN_OPTION_REAL)
        MEMBER_AS(double, option->to) = real_of(s);
    else if (option->type == GN_OPTION_CHOICE)
        MEMBER_AS(int, option->to) = choice_of(s);
    else
        MEMBER_AS(const char *, option->to) = text_of(s);
}

void gn_options_fill(const gn_options *options, const gn_option_group *group, void *values)
{
    for (const gn_option *option = group->options; option->name; option++) {
        const slot *found = options ? g_hash_table_lookup(options->slots, option->name) : NULL;
        const slot s = {option, found ? found->values : NULL};
        if (option->to.size)
            fill_value(&s, values);
        if (option->given.size)
            MEMBER_AS(bool, option->given) = s.values != NULL;
    }
}

// Copies the word that `text` starts with, and returns what follows it.
static const char *take_word(const char *text, char *word, size_t size)
{
    const size_t length =
        MIN(strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:"), size - 1);
    g_strlcpy(word, text, length + 1);
    return text + length;
}

bool gn_mention_find(const char *message, gn_mention *mention)
{
    static const char opening[] = "option '";
    for (const char *start = message; (start = strstr(start, opening)); start++) {
        *mention = (gn_mention){start};
        const char *end = take_word(start + strlen(opening), mention->name, sizeof mention->name);
        if ((mention->has_value = *end == '='))
            end = take_word(end + 1, mention->value, sizeof mention->value);
        mention->end = end + 1;
        if (*end == '\'' && g_ascii_islower(*mention->name))
            return true;
    }
    return false;
}
