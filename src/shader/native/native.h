// A program's body as machine code, made by LLVM, which is loaded on first use.
#pragma once

#include "shader/run/interpreter.h"

typedef struct gn_native gn_native;

// The program must outlive the result, and not be one for checking or tracing.
gn_native *gn_native_compile(const gn_program *program, gn_isa isa, gn_error *err);
void gn_native_free(gn_native *native); // Accepts NULL.

// Does what gn_vm_run() does, on an interpreter that has run the prologue.
bool gn_native_run(const gn_native *native, gn_interpreter *in, gn_lanes lanes, gn_error *err);

// A guess at the seconds that gn_native_compile() will take.
double gn_native_cost(const gn_program *program, gn_isa isa);
