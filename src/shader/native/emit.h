// From a program's body to one LLVM function.
#pragma once

#include "shader/native/llvm.h"
#include "shader/run/interpreter.h"

#define GN_ENTRY_NAME "body"

// Runs the lanes from `first` on that have a bit in `active`, and returns those that finish. The
// outputs go to their slots in `plane`. Arrays use the start of their room there, packed.
typedef uint32_t gn_entry_point(gn_interpreter *in, uint32_t *plane, const uint32_t *varyings,
                                uint32_t first, uint32_t active);

// Each value is several vectors, whose instructions are interleaved to hide their latency.
typedef struct gn_shape {
    gn_isa isa;
    unsigned width, parts; // Together 16 or 32 lanes.
} gn_shape;

void gn_emit(LLVMContextRef context, LLVMModuleRef module, const gn_program *program,
             gn_shape shape);

// Roughly the number of LLVM instructions that it makes.
double gn_emitted_size(const gn_program *program, gn_shape shape);
