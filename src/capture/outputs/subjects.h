// The frames to mask, each with its faces. A project may have only the one or the other.
#pragma once

#include "capture/outputs/faces.h"

typedef struct gn_subject {
    const char *stem;
    const gn_frame_file *frame; // Or NULL.
    const gn_face_file *faces;
    int face_count;
    const GPtrArray *masks; // The paths that it had in 02_masks when listed, or NULL.
    unsigned masked;        // A bit for each of `faces` that has been given a mask.
} gn_subject;

typedef struct gn_subjects {
    GArray *all; // In natural order. Only a shard's own.
    GArray *frames, *faces;
    GHashTable *masks;
} gn_subjects;

bool gn_subjects_list(gn_run *run, bool needs_frames, gn_subjects *subjects, gn_error *err);
void gn_subjects_clear(gn_subjects *subjects); // Accepts zeroed ones.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_subjects, gn_subjects_clear)

static inline gn_subject *gn_subject_at(const gn_subjects *subjects, size_t index)
{
    return &g_array_index(subjects->all, gn_subject, index);
}

// "FOLDER/STEM.EXTENSION", or "FOLDER/STEM_F.EXTENSION" unless `face` is NULL. To g_free().
char *gn_subject_path(const gn_run *run, const char *folder, const char *stem,
                      const gn_face_file *face, const char *extension);

// Discards a file if it is on record, and leaves alone one that we never wrote.
bool gn_withdraw(gn_run *run, const char *path, gn_error *err);
