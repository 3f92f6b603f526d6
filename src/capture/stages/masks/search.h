// Bringing a frame's detections up to date.
#pragma once

#include "capture/outputs/subjects.h"
#include "capture/stages/masks/masker.h"

// A picture to search, and what its detection is to be made from.
typedef struct gn_quarry {
    const gn_face_file *face; // NULL for the frame itself.
    gn_hash identity, recipe;
} gn_quarry;

// Lists the gn_quarry of each picture that is due, and removes detections that no longer belong.
GArray *gn_search_plan(gn_run *run, const gn_subject *subject, gn_error *err);

bool gn_search(gn_run *run, const gn_subject *subject, const GArray *plan, gn_error *err);
