#include "shader/bound/rules.h"

// As keys.
static inline range load(gn_range_planes p, gn_slot slot, unsigned group, unsigned part)
{
    return (range){*at(p.low, slot, group, part), *at(p.high, slot, group, part),
                   *at(p.nan, slot, group, part)};
}

INLINE void store(gn_range_planes p, gn_slot slot, unsigned group, unsigned part, range x)
{
    *at(p.low, slot, group, part) = x.low;
    *at(p.high, slot, group, part) = x.high;
    *at(p.nan, slot, group, part) = x.nan;
}

static inline range to_floats(range x)
{
    const V infinite = bits(GN_INFINITE_KEY);
    return (range){key(imax(x.low, ~infinite)), key(imin(x.high, infinite)), x.nan};
}

static inline range to_keys(range x)
{
    return (range){key(x.low), key(x.high), x.nan};
}

static inline range joined(range a, range b)
{
    return (range){imin(a.low, b.low), imax(a.high, b.high), a.nan | b.nan};
}

static inline range only_nan(void)
{
    return (range){real(INFINITY), real(-INFINITY), ALL};
}

INLINE bool takes_floats(gn_op op)
{
    return op <= GN_OP_IS_INF || op == GN_OP_TO_INT || op == GN_OP_TO_BITS;
}

INLINE bool absorbs_nan(gn_op op)
{
    return op == GN_OP_MIN || op == GN_OP_MAX || op == GN_OP_POW || op == GN_OP_SIGN ||
           op == GN_OP_STEP;
}

INLINE void apply_rule(gn_op op, rule *enclose, int operands, gn_type type, const gn_vm *m,
                       gn_range_planes planes, const gn_instr *instr)
{
    GN_EACH_BIT (group, m->groups) {
#pragma GCC unroll 1
        for (unsigned part = 0; part < GN_GROUP; part += WIDTH) {
            const uint32_t active = m->active.group[group] >> part & ((1u << WIDTH) - 1);
            range x[3] = {0}, r = {0};
            V value[3] = {0}, points = ALL, lost = NONE;
#pragma GCC unroll 3
            for (int i = 0; i < operands; i++) {
                x[i] = load(planes, instr->from[i], group, part);
                V empty = takes_floats(op) ? ibelow(x[i].high, x[i].low) : NONE;
                x[i] = takes_floats(op) ? to_floats(x[i]) : x[i];
                value[i] = x[i].low | (empty & GN_NAN_BITS);
                points &= empty | (iequal(x[i].low, x[i].high) & ~x[i].nan);
                lost |= empty;
            }
            if (active & ~set_of(points))
                r = enclose(x[0], x[1], x[2], instr->from[0] == instr->from[1], active);
            if (type == GN_FLOAT && !absorbs_nan(op))
                r = choose(lost, only_nan(), r);
            if (active & set_of(points)) {
                V exact = exactly(op, value[0], value[1], value[2], active);
                r = choose(points, (range){exact, exact, NONE}, r);
                r = type == GN_FLOAT ? choose(points & is_nan(exact), only_nan(), r) : r;
            }
            store(planes, instr->to, group, part, type == GN_FLOAT ? to_keys(r) : r);
        }
    }
}

// What is left of one side of a comparison, given how that came out. All are keys.
static inline range guarded(range x, range other, const gn_fact *fact)
{
    const gn_op comparison = fact->comparison;
    const bool floats = comparison == GN_OP_LESS || comparison == GN_OP_LESS_EQUAL,
               held = fact->held;
    range r = x;
    if (floats) { // Zeros are equal.
        other.low += iequal(other.low, NONE);
        other.high -= iequal(other.high, ALL);
    }
    if (held == (comparison != GN_OP_LESS_EQUAL)) { // The two differ.
        other.low -= ~iequal(other.low, bits(~SIGN_BIT));
        other.high += ~iequal(other.high, bits(SIGN_BIT));
        other.low -= floats ? iequal(other.low, NONE) : NONE;
        other.high += floats ? iequal(other.high, ALL) : NONE;
    }
    if (fact->is_left == held)
        r.high = imin(x.high, other.high);
    else
        r.low = imax(x.low, other.low);
    V unknown = comparison == GN_OP_ULESS ? is_negative(x.low | other.low)
                : held                    ? NONE
                                          : other.nan;
    r = choose(unknown | ibelow(r.high, r.low), x, r);
    r.nan &= held ? ibelow(r.high, r.low) : ALL;
    return r;
}

static void narrow(const gn_vm *m, gn_range_planes planes, const gn_fact *fact, gn_slot other)
{
    GN_EACH_BIT (group, m->groups) {
        for (unsigned part = 0; part < GN_GROUP; part += WIDTH) {
            range x = load(planes, fact->slot, group, part);
            store(planes, fact->slot, group, part,
                  choose(mask_of(m->active.group[group] >> part),
                         guarded(x, load(planes, other, group, part), fact), x));
        }
    }
}

