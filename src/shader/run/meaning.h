// What each operation computes in binary32, written once for both executors.
//
// The file that includes this first defines a type V, of some 32-bit lanes, a type S, with a bit
// for each, and the primitives below. In run/vector.h they compute; in native/primitives.h they
// emit LLVM instructions. Each is exact or correctly rounded, so the bits are the same everywhere.
// A comparison gives all ones.
//
//     real(float) bits(uint32_t)                   constants
//     add sub mul divide fused(a, b, c) root       fused is a * b + c, rounded once
//     round_down round_up round_in round_even
//     lesser greater                               a < b ? a : b, and a > b ? a : b
//     below at_most equal is_nan pick(mask, a, b)
//     bit_and bit_or bit_xor iadd isub imul udivide
//     shift_left shift_right shift_signed          by less than 32
//     ilesser igreater
//     ibelow iequal to_float to_int                signed; to_int truncates what fits
//     across(a, 1 or 2, 0 or 1)                    the low or high lane of each pair in a quad
//     mask_of(S)
//     IF_ANY(mask, S, rare, usual)                 computes `rare` only if both have some lane;
//                                                  outside the mask the two must be equal
//     far_angles(op, mask, result, a)              gn_angle_kernels.far
//
// The polynomials are minimax fits, each over the range that its reduction leaves.
#pragma once

#include "shader/ir/ir.h"

#define SIGN_BIT  0x80000000u
#define ROUNDER   0x1.8p23f // Adding it leaves the nearest integer in the low bits.
#define PI_HIGH   0x1.921fb6p1f
#define PI_MID    (-0x1.777a5cp-24f)
#define PI_LOW    (-0x1.ee59dap-49f)
#define LOG2E     0x1.715476p0f
#define LOG2E_LOW 0x1.4ae0cp-26f

GN_MEANING absolute(V x)
{
    return bit_and(x, bits(~SIGN_BIT));
}

GN_MEANING negate(V x)
{
    return bit_xor(x, bits(SIGN_BIT));
}

GN_MEANING invert(V mask)
{
    return bit_xor(mask, bits(~0u));
}

GN_MEANING flip_by(V x, V sign)
{
    return bit_xor(x, bit_and(sign, bits(SIGN_BIT)));
}

GN_MEANING one_nan(V x)
{
    return pick(is_nan(x), bits(GN_NAN_BITS), x);
}

// The coefficients come lowest first.
GN_MEANING polynomial(V x, const float *coefficients, int count)
{
    V sum = real(coefficients[count - 1]);
#pragma GCC unroll 8
    for (int i = count - 2; i >= 0; i--)
        sum = fused(sum, x, real(coefficients[i]));
    return sum;
}

#define POLYNOMIAL(x, ...)                                                                         \
    polynomial(x, (const float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}) / sizeof(float))

// x + x^3 P(x^2)
#define ODD_POLYNOMIAL(x, square, ...) fused(mul(x, square), POLYNOMIAL(square, __VA_ARGS__), x)

// Angles

GN_MEANING minus_turns(V x, V count, float half_turns)
{
    x = fused(count, real(-PI_HIGH * half_turns), x);
    x = fused(count, real(-PI_MID * half_turns), x);
    return fused(count, real(-PI_LOW * half_turns), x);
}

// Three parts of pi reach only so far.
GN_MEANING patch_large(V result, gn_op op, V x, float limit, S active)
{
    V far = below(real(limit), absolute(x));
    return IF_ANY(far, active, far_angles(op, far, result, x), result);
}

GN_MEANING sine(gn_op op, V x, S active)
{
    V size = absolute(x);
    V rounded = op == GN_OP_SIN ? fused(size, real(1 / G_PI), real(ROUNDER))
                                : add(fused(size, real(1 / G_PI), real(0.5f)), real(ROUNDER));
    V count = sub(rounded, real(ROUNDER));
    V r = minus_turns(size, op == GN_OP_SIN ? count : sub(count, real(0.5f)), 1);
    r = bit_xor(op == GN_OP_SIN ? flip_by(r, x) : r, shift_left(rounded, bits(31)));
    r = patch_large(r, op, x, op == GN_OP_SIN ? 0x1p22f : 0x1p21f, active);
    V square = mul(r, r);
    V result = ODD_POLYNOMIAL(r, square, -0.166666672f, 0.00833334588f, -0.000198421374f,
                              2.75681327e-06f, -2.43762166e-08f);
    return bit_or(result, bit_and(r, bits(SIGN_BIT))); // The sine of -0.
}

