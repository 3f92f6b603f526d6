// One run: open the project and the machine, drive the stages, and sum up.
#include "capture/media/machine.h"
#include "capture/run/run.h"
#include "capture/run/stages.h"

#define TYPE(name)     &gn_##name##_stage,
#define ADDRESS(group) &(group),

static const gn_stage_type *const types[] = {GN_STAGES(TYPE)};

const gn_option_group *const gn_capture_options[] = {
    &gn_project_options, &gn_input_options,
    &gn_stage_options,   GN_STAGE_OPTIONS(ADDRESS) & gn_decoder_options,
    &gn_machine_options, NULL,
};

static bool is_taken_by(unsigned stages, const gn_option_group *group)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        for (const gn_option_group *const *taken = types[i]->options; *taken; taken++)
            if (*taken == group && stages >> types[i]->stage & 1)
                return true;
    return false;
}

// Those of the stages that are asked for come first.
const gn_option_group **gn_capture_options_for(unsigned stages)
{
    bool whole_job = !stages;
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        whole_job |= types[i]->takes_whole_job && stages >> types[i]->stage & 1;
    const gn_option_group **groups = g_malloc0(sizeof gn_capture_options), **next = groups;
    const gn_option_group *const *g;
    for (g = gn_capture_options; *g; g++)
        if (*g == &gn_project_options || is_taken_by(stages, *g))
            *next++ = *g;
    for (g = gn_capture_options; whole_job && *g; g++)
        if (*g == &gn_stage_options || (is_taken_by(GN_WHOLE_JOB, *g) && !is_taken_by(stages, *g)))
            *next++ = *g;
    *next = &gn_machine_options;
    return groups;
}

static bool open_project(gn_run *run, gn_error *err)
{
    gn_options_fill(run->shared.given, &gn_project_options, &run->params);
    gn_options_fill(run->shared.given, &gn_input_options, &run->params);
    gn_options_fill(run->shared.given, &gn_stage_options, &run->params);
    gn_options_fill(run->shared.given, &gn_decoder_options, &run->params);
    gn_options_fill(run->shared.given, &gn_machine_options, &run->params.machine);
    if (!run->params.folder || !*run->params.folder)
        return gn_fail(err, GN_ERROR_ARGUMENT, GN_OPT("project-dir") " is required");
    return gn_shard_choose(run, err) &&
           (run->shared.project = gn_project_open(run->params.folder, run->shard, err));
}

static void sum_up(gn_context *ctx, bool done)
{
    const int written = ctx->outcome->summary.files_written = ctx->project->written;
    const int removed = ctx->outcome->summary.files_removed = ctx->project->removed;
    if (done)
        gn_machine_sum_up(&ctx->machine,
                          written && ctx->outcome->stages & ((1 << GN_STAGE_RIG) - 1),
                          ctx->outcome->lines, ctx->outcome->notes);
    if (done && !written && !removed)
        gn_say(ctx, "All was up to date.");
    else if (done)
        gn_say(ctx, "Wrote %d file%s and removed %d.", written, gn_plural(written), removed);
    if (ctx->project->set_aside)
        gn_note(ctx, "Moved %d of your files that no longer fit to %s/" GN_KEPT_FOLDER "/.",
                (int)ctx->project->set_aside, ctx->project->folder);
}

static char **to_list(GPtrArray *lines)
{
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, false);
}

bool gn_capture_run(const gn_capture_params *params, gn_capture_summary *summary, gn_error *err)
{
    gn_slot slots[G_N_ELEMENTS(types)];
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        slots[i] = (gn_slot){types[i]};
    gn_run run = {
        .slots = slots,
        .slots_end = slots + G_N_ELEMENTS(slots),
        .shared = {.monitor = params->monitor,
                   .given = params->options,
                   .params = &run.params,
                   .faces = &run.faces,
                   .outcome = &run.outcome,
                   .run = &run},
        .outcome = {.lines = g_ptr_array_new(), .notes = g_ptr_array_new()},
        .lock = GN_MUTEX_INIT,
    };
    gn_context *ctx = &run.shared;
    const bool ok = open_project(&run, err) &&
                    gn_machine_open(&ctx->machine, &run.params.machine, run.params.decoder,
                                    ctx->monitor, err) &&
                    gn_drive(&run, params->stages, err);
    if (ctx->project)
        sum_up(ctx, ok);
    gn_capture_summary *result = &run.outcome.summary;
    result->lines = to_list(run.outcome.lines);
    result->notes = to_list(run.outcome.notes);
    if (!result->commands)
        result->commands = g_new0(char *, 1);

    gn_machine_close(&ctx->machine);
    gn_options_free(ctx->options);
    gn_project_close(ctx->project);
    if (summary)
        *summary = *result;
    else
        gn_capture_summary_clear(result);
    return ok;
}

void gn_capture_summary_clear(gn_capture_summary *summary)
{
    g_strfreev(summary->lines);
    g_strfreev(summary->notes);
    g_strfreev(summary->commands);
    g_strfreev(summary->poses.lost);
    *summary = (gn_capture_summary){0};
}
