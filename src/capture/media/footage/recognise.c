#include "capture/media/footage/recognise.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/calibration.h"
#include "capture/media/footage/fit.h"
#include "capture/media/footage/looks.h"
#include "capture/media/footage/tags.h"
#include "image/bytes.h"

#define USUAL_FOV  195.0
#define GOOD_MATCH 0.7 // Lenses that agree so well do look in opposite directions.

#define AS_PANORAMA GN_OPT_IS("projection", "equirect")
#define AS_LENSES   GN_OPT_IS("projection", "dual-fisheye")

static const gn_cell beside[2] = {{0, 0, 0, 0.5, 1}, {0, 0.5, 0, 0.5, 1}};
static const gn_cell stacked[2] = {{0, 0, 0, 1, 0.5}, {0, 0, 0.5, 1, 0.5}};

typedef struct inquiry {
    const gn_sample *sample;
    const gn_settings *settings;
    gn_footage *footage;
    gn_findings *findings;
    gn_picture pictures[2]; // The parts that are used,
    gn_view view;
    int width, height;   // and their size once they are upright.
    double pixel_aspect; // As tagged, or else 1.
    gn_sphere_tags sphere;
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

static bool is_tagged_equirect(const inquiry *q)
{
    return g_str_equal(q->sphere.projection, GN_EQUIRECTANGULAR);
}

static bool is_guessing(const inquiry *q)
{
    return q->settings->projection == GN_PROJECTION_AUTO;
}

static double aspect_of(const inquiry *q)
{
    return (double)q->width / q->height;
}

// Scaling leaves stale pixel aspects behind, so one counts only if it makes a picture 2:1.
static bool is_squeezed(const inquiry *q)
{
    return !gn_is_panorama(q->width, q->height) && fabs(aspect_of(q) * q->pixel_aspect - 2) <= 0.05;
}

// The Ricoh Theta S lays its lenses on their sides, above a blank band that fills a 16:9 frame.
static bool has_theta_shape(const inquiry *q)
{
    return q->sample->count == 1 && fabs(aspect_of(q) - 16.0 / 9) < 0.02 && !is_squeezed(q);
}

static bool is_stacked(const inquiry *q)
{
    return q->sample->count == 1 && aspect_of(q) < 0.6;
}

static void use_eye(inquiry *q, gn_stereo stereo)
{
    const bool transposed = q->footage->orientation.transposed;
    q->footage->stereo = stereo;
    for (int i = 0; i < q->sample->count; i++)
        q->pictures[i] = gn_footage_crop(q->footage, &q->sample->pictures[i]);
    q->view = (gn_view){q->pictures, q->footage->orientation};
    q->width = transposed ? q->pictures->planes->height : q->pictures->planes->width;
    q->height = transposed ? q->pictures->planes->width : q->pictures->planes->height;
}

static bool read_tags(inquiry *q, gn_error *err)
{
    const gn_video *video = q->sample->video;
    const double pixel = video ? video->pixel_aspect : q->sample->metadata->pixel_aspect;
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(q->sample->path, &file, err))
        return false;
    q->pixel_aspect = !pixel ? 1 : q->footage->orientation.transposed ? 1 / pixel : pixel;
    q->sphere = video ? video->sphere : q->sample->metadata->sphere;
    if (video)
        gn_amend_sphere_tags(file, &q->sphere);
    q->calibration = gn_insta360_calibration(file, video);
    if (!q->calibration.maker && video)
        q->calibration =
            gn_dji_calibration(gn_slice(file, video->dji_offset, video->dji_size), q->height);
    return true;
}

static bool refuse(const inquiry *q, const char *why, gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s: %s%dx%d %s", q->sample->path,
                   q->sample->count > 1 ? "two tracks of " : "", q->width, q->height, why);
}

