#include "capture/media/footage/recognise.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/calibration.h"
#include "capture/media/footage/fit.h"
#include "capture/media/footage/looks.h"
#include "capture/media/footage/tags.h"
#include "image/bytes.h"

#define USUAL_FOV   195.0
#define WIDEST_FLAT 12  // The shortest 35 mm equivalent that is not a 360° camera's.
#define GOOD_MATCH  0.7 // Lenses that agree so well do look in opposite directions.

#define AS_PANORAMA GN_OPT_IS("projection", "equirect")
#define AS_LENSES   GN_OPT_IS("projection", "dual-fisheye")

static const gn_cell beside[2] = {{0, 0, 0, 0.5, 1}, {0, 0.5, 0, 0.5, 1}};
static const gn_cell stacked[2] = {{0, 0, 0, 1, 0.5}, {0, 0, 0.5, 1, 0.5}};

typedef struct recogniser {
    const gn_sample *sample;
    const gn_settings *settings;
    gn_footage *footage;
    gn_findings *findings;
    gn_picture pictures[2]; // The parts that are used,
    gn_displayed view;
    int width, height;   // and their size once they are upright.
    double pixel_aspect; // As tagged, or else 1.
    gn_sphere_tags sphere;
    gn_calibration calibration;
} recogniser;

static void append(char *text, const char *more)
{
    enum { SIZE = sizeof((gn_findings *)NULL)->reading };
    g_strlcat(text, *text ? "; " : "", SIZE);
    g_strlcat(text, more, SIZE);
}

static bool has_extension(const recogniser *r, const char *extension)
{
    const char *dot = strrchr(r->sample->path, '.');
    return dot && g_ascii_strcasecmp(dot + 1, extension) == 0;
}

static bool has_fisheye_extension(const recogniser *r)
{
    return has_extension(r, "insv") || has_extension(r, "insp") || has_extension(r, "osv");
}

static bool is_tagged_equirect(const recogniser *r)
{
    return g_str_equal(r->sphere.projection, GN_EQUIRECTANGULAR);
}

static bool is_guessing(const recogniser *r)
{
    return r->settings->projection == GN_PROJECTION_AUTO;
}

static double aspect_of(const recogniser *r)
{
    return (double)r->width / r->height;
}

// Scaling leaves stale pixel aspects behind, so one counts only if it makes a picture 2:1.
static bool is_squeezed(const recogniser *r)
{
    return !gn_is_panorama(r->width, r->height) && fabs(aspect_of(r) * r->pixel_aspect - 2) <= 0.05;
}

static bool is_16_9(const recogniser *r)
{
    return r->sample->count == 1 && fabs(aspect_of(r) - 16.0 / 9) < 0.02 && !is_squeezed(r);
}

// The Ricoh Theta S lays its lenses on their sides, above a blank band that fills a 16:9 frame.
// Editors fill one with bars above and below, or by stretching the circles.
static bool has_theta_shape(const recogniser *r)
{
    return is_16_9(r) && !gn_circles_reach(&r->view, beside, 0.82);
}

static bool is_stacked(const recogniser *r)
{
    return r->sample->count == 1 && aspect_of(r) < 0.6;
}

static void use_eye(recogniser *r, gn_stereo stereo)
{
    const bool transposed = r->footage->orientation.transposed;
    r->footage->stereo = stereo;
    for (int i = 0; i < r->sample->count; i++)
        r->pictures[i] = gn_footage_crop(r->footage, &r->sample->pictures[i]);
    r->view = (gn_displayed){r->pictures, r->footage->orientation};
    r->width = transposed ? r->pictures->planes->height : r->pictures->planes->width;
    r->height = transposed ? r->pictures->planes->width : r->pictures->planes->height;
}

static bool read_tags(recogniser *r, gn_error *err)
{
    const gn_video *video = r->sample->video;
    const double pixel = video ? video->pixel_aspect : r->sample->metadata->pixel_aspect;
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(r->sample->path, &file, err))
        return false;
    r->pixel_aspect = !pixel ? 1 : r->footage->orientation.transposed ? 1 / pixel : pixel;
    r->sphere = video ? video->sphere : r->sample->metadata->sphere;
    if (video)
        gn_amend_sphere_tags(file, &r->sphere);
    r->calibration = gn_insta360_calibration(file, video);
    if (!r->calibration.maker && video)
        r->calibration = gn_dji_calibration(gn_slice(file, video->dji_offset, video->dji_size),
                                            r->height, r->settings->trusting);
    return true;
}

