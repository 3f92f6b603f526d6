#include "support.h"

#include <glib.h>
#include <math.h>

#include "capture/cloud.h"

enum { WIDTH = 64, HEIGHT = 48, RED = 0xF84040, GREEN = 0x40FC40 };

// A red point lies 1 above a green one. Only the second pose sees the third point.
static gn_pose poses[] = {{.position = {1e6, 0, 0}}, {.position = {1e6 + 1, 0, 1}}};
static gn_observation observations[] = {{.frame = 0}, {.frame = 0}, {.frame = 1}};
static gn_point points[] = {
    {{1e6 + 2, -1, 1}, 0, 1, {255, 0, 0}},
    {{1e6 + 2, 0, 1}, 1, 1, {0, 255, 0}},
    {{1e6 - 2, 0, -1}, 2, 1, {0, 255, 0}},
    {{1e30, NAN, -1e30}},
};
static const gn_scene scene = {2, 4, 3, poses, points, observations};

static uint32_t colour_at(orbit view, int selected, int right, int down)
{
    gn_error err;
    gn_scene finite = scene;
    finite.point_count--;
    cloud *c = cloud_create(&finite, &err);
    gn_image picture = {WIDTH, HEIGHT};
    assert_ok(cloud_draw(c, &view, selected, &picture, &err));
    const uint8_t *p =
        (uint8_t *)gn_image_row(&picture, HEIGHT / 2 + down) + 4 * (WIDTH / 2 + right);
    const uint32_t colour = p[0] << 16 | p[1] << 8 | p[2];
    gn_image_free(&picture);
    cloud_unref(c);
    return colour;
}

TEST(up_is_up_and_the_nearer_point_hides_the_other)
{
    const orbit side = {0, 0, {1e6, 0, 0}, 10}, above = {0, M_PI_2, {1e6, 0, 0}, 10};
    const orbit below = {0, -M_PI_2, {1e6, 0, 0}, 10};
    assert_int_equal(colour_at(side, -1, 19, -11), RED);
    assert_int_equal(colour_at(side, -1, 19, -1), GREEN);
    assert_int_equal(colour_at(side, -1, 19, 9), CLOUD_BACKGROUND);
    assert_int_equal(colour_at(above, -1, 19, -11), RED); // Forward is up, as on a map.
    assert_int_equal(colour_at(below, -1, 19, 9), GREEN);
}

TEST(only_the_selected_poses_points_are_marked)
{
    const orbit side = {0, 0, {1e6, 0, 0}, 10};
    assert_int_equal(colour_at(side, 1, -21, -1), CLOUD_SEEN);
    assert_int_equal(colour_at(side, 1, 19, -1), GREEN);
    assert_int_equal(colour_at(side, 0, 19, -1), CLOUD_SEEN);
}

TEST(a_fit_holds_the_path_and_any_view_can_be_drawn)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gn_error err;
    gn_scene finite = scene;
    finite.point_count--;
    cloud *tame = cloud_create(&finite, &err), *wild = cloud_create(&scene, &err);
    for (int round = 0; round < 50; round++) {
        orbit view = {g_rand_double_range(random, -7, 7), g_rand_double_range(random, -1.5, 1.5)};
        cloud_fit(tame, &view, WIDTH, HEIGHT);
        for (size_t i = 0; i < G_N_ELEMENTS(poses); i++) {
            double shown[3];
            orbit_project(&view, poses[i].position, shown);
            assert_true(fabs(shown[0]) < WIDTH / 2.0 && fabs(shown[1]) < HEIGHT / 2.0);
        }
        view.zoom = exp(g_rand_double_range(random, -30, 30));
        gn_image picture = {g_rand_int_range(random, 1, WIDTH), g_rand_int_range(random, 1, 9)};
        assert_ok(cloud_draw(wild, &view, round % 3 - 1, &picture, &err));
        gn_image_free(&picture);
    }
    cloud_unref(tame);
    cloud_unref(wild);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(up_is_up_and_the_nearer_point_hides_the_other),
        cmocka_unit_test(only_the_selected_poses_points_are_marked),
        cmocka_unit_test(a_fit_holds_the_path_and_any_view_can_be_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
