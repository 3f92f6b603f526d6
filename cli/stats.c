// gnomon stats
#include <math.h>
#include <stdio.h>

#include "program.h"
#include "stats_print.h"

typedef struct request {
    gn_scale scale;
    double percentiles[2], limits[2];
    gn_stack_params choice;
    enum { ORIGIN_UPPER, ORIGIN_LOWER } origin;
    bool zscale, per_plane, has_channel, has_colormap;
    const char *render, *plot;
    int64_t plane;
    int channel;
    gn_colormap colormap;
} request;

#define TO(member)    .to = GN_MEMBER(request, member)
#define GIVEN(member) .given = GN_MEMBER(request, member)

static const gn_option_group measure_options = {
    "Statistics",
    (const gn_option[]){
        {"scale", GN_OPTION_CHOICE, GN_SCALE_NAMES, "linear", "How values map to bins and colours",
         TO(scale)},
        {"percentile", GN_OPTION_TEXT, "LOW,HIGH", "1,99", "The percentiles that are the limits",
         .numbers = {2, 2}, TO(percentiles)},
        {"zscale", GN_OPTION_FLAG, .help = "Find the limits by IRAF's zscale, not by percentiles",
         TO(zscale)},
        {"hdu", GN_OPTION_TEXT, "N|NAME", .help = "Only this HDU of a FITS file; the primary is 0",
         TO(choice.hdu)},
        {"series", GN_OPTION_TEXT, "N|NAME", .help = "Only this series of a file, counted from 0",
         TO(choice.series)},
        {"per-plane", GN_OPTION_FLAG, .help = "Summarise each plane instead of pooling them",
         TO(per_plane)},
        {0},
    },
};

static const gn_option_group picture_options = {
    "Pictures (for several files, OUT is a folder)",
    (const gn_option[]){
        {"render", GN_OPTION_FILE, "OUT", .help = "Write a plane as seen through the limits",
         TO(render)},
        {"plot", GN_OPTION_FILE, "OUT", .help = "Write the histogram as a picture", TO(plot)},
        {"plane", GN_OPTION_INT, "N", "0", "The plane to render, counted from 0", 0, 1e15,
         TO(plane)},
        {"channel", GN_OPTION_INT, "N", .help = "Render only this channel, counted from 0",
         .max = GN_STACK_MAX_CHANNELS - 1, TO(channel), GIVEN(has_channel)},
        {"colormap", GN_OPTION_CHOICE, GN_COLORMAP_NAMES,
         .help = "Without one, gray, or a colour for each channel", TO(colormap),
         GIVEN(has_colormap)},
        {"limits", GN_OPTION_TEXT, "LOW,HIGH",
         .help = "Render between these values, not the percentiles", .numbers = {2, 2}, TO(limits)},
        {"origin", GN_OPTION_CHOICE, "upper|lower", "upper", "Where a render has the first row",
         TO(origin)},
        {0},
    },
};

typedef struct outcome {
    GString *text;
    GPtrArray *warnings;
    gn_error *failure;
} outcome;

typedef struct job {
    cli_files *files;
    gn_stats *stats;
    gn_stack_params choice;
    gn_stack_measure_params measuring;
    gn_stack_render_params rendering;
    bool per_plane;
    char **renders, **plots;
    outcome *outcomes;
} job;

static bool draw(const job *j, size_t index, gn_stack *stack, const gn_stack_summary *summary,
                 gn_error *err)
{
    gn_stack_render_params params = j->rendering;
    params.summary = summary;
    gn_image picture;
    return (!j->renders || (gn_stack_render(stack, j->stats, &params, &picture, err) &&
                            cli_save(j->renders[index], &picture, err))) &&
           (!j->plots || (gn_stack_plot(stack, summary, &picture, err) &&
                          cli_save(j->plots[index], &picture, err)));
}

static void warn(const job *j, size_t index, const char *text)
{
    g_ptr_array_add(j->outcomes[index].warnings,
                    g_strdup_printf("%s: %s", j->files->paths[index], text));
}

static bool is_too_small_for_log(const gn_summary *s)
{
    return s->axis.scale == GN_SCALE_LOG && s->limits.low < s->limits.high &&
           fmax(fabs(s->limits.low), fabs(s->limits.high)) < 1;
}

static bool summarise(const job *j, size_t index, gn_stack *stack, int64_t plane, gn_error *err)
{
    gn_stack_measure_params params = j->measuring;
    params.plane = plane;
    gn_stack_summary *summary = gn_stack_measure(stack, j->stats, &params, err);
    if (!summary)
        return false;
    const stats_result result = {j->files->paths[index],
                                 gn_stack_get_info(stack),
                                 plane,
                                 summary,
                                 gn_fractions_clamp(params.options.fractions),
                                 stack,
                                 params.zscale};
    if (plane <= 0 && is_too_small_for_log(&summary->all))
        warn(j, index,
             "--scale log is ln(1 + |x|), nearly linear for values as small as these; "
             "--scale asinh shows the faint part");
    GString *text = j->outcomes[index].text;
    stats_print(text, j->files->form, &result);
    if (j->files->count == 1) { // Nothing waits its turn, and the planes may be many.
        cli_write(text);
        g_string_truncate(text, 0);
    }
    const bool ok = (plane != GN_ALL_PLANES && plane != j->rendering.plane) ||
                    draw(j, index, stack, summary, err);
    gn_stack_summary_free(summary);
    return ok;
}

