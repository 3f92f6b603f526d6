// The checked algebra: binary32, and beside each value a set of the faults that went into it.
//
// A set is 32 bits. A site gets a bit when it first goes wrong in a tile. If the bits run out, the
// tile runs again for the others.
#pragma once

#include "shader/check/sites.h"

enum { GN_FAULT_BITS = 32 };

typedef struct gn_checker {
    gn_interpreter interpreter;
    _Alignas(64) uint32_t steered[GN_LANES]; // The faults that decided each lane's way.
    uint32_t *faults;                        // A plane.
    uint32_t site_of[GN_FAULT_BITS];
    gn_fault_classes classes; // Of the bits that are in use.
    uint32_t fresh;           // Those that the tile's earlier runs have not had.

    const gn_sites *sites;
    const gn_sampler *buffers; // See gn_shader_state.faults.
    bool fills_buffer;         // Where a NaN that was not computed may be packed data.
    const gn_fault_kernels *kernels;
    uint32_t *bit_of;  // By site; 0 for none.
    uint32_t *tile_of; // The last tile in which it had a bit.
    uint32_t tile;
    int next_bit;
    int lasting_bits; // Those below are the prologue's, which then need not run again. Else 0.
    bool ran_out;     // The tile has to run again.
} gn_checker;

// The members of gn_checked, for an algebra that builds on it.
extern const gn_algebra gn_checked;
void gn_checked_compute(gn_vm *m, const gn_instr *first, const gn_instr *end);
void gn_checked_decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no);
void gn_checked_move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived);

bool gn_checker_init(gn_checker *c, const gn_algebra *algebra, const gn_shader_state *state,
                     const gn_sites *sites, gn_error *err);
void gn_checker_clear(gn_checker *c); // Also after a failure, or if it is zeroed.

// Runs a tile: a new one, or `again` while `ran_out` holds.
bool gn_checker_run(gn_checker *c, gn_tile tile, bool again, gn_error *err);

// Writes each lane's faults after a run: those that steered it, and those of its outputs.
void gn_checker_collect(const gn_checker *c, uint32_t reached[GN_LANES]);
