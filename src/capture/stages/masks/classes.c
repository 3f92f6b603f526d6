#include "capture/stages/masks/classes.h"

#include <string.h>

#include "base/error.h"

// Passes a character, and the white space around it.
static bool take(const char **at, char c)
{
    const char *p = *at + strspn(*at, " \t\r\n");
    if (*p != c)
        return false;
    *at = p + 1 + strspn(p + 1, " \t\r\n");
    return true;
}

static char *take_string(const char **at)
{
    const char *p = *at, quote = *p++;
    if (quote != '\'' && quote != '"')
        return NULL;
    GString *text = g_string_new(NULL);
    for (; *p && *p != quote; p++)
        g_string_append_c(text, *p == '\\' && p[1] ? *++p : *p);
    *at = p + 1;
    return g_string_free(text, !*p);
}

static bool take_entry(const char **at, GPtrArray *names)
{
    char *end;
    const uint64_t number = g_ascii_strtoull(*at, &end, 10);
    if (end == *at || number >= GN_MAX_CLASSES)
        return false;
    *at = end;
    char *name = take(at, ':') ? take_string(at) : NULL;
    if (!name)
        return false;
    g_ptr_array_set_size(names, MAX((int)names->len, (int)number + 1));
    g_free(names->pdata[number]);
    names->pdata[number] = name;
    return true;
}

GPtrArray *gn_class_names(const char *text)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    bool ok = text && take(&text, '{');
    while (ok && !take(&text, '}')) {
        ok = take_entry(&text, names);
        if (ok)
            take(&text, ',');
    }
    if (!ok)
        g_ptr_array_set_size(names, 0);
    return names;
}

static bool pick(const GPtrArray *names, const char *word, int count, bool *wanted)
{
    bool found = false;
    for (int i = 0; i < MIN((int)names->len, count); i++)
        if (names->pdata[i] && g_ascii_strcasecmp(names->pdata[i], word) == 0)
            found = wanted[i] = true;
    uint64_t number;
    if (!found && g_ascii_string_to_unsigned(word, 10, 0, count - 1, &number, NULL))
        found = wanted[number] = true;
    return found;
}

static bool fail_unknown(const GPtrArray *names, const char *word, int count, gn_error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (unsigned i = 0; i < names->len; i++)
        if (names->pdata[i])
            g_string_append_printf(
                known, "%s%s", known->len ? ", " : ", or from: ", (const char *)names->pdata[i]);
    return gn_fail(
        err, GN_ERROR_ARGUMENT,
        GN_OPT("mask-classes") ": the model has no class '%s'; choose numbers from 0 to %d%s", word,
        count - 1, known->str);
}

bool gn_classes_pick(const GPtrArray *names, const char *list, int count, bool *wanted,
                     gn_error *err)
{
    g_auto(GStrv) words = g_strsplit(list, ",", 0);
    bool any = false;
    for (char **word = words; *word; word++) {
        if (*g_strstrip(*word) && !pick(names, *word, count, wanted))
            return fail_unknown(names, *word, count, err);
        any |= **word != '\0';
    }
    return any || fail_unknown(names, list, count, err);
}
