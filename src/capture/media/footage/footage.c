#include "capture/media/footage/footage.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/stitch.h"

bool gn_is_panorama(int width, int height)
{
    return fabs((double)width / height - 2) <= 0.05; // Encoders round sizes to their blocks.
}

bool gn_require_panorama(const char *path, int width, int height, gn_error *err)
{
    return gn_is_panorama(width, height) ||
           gn_fail(err, GN_ERROR_FORMAT,
                   "%s: %dx%d is no 2:1 panorama; if it shows the whole sphere, set " GN_OPT_IS(
                       "projection",
                       "equirect") ", and for an ordinary camera's picture " GN_OPT_IS("projection",
                                                                                       "flat"),
                   path, width, height);
}

// Rounds off the last bits, in which two C libraries may differ.
static gn_hash hash_numbers(gn_hash seed, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        seed = gn_hash_of(GN_HASH_FORMAT " %lld", seed, llround(numbers[i] * 1e9));
    return seed;
}

static gn_hash hash_lens(gn_hash seed, const gn_cell *cell, const gn_lens *l)
{
    const gn_rotation r = l->rotation;
    const double place[] = {cell->picture, cell->left, cell->top, cell->width, cell->height};
    seed = hash_numbers(seed, place, G_N_ELEMENTS(place));
    seed = hash_numbers(seed, (const double[]){r.w, r.x, r.y, r.z, l->mirror}, 5);
    seed = hash_numbers(hash_numbers(seed, l->centre, 2), l->focal, 2);
    return hash_numbers(hash_numbers(seed, l->radial, 5), l->tangential, 2);
}

gn_hash gn_footage_geometry(const gn_footage *footage)
{
    const gn_orientation o = footage->orientation;
    const gn_rotation r = footage->rotation;
    const gn_layout *layout = &footage->layout;
    gn_hash hash = gn_hash_of("%d%d%d %.0f %.0f %.0f", o.transposed, o.flip_x, o.flip_y, r.x * 1e9,
                              r.y * 1e9, r.z * 1e9);
    if (footage->stereo)
        hash = gn_hash_of(GN_HASH_FORMAT " %d %d %d", hash, footage->stereo, footage->second_eye,
                          footage->stretched);
    const gn_window w = footage->window;
    if (w.width || (footage->stretched && !footage->stereo))
        hash = hash_numbers(hash, (const double[]){w.left, w.top, w.width, w.height}, 4);
    if (footage->flat && gn_is_panorama(footage->width, footage->height))
        hash = gn_hash_pair(hash, GN_PROJECTION_FLAT);
    if (gn_footage_is_stitched(footage))
        return hash;
    hash = hash_numbers(hash, (const double[]){layout->projection, layout->aspect}, 2);
    for (int i = 0; i < 2; i++)
        hash = hash_lens(hash, &layout->cells[i], &layout->lenses[i]);
    return hash;
}

gn_hash gn_footage_hash(const gn_footage *footage)
{
    const gn_hash geometry = gn_footage_geometry(footage);
    return footage->grade ? gn_hash_pair(geometry, footage->grade->hash) : geometry;
}

static bool moves_pixels(const gn_footage *footage)
{
    const gn_orientation o = footage->orientation;
    return o.transposed || o.flip_x || o.flip_y || footage->rotation.w != 1 || footage->stretched ||
           !gn_footage_is_stitched(footage);
}

bool gn_footage_is_plain(const gn_footage *footage)
{
    return !moves_pixels(footage) && !footage->stereo && !footage->grade;
}

gn_picture gn_footage_crop(const gn_footage *footage, const gn_picture *picture)
{
    gn_picture eye = *picture;
    const bool beside = footage->stereo == GN_SIDE_BY_SIDE;
    const int half = (beside ? eye.planes[0].width : eye.planes[0].height) / 2;
    for (int i = 0; footage->stereo && i < 3; i++) {
        gn_image *plane = &eye.planes[i];
        const int shift = !i ? 0 : beside ? eye.shift_x : eye.shift_y;
        const size_t start = footage->second_eye ? half >> shift : 0;
        plane->data =
            (char *)plane->data + start * (beside ? gn_sample_size(plane->type) : plane->stride);
        *(beside ? &plane->width : &plane->height) = (half + shift) >> shift;
    }
    return eye;
}

// Converts the pictures' colours, into planes that have them one below the other.
static bool stack(const gn_machine *machine, const gn_footage *footage, const gn_picture *pictures,
                  gn_space space, gn_planes *stacked, gn_error *err)
{
    const gn_picture first = gn_footage_crop(footage, pictures);
    const int count = footage->pictures, height = first.planes[0].height;
    // An odd picture's last row of chroma is its own, so each after the first adds one.
    const int spare = space == GN_SPACE_YCBCR ? (count - 1) * (height & first.shift_y) : 0;
    if (!gn_planes_alloc(stacked, space, first.planes[0].width, height * count + spare,
                         first.shift_x, first.shift_y, err))
        return false;
    stacked->planes[0].height -= spare;
    for (int i = 0; i < count; i++) {
        const gn_picture picture = gn_footage_crop(footage, &pictures[i]);
        gn_planes part = *stacked;
        for (int k = 0; k < gn_plane_count(&part); k++) {
            part.planes[k].height /= count;
            part.planes[k].data = gn_image_row(&part.planes[k], i * part.planes[k].height);
        }
        if (footage->grade)
            gn_grade_apply(machine, footage->grade, &picture, &part);
        else if (!gn_planes_convert(machine, &picture, &part, err))
            return false;
    }
    return true;
}

bool gn_footage_develop(const gn_machine *machine, const gn_footage *footage,
                        const gn_picture *pictures, gn_space space, gn_planes *frame, gn_error *err)
{
    if (gn_footage_is_plain(footage))
        return gn_planes_from_picture(machine, pictures, space, frame, err);
    if (!moves_pixels(footage))
        return stack(machine, footage, pictures, space, frame, err);
    g_auto(gn_planes) stored = {0};
    bool ok = stack(machine, footage, pictures, space, &stored, err) &&
              gn_planes_alloc(frame, space, footage->width, footage->height, pictures->shift_x,
                              pictures->shift_y, err);
    for (int i = 0; ok && i < gn_plane_count(frame); i++)
        ok = gn_stitch_plane(machine, footage, &stored.planes[i], &frame->planes[i],
                             i && space == GN_SPACE_YCBCR ? 128 : 0, err);
    return ok;
}

bool gn_footage_coverage(const gn_machine *machine, const gn_footage *footage,
                         const gn_image *alpha, gn_image *mask, gn_error *err)
{
    enum { ENOUGH_ROWS = 1024 };
    uint8_t white[8] = {255, 255, 255, 255};
    const gn_image opaque = {.width = 2, .height = 2, .channels = 1, .stride = 2, .data = white};
    const int height = alpha ? footage->height : MIN(footage->height, ENOUGH_ROWS);
    *mask = (gn_image){.width = 2 * height, .height = height, .channels = 1};
    if (!gn_image_alloc(mask, err) ||
        !gn_stitch_plane(machine, footage, alpha ? alpha : &opaque, mask, 0, err))
        return false;
    for (uint8_t *at = mask->data, *end = at + mask->stride * height; at < end; at++)
        *at = *at > 127 ? 255 : 0;
    return true;
}
