// A raw file's report as text, JSON or CSV.
#pragma once

#include <gnomon/raw.h>

#include "files.h"

extern const char raw_csv_header[];

void raw_print_json(GString *text, const char *path, const gn_raw_report *report);
void raw_print_csv(GString *text, const char *path, const gn_raw_report *report);

// One file in full, with its histogram.
void raw_print_frame(GString *text, const char *path, const gn_raw_report *report);

// A row of the table for many files, or without a report its heading.
void raw_print_row(GString *text, const char *path, const gn_raw_report *report);
