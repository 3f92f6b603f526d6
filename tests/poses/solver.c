#include "support.h"

#include <math.h>
#include <stdatomic.h>

#include "poses/street.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_scene, gn_scene_clear)

static const street_params plain = {.seed = 1};

static gn_solver_params params_of(const film *f, int workers)
{
    return (gn_solver_params){(const gn_solver_frame *)f->frames->data, f->frames->len, workers};
}

static gn_scene solve(const film *f)
{
    gn_error err;
    gn_scene scene;
    const gn_solver_params params = params_of(f, 3);
    assert_ok(gn_solve(&params, &scene, &err));
    assert_int_equal(scene.frame_count, f->truths->len);
    return scene;
}

static void assert_right(const film *f, const gn_scene *scene, size_t posed)
{
    assert_int_equal(gn_scene_assess(scene).posed, posed);
    assert_true(worst_distance_error(f, scene) < 0.002);
    assert_true(worst_turn_error(f, scene) < 0.05);
}

// Stills that weave down the street.
static void walk(film *f, const street_params *place, double from, double step, int count)
{
    for (int i = 0; i < count; i++)
        film_shoot(f, place, 0.3 * sin(from + i * step), from + i * step, NAN, false);
}

TEST(a_walk_is_found_whatever_is_carried)
{
    for (unsigned seed = 0; seed < 2; seed++) {
        g_auto(film) f = film_start(seed);
        walk(&f, &(street_params){seed + 5, .carried = seed}, 0, 0.7, 10);
        g_auto(gn_scene) scene = solve(&f);
        const gn_assessment assessment = gn_scene_assess(&scene);
        assert_right(&f, &scene, 10);
        assert_int_equal(assessment.verdict, GN_VERDICT_GOOD);
        assert_true(assessment.error_degrees > 0.02 && assessment.error_degrees < 0.04);
        assert_true(scene.point_count > 300);
        assert_memory_equal(scene.points[0].colour, ((uint8_t[]){200, 100, 50}), 3);
    }
}

TEST(any_number_of_workers_gives_the_same_bytes)
{
    g_auto(film) f = film_start(1);
    walk(&f, &plain, 0, 1, 8);
    walk(&f, &plain, 7, -1, 8);
    gn_error err;
    g_auto(gn_scene) many = solve(&f), one;
    const gn_solver_params params = params_of(&f, 1);
    assert_ok(gn_solve(&params, &one, &err));
    assert_right(&f, &one, 16);
    assert_int_equal(one.observation_count, many.observation_count);
    for (size_t i = 0; i < one.frame_count; i++) {
        assert_memory_equal(one.poses[i].rotation, many.poses[i].rotation, sizeof(double[9]));
        assert_memory_equal(one.poses[i].position, many.poses[i].position, sizeof(double[3]));
    }
    for (size_t i = 0; i < one.point_count; i++)
        assert_memory_equal(one.points[i].position, many.points[i].position, sizeof(double[3]));
}

TEST(the_way_back_shares_points_with_the_way_out)
{
    g_auto(film) f = film_start(2);
    walk(&f, &plain, 0, 1.5, 14);
    walk(&f, &plain, 18.5, -1.5, 13);
    g_auto(gn_scene) scene = solve(&f);
    assert_right(&f, &scene, 27);
    int shared = 0;
    for (const gn_point *p = scene.points; p < scene.points + scene.point_count; p++)
        shared += scene.observations[p->first].frame < 2 &&
                  scene.observations[p->first + p->count - 1].frame > 24;
    assert_true(shared > 100);
}

