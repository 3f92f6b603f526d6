#include "capture/cloud.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 512, SAMPLE_SIZE = 4096 };

#define EMPTY    UINT32_MAX
#define OUTLIERS 0.02 // The share of points that may lie beyond each edge of a fitted view.

typedef struct place {
    double at[3];
} place;

struct cloud {
    size_t count;
    double origin[3];  // Positions count from here, so that floats keep their precision.
    double radius;     // Nearly all points and all cameras are this near to the origin.
    float *axes[3];    // Each has `count` coordinates.
    uint16_t *colours; // RGB 5:6:5.
    uint32_t *seen;    // The points of each pose in turn...
    size_t *first;     // ...from this index up to the next pose's.
    GArray *path;      // A place for each frame that is posed.
};

// The rows point right, down and away.
static void axes_of(const orbit *view, double m[3][3])
{
    const double cy = cos(view->yaw), sy = sin(view->yaw);
    const double cp = cos(view->pitch), sp = sin(view->pitch);
    const double rows[3][3] = {{cy, 0, -sy}, {-sp * sy, cp, -sp * cy}, {cp * sy, sp, cp * cy}};
    memcpy(m, rows, sizeof rows);
}

void orbit_project(const orbit *view, const double position[3], double shown[3])
{
    double m[3][3];
    axes_of(view, m);
    for (int i = 0; i < 3; i++) {
        shown[i] = 0;
        for (int k = 0; k < 3; k++)
            shown[i] += view->zoom * m[i][k] * (position[k] - view->centre[k]);
    }
}

void orbit_pan(orbit *view, double right, double down)
{
    double m[3][3];
    axes_of(view, m);
    for (int k = 0; k < 3; k++)
        view->centre[k] -= (right * m[0][k] + down * m[1][k]) / view->zoom;
}

// ---- Building

static void clear_cloud(void *data)
{
    cloud *self = data;
    for (int k = 0; k < 3; k++)
        g_free(self->axes[k]);
    g_free(self->colours);
    g_free(self->seen);
    g_free(self->first);
    g_array_unref(self->path);
}

cloud *cloud_ref(cloud *self)
{
    return g_atomic_rc_box_acquire(self);
}

void cloud_unref(cloud *self)
{
    if (self)
        g_atomic_rc_box_release_full(self, clear_cloud);
}

static void copy_path(cloud *self, const gn_scene *scene)
{
    for (const gn_pose *pose = scene->poses; pose < scene->poses + scene->frame_count; pose++)
        if (pose->loss == GN_POSED)
            g_array_append_vals(self->path, pose->position, 1);
    for (unsigned i = 0; i < self->path->len; i++)
        for (int k = 0; k < 3; k++)
            self->origin[k] += g_array_index(self->path, place, i).at[k] / self->path->len;
}

// Dark colours are lifted, so that they show against the background.
static uint16_t pack_colour(const uint8_t *rgb)
{
    unsigned lifted[3];
    for (int c = 0; c < 3; c++)
        lifted[c] = 64 + rgb[c] * 3u / 4;
    return (uint16_t)(lifted[0] >> 3 << 11 | lifted[1] >> 2 << 5 | lifted[2] >> 3);
}

static void copy_points(cloud *self, const gn_scene *scene)
{
    for (size_t i = 0; i < self->count; i++) {
        for (int k = 0; k < 3; k++)
            self->axes[k][i] = (float)(scene->points[i].position[k] - self->origin[k]);
        self->colours[i] = pack_colour(scene->points[i].colour);
    }
}

