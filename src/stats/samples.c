#include "stats/samples.h"

#include "base/error.h"

bool gn_cell_grid_check(const gn_device *device, gn_cell_grid *grid, const char *name,
                        gn_error *err)
{
    size_t cells, reach;
    if (__builtin_mul_overflow(grid->rows, grid->columns, &cells) || cells > UINT32_MAX ||
        grid->columns > UINT32_MAX)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "%s: %zu by %zu is 2^32 or more for one request; use a stream", name,
                       grid->rows, grid->columns);
    const size_t row_size = grid->columns * grid->cell;
    if (!grid->stride)
        grid->stride = row_size;
    if (grid->stride < row_size || grid->stride % grid->cell)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s: a stride of %zu bytes does not fit rows of %zu values of %zu", name,
                       grid->stride, grid->columns, grid->cell);
    if (__builtin_mul_overflow(grid->rows, grid->stride, &reach))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: the buffer is too short for the stride", name);
    return gn_range_check(device, gn_cell_grid_range(*grid), grid->cell, name, err);
}

bool gn_samples_check(const gn_device *device, const gn_samples *samples, gn_error *err)
{
    if (!gn_stats_check_type(samples->type, err))
        return false;
    if (samples->type == GN_F64 && !gn_device_is_cpu(device))
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "64-bit samples need the CPU device");
    gn_cell_grid grid = gn_samples_grid(samples);
    return gn_cell_grid_check(device, &grid, "the samples", err);
}

gn_cell_grid gn_samples_grid(const gn_samples *samples)
{
    const size_t size = gn_sample_size(samples->type);
    return (gn_cell_grid){samples->at, samples->rows, samples->columns, size,
                          samples->stride ? samples->stride : samples->columns * size};
}

gn_range gn_cell_grid_range(gn_cell_grid grid)
{
    const bool empty = !grid.rows || !grid.columns;
    return (gn_range){grid.at,
                      empty ? 0 : (grid.rows - 1) * grid.stride + grid.columns * grid.cell};
}

static bool is_packed(gn_cell_grid grid)
{
    return grid.stride == grid.columns * grid.cell;
}

gn_cutter gn_cutter_start(const gn_device *device, gn_cell_grid first, gn_cell_grid second)
{
    gn_cutter cutter = {{first, second}, SIZE_MAX, SIZE_MAX};
    const bool packed = is_packed(first) && is_packed(second);
    for (gn_cell_grid *grid = cutter.whole; grid < cutter.whole + 2; grid++) {
        if (packed || !grid->columns) {
            grid->columns *= grid->rows;
            grid->rows = grid->columns ? 1 : 0;
            grid->stride = grid->columns * grid->cell;
        }
        const size_t row_size = grid->columns * grid->cell, limit = device->max_binding;
        const size_t rows =
            grid->rows > 1 && row_size <= limit ? (limit - row_size) / grid->stride + 1 : 1;
        cutter.piece_rows = MIN(cutter.piece_rows, rows);
        cutter.piece_columns = MIN(cutter.piece_columns, limit / grid->cell);
    }
    return cutter;
}

static gn_cell_grid current_piece(const gn_cutter *cutter, gn_cell_grid grid)
{
    grid.at.offset += cutter->row * grid.stride + cutter->column * grid.cell;
    grid.rows = MIN(cutter->piece_rows, grid.rows - cutter->row);
    grid.columns = MIN(cutter->piece_columns, grid.columns - cutter->column);
    return grid;
}

bool gn_cutter_next(gn_cutter *cutter, gn_cell_grid *first, gn_cell_grid *second)
{
    if (cutter->row >= cutter->whole->rows)
        return false;
    *first = current_piece(cutter, cutter->whole[0]);
    if (second)
        *second = current_piece(cutter, cutter->whole[1]);
    cutter->column += first->columns;
    if (cutter->column == cutter->whole->columns) {
        cutter->column = 0;
        cutter->row += first->rows;
    }
    return true;
}
