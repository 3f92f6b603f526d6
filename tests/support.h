// What every C test includes first.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>
#include <gnomon/base.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

// Ends the test unless `call` succeeds. Needs a `gn_error err` in scope.
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if (!(call)) {                                                                             \
            fail_msg("%s: %s", #call, err.message);                                                \
            abort(); /* Not reached, which the analyser cannot know. */                            \
        }                                                                                          \
    } while (0)

// Ends the test unless `call` fails with a message that contains `text`.
#define assert_refused(call, text)                                                                 \
    do {                                                                                           \
        assert_false(call);                                                                        \
        if (!strstr(err.message, text))                                                            \
            fail_msg("'%s' lacks '%s'", err.message, text);                                        \
    } while (0)

// The path of a file under GNOMON_TEST_DATA, to g_free(). Skips the test if there is none.
static inline char *test_data(const char *name)
{
    const char *root = g_getenv("GNOMON_TEST_DATA");
    if (!root)
        skip();
    return g_build_filename(root, name, NULL);
}
