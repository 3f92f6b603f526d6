// SPIR-V's operations on values, a scalar at a time.
#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

bool gn_check_type(gn_lowerer *c, uint32_t id)
{
    const gn_spv_id *type = gn_type_of(c->module, id);
    if (type->unsupported)
        gn_builder_fail(c->b, GN_ERROR_UNSUPPORTED, "%s is not supported", type->unsupported);
    if (type->cells > GN_MAX_CELLS)
        gn_builder_fail(c->b, GN_ERROR_LIMIT, "%s is too large: a value holds at most %d numbers",
                        type->name, GN_MAX_CELLS);
    return !c->b->failed;
}

gn_ref *gn_define(gn_lowerer *c, uint32_t id)
{
    if (!gn_check_type(c, id) || !gn_builder_spend(c->b, 2 * (size_t)gn_cells_of(c, id)))
        return NULL;
    if (!c->meanings[id].cells)
        c->meanings[id].cells = g_new0(gn_ref, gn_cells_of(c, id) + 1);
    return c->meanings[id].cells;
}

// A value that has not been defined is a constant.
const gn_ref *gn_value(gn_lowerer *c, uint32_t id)
{
    static gn_ref nothing[GN_MAX_CELLS + 1]; // Never written; not const, to take no room on disk.
    if (c->meanings[id].cells)
        return c->meanings[id].cells;
    gn_ref *cells = gn_define(c, id);
    if (!cells)
        return nothing;
    g_autofree char *kinds = gn_type_kinds(c->module, c->module->ids[id].type);
    gn_constant_bits(c->module, id, cells);
    for (uint32_t i = 0; kinds[i]; i++)
        cells[i] = gn_const(c->b, gn_type_of_kind(kinds[i]), cells[i]);
    return cells;
}

gn_ref gn_clamp_index(gn_builder *b, gn_ref index, uint32_t count)
{
    gn_ref clamped = IMM(SMIN, IMM(SMAX, index, 0), count - 1);
    return FAULT_IF(OP1(NOT, IMM(ULESS, index, count)), clamped, INDEX,
                    "the index is out of range");
}

gn_ref gn_choose(gn_builder *b, const gn_ref *values, uint32_t count, gn_ref index)
{
    gn_ref chosen = values[0];
    for (uint32_t i = count > 1; i < count; i++) // A lone element depends on its index too.
        chosen = gn_select_at(b, index, i, values[i], chosen);
    return chosen;
}

gn_ref gn_dot(gn_builder *b, const gn_ref *x, size_t stride, const gn_ref *y, uint32_t count)
{
    gn_ref sum = MUL(x[0], y[0]);
    for (uint32_t i = 1; i < count; i++)
        sum = ADD(sum, MUL(x[i * stride], y[i]));
    return sum;
}

gn_ref gn_slope(gn_builder *b, uint32_t axis, gn_ref x)
{
    gn_op op = GN_OP_DPDX + axis;
    gn_ref slope = gn_op1(b, op, x);
    if (!b->params.checking || gn_node_at(b, x)->hoisted)
        return slope;
    // The pixel's own coordinate has a slope of 1, wherever the neighbour is there.
    gn_ref step = gn_op1(b, op, gn_input(b, GN_OP_VARYING, GN_FLOAT, GN_VARYING_X + axis));
    return FAULT_IF(OP2(EQUAL, step, REAL(0)), slope, NOTE,
                    "the next pixel has discarded or taken another branch, where GLSL leaves a "
                    "derivative undefined");
}

// Operations on each component

typedef struct simple_op {
    const char *spelling;
    gn_op op;
    bool swapped, negated;
} simple_op;