static bool refuse_half(const inquiry *q, gn_error *err)
{
    return refuse(q,
                  "is one half of unstitched footage; put the other lens's file beside it under "
                  "its own name, or give both in order and set " GN_OPT("projection"),
                  err);
}

static bool refuse_eyes(const inquiry *q, gn_error *err)
{
    return refuse(q,
                  "shows two eyes that look the same way, as VR180 does, and not the whole sphere; "
                  "if that is wrong, set " GN_OPT("projection"),
                  err);
}

// Where two lenses would be in the sample.
static void place_lenses(const inquiry *q, gn_cell cells[2])
{
    const gn_video *video = q->sample->video;
    const bool one_file = video && g_strcmp0(video->paths[0], video->paths[1]) == 0;
    for (int i = 0; i < 2; i++) {
        cells[i] = q->sample->count > 1
                       ? (gn_cell){i != (one_file && q->calibration.tracks_swapped), 0, 0, 1, 1}
                       : (is_stacked(q) ? stacked : beside)[i != q->calibration.halves_swapped];
        cells[i].height *= has_theta_shape(q) ? aspect_of(q) / 2 : 1;
    }
}

// Plain circles outweigh a tag, which tools copy and guess. A calibration alone proves nothing,
// since it stays in panoramas that the camera stitched.
static bool shows_two_lenses(inquiry *q)
{
    const bool wide = gn_is_panorama(q->width, q->height) || is_squeezed(q);
    const bool tall = gn_is_panorama(q->height, q->width);
    if (!wide && !tall && !has_theta_shape(q))
        return false;
    gn_cell cells[2];
    place_lenses(q, cells);
    const gn_circles circles = gn_find_circles(&q->view, cells);
    if (circles == GN_CIRCLES || is_tagged_equirect(q))
        return circles == GN_CIRCLES;
    q->findings->unsure = circles != GN_NO_CIRCLES;
    if (!wide && !tall)
        return false;
    if (has_fisheye_extension(q) || (circles == GN_DARK_CORNERS && q->calibration.maker))
        return true;
    if (circles == GN_DARK_CORNERS && wide)
        append(q->findings->doubt, "read as a panorama, but too dark to tell from two lenses side "
                                   "by side; for those set " AS_LENSES);
    return false;
}

static bool guess_projection(inquiry *q, gn_projection *projection, gn_error *err)
{
    const bool lens = gn_is_lens_shaped(aspect_of(q)), strip = gn_is_strip_shaped(aspect_of(q));
    if (q->sample->count > 1) {
        *projection = lens ? GN_PROJECTION_FISHEYE : GN_PROJECTION_EAC;
        return lens || strip ||
               refuse(q,
                      "are unstitched footage of no known layout; " AS_PANORAMA
                      " takes the first alone",
                      err);
    }
    if ((lens && (has_fisheye_extension(q) || q->calibration.maker) && !is_tagged_equirect(q)) ||
        (strip && has_extension(q, "360")))
        return refuse_half(q, err);
    *projection =
        !q->footage->stereo && shows_two_lenses(q) ? GN_PROJECTION_FISHEYE : GN_PROJECTION_EQUIRECT;
    if (*projection == GN_PROJECTION_FISHEYE || !*q->sphere.projection || is_tagged_equirect(q))
        return true;
    g_autofree char *why = g_strdup_printf(
        "is tagged as a %s projection; export it as equirectangular, or set " GN_OPT(
            "projection") " if the tag is wrong",
        q->sphere.projection);
    return refuse(q, why, err);
}

static void measure_cells(inquiry *q, int sides_around)
{
    gn_footage *footage = q->footage;
    const double squeeze = q->sample->count == 1 && is_squeezed(q) ? q->pixel_aspect : 1;
    const double width = footage->layout.cells[0].width * q->width * squeeze;
    const double height = footage->layout.cells[0].height * q->height;
    footage->layout.aspect = width / height;
    footage->height = (int)ceil(fmin(width, height) * sides_around / 4 - 1e-6) * 2;
    footage->width = 2 * footage->height;
}