static bool refuse(const recogniser *r, const char *why, gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s: %s%dx%d %s", r->sample->path,
                   r->sample->count > 1 ? "two tracks of " : "", r->width, r->height, why);
}

static bool refuse_half(const recogniser *r, gn_error *err)
{
    return refuse(r,
                  "is one half of unstitched footage; put the other lens's file beside it under "
                  "its own name, or give both in order and set " GN_OPT("projection"),
                  err);
}

static bool refuse_eyes(const recogniser *r, gn_error *err)
{
    return refuse(r,
                  "shows two eyes that look the same way, as VR180 does, and not the whole sphere; "
                  "if that is wrong, set " GN_OPT("projection"),
                  err);
}

// Where two lenses would be in the sample.
static void place_lenses(const recogniser *r, gn_cell cells[2])
{
    const gn_video *video = r->sample->video;
    const bool one_file = video && g_strcmp0(video->paths[0], video->paths[1]) == 0;
    for (int i = 0; i < 2; i++) {
        cells[i] = r->sample->count > 1
                       ? (gn_cell){i != (one_file && r->calibration.tracks_swapped), 0, 0, 1, 1}
                       : (is_stacked(r) ? stacked : beside)[i != r->calibration.halves_swapped];
        cells[i].height *= has_theta_shape(r) ? aspect_of(r) / 2 : 1;
    }
}

// Plain circles outweigh a tag, which tools copy and guess. A calibration alone proves nothing,
// since it stays in panoramas that the camera stitched. Sensors are often not quite square, as the
// GoPro Fusion's 2704x2624; such a pair is known by plain circles alone.
static bool shows_two_lenses(recogniser *r)
{
    const bool wide = gn_is_panorama(r->width, r->height) || is_squeezed(r);
    const bool tall = gn_is_panorama(r->height, r->width);
    const bool usual = wide || tall || has_theta_shape(r);
    if (!usual && fabs(fmax(aspect_of(r), 1 / aspect_of(r)) - 2) > 0.3)
        return false;
    gn_cell cells[2];
    place_lenses(r, cells);
    const gn_circles circles = gn_find_circles(&r->view, cells);
    if (circles == GN_CIRCLES || is_tagged_equirect(r) || !usual)
        return circles == GN_CIRCLES;
    r->findings->unsure = circles != GN_NO_CIRCLES;
    if (!wide && !tall)
        return false;
    if (has_fisheye_extension(r) || (circles == GN_DARK_CORNERS && r->calibration.maker))
        return true;
    if (circles == GN_DARK_CORNERS && wide)
        append(r->findings->doubt, "read as a panorama, but too dark to tell from two lenses side "
                                   "by side; for those set " AS_LENSES);
    return false;
}

static bool guess_projection(recogniser *r, gn_projection *projection, gn_error *err)
{
    const bool lens = gn_is_lens_shaped(aspect_of(r)), strip = gn_is_strip_shaped(aspect_of(r));
    if (r->sample->count > 1) {
        *projection = lens ? GN_PROJECTION_FISHEYE : GN_PROJECTION_EAC;
        return lens || strip ||
               refuse(r,
                      "are unstitched footage of no known layout; " AS_PANORAMA
                      " takes the first alone",
                      err);
    }
    if ((lens && (has_fisheye_extension(r) || r->calibration.maker) && !is_tagged_equirect(r)) ||
        (strip && has_extension(r, "360")))
        return refuse_half(r, err);
    *projection =
        !r->footage->stereo && shows_two_lenses(r) ? GN_PROJECTION_FISHEYE : GN_PROJECTION_EQUIRECT;
    if (*projection == GN_PROJECTION_FISHEYE || !*r->sphere.projection || is_tagged_equirect(r))
        return true;
    g_autofree char *why = g_strdup_printf(
        "is tagged as a %s projection; export it as equirectangular, or set " GN_OPT(
            "projection") " if the tag is wrong",
        r->sphere.projection);
    return refuse(r, why, err);
}

