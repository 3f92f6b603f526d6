// One function on many sets of arguments, a block of lanes at a time.
#include "shader/state.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_interpreter, gn_interpreter_clear)

// A parameter is also an output, so no other value ever has its slot.
static bool is_read(const gn_program *program, gn_slot parameter)
{
    bool read = program->outputs[0] == parameter;
    for (const gn_instr *instr = program->code; instr < program->code + program->length; instr++) {
        for (int i = 0; i < gn_ops[instr->op].operands; i++)
            read |= instr->from[i] == parameter;
        for (uint32_t i = 0; i < instr->move_count; i++)
            read |= program->moves[instr->moves + i].from == parameter;
    }
    return read;
}

static bool check_reads(const gn_program *program, const gn_shader_batch *batch, gn_error *err)
{
    for (const gn_instr *instr = program->code; instr < program->code + program->length; instr++) {
        gn_place place = program->origins[instr->origin].place;
        bool varying = instr->op == GN_OP_VARYING;
        if (instr->op == GN_OP_DPDX || instr->op == GN_OP_DPDY ||
            (varying && instr->imm < GN_VARYING_ARGUMENTS))
            return gn_fail_at(err, GN_ERROR_UNSUPPORTED, program->sources, place,
                              "%s has no pixels, so neither gl_FragCoord nor derivatives",
                              batch->function);
        if (varying && !batch->arguments[instr->imm - GN_VARYING_ARGUMENTS] &&
            is_read(program, instr->to))
            return gn_fail_at(err, GN_ERROR_ARGUMENT, program->sources, place,
                              "%s reads an argument that is not given", batch->function);
    }
    return true;
}

static const gn_program *find_program(gn_shader_state *state, const gn_shader_batch *batch,
                                      gn_error *err)
{
    const gn_module *m = state->module;
    uint32_t function = gn_find_function(m, batch->function, batch->scalars, err);
    if (!function || !gn_shader_prepare(state, NULL, err))
        return NULL;
    g_autofree char *kinds = gn_parameter_kinds(m, function);
    const gn_spv_id *result = gn_type_of(m, function);
    if (strspn(kinds, "f") != batch->scalars || result->cells != 1 || result->kind != 'b') {
        gn_error_at(err, GN_ERROR_FORMAT, &m->source.sources, m->ids[function].place,
                    "%s must take %zu floats and return a bool", batch->function, batch->scalars);
        return NULL;
    }
    const gn_variant *variant = gn_state_variant(state, (gn_lowering){function}, err);
    return variant && check_reads(variant->program, batch, err) ? variant->program : NULL;
}

bool gn_shader_test(gn_shader_state *state, const gn_shader_batch *batch, uint8_t *results,
                    gn_error *err)
{
    const gn_program *program = find_program(state, batch, err);
    g_auto(gn_interpreter) in = {0};
    if (!program ||
        !gn_interpreter_init(&in, &gn_binary32, program, gn_state_environment(state),
                             GN_VARYING_ARGUMENTS + batch->scalars, err) ||
        !gn_vm_prepare(&in.machine, err))
        return false;
    for (size_t first = 0; first < batch->count; first += GN_LANES) {
        const size_t count = MIN(batch->count - first, GN_LANES);
        gn_lanes lanes = {0};
        for (size_t lane = 0; lane < count; lane += GN_GROUP)
            lanes.group[lane / GN_GROUP] = (1u << MIN(count - lane, GN_GROUP)) - 1;
        for (size_t i = 0; i < batch->scalars; i++)
            if (batch->arguments[i])
                memcpy(in.varyings + (GN_VARYING_ARGUMENTS + i) * GN_LANES,
                       batch->arguments[i] + first, count * sizeof(float));
        if (!gn_vm_run(&in.machine, lanes, err))
            return false;
        lanes = in.kernels->test(&in.machine, in.values, program->outputs[0]);
        for (size_t lane = 0; lane < count; lane++)
            results[first + lane] = -gn_lanes_has(&lanes, lane);
    }
    return true;
}
