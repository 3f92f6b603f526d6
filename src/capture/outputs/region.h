// What a mask excludes, as runs of pixels. Growing, resizing and measuring then cost in proportion
// to the outline, not to the picture.
#pragma once

#include "base/lists.h"
#include "capture/media/pixels/pinhole.h"
#include "capture/media/pixels/rotation.h"
#include "capture/store/fields.h"

enum { GN_EXCLUDED = 0, GN_KEPT = 255 };

typedef struct gn_span {
    int row, begin, end; // The end is not included.
} gn_span;

typedef struct gn_region {
    int width, height;
    bool spherical; // On a panorama, or else on a flat picture.
    GArray *spans;  // In reading order. NULL in a zeroed region, which is empty.
} gn_region;

// Allocates a mask that keeps everything.
bool gn_mask_blank(gn_image *mask, int width, int height, gn_error *err);
bool gn_mask_is_blank(const gn_image *mask);

// Reads a mask that anyone may have drawn: what is darker than half its brightest is excluded.
bool gn_mask_read(const char *path, gn_image *mask, gn_error *err);

// Allocates a panorama's mask as a camera with this rotation sees it.
bool gn_mask_turn(const gn_machine *machine, const gn_image *mask, gn_rotation rotation,
                  gn_image *turned, gn_error *err);

// The mask holds only GN_EXCLUDED and GN_KEPT.
gn_region gn_region_of(const gn_image *mask, bool spherical);
void gn_region_clear(gn_region *region);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_region, gn_region_clear)

typedef struct gn_brush {
    uint8_t value;
    double reach; // How far the paint spreads: in radians on a sphere, else in the mask's pixels.
    double zoom;  // Enlarges a flat region about its centre. 0: 1.
} gn_brush;

// Paints the region onto a mask of any size.
void gn_region_paint(const gn_region *region, gn_brush brush, const gn_image *mask);

// The share of the sphere's or the picture's area.
double gn_region_share(const gn_region *region);

// The share of the region's pixels whose places a mask of any size excludes. 0 if it has none.
double gn_region_overlap(const gn_region *region, const gn_image *mask);

// Its connected parts, each a gn_region that the array clears.
GArray *gn_region_parts(const gn_region *region);

// False if a view of the sphere is sure to show none of the region.
bool gn_region_may_show(const gn_region *region, const gn_pinhole *view);

// Excludes each island of a panorama's mask that covers less than `share` of the sphere.
void gn_mask_fill_holes(const gn_image *mask, double share);

json_t *gn_region_to_json(const gn_region *region);
bool gn_region_from_json(gn_region *region, const json_t *json, gn_error *err);
