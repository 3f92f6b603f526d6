#include "capture/media/pixels/pinhole.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/pixels/table.h"

// Yaw only shifts columns, so all views of one pitch share a table.
typedef struct geometry {
    double pitch, focal, centre;
    double step; // Of the view's pixels to one of this plane's.
} geometry;

typedef struct filling {
    geometry geometry;
    const gn_image *source;
    gn_isa isa;
} filling;

static void fill(const void *context, gn_rays *rays, double *x, double *y)
{
    const filling *f = context;
    const geometry g = f->geometry;
    const double sine = sin(g.pitch * M_PI / 180), cosine = cos(g.pitch * M_PI / 180);
    const double down = (rays->row + 0.5) * g.step - g.centre;
    const double width = f->source->width, height = f->source->height;
    const int count = rays->count;
    for (int i = 0; i < count; i++) {
        rays->x[i] = (rays->column + i + 0.5) * g.step - g.centre;
        rays->y[i] = down * cosine - g.focal * sine;
        rays->z[i] = down * sine + g.focal * cosine;
    }
    gn_rays_to_panorama(f->isa, rays, x, y);
    for (int i = 0; i < count; i++) {
        x[i] = x[i] * width - 0.5;
        y[i] = y[i] * height - 0.5;
    }
}

static bool plan(const gn_machine *machine, const gn_image *plane, const gn_pinhole *view,
                 bool nearest, const gn_image *out, gn_resampling *r, gn_error *err)
{
    const filling f = {
        {view->pitch, view->focal, view->size / 2.0, out->width < view->size ? 2 : 1},
        plane,
        machine->isa,
    };
    const gn_table_request request = {
        &f.geometry, sizeof f.geometry, out->width, out->height, plane, fill, &f,
    };
    const int32_t turn = plane->width << GN_REMAP_BITS;
    const double share = view->yaw / 360 - floor(view->yaw / 360);
    const gn_remap_source source = {*plane, (int32_t)fmod(round(share * turn), turn), nearest};
    *r = (gn_resampling){gn_table_get(machine, &request, err), source, *out};
    return r->table;
}

static bool project(const gn_machine *machine, const gn_planes *panorama, const gn_pinhole *views,
                    size_t count, bool nearest, gn_planes *out, gn_error *err)
{
    const size_t planes = gn_plane_count(panorama);
    g_autofree gn_resampling *all = g_new0(gn_resampling, count * planes);
    memset(out, 0, count * sizeof *out);
    bool ok = true;
    for (size_t v = 0; ok && v < count; v++) {
        ok = gn_planes_alloc(&out[v], panorama->space, views[v].size, views[v].size, 1, 1, err);
        for (size_t i = 0; ok && i < planes; i++)
            ok = plan(machine, &panorama->planes[i], &views[v], nearest, &out[v].planes[i],
                      &all[v * planes + i], err);
    }
    ok = ok && gn_resample(machine, all, count * planes, err);
    for (size_t i = 0; i < count * planes; i++)
        g_clear_pointer(&all[i].table, gn_table_release);
    for (size_t v = 0; !ok && v < count; v++)
        gn_planes_clear(&out[v]);
    return ok;
}

bool gn_pinhole_views(const gn_machine *machine, const gn_planes *panorama, const gn_pinhole *views,
                      size_t count, gn_planes *out, gn_error *err)
{
    return project(machine, panorama, views, count, false, out, err);
}

bool gn_pinhole_view(const gn_machine *machine, const gn_planes *panorama, const gn_pinhole *view,
                     gn_planes *out, gn_error *err)
{
    return project(machine, panorama, view, 1, false, out, err);
}

bool gn_pinhole_mask(const gn_machine *machine, const gn_image *mask, const gn_pinhole *view,
                     gn_image *out, gn_error *err)
{
    gn_planes face;
    const bool ok =
        project(machine, &(gn_planes){GN_SPACE_GREY, {*mask}}, view, 1, true, &face, err);
    *out = face.planes[0];
    return ok;
}

bool gn_pinhole_fill(const gn_machine *machine, const gn_image *panorama, const gn_pinhole *view,
                     const gn_image *out, gn_error *err)
{
    gn_resampling r;
    if (!plan(machine, panorama, view, false, out, &r, err))
        return false;
    g_autoptr(gn_table) table G_GNUC_UNUSED = r.table;
    return gn_resample(machine, &r, 1, err);
}

bool gn_pinhole_check(const gn_pinhole *view, gn_error *err)
{
    return (view->size > 0 && view->focal > 0 && isfinite(view->yaw + view->pitch + view->focal)) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "a view needs a size, a focal length and angles");
}
