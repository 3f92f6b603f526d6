// The binary32 algebra. Others that also need the plain values begin with a gn_interpreter, and
// call these functions beside their own.
#pragma once

#include "shader/run/kernels.h"

// What a program reads. It must outlive the interpreter.
typedef struct gn_environment {
    const uint32_t *inputs; // See gn_input_count().
    const gn_sampler *samplers;
    gn_isa isa;
} gn_environment;

typedef struct gn_interpreter {
    gn_vm machine;
    gn_environment environment;
    const gn_value_kernels *kernels;
    const gn_texture_kernels *textures;
    const gn_pixel_kernels *pixels;
    uint32_t *values;   // A plane.
    uint32_t *varyings; // GN_LANES of each, for the caller to fill before a run.
} gn_interpreter;

extern const gn_algebra gn_binary32;

// `algebra` is gn_binary32 or builds on it. `varyings` is at least GN_VARYING_ARGUMENTS.
bool gn_interpreter_init(gn_interpreter *in, const gn_algebra *algebra, const gn_program *program,
                         gn_environment environment, size_t varyings, gn_error *err);
void gn_interpreter_clear(gn_interpreter *in); // Also after a failure, or if it is zeroed.

// One instruction that is not control.
void gn_interpret(gn_interpreter *in, const gn_instr *instr);

// The members of gn_binary32.
void gn_binary32_compute(gn_vm *m, const gn_instr *first, const gn_instr *end);
void gn_binary32_decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no);
void gn_binary32_move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived);

// The sampler that an instruction names. If that is unbound, the machine fails and this is NULL.
const gn_sampler *gn_require_sampler(gn_vm *m, const gn_sampler *samplers, const gn_instr *instr);

// A SAMPLE or FETCH from any sampler, as a gn_lookup_kernel makes it.
void gn_sample_group(gn_interpreter *in, const gn_instr *instr, uint32_t active,
                     const uint32_t *from[3], uint32_t *to, size_t step);
