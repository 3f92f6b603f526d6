// From 02_masks to 03_cubemap/masks.
#include "capture/cubemap/cubemap.h"
#include "capture/cubemap/faces.h"

enum { MAX_LAYERS = 4 };

// The panorama masks that are united for one frame.
typedef struct layers {
    int count;
    const char *paths[MAX_LAYERS];
    gn_hash identity;
    gn_image images[MAX_LAYERS]; // Read when first needed.
} layers;

typedef struct projector {
    gn_run *run;
    GArray *faces;
    GArray *starts; // The index of each frame's first face, and the number of faces.
    GHashTable *masks;
    bool *has_mask; // For each face.
} projector;

static void clear_layers(layers *l)
{
    for (int i = 0; i < l->count; i++)
        gn_image_free(&l->images[i]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(layers, clear_layers)

// A mask of ours that the user has repainted stands alone.
static bool gather_layers(const projector *p, const char *stem, layers *l, gn_error *err)
{
    const GPtrArray *paths = g_hash_table_lookup(p->masks, stem);
    for (unsigned i = 0; paths && i < paths->len && l->count < MAX_LAYERS; i++) {
        gn_file_state state;
        if (!gn_project_inspect(p->run->project, paths->pdata[i], &state, err))
            return false;
        if (state.owner == GN_EDITED) {
            *l = (layers){1, {paths->pdata[i]}, state.content};
            break;
        }
        l->paths[l->count++] = paths->pdata[i];
        l->identity = gn_hash_of(GN_HASH_FORMAT GN_HASH_FORMAT, l->identity, state.content);
    }
    return true;
}

static void unite(const gn_image *mask, const gn_image *other)
{
    uint8_t *restrict to = mask->data;
    const uint8_t *restrict from = other->data;
    for (size_t i = 0, count = (size_t)mask->width * mask->height; i < count; i++)
        to[i] = MIN(to[i], from[i]);
}

static bool project_layers(gn_run *run, layers *l, const gn_pinhole *view, gn_image *mask,
                           gn_error *err)
{
    for (int i = 0; i < l->count; i++) {
        g_autofree char *path = gn_project_path(run->project, l->paths[i]);
        g_auto(gn_image) other = {0};
        if ((!l->images[i].data &&
             !gn_image_read(path, &(gn_image_read_params){1, true}, &l->images[i], err)) ||
            !gn_pinhole_mask(&run->machine, &l->images[i], view, i ? &other : mask, err))
            return false;
        if (i)
            unite(mask, &other);
    }
    return true;
}

static char *mask_path(const gn_run *run, const gn_face_file *face)
{
    return g_strdup_printf(GN_FACE_MASKS_FOLDER "/%s_%s.png", face->stem,
                           run->cameras.all[face->camera].name);
}

static bool mask_face(gn_run *run, const gn_face_file *face, layers *l, bool *has_mask,
                      gn_error *err)
{
    g_autofree char *path = mask_path(run, face);
    gn_file_state state;
    int size, painted_size;
    if (!gn_project_inspect(run->project, path, &state, err))
        return false;
    if (!l->count && !gn_is_users(&state))
        return true;
    if (!gn_square_size(run, face->path, &size, err) ||
        (gn_is_users(&state) && !gn_square_size(run, path, &painted_size, err)))
        return false;
    const bool painted = gn_is_users(&state) && painted_size == size;
    const gn_output output = {
        path, gn_hash_of(GN_HASH_FORMAT " %s %d", l->identity, run->cameras.geometry, size),
        face->stem};
    *has_mask = painted || l->count;
    if (painted || !l->count || !size || gn_is_current(&state, &output))
        return true;
    const gn_pinhole view = gn_cameras_view(&run->cameras, face->camera, size);
    g_auto(gn_image) mask = {0};
    g_auto(gn_bytes) file = {0};
    return project_layers(run, l, &view, &mask, err) &&
           gn_image_encode(&mask, &(gn_image_write_params){GN_FORMAT_PNG}, &file, err) &&
           gn_project_write(run->project, &output, file.data, file.size, err);
}

static bool mask_frame(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const projector *p = context;
    const unsigned *start = &g_array_index(p->starts, unsigned, index);
    const gn_face_file *faces = (const gn_face_file *)p->faces->data;
    g_auto(layers) l = {0};
    if (!gather_layers(p, faces[*start].stem, &l, err))
        return false;
    for (unsigned i = start[0]; i < start[1]; i++)
        if (!mask_face(p->run, &faces[i], &l, &p->has_mask[i], err))
            return false;
    return true;
}

bool gn_project_masks(gn_run *run, gn_error *err)
{
    g_autoptr(GArray) faces = gn_list_faces(run, err);
    g_autoptr(GHashTable) masks = faces ? gn_list_masks(run, GN_MASKS_FOLDER, err) : NULL;
    if (!masks)
        return false;
    const gn_face_file *all = (const gn_face_file *)faces->data;
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i <= faces->len; i++)
        if (i == 0 || i == faces->len || !g_str_equal(all[i].stem, all[i - 1].stem))
            g_array_append_val(starts, i);
    g_autofree bool *has_mask = g_new0(bool, faces->len + 1);
    projector p = {run, faces, starts, masks, has_mask};
    if (!gn_run_each(run, g_hash_table_size(masks) ? "project masks" : NULL, "frames",
                     starts->len - 1, mask_frame, &p, err))
        return false;
    g_autoptr(GHashTable) wanted = gn_string_set();
    for (unsigned i = 0; i < faces->len; i++)
        if (has_mask[i])
            g_hash_table_add(wanted, mask_path(run, &all[i]));
    return run->shard.count ||
           gn_project_sweep(run->project, GN_FACE_MASKS_FOLDER, gn_is_unlisted, wanted, err);
}
