// Angles too far from 0 for meaning.h, as hashes and rays that miss everything bring them.
#include "shader/run/vector.h"

typedef uint64_t vwide __attribute__((vector_size(GN_VECTOR_BYTES)));
typedef double vdouble __attribute__((vector_size(2 * GN_VECTOR_BYTES)));

INLINE vwide low_halves_product(vwide a, vwide b)
{
#if GN_VECTOR_BYTES == 64
    return (vwide)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif GN_VECTOR_BYTES == 32
    return (vwide)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

INLINE V high_product(V a, V b)
{
    return (V)(low_halves_product((vwide)a, (vwide)b) >> 32 |
               low_halves_product((vwide)a >> 32, (vwide)b >> 32) >> 32 << 32);
}

// 96 bits of 1/pi, from bit `first` on, which is from 32 to 191.
INLINE void read_inverse_pi(V first, V window[3])
{
    static const uint32_t digits[] = {0,          0x517cc1b7, 0x27220a94, 0xfe13abe8,
                                      0xfa9a6ee0, 0x6db14acc, 0x9e21c820, 0xff28b1d5};
    V words[4], shift = first & 31;
    for (int i = 0; i < 4; i++) {
        words[i] = bits(digits[i]);
        for (int skipped = 1; skipped < 5; skipped++)
            words[i] =
                pick(ibelow(bits(32 * skipped + 31), first), bits(digits[i + skipped]), words[i]);
    }
    for (int i = 0; i < 3; i++)
        window[i] = words[i] << shift | words[i + 1] >> 1 >> (31 - shift);
}

// Payne and Hanek's reduction: only 96 bits of 1/pi affect x / pi modulo 2. Returns the angle
// within a quarter turn of 0 whose sine is that of x, or the cosine of x.
INLINE V reduce(V x, bool cosine)
{
    V window[3], digits = (x & 0x7fffff) | 0x800000;
    read_inverse_pi((x >> 23 & 0xff) - 87, window); // From the bit that is worth 1.
    V carried = high_product(digits, window[2]), low = digits * window[1] + carried;
    V high = digits * window[0] + high_product(digits, window[1]) - (V)(low < carried) +
             ((uint32_t)cosine << 30);
    V half_turn = (high + (1u << 30)) & 1u << 31;
    vdouble turns = __builtin_convertvector((vint)(high - half_turn), vdouble) * 0x1p32 +
                    (__builtin_convertvector((vint)(low ^ 1u << 31), vdouble) + 0x1p31);
    V angle = (V) __builtin_convertvector(turns * (G_PI * 0x1p-63), vfloat);
    return add(angle ^ half_turn ^ (x & (uint32_t)!cosine << 31), sub(x, x)); // NaN for inf.
}

static void far(gn_op op, uint32_t lanes, float *result, const float *x)
{
    if (op == GN_OP_TAN) {
        GN_EACH_BIT (lane, lanes)
            result[lane] = (float)tan((double)x[lane]);
        return;
    }
    for (; lanes; lanes >>= WIDTH, result += WIDTH, x += WIDTH)
        *(V *)result = pick(mask_of(lanes), reduce(*(const V *)x, op == GN_OP_COS), *(V *)result);
}

const gn_angle_kernels GN_ISA_NAME(gn_shader_angles) = {far};
