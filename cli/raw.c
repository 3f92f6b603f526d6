// gnomon raw
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "program.h"
#include "raw_print.h"

// The core seconds that a GPU takes off a typical frame, less those of sending it there.
#define GPU_SAVING_PER_FILE 0.015

typedef enum order { BY_NAME, BY_HEADROOM, BY_CLIPPED, BY_SHARPNESS } order;

typedef struct request {
    order order;
    gn_sidecar_style style;
    bool sorts, labels;
    const char *plot, *overlay, *report;
    double burst_gap;
} request;

#define TO(member)    .to = GN_MEMBER(request, member)
#define GIVEN(member) .given = GN_MEMBER(request, member)

static const gn_option_group output_options = {
    "Outputs (for several files, OUT is a folder)",
    (const gn_option[]){
        {"sort", GN_OPTION_CHOICE, "name|headroom|clipped|sharpness", NULL,
         "The least headroom, the most clipped or the sharpest first", TO(order), GIVEN(sorts)},
        {"burst-gap", GN_OPTION_REAL, "SECONDS", "1",
         "Frames this close are a burst, whose sharpest is marked", 0, 86400, TO(burst_gap)},
        {"plot", GN_OPTION_FILE, "OUT", .help = "Write the raw histogram above the preview's",
         TO(plot)},
        {"overlay", GN_OPTION_FILE, "OUT", .help = "Write a preview with the clipped areas marked",
         TO(overlay)},
        {"report", GN_OPTION_FILE, "OUT.html", .help = "Write a contact sheet", TO(report)},
        {"xmp", GN_OPTION_CHOICE, "lightroom|darktable",
         .help = "Label sidecars Red if overexposed and Blue if underexposed",
         .implicit = "lightroom", TO(style), GIVEN(labels)},
        {0},
    },
};

typedef struct frame {
    size_t index;
    double rank;
    bool measured, failed, label_kept;
    gn_raw_report report;
    gn_error failure;
} frame;

typedef struct job {
    cli_files *files;
    gn_raw_params params;
    gn_raw_rules rules;
    order order;
    double burst_gap;
    gn_device *device; // NULL if no histogram is wanted.
    gn_stats *stats;
    char **plots, **overlays;
    gn_raw_sheet *sheet;
    gn_sidecar_style style;
    char **rivals; // NULL without --xmp.
    frame *frames;
} job;

static bool write_plot(const job *j, const frame *f, const char *name, const gn_raw *raw,
                       gn_error *err)
{
    gn_image preview, plot;
    gn_display_histogram display;
    const bool ok = gn_raw_preview(raw, NULL, &preview, err) &&
                    gn_stats_display(j->stats, &preview, &display, err);
    gn_image_free(&preview);
    return ok && gn_raw_plot(name, &f->report, &display, &plot, err) &&
           cli_save(j->plots[f->index], &plot, err);
}

static bool write_overlay(const job *j, const frame *f, const gn_raw *raw, gn_error *err)
{
    gn_image overlay;
    return gn_raw_preview(raw, &(gn_raw_preview_params){.mark_clipping = true}, &overlay, err) &&
           cli_save(j->overlays[f->index], &overlay, err);
}

static bool write_label(const job *j, frame *f, gn_error *err)
{
    const char *path = j->files->paths[f->index], *rival = j->rivals[f->index];
    if (!*rival)
        return gn_sidecar_label(path, j->style, f->report.verdict, &f->label_kept, err);
    g_autofree char *lower = g_ascii_strdown(rival, -1);
    if (g_str_has_suffix(lower, ".xmp"))
        return cli_fail(err, "%s: not labelled, since %s is its sidecar in other letter case", path,
                        rival);
    return cli_fail(
        err,
        "%s: not labelled, since %s would share its sidecar; --xmp=darktable gives each its own",
        path, rival);
}

