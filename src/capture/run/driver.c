// The driver: which stages run, in what order, on which share, and what is swept after them.
#include "capture/run/run.h"
#include "capture/store/inputs.h"

#define FOR_EACH_SLOT(slot, run)                                                                   \
    for (gn_slot *slot = (run)->slots; (slot) < (run)->slots_end; (slot)++)

static bool needs(const gn_slot *slot, const gn_slot *other)
{
    for (size_t i = 0; i < G_N_ELEMENTS(slot->type->needs); i++)
        if (slot->type->needs[i] == other->type)
            return true;
    return false;
}

static void select_stage(gn_run *run, gn_slot *slot, const char *reason)
{
    slot->runs = !run->shard.count || slot->type->sharding != GN_NEEDS_ALL || slot->type->prefetch;
    if (slot->runs)
        gn_debug(&run->shared, "%s runs, since %s", slot->type->name, reason);
}

// The user may have brought faces and no frames.
static bool has_only_faces(const gn_context *ctx)
{
    g_autoptr(GPtrArray) inputs = gn_input_names(ctx->project);
    return !inputs->len && !gn_names_inputs(ctx->params) &&
           !gn_project_has(ctx->project, GN_FRAMES_FOLDER) &&
           gn_project_has(ctx->project, GN_FACES_FOLDER);
}

static bool select_asked(gn_run *run, unsigned asked, gn_error *err)
{
    run->outcome.asked = asked;
    run->shared.whole_job = !asked;
    FOR_EACH_SLOT (slot, run)
        run->shared.whole_job |= slot->type->takes_whole_job && asked >> slot->type->stage & 1;
    const gn_stage first =
        asked && has_only_faces(&run->shared) ? GN_STAGE_RIG : run->params.start_stage;
    for (gn_stage stage = first; run->shared.whole_job && stage <= GN_STAGE_RIG; stage++)
        asked |= (unsigned)(stage != GN_STAGE_MASKS || !run->params.skip_masks) << stage;
    bool any = false;
    FOR_EACH_SLOT (slot, run) {
        if (!slot->type->implied && asked >> slot->type->stage & 1)
            select_stage(run, slot, "it was asked for");
        any |= slot->runs;
    }
    return any || gn_fail(err, GN_ERROR_ARGUMENT,
                          "this stage needs the whole project, so not " GN_OPT("shard"));
}

// A stage that needs the whole project first has the shards' work checked and gathered.
static bool select_gatherers(gn_run *run, gn_error *err)
{
    bool needs_all = false, pending = false;
    FOR_EACH_SLOT (slot, run) {
        if (slot->runs && slot->type->stage == GN_STAGE_EXTRACT)
            return true; // It does whatever the shards have not.
        needs_all |= slot->runs && slot->type->sharding == GN_NEEDS_ALL;
    }
    if (needs_all && !gn_shards_check(run->shared.project, &pending, err))
        return false;
    run->shared.whole_job |= pending;
    FOR_EACH_SLOT (slot, run)
        if (pending && slot->type->gathers)
            select_stage(run, slot, "shards have left work to gather");
    return true;
}

// Why a stage must run along with those that already do, or NULL.
static const char *reason_to_run(gn_run *run, const gn_slot *slot)
{
    const gn_stage_type *type = slot->type;
    bool needed = false, behind = !type->needs[0];
    FOR_EACH_SLOT (other, run) {
        needed |= other->runs && needs(other, slot);
        behind |= other->runs && needs(slot, other);
    }
    if (needed && (type->implied || (type->is_stale && type->is_stale(&run->shared))))
        return "a later stage needs it";
    return behind && type->follows && type->follows(&run->shared) ? "it follows an earlier stage"
                                                                  : NULL;
}

static void select_dependent(gn_run *run)
{
    for (bool more = true; more;) {
        more = false;
        FOR_EACH_SLOT (slot, run) {
            const char *reason = slot->runs ? NULL : reason_to_run(run, slot);
            if (reason)
                select_stage(run, slot, reason);
            more |= reason && slot->runs;
        }
    }
}