GN_MEANING tangent(V x, S active)
{
    V size = absolute(x);
    V rounded = fused(size, real(2 / G_PI), real(ROUNDER));
    V r = minus_turns(size, sub(rounded, real(ROUNDER)), 0.5f);
    V square = mul(r, r);
    V t = ODD_POLYNOMIAL(r, square, 0.333333552f, 0.133324683f, 0.0540826768f, 0.0211620051f,
                         0.0111529455f, -0.000318390492f, 0.00457993057f);
    V even = iequal(bit_and(rounded, bits(1)), bits(0));
    return patch_large(flip_by(pick(even, t, divide(real(-1), t)), x), GN_OP_TAN, x, 0x1p18f,
                       active);
}

GN_MEANING arc(gn_op op, V x)
{
    V size = absolute(x), steep = below(real(0.5f), size);
    V square = pick(steep, fused(size, real(-0.5f), real(0.5f)), mul(x, x));
    V s = pick(steep, root(square), size);
    V angle = ODD_POLYNOMIAL(s, square, 0.166667536f, 0.0749525204f, 0.0454760417f, 0.0241520926f,
                             0.0422117971f);
    if (op == GN_OP_ASIN)
        return flip_by(pick(steep, fused(angle, real(-2), real(PI_HIGH / 2)), angle), x);
    angle = flip_by(angle, x);
    return pick(steep, fused(angle, real(2), bit_and(below(x, real(0)), real(PI_HIGH))),
                sub(real(PI_HIGH / 2), angle));
}

GN_MEANING arc_tangent(V y, V x)
{
    V rise = absolute(y), run = absolute(x);
    V ratio = divide(lesser(rise, run), greater(run, rise)); // A NaN on either side stays.
    ratio = pick(equal(rise, run), bit_and(below(real(0), run), real(1)), ratio);
    V square = mul(ratio, ratio);
    V angle =
        ODD_POLYNOMIAL(ratio, square, -0.333331525f, 0.199937686f, -0.142110243f, 0.106658928f,
                       -0.0755199343f, 0.0432094261f, -0.0163665209f, 0.00292035984f);
    angle = pick(below(run, rise), sub(real(PI_HIGH / 2), angle), angle);
    return flip_by(pick(ibelow(x, bits(0)), sub(real(PI_HIGH), angle), angle), y);
}

// Powers

// 2 to the power of high + low, where low is tiny or NULL.
GN_MEANING two_to(V high, const V *low)
{
    high = lesser(real(130), greater(real(-152), high)); // In this order a NaN stays.
    V rounded = add(high, real(ROUNDER));
    V f = sub(high, sub(rounded, real(ROUNDER)));
    if (low) // Where `high` was out of range, `low` is anything.
        f = add(f, lesser(greater(*low, real(-0x1p-10f)), real(0x1p-10f)));
    V power = POLYNOMIAL(f, 1, 0.693147182f, 0.240226477f, 0.0555035919f, 0.00961850584f,
                         0.00133912417f, 0.00015327103f);
    // Two factors, since one cannot reach the subnormals or infinity.
    V biased = isub(rounded, bits(gn_bits(ROUNDER) - 2 * 127)), half = shift_right(biased, bits(1));
    // Some processors take a hundred cycles to underflow, so what would vanish is multiplied by 0.
    V first = bit_and(shift_left(half, bits(23)), below(real(-151), high));
    return mul(mul(power, first), shift_left(isub(biased, half), bits(23)));
}

GN_MEANING e_to(V x, bool halved)
{
    V high = mul(x, real(LOG2E));
    V low = fused(x, real(LOG2E_LOW), fused(x, real(LOG2E), negate(high)));
    return two_to(halved ? sub(high, real(1)) : high, &low);
}

