#include "capture/stages/extract/extract.h"

#include "capture/run/stages.h"

static bool prepare(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    if (!gn_gather_inputs(ctx, err))
        return false;
    GN_EACH (gn_input, input, e->inputs) {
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
    GN_EACH (gn_input, input, e->inputs) {
        if (!gn_input_commit(ctx->project, input, err) ||
            (input->work.first < input->work.end &&
             !(input->record.stills ? gn_extract_stills : gn_extract_video)(ctx, input, err)))
            return false;
        g_autoptr(GList) stems = g_hash_table_get_keys(input->picked);
        for (const GList *stem = stems; stem; stem = stem->next)
            gn_want(ctx, stem->data);
    }
    return true;
}

// Removes the input's frames that are no longer picked, or are in another format now, unless they
// were edited.
static bool remove_unpicked(gn_project *project, const gn_input *input, gn_error *err)
{
    GN_EACH_NEW (const gn_output, file, gn_input_frames(project, input->name)) {
        const char *picked = g_hash_table_lookup(input->picked, file->frame);
        gn_file_state state;
        if (picked && g_str_equal(picked, file->path))
            continue;
        if (!gn_project_inspect(project, file->path, &state, err) ||
            !(gn_is_users(&state) || (picked ? gn_project_discard(project, file->path, err)
                                             : gn_retire_frame(project, file->frame, false, err))))
            return false;
    }
    return true;
}

static bool finish(gn_context *ctx, gn_error *err)
{
    const gn_extraction *e = ctx->state;
    GN_EACH (const gn_input, input, e->inputs)
        if (!remove_unpicked(ctx->project, input, err))
            return false;
    g_autoptr(GArray) frames =
        *ctx->params->forget && !e->inputs->len ? gn_list_frames(ctx->project, NULL) : NULL;
    ctx->outcome->emptied = frames;
    GN_EACH (const gn_frame_record, frame, frames)
        ctx->outcome->emptied &= !frame->path;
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
