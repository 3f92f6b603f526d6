// The files in 01_frames, whoever put them there.
#pragma once

#include "capture/run/run.h"
#include "image/metadata.h"

typedef struct gn_frame_file {
    char *path, *stem;
    const char *extension;
    gn_hash identity;     // Changes with the picture.
    char *input;          // The name of the input, if the file is ours and unedited.
    gn_position position; // For the files that are made of it. Known only while they are.
} gn_frame_file;

void gn_frame_file_clear(gn_frame_file *frame);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_frame_file, gn_frame_file_clear)

// The gn_frame_file of each frame, or of a shard's, in natural order. Their stems are distinct.
// With no frames in the project, fails and says how to get some.
GArray *gn_list_frames(gn_run *run, gn_error *err);

// The same from their names alone: without `identity` and `input`, and perhaps none.
GArray *gn_name_frames(gn_run *run, gn_error *err);

bool gn_fail_without_frames(const gn_run *run, gn_error *err);

// Removes the frames with these stems and all that was made from them. Edited files move to kept/.
bool gn_retire_frames(gn_run *run, GHashTable *stems, gn_error *err);

// The same, but the frames themselves move to kept/ too.
bool gn_keep_frames(gn_run *run, GHashTable *stems, gn_error *err);

// Fills in the size of an image in the project.
bool gn_read_header(const gn_run *run, const char *path, gn_image *header, gn_error *err);
