#include <string.h>

#include "shader.h"

typedef struct request {
    const char *overlay;
} request;

#define TO(member) .to = GN_MEMBER(request, member)

static const gn_option_group check_options = {
    "Check",
    (const gn_option[]){
        CLI_JSON_OPTION,
        {"overlay", GN_OPTION_FILE, "OUT", NULL,
         "Draw the picture in grey, and the faults in colour", TO(overlay)},
        {0},
    },
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_shader_report, gn_shader_report_free)

static const uint8_t fault_colors[GN_SHADER_NOTE][3] = {
    [GN_SHADER_NAN] = {255, 0, 255},           [GN_SHADER_INFINITY] = {255, 255, 0},
    [GN_SHADER_UNINITIALIZED] = {0, 255, 255}, [GN_SHADER_UNDEFINED] = {255, 96, 0},
    [GN_SHADER_INDEX] = {0, 255, 0},
};

static bool write_overlay(const cli_shader *s, gn_shader_render_params params, const gn_image *map,
                          const char *path, gn_error *err)
{
    g_auto(gn_image) image = {0};
    params.to_u8 = true;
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

static void print_json(const gn_shader_report *report)
{
    json_t *root = json_pack("{s:[], s:[]}", "findings", "notes");
    for (const gn_shader_finding *f = report->findings; f < report->findings + report->count; f++) {
        json_array_append_new(
            json_object_get(root, f->kind == GN_SHADER_NOTE ? "notes" : "findings"),
            json_pack("{s:s, s:o, s:i, s:s, s:s, s:I, s:[i,i]}", "kind",
                      gn_shader_fault_name(f->kind), "file", cli_json_text(f->file), "line",
                      f->line, "operation", f->operation, "reason", f->reason, "pixels",
                      (json_int_t)f->pixels, "example", f->x, f->y));
    }
    cli_print_json(root);
}

static void print_text(const gn_shader_report *report, size_t faults)
{
    for (const gn_shader_finding *f = report->findings; f < report->findings + report->count; f++)
        cli_print("%s:%d: %s: %s: %s (%lld pixel%s %d,%d)", f->file, f->line,
                  gn_shader_fault_name(f->kind), f->operation, f->reason, (long long)f->pixels,
                  f->pixels == 1 ? ", at" : "s, such as", f->x, f->y);
    if (!faults)
        cli_print("no faults in %dx%d pixels", report->map.width, report->map.height);
}

static int run_check(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &check_options, &r);
    g_auto(cli_shader) s = {0};
    g_auto(gn_shader_report) report = {0};
    gn_error err;
    if ((r.overlay && !cli_shader_check_output(call, r.overlay, NULL, &err)) ||
        !cli_shader_open(&s, call, NULL, &err))
        return cli_report(&err);
    gn_shader_render_params params = {.workers = s.values.workers, .monitor = call->monitor};
    if (!gn_shader_check(s.state, &params, &report, &err) ||
        (r.overlay && !write_overlay(&s, params, &report.map, r.overlay, &err)))
        return cli_report(&err);
    size_t faults = 0;
    for (size_t i = 0; i < report.count; i++)
        faults += report.findings[i].kind != GN_SHADER_NOTE;
    if (call->json)
        print_json(&report);
    else
        print_text(&report, faults);
    return faults ? CLI_FAULT_FOUND : CLI_DONE;
}

const cli_command cli_shader_check = {
    "shader check",
    "FILE",
    "Find NaNs, unset variables and undefined results that reach a pixel",
    {&check_options, &cli_shader_options},
    run_check,
};
