#include "support.h"

#include <gnomon/options.h>
#include <math.h>

#include "base/file.h"

static const gn_option_group group = {
    "Test",
    (const gn_option[]){
        {"count", GN_OPTION_INT, "N", "30", "", 1, 100},
        {"limit", GN_OPTION_REAL, "X"},
        {"mode", GN_OPTION_CHOICE, "chunk|spread", "chunk"},
        {"input", GN_OPTION_FILE, "FILE", .flags = GN_OPTION_REPEATS},
        {0},
    },
};

static gn_options *create(void)
{
    return gn_options_create((const gn_option_group *[]){&group, NULL});
}

TEST(values_replace_defaults_and_lists_grow)
{
    gn_error err;
    gn_options *options = create();
    assert_int_equal(gn_options_int(options, "count"), 30);
    assert_false(gn_options_given(options, "count"));
    assert_true(isnan(gn_options_real(options, "limit")));
    assert_ok(gn_options_set(options, "count", "7", &err));
    assert_ok(gn_options_set(options, "count", "8", &err));
    assert_ok(gn_options_set(options, "mode", "Spread", &err));
    assert_ok(gn_options_set(options, "input", "a", &err));
    assert_ok(gn_options_set(options, "input", "b", &err));
    assert_int_equal(gn_options_int(options, "count"), 8);
    assert_int_equal(gn_options_choice(options, "mode"), 1);
    assert_true(g_strv_equal(gn_options_list(options, "input"), (const char *[]){"a", "b", NULL}));
    gn_options_free(options);
}

TEST(wrong_values_name_the_option)
{
    gn_error err;
    gn_options *options = create();
    assert_refused(gn_options_set(options, "count", "0", &err), "--count must be from 1 to 100");
    assert_refused(gn_options_set(options, "count", "1.5", &err), "whole number");
    assert_refused(gn_options_set(options, "count", "off", &err), "whole number");
    assert_refused(gn_options_set(options, "limit", "1,5", &err), "--limit");
    assert_refused(gn_options_set(options, "limit", "nan", &err), "--limit");
    assert_refused(gn_options_set(options, "mode", "chun", &err), "chunk|spread");
    assert_refused(gn_options_set(options, "colour", "1", &err), "unknown option");
    gn_options_free(options);
}

TEST(natural_order_is_total)
{
    const char *names[] = {"", "a", "a0", "a01", "a1", "a1b", "A2", "a2", "a10", "a010x", "b"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(names); k++)
            assert_int_equal(gn_natural_compare(names[i], names[k]) < 0, i < k);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_replace_defaults_and_lists_grow),
        cmocka_unit_test(wrong_values_name_the_option),
        cmocka_unit_test(natural_order_is_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
