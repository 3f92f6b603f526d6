// A texture as the executors read it.
#pragma once

#include <gnomon/shader.h>

#define GN_MAX_TEXTURE_SIDE 32768

typedef struct gn_sampler {
    const char *name;
    uint32_t width, height, levels; // All 0 while it is unbound.

    // RGBA, by level, then by row from v = 0. Each level has a border of one texel, which holds
    // what wrapping gives there.
    float *texels;      // NULL for a callback.
    uint32_t first[16]; // The first texel of each level.
    gn_shader_filter filter;
    gn_shader_wrap wrap;

    void (*sample)(void *user, const gn_shader_lookup *lookup, float rgba[4]);
    void *user;
} gn_sampler;

// A failure leaves the sampler as it was.
bool gn_sampler_bind(gn_sampler *sampler, const gn_shader_texture *texture, bool top_down,
                     gn_error *err);
void gn_sampler_clear(gn_sampler *sampler);
