// The algebra of derivatives. It computes in binary32, and writes down for one block of lanes how
// each value that depends on a parameter was made. Playing that backwards gives the slopes for all
// parameters at once.
#pragma once

#include <gnomon/shader_analysis.h>

#include "shader/derive/kernels.h"
#include "shader/state.h"

#define GN_MAX_TAPE_BYTES ((size_t)128 << 20)

typedef float gn_row[GN_LANES];

// A program and its parameters. Every slot has a row of adjoints, even a narrow one, since the
// lanes use its one value differently.
typedef struct gn_derivation {
    const gn_program *program;
    gn_environment environment;
    uint32_t *inputs;       // The environment's own copy, with the parameters' values.
    uint32_t *parameter_of; // For each input, the row of its parameter, or 0.
    uint32_t *row_of;       // By slot / GN_GROUP.
    uint32_t rows;          // Row 0 takes what nobody wants, and those of the parameters follow.
    size_t parameters;
    bool mixes_quads; // A pixel may depend on what its neighbours compute.
    bool has_edges;
} gn_derivation;

bool gn_derivation_init(gn_derivation *d, gn_shader_state *state,
                        const gn_shader_parameters *parameters, gn_error *err);
void gn_derivation_clear(gn_derivation *d); // Also after a failure, or if it is zeroed.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_derivation, gn_derivation_clear)

// For one thread.
typedef struct gn_tape {
    gn_interpreter interpreter;
    const gn_derivation *derivation;
    const gn_tape_kernels *kernels;
    enum { GN_TAPE_PLAIN, GN_TAPE_RECORDING, GN_TAPE_CROSSING } mode;
    float edge_width;

    gn_tape_entry *entries; // The prologue's, then the body's.
    float *data;
    uint32_t entry_count, entry_room, prologue_entries;
    uint32_t data_size, data_room, prologue_data;
    bool full;

    bool *depends, *depends_at_start; // By row.
    gn_row *adjoints;
    gn_lanes kept;                // The lanes that were not discarded.
    _Alignas(64) gn_row color[4]; // 0 in the others.
    gn_row jump[4];               // What an edge adds to a colour, per unit of its difference.
    gn_edges edges;
} gn_tape;

gn_tape *gn_tape_create(const gn_derivation *d, gn_error *err);
void gn_tape_free(gn_tape *tape); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_tape, gn_tape_free)

// Takes up the derivation's inputs. Edges are spread over `edge_width` pixels on either side.
bool gn_tape_prepare(gn_tape *tape, bool record, float edge_width, gn_error *err);

// Runs a tile, and calls `use` with the lanes that have run and their colours. If the tape cannot
// hold the whole tile, it does so for parts in turn.
typedef void gn_tape_user(void *context, gn_tape *tape, const gn_lanes *lanes);
bool gn_tape_run(gn_tape *tape, gn_tile tile, gn_tape_user *use, void *context, gn_error *err);

// Gives a channel an adjoint in each lane, for its smooth part or only for its edges.
void gn_tape_seed(gn_tape *tape, int channel, const gn_row seed, bool smooth);

// Hands the seeds back as far as the prologue, where those of many runs add up.
void gn_tape_sweep_body(gn_tape *tape);

// Hands them on to the parameters' rows, which their reader must leave zeroed.
void gn_tape_sweep_prologue(gn_tape *tape);

static inline float *gn_tape_parameter(const gn_tape *tape, size_t index)
{
    return tape->adjoints[1 + index];
}

// Seeds and sweeps, so that each lane of a parameter's row has its own pixel's slope times `seed`.
void gn_tape_slopes(gn_tape *tape, int channel, const gn_row seed, bool smooth);
