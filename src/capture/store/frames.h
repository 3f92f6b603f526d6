// A project's frames, each with its faces and masks, whoever put them there. What is known of our
// files comes from the record. Only for the user's files are names parsed.
#pragma once

#include "capture/store/project.h"
#include "image/metadata.h"

typedef struct gn_face {
    const char *path, *extension;
    const char *frame, *stem; // Such as "walk_000030" and "walk_000030_F".
    int camera;
    GPtrArray *masks; // The paths that it had in 03_cubemap/masks when listed, or NULL.
} gn_face;

typedef struct gn_frame_record {
    const char *stem;
    const char *path, *extension; // NULL if there are only its faces.
    gn_frame_source source;
    gn_position position; // Known only while its file or its source is being read.

    // From gn_frame_identify().
    gn_hash identity; // Changes with the file.
    bool is_users;    // The user has edited or added it.

    // From gn_list_frames().
    gn_face *faces;
    int face_count;
    GPtrArray *masks; // The paths that it had in 02_masks, or NULL.
} gn_frame_record;

// The gn_frame_record of each, in natural order. Their stems are distinct.
GArray *gn_list_frames(const gn_project *project, gn_error *err);

static inline gn_frame_record *gn_frame_at(const GArray *frames, size_t index)
{
    return &g_array_index(frames, gn_frame_record, index);
}

// A flat frame is from an ordinary camera. It is not cut, so it has no faces.
static inline bool gn_is_flat(const gn_frame_record *frame)
{
    return frame->source.lens;
}

// The stem of a frame's face or, if that is NULL, its own.
static inline const char *gn_stem_of(const gn_frame_record *frame, const gn_face *face)
{
    return face ? face->stem : frame->stem;
}

// Looks at the frame's file, if it has one. The view of a file of the user's is its content.
bool gn_frame_identify(gn_project *project, gn_frame_record *frame, gn_error *err);

// The entry of the frame's own file.
static inline gn_output gn_frame_output(const gn_frame_record *frame)
{
    return (gn_output){frame->path, frame->identity, frame->stem, frame->source};
}

// Whether the user has dropped a frame. If so, fills in `source`, unless that is NULL.
bool gn_is_dropped(const gn_project *project, const char *stem, gn_frame_source *source);

// Removes a frame and all that was made from it. Edited files move to kept/, and so does the frame
// itself if it may be the `last_copy`.
bool gn_retire_frame(gn_project *project, const char *stem, bool last_copy, gn_error *err);

// Whether faces of ours were cut with another geometry than the project's cameras have.
bool gn_faces_are_outdated(const gn_project *project);

// The file of what travels with the camera in an input, or with NULL or "" in the user's frames.
const char *gn_carried_path(const gn_project *project, const char *input);

// The share of a frame that its masks exclude, from 0 to 1: of the sphere, or of its faces where
// those were searched. NaN if it has no mask. `from`, unless NULL, gets the hash of what was
// measured.
double gn_masked_share(const gn_project *project, const char *stem, gn_hash *from);
bool gn_set_masked_share(gn_project *project, const char *stem, double share, gn_hash from,
                         gn_error *err);
