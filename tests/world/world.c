// Scenes are made in true axes, disguised by a random similarity, and must come back.
#include <glib/gstdio.h>
#include <gnomon/world.h>

#include "poses/geometry.h"
#include "support.h"

enum { FRAMES = 50, POINTS_EACH = 60 };

#define HEIGHT 1.7

static double gauss(GRand *r)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(r)));
    return radius * cos(g_rand_double_range(r, 0, 2 * M_PI));
}

static vec3 gauss3(GRand *r)
{
    const double x = gauss(r), y = gauss(r);
    return (vec3){x, y, gauss(r)};
}

static similarity disguise(gn_scene *scene, GRand *r)
{
    const vec3 a = gauss3(r), b = gauss3(r);
    similarity s = {.rotation = basis_of(a, b), .shift = gauss3(r)};
    s.scale = exp(2 * gauss(r));
    for (size_t i = 0; i < scene->frame_count; i++) {
        const camera before = camera_of(&scene->poses[i]), after = map_camera(&s, &before);
        camera_store(&scene->poses[i], &after);
    }
    for (size_t i = 0; i < scene->point_count; i++)
        vec_store(scene->points[i].position, map_point(&s, vec_of(scene->points[i].position)));
    return s;
}

static gn_world_params knowing_up(const similarity *s)
{
    gn_world_params params = {0};
    vec_store(params.up.down, times(&s->rotation, (vec3){0, 1, 0}));
    return params;
}

// A level camera on a gentle arc. Of the points, a third are on the floor, a third on tables, and
// the rest anywhere, even below the floor. Without a floor, all are overhead.
static gn_scene stroll(GRand *r, double metres, double slope, bool floor)
{
    gn_scene scene = {FRAMES, FRAMES * POINTS_EACH, FRAMES * POINTS_EACH};
    assert_true(gn_scene_alloc(&scene, NULL));
    for (int i = 0; i < FRAMES; i++) {
        const double angle = 0.5 * i / (FRAMES - 1), z = 2 * metres * sin(angle);
        const camera c = {rotation_by((vec3){0, -angle, 0}),
                          {2 * metres * (1 - cos(angle)), slope * z, z}};
        camera_store(&scene.poses[i], &c);
        for (int k = 0, n = i * POINTS_EACH; k < POINTS_EACH; k++, n++) {
            const vec3 d = scaled(gauss3(r), 1.2);
            const double below = !floor       ? -1
                                 : k % 3 == 0 ? g_rand_double_range(r, -1.5, 2)
                                 : k % 3 == 1 ? HEIGHT + 0.01 * d.y
                                              : HEIGHT - 0.75;
            scene.points[n] = (gn_point){.first = n, .count = 1};
            scene.observations[n].frame = i;
            vec_store(scene.points[n].position,
                      add(c.position, (vec3){d.x, below + slope * d.z, d.z}));
        }
    }
    return scene;
}

static gn_world world_of(const gn_scene *scene, const gn_world_params *params)
{
    gn_world world;
    assert_true(gn_world_find(scene, params, &world, NULL));
    return world;
}

TEST(height_gives_the_scale)
{
    for (int seed = 0; seed < 12; seed++) {
        g_autoptr(GRand) r = g_rand_new_with_seed(seed);
        const bool floor = seed % 4 != 0;
        gn_scene scene = stroll(r, 30, seed % 2 * 0.1, floor);
        const similarity s = disguise(&scene, r);
        gn_world_params params = knowing_up(&s);
        params.camera_height = HEIGHT;
        const gn_world world = world_of(&scene, &params);
        assert_int_equal(world.scale_source, floor ? GN_SCALE_CAMERA_HEIGHT : GN_SCALE_NONE);
        assert_true(!floor || fabs(world.scale * s.scale - 1) < 0.01);
        gn_scene_clear(&scene);
    }
}

TEST(rough_ground_gives_a_rough_scale)
{
    g_autoptr(GRand) r = g_rand_new_with_seed(1);
    gn_scene scene = stroll(r, 30, 0, true);
    for (size_t i = 0; i < scene.point_count; i++)
        scene.points[i].position[1] = i % 4 ? -1 : HEIGHT + 0.17 * gauss(r);
    const gn_world world = world_of(&scene, &(gn_world_params){.camera_height = HEIGHT});
    assert_true(world.scale_source == GN_SCALE_CAMERA_HEIGHT && world.rough_floor);
    assert_true(fabs(world.scale - 1) < 0.05);
    gn_scene_clear(&scene);
}

