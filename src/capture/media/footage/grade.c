// libavfilter says what becomes of each colour of a lattice, once. Frames are then interpolated in
// that lattice by a kernel of ours, which is many times faster and the same on every CPU.
#include "capture/media/footage/grade.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/media/footage/cube.h"
#include "capture/media/video/filter.h"
#include "kernels/lattice.h"

enum { USUAL_SIZE = 65, MAX_CUBE_BYTES = 256 << 20, RUN = 512 };

void gn_grade_free(gn_grade *grade)
{
    if (grade)
        free(grade->rgb);
    g_free(grade);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_grade, gn_grade_free)

static uint32_t node_in(gn_space space, const gn_mix mixes[3], const double rgb[3])
{
    uint32_t node = 0;
    for (int i = 0; i < 3; i++) {
        double level = space == GN_SPACE_YCBCR && i > 0 ? 128 : 0;
        for (int k = 0; k < 3; k++)
            level += 255 * rgb[k] * mixes[i].weights[k] / (1 << mixes[i].shift);
        node |= (uint32_t)(4 * CLAMP(level, 0, 255) + 0.5) << GN_LATTICE_BITS * i;
    }
    return node;
}

static void fill_nodes(uint32_t *nodes, gn_space space, const float *colours, size_t count)
{
    const gn_picture rgb = {.depth = 8, .matrix = GN_MATRIX_RGB, .full_range = true};
    gn_mix mixes[3];
    for (int i = 0; i < 3; i++)
        mixes[i] = gn_mix_for(&rgb, space, i);
    for (size_t n = 0; n < count; n++) {
        double colour[3];
        for (int k = 0; k < 3; k++) {
            const double value = colours[k * count + n];
            colour[k] = value > 0 ? MIN(value, 1) : 0; // Also for NaN.
        }
        nodes[n] = node_in(space, mixes, colour);
    }
}

static gn_grade *bake(const char *filters, int size, const gn_domain *d, gn_error *err)
{
    const size_t count = (size_t)size * size * size;
    g_autoptr(gn_grade) grade = g_new0(gn_grade, 1);
    g_autofree float *colours = g_new(float, 3 * count);
    for (size_t k = 0, step = 1; k < 3; k++, step *= size) {
        float levels[GN_LATTICE_MAX_SIZE];
        for (int i = 0; i < size; i++)
            levels[i] =
                (float)CLAMP((i / (size - 1.0) - d->low[k]) / (d->high[k] - d->low[k]), 0, 1);
        for (uint32_t n = 0; n < count; n++)
            colours[k * count + n] = levels[n / (uint32_t)step % size];
    }
    if (!gn_filter_colours(filters, colours, size * size, size, err) ||
        !(grade->rgb = gn_alloc(2 * count, sizeof *grade->rgb, err)))
        return NULL;
    grade->size = size;
    grade->ycbcr = grade->rgb + count;
    fill_nodes(grade->rgb, GN_SPACE_RGB, colours, count);
    fill_nodes(grade->ycbcr, GN_SPACE_YCBCR, colours, count);
    grade->hash = gn_hash_bytes(grade->rgb, count * sizeof *grade->rgb);
    return g_steal_pointer(&grade);
}

// Light is scaled so that BT.2408's reference white of 203 nits is 1. Up to half of that it stays
// as it is, and the rest of the format's range is rolled off. The primaries are changed by
// BT.2087's matrix, outside zimg, whose rounding there depends on the CPU.
gn_grade *gn_grade_from_hdr(gn_transfer transfer, bool narrow_gamut, gn_error *err)
{
    const bool hlg = transfer == GN_TRANSFER_HLG;
    g_autofree char *filters = g_strconcat(
        "zscale=agamma=0:npl=203:pin=2020:p=2020:t=linear:tin=", hlg ? "arib-std-b67" : "smpte2084",
        narrow_gamut ? ""
                     : ",colorchannelmixer=rr=1.6605:rg=-0.5876:rb=-0.0729:gr=-0.1246:gg=1.1329:"
                       "gb=-0.0083:br=-0.0182:bg=-0.1006:bb=1.1188",
        ",tonemap=mobius:param=0.5:desat=0:peak=", hlg ? "4.926" : "49.26",
        ",zscale=agamma=0:pin=709:p=709:tin=linear:t=iec61966-2-1", NULL);
    gn_grade *grade = bake(filters, USUAL_SIZE, &GN_WHOLE_DOMAIN, err);
    if (!grade)
        gn_error_prefix(err,
                        "cannot tone-map %s, which takes FFmpeg with zimg; " GN_OPT_IS(
                            "tone-map", "off") " skips that",
                        hlg ? "HLG" : "PQ");
    return grade;
}

