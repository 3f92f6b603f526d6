// What the Inspect page shows: a plane of a stack, or a raw file, read and measured.
// Documents and sources never change, and are counted, so any thread may hold one.
#pragma once

#include <glib.h>
#include <gnomon/raw.h>
#include <gnomon/stack.h>

enum { ALL_CHANNELS = -1, MAX_LAYERS = 7 }; // More channels than that have no colours of their own.

// An open file, which the documents of its planes share. Only one of them is loaded at a time.
typedef struct source {
    char *path;
    gn_stack *stack; // One of these two is NULL.
    gn_raw *raw;
    gn_raw_report report;
} source;

typedef struct document_request {
    int64_t plane;
    int channel; // Or ALL_CHANNELS.
    gn_scale scale;
    gn_interval fractions;
    bool mark_clipping;
} document_request;

typedef struct document {
    source *source;
    document_request request;
    const gn_stack_info *info; // These two are NULL for a raw file.
    gn_stack_summary *summary;
    // The channels shown, from `first_channel` on. A raw file has one layer, its RGB preview.
    gn_image layers[MAX_LAYERS];
    int layer_count, first_channel;
} document;

bool document_is_named(const char *path);

// The files that paths stand for, as gn_files_find() gives them.
char **document_find(const char *const *paths);

// The device and its statistics. It is the CPU, since the picture must end up in host memory
// anyway.
typedef struct engine {
    gn_device *device;
    gn_stats *stats;
} engine;

bool engine_start(engine *self, int workers, gn_error *err); // Does nothing a second time.
void engine_stop(engine *self);

// `sibling` is NULL, or a document of the same file, which is then not opened again.
document *document_load(engine *computer, const char *path, const document *sibling,
                        const document_request *request, const gn_monitor *monitor, gn_error *err);
document *document_ref(document *self); // These two accept NULL.
void document_unref(document *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(document, document_unref)

// The summary that a channel's limits come from: red, green and blue together share theirs.
const gn_summary *document_summary(const document *self, int channel);

// The samples at a pixel as text, to g_free().
char *document_describe_pixel(const document *self, int x, int y);

// With as many digits as tell the values of a type apart. Returns `text`.
const char *format_sample(char text[32], gn_sample_type type, double value);

// Allocates an 8-bit RGB thumbnail of a file.
bool document_thumbnail(engine *computer, const char *path, int max_side, gn_image *thumbnail);
