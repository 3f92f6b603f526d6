// The built-ins that count, move and pack bits. They are rare, so they are formulas over the
// common operations, and no algebra has to know them.
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

static const uint32_t alternating[] = {0x55555555, 0x33333333, 0x0f0f0f0f, 0x00ff00ff, 0x0000ffff};

static gn_ref count_bits(gn_builder *b, gn_ref x)
{
    for (int i = 0; i < 5; i++)
        x = OP2(IADD, IMM(AND, x, alternating[i]), IMM(AND, IMM(SHR, x, 1 << i), alternating[i]));
    return x;
}

static gn_ref reverse_bits(gn_builder *b, gn_ref x)
{
    for (int i = 0; i < 5; i++)
        x = OP2(OR, IMM(SHL, IMM(AND, x, alternating[i]), 1 << i),
                IMM(AND, IMM(SHR, x, 1 << i), alternating[i]));
    return x;
}

static gn_ref highest_bit(gn_builder *b, gn_ref x)
{
    for (int i = 0; i < 5; i++)
        x = OP2(OR, x, IMM(SHR, x, 1 << i));
    return IMM(ISUB, count_bits(b, x), 1);
}

static gn_ref check_field(gn_builder *b, gn_ref value, gn_ref offset, gn_ref count)
{
    gn_ref outside = OP2(EITHER, IMM(SLESS, OP2(OR, offset, count), 0),
                         OP2(ULESS, INT(32), OP2(IADD, offset, count)));
    return UNDEFINED_IF(outside, value, "the field is not within 32 bits");
}

static gn_ref extract_field(gn_builder *b, gn_op shift, gn_ref x, gn_ref offset, gn_ref count)
{
    gn_ref spare = OP2(ISUB, INT(32), count);
    gn_ref field = gn_op2(b, shift, OP2(SHL, x, OP2(ISUB, spare, offset)), spare);
    return check_field(b, SELECT(IMM(IEQUAL, count, 0), INT(0), field), offset, count);
}

static gn_ref insert_field(gn_builder *b, const gn_ref *x)
{
    gn_ref mask = OP2(SHL, extract_field(b, GN_OP_SHR, INT(~0u), INT(0), x[3]), x[2]);
    gn_ref merged = OP2(XOR, x[0], OP2(AND, OP2(XOR, x[0], OP2(SHL, x[1], x[2])), mask));
    return check_field(b, merged, x[2], x[3]);
}

static gn_ref high_product(gn_builder *b, gn_ref x, gn_ref y, bool is_signed)
{
    gn_ref x0 = IMM(AND, x, 0xffff), x1 = IMM(SHR, x, 16);
    gn_ref y0 = IMM(AND, y, 0xffff), y1 = IMM(SHR, y, 16);
    gn_ref middle = OP2(IADD, OP2(IMUL, x1, y0), IMM(SHR, OP2(IMUL, x0, y0), 16));
    gn_ref other = OP2(IADD, OP2(IMUL, x0, y1), IMM(AND, middle, 0xffff));
    gn_ref high =
        OP2(IADD, OP2(IMUL, x1, y1), OP2(IADD, IMM(SHR, middle, 16), IMM(SHR, other, 16)));
    gn_ref excess = OP2(IADD, OP2(AND, IMM(SAR, x, 31), y), OP2(AND, IMM(SAR, y, 31), x));
    return is_signed ? OP2(ISUB, high, excess) : high;
}

// Those with two results give the second in `*second`.
static gn_ref apply_bits(gn_builder *b, SpvOp op, const gn_ref *x, gn_ref *second)
{
    switch (op) {
    case SpvOpBitCount: return count_bits(b, x[0]);
    case SpvOpBitReverse: return reverse_bits(b, x[0]);
    case SpvOpBitFieldInsert: return insert_field(b, x);
    case SpvOpBitFieldSExtract: return extract_field(b, GN_OP_SAR, x[0], x[1], x[2]);
    case SpvOpBitFieldUExtract: return extract_field(b, GN_OP_SHR, x[0], x[1], x[2]);
    case SpvOpIAddCarry:
        *second = SELECT(OP2(ULESS, OP2(IADD, x[0], x[1]), x[0]), INT(1), INT(0));
        return OP2(IADD, x[0], x[1]);
    case SpvOpISubBorrow:
        *second = SELECT(OP2(ULESS, x[0], x[1]), INT(1), INT(0));
        return OP2(ISUB, x[0], x[1]);
    default:
        *second = high_product(b, x[0], x[1], op == SpvOpSMulExtended);
        return OP2(IMUL, x[0], x[1]);
    }
}

bool gn_lower_bits(gn_lowerer *c, gn_words w, gn_ref *result)
{
    SpvOp op = gn_opcode(w);
    if (!(op >= SpvOpIAddCarry && op <= SpvOpSMulExtended) &&
        !(op >= SpvOpBitFieldInsert && op <= SpvOpBitCount))
        return false;
    c->b->origin.operation = op == SpvOpBitFieldInsert ? "bitfieldInsert" : "bitfieldExtract";
    for (uint32_t i = 0, count = gn_cells_of(c, w[3]); i < count; i++) {
        gn_ref x[4] = {0};
        gn_components(c, w + 3, gn_word_count(w) - 3, i, x);
        result[i] = apply_bits(c->b, op, x, &result[count + i]);
    }
    return true;
}

// Floats

static gn_ref power_of_two(gn_builder *b, gn_ref exponent)
{
    return OP1(FROM_BITS, IMM(SHL, IMM(IADD, exponent, 127), 23));
}

