// The keywords of a .cube LUT. libavfilter takes those only in one order and spelling, and misreads
// a domain, so it is given the bare table.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

// The signals that a table's first and last entries stand for.
typedef struct gn_domain {
    double low[3], high[3];
} gn_domain;

#define GN_WHOLE_DOMAIN ((gn_domain){{0, 0, 0}, {1, 1, 1}})

typedef struct gn_cube {
    bool solid; // 3D, not 1D.
    int size;
    gn_domain domain;
    GString *table; // A .cube file of just the size and the rows.
} gn_cube;

// Overwrites the text. The caller clears the result, also after a failure.
bool gn_cube_parse(char *text, gn_cube *cube, gn_error *err);
void gn_cube_clear(gn_cube *cube); // Accepts a zeroed one.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_cube, gn_cube_clear)