TEST(a_distance_restores_the_scene)
{
    g_autoptr(GRand) r = g_rand_new_with_seed(1);
    gn_scene scene = stroll(r, 30, 0.1, true);
    const camera last = camera_of(&scene.poses[FRAMES - 1]);
    const vec3 point = vec_of(scene.points[7].position);
    const similarity s = disguise(&scene, r);
    gn_world_params params = knowing_up(&s);
    params.distance = length(last.position);
    assert_int_equal(world_of(&scene, &params).scale_source, GN_SCALE_NONE); // One frame twice.
    params.distance_frames[1] = FRAMES - 1;
    params.camera_height = 100;
    const gn_world world = world_of(&scene, &params);
    gn_world_apply(&world, &scene);
    const camera found = camera_of(&scene.poses[FRAMES - 1]);
    assert_true(distance(found.position, last.position) < 1e-9);
    assert_true(distance(found.rotation.row[0], last.rotation.row[0]) < 1e-9);
    assert_true(distance(vec_of(scene.points[7].position), point) < 1e-9);
    assert_true(fabs(world.camera_height - HEIGHT) < 0.02);
    gn_scene_clear(&scene);
}

typedef enum fault { NONE, STALE, ZEROS, JUMP, SHORT, FROZEN, INDOORS, DRIFT, FAULTS } fault;

// At 60° north, across the date line. A degree there is 111,412 m by 55,800 m.
static void receive(const gn_scene *scene, fault f, GRand *r, gn_fix fixes[FRAMES])
{
    vec3 drift = {0};
    for (int i = 0; i < FRAMES; i++) {
        vec3 p = add(vec_of(scene->poses[i].position), scaled(gauss3(r), f == INDOORS ? 12 : 1));
        drift = add(drift, scaled(gauss3(r), 2));
        p = f == DRIFT ? drift : p;
        p.z += f == JUMP && i % 25 < 8 ? 50000 : 0;
        fixes[i] = (gn_fix){60 + p.z / 111412, remainder(179.9999 + p.x / 55800, 360)};
        if (i > 0 && (f == FROZEN || (f == STALE && i % 25 < 14)))
            fixes[i] = fixes[i - 1];
        if (f == ZEROS && i % 3)
            fixes[i] = i % 3 == 1 ? (gn_fix){0, 0} : (gn_fix){NAN, NAN};
    }
}

TEST(only_a_sound_track_gives_scale_and_north)
{
    enum { TRIALS = 40 };
    for (fault f = 0; f < FAULTS; f++) {
        int used = 0, right = 0;
        for (int seed = 0; seed < TRIALS; seed++) {
            g_autoptr(GRand) r = g_rand_new_with_seed(seed);
            gn_scene scene = stroll(r, f == SHORT ? 8 : 50, 0, true);
            const vec3 end = vec_of(scene.poses[FRAMES - 1].position);
            gn_fix fixes[FRAMES];
            receive(&scene, f, r, fixes);
            scene.poses[0].rotation[2][0] = 1; // So that north is not where it looks.
            const similarity s = disguise(&scene, r);
            gn_world_params params = knowing_up(&s);
            params.fixes = fixes;
            const gn_world world = world_of(&scene, &params);
            gn_world_apply(&world, &scene);
            assert_int_equal(world.points_north, world.scale_source == GN_SCALE_GPS);
            used += world.points_north;
            right += world.points_north && fabs(world.scale * s.scale - 1) < 0.03 &&
                     distance(vec_of(scene.poses[FRAMES - 1].position), end) < 3;
            gn_scene_clear(&scene);
        }
        assert_true(f >= SHORT ? used == 0 : right >= (f == NONE ? 0.97 : 0.8) * TRIALS);
    }
}

