// How the user wants an input's footage read.
#pragma once

#include "base/parallel.h"
#include "capture/media/footage/grade.h"
#include "capture/media/footage/layout.h"

typedef enum gn_tone_map {
    GN_TONE_MAP_AUTO,
    GN_TONE_MAP_OFF,
    GN_TONE_MAP_HLG,
    GN_TONE_MAP_PQ,
} gn_tone_map;

// Zeroed, it leaves everything to the file and to measurement. So does NaN. Angles are in degrees.
typedef struct gn_footage_params {
    gn_projection projection;
    double rotate[3];       // Turns the view right, up and clockwise.
    double lens_fov;        // Across the shorter side of one lens's picture.
    double lens_centres[4]; // x and y of each circle, in shares of its lens's picture.
    // Yaw, pitch and roll of the front lens and the back, or of the back alone and then NaN.
    double lens_rotation[6];
    bool has_lens_rotation;
    gn_tone_map tone_map;
    const char *lut; // The path of a .cube file. Borrowed.
} gn_footage_params;

// The parameters, checked, and the grades that have been made from them. Starts zeroed.
typedef struct gn_settings {
    gn_projection projection;
    gn_rotation turn;

    unsigned pinned; // Which of the next three were given: GN_FIT_FOV and so on.
    double fov, rotations[2][3], centres[2][2];

    gn_tone_map tone_map;
    const char *lut;  // Or NULL.
    gn_hash lut_hash; // Of its content.

    gn_mutex lock;
    gn_grade *grades[GN_TRANSFER_COUNT][2]; // Made when first needed.
} gn_settings;

bool gn_settings_init(gn_settings *settings, const gn_footage_params *params, gn_error *err);
void gn_settings_clear(gn_settings *settings);

// The grade for footage with these tags, or NULL if it needs none. It lives as long as the
// settings. Any thread may ask.
bool gn_settings_grade(gn_settings *settings, gn_transfer tagged, bool narrow_gamut,
                       const gn_grade **grade, gn_error *err);
