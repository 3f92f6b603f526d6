// What a file says of its stored samples, and the conversion into the samples of a stack.
#pragma once

#include <gnomon/stack.h>

#include "image/samples.h"

typedef struct gn_encoding {
    gn_stored_type stored;
    int bits;       // If fewer than those of `stored` are used; else 0.
    bool nibbles;   // Two samples to a byte, the first in its low half.
    bool flip_sign; // Turns signed into unsigned or back, by adding half the range.
    bool scaled;    // The value is a float: the sample times `scale`, plus `zero`.
    double scale, zero;
    bool has_blank;
    gn_interval blank; // Samples in here, before they are scaled, stand for no data.
} gn_encoding;

// The type of the values.
gn_stored_type gn_encoding_type(const gn_encoding *encoding);
const char *gn_type_name(gn_stored_type type);

// The greatest value.
double gn_encoding_ceiling(const gn_encoding *encoding);

// Takes a value as the blank, unless no sample can have it.
void gn_encoding_set_blank(gn_encoding *encoding, double value);

// Whether samples in the machine's byte order need no gn_recode() to be of `type`.
bool gn_encoding_is_plain(const gn_encoding *encoding, gn_sample_type type);

// As gn_copy_samples(), into a type that holds the values. If that is a float, blanks become NaN,
// and 64-bit integers that a double cannot hold become infinite.
void gn_recode(const gn_encoding *encoding, gn_sample_type type, uint8_t *to, size_t to_step,
               const uint8_t *from, size_t from_step, size_t count, bool swap);

void gn_to_doubles(gn_sample_type type, const void *samples, size_t count, double *values);

// Copies the integers of up to 32 bits that are not `value`, and returns their number.
size_t gn_copy_others(gn_sample_type type, double value, void *to, const void *from, size_t count);
