#include "capture/media/pixels/planes.h"

#include <math.h>

#include "base/parallel.h"
#include "capture/media/pixels/job.h"
#include "image/metadata.h"

enum { BAND_ROWS = 32 };

typedef struct row_loop {
    int rows;
    gn_row_task *task;
    const void *context;
} row_loop;

static bool run_band(void *context, size_t band, G_GNUC_UNUSED int worker,
                     G_GNUC_UNUSED gn_error *err)
{
    const row_loop l = *(const row_loop *)context;
    for (int y = (int)band * BAND_ROWS, end = MIN(y + BAND_ROWS, l.rows); y < end; y++)
        l.task(l.context, y);
    return true;
}

void gn_each_row(const gn_machine *machine, int rows, gn_row_task *task, const void *context)
{
    gn_parallel_for(machine->workers, (rows + BAND_ROWS - 1) / BAND_ROWS, run_band,
                    &(row_loop){rows, task, context}, NULL);
}

bool gn_planes_alloc(gn_planes *planes, gn_space space, int width, int height, int shift_x,
                     int shift_y, gn_error *err)
{
    *planes = (gn_planes){space};
    for (int i = 0; i < gn_plane_count(planes); i++) {
        const bool chroma = i > 0 && space == GN_SPACE_YCBCR;
        const int x = chroma ? shift_x : 0, y = chroma ? shift_y : 0;
        planes->planes[i] = (gn_image){(width + x) >> x, (height + y) >> y, 1, GN_U8};
        if (!gn_image_alloc(&planes->planes[i], err)) {
            gn_planes_clear(planes);
            return false;
        }
    }
    return true;
}

void gn_planes_clear(gn_planes *planes)
{
    for (int i = 0; i < 3; i++)
        gn_image_free(&planes->planes[i]);
}

typedef struct matrix {
    double m[3][3];
} matrix;

static const matrix identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

static matrix rgb_from(gn_matrix kind)
{
    static const double weights[][2] = {
        [GN_MATRIX_BT601] = {0.299, 0.114},
        [GN_MATRIX_BT709] = {0.2126, 0.0722},
        [GN_MATRIX_BT2020] = {0.2627, 0.0593},
    };
    const double r = weights[kind][0], b = weights[kind][1], g = 1 - r - b;
    const double cr = 2 * (1 - r), cb = 2 * (1 - b);
    return kind == GN_MATRIX_RGB
               ? identity
               : (matrix){{{1, 0, cr}, {1, -cb * b / g, -cr * r / g}, {1, cb, 0}}};
}

static const matrix jpeg_from_rgb = {{
    {0.299, 0.587, 0.114},
    {-0.299 / 1.772, -0.587 / 1.772, 0.5},
    {0.5, -0.587 / 1.402, -0.114 / 1.402},
}};

// The weights have 13 fractional bits at every depth, so that 10-bit samples which are four times
// some 8-bit ones give the very same colours.
gn_mix gn_mix_for(const gn_picture *picture, gn_space space, int plane)
{
    const matrix from = rgb_from(picture->matrix);
    const double *to = space == GN_SPACE_RGB ? identity.m[plane] : jpeg_from_rgb.m[plane];
    const int extra = picture->depth - 8;
    const double full_span = ((1 << picture->depth) - 1) / (double)(1 << extra);
    gn_mix mix = {.shift = 13 + extra};
    mix.bias =
        ((space == GN_SPACE_YCBCR && plane > 0 ? 128 : 0) << mix.shift) + (1 << (mix.shift - 1));
    for (int i = 0; i < 3; i++) {
        const bool chroma = i > 0 && picture->matrix != GN_MATRIX_RGB;
        const double span = picture->full_range ? full_span : chroma ? 224 : 219;
        const int zero = chroma ? 128 : picture->full_range ? 0 : 16;
        const double weight = to[0] * from.m[0][i] + to[1] * from.m[1][i] + to[2] * from.m[2][i];
        mix.weights[i] = (int32_t)lround(weight * 255 / span * (1 << 13));
        mix.bias -= mix.weights[i] * (zero << extra);
    }
    return mix;
}

