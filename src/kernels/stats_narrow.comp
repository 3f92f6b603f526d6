// Settles one more byte of each exact limit, from the counts of the pass before. A lane to a byte.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/stats_params.h"
#define GN_PARAMS gn_narrow_params
#include "device/kernel.glsl"

GN_BINDING(0, , uint, state);

shared uint digits[2][256];

// floor(n * fraction), with the product rounded to a double as the host's is: it reaches the next
// integer if it is within half a unit in the last place of it.
uint rank_of(uint n, uvec4 fraction)
{
    uvec4 upper, lower;
    umulExtended(uvec4(n), fraction, upper, lower);
    uint carry_2, carry_1, carry_in;
    const uint word_2 = uaddCarry(lower[2], upper[3], carry_2);
    const uint word_1 = uaddCarry(uaddCarry(lower[1], upper[2], carry_1), carry_2, carry_in);
    const uint whole = lower[0] + upper[1] + carry_1 + carry_in;

    // With 2^e <= whole, half a unit is bit e + 11 of the 64 after the point.
    const int bit = findMSB(whole) + 11;
    const bool reaches = bit < 32 ? word_1 == ~0u && word_2 >= ~0u << bit
                                  : word_1 >= ~0u << (bit - 32);
    return reaches ? whole + 1 : whole;
}

void gn_main()
{
    const gn_narrow_params p = gn_params;
    uint prefixes[2], ranks[2];
    for (uint probe = 0; probe < 2; probe++) {
        prefixes[probe] = GN_WORD(state, GN_STATE_PREFIX + probe);
        ranks[probe] = GN_WORD(state, GN_STATE_RANK + probe);
        digits[probe][gn_lane] = GN_WORD(state, GN_STATE_DIGITS + probe * 256 + gn_lane);
        GN_WORD(state, GN_STATE_DIGITS + probe * 256 + gn_lane) = 0;
    }
    memoryBarrierBuffer();
    barrier();

    const uvec4 fractions[2] = {uvec4(p.low_0, p.low_1, p.low_2, p.low_3),
                                uvec4(p.high_0, p.high_1, p.high_2, p.high_3)};
    for (uint probe = 0; probe < 2; probe++) {
        const uint table = prefixes[0] == prefixes[1] ? 0 : probe;
        uint before = 0, total = 0;
        for (uint digit = 0; digit < 256; digit++) {
            before = digit == gn_lane ? total : before;
            total += digits[table][digit];
        }
        const uint rank = p.first_pass != 0 ? rank_of(total - 1, fractions[probe]) : ranks[probe];
        if (rank >= before && rank - before < digits[table][gn_lane]) {
            GN_WORD(state, GN_STATE_PREFIX + probe) = prefixes[probe] + (gn_lane << p.shift);
            GN_WORD(state, GN_STATE_RANK + probe) = rank - before;
        }
    }
}
