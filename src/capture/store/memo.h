// What has been worked out from files, kept in the cache for as long as a file is untouched.
#pragma once

#include "capture/store/cache.h"

typedef struct gn_memo gn_memo;

gn_memo *gn_memo_load(gn_record *record);
void gn_memo_save(const gn_memo *memo, gn_record *record); // If anything was learnt.
void gn_memo_free(gn_memo *memo);                          // Accepts NULL.

typedef struct gn_digest {
    const char *name; // Tells it from others of the same file.
    bool (*compute)(void *context, const char *path, gn_hash *value, gn_error *err);
    void *context;
} gn_digest;

// Computes a file's digest unless `memo`, which may be NULL, has it. Any thread may ask.
bool gn_memo_digest(gn_memo *memo, const gn_digest *digest, const char *path, gn_hash *value,
                    gn_error *err);
