// Inside an open raw file.
#pragma once

#include <glib.h>
#include <gnomon/raw.h>

#include "base/error.h"
#include "base/file.h"
#include "kernels/mosaic.h"

enum { GN_CODES = 65536, GN_MAX_KINDS = 64, GN_MAX_SITES = GN_MAX_PERIOD * GN_MAX_PERIOD };

// The photosites of one colour of the mosaic that share a black level.
typedef struct gn_site_kind {
    int color;   // Of the mosaic, in which the second green is 3.
    int channel; // In which it is 1.
    double black;
    double origin, step; // A code stands for origin + code * step. For floats, see survey().
    gn_word_totals *codes;
} gn_site_kind;

static inline double gn_value_of(const gn_site_kind *kind, double code)
{
    return kind->origin + code * kind->step;
}

static inline double gn_code_of(const gn_site_kind *kind, double value)
{
    return (value - kind->origin) / kind->step;
}

struct gn_raw {
    char *path;
    int workers;
    gn_isa isa;
    const gn_mosaic_kernels *kernels;
    void *unpacker; // Owns the samples, unless `plain` does.
    gn_image plain;
    gn_mosaic mosaic;

    int kind_count;
    gn_site_kind kinds[GN_MAX_KINDS];
    int8_t kind_at[GN_MAX_SITES]; // For each site of the pattern; -1 if it is unused.
    gn_site sites[GN_MAX_SITES];

    gn_raw_report report; // Without the members that gn_raw_analyse() fills in.

    // For the preview.
    int cell; // The side of the smallest square that has every colour.
    int orientation;
    float balance[GN_RAW_MAX_CHANNELS], to_srgb[3][GN_RAW_MAX_CHANNELS];
};

// Fills in all but the sites and the kinds' codes. The report gets the declared white, and no
// black.
bool gn_raw_unpack(gn_raw *raw, gn_error *err);
void gn_raw_release_unpacker(gn_raw *raw);

enum { GN_UNCOMPRESSED = 1, GN_JPEG = 7, GN_DEFLATED = 8 }; // As TIFF numbers them.

// A DNG's picture, if its samples need no more than any TIFF reader does: floats, or 16-bit
// integers without a curve, uncompressed or deflated.
typedef struct gn_plain_picture {
    uint64_t directory;   // 0 if there is none.
    uint64_t compression; // Where the low byte of that tag's value is.
    bool is_float;
} gn_plain_picture;

// A DNG's picture in lossless JPEG. Strips count as tiles.
typedef struct gn_tiled_picture {
    uint32_t width, height, samples, tile_width, tile_height;
    uint64_t count;          // 0 if there is none.
    uint64_t offsets, sizes; // Where the entries of those tags are.
    bool has_curve;
} gn_tiled_picture;

// Empty unless all of it is in the file.
gn_mapped gn_raw_tile_at(gn_mapped file, const gn_tiled_picture *picture, size_t index);

bool gn_raw_can_read_tiles(gn_mapped file, const gn_tiled_picture *picture);

// Fills `raw->plain`. `curve` maps all 65,536 values, or is NULL.
bool gn_raw_read_tiles(gn_raw *raw, gn_mapped file, const gn_tiled_picture *picture,
                       const uint16_t *curve, gn_error *err);

// What a container says, and LibRaw does not pass on.
typedef struct gn_raw_tags {
    gn_plain_picture plain;
    gn_tiled_picture tiled;
    bool has_white;
    bool lacks_shutter, lacks_aperture; // It has EXIF's tags for them, but no value.
    bool has_bare_time;                 // A count of seconds, which LibRaw takes for UTC.
    char time[20], subseconds[10];      // EXIF's text, or "".
} gn_raw_tags;

// Fails if a container's own tables point past its end, which many decoders would not notice,
// or if LibRaw is not safe with its pattern.
GN_SHARED bool gn_raw_check_container(const uint8_t *file, size_t size, gn_raw_tags *tags,
                                      gn_error *err);

// Counts the photosites, settles black and white, and makes the sites.
bool gn_raw_find_levels(gn_raw *raw, const gn_raw_params *params, gn_error *err);

// Moves the report's whites to where the counted codes show them, and says so in its source.
bool gn_raw_find_white(gn_raw *raw, gn_error *err);

// Fills in the report's shares, headroom and verdict.
void gn_raw_judge(const gn_raw *raw, const gn_raw_rules *rules, gn_raw_report *report);

// The mean of a channel's photosites, each from 0 at black to 1 at white.
double gn_raw_mean_level(const gn_raw *raw, int channel);

// Such as "R 0.12%, G 8.40%, B 0%". Release with g_free().
char *gn_raw_list_clipping(const gn_raw_report *report);

bool gn_raw_sharpness(const gn_raw *raw, double *sharpness, gn_error *err);

// Expands a pattern into `mosaic->sites`, whose `black` is then to be freed.
bool gn_mosaic_set_sites(gn_mosaic *mosaic, const gn_site *sites, gn_error *err);

// Records the counting of a mosaic, whose `sites` are aligned to 16, or ignored without a period.
GN_SHARED bool gn_mosaic_encode(gn_commands *commands, const gn_mosaic_params *params,
                                gn_address data, gn_address sites, gn_address histogram,
                                gn_error *err);

// Blocking, from host memory.
GN_SHARED bool gn_mosaic_count(gn_device *device, const gn_mosaic_params *params, const void *data,
                               const gn_site *sites, gn_raw_histogram *histogram, gn_error *err);

// Work on rows is handed out in bands of so many.
enum { GN_BAND_ROWS = 64 };

static inline size_t gn_band_count(size_t rows)
{
    return (rows + GN_BAND_ROWS - 1) / GN_BAND_ROWS;
}
