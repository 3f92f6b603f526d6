#include "capture/media/footage/recognise.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/calibration.h"
#include "capture/media/footage/circles.h"
#include "capture/media/footage/fit.h"

#define USUAL_FOV 195.0

typedef struct inquiry {
    const gn_sample *sample;
    const gn_settings *settings;
    gn_footage *footage;
    gn_findings *findings;
    gn_picture picture; // The part of the first that is used,
    int width, height;  // and its size as displayed.
    gn_calibration calibration;
} inquiry;

static void append(char *text, const char *more)
{
    enum { SIZE = sizeof((gn_findings *)NULL)->reading };
    g_strlcat(text, *text ? "; " : "", SIZE);
    g_strlcat(text, more, SIZE);
}

static bool has_extension(const inquiry *q, const char *extension)
{
    const char *dot = strrchr(q->sample->path, '.');
    return dot && g_ascii_strcasecmp(dot + 1, extension) == 0;
}

static bool has_fisheye_extension(const inquiry *q)
{
    return has_extension(q, "insv") || has_extension(q, "insp") || has_extension(q, "osv");
}

static bool is_tagged_equirect(const gn_sample *sample)
{
    return sample->video ? g_str_equal(sample->video->sphere.projection, GN_EQUIRECTANGULAR)
                         : g_str_equal(sample->metadata->sphere.projection, GN_EQUIRECTANGULAR);
}

static double aspect_of(const inquiry *q)
{
    return (double)q->width / q->height;
}

// The Ricoh Theta S lays its lenses on their sides, above a blank band that fills a 16:9 frame.
static bool has_theta_shape(const inquiry *q)
{
    return q->sample->count == 1 && fabs(aspect_of(q) - 16.0 / 9) < 0.02;
}

static bool read_calibration(inquiry *q, gn_error *err)
{
    const gn_video *video = q->sample->video;
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(q->sample->path, &file, err))
        return false;
    q->calibration = gn_insta360_calibration(file, video);
    if (!q->calibration.maker && video && video->dji_size > 0 && video->dji_offset >= 0 &&
        (uint64_t)video->dji_offset + video->dji_size <= file.size)
        q->calibration = gn_dji_calibration(
            (gn_mapped){file.data + video->dji_offset, video->dji_size}, q->height);
    return true;
}

bool gn_looks_unstitched(const gn_picture *picture)
{
    return gn_find_circles(picture, (gn_orientation){0}, 1) == GN_CIRCLES;
}

// A camera's calibration alone proves nothing, since it stays in panoramas that the camera
// stitched.
static bool shows_two_lenses(inquiry *q)
{
    const bool wide = gn_is_panorama(q->width, q->height);
    if (!wide && !has_theta_shape(q))
        return false;
    const gn_circles circles =
        gn_find_circles(&q->picture, q->footage->orientation, wide ? 1 : aspect_of(q) / 2);
    q->findings->unsure =
        circles != GN_NO_CIRCLES && circles != GN_CIRCLES && !is_tagged_equirect(q->sample);
    if (!wide)
        return circles == GN_CIRCLES;
    if (is_tagged_equirect(q->sample)) {
        if (circles == GN_CIRCLES)
            append(q->findings->doubt, "tagged as a panorama and read as one, though it looks like "
                                       "two lenses; if it is, pass --projection dual-fisheye");
        return false;
    }
    if (has_fisheye_extension(q) || circles == GN_CIRCLES ||
        (circles == GN_DARK_CORNERS && q->calibration.maker))
        return true;
    if (circles == GN_DARK_CORNERS)
        append(q->findings->doubt, "read as a panorama, but too dark to tell from two lenses side "
                                   "by side; for those pass --projection dual-fisheye");
    return false;
}

static bool refuse(const inquiry *q, const char *why, gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s: %s%dx%d %s", q->sample->path,
                   q->sample->count > 1 ? "two tracks of " : "", q->width, q->height, why);
}

static bool refuse_half(const inquiry *q, gn_error *err)
{
    return refuse(
        q,
        "is one half of unstitched footage; put the other lens's file beside it under its "
        "own name, or give both in order with --projection",
        err);
}

static bool guess_projection(inquiry *q, gn_projection *projection, gn_error *err)
{
    const bool lens = gn_is_lens_shaped(aspect_of(q)), strip = gn_is_strip_shaped(aspect_of(q));
    if (q->sample->count > 1) {
        *projection = lens ? GN_PROJECTION_FISHEYE : GN_PROJECTION_EAC;
        return lens || strip ||
               refuse(q,
                      "are unstitched footage of no known layout; --projection equirect takes the "
                      "first alone",
                      err);
    }
    if (q->sample->video && *q->sample->video->sphere.projection &&
        (!is_tagged_equirect(q->sample) || q->sample->video->sphere.window.width))
        return refuse(q,
                      "is tagged with a projection that is not a whole equirectangular one; pass "
                      "--projection if the tag is wrong",
                      err);
    if ((lens && (has_fisheye_extension(q) || q->calibration.maker)) ||
        (strip && has_extension(q, "360")))
        return refuse_half(q, err);
    *projection =
        !q->footage->stereo && shows_two_lenses(q) ? GN_PROJECTION_FISHEYE : GN_PROJECTION_EQUIRECT;
    return true;
}

