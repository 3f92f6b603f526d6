// Work that nobody waits for, because it only saves time later.
#pragma once

#include <glib.h>

#include "base/export.h"

typedef struct gn_background gn_background;

// Threads of its own start as they are needed, up to `threads`.
GN_SHARED gn_background *gn_background_create(int threads);

// The task gets a copy of the data, if it runs at all. Any thread may add one.
GN_SHARED void gn_background_add(gn_background *background, void (*task)(void *data),
                                 const void *data, size_t size);

// Drops the tasks that have not begun, and waits for the others. Accepts NULL.
GN_SHARED void gn_background_free(gn_background *background);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_background, gn_background_free)
