// A project's memory: gnomon.json, and journals of what has changed since it was written.
//
// The record is a JSON object of sections, each of which maps keys to values. A change goes to
// the journal before it takes effect, so that a run may be killed at any moment. All functions
// may be called from many threads. Values and strings that they return last as long as the record.
#pragma once

#include "capture/store/files.h"

// Part `index` (from 0) of `count`. A count of 0 means all, and alone.
typedef struct gn_shard {
    int index, count;
} gn_shard;

enum { GN_RECORD_FORMAT = 2 };

// Brings a record of any known format up to this one. Entries that are already in this format stay
// as they are: shards journal them beside a file that may be older.
void gn_migrate(json_t *root);

typedef struct gn_record gn_record;

// Makes the folder if need be, locks the shard's part of it, and reads the record.
gn_record *gn_record_open(const char *folder, gn_shard shard, gn_error *err);

// Reads the record as it stands, journals too, without a lock. It is only to be read.
gn_record *gn_record_peek(const char *folder, gn_error *err);

// Folds the journals into gnomon.json. A shard leaves that to the run that comes after.
bool gn_record_save(gn_record *record, gn_error *err);
void gn_record_close(gn_record *record); // Accepts NULL.

// A copy of `text`, shared with all others that are equal.
const char *gn_record_intern(gn_record *record, const char *text);

// A path in the project as the system takes it.
const char *gn_record_path(gn_record *record, const char *name);

// A value, or NULL.
const json_t *gn_record_get(gn_record *record, const char *section, const char *key);

// Those of a section's keys that start with `prefix`, in natural order.
GPtrArray *gn_record_keys(gn_record *record, const char *section, const char *prefix);

// Takes `value`; NULL removes the key.
bool gn_record_set(gn_record *record, const char *section, const char *key, json_t *value,
                   gn_error *err);

// The keys of the "files" whose "frame" or "input" is `text`, in natural order.
GPtrArray *gn_record_find(gn_record *record, const char *field, const char *text);

// The path for a new unfinished file. It is relative to the folder, as are the next.
const char *gn_record_stage(gn_record *record);

enum { GN_DURABLE = -1 };

// The first writes such a file, which is meant for `key`. The second also moves it there, with no
// entry. `stamp` becomes the nanoseconds of its time, unless it is GN_DURABLE, which waits for the
// disk.
const char *gn_record_stage_file(gn_record *record, const char *key, const void *data, size_t size,
                                 long stamp, gn_error *err);
bool gn_record_replace(gn_record *record, const char *key, const void *data, size_t size,
                       long stamp, gn_error *err);

// Moves a file to `key`, on any disk, and enters `value` under "files". Whenever the run is killed,
// both have happened or neither.
bool gn_record_publish(gn_record *record, const char *from, const char *key, json_t *value,
                       gn_error *err);

// The reverse: moves the file at `key` away, or deletes it if `to` is NULL.
bool gn_record_withdraw(gn_record *record, const char *key, const char *to, gn_error *err);