static const simple_op simple_ops[] = {
    [SpvOpFAdd] = {"+", GN_OP_ADD},
    [SpvOpFSub] = {"-", GN_OP_SUB},
    [SpvOpFMul] = {"*", GN_OP_MUL},
    [SpvOpVectorTimesScalar] = {"*", GN_OP_MUL},
    [SpvOpMatrixTimesScalar] = {"*", GN_OP_MUL},
    [SpvOpFDiv] = {"/", GN_OP_DIV},
    [SpvOpFMod] = {"mod", GN_OP_MOD},
    [SpvOpFNegate] = {"-", GN_OP_NEG},
    [SpvOpIAdd] = {"+", GN_OP_IADD},
    [SpvOpISub] = {"-", GN_OP_ISUB},
    [SpvOpIMul] = {"*", GN_OP_IMUL},
    [SpvOpBitwiseAnd] = {"&", GN_OP_AND},
    [SpvOpBitwiseOr] = {"|", GN_OP_OR},
    [SpvOpBitwiseXor] = {"^", GN_OP_XOR},
    [SpvOpConvertSToF] = {"float", GN_OP_FROM_INT},
    [SpvOpConvertUToF] = {"float", GN_OP_FROM_UINT},
    [SpvOpIsNan] = {"isnan", GN_OP_IS_NAN},
    [SpvOpIsInf] = {"isinf", GN_OP_IS_INF},
    [SpvOpLogicalAnd] = {"&&", GN_OP_BOTH},
    [SpvOpLogicalOr] = {"||", GN_OP_EITHER},
    [SpvOpLogicalNot] = {"!", GN_OP_NOT},
    [SpvOpSelect] = {"?:", GN_OP_SELECT},
    [SpvOpIEqual] = {"==", GN_OP_IEQUAL},
    [SpvOpINotEqual] = {"!=", GN_OP_IEQUAL, .negated = true},
    [SpvOpSLessThan] = {"<", GN_OP_SLESS},
    [SpvOpSGreaterThan] = {">", GN_OP_SLESS, .swapped = true},
    [SpvOpSLessThanEqual] = {"<=", GN_OP_SLESS, .swapped = true, .negated = true},
    [SpvOpSGreaterThanEqual] = {">=", GN_OP_SLESS, .negated = true},
    [SpvOpULessThan] = {"<", GN_OP_ULESS},
    [SpvOpUGreaterThan] = {">", GN_OP_ULESS, .swapped = true},
    [SpvOpULessThanEqual] = {"<=", GN_OP_ULESS, .swapped = true, .negated = true},
    [SpvOpUGreaterThanEqual] = {">=", GN_OP_ULESS, .negated = true},
    [SpvOpFOrdEqual] = {"==", GN_OP_EQUAL},
    [SpvOpFOrdNotEqual] = {"!=", GN_OP_EQUAL, .negated = true},
    [SpvOpFUnordNotEqual] = {"!=", GN_OP_EQUAL, .negated = true},
    [SpvOpFOrdLessThan] = {"<", GN_OP_LESS},
    [SpvOpFOrdGreaterThan] = {">", GN_OP_LESS, .swapped = true},
    [SpvOpFOrdLessThanEqual] = {"<=", GN_OP_LESS_EQUAL},
    [SpvOpFOrdGreaterThanEqual] = {">=", GN_OP_LESS_EQUAL, .swapped = true},
};

static gn_ref apply_simple(gn_builder *b, const simple_op *simple, const gn_ref *x)
{
    b->origin.operation = simple->spelling;
    gn_ref result = simple->op == GN_OP_EQUAL && x[0] == x[1]
                        ? OP1(NOT, OP1(IS_NAN, x[0])) // So that checking sees a guard.
                        : gn_op3(b, simple->op, x[simple->swapped], x[!simple->swapped], x[2]);
    return simple->negated ? OP1(NOT, result) : result;
}

static gn_ref divide(gn_builder *b, gn_op op, gn_ref x, gn_ref y, bool remainder)
{
    b->origin.operation = remainder ? "%" : "/";
    gn_ref result = gn_op2(b, op, x, y);
    if (remainder)
        result = OP2(ISUB, x, OP2(IMUL, result, y));
    if (remainder && op == GN_OP_SDIV)
        result = UNDEFINED_IF(IMM(SLESS, OP2(OR, x, y), 0), result, "an operand is negative");
    return UNDEFINED_IF(IMM(IEQUAL, y, 0), result, "integer division by zero");
}

