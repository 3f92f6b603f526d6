// Shared libraries that are loaded on first use, because they are optional or slow to load.
#pragma once

#include <stdatomic.h>

#include "base/export.h"

typedef struct gn_symbol {
    const char *name; // NULL ends a list.
    void *pointer;    // The address of the function pointer to set.
} gn_symbol;

// Define one statically. A library is never unloaded, since it may leave threads behind.
typedef struct gn_library {
    const char *title;    // For errors, such as "Cairo".
    const char *files[4]; // Tried in order. "$ORIGIN/" is the folder of the code that defines this.
    const char *variable; // Optional. If this environment variable is set, it names the only file.
    const gn_symbol *symbols;
    bool (*start)(
        gn_error *err); // Optional. Runs once the symbols are set; loads no other library.
    atomic_bool loaded;
} gn_library;

// Loads the library, unless that has been done. Any thread may call it. The error is
// GN_ERROR_UNSUPPORTED, "cannot load TITLE: CAUSE", or that of `start`.
GN_SHARED bool gn_library_load(gn_library *library, gn_error *err);
