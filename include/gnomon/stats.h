// The range, histogram and display limits of images, and their colouring, on any device.
// docs/stats-library.md gives the numerical rules. Samples are never changed.
#ifndef GNOMON_STATS_H
#define GNOMON_STATS_H

#include <gnomon/array.h>
#include <gnomon/device.h>

#define GN_BINS 256

typedef enum gn_scale {
    GN_SCALE_LINEAR,
    GN_SCALE_LOG, // sign(x) ln(1 + |x|)
    // These two bend the linear position t, so they do not depend on the samples' unit.
    GN_SCALE_ASINH, // asinh(10 t) / asinh(10)
    GN_SCALE_SQRT,
} gn_scale;

// The names in that order, as the choices of a gn_option.
#define GN_SCALE_NAMES "linear|log|asinh|sqrt"
GN_API const char *gn_scale_name(gn_scale scale); // NULL if there is no such scale.

typedef struct gn_interval {
    double low, high;
} gn_interval;

// How sample values map to positions from 0 to 1.
typedef struct gn_axis {
    gn_sample_type type;
    gn_scale scale;
    gn_interval range; // The values at 0 and at 1.
} gn_axis;

// All that is known of some samples. NaN and infinities count only in `nonfinite`.
typedef struct gn_summary {
    gn_axis axis;   // Its range is the least and the greatest sample, or 0, 0.
    uint64_t count; // Finite samples.
    uint64_t nonfinite;
    uint64_t bins[GN_BINS];
    gn_interval window; // The percentiles as positions, from the bins alone.
    gn_interval limits; // The percentiles as samples, exactly. The range, if they are equal.

    // With `moments`. Otherwise, or without a finite sample, NaN and 0.
    double mean, std;   // The latter divides by `count`.
    uint64_t at_high;   // Samples that equal the greatest.
    uint64_t saturated; // The same if that is the type's maximum, and else 0.
} gn_summary;

typedef struct gn_stats_options {
    gn_scale scale;
    // The percentiles, from 0 to 1; read during the call that takes them. NULL: 0.01 and 0.99.
    const gn_interval *fractions;
    bool moments; // Also find the mean and so on. A request asks for them by its output instead.
    // For a stream of GN_F64 that stand for 64-bit integers: a further pass makes linear bins
    // exact.
    bool whole;
    // For blocking calls and streams: saves a pass by finding only a summary's axis and limits.
    bool limits_only;
} gn_stats_options;

// Fewer than 2^32 samples in a buffer. The address and the stride are multiples of the sample's
// size. GN_F64 needs the CPU device.
typedef struct gn_samples {
    gn_address at;
    gn_sample_type type;
    size_t rows, columns;
    size_t stride; // Bytes from one row to the next. 0: rows are packed.
} gn_samples;

// Made once for a device, which must outlive it. Any number of threads may share it. Destroy it
// after its streams, and after the command lists that it recorded into have finished.
typedef struct gn_stats gn_stats;
GN_API gn_stats *gn_stats_create(gn_device *device, gn_error *err);
GN_API void gn_stats_destroy(gn_stats *stats); // Accepts NULL.

// ---- Recording into a command list

#define GN_MOMENTS_SIZE 60

// An output is aligned to its values' size. One without a buffer is not computed.
typedef struct gn_stats_request {
    gn_samples samples;
    gn_stats_options options;
    gn_address range;  // Two values of the samples' type. Required.
    gn_address bins;   // GN_BINS uint32_t.
    gn_address limits; // Two values of the samples' type: the exact limits.
    bool reuse_range;  // `range` is an input, which an earlier request or the host has written.
    // GN_MOMENTS_SIZE bytes of uint32_t, for gn_stats_read(). Needs `bins`, and no `reuse_range`.
    gn_address moments;
} gn_stats_request;

// Records a batch of any shapes and types, and neither submits nor waits. If a request is refused,
// nothing is recorded. No output may overlap another, or an input from its first to its last byte.
GN_API bool gn_stats_encode(gn_stats *stats, gn_commands *commands,
                            const gn_stats_request *requests, size_t count, gn_error *err);

