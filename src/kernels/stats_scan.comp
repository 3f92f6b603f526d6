// One pass over samples, which adds their range, their bins and sums, or a byte of their keys to a state.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_scan_params
#include "device/kernel.glsl"

const uint TYPE = gn_variant & GN_VARIANT_TYPE;
const bool RANGE = (gn_variant & GN_SCAN_RANGE) != 0;
const bool BINS = (gn_variant & GN_SCAN_BINS) != 0;
const bool SUMS = (gn_variant & GN_SCAN_SUMS) != 0;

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

float fixed_factor;
uvec3 sums[GN_SUMS];
const uint SHARED_SUMS = 256; // In the counts, after the bins.

void add_to_sum(uint sum, uint a, uint b)
{
    uint upper, lower, carry, second_carry;
    umulExtended(a, b, upper, lower);
    sums[sum].x = uaddCarry(sums[sum].x, lower, carry);
    sums[sum].y = uaddCarry(sums[sum].y, upper + carry, second_carry); // A product leaves room.
    sums[sum].z += second_carry;
}

void add_to_sums(uint bits, uint key)
{
    const gn_fixed number = gn_fixed_of(kind, fixed_factor, bits);
    add_to_sum(GN_SUM_WHOLE, number.whole, 1);
    add_to_sum(GN_SUM_SQUARE, number.whole, number.whole);
    add_to_sum(GN_SUM_FRACTION, number.fraction, 1);
    add_to_sum(GN_SUM_PRODUCT, number.whole, number.fraction);
    sums[GN_SUM_AT_HIGH].x += uint(key == high);
}

// Adds three words to those that `WORD(k)` names. Each addition passes on the carry that it causes.
#define ADD_ATOMICALLY(WORD, words)                                                                \
    for (uint k = 0, carry = 0; k < GN_SUM_WORDS; k++) {                                           \
        const uint term = uaddCarry((words)[k], carry, carry);                                     \
        if (term != 0)                                                                             \
            carry = uint(atomicAdd(WORD(k), term) > ~term);                                        \
    }

void merge_sums()
{
#define IN_GROUP(k) gn_counts[SHARED_SUMS + sum * GN_SUM_WORDS + (k)]
#define IN_STATE(k) GN_WORD(state, GN_STATE_SUMS + sum * GN_SUM_WORDS + (k))
    [[unroll]] for (uint sum = 0; sum < GN_SUMS; sum++)
        ADD_ATOMICALLY(IN_GROUP, sums[sum])
    barrier();
    const uint sum = gn_lane;
    if (sum < GN_SUMS) {
        const uvec3 total = uvec3(IN_GROUP(0), IN_GROUP(1), IN_GROUP(2));
        IN_GROUP(0) = IN_GROUP(1) = IN_GROUP(2) = 0; // They are no counts to merge.
        ADD_ATOMICALLY(IN_STATE, total)
    }
}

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
        if (SUMS)
            add_to_sums(bits, key);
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
        kind = gn_map_kind(TYPE, 256, GN_SCALE_OF(gn_variant),
                           gn_range_is_tiny(TYPE, low, high));
        map = gn_map_between(kind, low, high);
        fixed_factor = gn_fixed_factor(kind, low, high);
        [[unroll]] for (uint sum = 0; sum < GN_SUMS; sum++)
            sums[sum] = uvec3(0);
    } else if (!RANGE) {
        prefixes[0] = GN_WORD(state, GN_STATE_PREFIX);
        prefixes[1] = GN_WORD(state, GN_STATE_PREFIX + 1);
        shift = gn_params.shift;
    }
    gn_counts_begin();
    visit_edges();
    visit_vectors();
    if (SUMS)
        merge_sums();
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
