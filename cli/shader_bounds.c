#include <math.h>
#include <string.h>

#include "shader.h"

typedef struct request {
    const char *region, *claim;
    const char *const *ranges;
    int64_t boxes;
} request;

#define TO(member) .to = GN_MEMBER(request, member)

static const gn_option_group bounds_options = {
    "Bounds",
    (const gn_option[]){
        {"region", GN_OPTION_TEXT, "X0,Y0,X1,Y1", NULL, "Only these pixels, ending before X1, Y1",
         TO(region)},
        {"range", GN_OPTION_TEXT, "NAME=LO:HI", NULL, "Let a uniform take all these values",
         .flags = GN_OPTION_REPEATS, TO(ranges)},
        {"assert", GN_OPTION_TEXT, "LO:HI", NULL,
         "Prove that all colours lie in here. Exit with 3 if one does not, and 1 if undecided",
         TO(claim)},
        {"boxes", GN_OPTION_INT, "N", "0",
         "Cut the region into at most this many. 0: 1024, or some seconds' worth for a proof", 0,
         1e12, TO(boxes)},
        CLI_JSON_OPTION,
        {0},
    },
};

typedef struct question {
    request asked;
    gn_shader_bounds_params params;
    gn_shader_range ranges[GN_SHADER_MAX_RANGED];
    double low, high; // Of the assertion.
} question;

static void clear_question(question *q)
{
    for (size_t i = 0; i < q->params.range_count; i++)
        g_free((char *)q->ranges[i].name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(question, clear_question)

static bool parse_span(const char *text, double *low, double *high)
{
    char *colon, *end;
    *low = g_ascii_strtod(text, &colon);
    if (colon == text || *colon != ':')
        return false;
    *high = g_ascii_strtod(colon + 1, &end);
    return end > colon + 1 && !*end && *low <= *high;
}

static bool read_question(question *q, const cli_call *call, gn_error *err)
{
    gn_options_fill(call->options, &bounds_options, &q->asked);
    const char *claim = q->asked.claim;
    int r[4] = {0};
    if (q->asked.region) {
        if (!cli_shader_integers("region", q->asked.region, "X0,Y0,X1,Y1", r, 4, err))
            return false;
        if (!r[2] || !r[3])
            return cli_fail(err, "the region is empty; it ends before X1,Y1");
    }
    q->params = (gn_shader_bounds_params){
        r[0], r[1], r[2], r[3], q->ranges, .boxes = q->asked.boxes, .monitor = call->monitor,
    };
    for (const char *const *text = q->asked.ranges; *text; text++) {
        const char *equals = strchr(*text, '=');
        gn_shader_range *range = &q->ranges[q->params.range_count];
        if (q->params.range_count == GN_SHADER_MAX_RANGED)
            return cli_fail(err, "there can be %d ranges at most", GN_SHADER_MAX_RANGED);
        if (!equals || !parse_span(equals + 1, &range->low, &range->high))
            return cli_fail(err, "--range takes NAME=LO:HI, lowest first, not '%s'", *text);
        range->name = g_strstrip(g_strndup(*text, equals - *text));
        q->params.range_count++;
    }
    return !claim || parse_span(claim, &q->low, &q->high) ||
           cli_fail(err, "--assert takes LO:HI, lowest first, not '%s'", claim);
}

static json_t *bounds_json(const gn_shader_bounds *b)
{
    json_t *lost = b->file ? json_pack("{s:o, s:i, s:s}", "file", cli_json_text(b->file), "line",
                                       b->line, "operation", b->operation)
                           : NULL;
    return json_pack("{s:o, s:o, s:b, s:b, s:o*}", "min", cli_shader_json_color(b->min), "max",
                     cli_shader_json_color(b->max), "may_be_nan",
                     memchr(b->may_be_nan, true, sizeof b->may_be_nan) != NULL, "may_discard",
                     b->may_discard, "lost_at", lost);
}

static void print_bounds(const gn_shader_bounds *b)
{
    static const char *const names[] = {"red", "green", "blue", "alpha"};
    for (int c = 0; c < 4; c++) {
        char low[GN_SHADER_FLOAT_SIZE], high[GN_SHADER_FLOAT_SIZE];
        if (b->min[c] > b->max[c])
            cli_print("%-5s  %s", names[c], b->may_be_nan[c] ? "always NaN" : "never written");
        else
            cli_print("%-5s  %s to %s%s", names[c], gn_shader_format(b->min[c], low),
                      gn_shader_format(b->max[c], high), b->may_be_nan[c] ? ", or NaN" : "");
    }
    if (b->may_discard)
        cli_print("pixels may be discarded");
    if (b->file)
        cli_print("%s:%d: %s: here the bounds stop being finite", b->file, b->line, b->operation);
}

static json_t *proof_json(const question *q, const gn_shader_proof *proof)
{
    static const char *const verdicts[] = {"proved", "refuted", "undecided"};
    json_t *root = bounds_json(&proof->bounds), *inputs = json_object();
    json_object_set_new(root, "verdict", json_string(verdicts[proof->verdict]));
    json_object_set_new(root, "boxes", json_integer(proof->boxes));
    for (size_t i = 0; i < proof->input_count; i++) {
        const char *name = q->ranges[proof->input_range[i]].name;
        if (!json_object_get(inputs, name))
            json_object_set_new(inputs, name, json_array());
        json_array_append_new(json_object_get(inputs, name), cli_json_real(proof->inputs[i]));
    }
    json_auto_t *place = json_pack("{s:[ii], s:o}", "pixel", proof->x, proof->y, "inputs", inputs);
    if (proof->verdict == GN_SHADER_REFUTED)
        json_object_set_new(place, "value", cli_shader_json_color(proof->color));
    if (proof->verdict != GN_SHADER_PROVED)
        json_object_update(root, place);
    return root;
}

// In the form that `probe` takes.
static char *place_text(const question *q, const gn_shader_proof *proof)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "pixel %d,%d", proof->x, proof->y);
    for (size_t i = 0; i < proof->input_count; i++) {
        if (i && proof->input_range[i] == proof->input_range[i - 1])
            g_string_append_c(text, ',');
        else
            g_string_append_printf(text, "%s --set %s=", i ? "" : " with",
                                   q->ranges[proof->input_range[i]].name);
        if (proof->inputs[i] == floor(proof->inputs[i]) && fabs(proof->inputs[i]) <= UINT32_MAX)
            g_string_append_printf(text, "%.0f", proof->inputs[i]);
        else
            cli_shader_append_float(text, (float)proof->inputs[i]);
    }
    return g_string_free(text, false);
}