static gn_ref load_exponent(gn_builder *b, gn_ref x, gn_ref exponent)
{
    exponent = IMM(SMIN, IMM(SMAX, exponent, -252), 254);
    gn_ref half = IMM(SAR, exponent, 1);
    return MUL(MUL(x, power_of_two(b, half)), power_of_two(b, OP2(ISUB, exponent, half)));
}

static gn_ref split_exponent(gn_builder *b, gn_ref x, gn_ref *exponent)
{
    gn_ref tiny = LESS(OP1(ABS, x), REAL(0x1p-126f)), zero = OP2(EQUAL, x, REAL(0));
    gn_ref bits = OP1(TO_BITS, SELECT(tiny, MUL(x, REAL(0x1p24f)), x));
    gn_ref bias = SELECT(tiny, INT(126 + 24), INT(126));
    *exponent = SELECT(zero, INT(0), OP2(ISUB, IMM(AND, IMM(SHR, bits, 23), 0xff), bias));
    return load_exponent(b, x, OP2(ISUB, INT(0), *exponent)); // Exact, and has a derivative.
}

static gn_ref to_half(gn_builder *b, gn_ref x)
{
    gn_ref size = OP1(ABS, x), bits = OP1(TO_BITS, size);
    gn_ref to_even = IMM(AND, IMM(SHR, bits, 13), 1);
    gn_ref half = IMM(SHR, OP2(IADD, IMM(IADD, bits, 0xfff - (112u << 23)), to_even), 13);
    gn_ref subnormal = OP1(TO_INT, OP1(ROUND, MUL(size, REAL(0x1p24f))));
    half = SELECT(LESS(size, REAL(0x1p-14f)), subnormal, IMM(SMIN, half, 0x7c00));
    half = OP2(OR, half, IMM(AND, IMM(SHR, OP1(TO_BITS, x), 16), 0x8000));
    return SELECT(OP1(IS_NAN, x), INT(0x7e00), half);
}

static gn_ref from_half(gn_builder *b, gn_ref half)
{
    gn_ref bits =
        OP2(OR, IMM(SHL, IMM(AND, half, 0x7fff), 13), IMM(SHL, IMM(AND, half, 0x8000), 16));
    return SELECT(IMM(IEQUAL, IMM(AND, half, 0x7c00), 0x7c00),
                  OP1(FROM_BITS, IMM(OR, bits, 0x7f800000)),
                  MUL(OP1(FROM_BITS, bits), REAL(0x1p112f)));
}

typedef struct packing {
    uint32_t pack, unpack, width;
    float scale; // 0 for half floats.
    bool is_signed;
} packing;

static const packing packings[] = {
    {GLSLstd450PackSnorm4x8, GLSLstd450UnpackSnorm4x8, 8, 127, true},
    {GLSLstd450PackUnorm4x8, GLSLstd450UnpackUnorm4x8, 8, 255},
    {GLSLstd450PackSnorm2x16, GLSLstd450UnpackSnorm2x16, 16, 32767, true},
    {GLSLstd450PackUnorm2x16, GLSLstd450UnpackUnorm2x16, 16, 65535},
    {GLSLstd450PackHalf2x16, GLSLstd450UnpackHalf2x16, 16},
};

static gn_ref pack(gn_builder *b, const packing *p, const gn_ref *x)
{
    gn_ref word = INT(0);
    for (uint32_t i = 0; i < 32 / p->width; i++) {
        gn_ref unit = CLAMP_TO(x[i], REAL(p->is_signed ? -1 : 0), REAL(1));
        gn_ref field =
            p->scale ? OP1(TO_INT, OP1(ROUND, MUL(unit, REAL(p->scale)))) : to_half(b, x[i]);
        word = OP2(OR, word, IMM(SHL, IMM(AND, field, (1u << p->width) - 1), i * p->width));
    }
    return word;
}

static void unpack(gn_builder *b, const packing *p, gn_ref word, gn_ref *result)
{
    for (uint32_t i = 0; i < 32 / p->width; i++) {
        gn_ref field = extract_field(b, p->is_signed ? GN_OP_SAR : GN_OP_SHR, word,
                                     INT(i * p->width), INT(p->width));
        result[i] = p->scale ? OP2(MAX, DIV(OP1(FROM_INT, field), REAL(p->scale)), REAL(-1))
                             : from_half(b, field);
    }
}

bool gn_lower_packing(gn_lowerer *c, gn_words w, gn_ref *result)
{
    gn_builder *b = c->b;
    const gn_ref *x = gn_value(c, w[5]);
    b->origin.operation = w[4] == GLSLstd450Ldexp ? "ldexp" : "unpack";
    for (const packing *p = packings; p < packings + G_N_ELEMENTS(packings); p++) {
        if (w[4] == p->pack)
            *result = pack(b, p, x);
        else if (w[4] == p->unpack)
            unpack(b, p, *x, result);
        else
            continue;
        return true;
    }
    for (uint32_t i = 0, count = gn_cells_of(c, w[5]); i < count; i++) {
        switch (w[4]) {
        case GLSLstd450FindILsb:
            result[i] = highest_bit(b, OP2(AND, x[i], OP2(ISUB, INT(0), x[i])));
            break;
        case GLSLstd450FindSMsb:
            result[i] = highest_bit(b, OP2(XOR, x[i], IMM(SAR, x[i], 31)));
            break;
        case GLSLstd450FindUMsb: result[i] = highest_bit(b, x[i]); break;
        case GLSLstd450Ldexp: result[i] = load_exponent(b, x[i], gn_value(c, w[6])[i]); break;
        case GLSLstd450FrexpStruct: result[i] = split_exponent(b, x[i], &result[count + i]); break;
        default: return false;
        }
    }
    return true;
}