static void use_pictures_as_cells(inquiry *q, bool swapped)
{
    for (int i = 0; i < 2; i++)
        q->footage->layout.cells[i] = (gn_cell){i != swapped, 0, 0, 1, 1};
}

static void measure_cells(inquiry *q, int sides_around)
{
    gn_footage *footage = q->footage;
    const double width = footage->layout.cells[0].width * q->width;
    const double height = footage->layout.cells[0].height * q->height;
    footage->layout.aspect = width / height;
    footage->height = (int)ceil(fmin(width, height) * sides_around / 4 - 1e-6) * 2;
    footage->width = 2 * footage->height;
}

static bool lay_out_strips(inquiry *q, gn_error *err)
{
    use_pictures_as_cells(q, false);
    if (q->sample->count == 1 && gn_is_strip_shaped(aspect_of(q)))
        return refuse_half(q, err);
    for (int i = 0; q->sample->count == 1 && i < 2; i++)
        q->footage->layout.cells[i] = (gn_cell){0, 0, 0.5 * i, 1, 0.5};
    measure_cells(q, 4);
    append(q->findings->reading, "GoPro's equi-angular cube");
    return gn_is_strip_shaped(q->footage->layout.aspect) ||
           refuse(q, "cannot be GoPro's two strips, which are each a little over 3:1", err);
}

// Starts from the calibration or the usual lenses, and puts in what the user gave.
static void choose_lenses(inquiry *q)
{
    const gn_settings *s = q->settings;
    gn_layout *layout = &q->footage->layout;
    for (int i = 0; i < 2; i++) {
        gn_lens *lens = &layout->lenses[i];
        const double *turn = s->rotations[i], roll = !has_theta_shape(q) ? 0 : i ? -90 : 90;
        *lens = q->calibration.maker ? q->calibration.lenses[i]
                                     : (gn_lens){gn_lens_rotation(i, 0, 0, roll), {0.5, 0.5}};
        if (s->pinned & GN_FIT_FOV || !q->calibration.maker)
            gn_lens_set_fov(lens, layout->aspect, s->pinned & GN_FIT_FOV ? s->fov : USUAL_FOV);
        if (s->pinned & GN_FIT_ROTATION)
            lens->rotation = gn_lens_rotation(i, turn[0], turn[1], turn[2]);
        if (s->pinned & GN_FIT_CENTRES)
            memcpy(lens->centre, s->centres[i], sizeof lens->centre);
    }
}

