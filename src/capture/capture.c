// One run: check everything, record what was asked for, run the stages, and sum up.
#include "capture/media/machine.h"
#include "capture/outputs/drawn.h"
#include "capture/outputs/drops.h"
#include "capture/outputs/face_masks.h"
#include "capture/outputs/thumbnails.h"
#include "capture/run/shards.h"
#include "capture/stages/cubemap/cubemap.h"
#include "capture/stages/dataset/dataset.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/naming.h"
#include "capture/stages/masks/masks.h"
#include "capture/stages/poses/poses.h"
#include "capture/stages/report/report.h"
#include "capture/stages/rig/rig.h"

// The options that a project remembers, and the stages whose runs may reset them.
static const struct {
    const gn_option_group *group;
    unsigned stages;
} remembered[] = {
    {&gn_extract_options, 1 << GN_STAGE_EXTRACT},
    {&gn_cubemap_options, 1 << GN_STAGE_CUBEMAP},
    {&gn_position_options, 1 << GN_STAGE_EXTRACT | 1 << GN_STAGE_CUBEMAP},
    {&gn_camera_options, 1 << GN_STAGE_CUBEMAP | 1 << GN_STAGE_RIG},
    {&gn_mask_options, 1 << GN_STAGE_MASKS},
    {&gn_rig_options, 1 << GN_STAGE_RIG},
    {&gn_reconstruct_options, 1 << GN_STAGE_RECONSTRUCT},
};

static bool merge_options(gn_run *run, unsigned stages, gn_error *err)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "options", "capture");
    g_autoptr(json_t) recorded = json_deep_copy(entry);
    const bool reset = gn_options_given(run->given, "reset-options") &&
                       gn_options_flag(run->given, "reset-options");
    for (size_t i = 0; reset && i < G_N_ELEMENTS(remembered); i++)
        if (stages & remembered[i].stages)
            gn_options_note(recorded, NULL, remembered[i].group);
    return (run->options = gn_options_merge(run->given, recorded, err));
}

static bool record_options(gn_run *run, gn_error *err)
{
    json_t *recorded = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(remembered); i++)
        gn_options_note(recorded, run->options, remembered[i].group);
    return gn_record_set(run->project->record, "options", "capture", recorded, err);
}

// The user may have brought faces and no frames.
static int first_lacking(const gn_run *run)
{
    const int asked = gn_options_choice(run->options, "start-stage");
    g_autoptr(GPtrArray) inputs = gn_input_names(run);
    const bool has_only_faces = !inputs->len && !gn_options_given(run->options, "video") &&
                                !gn_options_given(run->options, "images") &&
                                !gn_project_has(run->project, GN_FRAMES_FOLDER) &&
                                gn_project_has(run->project, GN_FACES_FOLDER);
    return has_only_faces ? GN_STAGE_RIG : asked;
}

static bool choose_stages(gn_run *run, unsigned stages, gn_error *err)
{
    bool *runs = run->stages;
    const bool reconstructs = stages >> GN_STAGE_RECONSTRUCT & 1;
    const bool whole_job = !stages || reconstructs;
    const int first =
        reconstructs ? first_lacking(run) : gn_options_choice(run->options, "start-stage");
    for (int i = 0; i < GN_STAGE_COUNT; i++)
        runs[i] = stages >> i & 1 || (whole_job && i >= first && i <= GN_STAGE_RIG);
    run->projects_masks = runs[GN_STAGE_CUBEMAP] || runs[GN_STAGE_MASKS];
    if (whole_job && gn_options_flag(run->options, "skip-masks"))
        runs[GN_STAGE_MASKS] = false;
    if (run->shard.count) {
        runs[GN_STAGE_RIG] = runs[GN_STAGE_RECONSTRUCT] = false;
        return runs[GN_STAGE_EXTRACT] || run->projects_masks ||
               gn_fail(err, GN_ERROR_ARGUMENT,
                       "the rig stage needs the whole project, so not --shard");
    }
    // A rig that is there follows its faces, and faces follow the intrinsics that a rig is given.
    bool shards_pending = false;
    if (runs[GN_STAGE_RIG] && !runs[GN_STAGE_EXTRACT] &&
        !gn_shards_check(run, &shards_pending, err))
        return false;
    g_autoptr(json_t) config = gn_record_get(run->project->record, "files", GN_RIG_CONFIG);
    runs[GN_STAGE_RIG] |=
        run->projects_masks && config && gn_project_has(run->project, GN_RIG_CONFIG);
    runs[GN_STAGE_EXTRACT] |= shards_pending;
    if (shards_pending || (runs[GN_STAGE_RIG] && gn_faces_are_outdated(run)))
        runs[GN_STAGE_CUBEMAP] = run->projects_masks = true;
    return true;
}

