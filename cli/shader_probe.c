#include <string.h>

#include "shader.h"

typedef struct request {
    const char *pixel, *expression;
    bool all;
} request;

#define TO(member) .to = GN_MEMBER(request, member)

static const gn_option_group probe_options = {
    "Probe",
    (const gn_option[]){
        {"pixel", GN_OPTION_TEXT, "X,Y", NULL, "The pixel, counted as gl_FragCoord counts",
         TO(pixel)},
        {"call", GN_OPTION_TEXT, "'f(1.0)'", NULL, "Run one function in place of main()",
         TO(expression)},
        {"all", GN_OPTION_FLAG, .help = "List every assignment, and not only the chain to a fault",
         TO(all)},
        CLI_JSON_OPTION,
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

static json_t *json_scalar(double scalar, char kind)
{
    if (kind == 'f')
        return cli_json_real(scalar);
    return kind == 'b' ? json_boolean(scalar != 0) : json_integer((json_int_t)scalar);
}

static json_t *with_value(json_t *object, const gn_shader_value *value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, value);
    json_t *scalars = json_array();
    for (size_t i = 0; i < value->count; i++)
        json_array_append_new(scalars, json_scalar(value->scalars[i], value->kinds[i]));
    json_object_set_new(object, "value", scalars);
    json_object_set_new(object, "text", cli_json_text(text->str));
    return object;
}

static void print_assignment_json(G_GNUC_UNUSED void *user, const gn_shader_assignment *a)
{
    json_t *place = json_pack("{s:o, s:i, s:s?, s:s?}", "file", cli_json_text(a->file), "line",
                              a->line, "function", a->function, "name", a->name);
    cli_print_json(with_value(place, &a->value));
}

static void print_assignment(G_GNUC_UNUSED void *user, const gn_shader_assignment *a)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, &a->value);
    if (g_str_equal(a->name, "return"))
        cli_print("%s:%d: %s returns %s", a->file, a->line, a->function, text->str);
    else
        cli_print("%s:%d: %s = %s", a->file, a->line, a->name, text->str);
}

static bool probe_call(const cli_shader *s, const gn_shader_run_params *params,
                       const char *expression, bool json, gn_error *err)
{
    gn_shader_value result;
    if (!gn_shader_call(s->state, params, NULL, NULL, 0, &result, err))
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, &result);
    if (json)
        cli_print_json(with_value(json_pack("{s:o}", "call", cli_json_text(expression)), &result));
    else
        cli_print("%s = %s", expression, text->str);
    return true;
}

static void print_findings(const cli_shader *s, const gn_shader_report *report, bool json,
                           json_t *result)
{
    json_auto_t *findings = json_array();
    for (const gn_shader_finding *f = report->findings; f < report->findings + report->count; f++) {
        json_array_append_new(findings, cli_shader_finding_json(s, f));
        if (!json)
            cli_shader_print_finding(s, f);
    }
    if (report->count)
        json_object_set(result, "findings", findings);
    if (report->count && !json)
        cli_print("only the chain to the fault is shown; --all lists every assignment");
}

static bool probe_pixel(const cli_shader *s, gn_shader_run_params params, bool all, bool json,
                        gn_error *err)
{
    gn_shader_pixel pixel;
    g_auto(gn_shader_report) report = {0};
    if (!all && !gn_shader_explain(s->state, &params, &report, err))
        return false;
    params.trace = report.count ? NULL : params.trace;
    if (!gn_shader_run(s->state, &params, &pixel, err))
        return false;
    json_auto_t *result =
        json_pack("{s:[ii], s:b}", "pixel", params.x, params.y, "discarded", pixel.discarded);
    print_findings(s, &report, json, result);
    const float *c = pixel.color;
    const gn_shader_value color = {"vec4", 4, (double[]){c[0], c[1], c[2], c[3]}, "ffff"};
    g_autoptr(GString) text = g_string_new(NULL);
    append_value(text, &color);
    if (json)
        cli_print_json(with_value(json_incref(result), &color));
    else if (pixel.discarded)
        cli_print("pixel %d,%d is discarded", params.x, params.y);
    else
        cli_print("pixel %d,%d = %s", params.x, params.y, text->str);
    return true;
}

static int run_probe(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &probe_options, &r);
    const char *expression = r.expression;
    bool needs_pixel = !expression || r.pixel;
    int pixel[2] = {0};
    g_auto(cli_shader) s = {0};
    gn_error err;
    if ((needs_pixel && !cli_shader_integers("pixel", r.pixel, "X,Y", pixel, 2, &err)) ||
        !cli_shader_open(&s, call, &(cli_shader_params){.expression = expression}, &err) ||
        ((expression || r.all) && !cli_shader_prepare(&s, call, &err)))
        return cli_report(&err);
    const bool json = call->json;
    gn_shader_run_params params = {pixel[0], pixel[1],
                                   json ? print_assignment_json : print_assignment,
                                   .monitor = call->monitor, .workers = s.values.workers};
    bool ok = expression ? probe_call(&s, &params, expression, json, &err)
                         : probe_pixel(&s, params, r.all, json, &err);
    return ok ? CLI_DONE : cli_report(&err);
}

const cli_command cli_shader_probe = {
    "shader probe",
    "FILE",
    "List each assignment on the way to one pixel, or in one call",
    {&probe_options, &cli_shader_options},
    run_probe,
};
