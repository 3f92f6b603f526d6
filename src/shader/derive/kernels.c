#include "shader/derive/kernels.h"

#include "shader/run/vector.h"

#include "shader/run/meaning.h"

#define LANES(row, lane) (*(V *)((row) + (lane)))

INLINE V finite_or_zero(V x)
{
    return x & below(absolute(x), real(INFINITY));
}

// Slopes

// Out of line, or each kernel would be built from a copy of every operation.
static __attribute__((noinline)) V unary(gn_op op, V x)
{
    return meaning(op, x, x, x, ~0u);
}

INLINE V reciprocal(V x)
{
    return divide(real(1), x);
}

INLINE V one_minus_square(V x)
{
    return mul(sub(real(1), x), add(real(1), x));
}

// Of r = op(a, b, c), by operand `which`.
INLINE V partial(gn_op op, int which, V a, V b, V c, V r)
{
    switch (op) {
    case GN_OP_MUL: return which ? a : b;
    case GN_OP_DIV: return divide(which ? negate(r) : real(1), b);
    case GN_OP_ABS: return unary(GN_OP_SIGN, a);
    case GN_OP_MIN:
    case GN_OP_MAX: return (which ? ~iequal(r, a) : iequal(r, a)) & real(1);
    case GN_OP_MOD: return which ? negate(round_down(divide(a, b))) : real(1);
    case GN_OP_MIX: return which == 0 ? sub(real(1), c) : which == 1 ? c : sub(b, a);
    case GN_OP_HERMITE: return mul(mul(real(6), a), sub(real(1), a));
    case GN_OP_SQRT: return divide(real(0.5f), r);
    case GN_OP_SIN: return unary(GN_OP_COS, a);
    case GN_OP_COS: return negate(unary(GN_OP_SIN, a));
    case GN_OP_TAN: return add(real(1), mul(r, r));
    case GN_OP_ASIN: return reciprocal(root(one_minus_square(a)));
    case GN_OP_ACOS: return divide(real(-1), root(one_minus_square(a)));
    case GN_OP_ATAN: return divide(which ? negate(a) : b, add(mul(a, a), mul(b, b)));
    case GN_OP_TANH: return one_minus_square(r);
    case GN_OP_EXP: return r;
    case GN_OP_EXP2: return mul(r, real(G_LN2));
    case GN_OP_LOG: return reciprocal(a);
    case GN_OP_LOG2: return divide(real(LOG2E), a);
    case GN_OP_POW:
        return which ? mul(r, unary(GN_OP_LOG, absolute(a)))
                     : pick(equal(b, real(1)), b, divide(mul(b, r), a));
    case GN_OP_SINH: return unary(GN_OP_COSH, a);
    case GN_OP_COSH: return unary(GN_OP_SINH, a);
    case GN_OP_ASINH: return reciprocal(root(add(mul(a, a), real(1))));
    case GN_OP_ACOSH: return reciprocal(root(negate(one_minus_square(a))));
    case GN_OP_ATANH: return reciprocal(one_minus_square(a));
    default: return (which == 1 ? a : ~a) & real(1); // SELECT
    }
}

// Every weight is finite, so a lane without an adjoint propagates nothing, whatever it computed.
INLINE void weigh(gn_op op, const uint32_t *plane, const gn_instr *instr, int which,
                  uint32_t groups, float *weights)
{
    const gn_slot to = instr->to, a = instr->from[0], b = instr->from[1], c = instr->from[2];
    GN_EACH_BIT (group, groups) {
        EACH_PART (part)
            LANES(weights, part) = finite_or_zero(
                partial(op, which, *at(plane, a, group, part), *at(plane, b, group, part),
                        *at(plane, c, group, part), *at(plane, to, group, part)));
        weights += GN_GROUP;
    }
}

// clang-format off
#define CURVED_OPS(X)                                                                              \
    X(MUL) X(DIV) X(ABS) X(MIN) X(MAX) X(MOD) X(MIX) X(HERMITE) X(SQRT) X(SIN) X(COS) X(TAN)       \
    X(ASIN) X(ACOS) X(ATAN) X(TANH) X(EXP) X(EXP2) X(LOG) X(LOG2) X(POW) X(SINH) X(COSH)           \
    X(ASINH) X(ACOSH) X(ATANH) X(SELECT)
// clang-format on

