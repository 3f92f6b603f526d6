// One video or folder of stills, and the project's entry for it.
#pragma once

#include "capture/media/footage/recognise.h"
#include "capture/media/video/probe.h"
#include "capture/outputs/frames.h"

typedef struct gn_input {
    char *name;
    char *path; // Absolute.
    bool stills;
    json_t *entry;       // As recorded before this run, or NULL.
    gn_options *options; // An input keeps its own; a new one starts from the project's.
    gn_settings settings;
    gn_hash fingerprint; // Of the video's files, or of all the stills.

    // For a video so large that the fingerprint only samples it.
    gn_hash content; // Of all its bytes, or 0 until they have been read.
    bool altered;    // They are not those on record, though the samples are.

    // For a video with a file for each lens.
    char *second_path;
    gn_hash first_fingerprint;

    // A video's, from the entry where that is still true, so that a finished one stays closed.
    gn_hash look;       // The hash of all that decides what its frames show.
    int width, height;  // Of its frames.
    int64_t first, end; // The range to extract from.
    int64_t estimated_frames;
    gn_video *video; // NULL until gn_input_open().
    bool head_start; // For that: only the input whose turn is next has one.
    GArray *hooks;   // The gn_frame_hook of each stage that shares the scoring pass.
    gn_footage footage;
    gn_findings findings;

    // A folder's.
    GArray *members; // One for each still.
    json_t *stems;   // Their frames' stems, by the names of their files.
    // Likewise, for stills that a fingerprint only samples: the hash of all their bytes when they
    // were first seen.
    json_t *first_contents;
    json_t *contents;     // Likewise, the hash of each still that the folder has ever held.
    GHashTable *replaced; // The stems whose stills are now other files, or NULL.
} gn_input;

void gn_input_free(gn_input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_input, gn_input_free)

// The input of that name, with the options `given` (or NULL) over its own. Without a path it takes
// that of its entry, and the kind too.
gn_input *gn_input_create(gn_run *run, const char *name, const char *path, bool stills,
                          const gn_options *given, gn_error *err);

// A path from the folder that holds the project's, as an entry has it, or NULL if it is elsewhere.
json_t *gn_beside_json(const gn_run *run, const char *path);

// The absolute path in an input's entry, to g_free().
char *gn_entry_path(const gn_run *run, const json_t *entry);

// Fills in `settings` from `options`.
bool gn_input_settings(gn_input *input, gn_error *err);

// Fingerprints a video and fills in its members, opening it if the entry does not tell them.
bool gn_input_examine(gn_run *run, gn_input *input, gn_error *err);

// Adds a second file, unless that is NULL, to the first's fingerprint.
bool gn_fingerprint_second(const gn_run *run, const char *second, gn_hash *fingerprint,
                           gn_error *err);

// Puts a large video's `content` on record. It costs least when the video has just been decoded.
bool gn_input_record_content(gn_run *run, gn_input *input, gn_error *err);

// Whether an examined input has another --rotate than the one on record, or another --projection.
// For a video the latter counts only if its frames change.
bool gn_input_is_turned(const gn_input *input);

// Whether an examined input has other options than before for what its frames show.
bool gn_input_has_new_treatment(const gn_input *input);

// Puts findings in the summary.
void gn_findings_tell(gn_run *run, const char *subject, const gn_findings *findings);

// Writes the input's entry.
bool gn_input_record(gn_run *run, const gn_input *input, gn_error *err);

// The paths of the input's recorded frames.
GPtrArray *gn_input_files(gn_run *run, const char *name);

// Adds the stems of those frames to a set.
void gn_input_stems(gn_run *run, const char *name, GHashTable *stems);

// Retires all those frames.
bool gn_input_retire(gn_run *run, const char *name, gn_error *err);

// The file of a video's frame, as the input's options have it.
gn_frame_file gn_input_frame(const gn_input *input, int64_t number);

// The path of an input's CSV, to g_free().
char *gn_scores_path(const char *name);
