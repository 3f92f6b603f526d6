#include <gnomon/options.h>

#include <glib.h>
#include <math.h>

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
         0, 1024},
        {"device", GN_OPTION_TEXT, "auto|cpu|vulkan[:N]", "auto", "Where the pixel work runs"},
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
        return gn_fail(err, GN_ERROR_ARGUMENT, "--%s takes %s, not '%s'", option->name,
                       whole ? "a whole number" : "a number such as 0.5", text);
    if ((option->min || option->max) && (value < option->min || value > option->max))
        return gn_fail(err, GN_ERROR_ARGUMENT, "--%s must be from %.10g to %.10g, not %s",
                       option->name, option->min, option->max, text);
    return true;
}

static bool check(const gn_option *option, const char *text, gn_error *err)
{
    if (option->type == GN_OPTION_INT || option->type == GN_OPTION_REAL)
        return check_number(option, text, err);
    if (option->type != GN_OPTION_FLAG && option->type != GN_OPTION_CHOICE)
        return true;
    const char *choices = option->type == GN_OPTION_FLAG ? "false|true" : option->value;
    return find_choice(choices, text) >= 0 ||
           gn_fail(err, GN_ERROR_ARGUMENT, "--%s takes %s, not '%s'", option->name, choices, text);
}

bool gn_options_set(gn_options *options, const char *name, const char *text, gn_error *err)
{
    slot *s = g_hash_table_lookup(options->slots, name);
    if (!s)
        return gn_fail(err, GN_ERROR_ARGUMENT, "unknown option --%s", name);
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

const char *gn_options_text(const gn_options *options, const char *name)
{
    const slot *s = known_slot(options, name);
    return s->values ? s->values->pdata[s->values->len - 2] : s->option->fallback;
}

const char *const *gn_options_list(const gn_options *options, const char *name)
{
    static const char *const empty[] = {NULL};
    const slot *s = known_slot(options, name);
    return s->values ? (const char *const *)s->values->pdata : empty;
}

bool gn_options_flag(const gn_options *options, const char *name)
{
    const char *text = gn_options_text(options, name);
    return text && g_ascii_strcasecmp(text, "true") == 0;
}

double gn_options_real(const gn_options *options, const char *name)
{
    const char *text = gn_options_text(options, name);
    return text && g_ascii_strcasecmp(text, "off") != 0 ? g_ascii_strtod(text, NULL) : NAN;
}

int64_t gn_options_int(const gn_options *options, const char *name)
{
    const double value = gn_options_real(options, name);
    return isnan(value) ? 0 : (int64_t)value;
}

int gn_options_choice(const gn_options *options, const char *name)
{
    const char *text = gn_options_text(options, name);
    return text ? find_choice(known_slot(options, name)->option->value, text) : 0;
}
