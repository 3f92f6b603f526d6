#include "support.h"

#include <glib.h>

#include "base/error.h"
#include "base/library.h"

static double (*cosine)(double);
static const gn_symbol symbols[] = {{"cos", &cosine}, {0}};
static int starts;

static bool fail_once(gn_error *err)
{
    return ++starts > 1 || gn_fail(err, GN_ERROR_DEVICE, "not yet");
}

TEST(the_first_file_that_opens_is_started_until_that_succeeds)
{
    static gn_library maths = {
        "maths", {"$ORIGIN/absent.so", "libm.so.6"}, .symbols = symbols, .start = fail_once};
    gn_error err;
    assert_refused(gn_library_load(&maths, &err), "not yet");
    assert_ok(gn_library_load(&maths, &err));
    assert_ok(gn_library_load(&maths, &err));
    assert_int_equal(starts, 2);
    assert_true(cosine(0) == 1);
}

TEST(a_failure_names_the_file_or_the_symbol)
{
    static const gn_symbol absent[] = {{"absent_function", &cosine}, {0}};
    static gn_library maths = {"maths", {"libm.so.6"}, "GNOMON_TEST_MATHS", absent};
    gn_error err;
    assert_refused(gn_library_load(&maths, &err), "absent_function");
    g_setenv("GNOMON_TEST_MATHS", "chosen.so", true);
    assert_refused(gn_library_load(&maths, &err), "cannot load maths: chosen.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_file_that_opens_is_started_until_that_succeeds),
        cmocka_unit_test(a_failure_names_the_file_or_the_symbol),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
