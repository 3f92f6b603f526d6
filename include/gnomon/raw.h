// The exposure of camera raw files, from the sensor's own data: before white balance, colour matrix
// and tone curve. docs/raw.md gives the rules. Raw files are only ever read.
//
// All functions may be called from many threads, also on one gn_raw. Errors name the file.
#ifndef GNOMON_RAW_H
#define GNOMON_RAW_H

#include <gnomon/options.h>
#include <gnomon/raw_scale.h>
#include <gnomon/stats.h>

enum { GN_RAW_STOPS = GN_BINS / GN_RAW_BINS_PER_STOP }; // The length of the histogram's axis.
enum { GN_RAW_MAX_CHANNELS = 4 };

// ---- The histogram

enum { GN_RAW_RED, GN_RAW_GREEN, GN_RAW_BLUE, GN_RAW_BRIGHTEST, GN_RAW_SERIES };

// Of demosaiced pixels. The last bin ends at white and the first at GN_RAW_STOPS below it; each of
// those two also holds all that is beyond.
typedef struct gn_raw_histogram {
    uint32_t bins[GN_RAW_SERIES][GN_BINS];
    uint32_t saturated; // Pixels whose brightest channel is at least 0.999.
    uint32_t at_black;  // Pixels whose darkest is at most 0.
} gn_raw_histogram;

// Records the counting of the caller's scene-linear pixels, white at 1 and NaN as 0, into the
// gn_raw_histogram at `histogram`. `pixels` is GN_F32, and its columns count samples: `channels` to
// a pixel, 3 or 4 of which the last is ignored.
GN_API bool gn_raw_encode_rgb(gn_commands *commands, const gn_samples *pixels, int channels,
                              gn_address histogram, gn_error *err);

// Blocking, for a GN_F32 RGB or RGBA image.
GN_API bool gn_raw_count_rgb(gn_device *device, const gn_image *image, gn_raw_histogram *histogram,
                             gn_error *err);

// ---- Files

typedef struct gn_raw gn_raw;

typedef struct gn_raw_params {
    const double *black, *white; // NULL, or GN_RAW_MAX_CHANNELS levels in place of the file's.
    int workers;                 // 0: every core.
} gn_raw_params;

typedef struct gn_raw_levels {
    double black[GN_RAW_MAX_CHANNELS], white[GN_RAW_MAX_CHANNELS];
} gn_raw_levels;

// The two as options. gn_raw_levels_of() fills in `levels`, and points `params` at those that are
// given. One level stands for all channels, and a fourth that is left out equals the second.
GN_API const gn_option_group gn_raw_level_options;
GN_API bool gn_raw_levels_of(const gn_options *options, gn_raw_levels *levels,
                             gn_raw_params *params, gn_error *err);

// Whether a name's extension is that of a raw file.
GN_API bool gn_raw_is_named(const char *path);

// Unpacks a file into memory and finds its levels. `params` may be NULL.
GN_API gn_raw *gn_raw_open(const char *path, const gn_raw_params *params, gn_error *err);
GN_API void gn_raw_close(gn_raw *raw); // Accepts NULL.

typedef enum gn_white_source {
    GN_WHITE_DECLARED, // By the file, or by LibRaw's table of cameras.
    GN_WHITE_PLATEAU,  // Photosites pile up there.
    GN_WHITE_USER,
    GN_WHITE_GUESS, // The end of the bits in use: none is declared, or the codes run past it.
} gn_white_source;

typedef enum gn_verdict {
    GN_VERDICT_OK,
    GN_VERDICT_OVEREXPOSED,
    GN_VERDICT_UNDEREXPOSED
} gn_verdict;

GN_API const char *gn_white_source_name(gn_white_source source); // Such as "plateau".
GN_API const char *gn_verdict_name(gn_verdict verdict);          // Such as "overexposed".

typedef struct gn_raw_rules {
    double highlight_percentile; // Where headroom is measured: 0 to 100.
    double max_clipped;          // Percent of a channel's photosites.
    double max_headroom;         // Stops.
} gn_raw_rules;

// The three as options, with their defaults. Without `options`, gn_raw_rules_of() gives those.
GN_API const gn_option_group gn_raw_rule_options;
GN_API gn_raw_rules gn_raw_rules_of(const gn_options *options);

typedef struct gn_raw_channel {
    char name;           // 'R', 'G', 'B', or such as 'C', 'M', 'Y' and 'E'.
    double black, white; // Black is the mean, if it has a pattern.
    double declared_white;
    double clipped_share, black_share; // Of its photosites, 0 to 1.
    double headroom;                   // Stops, up to GN_RAW_STOPS.
} gn_raw_channel;

// All that is known of a frame. It points nowhere, and so outlives the gn_raw.
typedef struct gn_raw_report {
    char camera[130];              // UTF-8.
    char sensor[16];               // "Bayer", "X-Trans", "mosaic", "monochrome" or "linear".
    double iso, shutter, aperture; // The shutter in seconds. 0 if unknown.
    int width, height;             // Visible photosites, as stored.
    int channel_count;             // 3 or 4. A monochrome sensor has three alike.
    gn_raw_channel channels[GN_RAW_MAX_CHANNELS];
    gn_white_source white_source;
    double clipped_share; // The greatest of the channels'.
    double headroom;      // The least of the channels'.
    double sharpness;
    gn_verdict verdict;
    gn_raw_histogram histogram;
    double midtone; // Stops from the median of the brightest channel up to white.
    // Seconds from 1970 by the camera's clock, taken as UTC whatever its zone. 0 if unknown.
    double captured;
    char serial[64];  // The body's, or "".
    int burst;        // From 1; 0 for a frame on its own. gn_raw_find_bursts() sets both.
    bool is_sharpest; // Of its burst.
} gn_raw_report;

