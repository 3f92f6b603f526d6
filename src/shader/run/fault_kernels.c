#include "shader/run/vector.h"

#include "shader/run/meaning.h"

// The operands of an instruction, a vector of each.
typedef struct operands {
    V value[3], faults[3];
} operands;

INLINE V is_finite(V x)
{
    return below(absolute(x), real(INFINITY));
}

INLINE V is_clean(V faults)
{
    return iequal(faults, bits(0));
}

INLINE V in_pair(V faults, int axis, V active)
{
    return (across(faults, axis, 0) | across(faults, axis, 1)) & pair_is_active(active, axis);
}

// Where operand `i` settles && or || by itself, and has notes at most.
INLINE V settles(gn_op op, const operands *o, int i, uint32_t failing)
{
    return is_clean(o->faults[i] & (failing | GN_FAULT_UNSET)) &
           iequal(o->value[i], bits(op == GN_OP_BOTH ? 0 : ~0u));
}

// A fault does not pass through an operand that does not affect the result.
INLINE V passed_on(gn_op op, const operands *o, V active, uint32_t failing)
{
    V all = o->faults[0] | o->faults[1] | o->faults[2];
    switch (op) {
    case GN_OP_SELECT: return o->faults[0] | pick(o->value[0], o->faults[1], o->faults[2]);
    case GN_OP_BOTH:
    case GN_OP_EITHER:
        return (o->faults[0] | (o->faults[1] & ~settles(op, o, 0, failing))) &
               (o->faults[1] | ~settles(op, o, 1, failing));
    case GN_OP_IS_NAN:
    case GN_OP_IS_INF: return bits(0); // A shader's own guards, so no fault passes through.
    case GN_OP_DPDX: return in_pair(all, 1, active);
    case GN_OP_DPDY: return in_pair(all, 2, active);
    case GN_OP_READ: return all & ~(uint32_t)GN_FAULT_UNSET;
    case GN_OP_FLAG: return o->faults[0];
    default: return all;
    }
}

INLINE V is_infinite(V x)
{
    return equal(absolute(x), real(INFINITY));
}

// An infinity ends where it is compared or gives a number, and a NaN at the shader's guard.
INLINE void absorb(operands *o, int count, const gn_instr *instr, V result, uint32_t infinite)
{
    const V absorbs = instr->type == GN_FLOAT ? is_finite(result) : bits(~0u);
    for (int i = 0; i < count && !gn_op_is_lookup(instr->op); i++)
        o->faults[i] &= ~(absorbs & is_infinite(o->value[i]) & (infinite | GN_FAULT_EXPLAINED));
    for (int i = 0; i < count && instr->guard; i++)
        o->faults[i] &= ~is_nan(o->value[i]);
}

// Where arithmetic gives a NaN or an infinity of its own. Returns the faults that it adds besides.
INLINE V find_beginnings(const operands *o, int count, V result, const gn_fault_classes *classes,
                         V where[2])
{
    V nan = bits(0), finite = bits(~0u), blamed = bits(0), unset = bits(0);
    for (int i = 0; i < count; i++) {
        const V zero = equal(o->value[i], real(0));
        nan |= is_nan(o->value[i]);
        finite &= is_finite(o->value[i]);
        blamed |= o->faults[i] & classes->failing & (zero | ~is_finite(o->value[i]));
        unset |= o->faults[i] & classes->unset & zero;
    }
    where[0] = is_nan(result) & ~nan;
    where[1] = is_infinite(result) & finite;
    const V added = (where[0] | where[1]) & (unset << 1 | GN_FAULT_EXPLAINED);
    where[0] &= is_clean(blamed | unset);
    where[1] &= is_clean(blamed | unset);
    return added;
}

// `op` is a constant, and GN_OP_ADD stands for all that need no rule of their own.
INLINE uint32_t spread_as(gn_op op, int count, const gn_vm *m, const uint32_t *values,
                          uint32_t *faults, const gn_instr *instr, const gn_fault_classes *classes,
                          const uint32_t *began)
{
    const gn_slot to = instr->to, from[3] = {instr->from[0], instr->from[1], instr->from[2]};
    const bool marks = op == GN_OP_FLAG || op == GN_OP_READ;
    const bool absorbs = op == GN_OP_ADD && (classes->infinite || instr->guard);
    uint32_t found = 0;
    GN_EACH_BIT (group, groups_for(m, to)) {
        EACH_PART (part) {
            operands o = {0};
#pragma GCC unroll 3
            for (int i = 0; i < count; i++) {
                o.value[i] = *at(values, from[i], group, part);
                o.faults[i] = *at(faults, from[i], group, part);
            }
            const V active = active_for(m, to, group, part),
                    result = *at(values, to | 1, group, part);
            if (absorbs)
                absorb(&o, count, instr, result, classes->infinite);
            V passed = passed_on(op, &o, active, classes->failing), where[2] = {0};
            if (began && (marks || __builtin_expect(set_of(~is_finite(result)) != 0, false))) {
                if (marks)
                    where[0] = op == GN_OP_FLAG ? o.value[1]
                                                : invert(is_clean(o.faults[0] & GN_FAULT_UNSET));
                else
                    passed |= find_beginnings(&o, count, result, classes, where);
                found |= (set_of(where[0] & active) ? GN_BEGAN_NAN : 0) |
                         (set_of(where[1] & active) ? GN_BEGAN_INFINITY : 0);
                passed |= (where[0] & began[0]) | (where[1] & began[1]);
            }
            *at(faults, to | 1, group, part) = passed;
        }
    }
    return found;
}

static uint32_t spread(const gn_vm *m, const uint32_t *values, uint32_t *faults,
                       const gn_instr *instr, const gn_fault_classes *classes,
                       const uint32_t *began)
{
#define AS(op, count, began) spread_as(GN_OP_##op, count, m, values, faults, instr, classes, began)
    switch (instr->op) {
    case GN_OP_SELECT: return AS(SELECT, 3, NULL);
    case GN_OP_BOTH: return AS(BOTH, 2, NULL);
    case GN_OP_EITHER: return AS(EITHER, 2, NULL);
    case GN_OP_IS_NAN:
    case GN_OP_IS_INF: return AS(IS_NAN, 1, NULL);
    case GN_OP_DPDX: return AS(DPDX, 1, NULL);
    case GN_OP_DPDY: return AS(DPDY, 1, NULL);
    case GN_OP_READ: return AS(READ, 1, began);
    case GN_OP_FLAG: return AS(FLAG, 2, began);
    default:
        return gn_ops[instr->op].operands == 1   ? AS(ADD, 1, began)
               : gn_ops[instr->op].operands == 2 ? AS(ADD, 2, began)
                                                 : AS(ADD, 3, began);
    }
}

static void collect(const gn_vm *m, const uint32_t *faults, gn_slot slot, uint32_t *lanes)
{
    GN_EACH_BIT (group, m->groups)
        EACH_PART (part)
            *at(lanes, 1, group, part) |=
                *at(faults, slot, group, part) & mask_of(m->active.group[group] >> part);
}

static gn_lanes unexplained(const gn_vm *m, const uint32_t *values, const uint32_t *faults,
                            gn_slot slot)
{
    gn_lanes lanes = {0};
    GN_EACH_BIT (group, m->groups)
        EACH_PART (part)
            lanes.group[group] |=
                set_of(~is_finite(*at(values, slot, group, part)) &
                       is_clean(*at(faults, slot, group, part) & GN_FAULT_EXPLAINED))
                << part;
    return gn_lanes_and(lanes, m->active);
}

const gn_fault_kernels GN_ISA_NAME(gn_shader_faults) = {spread, collect, unexplained};
