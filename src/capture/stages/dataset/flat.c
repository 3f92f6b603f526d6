// The dataset's flat frames, as pinhole cameras of their own size would have taken them. Trainers
// disagree on distortion, and several read none.
#include <math.h>

#include "capture/media/pixels/table.h"
#include "capture/outputs/region.h"
#include "capture/stages/dataset/dataset.h"
#include "capture/stages/rig/rig.h"

enum { QUALITY = 95, EDGE_STEPS = 64, RADII = 1024 };

static double half_diagonal(const gn_dataset_view *view)
{
    return hypot(view->width, view->height) / 2;
}

// The shortest at which the frame still fills the whole view, in pixels.
static double filling_focal(const gn_dataset_view *view)
{
    const double half = half_diagonal(view), x = view->width / 2.0 / half,
                 y = view->height / 2.0 / half;
    double depth = 0.1;
    for (int i = 0; i <= EDGE_STEPS; i++)
        depth = fmax(depth, fmax(gn_flat_lens_depth(view->lens, x, y * i / EDGE_STEPS),
                                 gn_flat_lens_depth(view->lens, x * i / EDGE_STEPS, y)));
    return depth * half;
}

typedef struct geometry {
    gn_flat_lens lens;
    double focal;         // The view's, in half diagonals.
    double width, height; // Likewise.
    double step[2];       // From one pixel of the plane to the next.
} geometry;

typedef struct filling {
    geometry geometry;
    const gn_image *plane;
    double
        shrink[RADII + 2]; // From the view to the frame, by the square of the radius in the view.
} filling;

// The radius in the frame is that at which the lens has the view's ray.
static void tabulate(filling *f)
{
    const geometry *g = &f->geometry;
    for (int i = 0; i < RADII + 2; i++) {
        const double radius = sqrt((double)i / RADII);
        double low = 0, high = MIN(2, 1 / fmax(radius, 1e-9));
        for (int round = 0; round < 40; round++) {
            const double shrink = (low + high) / 2;
            *(shrink * g->focal < gn_flat_lens_depth(&g->lens, shrink * radius, 0) ? &low : &high) =
                shrink;
        }
        f->shrink[i] = low;
    }
}

static void fill(const void *context, gn_rays *rays, double *x, double *y)
{
    const filling *f = context;
    const geometry *g = &f->geometry;
    const double down = (rays->row + 0.5) * g->step[1] - g->height / 2;
    for (int i = 0; i < rays->count; i++) {
        const double across = (rays->column + i + 0.5) * g->step[0] - g->width / 2;
        const double at = MIN(across * across + down * down, 1) * RADII;
        const double *near = f->shrink + (int)at,
                     shrink = near[0] + (near[1] - near[0]) * (at - (int)at);
        const double u = (across * shrink + g->width / 2) / g->step[0] - 0.5;
        const double v = (down * shrink + g->height / 2) / g->step[1] - 0.5;
        x[i] = CLAMP(u, 0, f->plane->width - 1);
        y[i] = CLAMP(v, 0, f->plane->height - 1);
    }
}

static bool undistort(const gn_machine *machine, const gn_dataset_view *view, const gn_image *plane,
                      bool is_mask, gn_image *out, gn_error *err)
{
    const double half = half_diagonal(view);
    filling f = {{*view->lens,
                  view->focal / half,
                  view->width / half,
                  view->height / half,
                  {round((double)view->width / plane->width) / half,
                   round((double)view->height / plane->height) / half}},
                 plane};
    tabulate(&f);
    const gn_table_request request = {
        &f.geometry, sizeof f.geometry, plane->width, plane->height, plane, fill, &f};
    g_autoptr(gn_table) table = gn_table_get(machine, &request, err);
    *out = (gn_image){plane->width, plane->height, 1, GN_U8};
    return table && gn_image_alloc(out, err) &&
           gn_resample(machine, &(gn_resampling){table, {*plane, .nearest = is_mask}, *out}, 1,
                       err);
}

