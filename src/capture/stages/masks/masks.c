// Each frame goes all the way on one worker: search, unite, project. So the rest of the work
// overlaps the inference of other frames, and no more frames are in memory than there are workers.
#include "capture/stages/masks/masks.h"

#include <math.h>
#include <unistd.h>

#include "capture/outputs/detections.h"
#include "capture/outputs/face_masks.h"
#include "capture/stages/masks/review.h"
#include "capture/stages/masks/search.h"

typedef struct stage {
    gn_run *run;
    gn_subjects subjects;
    GArray **plans;  // For each subject.
    bool *repainted; // Likewise.
    atomic_int due;  // The subjects to search.
    atomic_flag estimated;
} stage;

static bool plan_subject(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    stage *s = context;
    if (!(s->plans[index] = gn_search_plan(s->run, gn_subject_at(&s->subjects, index), err)))
        return false;
    s->due += s->plans[index]->len > 0;
    return true;
}

static bool search_subject(stage *s, size_t index, gn_error *err)
{
    gn_run *run = s->run;
    const int64_t start = g_get_monotonic_time();
    if (!s->plans[index]->len)
        return true;
    if (!gn_search(run, gn_subject_at(&s->subjects, index), s->plans[index], err))
        return false;
    const double rounds = fmax((double)s->due / run->machine.workers, 1);
    const double seconds = ceil((double)(g_get_monotonic_time() - start) / 1e6 * rounds);
    if (!atomic_flag_test_and_set(&s->estimated))
        gn_log(run->monitor, GN_LOG_INFO, "Searching %d frame%s with %s will take about %.0f %s.",
               (int)s->due, gn_plural(s->due), gn_detector_description(run->masker->detector),
               seconds < 120 ? seconds : seconds / 60, seconds < 120 ? "s" : "min");
    return true;
}

// What a frame's panorama mask is made from, besides the masker's extras.
typedef struct sources {
    gn_image size;
    bool searched;
    gn_detection detection;
    double reach; // The dilation, in radians.
} sources;

// Pixels are largest in the middle of a face, so the dilation is at least as wide elsewhere.
static bool gather(gn_run *run, const gn_subject *subject, sources *s, gn_error *err)
{
    gn_image face = {(int)gn_options_int(run->options, "cubemap-face-size")};
    if (subject->face_count && !gn_read_header(run, subject->faces->path, &face, err))
        return false;
    s->reach =
        atan(2 * gn_dilation(run, face.width) / face.width * tan(run->cameras.fov * M_PI / 360));
    s->size = (gn_image){4 * face.width, 2 * face.width};
    if (!subject->frame && run->masker->rule.reads_color)
        return gn_fail(
            err, GN_ERROR_ARGUMENT,
            "%s: --mask-shader reads colours, which needs the frame and not only its faces",
            subject->stem);
    return !subject->frame || gn_read_header(run, subject->frame->path, &s->size, err);
}

static bool unite(gn_run *run, const gn_subject *subject, const sources *s, gn_image *mask,
                  gn_error *err)
{
    const gn_masker *m = run->masker;
    g_auto(gn_region) found = {0};
    if (!gn_mask_blank(mask, s->size.width, s->size.height, err) ||
        (s->searched && !gn_detection_read(run, subject->stem, NULL, &found, err)))
        return false;
    gn_region_paint(&found, (gn_brush){GN_EXCLUDED, s->reach}, mask);
    // A pixel wider, so that none of it shows along the edges of the other faces.
    const double pixel = m->outside.spans ? M_PI / MIN(m->outside.height, mask->height) : 0;
    gn_region_paint(&m->outside, (gn_brush){GN_KEPT, 1.5 * pixel}, mask);
    gn_masker_paint_extras(m, mask);
    g_autofree char *frame =
        subject->frame ? gn_project_path(run->project, subject->frame->path) : NULL;
    return !m->rule.shader || gn_rule_paint(&m->rule, frame, mask, run->monitor, err);
}

// Ours goes beside a file of the user's, and gives way to one that they have repainted, for which
// `path` is NULL.
static bool choose_path(gn_run *run, const char *stem, char **path, gn_file_state *state,
                        gn_error *err)
{
    g_autofree char *first = gn_subject_path(run, GN_MASKS_FOLDER, stem, NULL, "png");
    g_autofree char *second = gn_subject_path(run, GN_SECOND_MASKS_FOLDER, stem, NULL, "png");
    gn_file_state second_state;
    if (!gn_project_inspect(run->project, first, state, err) ||
        !gn_project_inspect(run->project, second, &second_state, err))
        return false;
    if (state->owner == GN_EDITED || second_state.owner == GN_EDITED)
        return true;
    const bool taken = state->owner == GN_FOREIGN;
    *state = taken ? second_state : *state;
    *path = g_strdup(taken ? second : first);
    return taken || gn_withdraw(run, second, err);
}

