// The few assignments through which a fault came about and reached a pixel.
#pragma once

#include "shader/check/checker.h"

// Tells `params->trace` of them, in their order. `causes` are those in the state's buffers.
bool gn_trace_chain(gn_shader_state *state, const gn_site causes[GN_CAUSES],
                    const gn_shader_run_params *params, gn_error *err);
