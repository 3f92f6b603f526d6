// One pass over samples, which adds their range, their bins or a byte of their keys to a ledger.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_scan_params
#include "device/kernel.glsl"

const uint TYPE = gn_variant & GN_VARIANT_TYPE;
const bool RANGE = (gn_variant & GN_SCAN_RANGE) != 0;
const bool BINS = (gn_variant & GN_SCAN_BINS) != 0;

#define GN_COUNTS 512
#include "kernels/counts.glsl"

GN_BINDING(0, readonly, uvec4, vectors);
GN_BINDING(0, readonly, uint, words);
GN_BINDING(1, , uint, ledger);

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
        gn_count(gn_step(kind, map, bits));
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

// Rows are read by aligned vectors, of which the first and the last may be only partly theirs.
void visit_samples()
{
    const uint size = gn_type_bits(TYPE) / 8, skew = GN_SKEW(words);
    const uint rows = gn_params.rows, stride = gn_params.stride;
    const uint row_bytes = gn_params.columns * size;
    const uint per_row = (row_bytes + 30) / 16, items = rows * per_row;
    const uint lanes = gn_groups * GN_GROUP_SIZE;

    for (uint turn = gn_group * GN_GROUP_SIZE + gn_lane; turn < items; turn += lanes) {
        // The bins start where the range ended, in what the cache still holds.
        const uint item = BINS ? items - 1 - turn : turn;
        uint row = 0;
        if (rows > 1)
            row = item / per_row;
        const uint begin = skew + row * stride, end = begin + row_bytes;
        const uint index = begin / 16 + item - row * per_row, byte = index * 16;
        if (byte >= begin && byte + 16 <= end) {
            const uvec4 vector = GN_ARRAY(vectors)[index];
            visit_word(vector.x);
            visit_word(vector.y);
            visit_word(vector.z);
            visit_word(vector.w);
        } else {
            for (uint at = max(byte, begin); at < min(byte + 16, end); at += size)
                visit(GN_BITS_AT(words, at - skew) & gn_type_mask(TYPE));
        }
    }
}

void gn_main()
{
    if (BINS) {
        low = ~GN_WORD(ledger, GN_LEDGER_NOT_LOW);
        high = GN_WORD(ledger, GN_LEDGER_HIGH);
        kind = gn_map_kind(TYPE, 256, (gn_variant & GN_VARIANT_LOG) != 0,
                           gn_range_is_tiny(TYPE, low, high));
        map = gn_map_between(kind, low, high);
    } else if (!RANGE) {
        prefixes[0] = GN_WORD(ledger, GN_LEDGER_PREFIX);
        prefixes[1] = GN_WORD(ledger, GN_LEDGER_PREFIX + 1);
        shift = gn_params.shift;
    }
    gn_counts_begin();
    visit_samples();
    if (RANGE) {
        atomicMax(gn_counts[GN_LEDGER_NOT_LOW], ~low);
        atomicMax(gn_counts[GN_LEDGER_HIGH], high);
        barrier();
        if (gn_lane < 2)
            atomicMax(GN_WORD(ledger, gn_lane), gn_counts[gn_lane]);
    } else {
        GN_COUNTS_MERGE(ledger, BINS ? GN_LEDGER_BINS : GN_LEDGER_DIGITS);
    }
}
