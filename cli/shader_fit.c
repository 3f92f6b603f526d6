#include <math.h>
#include <string.h>
#include <unistd.h>

#include "shader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct request {
    const char *target, *output;
    const char *const *params;
    int steps;
} request;

#define TO(member) .to = GN_MEMBER(request, member)

static const gn_option_group fit_options = {
    "Fit",
    (const gn_option[]){
        {"target", GN_OPTION_FILE, "IMG", NULL, "The picture to match. It gives the default size",
         TO(target)},
        {"output", GN_OPTION_FILE, "OUT", NULL, "Where the fitted source goes", .letter = 'o',
         TO(output)},
        {"params", GN_OPTION_TEXT, "LINE:COL|NAME,...", NULL,
         "Fit these literals, whole lines or uniforms, and not every float literal",
         .flags = GN_OPTION_REPEATS, TO(params)},
        {"steps", GN_OPTION_INT, "N", "500", "Stop after this many, if not before", 1, 1e9,
         TO(steps)},
        CLI_JSON_OPTION,
        {0},
    },
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_bytes, gn_bytes_free)

// A text without its numbers and their signs, to g_free().
static char *without_numbers(const char *text)
{
#define NUMBER "(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?"
    g_autoptr(GRegex) number =
        g_regex_new("\\A" BYTE_ORDER_MARK "|-\\(-" NUMBER "[fF]?\\)|-*(?<![\\w.])" NUMBER "[fF]?",
                    G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(number, text, -1, 0, "", 0, NULL);
}

// `-o *.glsl` makes one shader the output, and puts the next straight after it.
static bool may_come_from_pattern(const cli_call *call, const char *path)
{
    for (const char *const *word = call->words; word[0] && word[1]; word++)
        if (g_str_equal(word[0], path) && g_str_equal(word[1], call->operands[0]))
            return true;
    return false;
}

// Only an earlier fit is replaced, and that differs from the source in nothing but numbers.
static bool check_replaceable(const cli_shader *s, const cli_call *call, const char *path,
                              gn_error *err)
{
    g_autofree char *old = NULL;
    g_auto(gn_bytes) source = {0};
    gsize size = 0;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        (g_file_get_contents(path, &old, &size, NULL) && !size))
        return true;
    if (!gn_shader_rewrite(s->shader, &(gn_shader_parameters){0}, &source, err))
        return false;
    g_autofree char *theirs = without_numbers(old ? old : ""),
                    *ours = without_numbers((char *)source.data);
    if (!g_str_equal(theirs, ours))
        return cli_fail(err, "%s: is no earlier fit of %s, so it is not replaced", path,
                        call->operands[0]);
    return !may_come_from_pattern(call, path) ||
           cli_fail(err,
                    "%s: is not replaced, as -o may have taken it from a pattern such as "
                    "*.glsl; if you mean it, name %s before -o",
                    path, call->operands[0]);
}

// A long fit should not end in a file that cannot be written.
static bool check_output(const cli_call *call, const request *r, gn_error *err)
{
    const char *path = r->output;
    g_autofree char *folder = g_path_get_dirname(path);
    if (gn_image_format_of(path))
        return cli_fail(err, "%s: -o names the fitted source, not a picture", path);
    if (access(folder, W_OK) != 0)
        return cli_fail(err, "%s: cannot write to the folder %s", path, folder);
    return cli_shader_check_not_input(call, path, r->target, err);
}

static bool check_picked(const cli_call *call, const gn_shader_parameters *picked, gn_error *err)
{
    return picked->count ||
           cli_fail(err,
                    "%s: there is no float literal to fit; to fit a uniform, give --params NAME",
                    call->operands[0]);
}

static bool write_source(const cli_shader *s, const cli_call *call,
                         const gn_shader_parameters *parameters, const char *path, gn_error *err)
{
    g_auto(gn_bytes) source = {0};
    if (!gn_shader_rewrite(s->shader, parameters, &source, err))
        return false;
    g_autofree char *old = NULL;
    bool marked = g_file_get_contents(call->operands[0], &old, NULL, NULL) &&
                  g_str_has_prefix(old, BYTE_ORDER_MARK);
    g_autofree char *text = g_strconcat(marked ? BYTE_ORDER_MARK : "", source.data, NULL);
    return gn_file_write(path, text, strlen(text), err);
}

