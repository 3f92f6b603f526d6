// What has been worked out from files, kept from run to run for as long as a file is untouched. It
// only saves time: its file may be lost, and no result depends on it.
#pragma once

#include "capture/media/hash.h"

typedef struct gn_memo gn_memo;

gn_memo *gn_memo_load(const char *path); // Empty if the file is missing or damaged.
void gn_memo_free(gn_memo *memo);        // Accepts NULL.

// Replaces the file, by way of a new one at `staged`, if anything was learnt.
void gn_memo_save(const gn_memo *memo, const char *staged, const char *path);

typedef struct gn_digest {
    const char *name; // Tells it from others of the same file.
    bool (*compute)(void *context, const char *path, gn_hash *value, gn_error *err);
    void *context;
} gn_digest;

// Computes a file's digest unless `memo`, which may be NULL, has it. Any thread may ask.
bool gn_memo_digest(gn_memo *memo, const gn_digest *digest, const char *path, gn_hash *value,
                    gn_error *err);
