// What each operation does to intervals. These enclose binary32's results, not the real ones.
//
// Rounding keeps order, so a correctly rounded operation needs no margin: its ends are its results
// at the corners. Only the transcendental functions get one. No rule need be exact for points,
// which the caller computes as such, nor right for an operand that is only ever NaN, unless the
// operation can turn a NaN into a number.
#pragma once

#include "shader/run/vector.h"

#include "shader/run/meaning.h"

#include "shader/bound/kernels.h"

// Two floats or two integers, with a mask for NaN.
typedef struct range {
    V low, high, nan;
} range;

#define NONE bits(0)
#define ALL  bits(~0u)

// Out of line, since it is large and there are many corners.
static __attribute__((noinline)) V exactly(gn_op op, V a, V b, V c, uint32_t active)
{
    return meaning(op, a, b, c, active);
}

static inline V key(V x)
{
    return x ^ shift_right(shift_signed(x, bits(31)), bits(1));
}

static inline V imin(V a, V b)
{
    return pick(ibelow(a, b), a, b);
}

static inline V imax(V a, V b)
{
    return pick(ibelow(a, b), b, a);
}

// These two hold -0 to be less than +0.
static inline V least(V a, V b)
{
    return pick(equal(a, b), a | b, lesser(a, b));
}

static inline V most(V a, V b)
{
    return pick(equal(a, b), a & b, greater(a, b));
}

static inline V is_negative(V x)
{
    return ibelow(x, NONE);
}

static inline range between(float low, float high)
{
    return (range){real(low), real(high), NONE};
}

static inline range choose(V mask, range a, range b)
{
    return (range){pick(mask, a.low, b.low), pick(mask, a.high, b.high), pick(mask, a.nan, b.nan)};
}

static inline range with_nan(range x, V nan)
{
    return (range){x.low, x.high, x.nan | nan};
}

static inline range hull(range a, range b)
{
    return (range){least(a.low, b.low), most(a.high, b.high), a.nan | b.nan};
}

static inline range meet(range a, range b)
{
    return (range){most(a.low, b.low), least(a.high, b.high), a.nan};
}

static inline range spanned(V p, V q, V r, V s, V nan)
{
    return (range){least(least(p, q), least(r, s)), most(most(p, q), most(r, s)), nan};
}

static inline V holds(range x, float value)
{
    return at_most(x.low, real(value)) & at_most(real(value), x.high);
}

static inline V has_both_signs(range x)
{
    return is_negative(x.low & ~x.high);
}

static inline V is_unbounded(range x)
{
    return equal(x.low, real(-INFINITY)) | equal(x.high, real(INFINITY));
}

static inline V has_no_number(range x)
{
    return below(x.high, x.low);
}

static inline V magnitude(range x)
{
    return greater(absolute(x.low), absolute(x.high));
}

// Arithmetic

static inline range negated(range x)
{
    return (range){negate(x.high), negate(x.low), x.nan};
}

static inline range size_of(range x)
{
    return (range){lesser(absolute(x.low), absolute(x.high)) & ~has_both_signs(x), magnitude(x),
                   x.nan};
}

static inline range sum(range a, range b)
{
    V clash = is_nan(add(a.low, b.high)) | is_nan(add(a.high, b.low));
    return (range){greater(add(a.low, b.low), real(-INFINITY)),
                   lesser(add(a.high, b.high), real(INFINITY)), a.nan | b.nan | clash};
}

// Beside a corner that is NaN, products and quotients are 0 or have the value of another corner.
static inline V corner(V result, V a, V b)
{
    return pick(is_nan(result), (a ^ b) & SIGN_BIT, result);
}

#define CORNERS(f, a, b, clash)                                                                    \
    spanned(corner(f(a.low, b.low), a.low, b.low), corner(f(a.low, b.high), a.low, b.high),        \
            corner(f(a.high, b.low), a.high, b.low), corner(f(a.high, b.high), a.high, b.high),    \
            a.nan | b.nan | (clash))

