// All that the masks stage masks by, checked before any work. It is that stage's state.
#pragma once

#include <math.h>

#include "capture/stages/masks/sources.h"
#include "capture/stages/masks/sphere.h"
#include "capture/stages/masks/twins.h"

// How a picture is searched.
typedef struct gn_method {
    gn_sphere *sphere; // For that projection, with a model.
    gn_hash recipe;    // Of all that decides what is found in a picture.
} gn_method;

typedef struct gn_masker {
    gn_mask_params params;
    gn_mask_sources sources;

    gn_detector *detector; // NULL without a model.
    gn_detector_info model;
    gn_method for_stills, for_video;
    bool checks;           // Of views and frames against each other.
    gn_hash stored_search; // If not 0, what a search without those has found is good enough.
    unsigned faces;        // A bit for each camera in whose view to search.
    gn_region outside;     // The rest of the sphere.

    // While the stage runs.
    const GArray *frames; // All that the project has, once they are surveyed. Otherwise NULL.
    GPtrArray *plans;  // For each frame, and then for those to be searched: see gn_search_plan().
    bool *mended;      // For each frame: whether the user or its neighbours have.
    atomic_int filled; // How many the latter have.
    atomic_bool estimated;
    gn_twins twins;
} gn_masker;

static inline const gn_method *gn_method_for(const gn_masker *m, const gn_frame_record *frame)
{
    return isnan(frame->source.time) || gn_is_flat(frame) ? &m->for_stills : &m->for_video;
}

bool gn_masker_prepare(gn_context *ctx, gn_error *err);
void gn_masker_clear(void *masker);
