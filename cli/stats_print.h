// A stack's summary as text, JSON or CSV.
#pragma once

#include <gnomon/stack.h>

#include "files.h"

typedef struct stats_result {
    const char *path;
    const gn_stack_info *info;
    int64_t plane; // Or GN_ALL_PLANES.
    const gn_stack_summary *summary;
    gn_interval fractions;
    const gn_stack *stack;
    bool zscale; // The limits are not the percentiles.
} stats_result;

extern const char stats_csv_header[];

void stats_print(GString *text, cli_form form, const stats_result *result);