static gn_ref shift(gn_builder *b, gn_op op, gn_ref x, gn_ref y)
{
    b->origin.operation = op == GN_OP_SHL ? "<<" : ">>";
    return UNDEFINED_IF(OP2(ULESS, INT(31), y), gn_op2(b, op, x, y),
                        "the shift is not from 0 to 31");
}

static gn_ref to_int(gn_builder *b, gn_ref x)
{
    b->origin.operation = "int";
    return UNDEFINED_IF(OP2(EITHER, LESS(x, REAL(-0x1p31f)), OP2(LESS_EQUAL, REAL(0x1p31f), x)),
                        OP1(TO_INT, x), "the number does not fit an int");
}

// A negative number wraps, which hashes of negative coordinates count on.
static gn_ref to_uint(gn_builder *b, gn_ref x)
{
    b->origin.operation = "uint";
    gn_ref high = OP2(LESS_EQUAL, REAL(0x1p31f), x);
    gn_ref low_bits = OP1(TO_INT, SELECT(high, SUB(x, REAL(0x1p31f)), x));
    gn_ref outside = OP2(EITHER, OP2(LESS_EQUAL, x, REAL(-1)), OP2(LESS_EQUAL, REAL(0x1p32f), x));
    return UNDEFINED_IF(outside, OP2(OR, low_bits, SELECT(high, INT(1u << 31), INT(0))),
                        "the number does not fit a uint");
}

static gn_ref cast_bits(gn_builder *b, gn_ref x, char kind)
{
    b->origin.operation = "intBitsToFloat";
    if ((gn_node_at(b, x)->type == GN_FLOAT) == (kind == 'f'))
        return x;
    return kind == 'f' ? OP1(FROM_BITS, x) : OP1(TO_BITS, x);
}

static bool lower_component(gn_builder *b, SpvOp op, char kind, const gn_ref *x, gn_ref *result)
{
    switch (op) {
    case SpvOpSNegate: *result = OP2(ISUB, INT(0), x[0]); break;
    case SpvOpNot: *result = IMM(XOR, x[0], ~0u); break;
    case SpvOpSDiv: *result = divide(b, GN_OP_SDIV, x[0], x[1], false); break;
    case SpvOpUDiv: *result = divide(b, GN_OP_UDIV, x[0], x[1], false); break;
    case SpvOpSRem:
    case SpvOpSMod: *result = divide(b, GN_OP_SDIV, x[0], x[1], true); break;
    case SpvOpUMod: *result = divide(b, GN_OP_UDIV, x[0], x[1], true); break;
    case SpvOpShiftLeftLogical: *result = shift(b, GN_OP_SHL, x[0], x[1]); break;
    case SpvOpShiftRightLogical: *result = shift(b, GN_OP_SHR, x[0], x[1]); break;
    case SpvOpShiftRightArithmetic: *result = shift(b, GN_OP_SAR, x[0], x[1]); break;
    case SpvOpConvertFToS: *result = to_int(b, x[0]); break;
    case SpvOpConvertFToU: *result = to_uint(b, x[0]); break;
    case SpvOpBitcast: *result = cast_bits(b, x[0], kind); break;
    case SpvOpLogicalEqual: *result = SELECT(x[0], x[1], OP1(NOT, x[1])); break;
    case SpvOpLogicalNotEqual: *result = SELECT(x[0], OP1(NOT, x[1]), x[1]); break;
    case SpvOpCopyObject:
    case SpvOpImage:
    case SpvOpSampledImage: *result = x[0]; break;
    case SpvOpDPdx:
    case SpvOpDPdxFine:
    case SpvOpDPdxCoarse:
        b->origin.operation = "dFdx";
        *result = gn_slope(b, 0, x[0]);
        break;
    case SpvOpDPdy:
    case SpvOpDPdyFine:
    case SpvOpDPdyCoarse:
        b->origin.operation = "dFdy";
        *result = gn_slope(b, 1, x[0]);
        break;
    case SpvOpFwidth:
    case SpvOpFwidthFine:
    case SpvOpFwidthCoarse:
        b->origin.operation = "fwidth";
        *result = ADD(OP1(ABS, gn_slope(b, 0, x[0])), OP1(ABS, gn_slope(b, 1, x[0])));
        break;
    default:
        if (op >= G_N_ELEMENTS(simple_ops) || !simple_ops[op].spelling)
            return false;
        *result = apply_simple(b, &simple_ops[op], x);
    }
    return true;
}

