#include "programs.h"

#include <math.h>

enum { VARIABLES = 4, HELPER_SEED = 77 };

typedef struct walker {
    walk *w;
    uint64_t random;
    GString *text;
    int muted;    // While code is walked again.
    int literals; // So far in the source.
    bool live;    // Statements take effect.
    bool in_helper, in_loop, left_loop;
    double v[VARIABLES], array[4];
} walker;

static unsigned draw(walker *k, unsigned count)
{
    k->random = k->random * 6364136223846793005u + 1442695040888963407u;
    return (k->random >> 33) % count;
}

G_GNUC_PRINTF(2, 3) static void say(walker *k, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!k->muted)
        g_string_append_vprintf(k->text, format, args);
    va_end(args);
}

static double kink(walker *k, double distance)
{
    k->w->margin = k->live ? fmin(k->w->margin, fabs(distance)) : k->w->margin;
    return distance;
}

static double literal(walker *k)
{
    double value = (1 + draw(k, 24)) / 16.0;
    say(k, "%.4f", value);
    return value + (++k->literals == k->w->nudged ? k->w->nudge : 0);
}

static double expression(walker *k, int depth);

// Spells a pattern, with an expression for each # in it.
static void spell(walker *k, const char *pattern, int depth, double *values)
{
    for (; *pattern; pattern++) {
        if (*pattern == '#')
            *values++ = expression(k, depth - 1);
        else
            say(k, "%c", *pattern);
    }
}

// float helper(inout float v0, float v1, ...), which returns early or changes its first argument.
static double walk_helper(walker *k)
{
    double x[4] = {0};
    spell(k, "if (# < #) return #;\n", 2, x);
    bool early = kink(k, x[0] - x[1]) < 0;
    spell(k, "v0 += #; return v0 * v1;\n", 2, x + 3);
    k->v[0] += early ? 0 : x[3];
    return early ? x[2] : k->v[0] * k->v[1];
}

static double call_helper(walker *k, double *first)
{
    walker inner = {k->w,
                    k->w->seed + HELPER_SEED,
                    .muted = 1,
                    .live = k->live,
                    .in_helper = true,
                    .v = {*first, k->v[1], k->v[2], k->v[3]}};
    double result = walk_helper(&inner);
    *first = k->live ? inner.v[0] : *first;
    return result;
}

// pos() is at least 1, and unit() within 0.36 of 0.
static double pos(double x)
{
    return 1 + x * x;
}

static double unit(double x)
{
    return x / (1 + pos(x));
}

#define FORM(number, pattern, value)                                                               \
    case number: spell(k, pattern, depth, x); return (value)

static double smooth_operation(walker *k, int depth)
{
    double x[3] = {0};
    switch (draw(k, 30)) {
        FORM(0, "(# - #)", x[0] - x[1]);
        FORM(1, "(# / pos(#))", x[0] / pos(x[1]));
        FORM(2, "sin(#)", sin(x[0]));
        FORM(3, "cos(#)", cos(x[0]));
        FORM(4, "tan(unit(#))", tan(unit(x[0])));
        FORM(5, "asin(unit(#))", asin(unit(x[0])));
        FORM(6, "acos(unit(#))", acos(unit(x[0])));
        FORM(7, "atan(#, pos(#))", atan2(x[0], pos(x[1])));
        FORM(8, "tanh(#)", tanh(x[0]));
        FORM(9, "exp(unit(#))", exp(unit(x[0])));
        FORM(10, "exp2(unit(#))", exp2(unit(x[0])));
        FORM(11, "log(pos(#))", log(pos(x[0])));
        FORM(12, "log2(pos(#))", log2(pos(x[0])));
        FORM(13, "pow(pos(#), unit(#))", pow(pos(x[0]), unit(x[1])));
        FORM(14, "(sinh(unit(#)) - cosh(unit(#)))", sinh(unit(x[0])) - cosh(unit(x[1])));
        FORM(15, "(asinh(#) + atanh(unit(#)))", asinh(x[0]) + atanh(unit(x[1])));
        FORM(16, "acosh(one + pos(#))", acosh(1 + pos(x[0])));
        FORM(17, "mix(#, #, unit(#))", x[0] + (x[1] - x[0]) * unit(x[2]));
        FORM(18, "length(vec3(#, #, one))", sqrt(x[0] * x[0] + pos(x[1])));
        FORM(19, "smoothstep(-one, one, unit(#))",
             0.5 + 0.75 * unit(x[0]) - 0.25 * pow(unit(x[0]), 3));
        FORM(20, "abs(#)", fabs(kink(k, x[0])));
        FORM(21, "min(#, #)", kink(k, x[0] - x[1]) < 0 ? x[0] : x[1]);
        FORM(22, "max(#, #)", kink(k, x[0] - x[1]) > 0 ? x[0] : x[1]);
        FORM(23, "fract(#)", kink(k, x[0] - round(x[0])) + (x[0] < round(x[0])));
        FORM(24, "mod(#, pos(#))",
             kink(k, remainder(x[0], pos(x[1]))) + (remainder(x[0], pos(x[1])) < 0) * pos(x[1]));
        FORM(25, "(# < one ? # : -one)", kink(k, x[0] - 1) < 0 ? x[1] : -1);
        FORM(26, "(# * #)", x[0] * x[1]);
        FORM(27, "(unit(#) * #)", unit(x[0]) * x[1]);
    default: spell(k, "(# + #)", depth, x); return x[0] + x[1];
    }
}

