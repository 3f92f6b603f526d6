#include "capture/outputs/face_masks.h"

#include <math.h>

#include "capture/outputs/detections.h"
#include "capture/outputs/drops.h"
#include "capture/outputs/thumbnails.h"

#define SHARES "masked" // The record's section.

enum { MILLION = 1000000, MEASURING_WIDTH = 2048 };

char *gn_face_mask_path(const gn_run *run, const gn_face_file *face)
{
    return gn_subject_path(run, GN_FACE_MASKS_FOLDER, face->stem, face, "png");
}

static long millionths_of(const gn_image *mask, bool spherical)
{
    g_auto(gn_region) region = gn_region_of(mask, spherical);
    return lround(gn_region_share(&region) * MILLION);
}

// What a face's mask is made from.
typedef struct sources {
    const gn_face_file *face;
    gn_image size;
    gn_layers *layers; // NULL if there are none, or the face is not square.
    bool searched;
    gn_detection detection;
} sources;

// The face may have changed in size or field of view since it was searched.
static bool draw(gn_run *run, const sources *s, gn_image *mask, gn_error *err)
{
    const gn_pinhole view = gn_cameras_view(&run->cameras, s->face->camera, s->size.width);
    g_auto(gn_region) found = {0};
    if (!(s->layers ? gn_layers_project(run, s->layers, &view, mask, err)
                    : gn_mask_blank(mask, s->size.width, s->size.height, err)) ||
        (s->searched && !gn_detection_read(run, s->face->stem, s->face, &found, err)))
        return false;
    const gn_brush brush = {GN_EXCLUDED, gn_dilation(run, view.size),
                            s->detection.slope / gn_face_slope(run, view.size)};
    gn_region_paint(&found, brush, mask);
    return true;
}

static gn_hash recipe_of(gn_run *run, const sources *s)
{
    return gn_hash_of(GN_HASH_FORMAT GN_HASH_FORMAT " %s %dx%d %ld %d",
                      s->layers ? s->layers->identity : 0, s->searched ? s->detection.recipe : 0,
                      run->cameras.geometry, s->size.width, s->size.height,
                      s->searched ? lround(gn_dilation(run, s->size.width) * 1000) : 0,
                      gn_options_flag(run->options, "mask-empty-if-none"));
}

static bool update(gn_run *run, const sources *s, const char *path, const gn_file_state *state,
                   bool *has_mask, gn_error *err)
{
    const bool writes_blanks = gn_options_flag(run->options, "mask-empty-if-none");
    gn_output output = {path, recipe_of(run, s), s->face->stem};
    g_auto(gn_image) mask = {0};
    if ((*has_mask = gn_is_current(state, &output)))
        return true;
    if (!draw(run, s, &mask, err))
        return false;
    g_autofree char *share = g_strdup_printf("%ld", millionths_of(&mask, false));
    output.origin = share;
    *has_mask = writes_blanks || !gn_mask_is_blank(&mask);
    if (*has_mask)
        gn_thumbnails_offer(run, &output, &(gn_planes){GN_SPACE_GREY, {mask}});
    return *has_mask ? gn_mask_write(run, &output, &mask, err) : gn_withdraw(run, path, err);
}

static bool mask_face(gn_run *run, const gn_face_file *face, gn_layers *layers, bool *has_mask,
                      gn_error *err)
{
    g_autofree char *path = gn_face_mask_path(run, face);
    sources s = {face};
    s.searched = !layers->repainted && gn_detection_find(run, face->stem, face, &s.detection);
    gn_file_state state;
    gn_image painted = {0};
    if (!gn_project_inspect(run->project, path, &state, err))
        return false;
    if (!layers->all->len && !s.searched && !gn_is_users(&state))
        return gn_withdraw(run, path, err);
    if (!gn_read_header(run, face->path, &s.size, err) ||
        (gn_is_users(&state) && !gn_read_header(run, path, &painted, err)))
        return false;
    s.layers = layers->all->len && s.size.width == s.size.height ? layers : NULL;
    *has_mask = painted.width == s.size.width && painted.height == s.size.height;
    return *has_mask || (!s.layers && !s.searched) || update(run, &s, path, &state, has_mask, err);
}