// Merges the given options over the recorded ones, or over the defaults of a new project's stages.
static bool merge_options(gn_run *run, gn_error *err)
{
    gn_context *shared = &run->shared;
    const json_t *old = gn_record_get(shared->project->record, "options", "capture");
    g_autoptr(json_t) recorded = old ? json_deep_copy(old) : json_object();
    FOR_EACH_SLOT (slot, run) {
        const gn_stage_type *type = slot->type;
        const bool resets =
            run->params.reset && (slot->runs || (shared->whole_job && type->stage <= GN_STAGE_RIG));
        for (const gn_option_group *const *group = type->options; resets && *group; group++)
            gn_options_note(recorded, NULL, *group);
        for (const char *const *pair = type->defaults;
             slot->runs && (!old || resets) && pair && *pair; pair += 2)
            json_object_set_new(recorded, pair[0], json_string(pair[1]));
    }
    if (!(shared->options = gn_options_merge(shared->given, recorded, err)))
        return false;
    run->faces = gn_face_params_from(shared->options);
    g_autoptr(gn_options) before = gn_options_merge(NULL, old, NULL);
    shared->toggles_gps = run->faces.no_gps != gn_face_params_from(before).no_gps;
    if (run->faces.no_gps && shared->toggles_gps && run->params.start_stage > GN_STAGE_CUBEMAP)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "the faces would keep their positions despite " GN_OPT(
                           "no-gps") "; leave out " GN_OPT("start-stage"));
    return gn_cameras_from(&shared->project->cameras, &run->faces.cameras, err);
}

static bool record_options(gn_run *run, gn_error *err)
{
    json_t *recorded = json_object();
    FOR_EACH_SLOT (slot, run)
        for (const gn_option_group *const *group = slot->type->options; *group; group++)
            if (*group != &gn_footage_options) // Each input has its own.
                gn_options_note(recorded, run->shared.options, *group);
    return gn_record_set(run->shared.project->record, "options", "capture", recorded, err);
}

static void make_context(gn_run *run, gn_slot *slot)
{
    gn_context *ctx = &slot->ctx;
    *ctx = run->shared;
    if (!slot->runs)
        return;
    FOR_EACH_SLOT (other, run) {
        ctx->after_needs |= other->runs && !other->type->implied && needs(slot, other);
        ctx->feeds_faces |= other->runs && other->type->stage == GN_STAGE_CUBEMAP;
    }
    ctx->wanted = gn_string_set();
    ctx->works = g_ptr_array_new();
    ctx->state = g_malloc0(MAX(slot->type->state_size, 1));
    if (slot->type->params)
        gn_options_fill(ctx->options, slot->type->params, ctx->state);
    run->outcome.stages |= (unsigned)!slot->type->implied << slot->type->stage;
}

static bool fail_without_frames(const gn_project *project, gn_error *err)
{
    g_autoptr(GPtrArray) inputs = gn_input_names(project);
    return gn_fail(err, GN_ERROR_ARGUMENT, "%s/" GN_FRAMES_FOLDER ": no frames; %s",
                   project->folder,
                   inputs->len ? "none passed the filters, or all were dropped"
                               : "add footage with " GN_OPT("video") " or " GN_OPT("images"));
}

// Runs a step that needs the whole project, unless the stage has none or the run is a shard.
static bool run_whole(gn_step *step, gn_context *ctx, gn_error *err)
{
    return !step || ctx->run->shard.count || step(ctx, err);
}

static bool prepare_stage(gn_run *run, gn_slot *slot, gn_error *err)
{
    gn_context *ctx = &slot->ctx;
    if (slot->type->prepare && !slot->type->prepare(ctx, err))
        return false;
    run->faces = gn_face_params_from(ctx->options); // It may have set some.
    if (!(slot->runs = !ctx->idle))
        return true;
    if (ctx->reads_frames && !ctx->after_needs && !gn_project_has(ctx->project, GN_FRAMES_FOLDER))
        return fail_without_frames(ctx->project, err);
    return gn_shard_divide(run, ctx->works, err) && run_whole(slot->type->check, ctx, err);
}

static bool prepare(gn_run *run, unsigned asked, gn_error *err)
{
    if (!select_asked(run, asked, err) || !merge_options(run, err) || !select_gatherers(run, err))
        return false;
    select_dependent(run);
    FOR_EACH_SLOT (slot, run)
        make_context(run, slot);
    FOR_EACH_SLOT (slot, run) {
        const gn_stage_type *type = slot->type;
        if ((type->stage < run->params.start_stage && type->skip && !type->skip(&slot->ctx, err)) ||
            (slot->runs && !prepare_stage(run, slot, err)))
            return false;
    }
    return true;
}

