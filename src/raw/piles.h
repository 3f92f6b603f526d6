// The piles that a sensor which clips leaves at the upper end of its codes.
#pragma once

#include "raw/raw.h"

// The codes of one colour of the mosaic.
typedef struct gn_census {
    const gn_site_kind *kind; // One of the colour's; NULL if the mosaic lacks it.
    uint32_t *under;          // For each code up to `end`, the photosites with a lower one.
    int end;
    double black, declared; // In codes.
    double enough;          // The fewest photosites that are significant.
    int highest, top;       // The highest code, and that but for hot pixels.
} gn_census;

// `under` is then to be freed.
bool gn_census_take(gn_census *census, const gn_raw *raw, int color, gn_error *err);

// The photosites from code `first` to `last`, which may lie outside those that exist.
double gn_census_count(const gn_census *census, double first, double last);

// Whether there are photosites at every level just below a code, as around any highlight.
bool gn_census_leads_up_to(const gn_census *census, int code);

typedef struct gn_pile {
    double count;           // 0 if there is no pile.
    int foot, centre, last; // Codes.
    double spread;          // The standard deviation of its upper half.
} gn_pile;

// A highest code that holds far more than the next ones.
gn_pile gn_find_spike(const gn_census *census);

// The narrowest hump of `least` photosites or more with next to nothing above it, among the codes
// up to `last`. It may be clipping, or an evenly lit surface.
gn_pile gn_find_hump(const gn_census *census, int last, double least);
