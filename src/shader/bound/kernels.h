// Intervals, and vector code on planes of them.
//
// Both ends are keys: signed integers in the order of the values. An integer is its own key, and so
// is a boolean, which makes [-1, 0] "undecided". A float's key puts -0 just below +0, since 1 / x
// tells them apart. So joining, moving and widening need not know the type.
#pragma once

#include "shader/run/kernels.h"

#define GN_INFINITE_KEY 0x7f800000

// From a float's bits to its key, and back.
static inline int32_t gn_key(uint32_t bits)
{
    return (int32_t)(bits ^ (uint32_t)((int32_t)bits >> 31) >> 1);
}

static inline int32_t gn_key_of(float value)
{
    return gn_key(gn_bits(value));
}

// Widening may push a key past that of infinity.
static inline float gn_key_value(int32_t key)
{
    return gn_float(gn_key(CLAMP(key, ~GN_INFINITE_KEY, GN_INFINITE_KEY)));
}

typedef struct gn_value_range {
    int32_t low, high;
    bool nan;
} gn_value_range;

#define GN_NO_NUMBER ((gn_value_range){GN_INFINITE_KEY, ~GN_INFINITE_KEY})
#define GN_ANY_FLOAT ((gn_value_range){~GN_INFINITE_KEY, GN_INFINITE_KEY, true})

static inline gn_value_range gn_join(gn_value_range a, gn_value_range b)
{
    return (gn_value_range){MIN(a.low, b.low), MAX(a.high, b.high), a.nan || b.nan};
}

static inline gn_value_range gn_singleton(uint32_t bits, gn_type type)
{
    if (type == GN_FLOAT && (bits & 0x7fffffff) > GN_INFINITE_KEY)
        return gn_join(GN_NO_NUMBER, (gn_value_range){INT32_MAX, INT32_MIN, true});
    int32_t key = type == GN_FLOAT ? gn_key(bits) : (int32_t)bits;
    return (gn_value_range){key, key};
}

// One value, which may be NaN.
static inline bool gn_is_singleton(gn_value_range x)
{
    return x.low > x.high || (x.low == x.high && !x.nan);
}

static inline gn_lanes gn_lanes_not(gn_lanes lanes)
{
    return gn_lanes_without((gn_lanes){.word = {[0 ... GN_LANES / 64 - 1] = UINT64_MAX}}, lanes);
}

typedef struct gn_range_planes {
    uint32_t *low, *high, *nan; // The last holds masks.
} gn_range_planes;

// What becomes of the lanes that a move writes to.
typedef struct gn_merge {
    const gn_lanes *kept;    // Stay as they are, unless they are joined.
    const gn_lanes *joined;  // Hold the old and the new.
    const gn_lanes *widened; // Likewise, but an end that moves leaps ahead.
} gn_merge;

// How a comparison of `slot` with `other` came out, where a condition that rests on it is `when`.
typedef struct gn_fact {
    gn_slot slot, other;
    uint8_t comparison; // A gn_op.
    bool is_left, held, when;
} gn_fact;

typedef struct gn_interval_kernels {
    void (*op[GN_OP_COPY + 1])(const gn_vm *m, gn_range_planes planes, const gn_instr *instr);

    // A SELECT, with facts about its arms as in a < b ? a : b.
    void (*select)(const gn_vm *m, gn_range_planes planes, const gn_instr *instr,
                   const gn_fact *facts, size_t count);

    // DPDX and DPDY. `unsure` are the lanes that may not really be active.
    void (*slope)(const gn_vm *m, gn_range_planes planes, const gn_instr *instr,
                  const gn_lanes *unsure);

    // Applies a fact to the active lanes, with its other side in `other`.
    void (*narrow)(const gn_vm *m, gn_range_planes planes, const gn_fact *fact, gn_slot other);

    // In the active groups. Unless `grown` is NULL, adds to it the active lanes whose new interval
    // does not lie within the old.
    void (*move)(const gn_vm *m, gn_range_planes planes, gn_slot to, gn_slot from, gn_merge merge,
                 gn_lanes *grown);
} gn_interval_kernels;

GN_ISA_DECLARE(gn_interval_kernels, gn_shader_intervals);