// A counting sort of the observations by their frames.
static void index_by_pose(cloud *self, const gn_scene *scene)
{
    const gn_point *end = scene->points + scene->point_count;
    for (const gn_point *point = scene->points; point < end; point++)
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            self->first[scene->observations[o].frame + 2]++;
    for (size_t frame = 0; frame < scene->frame_count; frame++)
        self->first[frame + 2] += self->first[frame + 1];
    for (const gn_point *point = scene->points; point < end; point++)
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            self->seen[self->first[scene->observations[o].frame + 1]++] = point - scene->points;
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The extent along one of the view's axes of the path, and of the points without their outliers.
static void find_extent(const cloud *self, const orbit *view, int axis, double *low, double *high)
{
    const size_t count = MIN(self->count, SAMPLE_SIZE), cut = (size_t)(OUTLIERS * (double)count);
    double values[SAMPLE_SIZE], shown[3];
    for (size_t i = 0; i < count; i++) {
        double position[3];
        for (int k = 0; k < 3; k++)
            position[k] = self->origin[k] + self->axes[k][i * self->count / count];
        orbit_project(view, position, shown);
        values[i] = shown[axis];
    }
    qsort(values, count, sizeof *values, compare_reals);
    *low = count ? values[cut] : 0;
    *high = count ? values[count - 1 - cut] : 0;
    for (unsigned i = 0; i < self->path->len; i++) {
        orbit_project(view, g_array_index(self->path, place, i).at, shown);
        *low = fmin(*low, shown[axis]);
        *high = fmax(*high, shown[axis]);
    }
}

static void measure_radius(cloud *self)
{
    const orbit level = {.centre = {self->origin[0], self->origin[1], self->origin[2]}, .zoom = 1};
    for (int axis = 0; axis < 3; axis++) {
        double low, high;
        find_extent(self, &level, axis, &low, &high);
        self->radius = hypot(self->radius, fmax(-low, high));
    }
    self->radius = self->radius > 0 ? self->radius : 1;
}

cloud *cloud_create(const gn_scene *scene, gn_error *err)
{
    cloud *self = g_atomic_rc_box_new0(cloud);
    const size_t count = self->count = scene->point_count;
    self->path = g_array_new(false, false, sizeof(place));
    bool ok = (self->colours = g_try_new(uint16_t, count + 1)) &&
              (self->seen = g_try_new(uint32_t, scene->observation_count + 1)) &&
              (self->first = g_try_new0(size_t, scene->frame_count + 2));
    for (int k = 0; ok && k < 3; k++)
        ok = (self->axes[k] = g_try_new(float, count + 1));
    if (!ok) {
        *err = (gn_error){GN_ERROR_MEMORY, "out of memory for the scene's points"};
        cloud_unref(self);
        return NULL;
    }
    copy_path(self, scene);
    copy_points(self, scene);
    index_by_pose(self, scene);
    measure_radius(self);
    return self;
}

// ---- Views

double cloud_broadside(const cloud *self)
{
    double xx = 0, xz = 0, zz = 0;
    for (unsigned i = 0; i < self->path->len; i++) {
        const double *at = g_array_index(self->path, place, i).at;
        const double x = at[0] - self->origin[0], z = at[2] - self->origin[2];
        xx += x * x;
        xz += x * z;
        zz += z * z;
    }
    return -atan2(2 * xz, xx - zz) / 2;
}

void cloud_fit(const cloud *self, orbit *view, int width, int height)
{
    double low[2], high[2];
    memcpy(view->centre, self->origin, sizeof view->centre);
    view->zoom = 1;
    for (int axis = 0; axis < 2; axis++)
        find_extent(self, view, axis, &low[axis], &high[axis]);
    orbit_pan(view, -(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2);
    const double least = 1e-3 * self->radius;
    view->zoom =
        0.85 * fmin(width / fmax(high[0] - low[0], least), height / fmax(high[1] - low[1], least));
}

// ---- Drawing
//
// A pixel holds the least of the words drawn there. A word has 16 bits of depth above 16 of colour,
// so the nearest point wins, and the word 0 is kept for the selected pose's points.

typedef struct raster {
    float m[3][4]; // From a point to its column, row and depth.
    int width, height;
    uint32_t *words; // One more than the pixels. The last takes the points that are out of view.
} raster;

static void aim(raster *r, const cloud *self, const orbit *view)
{
    double m[3][3], origin[3];
    axes_of(view, m);
    orbit_project(view, self->origin, origin);
    const double scales[3] = {view->zoom, view->zoom, 0x4000 / self->radius};
    const double offsets[3] = {origin[0] + r->width / 2.0, origin[1] + r->height / 2.0, 0x8000};
    for (int i = 0; i < 3; i++) {
        for (int k = 0; k < 3; k++)
            r->m[i][k] = (float)(scales[i] * m[i][k]);
        r->m[i][3] = (float)offsets[i];
    }
}

// Clamps a coordinate to [-1, top], and NaN to -1.
static inline int32_t coordinate(const float m[4], float x, float y, float z, float top)
{
    const float value = m[0] * x + m[1] * y + m[2] * z + m[3] + 1;
    const float positive = value > 0 ? value : 0;
    return (int32_t)(positive < top + 1 ? positive : top + 1) - 1;
}

static inline uint32_t pixel_of(const raster *r, float x, float y, float z)
{
    const uint32_t width = r->width, height = r->height;
    const uint32_t column = coordinate(r->m[0], x, y, z, (float)r->width);
    const uint32_t row = coordinate(r->m[1], x, y, z, (float)r->height);
    const bool inside = (column < width) & (row < height);
    return inside ? row * width + column : width * height;
}

// The first loop has no branch and no scatter, so it becomes vector code.
static void draw_block(raster r, const cloud *self, size_t start, size_t count)
{
    const float *x = self->axes[0] + start, *y = self->axes[1] + start, *z = self->axes[2] + start;
    const uint16_t *colours = self->colours + start;
    uint32_t pixels[BLOCK], words[BLOCK];
    for (size_t i = 0; i < count; i++) {
        const uint32_t depth = coordinate(r.m[2], x[i], y[i], z[i], 0xFFFC) + 2;
        pixels[i] = pixel_of(&r, x[i], y[i], z[i]);
        words[i] = depth << 16 | colours[i];
    }
    for (size_t i = 0; i < count; i++)
        r.words[pixels[i]] = MIN(r.words[pixels[i]], words[i]);
}

// Makes each point two pixels a side, in place.
static void enlarge(const raster *r)
{
    const size_t width = r->width;
    for (int y = 0; y < r->height; y++) {
        uint32_t *row = r->words + y * width;
        const uint32_t *below = y + 1 < r->height ? row + width : row;
        for (size_t x = 0; x < width; x++)
            row[x] = MIN(row[x], below[x]);
        for (size_t x = 0; x + 1 < width; x++)
            row[x] = MIN(row[x], row[x + 1]);
    }
}

static uint32_t rgba_of(uint32_t rgb)
{
    return GUINT32_TO_LE(rgb >> 16 | (rgb & 0xFF00) | (rgb & 0xFF) << 16 | 0xFF000000);
}

static void to_colours(const raster *r)
{
    uint32_t *words = r->words;
    for (size_t i = 0, count = (size_t)r->width * r->height; i < count; i++) {
        const uint32_t w = words[i], rgb = (w & 0xF800) << 8 | (w & 0x7E0) << 5 | (w & 0x1F) << 3;
        words[i] = rgba_of(w == EMPTY ? CLOUD_BACKGROUND : w ? rgb : CLOUD_SEEN);
    }
}

// Whether single pixels would be hard to see. It ignores the angle, so that turning never flickers.
static bool is_sparse(const cloud *self, const orbit *view)
{
    return (double)self->count < pow(self->radius * view->zoom, 2) / 8;
}

bool cloud_draw(const cloud *self, const orbit *view, int selected, gn_image *picture,
                gn_error *err)
{
    // The words become the pixels in place. An extra row has room for the one that is out of view.
    gn_image buffer = {picture->width, picture->height + 1, 4, GN_U8};
    if (!gn_image_alloc(&buffer, err))
        return false;
    raster r = {.width = picture->width, .height = picture->height, .words = buffer.data};
    memset(r.words, 0xFF, buffer.stride * buffer.height);
    aim(&r, self, view);
    for (size_t start = 0; start < self->count; start += BLOCK)
        draw_block(r, self, start, MIN(self->count - start, BLOCK));
    for (size_t i = selected < 0 ? 0 : self->first[selected]; i < self->first[selected + 1]; i++) {
        const uint32_t p = self->seen[i];
        r.words[pixel_of(&r, self->axes[0][p], self->axes[1][p], self->axes[2][p])] = 0;
    }
    if (is_sparse(self, view))
        enlarge(&r);
    to_colours(&r);
    *picture = buffer;
    picture->height--;
    return true;
}
