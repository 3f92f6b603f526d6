// The built-in functions, each by the formula that the GLSL specification gives for it.
#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

static const struct {
    const char *name;
    gn_op op; // GN_OP_NOP if it takes more than one.
} builtins[GLSLstd450Count] = {
#define DIRECT(builtin, name, op) [GLSLstd450##builtin] = {name, GN_OP_##op}
#define FORMULA(builtin, name)    DIRECT(builtin, name, NOP)
    DIRECT(Round, "round", ROUND),
    DIRECT(RoundEven, "roundEven", ROUND),
    DIRECT(Trunc, "trunc", TRUNC),
    DIRECT(FAbs, "abs", ABS),
    DIRECT(FSign, "sign", SIGN),
    DIRECT(Floor, "floor", FLOOR),
    DIRECT(Ceil, "ceil", CEIL),
    FORMULA(Fract, "fract"),
    DIRECT(Sin, "sin", SIN),
    DIRECT(Cos, "cos", COS),
    DIRECT(Tan, "tan", TAN),
    DIRECT(Asin, "asin", ASIN),
    DIRECT(Acos, "acos", ACOS),
    DIRECT(Sinh, "sinh", SINH),
    DIRECT(Cosh, "cosh", COSH),
    DIRECT(Asinh, "asinh", ASINH),
    DIRECT(Acosh, "acosh", ACOSH),
    DIRECT(Atanh, "atanh", ATANH),
    DIRECT(Exp, "exp", EXP),
    DIRECT(Log, "log", LOG),
    DIRECT(Exp2, "exp2", EXP2),
    DIRECT(Log2, "log2", LOG2),
    DIRECT(Sqrt, "sqrt", SQRT),
    DIRECT(FMin, "min", MIN),
    DIRECT(FMax, "max", MAX),
    DIRECT(SMin, "min", SMIN),
    DIRECT(SMax, "max", SMAX),
    DIRECT(FMix, "mix", MIX),
    DIRECT(Step, "step", STEP),
    FORMULA(SAbs, "abs"),
    FORMULA(SSign, "sign"),
    FORMULA(UMin, "min"),
    FORMULA(UMax, "max"),
    FORMULA(FClamp, "clamp"),
    FORMULA(SClamp, "clamp"),
    FORMULA(UClamp, "clamp"),
    FORMULA(Radians, "radians"),
    FORMULA(Degrees, "degrees"),
    FORMULA(Atan, "atan"),
    FORMULA(Atan2, "atan"),
    FORMULA(Tanh, "tanh"),
    FORMULA(Pow, "pow"),
    FORMULA(InverseSqrt, "inversesqrt"),
    FORMULA(SmoothStep, "smoothstep"),
    FORMULA(Fma, "fma"),
    FORMULA(Modf, "modf"),
    FORMULA(ModfStruct, "modf"),
    FORMULA(Length, "length"),
    FORMULA(Distance, "distance"),
    FORMULA(Cross, "cross"),
    FORMULA(Normalize, "normalize"),
    FORMULA(FaceForward, "faceforward"),
    FORMULA(Reflect, "reflect"),
    FORMULA(Refract, "refract"),
    FORMULA(Determinant, "determinant"),
    FORMULA(MatrixInverse, "inverse"),
    FORMULA(InterpolateAtCentroid, "interpolateAtCentroid"),
    FORMULA(InterpolateAtSample, "interpolateAtSample"),
    FORMULA(InterpolateAtOffset, "interpolateAtOffset"),
};

static gn_ref is_zero(gn_builder *b, gn_ref x)
{
    return OP2(EQUAL, x, REAL(0));
}

static gn_ref power(gn_builder *b, gn_ref x, gn_ref y)
{
    gn_ref result = OP2(POW, x, y);
    gn_ref whole = OP2(EQUAL, OP1(FLOOR, y), y); // Any other power of a negative base is a NaN.
    result = UNDEFINED_IF(OP2(BOTH, LESS(x, REAL(0)), whole), result, "the base is negative");
    return UNDEFINED_IF(OP2(BOTH, is_zero(b, x), OP2(LESS_EQUAL, y, REAL(0))), result,
                        "the base is 0 and the exponent is not positive");
}

static gn_ref smooth_step(gn_builder *b, gn_ref low, gn_ref high, gn_ref x)
{
    b->origin.quiet = true;
    gn_ref ratio = DIV(SUB(x, low), SUB(high, low));
    b->origin.quiet = false;
    gn_ref t = CLAMP_TO(ratio, REAL(0), REAL(1));
    gn_ref result = OP1(HERMITE, t);
    result = FAULT_IF(LESS(high, low), result, NOTE,
                      "the edges are reversed, which GLSL leaves undefined");
    return UNDEFINED_IF(OP2(EQUAL, low, high), result, "the edges are equal");
}