void gn_components(gn_lowerer *c, gn_words operands, uint32_t count, uint32_t index, gn_ref *x)
{
    for (uint32_t i = 0; i < count; i++)
        x[i] = gn_value(c, operands[i])[gn_cells_of(c, operands[i]) > index ? index : 0];
}

static bool lower_each(gn_lowerer *c, gn_words w, gn_ref *result)
{
    SpvOp op = gn_opcode(w);
    bool only_values = op == SpvOpCopyObject || op == SpvOpSampledImage || op == SpvOpImage ||
                       (op >= SpvOpConvertFToU && op <= SpvOpFwidthCoarse);
    uint32_t count = gn_word_count(w) - 3;
    if (!only_values || count > 3)
        return false;
    for (uint32_t i = 0; i < gn_cells_of(c, w[2]); i++) {
        gn_ref x[3] = {0};
        gn_components(c, w + 3, count, i, x);
        if (!lower_component(c->b, op, gn_type_of(c->module, w[2])->kind, x, &result[i]))
            return false;
    }
    return true;
}

// Vectors and matrices

// A vector on the left is a row, and on the right a column.
static void multiply(gn_lowerer *c, gn_words w, gn_ref *result)
{
    const gn_ref *left = gn_value(c, w[3]), *right = gn_value(c, w[4]);
    SpvOp op = gn_opcode(w);
    uint32_t inner = op == SpvOpOuterProduct ? 1 : gn_type_of(c->module, w[3])->elements;
    uint32_t rows = gn_cells_of(c, w[3]) / inner;
    c->b->origin.operation = op == SpvOpDot            ? "dot"
                             : op == SpvOpOuterProduct ? "outerProduct"
                                                       : "*";
    for (uint32_t i = 0; i < gn_cells_of(c, w[2]); i++)
        result[i] = gn_dot(c->b, left + i % rows, rows, right + i / rows * inner, inner);
}

static uint32_t part_offset(const gn_lowerer *c, uint32_t whole, gn_words indices, gn_words end)
{
    uint32_t cell = 0;
    for (uint32_t type = c->module->ids[whole].type; indices < end; indices++)
        type = gn_type_part(c->module, type, *indices, &cell);
    return cell;
}

static gn_ref *copy_value(gn_lowerer *c, gn_ref *to, uint32_t id)
{
    memcpy(to, gn_value(c, id), gn_cells_of(c, id) * sizeof *to);
    return to + gn_cells_of(c, id);
}