static bool fit_lenses(const gn_machine *machine, inquiry *q, gn_error *err)
{
    const gn_layout *layout = &q->footage->layout;
    const char *maker = q->calibration.maker;
    const unsigned unknown =
        (maker ? q->calibration.unknown : GN_FIT_FOV | GN_FIT_ROTATION | GN_FIT_CENTRES) &
        ~q->settings->pinned;
    const bool overlap = gn_lens_fov(layout->lenses, layout->aspect) >= 184;
    bool matched = false;
    if (unknown && overlap &&
        !gn_fit_lenses(machine, q->footage, q->sample->pictures, unknown, &matched, err))
        return false;
    char fov[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(fov, sizeof fov, "%.1f", gn_lens_fov(layout->lenses, layout->aspect));
    g_autofree char *text =
        g_strconcat("dual fisheye of ", fov, " degrees", maker ? ", from " : "", maker ? maker : "",
                    maker ? "'s calibration" : "", matched ? ", fitted at the seam" : "", NULL);
    append(q->findings->reading, text);
    q->findings->unsure = overlap && !matched && unknown & GN_FIT_FOV;
    if (!matched && unknown & GN_FIT_FOV)
        append(q->findings->doubt,
               "the lenses' field cannot be measured at the seam; look at a frame, and set "
               "--lens-fov if the halves do not meet");
    return true;
}

static bool lay_out_lenses(const gn_machine *machine, inquiry *q, gn_error *err)
{
    const gn_video *video = q->sample->video;
    const bool one_file = video && g_strcmp0(video->paths[0], video->paths[1]) == 0;
    use_pictures_as_cells(q, one_file && q->calibration.tracks_swapped);
    if (q->sample->count == 1 && gn_is_lens_shaped(aspect_of(q)))
        return refuse_half(q, err);
    for (int i = 0; q->sample->count == 1 && i < 2; i++)
        q->footage->layout.cells[i] = (gn_cell){0, 0.5 * (i != q->calibration.halves_swapped), 0,
                                                0.5, has_theta_shape(q) ? aspect_of(q) / 2 : 1};
    if (q->calibration.maker && !q->footage->orientation.transposed)
        q->footage->orientation = (gn_orientation){0}; // It speaks of the pictures as stored.
    measure_cells(q, 2);
    if (!gn_is_lens_shaped(q->footage->layout.aspect))
        return refuse(q, "cannot be two fisheye lenses, which are each about square", err);
    choose_lenses(q);
    return fit_lenses(machine, q, err);
}

// An eye is often squeezed into half of a 2:1 frame. Squares side by side may as well be the two
// hemispheres of VR180, so those need a tag or the user's word.
static bool lay_out_panorama(inquiry *q, gn_error *err)
{
    gn_footage *footage = q->footage;
    const double aspect = aspect_of(q);
    if (q->sample->count > 1 && !gn_is_panorama(q->width, q->height) &&
        (gn_is_lens_shaped(aspect) || gn_is_strip_shaped(aspect)))
        return refuse(q, "are unstitched lenses, not a panorama; pass --projection auto", err);
    if (q->sample->count > 1)
        append(q->findings->doubt, "the second video track is not used");
    footage->pictures = 1;
    footage->stretched =
        footage->stereo && !gn_is_panorama(q->width, q->height) &&
        (is_tagged_equirect(q->sample) || q->settings->projection == GN_PROJECTION_EQUIRECT ||
         (footage->stereo == GN_TOP_BOTTOM && gn_is_panorama(q->width, 2 * q->height)));
    footage->height = footage->stretched ? MAX(q->height, q->width / 2) : q->height;
    footage->width = footage->stretched ? 2 * footage->height : q->width;
    if (footage->stereo)
        append(q->findings->reading, "the left eye of a stereo pair");
    return true;
}

static bool turn_upright(inquiry *q, gn_error *err)
{
    const gn_video *video = q->sample->video;
    const gn_metadata *still = q->sample->metadata;
    gn_footage *footage = q->footage;
    gn_rotation pose = {1};
    if (gn_is_panorama(footage->width, footage->height))
        pose = video ? gn_rotation_of(video->sphere.yaw, video->sphere.pitch, video->sphere.roll)
                     : gn_rotation_of(0, still->sphere.pitch, still->sphere.roll);
    if (pose.w != 1)
        append(q->findings->reading, "turned by the pose in its metadata");
    footage->rotation =
        gn_rotation_tidy(gn_rotation_times(gn_rotation_inverse(pose), q->settings->turn));
    return footage->rotation.w == 1 ||
           gn_require_panorama(q->sample->path, footage->width, footage->height, err);
}

static bool choose_grade(inquiry *q, gn_settings *settings, gn_error *err)
{
    const gn_video *video = q->sample->video;
    const gn_colour_tags tags =
        video ? video->colour
              : gn_colour_tags_of(q->sample->metadata->primaries, q->sample->metadata->transfer);
    if (!gn_settings_grade(settings, tags.transfer, tags.narrow_gamut, &q->footage->grade, err))
        return settings->lut ? false : gn_fail_in(err, "%s", q->sample->path);
    if (q->footage->grade)
        append(q->findings->reading, settings->lut ? "graded by the LUT" : "tone-mapped to sRGB");
    return true;
}

static bool have_one_form(const gn_picture *a, const gn_picture *b)
{
    return a->planes[0].width == b->planes[0].width && a->planes[0].height == b->planes[0].height &&
           a->shift_x == b->shift_x && a->shift_y == b->shift_y && a->depth == b->depth;
}

bool gn_footage_recognise(const gn_machine *machine, const gn_sample *sample, gn_settings *settings,
                          gn_footage *footage, gn_findings *findings, gn_error *err)
{
    const gn_video *video = sample->video;
    gn_projection projection = settings->projection;
    *findings = (gn_findings){0};
    *footage = (gn_footage){sample->count};
    if (!have_one_form(sample->pictures, &sample->pictures[sample->count - 1]))
        return gn_fail(err, GN_ERROR_FORMAT, "%s: the lenses' pictures differ in size or sampling",
                       sample->path);
    if (video)
        footage->orientation = video->orientation;
    if (video && sample->count == 1 && projection <= GN_PROJECTION_EQUIRECT &&
        MIN(video->width, video->height) > 1) {
        footage->stereo = video->stereo;
        footage->second_eye = video->right_eye_first;
    }
    inquiry q = {sample, settings, footage, findings, gn_footage_crop(footage, sample->pictures)};
    q.width = footage->orientation.transposed ? q.picture.planes->height : q.picture.planes->width;
    q.height = footage->orientation.transposed ? q.picture.planes->width : q.picture.planes->height;
    if (!read_calibration(&q, err))
        return false;
    if (projection == GN_PROJECTION_AUTO && !guess_projection(&q, &projection, err))
        return false;
    footage->layout.projection = projection;
    return (projection == GN_PROJECTION_FISHEYE ? lay_out_lenses(machine, &q, err)
            : projection == GN_PROJECTION_EAC   ? lay_out_strips(&q, err)
                                                : lay_out_panorama(&q, err)) &&
           turn_upright(&q, err) && choose_grade(&q, settings, err);
}
