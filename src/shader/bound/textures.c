// Textures under intervals. A lookup lies among the texels that its coordinates can reach.
#include <math.h>

#include "shader/bound/enclosure.h"

enum {
    MAX_FOOTPRINT = 256
}; // Texels. A lookup that may reach more is bounded by the whole picture.

static int32_t wrapped(const gn_sampler *s, int32_t at, int32_t size)
{
    int32_t period = s->wrap == GN_SHADER_MIRROR ? 2 * size : size;
    int32_t phase = (at % period + period) % period;
    return s->wrap == GN_SHADER_CLAMP ? CLAMP(at, 0, size - 1) : MIN(phase, 2 * size - 1 - phase);
}

// Joins a rectangle of the finest level into `texels`.
static void join_texels(const gn_sampler *s, uint32_t layer, gn_key_range x, gn_key_range y,
                        gn_value_range texels[4])
{
    for (int32_t row = y.low; row <= y.high; row++) {
        const size_t first = gn_sampler_row(s, 0, layer, wrapped(s, row, (int32_t)s->height));
        for (int32_t column = x.low; column <= x.high; column++) {
            const gn_texel texel =
                gn_sampler_read(s, first + wrapped(s, column, (int32_t)s->width));
            for (int c = 0; c < 4; c++)
                texels[c] = gn_join(texels[c], gn_singleton(gn_bits(texel[c]), GN_FLOAT));
        }
    }
}

// Blends and the means of coarser levels round, though never out of 0 to 1.
static gn_value_range blended(gn_value_range texels)
{
    float low = gn_key_value(texels.low), high = gn_key_value(texels.high);
    float size = fmaxf(fabsf(low), fabsf(high)), slack = size * 0x1p-18f + 0x1p-140f;
    if (texels.nan || size > 0x1p124f)
        return GN_ANY_FLOAT;
    return (gn_value_range){gn_key_of(texels.low >= 0 ? fmaxf(low - slack, 0) : low - slack),
                            gn_key_of(high <= 1 ? fminf(high + slack, 1) : high + slack)};
}

void gn_enclose_texels(const gn_sampler *s, gn_value_range texels[4])
{
    for (int c = 0; c < 4; c++)
        texels[c] = s->texels ? GN_NO_NUMBER : GN_ANY_FLOAT; // A callback may answer anything.
    for (uint32_t layer = 0; s->texels && layer < s->layers; layer++)
        join_texels(s, layer, (gn_key_range){0, (int32_t)s->width - 1},
                    (gn_key_range){0, (int32_t)s->height - 1}, texels);
}

// The texels that a coordinate reaches, before wrapping. False if they are too many.
static bool find_reach(const gn_sampler *s, gn_value_range u, uint32_t size, bool fetch,
                       gn_key_range *reach)
{
    const double rounding = 0.02, blend = s->filter == GN_SHADER_NEAREST ? 0 : 0.5;
    double low = fetch ? u.low : floor(gn_key_value(u.low) * (double)size - blend - rounding);
    double high = fetch ? u.high : floor(gn_key_value(u.high) * (double)size + blend + rounding);
    if (u.nan || !(low > -1e9 && high < 1e9 && high - low < MAX_FOOTPRINT))
        return false;
    *reach = (gn_key_range){(int32_t)low, (int32_t)high};
    return true;
}

static bool is_within(gn_value_range x, uint32_t size)
{
    return x.low >= 0 && x.high < (int32_t)size;
}

static void enclose_lookup(gn_enclosure *e, const gn_instr *instr, const gn_value_range at[3],
                           gn_value_range rgba[4])
{
    const gn_sampler *s = &e->domain->environment.samplers[instr->imm];
    const bool fetch = instr->op == GN_OP_FETCH;
    bool finest = s->kind == GN_SHADER_2D &&
                  (fetch ? is_within(at[2], 1) : s->levels == 1 || at[2].high <= 0);
    gn_key_range x, y;
    bool near = s->texels && finest && find_reach(s, at[0], s->width, fetch, &x) &&
                find_reach(s, at[1], s->height, fetch, &y) &&
                (x.high - x.low + 1) * (y.high - y.low + 1) <= MAX_FOOTPRINT;
    for (int c = 0; c < 4; c++)
        rgba[c] = near ? GN_NO_NUMBER : e->domain->texels[instr->imm][c];
    if (near) {
        join_texels(s, 0, x, y, rgba);
        e->work += (x.high - x.low + 1) * (y.high - y.low + 1) * 2;
    }
    bool may_miss = fetch && !(finest && is_within(at[0], s->width) && is_within(at[1], s->height));
    for (int c = 0; c < 4; c++) {
        if (!finest || !(fetch || s->filter == GN_SHADER_NEAREST))
            rgba[c] = blended(rgba[c]);
        if (may_miss)
            rgba[c] = gn_join(rgba[c], (gn_value_range){0});
    }
}

static void sample_group(gn_enclosure *e, const gn_instr *instr, unsigned group)
{
    const gn_vm *m = &e->interpreter.machine;
    _Alignas(64) uint32_t from[3][GN_GROUP] = {0}, exact[4][GN_GROUP];
    gn_value_range at[GN_GROUP][3];
    uint32_t points = m->active.group[group];
    GN_EACH_BIT (member, m->active.group[group]) {
        for (int i = 0; i < 3; i++) {
            gn_value_range x = at[member][i] =
                gn_enclosure_get(e, instr->from[i], group * GN_GROUP + member);
            from[i][member] = instr->op == GN_OP_FETCH ? (uint32_t)x.low
                              : x.nan                  ? GN_NAN_BITS
                                                       : gn_bits(gn_key_value(x.low));
            points &= ~((uint32_t)!gn_is_singleton(x) << member);
        }
    }
    gn_sample_group(&e->interpreter, instr, points, (const uint32_t *[]){from[0], from[1], from[2]},
                    (uint32_t *)exact, GN_GROUP);
    GN_EACH_BIT (member, m->failed ? 0 : m->active.group[group]) {
        gn_value_range rgba[4];
        for (int c = 0; c < 4 && points >> member & 1; c++)
            rgba[c] = gn_singleton(exact[c][member], GN_FLOAT);
        if (!(points >> member & 1))
            enclose_lookup(e, instr, at[member], rgba);
        for (int c = 0; c < 4; c++)
            gn_enclosure_set(e, gn_array_slot(m->program->arrays[GN_TEXEL], c),
                             group * GN_GROUP + member, rgba[c]);
    }
}

void gn_enclose_sample(gn_enclosure *e, const gn_instr *instr)
{
    GN_EACH_BIT (group, e->interpreter.machine.groups)
        sample_group(e, instr, group);
}
