#include "capture/stages/masks/sphere.h"

#include <math.h>

#include "base/memory.h"
#include "capture/media/pixels/rotation.h"
#include "capture/stages/masks/agreement.h"

enum { MAX_RINGS = 3, MAX_VIEWS = 20, OUTSIDE_WIDTH = 2048 };

// A hand that holds the camera is often found in parts. This is a disc of about 11° in radius.
#define HOLE_SHARE 0.01

// Views at one pitch, evenly spread from straight ahead. In degrees.
typedef struct ring {
    int views;
    double pitch, fov;
} ring;

static const ring view_sets[][MAX_RINGS] = {
    [GN_VIEWS_STANDARD] = {{4, 0, 100}, {4, -50, 110}},
    [GN_VIEWS_DENSE] = {{8, 0, 100}, {8, -50, 110}, {4, 50, 110}},
    [GN_VIEWS_UPWARD] = {{4, 0, 100}, {4, -50, 110}, {4, 50, 110}},
};

// The inverse gnomonic projection of a ring's first view. The others differ by whole columns.
typedef struct footprint {
    int *reach;      // For each row of the grid, the columns to the right of the view's middle.
    int32_t *pixels; // For each of those, the view's pixel, or -1. The left half is the mirror.
} footprint;

struct gn_sphere {
    const ring *rings;
    int size;
    int width, height; // Of the grid on which views are united: finer than they are anywhere.
    footprint footprints[MAX_RINGS];
};

static int views_in(const ring *rings)
{
    int count = 0;
    for (int r = 0; r < MAX_RINGS; r++)
        count += rings[r].views;
    return count;
}

int gn_view_count(gn_view_set set)
{
    return views_in(view_sets[set]);
}

static double radians(double degrees)
{
    return degrees * M_PI / 180;
}

static gn_pinhole view_of(const gn_sphere *s, const ring *r, int index)
{
    return (gn_pinhole){360.0 * index / r->views, r->pitch,
                        s->size / 2.0 / tan(radians(r->fov / 2)), s->size};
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

static bool trace(const gn_sphere *s, const ring *r, footprint *f, gn_error *err)
{
    const int half = s->width / 2;
    f->reach = g_new0(int, s->height);
    if (!(f->pixels = gn_alloc((size_t)half * s->height, sizeof *f->pixels, err)))
        return false;
    g_autofree angle *columns = angles_from(0, M_PI / half, half);
    g_autofree angle *rows = angles_from(-M_PI_2, M_PI / s->height, s->height);
    const double focal = view_of(s, r, 0).focal, centre = s->size / 2.0;
    const angle pitch = {sin(radians(r->pitch)), cos(radians(r->pitch))};
    for (int y = 0; y < s->height; y++) {
        for (int x = 0; x < half; x++) {
            const double ahead = rows[y].cosine * columns[x].cosine;
            const double depth = ahead * pitch.cosine - rows[y].sine * pitch.sine;
            const double u = centre + focal / depth * rows[y].cosine * columns[x].sine;
            const double v =
                centre + focal / depth * (rows[y].sine * pitch.cosine + ahead * pitch.sine);
            const bool seen = depth > 0 && u < s->size && v >= 0 && v < s->size;
            f->pixels[(size_t)y * half + x] = seen ? (int)v << 16 | (int)u : -1;
            f->reach[y] = seen ? x + 1 : f->reach[y];
        }
    }
    return true;
}

gn_sphere *gn_sphere_create(gn_view_set set, int size, gn_error *err)
{
    gn_sphere *s = g_new(gn_sphere, 1);
    const int width = (3 * size + 47) / 48 * 48; // Divides among the views of any ring.
    *s = (gn_sphere){view_sets[set], size, width, width / 2};
    for (int r = 0; r < MAX_RINGS && s->rings[r].views; r++) {
        if (!trace(s, &s->rings[r], &s->footprints[r], err)) {
            gn_sphere_free(s);
            return NULL;
        }
    }
    return s;
}

void gn_sphere_free(gn_sphere *sphere)
{
    for (int r = 0; sphere && r < MAX_RINGS; r++) {
        g_free(sphere->footprints[r].reach);
        free(sphere->footprints[r].pixels);
    }
    g_free(sphere);
}

typedef struct detection {
    const gn_sphere *sphere;
    const gn_machine *machine;
    const gn_planes *panorama;
} detection;

// Returns the ring of a view, and makes `index` count within it.
static int ring_of(const gn_sphere *s, int *index)
{
    int r = 0;
    while (*index >= s->rings[r].views)
        *index -= s->rings[r++].views;
    return r;
}

static gn_pinhole view_at(const gn_sphere *s, int index)
{
    const ring *r = &s->rings[ring_of(s, &index)];
    return view_of(s, r, index);
}

static bool make_view(void *context, int index, gn_planes *picture, gn_error *err)
{
    const detection *job = context;
    const gn_pinhole view = view_at(job->sphere, index);
    return gn_pinhole_view(job->machine, job->panorama, &view, picture, err);
}

static void unite_view(const gn_sphere *s, int index, const gn_image *mask, const gn_image *united)
{
    if (gn_mask_is_blank(mask))
        return;
    const int r = ring_of(s, &index), width = s->width, last = s->size - 1;
    const footprint *f = &s->footprints[r];
    const int middle = (width / 2 + width / s->rings[r].views * index) % width;
    for (int y = 0; y < s->height; y++) {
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

static bool unite(const gn_sphere *s, const gn_searched_view *views, int count, unsigned role,
                  gn_region *region, gn_error *err)
{
    g_auto(gn_image) united = {0};
    if (!gn_mask_blank(&united, s->width, s->height, err))
        return false;
    for (int i = 0; i < count; i++) {
        g_auto(gn_image) mask = {0};
        if (!gn_mask_blank(&mask, s->size, s->size, err))
            return false;
        for (unsigned k = 0; k < views[i].findings->len; k++) {
            const gn_finding *f = &g_array_index(views[i].findings, gn_finding, k);
            if (f->role == role)
                gn_region_paint(&f->region, (gn_brush){GN_EXCLUDED}, &mask);
        }
        unite_view(s, i, &mask, &united);
    }
    if (role == GN_WANTED)
        gn_mask_fill_holes(&united, HOLE_SHARE);
    *region = gn_region_of(&united, true);
    return true;
}

bool gn_sphere_detect(const gn_sphere *sphere, gn_detector *detector, const gn_machine *machine,
                      const gn_planes *panorama, gn_region *found, gn_region *doubtful,
                      gn_error *err)
{
    const int count = views_in(sphere->rings);
    GArray *findings[MAX_VIEWS] = {0};
    gn_searched_view views[MAX_VIEWS];
    detection job = {sphere, machine, panorama};
    bool ok = gn_detect(detector, &(gn_pictures){count, make_view, NULL, &job, findings}, err);
    for (int i = 0; i < count; i++)
        views[i] = (gn_searched_view){view_at(sphere, i), findings[i]};
    ok = ok &&
         (!doubtful || (gn_check_views(views, count, err) &&
                        unite(sphere, views, count, GN_DOUBTFUL, doubtful, err))) &&
         unite(sphere, views, count, GN_WANTED, found, err);
    for (int i = 0; i < count; i++)
        g_clear_pointer(&findings[i], g_array_unref);
    return ok;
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
