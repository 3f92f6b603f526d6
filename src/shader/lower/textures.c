// Texture functions. Projection, offsets, the level of detail, a cube's face and a volume's slices
// are arithmetic in the program, so that a sampler is only ever asked for a point of a flat
// picture.
#include "shader/lower/arithmetic.h"
#include "shader/lower/context.h"
#include "shader/run/sampler.h"

typedef struct lookup {
    gn_lowerer *c;
    uint32_t sampler;
    gn_shader_sampler_kind kind;
    gn_ref at[3];
    gn_ref bias;
    const gn_ref *level, *slopes[2], *offset; // NULL unless given.
} lookup;

static gn_ref property(const lookup *l, gn_sampler_property which)
{
    return gn_input(l->c->b, GN_OP_INPUT, GN_INT,
                    gn_sampler_input(l->c->module, l->sampler) + which);
}

static gn_ref last_of(const lookup *l, gn_sampler_property which)
{
    gn_builder *b = l->c->b;
    return OP1(FROM_INT, IMM(ISUB, property(l, which), 1));
}

// Those along which it is filtered, and shrinks from level to level.
static uint32_t count_axes(const lookup *l)
{
    return l->kind == GN_SHADER_3D ? 3 : 2;
}

static gn_ref size_at(const lookup *l, uint32_t axis, gn_ref level)
{
    gn_builder *b = l->c->b;
    if (axis == count_axes(l))
        return property(l, GN_SAMPLER_LAYERS);
    return IMM(SMAX, OP2(SHR, property(l, axis), IMM(SMIN, IMM(SMAX, level, 0), 31)), 1);
}

static void read_operands(lookup *l, gn_words w, gn_words end)
{
    uint32_t given = w < end ? *w++ : 0;
    if (given & SpvImageOperandsBiasMask)
        l->bias = *gn_value(l->c, *w++);
    if (given & SpvImageOperandsLodMask)
        l->level = gn_value(l->c, *w++);
    for (int i = 0; i < 2 && (given & SpvImageOperandsGradMask); i++)
        l->slopes[i] = gn_value(l->c, *w++);
    if (given & (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask))
        l->offset = gn_value(l->c, *w++);
    if (w < end)
        gn_builder_fail(l->c->b, GN_ERROR_UNSUPPORTED, "this texture function is not supported");
}

// Cubes

// A vector's parts across, down and out of the face to which the lookup points. A NULL `v` gives
// the face's number three times.
static void in_face(const lookup *l, const gn_ref *v, gn_ref parts[3])
{
    gn_builder *b = l->c->b;
    const gn_ref size[] = {OP1(ABS, l->at[0]), OP1(ABS, l->at[1]), OP1(ABS, l->at[2])};
    const gn_ref overtakes[] = {0, LESS(size[0], size[1]),
                                OP2(LESS_EQUAL, OP2(MAX, size[0], size[1]), size[2])};
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 3; axis++) {
            gn_ref sides[2];
            for (int side = 0; side < 2; side++) {
                const gn_cube_face *face = &gn_cube_faces[2 * axis + side];
                const gn_ref part = !v ? REAL(2 * axis + side) : v[i < 2 ? face->axis[i] : axis];
                sides[side] = v && (i < 2 ? face->sign[i] < 0 : side) ? OP1(NEG, part) : part;
            }
            const gn_ref part = SELECT(LESS(l->at[axis], REAL(0)), sides[1], sides[0]);
            parts[i] = axis ? SELECT(overtakes[axis], part, parts[i]) : part;
        }
    }
}

// From the slope of a direction to that of its place on the face.
static void project_slope(const lookup *l, gn_ref slope[3])
{
    gn_builder *b = l->c->b;
    gn_ref at[3], step[3];
    in_face(l, l->at, at);
    in_face(l, slope, step);
    for (int i = 0; i < 2; i++)
        slope[i] = MUL(SUB(step[i], MUL(DIV(at[i], at[2]), step[2])), DIV(REAL(0.5f), at[2]));
}

