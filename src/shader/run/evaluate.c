#include <math.h>

#include "shader/run/kernels.h"

uint32_t gn_evaluate(gn_op op, uint32_t a, uint32_t b, uint32_t c)
{
    static const gn_machine unused;
    _Alignas(64)
        uint32_t plane[4 * GN_GROUP] = {[GN_GROUP] = a, [2 * GN_GROUP] = b, [3 * GN_GROUP] = c};
    gn_instr instr = {op, .from = {GN_GROUP, 2 * GN_GROUP, 3 * GN_GROUP}};
    gn_shader_values_baseline.op[op](&unused, plane, &instr);
    return plane[0];
}

// Payne and Hanek's reduction: only 96 bits of 1/pi have a say in x / pi modulo 2. Returns the
// angle within a quarter turn of 0 whose sine is that of x, or the cosine of x.
static float reduce(float x, bool cosine)
{
    static const uint64_t inverse_pi[] = {0, 0x517cc1b727220a94, 0xfe13abe8fa9a6ee0,
                                          0x6db14acc9e21c820, 0xff28b1d5ef5de2b0};
    uint32_t bits = gn_bits(x), first = (bits >> 23 & 0xff) - 87; // The bit that is worth 1.
    const uint64_t *word = inverse_pi + first / 64;
    uint64_t digits = (bits & 0x7fffff) | 0x800000, shift = first % 64;
    uint64_t high = word[0] << shift | word[1] >> 1 >> (63 - shift);
    uint64_t low = word[1] << shift | word[2] >> 1 >> (63 - shift);
    uint64_t turns = digits * high + (digits * (low >> 32) >> 32) + ((uint64_t)cosine << 62);
    uint64_t half_turn = (turns + ((uint64_t)1 << 62)) & (uint64_t)1 << 63;
    float angle = (float)((double)(int64_t)(turns - half_turn) * (G_PI * 0x1p-63));
    uint32_t sign = (uint32_t)(half_turn >> 32) ^ (cosine ? 0 : bits & 0x80000000);
    return gn_float(gn_bits(angle) ^ sign) + (x - x); // NaN for an infinity.
}

void gn_evaluate_slowly(gn_op op, uint32_t lanes, float *result, const float *x)
{
    static double (*const functions[])(double) = {
        [GN_OP_TAN] = tan,     [GN_OP_SINH] = sinh,   [GN_OP_COSH] = cosh,
        [GN_OP_ASINH] = asinh, [GN_OP_ACOSH] = acosh, [GN_OP_ATANH] = atanh,
    };
    GN_EACH_BIT (lane, lanes)
        result[lane] =
            functions[op] ? (float)functions[op](x[lane]) : reduce(x[lane], op == GN_OP_COS);
}
