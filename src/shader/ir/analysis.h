// What gn_builder_finish() needs to know of the nodes.
#pragma once

#include "shader/ir/builder.h"

typedef struct gn_analysis {
    bool *live;
    bool *useful;  // Live even if loops did not have to end.
    bool *varying; // May differ between the active lanes. For a BLOCK: they may take several exits.
    bool *guard;   // See gn_instr.
    // Only ever a copy of a texel, a constant or an integer's bits. Executors disagree on the bits
    // of a NaN that was computed, but one of these may be data that is packed into a buffer.
    bool *verbatim;
    bool *array_live;
} gn_analysis;

// Also replaces PHIs that have only one value, in the nodes and in `outputs`.
void gn_analyse(gn_analysis *analysis, gn_builder *b, gn_ref *outputs, uint32_t count);
void gn_analysis_clear(gn_analysis *analysis);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_analysis, gn_analysis_clear)
