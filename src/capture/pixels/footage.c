#include "capture/pixels/footage.h"

#include <math.h>

#include "base/error.h"
#include "capture/options.h"
#include "capture/pixels/table.h"

enum { PROJECTION_AUTO, PROJECTION_EQUIRECT };

bool gn_is_panorama(int width, int height)
{
    return fabs((double)width / height - 2) <= 0.05; // Encoders round sizes to their blocks.
}

bool gn_require_panorama(const char *path, int width, int height, gn_error *err)
{
    return gn_is_panorama(width, height) ||
           gn_fail(err, GN_ERROR_FORMAT,
                   "%s: %dx%d is no 2:1 panorama; export the footage as equirectangular", path,
                   width, height);
}

// Two image circles side by side leave the corners of both squares dark, but not their rims' tops.
// A panorama with black caps is dark all along its first and last rows.
static bool shows_two_circles(const gn_picture *picture)
{
    enum { GRID = 48, DARK = 40 };
    int corners = 0, dark_corners = 0, tips = 0, lit_tips = 0;
    for (int i = 0; i < 2 * GRID * GRID; i++) {
        const int column = i % (2 * GRID), row = i / (2 * GRID);
        const double x = (column % GRID + 0.5) * 2 / GRID - 1, y = (row + 0.5) * 2 / GRID - 1;
        const bool dark =
            gn_picture_level(picture, (column + 0.5) / (2 * GRID), (row + 0.5) / GRID) < DARK;
        if (hypot(x, y) > 1.1) {
            corners++;
            dark_corners += dark;
        } else if (hypot(x, y) < 0.9 && fabs(y) > 0.6) {
            tips++;
            lit_tips += !dark;
        }
    }
    return dark_corners > 0.85 * corners && lit_tips > 0.25 * tips;
}

static bool refuse_unstitched(const char *path, const gn_video *video, const gn_picture *sample,
                              gn_error *err)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const char *kind = NULL;
    if (video && video->tracks > 1)
        kind = "two lens tracks";
    else if (video && video->tagged_otherwise)
        kind = "a projection other than equirectangular";
    else if (g_str_has_suffix(lower, ".insv") || g_str_has_suffix(lower, ".osv") ||
             (gn_is_panorama(sample->planes[0].width, sample->planes[0].height) &&
              shows_two_circles(sample)))
        kind = "dual fisheye";
    return !kind || gn_fail(err, GN_ERROR_UNSUPPORTED,
                            "%s: unstitched footage (%s); export a panorama from the camera's app, "
                            "or pass --projection equirect if it is one",
                            path, kind);
}

bool gn_footage_recognise(gn_footage *footage, const char *path, const gn_video *video,
                          const gn_picture *sample, const gn_options *options, gn_error *err)
{
    double turn[3];
    if (!gn_options_numbers(options, "rotate", turn, 3, err))
        return false;
    *footage =
        (gn_footage){.rotation = gn_rotation_tidy(gn_rotation_of(turn[0], turn[1], turn[2]))};
    if (video)
        footage->orientation = video->orientation;
    const gn_picture used = gn_footage_crop(footage, sample);
    const bool transposed = footage->orientation.transposed;
    footage->width = transposed ? used.planes[0].height : used.planes[0].width;
    footage->height = transposed ? used.planes[0].width : used.planes[0].height;
    if (gn_options_choice(options, "projection") == PROJECTION_AUTO &&
        !refuse_unstitched(path, video, &used, err))
        return false;
    return footage->rotation.w == 1 ||
           gn_require_panorama(path, footage->width, footage->height, err);
}

gn_hash gn_footage_hash(const gn_footage *footage)
{
    const gn_orientation o = footage->orientation;
    const gn_rotation r = footage->rotation;
    return gn_hash_of("%d%d%d %.0f %.0f %.0f", o.transposed, o.flip_x, o.flip_y, r.x * 1e9,
                      r.y * 1e9, r.z * 1e9);
}

bool gn_footage_is_plain(const gn_footage *footage)
{
    const gn_orientation o = footage->orientation;
    return !o.transposed && !o.flip_x && !o.flip_y && footage->rotation.w == 1 && !footage->stereo;
}

gn_picture gn_footage_crop(G_GNUC_UNUSED const gn_footage *footage, const gn_picture *picture)
{
    return *picture;
}

typedef struct turning {
    const gn_footage *footage;
    const gn_image *from, *to;
    gn_isa isa;
} turning;

static void aim_rays(const turning *t, gn_rays *rays)
{
    double m[3][3];
    gn_rotation_matrix(t->footage->rotation, m);
    const double latitude = ((rays->row + 0.5) / t->to->height - 0.5) * M_PI;
    const double y = sin(latitude), level = cos(latitude);
    for (int i = 0; i < rays->count; i++) {
        const double longitude = ((rays->column + i + 0.5) / t->to->width - 0.5) * 2 * M_PI;
        const double x = level * sin(longitude), z = level * cos(longitude);
        rays->x[i] = m[0][0] * x + m[0][1] * y + m[0][2] * z;
        rays->y[i] = m[1][0] * x + m[1][1] * y + m[1][2] * z;
        rays->z[i] = m[2][0] * x + m[2][1] * y + m[2][2] * z;
    }
}

static void fill_turned(const void *context, gn_rays *rays, double *x, double *y)
{
    const turning *t = context;
    const gn_orientation o = t->footage->orientation;
    aim_rays(t, rays);
    gn_rays_to_panorama(t->isa, rays, o.transposed ? y : x, o.transposed ? x : y);
    for (int i = 0; i < rays->count; i++) {
        x[i] = (o.flip_x ? 1 - x[i] : x[i]) * t->from->width - 0.5;
        y[i] = (o.flip_y ? 1 - y[i] : y[i]) * t->from->height - 0.5;
    }
}

static bool turn_plane(const gn_machine *machine, const gn_footage *footage, const gn_image *from,
                       const gn_image *to, gn_error *err)
{
    const gn_hash key = gn_footage_hash(footage);
    const turning t = {footage, from, to, machine->isa};
    const gn_table_request request = {&key, sizeof key,  to->width, to->height,
                                      from, fill_turned, &t};
    g_autoptr(gn_table) table = gn_table_get(machine, &request, err);
    if (table)
        gn_table_apply(machine, table, &(gn_remap_source){*from}, to);
    return table;
}

bool gn_footage_develop(const gn_machine *machine, const gn_footage *footage,
                        const gn_picture *pictures, gn_space space, gn_planes *frame, gn_error *err)
{
    const gn_picture picture = gn_footage_crop(footage, &pictures[0]);
    if (gn_footage_is_plain(footage))
        return gn_planes_from_picture(machine, &picture, space, frame, err);
    g_auto(gn_planes) stored = {0};
    bool ok = gn_planes_from_picture(machine, &picture, space, &stored, err) &&
              gn_planes_alloc(frame, space, footage->width, footage->height, picture.shift_x,
                              picture.shift_y, err);
    for (int i = 0; ok && i < gn_plane_count(frame); i++)
        ok = turn_plane(machine, footage, &stored.planes[i], &frame->planes[i], err);
    return ok;
}
