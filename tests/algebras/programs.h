// Random shaders with loops, branches, calls and arrays, and what the tests of both algebras share.
#pragma once

#include <gnomon/shader_analysis.h>

#include "support.h"

// A program is nothing but its seed. Walking it writes the source and works out a pixel in double
// precision, with no help from the engine.
typedef struct walk {
    uint64_t seed;
    bool wild;   // Uses every operation, with no care for domains. The colour then means nothing.
    double x, y; // gl_FragCoord.
    int nudged;  // This literal, counted from 1, is moved by `nudge`.
    double nudge;

    double color[4];
    double margin; // How near a branch or a kink came to going the other way.
} walk;

char *walk_program(walk *w); // Returns the source, to g_free().

typedef struct fixture {
    gn_shader *shader;
    gn_shader_state *state;
    gn_shader_parameters literals;
    gn_image image;
} fixture;

// Sets the uniform `one`, if there is one.
fixture fixture_open(const char *source, int width, int height);
void fixture_close(fixture *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fixture, fixture_close)

// Binds 16x8 texels of noise to iChannel0 and so on.
void fixture_bind_noise(const fixture *f, gn_shader_filter filter, gn_shader_wrap wrap);

void fixture_render(fixture *f);
const float *fixture_pixel(const fixture *f, int x, int y);

#define SHADERTOY(body) "void mainImage(out vec4 o, vec2 p) {" body "}"
