// Arrays as NumPy and its like hold them: any number of axes, any strides, either byte order.
// They are only ever read. All functions may be called from many threads.
#ifndef GNOMON_ARRAY_H
#define GNOMON_ARRAY_H

#include <gnomon/image.h>

enum { GN_MAX_AXES = 64 };

typedef struct gn_array {
    const void *data; // The element whose indices are all 0. It needs no alignment.
    char kind;        // 'u', 'i', 'f', or 'b' for bool.
    int size;         // Of an element, in bytes.
    bool swapped;     // Its bytes are not in the machine's order.
    int axes;
    int64_t shape[GN_MAX_AXES];
    int64_t strides[GN_MAX_AXES]; // Bytes. They may be 0 or negative.
} gn_array;

// Checks an array, and gives the type as which its elements are read. That is GN_F64 for 64-bit
// integers, and reading fails on one that a double cannot hold.
GN_API bool gn_array_check(const gn_array *array, gn_sample_type *type, gn_error *err);

// The product of the lengths of the first `axes` axes.
GN_API int64_t gn_array_count(const gn_array *array, int axes);

// Gives an array of rows, columns and perhaps 1 to 4 channels as an image. That points into the
// array if it can. Otherwise it is a copy, which `copy` is too; the caller frees that in any case.
GN_API bool gn_array_as_image(const gn_array *array, gn_image *image, gn_image *copy,
                              gn_error *err);

#endif