static bool start_machine(gn_run *run, gn_error *err)
{
    gn_machine_params params;
    gn_options_fill(run->options, &gn_machine_options, &params);
    return gn_machine_open(&run->machine, &params, gn_options_text(run->options, "decoder"),
                           run->monitor, err);
}

static bool handles_masks(const gn_run *run)
{
    return run->projects_masks || run->stages[GN_STAGE_RIG];
}

static bool prepare(gn_run *run, unsigned stages, gn_error *err)
{
    const char *folder = gn_options_given(run->given, "project-dir")
                             ? gn_options_text(run->given, "project-dir")
                             : "";
    if (!*folder)
        return gn_fail(err, GN_ERROR_ARGUMENT, "--project-dir DIR is required");
    const bool reconstructs = stages >> GN_STAGE_RECONSTRUCT & 1;
    const unsigned resets = reconstructs ? ~0U : stages ? stages : (1 << GN_STAGE_RECONSTRUCT) - 1;
    if (!gn_shard_parse(run, err) || !(run->project = gn_project_open(folder, run->shard, err)) ||
        !merge_options(run, resets, err) || !gn_cameras_from(&run->cameras, run->options, err) ||
        !choose_stages(run, stages, err))
        return false;
    gn_report_prepare(run, !stages || reconstructs);
    if (!start_machine(run, err))
        return false;
    if (run->stages[GN_STAGE_CUBEMAP] && !run->stages[GN_STAGE_EXTRACT] &&
        !gn_project_has(run->project, GN_FRAMES_FOLDER))
        return gn_fail_without_frames(run, err);
    return (!run->stages[GN_STAGE_RIG] || gn_rig_check(run, err)) &&
           (run->shard.count || gn_poses_load(run, err)) &&
           (!reconstructs || gn_poses_prepare(run, err)) &&
           (!run->stages[GN_STAGE_MASKS] || gn_masks_prepare(run, err)) &&
           (!handles_masks(run) || gn_drawn_masks_check(run, err)) &&
           (!run->stages[GN_STAGE_EXTRACT] || gn_inputs_gather(run, err));
}

static bool clear_out(gn_run *run, const char *prefix, gn_error *err)
{
    return run->shard.count || gn_project_sweep(run->project, prefix, NULL, err);
}

// What was painted for other cameras no longer fits, though it has the size.
static bool clear_old_geometry(gn_run *run, gn_error *err)
{
    return !run->stages[GN_STAGE_CUBEMAP] || !gn_faces_are_outdated(run) ||
           (clear_out(run, GN_RIG_FOLDER "/masks", err) &&
            clear_out(run, GN_RIG_FOLDER "/images", err) &&
            clear_out(run, GN_FACE_MASKS_FOLDER, err));
}

static bool settle(gn_run *run, gn_error *err)
{
    if (run->stages[GN_STAGE_EXTRACT]
            ? !gn_inputs_settle(run, err)
            : run->projects_masks && !(gn_update_drops(run, NULL, err) && gn_unshelve(run, err)))
        return false;
    return clear_old_geometry(run, err) && record_options(run, err) &&
           gn_shard_mark(run, false, err);
}

static bool run_stage(gn_run *run, gn_stage stage, gn_error *err)
{
    static bool (*const stages[])(gn_run *, gn_error *) = {gn_extract, gn_cubemap, gn_masks, gn_rig,
                                                           gn_reconstruct};
    const int64_t start = g_get_monotonic_time();
    const bool ok = (!run->stages[stage] || stages[stage](run, err)) &&
                    (stage != GN_STAGE_MASKS || !handles_masks(run) || gn_project_masks(run, err));
    run->summary->seconds[stage] = (double)(g_get_monotonic_time() - start) / 1e6;
    return ok;
}

