// From a picture to its features: find blobs, keep a spread of the strongest, and describe those.
#include "poses/keypoints.h"

#include <glib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "poses/blobs.h"

enum {
    FEATURES = 4096,
    MAX_WIDTH = 3072, // At which blobs are looked for.
    BRIDGE_WIDTH = 1024,
    MIN_WIDTH = 64, // Of a picture that has any.
    FLAT_FEATURES = 3072,
    FLAT_SIDE = 1280, // The longer, at which blobs are looked for.
    FLAT_CELLS = 12,  // Along each side.
};

// The least size of a coarse blob, which is that of a bridge's finest.
#define COARSE_SIZE (1.15 * GN_BASE_BLUR * 2 * M_PI / BRIDGE_WIDTH)

// A flat picture is mostly sharper than the panoramas, and then only its larger blobs can match.
#define FLAT_COARSE_SIZE 0.006

static size_t size_for(int count)
{
    return sizeof(gn_features) + count * (sizeof(gn_keypoint) + sizeof(gn_descriptor));
}

static int level_at(const gn_image *plane, double u, double v)
{
    const int x = (int)((u - floor(u)) * plane->width), y = (int)(v * plane->height);
    const uint8_t *row = gn_image_row(plane, CLAMP(y, 0, plane->height - 1));
    return row[MIN(x, plane->width - 1) * plane->channels];
}

static void measure_light(const gn_image *luma, const gn_image *mask, bool flat,
                          gn_features *features)
{
    enum { ROWS = 48, COLUMNS = 96 };
    int sum = 0, count = 0;
    for (int y = 0; y < ROWS; y++) {
        const double v = flat ? (y + 0.5) / ROWS : acos(1 - (2.0 * y + 1) / ROWS) / M_PI;
        for (int x = 0; x < COLUMNS; x++) {
            const bool seen = !mask || level_at(mask, (x + 0.5) / COLUMNS, v);
            sum += seen * level_at(luma, (x + 0.5) / COLUMNS, v);
            count += seen;
        }
    }
    features->brightness = (float)sum / (float)MAX(count, 1);
    features->masked = 1 - (float)count / (ROWS * COLUMNS);
}

static bool add_plane(gn_pyramid *pyramid, int width, int height, gn_error *err)
{
    gn_image *plane = &pyramid->planes[pyramid->octaves];
    *plane = (gn_image){.width = width + 32, .height = height, .channels = 1, .type = GN_U16};
    if (!gn_image_alloc(plane, err))
        return false;
    plane->width = width;
    pyramid->octaves++;
    return true;
}

// Small pictures are enlarged, since their finest blobs are most of what they have.
static bool alloc_pyramid(gn_pyramid *pyramid, int source_width, bool bridge, gn_error *err)
{
    const int most = bridge ? BRIDGE_WIDTH : MAX_WIDTH;
    const int wanted = MIN(2 * source_width, most);
    const int width = MAX((wanted + 256) / 512 * 512, 512);
    *pyramid = (gn_pyramid){.span = {2 * M_PI, M_PI}};
    for (int side = width; side >= 128 && side % 64 == 0; side /= 2)
        if (!add_plane(pyramid, side, side / 2, err))
            return false;
    return true;
}

static bool alloc_flat_pyramid(gn_pyramid *pyramid, const gn_image *luma, gn_error *err)
{
    enum { OCTAVES = 5, UNIT = 2 << OCTAVES };
    const double zoom = MIN(2, (double)FLAT_SIDE / MAX(luma->width, luma->height));
    const double half = hypot(luma->width, luma->height) / 2;
    const int width = MAX((int)lround(zoom * luma->width / UNIT), 2) * UNIT;
    const int height = MAX((int)lround(zoom * luma->height / UNIT), 2) * UNIT;
    *pyramid = (gn_pyramid){.flat = true, .span = {luma->width / half, luma->height / half}};
    for (int i = 0; i < OCTAVES; i++)
        if (!add_plane(pyramid, width >> i, height >> i, err))
            return false;
    return true;
}

void gn_pyramid_clear(gn_pyramid *pyramid)
{
    for (int i = 0; i < GN_MAX_OCTAVES; i++)
        gn_image_free(&pyramid->planes[i]);
}

