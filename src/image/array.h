// Reading a gn_array that has been checked.
#pragma once

#include <gnomon/array.h>

#include "base/export.h"

// Whether the elements are 64-bit integers, and so are read as doubles.
static inline bool gn_array_is_wide(const gn_array *array)
{
    return array->size == 8 && array->kind != 'f';
}

// What is left when the first `axes` axes are fixed at their combination number `index`.
GN_SHARED gn_array gn_array_slice(const gn_array *array, int axes, int64_t index);

// The same elements in as few axes as will hold them, and at least one. Unless their order
// matters, it becomes the one that is quickest to read.
GN_SHARED gn_array gn_array_simplify(const gn_array *array, bool order_matters);

// A simplified array of 64-bit integers as one of their low bytes, if 32 bits or fewer hold them
// all.
GN_SHARED gn_array gn_array_narrow(const gn_array *array, int workers);

// Whether a simplified array is rows of aligned, packed samples that kernels can read in place.
GN_SHARED bool gn_array_has_plain_rows(const gn_array *array);

// Gives `count` elements of a simplified array from number `first` on, as aligned, packed samples:
// where they lie if they are so, and otherwise in `room`. NULL on failure.
GN_SHARED const void *gn_array_read(const gn_array *array, int64_t first, int64_t count, void *room,
                                    int workers, gn_error *err);
