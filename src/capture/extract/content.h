// The hash of every byte of a file that may be far larger than memory.
#pragma once

#include "capture/run/run.h"

// Reads it on the run's workers, with progress, unless the project's memo has the hash.
bool gn_hash_large_file(gn_run *run, const char *path, gn_hash *hash, gn_error *err);
