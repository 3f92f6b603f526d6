#include "capture/store/frames.h"

#include <math.h>

#include "base/file.h"

typedef struct listing {
    const gn_project *project;
    GArray *frames;
    GHashTable *places; // The index of each stem, plus 1.
} listing;

static bool is_listed(void *list, const char *stem)
{
    return g_hash_table_contains(((listing *)list)->places, stem);
}

static gn_frame_record *frame_named(listing *l, const char *stem)
{
    if (!is_listed(l, stem)) {
        g_array_append_vals(l->frames, &(gn_frame_record){stem, .source.time = NAN}, 1);
        g_hash_table_insert(l->places, (char *)stem, GUINT_TO_POINTER(l->frames->len));
    }
    return gn_frame_at(l->frames, GPOINTER_TO_UINT(g_hash_table_lookup(l->places, stem)) - 1);
}

static void add_frame(listing *l, const char *path)
{
    gn_output file;
    gn_project_find(l->project, path, &file);
    const char *stem = file.frame ? file.frame : gn_own(l->project, gn_safe_stem(path));
    stem = gn_own(l->project, gn_free_name(stem, "", is_listed, l));
    *frame_named(l, stem) = (gn_frame_record){stem, path, gn_frame_extension(path), file.source};
}

// The masks in one of the project's folders: a GPtrArray of paths for each image's stem.
static GHashTable *list_masks(const gn_project *project, const char *folder, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_project_paths(project, folder, err);
    GHashTable *masks = paths ? gn_string_lists() : NULL;
    GN_EACH (const char, path, paths) {
        g_autofree char *stem = gn_mask_stem(path);
        if (stem)
            gn_string_lists_add(masks, stem, path);
    }
    return masks;
}

static GPtrArray *masks_of(GHashTable *masks, const char *stem)
{
    GPtrArray *paths = g_hash_table_lookup(masks, stem);
    return paths ? g_ptr_array_ref(paths) : NULL;
}

// A face of the user's is called "STEM_F.jpg".
static void add_face(listing *l, const char *path, GHashTable *masks)
{
    const gn_project *project = l->project;
    const char *name = strrchr(path, '/') + 1, *bar = strrchr(name, '_'), *dot = strrchr(name, '.');
    gn_output file;
    if (!gn_project_find(project, path, &file) && bar && bar > name && bar < dot) {
        file.frame =
            gn_own(project, gn_safe_name(gn_text(project, "%.*s", (int)(bar - name), name)));
        file.camera = gn_text(project, "%.*s", (int)(dot - bar - 1), bar + 1);
    }
    const int camera =
        file.frame && file.camera ? gn_cameras_find(&project->cameras, file.camera) : -1;
    if (camera < 0)
        return;
    gn_frame_record *frame = frame_named(l, file.frame);
    const char *stem = gn_text(project, "%s_%s", frame->stem, project->cameras.all[camera].name);
    frame->faces = g_renew(gn_face, frame->faces, frame->face_count + 1);
    frame->faces[frame->face_count++] =
        (gn_face){path, gn_frame_extension(path), frame->stem, stem, camera, masks_of(masks, stem)};
}

static void clear_frame(void *item)
{
    gn_frame_record *frame = item;
    for (int i = 0; i < frame->face_count; i++)
        g_clear_pointer(&frame->faces[i].masks, g_ptr_array_unref);
    g_clear_pointer(&frame->masks, g_ptr_array_unref);
    g_free(frame->faces);
}

static int by_stem(const void *a, const void *b)
{
    return gn_natural_compare(((const gn_frame_record *)a)->stem,
                              ((const gn_frame_record *)b)->stem);
}

GArray *gn_list_frames(const gn_project *project, gn_error *err)
{
    g_autoptr(GPtrArray) frames = gn_project_paths(project, GN_FRAMES_FOLDER, err);
    g_autoptr(GPtrArray) faces = gn_project_paths(project, GN_FACES_FOLDER, err);
    g_autoptr(GHashTable) masks = list_masks(project, GN_MASKS_FOLDER, err);
    g_autoptr(GHashTable) face_masks = list_masks(project, GN_FACE_MASKS_FOLDER, err);
    if (!frames || !faces || !masks || !face_masks)
        return NULL;
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    listing l = {project, GN_LIST_OF(gn_frame_record, clear_frame), places};
    GN_EACH (const char, path, frames)
        if (gn_frame_extension(path))
            add_frame(&l, path);
    GN_EACH (const char, path, faces)
        if (gn_frame_extension(path))
            add_face(&l, path, face_masks);
    GN_EACH (gn_frame_record, frame, l.frames)
        frame->masks = masks_of(masks, frame->stem);
    g_array_sort(l.frames, by_stem);
    return l.frames;
}

bool gn_frame_identify(gn_project *project, gn_frame_record *frame, gn_error *err)
{
    gn_file_state state = {0};
    if (frame->path && !gn_project_inspect(project, frame->path, &state, err))
        return false;
    frame->identity = gn_identity(&state);
    if ((frame->is_users = gn_is_users(&state)) || !frame->source.view)
        frame->source.view = frame->identity;
    return true;
}

bool gn_is_dropped(const gn_project *project, const char *stem, gn_frame_source *source)
{
    const json_t *json = gn_record_get(project->record, "dropped", stem);
    if (source)
        gn_fields_unpack(json, gn_source_fields, source);
    return json;
}

bool gn_retire_frame(gn_project *project, const char *stem, bool last_copy, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_record_find(project->record, "frame", stem);
    GN_EACH_NEW (const gn_output, file,
                 last_copy ? gn_project_entries(project, g_ptr_array_ref(paths)) : NULL)
        if (gn_is_of_source(file->path) && !gn_project_keep(project, file, err))
            return false;
    return gn_project_discard_all(project, paths, err);
}

bool gn_faces_are_outdated(const gn_project *project)
{
    GPtrArray *paths = gn_project_files(project, GN_FACES_FOLDER);
    GN_EACH_NEW (const gn_output, face, gn_project_entries(project, paths))
        if (g_strcmp0(face->geometry, project->cameras.geometry) != 0)
            return true;
    return false;
}

const char *gn_carried_path(const gn_project *project, const char *input)
{
    return input && *input ? gn_text(project, GN_CARRIED_FOLDER "/of-%s.json", input)
                           : GN_CARRIED_FOLDER "/own.json";
}

double gn_masked_share(const gn_project *project, const char *stem, gn_hash *from)
{
    const json_t *json = gn_record_get(project->record, "masked", stem);
    if (from)
        *from = gn_json_hash(json, "from");
    return json ? json_number_value(json_object_get(json, "millionths")) / 1e6 : NAN;
}

bool gn_set_masked_share(gn_project *project, const char *stem, double share, gn_hash from,
                         gn_error *err)
{
    json_t *json = isnan(share) ? NULL
                                : json_pack("{s:I, s:o}", "millionths", llround(share * 1e6),
                                            "from", gn_hash_json(from));
    return gn_record_set(project->record, "masked", stem, json, err);
}
