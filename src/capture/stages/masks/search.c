#include "capture/stages/masks/search.h"

#include "capture/media/footage/footage.h"
#include "capture/outputs/detections.h"
#include "capture/outputs/thumbnails.h"

static bool is_passed_over(const gn_masker *m, const gn_face_file *face)
{
    return face && !(m->faces >> face->camera & 1);
}

// A face that is passed over has an empty detection, and so a mask like the others.
static bool plan_picture(gn_run *run, const gn_subject *subject, const gn_face_file *face,
                         GArray *plan, gn_error *err)
{
    const gn_masker *m = run->masker;
    g_autofree char *path = gn_detection_path(run, subject->stem, face);
    if (!m->detector || (m->projection == GN_MASK_CUBEMAP) != (face != NULL))
        return gn_withdraw(run, path, err);
    if (!face && !subject->frame)
        return true;
    gn_file_state picture, state;
    gn_image size;
    if ((face && !gn_project_inspect(run->project, face->path, &picture, err)) ||
        !gn_project_inspect(run->project, path, &state, err))
        return false;
    gn_quarry quarry = {face, face ? gn_identity(&picture) : subject->frame->identity};
    quarry.recipe = gn_hash_pair(quarry.identity, is_passed_over(m, face) ? 0 : m->search);
    if (gn_is_current(&state, &(gn_output){path, quarry.recipe}))
        return true;
    if (is_passed_over(m, face))
        return gn_detection_write(run, subject->stem, face,
                                  &(gn_detection){quarry.recipe, quarry.identity},
                                  &(gn_region){1, 1}, err);
    g_array_append_val(plan, quarry);
    if (face || !m->sphere)
        return true;
    g_autofree char *frame = gn_project_path(run->project, subject->frame->path);
    return gn_read_header(run, subject->frame->path, &size, err) &&
           gn_require_panorama(frame, size.width, size.height, err);
}

GArray *gn_search_plan(gn_run *run, const gn_subject *subject, gn_error *err)
{
    g_autoptr(GArray) plan = g_array_new(false, false, sizeof(gn_quarry));
    bool ok = plan_picture(run, subject, NULL, plan, err);
    for (int i = 0; ok && i < subject->face_count; i++)
        ok = plan_picture(run, subject, &subject->faces[i], plan, err);
    return ok ? g_steal_pointer(&plan) : NULL;
}

typedef struct search {
    gn_run *run;
    const gn_subject *subject;
    const gn_quarry *quarries;
} search;

static bool read_picture(void *context, int index, gn_planes *picture, gn_error *err)
{
    const search *s = context;
    const gn_face_file *face = s->quarries[index].face;
    g_autofree char *path =
        gn_project_path(s->run->project, face ? face->path : s->subject->frame->path);
    if (!gn_planes_read(&s->run->machine, path, picture, err))
        return false;
    if (face)
        gn_thumbnails_offer(s->run, &(gn_output){face->path, .frame = s->subject->stem}, picture);
    return true;
}

static bool keep_region(const search *s, int index, const gn_region *found, gn_error *err)
{
    const gn_quarry *q = &s->quarries[index];
    const gn_detection detection = {q->recipe, q->identity,
                                    .slope = q->face ? gn_face_slope(s->run, found->width) : 0};
    return gn_detection_write(s->run, s->subject->stem, q->face, &detection, found, err);
}

static bool keep_mask(void *context, int index, const gn_image *mask, gn_error *err)
{
    const search *s = context;
    g_auto(gn_region) found = gn_region_of(mask, !s->quarries[index].face);
    return keep_region(s, index, &found, err);
}

bool gn_search(gn_run *run, const gn_subject *subject, const GArray *plan, gn_error *err)
{
    const gn_masker *m = run->masker;
    search s = {run, subject, (const gn_quarry *)plan->data};
    if (!m->sphere)
        return gn_detect(m->detector, &(gn_pictures){(int)plan->len, read_picture, keep_mask, &s},
                         err);
    g_auto(gn_planes) panorama = {0};
    g_auto(gn_region) found = {0};
    return read_picture(&s, 0, &panorama, err) &&
           gn_sphere_detect(m->sphere, m->detector, &run->machine, &panorama, &found, err) &&
           keep_region(&s, 0, &found, err);
}
