// From SPIR-V to a program.
#pragma once

#include "shader/lower/module.h"

#define GN_MAX_CALL_DEPTH 64

// One shader lowers to many programs. All of them compute the same bits.
typedef struct gn_lowering {
    // What runs after the initialisers. The outputs are then:
    //   module->pixel   red, green, blue and alpha; if checking, of each output in turn
    //   any other       its result, then its parameters as it left them
    //   0               none
    uint32_t function;
    uint32_t output;     // Of module->outputs, the one that is the colour.
    int flatten_cost;    // Branches up to this cost become SELECTs. 0: a default. -1: none.
    bool output_globals; // The cells of all globals follow the other outputs.
    bool literals_vary;  // Literals that are not fixed are INPUTs, in place of constants.
    bool all_wide;       // No slot is narrow, so that even INPUTs may differ from lane to lane.
    bool checking;       // UNSET, READ and FLAG appear.
    bool tracing;        // TRACE appears.
    // A bit for each sampler whose level of detail is worked out, and not 0. The last bit stands
    // for all further samplers.
    uint32_t levels;
    // A bit for each sampler that is known to hold a picture. Lookups in it may then be hoisted or
    // made `once`, which only the binary32 executors can run.
    uint32_t pictures;
} gn_lowering;

// `overridden` tells for each cell of the globals whether its input replaces its initialiser.
gn_program *gn_lower(const gn_module *module, const gn_lowering *how, const bool *overridden,
                     gn_error *err);
