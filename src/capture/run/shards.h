// Runs that share a project, and the run that finishes it.
#pragma once

#include "capture/run/run.h"

// Reads --shard into `run->shard`.
bool gn_shard_parse(gn_run *run, gn_error *err);

// Records that a shard has begun or has finished. Any other run that has extracted from all the
// inputs clears the record.
bool gn_shard_mark(gn_run *run, bool finished, gn_error *err);

// Sets `*pending` if shards have left work to be gathered. Fails, naming them, if some are missing.
bool gn_shards_check(gn_run *run, bool *pending, gn_error *err);
