#include <string.h>

#include "shader.h"

static const gn_option_group probe_options = {
    "Probe",
    (const gn_option[]){
        {"pixel", GN_OPTION_TEXT, "X,Y", NULL, "The pixel, counted as gl_FragCoord counts"},
        {"call", GN_OPTION_TEXT, "'f(1.0)'", NULL, "Run one function in place of main()"},
        {0},
    },
};

static void append_value(GString *text, const gn_shader_value *value)
{
    enum { MOST_SHOWN = 64 };
    bool bare =
        g_strv_contains((const char *[]){"float", "int", "uint", "bool", NULL}, value->type);
    g_string_append_printf(text, "%s%s", bare ? "" : value->type, bare ? "" : "(");
    for (size_t i = 0; i < MIN(value->count, MOST_SHOWN); i++) {
        g_string_append(text, i ? ", " : "");
        if (value->kinds[i] == 'f')
            cli_shader_append_float(text, (float)value->scalars[i]);
        else if (value->kinds[i] == 'b')
            g_string_append(text, value->scalars[i] ? "true" : "false");
        else
            g_string_append_printf(text, "%.0f", value->scalars[i]);
    }
    g_string_append(text, value->count > MOST_SHOWN ? ", ...)" : bare ? "" : ")");
}

static void print_assignment(G_GNUC_UNUSED void *user, const gn_shader_assignment *assignment)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, &assignment->value);
    if (g_str_equal(assignment->name, "return"))
        cli_print("%s:%d: %s returns %s", assignment->file, assignment->line, assignment->function,
                  text->str);
    else
        cli_print("%s:%d: %s = %s", assignment->file, assignment->line, assignment->name,
                  text->str);
}

static bool probe_call(const cli_shader *s, const gn_shader_run_params *params,
                       const char *expression, gn_error *err)
{
    gn_shader_value result;
    if (!gn_shader_call(s->state, params, NULL, NULL, 0, &result, err))
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, &result);
    cli_print("%s = %s", expression, text->str);
    return true;
}

static bool probe_pixel(const cli_shader *s, const gn_shader_run_params *params, gn_error *err)
{
    gn_shader_pixel pixel;
    if (!gn_shader_run(s->state, params, &pixel, err))
        return false;
    const float *c = pixel.color;
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, &(gn_shader_value){"vec4", 4, (double[]){c[0], c[1], c[2], c[3]}, "ffff"});
    cli_print("pixel %d,%d %s%s", params->x, params->y, pixel.discarded ? "is discarded" : "= ",
              pixel.discarded ? "" : text->str);
    return true;
}

static int run_probe(const cli_call *call)
{
    const char *expression = gn_options_text(call->options, "call");
    bool needs_pixel = !expression || gn_options_given(call->options, "pixel");
    int pixel[2] = {0};
    g_auto(cli_shader) s = {0};
    gn_error err;
    if ((needs_pixel && !cli_shader_integers(call, "pixel", "X,Y", pixel, 2, &err)) ||
        !cli_shader_open(&s, call, &(cli_shader_params){expression}, &err))
        return cli_report(&err);
    gn_shader_run_params params = {pixel[0], pixel[1], print_assignment, .monitor = call->monitor};
    bool ok =
        expression ? probe_call(&s, &params, expression, &err) : probe_pixel(&s, &params, &err);
    return ok ? CLI_DONE : cli_report(&err);
}

const cli_command cli_shader_probe = {
    "shader probe",
    "FILE",
    "List each assignment on the way to one pixel, or in one call",
    {&probe_options, &cli_shader_options},
    run_probe,
};
