// The extract stage: from inputs to 01_frames.
#pragma once

#include "capture/media/scoring/select.h"
#include "capture/stages/extract/input.h"

// Fills `run->inputs` with those given, or else all that are recorded, and checks each. Changes
// nothing in the project.
bool gn_inputs_gather(gn_run *run, gn_error *err);

// Carries out --forget and the drops, and records the inputs. One whose pictures have changed
// loses its old frames.
bool gn_inputs_settle(gn_run *run, gn_error *err);

// If the cubemap stage is to follow, also makes the faces of each frame that it has in hand.
bool gn_extract(gn_run *run, gn_error *err);

// The rest serves those.

// The folder itself or, if it holds a camera's second lens, that of the first. To g_free().
char *gn_stills_home(const char *path, gn_projection wish);

bool gn_stills_examine(gn_run *run, gn_input *input, gn_error *err);
bool gn_extract_stills(gn_run *run, gn_input *input, bool whole_share, gn_error *err);
bool gn_extract_video(gn_run *run, gn_input *input, bool whole_share, gn_error *err);

// Reads the input's CSV if it was made with this recipe. Otherwise `*scores` is NULL.
bool gn_scores_load(gn_run *run, const gn_input *input, gn_hash recipe, GArray **scores,
                    gn_error *err);

// `damage`, unless NULL, goes on record as the file's origin.
bool gn_scores_save(gn_run *run, const gn_input *input, gn_hash recipe, const GArray *scores,
                    const char *damage, gn_error *err);

// Whether a picked frame has yet to be written: it is not there, not dropped, and not the user's.
bool gn_frame_is_due(gn_run *run, const gn_frame_file *frame, bool *due, gn_error *err);

// Writes the mask of what a frame does not show, or removes it if there is no such part. This comes
// before the frame, which is due until both are there. `alpha` is the stored picture's, or NULL.
bool gn_coverage_write(gn_run *run, const gn_frame_file *frame, const gn_footage *footage,
                       const gn_image *alpha, gn_error *err);

// Writes a frame's file from its planes.
bool gn_frame_write(gn_run *run, const gn_input *input, const gn_frame_file *frame,
                    const gn_planes *planes, gn_error *err);

// Removes those of the input's frames whose paths are not in `picked`, unless they were edited.
// A shard only notes that the picked ones are its own.
bool gn_frames_conclude(gn_run *run, const gn_input *input, GHashTable *picked, gn_error *err);