static double wild_operation(walker *k, int depth)
{
    static const char *const patterns[] = {
        "(# / #)",
        "sqrt(#)",
        "log(#)",
        "pow(#, #)",
        "pow(#, 3.)",
        "tan(#)",
        "asin(#)",
        "acosh(#)",
        "atan(#, #)",
        "exp(# * 40.)",
        "floor(# * 3.)",
        "ceil(#)",
        "round(#)",
        "trunc(#)",
        "sign(#)",
        "step(#, #)",
        "mod(#, #)",
        "mod(#, .5)",
        "mix(#, #, #)",
        "clamp(#, #, #)",
        "smoothstep(#, #, #)",
        "fract(sin(#) * 43758.5453)",
        "dFdx(#)",
        "fwidth(#)",
        "float(int(# * 9.) / int(# * 3.))",
        "float(int(# * 9.) % 5)",
        "float(uint(# * 50.) >> 2)",
        "float(int(# * 20.) ^ int(# * 20.))",
        "float(floatBitsToUint(#) * 2654435769u >> 28)",
        "intBitsToFloat(floatBitsToInt(#) & 0x7f700000)",
        "float(isnan(#) || # > #)",
        "float(isinf(#) != (# <= #))",
        "float(# == # && v0 < v1)",
        "(v0 < v1 ? v0 : v1)",
        "(v2 >= v3 ? v3 : #)",
        "normalize(vec2(#, #)).x",
        "texture(iChannel0, vec2(#, #)).g",
        "texelFetch(iChannel0, ivec2(# * 9., # * 5.), 0).r",
        "textureLod(iChannel0, vec2(#, #), #).b",
        "vec3(#, 2., -1.)[int(#)]",
    };
    double x[3];
    spell(k, patterns[draw(k, G_N_ELEMENTS(patterns))], depth, x);
    return 0;
}

static double expression(walker *k, int depth)
{
    unsigned choice = draw(k, 8), index = draw(k, VARIABLES);
    if (depth > 0 && choice > 1)
        return k->w->wild && choice > 4 ? wild_operation(k, depth) : smooth_operation(k, depth);
    if (draw(k, 2) == 0)
        return literal(k);
    if (!k->in_helper && draw(k, 4) == 0) {
        say(k, "array[(row + %u) %% 4]", index);
        return k->array[((int)k->w->y + index) % 4];
    }
    say(k, "v%u", index);
    return k->v[index];
}

static void statements(walker *k, int depth);

static void branch(walker *k, int depth)
{
    double x[2] = {0};
    bool live = k->live;
    static const char *const tests[] = {
        "if (# < #) {\n",
        "if (v0 < v1) {\n",
        "if (v2 >= # || v1 < .5) {\n",
        "if (!(v3 <= v0) && v0 > 0.) {\n",
        "if (v1 > v2 && v1 <= # && row < 9) {\n",
    };
    spell(k, tests[k->w->wild ? draw(k, G_N_ELEMENTS(tests)) : 0], 2, x);
    bool taken = kink(k, x[0] - x[1]) < 0;
    k->live = live && taken;
    statements(k, depth - 1);
    if (k->in_loop && draw(k, 2)) {
        say(k, "%s;\n", k->w->wild && draw(k, 2) ? "continue" : "break");
        k->left_loop |= k->live;
    } else if (k->w->wild && draw(k, 3) == 0) {
        say(k, draw(k, 2) ? "discard;\n" : "o = vec4(v3, v2, v1, v0); return;\n");
    }
    say(k, "} else {\n");
    k->live = live && !taken;
    statements(k, depth - 1);
    say(k, "}\n");
    k->live = live && !k->left_loop;
}

static void loop(walker *k, int depth)
{
    unsigned rounds = 2 + draw(k, 4);
    if (k->w->wild && draw(k, 2)) // Intervals may not see that this one ends.
        say(k,
            "for (float i = v1; abs(i) < 4.; i += 1. + min(abs(v2), 2.) - min(abs(v2), 2.)) {\n");
    else
        say(k, "for (int i = 0; i < %u + row %% 2; i++) {\n", rounds);
    const walker before = *k;
    k->in_loop = true;
    k->left_loop = false;
    for (unsigned i = 0; i < rounds + (unsigned)k->w->y % 2; i++) {
        k->random = before.random;
        k->literals = before.literals;
        k->muted = before.muted + (i > 0);
        statements(k, depth - 1);
    }
    k->muted = before.muted;
    k->live = before.live;
    k->in_loop = before.in_loop;
    k->left_loop = before.left_loop;
    say(k, "}\n");
}

