// The files of a project folder: which are ours, what they were made from, and how they are
// replaced without ever losing one that is the user's. Paths are relative to the folder. All
// functions may be called from many threads, for different files. Strings that they return, also
// within structs and lists, last as long as the project is open.
#pragma once

#include <stdatomic.h>

#include "capture/store/cameras.h"
#include "capture/store/files.h"
#include "capture/store/memo.h"
#include "capture/store/names.h"
#include "capture/store/record.h"

typedef struct gn_project {
    const char *folder;
    gn_record *record;
    gn_memo *memo; // NULL in a project that is only looked at.
    gn_cameras cameras;
    // What this run has done.
    atomic_int written, removed, set_aside;
    atomic_bool rig_changed;
} gn_project;

gn_project *gn_project_open(const char *folder, gn_shard shard, gn_error *err);
gn_project *gn_project_peek(const char *folder, gn_error *err); // Takes no lock; only to be read.
bool gn_project_save(gn_project *project, gn_error *err);       // The record and the memo.
void gn_project_close(gn_project *project);                     // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_project, gn_project_close)

// Formats a string that the project owns. gn_own() takes one from g_malloc(), or NULL.
const char *gn_text(const gn_project *project, const char *format, ...) GN_PRINTF(2, 3);
const char *gn_own(const gn_project *project, char *text);

// The path as the system takes it.
const char *gn_project_path(const gn_project *project, const char *path);
bool gn_project_has(const gn_project *project, const char *path);

// The paths of the files in one of the project's folders, which need not exist.
GPtrArray *gn_project_paths(const gn_project *project, const char *folder, gn_error *err);

// gn_fingerprint_file() of a file anywhere, by way of the memo. With a `second`, that of the pair.
bool gn_project_fingerprint(const gn_project *project, const char *file, const char *second,
                            gn_hash *hash, gn_error *err);

// Reads a file's entry into `entry`, unless that is NULL. False, with zeros, if there is none.
bool gn_project_find(const gn_project *project, const char *path, gn_output *entry);

// Replaces the entry of a file that stays as it is.
bool gn_project_amend(gn_project *project, const gn_output *entry, gn_error *err);

// The recorded files whose paths start with `prefix`, in natural order.
GPtrArray *gn_project_files(const gn_project *project, const char *prefix);

// The gn_output of each of a list of recorded files. Takes the list.
GArray *gn_project_entries(const gn_project *project, GPtrArray *paths);

typedef enum gn_owner {
    GN_MISSING,
    GN_OURS,    // As we wrote it.
    GN_EDITED,  // We wrote a file of this name, and the user has changed it.
    GN_FOREIGN, // We have no record of it.
} gn_owner;

typedef struct gn_file_state {
    gn_owner owner;
    gn_hash content;
    gn_hash recipe;  // Of the file that we wrote, unless a power cut has emptied it.
    gn_output entry; // As from gn_project_find().
} gn_file_state;

bool gn_project_inspect(gn_project *project, const char *path, gn_file_state *state, gn_error *err);

// The hash of a file's content, also through a symbolic link of ours. 0 if it is missing.
bool gn_project_content(gn_project *project, const char *path, gn_hash *content, gn_error *err);

static inline bool gn_is_users(const gn_file_state *state)
{
    return state->owner == GN_EDITED || state->owner == GN_FOREIGN;
}

// Stands for the file in the recipes of what is made from it.
static inline gn_hash gn_identity(const gn_file_state *state)
{
    return state->owner == GN_OURS ? state->recipe : state->content;
}

static inline bool gn_is_current(const gn_file_state *state, const gn_output *output)
{
    return state->owner == GN_OURS && state->recipe == output->recipe;
}

// These replace what is there, but move a file of the user's to kept/ first.
bool gn_project_write(gn_project *project, const gn_output *output, const void *data, size_t size,
                      gn_error *err);

bool gn_project_write_image(gn_project *project, const gn_output *output, const gn_image *image,
                            int quality, gn_error *err);

// For an image that stays the user's. It counts as an edited file of `frame`, unless that is NULL.
bool gn_project_write_for_user(gn_project *project, const char *path, const char *frame,
                               const gn_image *image, gn_error *err);

// For a file whose recipe is its content. The one that is there stays, edited or not, until that
// changes.
bool gn_project_update(gn_project *project, const gn_output *output, const void *data, size_t size,
                       gn_error *err);

// For an HTML page that differs from run to run. Its hash goes into a comment that is added to it,
// and not into the record.
bool gn_project_write_page(gn_project *project, const gn_output *output, GString *page,
                           gn_error *err);

// Makes the output another name for `source`, whose content is `content`, or else a copy of it.
bool gn_project_link(gn_project *project, const gn_output *output, const char *source,
                     gn_hash content, gn_link_kind link, gn_error *err);

// Records a foreign file as an output that the user has edited.
bool gn_project_adopt(gn_project *project, const gn_output *output, gn_error *err);

// Deletes a file of ours, or moves one of the user's to kept/. Accepts a missing file.
bool gn_project_discard(gn_project *project, const char *path, gn_error *err);

// The same if the file is on record. Leaves alone one that we never wrote.
bool gn_project_withdraw(gn_project *project, const char *path, gn_error *err);

// Those above a file that has gone.
void gn_project_remove_empty_folders(const gn_project *project, const char *path);

// Discards these, the last stages' first, and removes the folders that are left empty.
bool gn_project_discard_all(gn_project *project, GPtrArray *paths, gn_error *err);

// The same for each recorded file under `prefix`.
bool gn_project_discard_folder(gn_project *project, const char *prefix, gn_error *err);

// The place in kept/ to which a file would move now.
const char *gn_project_kept_path(gn_project *project, const char *path);

// Makes a recorded file move there when it is discarded. The record keeps the hash that we gave it,
// by which it is told from the user's files, and may be replaced.
bool gn_project_keep(gn_project *project, const gn_output *entry, gn_error *err);
bool gn_project_is_kept(const gn_project *project, gn_hash content);
bool gn_project_replace_kept(gn_project *project, const char *place, const gn_bytes *file,
                             gn_error *err);

// Moves a file from there to `path`, and gives it back the entry that it had.
bool gn_project_bring_back(gn_project *project, const char *place, const char *path,
                           const json_t *entry, gn_error *err);

// Fills in the size of an image in the project.
bool gn_project_image_size(const gn_project *project, const char *path, gn_image *size,
                           gn_error *err);
