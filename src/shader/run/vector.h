// The primitives of meaning.h on one instruction set's vectors, and access to planes.
#pragma once

#include <math.h>

#include "shader/run/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { WIDTH = GN_VECTOR_BYTES / 4 };

typedef uint32_t V __attribute__((vector_size(GN_VECTOR_BYTES), may_alias));
typedef uint32_t S;
typedef int32_t vint __attribute__((vector_size(GN_VECTOR_BYTES)));
typedef long long vlong __attribute__((vector_size(GN_VECTOR_BYTES)));
typedef float vfloat __attribute__((vector_size(GN_VECTOR_BYTES)));

#define INLINE     static inline __attribute__((always_inline))
#define GN_MEANING INLINE V

#if GN_VECTOR_BYTES == 64
#define X86(name, ...) _mm512_##name(__VA_ARGS__)
#define LANE_NUMBERS   ((V){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
#elif GN_VECTOR_BYTES == 32
#define X86(name, ...) _mm256_##name(__VA_ARGS__)
#define LANE_NUMBERS   ((V){0, 1, 2, 3, 4, 5, 6, 7})
#else
#define LANE_NUMBERS ((V){0, 1, 2, 3})
#endif

#define F(v) ((vfloat)(v))

#define UNARY(name, result)                                                                        \
    INLINE V name(V a)                                                                             \
    {                                                                                              \
        return (V)(result);                                                                        \
    }
#define BINARY(name, result)                                                                       \
    INLINE V name(V a, V b)                                                                        \
    {                                                                                              \
        return (V)(result);                                                                        \
    }
#define EACH_LANE(expression)                                                                      \
    ({                                                                                             \
        vfloat each = {0};                                                                         \
        for (int i = 0; i < WIDTH; i++)                                                            \
            each[i] = (expression);                                                                \
        each;                                                                                      \
    })

INLINE V bits(uint32_t value)
{
    return (V){0} + value;
}

INLINE V real(float value)
{
    return bits(gn_bits(value));
}

BINARY(add, F(a) + F(b))
BINARY(sub, F(a) - F(b))
BINARY(mul, F(a) * F(b))
BINARY(divide, F(a) / F(b))
BINARY(below, F(a) < F(b))
BINARY(at_most, F(a) <= F(b))
BINARY(equal, F(a) == F(b))
UNARY(is_nan, ~equal(a, a))
BINARY(bit_and, (a & b))
BINARY(bit_or, a | b)
BINARY(bit_xor, a ^ b)
BINARY(iadd, a + b)
BINARY(isub, a - b)
BINARY(imul, (a * b))
BINARY(udivide, a / b)
BINARY(shift_left, a << b)
BINARY(shift_right, a >> b)
BINARY(shift_signed, (vint)a >> (vint)b)
BINARY(ibelow, (vint)a < (vint)b)
BINARY(iequal, a == b)
UNARY(to_float, __builtin_convertvector((vint)a, vfloat))
UNARY(to_int, __builtin_convertvector(F(a), vint))

INLINE V pick(V mask, V a, V b)
{
#if GN_VECTOR_BYTES == 32
    return (V)_mm256_blendv_ps(F(b), F(a), F(mask));
#else
    return (mask & a) | (~mask & b);
#endif
}

#ifdef X86
#if GN_VECTOR_BYTES == 64
#define ROUNDED(a, mode) X86(roundscale_ps, F(a), (mode) | _MM_FROUND_NO_EXC)
#else
#define ROUNDED(a, mode) X86(round_ps, F(a), (mode) | _MM_FROUND_NO_EXC)
#endif
UNARY(root, X86(sqrt_ps, F(a)))
UNARY(round_down, ROUNDED(a, _MM_FROUND_TO_NEG_INF))
UNARY(round_up, ROUNDED(a, _MM_FROUND_TO_POS_INF))
UNARY(round_in, ROUNDED(a, _MM_FROUND_TO_ZERO))
UNARY(round_even, ROUNDED(a, _MM_FROUND_TO_NEAREST_INT))
BINARY(lesser, X86(min_ps, F(a), F(b)))
BINARY(greater, X86(max_ps, F(a), F(b)))
BINARY(ilesser, X86(min_epi32, (vlong)a, (vlong)b))
BINARY(igreater, X86(max_epi32, (vlong)a, (vlong)b))
#else
UNARY(root, EACH_LANE(sqrtf(F(a)[i])))
UNARY(round_down, EACH_LANE(floorf(F(a)[i])))
UNARY(round_up, EACH_LANE(ceilf(F(a)[i])))
UNARY(round_in, EACH_LANE(truncf(F(a)[i])))
UNARY(round_even, EACH_LANE(rintf(F(a)[i])))
BINARY(lesser, pick(below(a, b), a, b))
BINARY(greater, pick(below(b, a), a, b))
BINARY(ilesser, pick(ibelow(a, b), a, b))
BINARY(igreater, pick(ibelow(b, a), a, b))
#endif

