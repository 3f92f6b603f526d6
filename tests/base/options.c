#include "support.h"

#include <gnomon/options.h>
#include <math.h>

#include "base/file.h"

typedef struct values {
    int count;
    bool has_count;
    double limit, turn[3];
    enum { CHUNK, SPREAD } mode;
    const char *const *inputs;
} values;

#define TO(member) .to = GN_MEMBER(values, member)

static const gn_option_group group = {
    "Test",
    (const gn_option[]){
        {"count", GN_OPTION_INT, "N", "30", "", 1, 100, TO(count),
         .given = GN_MEMBER(values, has_count)},
        {"limit", GN_OPTION_REAL, "X", TO(limit)},
        {"turn", GN_OPTION_TEXT, "YAW,PITCH[,ROLL]", "1,2", .numbers = {2, 3}, TO(turn)},
        {"mode", GN_OPTION_CHOICE, "chunk|spread", "chunk", TO(mode)},
        {"input", GN_OPTION_FILE, "FILE", .flags = GN_OPTION_REPEATS, TO(inputs)},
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

TEST(a_struct_gets_defaults_and_then_values)
{
    values v;
    gn_options_fill(NULL, &group, &v);
    assert_true(v.count == 30 && !v.has_count && isnan(v.limit) && v.mode == CHUNK && !*v.inputs);
    assert_true(v.turn[0] == 1 && v.turn[1] == 2 && isnan(v.turn[2]));

    gn_error err;
    gn_options *options = create();
    assert_ok(gn_options_set(options, "count", "7", &err));
    assert_ok(gn_options_set(options, "limit", "-0.5", &err));
    assert_ok(gn_options_set(options, "turn", "4, 5,6e1", &err));
    assert_ok(gn_options_set(options, "mode", "spread", &err));
    assert_ok(gn_options_set(options, "input", "a", &err));
    gn_options_fill(options, &group, &v);
    assert_true(v.count == 7 && v.has_count && v.limit == -0.5 && v.mode == SPREAD);
    assert_true(v.turn[0] == 4 && v.turn[1] == 5 && v.turn[2] == 60);
    assert_true(g_strv_equal(v.inputs, (const char *[]){"a", NULL}));
    gn_options_free(options);
}

TEST(mentions_are_found_and_other_quotes_are_not)
{
    gn_mention m;
    assert_true(gn_mention_find("option 'My file', option 'a-b=' or option 'c=d-e'.", &m));
    assert_true(g_str_equal(m.name, "a-b") && m.has_value && !*m.value);
    assert_true(gn_mention_find(m.end, &m));
    assert_true(g_str_equal(m.name, "c") && g_str_equal(m.value, "d-e") && g_str_equal(m.end, "."));
    assert_false(gn_mention_find("option '', option 'cut", &m));
}

TEST(wrong_values_name_the_option)
{
    gn_error err;
    gn_options *options = create();
    assert_refused(gn_options_set(options, "count", "0", &err),
                   "option 'count' must be from 1 to 100");
    assert_refused(gn_options_set(options, "count", "1.5", &err), "whole number");
    assert_refused(gn_options_set(options, "count", "off", &err), "whole number");
    assert_refused(gn_options_set(options, "limit", "1,5", &err), "option 'limit'");
    assert_refused(gn_options_set(options, "limit", "nan", &err), "option 'limit'");
    for (const char **text = (const char *[]){"", "1", "1,2,3,4", "1,x", "1,,2", "1,inf", NULL};
         *text; text++)
        assert_refused(gn_options_set(options, "turn", *text, &err), "YAW,PITCH[,ROLL]");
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
        cmocka_unit_test(a_struct_gets_defaults_and_then_values),
        cmocka_unit_test(mentions_are_found_and_other_quotes_are_not),
        cmocka_unit_test(wrong_values_name_the_option),
        cmocka_unit_test(natural_order_is_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