static void work(void *user, size_t index)
{
    const job *j = user;
    const char *path = j->files->paths[index];
    g_autofree char *name = g_path_get_basename(path);
    frame *f = &j->frames[index];
    gn_error *err = &f->failure;
    gn_raw *raw = gn_raw_open(path, &j->params, err);
    f->measured = raw && gn_raw_analyse(raw, j->device, &j->rules, &f->report, err);
    if (j->sheet && !f->measured)
        gn_raw_sheet_add_failure(j->sheet, index, err->message);
    f->failed = !(f->measured &&
                  (!j->sheet || gn_raw_sheet_add(j->sheet, index, name, raw, &f->report, err)) &&
                  (!j->plots || write_plot(j, f, name, raw, err)) &&
                  (!j->overlays || write_overlay(j, f, raw, err)) &&
                  (!j->rivals || write_label(j, f, err)));
    gn_raw_close(raw);
}

static void print_frame(const job *j, const frame *f)
{
    if (!f->measured)
        return;
    const cli_form form = j->files->form;
    g_autoptr(GString) text = g_string_new(NULL);
    (form == CLI_JSON    ? raw_print_json
     : form == CLI_CSV   ? raw_print_csv
     : j->files->several ? raw_print_row
                         : raw_print_frame)(text, j->files->paths[f->index], &f->report);
    cli_write(text);
}

static void finish(void *user, size_t index)
{
    const job *j = user;
    const frame *f = &j->frames[index];
    if (f->failed)
        cli_files_fail(j->files, &f->failure);
    if (f->label_kept) {
        g_autofree char *note =
            g_strdup_printf("%s: %s, but its label is someone's choice and stays",
                            j->files->paths[index], gn_verdict_name(f->report.verdict));
        j->files->call->monitor->log(j->files->call->monitor->user, GN_LOG_INFO, note);
    }
}

static int compare_frames(const void *left, const void *right)
{
    const frame *a = left, *b = right;
    return a->rank != b->rank ? (a->rank < b->rank ? -1 : 1)
                              : (a->index > b->index) - (a->index < b->index);
}

static void find_bursts(const job *j)
{
    g_autoptr(GPtrArray) reports = g_ptr_array_new();
    for (frame *f = j->frames; f < j->frames + j->files->count; f++)
        if (f->measured)
            g_ptr_array_add(reports, &f->report);
    gn_raw_find_bursts((gn_raw_report **)reports->pdata, reports->len, j->burst_gap);
    for (size_t i = 0; j->sheet && i < j->files->count; i++)
        gn_raw_sheet_mark_burst(j->sheet, i, &j->frames[i].report);
}

static void sort_frames(const job *j)
{
    for (frame *f = j->frames; f < j->frames + j->files->count; f++) {
        const gn_raw_report *r =
            &f->report; // Of frames without headroom, the more clipped has less.
        f->rank = !f->measured                                 ? INFINITY
                  : j->order == BY_SHARPNESS                   ? -r->sharpness
                  : j->order == BY_CLIPPED || r->headroom == 0 ? -r->clipped_share
                                                               : r->headroom;
    }
    qsort(j->frames, j->files->count, sizeof *j->frames, compare_frames);
}

static void print_frames(const job *j)
{
    g_autoptr(GString) text = g_string_new(j->files->form == CLI_CSV ? raw_csv_header : "");
    const bool is_table = j->files->form == CLI_TEXT && j->files->several && j->files->count;
    if (is_table)
        raw_print_row(text, NULL, NULL);
    cli_write(text);
    bool has_burst = false;
    for (const frame *f = j->frames; f < j->frames + j->files->count; f++) {
        print_frame(j, f);
        has_burst |= f->report.burst > 0;
    }
    if (is_table && has_burst)
        cli_write(g_string_assign(text, "* the sharpest of its burst\n"));
}

static int compare_names(const void *left, const void *right)
{
    return gn_natural_compare(*(char *const *)left, *(char *const *)right);
}

