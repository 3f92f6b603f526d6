// The footage options of one input, checked.
#pragma once

#include <gnomon/options.h>

#include "base/parallel.h"
#include "capture/media/footage/grade.h"
#include "capture/media/footage/layout.h"

// Starts zeroed.
typedef struct gn_settings {
    gn_projection projection;
    gn_rotation turn;

    unsigned pinned; // Which of the next three were given: GN_FIT_FOV and so on.
    double fov, rotations[2][3], centres[2][2];

    bool transfer_given;
    gn_transfer transfer;
    const char *lut;  // Borrowed from the options, or NULL.
    gn_hash lut_hash; // Of its content.

    gn_mutex lock;
    gn_grade *grades[GN_TRANSFER_COUNT][2]; // Made when first needed.
} gn_settings;

bool gn_settings_read(gn_settings *settings, const gn_options *options, gn_error *err);
void gn_settings_clear(gn_settings *settings);

// The grade for footage with these tags, or NULL if it needs none. It lives as long as the
// settings. Any thread may ask.
bool gn_settings_grade(gn_settings *settings, gn_transfer tagged, bool narrow_gamut,
                       const gn_grade **grade, gn_error *err);
