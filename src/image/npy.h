// The header of NumPy's .npy files, versions 1 to 3.
#pragma once

#include "image/samples.h"

enum { GN_NPY_MAX_AXES = 32, GN_NPY_MAX_HEADER = 1 << 16 };

typedef struct gn_npy_header {
    gn_stored_type type; // One that gn_sample_type_of() knows, or a 64-bit integer.
    bool fortran_order;
    int axes;
    int64_t shape[GN_NPY_MAX_AXES];
    size_t offset; // Of the samples, all of which the file holds.
} gn_npy_header;

// `start` holds the file's first GN_NPY_MAX_HEADER bytes, or all if it has fewer.
GN_SHARED bool gn_npy_parse(const uint8_t *start, uint64_t file_size, gn_npy_header *header,
                            gn_error *err);
