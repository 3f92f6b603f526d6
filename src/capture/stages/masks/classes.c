#include "capture/stages/masks/classes.h"

#include "base/error.h"

// GVariant's text for a dictionary is Python's.
GPtrArray *gn_class_names(const char *text)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GVariant) dict =
        text && g_utf8_validate(text, -1, NULL)
            ? g_variant_parse(G_VARIANT_TYPE("a{qs}"), text, NULL, NULL, NULL)
            : NULL;
    for (size_t i = 0; dict && i < g_variant_n_children(dict); i++) {
        guint16 number;
        char *name;
        g_variant_get_child(dict, i, "{qs}", &number, &name);
        g_ptr_array_set_size(names, MAX((int)names->len, number + 1));
        g_free(names->pdata[number]);
        names->pdata[number] = name;
    }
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
