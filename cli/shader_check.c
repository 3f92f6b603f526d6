#include <string.h>

#include "shader.h"

typedef struct request {
    const char *overlay, *fail_on;
    int frames;
} request;

#define TO(member) .to = GN_MEMBER(request, member)

static const gn_option_group check_options = {
    "Check",
    (const gn_option[]){
        {"frames", GN_OPTION_INT, "N", "1", "Check so many, from --frame on", 1, 1000000,
         TO(frames)},
        {"fail-on", GN_OPTION_TEXT, "KIND,...", "nan,infinity,uninitialized,undefined,index",
         "The kinds that make it exit with 3; also note, or none", TO(fail_on)},
        CLI_JSON_OPTION,
        {"overlay", GN_OPTION_FILE, "OUT", NULL,
         "Draw the picture in grey, and the faults in colour. {name} is the shader's", TO(overlay)},
        {0},
    },
};

static bool read_kinds(const char *list, unsigned *kinds, gn_error *err)
{
    g_auto(GStrv) words = g_strsplit(list, ",", 0);
    *kinds = 0;
    for (char **word = words; *word && !g_str_equal(list, "none"); word++) {
        gn_shader_fault kind = 0;
        while (kind <= GN_SHADER_NOTE &&
               !g_str_equal(g_strstrip(*word), gn_shader_fault_name(kind)))
            kind++;
        if (kind > GN_SHADER_NOTE)
            return cli_fail(err,
                            "--fail-on takes nan, infinity, uninitialized, undefined, index, note "
                            "or none, not '%s'",
                            *word);
        *kinds |= 1u << kind;
    }
    return *words || cli_fail(err, "--fail-on names nothing; say none if you mean that");
}

static const uint8_t fault_colors[GN_SHADER_NOTE][3] = {
    [GN_SHADER_NAN] = {255, 0, 255},           [GN_SHADER_INFINITY] = {255, 255, 0},
    [GN_SHADER_UNINITIALIZED] = {0, 255, 255}, [GN_SHADER_UNDEFINED] = {255, 96, 0},
    [GN_SHADER_INDEX] = {0, 255, 0},
};

static bool write_overlay(const cli_shader *s, const cli_call *call, const gn_image *map,
                          const char *path, gn_error *err)
{
    g_auto(gn_image) image = {0};
    const gn_shader_render_params params = {
        .workers = s->values.workers, .to_u8 = true, .monitor = call->monitor};
    if (!gn_shader_render(s->state, &params, &image, err))
        return false;
    for (int row = 0; row < image.height; row++) {
        uint8_t *pixel = gn_image_row(&image, row);
        const uint8_t *faults = gn_image_row(map, row);
        for (int x = 0; x < image.width; x++, pixel += 4) {
            int kind = __builtin_ctz(faults[x] | 1 << GN_SHADER_NOTE);
            memset(pixel, (pixel[0] + 2 * pixel[1] + pixel[2]) / 6, 3);
            if (kind != GN_SHADER_NOTE)
                memcpy(pixel, fault_colors[kind], 3);
            pixel[3] = 255;
        }
    }
    return gn_image_write_signed(path, &image, err);
}

json_t *cli_shader_finding_json(const cli_shader *s, const gn_shader_finding *f)
{
    json_t *item = json_pack("{s:s, s:o, s:i, s:s, s:s, s:I, s:[i,i], s:s*}", "kind",
                             gn_shader_fault_name(f->kind), "file", cli_json_text(f->file), "line",
                             f->line, "operation", f->operation, "reason", f->reason, "pixels",
                             (json_int_t)f->pixels, "example", f->x, f->y, "pass", f->pass);
    if (s->moving)
        json_object_set_new(item, "frame", json_integer(f->frame));
    if (f->accepted)
        json_object_set_new(item, "accepted", json_true());
    return item;
}