#ifdef X86
INLINE V fused(V a, V b, V c)
{
    return (V)X86(fmadd_ps, F(a), F(b), F(c));
}
#else
static inline V fused(V a, V b, V c)
{
    return (V)EACH_LANE(fmaf(F(a)[i], F(b)[i], F(c)[i]));
}
#endif

// Rearranges each four lanes alike: 0 to 3 name those of `a`, and 4 to 7 those of `b`.
#define QUAD_LANE(i, first) ((i) % 4 + (i) / 4 * WIDTH + (first))
#define QUAD_AT(first, i, j, k, l)                                                                 \
    QUAD_LANE(i, first), QUAD_LANE(j, first), QUAD_LANE(k, first), QUAD_LANE(l, first)
#if GN_VECTOR_BYTES == 64
#define ALL_QUADS(...)                                                                             \
    QUAD_AT(0, __VA_ARGS__), QUAD_AT(4, __VA_ARGS__), QUAD_AT(8, __VA_ARGS__),                     \
        QUAD_AT(12, __VA_ARGS__)
#elif GN_VECTOR_BYTES == 32
#define ALL_QUADS(...) QUAD_AT(0, __VA_ARGS__), QUAD_AT(4, __VA_ARGS__)
#else
#define ALL_QUADS(...) QUAD_AT(0, __VA_ARGS__)
#endif
#define IN_QUADS(a, b, ...) __builtin_shufflevector(a, b, ALL_QUADS(__VA_ARGS__))

INLINE void transpose_quads(V v[4])
{
    const V pairs[4] = {IN_QUADS(v[0], v[1], 0, 4, 1, 5), IN_QUADS(v[2], v[3], 0, 4, 1, 5),
                        IN_QUADS(v[0], v[1], 2, 6, 3, 7), IN_QUADS(v[2], v[3], 2, 6, 3, 7)};
    v[0] = IN_QUADS(pairs[0], pairs[1], 0, 1, 4, 5);
    v[1] = IN_QUADS(pairs[0], pairs[1], 2, 3, 6, 7);
    v[2] = IN_QUADS(pairs[2], pairs[3], 0, 1, 4, 5);
    v[3] = IN_QUADS(pairs[2], pairs[3], 2, 3, 6, 7);
}

// `test ? a : b`, by all the bits of each lane.
INLINE V unless_zero(V test, V a, V b)
{
#if GN_VECTOR_BYTES == 64
    return (V)_mm512_mask_mov_ps(F(b), _mm512_test_epi32_mask((__m512i)test, (__m512i)test), F(a));
#else
    return pick(iequal(test, bits(0)), b, a);
#endif
}

INLINE V across(V a, int axis, int side)
{
    V result = a;
#pragma GCC unroll 16
    for (int i = 0; i < WIDTH; i++)
        result[i] = a[(i & ~axis) | side * axis];
    return result;
}

// A bit for each lane of a mask.
INLINE uint32_t set_of(V mask)
{
#if GN_VECTOR_BYTES == 64
    return _mm512_movepi32_mask((__m512i)mask);
#elif GN_VECTOR_BYTES == 32
    return _mm256_movemask_ps(F(mask));
#else
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

INLINE V mask_of(uint32_t set)
{
    V lane_bits = bits(1) << LANE_NUMBERS;
    return iequal(bits(set) & lane_bits, lane_bits);
}

#define IF_ANY(mask, active, rare, usual)                                                          \
    (__builtin_expect((set_of(mask) & (active)) != 0, false) ? (rare) : (usual))

INLINE V far_angles(gn_op op, V lanes, V result, V x)
{
    GN_ISA_NAME(gn_shader_angles).far(op, set_of(lanes), (float *)&result, (const float *)&x);
    return result;
}

// The vector that starts at lane `part` of a slot's group.
INLINE V *at(const uint32_t *plane, gn_slot slot, unsigned group, unsigned part)
{
    return (V *)(plane + gn_slot_group(slot, group) + part);
}

#define EACH_PART(part)                                                                            \
    _Pragma("GCC unroll 4") for (unsigned part = 0; part < GN_GROUP; part += WIDTH)

// A narrow result is computed in one whole group.
INLINE uint32_t groups_for(const gn_vm *m, gn_slot to)
{
    return gn_slot_is_wide(to) ? m->groups : 1;
}

INLINE S set_for(const gn_vm *m, gn_slot to, unsigned group, unsigned part)
{
    return (gn_slot_is_wide(to) ? m->active.group[group] : 0xffff) >> part;
}

INLINE V active_for(const gn_vm *m, gn_slot to, unsigned group, unsigned part)
{
    return mask_of(set_for(m, to, group, part));
}
