#include "capture/stages/masks/sphere.h"

#include <math.h>

#include "base/memory.h"
#include "capture/media/pixels/rotation.h"
#include "capture/stages/masks/agreement.h"

enum { OUTSIDE_WIDTH = 2048 };

// A hand that holds the camera is often found in parts. This is a disc of about 11° in radius.
#define HOLE_SHARE 0.01

// The inverse gnomonic projection of a ring's view at yaw 0. The others differ by whole columns.
typedef struct footprint {
    int *reach;      // For each row of the grid, the columns to the right of the view's middle.
    int32_t *pixels; // For each of those, the view's pixel, or -1. The left half is the mirror.
} footprint;

struct gn_sphere {
    gn_views views;
    int width, height; // Of the grid on which views are united: finer than they are anywhere.
    gn_mutex lock;
    footprint footprints[GN_MAX_RINGS]; // Traced when first needed.
    gn_sphere *second;                  // For a second opinion. It has none itself.
};

static double radians(double degrees)
{
    return degrees * M_PI / 180;
}

// The sine and cosine of the longitude or latitude of a pixel's centre.
typedef struct angle {
    double sine, cosine;
} angle;

static angle *angles_from(double first, double step, int count)
{
    angle *angles = g_new(angle, count);
    for (int i = 0; i < count; i++)
        angles[i] = (angle){sin(first + (i + 0.5) * step), cos(first + (i + 0.5) * step)};
    return angles;
}

static bool trace(const gn_sphere *s, const gn_sheet_view *view, footprint *f, gn_error *err)
{
    const int half = s->width / 2, width = view->camera.size, height = view->height;
    if (!(f->pixels = gn_alloc((size_t)half * s->height, sizeof *f->pixels, err)))
        return false;
    f->reach = g_new0(int, s->height);
    g_autofree angle *columns = angles_from(0, M_PI / half, half);
    g_autofree angle *rows = angles_from(-M_PI_2, M_PI / s->height, s->height);
    const double focal = view->camera.focal;
    const angle pitch = {sin(radians(view->camera.pitch)), cos(radians(view->camera.pitch))};
    for (int y = 0; y < s->height; y++) {
        for (int x = 0; x < half; x++) {
            const double ahead = rows[y].cosine * columns[x].cosine;
            const double depth = ahead * pitch.cosine - rows[y].sine * pitch.sine;
            const double u = width / 2.0 + focal / depth * rows[y].cosine * columns[x].sine;
            const double v =
                height / 2.0 + focal / depth * (rows[y].sine * pitch.cosine + ahead * pitch.sine);
            const bool seen = depth > 0 && u < width && v >= 0 && v < height;
            f->pixels[(size_t)y * half + x] = seen ? (int)v << 16 | (int)u : -1;
            f->reach[y] = seen ? x + 1 : f->reach[y];
        }
    }
    return true;
}

static const footprint *footprint_of(gn_sphere *s, const gn_sheet_view *view, gn_error *err)
{
    footprint *f = &s->footprints[view->ring];
    GN_LOCKED(&s->lock);
    return f->pixels || trace(s, view, f, err) ? f : NULL;
}

static gn_sphere *new_sphere(gn_view_set set, int size, gn_sphere *second)
{
    gn_sphere *s = g_new(gn_sphere, 1);
    const int width = (3 * size + 47) / 48 * 48; // Divides among the views of any ring.
    *s = (gn_sphere){gn_views_of(set, size), width, width / 2, GN_MUTEX_INIT, .second = second};
    return s;
}

gn_sphere *gn_sphere_create(gn_view_set set, int size)
{
    return new_sphere(set, size, new_sphere(GN_VIEWS_SECOND, size, NULL));
}

void gn_sphere_free(gn_sphere *sphere)
{
    for (gn_sphere *s = sphere, *next; s; s = next) {
        for (int r = 0; r < GN_MAX_RINGS; r++) {
            g_free(s->footprints[r].reach);
            free(s->footprints[r].pixels);
        }
        next = s->second;
        g_free(s);
    }
}

// One panorama's.
typedef struct search {
    gn_sphere *sphere;
    gn_detector *detector;
    const gn_machine *machine;
    const gn_planes *panorama;
    GArray *findings[GN_MAX_VIEWS];
} search;

