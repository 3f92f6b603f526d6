// The sources of a panorama's mask that need no model. To add one, write a gn_mask_source_type and
// list it in sources.c.
#pragma once

#include "capture/outputs/region.h"
#include "capture/run/stage.h"
#include "capture/stages/masks/params.h"

typedef struct gn_mask_source {
    const struct gn_mask_source_type *type;
    gn_hash content;  // Of all that decides what it excludes. 0 if the options do not ask for it.
    bool reads_color; // It needs the frame's picture.
    void *data;
} gn_mask_source;

typedef struct gn_mask_canvas {
    const gn_image *mask;
    const gn_frame_record *frame;
    const char *picture; // The whole path of a picture of the mask's size, or NULL.
    const gn_mask_params *params;
    const gn_monitor *monitor;
} gn_mask_canvas;

typedef struct gn_mask_source_type {
    const char *name; // Part of recipes. Its option is "mask-NAME", for errors.
    bool (*open)(gn_mask_source *source, const gn_mask_params *params, gn_error *err);
    // Excludes pixels, and never keeps one again. May be called from many threads.
    bool (*paint)(const gn_mask_source *source, const gn_mask_canvas *canvas, gn_error *err);
    void (*free)(void *data); // Optional.

    // Optional, for a source that learns from all frames together, keeps that in files, and loads
    // those before any frame is painted. The last takes the place of `content`, and is 0 for a
    // frame in which it excludes nothing.
    gn_step *survey;
    bool (*load)(const gn_mask_source *source, gn_context *ctx, gn_error *err);
    gn_hash (*content_for)(const gn_mask_source *source, const gn_frame_record *frame);
    bool is_guess; // Poses do not go by it. Such sources are listed last.
} gn_mask_source_type;

extern const gn_mask_source_type gn_shader_source, gn_carried_source;

typedef struct gn_mask_sources {
    gn_mask_source used[8];
    int count;
    bool reads_color;
} gn_mask_sources;

// Opens those that the options ask for. `sources` starts zeroed, and is cleared after a failure
// too.
bool gn_mask_sources_open(gn_mask_sources *sources, const gn_mask_params *params, gn_error *err);
bool gn_mask_sources_survey(const gn_mask_sources *sources, gn_context *ctx, gn_error *err);
bool gn_mask_sources_load(const gn_mask_sources *sources, gn_context *ctx, gn_error *err);

// Of what they exclude in a frame, with or without the guesses. 0 if that is nothing.
gn_hash gn_mask_sources_recipe(const gn_mask_sources *sources, const gn_frame_record *frame,
                               bool with_guesses);

// Paints either the guesses or the others.
bool gn_mask_sources_paint(const gn_mask_sources *sources, bool guesses,
                           const gn_mask_canvas *canvas, gn_error *err);
void gn_mask_sources_clear(gn_mask_sources *sources);
