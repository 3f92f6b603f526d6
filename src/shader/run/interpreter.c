#include "shader/run/interpreter.h"

#include <math.h>

#include "base/memory.h"

const gn_algebra gn_binary32 = {gn_binary32_compute, gn_binary32_decide, gn_binary32_move};

bool gn_interpreter_init(gn_interpreter *in, const gn_algebra *algebra, const gn_program *program,
                         gn_environment environment, size_t varyings, gn_error *err)
{
    *in = (gn_interpreter){
        .environment = environment,
        .kernels = GN_ISA_PICK(gn_shader_values, environment.isa),
        .textures = GN_ISA_PICK(gn_shader_textures, environment.isa),
        .pixels = GN_ISA_PICK(gn_shader_pixels, environment.isa),
        .values = gn_zalloc(program->plane_size, sizeof(uint32_t), err),
        .varyings = gn_zalloc(varyings * GN_LANES, sizeof(uint32_t), err),
    };
    gn_vm_init(&in->machine, algebra, program);
    return in->values && in->varyings;
}

void gn_interpreter_clear(gn_interpreter *in)
{
    gn_vm_clear(&in->machine);
    g_clear_pointer(&in->values, free);
    g_clear_pointer(&in->varyings, free);
}

const gn_sampler *gn_require_sampler(gn_vm *m, const gn_sampler *samplers, const gn_instr *instr)
{
    const gn_sampler *sampler = &samplers[instr->imm];
    if (!sampler->levels)
        gn_vm_fail(m, instr, GN_ERROR_ARGUMENT,
                   "no texture is bound to %s; give it one with " GN_OPT("texture"), sampler->name);
    return sampler->levels ? sampler : NULL;
}

static void call_back(const gn_sampler *sampler, const gn_instr *instr, const uint32_t *from[3],
                      unsigned lane, float texel[4])
{
    const bool fetch = instr->op == GN_OP_FETCH;
    float at[3];
    for (int i = 0; i < 3; i++)
        at[i] = fetch ? (float)(int32_t)from[i][lane] : gn_float(from[i][lane]);
    const int layer = sampler->kind == GN_SHADER_2D ? 0 : (int)fmaxf(at[2] / GN_MAX_LEVELS, 0);
    sampler->sample(sampler->user,
                    &(gn_shader_lookup){(int)instr->imm, fetch, at[0], at[1],
                                        at[2] - (float)(layer * GN_MAX_LEVELS), layer},
                    texel);
}

void gn_sample_group(gn_interpreter *in, const gn_instr *instr, uint32_t active,
                     const uint32_t *from[3], uint32_t *to, size_t step)
{
    const gn_sampler *sampler = gn_require_sampler(&in->machine, in->environment.samplers, instr);
    if (sampler && sampler->texels)
        gn_lookup_for(in->textures, instr)(sampler, active, from, to, step);
    GN_EACH_BIT (lane, sampler && !sampler->texels ? active : 0) {
        float texel[4] = {0};
        call_back(sampler, instr, from, lane, texel);
        for (int c = 0; c < 4; c++)
            to[c * step + lane] = gn_bits(texel[c]);
    }
}

static void sample(gn_interpreter *in, const gn_instr *instr)
{
    const gn_vm *m = &in->machine;
    GN_EACH_BIT (group, instr->once ? 1 : m->groups) {
        const uint32_t *from[3];
        for (int i = 0; i < 3; i++)
            from[i] = in->values + gn_slot_group(instr->from[i], group);
        gn_sample_group(in, instr, m->active.group[group], from,
                        in->values + gn_slot_group(m->program->arrays[GN_TEXEL].first, group),
                        GN_LANES);
    }
}

static void fill(gn_interpreter *in, gn_ir_array array, uint32_t bits)
{
    in->kernels->fill(&in->machine, in->values, array, bits);
}

static void interpret_other(gn_interpreter *in, const gn_instr *instr)
{
    gn_vm *m = &in->machine;
    const gn_ir_array *arrays = m->program->arrays, result = {instr->to, 1};
    switch (instr->op) {
    case GN_OP_CONST:
    case GN_OP_UNSET: fill(in, result, instr->imm); break;
    case GN_OP_INPUT: fill(in, result, in->environment.inputs[instr->imm]); break;
    case GN_OP_VARYING:
        memcpy(in->values + gn_slot_group(instr->to, 0), in->varyings + instr->imm * GN_LANES,
               GN_LANES * sizeof(uint32_t));
        break;
    case GN_OP_LOAD: in->kernels->load(m, in->values, in->values, instr, arrays[instr->imm]); break;
    case GN_OP_STORE:
        in->kernels->store(m, in->values, in->values, instr, arrays[instr->imm]);
        break;
    case GN_OP_CLEAR: fill(in, arrays[instr->imm], 0); break;
    case GN_OP_SAMPLE:
    case GN_OP_FETCH: sample(in, instr); break;
    case GN_OP_REQUIRE: gn_require_sampler(m, in->environment.samplers, instr); break;
    case GN_OP_RAW_BITS:
    case GN_OP_READ:
    case GN_OP_FLAG: in->kernels->op[GN_OP_COPY](m, in->values, instr); break;
    default: break; // TRACE is for whoever asked for it.
    }
}

void gn_interpret(gn_interpreter *in, const gn_instr *instr)
{
    if (gn_op_has_kernel(instr->op))
        in->kernels->op[instr->op](&in->machine, in->values, instr);
    else
        interpret_other(in, instr);
}

void gn_binary32_compute(gn_vm *m, const gn_instr *first, const gn_instr *end)
{
    for (; first < end; first++)
        gn_interpret((gn_interpreter *)m, first);
}

void gn_binary32_decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no)
{
    const gn_interpreter *in = (gn_interpreter *)m;
    *yes = in->kernels->test(m, in->values, branch->from[0]);
    *no = gn_lanes_without(m->active, *yes);
}

void gn_binary32_move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    gn_interpreter *in = (gn_interpreter *)m;
    in->kernels->move(m, in->values, m->program->moves + instr->moves, instr->move_count, arrived);
}