// The operation that has computed a value, past the flags on it.
static const gn_node *maker_of(const gn_builder *b, gn_ref x)
{
    const gn_node *node = gn_node_at(b, x);
    return node->op == GN_OP_FLAG || node->op == GN_OP_READ ? maker_of(b, node->from[0]) : node;
}

// A sine times a large constant. The builder puts the constant second.
static bool is_sine_hash(const gn_builder *b, gn_ref x)
{
    const gn_node *product = maker_of(b, x), *wave = maker_of(b, product->from[0]);
    return product->op == GN_OP_MUL && (wave->op == GN_OP_SIN || wave->op == GN_OP_COS) &&
           gn_is_const(b, product->from[1]) &&
           fabsf(gn_float(gn_node_at(b, product->from[1])->imm)) >= 1000;
}

static gn_ref unsigned_min(gn_builder *b, gn_ref x, gn_ref y)
{
    return SELECT(OP2(ULESS, y, x), y, x);
}

static gn_ref unsigned_max(gn_builder *b, gn_ref x, gn_ref y)
{
    return SELECT(OP2(ULESS, x, y), y, x);
}

static gn_ref apply(gn_builder *b, uint32_t builtin, gn_ref x, gn_ref y, gn_ref z)
{
    static const char crossed[] = "the lower limit is above the upper";
    switch (builtin) {
    case GLSLstd450SAbs: return OP2(SMAX, x, OP2(ISUB, INT(0), x));
    case GLSLstd450SSign: return IMM(SMIN, IMM(SMAX, x, -1), 1);
    case GLSLstd450UMin: return unsigned_min(b, x, y);
    case GLSLstd450UMax: return unsigned_max(b, x, y);
    case GLSLstd450FClamp: return UNDEFINED_IF(LESS(z, y), CLAMP_TO(x, y, z), crossed);
    case GLSLstd450SClamp:
        return UNDEFINED_IF(OP2(SLESS, z, y), OP2(SMIN, OP2(SMAX, x, y), z), crossed);
    case GLSLstd450UClamp:
        return UNDEFINED_IF(OP2(ULESS, z, y), unsigned_min(b, unsigned_max(b, x, y), z), crossed);
    case GLSLstd450Radians: return MUL(x, REAL(G_PI / 180));
    case GLSLstd450Degrees: return MUL(x, REAL(180 / G_PI));
    case GLSLstd450Atan: return OP2(ATAN, x, REAL(1));
    case GLSLstd450Atan2:
        return UNDEFINED_IF(OP2(BOTH, is_zero(b, x), is_zero(b, y)), OP2(ATAN, x, y),
                            "both arguments are 0");
    case GLSLstd450Tanh:
        return FAULT_IF(LESS(REAL(44), OP1(ABS, x)), OP1(TANH, x), NOTE,
                        "an argument this large overflows in some drivers");
    case GLSLstd450Fract:
        return FAULT_IF(gn_bool(b, is_sine_hash(b, x)), OP1(FRACT, x), NOTE,
                        "a hash made of a sine differs from GPU to GPU");
    case GLSLstd450Pow: return power(b, x, y);
    case GLSLstd450InverseSqrt: return DIV(REAL(1), OP1(SQRT, x));
    case GLSLstd450SmoothStep: return smooth_step(b, x, y, z);
    case GLSLstd450Fma: return ADD(MUL(x, y), z);
    default: return gn_op3(b, builtins[builtin].op, x, y, z);
    }
}

// Geometry

static gn_ref length(gn_builder *b, const gn_ref *x, uint32_t count)
{
    return count == 1 ? OP1(ABS, *x) : OP1(SQRT, gn_dot(b, x, 1, x, count));
}

static void refract(gn_builder *b, const gn_ref *incident, const gn_ref *normal, gn_ref eta,
                    uint32_t count, gn_ref *result)
{
    gn_ref cosine = gn_dot(b, normal, 1, incident, count);
    gn_ref k = SUB(REAL(1), MUL(MUL(eta, eta), SUB(REAL(1), MUL(cosine, cosine))));
    gn_ref along = ADD(MUL(eta, cosine), OP1(SQRT, k));
    for (uint32_t i = 0; i < count; i++)
        result[i] =
            SELECT(LESS(k, REAL(0)), REAL(0), SUB(MUL(eta, incident[i]), MUL(along, normal[i])));
}

// Of the matrix without the columns and rows in two bit sets, by Laplace's expansion. The builder
// shares the minors that recur.
static gn_ref determinant(gn_builder *b, const gn_ref *m, uint32_t size, uint32_t no_columns,
                          uint32_t no_rows)
{
    uint32_t column = __builtin_ctz(~no_columns), terms = 0;
    gn_ref sum = REAL(1);
    for (uint32_t row = 0; row < size; row++) {
        if (no_rows >> row & 1)
            continue;
        gn_ref term = MUL(m[column * size + row],
                          determinant(b, m, size, no_columns | 1 << column, no_rows | 1 << row));
        sum = !terms ? term : terms % 2 ? SUB(sum, term) : ADD(sum, term);
        terms++;
    }
    return sum;
}

