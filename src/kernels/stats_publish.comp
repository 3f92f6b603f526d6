// Writes a request's outputs from its state. They may be in host memory, where counting is slow.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_state_params
#include "device/kernel.glsl"

GN_BINDING(0, readonly, uint, state);
GN_BINDING(1, , uint, range);
GN_BINDING(2, writeonly, uint, bins);
GN_BINDING(3, , uint, limits);
GN_BINDING(4, writeonly, uint, sums);

// Stores a key as value number `gn_lane`. The rest of a narrow value's word is someone else's.
#define STORE(name, type, key)                                                                     \
    {                                                                                              \
        const uint at = GN_SKEW(name) + gn_lane * gn_type_bits(type) / 8;                          \
        if (gn_type_bits(type) == 32) {                                                            \
            GN_ARRAY(name)[at / 4] = gn_bits_of_key(type, key);                                    \
        } else {                                                                                   \
            atomicAnd(GN_ARRAY(name)[at / 4], ~(gn_type_mask(type) << at % 4 * 8));                \
            atomicOr(GN_ARRAY(name)[at / 4], gn_bits_of_key(type, key) << at % 4 * 8);             \
        }                                                                                          \
    }

void gn_main()
{
    const gn_state_params p = gn_params;
    if (p.has_bins != 0)
        GN_WORD(bins, gn_lane) = GN_WORD(state, GN_STATE_BINS + gn_lane);
    if (p.has_sums != 0 && gn_lane < GN_SUMS * GN_SUM_WORDS)
        GN_WORD(sums, gn_lane) = GN_WORD(state, GN_STATE_SUMS + gn_lane);
    if (gn_lane >= 2)
        return;

    const uint low = ~GN_WORD(state, GN_STATE_NOT_LOW), high = GN_WORD(state, GN_STATE_HIGH);
    const uint end = low > high ? gn_zero_key(p.type) : gn_lane == 0 ? low : high;
    if (p.reuse_range == 0)
        STORE(range, p.type, end);
    if (p.has_limits != 0) {
        const uint limit = GN_WORD(state, GN_STATE_PREFIX + gn_lane);
        const uint other = GN_WORD(state, GN_STATE_PREFIX + 1 - gn_lane);
        STORE(limits, p.type, limit != other ? limit : end);
    }
}
