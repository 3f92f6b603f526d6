// Colouring, and the display histogram.
#include "fixture.h"

// In gray, a pixel's code value is its index.
static void assert_gray(const gn_axis *axis, double value, const gn_rgba *pixel)
{
    if (!isfinite(value)) {
        assert_memory_equal(pixel, &gn_colormap_palette(GN_COLORMAP_GRAY)->nonfinite, 4);
        return;
    }
    const steps allowed = allowed_steps(axis, 255, value);
    assert_in_range(pixel->red, allowed.least, allowed.most);
    assert_true(pixel->green == pixel->red && pixel->blue == pixel->red && pixel->alpha == 255);
}

static void check_colors_after_limits(fixture *f, gn_sample_type type, gn_scale scale)
{
    enum { ROWS = 9, COLUMNS = 301, STRIDE = COLUMNS + 2 };
    g_autofree void *data = random_samples(f->rng, type, (size_t)ROWS * COLUMNS);
    const gn_stats_request request =
        new_request(f, place_samples(f, type, data, ROWS, COLUMNS), scale);
    const gn_coloring coloring = {scale, .limits_at = request.limits};
    const gn_address out = new_buffer(f, sizeof(gn_rgba[ROWS][STRIDE]), GN_MEMORY_HOST);
    gn_error err;
    gn_summary summary;
    assert_ok(gn_commands_reset(f->commands, &err) &&
              gn_stats_encode(f->stats, f->commands, &request, 1, &err) &&
              gn_stats_encode_colors(f->stats, f->commands, &request.samples, &coloring, out,
                                     sizeof(gn_rgba[STRIDE]), &err) &&
              gn_commands_run(f->commands, &err) && gn_stats_read(&request, &summary, &err));

    const gn_axis axis = {type, scale, summary.limits};
    const gn_rgba(*pixels)[STRIDE] = gn_address_data(out);
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t column = 0; column < COLUMNS; column++)
            assert_gray(&axis, get_sample(type, data, row * COLUMNS + column),
                        &pixels[row][column]);
        assert_int_equal(pixels[row][COLUMNS].alpha, 0xa5);
    }
}

STATS_TEST(colours_follow_the_limits_in_the_same_list)
{
    for (gn_sample_type type = 0; type <= last_type(f); type++)
        for (int i = 0; i < 6; i++) {
            f->device->max_binding = i < 4 ? f->max_binding : 1000;
            check_colors_after_limits(f, type, i % scales_to_try(type));
        }
}

static void assert_colors(fixture *f, gn_sample_type type, gn_coloring coloring,
                          const double values[5], const int indices[5])
{
    double data[5];
    for (size_t i = 0; i < 5; i++)
        set_sample(type, data, i, values[i]);
    const gn_image image = {1, 5, 1, type, gn_sample_size(type), data};
    const gn_palette *palette = gn_colormap_palette(coloring.colormap);
    gn_image colored;
    gn_error err;
    assert_ok(gn_stats_colorize(f->stats, &image, &coloring, &colored, &err));
    for (int i = 0; i < 5; i++)
        assert_memory_equal(gn_image_row(&colored, i),
                            indices[i] < 0 ? coloring.nonfinite : &palette->colors[indices[i]], 4);
    gn_image_free(&colored);
}

STATS_TEST(a_users_limits_colour_an_image)
{
    const double values[] = {1, 10, 15, 20, 90};
    for (gn_sample_type type = 0; type <= GN_F64; type++) {
        assert_colors(f, type, (gn_coloring){0, GN_COLORMAP_TURBO, {10, 20}}, values,
                      (int[]){0, 0, 127, 255, 255});
        assert_colors(f, type, (gn_coloring){0, GN_COLORMAP_RDBU, {15, 15}}, values,
                      (int[]){0, 0, 128, 255, 255});
    }
    assert_colors(
        f, GN_F32, (gn_coloring){.limits = {0, 1e-40}, .nonfinite = &(gn_rgba){1, 2, 3, 0}},
        (double[]){-FLT_MAX, 0.5e-40, FLT_MAX, NAN, -INFINITY}, (int[]){0, 127, 255, -1, -1});
}

STATS_TEST(bad_colourings_are_refused)
{
    const gn_samples samples = {new_buffer(f, 256, GN_MEMORY_HOST), GN_U8, 4, 4};
    const gn_address out = gn_address_plus(samples.at, 16);
#define REFUSED(text, pixels, stride, ...)                                                         \
    assert_refused(gn_stats_encode_colors(f->stats, f->commands, &samples,                         \
                                          &(gn_coloring){__VA_ARGS__}, pixels, stride, &err),      \
                   text)
    REFUSED("must increase", out, 0, .limits = {5.1, 5.2});
    REFUSED("finite", out, 0, .limits = {0, INFINITY});
    REFUSED("colormap", out, 0, .colormap = GN_COLORMAP_COUNT);
    REFUSED("overlaps", samples.at, 0, .limits = {0, 9});
    REFUSED("overlaps", out, 0, .limits_at = out);
    REFUSED("too short", out, 80, .limits = {0, 9});
    REFUSED("stride", out, 18, .limits = {0, 9});
    assert_refused(gn_stats_encode_display(f->stats, f->commands, &samples, 3, out, &err), "whole");
    assert_refused(gn_stats_encode_display(f->stats, f->commands, &samples, 4, out, &err), "short");
}

static gn_display_histogram count_display(const gn_image *image)
{
    gn_display_histogram want = {0};
    for (int y = 0; y < image->height; y++)
        for (size_t x = 0; x < (size_t)image->width; x++) {
            const uint8_t *p = (const uint8_t *)gn_image_row(image, y) + x * image->channels;
            want.red[p[0]]++;
            want.green[p[1]]++;
            want.blue[p[2]]++;
            want.luma[(int)(0.2126 * p[0] + 0.7152 * p[1] + 0.0722 * p[2] + 0.5 + 1e-9)]++;
            want.clipped += p[0] == 255 || p[1] == 255 || p[2] == 255;
            want.black += !p[0] || !p[1] || !p[2];
        }
    return want;
}

STATS_TEST(display_histograms_match_a_plain_count)
{
    enum { HEIGHT = 301, STRIDE = 2011 };
    g_autofree uint8_t *data = g_malloc((size_t)HEIGHT * STRIDE);
    for (size_t i = 0; i < (size_t)HEIGHT * STRIDE; i++)
        data[i] = (uint8_t)g_rand_int(f->rng);
    for (int i = 0; i < 4; i++) {
        const gn_image image = {499, i < 2 ? HEIGHT : 5, 3 + i % 2, GN_U8, STRIDE, data};
        const gn_display_histogram want = count_display(&image);
        gn_display_histogram got;
        f->device->max_binding = i < 2 ? f->max_binding : 1000;
        assert_ok(gn_stats_display(f->stats, &image, &got, &err));
        assert_memory_equal(&got, &want, sizeof want);
    }
}

const struct CMUnitTest render_tests[] = {
    cmocka_unit_test(colours_follow_the_limits_in_the_same_list),
    cmocka_unit_test(a_users_limits_colour_an_image),
    cmocka_unit_test(bad_colourings_are_refused),
    cmocka_unit_test(display_histograms_match_a_plain_count),
    {0},
};