#define DEFINE_WEIGHER(name)                                                                       \
    static void weigh_##name(const uint32_t *plane, const gn_instr *instr, int which,              \
                             uint32_t groups, float *weights)                                      \
    {                                                                                              \
        weigh(GN_OP_##name, plane, instr, which, groups, weights);                                 \
    }
CURVED_OPS(DEFINE_WEIGHER)

// The way back

// A marcher's adjoints shrink at each step, and subnormal numbers are slow.
INLINE V flushed(V x)
{
    return x & ibelow(real(0x1p-100f), absolute(x));
}

INLINE void hand_back(gn_tape_entry entry, const float *weights, bool weighted, float *to,
                      float *from)
{
    GN_EACH_BIT (group, entry.groups) {
        EACH_PART (part) {
            size_t lane = group * GN_GROUP + part;
            V adjoint = LANES(to, lane);
            V share = weighted ? mul(flushed(adjoint), LANES(weights, part))
                               : mul(adjoint, real(entry.scale));
            LANES(from, lane) = add(LANES(from, lane), share);
            if (entry.clears)
                LANES(to, lane) = bits(0);
        }
        weights += GN_GROUP;
    }
}

static void move_back(gn_tape_entry entry, const gn_lanes *lanes, float *to, float *from)
{
    GN_EACH_BIT (group, entry.groups) {
        EACH_PART (part) {
            size_t lane = group * GN_GROUP + part;
            V mask = mask_of(lanes->group[group] >> part), adjoint = LANES(to, lane);
            LANES(to, lane) = adjoint & ~mask;
            LANES(from, lane) = add(LANES(from, lane), adjoint & mask);
        }
    }
}

static void index_back(gn_tape_entry entry, const float *data, float *to, float *from)
{
    const gn_lanes *lanes = (const gn_lanes *)data;
    const uint32_t *index = (const uint32_t *)data + GN_GROUP;
    GN_EACH_BIT (group, entry.groups) {
        GN_EACH_BIT (member, lanes->group[group]) {
            size_t lane = group * GN_GROUP + member, element = index[member] * GN_LANES + lane;
            float *adjoint = to + (entry.link == GN_LINK_STORE ? element : lane);
            from[entry.link == GN_LINK_LOAD ? element : lane] += *adjoint;
            *adjoint = 0;
        }
        index += GN_GROUP;
    }
}

INLINE void slope_back(gn_tape_entry entry, int axis, const gn_lanes *lanes, float *to, float *from)
{
    V lower = iequal(LANE_NUMBERS & axis, bits(0));
    GN_EACH_BIT (group, entry.groups) {
        EACH_PART (part) {
            size_t lane = group * GN_GROUP + part;
            V active = mask_of(lanes->group[group] >> part), adjoint = LANES(to, lane);
            V sum = add(across(adjoint, axis, 0), across(adjoint, axis, 1)) &
                    across(active, axis, 0) & across(active, axis, 1);
            LANES(from, lane) = add(LANES(from, lane), flip_by(sum, lower));
            LANES(to, lane) = bits(0);
        }
    }
}

static void pull_edge(gn_tape_entry entry, uint32_t index, const gn_edges *edges, float *to,
                      float *from)
{
    GN_EACH_BIT (group, entry.groups) {
        EACH_PART (part) {
            size_t lane = group * GN_GROUP + part;
            V pull = LANES(edges->pull, lane) & iequal(LANES(edges->entry, lane), bits(index));
            LANES(from, lane) = add(LANES(from, lane), pull);
            LANES(to, lane) = sub(LANES(to, lane), pull);
        }
    }
}

static void sweep(const gn_tape_entry *tape, uint32_t first, uint32_t end, const float *data,
                  const gn_edges *edges, float *adjoints)
{
    for (uint32_t index = end; index-- > first;) {
        const gn_tape_entry entry = tape[index];
        float *to = adjoints + (size_t)entry.to * GN_LANES;
        float *from = adjoints + (size_t)entry.from * GN_LANES;
        const float *own = data + (entry.link == GN_LINK_SCALED ? 0 : entry.data);
        switch (entry.link) {
        case GN_LINK_SCALED: hand_back(entry, own, false, to, from); break;
        case GN_LINK_WEIGHTED: hand_back(entry, own, true, to, from); break;
        case GN_LINK_MOVE: move_back(entry, (const gn_lanes *)own, to, from); break;
        case GN_LINK_DPDX: slope_back(entry, 1, (const gn_lanes *)own, to, from); break;
        case GN_LINK_DPDY: slope_back(entry, 2, (const gn_lanes *)own, to, from); break;
        case GN_LINK_EDGE: pull_edge(entry, index, edges, to, from); break;
        default: index_back(entry, own, to, from);
        }
    }
}

// Edges

static bool watch_edge(const gn_vm *m, const uint32_t *plane, const gn_instr *instr, uint32_t entry,
                       gn_edges *edges)
{
    uint32_t found = 0;
    GN_EACH_BIT (group, m->groups) {
        EACH_PART (part) {
            size_t lane = group * GN_GROUP + part;
            V active = mask_of(m->active.group[group] >> part);
            V seen = LANES(edges->seen, lane) -= active;
            V a = *at(plane, instr->from[0], group, part);
            V gap = instr->op == GN_OP_SIGN ? a : sub(*at(plane, instr->from[1], group, part), a);
            V dx = slope(gap, 1, active), dy = slope(gap, 2, active);
            V steepness = root(add(mul(dx, dx), mul(dy, dy)));
            V distance = divide(absolute(gap), steepness);
            V nearer = below(distance, LANES(edges->distance, lane));
            if (!entry || !set_of(nearer))
                continue;
            V result = *at(plane, instr->to, group, part);
            V beneath = instr->op == GN_OP_SIGN ? result : iequal(result, bits(0));
            V *kept[] = {&LANES(edges->distance, lane), &LANES(edges->steepness, lane),
                         &LANES(edges->entry, lane), &LANES(edges->event, lane)};
            V now[] = {distance, flip_by(steepness, beneath), bits(entry), seen};
            for (size_t i = 0; i < G_N_ELEMENTS(now); i++)
                *kept[i] = pick(nearer, now[i], *kept[i]);
            found = true;
        }
    }
    return found;
}

static void cross_edge(const gn_vm *m, uint32_t *plane, const gn_instr *instr, gn_edges *edges)
{
    V other = bits(instr->op == GN_OP_SIGN ? SIGN_BIT : instr->op == GN_OP_STEP ? gn_bits(1) : ~0u);
    GN_EACH_BIT (group, m->groups) {
        EACH_PART (part) {
            size_t lane = group * GN_GROUP + part;
            V active = mask_of(m->active.group[group] >> part);
            V seen = LANES(edges->seen, lane) -= active;
            *at(plane, instr->to, group, part) ^= other & iequal(seen, LANES(edges->event, lane));
        }
    }
}

// Rows

static void gather(const uint32_t *plane, gn_slot slot, const gn_lanes *lanes, float *row)
{
    for (unsigned group = 0; group < GN_GROUPS; group++)
        EACH_PART (part)
            LANES(row, group * GN_GROUP + part) =
                *at(plane, slot, group, part) & mask_of(lanes->group[group] >> part);
}

typedef float quad __attribute__((vector_size(16)));

// Sums are kept for each lane of a group, so that every vector width adds in the same order.
typedef union sums {
    V part[GN_GROUP / WIDTH];
    quad quads[4];
} sums;

INLINE float total(sums s)
{
    quad q = (s.quads[0] + s.quads[2]) + (s.quads[1] + s.quads[3]);
    return (q[0] + q[2]) + (q[1] + q[3]);
}

static float compare(const float *color, const float *target, bool clamp, float *residual,
                     float *counts)
{
    const V worst = real(0x1p40f); // Its square can be summed.
    sums squares = {0};
    for (size_t first = 0; first < GN_LANES; first += GN_GROUP) {
        EACH_PART (part) {
            V got = LANES(color, first + part), want = LANES(target, first + part);
            V shown = clamp ? lesser(greater(got, real(0)), real(1)) : got;
            V wanted = below(absolute(want), real(INFINITY));
            V miss = greater(lesser(sub(shown, want), worst), negate(worst)) & wanted;
            V settled = ~equal(shown, got) & equal(shown, want); // Both are saturated.
            LANES(residual, first + part) = miss;
            LANES(counts, first + part) = wanted & ~settled & below(absolute(got), worst) & real(1);
            squares.part[part / WIDTH] = add(squares.part[part / WIDTH], mul(miss, miss));
        }
    }
    return total(squares);
}

static bool take_row(float *row, float *to)
{
    V any = bits(0);
    for (size_t lane = 0; lane < GN_LANES; lane += WIDTH) {
        V x = LANES(row, lane), size = absolute(x); // Neither may its square overflow or vanish.
        any |= LANES(to, lane) = x & below(size, real(0x1p50f)) & below(real(0x1p-50f), size);
        LANES(row, lane) = bits(0);
    }
    return set_of(~iequal(any, bits(0)));
}

static float dot(const float *a, const float *b, size_t count)
{
    sums even = {0}, odd = {0};
    for (size_t first = 0; first < count; first += (size_t)2 * GN_GROUP) {
        EACH_PART (part) {
            size_t lane = first + part, next = lane + GN_GROUP, i = part / WIDTH;
            even.part[i] = add(even.part[i], mul(LANES(a, lane), LANES(b, lane)));
            odd.part[i] = add(odd.part[i], mul(LANES(a, next), LANES(b, next)));
        }
    }
    EACH_PART (part)
        even.part[part / WIDTH] = add(even.part[part / WIDTH], odd.part[part / WIDTH]);
    return total(even);
}

#define WEIGHER_NAME(name) [GN_OP_##name] = weigh_##name,
const gn_tape_kernels GN_ISA_NAME(gn_shader_tapes) = {
    {CURVED_OPS(WEIGHER_NAME)}, sweep, watch_edge, cross_edge, gather, compare, take_row, dot,
};