// Anything but a positive, normal number.
GN_MEANING is_unusual(V x)
{
    return ibelow(iadd(x, bits(0x800000)), bits(0x1000000));
}

// Gives a subnormal number an exponent below 0, which borrows from the sign.
GN_MEANING as_if_normal(V x)
{
    return pick(below(x, real(0x1p-126f)), isub(mul(x, real(0x1p24f)), bits(24 << 23)), x);
}

// For positive x = (1 + f) 2^exponent, with 1 + f within a factor of sqrt(2) from 1: returns f.
GN_MEANING split(V x, V unusual, S active, V *exponent)
{
    V shifted = isub(IF_ANY(unusual, active, as_if_normal(x), x), real(0.70710678f));
    *exponent = to_float(shift_signed(shifted, bits(23)));
    return sub(iadd(bit_and(shifted, bits(0x7fffff)), real(0.70710678f)), real(1));
}

// Supplies the logarithms of 0, infinity, NaN and negative numbers.
GN_MEANING log_limits(V logarithm, V x)
{
    V finite = pick(below(x, real(INFINITY)), logarithm, x);
    return bit_or(pick(equal(x, real(0)), real(-INFINITY), finite), below(x, real(0)));
}

GN_MEANING logarithm(gn_op op, V x, S active)
{
    V unusual = is_unusual(x), exponent, f = split(x, unusual, active, &exponent);
    V natural = fused(mul(f, f),
                      POLYNOMIAL(f, -0.499999911f, 0.333339512f, -0.250017941f, 0.199620545f,
                                 -0.165696934f, 0.149174452f, -0.143128365f, 0.0874257162f),
                      f);
    V result = op == GN_OP_LOG ? fused(exponent, real(G_LN2), natural)
                               : fused(natural, real(LOG2E), exponent);
    return IF_ANY(unusual, active, log_limits(result, x), result);
}

// log2(x) in two floats, from the series of atanh(f / (2 + f)): a power magnifies its error.
GN_MEANING long_log2(V x, S active, V *low)
{
    V unusual = is_unusual(x), exponent, f = split(x, unusual, active, &exponent);
    V inverse = divide(real(1), add(f, real(2)));
    V s = mul(f, inverse), square = mul(s, s);
    V s_low = mul(fused(negate(s), f, fused(s, real(-2), f)), inverse);
    V lead = mul(s, real(2 * LOG2E));
    V rest = fused(s, real(2 * LOG2E), negate(lead));
    rest = fused(s_low, fused(square, real(2 * LOG2E), real(2 * LOG2E)), rest);
    rest = fused(
        s, POLYNOMIAL(square, 2 * LOG2E_LOW, 0.961796701f, 0.577078819f, 0.411927253f, 0.33649081f),
        rest);
    V sum = add(exponent, lead);
    rest = add(rest, add(sub(exponent, sum), lead));
    V high = add(sum, rest);
    *low = add(sub(sum, high), rest);
    return IF_ANY(unusual, active, log_limits(high, x), high);
}

GN_MEANING special_power(V result, V x, V y)
{
    result = pick(bit_or(equal(y, real(0)), equal(absolute(x), real(1))), real(1), result);
    V whole = equal(round_down(y), y), half = mul(y, real(0.5f));
    V odd = bit_and(whole, below(round_down(half), half));
    V negative = bit_and(below(x, real(0)), below(real(-INFINITY), x));
    result = bit_or(flip_by(result, bit_and(odd, x)), bit_and(negative, invert(whole)));
    return pick(equal(y, real(2)), mul(x, x), result); // So that a known 2 is one product.
}

GN_MEANING power(V x, V y, S active)
{
    V low, logarithm = long_log2(absolute(x), active, &low);
    V high = mul(y, logarithm);
    low = fused(y, low, fused(y, logarithm, negate(high)));
    V result = two_to(high, &low);
    V special = bit_or(bit_or(ibelow(x, bits(0)), is_nan(high)), equal(y, real(2)));
    return IF_ANY(special, active, special_power(result, x, y), result);
}