static void clear_search(search *s)
{
    for (int i = 0; i < GN_MAX_VIEWS; i++)
        g_clear_pointer(&s->findings[i], g_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search, clear_search)

static bool draw_sheet(void *context, int index, gn_planes *picture, gn_error *err)
{
    const search *s = context;
    return gn_views_draw(&s->sphere->views, index, s->machine, s->panorama, picture, err);
}

static bool find(search *s, gn_error *err)
{
    const gn_views *views = &s->sphere->views;
    GArray *on_sheets[GN_MAX_VIEWS] = {0};
    const bool ok =
        gn_detect(s->detector, &(gn_pictures){views->sheets, draw_sheet, NULL, s, on_sheets}, err);
    for (int i = 0; i < views->count; i++)
        s->findings[i] = gn_finding_array();
    for (int i = 0; i < views->sheets; i++) {
        for (unsigned k = 0; ok && k < on_sheets[i]->len; k++)
            gn_views_share_out(views, i, &g_array_index(on_sheets[i], gn_finding, k), s->findings);
        g_clear_pointer(&on_sheets[i], g_array_unref);
    }
    return ok;
}

static void project(const footprint *f, double yaw, const gn_image *mask, const gn_image *united)
{
    const int width = united->width, last = mask->width - 1;
    const int middle = (width / 2 + (int)lround(yaw * width / 360)) % width;
    for (int y = 0; y < united->height; y++) {
        const int32_t *pixels = f->pixels + (size_t)y * (width / 2);
        uint8_t *row = gn_image_row(united, y);
        for (int x = 0, reach = f->reach[y]; x < reach; x++) {
            if (pixels[x] < 0)
                continue;
            const uint8_t *seen = gn_image_row(mask, pixels[x] >> 16);
            const int u = pixels[x] & 0xFFFF, right = middle + x, left = middle - 1 - x;
            row[right < width ? right : right - width] &= seen[u];
            row[left < 0 ? left + width : left] &= seen[last - u];
        }
    }
}

// Allocates a panorama's mask of the findings that have this role.
static bool unite(const search *s, unsigned role, gn_image *united, gn_error *err)
{
    if (!gn_mask_blank(united, s->sphere->width, s->sphere->height, err))
        return false;
    for (int i = 0; i < s->sphere->views.count; i++) {
        const gn_sheet_view *view = &s->sphere->views.all[i];
        const footprint *f = footprint_of(s->sphere, view, err);
        g_auto(gn_image) mask = {0};
        if (!f || !gn_mask_blank(&mask, view->camera.size, view->height, err))
            return false;
        for (unsigned k = 0; k < s->findings[i]->len; k++) {
            const gn_finding *found = &g_array_index(s->findings[i], gn_finding, k);
            if (found->role == role)
                gn_region_paint(&found->region, (gn_brush){GN_EXCLUDED}, &mask);
        }
        if (!gn_mask_is_blank(&mask))
            project(f, view->camera.yaw, &mask, united);
    }
    return true;
}

// A lawn that is refuted may take a shoulder with it. That stays if further views see it.
static bool rescue(const search *s, const gn_image *wanted, gn_error *err)
{
    g_auto(search) second = {s->sphere->second, s->detector, s->machine, s->panorama};
    g_auto(gn_image) refuted = {0}, seen = {0};
    if (!unite(s, GN_REFUTED, &refuted, err))
        return false;
    if (gn_mask_is_blank(&refuted))
        return true;
    if (!find(&second, err) || !unite(&second, GN_WANTED, &seen, err))
        return false;
    for (size_t i = 0; i < wanted->stride * wanted->height; i++)
        ((uint8_t *)wanted->data)[i] &= ((uint8_t *)refuted.data)[i] | ((uint8_t *)seen.data)[i];
    return true;
}

bool gn_sphere_detect(gn_sphere *sphere, gn_detector *detector, const gn_machine *machine,
                      const gn_planes *panorama, gn_region *found, gn_region *doubtful,
                      gn_error *err)
{
    g_auto(search) s = {sphere, detector, machine, panorama};
    g_auto(gn_image) wanted = {0}, half_seen = {0};
    if (!find(&s, err) || (doubtful && !gn_check_views(&sphere->views, s.findings, err)) ||
        !unite(&s, GN_WANTED, &wanted, err))
        return false;
    if (doubtful) {
        if (!rescue(&s, &wanted, err) || !unite(&s, GN_DOUBTFUL, &half_seen, err))
            return false;
        *doubtful = gn_region_of(&half_seen, true);
    }
    gn_mask_fill_holes(&wanted, HOLE_SHARE);
    *found = gn_region_of(&wanted, true);
    return true;
}

bool gn_sphere_outside(const gn_cameras *cameras, unsigned chosen, gn_region *outside,
                       gn_error *err)
{
    g_auto(gn_image) map = {0};
    if (!gn_mask_blank(&map, OUTSIDE_WIDTH, OUTSIDE_WIDTH / 2, err))
        return false;
    double turns[GN_MAX_CAMERAS][3][3];
    for (int i = 0; i < cameras->count; i++)
        gn_rotation_matrix(gn_rotation_of(cameras->all[i].yaw, cameras->all[i].pitch, 0), turns[i]);
    g_autofree angle *columns = angles_from(-M_PI, 2 * M_PI / map.width, map.width);
    g_autofree angle *rows = angles_from(-M_PI_2, M_PI / map.height, map.height);
    for (int y = 0; y < map.height; y++) {
        uint8_t *row = gn_image_row(&map, y);
        for (int x = 0; x < map.width; x++) {
            double nearest[2] = {-1, -1}; // Of the others, and of the chosen.
            for (int i = 0; i < cameras->count; i++) {
                const double level =
                    turns[i][0][2] * columns[x].sine + turns[i][2][2] * columns[x].cosine;
                const double cosine = level * rows[y].cosine + turns[i][1][2] * rows[y].sine;
                nearest[chosen >> i & 1] = MAX(nearest[chosen >> i & 1], cosine);
            }
            row[x] = nearest[0] > nearest[1] ? GN_EXCLUDED : GN_KEPT;
        }
    }
    *outside = gn_region_of(&map, true);
    return true;
}