static inline range product(range a, range b)
{
    return CORNERS(mul, a, b, (holds(a, 0) & is_unbounded(b)) | (holds(b, 0) & is_unbounded(a)));
}

static inline range square(range x)
{
    x = size_of(x);
    return (range){mul(x.low, x.low), mul(x.high, x.high), x.nan};
}

static inline range quotient(range a, range b)
{
    range r =
        CORNERS(divide, a, b, (holds(a, 0) & holds(b, 0)) | (is_unbounded(a) & is_unbounded(b)));
    return choose(has_both_signs(b), with_nan(between(-INFINITY, INFINITY), r.nan), r);
}

// A NaN gives way to the other operand. Between zeros, either may win.
static inline range minimum(range a, range b)
{
    V high = lesser(a.high, b.high);
    high = greater(greater(high, pick(a.nan, b.high, high)), pick(b.nan, a.high, high));
    high &= ~(equal(high, NONE) & ~(a.high & b.high));
    return (range){least(a.low, b.low), high, a.nan & b.nan};
}

static inline range rounded(gn_op op, range x)
{
    return (range){exactly(op, x.low, NONE, NONE, 0), exactly(op, x.high, NONE, NONE, 0), x.nan};
}

static inline range fraction(range x)
{
    V whole = round_down(x.low), one_step = equal(whole, round_down(x.high)) & ~is_unbounded(x);
    range r =
        choose(one_step, (range){sub(x.low, whole) & ~SIGN_BIT, sub(x.high, whole) & ~SIGN_BIT},
               between(0, 1));
    return with_nan(r, x.nan | is_unbounded(x));
}

// The formula alone loses that a and its quotient move together. The remainder strays from between
// 0 and b by no more than the roundings, and not at all if b is a power of two.
static inline range remainder_of(range a, range b)
{
    range plain = sum(a, negated(product(b, rounded(GN_OP_FLOOR, quotient(a, b)))));
    V exact = iequal(b.low, b.high) & iequal(b.low & 0x807fffff, NONE) &
              (at_most(b.low, real(1)) | at_most(NONE, a.low));
    V slack = mul(add(add(magnitude(a), magnitude(b)), real(0x1p-120f)), real(0x1p-21f)) & ~exact;
    range known = {sub(least(b.low, real(-0.0f)), slack), add(most(b.high, NONE), slack)};
    return choose(is_unbounded(plain) | plain.nan | holds(b, 0), plain, meet(plain, known));
}

static inline V mixed(V a, V b, V t)
{
    return add(mul(a, sub(real(1), t)), mul(b, t));
}

// Likewise for t and 1 - t. A true blend is linear in t, so its ends are at those of t. Nor does it
// round past 1, since (1 - t) + t does not.
static inline range blend(range a, range b, range t)
{
    range plain = sum(product(a, sum(between(1, 1), negated(t))), product(b, t));
    V size = add(add(magnitude(a), magnitude(b)), real(0x1p-120f)),
      slack = mul(size, real(0x1p-21f));
    range known = {
        sub(lesser(mixed(a.low, b.low, t.low), mixed(a.low, b.low, t.high)), slack),
        add(greater(mixed(a.high, b.high, t.low), mixed(a.high, b.high, t.high)), slack)};
    known.low =
        pick(at_most(real(-1), lesser(a.low, b.low)), greater(known.low, real(-1)), known.low);
    known.high =
        pick(at_most(greater(a.high, b.high), real(1)), lesser(known.high, real(1)), known.high);
    V true_blend = at_most(NONE, t.low) & at_most(t.high, real(1)) & below(size, real(0x1p126f));
    return choose(true_blend, meet(plain, known), plain);
}

// Transcendental functions

