// The names of a project's files. Results are released with g_free().
#pragma once

#include <glib.h>

// Valid UTF-8 without spaces, which would split a line of COLMAP's text files.
char *gn_safe_name(const char *name);

// The safe form of a path's last part, without its extension.
char *gn_safe_stem(const char *path);

// The extension that we write for an image file of this name, such as "jpg", or NULL if it is none
// that a frame may have. Static.
const char *gn_frame_extension(const char *path);

// The stem of the image that a mask is for, from "STEM.png" or "STEM.jpg.png", or NULL.
char *gn_mask_stem(const char *name);
