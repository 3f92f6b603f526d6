// Bounds against rendered pixels. GNOMON_TEST_ROUNDS tries more random programs, and
// GNOMON_SHADER_CORPUS names a folder of real ones.
#include <math.h>

#include "programs.h"

static gn_shader_bounds bound(const fixture *f, gn_shader_bounds_params params)
{
    gn_error err;
    gn_shader_bounds bounds;
    assert_ok(gn_shader_bound(f->state, &params, &bounds, &err));
    return bounds;
}

static bool encloses(const gn_shader_bounds *b, const gn_shader_pixel *pixel, bool exactly)
{
    bool ok = exactly ? b->may_discard == pixel->discarded : b->may_discard || !pixel->discarded;
    for (int c = 0; c < 4 && !pixel->discarded; c++) {
        float value = pixel->color[c];
        ok &= isnan(value) ? b->may_be_nan[c] : b->min[c] <= value && value <= b->max[c];
        if (exactly)
            ok &=
                isnan(value) ? b->min[c] > b->max[c] : b->min[c] == b->max[c] && !b->may_be_nan[c];
    }
    return ok;
}

// Tries the corners of a random region, and points within it.
static bool region_is_sound(const fixture *f, GRand *random, int width, int height, int round)
{
    int side = (int[]){1, 2, 3, 8, 8, 24}[round % 6];
    int x = g_rand_int_range(random, 0, width - side),
        y = g_rand_int_range(random, 0, height - side);
    double time = g_rand_double_range(random, 0, 3),
           span = side == 1 || round % 2 ? 0 : pow(10, -(round % 5));
    gn_shader_range range = {"iTime", time, time + span};
    gn_shader_bounds b;
    gn_error err;
    if (!gn_shader_bound(
            f->state,
            &(gn_shader_bounds_params){x, y, x + side, y + side, &range, 1, round < 6 ? 1 : 21}, &b,
            &err)) {
        print_message("refused: %s\n", err.message);
        return true;
    }
    for (int i = 0; i < MIN(side * side, 16); i++) {
        gn_shader_run_params at = {
            x + (i < 4 ? i % 2 * (side - 1) : g_rand_int_range(random, 0, side)),
            y + (i < 4 ? i / 2 * (side - 1) : g_rand_int_range(random, 0, side)),
            .executor = GN_SHADER_INTERPRETER};
        gn_shader_pixel pixel;
        gn_shader_set_time(f->state, time + span * (i % 3 < 2 ? i % 3 : g_rand_double(random)), 0,
                           0);
        if (gn_shader_run(f->state, &at, &pixel, NULL) && !encloses(&b, &pixel, side == 1)) {
            for (int c = 0; c < 4; c++)
                print_error("pixel %d,%d of %dx%d at %d,%d: %.9g in %.9g to %.9g, NaN %d\n", at.x,
                            at.y, side, side, x, y, pixel.color[c], b.min[c], b.max[c],
                            b.may_be_nan[c]);
            return false;
        }
    }
    return true;
}

TEST(random_programs_stay_within_their_bounds)
{
    const char *rounds = g_getenv("GNOMON_TEST_ROUNDS");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (long seed = 0; seed < (rounds ? strtol(rounds, NULL, 10) : 60); seed++) {
        g_autofree char *source = walk_program(&(walk){seed, .wild = seed % 4});
        g_auto(fixture) f = fixture_open(source, 32, 32);
        fixture_bind_noise(&f, seed % 3, seed / 3 % 3);
        for (int round = 0; round < 10; round++)
            if (!region_is_sound(&f, random, 32, 32, round))
                fail_msg("seed %ld, round %d:\n%s", seed, round, source);
    }
}

typedef struct tally {
    int finite, tight;
} tally;

