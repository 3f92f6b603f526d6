#include <math.h>

#include "shader.h"

enum { ALL_KINDS = GN_SHADER_OWN_LITERALS | GN_SHADER_INCLUDED_LITERALS | GN_SHADER_UNIFORMS };

typedef struct request {
    const char *pixel, *map, *output;
    const char *const *params;
} request;

#define TO(member) .to = GN_MEMBER(request, member)

static const gn_option_group grad_options = {
    "Derivatives",
    (const gn_option[]){
        {"pixel", GN_OPTION_TEXT, "X,Y", NULL, "Print this pixel's slope for each parameter",
         TO(pixel)},
        {"params", GN_OPTION_TEXT, "LINE:COL|NAME,...", NULL, "Only these literals and uniforms",
         .flags = GN_OPTION_REPEATS, TO(params)},
        CLI_JSON_OPTION,
        {"map", GN_OPTION_TEXT, "LINE:COL|NAME", NULL, "Draw one parameter's slope at every pixel",
         TO(map)},
        {"output", GN_OPTION_FILE, "OUT", NULL,
         "For --map. TIFF and .npy hold the slopes; in PNG and JPEG, grey is 0", .letter = 'o',
         TO(output)},
        {0},
    },
};

static void print_json(const cli_shader *s, const gn_shader_pixel *pixel,
                       const gn_shader_parameters *parameters, float (*gradient)[4])
{
    json_t *root = json_pack("{s:o, s:b, s:[], s:[]}", "value", cli_shader_json_color(pixel->color),
                             "discarded", pixel->discarded, "parameters", "uniforms");
    for (size_t i = 0; i < parameters->count; i++) {
        const gn_shader_parameter *p = &parameters->items[i];
        json_t *item = p->name ? json_pack("{s:s}", "name", p->name)
                               : json_pack("{s:o, s:i, s:i}", "file", cli_json_text(p->file),
                                           "line", p->line, "column", p->column);
        json_object_set_new(item, "value", cli_json_real(p->value));
        json_object_set_new(item, "gradient", cli_shader_json_color(gradient[i]));
        json_array_append_new(json_object_get(root, p->name ? "uniforms" : "parameters"), item);
    }
    cli_print_json(cli_shader_with_fixed(s, root));
}

static void print_text(const cli_shader *s, const request *r, const gn_shader_pixel *pixel,
                       const gn_shader_parameters *parameters, float (*gradient)[4])
{
    g_autofree char *color = cli_shader_color_text(pixel->color);
    size_t idle = 0;
    cli_print("colour %s%s", color, pixel->discarded ? " (discarded)" : "");
    cli_print("%-16s %12s %12s %12s %12s %12s", "parameter", "value", "d red", "d green", "d blue",
              "d alpha");
    for (size_t i = 0; i < parameters->count; i++) {
        const float *slope = gradient[i];
        g_autofree char *label = cli_shader_label(s, &parameters->items[i]);
        if (slope[0] || slope[1] || slope[2] || slope[3] || *r->params)
            cli_print("%-16s %12g %12g %12g %12g %12g", label, parameters->items[i].value, slope[0],
                      slope[1], slope[2], slope[3]);
        else
            idle++;
    }
    if (idle)
        cli_print("%zu more ha%s no slope here", idle, idle == 1 ? "s" : "ve");
}

static bool show_pixel(const cli_shader *s, const cli_call *call, const request *r, gn_error *err)
{
    int at[2] = {0};
    gn_shader_pixel pixel;
    g_auto(gn_shader_parameters) parameters = {0};
    if (!cli_shader_integers("pixel", r->pixel, "X,Y", at, 2, err) ||
        !cli_shader_pick(s, r->params, ALL_KINDS, ALL_KINDS, &parameters, err))
        return false;
    g_autofree float(*gradient)[4] = g_malloc_n(parameters.count, sizeof *gradient);
    if (!gn_shader_gradient(s->state, &parameters, at[0], at[1], &pixel, gradient, err))
        return false;
    if (call->json)
        print_json(s, &pixel, &parameters, gradient);
    else
        print_text(s, r, &pixel, &parameters, gradient);
    return true;
}

// Makes 0 grey, and the steepest slope black or white. Returns that slope.
static float centre_on_grey(const gn_image *slopes)
{
    float *samples = slopes->data, steepest = 0;
    size_t count = 4 * (size_t)slopes->width * slopes->height;
    for (size_t i = 0; i < count; i++)
        if (i % 4 < 3 && isfinite(samples[i]))
            steepest = fmaxf(steepest, fabsf(samples[i]));
    for (size_t i = 0; i < count; i++)
        samples[i] = 0.5f + (steepest ? 0.5f * samples[i] / steepest : 0);
    return steepest;
}

static bool draw_map(const cli_shader *s, const cli_call *call, const request *r, gn_error *err)
{
    const char *name = r->map, *path = r->output;
    g_auto(gn_shader_parameters) one = {0};
    g_auto(gn_image) slopes = {0};
    g_auto(gn_image) picture = {.channels = 3, .type = GN_U8};
    gn_shader_render_params params = {.workers = s->values.workers, .monitor = call->monitor};
    if (!cli_shader_check_output(call, path, NULL, err) ||
        !gn_shader_pick(s->state, ALL_KINDS, (const char *[]){name, NULL}, &one, err))
        return false;
    if (one.count != 1)
        return cli_fail(err, "--map draws one number, and %s is %zu", name, one.count);
    if (!gn_shader_influence(s->state, one.items, &params, &slopes, err))
        return false;
    if (gn_image_format_of(path) == GN_FORMAT_NPY || gn_image_format_of(path) == GN_FORMAT_TIFF)
        return gn_image_write_signed(path, &slopes, err);
    float steepest = centre_on_grey(&slopes);
    if (!gn_image_convert(&slopes, &picture, err) || !gn_image_write_signed(path, &picture, err))
        return false;
    if (!call->json)
        cli_print("%s: grey is 0, and white a slope of %g", path, steepest);
    return true;
}

static int run_grad(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &grad_options, &r);
    if (!(r.map || r.pixel) || !r.map != !r.output)
        return cli_error("give --pixel X,Y, or --map LINE:COL with -o OUT");
    g_auto(cli_shader) s = {0};
    gn_error err;
    bool ok = cli_shader_open(&s, call, NULL, &err) && cli_shader_prepare(&s, call, &err) &&
              (!r.pixel || show_pixel(&s, call, &r, &err)) &&
              (!r.map || draw_map(&s, call, &r, &err));
    if (ok && !call->json)
        cli_shader_print_fixed(&s);
    return ok ? CLI_DONE : cli_report(&err);
}

const cli_command cli_shader_grad = {
    "shader grad",
    "FILE",
    "Show how each literal and uniform moves a pixel",
    {&grad_options, &cli_shader_options},
    run_grad,
};
