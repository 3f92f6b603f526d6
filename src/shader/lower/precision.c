// Which values a phone would compute in 16 bits. We compute all in 32, and check notes where that
// hides an overflow. glslang drops precision from desktop GLSL, so variables are known by name.
#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

// The first word of an instruction that is a value which it computes with, or 0.
static uint32_t first_operand(gn_words w)
{
    const SpvOp op = gn_opcode(w);
    return op == SpvOpExtInst ? 5 : op >= SpvOpFNegate && op <= SpvOpDot ? 3 : 0;
}

static gn_precision precision_of_name(const gn_module *m, const gn_spv_id *id)
{
    if (id->is_temporary || id == &m->ids[m->literals])
        return GN_PRECISION_NONE;
    const gn_precision own = GPOINTER_TO_UINT(g_hash_table_lookup(m->source.precisions, id->name));
    return id->builtin ? GN_PRECISION_HIGH : own ? own : m->source.precision;
}

gn_precision gn_precision_of(const gn_module *m, gn_words w)
{
    uint32_t first = first_operand(w), end = first ? gn_word_count(w) : 0;
    switch (gn_opcode(w)) {
    case SpvOpVariable:
    case SpvOpFunctionParameter: return precision_of_name(m, &m->ids[w[2]]);
    case SpvOpFunctionCall: return precision_of_name(m, &m->ids[w[3]]);
    case SpvOpLoad:
    case SpvOpAccessChain:
    case SpvOpVectorShuffle:
    case SpvOpCompositeExtract: first = 3, end = 4; break;
    case SpvOpCompositeConstruct: first = 3, end = gn_word_count(w); break;
    default: break;
    }
    gn_precision highest = GN_PRECISION_NONE;
    for (uint32_t i = first; i < end; i++)
        highest = MAX(highest, m->ids[w[i]].precision);
    return highest;
}

static gn_ref is_beyond(gn_builder *b, gn_ref x, float limit)
{
    return LESS(REAL(limit), OP1(ABS, x));
}

void gn_check_precision(gn_lowerer *c, gn_words w, gn_ref *result)
{
    const float largest = 65504;
    gn_builder *b = c->b;
    const gn_module *m = c->module;
    if (!c->how->checking || m->ids[w[2]].precision != GN_PRECISION_MEDIUM || !first_operand(w) ||
        gn_type_of(m, w[2])->kind != 'f')
        return;
    gn_ref begins = gn_bool(b, true);
    for (uint32_t i = first_operand(w); i < gn_word_count(w); i++) {
        const bool is_pointer = c->meanings[w[i]].pointer != NULL;
        for (uint32_t cell = 0; !is_pointer && cell < gn_cells_of(c, w[i]); cell++)
            begins = OP2(BOTH, begins, OP1(NOT, is_beyond(b, gn_value(c, w[i])[cell], largest)));
    }
    const bool squares = gn_opcode(w) == SpvOpExtInst && gn_cells_of(c, w[5]) > 1 &&
                         (w[4] == GLSLstd450Length || w[4] == GLSLstd450Distance);
    for (uint32_t i = 0; i < gn_cells_of(c, w[2]); i++)
        result[i] =
            FAULT_IF(OP2(BOTH, begins, is_beyond(b, result[i], squares ? sqrtf(largest) : largest)),
                     result[i], NOTE, "it passes 65504, where mediump overflows on phones");
}
