// Khronos's conformance cases for the shading language, on both executors.
#include "support.h"

#include <gnomon/shader.h>
#include <math.h>

#include "base/parallel.h"

enum { CASES_WITH_OUTPUTS = 1637, MAX_SCALARS = 16 };

typedef struct value {
    char *role, *type, *name;
    char **runs; // One constructor each.
} value;

typedef struct khronos_case {
    char *name, *source;
    GArray *values;
    char *failure;
} khronos_case;

static void clear_value(void *data)
{
    value *v = data;
    g_free(v->role);
    g_free(v->type);
    g_free(v->name);
    g_strfreev(v->runs);
}

static void clear_case(void *data)
{
    khronos_case *c = data;
    g_free(c->name);
    g_free(c->source);
    g_free(c->failure);
    g_array_unref(c->values);
}

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
}

static GArray *read_values(const char *header)
{
    GArray *values = g_array_new(false, false, sizeof(value));
    g_array_set_clear_func(values, clear_value);
    g_autoptr(GRegex) regex =
        g_regex_new("\\b(input|output|uniform)\\s+(\\w+)\\s+([\\w.]+)\\s*=\\s*\\[?([^;\\]]*)",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, header, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *runs = g_match_info_fetch(match, 4);
        value v = {g_match_info_fetch(match, 1), g_match_info_fetch(match, 2),
                   g_match_info_fetch(match, 3), g_strsplit(runs, "|", 0)};
        g_array_append_val(values, v);
    }
    return values;
}

static void read_cases(const char *path, GArray *cases)
{
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GRegex) regex =
        g_regex_new("^\\s*case\\s+(\\w+)\\s*$(.*?)\"\"\\r?\\n(.*?)\"\"(?:\\s*fragment\\s*\"\"\\r?"
                    "\\n(.*?)\"\")?",
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1),
                        *header = g_match_info_fetch(match, 2);
        if (strstr(header, "expect ") || !strstr(header, "output "))
            continue;
        khronos_case c = {g_strdup_printf("%s %s", strrchr(path, '/') + 1, name),
                          g_match_info_fetch(match, g_match_info_get_match_count(match) - 1),
                          read_values(header)};
        g_array_append_val(cases, c);
    }
}

// Inputs are made to depend on the pixel, or else the prologue would do all the work.
static char *complete_source(const khronos_case *c)
{
    g_autoptr(GString) declarations = g_string_new("out vec4 color;");
    g_autoptr(GString) entry = g_string_new("\nvoid main() {");
    for (guint i = 0; i < c->values->len; i++) {
        const value *v = &g_array_index(c->values, value, i);
        g_autofree char *own = g_strdup_printf("uniform[\\w ]* %s;", v->name);
        if (g_str_equal(v->role, "uniform") &&
            (strchr(v->name, '.') || g_regex_match_simple(own, c->source, 0, 0)))
            continue;
        g_string_append_printf(declarations, "%s %s;", v->type, v->name);
        if (g_str_equal(v->role, "input"))
            g_string_append_printf(entry, "if (gl_FragCoord.x < 0.0) %s = %s(0);", v->name,
                                   v->type);
    }
    g_autofree char *unindented = replace(c->source, "(?m)^ {1,12}", "");
    g_autofree char *unescaped = g_strcompress(unindented);
    g_autofree char *declared =
        replace(unescaped, "\\$\\{\\w*DECLARATIONS[^}]*}", declarations->str);
    g_autofree char *colored = replace(declared, "\\$\\{\\w*FRAG_COLOR}", "color");
    g_autofree char *bare = replace(colored, "\\$\\{\\w*}", "");
    g_autofree char *renamed = replace(bare, "\\bmain\\b", "case_main");
    return g_strconcat(renamed, entry->str, "case_main(); }\n", NULL);
}

static size_t parse_run(const value *v, guint run, double *scalars)
{
    const char *text = v->runs[MIN(run, g_strv_length(v->runs) - 1)];
    g_auto(GStrv) parts =
        g_strsplit(strchr(text, '(') ? strchr(text, '(') + 1 : text, ",", MAX_SCALARS);
    size_t count = g_strv_length(parts);
    for (size_t i = 0; i < count; i++)
        scalars[i] = strstr(parts[i], "true") ? 1 : g_ascii_strtod(parts[i], NULL);
    return count;
}

static bool check_run(const khronos_case *c, gn_shader_state *state, guint run,
                      gn_shader_executor executor, gn_error *err)
{
    double scalars[MAX_SCALARS] = {0};
    const value *first = &g_array_index(c->values, value, 0), *end = first + c->values->len;
    for (const value *v = first; v < end; v++)
        if (v->role[0] != 'o' &&
            !gn_shader_set(state, v->name, scalars, parse_run(v, run, scalars), err))
            return false;
    gn_shader_pixel pixel;
    if (!gn_shader_run(state, &(gn_shader_run_params){.executor = executor}, &pixel, err))
        return false;
    for (const value *v = first; v < end; v++) {
        gn_shader_value got;
        if (!gn_shader_get(state, v->name, &got, err))
            return false;
        for (size_t i = 0, count = v->role[0] == 'o' ? parse_run(v, run, scalars) : 0; i < count;
             i++) {
            double tolerance = got.kinds[i] == 'f' ? 0.05 * (fabs(scalars[i]) + 1) : 0;
            if (fabs(got.scalars[i] - scalars[i]) <= tolerance)
                continue;
            g_snprintf(err->message, sizeof err->message, "run %u: %s is %g, not %g", run, v->name,
                       got.scalars[i], scalars[i]);
            return false;
        }
    }
    return true;
}

static bool run_case(void *context, size_t index, G_GNUC_UNUSED int worker,
                     G_GNUC_UNUSED gn_error *unused)
{
    khronos_case *c = &g_array_index((GArray *)context, khronos_case, index);
    g_autofree char *source = complete_source(c);
    gn_error err;
    gn_shader *shader = gn_shader_compile(&(gn_shader_params){.source = source}, &err);
    gn_shader_state *state = shader ? gn_shader_state_create(shader) : NULL;
    guint runs = 0;
    for (guint i = 0; i < c->values->len; i++)
        runs = MAX(runs, g_strv_length(g_array_index(c->values, value, i).runs));
    bool ok = shader;
    for (guint run = 0; ok && run < runs; run++)
        ok = check_run(c, state, run, GN_SHADER_INTERPRETER, &err) &&
             (!gn_shader_has_native() || check_run(c, state, run, GN_SHADER_NATIVE, &err));
    c->failure = ok ? NULL : g_strdup(err.message);
    gn_shader_state_free(state);
    gn_shader_free(shader);
    return true;
}

TEST(all_cases_pass)
{
    g_autofree char *folder = test_data("glsl-suite");
    g_autoptr(GArray) cases = g_array_new(false, false, sizeof(khronos_case));
    g_array_set_clear_func(cases, clear_case);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_suffix(name, ".test"))
            read_cases(path, cases);
    }
    assert_int_equal(cases->len, CASES_WITH_OUTPUTS);
    assert_true(gn_parallel_for(0, cases->len, run_case, cases, NULL));
    int failures = 0;
    for (guint i = 0; i < cases->len; i++) {
        const khronos_case *c = &g_array_index(cases, khronos_case, i);
        if (c->failure)
            print_message("%s: %s\n", c->name, c->failure);
        failures += c->failure != NULL;
    }
    assert_int_equal(failures, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_cases_pass)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