// Discards the recorded files in these folders that the stage has not wanted.
static bool sweep(gn_context *ctx, const char *const *folders, gn_error *err)
{
    for (; !ctx->run->shard.count && !ctx->idle && *folders; folders++) {
        g_autoptr(GPtrArray) paths = gn_project_files(ctx->project, *folders);
        for (unsigned i = paths->len; i-- > 0;)
            if (g_hash_table_contains(ctx->wanted, paths->pdata[i]))
                g_ptr_array_remove_index_fast(paths, i);
        if (!gn_project_discard_all(ctx->project, paths, err))
            return false;
    }
    return true;
}

static bool begin_stage(gn_slot *slot, gn_error *err)
{
    const gn_stage_type *type = slot->type;
    return run_whole(type->begin, &slot->ctx, err) &&
           (!*type->outdates || !type->is_stale(&slot->ctx) ||
            sweep(&slot->ctx, type->outdates, err));
}

static bool list_frames(gn_context *ctx, gn_error *err)
{
    if (!(ctx->frames = gn_list_frames(ctx->project, err)))
        return false;
    bool has_files = false;
    GN_EACH (const gn_frame_record, frame, ctx->frames)
        has_files |= frame->path != NULL;
    return gn_shard_keep_frames(ctx->run, ctx->frames) || has_files || !ctx->reads_frames ||
           fail_without_frames(ctx->project, err);
}

static bool run_stage(gn_run *run, gn_slot *slot, gn_error *err)
{
    const gn_stage_type *type = slot->type;
    gn_context *ctx = &slot->ctx;
    const bool prefetches = run->shard.count && type->prefetch;
    const int64_t start = g_get_monotonic_time();
    const bool ok = (!(prefetches || type->sharding == GN_BY_FRAMES) || list_frames(ctx, err)) &&
                    run_whole(type->survey, ctx, err) &&
                    (prefetches ? type->prefetch : type->run)(ctx, err) &&
                    sweep(ctx, type->folders, err) && run_whole(type->finish, ctx, err);
    g_clear_pointer(&ctx->frames, g_array_unref);
    if (ok && prefetches)
        gn_say(ctx, "Once all shards are done, run this without " GN_OPT("shard") " to get the %s.",
               type->name);
    const double seconds = (double)(g_get_monotonic_time() - start) / 1e6;
    if (type->stage < GN_STAGE_COUNT)
        run->outcome.summary.seconds[type->stage] += seconds;
    gn_debug(ctx, "%s took %.0f ms", type->name, seconds * 1000);
    return ok;
}

static bool work(gn_run *run, gn_error *err)
{
    bool ok = true;
    FOR_EACH_SLOT (slot, run)
        ok = ok && (!slot->runs || begin_stage(slot, err));
    ok = ok && record_options(run, err) && gn_shard_mark(run, false, err);
    FOR_EACH_SLOT (slot, run)
        ok = ok && (!slot->runs || run->outcome.emptied || run_stage(run, slot, err));
    const bool gathered = !run->shard.count && run->outcome.stages >> GN_STAGE_EXTRACT & 1;
    ok = ok &&
         (gathered ? gn_shards_clear(run->shared.project, err) : gn_shard_mark(run, true, err));
    FOR_EACH_SLOT (slot, run)
        ok = run_whole(slot->type->tidy, &run->shared, ok ? err : NULL) && ok;
    return gn_project_save(run->shared.project, ok ? err : NULL) && ok;
}

bool gn_drive(gn_run *run, unsigned asked, gn_error *err)
{
    const bool ok = prepare(run, asked, err) && work(run, err);
    FOR_EACH_SLOT (slot, run) {
        if (slot->ctx.state && slot->type->clear)
            slot->type->clear(slot->ctx.state);
        g_clear_pointer(&slot->ctx.state, g_free);
        g_clear_pointer(&slot->ctx.works, g_ptr_array_unref);
        g_clear_pointer(&slot->ctx.wanted, g_hash_table_unref);
    }
    return ok;
}