TEST(pauses_and_dark_frames_cost_no_other_frame)
{
    g_auto(film) f = film_start(3);
    walk(&f, &plain, 0, 0, 3);
    walk(&f, &plain, 0.6, 0.6, 4);
    walk(&f, NULL, 3, 0.6, 2);
    walk(&f, &plain, 4.2, 0.6, 3);
    walk(&f, &plain, 6, 0, 4);
    g_auto(gn_scene) scene = solve(&f);
    assert_right(&f, &scene, 14);
    assert_int_equal(scene.poses[7].loss, GN_LOST_DARK);
    assert_int_equal(scene.poses[8].loss, GN_LOST_DARK);
    assert_int_equal(gn_scene_assess(&scene).verdict, GN_VERDICT_PARTIAL);
}

TEST(a_camera_that_only_turns_fails)
{
    for (int count = 0; count <= 9; count += count < 2 ? 1 : 7) {
        g_auto(film) f = film_start(4);
        walk(&f, &(street_params){.seed = 1, .carried = true}, 0, 0, count);
        g_auto(gn_scene) scene = solve(&f);
        assert_int_equal(gn_scene_assess(&scene).verdict, GN_VERDICT_FAILED);
        assert_int_equal(scene.point_count, 0);
        for (int i = 0; count > 1 && i < count; i++)
            assert_int_equal(scene.poses[i].loss, GN_LOST_STILL);
    }
}

TEST(two_walks_are_one_model_only_in_one_place)
{
    for (unsigned seed = 1; seed <= 2; seed++) {
        g_auto(film) f = film_start(5);
        walk(&f, &plain, 0, 0.8, 8);
        f.walk++;
        walk(&f, &(street_params){seed}, 8, -1.1, 5);
        g_auto(gn_scene) scene = solve(&f);
        assert_right(&f, &scene, seed == 1 ? 13 : 8);
        assert_int_equal(scene.poses[12].loss, seed == 1 ? GN_POSED : GN_LOST_APART);
    }
}

TEST(a_cut_is_bridged_where_its_sides_overlap)
{
    g_auto(film) f = film_start(10);
    for (int i = 0; i < 20; i++)
        film_shoot(&f, &plain, 0.3 * sin(i / 4.0), 0.3 * i + (i < 10 ? 0 : 3), i / 4.0, false);
    g_auto(gn_scene) scene = solve(&f);
    assert_right(&f, &scene, 20);
}

// From pick to pick, a point's twin looks more like it than it does itself.
TEST(repeats_do_not_fold_the_path)
{
    for (int bridges = 0; bridges <= 2; bridges += 2) {
        g_auto(film) f = film_start(6);
        for (int i = 0; i < 16 * (1 + bridges); i++) {
            const double time = i / (1.0 + bridges);
            film_shoot(&f, &(street_params){3, .period = 2}, 0.3 * sin(time), 1.3 * time,
                       bridges ? time : NAN, i % (1 + bridges));
        }
        g_auto(gn_scene) scene = solve(&f);
        assert_right(&f, &scene, 16);
    }
}

static bool counts_down(void *polls)
{
    return --*(atomic_int *)polls < 0;
}

TEST(a_cancel_at_any_step_leaves_nothing)
{
    g_auto(film) f = film_start(7);
    walk(&f, &plain, 0, 1, 4);
    atomic_int polls = INT_MAX;
    gn_solver_params params = params_of(&f, 2);
    params.monitor = &(gn_monitor){.cancelled = counts_down, .user = &polls};
    gn_error err;
    gn_scene scene;
    assert_ok(gn_solve(&params, &scene, &err));
    gn_scene_clear(&scene);
    const int all = INT_MAX - polls;
    for (int allowed = 0; allowed < all - 2; allowed += 1 + all / 12) {
        polls = allowed;
        assert_false(gn_solve(&params, &scene, &err));
        assert_int_equal(err.status, GN_ERROR_CANCELLED);
        assert_null(scene.poses);
    }
}

