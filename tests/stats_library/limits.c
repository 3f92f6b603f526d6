// Windows, limits and the axis, which the host works out.
#include "oracle.h"

static void assert_near(double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance))
        fail_msg("got %.17g, not %.17g", got, want);
}

TEST(fractions_are_clamped)
{
    assert_interval(gn_fractions_clamp(NULL), 0.01, 0.99);
    assert_interval(gn_fractions_clamp(&(gn_interval){-1, 2}), 0, 1);
    assert_interval(gn_fractions_clamp(&(gn_interval){0, 0}), 0, 0.001);
    assert_interval(gn_fractions_clamp(&(gn_interval){1, 0}), 0.999, 1);
    assert_interval(gn_fractions_clamp(&(gn_interval){0.5, 0.2}), 0.5, 0.5 + 0.001);
}

TEST(windows_come_from_running_totals)
{
    const gn_interval most = {0.05, 0.95};
    assert_interval(gn_bins_window((uint64_t[]){1, 8, 1}, 3, &most), 0, 0.5);
    assert_interval(gn_bins_window((uint64_t[]){0, 8, 0}, 3, &(gn_interval){0, 1}), 0, 1);
    assert_interval(gn_bins_window((uint64_t[]){0, 0, 0}, 3, &most), 0, 1);
    assert_interval(gn_bins_window((uint64_t[]){1, 1ull << 40, 1ull << 40}, 3, NULL), 0.5, 1);

    const double starts[] = {0, 0.495, 0.99};
    for (int bin = 0; bin < 3; bin++) {
        uint64_t bins[3] = {0};
        bins[bin] = 9;
        const gn_interval window = gn_bins_window(bins, 3, &most);
        assert_near(window.low, starts[bin], 1e-15);
        assert_near(window.high, starts[bin] + 0.01, 1e-15);
    }
}

TEST(shares_interpolate_within_a_bin)
{
    const uint64_t bins[] = {90, 0, 10};
    const double cases[][2] = {{-1, 0},     {0, 0}, {0.25, 0.45}, {0.5, 0.9},
                               {0.99, 0.9}, {1, 1}, {NAN, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_near(gn_bins_share(bins, 3, cases[i][0]), cases[i][1], 1e-15);
}

TEST(integer_limits_are_rounded_and_kept_apart)
{
    const gn_axis axis = {GN_U16, GN_SCALE_LINEAR, {0, 1000}};
    assert_interval(gn_window_to_limits(&axis, (gn_interval){0.1002, 0.1003}), 100, 101);
    assert_interval(gn_window_to_limits(&axis, (gn_interval){0.9998, 0.9999}), 999, 1000);
    assert_interval(gn_window_to_limits(&axis, (gn_interval){-3, 3}), 0, 1000);
    assert_interval(gn_limits_to_window(&axis, (gn_interval){250, 2000}), 0.25, 1);
    assert_interval(gn_window_to_limits(&(gn_axis){GN_U8, 0, {7, 7}}, (gn_interval){0, 1}), 7, 7);
    assert_interval(gn_window_to_limits(&(gn_axis){GN_F32, 0, {0, 2}}, (gn_interval){0.25, 0.625}),
                    0.5, 1.25);
}

TEST(values_and_positions_are_inverses)
{
    const gn_interval ranges[] = {
        {0, 7},          {-7, 7},           {-900, -2},  {1e7, 1e7 + 1},
        {1e-9, 3e-9},    {-1e-300, 1e-300}, {0, 1e-310}, {-DBL_MAX, DBL_MAX},
        {1e300, DBL_MAX}};
    for (size_t r = 0; r < G_N_ELEMENTS(ranges); r++)
        for (gn_scale scale = 0; scale <= GN_SCALE_SQRT; scale++) {
            const gn_axis axis = {GN_F64, scale, ranges[r]};
            const long double start = scaled(scale, ranges[r].low);
            const long double span = scaled(scale, ranges[r].high) - start;
            assert_interval(gn_window_to_limits(&axis, (gn_interval){0, 1}), ranges[r].low,
                            ranges[r].high);
            for (int i = 0; i <= 20; i++) {
                const double value = gn_axis_value(&axis, i / 20.0);
                assert_near((double)bent(scale, (scaled(scale, value) - start) / span), i / 20.0,
                            1e-8);
                assert_near(gn_axis_position(&axis, value), i / 20.0, 1e-8);
            }
        }
}

static gn_interval fitted(gn_sample_type type, double low, double high)
{
    gn_interval limits = {low, high};
    gn_error err;
    assert_ok(gn_limits_fit(type, &limits, &err));
    return limits;
}

TEST(a_users_limits_must_increase_in_the_type)
{
    assert_interval(fitted(GN_I8, -1000, 3.6), -128, 4);
    assert_interval(fitted(GN_U32, 0.4, 1e30), 0, UINT32_MAX);
    assert_interval(fitted(GN_F32, 0, 0.1), 0, 0.1f);
    assert_interval(fitted(GN_F16, 2047.6, 2051), 2048, 2052);
    assert_interval(fitted(GN_F64, 0, 1e-320), 0, 1e-320);
    for (uint16_t bits = 1; bits < 0x7c00; bits++)
        assert_interval(fitted(GN_F16, -half_value(bits), half_value(bits) * 1.0001),
                        -half_value(bits), half_value(bits));

    gn_error err;
    assert_refused(gn_limits_fit(GN_U8, &(gn_interval){100.2, 100.3}, &err), "increase");
    assert_refused(gn_limits_fit(GN_U8, &(gn_interval){300, 400}, &err), "increase");
    assert_refused(gn_limits_fit(GN_F32, &(gn_interval){1, 1 + 1e-10}, &err), "increase");
    assert_refused(gn_limits_fit(GN_F64, &(gn_interval){2, 1}, &err), "increase");
    assert_refused(gn_limits_fit(GN_F32, &(gn_interval){0, 1e39}, &err), "finite");
    assert_refused(gn_limits_fit(GN_F16, &(gn_interval){0, 70000}, &err), "finite");
    assert_refused(gn_limits_fit(GN_U8, &(gn_interval){NAN, 1}, &err), "finite");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fractions_are_clamped),
        cmocka_unit_test(windows_come_from_running_totals),
        cmocka_unit_test(shares_interpolate_within_a_bin),
        cmocka_unit_test(integer_limits_are_rounded_and_kept_apart),
        cmocka_unit_test(values_and_positions_are_inverses),
        cmocka_unit_test(a_users_limits_must_increase_in_the_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
