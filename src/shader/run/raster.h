// A raster as tiles of 16x16 pixels, each one block of lanes. A group is 4x4 pixels, and four
// lanes in a row are a 2x2 quad.
#pragma once

#include "shader/run/lanes.h"

enum { GN_TILE = 16 };

static inline unsigned gn_lane_x(unsigned lane)
{
    return (lane & 1) | (lane >> 1 & 2) | (lane >> 2 & 12);
}

static inline unsigned gn_lane_y(unsigned lane)
{
    return (lane >> 1 & 1) | (lane >> 2 & 2) | (lane >> 4 & 12);
}

typedef struct gn_raster {
    int width, height;
    bool top_down;
} gn_raster;

// Pixels are counted as gl_FragCoord counts them.
typedef struct gn_tile {
    int x, y;
    int width, height; // Less than GN_TILE at the raster's edge.
} gn_tile;

// Memory for a raster's pixels.
typedef struct gn_canvas {
    char *origin;     // Pixel 0, 0.
    ptrdiff_t stride; // Bytes from one y to the next.
    bool keeps;       // A discarded pixel stays as it is, and does not become zero.
} gn_canvas;

// The row of a file, from the top, that shows pixel row `y`.
static inline int gn_raster_row(gn_raster raster, int y)
{
    return raster.top_down ? y : raster.height - 1 - y;
}

static inline bool gn_tile_shows(gn_tile tile, unsigned lane)
{
    return (int)gn_lane_x(lane) < tile.width && (int)gn_lane_y(lane) < tile.height;
}

// Writes each lane's GN_VARYING_X, then its GN_VARYING_Y. Returns the lanes to run: those that
// show, and the rest of their quads.
gn_lanes gn_tile_lanes(gn_tile tile, uint32_t *varyings);

typedef bool gn_tile_task(void *context, gn_tile tile, int worker, gn_error *err);

// Runs a task for each tile on gn_workers(workers) threads, with progress and cancelling. Early
// tiles are spread over the raster, so that they tell how long the rest will take. A task that
// fails with GN_ERROR_LIMIT must have had no effect: it is given the tile again, in smaller parts.
bool gn_each_tile(gn_raster raster, int workers, const gn_monitor *monitor, const char *task_name,
                  gn_tile_task *task, void *context, gn_error *err);
