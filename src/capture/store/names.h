// The names of a project's files, and tables of them. Strings are released with g_free().
#pragma once

#include "base/lists.h"

// Valid UTF-8 without spaces, which would split a line of COLMAP's text files.
char *gn_safe_name(const char *name);

// The safe form of a path's last part, without its extension.
char *gn_safe_stem(const char *path);

// A safe name that is short enough for suffixes to be added to it.
char *gn_short_name(const char *name);

// The extension that we write for an image file of this name, such as "jpg", or NULL if it is none
// that a frame may have. Static.
const char *gn_frame_extension(const char *path);

// The first of STEM, STEM-2, STEM-3 and so on, with `suffix` after it, that is not taken.
typedef bool gn_name_test(void *context, const char *name);
char *gn_free_name(const char *stem, const char *suffix, gn_name_test *is_taken, void *context);

// A set of strings that it owns.
GHashTable *gn_string_set(void);
void gn_set_add(GHashTable *set, const char *string); // Copies it.

// A table of lists of strings, which owns both the keys and the strings.
GHashTable *gn_string_lists(void);
void gn_string_lists_add(GHashTable *lists, const char *key, const char *string);

// The stem of the image that a mask is for, from "STEM.png" or "STEM.jpg.png", or NULL.
char *gn_mask_stem(const char *name);
