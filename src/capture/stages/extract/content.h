// Hashing an input's files, which may be far larger than memory.
#pragma once

#include "capture/run/stage.h"

// The fingerprint of a file or, unless `second` is NULL, of two.
bool gn_fingerprint_files(const gn_project *project, const char *first, const char *second,
                          gn_hash *fingerprint, gn_error *err);

// Hashes every byte of those of two files that a fingerprint only samples, on all workers and by
// way of the memo. Gives 0 if neither is so large. `second` may be NULL.
bool gn_hash_large_files(gn_context *ctx, const char *first, const char *second, gn_hash *content,
                         gn_error *err);