static double decibels(double loss)
{
    return -10 * log10(loss);
}

static void print_json(const cli_shader *s, const gn_shader_parameters *before,
                       const gn_shader_parameters *after, const gn_shader_fit_report *report)
{
    json_t *root = json_pack("{s:f, s:f, s:i, s:b, s:[]}", "loss_before", report->loss_before,
                             "loss_after", report->loss_after, "steps", report->steps, "cancelled",
                             report->cancelled, "parameters");
    for (size_t i = 0; i < after->count; i++) {
        const gn_shader_parameter *p = &after->items[i];
        json_t *item = p->name ? json_pack("{s:s}", "name", p->name)
                               : json_pack("{s:i, s:i}", "line", p->line, "column", p->column);
        json_object_set_new(item, "before", cli_json_real(before->items[i].value));
        json_object_set_new(item, "value", cli_json_real(p->value));
        json_array_append_new(json_object_get(root, "parameters"), item);
    }
    cli_print_json(cli_shader_with_fixed(s, root));
}

static void print_text(const cli_shader *s, const gn_shader_parameters *before,
                       const gn_shader_parameters *after, const gn_shader_fit_report *report)
{
    for (size_t i = 0; i < after->count; i++) {
        const gn_shader_parameter *p = &after->items[i];
        g_autofree char *label = cli_shader_label(s, p);
        char old[GN_SHADER_FLOAT_SIZE], now[GN_SHADER_FLOAT_SIZE];
        gn_shader_format(before->items[i].value, old);
        gn_shader_format(p->value, now);
        if (p->name)
            cli_print("--set %s=%s (was %s)", label, now, old);
        else if (p->value != before->items[i].value)
            cli_print("%-8s %s -> %s", label, old, now);
    }
    cli_print("loss before %.4g (%.1f dB), after %.4g (%.1f dB), in %d steps%s",
              report->loss_before, decibels(report->loss_before), report->loss_after,
              decibels(report->loss_after), report->steps,
              report->cancelled ? "; stopped early, with the best so far" : "");
    cli_shader_print_fixed(s);
}

static int run_fit(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &fit_options, &r);
    const unsigned kinds = GN_SHADER_OWN_LITERALS | GN_SHADER_UNIFORMS;
    if (!r.target || !r.output)
        return cli_error("give --target IMG and -o OUT.glsl");
    g_auto(gn_image) target = {0};
    g_auto(cli_shader) s = {0};
    g_auto(gn_shader_parameters) before = {0};
    g_auto(gn_shader_parameters) after = {0};
    gn_shader_fit_report report;
    gn_error err;
    if (!check_output(call, &r, &err) || !gn_image_read(r.target, NULL, &target, &err) ||
        !cli_shader_open(&s, call, &(cli_shader_params){.size_from = &target}, &err) ||
        !check_replaceable(&s, call, r.output, &err) || !cli_shader_prepare(&s, call, &err) ||
        !cli_shader_pick(&s, r.params, kinds, GN_SHADER_OWN_LITERALS, &before, &err) ||
        !cli_shader_pick(&s, r.params, kinds, GN_SHADER_OWN_LITERALS, &after, &err) ||
        !check_picked(call, &after, &err))
        return cli_report(&err);
    gn_shader_fit_params params = {&target, r.steps, s.values.workers, call->monitor};
    if (!gn_shader_fit(s.state, &after, &params, &report, &err) ||
        !write_source(&s, call, &after, r.output, &err))
        return cli_report(&err);
    if (call->json)
        print_json(&s, &before, &after, &report);
    else
        print_text(&s, &before, &after, &report);
    return report.cancelled ? CLI_CANCELLED : CLI_DONE;
}

const cli_command cli_shader_fit = {
    "shader fit",
    "FILE",
    "Tune the literals until the shader matches a picture",
    {&fit_options, &cli_shader_options},
    run_fit,
};
