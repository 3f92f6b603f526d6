// A set of a block's lanes.
#pragma once

#include "shader/ir/ir.h"

typedef union gn_lanes {
    uint16_t group[GN_GROUPS];
    uint64_t word[GN_LANES / 64];
} gn_lanes;

#define GN_LANES_OPERATION(name, expression)                                                       \
    static inline gn_lanes name(gn_lanes a, gn_lanes b)                                            \
    {                                                                                              \
        for (size_t i = 0; i < G_N_ELEMENTS(a.word); i++)                                          \
            a.word[i] = (expression);                                                              \
        return a;                                                                                  \
    }
GN_LANES_OPERATION(gn_lanes_and, a.word[i] & b.word[i])
GN_LANES_OPERATION(gn_lanes_or, a.word[i] | b.word[i])
GN_LANES_OPERATION(gn_lanes_without, a.word[i] & ~b.word[i])

static inline bool gn_lanes_has(const gn_lanes *lanes, unsigned lane)
{
    return lanes->group[lane / GN_GROUP] >> lane % GN_GROUP & 1;
}

static inline void gn_lanes_add(gn_lanes *lanes, unsigned lane)
{
    lanes->group[lane / GN_GROUP] |= 1u << lane % GN_GROUP;
}

// A bit for each group that has a lane in the set.
static inline uint32_t gn_lanes_groups(const gn_lanes *lanes)
{
    uint32_t groups = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(lanes->word); i++) {
        const uint64_t low = 0x7fff7fff7fff7fff, word = GUINT64_TO_LE(lanes->word[i]);
        uint64_t occupied = (((word & low) + low) | word) & ~low;
        groups |= (uint32_t)((occupied >> 15) * 0x0001000200040008 >> 48) << 4 * i;
    }
    return groups;
}

// Runs a statement with `index` at each set bit of `bits`.
#define GN_EACH_BIT(index, bits)                                                                   \
    for (uint32_t index##_rest = (bits), index;                                                    \
         index##_rest && (index = __builtin_ctz(index##_rest), true);                              \
         index##_rest &= index##_rest - 1)