// Reads the outputs of a finished request, which has bins. If it has no limits, those of the
// summary are estimated from the window.
GN_API bool gn_stats_read(const gn_stats_request *request, gn_summary *summary, gn_error *err);

// ---- Blocking calls. `options` may be NULL.

GN_API bool gn_stats_measure(gn_stats *stats, const gn_samples *samples,
                             const gn_stats_options *options, gn_summary *summary, gn_error *err);
GN_API bool gn_stats_measure_batch(gn_stats *stats, const gn_samples *samples, size_t count,
                                   const gn_stats_options *options, gn_summary *summaries,
                                   gn_error *err);

typedef struct gn_stats_array_params {
    gn_stats_options options;
    int kept_axes; // Each combination of indices of this many leading axes is measured on its own.
    const gn_monitor *monitor;
} gn_stats_array_params;

// Fills in gn_array_count(array, kept_axes) summaries. An array may have any size but 0.
GN_API bool gn_stats_measure_array(gn_stats *stats, const gn_array *array,
                                   const gn_stats_array_params *params, gn_summary *summaries,
                                   gn_error *err);

// ---- Streams: any number of samples from host memory, in pieces, in constant memory
//
//     while (!gn_stats_stream_summary(stream)) {
//         for each piece: gn_stats_stream_add(stream, piece, count, err);
//         gn_stats_stream_end_pass(stream, err);
//     }
//
// Every pass takes the same samples, in any order and any pieces. On the CPU there is one pass for
// each 16 bits of the type, and on a GPU one for each 8. The CPU counts samples sooner than a GPU
// receives them, so a GPU saves nothing here. GN_F64 is counted on the CPU whatever the device.

typedef struct gn_stats_stream gn_stats_stream; // For one thread at a time.
GN_API gn_stats_stream *gn_stats_stream_create(gn_stats *stats, gn_sample_type type,
                                               const gn_stats_options *options, gn_error *err);
GN_API void gn_stats_stream_destroy(gn_stats_stream *stream); // Accepts NULL.

// `samples` needs no alignment. Pieces of a few megabytes keep all the threads busy.
GN_API bool gn_stats_stream_add(gn_stats_stream *stream, const void *samples, size_t count,
                                gn_error *err);

// The same for pieces that are arrays, all with elements `like` one's.
GN_API gn_stats_stream *gn_stats_stream_create_for(gn_stats *stats, const gn_array *like,
                                                   const gn_stats_options *options, gn_error *err);
GN_API bool gn_stats_stream_add_array(gn_stats_stream *stream, const gn_array *array,
                                      const gn_monitor *monitor, gn_error *err);

// Fails if the counts show that the samples have changed since the last pass.
GN_API bool gn_stats_stream_end_pass(gn_stats_stream *stream, gn_error *err);

// NULL while another pass is needed. The stream owns the result.
GN_API const gn_summary *gn_stats_stream_summary(const gn_stats_stream *stream);

// ---- Windows and limits, on the host

// The low fraction is kept to [0, 0.999], the high to [low + 0.001, 1]. NULL gives the default.
GN_API gn_interval gn_fractions_clamp(const gn_interval *fractions);

// The positions of two percentiles, at least 0.01 apart, from `count` bins. NULL: the default.
GN_API gn_interval gn_bins_window(const uint64_t *bins, size_t count, const gn_interval *fractions);

// The inverse: the share of the samples that lie below a position.
GN_API double gn_bins_share(const uint64_t *bins, size_t count, double position);

// These clamp to the axis. On an axis of no length every value is at 0.5.
GN_API double gn_axis_position(const gn_axis *axis, double value);
GN_API double gn_axis_value(const gn_axis *axis, double position);

// Integer limits are rounded, and differ unless the range is a single value.
GN_API gn_interval gn_window_to_limits(const gn_axis *axis, gn_interval window);
GN_API gn_interval gn_limits_to_window(const gn_axis *axis, gn_interval limits);

// Rounds a user's limits to the nearest values of a type. Fails unless they are finite and then
// still increase.
GN_API bool gn_limits_fit(gn_sample_type type, gn_interval *limits, gn_error *err);

#define GN_ZSCALE_SAMPLES 1000