static bool summarise_planes(const job *j, size_t index, gn_stack *stack, gn_error *err)
{
    const int64_t planes = gn_stack_get_info(stack)->planes;
    if (j->rendering.plane >= planes)
        return cli_fail(err, "%s: no plane %lld; its planes are 0 to %lld", j->files->paths[index],
                        (long long)j->rendering.plane, (long long)planes - 1);
    bool ok = j->per_plane || summarise(j, index, stack, GN_ALL_PLANES, err);
    for (int64_t plane = 0; ok && j->per_plane && plane < planes; plane++)
        ok = summarise(j, index, stack, plane, err);
    return ok;
}

static void work(void *user, size_t index)
{
    const job *j = user;
    j->outcomes[index].text = g_string_new(NULL);
    j->outcomes[index].warnings = g_ptr_array_new_with_free_func(g_free);
    gn_error err;
    gn_stack *stack = gn_stack_open_with(j->files->paths[index], &j->choice, &err);
    for (size_t i = 0; stack && gn_stack_get_info(stack)->notes[i]; i++)
        warn(j, index, gn_stack_get_info(stack)->notes[i]);
    if (!stack || !summarise_planes(j, index, stack, &err))
        *(j->outcomes[index].failure = g_new(gn_error, 1)) = err;
    gn_stack_close(stack);
}

static void finish(void *user, size_t index)
{
    const job *j = user;
    g_autoptr(GString) text = j->outcomes[index].text;
    g_autofree gn_error *failure = j->outcomes[index].failure;
    g_autoptr(GPtrArray) warnings = j->outcomes[index].warnings;
    for (unsigned i = 0; i < warnings->len; i++)
        cli_files_warn(j->files, warnings->pdata[i]);
    if (j->files->form == CLI_TEXT && text->len && index + 1 < j->files->count)
        g_string_append_c(text, '\n');
    cli_write(text);
    if (failure)
        cli_files_fail(j->files, failure);
}

static bool check_request(const request *r, gn_interval percentiles, gn_interval limits)
{
    if (percentiles.low < 0 || percentiles.high > 100 || percentiles.low > percentiles.high)
        cli_error("--percentile must rise from 0 or more to 100 or less");
    else if (limits.low >= limits.high)
        cli_error("--limits must increase");
    else if (r->choice.hdu && r->choice.series)
        cli_error("give --hdu or --series, not both");
    else
        return true;
    return false;
}

static void run_on_device(job *j)
{
    const int workers = j->files->machine.workers;
    gn_error err;
    // The CPU counts a file's samples sooner than a GPU receives them, so `auto` has none to gain.
    gn_device *device =
        gn_device_open(&(gn_device_params){j->files->machine.device, .workers = workers}, &err);
    if (device && (j->stats = gn_stats_create(device, &err))) {
        if (j->files->form == CLI_CSV)
            fputs(stats_csv_header, stdout);
        cli_files_run(
            j->files,
            (gn_batch){
                .work = work, .finish = finish, .user = j, .workers = workers, .task = "stats"});
    } else {
        cli_files_fail(j->files, &err);
    }
    gn_stats_destroy(j->stats);
    gn_device_close(device);
}

static int run_stats(const cli_call *call)
{
    request r;
    gn_options_fill(call->options, &measure_options, &r);
    gn_options_fill(call->options, &picture_options, &r);
    const gn_interval percentiles = {r.percentiles[0], r.percentiles[1]};
    const gn_interval limits = {r.limits[0], r.limits[1]};
    g_auto(cli_files) files = {0};
    char **renders = NULL, **plots = NULL;
    if (!check_request(&r, percentiles, limits) ||
        !cli_files_open(&files, call, gn_stack_is_named) ||
        !cli_files_outputs(&files, "render", r.render, &renders) ||
        !cli_files_outputs(&files, "plot", r.plot, &plots))
        return CLI_ERROR;
    cli_files_name_others(&files, "not named as a TIFF, NumPy, MRC, FITS, PNG, JPEG, WebP or BMP");

    const gn_monitor silent = {.cancelled = call->monitor->cancelled, .user = call->monitor->user};
    g_autofree outcome *outcomes = g_new0(outcome, files.count);
    run_on_device(&(job){
        &files,
        .measuring.options = {r.scale,
                              &(gn_interval){percentiles.low / 100, percentiles.high / 100},
                              .moments = true},
        .measuring.zscale = r.zscale,
        .choice = r.choice,
        .measuring.monitor = files.several || r.per_plane ? &silent : call->monitor,
        .rendering =
            {
                .plane = r.plane,
                .limits = isnan(limits.low) ? NULL : &limits,
                .colormap = r.has_colormap ? &r.colormap : NULL,
                .channel = r.has_channel ? &r.channel : NULL,
                .origin_lower = r.origin == ORIGIN_LOWER,
            },
        .per_plane = r.per_plane,
        .renders = renders,
        .plots = plots,
        .outcomes = outcomes,
    });
    return files.exit_code;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    static const cli_command commands[] = {
        {"stats",
         "FILE|DIR...",
         "Range, histogram and display limits of scientific images",
         {&measure_options, &cli_form_options, &picture_options, &gn_machine_options},
         run_stats},
        {0},
    };
    return cli_main(argv, commands);
}
