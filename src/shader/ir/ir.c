#include "shader/ir/ir.h"

#include "base/locale.h"

#define GN_OP_INFO(name, operands, result, cost) {#name, operands, GN_##result, cost},
const gn_op_info gn_ops[GN_OP_COUNT] = {GN_PURE_OPS(GN_OP_INFO) GN_QUAD_OPS(GN_OP_INFO)
                                            GN_OTHER_OPS(GN_OP_INFO)};

void gn_program_free(gn_program *program)
{
    if (!program)
        return;
    g_free(program->code);
    g_free(program->moves);
    g_free(program->arrays);
    g_free(program->origins);
    g_free(program->assignments);
    g_free(program->outputs);
    g_string_chunk_free(program->strings);
    g_free(program);
}

static void list_slot(GString *text, const char *before, gn_slot slot)
{
    g_string_append_printf(text, "%s%c%u", before, gn_slot_is_wide(slot) ? 'v' : 'u',
                           slot / GN_GROUP);
}

static void list_instr(GString *text, const gn_program *program, const gn_instr *instr)
{
    GN_IN_C_LOCALE;
    g_string_append(text, gn_ops[instr->op].name);
    if (gn_op_has_result(instr->op))
        list_slot(text, " ", instr->to);
    for (int i = 0; i < gn_ops[instr->op].operands; i++)
        list_slot(text, i ? ", " : " <- ", instr->from[i]);
    if (instr->op == GN_OP_CONST && instr->type == GN_FLOAT)
        g_string_append_printf(text, " %.9g", gn_float(instr->imm));
    else if (gn_op_is_control(instr->op))
        g_string_append_printf(text, " depth %u", instr->depth);
    else if (!gn_op_has_kernel(instr->op))
        g_string_append_printf(text, " #%u", instr->imm);
    for (uint32_t i = 0; instr->op >= GN_OP_LOOP && i < instr->move_count; i++) {
        list_slot(text, ", ", program->moves[instr->moves + i].to);
        list_slot(text, " <- ", program->moves[instr->moves + i].from);
    }
}

char *gn_program_list(const gn_program *program)
{
    GString *text = g_string_new("prologue:\n");
    for (uint32_t at = 0; at < program->length; at++) {
        const gn_instr *instr = &program->code[at];
        g_string_append_printf(text, "%s%6u  line %-5u ", at == program->body ? "body:\n" : "", at,
                               program->origins[instr->origin].place.line);
        list_instr(text, program, instr);
        g_string_append_c(text, '\n');
    }
    g_string_append(text, "outputs:");
    for (uint32_t i = 0; i < program->output_count; i++)
        list_slot(text, " ", program->outputs[i]);
    return g_string_free(g_string_append_c(text, '\n'), false);
}