static vec3 ray_of(const gn_pyramid *pyramid, const gn_blob *blob)
{
    if (pyramid->flat)
        return unit(
            (vec3){(blob->u - 0.5) * pyramid->span[0], (blob->v - 0.5) * pyramid->span[1], 1});
    const double longitude = (blob->u - 0.5) * 2 * M_PI, latitude = (blob->v - 0.5) * M_PI;
    return (vec3){cos(latitude) * sin(longitude), sin(latitude), cos(latitude) * cos(longitude)};
}

// Whether it reaches into the mask, which may be NULL, or over a flat picture's edge.
static bool is_hidden(const gn_pyramid *pyramid, const gn_image *mask, const gn_blob *blob)
{
    const double dv = 2 * blob->size / pyramid->span[1];
    const double du =
        pyramid->flat ? 2 * blob->size / pyramid->span[0] : dv / 2 / sin(blob->v * M_PI);
    if (pyramid->flat &&
        (fabs(blob->u - 0.5) + 1.5 * du > 0.5 || fabs(blob->v - 0.5) + 1.5 * dv > 0.5))
        return true;
    return mask &&
           !(level_at(mask, blob->u, blob->v) && level_at(mask, blob->u - du, blob->v) &&
             level_at(mask, blob->u + du, blob->v) && level_at(mask, blob->u, blob->v - dv) &&
             level_at(mask, blob->u, blob->v + dv));
}

static void drop_hidden(const gn_pyramid *pyramid, gn_blobs *blobs, const gn_image *mask)
{
    size_t kept = 0;
    for (size_t i = 0; i < blobs->count; i++)
        if (!is_hidden(pyramid, mask, &blobs->all[i]))
            blobs->all[kept++] = blobs->all[i];
    blobs->count = kept;
}

static float detail_of(const gn_blobs *blobs, double pixel)
{
    double sums[2] = {0, 1};
    for (size_t i = 0; i < blobs->count; i++)
        sums[blobs->all[i].size > 3 * pixel] += blobs->all[i].contrast;
    return (float)(sums[0] / sums[1]);
}

// Bands of equal height, each cut into cells that are about square.
static int spread_cell(const gn_blob *blob, bool flat)
{
    enum { BANDS = 16 };
    if (flat)
        return (int)(blob->v * FLAT_CELLS) * FLAT_CELLS + (int)(blob->u * FLAT_CELLS);
    const int band = CLAMP((int)(blob->v * BANDS), 0, BANDS - 1);
    const int cells = MIN(3 + 5 * MIN(band, BANDS - 1 - band), 2 * BANDS - 2);
    return band * 2 * BANDS + CLAMP((int)(blob->u * (float)cells), 0, cells - 1);
}

// Moves to `chosen` up to `most` blobs of at least `min_size`. A blob counts for less the more
// stronger ones share its cell. `strongest` has all in that order, and `order` is room to sort.
static int choose_spread(gn_blobs *blobs, const gn_ranked *strongest, gn_ranked *order, bool flat,
                         double min_size, int most, gn_blob *chosen)
{
    int ranks[512] = {0};
    size_t count = 0;
    for (size_t i = 0; i < blobs->count; i++) {
        const gn_blob *blob = &blobs->all[strongest[i].index];
        if (blob->size >= min_size && blob->contrast > 0)
            order[count++] = (gn_ranked){
                (float)(3 + ranks[spread_cell(blob, flat)]++) / blob->contrast, strongest[i].index};
    }
    gn_sort(order, count, order + count);
    count = MIN(count, (size_t)most);
    for (size_t i = 0; i < count; i++) {
        chosen[i] = blobs->all[order[i].index];
        blobs->all[order[i].index].contrast = 0;
    }
    return (int)count;
}

// Leaves only the blobs to keep, the coarse ones first.
static bool select_blobs(gn_blobs *blobs, bool flat, int most, gn_error *err)
{
    gn_ranked *strongest = gn_alloc(3 * blobs->count, sizeof *strongest, err);
    gn_blob *chosen = gn_alloc(most, sizeof *chosen, err);
    const bool ok = strongest && chosen;
    if (ok) {
        gn_ranked *order = strongest + blobs->count;
        for (size_t i = 0; i < blobs->count; i++)
            strongest[i] = (gn_ranked){-blobs->all[i].contrast, (int)i};
        gn_sort(strongest, blobs->count, order);
        int count =
            choose_spread(blobs, strongest, order, flat, flat ? FLAT_COARSE_SIZE : COARSE_SIZE,
                          GN_COARSE_FEATURES, chosen);
        count += choose_spread(blobs, strongest, order, flat, 0, most - count, chosen + count);
        free(blobs->all);
        *blobs = (gn_blobs){g_steal_pointer(&chosen), count, most};
    }
    free(strongest);
    free(chosen);
    return ok;
}