// Fills in the recipe of what is made from `source`.
static bool is_due(const gn_dataset *d, const gn_dataset_view *view, const char *source,
                   gn_output *output, bool *due, gn_error *err)
{
    gn_hash content;
    if (!gn_project_content(d->ctx->project, source, &content, err))
        return false;
    output->recipe = gn_undistorted_recipe(content, gn_hash_bytes(view->lens, sizeof *view->lens));
    output->frame = d->walks->shots[view->frame].stem;
    return gn_dataset_is_due(d->ctx->project, output, due, err);
}

bool gn_write_undistorted(const gn_dataset *d, const gn_dataset_view *view, const char *path,
                          gn_error *err)
{
    const gn_machine *machine = &d->ctx->machine;
    gn_output output = {path};
    bool due;
    g_auto(gn_planes) frame = {0}, flat = {0};
    g_auto(gn_bytes) file = {0};
    if (!is_due(d, view, view->source, &output, &due, err))
        return false;
    if (!due)
        return true;
    if (!gn_planes_read(machine, gn_project_path(d->ctx->project, view->source), &frame, err))
        return false;
    flat.space = frame.space;
    for (int i = 0; i < gn_plane_count(&frame); i++)
        if (!undistort(machine, view, &frame.planes[i], false, &flat.planes[i], err))
            return false;
    return gn_planes_encode(machine, &flat, GN_FORMAT_JPEG, QUALITY, &file, err) &&
           gn_project_write(d->ctx->project, &output, file.data, file.size, err);
}

static bool write_mask(const gn_dataset *d, gn_dataset_view *view, const char *source,
                       gn_error *err)
{
    g_autofree char *name = gn_view_mask_name(view);
    gn_output output = {view->mask = g_build_filename(d->folder, name, NULL)};
    g_auto(gn_image) mask = {0}, flat = {0};
    bool due;
    if (!is_due(d, view, source, &output, &due, err) ||
        (due && !gn_mask_read(gn_project_path(d->ctx->project, source), &mask, err)))
        return false;
    if (due && (mask.width != view->width || mask.height != view->height))
        return gn_fail(err, GN_ERROR_FORMAT, "%s/%s does not have its image's size",
                       d->ctx->project->folder, source);
    return !due || (undistort(&d->ctx->machine, view, &mask, true, &flat, err) &&
                    gn_project_write_image(d->ctx->project, &output, &flat, 0, err));
}

static bool prepare_view(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const gn_dataset *d = context;
    gn_dataset_view *view = gn_view_at(d, index);
    gn_image size;
    if (!view->lens)
        return true;
    if (!gn_project_image_size(d->ctx->project, view->source, &size, err))
        return false;
    view->width = size.width;
    view->height = size.height;
    view->focal = filling_focal(view);
    const char *mask = gn_rig_flat_mask_path(d->ctx->project, d->walks->shots[view->frame].frame);
    return !gn_project_has(d->ctx->project, mask) || write_mask(d, view, mask, err);
}

static bool is_taken(void *stems, const char *name)
{
    g_autofree char *stem = gn_safe_stem(name);
    return g_hash_table_contains(stems, stem);
}

// A flat frame may have the name of a panorama's face.
bool gn_add_flat_views(gn_dataset *d, const gn_flat_lens *lenses, gn_error *err)
{
    g_autoptr(GHashTable) stems = gn_string_set();
    for (unsigned i = 0; i < d->views->len; i++)
        g_hash_table_add(stems, gn_safe_stem(gn_view_at(d, i)->name));
    for (size_t i = d->walks->panoramas; i < d->walks->count; i++) {
        const gn_frame_record *frame = d->walks->shots[i].frame;
        const char *image = gn_rig_flat_path(d->ctx->project, frame);
        if (d->scene->poses[i].loss != GN_POSED || !gn_project_has(d->ctx->project, image))
            continue;
        const gn_dataset_view view = {(int)i, gn_free_name(frame->stem, ".jpg", is_taken, stems),
                                      g_strdup(image), .turn = {1}, .lens = &lenses[i]};
        g_hash_table_add(stems, gn_safe_stem(view.name));
        g_array_append_val(d->views, view);
    }
    return gn_each(d->ctx, NULL, NULL, d->views->len, prepare_view, d, err);
}
