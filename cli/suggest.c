#include "suggest.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_LENGTH = 64, MAX_SUGGESTIONS = 4, FAR = 1000 };

// Counts insertions, deletions, changes and swaps of neighbours.
static int edit_distance(const char *a, const char *b)
{
    const int rows = (int)strlen(a), columns = (int)strlen(b);
    if (rows >= MAX_LENGTH || columns >= MAX_LENGTH)
        return FAR;
    int d[MAX_LENGTH][MAX_LENGTH] = {0};
    for (int i = 0; i <= rows; i++) {
        for (int k = 0; k <= columns; k++) {
            if (!i || !k) {
                d[i][k] = i + k;
                continue;
            }
            const int gap = MIN(d[i - 1][k], d[i][k - 1]) + 1;
            d[i][k] = MIN(gap, d[i - 1][k - 1] + (a[i - 1] != b[k - 1]));
            if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
                d[i][k] = MIN(d[i][k], d[i - 2][k - 2] + 1);
        }
    }
    return d[rows][columns];
}

// Lower is likelier. The typed text may leave out the name's first words, its end, or both.
static int unlikeliness(const char *typed, const char *name)
{
    const int length = (int)strlen(typed), allowed = length < 3 ? 0 : length < 7 ? 1 : 2;
    int best = FAR;
    for (const char *rest = name; rest; rest = strchr(rest, '-') ? strchr(rest, '-') + 1 : NULL) {
        const int edits = edit_distance(typed, rest);
        if (edits <= allowed)
            best = MIN(best, 4 * edits + (rest != name));
        if (length > 1 && g_str_has_prefix(rest, typed))
            best = MIN(best, 2 + (rest != name));
    }
    return best;
}

char *cli_suggest(const char *typed, const GPtrArray *names, const char *prefix)
{
    g_autofree char *plain = g_strdelimit(g_ascii_strdown(typed, -1), "_", '-');
    int best = FAR - 1;
    for (unsigned i = 0; i < names->len; i++)
        best = MIN(best, unlikeliness(plain, names->pdata[i]));
    GString *text = g_string_new(NULL);
    for (unsigned i = 0, count = 0; i < names->len && count < MAX_SUGGESTIONS; i++)
        if (unlikeliness(plain, names->pdata[i]) == best)
            g_string_append_printf(text, "%s%s%s", count++ ? " or " : "; did you mean ", prefix,
                                   (const char *)names->pdata[i]);
    return g_string_free(g_string_append(text, text->len ? "?" : ""), false);
}
