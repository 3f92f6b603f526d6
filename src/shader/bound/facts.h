// What a condition tells of the values that it compares: after `if (t > 20.) break;`, t is at most
// 20. Intervals are narrowed in place, and put back where the paths meet again.
#pragma once

#include "shader/bound/kernels.h"

typedef struct gn_facts {
    GArray *all;     // gn_fact, by instruction.
    uint32_t *first; // For each instruction, and one past the last.
} gn_facts;

// Finds those of each IF, and those of each SELECT that are about its own arms.
void gn_facts_find(gn_facts *facts, const gn_program *program);
void gn_facts_clear(gn_facts *facts); // Accepts zeroed ones.

static inline const gn_fact *gn_facts_at(const gn_facts *facts, uint32_t at, size_t *count)
{
    *count = facts->first[at + 1] - facts->first[at];
    return *count ? &g_array_index(facts->all, gn_fact, facts->first[at]) : NULL;
}

struct gn_enclosure;

// After an IF has been decided: narrows the lanes that take both ways, for its arm.
void gn_assume(struct gn_enclosure *e, const gn_instr *branch, gn_lanes undecided);

// At an END or an ENDIF: forgets what was assumed inside, and after an IF assumes its opposite.
void gn_resume(gn_vm *m, const gn_instr *closer);

// At a REPEAT, forgets the round's assumptions: about the loop's own variables before the moves,
// which compare with them, and about the rest afterwards, when their slots are free.
void gn_forget_round(struct gn_enclosure *e, const gn_instr *repeat, bool before_moves);
