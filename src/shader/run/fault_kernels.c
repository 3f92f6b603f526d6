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

// A fault does not pass through an operand that does not affect the result.
INLINE V passed_on(gn_op op, const operands *o, V active)
{
    V all = o->faults[0] | o->faults[1] | o->faults[2];
    V decisive = bits(op == GN_OP_BOTH ? 0 : ~0u);
    switch (op) {
    case GN_OP_SELECT: return o->faults[0] | pick(o->value[0], o->faults[1], o->faults[2]);
    case GN_OP_BOTH:
    case GN_OP_EITHER:
        return all & ~((is_clean(o->faults[0]) & iequal(o->value[0], decisive)) |
                       (is_clean(o->faults[1]) & iequal(o->value[1], decisive)));
    case GN_OP_IS_NAN:
    case GN_OP_IS_INF: return bits(0); // A shader's own guards, so no fault passes through.
    case GN_OP_DPDX: return in_pair(all, 1, active);
    case GN_OP_DPDY: return in_pair(all, 2, active);
    case GN_OP_READ: return all & ~(uint32_t)GN_FAULT_UNSET;
    case GN_OP_FLAG: return o->faults[0];
    default: return all;
    }
}

INLINE void find_beginnings(gn_op op, const operands *o, V result, V where[2])
{
    const V *x = o->value;
    where[1] = bits(0);
    if (op == GN_OP_FLAG) {
        where[0] = x[1];
    } else if (op == GN_OP_READ) {
        where[0] = ~is_clean(o->faults[0] & GN_FAULT_UNSET);
    } else {
        where[0] = is_nan(result) & ~(is_nan(x[0]) | is_nan(x[1]) | is_nan(x[2]));
        where[1] = equal(absolute(result), real(INFINITY)) & is_finite(x[0]) & is_finite(x[1]) &
                   is_finite(x[2]);
    }
}

// `op` is a constant, and GN_OP_ADD stands for all that need no rule of their own.
INLINE uint32_t spread_as(gn_op op, int count, const gn_vm *m, const uint32_t *values,
                          uint32_t *faults, const gn_instr *instr, const uint32_t *began)
{
    const gn_slot to = instr->to, from[3] = {instr->from[0], instr->from[1], instr->from[2]};
    bool marks = op == GN_OP_FLAG || op == GN_OP_READ;
    uint32_t found = 0;
    GN_EACH_BIT (group, groups_for(m, to)) {
        EACH_PART (part) {
            operands o = {0};
#pragma GCC unroll 3
            for (int i = 0; i < count; i++) {
                o.value[i] = *at(values, from[i], group, part);
                o.faults[i] = *at(faults, from[i], group, part);
            }
            V active = active_for(m, to, group, part), passed = passed_on(op, &o, active);
            V result = *at(values, to | 1, group, part), where[2];
            if (began && (marks || __builtin_expect(set_of(~is_finite(result)) != 0, false))) {
                find_beginnings(op, &o, result, where);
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
                       const gn_instr *instr, const uint32_t *began)
{
#define AS(op, count, began) spread_as(GN_OP_##op, count, m, values, faults, instr, began)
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
                            gn_slot slot, uint32_t notes)
{
    gn_lanes lanes = {0};
    GN_EACH_BIT (group, m->groups)
        EACH_PART (part)
            lanes.group[group] |= set_of(~is_finite(*at(values, slot, group, part)) &
                                         is_clean(*at(faults, slot, group, part) & ~notes))
                                  << part;
    return gn_lanes_and(lanes, m->active);
}

const gn_fault_kernels GN_ISA_NAME(gn_shader_faults) = {spread, collect, unexplained};
