// The one copy of the control flow. It moves sets of lanes through a program, and leaves what a
// value is to an algebra.
#pragma once

#include "shader/run/lanes.h"

#define GN_MAX_ROUNDS 100000    // Of one loop, each time that it is entered.
#define GN_MAX_WORK   (1 << 27) // The costs of all rounds of all loops, in one run.

typedef struct gn_vm gn_vm;

// An algebra keeps its values in planes of its own, and its state in a struct that begins with the
// gn_vm. It acts on `machine->active`, and reports a failure through gn_vm_fail(). A
// narrow slot is written as a whole.
typedef struct gn_algebra {
    // Runs instructions that are not control.
    void (*compute)(gn_vm *machine, const gn_instr *first, const gn_instr *end);

    // The active lanes in which an IF's condition may be true, and may be false. A lane that is in
    // both takes both ways, one after the other.
    void (*decide)(gn_vm *machine, const gn_instr *branch, gn_lanes *yes, gn_lanes *no);

    // Makes the moves of an EXIT, a LOOP or a REPEAT. Lanes that are in `arrived` have made this
    // block's moves before: they keep those values, or join them with the new if they are active
    // too. All other lanes that are not active may be overwritten. NULL stands for no lanes.
    void (*move)(gn_vm *machine, const gn_instr *instr, const gn_lanes *arrived);

    // If set, takes the place of `move` for a REPEAT; `round` counts from 1. It may drop lanes
    // through gn_vm_activate(), once further rounds can teach nothing about them.
    void (*repeat)(gn_vm *machine, const gn_instr *instr, uint32_t round);

    // If set, hears of each END and ENDIF, once the lanes that waited there are active.
    void (*resume)(gn_vm *machine, const gn_instr *closer);
} gn_algebra;

struct gn_vm {
    const gn_algebra *algebra;
    const gn_program *program;
    gn_lanes active;
    uint32_t groups;    // gn_lanes_groups() of `active`.
    gn_lanes discarded; // Those that have reached a DISCARD in this run.
    int64_t work;       // Counts up to GN_MAX_WORK.

    struct gn_construct *open;
    uint32_t depth;
    bool failed;
    gn_error *err;
};

void gn_vm_init(gn_vm *machine, const gn_algebra *algebra, const gn_program *program);
void gn_vm_clear(gn_vm *machine);

// Runs the prologue, in all lanes. Once is enough while the inputs stay the same.
bool gn_vm_prepare(gn_vm *machine, gn_error *err);

// Runs the body. Afterwards `active` holds the lanes that reached its end.
bool gn_vm_run(gn_vm *machine, gn_lanes lanes, gn_error *err);

static inline void gn_vm_activate(gn_vm *machine, gn_lanes lanes)
{
    machine->active = lanes;
    machine->groups = gn_lanes_groups(&lanes);
}

// The lanes that wait after some IF or at some END. One that is active as well may not really be
// here, so what it stores to an array must be joined with what was there.
gn_lanes gn_vm_waiting(const gn_vm *machine);

// Stops the run with an error at the line of `instr`.
void gn_vm_fail(gn_vm *machine, const gn_instr *instr, gn_status status, const char *format, ...)
    GN_PRINTF(4, 5);

// The error of a REPEAT that has passed GN_MAX_ROUNDS, or else GN_MAX_WORK.
void gn_vm_fail_loop(gn_vm *machine, const gn_instr *repeat, bool rounds);
