// Vector code on planes of binary32 values, built for each instruction set. A plane is aligned to
// 64 bytes. Of the machine, kernels read only `active` and `groups`.
#pragma once

#include "base/isa.h"
#include "shader/run/machine.h"
#include "shader/run/sampler.h"

typedef void gn_kernel(const gn_vm *m, uint32_t *plane, const gn_instr *instr);

typedef struct gn_value_kernels {
    gn_kernel *op[GN_OP_DPDY + 1];

    // The active lanes in which a boolean is true.
    gn_lanes (*test)(const gn_vm *m, const uint32_t *plane, gn_slot condition);

    // Copies in the active groups, except to the lanes in `kept`, which may be NULL.
    void (*move)(const gn_vm *m, uint32_t *plane, const gn_move *moves, size_t count,
                 const gn_lanes *kept);

    // LOAD, STORE and CLEAR on `plane`, with the indices that are in `indices`.
    void (*load)(const gn_vm *m, uint32_t *plane, const uint32_t *indices, const gn_instr *instr,
                 gn_ir_array array);
    void (*store)(const gn_vm *m, uint32_t *plane, const uint32_t *indices, const gn_instr *instr,
                  gn_ir_array array);
    void (*fill)(const gn_vm *m, uint32_t *plane, gn_ir_array array, uint32_t bits);
} gn_value_kernels;

// A SAMPLE or FETCH from a picture, for the `active` lanes of one group or two. Red goes to `to`,
// and each further channel `step` items after the last.
typedef void gn_lookup_kernel(const gn_sampler *sampler, uint32_t active, const uint32_t *from[3],
                              uint32_t *to, size_t step);

typedef struct gn_texture_kernels {
    gn_lookup_kernel *sample[2], *fetch[2]; // By gn_instr.once.
    gn_lookup_kernel *sample_sets;          // See gn_sampler.sets.
} gn_texture_kernels;

static inline gn_lookup_kernel *gn_lookup_for(const gn_texture_kernels *kernels,
                                              const gn_instr *instr)
{
    return (instr->op == GN_OP_FETCH ? kernels->fetch : kernels->sample)[instr->once];
}

typedef struct gn_pixel_kernels {
    // Writes a block's colours as 16 rows of 16 pixels, `stride` bytes apart. Lanes that are not
    // active give zeros.
    void (*to_floats)(const gn_vm *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
                      ptrdiff_t stride, bool opaque);
    void (*to_bytes)(const gn_vm *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
                     ptrdiff_t stride, bool opaque);
} gn_pixel_kernels;

// A fault plane holds, for each value, a bit for each place where something went wrong on the way
// to it.
enum {
    GN_FAULT_UNSET = 1,     // It is itself unset, and has not been read yet.
    GN_FAULT_EXPLAINED = 2, // If it is not finite, an operation has made it so.
};
enum { GN_BEGAN_NAN = 1, GN_BEGAN_INFINITY = 2 };

// The bits that have rules of their own.
typedef struct gn_fault_classes {
    uint32_t failing;  // No new fault begins from a zero, NaN or infinity that has one.
    uint32_t infinite; // They end where an infinity gives a finite result.
    uint32_t unset;    // A fault that begins from a zero that has one is the next bit's.
} gn_fault_classes;

typedef struct gn_fault_kernels {
    // Passes on the faults of an instruction that has been computed, and adds `began[0]` where a
    // NaN, a READ's or a FLAG's fault begins and `began[1]` where an infinity does. Returns which
    // of the two began in some active lane. With a NULL `began` nothing begins.
    uint32_t (*spread)(const gn_vm *m, const uint32_t *values, uint32_t *faults,
                       const gn_instr *instr, const gn_fault_classes *classes,
                       const uint32_t *began);

    // Adds a slot's faults, in the active lanes, to one item a lane.
    void (*collect)(const gn_vm *m, const uint32_t *faults, gn_slot slot, uint32_t *lanes);

    // The active lanes in which a value is NaN or infinite, and not explained.
    gn_lanes (*unexplained)(const gn_vm *m, const uint32_t *values, const uint32_t *faults,
                            gn_slot slot);
} gn_fault_kernels;

typedef struct gn_angle_kernels {
    // For angles far from 0: the TAN, or a small angle whose sine is the SIN or COS. `lanes` has a
    // bit for each index to do. The arrays are whole vectors, and aligned.
    void (*far)(gn_op op, uint32_t lanes, float *result, const float *x);
} gn_angle_kernels;

GN_ISA_DECLARE(gn_angle_kernels, gn_shader_angles);
GN_ISA_DECLARE(gn_value_kernels, gn_shader_values);
GN_ISA_DECLARE(gn_texture_kernels, gn_shader_textures);
GN_ISA_DECLARE(gn_pixel_kernels, gn_shader_pixels);
GN_ISA_DECLARE(gn_fault_kernels, gn_shader_faults);

// A pure operation on one lane.
uint32_t gn_evaluate(gn_op op, uint32_t a, uint32_t b, uint32_t c);