void cli_shader_print_finding(const cli_shader *s, const gn_shader_finding *f)
{
    g_autoptr(GString) where = g_string_new(NULL);
    g_string_printf(where, "%d,%d", f->x, f->y);
    if (f->pass)
        g_string_append_printf(where, " of %s", f->pass);
    if (s->moving)
        g_string_append_printf(where, " in frame %d", f->frame);
    const bool came_through = f->pass && (f->frame != s->values.frame ||
                                          !g_str_equal(f->pass, gn_shader_pass(s->shader)));
    cli_print("%s:%d: %s%s: %s: %s (%lld pixel%s, %s %s)", f->file, f->line,
              f->accepted ? "accepted " : "", gn_shader_fault_name(f->kind), f->operation,
              f->reason, (long long)f->pixels, f->pixels == 1 ? "" : "s",
              came_through     ? "first at"
              : f->pixels == 1 ? "at"
                               : "such as",
              where->str);
}

static bool is_fault(const gn_shader_finding *f)
{
    return f->kind != GN_SHADER_NOTE && !f->accepted;
}

static void print_json(const cli_shader *s, const cli_call *call, const gn_shader_report *report)
{
    json_t *root =
        json_pack("{s:o*, s:[], s:[]}", "shader",
                  call->operand_count > 1 ? cli_json_text(s->path) : NULL, "findings", "notes");
    for (const gn_shader_finding *f = report->findings; f < report->findings + report->count; f++)
        json_array_append_new(json_object_get(root, is_fault(f) ? "findings" : "notes"),
                              cli_shader_finding_json(s, f));
    cli_print_json(root);
}

static void print_text(const cli_shader *s, const cli_call *call, const request *r,
                       const gn_shader_report *report)
{
    bool faulty = false;
    for (const gn_shader_finding *f = report->findings; f < report->findings + report->count; f++) {
        cli_shader_print_finding(s, f);
        faulty |= is_fault(f);
    }
    const bool several = call->operand_count > 1;
    g_autofree char *frames =
        r->frames > 1 ? g_strdup_printf(" and %d frames", r->frames) : g_strdup("");
    if (!faulty)
        cli_print("%s%sno faults in %dx%d pixels%s", several ? s->path : "", several ? ": " : "",
                  report->map.width, report->map.height, frames);
}

static int check_file(const cli_call *call, const char *path)
{
    request r;
    gn_options_fill(call->options, &check_options, &r);
    g_autofree char *overlay = cli_shader_path(r.overlay, path);
    g_auto(cli_shader) s = {0};
    g_auto(gn_shader_report) report = {0};
    unsigned failing;
    gn_error err;
    if (!read_kinds(r.fail_on, &failing, &err) ||
        (overlay && !cli_shader_check_output(call, overlay, NULL, &err)) ||
        !cli_shader_open(&s, call, &(cli_shader_params){path, r.frames > 1}, &err))
        return cli_report(&err);
    const gn_shader_check_params params = {r.frames, ~failing, s.values.workers, call->monitor};
    if (!gn_shader_check_frames(s.state, &params, &report, &err) ||
        (overlay && !write_overlay(&s, call, &report.map, overlay, &err)))
        return cli_report(&err);
    if (call->json)
        print_json(&s, call, &report);
    else
        print_text(&s, call, &r, &report);
    for (const gn_shader_finding *f = report.findings; f < report.findings + report.count; f++)
        if (!f->accepted && failing >> f->kind & 1)
            return CLI_FAULT_FOUND;
    return CLI_DONE;
}

static int run_check(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &check_options, &r);
    gn_error err;
    return read_kinds(r.fail_on, &(unsigned){0}, &err) &&
                   cli_shader_check_pattern(call, "overlay", r.overlay, &err)
               ? cli_shader_each(call, check_file)
               : cli_report(&err);
}

const cli_command cli_shader_check = {
    "shader check",
    "FILE...",
    "Find NaNs, unset variables and undefined results that reach a pixel",
    {&check_options, &cli_shader_options},
    run_check,
};
