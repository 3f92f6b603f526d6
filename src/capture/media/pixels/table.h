// Tables of source coordinates for the remap kernel. Geometry is worked out once, in double
// precision, and then serves every frame.
#pragma once

#include "capture/media/pixels/planes.h"
#include "kernels/remap.h"

typedef struct gn_table {
    int width, height;
    int32_t *x, *y;
    gn_buffer *resident; // Both, once the machine's GPU has needed them.
    GArray *annex;       // What the request's `annex` made.
    GBytes *key;         // By which the cache knows it.
} gn_table;

enum { GN_TABLE_RUN = 256 };

// Some neighbouring pixels of a row, and the directions in which they look, of any length.
typedef struct gn_rays {
    int row, column, count;
    double x[GN_TABLE_RUN], y[GN_TABLE_RUN], z[GN_TABLE_RUN];
} gn_rays;

// Where rays meet a panorama, as shares of its width and height from the top left corner.
void gn_rays_to_panorama(gn_isa isa, const gn_rays *rays, double *u, double *v);

// Gives the source coordinates, with pixel centres at integers, of the pixels that `rays` names.
// It may use the directions as scratch space. Called from many threads.
typedef void gn_table_filler(const void *context, gn_rays *rays, double *x, double *y);

// Tables are counted references, kept by a cache that is bounded in size.
typedef struct gn_table_cache gn_table_cache;

gn_table_cache *gn_table_cache_create(void);
void gn_table_cache_free(gn_table_cache *cache); // Accepts NULL.

typedef struct gn_table_request {
    const void *key; // Bytes that decide the content, with the sizes.
    size_t key_size;
    int width, height;
    const gn_image *source; // For its size.
    gn_table_filler *fill;
    const void *context;
    GArray *(*annex)(const void *context); // If not NULL, makes a list that is kept with the table.
} gn_table_request;

// Builds the table unless the machine's cache has it. Any thread may ask.
gn_table *gn_table_get(const gn_machine *machine, const gn_table_request *request, gn_error *err);
void gn_table_release(gn_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_table, gn_table_release)

typedef struct gn_resampling {
    gn_table *table;
    gn_remap_source source;
    gn_image out; // Of the table's size.
} gn_resampling;

// Fills each `out`. On a GPU that is one submission, which uploads a shared source once.
bool gn_resample(const gn_machine *machine, const gn_resampling *all, size_t count, gn_error *err);