// Films a walk into a folder, and returns its true poses and its pictures' paths.
static gn_scene film(const char *folder, const char *options, GPtrArray *paths)
{
    g_autofree char *command =
        g_strdup_printf("'%s/demo-walk' --out '%s' --frames 5 --width 640 --length 12 %s",
                        g_getenv("GNOMON_BUILD"), folder, options);
    g_autofree char *said = NULL, *text = NULL, *csv = g_build_filename(folder, "truth.csv", NULL);
    assert_true(g_spawn_command_line_sync(command, &said, NULL, NULL, NULL));
    assert_true(g_file_get_contents(csv, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
    gn_scene scene = {.frame_count = g_strv_length(lines) - 1};
    assert_true(gn_scene_alloc(&scene, NULL));
    for (size_t i = 0; i < scene.frame_count; i++) {
        g_auto(GStrv) cells = g_strsplit(lines[i + 1], ",", 0);
        double v[9];
        for (int k = 0; k < 9; k++)
            v[k] = g_ascii_strtod(cells[k], NULL);
        camera_store(&scene.poses[i],
                     &(camera){rotation_by(scaled(vec_of(v + 6), 2 / v[5])), vec_of(v + 1)});
        g_ptr_array_add(paths, g_build_filename(folder, "images", cells[12], NULL));
    }
    return scene;
}

TEST(verticals_give_up)
{
    static const char *const walks[] = {
        "--seed 1 --place corridor --route line --tilt 90",
        "--seed 2 --place street --tilt 170",
        "--seed 3 --place office --tilt 35",
    };
    g_autoptr(GRand) r = g_rand_new_with_seed(1);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(walks); i++) {
        g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
        gn_scene scene = film(folder, walks[i], paths);
        const similarity s = disguise(&scene, r);
        gn_up_params params = {.paths = (const char *const *)paths->pdata};
        gn_up up, alone;
        assert_true(gn_up_find(&scene, &params, &up, NULL));
        assert_int_equal(up.source, GN_UP_VERTICALS);
        assert_true(distance(vec_of(up.down), vec_of(knowing_up(&s).up.down)) < 0.5 * GN_DEGREE);
        params.workers = 1;
        assert_true(gn_up_find(&scene, &params, &alone, NULL));
        assert_memory_equal(up.down, alone.down, sizeof up.down);

        gn_error err;
        g_remove(paths->pdata[2]);
        assert_refused(gn_up_find(&scene, &params, &up, &err), params.paths[2]);
        gn_scene_clear(&scene);
    }
    g_spawn_sync(NULL, (char *[]){"rm", "-r", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 NULL, NULL, NULL, NULL);
}

TEST(without_edges_up_is_the_footage_or_a_guess)
{
    g_autoptr(GRand) r = g_rand_new_with_seed(1);
    for (int sways = 0; sways < 2; sways++) {
        gn_scene scene = stroll(r, 30, 0, true);
        for (int i = 0; sways && i < FRAMES; i++) {
            camera c = camera_of(&scene.poses[i]);
            c = camera_moved(&c, add((vec3){0.3, 0, 0}, scaled(gauss3(r), 0.05)), (vec3){0});
            camera_store(&scene.poses[i], &c);
        }
        const similarity s = disguise(&scene, r);
        gn_up up;
        assert_true(gn_up_find(&scene, &(gn_up_params){0}, &up, NULL));
        assert_int_equal(up.source, sways ? GN_UP_GUESS : GN_UP_LEVEL_FOOTAGE);
        assert_true(distance(vec_of(up.down), vec_of(knowing_up(&s).up.down)) <
                    (sways ? 3 : 0.01) * GN_DEGREE);
        gn_scene_clear(&scene);
    }
}

TEST(a_scene_without_poses_stays_as_it_is)
{
    for (size_t frames = 0; frames < 2; frames++) {
        const gn_scene scene = {.frame_count = frames, .poses = &(gn_pose){.loss = GN_LOST_DARK}};
        gn_world_params params = {.distance = 1, .camera_height = 1, .fixes = &(gn_fix){1, 1}};
        assert_true(gn_up_find(&scene, &(gn_up_params){0}, &params.up, NULL));
        const gn_world world = world_of(&scene, &params);
        assert_true(params.up.source == GN_UP_GUESS && world.scale == 1);
        assert_true(world.rotation[0][0] == 1 && world.rotation[1][1] == 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(height_gives_the_scale),
        cmocka_unit_test(rough_ground_gives_a_rough_scale),
        cmocka_unit_test(a_distance_restores_the_scene),
        cmocka_unit_test(only_a_sound_track_gives_scale_and_north),
        cmocka_unit_test(verticals_give_up),
        cmocka_unit_test(without_edges_up_is_the_footage_or_a_guess),
        cmocka_unit_test(a_scene_without_poses_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
