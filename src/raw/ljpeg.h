// Lossless JPEG (ITU-T T.81, annex H), as the tiles of a DNG hold it.
#pragma once

#include "base/file.h"

// Where a stream's samples go. They fill rows of `length` in their order, whatever rows and
// components the stream itself has.
typedef struct gn_ljpeg_target {
    uint16_t *samples;
    size_t stride, length; // In samples.
    size_t kept, rows;     // Only so many of each row, and so many rows, are stored.
    const uint16_t *curve; // For all 65,536 values, or NULL.
} gn_ljpeg_target;

// Whether it is one scan of up to four components, without subsampling, restarts or a shift.
bool gn_ljpeg_is_plain(gn_mapped stream);

GN_SHARED bool gn_ljpeg_decode(gn_mapped stream, const gn_ljpeg_target *target, gn_error *err);
