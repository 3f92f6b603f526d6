#include "shader/run/machine.h"

typedef struct gn_construct {
    gn_lanes waiting; // After an IF, or at a block's END.
    uint32_t rounds;  // Of a LOOP. For a BLOCK, whether any lane has arrived.
} gn_construct;

void gn_vm_init(gn_vm *m, const gn_algebra *algebra, const gn_program *program)
{
    *m = (gn_vm){algebra, program, .open = g_new0(gn_construct, program->depth + 1)};
}

void gn_vm_clear(gn_vm *m)
{
    g_clear_pointer(&m->open, g_free);
}

void gn_vm_fail(gn_vm *m, const gn_instr *instr, gn_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    if (!m->failed)
        gn_error_at(m->err, status, m->program->sources, m->program->origins[instr->origin].place,
                    "%s", message);
    m->failed = true;
}

void gn_vm_fail_loop(gn_vm *m, const gn_instr *repeat, bool rounds)
{
    if (rounds)
        gn_vm_fail(m, repeat, GN_ERROR_LIMIT, "this loop runs past the limit of %d iterations",
                   GN_MAX_ROUNDS);
    else
        gn_vm_fail(m, repeat, GN_ERROR_LIMIT,
                   "runaway loops: 2x2 pixels take more than the limit of %d operations",
                   GN_MAX_WORK);
}

gn_lanes gn_vm_waiting(const gn_vm *m)
{
    gn_lanes waiting = {0};
    for (uint32_t depth = 0; depth < m->depth; depth++)
        waiting = gn_lanes_or(waiting, m->open[depth].waiting);
    return waiting;
}

static void stop(gn_vm *m)
{
    m->active = (gn_lanes){0};
    m->groups = 0;
}

static void move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    if (instr->move_count)
        m->algebra->move(m, instr, arrived);
}

// Whether any lane goes round again.
static bool repeat(gn_vm *m, const gn_instr *instr, gn_construct *loop)
{
    m->work += m->program->code[instr->imm].imm;
    if (++loop->rounds > GN_MAX_ROUNDS || m->work > GN_MAX_WORK)
        gn_vm_fail_loop(m, instr, loop->rounds > GN_MAX_ROUNDS);
    else if (m->algebra->repeat)
        m->algebra->repeat(m, instr, loop->rounds);
    else
        move(m, instr, NULL);
    return m->groups;
}

// Returns the index of the next instruction.
static uint32_t control(gn_vm *m, uint32_t at)
{
    const gn_instr *instr = &m->program->code[at];
    gn_construct *construct = &m->open[instr->depth];
    gn_lanes yes;
    switch (instr->op) {
    case GN_OP_BLOCK:
    case GN_OP_LOOP:
        *construct = (gn_construct){0};
        m->depth++;
        if (instr->op == GN_OP_LOOP)
            move(m, instr, NULL);
        break;
    case GN_OP_IF:
        m->algebra->decide(m, instr, &yes, &construct->waiting);
        gn_vm_activate(m, yes);
        m->depth++;
        break;
    case GN_OP_REPEAT:
        if (m->groups && repeat(m, instr, construct))
            return instr->imm + 1;
        m->depth--;
        break;
    case GN_OP_END:
    case GN_OP_ENDIF:
        gn_vm_activate(m, construct->waiting);
        m->depth--;
        if (m->algebra->resume)
            m->algebra->resume(m, instr);
        break;
    case GN_OP_EXIT:
        move(m, instr, construct->rounds ? &construct->waiting : NULL);
        construct->waiting = gn_lanes_or(construct->waiting, m->active);
        construct->rounds = 1;
        stop(m);
        break;
    default: m->discarded = gn_lanes_or(m->discarded, m->active); stop(m);
    }
    return m->groups ? at + 1 : instr->next;
}

static bool run(gn_vm *m, uint32_t at, uint32_t end, gn_lanes lanes, gn_error *err)
{
    const gn_instr *code = m->program->code;
    gn_vm_activate(m, lanes);
    m->discarded = (gn_lanes){0};
    m->work = m->depth = 0;
    m->failed = false;
    m->err = err;
    while (at < end && !m->failed) {
        if (gn_op_is_control(code[at].op)) {
            at = control(m, at);
        } else {
            m->algebra->compute(m, &code[at], &code[code[at].next]);
            at = code[at].next;
        }
    }
    return !m->failed;
}

bool gn_vm_prepare(gn_vm *m, gn_error *err)
{
    gn_lanes all;
    memset(&all, 0xff, sizeof all);
    return run(m, 0, m->program->body, all, err);
}

bool gn_vm_run(gn_vm *m, gn_lanes lanes, gn_error *err)
{
    return run(m, m->program->body, m->program->length, lanes, err);
}
