// Samples as files store them.
#pragma once

#include <gnomon/image.h>

#include "base/export.h"

typedef struct gn_stored_type {
    char kind;    // As NumPy has it: 'u', 'i', 'f', or 'b' for bool.
    uint8_t size; // Bytes.
    bool big_endian;
} gn_stored_type;

// The sample type of the same kind and size. False if there is none.
GN_SHARED bool gn_sample_type_of(gn_stored_type stored, gn_sample_type *type);
GN_SHARED char gn_sample_kind(gn_sample_type type);

// Copies `count` samples of `size` bytes, at any alignment. The steps count samples. With `swap`
// the bytes of each are reversed, which may be done in place.
GN_SHARED void gn_copy_samples(void *to, size_t to_step, const void *from, size_t from_step,
                               size_t count, size_t size, bool swap);

// The same into packed samples, from those that lie any number of bytes apart.
void gn_gather_samples(void *to, const void *from, ptrdiff_t stride, size_t count, size_t size,
                       bool swap);

// Room for samples on their way, which only grows. Release `data` with free().
typedef struct gn_scratch {
    uint8_t *data;
    size_t size;
} gn_scratch;

// What it held is lost.
GN_SHARED bool gn_scratch_reserve(gn_scratch *scratch, size_t size, gn_error *err);
