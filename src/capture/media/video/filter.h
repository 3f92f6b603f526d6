// libavfilter, which is loaded only when it is first used.
#pragma once

#include <gnomon/base.h>

// Runs colours through a chain of filters, in place. They are planes of red, green and blue, one
// after the other.
bool gn_filter_colours(const char *filters, float *colours, int width, int height, gn_error *err);

// Any text as the value of a filter's option, to g_free().
char *gn_filter_quote(const char *text);