// IRAF's zscale limits, which show what lies near the sky's level. Takes up to that many finite
// samples from all over an image, and sorts them.
GN_API gn_interval gn_zscale(double *samples, size_t count);

// ---- Colouring

typedef enum gn_colormap {
    GN_COLORMAP_GRAY,
    GN_COLORMAP_VIRIDIS,
    GN_COLORMAP_PLASMA,
    GN_COLORMAP_INFERNO,
    GN_COLORMAP_MAGMA,
    GN_COLORMAP_CIVIDIS,
    GN_COLORMAP_TURBO,
    GN_COLORMAP_HOT,
    GN_COLORMAP_HSV,
    GN_COLORMAP_MAGENTA,
    GN_COLORMAP_RDBU,
    GN_COLORMAP_RDBU_R,
    GN_COLORMAP_SEISMIC,
    GN_COLORMAP_TWILIGHT,
    GN_COLORMAP_TWILIGHT_SHIFTED,
    GN_COLORMAP_COUNT,
} gn_colormap;

// The names in that order, as the choices of a gn_option.
#define GN_COLORMAP_NAMES                                                                          \
    "gray|viridis|plasma|inferno|magma|cividis|turbo|hot|hsv|magenta|RdBu|RdBu_r|seismic|"         \
    "twilight|twilight_shifted"

typedef struct gn_rgba {
    uint8_t red, green, blue, alpha;
} gn_rgba;

typedef struct gn_palette {
    gn_rgba colors[256]; // Opaque. Position t has colors[floor(255 t)].
    gn_rgba nonfinite;   // Opaque, and far from all of those.
} gn_palette;

// NULL if there is no such colormap.
GN_API const gn_palette *gn_colormap_palette(gn_colormap colormap);

typedef struct gn_coloring {
    gn_scale scale;
    gn_colormap colormap;
    // Values at or beyond them get the end colours. They go through gn_limits_fit(), but may be
    // equal as a constant image's are: that value then has the middle colour.
    gn_interval limits;
    gn_address limits_at;     // If given, the limits are read from here: a request's output.
    const gn_rgba *nonfinite; // NULL: the palette's.
    const double *nodata;     // NULL, or an integer that is coloured as if it were not finite.
    bool reversed;            // The colormap runs from the high limit to the low one.
} gn_coloring;

// Records the colouring of samples into as many rows and columns of gn_rgba. The address and the
// stride of the pixels are multiples of 4; a stride of 0 packs the rows.
GN_API bool gn_stats_encode_colors(gn_stats *stats, gn_commands *commands,
                                   const gn_samples *samples, const gn_coloring *coloring,
                                   gn_address pixels, size_t stride, gn_error *err);

// Blocking: colours a one-channel image into a new RGBA one, which the caller frees. GN_F64 is
// coloured on the CPU whatever the device.
GN_API bool gn_stats_colorize(gn_stats *stats, const gn_image *image, const gn_coloring *coloring,
                              gn_image *colored, gn_error *err);

// Blocking: writes red, green and blue for each element in turn, the last axis running fastest.
GN_API bool gn_stats_colorize_array(gn_stats *stats, const gn_array *array,
                                    const gn_coloring *coloring, const gn_monitor *monitor,
                                    uint8_t *rgb, gn_error *err);

// ---- The display histogram of 8-bit colour

typedef struct gn_display_histogram {
    uint32_t red[GN_BINS], green[GN_BINS], blue[GN_BINS];
    uint32_t luma[GN_BINS]; // Rec. 709 weights on the code values, rounded.
    uint32_t clipped;       // Pixels with red, green or blue at 255.
    uint32_t black;         // Pixels with any of them at 0.
} gn_display_histogram;

// `pixels` is GN_U8, with `channels` samples to a pixel: 3, or 4 of which the last is ignored.
// Its columns count samples. `histogram` receives a gn_display_histogram.
GN_API bool gn_stats_encode_display(gn_stats *stats, gn_commands *commands,
                                    const gn_samples *pixels, int channels, gn_address histogram,
                                    gn_error *err);

// Blocking, for an 8-bit RGB or RGBA image.
GN_API bool gn_stats_display(gn_stats *stats, const gn_image *image,
                             gn_display_histogram *histogram, gn_error *err);

#endif
