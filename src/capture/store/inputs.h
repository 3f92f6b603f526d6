// What the record keeps of each video and folder of stills, by its name.
#pragma once

#include "capture/store/project.h"

typedef struct gn_input_record {
    const char *path;      // Absolute. NULL if the input is not on record.
    const char *beside;    // See gn_path_beside(). Filled in when saved.
    const json_t *options; // Those that were set, by name.
    gn_hash lut;           // Of the LUT's content.
    bool stills;
    bool flat; // A video is, or a folder has stills that are and that were taken.

    // A video's.
    const char *second_path;   // The other lens's file, or NULL.
    gn_hash fingerprint;       // Of both files.
    gn_hash first_fingerprint; // Of the first of two.
    gn_hash content; // Of every byte, if the fingerprint only samples them and they have been read.
    gn_hash look;    // Of all that decides what its frames show.
    int width, height;  // Of its frames.
    int64_t first, end; // The range to extract from.
    int64_t estimated_frames;
    bool reads_track; // False while it has the frames of format 1, which had no positions.
    gn_hash track;    // Of the waypoints that give its frames their positions, or 0.
    double rate;      // Frames a second, or NaN.

    // A folder's, by the escaped names of its files.
    const json_t *stems;    // Their frames' stems.
    const json_t *contents; // The fingerprint of each still that the folder has ever held.
    const json_t
        *first_contents; // For a large still, the hash of every byte when it was first seen.
} gn_input_record;

GPtrArray *gn_input_names(const gn_project *project);
gn_input_record gn_input_find(const gn_project *project, const char *name);

// NULL removes the input, and leaves a mark by which gn_was_forgotten() knows its name and path.
bool gn_input_save(gn_project *project, const char *name, const gn_input_record *input,
                   gn_error *err);
bool gn_was_forgotten(const gn_project *project, const char *name_or_path);

// A path from the folder that holds the project's, or NULL if it lies elsewhere.
const char *gn_path_beside(const gn_project *project, const char *path);

typedef struct gn_still_record {
    const char *file, *stem; // The name in its folder, and its frame's stem.
} gn_still_record;

// The gn_still_record of each of an input's `stems`, which may be NULL.
GArray *gn_input_stills(const gn_project *project, const json_t *stems);

// The gn_output of each of its recorded frames.
GArray *gn_input_frames(const gn_project *project, const char *name);

const char *gn_scores_path(const gn_project *project, const char *name);