static void count_tile(const fixture *f, int x, int y, int boxes, tally *t)
{
    gn_shader_bounds b;
    bool finite = gn_shader_bound(
        f->state, &(gn_shader_bounds_params){x, y, x + 8, y + 8, .boxes = boxes}, &b, NULL);
    bool tight = finite;
    for (int c = 0; c < 3 && finite; c++) {
        finite &= isfinite(b.min[c]) && isfinite(b.max[c]);
        tight &= finite && fminf(b.max[c], 1) - fmaxf(b.min[c], 0) < 1;
    }
    t->finite += finite;
    t->tight += tight;
}

TEST(real_shaders_stay_within_their_bounds)
{
    const char *folder = g_getenv("GNOMON_SHADER_CORPUS");
    g_autoptr(GDir) dir = folder ? g_dir_open(folder, 0, NULL) : NULL;
    if (!dir)
        skip();
    int count = 0, unsound = 0;
    tally one_box = {0}, by_default = {0};
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(name));
        g_auto(fixture) f = {gn_shader_compile(&(gn_shader_params){.path = path}, NULL)};
        if (!f.shader)
            continue;
        f.state = gn_shader_state_create(f.shader);
        fixture_bind_noise(&f, GN_SHADER_LINEAR, GN_SHADER_REPEAT);
        if (!gn_shader_run(f.state, NULL, &(gn_shader_pixel){0}, NULL))
            continue;
        int x = 8 * g_rand_int_range(random, 0, 80), y = 8 * g_rand_int_range(random, 0, 45);
        count++;
        count_tile(&f, x, y, 1, &one_box);
        count_tile(&f, x, y, 0, &by_default);
        for (int round = 0; round < 6; round++)
            if (!region_is_sound(&f, random, 640, 360, round))
                print_error("%s is unsound (%d)\n", path, ++unsound);
    }
    print_message("%d shaders on an 8x8 tile. As one box: %d finite, %d tighter than 0 to 1. By "
                  "default: %d and %d.\n",
                  count, one_box.finite, one_box.tight, by_default.finite, by_default.tight);
    assert_int_equal(unsound, 0);
}

// As one box over a picture of 32x32.
static gn_shader_bounds check_red(const char *source, float low, float high)
{
    g_auto(fixture) f = fixture_open(source, 32, 32);
    gn_shader_bounds b = bound(&f, (gn_shader_bounds_params){.boxes = 1});
    if (b.min[0] != low || b.max[0] != high)
        fail_msg("%s: %.9g to %.9g", source, b.min[0], b.max[0]);
    return b;
}

TEST(undecided_branches_are_joined)
{
    check_red(SHADERTOY("float x; if (p.x < 9.) x = 1.; else x = 2.; o = vec4(x);"), 1, 2);
    check_red(SHADERTOY("o = vec4(p.x < 9. && p.y < 0. ? 1. : 2.);"), 2, 2);
    check_red(SHADERTOY("o = vec4(!(p.x < 9. || p.y > 0.) ? 1. : 2.);"), 2, 2);
    check_red(SHADERTOY("o = vec4(5); if (p.x < 9.) return; o -= 1.;"), 4, 5);
    check_red(SHADERTOY("o = vec4(0); for (int i = 0; i < 10; i++) { if (p.x < 9.) continue;"
                        "o += 1.; if (p.y < 9.) break; }"),
              0, 10);
    check_red(SHADERTOY("o = vec4(p.x < 4. ? p.x : 4.);"), 0.5f, 4);
    assert_true(check_red(SHADERTOY("o = vec4(3); if (p.x < 9.) { o = vec4(7); discard; }"), 3, 3)
                    .may_discard);
    assert_false(check_red(SHADERTOY("o = vec4(3); if (p.x < 0.) discard;"), 3, 3).may_discard);
}

