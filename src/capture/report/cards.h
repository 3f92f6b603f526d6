// The report's pictures: for a sample of the frames, a card of the faces with their masks.
//
// Decoding the faces again would cost a tenth of a run. So the stages offer each picture while it
// is in memory, and a card whose files have not changed is taken from the last report.
#pragma once

#include <gnomon/overview.h>

#include "capture/run.h"

typedef struct gn_thumbnails gn_thumbnails;

gn_thumbnails *gn_thumbnails_create(void);
void gn_thumbnails_free(gn_thumbnails *thumbnails); // Accepts NULL.

// Takes a thumbnail of a face or of a face's mask, if the run has a report that may show it. May be
// called from many threads.
void gn_thumbnails_offer(gn_run *run, const gn_output *output, const gn_planes *planes);

// Adds the cards to a page, in at most `max_bytes`. `last_report` is its text, or "".
bool gn_add_cards(GString *page, gn_run *run, const gn_overview *overview, const char *last_report,
                  size_t max_bytes, gn_error *err);