static bool lay_out_strips(inquiry *q, gn_error *err)
{
    if (q->sample->count == 1 && gn_is_strip_shaped(aspect_of(q)))
        return refuse_half(q, err);
    for (int i = 0; i < 2; i++)
        q->footage->layout.cells[i] = q->sample->count > 1 ? (gn_cell){i, 0, 0, 1, 1} : stacked[i];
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

// Where nothing says how the lenses lie, one may be upside down against the other. In a stacked
// picture that means a side-by-side one that was turned clockwise.
static bool fit_lenses(const gn_machine *machine, inquiry *q, unsigned unknown, gn_seam *seam,
                       gn_error *err)
{
    const unsigned pinned = q->settings->pinned;
    gn_footage other = *q->footage;
    gn_seam other_seam;
    if (!gn_fit_lenses(machine, q->footage, q->sample->pictures, unknown, pinned, seam, err))
        return false;
    if (q->calibration.maker || pinned & GN_FIT_ROTATION || (seam->matched && !is_stacked(q)))
        return true;
    for (int i = 0; i < 2; i++) {
        gn_rotation *lens = &other.layout.lenses[i].rotation;
        *lens = gn_rotation_times(*lens, gn_rotation_of(0, 0, is_stacked(q) ? -90 : 180 * i));
    }
    if (!gn_fit_lenses(machine, &other, q->sample->pictures, unknown, pinned, &other_seam, err))
        return false;
    if (other_seam.matched && other_seam.match > fmax(1.5 * seam->match, GOOD_MATCH / 2)) {
        *q->footage = other;
        *seam = other_seam;
    }
    return true;
}

static void describe_lenses(inquiry *q, unsigned unknown, const gn_seam *seam)
{
    const gn_layout *layout = &q->footage->layout;
    const char *maker = q->calibration.maker;
    char fov[G_ASCII_DTOSTR_BUF_SIZE], scale[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(fov, sizeof fov, "%.1f", gn_lens_fov(layout->lenses, layout->aspect));
    g_ascii_formatd(scale, sizeof scale, "%.1f", fabs(seam->overruled - 1) * 100);
    const bool fitted = seam->matched && (unknown || seam->overruled);
    g_autofree char *reading =
        g_strconcat("dual fisheye of ", fov, " degrees", maker ? ", from " : "", maker ? maker : "",
                    maker ? "'s calibration" : "", fitted ? ", fitted at the seam" : "", NULL);
    g_autofree char *rescaled = g_strconcat("the lenses' scale is ", scale,
                                            "% off the calibration, as with a lens guard or in a "
                                            "tight space, and was fitted at the seam",
                                            NULL);
    append(q->findings->reading, reading);
    if (seam->mismatched)
        append(q->findings->doubt,
               "the lenses do not match at the seam; look at a frame, and check " GN_OPT(
                   "lens-fov") " and " GN_OPT("lens-rotation"));
    else if (!seam->matched && unknown & GN_FIT_FOV)
        append(q->findings->doubt,
               "the lenses' field cannot be measured at the seam; look at a frame, and set " GN_OPT(
                   "lens-fov") " if the halves do not meet");
    else if (seam->overruled && fabs(seam->overruled - 1) > 0.003)
        append(q->findings->doubt, rescaled);
}

static bool lay_out_lenses(const gn_machine *machine, inquiry *q, gn_error *err)
{
    gn_layout *layout = &q->footage->layout;
    if (q->sample->count == 1 && gn_is_lens_shaped(aspect_of(q)) && !is_squeezed(q))
        return refuse_half(q, err);
    place_lenses(q, layout->cells);
    if (q->calibration.maker && !q->footage->orientation.transposed)
        q->footage->orientation = (gn_orientation){0}; // It describes the pictures as stored.
    measure_cells(q, 2);
    if (!gn_is_lens_shaped(layout->aspect))
        return refuse(q, "cannot be two fisheye lenses, which are each about square", err);
    choose_lenses(q);
    const unsigned unknown =
        (q->calibration.maker ? q->calibration.unknown : GN_FIT_ALL) & ~q->settings->pinned;
    const bool overlap = gn_lens_fov(layout->lenses, layout->aspect) >= 184;
    gn_seam seam = {0};
    if (overlap && !fit_lenses(machine, q, unknown, &seam, err))
        return false;
    if (is_guessing(q) && seam.match < GOOD_MATCH && gn_cells_are_alike(&q->view, layout->cells))
        return refuse_eyes(q, err);
    q->findings->unsure = overlap && !seam.matched && q->settings->pinned != GN_FIT_ALL;
    describe_lenses(q, unknown, &seam);
    return true;
}

// Finds a stereo pair that no tag announces. A panorama of a symmetric place has like halves too,
// but they join.
static bool find_eyes(inquiry *q, gn_error *err)
{
    if (gn_cells_are_alike(&q->view, stacked)) {
        use_eye(q, GN_TOP_BOTTOM);
        return aspect_of(q) > 1.4 || refuse_eyes(q, err);
    }
    if (!gn_cells_are_alike(&q->view, beside))
        return true;
    if (gn_is_panorama(q->width / 2, q->height)) {
        use_eye(q, GN_SIDE_BY_SIDE);
        return true;
    }
    return !is_guessing(q) || gn_cells_join(&q->view, beside) || refuse_eyes(q, err);
}

// An editor that crops or pads a still leaves the tags as they were. If the shape has changed, they
// hold only for a whole sphere that was squeezed sideways and still closes.
static bool check_tags_fit(inquiry *q, gn_error *err)
{
    const gn_cell whole[2] = {{0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}};
    const gn_window w = q->sphere.window;
    const bool partial = w.width && (w.width < 0.995 || w.height < 0.995);
    const bool reshaped =
        q->sphere.aspect && !q->footage->stereo && fabs(aspect_of(q) / q->sphere.aspect - 1) > 0.03;
    if (!partial || reshaped)
        q->sphere.window = (gn_window){0};
    if (!reshaped || gn_is_panorama(q->width, q->height) || !is_guessing(q) ||
        (!partial && aspect_of(q) < 2 && gn_cells_join(&q->view, whole)))
        return true;
    return refuse(q,
                  "is no 2:1 panorama, and was cropped after it was tagged as one; if it shows the "
                  "whole sphere, set " AS_PANORAMA,
                  err);
}

static bool place_window(inquiry *q, gn_error *err)
{
    gn_window w = q->sphere.window;
    if (!is_guessing(q)) {
        append(q->findings->doubt,
               "read as the whole sphere, though its tags say that it shows a part; " GN_OPT_IS(
                   "projection", "auto") " follows them");
        return true;
    }
    if (w.width * w.height < 0.05 || w.width < 0)
        return refuse(q, "is tagged as a small part of the sphere, too little for a frame", err);
    w.width = w.width > 0.999 ? 1 : w.width;
    q->footage->window = w;
    g_autofree char *text = g_strdup_printf(
        "shows part of the sphere, %.0f by %.0f degrees; the rest is black, and masked",
        360 * w.width, 180 * w.height);
    append(q->findings->doubt, text);
    return true;
}

// An eye is often squeezed into half of a frame. Squares side by side may as well be the two
// hemispheres of VR180, so those need a tag or the user's word.
static bool lay_out_panorama(inquiry *q, gn_error *err)
{
    gn_footage *footage = q->footage;
    const bool is_2_1 = gn_is_panorama(q->width, q->height);
    if (q->sample->count > 1 && !is_2_1 &&
        (gn_is_lens_shaped(aspect_of(q)) || gn_is_strip_shaped(aspect_of(q))))
        return refuse(
            q, "are unstitched lenses, not a panorama; set " GN_OPT_IS("projection", "auto"), err);
    if (q->sample->count > 1)
        append(q->findings->doubt, "the second video track is not used");
    footage->pictures = 1;
    if (!footage->stereo && !footage->orientation.transposed && (is_guessing(q) || !is_2_1) &&
        !find_eyes(q, err))
        return false;
    if (!check_tags_fit(q, err) || (q->sphere.window.width && !place_window(q, err)))
        return false;
    const gn_window w = footage->window.width ? footage->window : (gn_window){0, 0, 1, 1};
    const bool evident =
        is_tagged_equirect(q) || is_squeezed(q) ||
        (footage->stereo == GN_TOP_BOTTOM && gn_is_panorama(q->width, 2 * q->height));
    footage->stretched = footage->window.width ||
                         (!gn_is_panorama(q->width, q->height) && (evident || !is_guessing(q)));
    const int rows = (int)fmax(round(q->height / w.height), floor(q->width / w.width / 2 + 0.25));
    footage->height = footage->stretched ? rows : q->height;
    footage->width = footage->stretched ? 2 * rows : q->width;
    q->findings->on_trust = footage->stretched && !evident;
    if (footage->stereo)
        append(q->findings->reading, "the left eye of a stereo pair");
    else if (footage->stretched && !footage->window.width)
        append(q->findings->reading, "a whole sphere, stretched to 2:1");
    return true;
}

static bool turn_upright(inquiry *q, gn_error *err)
{
    gn_footage *footage = q->footage;
    const gn_rotation pose = gn_is_panorama(footage->width, footage->height)
                                 ? gn_rotation_of(q->sphere.yaw, q->sphere.pitch, q->sphere.roll)
                                 : (gn_rotation){1};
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
    *footage = (gn_footage){.pictures = sample->count};
    if (!have_one_form(sample->pictures, &sample->pictures[sample->count - 1]))
        return gn_fail(err, GN_ERROR_FORMAT, "%s: the lenses' pictures differ in size or sampling",
                       sample->path);
    const bool heeds_stereo = video && sample->count == 1 && projection <= GN_PROJECTION_EQUIRECT &&
                              MIN(video->width, video->height) > 1;
    if (video)
        footage->orientation = video->orientation;
    footage->second_eye = heeds_stereo && video->right_eye_first;
    inquiry q = {.sample = sample, .settings = settings, .footage = footage, .findings = findings};
    use_eye(&q, heeds_stereo ? video->stereo : GN_MONO);
    if (!read_tags(&q, err) || (is_guessing(&q) && !guess_projection(&q, &projection, err)))
        return false;
    footage->layout.projection = projection;
    return (projection == GN_PROJECTION_FISHEYE ? lay_out_lenses(machine, &q, err)
            : projection == GN_PROJECTION_EAC   ? lay_out_strips(&q, err)
                                                : lay_out_panorama(&q, err)) &&
           turn_upright(&q, err) && choose_grade(&q, settings, err);
}

bool gn_require_whole_sphere(const gn_machine *machine, const gn_sample *sample, gn_error *err)
{
    gn_settings settings;
    gn_footage footage;
    gn_findings findings;
    if (!gn_settings_init(&settings, &(gn_footage_params){.tone_map = GN_TONE_MAP_OFF}, err) ||
        !gn_footage_recognise(machine, sample, &settings, &footage, &findings, err))
        return false;
    const char *what = !gn_footage_is_stitched(&footage) ? "unstitched"
                       : footage.stereo                  ? "a stereo pair"
                       : footage.window.width            ? "only part of the sphere"
                                                         : NULL;
    return !what || gn_fail(err, GN_ERROR_FORMAT,
                            "%s: %s; add it with " GN_OPT("images") ", or set " AS_PANORAMA
                                                                    " if it is a whole panorama",
                            sample->path, what);
}
