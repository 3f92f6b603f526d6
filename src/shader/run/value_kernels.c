#include "shader/run/vector.h"

#include "shader/run/meaning.h"

// Loads come before stores, so that the compiler may interleave a group's vectors.
INLINE void apply(gn_op op, int operands, const gn_vm *m, uint32_t *plane, const gn_instr *instr)
{
    const gn_slot to = instr->to, a = instr->from[0], b = instr->from[1], c = instr->from[2];
    GN_EACH_BIT (group, groups_for(m, to)) {
        V results[GN_GROUP / WIDTH];
        EACH_PART (part) {
            V x = *at(plane, a, group, part);
            results[part / WIDTH] =
                meaning(op, x, operands > 1 ? *at(plane, b, group, part) : x,
                        operands > 2 ? *at(plane, c, group, part) : x, set_for(m, to, group, part));
        }
        EACH_PART (part)
            *at(plane, to | 1, group, part) = results[part / WIDTH];
    }
}

#define DEFINE_KERNEL(name, operands, result, cost)                                                \
    static void apply_##name(const gn_vm *m, uint32_t *plane, const gn_instr *instr)               \
    {                                                                                              \
        apply(GN_OP_##name, operands, m, plane, instr);                                            \
    }
GN_PURE_OPS(DEFINE_KERNEL)
GN_QUAD_OPS(DEFINE_KERNEL)

static gn_lanes test(const gn_vm *m, const uint32_t *plane, gn_slot condition)
{
    gn_lanes holds = {0};
    if (!gn_slot_is_wide(condition))
        return plane[condition] ? m->active : holds;
    for (size_t word = 0; word < G_N_ELEMENTS(holds.word); word++) {
        uint64_t set = 0;
#pragma GCC unroll 16
        for (unsigned lane = 0; lane < 64; lane += WIDTH)
            set |= (uint64_t)set_of(*at(plane, condition, 4 * word, lane)) << lane;
        holds.word[word] = GUINT64_TO_LE(set) & m->active.word[word];
    }
    return holds;
}

static void move(const gn_vm *m, uint32_t *plane, const gn_move *moves, size_t count,
                 const gn_lanes *kept)
{
    for (const gn_move *end = moves + count; moves < end; moves++) {
        const gn_slot to = moves->to, from = moves->from;
        GN_EACH_BIT (group, groups_for(m, to)) {
            EACH_PART (part) {
                V *old = at(plane, to, group, part), value = *at(plane, from, group, part);
                *old = kept ? pick(mask_of(kept->group[group] >> part), *old, value) : value;
            }
        }
    }
}

static void load(const gn_vm *m, uint32_t *plane, const uint32_t *indices, const gn_instr *instr,
                 gn_ir_array array)
{
    const gn_slot to = instr->to, index = instr->from[0];
    if (!gn_slot_is_wide(index)) {
        move(m, plane, &(gn_move){to, gn_array_slot(array, indices[index])}, 1, NULL);
        return;
    }
    GN_EACH_BIT (group, m->groups) {
        for (unsigned lane = group * GN_GROUP; lane < (group + 1) * GN_GROUP; lane++) {
            gn_slot element = gn_array_slot(array, indices[gn_slot_lane(index, lane)]);
            plane[gn_slot_lane(to, lane)] = plane[gn_slot_lane(element, lane)];
        }
    }
}

static gn_lanes inactive(const gn_vm *m)
{
    gn_lanes all;
    memset(&all, 0xff, sizeof all);
    return gn_lanes_without(all, m->active);
}

static void store(const gn_vm *m, uint32_t *plane, const uint32_t *indices, const gn_instr *instr,
                  gn_ir_array array)
{
    const gn_slot index = instr->from[0], from = instr->from[1];
    if (!gn_slot_is_wide(index)) {
        gn_lanes kept = inactive(m);
        move(m, plane, &(gn_move){gn_array_slot(array, indices[index]), from}, 1, &kept);
        return;
    }
    GN_EACH_BIT (group, m->groups) {
        GN_EACH_BIT (member, m->active.group[group]) {
            unsigned lane = group * GN_GROUP + member;
            gn_slot element = gn_array_slot(array, indices[gn_slot_lane(index, lane)]);
            plane[gn_slot_lane(element, lane)] = plane[gn_slot_lane(from, lane)];
        }
    }
}

static void fill(const gn_vm *m, uint32_t *plane, gn_ir_array array, uint32_t value)
{
    for (uint32_t i = 0; i < array.count; i++) {
        gn_slot slot = gn_array_slot(array, i);
        GN_EACH_BIT (group, groups_for(m, slot)) {
            EACH_PART (part) {
                V *old = at(plane, slot, group, part);
                *old = pick(active_for(m, slot, group, part), bits(value), *old);
            }
        }
    }
}

#define KERNEL_NAME(name, operands, result, cost) apply_##name,
const gn_value_kernels GN_ISA_NAME(gn_shader_values) = {
    {GN_PURE_OPS(KERNEL_NAME) GN_QUAD_OPS(KERNEL_NAME)}, test, move, load, store, fill,
};
