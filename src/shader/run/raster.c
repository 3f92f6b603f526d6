#include "shader/run/raster.h"

#include <stdatomic.h>

#include "base/monitor.h"
#include "base/parallel.h"

gn_lanes gn_tile_lanes(gn_tile tile, uint32_t *varyings)
{
    static const float across[GN_GROUP] = {0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2, 3, 2, 3};
    static const float down[GN_GROUP] = {0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3};
    for (unsigned first = 0; first < GN_LANES; first += GN_GROUP) {
        float x = (float)(tile.x + (int)gn_lane_x(first)) + 0.5f;
        float y = (float)(tile.y + (int)gn_lane_y(first)) + 0.5f;
        for (size_t i = 0; i < GN_GROUP; i++) {
            varyings[first + i] = gn_bits(x + across[i]);
            varyings[GN_LANES + first + i] = gn_bits(y + down[i]);
        }
    }
    gn_lanes lanes;
    bool whole = tile.width == GN_TILE && tile.height == GN_TILE;
    memset(&lanes, whole ? 0xff : 0, sizeof lanes);
    for (unsigned quad = 0; !whole && quad < GN_LANES; quad += 4)
        if (gn_tile_shows(tile, quad))
            lanes.group[quad / GN_GROUP] |= 15u << quad % GN_GROUP;
    return lanes;
}

// Tiles are handed out in strips, side by side in one row.
typedef struct job {
    gn_raster raster;
    size_t strip_width, strips_across, strips, step;
    const gn_monitor *monitor;
    gn_progress progress;
    gn_tile_task *task;
    void *context;
    atomic_bool failed;
} job;

// Lanes that run together share one count of work, which is more than any of them needs if they
// loop at different times. So only a quad's count is final, whichever executor has made it.
static bool run_tile(job *j, gn_tile tile, int worker, gn_error *err)
{
    enum { GROUP_SIDE = 4, QUAD_SIDE = 2 };
    gn_error failure;
    if (!gn_proceed(j->monitor, err))
        return false;
    if (j->task(j->context, tile, worker, &failure))
        return true;
    int longest = MAX(tile.width, tile.height),
        side = longest > GROUP_SIDE ? GROUP_SIDE : QUAD_SIDE;
    if (failure.status != GN_ERROR_LIMIT || longest <= QUAD_SIDE)
        return gn_fail(err, failure.status, "%s", failure.message);
    for (int y = 0; y < tile.height; y += side) {
        for (int x = 0; x < tile.width && !j->failed; x += side) {
            gn_tile part = {tile.x + x, tile.y + y, MIN(tile.width - x, side),
                            MIN(tile.height - y, side)};
            if (!run_tile(j, part, worker, err))
                return false;
        }
    }
    return true;
}

static bool run_strip(void *context, size_t index, int worker, gn_error *err)
{
    job *j = context;
    size_t strip = index * j->step % j->strips;
    int left = (int)(strip % j->strips_across * j->strip_width);
    int right = MIN(left + (int)j->strip_width, j->raster.width);
    gn_tile tile = {left, (int)(strip / j->strips_across * GN_TILE)};
    tile.height = MIN(j->raster.height - tile.y, GN_TILE);
    for (; tile.x < right && !atomic_load_explicit(&j->failed, memory_order_relaxed);
         tile.x += GN_TILE) {
        tile.width = MIN(right - tile.x, GN_TILE);
        if (!run_tile(j, tile, worker, err)) {
            j->failed = true;
            return false;
        }
    }
    gn_advance(j->monitor, &j->progress, (int64_t)(right - left) * tile.height);
    return true;
}

static bool are_coprime(size_t a, size_t b)
{
    return b ? are_coprime(b, a % b) : a == 1;
}

bool gn_each_tile(gn_raster raster, int workers, const gn_monitor *monitor, const char *task_name,
                  gn_tile_task *task, void *context, gn_error *err)
{
    enum { STRIPS_A_WORKER = 64, LONGEST_STRIP = 32 };
    size_t columns = (raster.width + GN_TILE - 1) / GN_TILE;
    size_t rows = (raster.height + GN_TILE - 1) / GN_TILE;
    size_t length = CLAMP(columns * rows / STRIPS_A_WORKER / gn_workers(workers), 1, LONGEST_STRIP);
    job j = {
        raster,
        length * GN_TILE,
        (columns + length - 1) / length,
        .monitor = monitor,
        .progress = {task_name, "pixels", 0, (int64_t)raster.width * raster.height},
        .task = task,
        .context = context,
    };
    j.strips = j.strips_across * rows;
    j.step = (size_t)((double)j.strips * 0.382) + 1; // The golden angle.
    while (!are_coprime(j.strips, j.step))
        j.step++;
    return gn_parallel_for(workers, j.strips, run_strip, &j, err);
}
