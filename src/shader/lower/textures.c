// Texture functions. Projection, offsets and the level of detail are arithmetic in the program, so
// that a sampler is only ever asked for one point at one level.
#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"

typedef struct lookup {
    gn_lowerer *c;
    uint32_t sampler;
    gn_ref at[2];
    gn_ref bias;
    const gn_ref *level, *dx, *dy, *offset; // NULL unless given.
} lookup;

enum { LEVELS = 2 }; // After the width and the height.

static gn_ref extent(const lookup *l, uint32_t which)
{
    return gn_input(l->c->b, GN_OP_INPUT, GN_INT,
                    gn_sampler_input(l->c->module, l->sampler) + which);
}

static gn_ref size_at(const lookup *l, uint32_t axis, gn_ref level)
{
    gn_builder *b = l->c->b;
    return IMM(SMAX, OP2(SHR, extent(l, axis), IMM(SMIN, IMM(SMAX, level, 0), 31)), 1);
}

static void read_operands(lookup *l, gn_words w, gn_words end)
{
    uint32_t given = w < end ? *w++ : 0;
    if (given & SpvImageOperandsBiasMask)
        l->bias = *gn_value(l->c, *w++);
    if (given & SpvImageOperandsLodMask)
        l->level = gn_value(l->c, *w++);
    if (given & SpvImageOperandsGradMask) {
        l->dx = gn_value(l->c, *w++);
        l->dy = gn_value(l->c, *w++);
    }
    if (given & (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask))
        l->offset = gn_value(l->c, *w++);
    if (w < end)
        gn_builder_fail(l->c->b, GN_ERROR_UNSUPPORTED, "this texture function is not supported");
}

static gn_ref level_of_detail(const lookup *l)
{
    gn_builder *b = l->c->b;
    if (l->level)
        return *l->level;
    if (!l->c->how->levels)
        return REAL(0);
    b->origin.quiet = true;
    gn_ref dx[2], dy[2];
    for (uint32_t axis = 0; axis < 2; axis++) {
        gn_ref size = OP1(FROM_INT, extent(l, axis));
        dx[axis] = MUL(l->dx ? l->dx[axis] : gn_slope(b, 0, l->at[axis]), size);
        dy[axis] = MUL(l->dy ? l->dy[axis] : gn_slope(b, 1, l->at[axis]), size);
    }
    gn_ref longest = OP2(MAX, gn_dot(b, dx, 1, dx, 2), gn_dot(b, dy, 1, dy, 2));
    gn_ref level = MUL(OP1(LOG2, OP2(MAX, longest, REAL(0x1p-64f))), REAL(0.5f));
    b->origin.quiet = false;
    return ADD(level, l->bias);
}

static void ask(const lookup *l, gn_op op, gn_ref u, gn_ref v, gn_ref level, gn_ref *texel)
{
    gn_sample(l->c->b, (gn_node){op, .from = {u, v, level}, .imm = l->sampler}, texel);
}

static void apply_offset(lookup *l, gn_ref level)
{
    gn_builder *b = l->c->b;
    gn_ref whole = OP2(SMIN, OP1(TO_INT, level), IMM(ISUB, extent(l, LEVELS), 1));
    for (uint32_t axis = 0; l->offset && axis < 2; axis++)
        l->at[axis] = ADD(l->at[axis], DIV(OP1(FROM_INT, l->offset[axis]),
                                           OP1(FROM_INT, size_at(l, axis, whole))));
}

static void sample(lookup *l, gn_ref *result)
{
    gn_ref level = level_of_detail(l);
    apply_offset(l, level);
    ask(l, GN_OP_SAMPLE, l->at[0], l->at[1], level, result);
}

static void fetch(lookup *l, gn_ref *result)
{
    gn_builder *b = l->c->b;
    gn_ref level = l->level ? *l->level : INT(0);
    for (uint32_t axis = 0; axis < 2; axis++) {
        gn_ref at = OP2(IADD, l->at[axis], l->offset ? l->offset[axis] : INT(0));
        l->at[axis] = FAULT_IF(OP1(NOT, OP2(ULESS, at, size_at(l, axis, level))), at, INDEX,
                               "the texel is outside the texture");
    }
    ask(l, GN_OP_FETCH, l->at[0], l->at[1], level, result);
}

