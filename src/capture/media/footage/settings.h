// How the user wants an input's footage read.
#pragma once

#include "base/parallel.h"
#include "capture/media/footage/grade.h"
#include "capture/media/footage/layout.h"

// The parameters, checked, and the grades that have been made from them. Starts zeroed.
typedef struct gn_settings {
    gn_projection projection;
    gn_rotation turn;

    unsigned pinned; // Which of the next three were given: GN_FIT_FOV and so on.
    double fov, rotations[2][3], centres[2][2];

    gn_tone_map tone_map;
    const char *lut;  // Or NULL.
    gn_hash lut_hash; // Of its content.

    // Neither checks a calibration nor stretches a picture, as in release 0.1.0. For adding frames
    // to those that it made.
    bool trusting;

    gn_mutex lock;
    gn_grade *grades[GN_TRANSFER_COUNT][2]; // Made when first needed.
} gn_settings;

bool gn_settings_init(gn_settings *settings, const gn_footage_params *params, gn_error *err);
void gn_settings_clear(gn_settings *settings);

// The grade for footage with these tags, or NULL if it needs none. It lives as long as the
// settings. Any thread may ask.
bool gn_settings_grade(gn_settings *settings, gn_transfer tagged, bool narrow_gamut,
                       const gn_grade **grade, gn_error *err);