// A mask of ours has its share on record.
static bool measure_face(gn_run *run, const gn_face_file *face, long *sum, gn_error *err)
{
    g_autofree char *path = gn_face_mask_path(run, face),
                    *full = gn_project_path(run->project, path);
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", path);
    g_auto(gn_image) mask = {0};
    gn_file_state state;
    if (!gn_project_inspect(run->project, path, &state, err) ||
        (gn_is_users(&state) && !gn_mask_read(full, &mask, err)))
        return false;
    *sum += mask.data ? millionths_of(&mask, false)
                      : g_ascii_strtoll(gn_json_text(entry, "origin"), NULL, 10);
    return true;
}

static bool is_searched_by_faces(gn_run *run, const gn_subject *subject)
{
    gn_detection unused;
    for (int i = 0; i < subject->face_count; i++)
        if (gn_detection_find(run, subject->stem, &subject->faces[i], &unused))
            return true;
    return false;
}

static bool was_blank(const json_t *share)
{
    return json_object_get(share, "from") && !gn_json_hash(share, "from");
}

static bool measure(gn_run *run, const gn_subject *subject, gn_layers *layers, gn_error *err)
{
    gn_record *record = run->project->record;
    g_autoptr(json_t) old = gn_record_get(record, SHARES, subject->stem);
    const bool by_faces = is_searched_by_faces(run, subject);
    if (!by_faces && !layers->all->len &&
        !(run->stages[GN_STAGE_MASKS] &&
          gn_detection_find(run, subject->stem, NULL, &(gn_detection){0})) &&
        !was_blank(old))
        return !old || gn_record_set(record, SHARES, subject->stem, NULL, err);

    long sum = 0;
    for (int i = 0; by_faces && i < subject->face_count; i++)
        if (subject->masked >> i & 1 && !measure_face(run, &subject->faces[i], &sum, err))
            return false;
    const gn_hash from =
        by_faces ? gn_hash_of("%ld %d", sum, subject->face_count) : layers->identity;
    if (old && gn_json_hash(old, "from") == from)
        return true;
    g_auto(gn_image) united = {0};
    if (!by_faces && !(gn_mask_blank(&united, MEASURING_WIDTH, MEASURING_WIDTH / 2, err) &&
                       gn_layers_paint(run, layers, &united, err)))
        return false;
    const json_int_t share = by_faces ? sum / subject->face_count : millionths_of(&united, true);
    return gn_record_set(record, SHARES, subject->stem,
                         json_pack("{s:I, s:o}", "millionths", share, "from", gn_hash_json(from)),
                         err);
}

double gn_masked_share(gn_run *run, const char *stem)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, SHARES, stem);
    const json_t *share = json_object_get(entry, "millionths");
    return share ? json_number_value(share) / MILLION : NAN;
}

bool gn_mask_faces(gn_run *run, gn_subject *subject, gn_layers *layers, gn_error *err)
{
    for (int i = 0; i < subject->face_count; i++) {
        bool has_mask = false;
        if (!mask_face(run, &subject->faces[i], layers, &has_mask, err))
            return false;
        subject->masked |= (unsigned)has_mask << i;
    }
    return measure(run, subject, layers, err);
}

static void note_unused_masks(gn_run *run, GHashTable *stems)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, GN_MASKS_FOLDER, NULL);
    const char *example = NULL;
    int count = 0;
    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *stem = gn_mask_stem(names->pdata[i]);
        if (gn_frame_extension(names->pdata[i]) &&
            !(stem && (g_hash_table_contains(stems, stem) || gn_is_dropped(run, stem))) && !count++)
            example = names->pdata[i];
    }
    if (count)
        gn_run_note(run,
                    "Did not use %d file%s in " GN_MASKS_FOLDER
                    ", such as %s: a mask is a PNG with its frame's stem.",
                    count, gn_plural(count), example);
}

bool gn_sweep_face_masks(gn_run *run, const gn_subjects *subjects, gn_error *err)
{
    if (run->shard.count)
        return true;
    g_autoptr(GHashTable) wanted = gn_string_set();
    for (unsigned i = 0; i < subjects->all->len; i++) {
        const gn_subject *subject = gn_subject_at(subjects, i);
        g_hash_table_add(wanted, g_strdup(subject->stem));
        for (int k = 0; k < subject->face_count; k++)
            if (subject->masked >> k & 1)
                g_hash_table_add(wanted, gn_face_mask_path(run, &subject->faces[k]));
    }
    note_unused_masks(run, wanted);
    g_autoptr(GPtrArray) measured = gn_record_keys(run->project->record, SHARES, "");
    for (unsigned i = 0; i < measured->len; i++)
        if (!g_hash_table_contains(wanted, measured->pdata[i]) &&
            !gn_record_set(run->project->record, SHARES, measured->pdata[i], NULL, err))
            return false;
    return gn_project_sweep(run->project, GN_FACE_MASKS_FOLDER, wanted, err);
}

