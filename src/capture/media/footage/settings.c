#include "capture/media/footage/settings.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/fit.h"

static bool pin_lenses(gn_settings *s, const gn_footage_params *p, gn_error *err)
{
    const double *angles = p->lens_rotation, *centres = p->lens_centres;
    if (p->lens_fov > 0) {
        s->pinned |= GN_FIT_FOV;
        s->fov = p->lens_fov;
    }
    if (p->has_lens_rotation && !isnan(angles[0])) {
        const bool both = !isnan(angles[3]);
        if (both && isnan(angles[5]))
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           GN_OPT("lens-rotation") " takes YAW,PITCH,ROLL for one lens or both");
        s->pinned |= GN_FIT_ROTATION;
        memcpy((char *)s->rotations + (both ? 0 : sizeof *s->rotations), angles,
               (both ? 6 : 3) * sizeof *angles);
    }
    if (!(fabs(centres[0]) + fabs(centres[1]) + fabs(centres[2]) + fabs(centres[3]) > 0))
        return true;
    s->pinned |= GN_FIT_CENTRES;
    memcpy(s->centres, centres, sizeof s->centres);
    for (int i = 0; i < 4; i++)
        if (centres[i] <= 0 || centres[i] >= 1)
            return gn_fail(
                err, GN_ERROR_ARGUMENT,
                GN_OPT("lens-centres") " takes shares of each lens's picture, such as 0.5");
    return true;
}

bool gn_settings_init(gn_settings *settings, const gn_footage_params *params, gn_error *err)
{
    *settings = (gn_settings){
        .projection = params->projection,
        .turn = gn_rotation_of(params->rotate[0], params->rotate[1], params->rotate[2]),
        .tone_map = params->tone_map,
        .lut = params->lut && *params->lut ? params->lut : NULL,
        .lock = GN_MUTEX_INIT,
    };
    return pin_lenses(settings, params, err) &&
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
    const gn_transfer transfer =
        settings->tone_map ? (gn_transfer)(settings->tone_map - GN_TONE_MAP_OFF) : tagged;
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
