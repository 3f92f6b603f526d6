// One pass over samples, which adds their range, their bins or a byte of their keys to a state.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_scan_params
#include "device/kernel.glsl"

const uint TYPE = gn_variant & GN_VARIANT_TYPE;
const bool RANGE = (gn_variant & GN_SCAN_RANGE) != 0;
const bool BINS = (gn_variant & GN_SCAN_BINS) != 0;

const bool BY_VALUE = BINS && TYPE <= GN_I8; // Bytes are counted as they are, and binned after.
#define SIZE (gn_type_bits(TYPE) / 8)

#define GN_COUNTS 512
#include "kernels/counts.glsl"

GN_BINDING(0, readonly, uvec4, vectors);
GN_BINDING(0, readonly, uint, words);
GN_BINDING(1, , uint, state);

uint low = ~0u, high = 0;
gn_map_kind kind;
gn_map map;
uint prefixes[2], shift;

void visit(uint bits)
{
    if (!gn_is_finite(TYPE, bits))
        return;
    const uint key = gn_key_of(TYPE, bits);
    if (RANGE) {
        low = min(low, key);
        high = max(high, key);
    } else if (BINS) {
        gn_count(BY_VALUE ? bits : gn_step(kind, map, bits));
    } else if ((key - prefixes[0]) >> shift < 256) {
        gn_count((key - prefixes[0]) >> shift);
    } else if ((key - prefixes[1]) >> shift < 256) {
        gn_count(256 + ((key - prefixes[1]) >> shift));
    }
}

void visit_word(uint word)
{
    for (uint at = 0; at < 32; at += gn_type_bits(TYPE))
        visit(word >> at & gn_type_mask(TYPE));
}

// The aligned vectors that lie wholly in a row, as indices from the first up to the second.
uvec2 vectors_of(uint row)
{
    const uint begin = GN_SKEW(words) + row * gn_params.stride;
    const uint end = begin + gn_params.columns * SIZE, first = (begin + 15) / 16;
    return uvec2(first, max(first, end / 16));
}

void visit_vectors()
{
    const uint rows = gn_params.rows, per_row = gn_params.columns * SIZE / 16;
    const uint items = rows * per_row, lanes = gn_groups * GN_GROUP_SIZE;
    uvec2 span = vectors_of(0);
    for (uint turn = gn_group * GN_GROUP_SIZE + gn_lane; turn < items; turn += lanes) {
        // The bins start where the range ended, in what the cache still holds.
        uint item = BINS ? items - 1 - turn : turn;
        [[dont_flatten]] if (rows > 1) {
            span = vectors_of(item / per_row);
            item %= per_row;
        }
        if (span.x + item < span.y) {
            const uvec4 vector = GN_ARRAY(vectors)[span.x + item];
            visit_word(vector.x);
            visit_word(vector.y);
            visit_word(vector.z);
            visit_word(vector.w);
        }
    }
}

// The samples before and after each row's vectors.
void visit_edges()
{
    const uint lanes = gn_groups * GN_GROUP_SIZE, skew = GN_SKEW(words);
    for (uint edge = gn_group * GN_GROUP_SIZE + gn_lane; edge < 2 * gn_params.rows; edge += lanes) {
        const uint begin = skew + edge / 2 * gn_params.stride;
        const uint end = begin + gn_params.columns * SIZE;
        const uvec2 inner = min(16 * vectors_of(edge / 2), end);
        const uvec2 bytes = edge % 2 == 0 ? uvec2(begin, inner.x) : uvec2(inner.y, end);
        for (uint at = bytes.x; at < bytes.y; at += SIZE)
            visit(GN_BITS_AT(words, at - skew) & gn_type_mask(TYPE));
    }
}

void gn_main()
{
    if (BINS) {
        low = ~GN_WORD(state, GN_STATE_NOT_LOW);
        high = GN_WORD(state, GN_STATE_HIGH);
        kind = gn_map_kind(TYPE, 256, (gn_variant & GN_VARIANT_LOG) != 0,
                           gn_range_is_tiny(TYPE, low, high));
        map = gn_map_between(kind, low, high);
    } else if (!RANGE) {
        prefixes[0] = GN_WORD(state, GN_STATE_PREFIX);
        prefixes[1] = GN_WORD(state, GN_STATE_PREFIX + 1);
        shift = gn_params.shift;
    }
    gn_counts_begin();
    visit_edges();
    visit_vectors();
    if (RANGE) {
        atomicMax(gn_counts[GN_STATE_NOT_LOW], ~low);
        atomicMax(gn_counts[GN_STATE_HIGH], high);
        barrier();
        if (gn_lane < 2)
            atomicMax(GN_WORD(state, gn_lane), gn_counts[gn_lane]);
    } else if (BY_VALUE) {
        barrier();
        if (gn_counts[gn_lane] != 0)
            atomicAdd(GN_WORD(state, GN_STATE_BINS + gn_step(kind, map, gn_lane)),
                      gn_counts[gn_lane]);
    } else {
        GN_COUNTS_MERGE(state, BINS ? GN_STATE_BINS : GN_STATE_DIGITS);
    }
}