// The ends, and every point between them, are within 4 ulp of the truth; an ulp may double on the
// way. The sign is never wrong.
static inline range loosened(range x)
{
    const V margin = bits(16), infinite = bits(GN_INFINITE_KEY);
    V low = key(x.low), high = key(x.high);
    return (range){key(imax(low - margin, ~infinite & is_negative(low))),
                   key(imin(high + margin, infinite | is_negative(high))), x.nan};
}

static inline range through_ends(gn_op op, range x, uint32_t active)
{
    V p = exactly(op, x.low, NONE, NONE, active), q = exactly(op, x.high, NONE, NONE, active);
    return loosened(spanned(p, q, p, q, x.nan));
}

// A function that only rises or only falls, and is NaN outside its domain.
static inline range monotone(gn_op op, range x, float first, float last, uint32_t active)
{
    range inside = meet(x, between(first, last));
    V strays = below(x.low, real(first)) | below(real(last), x.high);
    range r = op == GN_OP_SQRT ? rounded(op, inside) : through_ends(op, inside, active);
    return with_nan(choose(has_no_number(inside), between(INFINITY, -INFINITY), r), x.nan | strays);
}

static inline range exponential(gn_op op, range x, uint32_t active)
{
    range r = through_ends(op, x, active);
    r.low = pick(at_most(NONE, x.low), greater(r.low, real(1)), r.low);
    r.high = pick(at_most(x.high, NONE), lesser(r.high, real(1)), r.high);
    return r;
}

// Within half a turn there is one crest or trough at most, and the slope changes sign there.
static inline range wave(gn_op op, range x, uint32_t active)
{
    V short_span = below(sub(x.high, x.low), real(3.14f));
    range angle = {x.low & short_span, x.high & short_span}, r = through_ends(op, angle, active);
    gn_op other = op == GN_OP_SIN ? GN_OP_COS : GN_OP_SIN;
    V turn = op == GN_OP_SIN ? NONE : ALL;
    V falls_first = is_negative(exactly(other, angle.low, NONE, NONE, active)) ^ turn;
    V falls_last = is_negative(exactly(other, angle.high, NONE, NONE, active)) ^ turn;
    r.low = pick(~short_span | (falls_first & ~falls_last), real(-1), greater(r.low, real(-1)));
    r.high = pick(~short_span | (falls_last & ~falls_first), real(1), lesser(r.high, real(1)));
    return with_nan(r, x.nan | is_unbounded(x));
}

static inline range tangent_of(range x, uint32_t active)
{
    V short_span = below(sub(x.high, x.low), real(3));
    range r = {exactly(GN_OP_TAN, x.low & short_span, NONE, NONE, active),
               exactly(GN_OP_TAN, x.high & short_span, NONE, NONE, active)};
    r = choose(short_span & at_most(r.low, r.high), loosened(r), between(-INFINITY, INFINITY));
    return with_nan(r, x.nan | is_unbounded(x));
}

// For a function that is monotone in each operand while the other is held.
static inline range through_corners(gn_op op, range a, range b)
{
    return loosened(spanned(exactly(op, a.low, b.low, NONE, ~0u),
                            exactly(op, a.low, b.high, NONE, ~0u),
                            exactly(op, a.high, b.low, NONE, ~0u),
                            exactly(op, a.high, b.high, NONE, ~0u), a.nan | b.nan));
}

static inline range angle_of(range y, range x)
{
    range turn = with_nan(between(-PI_HIGH, PI_HIGH), x.nan | y.nan);
    return choose(has_both_signs(y) & is_negative(x.low), turn,
                  meet(through_corners(GN_OP_ATAN, y, x), turn));
}

