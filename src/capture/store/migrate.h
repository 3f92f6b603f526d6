// Reading the records of earlier releases.
#pragma once

#include <jansson.h>

enum { GN_RECORD_FORMAT = 2 };

// Brings a record of any known format up to this one. Entries that are already in this format stay
// as they are: shards journal them beside a file that may be older.
void gn_migrate(json_t *root);
