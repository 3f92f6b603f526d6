// Scientific image files as stacks of planes, and their statistics: TIFF (ImageJ and OME too),
// NumPy, MRC, FITS, PNG, JPEG, WebP and BMP. docs/stats.md says how each is read.
//
// A stack is for one thread at a time, and itself works with many. Its memory does not grow with
// the file, unless that is compressed as a whole or is FITS in tiles. Every error names the file.
#ifndef GNOMON_STACK_H
#define GNOMON_STACK_H

#include <gnomon/plot.h>
#include <gnomon/stats.h>

enum { GN_STACK_MAX_AXES = 32, GN_STACK_MAX_CHANNELS = 256, GN_ALL_PLANES = -1 };

typedef struct gn_stack gn_stack;

typedef struct gn_stack_info {
    const char *format;    // Such as "OME-TIFF".
    gn_sample_type type;   // Of the samples that the stack delivers.
    const char *type_name; // Of those in the file: that type's name, or "i64" or "u64".
    int axes;
    int64_t shape[GN_STACK_MAX_AXES]; // As NumPy would have it.
    bool uneven;                      // Planes differ in size, and `shape` has the first one's.
    int64_t planes;                   // Depth times time, and so on. Each has all the channels.
    int channels;                     // Alpha is none.
    bool rgb;                         // The first three are red, green and blue.
    const char *channel_names[GN_STACK_MAX_CHANNELS];
    bool whole; // The samples are integers, even if they need GN_F64 to hold them.

    // A letter for each axis, as tifffile has them: X, Y, Z, T for time, C for channels, S for a
    // pixel's samples, I for a list of images, and Q if the file does not say.
    char axis_names[GN_STACK_MAX_AXES + 1];
    int series;      // In the file, whether chosen or not.
    bool has_hdus;   // The series are the HDUs of a FITS file.
    bool has_alpha;  // Which is left out.
    bool inverted;   // The least value is meant to be white.
    bool has_nodata; // Integers that equal `nodata` are no samples. Floats are made NaN instead.
    double nodata;
    const char *const *notes; // To NULL: what a user should be told, such as what is left out.
} gn_stack_info;

// An image of a file that may have several: an HDU of FITS, or TIFF pages that belong together.
typedef struct gn_stack_series {
    int number;       // From 0. HDUs without an image count too.
    const char *name; // Such as "SCI,2", or empty. Any bytes.
    const char *type_name;
    int axes;
    int64_t shape[GN_STACK_MAX_AXES];
    char axis_names[GN_STACK_MAX_AXES + 1];
    bool chosen;
} gn_stack_series;

// Either may choose among the series, by number or by name; "SCI" takes "SCI,1" and "SCI,2".
// Without a choice all are pooled, in a type that holds the values of each.
typedef struct gn_stack_params {
    const char *hdu;
    const char *series; // A number counts only the images.
} gn_stack_params;

// Whether a name's extension is that of such a file.
GN_API bool gn_stack_is_named(const char *path);

// The content tells the format. A file that is shorter than its header says is refused here.
GN_API gn_stack *gn_stack_open(const char *path, gn_error *err);
GN_API gn_stack *gn_stack_open_with(const char *path, const gn_stack_params *params, gn_error *err);
GN_API void gn_stack_close(gn_stack *stack); // Accepts NULL.
GN_API const gn_stack_info *gn_stack_get_info(const gn_stack *stack);
GN_API const gn_stack_series *gn_stack_get_series(const gn_stack *stack, int index); // Or NULL.

// Reads one channel of a plane, both counted from 0, into a new image, which the caller frees.
GN_API bool gn_stack_read(gn_stack *stack, int64_t plane, int channel, gn_image *image,
                          gn_error *err);

typedef struct gn_stack_summary {
    gn_summary all;
    gn_summary *channels;       // One for each, even if there is only one.
    gn_display_totals *display; // NULL unless the stack is 8-bit colour.
} gn_stack_summary;

typedef struct gn_stack_measure_params {
    int64_t plane; // Or GN_ALL_PLANES, to pool them.
    gn_stats_options options;
    const gn_monitor *monitor;
    bool zscale; // The limits are gn_zscale()'s, not the percentiles.
} gn_stack_measure_params;

// The caller frees the result.
GN_API gn_stack_summary *gn_stack_measure(gn_stack *stack, gn_stats *stats,
                                          const gn_stack_measure_params *params, gn_error *err);
GN_API void gn_stack_summary_free(gn_stack_summary *summary); // Accepts NULL.

typedef struct gn_stack_render_params {
    int64_t plane;
    const gn_stack_summary *summary; // Required: gives the scale and the limits.
    const gn_interval *limits;       // NULL, or the user's, for all channels.
    const gn_colormap *colormap;     // NULL: gray, or for several channels a colour each.
    const int *channel;              // NULL: all.
    bool origin_lower;               // The first row is at the bottom.
} gn_stack_render_params;

// Renders a plane into a new 8-bit RGB image, which the caller frees. Each channel has its own
// limits, but red, green and blue share theirs, which keeps the colour balance. Several channels
// are added up, or with a colormap stand side by side.
GN_API bool gn_stack_render(gn_stack *stack, gn_stats *stats, const gn_stack_render_params *params,
                            gn_image *picture, gn_error *err);

// For a viewer that colours planes itself, the adding up: a channel, coloured gray by
// gn_stats_colorize(), is added in its own colour to an RGB picture of the same size.
GN_API void gn_stack_add_channel(const gn_stack_info *info, int channel, const gn_image *layer,
                                 const gn_image *picture);

// Draws the histogram of each channel, with its limits, into a new image, which the caller frees.
GN_API bool gn_stack_plot(const gn_stack *stack, const gn_stack_summary *summary, gn_image *picture,
                          gn_error *err);

#endif
