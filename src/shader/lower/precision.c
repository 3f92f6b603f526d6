// Which values a phone would compute in 16 bits. We compute all in 32, and check notes where that
// hides an overflow. glslang drops precision from desktop GLSL, so variables are known by name.
#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

#define LARGEST 65504.0f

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

// The words of the values that an instruction takes its precision from.
typedef struct sources {
    uint32_t first, end;
} sources;

static sources sources_of(gn_words w)
{
    switch (gn_opcode(w)) {
    case SpvOpLoad:
    case SpvOpAccessChain:
    case SpvOpVectorShuffle:
    case SpvOpCompositeExtract: return (sources){3, 4};
    case SpvOpCompositeConstruct: return (sources){3, gn_word_count(w)};
    default: return (sources){first_operand(w), first_operand(w) ? gn_word_count(w) : 0};
    }
}

gn_precision gn_precision_of(const gn_module *m, gn_words w)
{
    const SpvOp op = gn_opcode(w);
    if (op == SpvOpVariable || op == SpvOpFunctionParameter || op == SpvOpFunctionCall)
        return precision_of_name(m, &m->ids[w[op == SpvOpFunctionCall ? 3 : 2]]);
    gn_precision highest = GN_PRECISION_NONE;
    for (sources s = sources_of(w); s.first < s.end; s.first++)
        highest = MAX(highest, m->ids[w[s.first]].precision);
    return highest;
}

static gn_ref is_beyond(gn_builder *b, gn_ref x, float limit)
{
    return LESS(REAL(limit), OP1(ABS, x));
}

// Whether the mediump values in an expression are all in range. `budget` bounds the search.
static gn_ref starts_in_range(gn_lowerer *c, gn_words w, int *budget)
{
    gn_builder *b = c->b;
    gn_ref all = gn_bool(b, true);
    for (sources s = sources_of(w); s.first < s.end && (*budget)-- > 0; s.first++) {
        const uint32_t source = w[s.first];
        const gn_spv_id *id = &c->module->ids[source];
        if (c->meanings[source].pointer || gn_type_of(c->module, source)->kind != 'f')
            continue;
        if (id->precision == GN_PRECISION_HIGH)
            all = OP2(BOTH, all, starts_in_range(c, id->def, budget));
        for (uint32_t i = 0; id->precision == GN_PRECISION_MEDIUM && i < gn_cells_of(c, source);
             i++)
            all = OP2(BOTH, all, OP1(NOT, is_beyond(b, gn_value(c, source)[i], LARGEST)));
    }
    return all;
}

static void note_overflow(gn_lowerer *c, gn_words w, float limit, gn_ref *values)
{
    gn_builder *b = c->b;
    const gn_ref begins = starts_in_range(c, w, &(int){64});
    for (uint32_t i = 0; i < gn_cells_of(c, w[2]); i++)
        values[i] = FAULT_IF(OP2(BOTH, begins, is_beyond(b, values[i], limit)), values[i], NOTE,
                             "it passes 65504, where mediump overflows on phones");
}

static bool is_checked_float(const gn_lowerer *c, uint32_t id, gn_precision precision)
{
    return c->how->checking && c->module->ids[id].precision == precision &&
           gn_type_of(c->module, id)->kind == 'f';
}

void gn_check_precision(gn_lowerer *c, gn_words w, gn_ref *result)
{
    if (!first_operand(w) || !is_checked_float(c, w[2], GN_PRECISION_MEDIUM))
        return;
    const bool squares = gn_opcode(w) == SpvOpExtInst && gn_cells_of(c, w[5]) > 1 &&
                         (w[4] == GLSLstd450Length || w[4] == GLSLstd450Distance);
    note_overflow(c, w, squares ? sqrtf(LARGEST) : LARGEST, result);
}

gn_ref *gn_check_narrowing(gn_lowerer *c, uint32_t pointer, uint32_t value)
{
    if (!is_checked_float(c, pointer, GN_PRECISION_MEDIUM) ||
        !is_checked_float(c, value, GN_PRECISION_HIGH))
        return NULL;
    gn_ref *values = g_memdup2(gn_value(c, value), gn_cells_of(c, value) * sizeof *values);
    c->b->origin.operation = "=";
    note_overflow(c, c->module->ids[value].def, LARGEST, values);
    return values;
}