typedef struct conversion {
    const gn_plane_kernels *kernels;
    const gn_picture *picture;
    const gn_image *out;
    gn_mix mix;
    bool chroma_only; // From YUV, chroma owes nothing to luma.
} conversion;

static conversion conversion_of(const gn_machine *machine, const gn_picture *picture,
                                const gn_planes *planes, int i)
{
    return (conversion){
        .kernels = GN_ISA_PICK(gn_plane_rows, machine->isa),
        .picture = picture,
        .out = &planes->planes[i],
        .mix = gn_mix_for(picture, planes->space, i),
        .chroma_only = i > 0 && planes->space == GN_SPACE_YCBCR && picture->matrix != GN_MATRIX_RGB,
    };
}

static void convert_row(const void *context, int y)
{
    const conversion *c = context;
    const gn_image *in = c->picture->planes;
    const int chroma_y = c->chroma_only ? y : y >> c->picture->shift_y;
    const void *rows[3] = {gn_image_row(&in[c->chroma_only], y), gn_image_row(&in[1], chroma_y),
                           gn_image_row(&in[2], chroma_y)};
    c->kernels->mix(gn_image_row(c->out, y), rows, c->picture->depth > 8,
                    c->picture->shift_x && !c->chroma_only, &c->mix, c->out->width);
}

static gn_range record_conversion(gn_job *job, const conversion *c, const gn_range *in)
{
    static const gn_kernel kernel = {.shader = &gn_mix_shader};
    const gn_image *planes = c->picture->planes;
    const gn_mix_params params = {
        .weights = {c->mix.weights[0], c->mix.weights[1], c->mix.weights[2]},
        .bias = c->mix.bias,
        .shift = c->mix.shift,
        .width = c->out->width,
        .height = c->out->height,
        .first_stride = gn_job_stride(&planes[c->chroma_only]),
        .other_stride = gn_job_stride(&planes[1]),
        .shift_x = c->chroma_only ? 0 : c->picture->shift_x,
        .shift_y = c->chroma_only ? 0 : c->picture->shift_y,
    };
    const gn_range room = gn_job_room(job, c->out);
    const gn_launch launch = {&kernel, (uint32_t)gn_sample_size(planes->type),
                              .bindings = {in[c->chroma_only], in[1], in[2], room},
                              .independent = true};
    gn_job_draw(job, launch, c->out, &params, sizeof params);
    return room;
}

static bool convert_on_gpu(const gn_machine *machine, const gn_picture *picture,
                           const gn_planes *planes, gn_error *err)
{
    gn_job *job = gn_job_begin(machine->gpu);
    const int count = gn_plane_count(planes);
    gn_range in[3], out[3];
    for (int i = 0; i < 3; i++)
        in[i] = gn_job_send(job, &picture->planes[i]);
    for (int i = 0; i < count; i++) {
        const conversion c = conversion_of(machine, picture, planes, i);
        out[i] = record_conversion(job, &c, in);
    }
    for (int i = 0; i < count; i++)
        gn_job_fetch(job, out[i], &planes->planes[i]);
    return gn_job_finish(job, err);
}

bool gn_planes_convert(const gn_machine *machine, const gn_picture *picture,
                       const gn_planes *planes, gn_error *err)
{
    if (gn_gpu_is_on(machine->gpu)) {
        const bool ok = convert_on_gpu(machine, picture, planes, err);
        if (ok || gn_gpu_is_on(machine->gpu))
            return ok;
    }
    for (int i = 0; i < gn_plane_count(planes); i++) {
        const conversion c = conversion_of(machine, picture, planes, i);
        gn_each_row(machine, c.out->height, convert_row, &c);
    }
    return true;
}

bool gn_planes_from_picture(const gn_machine *machine, const gn_picture *picture, gn_space space,
                            gn_planes *planes, gn_error *err)
{
    const bool ok =
        gn_planes_alloc(planes, space, picture->planes[0].width, picture->planes[0].height,
                        picture->shift_x, picture->shift_y, err) &&
        gn_planes_convert(machine, picture, planes, err);
    if (!ok)
        gn_planes_clear(planes);
    return ok;
}