TEST(bad_input_is_refused)
{
    g_auto(film) f = film_start(8);
    walk(&f, &plain, 0, 1, 3);
    gn_error err;
    gn_scene scene;
    gn_solver_params params = params_of(&f, 1);
    g_array_index(f.frames, gn_solver_frame, 2).size--;
    assert_refused(gn_solve(&params, &scene, &err), "frame 2");
    params.count = GN_MAX_SOLVED_FRAMES + 1;
    assert_refused(gn_solve(&params, &scene, &err), "too many");
}

// Sixteen frames, a second apart.
static gn_scene scene_to_prune(film *f, gn_moment moments[16])
{
    walk(f, &plain, 0, 0.7, 16);
    for (int i = 0; i < 16; i++)
        moments[i] = (gn_moment){0, i};
    return solve(f);
}

static void shift_frames(gn_scene *scene, int first, int end)
{
    for (int k = 0; k < 3; k++) {
        const double shift = 6 * (scene->poses[0].position[k] - scene->poses[1].position[k]);
        for (int i = first; i < end; i++)
            scene->poses[i].position[k] += shift;
    }
}

TEST(another_solvers_jumps_and_folds_are_pruned)
{
    static const struct {
        int first, end;
    } moved[] = {{16, 16}, {7, 8}, {11, 16}};
    for (size_t m = 0; m < G_N_ELEMENTS(moved); m++) {
        g_auto(film) f = film_start(9);
        gn_moment moments[16];
        gn_error err;
        g_auto(gn_scene) scene = scene_to_prune(&f, moments);
        shift_frames(&scene, moved[m].first, moved[m].end);
        assert_ok(gn_scene_prune(&scene, moments, 2, NULL, &err));
        for (int i = 0; i < 16; i++)
            assert_int_equal(scene.poses[i].loss,
                             i >= moved[m].first && i < moved[m].end ? GN_LOST_JUMP : GN_POSED);
        for (size_t i = 0; i < scene.observation_count; i++)
            assert_int_equal(scene.poses[scene.observations[i].frame].loss, GN_POSED);
    }
}

// The frames after 10 share points with no other before them, which leaves their scale open.
TEST(a_part_on_a_hinge_is_weak)
{
    g_auto(film) f = film_start(9);
    gn_moment moments[16];
    gn_error err;
    g_auto(gn_scene) scene = scene_to_prune(&f, moments);
    uint32_t kept = 0;
    for (gn_point *p = scene.points; p < scene.points + scene.point_count; p++) {
        const gn_observation *all = scene.observations + p->first;
        const bool is_late = all[p->count / 2].frame > 10;
        p->first = kept;
        for (uint32_t i = 0; i < p->count; i++)
            if (all[i].frame == 10 || is_late == (all[i].frame > 10))
                scene.observations[kept++] = all[i];
        p->count = kept - p->first;
    }
    scene.observation_count = kept;
    assert_ok(gn_scene_prune(&scene, moments, 2, NULL, &err));
    for (int i = 0; i < 16; i++)
        assert_int_equal(scene.poses[i].loss, i > 10 ? GN_LOST_WEAK : GN_POSED);

    scene.observations[3].frame = 16;
    assert_refused(gn_scene_prune(&scene, moments, 2, NULL, &err), "observation 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_is_found_whatever_is_carried),
        cmocka_unit_test(any_number_of_workers_gives_the_same_bytes),
        cmocka_unit_test(the_way_back_shares_points_with_the_way_out),
        cmocka_unit_test(pauses_and_dark_frames_cost_no_other_frame),
        cmocka_unit_test(a_camera_that_only_turns_fails),
        cmocka_unit_test(two_walks_are_one_model_only_in_one_place),
        cmocka_unit_test(a_cut_is_bridged_where_its_sides_overlap),
        cmocka_unit_test(repeats_do_not_fold_the_path),
        cmocka_unit_test(a_cancel_at_any_step_leaves_nothing),
        cmocka_unit_test(bad_input_is_refused),
        cmocka_unit_test(another_solvers_jumps_and_folds_are_pruned),
        cmocka_unit_test(a_part_on_a_hinge_is_weak),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
