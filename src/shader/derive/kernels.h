// Vector code for reverse mode. A row is a float for each lane of a block, aligned to 64 bytes.
#pragma once

#include "shader/run/kernels.h"

// How one entry of a tape hands the adjoint in row `to` back to row `from`.
typedef enum gn_tape_link {
    GN_LINK_SCALED,   // Times `scale`.
    GN_LINK_WEIGHTED, // Times a weight for each lane of `groups`, at `data`.
    GN_LINK_MOVE,     // In the gn_lanes at `data`, where it leaves 0.
    GN_LINK_LOAD,     // To row `from` + index. At `data` are gn_lanes, then each lane's index.
    GN_LINK_STORE,    // From row `to` + index, likewise.
    GN_LINK_DPDX,     // Across quads, among the gn_lanes at `data`.
    GN_LINK_DPDY,
    GN_LINK_EDGE, // The pull of the lanes whose nearest edge this is: `from` - `to` crosses 0.
} gn_tape_link;

typedef struct gn_tape_entry {
    uint8_t link;
    bool clears; // Row `to`, whose slot held another value before this one.
    uint16_t groups;
    uint32_t to, from;
    union {
        uint32_t data; // In floats; a multiple of GN_GROUP.
        float scale;
    };
} gn_tape_entry;

// For each lane, the nearest place where a step, a sign or a comparison would go the other way.
typedef struct gn_edges {
    _Alignas(64) float distance[GN_LANES]; // In pixels.
    float steepness[GN_LANES];             // Of the difference, per pixel; negative below the edge.
    uint32_t entry[GN_LANES];              // On the tape.
    uint32_t event[GN_LANES];              // What `seen` was there.
    uint32_t seen[GN_LANES];               // How many such operations the lane has run.
    float pull[GN_LANES];                  // The adjoint of the difference.
} gn_edges;

typedef struct gn_tape_kernels {
    // Writes the slope of a result by one operand, for `groups` in turn. NULL where it is constant.
    void (*weigh[GN_OP_COPY + 1])(const uint32_t *plane, const gn_instr *instr, int operand,
                                  uint32_t groups, float *weights);

    // Plays entries `end` - 1 down to `first`.
    void (*sweep)(const gn_tape_entry *tape, uint32_t first, uint32_t end, const float *data,
                  const gn_edges *edges, float *adjoints);

    // Counts an edge that has just been computed. Unless `entry` is 0, it becomes the nearest of
    // the lanes to which it is; returns whether there were any.
    bool (*watch_edge)(const gn_vm *m, const uint32_t *plane, const gn_instr *instr, uint32_t entry,
                       gn_edges *edges);

    // Counts it too, and takes its other side in the lanes whose nearest it was.
    void (*cross_edge)(const gn_vm *m, uint32_t *plane, const gn_instr *instr, gn_edges *edges);

    // Copies a slot to a row, with 0 outside `lanes`.
    void (*gather)(const uint32_t *plane, gn_slot slot, const gn_lanes *lanes, float *row);

    // Writes how far `color` is above `target`, and returns the sum of the squares. `counts` is 1
    // where a change of colour would matter, and else 0.
    float (*compare)(const float *color, const float *target, bool clamp, float *residual,
                     float *counts);

    // Moves a row out, with 0 for what is not finite. Returns whether it holds anything.
    bool (*take_row)(float *row, float *to);

    // `count` is a multiple of GN_LANES.
    float (*dot)(const float *a, const float *b, size_t count);
} gn_tape_kernels;

GN_ISA_DECLARE(gn_tape_kernels, gn_shader_tapes);
