// The one way to resume long work: blocks of bytes that are appended to a file in .gnomon/ as they
// are finished. A later run, or the run after some shards, reads all that were whole. They only
// save time, so no result may depend on them.
#pragma once

#include "capture/store/project.h"

typedef struct gn_partial gn_partial;

// `kind` is a word, such as "scores", and `subject` any name. Blocks of another recipe are not
// seen.
gn_partial *gn_partial_open(gn_project *project, const char *kind, const char *subject,
                            gn_hash recipe);
void gn_partial_close(gn_partial *partial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_partial, gn_partial_close)

// The GBytes of each block that was there when it was opened. They are aligned as by malloc().
GPtrArray *gn_partial_blocks(const gn_partial *partial);

bool gn_partial_add(gn_partial *partial, const void *data, size_t size,
                    gn_error *err); // Any thread.

// Deletes the blocks of every recipe.
void gn_partial_remove(gn_project *project, const char *kind, const char *subject);
