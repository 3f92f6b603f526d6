#include "capture/stages/extract/csv.h"

#include <math.h>

#include "base/error.h"

enum { COLUMNS = 5 };

static const char *const titles[COLUMNS] = {"frame", "sharpness", "exposure", "contrast", "motion"};

GString *gn_scores_format(const gn_score *scores, size_t count)
{
    GString *text = g_string_new(NULL);
    for (int i = 0; i < COLUMNS; i++)
        g_string_append_printf(text, "%s%c", titles[i], i < COLUMNS - 1 ? ',' : '\n');
    for (const gn_score *s = scores; count; count--, s++) {
        const double values[] = {s->sharpness, s->exposure, s->contrast, s->motion};
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(text, "%" G_GINT64_FORMAT, s->frame);
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            g_string_append_printf(text, ",%s",
                                   g_ascii_formatd(number, sizeof number, "%.6f", values[i]));
        g_string_append_c(text, '\n');
    }
    return text;
}

typedef struct parser {
    const char *next, *name;
    int line;
    char separator; // 0 until the header is found.
    unsigned columns[COLUMNS], width;
} parser;

// Reads a row's cells, without their quotes and outer spaces.
static GPtrArray *read_row(parser *p, char separator)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) cell = g_string_new(NULL);
    for (bool quoted = false;; p->next++) {
        const char c = *p->next;
        const bool ends_row = !c || (!quoted && (c == '\n' || c == '\r'));
        if (ends_row || (!quoted && c == separator)) {
            g_ptr_array_add(cells, g_strdup(g_strstrip(cell->str)));
            g_string_truncate(cell, 0);
        } else if (c == '"') {
            quoted = !quoted;
        } else {
            g_string_append_c(cell, c);
        }
        if (ends_row)
            break;
    }
    p->next += g_str_has_prefix(p->next, "\r\n") ? 2 : *p->next != '\0';
    p->line++;
    return cells;
}

static gboolean same_title(const void *cell, const void *title)
{
    return g_ascii_strcasecmp(cell, title) == 0;
}

static bool read_header(parser *p, char separator)
{
    g_autoptr(GPtrArray) cells = read_row(p, separator);
    for (int i = 0; i < COLUMNS; i++)
        if (!g_ptr_array_find_with_equal_func(cells, titles[i], same_title, &p->columns[i]))
            return false;
    p->separator = separator;
    p->width = cells->len;
    return true;
}

static bool find_header(parser *p, gn_error *err)
{
    enum { MAX_TITLE_ROWS = 100 };
    while (*p->next && p->line < MAX_TITLE_ROWS) {
        const parser start = *p;
        for (const char *separator = ",;\t|"; *separator; separator++) {
            *p = start;
            if (read_header(p, *separator))
                return true;
        }
    }
    return gn_fail(err, GN_ERROR_FORMAT,
                   "%s: no header row with frame, sharpness, exposure, "
                   "contrast and motion",
                   p->name);
}

static bool read_number(const parser *p, const GPtrArray *cells, int column, double *value,
                        gn_error *err)
{
    const char *cell = p->columns[column] < cells->len ? cells->pdata[p->columns[column]] : "";
    g_autofree char *text = g_strdelimit(g_strdup(cell), ",", '.');
    char *end;
    *value = g_ascii_strtod(text, &end);
    // Among commas as separators, or in a frame's number, "1,234" may as well be a thousand.
    const char *comma = strchr(cell, ',');
    const bool unclear = comma && strlen(comma) == 4 && (p->separator == ',' || column == 0);
    if (end == text || *end || !isfinite(*value) || unclear ||
        (column == 0 && (*value < 0 || *value > 1e15 || *value != floor(*value))))
        return gn_fail(err, GN_ERROR_FORMAT, "%s:%d: %s '%s' is not a plain %s", p->name, p->line,
                       titles[column], cell, column ? "number" : "frame number");
    return true;
}

static bool read_score(parser *p, GArray *scores, gn_error *err)
{
    g_autoptr(GPtrArray) cells = read_row(p, p->separator);
    unsigned used = cells->len;
    while (used && !*(const char *)cells->pdata[used - 1])
        used--;
    if (!used)
        return true;
    if (used > p->width)
        return gn_fail(err, GN_ERROR_FORMAT, "%s:%d: more cells than the header has", p->name,
                       p->line);
    double v[COLUMNS];
    for (int i = 0; i < COLUMNS; i++)
        if (!read_number(p, cells, i, &v[i], err))
            return false;
    g_array_append_vals(scores, &(gn_score){(int64_t)v[0], v[1], v[2], v[3], v[4]}, 1);
    return true;
}

GArray *gn_scores_parse(const char *text, const char *name, gn_error *err)
{
    parser p = {text, name};
    g_autoptr(GArray) scores = g_array_new(false, false, sizeof(gn_score));
    if (!find_header(&p, err))
        return NULL;
    while (*p.next)
        if (!read_score(&p, scores, err))
            return NULL;
    g_array_sort(scores, gn_by_frame);
    for (unsigned i = 1; i < scores->len; i++) {
        const gn_score *score = &g_array_index(scores, gn_score, i);
        if (score->frame == score[-1].frame) {
            gn_error_set(err, GN_ERROR_FORMAT, "%s: frame %" G_GINT64_FORMAT " has two rows", name,
                         score->frame);
            return NULL;
        }
    }
    return g_steal_pointer(&scores);
}