static void apply_select(const gn_vm *m, gn_range_planes planes, const gn_instr *instr,
                         const gn_fact *facts, size_t count)
{
    GN_EACH_BIT (group, m->groups) {
        for (unsigned part = 0; part < GN_GROUP; part += WIDTH) {
            range condition = load(planes, instr->from[0], group, part);
            range arms[2] = {load(planes, instr->from[1], group, part),
                             load(planes, instr->from[2], group, part)};
            for (size_t i = 0; i < count; i++)
                arms[!facts[i].when] = guarded(
                    arms[!facts[i].when], load(planes, facts[i].other, group, part), &facts[i]);
            store(planes, instr->to, group, part,
                  choose(condition.high, arms[0],
                         choose(condition.low, joined(arms[0], arms[1]), arms[1])));
        }
    }
}

static inline range member(range x, int axis, int side)
{
    return (range){across(x.low, axis, side), across(x.high, axis, side),
                   across(x.nan, axis, side)};
}

// The four lanes of a quad stand for the four kinds of pixel in the quads of one box.
INLINE void apply_slope(int axis, const gn_vm *m, gn_range_planes planes, const gn_instr *instr,
                        const gn_lanes *unsure)
{
    GN_EACH_BIT (group, m->groups) {
        for (unsigned part = 0; part < GN_GROUP; part += WIDTH) {
            range x = to_floats(load(planes, instr->from[0], group, part));
            range first = member(x, axis, 0), second = member(x, axis, 1);
            range r = sum(second, negated(first));
            V active = mask_of(m->active.group[group] >> part);
            V doubt = mask_of(unsure->group[group] >> part);
            V points = iequal(first.low, first.high) & iequal(second.low, second.high);
            r = choose(has_no_number(first) | has_no_number(second) |
                           (points & is_nan(sub(second.low, first.low))),
                       only_nan(), r);
            r = choose(across(doubt, axis, 0) | across(doubt, axis, 1), hull(r, between(0, 0)), r);
            r = choose(across(active, axis, 0) & across(active, axis, 1), r, between(0, 0));
            store(planes, instr->to, group, part, to_keys(r));
        }
    }
}

static void slopes(const gn_vm *m, gn_range_planes planes, const gn_instr *instr,
                   const gn_lanes *unsure)
{
    if (instr->op == GN_OP_DPDX)
        apply_slope(1, m, planes, instr, unsure);
    else
        apply_slope(2, m, planes, instr, unsure);
}

INLINE V mask_in(const gn_lanes *lanes, unsigned group, unsigned part)
{
    return lanes ? mask_of(lanes->group[group] >> part) : NONE;
}

// Widening moves a growing end to the next threshold: the keys of the booleans, 0 and 1.0.
static inline range widened(range old, range now)
{
    V low = pick(ibelow(now.low, ALL), bits(SIGN_BIT), is_negative(now.low));
    V high = pick(ibelow(real(1), now.high), bits(~SIGN_BIT),
                  pick(ibelow(NONE, now.high), real(1), is_negative(now.high)));
    return (range){pick(ibelow(now.low, old.low), low, old.low),
                   pick(ibelow(old.high, now.high), high, old.high), old.nan | now.nan};
}

static void move(const gn_vm *m, gn_range_planes planes, gn_slot to, gn_slot from, gn_merge merge,
                 gn_lanes *grown)
{
    GN_EACH_BIT (group, m->groups) {
        for (unsigned part = 0; part < GN_GROUP; part += WIDTH) {
            range old = load(planes, to, group, part), now = load(planes, from, group, part);
            if (grown)
                grown->group[group] |= set_of(ibelow(now.low, old.low) |
                                              ibelow(old.high, now.high) | (now.nan & ~old.nan))
                                           << part &
                                       m->active.group[group];
            range r = choose(mask_in(merge.kept, group, part), old, now);
            if (merge.joined)
                r = choose(mask_in(merge.joined, group, part), joined(old, now), r);
            if (merge.widened)
                r = choose(mask_in(merge.widened, group, part), widened(old, now), r);
            store(planes, to, group, part, r);
        }
    }
}

#define DEFINE_KERNEL(name, operands, result, cost)                                                \
    static void apply_##name(const gn_vm *m, gn_range_planes planes, const gn_instr *instr)        \
    {                                                                                              \
        if (GN_OP_##name < GN_OP_SELECT)                                                           \
            apply_rule(GN_OP_##name, rule_##name, operands, GN_##result, m, planes, instr);        \
        else if (GN_OP_##name == GN_OP_SELECT)                                                     \
            apply_select(m, planes, instr, NULL, 0);                                               \
        else                                                                                       \
            move(m, planes, instr->to, instr->from[0], (gn_merge){0}, NULL);                       \
    }
GN_PURE_OPS(DEFINE_KERNEL)

#define KERNEL_NAME(name, operands, result, cost) apply_##name,
const gn_interval_kernels GN_ISA_NAME(gn_shader_intervals) = {
    {GN_PURE_OPS(KERNEL_NAME)}, apply_select, slopes, narrow, move,
};