// A negative base gives the power of its size, with either sign, or a NaN.
static inline range power_of(range x, range y)
{
    V fixed = equal(y.low, y.high), some_whole = at_most(round_up(y.low), y.high);
    V half = mul(y.low, real(0.5f)), even = fixed & some_whole & equal(round_down(half), half);
    range base = choose(some_whole | equal(x.low, real(-INFINITY)), size_of(x),
                        (range){greater(x.low, NONE), greater(x.high, NONE)});
    range r = through_corners(GN_OP_POW, base, y);
    V shrinks = at_most(base.high, real(1)) & at_most(NONE, y.low);
    r.high = pick(shrinks, lesser(r.high, real(1)), r.high);
    r.low = pick(is_negative(x.low) & some_whole & ~even, negate(r.high), r.low);
    r = choose(has_no_number(x) | has_no_number(y), between(INFINITY, -INFINITY), r);
    r = choose((x.nan & holds(y, 0)) | (y.nan & holds(x, 1)), hull(r, between(1, 1)), r);
    return with_nan(r, x.nan | y.nan | (below(x.low, NONE) & ~(fixed & some_whole)));
}

// Truth

static inline range truth(V may_hold, V may_fail)
{
    return (range){may_hold, ~may_fail, NONE};
}

static inline range is_less(range a, range b)
{
    return truth(below(a.low, b.high), at_most(b.low, a.high) | a.nan | b.nan);
}

static inline range sign_of(range x)
{
    range r = rounded(GN_OP_SIGN, (range){x.low, x.high});
    return choose(x.nan, hull(r, between(0, 0)), r);
}

static inline range step_of(range edge, range x)
{
    range before = is_less(x, edge);
    return (range){~before.low & real(1), ~before.high & real(1)};
}

// Integers. An unsigned one is held as the signed one of the same bits.

#define ANY_INTEGER ((range){bits(SIGN_BIT), bits(~SIGN_BIT), NONE})

static inline range integers_spanned(V p, V q, V r, V s)
{
    return (range){imin(imin(p, q), imin(r, s)), imax(imax(p, q), imax(r, s)), NONE};
}

// The ends as unsigned numbers.
static inline range as_unsigned(range x)
{
    return choose(has_both_signs(x), (range){NONE, ALL, NONE}, x);
}

static inline range from_unsigned(V low, V high)
{
    return choose(ibelow(high, low), ANY_INTEGER, (range){low, high, NONE});
}

static inline range is_below(range a, range b)
{
    return truth((V)(a.low < b.high), (V)(a.high >= b.low));
}

// A sum may wrap, so long as all of it does.
static inline range integer_sum(range a, V low, V high)
{
    V width = a.high - a.low, fits = (V)(width + (high - low) >= width);
    return choose(fits, from_unsigned(a.low + low, a.high + high), ANY_INTEGER);
}

static inline range integer_product(range a, range b)
{
    V size = mul(magnitude((range){to_float(a.low), to_float(a.high)}),
                 magnitude((range){to_float(b.low), to_float(b.high)}));
    return choose(below(size, real(0x1.fffp30f)),
                  integers_spanned(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high),
                  ANY_INTEGER);
}

static inline range integer_quotient(range a, range b)
{
    range r = integers_spanned(
        exactly(GN_OP_SDIV, a.low, b.low, NONE, 0), exactly(GN_OP_SDIV, a.low, b.high, NONE, 0),
        exactly(GN_OP_SDIV, a.high, b.low, NONE, 0), exactly(GN_OP_SDIV, a.high, b.high, NONE, 0));
    V positive = ibelow(NONE, b.low), one_sign = positive | is_negative(b.high);
    r = choose(one_sign, r, integers_spanned(a.low, a.high, -a.low, -a.high));
    r = choose(one_sign, r, integers_spanned(r.low, r.high, NONE, NONE));
    return choose(iequal(a.low, bits(SIGN_BIT)) & ~positive, ANY_INTEGER, r);
}

static inline range unsigned_quotient_of(range a, range b)
{
    a = as_unsigned(a);
    b = as_unsigned(b);
    V by_zero = iequal(b.low, NONE);
    return from_unsigned(exactly(GN_OP_UDIV, a.low, b.high, NONE, 0) & ~by_zero,
                         exactly(GN_OP_UDIV, a.high, b.low - by_zero, NONE, 0));
}