static void write_sheet(const job *j, const char *path)
{
    g_autofree size_t *slots = g_new(size_t, j->files->count);
    for (size_t i = 0; i < j->files->count; i++)
        slots[i] = j->frames[i].index;
    gn_error err;
    if (!gn_raw_sheet_write(j->sheet, slots, path, &err))
        cli_files_fail(j->files, &err);
}

static void run_files(job *j, const char *sheet_path)
{
    for (size_t i = 0; i < j->files->count; i++)
        j->frames[i].index = i;
    cli_files_run(j->files, (gn_batch){.work = work,
                                       .finish = finish,
                                       .user = j,
                                       .workers = j->params.workers,
                                       .task = "raw"});
    find_bursts(j);
    if (j->order != BY_NAME)
        sort_frames(j);
    print_frames(j);
    if (j->sheet && j->files->exit_code != CLI_CANCELLED)
        write_sheet(j, sheet_path);
}

static void run_on_device(job *j, const char *sheet_path)
{
    // The table has only what the photosites tell.
    const bool counts = j->files->form != CLI_TEXT || !j->files->several || j->plots || sheet_path;
    const int workers = j->params.workers ? j->params.workers : gn_core_count();
    const gn_device_params wish = {
        j->files->machine.device,
        counts ? GPU_SAVING_PER_FILE * (double)j->files->count / workers : 0, workers};
    gn_error err;
    gn_device *device = gn_device_open(&wish, &err);
    if (device && (!j->plots || (j->stats = gn_stats_create(device, &err)))) {
        j->device = counts ? device : NULL;
        j->sheet = sheet_path ? gn_raw_sheet_create(j->files->count) : NULL;
        run_files(j, sheet_path);
    } else {
        cli_files_fail(j->files, &err);
    }
    gn_raw_sheet_destroy(j->sheet);
    gn_stats_destroy(j->stats);
    gn_device_close(device);
}

// A word that was meant as an input must not be taken for the sheet and written over.
static bool check_sheet_path(const cli_files *files, const char *path)
{
    if (!path)
        return true;
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_autofree char *folder = g_path_get_dirname(path);
    gn_error err;
    if (!g_str_has_suffix(lower, ".html") && !g_str_has_suffix(lower, ".htm"))
        cli_error("--report %s: name a .html file", path);
    else if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        cli_error("--report %s: there is no folder %s", path, folder);
    else if (!gn_raw_sheet_may_replace(path, &err))
        cli_report(&err);
    else
        return cli_files_spare(files, path);
    return false;
}

static int run_raw(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &output_options, &r);
    g_auto(cli_files) files = {0};
    job j = {&files, .rules = gn_raw_rules_of(call->options), .order = r.order,
             .burst_gap = r.burst_gap, .style = r.style};
    gn_raw_levels levels;
    gn_error err;
    if (!gn_raw_levels_of(call->options, &levels, &j.params, &err))
        return cli_report(&err);
    if (!cli_files_open(&files, call, gn_raw_is_named))
        return CLI_ERROR;
    j.params.workers = files.machine.workers;
    if (r.sorts)
        qsort(files.paths, files.count, sizeof *files.paths, compare_names);
    if (!check_sheet_path(&files, r.report) ||
        !cli_files_outputs(&files, "plot", r.plot, &j.plots) ||
        !cli_files_outputs(&files, "overlay", r.overlay, &j.overlays))
        return CLI_ERROR;
    if (r.labels)
        j.rivals = gn_sidecar_find_rivals((const char *const *)files.paths, j.style);
    j.frames = g_new0(frame, files.count);
    run_on_device(&j, r.report);
    g_free(j.frames);
    gn_files_free(j.rivals);
    return files.exit_code;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    static const cli_command commands[] = {
        {"raw",
         "FILE|DIR...",
         "Clipping and headroom of camera raw files",
         {&cli_form_options, &output_options, &gn_raw_rule_options, &gn_raw_level_options,
          &gn_machine_options},
         run_raw},
        {0},
    };
    return cli_main(argv, commands);
}