// Hyperbolic functions

GN_MEANING hyperbolic_sine(gn_op op, V x)
{
    V size = absolute(x), rising = e_to(size, true), falling = divide(real(0.25f), rising);
    if (op == GN_OP_COSH)
        return greater(real(1), add(rising, falling));
    V square = mul(x, x);
    V small =
        ODD_POLYNOMIAL(size, square, 1 / 6.f, 1 / 120.f, 1 / 5040.f, 1 / 362880.f, 1 / 39916800.f);
    return flip_by(pick(below(size, real(1.25f)), small, sub(rising, falling)), x);
}

// The inverse functions, each as log(1 + u), with what that sum rounds away put back.
GN_MEANING hyperbolic_area(gn_op op, V x, S active)
{
    V size = op == GN_OP_ACOSH ? x : absolute(x), u, large = bits(0);
    if (op == GN_OP_ASINH) {
        V square = mul(x, x);
        u = add(size, divide(square, add(real(1), root(add(square, real(1))))));
    } else if (op == GN_OP_ACOSH) {
        V t = sub(x, real(1));
        u = bit_or(add(t, root(fused(t, t, add(t, t)))), below(t, real(0)));
    } else {
        u = divide(add(size, size), sub(real(1), size));
    }
    if (op != GN_OP_ATANH) // There it is log(2x), and the square might overflow.
        large = below(real(0x1p14f), size);
    V sum = pick(large, size, add(u, real(1)));
    V lost = bit_and(divide(sub(u, sub(sum, real(1))), sum), below(sum, real(INFINITY)));
    V result = add(logarithm(GN_OP_LOG, sum, active), pick(large, real(G_LN2), lost));
    return flip_by(op == GN_OP_ATANH ? mul(result, real(0.5f)) : result, x);
}

GN_MEANING hyperbolic_tangent(V x)
{
    V size = absolute(x), square = mul(x, x);
    V small = ODD_POLYNOMIAL(size, square, -0.333332837f, 0.133314863f, -0.0537431724f,
                             0.0206497088f, -0.00571620278f);
    V large = sub(real(1), divide(real(2), add(two_to(mul(size, real(2 * LOG2E)), NULL), real(1))));
    return flip_by(pick(below(size, real(0.625f)), small, large), x);
}

// Integers

GN_MEANING negate_where(V x, V mask)
{
    return isub(bit_xor(x, mask), mask);
}

GN_MEANING unsigned_quotient(V a, V b)
{
    V by_zero = iequal(b, bits(0));
    return bit_and(udivide(a, isub(b, by_zero)), invert(by_zero));
}

GN_MEANING signed_quotient(V a, V b)
{
    V a_negative = ibelow(a, bits(0)), b_negative = ibelow(b, bits(0));
    return negate_where(unsigned_quotient(negate_where(a, a_negative), negate_where(b, b_negative)),
                        bit_xor(a_negative, b_negative));
}

GN_MEANING saturated_int(V x)
{
    V fitting = lesser(greater(x, real(-0x1p31f)), real(0x1.fffffep30f));
    return bit_and(to_int(fitting), invert(is_nan(x)));
}

GN_MEANING pair_is_active(V active, int axis)
{
    return bit_and(across(active, axis, 1), across(active, axis, 0));
}

GN_MEANING slope(V x, int axis, V active)
{
    return bit_and(sub(across(x, axis, 1), across(x, axis, 0)), pair_is_active(active, axis));
}

