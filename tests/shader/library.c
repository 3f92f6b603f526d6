// What the library offers beyond the commands.
#include "support.h"

#include <gnomon/shader_analysis.h>
#include <locale.h>

#include "base/file.h"
#include "base/parallel.h"

typedef struct opened {
    gn_shader *shader;
    gn_shader_state *state;
} opened;

static void close_shader(opened *o)
{
    gn_shader_state_free(o->state);
    gn_shader_free(o->shader);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(opened, close_shader)

static opened open_shader(const char *source)
{
    gn_error err;
    gn_shader *shader = gn_shader_compile(&(gn_shader_params){.source = source}, &err);
    assert_ok(shader);
    return (opened){shader, gn_shader_state_create(shader)};
}

static double get(gn_shader_state *state, const char *name)
{
    gn_error err;
    gn_shader_value value;
    assert_ok(gn_shader_get(state, name, &value, &err));
    assert_int_equal(value.count, 1);
    return value.scalars[0];
}

TEST(globals_are_set_and_read)
{
    g_auto(opened) o = open_shader("struct S { uint n; vec2 v; } s[2]; float a = 2., b = a + 1.;"
                                   "void mainImage(out vec4 o, vec2 p) {"
                                   "    if (p.x > 5.) discard;"
                                   "    s[1].n += 4000000000u; s[1].v = p; o = vec4(b++); }");
    gn_error err;
    gn_shader_pixel pixel;
    assert_true(get(o.state, "b") == 3);
    assert_ok(gn_shader_set(o.state, "a", &(double){10}, 1, &err));
    assert_true(get(o.state, "b") == 11);
    for (int run = 0; run < 2; run++) {
        assert_ok(gn_shader_run(o.state, &(gn_shader_run_params){3, 8}, &pixel, &err));
        assert_true(!pixel.discarded && pixel.color[0] == 11 && get(o.state, "b") == 12);
        assert_true(get(o.state, "s[1].n") == 4e9 && get(o.state, "s[1].v.y") == 8.5);
    }
    assert_ok(gn_shader_run(o.state, &(gn_shader_run_params){.x = 5}, &pixel, &err));
    assert_true(pixel.discarded && pixel.color[0] == 0);
    assert_refused(gn_shader_set(o.state, "s[2].n", &(double){1}, 1, &err), "no part '[2].n'");
}

TEST(functions_are_called_by_name)
{
    g_auto(opened) o =
        open_shader("int calls;"
                    "float scale(const float x) { return 2. * x; }"
                    "vec2 f(const float a, inout vec2 b, out bool c) {"
                    "    calls++; b += scale(a); c = b.x > 3.; return -b; }"
                    "int f(int a) { return a / 2; } float f(float a) { return a / 2.; }");
    gn_error err;
    gn_shader_value result;
    for (int native = 0; native <= gn_shader_has_native(); native++) {
        double arguments[] = {1, 2, 3, 0};
        gn_shader_run_params params = {.executor =
                                           native ? GN_SHADER_NATIVE : GN_SHADER_INTERPRETER};
        assert_ok(gn_shader_call(o.state, &params, "f", arguments, 4, &result, &err));
        assert_string_equal(result.type, "vec2");
        assert_memory_equal(result.scalars, ((double[]){-4, -5}), 2 * sizeof(double));
        assert_memory_equal(arguments, ((double[]){1, 4, 5, 1}), sizeof arguments);
        assert_true(get(o.state, "calls") == 1);
    }
    assert_refused(gn_shader_call(o.state, NULL, "f", &(double){5}, 1, &result, &err), "several");
    assert_ok(gn_shader_call(o.state, NULL, "f(int)", &(double){5}, 1, &result, &err));
    assert_true(result.scalars[0] == 2);
    assert_refused(gn_shader_call(o.state, NULL, "g", NULL, 0, &result, &err), "no function");
}

static void echo(void *user, const gn_shader_lookup *lookup, float rgba[4])
{
    rgba[0] = (float)lookup->sampler + *(float *)user;
    rgba[1] = lookup->u;
    rgba[2] = lookup->level;
    rgba[3] = lookup->fetch;
}

TEST(a_sampler_may_be_a_callback)
{
    g_auto(opened) o = open_shader("void mainImage(out vec4 o, vec2 p) {"
                                   "    o = p.x < 1. ? texelFetch(iChannel2, ivec2(-7), 1)"
                                   "                 : texture(iChannel2, p / 4.); }");
    gn_error err;
    gn_shader_pixel pixel;
    float half = 0.5f, index = (float)gn_shader_sampler(o.shader, "iChannel2");
    assert_refused(gn_shader_run(o.state, NULL, &pixel, &err), "no texture is bound to iChannel2");
    gn_shader_texture texture = {.sample = echo, .user = &half, .width = 32, .height = 32};
    assert_ok(gn_shader_bind(o.state, "iChannel2", &texture, &err));
    assert_ok(gn_shader_run(o.state, NULL, &pixel, &err));
    assert_memory_equal(pixel.color, ((float[]){index + half, -7, 1, 1}), sizeof pixel.color);
    assert_ok(gn_shader_run(o.state, &(gn_shader_run_params){.x = 2}, &pixel, &err));
    assert_memory_equal(pixel.color, ((float[]){index + half, 0.625f, 3, 0}), sizeof pixel.color);
}

static const char spiral[] =
    "void mainImage(out vec4 o, vec2 p) { o = vec4(0);"
    "    for (float r = length(p); r > 1.; r *= 0.9) o += sin(r + o.yzwx); }";

typedef struct shared_render {
    const gn_shader *shader;
    gn_image images[4];
} shared_render;

// With many frames to come, GN_SHADER_AUTO changes executor in the middle of the picture.
static bool render_own_way(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    shared_render *r = context;
    gn_shader_state *state = gn_shader_state_create(r->shader);
    gn_shader_render_params params = {index ? GN_SHADER_AUTO : GN_SHADER_INTERPRETER,
                                      (int)index + 1, INT_MAX};
    gn_shader_report report = {0};
    bool ok = gn_shader_set_size(state, 150, 131, err) &&
              gn_shader_render(state, &params, &r->images[index], err) &&
              gn_shader_render(state, &params, &r->images[index], err) &&
              gn_shader_check(state, &params, &report, err) && !report.count;
    gn_shader_report_free(&report);
    gn_shader_state_free(state);
    return ok;
}

TEST(threads_share_a_shader)
{
    g_auto(opened) o = open_shader(spiral);
    shared_render r = {o.shader};
    gn_error err;
    assert_ok(gn_parallel_for(4, 4, render_own_way, &r, &err));
    for (int i = 3; i >= 0; i--) {
        assert_memory_equal(r.images[i].data, r.images[0].data, r.images[0].stride * 131);
        gn_image_free(&r.images[i]);
    }
}

static bool always(G_GNUC_UNUSED void *user)
{
    return true;
}

TEST(a_render_can_be_cancelled)
{
    g_auto(opened) o = open_shader(spiral);
    gn_error err;
    gn_image image = {0};
    gn_shader_render_params params = {.monitor = &(gn_monitor){.cancelled = always}};
    assert_false(gn_shader_render(o.state, &params, &image, &err));
    assert_int_equal(err.status, GN_ERROR_CANCELLED);
    params.to_u8 = true;
    assert_refused(gn_shader_render(o.state, &params, &image, &err), "RGBA of bytes");
    gn_image_free(&image);
}

// A locale of nothing but a decimal comma, which takes no time to make.
static void use_comma_locale(void)
{
    gn_error err;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    const char numeric[] = "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\n"
                           "END LC_NUMERIC\n";
    g_autofree char *path = g_build_filename(folder, "source", NULL);
    assert_ok(gn_file_write(path, numeric, strlen(numeric), &err));
    char *command[] = {"localedef", "--quiet", "-c", "-i", path, "./comma", NULL};
    g_spawn_sync(folder, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
    g_setenv("LOCPATH", folder, true);
    bool made = setlocale(LC_NUMERIC, "comma");
    gn_folder_remove(folder);
    if (!made)
        skip();
    assert_string_equal(localeconv()->decimal_point, ",");
}

TEST(the_hosts_locale_has_no_say)
{
    use_comma_locale();
    g_auto(opened) o =
        open_shader("uniform float u = 1.25; float a[int(2.5 * 2.)], b = 0.75; int n;"
                    "void mainImage(out vec4 o, vec2 p) { o = vec4(a.length() + u + b); }");
    gn_error err;
    gn_shader_pixel pixel;
    assert_ok(gn_shader_run(o.state, NULL, &pixel, &err));
    assert_true(pixel.color[0] == 7);
    assert_refused(gn_shader_set(o.state, "n", &(double){0.5}, 1, &err), "0.5 is not an int");
    gn_shader_parameters picked;
    gn_bytes source = {0};
    assert_ok(gn_shader_pick(o.state, GN_SHADER_OWN_LITERALS, NULL, &picked, &err));
    picked.items[0].value = 1234.5f;
    assert_ok(gn_shader_rewrite(o.shader, &picked, &source, &err));
    assert_non_null(strstr((char *)source.data, "b = 1234.5;"));
    gn_bytes_free(&source);
    gn_shader_parameters_free(&picked);
    setlocale(LC_NUMERIC, "C");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(globals_are_set_and_read),
        cmocka_unit_test(functions_are_called_by_name),
        cmocka_unit_test(a_sampler_may_be_a_callback),
        cmocka_unit_test(threads_share_a_shader),
        cmocka_unit_test(a_render_can_be_cancelled),
        cmocka_unit_test(the_hosts_locale_has_no_say),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