// Leaves the image in `ours` if it had to be made.
static bool update_panorama(gn_run *run, const gn_subject *subject, gn_layer *ours, gn_error *err)
{
    const gn_masker *m = run->masker;
    gn_file_state state;
    sources s = {0};
    s.searched = gn_detection_find(run, subject->stem, NULL, &s.detection);
    if (!choose_path(run, subject->stem, &ours->path, &state, err))
        return false;
    if (!ours->path || (!s.searched && !m->extras))
        return !ours->path || gn_withdraw(run, ours->path, err);
    if (!gather(run, subject, &s, err))
        return false;
    const bool writes_blanks = gn_options_flag(run->options, "mask-empty-if-none");
    const gn_hash detected =
        gn_hash_of(GN_HASH_FORMAT " %ld %s %u", s.detection.recipe, lround(s.reach * 1e7),
                   m->outside.spans ? run->cameras.geometry : "", m->outside.spans ? m->faces : 0);
    const gn_hash extras =
        m->rule.reads_color ? gn_hash_pair(m->extras, subject->frame->identity) : m->extras;
    const gn_output output = {
        ours->path,
        gn_hash_of(GN_HASH_FORMAT GN_HASH_FORMAT " %dx%d %d", s.searched ? detected : 0, extras,
                   s.size.width, s.size.height, writes_blanks),
        subject->stem,
    };
    if (gn_is_current(&state, &output))
        return true;
    if (!unite(run, subject, &s, &ours->image, err))
        return false;
    return writes_blanks || !gn_mask_is_blank(&ours->image)
               ? gn_mask_write(run, &output, &ours->image, err)
               : gn_withdraw(run, ours->path, err);
}

static bool mask_subject(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    stage *s = context;
    gn_run *run = s->run;
    gn_subject *subject = gn_subject_at(&s->subjects, index);
    g_auto(gn_layer) ours = {0};
    g_auto(gn_layers) layers = {0};
    if (!search_subject(s, index, err) || !update_panorama(run, subject, &ours, err) ||
        !gn_layers_gather(run, subject, &layers, err))
        return false;
    gn_layers_offer(&layers, &ours);
    s->repainted[index] = layers.repainted;
    const bool of_faces = !subject->frame || run->masker->projection == GN_MASK_CUBEMAP;
    return gn_mask_faces(run, subject, &layers, err) &&
           gn_update_previews(run, subject, &layers, of_faces, err);
}

static void list_outputs(const gn_run *run, const char *stem, const gn_face_file *face,
                         GHashTable *paths)
{
    g_hash_table_add(paths, gn_detection_path(run, stem, face));
    g_hash_table_add(paths, gn_subject_path(run, GN_PREVIEWS_FOLDER, stem, face, "jpg"));
    if (!face) {
        g_hash_table_add(paths, gn_subject_path(run, GN_MASKS_FOLDER, stem, NULL, "png"));
        g_hash_table_add(paths, gn_subject_path(run, GN_SECOND_MASKS_FOLDER, stem, NULL, "png"));
    }
}

// Removes what was made for frames and faces that are gone, and the folders that are left empty.
static bool sweep(gn_run *run, const gn_subjects *subjects, gn_error *err)
{
    static const char *const folders[] = {
        GN_SECOND_MASKS_FOLDER, GN_MASKS_FOLDER,    GN_FACE_DETECTIONS_FOLDER,
        GN_DETECTIONS_FOLDER,   GN_PREVIEWS_FOLDER,
    };
    g_autoptr(GHashTable) wanted = gn_string_set();
    for (unsigned i = 0; i < subjects->all->len; i++) {
        const gn_subject *subject = gn_subject_at(subjects, i);
        list_outputs(run, subject->stem, NULL, wanted);
        for (int k = 0; k < subject->face_count; k++)
            list_outputs(run, subject->stem, &subject->faces[k], wanted);
    }
    for (size_t i = 0; !run->shard.count && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = gn_project_path(run->project, folders[i]);
        if (!gn_project_sweep(run->project, folders[i], wanted, err))
            return false;
        rmdir(folder);
    }
    return gn_sweep_face_masks(run, subjects, err);
}

static bool mask_all(stage *s, gn_error *err)
{
    gn_run *run = s->run;
    const unsigned count = s->subjects.all->len;
    g_autofree GArray **plans = s->plans = g_new0(GArray *, count + 1);
    g_autofree bool *repainted = s->repainted = g_new0(bool, count + 1);
    const bool ok = gn_run_each(run, NULL, NULL, count, plan_subject, s, err) &&
                    gn_run_each(run, "masks", "frames", count, mask_subject, s, err) &&
                    sweep(run, &s->subjects, err);
    for (unsigned i = 0; i < count; i++)
        g_clear_pointer(&plans[i], g_array_unref);
    if (!ok)
        return false;
    run->summary->frames = (int)count;
    gn_masks_sum_up(run, &s->subjects, repainted);
    if (!run->masker->detector && !gn_options_given(run->options, "mask-model"))
        gn_run_say(run, "No model was found, so nobody was searched for; `gnomon model` gets one.");
    return true;
}

bool gn_masks(gn_run *run, gn_error *err)
{
    const bool on_faces = run->masker->projection == GN_MASK_CUBEMAP;
    stage s = {run, .estimated = ATOMIC_FLAG_INIT};
    const bool ok =
        gn_subjects_list(run, (!on_faces && run->masker->detector) || run->masker->rule.reads_color,
                         &s.subjects, err) &&
        ((on_faces ? s.subjects.faces : s.subjects.all)->len || run->shard.count ||
         gn_fail(err, GN_ERROR_ARGUMENT, "%s: no %s first", run->project->folder,
                 on_faces ? "faces to mask; run `gnomon cubemap`"
                          : "frames to mask; run `gnomon extract`")) &&
        mask_all(&s, err);
    gn_subjects_clear(&s.subjects);
    return ok;
}
