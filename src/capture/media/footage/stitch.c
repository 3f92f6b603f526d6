// One table gives each pixel its sample. A second, short one gives the pixels of the seam their
// sample from the other lens, which is then mixed in.
#include "capture/media/footage/stitch.h"

#include <math.h>

#include "base/lists.h"

typedef struct seam_pixel {
    uint16_t column, row; // GN_MAX_PIXELS keeps a panorama's sides within these.
    uint8_t weight;       // Of the second sample, in 256ths.
} seam_pixel;

typedef struct sine_cosine {
    double sine, cosine;
} sine_cosine;

typedef struct stitching {
    const gn_machine *machine;
    const gn_footage *footage;
    const gn_image *stored, *out;
    double turn[3][3];
    sine_cosine *columns, *rows;
    const GArray *seam;
    GArray **seam_rows; // While that is being found: its pixels in each.
} stitching;

static sine_cosine *make_angles(int count, double span)
{
    sine_cosine *all = g_new(sine_cosine, count);
    for (int i = 0; i < count; i++) {
        const double angle = ((i + 0.5) / count - 0.5) * span;
        all[i] = (sine_cosine){sin(angle), cos(angle)};
    }
    return all;
}

static inline void set_ray(const stitching *s, sine_cosine column, sine_cosine row,
                           gn_rays *restrict rays, int i)
{
    const double x = row.cosine * column.sine, y = row.sine, z = row.cosine * column.cosine;
    rays->x[i] = s->turn[0][0] * x + s->turn[0][1] * y + s->turn[0][2] * z;
    rays->y[i] = s->turn[1][0] * x + s->turn[1][1] * y + s->turn[1][2] * z;
    rays->z[i] = s->turn[2][0] * x + s->turn[2][1] * y + s->turn[2][2] * z;
}

static void make_rays(const stitching *s, gn_rays *restrict rays)
{
    const sine_cosine row = s->rows[rays->row], *columns = s->columns + rays->column;
    for (int i = 0, count = rays->count; i < count; i++)
        set_ray(s, columns[i], row, rays, i);
}

// One direction of a cell, in the pixels of a stored plane.
typedef struct span {
    double origin, step; // Of a share of the cell.
    double low, high;
} span;

static span span_of(double start, double length, bool flipped, double size, double offset)
{
    const double low = offset + size * (flipped ? 1 - start - length : start), step = size * length;
    return (span){low + (flipped ? step : 0) - 0.5, flipped ? -step : step, low,
                  fmax(low + step - 1, low)};
}

static inline double pixel_in(const span *s, double share)
{
    const double pixel = s->origin + s->step * share, above = pixel > s->low ? pixel : s->low;
    return above < s->high ? above : s->high;
}

void gn_spots_to_pixels(const gn_footage *footage, const gn_image *stored, const gn_spots *spots,
                        int count, double *x, double *y)
{
    const gn_orientation o = footage->orientation;
    const int height = stored->height / footage->pictures;
    const double *across = o.transposed ? spots->v : spots->u;
    const double *down = o.transposed ? spots->u : spots->v;
    for (int first = 0, end; first < count; first = end) {
        const uint8_t *other = memchr(spots->cell + first, !spots->cell[first], count - first);
        end = other ? (int)(other - spots->cell) : count;
        gn_cell c = footage->layout.cells[spots->cell[first]];
        if (o.transposed)
            c = (gn_cell){c.picture, c.top, c.left, c.height, c.width};
        const span columns = span_of(c.left, c.width, o.flip_x, stored->width, 0);
        const span rows = span_of(c.top, c.height, o.flip_y, height, c.picture * height);
        for (int i = first; i < end; i++) {
            x[i] = pixel_in(&columns, across[i]);
            y[i] = pixel_in(&rows, down[i]);
        }
    }
}

// A table's y for a direction that is outside the window. All others are at least 0.
#define OUTSIDE (-0.5)

static void locate_in_window(const stitching *s, int count, double *x, double *y)
{
    const gn_orientation o = s->footage->orientation;
    const gn_window w = s->footage->window;
    const bool wraps = w.width == 1 && !o.transposed;
    const span columns = span_of(0, 1, o.flip_x, s->stored->width, 0);
    const span rows = span_of(0, 1, o.flip_y, s->stored->height, 0);
    for (int i = 0; i < count; i++) {
        const double u = (x[i] - w.left - floor(x[i] - w.left)) / w.width;
        const double v = (y[i] - w.top) / w.height;
        x[i] = wraps ? columns.origin + columns.step * u : pixel_in(&columns, o.transposed ? v : u);
        y[i] = u > 1 || v < 0 || v > 1 ? OUTSIDE : pixel_in(&rows, o.transposed ? u : v);
    }
}

static void blank_outside(const gn_table *table, const gn_image *out, uint8_t blank)
{
    for (int row = 0; row < out->height; row++) {
        const int32_t *y = table->y + (size_t)row * table->width;
        uint8_t *pixels = gn_image_row(out, row);
        for (int i = 0, width = out->width; i < width; i++)
            pixels[i] = y[i] < 0 ? blank : pixels[i];
    }
}

static void locate_in_panorama(const stitching *s, const gn_rays *rays, double *x, double *y)
{
    const gn_orientation o = s->footage->orientation;
    if (s->footage->window.width) {
        gn_rays_to_panorama(s->machine->isa, rays, x, y);
        locate_in_window(s, rays->count, x, y);
        return;
    }
    gn_rays_to_panorama(s->machine->isa, rays, o.transposed ? y : x, o.transposed ? x : y);
    for (int i = 0; i < rays->count; i++) {
        x[i] = (o.flip_x ? 1 - x[i] : x[i]) * s->stored->width - 0.5;
        y[i] = (o.flip_y ? 1 - y[i] : y[i]) * s->stored->height - 0.5;
    }
}

