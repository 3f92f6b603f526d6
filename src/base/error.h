// Filling in a gn_error. The gn_fail forms are false, so that a failure is one statement.
#pragma once

#include "base/export.h"

// How errors, logs and notes name an option, or an option with one of its fixed words. A front end
// puts its own flag or label there; see gn_mention_find().
#define GN_OPT(name)           "option '" name "'"
#define GN_OPT_IS(name, value) "option '" name "=" value "'"

GN_SHARED void gn_error_set(gn_error *err, gn_status status, const char *format, ...)
    GN_PRINTF(3, 4);

// The message, then ": " and what errno says.
GN_SHARED void gn_error_set_errno(gn_error *err, const char *format, ...) GN_PRINTF(2, 3);

// Puts the text and ": " before the message that is there, unless that is a cancellation.
GN_SHARED void gn_error_prefix(gn_error *err, const char *format, ...) GN_PRINTF(2, 3);

// Keeps compilers from warning of an unused value where a gn_fail is a statement.
static inline bool gn_false(void)
{
    return false;
}

#define gn_fail(...)       (gn_error_set(__VA_ARGS__), gn_false())
#define gn_fail_errno(...) (gn_error_set_errno(__VA_ARGS__), gn_false())
#define gn_fail_in(...)    (gn_error_prefix(__VA_ARGS__), gn_false())
