#include "capture/outputs/subjects.h"

#include "base/file.h"

static GArray *list_frames(gn_run *run, bool needed, gn_error *err)
{
    gn_error cause;
    GArray *frames = gn_list_frames(run, &cause);
    if (!frames && !needed && cause.status == GN_ERROR_ARGUMENT)
        return g_array_new(false, false, sizeof(gn_frame_file));
    if (!frames && err)
        *err = cause;
    return frames;
}

// Shards share out the frames, or the faces where there are no frames.
static bool takes_frameless(const gn_run *run, const gn_subjects *s, int number)
{
    return !run->shard.count || run->share ||
           (!s->frames->len && !gn_project_has(run->project, GN_FRAMES_FOLDER) &&
            number % run->shard.count == run->shard.index);
}

static int by_stem(const void *a, const void *b)
{
    return gn_natural_compare(((const gn_subject *)a)->stem, ((const gn_subject *)b)->stem);
}

bool gn_subjects_list(gn_run *run, bool needs_frames, gn_subjects *subjects, gn_error *err)
{
    gn_subjects *s = subjects;
    *s = (gn_subjects){g_array_new(false, false, sizeof(gn_subject))};
    if (!(s->frames = list_frames(run, needs_frames, err)) ||
        !(s->faces = gn_list_faces(run, err)) ||
        !(s->masks = gn_list_masks(run, GN_MASKS_FOLDER, err)))
        return false;
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < s->frames->len; i++) {
        const gn_frame_file *frame = &g_array_index(s->frames, gn_frame_file, i);
        g_array_append_vals(s->all, &(gn_subject){frame->stem, frame}, 1);
        g_hash_table_insert(places, frame->stem, GUINT_TO_POINTER(s->all->len));
    }
    const gn_face_file *faces = (const gn_face_file *)s->faces->data;
    for (unsigned first = 0, next = 0, number = 0; first < s->faces->len; first = next, number++) {
        while (next < s->faces->len && g_str_equal(faces[next].stem, faces[first].stem))
            next++;
        unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, faces[first].stem));
        if (!place && takes_frameless(run, s, (int)number))
            place = g_array_append_vals(s->all, &(gn_subject){faces[first].stem}, 1)->len;
        if (place) {
            gn_subject_at(s, place - 1)->faces = &faces[first];
            gn_subject_at(s, place - 1)->face_count = (int)MIN(next - first, 32);
        }
    }
    for (unsigned i = 0; i < s->all->len; i++)
        gn_subject_at(s, i)->masks = g_hash_table_lookup(s->masks, gn_subject_at(s, i)->stem);
    g_array_sort(s->all, by_stem);
    return true;
}

void gn_subjects_clear(gn_subjects *subjects)
{
    g_clear_pointer(&subjects->all, g_array_unref);
    g_clear_pointer(&subjects->frames, g_array_unref);
    g_clear_pointer(&subjects->faces, g_array_unref);
    g_clear_pointer(&subjects->masks, g_hash_table_unref);
}

char *gn_subject_path(const gn_run *run, const char *folder, const char *stem,
                      const gn_face_file *face, const char *extension)
{
    return g_strdup_printf("%s/%s%s%s.%s", folder, stem, face ? "_" : "",
                           face ? run->cameras.all[face->camera].name : "", extension);
}

bool gn_withdraw(gn_run *run, const char *path, gn_error *err)
{
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", path);
    return !entry || gn_project_discard(run->project, path, err);
}
