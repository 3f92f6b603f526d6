// Scores as CSV, with a row for each frame.
#pragma once

#include "capture/media/scoring/scorer.h"

// The text, the same in every locale.
GString *gn_scores_format(const gn_score *scores, size_t count);

// Reads that, also as a spreadsheet saves it: with semicolons or tabs, decimal commas, quotes,
// rows above the header, and rows and columns added or in another order. Returns the gn_score of
// each row, by frame. Errors start with `name` and the line.
GArray *gn_scores_parse(const char *text, const char *name, gn_error *err);