GN_MEANING meaning(gn_op op, V a, V b, V c, S active)
{
    switch (op) {
    case GN_OP_ADD: return add(a, b);
    case GN_OP_SUB: return sub(a, b);
    case GN_OP_MUL: return mul(a, b);
    case GN_OP_DIV: return divide(a, b);
    case GN_OP_NEG: return negate(a);
    case GN_OP_ABS: return absolute(a);
    case GN_OP_MIN: return pick(is_nan(b), a, lesser(a, b));
    case GN_OP_MAX: return pick(is_nan(b), a, greater(a, b));
    case GN_OP_FLOOR: return round_down(a);
    case GN_OP_CEIL: return round_up(a);
    case GN_OP_TRUNC: return round_in(a);
    case GN_OP_ROUND: return round_even(a);
    case GN_OP_FRACT: return sub(a, round_down(a));
    case GN_OP_MOD: return sub(a, mul(b, round_down(divide(a, b))));
    case GN_OP_MIX: return add(mul(a, sub(real(1), c)), mul(b, c));
    case GN_OP_HERMITE: return mul(mul(a, a), sub(real(3), mul(real(2), a)));
    case GN_OP_SIGN:
        return bit_or(bit_and(below(real(0), a), real(1)), bit_and(below(a, real(0)), real(-1)));
    case GN_OP_STEP: return bit_and(invert(below(b, a)), real(1));
    case GN_OP_SQRT: return root(a);
    case GN_OP_SIN:
    case GN_OP_COS: // The polynomial can round to just past 1.
        return lesser(real(1), greater(real(-1), sine(op, a, active)));
    case GN_OP_TAN: return tangent(a, active);
    case GN_OP_ASIN:
    case GN_OP_ACOS: return arc(op, a);
    case GN_OP_ATAN: return arc_tangent(a, b);
    case GN_OP_TANH: return hyperbolic_tangent(a);
    case GN_OP_EXP: return e_to(a, false);
    case GN_OP_EXP2: return two_to(a, NULL);
    case GN_OP_LOG:
    case GN_OP_LOG2: return logarithm(op, a, active);
    case GN_OP_POW: return power(a, b, active);
    case GN_OP_SINH:
    case GN_OP_COSH: return hyperbolic_sine(op, a);
    case GN_OP_ASINH:
    case GN_OP_ACOSH:
    case GN_OP_ATANH: return hyperbolic_area(op, a, active);
    case GN_OP_LESS: return below(a, b);
    case GN_OP_LESS_EQUAL: return at_most(a, b);
    case GN_OP_EQUAL: return equal(a, b);
    case GN_OP_IS_NAN: return is_nan(a);
    case GN_OP_IS_INF: return equal(absolute(a), real(INFINITY));
    case GN_OP_BOTH:
    case GN_OP_AND: return bit_and(a, b);
    case GN_OP_EITHER:
    case GN_OP_OR: return bit_or(a, b);
    case GN_OP_XOR: return bit_xor(a, b);
    case GN_OP_NOT: return invert(a);
    case GN_OP_IADD: return iadd(a, b);
    case GN_OP_ISUB: return isub(a, b);
    case GN_OP_IMUL: return imul(a, b);
    case GN_OP_SDIV: return signed_quotient(a, b);
    case GN_OP_UDIV: return unsigned_quotient(a, b);
    case GN_OP_SMIN: return ilesser(a, b);
    case GN_OP_SMAX: return igreater(a, b);
    case GN_OP_SHL: return shift_left(a, bit_and(b, bits(31)));
    case GN_OP_SHR: return shift_right(a, bit_and(b, bits(31)));
    case GN_OP_SAR: return shift_signed(a, bit_and(b, bits(31)));
    case GN_OP_SLESS: return ibelow(a, b);
    case GN_OP_ULESS: return ibelow(bit_xor(a, bits(SIGN_BIT)), bit_xor(b, bits(SIGN_BIT)));
    case GN_OP_IEQUAL: return iequal(a, b);
    case GN_OP_FROM_INT: return to_float(a);
    case GN_OP_FROM_UINT:
        return add(mul(to_float(shift_right(a, bits(16))), real(0x1p16f)),
                   to_float(bit_and(a, bits(0xffff))));
    case GN_OP_TO_INT: return saturated_int(a);
    case GN_OP_TO_BITS: return one_nan(a);
    case GN_OP_SELECT: return pick(a, b, c);
    case GN_OP_DPDX: return slope(a, 1, mask_of(active));
    case GN_OP_DPDY: return slope(a, 2, mask_of(active));
    default: return a; // FROM_BITS and COPY.
    }
}
