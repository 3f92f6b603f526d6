// The report's pictures: for a sample of the frames, a card of the faces with their masks. One
// whose files have not changed is taken from the last report.
#pragma once

#include <gnomon/overview.h>

#include "capture/run/stage.h"

// Adds the cards to a page, in at most `max_bytes`. `last_report` is its text, or "".
bool gn_add_cards(GString *page, gn_context *ctx, const gn_overview *overview,
                  const char *last_report, size_t max_bytes, gn_error *err);
