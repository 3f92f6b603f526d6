// gnomon all, extract, cubemap, masks, rig and reconstruct.
#include <gnomon/capture.h>
#include <inttypes.h>

#include "json.h"
#include "program.h"

static const gn_option_group test_options = {
    "Checks",
    (const gn_option[]){
        {"self-test", GN_OPTION_FLAG,
         .help = "Check the rig's geometry against the sampler; needs no project"},
        {0},
    },
};

static const gn_option_group frame_options = {
    "Your own frames",
    (const gn_option[]){
        {"projection", GN_OPTION_CHOICE, "auto|equirect", "auto",
         "Whether to refuse those that look unstitched"},
        {0},
    },
};

static void print_lines(char **lines, const char *prefix)
{
    for (; *lines; lines++)
        cli_print_message(prefix, *lines);
}

static void print_verdict(const gn_capture_summary *summary)
{
    const gn_capture_poses *poses = &summary->poses;
    cli_print("%s", "");
    cli_print("Verdict: %s. %d of %d frames are posed, with %" PRId64
              " points and a median error of %.3f°.",
              gn_scene_verdict_name(poses->verdict), poses->posed, summary->frames, poses->points,
              poses->error_degrees);
}

static void print_commands(const gn_capture_summary *summary, const char *heading)
{
    if (!*summary->commands)
        return;
    cli_print("%s", "");
    cli_print("%s", heading);
    for (char **command = summary->commands; *command; command++)
        cli_print("  %s", *command);
}

static void print_text(const gn_capture_summary *summary, bool talk)
{
    const bool has_dataset = summary->poses.judged;
    if (talk)
        print_lines(summary->lines, "");
    if (talk && has_dataset)
        print_verdict(summary);
    else if (talk)
        print_commands(summary, "Next, run `gnomon reconstruct`, or COLMAP 3.12 or later by hand:");
    print_lines(summary->notes, "Note: ");
    if (talk && has_dataset)
        print_commands(summary, "Train on it, for example with nerfstudio:");
}

static json_t *json_lines(char **lines)
{
    json_t *array = json_array();
    for (; *lines; lines++) {
        g_autofree char *line = cli_with_flags(*lines);
        json_array_append_new(array, cli_json_text(line));
    }
    return array;
}

static json_t *poses_json(const gn_capture_poses *p)
{
    json_t *lost = json_array();
    for (char **stem = p->lost; *stem; stem++)
        json_array_append_new(lost, cli_json_text(*stem));
    return json_pack("{ss si so sI so? ss ss}", "verdict", gn_scene_verdict_name(p->verdict),
                     "posed", p->posed, "lost", lost, "points", (json_int_t)p->points,
                     "error_degrees", json_real(p->error_degrees), "up_source", p->up_source,
                     "scale_source", p->scale_source);
}

static void print_json(const gn_capture_summary *s, bool done)
{
    const double *seconds = s->seconds;
    json_t *all = json_pack(
        "{sb si si si si s{sf sf sf sf sf} so so so}", "done", done, "frames", s->frames, "faces",
        s->faces, "files_written", s->files_written, "files_removed", s->files_removed, "seconds",
        "extract", seconds[GN_STAGE_EXTRACT], "cubemap", seconds[GN_STAGE_CUBEMAP], "masks",
        seconds[GN_STAGE_MASKS], "rig", seconds[GN_STAGE_RIG], "reconstruct",
        seconds[GN_STAGE_RECONSTRUCT], "summary", json_lines(s->lines), "notes",
        json_lines(s->notes), "commands", json_lines(s->commands));
    if (s->poses.judged)
        json_object_update_new(all, poses_json(&s->poses));
    cli_print_json(all);
}

static int run_stages(const cli_call *call, unsigned stages)
{
    gn_capture_summary summary;
    gn_error err;
    const bool ok =
        gn_capture_run(&(gn_capture_params){call->options, stages, call->monitor}, &summary, &err);
    if (call->json)
        print_json(&summary, ok);
    else
        print_text(&summary, ok && !call->quiet);
    const bool is_partial = summary.poses.verdict == GN_VERDICT_PARTIAL;
    gn_capture_summary_clear(&summary);
    return !ok ? cli_report(&err) : is_partial ? CLI_FAULT_FOUND : CLI_DONE;
}

static int run_all(const cli_call *call)
{
    return run_stages(call, 0);
}

static int run_extract(const cli_call *call)
{
    return run_stages(call, 1 << GN_STAGE_EXTRACT);
}

static int run_cubemap(const cli_call *call)
{
    return run_stages(call, 1 << GN_STAGE_CUBEMAP);
}

static int run_masks(const cli_call *call)
{
    return run_stages(call, 1 << GN_STAGE_MASKS);
}

static int run_rig(const cli_call *call)
{
    if (!gn_options_flag(call->options, "self-test"))
        return run_stages(call, 1 << GN_STAGE_RIG);
    gn_error err;
    if (!gn_rig_self_test(call->monitor, &err))
        return cli_report(&err);
    if (call->json)
        cli_print_json(json_pack("{sb}", "done", true));
    else
        cli_print("The self-test passed.");
    return CLI_DONE;
}

static int run_reconstruct(const cli_call *call)
{
    return run_stages(call, 1 << GN_STAGE_RECONSTRUCT);
}

// The library knows which options a run's stages take. `own` may be NULL.
static cli_command command(const char *name, const char *summary, unsigned stages,
                           const gn_option_group *own, int (*run)(const cli_call *))
{
    cli_command made = {name, NULL, summary, .run = run};
    g_autofree const gn_option_group **groups = gn_capture_options_for(stages);
    size_t count = 0;
    for (; groups[count]; count++)
        made.groups[count] = groups[count];
    g_assert(count + 2 <= G_N_ELEMENTS(made.groups));
    made.groups[count] = own;
    made.groups[count + (own != NULL)] = &cli_json_options;
    return made;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    const cli_command commands[] = {
        command("all", "Run extract, cubemap, masks and rig", 0, NULL, run_all),
        command("extract", "Score every frame, and write the sharpest to 01_frames",
                1 << GN_STAGE_EXTRACT, NULL, run_extract),
        command("cubemap", "Cut the frames, and their masks, into pinhole faces in 03_cubemap",
                1 << GN_STAGE_CUBEMAP, &frame_options, run_cubemap),
        command("masks", "Mask people and equipment", 1 << GN_STAGE_MASKS, NULL, run_masks),
        command("rig", "Lay the faces out as a COLMAP rig in 04_colmap", 1 << GN_STAGE_RIG,
                &test_options, run_rig),
        command("reconstruct",
                "Run the stages of `all`, find the camera's poses, and write a dataset for splat "
                "trainers to 05_dataset",
                1 << GN_STAGE_RECONSTRUCT, NULL, run_reconstruct),
        {0},
    };
    return cli_main(argv, commands);
}
