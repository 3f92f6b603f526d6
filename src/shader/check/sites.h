// The places in a program where a fault or a note can begin.
#pragma once

#include "shader/state.h"

enum { GN_CAUSES = 32 }; // The faults that can be followed through buffers; one bit each.

// An instruction's sites follow one another. A READ or a FLAG has one, and these have more:
enum { GN_SITE_NAN, GN_SITE_INFINITY, GN_SITE_ABSORBED, GN_ARITHMETIC_SITES }; // And the output.
enum { GN_SITE_UNSET, GN_SITE_UNSET_HARMS, GN_UNIFORM_SITES }; // An INPUT that nobody has set.

typedef struct gn_site {
    gn_shader_finding finding; // Without its pixels.
    const void *variable;      // The one that is read without a value, if that is the fault.
    bool fails;                // It is no note, and neither accepted nor tolerated.
    bool can_be_absorbed;      // It ends where an infinity gives a finite result.
} gn_site;

typedef struct gn_sites {
    const gn_program *program;
    GArray *all;     // gn_site. The first GN_CAUSES stand for what comes out of buffers.
    uint32_t *first; // By instruction; 0 if it has none.
    uint32_t output; // The first for what is not finite at the output, and began nowhere.
} gn_sites;

// `tolerated` has a bit for each kind that does not fail. Clear the result also after a failure.
bool gn_sites_find(gn_sites *sites, gn_shader_state *state, gn_lowering how, unsigned tolerated,
                   gn_error *err);
void gn_sites_clear(gn_sites *sites); // Accepts a zeroed one.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_sites, gn_sites_clear)

static inline gn_site *gn_site_at(const gn_sites *sites, uint32_t index)
{
    return &g_array_index(sites->all, gn_site, index);
}
