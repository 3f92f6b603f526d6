// The classes that a model tells apart.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

enum { GN_MAX_CLASSES = 1 << 16 };

// The names by number, from the text of a Python dict such as "{0: 'person', 1: 'cat'}". Numbers
// that it leaves out have NULL. Empty if `text` is NULL or no such dict.
GPtrArray *gn_class_names(const char *text);

// Sets `wanted` for each class in a list, with commas, of names and of numbers below `count`.
bool gn_classes_pick(const GPtrArray *names, const char *list, int count, bool *wanted,
                     gn_error *err);
