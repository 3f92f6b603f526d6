#include "capture/stages/extract/extract.h"

#include "capture/run/stages.h"
#include "capture/stages/extract/positions.h"

static bool prepare(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    if (!gn_gather_inputs(ctx, err))
        return false;
    for (unsigned i = 0; i < e->inputs->len; i++) {
        gn_input *input = e->inputs->pdata[i];
        input->work =
            (gn_work){input->name, input->record.path, gn_has_changed(ctx->project, input),
                      (input->record.stills ? gn_stills_parts : gn_video_parts)(input)};
        g_ptr_array_add(ctx->works, &input->work);
    }
    return true;
}

static bool run(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    for (unsigned i = 0; i < e->inputs->len; i++) {
        gn_input *input = e->inputs->pdata[i];
        if (!gn_input_commit(ctx->project, input, err) ||
            (input->work.first < input->work.end &&
             !(input->record.stills ? gn_extract_stills : gn_extract_video)(ctx, input, err)))
            return false;
        g_autoptr(GList) stems = g_hash_table_get_values(input->picked);
        for (const GList *stem = stems; stem; stem = stem->next)
            gn_want(ctx, stem->data);
    }
    return true;
}

// Removes the input's frames that are no longer picked, unless they were edited.
static bool remove_unpicked(gn_project *project, const gn_input *input, gn_error *err)
{
    g_autoptr(GHashTable) stems = gn_string_set();
    g_autoptr(GList) picked = g_hash_table_get_values(input->picked);
    for (const GList *stem = picked; stem; stem = stem->next)
        gn_set_add(stems, stem->data);
    g_autoptr(GPtrArray) paths = gn_record_find(project->record, "input", input->name);
    for (unsigned i = 0; i < paths->len; i++) {
        gn_output file;
        gn_file_state state;
        if (g_hash_table_contains(input->picked, paths->pdata[i]) ||
            !gn_project_find(project, paths->pdata[i], &file) || !file.frame)
            continue;
        const bool has_other_format = g_hash_table_contains(stems, file.frame);
        if (!gn_project_inspect(project, file.path, &state, err) ||
            !(gn_is_users(&state) ||
              (has_other_format ? gn_project_discard(project, file.path, err)
                                : gn_retire_frame(project, file.frame, false, err))))
            return false;
    }
    return true;
}

static bool finish(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    for (unsigned i = 0; i < e->inputs->len; i++)
        if (!remove_unpicked(ctx->project, e->inputs->pdata[i], err))
            return false;
    g_autoptr(GArray) frames =
        *e->lists.forget && !e->inputs->len ? gn_list_frames(ctx->project, NULL) : NULL;
    ctx->outcome->emptied = frames;
    for (unsigned i = 0; frames && i < frames->len; i++)
        ctx->outcome->emptied &= !gn_frame_at(frames, i)->path;
    return !ctx->faces->no_gps || gn_remove_positions(ctx, err);
}

static void clear(void *state)
{
    gn_extraction *e = state;
    g_clear_pointer(&e->inputs, g_ptr_array_unref);
    g_clear_pointer(&e->forgotten, g_hash_table_unref);
}

const gn_stage_type gn_extract_stage = {
    .name = "extract",
    .stage = GN_STAGE_EXTRACT,
    .needs = {&gn_drops_stage},
    .sharding = GN_BY_WORKS,
    .gathers = true,
    .state_size = sizeof(gn_extraction),
    .params = &gn_input_options,
    .options = {&gn_input_options, &gn_footage_options, &gn_extract_options, &gn_position_options,
                &gn_decoder_options},
    .prepare = prepare,
    .check = gn_check_own_frames,
    .begin = gn_apply_changes,
    .run = run,
    .finish = finish,
    .skip = gn_require_no_extraction,
    .clear = clear,
};