static bool remove_empty_rig(gn_run *run, gn_error *err)
{
    return gn_project_has(run->project, GN_RIG_FOLDER "/images") ||
           (clear_out(run, GN_RIG_CONFIG, err) && clear_out(run, GN_RIG_PAIRS, err));
}

// Whether --forget has left nothing to work on.
static bool is_emptied(gn_run *run)
{
    if (!gn_options_given(run->options, "forget") || run->inputs->len)
        return false;
    g_autoptr(GArray) frames = gn_name_frames(run, NULL);
    return frames && !frames->len;
}

static bool work(gn_run *run, gn_error *err)
{
    bool ok = settle(run, err);
    const bool emptied = is_emptied(run);
    for (gn_stage stage = 0; ok && !emptied && stage < GN_STAGE_COUNT; stage++)
        ok = run_stage(run, stage, err);
    const bool follows = !run->shard.count && (emptied || !run->stages[GN_STAGE_RECONSTRUCT]);
    ok = remove_empty_rig(run, ok ? err : NULL) && ok &&
         (!follows || !gn_dataset_exists(run->project) || gn_dataset_follow(run, err)) &&
         (emptied ? clear_out(run, GN_REPORT_FILE, err) : gn_report(run, err)) &&
         gn_shard_mark(run, true, err) && gn_poses_conclude(run, err);
    return gn_project_save(run->project, ok ? err : NULL) && ok;
}

static void note_stale_databases(gn_run *run, const char *folder)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, folder, NULL);
    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *path =
            g_build_filename(run->project->folder, folder, names->pdata[i], NULL);
        if (g_str_has_suffix(path, ".db"))
            gn_run_note(
                run,
                "The COLMAP database %s is now stale; delete it before you extract features again.",
                path);
    }
}

static void name_machine(gn_run *run)
{
    bool decoded;
    g_autofree char *machine = gn_machine_describe(&run->machine, &decoded);
    g_auto(GStrv) caveats = gn_machine_caveats(&run->machine);
    if (decoded ||
        (run->project->written && (run->stages[GN_STAGE_EXTRACT] || run->projects_masks)))
        gn_run_say(run, "%s", machine);
    for (char **caveat = caveats; *caveat; caveat++)
        gn_run_note(run, "%s", *caveat);
}

static void sum_up(gn_run *run, bool done)
{
    const gn_project *project = run->project;
    gn_capture_summary *summary = run->summary;
    summary->files_written = project->written;
    summary->files_removed = project->removed;
    if (done)
        name_machine(run);
    if (done && !project->written && !project->removed)
        gn_run_say(run, "All was up to date.");
    else if (done)
        gn_run_say(run, "Wrote %d file%s and removed %d.", summary->files_written,
                   gn_plural(summary->files_written), summary->files_removed);
    if (project->set_aside)
        gn_run_note(run, "Moved %d of your files that no longer fit to %s/" GN_KEPT_FOLDER "/.",
                    (int)project->set_aside, project->folder);
    if (project->rig_changed && !run->stages[GN_STAGE_RECONSTRUCT]) {
        note_stale_databases(run, GN_RIG_FOLDER);
        note_stale_databases(run, "");
    }
}

static char **to_list(GPtrArray *lines)
{
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, false);
}

bool gn_capture_run(const gn_capture_params *params, gn_capture_summary *summary, gn_error *err)
{
    gn_capture_summary result = {0};
    gn_run run = {
        .given = params->options,
        .monitor = params->monitor,
        .inputs = g_ptr_array_new_with_free_func((GDestroyNotify)gn_input_free),
        .summary = &result,
        .lines = g_ptr_array_new(),
        .notes = g_ptr_array_new(),
    };
    const bool ok = prepare(&run, params->stages, err) && work(&run, err);
    if (run.project)
        sum_up(&run, ok);
    result.lines = to_list(run.lines);
    result.notes = to_list(run.notes);
    if (!result.commands)
        result.commands = g_new0(char *, 1);

    gn_roster_free(run.roster);
    gn_masker_free(run.masker);
    gn_solution_free(run.solution);
    gn_thumbnails_free(run.thumbnails);
    g_ptr_array_unref(run.inputs);
    g_clear_pointer(&run.share, g_hash_table_unref);
    gn_machine_close(&run.machine);
    gn_options_free(run.options);
    gn_project_close(run.project);
    if (summary)
        *summary = result;
    else
        gn_capture_summary_clear(&result);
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
