// A region of pixels and inputs, cut into boxes that are enclosed on all cores.
#pragma once

#include "shader/bound/enclosure.h"

typedef struct gn_survey {
    gn_domain domain;
    gn_program *program;
    gn_span whole[GN_MAX_AXES];
    char kind[GN_MAX_AXES];     // Of each axis's scalar: f, i, u or b.
    uint8_t range[GN_MAX_AXES]; // From which of the caller's it comes.
    const gn_monitor *monitor;
    gn_enclosure *enclosures;
    int workers;
} gn_survey;

bool gn_survey_init(gn_survey *s, gn_shader_state *state, const gn_shader_bounds_params *params,
                    gn_error *err);
void gn_survey_clear(gn_survey *s); // Also after a failure, or if it is zeroed.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_survey, gn_survey_clear)

// Any number of boxes, each of `domain.axes` spans.
bool gn_survey_run(gn_survey *s, const gn_span *boxes, size_t count, gn_outcome *outcomes,
                   gn_error *err);

// The work of all runs so far, in the units of gn_enclosure.
int64_t gn_survey_work(const gn_survey *s);

// Whether halving an axis can tell anything.
static inline bool gn_survey_can_cut(const gn_survey *s, const gn_span *box, unsigned axis)
{
    bool quads = axis < GN_AXIS_INPUTS && s->domain.lanes_a_box > 1;
    return (s->domain.is_read[axis] || quads) && box[axis].low < box[axis].high;
}

// The last key of a span's lower half.
int32_t gn_survey_middle(const gn_survey *s, unsigned axis, gn_span span);

// Writes a box's two halves, one after the other.
void gn_survey_cut(const gn_survey *s, const gn_span *box, unsigned axis, gn_span *halves);

// The axis of which the box still has the largest share, or GN_MAX_AXES if none can be cut.
unsigned gn_survey_longest(const gn_survey *s, const gn_span *box);

static inline uint32_t gn_survey_bits(const gn_survey *s, unsigned axis, int32_t key)
{
    return s->kind[axis] == 'f' ? gn_key(key) : key;
}

gn_shader_bounds gn_outcome_bounds(const gn_outcome *outcome);