// A 3D table keeps its own lattice, and so loses nothing. Trilinear, because the other
// interpolations have vector code that rounds differently.
static gn_grade *bake_cube(const gn_cube *c, gn_error *err)
{
    bool whole_domain = true;
    for (int k = 0; k < 3; k++)
        whole_domain &= c->domain.low[k] == 0 && c->domain.high[k] == 1;
    g_autofree char *path = NULL;
    const int file = g_file_open_tmp("gnomon-XXXXXX.cube", &path, NULL);
    if (file < 0) {
        gn_error_set_errno(err, "cannot write to %s", g_get_tmp_dir());
        return NULL;
    }
    g_close(file, NULL);
    g_autofree char *value = gn_filter_quote(path);
    g_autofree char *filters = g_strconcat(
        c->solid ? "lut3d=interp=trilinear" : "lut1d=interp=linear", ":file=", value, NULL);
    gn_grade *grade =
        gn_file_write(path, c->table->str, c->table->len, err)
            ? bake(filters, c->solid && whole_domain ? c->size : USUAL_SIZE, &c->domain, err)
            : NULL;
    g_unlink(path);
    return grade;
}

gn_grade *gn_grade_from_cube(const char *path, gn_error *err)
{
    g_autofree char *text = gn_file_read_text(path, MAX_CUBE_BYTES, err);
    g_auto(gn_cube) cube = {0};
    gn_grade *grade = text && gn_cube_parse(text, &cube, err) ? bake_cube(&cube, err) : NULL;
    if (text && !grade)
        gn_error_prefix(err, "%s", path);
    return grade;
}

typedef struct grading {
    const gn_lattice_kernels *kernels;
    gn_lattice lattice;
    const gn_picture *picture;
    const gn_planes *planes;
} grading;

// Grades the rows that share one of the result's chroma, from column `x` on.
static void grade_run(const grading *g, int x, int y)
{
    const gn_picture *picture = g->picture;
    const gn_image *in = picture->planes, *out = g->planes->planes;
    const bool ycbcr = g->planes->space == GN_SPACE_YCBCR;
    const int shift_x = ycbcr ? picture->shift_x : 0, shift_y = ycbcr ? picture->shift_y : 0;
    const int count = MIN(in->width - x, RUN);
    uint8_t chroma[2][2][RUN];
    for (int r = 0; r <= shift_y; r++) {
        const int row = MIN(y + r, in->height - 1);
        const void *from[3];
        uint8_t *to[3];
        for (int i = 0; i < 3; i++) {
            from[i] = (const char *)gn_image_row(&in[i], i ? row >> picture->shift_y : row) +
                      (i ? x >> picture->shift_x : x) * gn_sample_size(in->type);
            to[i] = i && shift_x ? chroma[i - 1][r] : (uint8_t *)gn_image_row(&out[i], row) + x;
        }
        g->kernels->look_up(to, from, picture->depth > 8, picture->shift_x, &g->lattice, count);
    }
    for (int i = 1; shift_x && i < 3; i++)
        g->kernels->halve((uint8_t *)gn_image_row(&out[i], y >> shift_y) + x / 2, chroma[i - 1][0],
                          chroma[i - 1][shift_y], count);
}

static void grade_row(const void *context, int y)
{
    const grading *g = context;
    const bool shares_chroma = g->planes->space == GN_SPACE_YCBCR && y & g->picture->shift_y;
    for (int x = 0; !shares_chroma && x < g->picture->planes->width; x += RUN)
        grade_run(g, x, y);
}

void gn_grade_apply(const gn_machine *machine, const gn_grade *grade, const gn_picture *picture,
                    const gn_planes *planes)
{
    grading g = {GN_ISA_PICK(gn_lattice_rows, machine->isa),
                 {planes->space == GN_SPACE_RGB ? grade->rgb : grade->ycbcr, grade->size},
                 picture,
                 planes};
    for (int i = 0; i < 3; i++)
        g.lattice.to_rgb[i] = gn_mix_for(picture, GN_SPACE_RGB, i);
    gn_each_row(machine, picture->planes->height, grade_row, &g);
}