static void invert(gn_builder *b, const gn_ref *m, uint32_t size, gn_ref *result)
{
    gn_ref whole = determinant(b, m, size, 0, 0);
    for (uint32_t column = 0; column < size; column++) {
        for (uint32_t row = 0; row < size; row++) {
            gn_ref minor = determinant(b, m, size, 1 << row, 1 << column);
            result[column * size + row] = DIV((row + column) % 2 ? OP1(NEG, minor) : minor, whole);
        }
    }
}

static bool lower_geometry(gn_lowerer *c, gn_words w, gn_ref *result)
{
    gn_builder *b = c->b;
    uint32_t count = gn_cells_of(c, w[5]), columns = gn_type_of(c->module, w[5])->elements;
    const gn_ref *x = gn_value(c, w[5]), *y = gn_value(c, gn_word_count(w) > 6 ? w[6] : w[5]);
    gn_ref scratch[4] = {0};
    switch (w[4]) {
    case GLSLstd450Length: *result = length(b, x, count); return true;
    case GLSLstd450Distance:
        for (uint32_t i = 0; i < count; i++)
            scratch[i] = SUB(x[i], y[i]);
        *result = length(b, scratch, count);
        return true;
    case GLSLstd450Normalize:
        for (uint32_t i = 0; i < count; i++)
            result[i] = DIV(x[i], length(b, x, count));
        return true;
    case GLSLstd450Cross:
        for (uint32_t i = 0; i < 3; i++)
            result[i] =
                SUB(MUL(x[(i + 1) % 3], y[(i + 2) % 3]), MUL(y[(i + 1) % 3], x[(i + 2) % 3]));
        return true;
    case GLSLstd450FaceForward:
        *scratch = LESS(gn_dot(b, gn_value(c, w[7]), 1, y, count), REAL(0));
        for (uint32_t i = 0; i < count; i++)
            result[i] = SELECT(*scratch, x[i], OP1(NEG, x[i]));
        return true;
    case GLSLstd450Reflect:
        for (uint32_t i = 0; i < count; i++)
            result[i] = SUB(x[i], MUL(MUL(REAL(2), gn_dot(b, y, 1, x, count)), y[i]));
        return true;
    case GLSLstd450Refract: refract(b, x, y, *gn_value(c, w[7]), count, result); return true;
    case GLSLstd450Determinant: *result = determinant(b, x, columns, 0, 0); return true;
    case GLSLstd450MatrixInverse: invert(b, x, columns, result); return true;
    default: return false;
    }
}

// The whole part goes through a pointer, or from newer releases of glslang after the fraction.
static void split_whole(gn_lowerer *c, gn_words w, gn_ref *result)
{
    gn_builder *b = c->b;
    const uint32_t count = gn_cells_of(c, w[5]);
    gn_ref stored[4], *whole = w[4] == GLSLstd450Modf ? stored : result + count;
    const gn_ref *x = gn_value(c, w[5]);
    for (uint32_t i = 0; i < count; i++) {
        whole[i] = OP1(TRUNC, x[i]);
        result[i] = SELECT(OP1(IS_INF, x[i]), REAL(0), SUB(x[i], whole[i]));
    }
    if (whole == stored)
        gn_store_to(c, w[6], whole);
}

static void interpolate(gn_lowerer *c, gn_words w, gn_ref *result)
{
    gn_builder *b = c->b;
    gn_load_from(c, w[5], result);
    for (uint32_t i = 0; w[4] == GLSLstd450InterpolateAtOffset && i < gn_cells_of(c, w[2]); i++) {
        gn_ref slopes[2] = {gn_slope(b, 0, result[i]), gn_slope(b, 1, result[i])};
        result[i] = ADD(result[i], gn_dot(b, slopes, 1, gn_value(c, w[6]), 2));
    }
}

bool gn_lower_builtin(gn_lowerer *c, gn_words w, gn_ref *result)
{
    uint32_t builtin = w[4];
    if (!g_str_equal((const char *)&c->module->ids[w[3]].def[2], "GLSL.std.450"))
        return false;
    if (builtin >= GLSLstd450Count || !builtins[builtin].name)
        return gn_lower_packing(c, w, result);
    c->b->origin.operation = builtins[builtin].name;
    if (builtin == GLSLstd450Modf || builtin == GLSLstd450ModfStruct) {
        split_whole(c, w, result);
    } else if (builtin >= GLSLstd450InterpolateAtCentroid) {
        interpolate(c, w, result);
    } else if (!lower_geometry(c, w, result)) {
        for (uint32_t i = 0; i < gn_cells_of(c, w[2]); i++) {
            gn_ref x[3] = {0};
            gn_components(c, w + 5, gn_word_count(w) - 5, i, x);
            result[i] = apply(c->b, builtin, x[0], x[1], x[2]);
        }
    }
    return true;
}