// Replaces the direction by a place and a face, as if the cube were an array.
static void choose_face(lookup *l)
{
    gn_builder *b = l->c->b;
    gn_ref at[3], face[3];
    in_face(l, l->at, at);
    in_face(l, NULL, face);
    b->origin.quiet = true; // A direction of 0 reads some texel, and gives no NaN.
    for (int i = 0; i < 2; i++)
        l->at[i] = ADD(MUL(DIV(at[i], at[2]), REAL(0.5f)), REAL(0.5f));
    b->origin.quiet = false;
    l->at[2] = face[0];
}

// Filtered lookups

static bool has_levels(const lookup *l)
{
    return l->c->how->levels >> MIN(l->sampler, 31) & 1;
}

static gn_ref level_of_detail(const lookup *l)
{
    gn_builder *b = l->c->b;
    if (l->level)
        return *l->level;
    if (!has_levels(l))
        return REAL(0);
    b->origin.quiet = true;
    gn_ref longest = REAL(0x1p-64f);
    for (uint32_t way = 0; way < 2; way++) {
        gn_ref slope[3] = {0};
        for (uint32_t axis = 0; axis < (l->kind == GN_SHADER_CUBE ? 3 : count_axes(l)); axis++)
            slope[axis] = l->slopes[way] ? l->slopes[way][axis] : gn_slope(b, way, l->at[axis]);
        if (l->kind == GN_SHADER_CUBE)
            project_slope(l, slope);
        for (uint32_t axis = 0; axis < count_axes(l); axis++)
            slope[axis] = MUL(slope[axis], OP1(FROM_INT, property(l, axis)));
        longest = OP2(MAX, gn_dot(b, slope, 1, slope, count_axes(l)), longest);
    }
    gn_ref level = MUL(OP1(LOG2, longest), REAL(0.5f));
    b->origin.quiet = false;
    return ADD(level, l->bias);
}

static void ask(const lookup *l, gn_op op, const gn_ref at[2], gn_ref level, gn_ref *texel)
{
    gn_sample(l->c->b, (gn_node){op, .from = {at[0], at[1], level}, .imm = l->sampler}, texel);
}

static gn_ref in_layer(gn_builder *b, gn_ref level, gn_ref layer)
{
    return ADD(MUL(layer, REAL(GN_MAX_LEVELS)), level);
}

static gn_ref existing_level(const lookup *l, gn_ref level)
{
    gn_builder *b = l->c->b;
    if (!has_levels(l) || (gn_is_const(b, level) && !gn_node_at(b, level)->imm))
        return REAL(0);
    return CLAMP_TO(level, REAL(0), last_of(l, GN_SAMPLER_LEVELS));
}

// The third operand of a lookup in anything but a volume.
static gn_ref picture_at(const lookup *l, gn_ref level)
{
    gn_builder *b = l->c->b;
    if (l->kind == GN_SHADER_2D)
        return level;
    const gn_ref layer = l->kind == GN_SHADER_CUBE
                             ? l->at[2]
                             : CLAMP_TO(OP1(FLOOR, ADD(l->at[2], REAL(0.5f))), REAL(0),
                                        last_of(l, GN_SAMPLER_LAYERS));
    return in_layer(b, existing_level(l, level), layer);
}

static void blend(gn_builder *b, gn_ref *texel, const gn_ref *other, gn_ref weight)
{
    for (int c = 0; c < 4; c++)
        texel[c] = SELECT(OP2(EQUAL, weight, REAL(0)), texel[c],
                          ADD(texel[c], MUL(SUB(other[c], texel[c]), weight)));
}