static bool lower_rearrangement(gn_lowerer *c, gn_words w, gn_ref *result)
{
    gn_builder *b = c->b;
    uint32_t cells = gn_cells_of(c, w[2]), given = gn_cells_of(c, w[3]);
    const gn_ref *x = gn_value(c, w[3]);
    switch (gn_opcode(w)) {
    case SpvOpCompositeConstruct:
        for (uint32_t i = 3; i < gn_word_count(w); i++)
            result = copy_value(c, result, w[i]);
        return true;
    case SpvOpCompositeExtract:
        memcpy(result, x + part_offset(c, w[3], w + 4, gn_next(w)), cells * sizeof *x);
        return true;
    case SpvOpCompositeInsert:
        copy_value(c, result, w[4]);
        copy_value(c, result + part_offset(c, w[4], w + 5, gn_next(w)), w[3]);
        return true;
    case SpvOpVectorShuffle:
        for (uint32_t i = 0; i < cells; i++)
            result[i] = w[5 + i] < given ? x[w[5 + i]] : gn_value(c, w[4])[w[5 + i] - given];
        return true;
    case SpvOpVectorExtractDynamic:
        b->origin.operation = "[]";
        *result = gn_choose(b, x, given, gn_clamp_index(b, *gn_value(c, w[4]), given));
        return true;
    case SpvOpTranspose:
        for (uint32_t i = 0, rows = gn_type_of(c->module, w[3])->elements; i < cells; i++)
            result[i] = x[i % rows * (cells / rows) + i / rows];
        return true;
    case SpvOpAny:
    case SpvOpAll:
        *result = x[0];
        for (uint32_t i = 1; i < given; i++)
            *result =
                gn_op2(b, gn_opcode(w) == SpvOpAny ? GN_OP_EITHER : GN_OP_BOTH, *result, x[i]);
        return true;
    default: return false;
    }
}

static bool lower_value(gn_lowerer *c, gn_words w, gn_ref *result)
{
    switch (gn_opcode(w)) {
    case SpvOpLoad: gn_load_from(c, w[3], result); return true;
    case SpvOpExtInst: return gn_lower_builtin(c, w, result);
    case SpvOpUndef:
        c->b->origin.operation = "return"; // It is missing.
        for (uint32_t i = 0; i < gn_cells_of(c, w[2]); i++)
            result[i] = gn_read(c->b, gn_cell_get(c->b, c->result_cell + i), 0);
        return true;
    case SpvOpDot:
    case SpvOpVectorTimesMatrix:
    case SpvOpMatrixTimesVector:
    case SpvOpMatrixTimesMatrix:
    case SpvOpOuterProduct: multiply(c, w, result); return true;
    default:
        return gn_word_count(w) > 3 &&
               (lower_rearrangement(c, w, result) || gn_lower_texture(c, w, result) ||
                gn_lower_bits(c, w, result) || lower_each(c, w, result));
    }
}

static bool loads_unset(const gn_module *m, gn_words w)
{
    return gn_opcode(w) == SpvOpLoad && m->ids[w[3]].is_unset;
}

static void lower_store(gn_lowerer *c, gn_words w)
{
    if (!loads_unset(c->module, c->module->ids[w[2]].def)) {
        g_autofree gn_ref *narrowed = gn_check_narrowing(c, w[1], w[2]);
        gn_store_to(c, w[1], narrowed ? narrowed : gn_value(c, w[2]));
    } else if (gn_builder_spend(c->b, 4 * (size_t)gn_cells_of(c, w[1]))) {
        gn_make_unset(c, w[1]);
    }
}

void gn_lower_operation(gn_lowerer *c, gn_words w)
{
    const gn_module *m = c->module;
    switch (gn_opcode(w)) {
    case SpvOpVariable:
        gn_declare(c, w[2], gn_word_count(w) > 4 ? gn_value(c, w[4]) : NULL);
        return;
    case SpvOpAccessChain: gn_access(c, w); return;
    case SpvOpStore: lower_store(c, w); return;
    default: break;
    }
    bool has_value = gn_word_count(w) > 2 && w[2] < m->id_count && m->ids[w[2]].def == w;
    gn_ref *result = has_value && !loads_unset(m, w) ? gn_define(c, w[2]) : NULL;
    if (!has_value || (result && !lower_value(c, w, result)))
        gn_builder_fail(c->b, GN_ERROR_UNSUPPORTED,
                        "this line uses a feature that is not supported (SPIR-V opcode %d)",
                        gn_opcode(w));
    else if (result)
        gn_check_precision(c, w, result);
}