// The bits that are not the same throughout a range.
static inline V open_bits(range x)
{
    V open = x.low ^ x.high;
    for (unsigned shift = 1; shift < 32; shift *= 2)
        open |= open >> shift;
    return open;
}

// Works out which bits of the result are known. Where the sign is not, the result still fits in as
// many bits as the operands do, which keeps a boolean one.
static inline range bitwise(gn_op op, range a, range b)
{
    V open_a = open_bits(a), open_b = open_bits(b);
    V low = exactly(op, a.low & ~open_a, b.low & ~open_b, NONE, 0);
    V high = exactly(op, a.low | open_a, b.low | open_b, NONE, 0);
    if (op == GN_OP_XOR)
        low &= ~(open_a | open_b), high = low | open_a | open_b;
    V digits = open_bits((range){NONE, imax(imax(a.high, ~a.low), imax(b.high, ~b.low))});
    range r = choose(is_negative(low ^ high), (range){~digits, digits}, (range){low, high});
    if (op == GN_OP_AND) {
        r.high = pick(is_negative(a.low), r.high, imin(r.high, a.high));
        r.high = pick(is_negative(b.low), r.high, imin(r.high, b.high));
    }
    return r;
}

static inline range shifted(gn_op op, range a, range b)
{
    b = choose(iequal((b.low ^ b.high) >> 5, NONE), (range){b.low & 31, b.high & 31},
               (range){NONE, bits(31)});
    if (op == GN_OP_SAR)
        return integers_spanned(shift_signed(a.low, b.low), shift_signed(a.low, b.high),
                                shift_signed(a.high, b.low), shift_signed(a.high, b.high));
    if (op == GN_OP_SHL)
        return choose(ibelow(b.high, bits(31)),
                      integer_product(a, (range){bits(1) << b.low, bits(1) << b.high}),
                      ANY_INTEGER);
    a = as_unsigned(a);
    return from_unsigned(a.low >> b.high, a.high >> b.low);
}

// Conversions

static inline range truncated(range x)
{
    range r = {saturated_int(x.low), saturated_int(x.high)};
    return choose(x.nan, (range){imin(r.low, NONE), imax(r.high, NONE)}, r);
}

static inline range bits_of(range x)
{
    range r = integers_spanned(x.low, x.high, x.low, x.high);
    r.low = pick(has_both_signs(x), bits(SIGN_BIT), r.low);
    return choose(x.nan, (range){r.low, bits(GN_NAN_BITS)}, r);
}

static inline range floats_of(range x)
{
    const V infinite = bits(GN_INFINITE_KEY);
    V both = has_both_signs(x), top = imin(absolute(x.high), infinite);
    range sizes = {imin(absolute(x.low), infinite), top, ibelow(infinite, absolute(x.high))};
    return choose(both, (range){real(-INFINITY), top, ALL},
                  choose(is_negative(x.low), negated(sizes), sizes));
}

// The operands are a, b and c. `same` tells that the first two are one value, not just one
// interval.
typedef range rule(range a, range b, range c, bool same, uint32_t active);

#define RULE(name, ...)                                                                            \
    static inline range rule_##name(range a, G_GNUC_UNUSED range b, G_GNUC_UNUSED range c,         \
                                    G_GNUC_UNUSED bool same, G_GNUC_UNUSED uint32_t active)        \
    {                                                                                              \
        G_GNUC_UNUSED const gn_op op = GN_OP_##name;                                               \
        return __VA_ARGS__;                                                                        \
    }