// Between two slices of a whole level. It wraps as the kernels wrap the other axes.
static void sample_slices(const lookup *l, gn_ref level, gn_ref *result)
{
    gn_builder *b = l->c->b;
    const gn_ref wrap = property(l, GN_SAMPLER_WRAP), repeats = IMM(IEQUAL, wrap, GN_SHADER_REPEAT);
    const gn_ref nearest = IMM(IEQUAL, property(l, GN_SAMPLER_FILTER), GN_SHADER_NEAREST);
    const gn_ref depth = OP1(FROM_INT, size_at(l, 2, OP1(TO_INT, level))),
                 last = SUB(depth, REAL(1));
    gn_ref w = l->at[2], texels[2][4];
    const gn_ref mirrored = OP1(ABS, SUB(w, MUL(REAL(2), OP1(ROUND, MUL(w, REAL(0.5f))))));
    w = SELECT(repeats, OP1(FRACT, w), SELECT(IMM(IEQUAL, wrap, GN_SHADER_MIRROR), mirrored, w));
    w = SUB(MUL(CLAMP_TO(w, REAL(0), REAL(1)), depth), SELECT(nearest, REAL(0), REAL(0.5f)));
    for (int i = 0; i < 2; i++) {
        gn_ref slice = ADD(OP1(FLOOR, w), REAL(i));
        slice = SELECT(LESS(slice, REAL(0)), SELECT(repeats, last, REAL(0)),
                       SELECT(LESS(last, slice), SELECT(repeats, REAL(0), last), slice));
        ask(l, GN_OP_SAMPLE, l->at, in_layer(b, level, slice), texels[i]);
    }
    blend(b, texels[0], texels[1], SELECT(nearest, REAL(0), OP1(FRACT, w)));
    memcpy(result, texels[0], sizeof texels[0]);
}

static void sample_volume(const lookup *l, gn_ref level, gn_ref *result)
{
    gn_builder *b = l->c->b;
    gn_ref coarser[4];
    level = existing_level(l, level);
    sample_slices(l, OP1(FLOOR, level), result);
    sample_slices(l, OP1(CEIL, level), coarser);
    blend(b, result, coarser, OP1(FRACT, level));
}

static void apply_offset(lookup *l, gn_ref level)
{
    gn_builder *b = l->c->b;
    gn_ref whole = OP2(SMIN, OP1(TO_INT, level), IMM(ISUB, property(l, GN_SAMPLER_LEVELS), 1));
    for (uint32_t axis = 0; l->offset && axis < count_axes(l); axis++)
        l->at[axis] = ADD(l->at[axis], DIV(OP1(FROM_INT, l->offset[axis]),
                                           OP1(FROM_INT, size_at(l, axis, whole))));
}

static void sample(lookup *l, gn_ref *result)
{
    gn_ref level = level_of_detail(l);
    apply_offset(l, level);
    if (l->kind == GN_SHADER_CUBE)
        choose_face(l);
    if (l->kind == GN_SHADER_3D)
        sample_volume(l, level, result);
    else
        ask(l, GN_OP_SAMPLE, l->at, picture_at(l, level), result);
}

// The other functions

static gn_ref check_texel(const lookup *l, gn_ref at, gn_ref size)
{
    gn_builder *b = l->c->b;
    return l->c->module->source.exported
               ? FAULT_IF(OP1(NOT, OP2(ULESS, at, size)), at, NOTE,
                          "the texel is outside the texture, which only WebGL defines as 0")
               : FAULT_IF(OP1(NOT, OP2(ULESS, at, size)), at, INDEX,
                          "the texel is outside the texture");
}

static void fetch(lookup *l, gn_ref *result)
{
    gn_builder *b = l->c->b;
    gn_ref level = l->level ? *l->level : INT(0);
    for (uint32_t axis = 0; axis < (l->kind == GN_SHADER_2D ? 2 : 3); axis++) {
        gn_ref at =
            OP2(IADD, l->at[axis], l->offset && axis < count_axes(l) ? l->offset[axis] : INT(0));
        l->at[axis] = check_texel(l, at, size_at(l, axis, level));
    }
    if (l->kind != GN_SHADER_2D)
        level = SELECT(OP2(BOTH, IMM(ULESS, level, GN_MAX_LEVELS),
                           IMM(ULESS, l->at[2], GN_MAX_TEXTURE_LAYERS)),
                       OP2(IADD, IMM(IMUL, l->at[2], GN_MAX_LEVELS), level), INT(~0u));
    ask(l, GN_OP_FETCH, l->at, level, result);
}