static void locate_in_cells(const stitching *s, const gn_rays *rays, bool second, double *x,
                            double *y)
{
    const gn_layout *layout = &s->footage->layout;
    gn_spots spots;
    (layout->projection == GN_PROJECTION_EAC ? gn_eac_locate : gn_fisheye_locate)(
        layout, s->machine->isa, rays, second, &spots);
    gn_spots_to_pixels(s->footage, s->stored, &spots, rays->count, x, y);
}

static void fill_first(const void *context, gn_rays *rays, double *x, double *y)
{
    const stitching *s = context;
    make_rays(s, rays);
    if (gn_footage_is_stitched(s->footage))
        locate_in_panorama(s, rays, x, y);
    else
        locate_in_cells(s, rays, false, x, y);
}

// The table's rows are one run wide, and the last is padded.
static void fill_second(const void *context, gn_rays *rays, double *x, double *y)
{
    const stitching *s = context;
    for (int i = 0; i < rays->count; i++) {
        const size_t index = MIN((size_t)rays->row * GN_TABLE_RUN + i, s->seam->len - 1);
        const seam_pixel pixel = g_array_index(s->seam, seam_pixel, index);
        set_ray(s, s->columns[pixel.column], s->rows[pixel.row], rays, i);
    }
    locate_in_cells(s, rays, true, x, y);
}

static void find_seam_in_row(const void *context, int row)
{
    const stitching *s = context;
    const gn_layout *layout = &s->footage->layout;
    GArray *found = s->seam_rows[row] = GN_LIST_OF(seam_pixel, NULL);
    gn_rays rays = {row};
    for (; rays.column < s->out->width; rays.column += GN_TABLE_RUN) {
        double depths[GN_TABLE_RUN];
        seam_pixel pixels[GN_TABLE_RUN];
        unsigned count = 0;
        rays.count = MIN(s->out->width - rays.column, GN_TABLE_RUN);
        make_rays(s, &rays);
        (layout->projection == GN_PROJECTION_EAC ? gn_eac_depths : gn_fisheye_depths)(layout, &rays,
                                                                                      depths);
        for (int i = 0; i < rays.count; i++)
            if (depths[i] < 1)
                pixels[count++] =
                    (seam_pixel){rays.column + i, row, (uint8_t)(128.5 - 128 * depths[i])};
        g_array_append_vals(found, pixels, count);
    }
}

static GArray *find_seam(const void *context)
{
    stitching s = *(const stitching *)context;
    g_autofree GArray **rows = s.seam_rows = g_new(GArray *, s.out->height);
    gn_each_row(s.machine, s.out->height, find_seam_in_row, &s);
    for (int y = 1; y < s.out->height; y++) {
        g_array_append_vals(rows[0], rows[y]->data, rows[y]->len);
        g_array_unref(rows[y]);
    }
    return rows[0];
}

static void blend(const GArray *seam, const uint8_t *second, gn_image out)
{
    for (const seam_pixel *p = (seam_pixel *)seam->data, *end = p + seam->len; p < end; p++) {
        uint8_t *first = (uint8_t *)gn_image_row(&out, p->row) + p->column;
        *first = (*first * (256 - p->weight) + *second++ * p->weight + 128) >> 8;
    }
}

static bool resample_with_seam(const stitching *s, gn_resampling first, gn_hash geometry,
                               gn_error *err)
{
    const gn_hash key[] = {geometry, s->out->width, s->out->height};
    g_auto(gn_image)
        samples = {GN_TABLE_RUN, (int)((s->seam->len + GN_TABLE_RUN - 1) / GN_TABLE_RUN), 1, GN_U8};
    const gn_table_request request = {
        key, sizeof key, samples.width, samples.height, s->stored, fill_second, s,
    };
    g_autoptr(gn_table) table = gn_table_get(s->machine, &request, err);
    if (!table || !gn_image_alloc(&samples, err) ||
        !gn_resample(s->machine, (gn_resampling[]){first, {table, first.source, samples}}, 2, err))
        return false;
    blend(s->seam, samples.data, *s->out);
    return true;
}

bool gn_stitch_plane(const gn_machine *machine, const gn_footage *footage, const gn_image *stored,
                     const gn_image *out, uint8_t blank, gn_error *err)
{
    g_autofree sine_cosine *columns = make_angles(out->width, 2 * M_PI);
    g_autofree sine_cosine *rows = make_angles(out->height, M_PI);
    stitching s = {machine, footage, stored, out, .columns = columns, .rows = rows};
    gn_rotation_matrix(footage->rotation, s.turn);
    const gn_hash key = gn_footage_geometry(footage);
    const gn_table_request request = {
        &key,   sizeof key, out->width, out->height,
        stored, fill_first, &s,         gn_footage_is_stitched(footage) ? NULL : find_seam,
    };
    g_autoptr(gn_table) table = gn_table_get(machine, &request, err);
    if (!table)
        return false;
    const gn_resampling first = {table, {*stored}, *out};
    s.seam = table->annex;
    if (s.seam && s.seam->len)
        return resample_with_seam(&s, first, key, err);
    if (!gn_resample(machine, &first, 1, err))
        return false;
    if (footage->window.width)
        blank_outside(table, out, blank);
    return true;
}
