#include "capture/pixels/pinhole.h"

#include <math.h>

#include "capture/pixels/table.h"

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

static bool sample_plane(const gn_machine *machine, const gn_image *plane, const gn_pinhole *view,
                         bool nearest, const gn_image *out, gn_error *err)
{
    const filling f = {
        {view->pitch, view->focal, view->size / 2.0, out->width < view->size ? 2 : 1},
        plane,
        machine->isa,
    };
    const gn_table_request request = {
        &f.geometry, sizeof f.geometry, out->width, out->height, plane, fill, &f,
    };
    g_autoptr(gn_table) table = gn_table_get(machine, &request, err);
    if (!table)
        return false;
    const int32_t turn = plane->width << GN_REMAP_BITS;
    const double share = view->yaw / 360 - floor(view->yaw / 360);
    const gn_remap_source source = {*plane, (int32_t)(lround(share * turn) % turn), nearest};
    gn_table_apply(machine, table, &source, out);
    return true;
}

bool gn_pinhole_view(const gn_machine *machine, const gn_planes *panorama, const gn_pinhole *view,
                     gn_planes *out, gn_error *err)
{
    bool ok = gn_planes_alloc(out, panorama->space, view->size, view->size, 1, 1, err);
    for (int i = 0; ok && i < gn_plane_count(out); i++)
        ok = sample_plane(machine, &panorama->planes[i], view, false, &out->planes[i], err);
    if (!ok)
        gn_planes_clear(out);
    return ok;
}

bool gn_pinhole_mask(const gn_machine *machine, const gn_image *mask, const gn_pinhole *view,
                     gn_image *out, gn_error *err)
{
    *out = (gn_image){view->size, view->size, 1, GN_U8};
    if (gn_image_alloc(out, err) && sample_plane(machine, mask, view, true, out, err))
        return true;
    gn_image_free(out);
    return false;
}