typedef struct projector {
    gn_run *run;
    gn_subjects subjects;
    atomic_int outdated; // Frames whose pictures are not those that were searched.
} projector;

static bool is_outdated(gn_run *run, const gn_subject *subject)
{
    gn_detection detection;
    if (gn_detection_find(run, subject->stem, NULL, &detection))
        return subject->frame && subject->frame->identity != detection.source;
    int searched = 0, current = 0;
    for (const gn_face_file *face = subject->faces;
         face && face < subject->faces + subject->face_count; face++) {
        gn_file_state state;
        if (!gn_detection_find(run, subject->stem, face, &detection))
            continue;
        searched++;
        current += gn_project_inspect(run->project, face->path, &state, NULL) &&
                   gn_identity(&state) == detection.source;
    }
    return searched && current < subject->face_count;
}

// Takes deleted panorama masks of ours off the record, so that a later file of the same name does
// not count as repainted.
static bool forget_deleted(gn_run *run, const char *stem, gn_error *err)
{
    g_autofree char *first = gn_subject_path(run, GN_MASKS_FOLDER, stem, NULL, "png");
    g_autofree char *second = gn_subject_path(run, GN_SECOND_MASKS_FOLDER, stem, NULL, "png");
    return (gn_project_has(run->project, first) || gn_withdraw(run, first, err)) &&
           (gn_project_has(run->project, second) || gn_withdraw(run, second, err));
}

// Whether a face has a mask of ours that its detections alone would not give.
static bool shows_more_than_detections(gn_run *run, const gn_subject *subject)
{
    for (int i = 0; i < subject->face_count; i++) {
        sources s = {&subject->faces[i]};
        s.searched = gn_detection_find(run, subject->stem, s.face, &s.detection);
        g_autofree char *path = gn_face_mask_path(run, s.face);
        gn_file_state state;
        if (gn_project_inspect(run->project, path, &state, NULL) && state.owner == GN_OURS &&
            gn_read_header(run, s.face->path, &s.size, NULL) && state.recipe != recipe_of(run, &s))
            return true;
    }
    return false;
}

// The share on record tells which layers were projected, unless it was measured on the faces.
static bool may_have_changed(gn_run *run, const gn_subject *subject, const gn_layers *layers)
{
    g_autoptr(json_t) share = gn_record_get(run->project->record, SHARES, subject->stem);
    return layers->identity != gn_json_hash(share, "from") &&
           (layers->all->len || !is_searched_by_faces(run, subject) ||
            shows_more_than_detections(run, subject));
}

static bool project_subject(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    projector *p = context;
    gn_subject *subject = gn_subject_at(&p->subjects, index);
    g_auto(gn_layers) layers = {0};
    if (!forget_deleted(p->run, subject->stem, err) ||
        !gn_layers_gather(p->run, subject, &layers, err))
        return false;
    if (!p->run->projects_masks && !may_have_changed(p->run, subject, &layers))
        return true;
    p->outdated += !layers.repainted && is_outdated(p->run, subject);
    return gn_mask_faces(p->run, subject, &layers, err);
}

static bool has_or_had_masks(gn_run *run)
{
    g_autoptr(GPtrArray) measured = gn_record_keys(run->project->record, SHARES, "");
    return measured->len || gn_project_has(run->project, GN_MASKS_FOLDER) ||
           gn_project_has(run->project, GN_COVERAGE_FOLDER);
}

bool gn_project_masks(gn_run *run, gn_error *err)
{
    if (run->stages[GN_STAGE_MASKS]) // It projects each mask while that is in memory.
        return true;
    if (!run->projects_masks && !has_or_had_masks(run))
        return true;
    projector p = {run};
    const bool ok = gn_subjects_list(run, false, &p.subjects, err) &&
                    gn_run_each(run, g_hash_table_size(p.subjects.masks) ? "project masks" : NULL,
                                "frames", p.subjects.all->len, project_subject, &p, err) &&
                    (!run->projects_masks || gn_sweep_face_masks(run, &p.subjects, err));
    gn_subjects_clear(&p.subjects);
    if (ok && p.outdated)
        gn_run_note(run,
                    "The pictures of %d frame%s have changed since they were masked, and keep the "
                    "old masks. `gnomon masks` renews those.",
                    (int)p.outdated, gn_plural(p.outdated));
    return ok;
}
