// The files that extraction writes: an input's scores, and its frames.
#pragma once

#include "capture/stages/extract/input.h"

// Where the cache has the blocks of a video's scores until they make its CSV.
const char *gn_scores_topic(const gn_project *project, const char *name);

// The gn_score of each row of an input's CSV.
GArray *gn_scores_read(const gn_project *project, const char *name, gn_error *err);

// The same if the CSV was made with this recipe and may be reused. Otherwise `*scores` is NULL.
bool gn_scores_load(const gn_project *project, const gn_input *input, gn_hash recipe,
                    GArray **scores, gn_error *err);

// `damage` goes on record with the file, unless it is NULL.
bool gn_scores_save(gn_project *project, const gn_input *input, gn_hash recipe,
                    const GArray *scores, const char *damage, gn_error *err);

// Whether a picked frame has yet to be written: it is not there, not dropped, and not the user's.
bool gn_frame_is_due(gn_project *project, const gn_frame_record *frame, bool *due, gn_error *err);

// Writes the mask of what a frame does not show, or removes it if there is no such part. This comes
// before the frame, which is due until both are there. `alpha` is the stored picture's, or NULL.
bool gn_coverage_write(gn_context *ctx, const gn_frame_record *frame, const gn_footage *footage,
                       const gn_image *alpha, gn_error *err);

// Writes a frame's file from its planes.
bool gn_frame_write(gn_context *ctx, const gn_input *input, const gn_frame_record *frame,
                    const gn_planes *planes, gn_error *err);