static void measure_cells(recogniser *r, int sides_around)
{
    gn_footage *footage = r->footage;
    const double squeeze = r->sample->count == 1 && is_squeezed(r) ? r->pixel_aspect : 1;
    const double width = footage->layout.cells[0].width * r->width * squeeze;
    const double height = footage->layout.cells[0].height * r->height;
    footage->layout.aspect = width / height;
    footage->height = (int)ceil(fmin(width, height) * sides_around / 4 - 1e-6) * 2;
    footage->width = 2 * footage->height;
}

static bool lay_out_strips(recogniser *r, gn_error *err)
{
    if (r->sample->count == 1 && gn_is_strip_shaped(aspect_of(r)))
        return refuse_half(r, err);
    for (int i = 0; i < 2; i++)
        r->footage->layout.cells[i] = r->sample->count > 1 ? (gn_cell){i, 0, 0, 1, 1} : stacked[i];
    measure_cells(r, 4);
    append(r->findings->reading, "GoPro's equi-angular cube");
    return gn_is_strip_shaped(r->footage->layout.aspect) ||
           refuse(r, "cannot be GoPro's two strips, which are each a little over 3:1", err);
}

// Starts from the calibration or the usual lenses, and puts in what the user gave.
static void choose_lenses(recogniser *r)
{
    const gn_settings *s = r->settings;
    gn_layout *layout = &r->footage->layout;
    for (int i = 0; i < 2; i++) {
        gn_lens *lens = &layout->lenses[i];
        const double *turn = s->rotations[i], roll = !has_theta_shape(r) ? 0 : i ? -90 : 90;
        *lens = r->calibration.maker ? r->calibration.lenses[i]
                                     : (gn_lens){gn_lens_rotation(i, 0, 0, roll), {0.5, 0.5}};
        if (s->pinned & GN_FIT_FOV || !r->calibration.maker)
            gn_lens_set_fov(lens, layout->aspect, s->pinned & GN_FIT_FOV ? s->fov : USUAL_FOV);
        if (s->pinned & GN_FIT_ROTATION)
            lens->rotation = gn_lens_rotation(i, turn[0], turn[1], turn[2]);
        if (s->pinned & GN_FIT_CENTRES)
            memcpy(lens->centre, s->centres[i], sizeof lens->centre);
    }
}

// Where nothing says how the lenses lie, one may be upside down against the other. In a stacked
// picture that means a side-by-side one that was turned clockwise.
static bool fit_lenses(const gn_machine *machine, recogniser *r, unsigned unknown, gn_seam *seam,
                       gn_error *err)
{
    const unsigned pinned = r->settings->trusting ? GN_FIT_ALL & ~unknown : r->settings->pinned;
    gn_footage other = *r->footage;
    gn_seam other_seam;
    if (!gn_fit_lenses(machine, r->footage, r->sample->pictures, unknown, pinned, seam, err))
        return false;
    if (r->calibration.maker || r->settings->trusting || pinned & GN_FIT_ROTATION ||
        (seam->matched && !is_stacked(r)))
        return true;
    for (int i = 0; i < 2; i++) {
        gn_rotation *lens = &other.layout.lenses[i].rotation;
        *lens = gn_rotation_times(*lens, gn_rotation_of(0, 0, is_stacked(r) ? -90 : 180 * i));
    }
    if (!gn_fit_lenses(machine, &other, r->sample->pictures, unknown, pinned, &other_seam, err))
        return false;
    if (other_seam.matched && other_seam.match > fmax(1.5 * seam->match, GOOD_MATCH / 2)) {
        *r->footage = other;
        *seam = other_seam;
    }
    return true;
}

static void describe_lenses(recogniser *r, unsigned unknown, const gn_seam *seam)
{
    const gn_layout *layout = &r->footage->layout;
    const char *maker = r->calibration.maker;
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
    append(r->findings->reading, reading);
    if (seam->mismatched)
        append(r->findings->doubt,
               "the lenses do not match at the seam; look at a frame, and check " GN_OPT(
                   "lens-fov") " and " GN_OPT("lens-rotation"));
    else if (!seam->matched && unknown & GN_FIT_FOV)
        append(r->findings->doubt,
               "the lenses' field cannot be measured at the seam; look at a frame, and set " GN_OPT(
                   "lens-fov") " if the halves do not meet");
    else if (seam->overruled && fabs(seam->overruled - 1) > 0.003)
        append(r->findings->doubt, rescaled);
}

