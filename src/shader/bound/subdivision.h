// A region of pixels and inputs, cut into boxes that are enclosed on all cores.
#pragma once

#include "shader/bound/enclosure.h"

typedef struct gn_subdivision {
    gn_input_space domain;
    gn_program *program;
    gn_key_range whole[GN_MAX_AXES];
    char kind[GN_MAX_AXES];     // Of each axis's scalar: f, i, u or b.
    uint8_t range[GN_MAX_AXES]; // From which of the caller's it comes.
    int channels;               // Those that mean something.
    const gn_monitor *monitor;
    gn_enclosure *enclosures;
    int workers;
} gn_subdivision;

bool gn_subdivision_init(gn_subdivision *s, gn_shader_state *state,
                         const gn_shader_bounds_params *params, gn_error *err);
void gn_subdivision_clear(gn_subdivision *s); // Also after a failure, or if it is zeroed.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_subdivision, gn_subdivision_clear)

// Any number of boxes, each of `domain.axes` spans.
bool gn_subdivision_run(gn_subdivision *s, const gn_key_range *boxes, size_t count,
                        gn_outcome *outcomes, gn_error *err);

// The work of all runs so far, in the units of gn_enclosure.
int64_t gn_subdivision_work(const gn_subdivision *s);

// Whether halving an axis can tell anything.
static inline bool gn_subdivision_can_cut(const gn_subdivision *s, const gn_key_range *box,
                                          unsigned axis)
{
    bool quads = axis < GN_AXIS_INPUTS && s->domain.lanes_a_box > 1;
    return (s->domain.is_read[axis] || quads) && box[axis].low < box[axis].high;
}

// The last key of a span's lower half.
int32_t gn_subdivision_middle(const gn_subdivision *s, unsigned axis, gn_key_range span);

// Writes a box's two halves, one after the other.
void gn_subdivision_cut(const gn_subdivision *s, const gn_key_range *box, unsigned axis,
                        gn_key_range *halves);

// The axis of which the box still has the largest share, or GN_MAX_AXES if none can be cut.
unsigned gn_subdivision_longest(const gn_subdivision *s, const gn_key_range *box);

static inline uint32_t gn_subdivision_bits(const gn_subdivision *s, unsigned axis, int32_t key)
{
    return s->kind[axis] == 'f' ? gn_key(key) : key;
}

gn_shader_bounds gn_outcome_bounds(const gn_outcome *outcome);

// Fills in where the first of some boxes that has no finite bounds lost them, if there is one.
bool gn_subdivision_blame(gn_subdivision *s, const gn_key_range *boxes, const gn_outcome *outcomes,
                          size_t count, gn_shader_bounds *bounds, gn_error *err);
