#include "capture/media/footage/cube.h"

#include <math.h>

#include "base/error.h"
#include "kernels/lattice.h"

enum { MAX_1D_SIZE = 65536 };

typedef struct reader {
    gn_cube *cube;
    double sizes[2]; // Of the 1D and the 3D table.
    size_t rows;
} reader;

// Whether the text is just `count` finite numbers.
static bool read_numbers(const char *text, double *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        char *end;
        numbers[i] = g_ascii_strtod(text, &end);
        if (end == text || !isfinite(numbers[i]))
            return false;
        text = end;
    }
    return !*text;
}

static const char *after(const char *line, const char *keyword)
{
    return g_ascii_strncasecmp(line, keyword, strlen(keyword)) == 0 ? line + strlen(keyword) : NULL;
}

static bool read_line(reader *r, const char *line)
{
    gn_domain *domain = &r->cube->domain;
    const char *rest;
    double n[3];
    if (!*line)
        return true;
    if (!g_ascii_isalpha(*line)) {
        g_string_append_c(g_string_append(r->cube->table, line), '\n');
        r->rows++;
        return read_numbers(line, n, 3);
    }
    if ((rest = after(line, "LUT_1D_SIZE")) || (rest = after(line, "LUT_3D_SIZE")))
        return read_numbers(rest, &r->sizes[line[4] == '3'], 1);
    if ((rest = after(line, "DOMAIN_MIN")))
        return read_numbers(rest, domain->low, 3);
    if ((rest = after(line, "DOMAIN_MAX")))
        return read_numbers(rest, domain->high, 3);
    if ((rest = after(line, "LUT_1D_INPUT_RANGE")) || (rest = after(line, "LUT_3D_INPUT_RANGE"))) {
        if (!read_numbers(rest, n, 2))
            return false;
        *domain = (gn_domain){{n[0], n[0], n[0]}, {n[1], n[1], n[1]}};
    }
    return rest || after(line, "TITLE");
}

static bool check(const reader *r, gn_error *err)
{
    const double size = r->sizes[0] + r->sizes[1], rows = r->sizes[0] + pow(r->sizes[1], 3);
    if (r->sizes[0] != 0 && r->sizes[1] != 0)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "has a 1D shaper too; export a plain 3D LUT");
    if (size < 2 || size != floor(size) || r->sizes[0] > MAX_1D_SIZE ||
        r->sizes[1] > GN_LATTICE_MAX_SIZE)
        return gn_fail(err, GN_ERROR_FORMAT, "needs a LUT_3D_SIZE of 2 to %d, or a LUT_1D_SIZE",
                       GN_LATTICE_MAX_SIZE);
    for (int k = 0; k < 3; k++)
        if (r->cube->domain.low[k] >= r->cube->domain.high[k])
            return gn_fail(err, GN_ERROR_FORMAT, "the domain is empty");
    return rows == (double)r->rows ||
           gn_fail(err, GN_ERROR_FORMAT, "has %zu rows, where its size asks for %.0f", r->rows,
                   rows);
}

bool gn_cube_parse(char *text, gn_cube *cube, gn_error *err)
{
    *cube = (gn_cube){.domain = GN_WHOLE_DOMAIN, .table = g_string_new(NULL)};
    reader r = {cube};
    for (int number = 1; *text; number++) {
        char *line = text, *end = line + strcspn(line, "\r\n");
        text = end + (*end != 0) + (end[0] == '\r' && end[1] == '\n');
        *end = 0;
        line[strcspn(line, "#")] = 0;
        if (!read_line(&r, g_strstrip(line)))
            return gn_fail(
                err, GN_ERROR_FORMAT,
                "line %d is neither a .cube keyword nor three numbers with decimal points", number);
    }
    if (!check(&r, err))
        return false;
    cube->solid = r.sizes[1] > 0;
    cube->size = (int)r.sizes[cube->solid];
    g_autofree char *header = g_strdup_printf("LUT_%dD_SIZE %d\n", cube->solid ? 3 : 1, cube->size);
    g_string_prepend(cube->table, header);
    return true;
}

void gn_cube_clear(gn_cube *cube)
{
    if (cube->table)
        g_string_free(cube->table, true);
    *cube = (gn_cube){0};
}