static bool lay_out_lenses(const gn_machine *machine, recogniser *r, gn_error *err)
{
    gn_layout *layout = &r->footage->layout;
    if (r->sample->count == 1 && gn_is_lens_shaped(aspect_of(r)) && !is_squeezed(r))
        return refuse_half(r, err);
    if (is_16_9(r) && !has_theta_shape(r) && gn_circles_reach(&r->view, beside, -0.94))
        r->pixel_aspect = 2 / aspect_of(r);
    place_lenses(r, layout->cells);
    if (r->calibration.maker && !r->footage->orientation.transposed)
        r->footage->orientation = (gn_orientation){0}; // It describes the pictures as stored.
    measure_cells(r, 2);
    if (!gn_is_lens_shaped(layout->aspect))
        return refuse(r, "cannot be two fisheye lenses, which are each about square", err);
    choose_lenses(r);
    const unsigned unknown =
        (r->calibration.maker ? r->calibration.unknown : GN_FIT_ALL) & ~r->settings->pinned;
    const bool overlap = gn_lens_fov(layout->lenses, layout->aspect) >= 184;
    gn_seam seam = {0};
    if (overlap && !fit_lenses(machine, r, unknown, &seam, err))
        return false;
    if (is_guessing(r) && seam.match < GOOD_MATCH && gn_cells_are_alike(&r->view, layout->cells))
        return refuse_eyes(r, err);
    r->findings->unsure = overlap && !seam.matched && r->settings->pinned != GN_FIT_ALL;
    describe_lenses(r, unknown, &seam);
    return true;
}

// Finds a stereo pair that no tag announces. A panorama of a symmetric place has like halves too,
// but they join.
static bool find_eyes(recogniser *r, gn_error *err)
{
    if (gn_cells_are_alike(&r->view, stacked)) {
        use_eye(r, GN_TOP_BOTTOM);
        return aspect_of(r) > 1.4 || refuse_eyes(r, err);
    }
    if (!gn_cells_are_alike(&r->view, beside))
        return true;
    if (gn_is_panorama(r->width / 2, r->height)) {
        use_eye(r, GN_SIDE_BY_SIDE);
        return true;
    }
    return !is_guessing(r) || gn_cells_join(&r->view, beside) || refuse_eyes(r, err);
}

// An editor that crops or pads a still leaves the tags as they were. If the shape has changed, they
// hold only for a whole sphere that was squeezed sideways and still closes.
static bool check_tags_fit(recogniser *r, gn_error *err)
{
    const gn_cell whole[2] = {{0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}};
    const gn_window w = r->sphere.window;
    const bool partial = w.width && (w.width < 0.995 || w.height < 0.995);
    const bool reshaped =
        r->sphere.aspect && !r->footage->stereo && fabs(aspect_of(r) / r->sphere.aspect - 1) > 0.03;
    if (!partial || reshaped)
        r->sphere.window = (gn_window){0};
    if (!reshaped || gn_is_panorama(r->width, r->height) || !is_guessing(r) ||
        (!partial && aspect_of(r) < 2 && gn_cells_join(&r->view, whole)))
        return true;
    return refuse(r,
                  "is no 2:1 panorama, and was cropped after it was tagged as one; if it shows the "
                  "whole sphere, set " AS_PANORAMA,
                  err);
}

static bool place_window(recogniser *r, gn_error *err)
{
    gn_window w = r->sphere.window;
    if (!is_guessing(r)) {
        append(r->findings->doubt,
               "read as the whole sphere, though its tags say that it shows a part; " GN_OPT_IS(
                   "projection", "auto") " follows them");
        return true;
    }
    if (w.width * w.height < 0.05 || w.width < 0)
        return refuse(r, "is tagged as a small part of the sphere, too little for a frame", err);
    w.width = w.width > 0.999 ? 1 : w.width;
    r->footage->window = w;
    g_autofree char *text = g_strdup_printf(
        "shows part of the sphere, %.0f by %.0f degrees; the rest is black, and masked",
        360 * w.width, 180 * w.height);
    append(r->findings->doubt, text);
    return true;
}

