// A folder of stills: which of its files are taken, and what they show.
#pragma once

#include "capture/stages/extract/input.h"

typedef struct gn_still {
    char *source, *second; // The second is another lens's file, or NULL.
    gn_image header;
    int orientation;
    gn_metadata metadata;
    gn_hash content;
    gn_frame_record frame;
    bool flat, due;
    gn_findings findings; // Once it is written.
    char *refusal;        // Why it was left out after all.
} gn_still;

// A still in memory.
typedef struct gn_loaded_still {
    gn_planes planes[2];
    gn_picture pictures[2];
    gn_reading reading;
} gn_loaded_still;

static inline void gn_loaded_still_clear(gn_loaded_still *l)
{
    gn_planes_clear(&l->planes[0]);
    gn_planes_clear(&l->planes[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_loaded_still, gn_loaded_still_clear)

// What the tasks on one folder share.
typedef struct gn_folder {
    gn_context *ctx;
    gn_input *input;
    gn_score *scores;
    gn_miniature *miniatures;
    gn_mutex lock;
    GHashTable *lenses; // For each shape of still, the gn_footage of its lenses, or NULL.
} gn_folder;

static inline void gn_folder_clear(gn_folder *f)
{
    g_clear_pointer(&f->lenses, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_folder, gn_folder_clear)

static inline gn_still *gn_still_at(const gn_input *input, size_t index)
{
    return &g_array_index(input->members, gn_still, index);
}

// The extension that a still's frame has by default, or NULL if the file is no still.
const char *gn_still_extension(const char *name);

// Fills `input->members`, and names in the summary the files that are left out.
bool gn_list_stills(gn_context *ctx, gn_input *input, gn_error *err);

// Decodes and recognises a still. One that is too dark or too plain takes the lenses of the others.
bool gn_still_load(gn_folder *f, const gn_still *s, gn_loaded_still *l, gn_error *err);
