// Regions against brute force, on random masks.
#include "support.h"

#include <math.h>

#include "capture/outputs/region.h"
#include "capture/stages/masks/classes.h"

enum { WIDTH = 48, HEIGHT = 24, TRIALS = 30 };

static uint8_t *pixel(const gn_image *mask, int x, int y)
{
    return (uint8_t *)gn_image_row(mask, y) + x;
}

static gn_image random_mask(GRand *random, int width, int height, double excluded)
{
    gn_error err;
    gn_image mask;
    assert_ok(gn_mask_blank(&mask, width, height, &err));
    for (int i = 0; i < width * height; i++)
        *pixel(&mask, i % width, i / width) = g_rand_double(random) < excluded ? 0 : 255;
    return mask;
}

static double distance(bool spherical, int x0, int y0, int x1, int y1)
{
    if (!spherical)
        return hypot(x1 - x0, y1 - y0);
    const double step = M_PI / HEIGHT, a = (y0 + 0.5) * step, b = (y1 + 0.5) * step;
    const double haversine =
        pow(sin((a - b) / 2), 2) + sin(a) * sin(b) * pow(sin((x0 - x1) * step / 2), 2);
    return 2 * asin(sqrt(fmin(haversine, 1))) / step;
}

static double distance_to_excluded(const gn_image *mask, bool spherical, int x, int y)
{
    double least = INFINITY;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        if (!*pixel(mask, i % WIDTH, i / WIDTH))
            least = fmin(least, distance(spherical, x, y, i % WIDTH, i / WIDTH));
    return least;
}

// Paint spreads from a pixel's whole square, whose corners are 0.71 from its centre.
TEST(paint_reaches_as_far_as_asked)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        const bool spherical = trial % 2;
        const double reach = g_rand_double_range(random, 0.1, 9);
        g_auto(gn_image) mask = random_mask(random, WIDTH, HEIGHT, 0.004);
        g_auto(gn_image) grown = random_mask(random, WIDTH, HEIGHT, 0);
        g_auto(gn_region) region = gn_region_of(&mask, spherical);
        gn_region_paint(&region, (gn_brush){0, spherical ? reach * M_PI / HEIGHT : reach}, &grown);
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            const double away = distance_to_excluded(&mask, spherical, i % WIDTH, i / WIDTH);
            assert_true(*pixel(&grown, i % WIDTH, i / WIDTH) ? away > reach : away < reach + 0.71);
        }
    }
}

TEST(paint_resizes_by_the_nearest_pixel)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < TRIALS; trial++) {
        const int width = g_rand_int_range(random, 1, 60), height = g_rand_int_range(random, 1, 40);
        // With odd sides, no centre falls on an edge between its pixels.
        g_auto(gn_image) mask = random_mask(random, 23, 11, 0.5);
        g_auto(gn_image) resized = random_mask(random, width, height, 0);
        g_auto(gn_region) region = gn_region_of(&mask, trial % 2), copy = {0};
        g_autoptr(json_t) json = gn_region_to_json(&region);
        assert_true(gn_region_from_json(&copy, json, NULL));
        gn_region_paint(&copy, (gn_brush){0}, &resized);
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                assert_int_equal(
                    *pixel(&resized, x, y),
                    *pixel(&mask, (2 * x + 1) * 23 / (2 * width), (2 * y + 1) * 11 / (2 * height)));
    }
}

// Marks an island, and returns its share of the sphere.
static double flood(const gn_image *mask, int x, int y)
{
    x = (x + WIDTH) % WIDTH;
    if (y < 0 || y >= HEIGHT || *pixel(mask, x, y) != 255)
        return 0;
    *pixel(mask, x, y) = 1;
    return (cos(y * M_PI / HEIGHT) - cos((y + 1) * M_PI / HEIGHT)) / 2 / WIDTH +
           flood(mask, x - 1, y) + flood(mask, x + 1, y) + flood(mask, x, y - 1) +
           flood(mask, x, y + 1);
}

TEST(only_small_islands_are_filled)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GRand) twin = g_rand_copy(random);
        g_auto(gn_image) mask = random_mask(random, WIDTH, HEIGHT, 0.45);
        g_auto(gn_image) filled = random_mask(twin, WIDTH, HEIGHT, 0.45);
        g_auto(gn_region) region = gn_region_of(&mask, true);
        gn_mask_fill_holes(&filled, 0.01);
        double kept = 0;
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            const double share = flood(&mask, i % WIDTH, i / WIDTH);
            assert_true(fabs(flood(&filled, i % WIDTH, i / WIDTH) - (share < 0.01 ? 0 : share)) <
                        1e-9);
            kept += share;
        }
        assert_true(fabs(gn_region_share(&region) + kept - 1) < 1e-9);
    }
}

TEST(class_names_are_read_as_python_prints_them)
{
    g_autoptr(GPtrArray) names = gn_class_names("{0: 'a, b', 2: \"it's\", 3: 'x\\'y\"'}");
    assert_int_equal(names->len, 4);
    assert_string_equal(names->pdata[0], "a, b");
    assert_null(names->pdata[1]);
    assert_string_equal(names->pdata[2], "it's");
    assert_string_equal(names->pdata[3], "x'y\"");
    g_autoptr(GPtrArray) cut = gn_class_names("{0: 'a', 1: 'b");
    assert_int_equal(cut->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paint_reaches_as_far_as_asked),
        cmocka_unit_test(paint_resizes_by_the_nearest_pixel),
        cmocka_unit_test(only_small_islands_are_filled),
        cmocka_unit_test(class_names_are_read_as_python_prints_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
