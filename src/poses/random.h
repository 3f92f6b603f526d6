// SplitMix64. It starts zeroed, and unlike GRand costs nothing to seed.
#pragma once

#include <stdint.h>

typedef struct gn_random {
    uint64_t state;
} gn_random;

static inline uint32_t gn_random_below(gn_random *random, uint32_t bound)
{
    uint64_t z = random->state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return (uint32_t)((z >> 32) * bound >> 32);
}
