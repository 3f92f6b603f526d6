// The one way to resume work that has not yet made a project's file: each finished piece of it is
// kept in .gnomon/ as "TOPIC/KEY", where the key is the hash of all that decides it. A later run,
// or the run after some shards, asks before it works. That only saves time: any piece may be lost,
// and no result depends on one. All functions may be called from many threads.
#pragma once

#include "capture/store/record.h"

typedef struct gn_cached {
    const void *data; // Aligned to a page. NULL if the piece is missing or damaged.
    size_t size;
} gn_cached;

// A piece's name, which lasts as long as the record.
const char *gn_cache_name(gn_record *record, const char *topic, gn_hash key);

// Fails if the piece is there and cannot be mapped.
bool gn_cache_get(gn_record *record, const char *name, gn_cached *piece, gn_error *err);
void gn_cached_clear(gn_cached *piece); // Accepts a zeroed one.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_cached, gn_cached_clear)

bool gn_cache_has(gn_record *record, const char *name);
bool gn_cache_put(gn_record *record, const char *name, const void *data, size_t size,
                  gn_error *err);

// Deletes a piece, or a whole topic.
void gn_cache_remove(gn_record *record, const char *name);

// Deletes a topic's pieces but those whose names are in a set.
void gn_cache_trim(gn_record *record, const char *topic, GHashTable *names);
