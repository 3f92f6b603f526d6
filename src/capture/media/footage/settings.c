#include "capture/media/footage/settings.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/fit.h"
#include "capture/store/options.h"

// How many numbers an option lists. An empty one is as good as none.
static int count_of(const gn_options *options, const char *name)
{
    const char *text = gn_options_text(options, name);
    int count = text && *text;
    for (; count && *text; text++)
        count += *text == ',';
    return count;
}

static bool read_lenses(gn_settings *s, const gn_options *options, gn_error *err)
{
    const int angles = count_of(options, "lens-rotation"),
              centres = count_of(options, "lens-centres");
    double numbers[6] = {0};
    s->fov = gn_options_real(options, "lens-fov");
    s->pinned = (isnan(s->fov) ? 0 : GN_FIT_FOV) | (angles ? GN_FIT_ROTATION : 0) |
                (centres ? GN_FIT_CENTRES : 0);
    if (angles && !gn_options_numbers(options, "lens-rotation", numbers + (angles == 6 ? 0 : 3),
                                      angles == 6 ? 6 : 3, err))
        return false;
    memcpy(s->rotations, numbers, sizeof s->rotations);
    if (centres && !gn_options_numbers(options, "lens-centres", numbers, 4, err))
        return false;
    memcpy(s->centres, numbers, sizeof s->centres);
    for (int i = 0; i < centres; i++)
        if (numbers[i] <= 0 || numbers[i] >= 1)
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "--lens-centres takes shares of each lens's picture, such as 0.5, not "
                           "'%s'",
                           gn_options_text(options, "lens-centres"));
    return true;
}

bool gn_settings_read(gn_settings *settings, const gn_options *options, gn_error *err)
{
    const int tone_map = gn_options_choice(options, "tone-map");
    const char *lut = gn_options_text(options, "lut");
    *settings = (gn_settings){
        .projection = gn_options_choice(options, "projection"),
        .transfer_given = tone_map > 0,
        .transfer = MAX(tone_map - 1, 0),
        .lut = lut && *lut ? lut : NULL,
        .lock = GN_MUTEX_INIT,
    };
    double turn[3];
    if (!gn_options_numbers(options, "rotate", turn, 3, err))
        return false;
    settings->turn = gn_rotation_of(turn[0], turn[1], turn[2]);
    return read_lenses(settings, options, err) &&
           (!settings->lut || gn_hash_file(settings->lut, &settings->lut_hash, err));
}

void gn_settings_clear(gn_settings *settings)
{
    for (int i = 0; i < 2 * GN_TRANSFER_COUNT; i++)
        gn_grade_free(settings->grades[i / 2][i % 2]);
    *settings = (gn_settings){0};
}

bool gn_settings_grade(gn_settings *settings, gn_transfer tagged, bool narrow_gamut,
                       const gn_grade **grade, gn_error *err)
{
    const gn_transfer transfer = settings->transfer_given ? settings->transfer : tagged;
    *grade = NULL;
    if (!settings->lut && transfer == GN_TRANSFER_SDR)
        return true;
    GN_LOCKED(&settings->lock);
    gn_grade **kept =
        settings->lut ? settings->grades[0] : &settings->grades[transfer][narrow_gamut];
    if (!*kept)
        *kept = settings->lut ? gn_grade_from_cube(settings->lut, err)
                              : gn_grade_from_hdr(transfer, narrow_gamut, err);
    return (*grade = *kept);
}