static uint8_t to_byte(double level)
{
    return (uint8_t)CLAMP(level + 0.5, 0, 255);
}

// Perspective shifts a blob's centre by the square of its size.
static gn_keypoint keypoint_of(const gn_pyramid *pyramid, const gn_blob *blob,
                               const gn_ycbcr *picture)
{
    const vec3 ray = ray_of(pyramid, blob);
    const gn_image *planes = picture->planes;
    const double pixel = pyramid->span[0] / planes[0].width;
    const int y = level_at(&planes[0], blob->u, blob->v);
    const int cb = planes[1].data ? level_at(&planes[1], blob->u, blob->v) - 128 : 0;
    const int cr = planes[2].data ? level_at(&planes[2], blob->u, blob->v) - 128 : 0;
    return (gn_keypoint){
        .ray = {(float)ray.x, (float)ray.y, (float)ray.z},
        .size = blob->size,
        .noise = (float)hypot(0.15 * pixel, 0.1 * blob->size * (1 + blob->size / GN_DEGREE)),
        .colour = {to_byte(y + 1.402 * cr), to_byte(y - 0.344136 * cb - 0.714136 * cr),
                   to_byte(y + 1.772 * cb)},
        .cell = (uint8_t)(pyramid->flat ? spread_cell(blob, true) : gn_cell_of(ray)),
    };
}

static bool find_blobs(const gn_features_params *params, gn_features *header, gn_pyramid *pyramid,
                       gn_blobs *blobs, gn_error *err)
{
    const gn_blob_kernels *kernels = GN_ISA_PICK(gn_blob_finder, gn_isa_best());
    const gn_image *luma = &params->picture->planes[0];
    measure_light(luma, params->mask, params->flat, header);
    if (luma->width < MIN_WIDTH || (params->flat && luma->height < MIN_WIDTH))
        return true;
    if (!(params->flat ? alloc_flat_pyramid(pyramid, luma, err)
                       : alloc_pyramid(pyramid, luma->width, params->bridge, err)) ||
        !kernels->resample(luma, pyramid, err))
        return false;
    const float min_contrast = CLAMP(header->brightness / 16, 2.5f, 5);
    for (int octave = 0; octave < pyramid->octaves; octave++)
        if (!kernels->detect(pyramid, octave, min_contrast, blobs, err))
            return false;
    drop_hidden(pyramid, blobs, params->mask);
    header->detail =
        detail_of(blobs, pyramid->span[0] / MIN(luma->width, pyramid->planes[0].width));
    return select_blobs(blobs, params->flat,
                        params->flat     ? FLAT_FEATURES
                        : params->bridge ? GN_COARSE_FEATURES
                                         : FEATURES,
                        err);
}

static bool find_in_planes(const gn_features_params *params, gn_bytes *bytes, gn_error *err)
{
    gn_features header = {.magic = params->flat ? GN_FLAT_MAGIC : GN_SPHERE_MAGIC,
                          .version = GN_FEATURES_VERSION},
                *features = NULL;
    gn_pyramid pyramid = {0};
    gn_blobs blobs = {0};
    if (find_blobs(params, &header, &pyramid, &blobs, err) &&
        (features = gn_alloc(1, size_for((int)blobs.count), err))) {
        *features = header;
        features->count = (int)blobs.count;
        for (int i = 0; i < features->count; i++)
            features->keypoints[i] = keypoint_of(&pyramid, &blobs.all[i], params->picture);
        GN_ISA_PICK(gn_describer, gn_isa_best())
            ->describe(&pyramid, features->keypoints, features->count,
                       (gn_descriptor *)gn_descriptors(features));
        *bytes = (gn_bytes){(uint8_t *)features, size_for(features->count)};
    }
    gn_pyramid_clear(&pyramid);
    free(blobs.all);
    return features;
}