static void assignment(walker *k, unsigned kind)
{
    unsigned index = draw(k, VARIABLES);
    double value = 0, *place = &k->v[index];
    if (kind == 0) {
        say(k, "v3 = sin(helper(v%u, v1, v2, v3));\n", index);
        value = sin(call_helper(k, place));
        place = &k->v[3];
    } else if (kind == 1 && k->w->wild && draw(k, 2)) {
        spell(k, "array[int(abs(#)) & 3] = ", 2, &value);
    } else if (kind == 1) {
        say(k, "array[(row + %u) %% 4] = ", index);
        place = &k->array[((int)k->w->y + index) % 4];
    } else {
        say(k, "v%u = ", index);
    }
    if (kind) {
        spell(k, k->w->wild ? "#;\n" : "asinh(#);\n", 4, &value);
        value = asinh(value);
    }
    *place = k->live ? value : *place;
}

static void statements(walker *k, int depth)
{
    for (unsigned count = 1 + draw(k, 2) + 2 * (depth == 2); count--;) {
        unsigned kind = draw(k, depth ? 8 : 5);
        if (kind == 7)
            loop(k, depth);
        else if (kind >= 5)
            branch(k, depth);
        else
            assignment(k, kind);
    }
}

char *walk_program(walk *w)
{
    walker k = {w, w->seed + HELPER_SEED, g_string_new(NULL), .in_helper = true};
    w->margin = INFINITY;
    say(&k, "uniform float one;\n"
            "float pos(float x) { return one + x * x; }\n"
            "float unit(float x) { return x / (one + pos(x)); }\n"
            "float helper(inout float v0, float v1, float v2, float v3) {\n");
    walk_helper(&k);
    say(&k, "}\nvoid mainImage(out vec4 o, vec2 p) {\n"
            "int row = int(p.y);\n"
            "float v0 = p.x / iResolution.x, v1 = p.y / iResolution.y, v2 = v0 - v1 + iTime;\n"
            "float v3 = v0 + one, array[4] = float[](v1, v0, v3, v2);\n");
    double u = w->x / 32, v = w->y / 32;
    k = (walker){w,
                 w->seed,
                 k.text,
                 .literals = k.literals,
                 .live = true,
                 .v = {u, v, u - v, u + 1},
                 .array = {v, u, u + 1, u - v}};
    statements(&k, 2);
    say(&k, "o = vec4(v0, v1, v2, v3 + array[row %% 4]);\n}\n");
    memcpy(w->color, k.v, sizeof k.v);
    w->color[3] += k.array[(int)w->y % 4];
    return g_string_free(k.text, false);
}

// Fixtures

fixture fixture_open(const char *source, int width, int height)
{
    gn_error err;
    fixture f = {gn_shader_compile(&(gn_shader_params){.source = source}, &err)};
    if (!f.shader)
        print_error("%s\n", source);
    assert_ok(f.shader);
    f.state = gn_shader_state_create(f.shader);
    gn_shader_set(f.state, "one", &(double){1}, 1, NULL);
    assert_ok(gn_shader_set_size(f.state, width, height, &err));
    assert_ok(gn_shader_pick(f.state, GN_SHADER_OWN_LITERALS, NULL, &f.literals, &err));
    return f;
}

void fixture_close(fixture *f)
{
    gn_image_free(&f->image);
    gn_shader_parameters_free(&f->literals);
    gn_shader_state_free(f->state);
    gn_shader_free(f->shader);
}

void fixture_bind_noise(const fixture *f, gn_shader_filter filter, gn_shader_wrap wrap)
{
    uint8_t texels[8][16][4];
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (size_t i = 0; i < sizeof texels; i++)
        ((uint8_t *)texels)[i] = g_rand_int(random);
    gn_image image = {16, 8, 4, GN_U8, sizeof *texels, texels};
    for (char name[] = "iChannel0"; name[8] < '4'; name[8]++)
        gn_shader_bind(f->state, name, &(gn_shader_texture){&image, filter, wrap}, NULL);
}

void fixture_render(fixture *f)
{
    gn_error err;
    gn_shader_render_params params = {.executor = GN_SHADER_INTERPRETER};
    assert_ok(gn_shader_render(f->state, &params, &f->image, &err));
}

const float *fixture_pixel(const fixture *f, int x, int y)
{
    return (const float *)gn_image_row(&f->image, gn_shader_row(f->state, y)) + 4 * x;
}
