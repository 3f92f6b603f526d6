// What the reading of TIFF pages and of their OME description share.
#pragma once

#include "stack/stack.h"

static inline gn_directory *gn_directory_at(const gn_stack *stack, size_t index)
{
    return &g_array_index(stack->directories, gn_directory, index);
}

// Whether two pages can belong to one series.
bool gn_tiff_pages_alike(const gn_tiff_page *a, const gn_tiff_page *b);

// A series of pages like that one. Add the axes that its pages span, then those of a page.
gn_series *gn_tiff_add_series(gn_stack *stack, size_t directory);
void gn_tiff_add_page_axes(gn_series *series, const gn_tiff_page *page);
gn_part *gn_tiff_add_page(gn_stack *stack, gn_series *series, size_t directory);

// Adds the series that an OME description has for the first pages, and returns how many pages those
// are. 0, with nothing changed, if it does not describe them.
size_t gn_ome_arrange(gn_stack *stack, const char *xml);
