// One video or folder of stills, while a run works with it.
#pragma once

#include "capture/media/footage/recognise.h"
#include "capture/media/telemetry/telemetry.h"
#include "capture/media/video/probe.h"
#include "capture/run/stage.h"
#include "capture/store/inputs.h"

typedef struct gn_input {
    const char *name;
    gn_input_record record; // As this run finds it.
    gn_input_record before; // As it was on record.
    bool named;             // This run was given its path.
    gn_options *options;    // An input keeps its own; a new one starts from the project's.
    gn_input_params params;
    gn_settings settings;
    gn_work work;
    GHashTable *picked; // The path of each frame that this run has picked, by its stem.

    // A video's.
    double every;    // The seconds of a chunk, or 0 if it is given in frames.
    bool altered;    // Its bytes are not those on record, though the fingerprint is.
    gn_video *video; // NULL until gn_input_open(), so that a finished one stays closed.
    bool head_start; // For that: only the input whose turn is next has one.
    gn_reading reading;
    gn_telemetry telemetry; // Zeroed if its frames get no positions.

    // A folder's.
    int widest_still;
    GArray *members;                           // One for each still.
    GHashTable *replaced;                      // The stems whose stills are now other files.
    json_t *stems, *contents, *first_contents; // See gn_input_record.
} gn_input;

// The input of that name, with the options `given` (or NULL) over its own. Without a path it takes
// the recorded one, and the kind too.
gn_input *gn_input_create(gn_context *ctx, const char *name, const char *path, bool stills,
                          const gn_options *given, gn_error *err);
void gn_input_free(gn_input *input); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_input, gn_input_free)

// Fills in a video's settings and record, opening it only if the record is no longer true.
bool gn_video_examine(gn_context *ctx, gn_input *input, gn_error *err);

// A recorded video, examined. NULL unless it still shows what its frames were made from.
gn_input *gn_video_again(gn_context *ctx, const char *name);

// Sets `video` and `reading`, unless that has been done. Needs the fingerprint.
bool gn_input_open(gn_context *ctx, gn_input *input, gn_error *err);

// Fills in a video's `telemetry` and its record's `track`, once its `look` is known.
bool gn_input_read_track(const gn_context *ctx, gn_input *input, gn_error *err);

// Decodes what the hook's frames need, within the input's range. One that is damaged, or that the
// video lacks, is passed over. `picked` says that they are in the input's CSV.
bool gn_fetch_frames(gn_context *ctx, gn_input *input, const char *stage, const gn_frame_hook *hook,
                     bool picked, gn_error *err);

// Puts `record` on record, with the input's options.
bool gn_input_commit(gn_project *project, const gn_input *input, gn_error *err);

// A video's frame, as the input's options have it. `time` may be NaN.
gn_frame_record gn_input_frame(const gn_project *project, const gn_input *input, int64_t number,
                               double time);

// Reads a time such as "12.5", "12s", "1:30" or "1:02:03.5". NaN for anything else.
double gn_parse_seconds(const char *text);

// Puts findings in the summary.
void gn_findings_tell(gn_context *ctx, const char *subject, const gn_findings *findings);

// Hashes every byte of those of two files that a fingerprint only samples, on all workers and by
// way of the memo. Gives 0 if neither is so large. `second` may be NULL.
bool gn_hash_large_files(gn_context *ctx, const char *first, const char *second, gn_hash *content,
                         gn_error *err);