// The histogram is counted on `device`, and left empty if that is NULL: nothing else depends on it.
// NULL `rules` are the defaults.
GN_API bool gn_raw_analyse(const gn_raw *raw, gn_device *device, const gn_raw_rules *rules,
                           gn_raw_report *report, gn_error *err);

// Numbers the runs of frames that one camera took at most `max_gap` seconds apart, in the order of
// their times, and marks the sharpest of each.
GN_API void gn_raw_find_bursts(gn_raw_report *const *reports, size_t count, double max_gap);

// Such as "ISO 200, 1/250 s, f/5.6", as far as they are known. Returns `text`.
GN_API const char *gn_raw_describe_settings(const gn_raw_report *report, char text[64]);

// ---- Pictures. Each is a new 8-bit RGB image, which the caller frees.

typedef struct gn_raw_preview_params {
    int max_side; // 0: 1600. It is never larger than one pixel for each cell of the mosaic.
    // A grey picture, with a colour for each set of clipped channels: red, green or blue for one,
    // yellow, magenta or cyan for two, and white hatched with red for all.
    bool mark_clipping;
    bool keep_color; // The marks are stripes on a picture in colour.
} gn_raw_preview_params;

// The frame upright, with the camera's white balance, in sRGB. `params` may be NULL.
GN_API bool gn_raw_preview(const gn_raw *raw, const gn_raw_preview_params *params,
                           gn_image *picture, gn_error *err);

// For each channel, the mean of the photosites under a pixel of that preview: 0 at black, 1 at
// white.
GN_API bool gn_raw_probe(const gn_raw *raw, const gn_raw_preview_params *params, int x, int y,
                         double levels[GN_RAW_MAX_CHANNELS], gn_error *err);

// The raw histogram on its axis of stops, above the preview's display histogram unless that is
// NULL.
GN_API bool gn_raw_plot(const char *title, const gn_raw_report *report,
                        const gn_display_histogram *display, gn_image *picture, gn_error *err);

// ---- A contact sheet: one HTML file that needs no other

typedef struct gn_raw_sheet gn_raw_sheet;

// Has room for `count` frames, which threads may fill side by side.
GN_API gn_raw_sheet *gn_raw_sheet_create(size_t count);
GN_API void gn_raw_sheet_destroy(gn_raw_sheet *sheet); // Accepts NULL.
GN_API bool gn_raw_sheet_add(gn_raw_sheet *sheet, size_t slot, const char *name, const gn_raw *raw,
                             const gn_raw_report *report, gn_error *err);
GN_API void gn_raw_sheet_add_failure(gn_raw_sheet *sheet, size_t slot, const char *message);

// Shows what gn_raw_find_bursts() has since set in the report of a slot.
GN_API void gn_raw_sheet_mark_burst(gn_raw_sheet *sheet, size_t slot, const gn_raw_report *report);

// `order` lists all the slots; NULL keeps their own. Cards link to their files, relative to `path`.
// Fails rather than replace a file that is not a contact sheet.
GN_API bool gn_raw_sheet_write(const gn_raw_sheet *sheet, const size_t *order, const char *path,
                               gn_error *err);
GN_API bool gn_raw_sheet_may_replace(const char *path, gn_error *err); // That check alone.

// ---- XMP sidecars. An edit changes only its own bytes, and the file is replaced whole or not at
// all. One that cannot be parsed, or is write-protected, is an error and stays as it is.

typedef enum gn_sidecar_style {
    GN_SIDECAR_LIGHTROOM, // IMG.xmp
    GN_SIDECAR_DARKTABLE, // IMG.CR2.xmp
} gn_sidecar_style;

typedef struct gn_sidecar {
    char label[64]; // "" if there is none.
    int rating;     // -1: rejected. 0: none. Up to 5 stars.
} gn_sidecar;

// A missing sidecar reads as an empty one.
GN_API bool gn_sidecar_read(const char *raw_path, gn_sidecar_style style, gn_sidecar *sidecar,
                            gn_error *err);
GN_API bool gn_sidecar_rate(const char *raw_path, gn_sidecar_style style, int rating,
                            gn_error *err);

// Labels an overexposed frame "Red" and an underexposed one "Blue", and takes such a label back
// once the frame is ok. A label that someone else has set or cleared stays, which sets `kept`.
GN_API bool gn_sidecar_label(const char *raw_path, gn_sidecar_style style, gn_verdict verdict,
                             bool *kept, gn_error *err);

// For each of `paths` (to NULL), "" or the name of a file in its folder that forbids an edit:
// another raw file that would share its sidecar, or a sidecar whose name differs from its own only
// in letter case. Release with gn_files_free().
GN_API char **gn_sidecar_find_rivals(const char *const *paths, gn_sidecar_style style);

#endif
