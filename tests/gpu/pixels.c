// Capture's shaders against its CPU kernels, which tests/capture/kernels.c holds to plain
// arithmetic.
#include "devices.h"

#include "capture/media/pixels/gpu.h"
#include "capture/media/pixels/pinhole.h"
#include "capture/media/pixels/table.h"
#include "capture/media/scoring/scorer.h"

static gn_machine machines[2]; // The CPU and the GPU.

static gn_image noise(GRand *random, int width, int height, int depth)
{
    gn_error err;
    gn_image image = {width + 3, height, 1, depth > 8 ? GN_U16 : GN_U8};
    assert_ok(gn_image_alloc(&image, &err));
    for (int i = 0; i < image.width * height; i++) {
        const int sample = g_rand_int_range(random, 0, 1 << depth);
        if (depth > 8)
            ((uint16_t *)image.data)[i] = sample;
        else
            ((uint8_t *)image.data)[i] = sample;
    }
    image.width = width;
    return image;
}

static gn_picture any_picture(GRand *random, int width, int height)
{
    gn_picture p = {.depth = (int[]){8, 8, 10, 12, 16}[g_rand_int_range(random, 0, 5)],
                    .matrix = g_rand_int_range(random, GN_MATRIX_RGB, GN_MATRIX_BT2020 + 1)};
    p.full_range = p.matrix == GN_MATRIX_RGB || g_rand_boolean(random);
    p.shift_x = p.matrix != GN_MATRIX_RGB && g_rand_boolean(random);
    p.shift_y = p.shift_x && g_rand_boolean(random);
    for (int i = 0; i < 3; i++) {
        const int x = i ? p.shift_x : 0, y = i ? p.shift_y : 0;
        p.planes[i] = noise(random, (width + x) >> x, (height + y) >> y, p.depth);
    }
    return p;
}

static void free_picture(gn_picture *picture)
{
    for (int i = 0; i < 3; i++)
        gn_image_free(&picture->planes[i]);
}

static void compare_and_clear(gn_planes *want, gn_planes *got)
{
    for (int i = 0; i < gn_plane_count(want); i++)
        assert_memory_equal(got->planes[i].data, want->planes[i].data,
                            want->planes[i].stride * want->planes[i].height);
    gn_planes_clear(want);
    gn_planes_clear(got);
}

enum { FRAMES = 3 };

static void compare_scores(const gn_picture *pictures, int tracks, int scale, bool transposed)
{
    gn_error err;
    const gn_footage footage = {.orientation.transposed = transposed};
    gn_score scores[2][FRAMES] = {0};
    gn_miniature thumbnails[2][FRAMES];
    for (int m = 0; m < 2; m++) {
        g_auto(gn_scorer) scorer = {&machines[m], scale};
        gn_scoring frames[FRAMES];
        for (int i = 0; i < FRAMES; i++)
            frames[i] = (gn_scoring){pictures + i * tracks, &scores[m][i], &thumbnails[m][i]};
        assert_ok(gn_scorer_measure(&scorer, &footage, frames, FRAMES, tracks, &err));
    }
    assert_memory_equal(scores[1], scores[0], sizeof scores[0]);
    assert_memory_equal(thumbnails[1], thumbnails[0], sizeof thumbnails[0]);
}

TEST(scores_are_alike)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 30; round++) {
        const int tracks = 1 + round % 2, width = g_rand_int_range(random, 1, 20 * round + 2);
        const int height = g_rand_int_range(random, 1, 10 * round + 2);
        gn_picture pictures[FRAMES * 2];
        for (int i = 0; i < FRAMES * tracks; i++) // The last frame changes size.
            pictures[i] = any_picture(random, width + (i / tracks == FRAMES - 1), height);
        compare_scores(pictures, tracks, round % 3 ? g_rand_int_range(random, 1, 100) : 0,
                       round % 5 == 0);
        for (int i = 0; i < FRAMES * tracks; i++)
            free_picture(&pictures[i]);
    }
}

TEST(sums_carry_past_32_bits)
{
    enum { SIZE = 400 };
    static uint8_t board[SIZE][SIZE];
    for (int i = 0; i < SIZE * SIZE; i++)
        board[i / SIZE][i % SIZE] = (i / SIZE + i % SIZE) % 2 * 255;
    const gn_image plane = {SIZE, SIZE, 1, GN_U8, SIZE, board};
    const gn_picture p = {{plane, plane, plane}, 8, .matrix = GN_MATRIX_BT709, .full_range = true};
    compare_scores((gn_picture[]){p, p, p}, 1, 0, false);
}

TEST(colours_and_faces_are_alike)
{
    gn_error err;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 1; round <= 30; round++) {
        gn_picture picture = any_picture(random, 7 * round, 1 + 3 * round);
        const gn_pinhole views[] = {{round * 33.0, 0, round, 1 + round},
                                    {180, round % 2 ? 90 : -90, 40, 2 * round}};
        gn_planes planes[2], faces[2][2], masks[2] = {{GN_SPACE_GREY}, {GN_SPACE_GREY}};
        for (int m = 0; m < 2; m++) {
            assert_ok(gn_planes_from_picture(&machines[m], &picture, round % 3, &planes[m], &err));
            assert_ok(gn_pinhole_views(&machines[m], &planes[m], views, 2, faces[m], &err));
            assert_ok(gn_pinhole_mask(&machines[m], planes[m].planes, &views[round % 2],
                                      masks[m].planes, &err));
        }
        compare_and_clear(&planes[0], &planes[1]);
        compare_and_clear(&masks[0], &masks[1]);
        for (int i = 0; i < 2; i++)
            compare_and_clear(&faces[0][i], &faces[1][i]);
        free_picture(&picture);
    }
}

static int run_on(const gn_device_info *info)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_are_alike),
        cmocka_unit_test(sums_carry_past_32_bits),
        cmocka_unit_test(colours_and_faces_are_alike),
    };
    for (int m = 0; m < 2; m++)
        machines[m] = (gn_machine){gn_isa_best(), 2, gn_table_cache_create()};
    print_message("On %s\n", info->name);
    const int failed =
        !gn_gpu_open(info->id, &machines[1].gpu, NULL) || cmocka_run_group_tests(tests, NULL, NULL);
    for (int m = 0; m < 2; m++)
        gn_table_cache_free(machines[m].tables);
    gn_gpu_close(machines[1].gpu);
    return failed;
}

int main(void)
{
    ask_for_validation();
    gn_device_info all[16];
    const size_t count = gn_device_list(all, G_N_ELEMENTS(all));
    int failed = 0;
    for (size_t i = 1; i < count; i++)
        failed |= all[i].lacks ? 0 : run_on(&all[i]);
    if (count == 1)
        report_absent("vulkan");
    return failed;
}
