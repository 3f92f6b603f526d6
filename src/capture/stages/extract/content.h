// The hash of every byte of a file that may be far larger than memory.
#pragma once

#include "capture/run/run.h"

// Hashes every byte of those of two files that a fingerprint only samples, on all workers and by
// way of the memo. Gives 0 if neither is so large. `second` may be NULL.
bool gn_hash_large_files(gn_run *run, const char *first, const char *second, gn_hash *content,
                         gn_error *err);