static int show_proof(const cli_shader *s, const cli_call *call, const question *q,
                      const gn_shader_proof *proof)
{
    const char *claim = q->asked.claim;
    g_autofree char *place = place_text(q, proof), *color = cli_shader_color_text(proof->color);
    if (call->json) {
        cli_print_json(cli_shader_with_fixed(s, proof_json(q, proof)));
    } else if (proof->verdict == GN_SHADER_REFUTED) {
        cli_print("refuted: %s has the colour %s, which is not within %s", place, color, claim);
    } else {
        print_bounds(&proof->bounds);
        if (proof->verdict == GN_SHADER_PROVED)
            cli_print("proved: every colour is within %s", claim);
        else
            cli_print("undecided: nothing was found to break %s, but it is still open near %s",
                      claim, place);
    }
    if (proof->verdict == GN_SHADER_UNDECIDED)
        return cli_error("undecided after %lld boxes; raise --boxes, or narrow the ranges",
                         (long long)proof->boxes);
    return proof->verdict == GN_SHADER_PROVED ? CLI_DONE : CLI_FAULT_FOUND;
}

static int run_bounds(const cli_call *call)
{
    g_auto(question) q = {0};
    g_auto(cli_shader) s = {0};
    gn_shader_proof proof;
    gn_error err;
    if (!read_question(&q, call, &err) || !cli_shader_open(&s, call, NULL, &err))
        return cli_report(&err);
    q.params.workers = s.values.workers;
    if (!call->json)
        cli_shader_print_fixed(&s);
    if (q.asked.claim)
        return gn_shader_prove(s.state, &q.params, (float)q.low, (float)q.high, &proof, &err)
                   ? show_proof(&s, call, &q, &proof)
                   : cli_report(&err);
    if (!gn_shader_bound(s.state, &q.params, &proof.bounds, &err))
        return cli_report(&err);
    if (call->json)
        cli_print_json(cli_shader_with_fixed(&s, bounds_json(&proof.bounds)));
    else
        print_bounds(&proof.bounds);
    return CLI_DONE;
}

const cli_command cli_shader_bounds = {
    "shader bounds",
    "FILE",
    "Enclose the colours of a region, or prove that they stay in a range",
    {&bounds_options, &cli_shader_options},
    run_bounds,
};
