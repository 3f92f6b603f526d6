// Simple properties of an XMP packet. An edit splices the text instead of writing it anew, so that
// all else stays byte for byte: what other programs keep there, comments and layout too.
#pragma once

#include <glib.h>

#include "base/export.h"

typedef struct gn_xmp_name {
    const char *space;
    const char *prefix; // Used unless the file binds the namespace to another prefix.
    const char *name;
} gn_xmp_name;

// Gives the value, or "" if there is none, to g_free(). NULL if the text is no XMP.
GN_SHARED char *gn_xmp_get(const GString *xmp, gn_xmp_name property, gn_error *err);

// `value` is plain ASCII without markup. NULL removes the property.
GN_SHARED bool gn_xmp_set(GString *xmp, gn_xmp_name property, const char *value, gn_error *err);