RULE(ADD, sum(a, b))
RULE(SUB, sum(a, negated(b)))
RULE(MUL, same ? square(a) : product(a, b))
RULE(DIV, quotient(a, b))
RULE(NEG, negated(a))
RULE(ABS, size_of(a))
RULE(MIN, minimum(a, b))
RULE(MAX, negated(minimum(negated(a), negated(b))))
RULE(FLOOR, rounded(op, a))
RULE(CEIL, rounded(op, a))
RULE(TRUNC, rounded(op, a))
RULE(ROUND, rounded(op, a))
RULE(FRACT, fraction(a))
RULE(MOD, remainder_of(a, b))
RULE(MIX, blend(a, b, c))
RULE(HERMITE, meet(through_ends(op, a, active), between(0, 1)))
RULE(SIGN, sign_of(a))
RULE(STEP, step_of(a, b))
RULE(SQRT, monotone(op, a, -0.0f, INFINITY, active))
RULE(LOG, monotone(op, a, -0.0f, INFINITY, active))
RULE(LOG2, monotone(op, a, -0.0f, INFINITY, active))
RULE(SIN, wave(op, a, active))
RULE(COS, wave(op, a, active))
RULE(TAN, tangent_of(a, active))
RULE(ASIN, monotone(op, a, -1, 1, active))
RULE(ACOS, monotone(op, a, -1, 1, active))
RULE(ATANH, monotone(op, a, -1, 1, active))
RULE(ATAN, angle_of(a, b))
RULE(TANH, meet(through_ends(op, a, active), between(-1, 1)))
RULE(EXP, exponential(op, a, active))
RULE(EXP2, exponential(op, a, active))
RULE(POW, power_of(a, b))
RULE(SINH, through_ends(op, a, active))
RULE(ASINH, through_ends(op, a, active))
RULE(COSH, meet(through_ends(op, size_of(a), active), between(1, INFINITY)))
RULE(ACOSH, monotone(op, a, 1, INFINITY, active))
RULE(LESS, is_less(a, b))
RULE(LESS_EQUAL, truth(at_most(a.low, b.high), below(b.low, a.high) | a.nan | b.nan))
RULE(EQUAL, truth(at_most(a.low, b.high) & at_most(b.low, a.high),
                  below(a.low, b.high) | below(b.low, a.high) | a.nan | b.nan))
RULE(IS_NAN, truth(a.nan, ~has_no_number(a)))
RULE(IS_INF, truth(is_unbounded(a), ALL))
RULE(BOTH, (range){a.low & b.low, a.high &b.high})
RULE(EITHER, (range){a.low | b.low, a.high | b.high})
RULE(NOT, (range){~a.high, ~a.low})
RULE(IADD, integer_sum(a, b.low, b.high))
RULE(ISUB, integer_sum(a, -b.high, -b.low))
RULE(IMUL, integer_product(a, b))
RULE(SDIV, integer_quotient(a, b))
RULE(UDIV, unsigned_quotient_of(a, b))
RULE(SMIN, (range){imin(a.low, b.low), imin(a.high, b.high)})
RULE(SMAX, (range){imax(a.low, b.low), imax(a.high, b.high)})
RULE(AND, bitwise(op, a, b))
RULE(OR, bitwise(op, a, b))
RULE(XOR, bitwise(op, a, b))
RULE(SHL, shifted(op, a, b))
RULE(SHR, shifted(op, a, b))
RULE(SAR, shifted(op, a, b))
RULE(SLESS, truth(ibelow(a.low, b.high), ~ibelow(a.high, b.low)))
RULE(ULESS, is_below(as_unsigned(a), as_unsigned(b)))
RULE(IEQUAL, truth(~ibelow(b.high, a.low) & ~ibelow(a.high, b.low),
                   ibelow(a.low, b.high) | ibelow(b.low, a.high)))
RULE(FROM_INT, rounded(op, a))
RULE(FROM_UINT, rounded(op, as_unsigned(a)))
RULE(FROM_BITS, floats_of(a))
RULE(TO_INT, truncated(a))
RULE(TO_BITS, bits_of(a))
RULE(SELECT, a) // These two work on keys, and have kernels of their own.
RULE(COPY, a)
