// The algebra of intervals. A lane stands for a box: some pixels, and a range of some inputs.
#pragma once

#include <gnomon/shader_analysis.h>
#include <math.h>

#include "shader/bound/facts.h"
#include "shader/state.h"

// A box's axes are the pixel's column and row, and then the ranged scalars as keys.
enum { GN_AXIS_X, GN_AXIS_Y, GN_AXIS_INPUTS, GN_MAX_AXES = GN_AXIS_INPUTS + GN_SHADER_MAX_RANGED };

typedef struct gn_key_range {
    int32_t low, high; // Inclusive.
} gn_key_range;

// What the shader may give somewhere in a box.
typedef struct gn_outcome {
    gn_value_range color[4];
    bool may_discard;
} gn_outcome;

#define GN_NO_OUTCOME ((gn_outcome){{GN_NO_NUMBER, GN_NO_NUMBER, GN_NO_NUMBER, GN_NO_NUMBER}})

static inline void gn_outcome_join(gn_outcome *to, const gn_outcome *from)
{
    for (int c = 0; c < 4; c++)
        to->color[c] = gn_join(to->color[c], from->color[c]);
    to->may_discard |= from->may_discard;
}

// What the threads share. The caller fills in the first part.
typedef struct gn_input_space {
    const gn_program *program; // With every slot wide.
    gn_environment environment;
    size_t samplers;
    unsigned axes;
    uint32_t input[GN_MAX_AXES]; // That each axis past the pixel's feeds.

    bool is_read[GN_MAX_AXES];
    unsigned lanes_a_box; // 4 if the program looks across quads, and else 1.
    gn_facts facts;
    gn_value_range (*texels)[4]; // Of each sampler, all its texels.
} gn_input_space;

void gn_input_space_study(gn_input_space *domain);
void gn_input_space_clear(gn_input_space *domain); // Accepts a zeroed one.

typedef struct gn_assumption {
    gn_lanes lanes;
    uint32_t branch; // The IF whose facts have narrowed them.
} gn_assumption;

// For one thread.
typedef struct gn_enclosure {
    gn_interpreter interpreter; // For its samplers; its values are the low ends.
    const gn_input_space *domain;
    const gn_interval_kernels *kernels;
    gn_range_planes planes;
    gn_slot spare; // A slot past the program's. Two for each fact follow.

    const gn_key_range *boxes;
    size_t box_count;
    gn_lanes *stored; // By depth: the lanes whose arrays have grown in the loop's round.
    gn_lanes widening;
    GArray *assumptions; // That are in force, oldest first.
    // If not NULL, by slot: the origin at which `watched`, a lane, stopped being finite there.
    uint32_t *lost;
    unsigned watched;
    int64_t work; // The costs of all that it has run, for each group.
} gn_enclosure;

bool gn_enclosure_init(gn_enclosure *e, const gn_input_space *domain, gn_error *err);
void gn_enclosure_clear(gn_enclosure *e); // Also after a failure, or if it is zeroed.

// Runs up to GN_LANES / lanes_a_box boxes, each of `axes` spans.
bool gn_enclose(gn_enclosure *e, const gn_key_range *boxes, size_t count, gn_outcome *outcomes,
                gn_error *err);

static inline gn_value_range gn_enclosure_get(const gn_enclosure *e, gn_slot slot, unsigned lane)
{
    size_t at = gn_slot_lane(slot, lane);
    return (gn_value_range){(int32_t)e->planes.low[at], (int32_t)e->planes.high[at],
                            e->planes.nan[at]};
}

static inline void gn_enclosure_set(gn_enclosure *e, gn_slot slot, unsigned lane, gn_value_range x)
{
    size_t at = gn_slot_lane(slot, lane);
    e->planes.low[at] = x.low;
    e->planes.high[at] = x.high;
    e->planes.nan[at] = x.nan ? ~0u : 0;
}

// Runs one box again, and finds the operation at which one of its first `channels` stopped being
// finite. NULL if they all are.
bool gn_find_unbounded(gn_enclosure *e, const gn_key_range *box, int channels,
                       const gn_origin **origin, gn_error *err);

static inline bool gn_is_unbounded(gn_value_range x)
{
    return x.nan || x.low <= gn_key_of(-INFINITY) || x.high >= gn_key_of(INFINITY);
}

// In textures.c: all the texels of a sampler, and a SAMPLE or FETCH.
void gn_enclose_texels(const gn_sampler *sampler, gn_value_range texels[4]);
void gn_enclose_sample(gn_enclosure *e, const gn_instr *instr);
