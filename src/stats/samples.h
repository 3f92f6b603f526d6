// Where an image's samples lie in a buffer, and how to cut it into pieces that a device can bind.
#pragma once

#include "stats/stats.h"

// Rows of cells: samples, or pixels.
typedef struct gn_cell_grid {
    gn_address at;
    size_t rows, columns;
    size_t cell, stride; // Bytes.
} gn_cell_grid;

// Checks a grid, whose stride may be 0 for packed rows, and fills that in.
bool gn_cell_grid_check(const gn_device *device, gn_cell_grid *grid, const char *name,
                        gn_error *err);

// Checks the samples, and that the device takes their type.
bool gn_samples_check(const gn_device *device, const gn_samples *samples, gn_error *err);
gn_cell_grid gn_samples_grid(const gn_samples *samples);

// From the first byte to the last.
gn_range gn_cell_grid_range(gn_cell_grid grid);

// Cuts one or two grids of the same rows and columns alike. Packed ones become a single row.
typedef struct gn_cutter {
    gn_cell_grid whole[2];
    size_t piece_rows, piece_columns;
    size_t row, column; // Of the next piece.
} gn_cutter;

gn_cutter gn_cutter_start(const gn_device *device, gn_cell_grid first, gn_cell_grid second);
bool gn_cutter_next(gn_cutter *cutter, gn_cell_grid *first,
                    gn_cell_grid *second); // `second` may be NULL.
