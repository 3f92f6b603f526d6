#include <math.h>

#include "programs.h"
#include "shader/state.h"

#define assert_near(got, want, tolerance)                                                          \
    do {                                                                                           \
        if (!(fabs((double)(got) - (want)) <= (tolerance)))                                        \
            fail_msg("%s is %.9g, not %.9g", #got, (double)(got), (double)(want));                 \
    } while (0)

typedef float slopes[4];

static slopes *gradient_at(const fixture *f, int x, int y, gn_shader_pixel *pixel)
{
    gn_error err;
    slopes *gradient = g_new(slopes, f->literals.count + 1);
    assert_ok(gn_shader_gradient(f->state, &f->literals, x, y, pixel, gradient, &err));
    return gradient;
}

static int compare_with_differences(const fixture *f, walk w, slopes *gradient, const char *source)
{
    const double step = 1e-6;
    int steep = 0;
    for (size_t i = 0; i < f->literals.count; i++) {
        walk ends[2] = {w, w};
        for (int end = 0; end < 2; end++) {
            ends[end].nudged = (int)i + 1;
            ends[end].nudge = end ? step : -step;
            g_free(walk_program(&ends[end]));
        }
        for (int c = 0; c < 4; c++) {
            double want = (ends[1].color[c] - ends[0].color[c]) / (2 * step);
            if (!(fabs(gradient[i][c] - want) <= 1e-5 + 2e-4 * fabs(want)))
                fail_msg("%s\nat %g,%g literal %zu, channel %d: %g, not %g", source, w.x, w.y, i, c,
                         gradient[i][c], want);
            steep += fabs(want) > 1e-3;
        }
    }
    return steep;
}

TEST(gradients_match_central_differences)
{
    int steep = 0;
    for (unsigned seed = 0; seed < 300; seed++) {
        walk w = {seed, .x = seed * 7 % 32 + 0.5, .y = seed * 11 % 32 + 0.5};
        g_autofree char *source = walk_program(&w);
        g_auto(fixture) f = fixture_open(source, 32, 32);
        gn_shader_pixel pixel;
        g_autofree slopes *gradient = gradient_at(&f, (int)w.x, (int)w.y, &pixel);
        fixture_render(&f);
        assert_memory_equal(pixel.color, fixture_pixel(&f, (int)w.x, (int)w.y), sizeof pixel.color);
        steep += w.margin > 1e-4 ? compare_with_differences(&f, w, gradient, source) : 0;
    }
    assert_in_range(steep, 500, INT_MAX);
}

static double loss_of(fixture *f, const gn_image *target, int workers, float edges,
                      double *gradient)
{
    gn_error err;
    gn_shader_loss *loss = gn_shader_loss_create(
        f->state, &f->literals, &(gn_shader_fit_params){target, .workers = workers}, &err);
    assert_ok(loss);
    g_autofree float *values = g_new(float, f->literals.count + 1);
    for (size_t i = 0; i < f->literals.count; i++)
        values[i] = f->literals.items[i].value;
    double value;
    assert_ok(gn_shader_loss_at(loss, values, edges, &value, gradient, &err));
    gn_shader_loss_free(loss);
    return value;
}

static float blackness[64 * 64 * 3];

static gn_image black(int width, int height)
{
    return (gn_image){width, height, 3, GN_F32, sizeof(float) * 3 * width, blackness};
}

// A whole block, whose lanes part ways, must give what each pixel gives alone.
static void check_against_single_pixels(fixture *f, int width, int height)
{
    const size_t count = f->literals.count;
    const double samples = 3.0 * width * height;
    gn_image target = black(width, height), map = {0};
    g_autofree double *got = g_new(double, count), *want = g_new0(double, 2 * count);
    double loss = loss_of(f, &target, 2, 0, got), want_loss = 0;
    gn_error err;
    assert_ok(gn_shader_influence(f->state, &f->literals.items[count / 2], NULL, &map, &err));
    for (int at = 0; at < width * height; at++) {
        gn_shader_pixel pixel;
        g_autofree slopes *gradient = gradient_at(f, at % width, at / width, &pixel);
        const float *drawn = gn_image_row(&map, gn_shader_row(f->state, at / width));
        for (int c = 0; c < 3; c++) {
            float slope = gradient[count / 2][c];
            assert_near(drawn[at % width * 4 + c], slope, 1e-6 + 1e-5 * fabsf(slope));
            want_loss += pixel.color[c] * pixel.color[c] / samples;
            for (size_t i = 0; i < count; i++) {
                want[i] += 2 * pixel.color[c] * gradient[i][c] / samples;
                want[count + i] += fabs(2 * pixel.color[c] * gradient[i][c] / samples);
            }
        }
    }
    assert_near(loss, want_loss, 1e-5 * want_loss);
    for (size_t i = 0; i < count; i++)
        assert_near(got[i], want[i], 1e-7 + 1e-4 * want[count + i]);
    gn_image_free(&map);
}

TEST(losses_and_maps_agree_with_single_pixels)
{
    for (unsigned seed = 200; seed < 216; seed++) {
        g_autofree char *source = walk_program(&(walk){seed});
        g_auto(fixture) f = fixture_open(source, 18, 7);
        if (f.literals.count)
            check_against_single_pixels(&f, 18, 7);
    }
    g_auto(fixture) f = fixture_open(
        SHADERTOY(
            "float d = sin(.3 * p.x * p.y); if (p.x > 6.) discard; o = vec4(d + fwidth(d * d));"),
        9, 5);
    check_against_single_pixels(&f, 9, 5);
}

TEST(a_tile_too_long_for_the_tape_runs_in_parts)
{
    g_auto(fixture) f = fixture_open(
        SHADERTOY(
            "float s = p.x; for (int i = 0; i < 40000; i++) s = sin(s) * .5 + .25; o = vec4(s);"),
        16, 16);
    gn_image target = black(16, 16);
    double gradient[2], fixed = 0;
    for (int i = 0; i < 100; i++)
        fixed = sin(fixed) / 2 + 0.25;
    assert_near(loss_of(&f, &target, 1, 0, gradient), fixed * fixed, 1e-6);
    assert_near(gradient[1], 2 * fixed / (1 - cos(fixed) / 2), 1e-5);
}

TEST(the_picture_and_the_gradient_are_the_same_everywhere)
{
    for (unsigned seed = 0; seed < 20; seed++) {
        g_autofree char *source = walk_program(&(walk){seed, .wild = true});
        g_auto(fixture) f = fixture_open(source, 64, 48);
        fixture_bind_noise(&f, seed % 3, seed / 3 % 3);
        fixture_render(&f);
        const size_t size = f.literals.count * sizeof(double);
        g_autofree double *first = g_malloc(size + 1), *other = g_malloc(size + 1);
        gn_image target = black(64, 48);
        assert_true(loss_of(&f, &f.image, 2, 2, first) == 0);
        double loss = loss_of(&f, &target, 1, 2, first);
        for (gn_isa isa = 0; isa <= gn_isa_best(); isa++) {
            f.state->isa = isa;
            assert_true(loss_of(&f, &target, 3, 2, other) == loss);
            for (size_t i = 0; i < f.literals.count; i++)
                assert_true(first[i] == other[i]);
        }
    }
}

static void check_first_slope(const char *source, gn_shader_filter filter, double want)
{
    g_auto(fixture) f = fixture_open(source, 8, 8);
    gn_image ramp = {4, 1, 1, GN_F32, 16, (float[]){0, 1, 4, 9}};
    gn_error err;
    assert_ok(gn_shader_bind(f.state, "iChannel0", &(gn_shader_texture){&ramp, filter}, &err));
    g_autofree slopes *gradient = gradient_at(&f, 2, 3, &(gn_shader_pixel){0});
    assert_near(gradient[0][0], want, 1e-5 * fabs(want));
}

TEST(slopes_by_hand)
{
    check_first_slope("#define K 3.\n" SHADERTOY("o = vec4(K * K * p.x);"), 0, 15);
    check_first_slope(SHADERTOY("o = vec4(1, 0, 0, 1) * p.y;"), 0, 3.5);
    check_first_slope(SHADERTOY("float k = 2.; o = vec4(p.x > k ? k * k : sqrt(-k * p.x));"), 0, 4);
    check_first_slope(SHADERTOY("o = vec4(step(2.4, p.x) + length(p - p));"), 0, 0);
    check_first_slope(SHADERTOY("o = vec4(dFdx(3. * p.x * p.x) + dFdy(p.y));"), 0, 6);
    check_first_slope(SHADERTOY("o = texture(iChannel0, vec2(.2 * p.x, p.y));"), 0, 3 * 4 * 2.5);
    check_first_slope(SHADERTOY("o = texture(iChannel0, vec2(.2 * p.x, p.y));"), GN_SHADER_NEAREST,
                      0);
    check_first_slope(SHADERTOY("float k = 1.5; o = textureLod(iChannel0, vec2(.75), k);"),
                      GN_SHADER_MIPMAP, 3.5 - 6.5);
}

// Moving the edge by a pixel whitens one more column of 64.
TEST(edges_are_spread_without_changing_the_loss)
{
    static const char *const sources[] = {
        SHADERTOY("o = vec4(step(p.x, 30.2));"),
        SHADERTOY("o = vec4(max(sign(30.2 - p.x), 0.));"),
        SHADERTOY("o = vec4(30.2 >= p.x);"),
        SHADERTOY("if (p.x > 30.2) discard; o = vec4(1);"),
        SHADERTOY("bool left = p.x < 30.2; o -= o; for (int i = 0; i < 4 + iFrame && left; i++) o "
                  "+= .25;"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_auto(fixture) f = fixture_open(sources[i], 64, 4);
        gn_image target = black(64, 4);
        double gradient[2];
        assert_near(loss_of(&f, &target, 1, 0, gradient), 30.0 / 64, 0);
        assert_near(gradient[0], 0, 0);
        assert_near(loss_of(&f, &target, 1, 8, gradient), 30.0 / 64, 0);
        assert_near(gradient[0], 1.0 / 64, 0.1 / 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_central_differences),
        cmocka_unit_test(losses_and_maps_agree_with_single_pixels),
        cmocka_unit_test(a_tile_too_long_for_the_tape_runs_in_parts),
        cmocka_unit_test(the_picture_and_the_gradient_are_the_same_everywhere),
        cmocka_unit_test(slopes_by_hand),
        cmocka_unit_test(edges_are_spread_without_changing_the_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