// Pixels that are not square are made so.
static bool lay_out_flat(recogniser *r)
{
    gn_footage *footage = r->footage;
    footage->layout.projection = GN_PROJECTION_EQUIRECT; // Its pixels stay where they are.
    footage->pictures = 1;
    footage->flat = true;
    footage->stretched = fabs(log(r->pixel_aspect)) > 0.01 && fabs(log(r->pixel_aspect)) < 1 &&
                         !r->settings->trusting;
    footage->width = footage->stretched ? 2 * (int)ceil(r->width * r->pixel_aspect / 2) : r->width;
    footage->height = r->height;
    append(r->findings->reading, "flat, from an ordinary camera");
    return true;
}

// For a picture that is not 2:1, and that no tag calls a sphere. What is very wide is a sweep or a
// strip of a cube, and no one lens's.
static bool looks_flat(recogniser *r)
{
    const gn_cell whole[2] = {{0, 0, 0, 1, 1}, {0, 0, 0, 1, 1}};
    if (fabs(log(aspect_of(r))) > log(2.5) ||
        (gn_is_lens_shaped(aspect_of(r)) && gn_find_circles(&r->view, whole) == GN_CIRCLES))
        return false;
    if (r->height > r->width || (r->sample->metadata && r->sample->metadata->focal >= WIDEST_FLAT))
        return true;
    const gn_closure closure = gn_find_closure(&r->view);
    r->findings->unsure |=
        r->sample->video && (closure == GN_PLAIN_EDGES || closure == GN_EDGES_JOIN);
    return closure <= GN_PLAIN_EDGES;
}

// An eye is often squeezed into half of a frame. Squares side by side may as well be the two
// hemispheres of VR180, so those need a tag or the user's word.
static bool lay_out_panorama(recogniser *r, gn_error *err)
{
    gn_footage *footage = r->footage;
    const bool is_2_1 = gn_is_panorama(r->width, r->height);
    if (r->sample->count > 1 && !is_2_1 &&
        (gn_is_lens_shaped(aspect_of(r)) || gn_is_strip_shaped(aspect_of(r))))
        return refuse(
            r, "are unstitched lenses, not a panorama; set " GN_OPT_IS("projection", "auto"), err);
    if (r->sample->count > 1)
        append(r->findings->doubt, "the second video track is not used");
    footage->pictures = 1;
    if (!footage->stereo && !footage->orientation.transposed && (is_guessing(r) || !is_2_1) &&
        !find_eyes(r, err))
        return false;
    if (!check_tags_fit(r, err) || (r->sphere.window.width && !place_window(r, err)))
        return false;
    const gn_window w = footage->window.width ? footage->window : (gn_window){0, 0, 1, 1};
    const bool evident =
        is_tagged_equirect(r) || is_squeezed(r) ||
        (footage->stereo == GN_TOP_BOTTOM && gn_is_panorama(r->width, 2 * r->height));
    if (is_guessing(r) && !is_2_1 && !evident && !footage->stereo && r->sample->count == 1 &&
        !*r->sphere.projection && looks_flat(r))
        return lay_out_flat(r);
    footage->stretched = footage->window.width ||
                         (!gn_is_panorama(r->width, r->height) && (evident || !is_guessing(r)));
    footage->stretched &= footage->stereo || !r->settings->trusting;
    const int rows = (int)fmax(round(r->height / w.height), floor(r->width / w.width / 2 + 0.25));
    footage->height = footage->stretched ? rows : r->height;
    footage->width = footage->stretched ? 2 * rows : r->width;
    r->findings->on_trust = footage->stretched && !evident;
    if (footage->stereo)
        append(r->findings->reading, "the left eye of a stereo pair");
    else if (footage->stretched && !footage->window.width)
        append(r->findings->reading, "a whole sphere, stretched to 2:1");
    return true;
}