// For the files that are not stored as planes.
static bool read_converted(const char *path, gn_ycbcr *picture, gn_error *err)
{
    gn_image rgb = {0};
    bool ok = gn_image_read(path, &(gn_image_read_params){.channels = 3, .to_u8 = true}, &rgb, err);
    for (int i = 0; ok && i < 3; i++) {
        gn_image *plane = &picture->planes[i];
        *plane = (gn_image){.width = rgb.width, .height = rgb.height, .channels = 1, .type = GN_U8};
        ok = gn_image_alloc(plane, err);
    }
    for (int y = 0; ok && y < rgb.height; y++) {
        const uint8_t *in = gn_image_row(&rgb, y);
        uint8_t *luma = gn_image_row(&picture->planes[0], y),
                *cb = gn_image_row(&picture->planes[1], y),
                *cr = gn_image_row(&picture->planes[2], y);
        for (int x = 0; x < rgb.width; x++, in += 3) {
            luma[x] = (77 * in[0] + 150 * in[1] + 29 * in[2] + 128) >> 8;
            cb[x] = (144 * (in[2] - luma[x]) + (128 << 8)) >> 8;
            cr[x] = (182 * (in[0] - luma[x]) + (128 << 8)) >> 8;
        }
    }
    gn_image_free(&rgb);
    return ok;
}

static bool read_planes(const char *path, gn_ycbcr *picture, gn_error *err)
{
    gn_error cause;
    if (gn_jpeg_read_planes(path, picture, &cause))
        return true;
    if (cause.status == GN_ERROR_UNSUPPORTED)
        return read_converted(path, picture, err);
    return gn_fail(err, cause.status, "%s", cause.message);
}

bool gn_pyramid_read(const char *path, bool flat, gn_pyramid *pyramid, gn_error *err)
{
    const gn_blob_kernels *kernels = GN_ISA_PICK(gn_blob_finder, gn_isa_best());
    gn_ycbcr picture = {0};
    const gn_image *luma = &picture.planes[0];
    *pyramid = (gn_pyramid){0};
    bool ok = read_planes(path, &picture, err) &&
              (flat ? alloc_flat_pyramid(pyramid, luma, err)
                    : alloc_pyramid(pyramid, luma->width, false, err)) &&
              kernels->resample(luma, pyramid, err);
    for (int i = 0; i < 3; i++)
        gn_image_free(&picture.planes[i]);
    for (int octave = 0; ok && octave + 1 < pyramid->octaves; octave++)
        ok = kernels->detect(pyramid, octave, 0, NULL, err);
    return ok;
}

static bool is_grey(const gn_image *image)
{
    return image->data && image->type == GN_U8 && image->channels == 1 && image->width > 0 &&
           image->height > 0;
}

bool gn_features_find(const gn_features_params *params, gn_bytes *features, gn_error *err)
{
    *features = (gn_bytes){0};
    if (!params->path == !params->picture)
        return gn_fail(err, GN_ERROR_ARGUMENT, "features need either a path or a picture");
    if ((params->picture && !is_grey(&params->picture->planes[0])) ||
        (params->mask && !is_grey(params->mask)))
        return gn_fail(err, GN_ERROR_ARGUMENT, "a plane or mask must be grey, with 8 bits");
    if (params->picture)
        return find_in_planes(params, features, err);

    gn_ycbcr picture = {0};
    gn_features_params read = *params;
    read.picture = &picture;
    const bool ok =
        read_planes(params->path, &picture, err) && find_in_planes(&read, features, err);
    for (int i = 0; i < 3; i++)
        gn_image_free(&picture.planes[i]);
    return ok;
}

static bool is_sound(const gn_keypoint *k)
{
    return fabs(squared(vec_of_floats(k->ray)) - 1) < 1e-5 && k->size > 1e-6 && k->size < 1 &&
           k->noise > 1e-7 && k->noise < 1 && k->cell < GN_CELLS;
}

bool gn_features_valid(const void *bytes, size_t size)
{
    const gn_features *features = bytes;
    if (size < sizeof *features || (uintptr_t)bytes % 8 ||
        (features->magic != GN_SPHERE_MAGIC && features->magic != GN_FLAT_MAGIC) ||
        features->version != GN_FEATURES_VERSION || features->count < 0 ||
        features->count > GN_MAX_FEATURES || size != size_for(features->count))
        return false;
    for (int i = 0; i < features->count; i++)
        if (!is_sound(&features->keypoints[i]) ||
            (features->magic == GN_FLAT_MAGIC && features->keypoints[i].ray[2] < 0.7f))
            return false;
    return true;
}
