// The views of a panorama that are searched, and their places on the sheets that the model sees.
#pragma once

#include "capture/stages/masks/detector.h"

// The numbers are part of recipes.
typedef enum gn_view_set {
    GN_VIEWS_STANDARD,
    GN_VIEWS_DENSE,
    GN_VIEWS_UPWARD, // The standard ones, and those that a face which looks up needs.
    GN_VIEWS_PACKED, // Smaller ones that share sheets. They need the checks.
    GN_VIEWS_PACKED_UPWARD,
    GN_VIEWS_SECOND, // One more sheet, for a second opinion on the operator.
} gn_view_set;

enum { GN_MAX_RINGS = 4, GN_MAX_VIEWS = 20 };

typedef struct gn_sheet_view {
    gn_pinhole camera;
    int height; // The view is this many rows from the middle of the camera's square.
    int ring;   // The views of a ring differ only in yaw, by a multiple of 22.5°.
    int sheet, left, top;
} gn_sheet_view;

typedef struct gn_views {
    int size; // Of a sheet's side.
    int sheets, count;
    gn_sheet_view all[GN_MAX_VIEWS];
} gn_views;

gn_views gn_views_of(gn_view_set set, int size);

// Allocates a sheet's picture.
bool gn_views_draw(const gn_views *views, int sheet, const gn_machine *machine,
                   const gn_planes *panorama, gn_planes *picture, gn_error *err);

// Adds to each view's array of gn_finding its own part, in its own pixels, of a sheet's finding.
void gn_views_share_out(const gn_views *views, int sheet, const gn_finding *found,
                        GArray *const *findings);
