#include "capture/stages/masks/masker.h"

#include "capture/stages/masks/models.h"

static bool choose_faces(const gn_context *ctx, gn_masker *m, gn_error *err)
{
    const gn_cameras *cameras = &ctx->project->cameras;
    g_autofree char *list = g_strjoinv(",", (char **)m->params.faces);
    const unsigned all = m->faces = (1U << cameras->count) - 1;
    if (*m->params.faces && g_ascii_strcasecmp(list, "all") != 0 &&
        !gn_cameras_named(cameras, "mask-faces", list, &m->faces, err))
        return false;
    if (!m->faces)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("mask-faces") " names no face of this layout");
    if (ctx->after_needs && !(m->faces & cameras->wanted))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("mask-faces") " names only faces that are skipped");
    return m->faces == all || m->params.projection == GN_MASK_CUBEMAP ||
           gn_sphere_outside(cameras, m->faces, &m->outside, err);
}

static bool looks_up(const gn_cameras *cameras)
{
    for (int i = 0; i < cameras->count; i++)
        if (cameras->wanted >> i & 1 && cameras->all[i].pitch + cameras->fov / 2 > 50)
            return true;
    return false;
}

// A video's frames have neighbours, which make up for what smaller views may miss. On a small sheet
// they would miss too much.
static gn_view_set choose_views(const gn_context *ctx, const gn_masker *m, bool of_video)
{
    enum { LEAST_PACKED_SIZE = 640 };
    const bool up = looks_up(&ctx->project->cameras);
    if (m->params.views == GN_MASK_DENSE)
        return GN_VIEWS_DENSE;
    if (m->params.views == GN_MASK_STANDARD && of_video && m->checks &&
        m->model.size >= LEAST_PACKED_SIZE)
        return up ? GN_VIEWS_PACKED_UPWARD : GN_VIEWS_PACKED;
    return up ? GN_VIEWS_UPWARD : GN_VIEWS_STANDARD;
}

static gn_hash unchecked_recipe(const gn_masker *m, gn_view_set set)
{
    return gn_search_recipe(m->model.recipe, m->params.projection,
                            m->params.projection == GN_MASK_SPHERE ? (int)set : 0);
}

static gn_method method_with(const gn_masker *m, gn_view_set set)
{
    const gn_hash recipe = unchecked_recipe(m, set);
    return (gn_method){m->params.projection == GN_MASK_SPHERE ? gn_sphere_create(set, m->model.size)
                                                              : NULL,
                       m->checks ? gn_checked_search_recipe(recipe) : recipe};
}

static bool load_model(gn_context *ctx, gn_masker *m, gn_error *err)
{
    const bool on_sphere = m->params.projection == GN_MASK_SPHERE;
    m->checks = on_sphere && m->params.checks;
    const gn_view_set views = choose_views(ctx, m, false);
    const int group = on_sphere ? gn_views_of(views, GN_MASK_STRIDE).sheets
                      : m->params.projection == GN_MASK_CUBEMAP
                          ? __builtin_popcount(ctx->project->cameras.wanted)
                          : 1;
    if (!(m->detector = gn_detector_open(ctx, &m->params, group, &m->model, err)))
        return false;
    gn_debug(ctx, "masks: %s", m->model.description);
    m->for_stills = method_with(m, views);
    m->for_video = method_with(m, choose_views(ctx, m, true));
    if (m->checks && !gn_options_given(ctx->given, "mask-check"))
        m->stored_search = unchecked_recipe(m, views);
    return true;
}

static bool suggest_no_model(gn_error *err)
{
    if (!err || err->status == GN_ERROR_DEVICE || err->status == GN_ERROR_CANCELLED)
        return false;
    g_autofree char *cause = g_strchomp(g_strdup(err->message));
    return gn_fail(err, err->status, "%s%s To do without a model, set %s with %s, or %s", cause,
                   g_str_has_suffix(cause, ".") ? "" : ".", GN_OPT_IS("mask-model", ""),
                   GN_OPT("mask-nadir"), GN_OPT("skip-masks"));
}

static bool fail_without_sources(const gn_context *ctx, gn_error *err)
{
    const bool was_skipped = ctx->whole_job && gn_project_has(ctx->project, GN_RIG_CONFIG) &&
                             !gn_project_has(ctx->project, GN_MASKS_FOLDER);
    return gn_fail(err, GN_ERROR_ARGUMENT,
                   "there is nothing to mask by. Get a model with `gnomon model` or name one with "
                   "%s, cover the operator with %s, or run `gnomon all` with %s%s",
                   GN_OPT("mask-model"), GN_OPT("mask-nadir"), GN_OPT("skip-masks"),
                   was_skipped ? ". That holds for one run only, so pass it again" : "");
}

bool gn_masker_prepare(gn_context *ctx, gn_error *err)
{
    gn_masker *m = ctx->state;
    m->twins = (gn_twins){GN_MUTEX_INIT};
    const int size = m->params.size, below = size / GN_MASK_STRIDE * GN_MASK_STRIDE;
    if (size != below)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       GN_OPT("mask-imgsz") " must be a multiple of %d, such as %d or %d",
                       GN_MASK_STRIDE, below, below + GN_MASK_STRIDE);
    if (!choose_faces(ctx, m, err) || !gn_mask_sources_open(&m->sources, &m->params, err))
        return false;
    // A model that is found goes on record as if it had been named. Otherwise a rerun from another
    // folder would do without it, and remove what it had masked.
    if (!m->params.model && (m->params.model = gn_own(ctx->project, gn_find_model())) &&
        !gn_options_set(ctx->options, "mask-model", m->params.model, err))
        return false;
    const bool has_model = m->params.model && *m->params.model;
    ctx->reads_frames =
        m->sources.reads_color || (has_model && m->params.projection != GN_MASK_CUBEMAP);
    if (has_model)
        return load_model(ctx, m, err) || suggest_no_model(err);
    if ((ctx->idle = !m->sources.count && ctx->outcome->asked >> GN_STAGE_RECONSTRUCT & 1))
        gn_note(ctx, "No model was found, so nobody was searched for; `gnomon model` gets one.");
    return m->sources.count || ctx->idle || fail_without_sources(ctx, err);
}

void gn_masker_clear(void *masker)
{
    gn_masker *m = masker;
    gn_detector_close(m->detector);
    gn_sphere_free(m->for_stills.sphere);
    gn_sphere_free(m->for_video.sphere);
    gn_region_clear(&m->outside);
    gn_twins_clear(&m->twins);
    gn_mask_sources_clear(&m->sources);
}
