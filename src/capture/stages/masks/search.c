#include "capture/stages/masks/search.h"

#include <math.h>

#include "capture/media/footage/footage.h"
#include "capture/stages/masks/detections.h"

// A picture to search.
typedef struct target {
    const char *path;
    bool is_face, is_flat; // A face is flat too.
    gn_sphere *sphere;     // NULL to search it as it is.
    gn_output detection;
} target;

// A face that is not to be searched gets an empty detection, and so a mask like the others.
static bool plan_picture(gn_context *ctx, const gn_frame_record *frame, const gn_face *face,
                         GArray *plan, gn_error *err)
{
    const gn_masker *m = ctx->state;
    gn_output old;
    gn_detection_find(ctx->project, frame, face, &old);
    const bool by_faces = m->params.projection == GN_MASK_CUBEMAP && !gn_is_flat(frame);
    if (!m->detector || by_faces != (face != NULL))
        return gn_project_withdraw(ctx->project, old.path, err);
    gn_want(ctx, old.path);
    const gn_method *method = gn_method_for(m, frame);
    target t = {face ? face->path : frame->path,
                face,
                face || gn_is_flat(frame),
                gn_is_flat(frame) ? NULL : method->sphere,
                {old.path, .frame = frame->stem}};
    gn_file_state picture, state;
    if (!t.path)
        return true;
    if (!gn_project_inspect(ctx->project, t.path, &picture, err) ||
        !gn_project_inspect(ctx->project, old.path, &state, err))
        return false;
    const bool skipped = face && !(m->faces >> face->camera & 1);
    t.detection.picture = gn_identity(&picture);
    t.detection.recipe = gn_hash_pair(t.detection.picture, skipped ? 0 : method->recipe);
    const gn_output stored = {.recipe = gn_hash_pair(t.detection.picture, m->stored_search)};
    if (gn_is_current(&state, &t.detection) || (m->stored_search && gn_is_current(&state, &stored)))
        return true;
    if (skipped)
        return gn_detection_write(ctx->project, t.detection, &(gn_region){1, 1}, NULL, err);
    g_array_append_val(plan, t);
    gn_image size;
    return !t.sphere || (gn_project_image_size(ctx->project, t.path, &size, err) &&
                         gn_require_panorama(gn_project_path(ctx->project, t.path), size.width,
                                             size.height, err));
}

GArray *gn_search_plan(gn_context *ctx, const gn_frame_record *frame, gn_error *err)
{
    g_autoptr(GArray) plan = g_array_new(false, false, sizeof(target));
    bool ok = plan_picture(ctx, frame, NULL, plan, err);
    for (int i = 0; ok && i < frame->face_count; i++)
        ok = plan_picture(ctx, frame, &frame->faces[i], plan, err);
    return ok ? g_steal_pointer(&plan) : NULL;
}

typedef struct search {
    gn_context *ctx;
    const target *targets;
} search;

static bool read_picture(void *context, int index, gn_planes *picture, gn_error *err)
{
    const search *s = context;
    const target *t = &s->targets[index];
    if (!gn_planes_read(&s->ctx->machine, gn_project_path(s->ctx->project, t->path), picture, err))
        return false;
    if (t->is_face)
        gn_offer_face(s->ctx, &(gn_output){t->path, .frame = t->detection.frame}, picture);
    return true;
}

static bool keep_mask(void *context, int index, const gn_image *mask, gn_error *err)
{
    const search *s = context;
    target t = s->targets[index];
    g_auto(gn_region) found = gn_region_of(mask, !t.is_flat);
    if (t.is_face)
        t.detection.slope =
            llround(gn_face_slope(&s->ctx->project->cameras, found.width) * GN_BILLION);
    return gn_detection_write(s->ctx->project, t.detection, &found, NULL, err);
}

bool gn_search_frames(gn_context *ctx, const GArray *plan, gn_error *err)
{
    const gn_masker *m = ctx->state;
    search s = {ctx, (const target *)plan->data};
    if (!s.targets->sphere)
        return gn_detect(m->detector, &(gn_pictures){(int)plan->len, read_picture, keep_mask, &s},
                         err);
    g_auto(gn_planes) panorama = {0};
    g_auto(gn_region) found = {0}, doubtful = {0};
    return read_picture(&s, 0, &panorama, err) &&
           gn_sphere_detect(s.targets->sphere, m->detector, &ctx->machine, &panorama, &found,
                            m->checks ? &doubtful : NULL, err) &&
           gn_detection_write(ctx->project, s.targets->detection, &found, &doubtful, err);
}
