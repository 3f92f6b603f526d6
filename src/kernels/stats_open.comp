// Clears a request's state, and enters the range that it reuses.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_state_params
#include "device/kernel.glsl"

GN_BINDING(0, writeonly, uint, state);
GN_BINDING(1, readonly, uint, range);

uint range_key(uint end)
{
    const uint type = gn_params.type;
    return gn_key_of(type, GN_BITS_AT(range, end * gn_type_bits(type) / 8) & gn_type_mask(type));
}

void gn_main()
{
    for (uint i = gn_lane; i < GN_STATE_WORDS; i += GN_GROUP_SIZE) {
        uint word = 0;
        if (gn_params.reuse_range != 0 && i <= GN_STATE_HIGH)
            word = i == GN_STATE_NOT_LOW ? ~range_key(0) : range_key(1);
        GN_WORD(state, i) = word;
    }
}
