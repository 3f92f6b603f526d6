// The masks' options.
#pragma once

#include <gnomon/capture.h>

typedef struct gn_mask_params {
    const char *model, *provider;
    const char *const *classes, *const *faces; // Empty unless set. Each item may list several.
    double confidence, overlap, dilation;
    int size, batch;
    enum { GN_MASK_SPHERE, GN_MASK_CUBEMAP, GN_MASK_EQUIRECT } projection;
    enum { GN_MASK_STANDARD, GN_MASK_DENSE, GN_MASK_FULL } views;
    enum { GN_CARRIED_AUTO, GN_CARRIED_OFF } carried;
    double nadir;
    const char *fixed, *shader;
    bool checks, blanks, previews;
} gn_mask_params;

#define GN_DEFAULT_CLASS   "person"
#define GN_PREVIEWS_FOLDER "mask_previews"

enum { GN_MASK_STRIDE = 32 }; // Of the network's coarsest grid.
