// The CPU's loops over a sensor's photosites.
#pragma once

#include "device/kernel.h"
#include "kernels/count.h"
#include "kernels/demosaic.h"

// The pattern of sites, repeated along each of its rows to a length that suits vector loops.
typedef struct gn_site_rows {
    size_t span;
    float *black, *range, *gain; // `span` for each row of the pattern.
    uint32_t *color;
} gn_site_rows;

typedef struct gn_mosaic {
    gn_mosaic_params p;
    const uint8_t *data;
    gn_site_rows sites;
} gn_mosaic;

enum { GN_MOSAIC_ROWS = 6, GN_MOSAIC_MARGIN = 16 };

// The floats in each of a thread's GN_MOSAIC_ROWS rows of scratch.
static inline size_t gn_mosaic_pitch(const gn_mosaic_params *p)
{
    return ((size_t)p->width * p->samples + 31) / 32 * 32 + 4 * (size_t)GN_MOSAIC_MARGIN;
}

// One thread's share of a raw histogram. Two bins make a word, which halves the increments.
typedef struct gn_mosaic_tally {
    gn_word_counts red_blue, green_brightest; // The first is the high byte.
    uint32_t saturated, at_black;
} gn_mosaic_tally;

enum { GN_DETAIL_ROWS = 5 };

// A row of square cells, and which of their photosites count.
typedef struct gn_cell_row {
    int side, index;
    uint32_t color;
    uint32_t skipped; // A bit for each row of photosites, by its number modulo 4.
} gn_cell_row;

typedef struct gn_mosaic_kernels {
    // Normalises, demosaics and counts some rows.
    void (*count)(const gn_mosaic *mosaic, int first_row, int end_row, float *scratch,
                  gn_mosaic_tally *tally);

    // The mean of each cell, from 0 to 1, and unless `peaks` is NULL the greatest. Cells that the
    // border cuts are left out.
    void (*cells)(const gn_mosaic *mosaic, gn_cell_row row, float *scratch, float *means,
                  float *peaks);

    // Replaces each value by the root of `gain` times it, which makes photon noise alike at all
    // levels. An offset keeps read noise from ruling the shadows, and a cap lamps the rest.
    void (*roots)(float *values, size_t count, float gain);

    // Adds the products of two planes' Laplacians, after a binomial blur and with unit gain for
    // white noise. The first of the `count` places is the middle row's third value.
    void (*add_detail)(float *sums, const float *const one[GN_DETAIL_ROWS],
                       const float *const other[GN_DETAIL_ROWS], size_t count);

    // Counts a row's samples at one column of the pattern, by their codes. Floats are given
    // codes from 0 for the site's black to 65535 for its white, which only those two reach.
    void (*survey)(const gn_mosaic *mosaic, int row, size_t first, gn_word_counts *counts);
} gn_mosaic_kernels;

GN_ISA_DECLARE(gn_mosaic_kernels, gn_mosaic);

// Its bindings are the mosaic's rows from `base_row` on, the histogram and the gn_site.
GN_SHARED const gn_spirv gn_demosaic_shader;