static void gather(lookup *l, gn_ref component, gn_ref *result)
{
    static const float centres[4][2] = {{0.5f, 1.5f}, {1.5f, 1.5f}, {1.5f, 0.5f}, {0.5f, 0.5f}};
    gn_builder *b = l->c->b;
    apply_offset(l, REAL(0));
    if (l->kind == GN_SHADER_CUBE)
        choose_face(l);
    for (int i = 0; i < 4; i++) {
        gn_ref at[2], texel[4];
        for (uint32_t axis = 0; axis < 2; axis++) {
            gn_ref size = OP1(FROM_INT, property(l, axis));
            gn_ref corner = OP1(FLOOR, SUB(MUL(l->at[axis], size), REAL(0.5f)));
            at[axis] = DIV(ADD(corner, REAL(centres[i][axis])), size);
        }
        ask(l, GN_OP_SAMPLE, at, picture_at(l, REAL(0)), texel);
        result[i] = gn_choose(b, texel, 4, component);
    }
}

static void query(lookup *l, gn_words w, gn_ref *result)
{
    gn_builder *b = l->c->b;
    gn_append(b, (gn_node){GN_OP_REQUIRE, .imm = l->sampler});
    if (gn_opcode(w) == SpvOpImageQueryLevels) {
        result[0] = property(l, GN_SAMPLER_LEVELS);
    } else if (gn_opcode(w) == SpvOpImageQueryLod) {
        result[1] = level_of_detail(l);
        result[0] = existing_level(l, result[1]);
    } else {
        for (uint32_t axis = 0; axis < gn_cells_of(l->c, w[2]); axis++)
            result[axis] = size_at(l, axis, l->at[0]);
    }
}

static void lower_lookup(gn_lowerer *c, uint32_t sampler, gn_words w, gn_ref *result)
{
    gn_builder *b = c->b;
    lookup l = {c, sampler, gn_type_of(c->module, w[3])->sampler_kind};
    SpvOp op = gn_opcode(w);
    bool projects = op == SpvOpImageSampleProjImplicitLod || op == SpvOpImageSampleProjExplicitLod;
    for (uint32_t axis = 0; axis < (l.kind == GN_SHADER_2D ? 2 : 3) && gn_word_count(w) > 4;
         axis++) {
        gn_components(c, w + 4, 1, axis, &l.at[axis]);
        if (projects)
            l.at[axis] = DIV(l.at[axis], gn_value(c, w[4])[count_axes(&l)]);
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
    const gn_module *m = c->module;
    uint32_t first = b->cells->len, count = gn_cells_of(c, w[2]);
    for (uint32_t i = 0; i < count; i++)
        gn_cell_push(b, gn_const(b, gn_type_of_kind(gn_type_of(m, w[2])->kind), 0));
    uint32_t block = gn_block(b);
    for (uint32_t index = 0; index < m->samplers->len && !b->failed; index++) {
        if (m->sampler_kinds->data[index] != gn_type_of(m, w[3])->sampler_kind)
            continue;
        gn_if(b, IMM(IEQUAL, sampler, index));
        lower_lookup(c, index, w, result);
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

bool gn_lower_texture(gn_lowerer *c, gn_words w, gn_ref *result)
{
    SpvOp op = gn_opcode(w);
    if (op < SpvOpImageSampleImplicitLod || op > SpvOpImageQuerySamples || op == SpvOpImage)
        return false;
    c->b->origin.operation = op == SpvOpImageFetch ? "texelFetch" : "texture";
    gn_ref sampler = *gn_value(c, w[3]);
    if (!gn_type_of(c->module, w[3])->can_sample)
        gn_builder_fail(c->b, GN_ERROR_UNSUPPORTED,
                        "of the samplers, only sampler2D, samplerCube, sampler3D and "
                        "sampler2DArray are supported");
    else if (gn_is_const(c->b, sampler))
        lower_lookup(c, gn_node_at(c->b, sampler)->imm, w, result);
    else
        lower_any_sampler(c, w, sampler, result);
    return true;
}