static bool turn_upright(recogniser *r, gn_error *err)
{
    gn_footage *footage = r->footage;
    footage->rotation = (gn_rotation){1};
    if (footage->flat)
        return true;
    const gn_rotation pose = gn_is_panorama(footage->width, footage->height)
                                 ? gn_rotation_of(r->sphere.yaw, r->sphere.pitch, r->sphere.roll)
                                 : (gn_rotation){1};
    if (pose.w != 1)
        append(r->findings->reading, "turned by the pose in its metadata");
    footage->rotation =
        gn_rotation_tidy(gn_rotation_times(gn_rotation_inverse(pose), r->settings->turn));
    return footage->rotation.w == 1 ||
           gn_require_panorama(r->sample->path, footage->width, footage->height, err);
}

static bool choose_grade(recogniser *r, gn_settings *settings, gn_error *err)
{
    const gn_video *video = r->sample->video;
    const gn_colour_tags tags =
        video ? video->colour
              : gn_colour_tags_of(r->sample->metadata->primaries, r->sample->metadata->transfer);
    if (!gn_settings_grade(settings, tags.transfer, tags.narrow_gamut, &r->footage->grade, err))
        return settings->lut ? false : gn_fail_in(err, "%s", r->sample->path);
    if (r->footage->grade)
        append(r->findings->reading, settings->lut ? "graded by the LUT" : "tone-mapped to sRGB");
    return true;
}

static bool have_one_form(const gn_picture *a, const gn_picture *b)
{
    return a->planes[0].width == b->planes[0].width && a->planes[0].height == b->planes[0].height &&
           a->shift_x == b->shift_x && a->shift_y == b->shift_y && a->depth == b->depth;
}

bool gn_footage_recognise(const gn_machine *machine, const gn_sample *sample, gn_settings *settings,
                          gn_reading *reading, gn_error *err)
{
    const gn_video *video = sample->video;
    gn_projection projection = sample->flat ? GN_PROJECTION_FLAT : settings->projection;
    gn_footage *footage = &reading->footage;
    *reading = (gn_reading){.footage.pictures = sample->count};
    if (!have_one_form(sample->pictures, &sample->pictures[sample->count - 1]))
        return gn_fail(err, GN_ERROR_FORMAT, "%s: the lenses' pictures differ in size or sampling",
                       sample->path);
    const bool heeds_stereo = video && sample->count == 1 && projection <= GN_PROJECTION_EQUIRECT &&
                              MIN(video->width, video->height) > 1;
    if (video)
        footage->orientation = video->orientation;
    footage->second_eye = heeds_stereo && video->right_eye_first;
    recogniser r = {
        .sample = sample, .settings = settings, .footage = footage, .findings = &reading->findings};
    use_eye(&r, heeds_stereo ? video->stereo : GN_MONO);
    if (!read_tags(&r, err) ||
        (projection == GN_PROJECTION_AUTO && !guess_projection(&r, &projection, err)))
        return false;
    footage->layout.projection = projection;
    return (projection == GN_PROJECTION_FISHEYE ? lay_out_lenses(machine, &r, err)
            : projection == GN_PROJECTION_FLAT  ? lay_out_flat(&r)
            : projection == GN_PROJECTION_EAC   ? lay_out_strips(&r, err)
                                                : lay_out_panorama(&r, err)) &&
           turn_upright(&r, err) && choose_grade(&r, settings, err);
}

bool gn_require_whole_sphere(const gn_machine *machine, const gn_sample *sample, gn_error *err)
{
    gn_settings settings;
    gn_reading read;
    if (!gn_settings_init(&settings, &(gn_footage_params){.tone_map = GN_TONE_MAP_OFF}, err) ||
        !gn_footage_recognise(machine, sample, &settings, &read, err))
        return false;
    const char *what = !gn_footage_is_stitched(&read.footage) ? "unstitched"
                       : read.footage.stereo                  ? "a stereo pair"
                       : read.footage.window.width            ? "only part of the sphere"
                                                              : NULL;
    return !what || gn_fail(err, GN_ERROR_FORMAT,
                            "%s: %s; add it with " GN_OPT("images") ", or set " AS_PANORAMA
                                                                    " if it is a whole panorama",
                            sample->path, what);
}