gn_picture gn_planes_picture(const gn_planes *planes)
{
    const gn_image *p = planes->planes;
    if (planes->space == GN_SPACE_GREY)
        return (gn_picture){{p[0], p[0], p[0]}, 8, .matrix = GN_MATRIX_RGB, .full_range = true};
    return (gn_picture){
        .planes = {p[0], p[1], p[2]},
        .depth = 8,
        .shift_x = p[1].width < p[0].width || p[1].height < p[0].height,
        .shift_y = p[1].height < p[0].height,
        .matrix = planes->space == GN_SPACE_RGB ? GN_MATRIX_RGB : GN_MATRIX_BT601,
        .full_range = true,
    };
}

static void move_rgb(const gn_machine *machine, const gn_planes *planes, const gn_image *rgb,
                     bool pack)
{
    const gn_plane_kernels *kernels = GN_ISA_PICK(gn_plane_rows, machine->isa);
    for (int y = 0; y < rgb->height; y++) {
        uint8_t *rows[3];
        for (int i = 0; i < 3; i++)
            rows[i] = gn_image_row(&planes->planes[i], y);
        if (pack)
            kernels->pack(gn_image_row(rgb, y), rows, rgb->width);
        else
            kernels->unpack(rows, gn_image_row(rgb, y), rgb->width);
    }
}

static bool read_interleaved(const gn_machine *machine, const char *path, gn_planes *planes,
                             gn_error *err)
{
    g_auto(gn_image) image = {0};
    if (!gn_image_read(path, &(gn_image_read_params){.header_only = true}, &image, err) ||
        !gn_image_read_srgb(path, image.channels < 3 ? 1 : 3, &image, err))
        return false;
    if (image.channels == 1) {
        *planes = (gn_planes){GN_SPACE_GREY, {image}};
        image = (gn_image){0};
        return true;
    }
    if (!gn_planes_alloc(planes, GN_SPACE_RGB, image.width, image.height, 0, 0, err))
        return false;
    move_rgb(machine, planes, &image, false);
    return true;
}

bool gn_planes_read(const gn_machine *machine, const char *path, gn_planes *planes, gn_error *err)
{
    gn_ycbcr jpeg;
    gn_error cause;
    if (gn_image_format_of(path) != GN_FORMAT_JPEG)
        return read_interleaved(machine, path, planes, err);
    if (gn_jpeg_read_planes(path, &jpeg, &cause)) {
        *planes = (gn_planes){GN_SPACE_YCBCR, {jpeg.planes[0], jpeg.planes[1], jpeg.planes[2]}};
        return true;
    }
    if (err)
        *err = cause;
    return cause.status == GN_ERROR_UNSUPPORTED && read_interleaved(machine, path, planes, err);
}

bool gn_planes_interleave(const gn_machine *machine, const gn_planes *planes, gn_image *rgb,
                          gn_error *err)
{
    g_auto(gn_planes) converted = {0};
    const gn_picture picture = gn_planes_picture(planes);
    *rgb = (gn_image){planes->planes->width, planes->planes->height, 3, GN_U8};
    if ((planes->space != GN_SPACE_RGB &&
         !gn_planes_from_picture(machine, &picture, GN_SPACE_RGB, &converted, err)) ||
        !gn_image_alloc(rgb, err))
        return false;
    move_rgb(machine, planes->space == GN_SPACE_RGB ? planes : &converted, rgb, true);
    return true;
}

bool gn_planes_encode(const gn_machine *machine, const gn_planes *planes, gn_image_format format,
                      int quality, gn_bytes *file, gn_error *err)
{
    const gn_image *p = planes->planes;
    const gn_image_write_params params = {format, format == GN_FORMAT_JPEG ? quality : 100};
    if (planes->space == GN_SPACE_GREY)
        return gn_image_encode(p, &params, file, err);
    if (planes->space == GN_SPACE_YCBCR && format == GN_FORMAT_JPEG)
        return gn_jpeg_encode_planes(&(gn_ycbcr){{p[0], p[1], p[2]}}, quality, file, err);
    g_auto(gn_image) rgb = {0};
    return gn_planes_interleave(machine, planes, &rgb, err) &&
           gn_image_encode(&rgb, &params, file, err);
}