static void gather(lookup *l, gn_ref component, gn_ref *result)
{
    static const float centres[4][2] = {{0.5f, 1.5f}, {1.5f, 1.5f}, {1.5f, 0.5f}, {0.5f, 0.5f}};
    gn_builder *b = l->c->b;
    apply_offset(l, REAL(0));
    for (int i = 0; i < 4; i++) {
        gn_ref at[2], texel[4];
        for (uint32_t axis = 0; axis < 2; axis++) {
            gn_ref size = OP1(FROM_INT, extent(l, axis));
            gn_ref corner = OP1(FLOOR, SUB(MUL(l->at[axis], size), REAL(0.5f)));
            at[axis] = DIV(ADD(corner, REAL(centres[i][axis])), size);
        }
        ask(l, GN_OP_SAMPLE, at[0], at[1], REAL(0), texel);
        result[i] = gn_choose(b, texel, 4, component);
    }
}

static void query(lookup *l, gn_words w, gn_ref *result)
{
    gn_builder *b = l->c->b;
    gn_append(b, (gn_node){GN_OP_REQUIRE, .imm = l->sampler});
    if (gn_opcode(w) == SpvOpImageQueryLevels) {
        result[0] = extent(l, LEVELS);
    } else if (gn_opcode(w) == SpvOpImageQueryLod) {
        result[1] = level_of_detail(l);
        result[0] = CLAMP_TO(result[1], REAL(0), OP1(FROM_INT, IMM(ISUB, extent(l, LEVELS), 1)));
    } else {
        for (uint32_t axis = 0; axis < 2; axis++)
            result[axis] = size_at(l, axis, l->at[0]);
    }
}

static void lower_lookup(lookup l, gn_words w, gn_ref *result)
{
    gn_lowerer *c = l.c;
    gn_builder *b = c->b;
    SpvOp op = gn_opcode(w);
    bool projects = op == SpvOpImageSampleProjImplicitLod || op == SpvOpImageSampleProjExplicitLod;
    for (uint32_t axis = 0; axis < 2 && gn_word_count(w) > 4; axis++) {
        gn_components(c, w + 4, 1, axis, &l.at[axis]);
        if (projects)
            l.at[axis] = DIV(l.at[axis], gn_value(c, w[4])[2]);
    }
    if (op >= SpvOpImageQuerySizeLod) {
        query(&l, w, result);
        return;
    }
    read_operands(&l, w + 5 + (op == SpvOpImageGather), gn_next(w));
    if (op == SpvOpImageFetch)
        fetch(&l, result);
    else if (op == SpvOpImageGather)
        gather(&l, *gn_value(c, w[5]), result);
    else
        sample(&l, result);
    for (uint32_t i = 0; gn_type_of(c->module, w[2])->kind != 'f' && i < 4; i++)
        result[i] = OP1(TO_INT, result[i]);
}

// A sampler that is chosen at run time is a branch for each that it may be.
static void lower_any_sampler(gn_lowerer *c, gn_words w, gn_ref sampler, gn_ref *result)
{
    gn_builder *b = c->b;
    uint32_t first = b->cells->len, count = gn_cells_of(c, w[2]);
    for (uint32_t i = 0; i < count; i++)
        gn_cell_push(b, gn_const(b, gn_type_of_kind(gn_type_of(c->module, w[2])->kind), 0));
    uint32_t block = gn_block(b);
    for (uint32_t index = 0; index < c->module->samplers->len && !b->failed; index++) {
        gn_if(b, IMM(IEQUAL, sampler, index));
        lower_lookup((lookup){c, index}, w, result);
        for (uint32_t i = 0; i < count; i++)
            gn_cell_set(b, first + i, result[i]);
        gn_exit(b, block);
        gn_close(b);
    }
    gn_close(b);
    for (uint32_t i = 0; i < count; i++)
        result[i] = gn_cell_get(b, first + i);
    gn_cells_pop(b, first);
}

static bool is_plain_2d(const gn_module *m, uint32_t image)
{
    gn_words type = gn_type_of(m, image)->def;
    if (gn_opcode(type) == SpvOpTypeSampledImage)
        type = m->ids[type[2]].def;
    return type[3] == SpvDim2D && type[4] != 1 && !type[5] && !type[6] && type[7] == 1;
}

bool gn_lower_texture(gn_lowerer *c, gn_words w, gn_ref *result)
{
    SpvOp op = gn_opcode(w);
    if (op < SpvOpImageSampleImplicitLod || op > SpvOpImageQuerySamples || op == SpvOpImage)
        return false;
    c->b->origin.operation = op == SpvOpImageFetch ? "texelFetch" : "texture";
    gn_ref sampler = *gn_value(c, w[3]);
    if (!is_plain_2d(c->module, w[3]))
        gn_builder_fail(c->b, GN_ERROR_UNSUPPORTED, "of the samplers, only sampler2D is supported");
    else if (gn_is_const(c->b, sampler))
        lower_lookup((lookup){c, gn_node_at(c->b, sampler)->imm}, w, result);
    else
        lower_any_sampler(c, w, sampler, result);
    return true;
}