TEST(an_arm_assumes_its_condition)
{
    assert_false(
        check_red(SHADERTOY("float x = p.x - 15.5; o = vec4(x >= 0. ? sqrt(x) : -1.);"), -1, 4)
            .may_be_nan[0]);
    check_red(SHADERTOY("float x = p.x; if (x < 3. || x > 9.) discard; o = vec4(x);"), 3, 9);
    check_red(
        SHADERTOY("float x = p.x, y = 0.; if (x > 9.) y = sqrt(x - 9.); o = vec4(x + 0. * y);"),
        0.5f, 31.5f);
    check_red(SHADERTOY("float t = 0.; for (int i = 0; i < 200; i++) { float d = abs(p.x - t) - 1.;"
                        "if (d < .5 || t > 20.) break; t += d; } o = vec4(t);"),
              0, 771.5f);
}

TEST(common_idioms_keep_their_ranges)
{
    check_red(SHADERTOY("o = vec4(smoothstep(4., 9., p.x));"), 0, 1);
    check_red(SHADERTOY("o = vec4(mix(fract(p.x), fract(p.y), fract(p.x * p.y)));"), 0, 1);
    check_red(SHADERTOY("o = vec4(pow(.5 + .5 * sin(p.x), 2.2));"), 0, 1);
    check_red(SHADERTOY("o = vec4(mod(p.x, 4.));"), 0, 4);
    check_red(SHADERTOY("o = vec4((p.x - 16.) * (p.x - 16.));"), 0, 15.5f * 15.5f);
    check_red(SHADERTOY("o = vec4(uint(p.x) * 2654435769u >> 24);"), 0, 255);
    assert_true(check_red(SHADERTOY("o = vec4(sqrt(p.x - 15.5));"), 0, 4).may_be_nan[0]);
}

TEST(undecided_loops_end)
{
    check_red(SHADERTOY("float t = 0.; while (t < 9.) t += p.x - p.x + 1.; o = vec4(t);"), 9, 41);
    check_red(SHADERTOY("float t = 0.; while (p.x - p.x > 0.) while (p.y - p.y > 0.)"
                        "while (sin(p.x) > sin(p.x) + .5) t++; o = vec4(t);"),
              0, INFINITY);
    check_red(SHADERTOY("float a[2] = float[](0., 0.); int i = iFrame;"
                        "while (p.x - p.x > 0.) a[i] += 1.; o = vec4(a[i]);"),
              0, INFINITY);
    g_auto(fixture) f = fixture_open(SHADERTOY("while (p.x > 0.) o += 1.;"), 32, 32);
    gn_error err;
    assert_refused(gn_shader_bound(f.state, &(gn_shader_bounds_params){.boxes = 1},
                                   &(gn_shader_bounds){0}, &err),
                   "runs past the limit");
}

static void answer_a_half(G_GNUC_UNUSED void *user, G_GNUC_UNUSED const gn_shader_lookup *lookup,
                          float rgba[4])
{
    rgba[0] = 0.5f;
}

TEST(a_callback_is_exact_for_a_point_and_otherwise_unknown)
{
    g_auto(fixture) f = fixture_open(SHADERTOY("o = texture(iChannel0, p);"), 32, 32);
    gn_error err;
    gn_shader_bounds b;
    assert_refused(gn_shader_bound(f.state, NULL, &b, &err), "iChannel0");
    assert_ok(
        gn_shader_bind(f.state, "iChannel0", &(gn_shader_texture){.sample = answer_a_half}, &err));
    assert_true(bound(&f, (gn_shader_bounds_params){3, 3, 4, 4}).max[0] == 0.5f);
    b = bound(&f, (gn_shader_bounds_params){.boxes = 1});
    assert_true(b.max[0] == INFINITY && b.may_be_nan[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_stay_within_their_bounds),
        cmocka_unit_test(real_shaders_stay_within_their_bounds),
        cmocka_unit_test(undecided_branches_are_joined),
        cmocka_unit_test(an_arm_assumes_its_condition),
        cmocka_unit_test(common_idioms_keep_their_ranges),
        cmocka_unit_test(undecided_loops_end),
        cmocka_unit_test(a_callback_is_exact_for_a_point_and_otherwise_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
