#include "capture/outputs/drawn.h"

#include "capture/outputs/faces.h"

typedef struct checking {
    gn_project *project;
    GPtrArray *paths;
} checking;

static bool decode(G_GNUC_UNUSED void *unused, const char *path, gn_hash *value, gn_error *err)
{
    g_auto(gn_image) mask = {0};
    *value = 0;
    return gn_image_read(path, &(gn_image_read_params){0}, &mask, err);
}

static bool check(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const checking *c = context;
    g_autofree char *full = gn_project_path(c->project, c->paths->pdata[index]);
    gn_file_state state;
    return gn_project_inspect(c->project, c->paths->pdata[index], &state, err) &&
           (!gn_is_users(&state) ||
            gn_memo_digest(c->project->memo, &(gn_digest){"decodes", decode}, full, &(gn_hash){0},
                           err));
}

static bool check_folder(gn_run *run, const char *folder, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, folder, err);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; names && i < names->len; i++)
        if (gn_image_format_of(names->pdata[i]) == GN_FORMAT_PNG)
            g_ptr_array_add(paths, g_build_filename(folder, names->pdata[i], NULL));
    return names &&
           gn_run_each(run, NULL, NULL, paths->len, check, &(checking){run->project, paths}, err);
}

// To a shard, the masks that the others are writing look like the user's.
bool gn_drawn_masks_check(gn_run *run, gn_error *err)
{
    return run->shard.count || (check_folder(run, GN_MASKS_FOLDER, err) &&
                                check_folder(run, GN_FACE_MASKS_FOLDER, err));
}

static bool add_stems(gn_run *run, const char *folder, bool of_faces, GHashTable *stems,
                      gn_error *err)
{
    g_autoptr(GHashTable) masks = gn_list_masks(run, folder, err);
    if (!masks)
        return false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, masks);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        const char *name = key, *bar = of_faces ? strrchr(name, '_') : NULL;
        g_hash_table_add(stems, bar ? g_strndup(name, bar - name) : g_strdup(name));
    }
    return true;
}

bool gn_masked_stems(gn_run *run, GHashTable *stems, gn_error *err)
{
    return add_stems(run, GN_MASKS_FOLDER, false, stems, err) &&
           add_stems(run, GN_FACE_MASKS_FOLDER, true, stems, err);
}

// Adds the masks in a folder that are for one of the stems with `suffix` after it.
static bool collect(gn_run *run, const char *folder, GHashTable *stems, const char *suffix,
                    GPtrArray *paths, gn_error *err)
{
    g_autoptr(GHashTable) masks = gn_list_masks(run, folder, err);
    GHashTableIter each;
    g_hash_table_iter_init(&each, stems);
    for (void *stem; masks && g_hash_table_iter_next(&each, &stem, NULL);) {
        g_autofree char *name = g_strconcat(stem, suffix, NULL);
        const GPtrArray *found = g_hash_table_lookup(masks, name);
        for (unsigned i = 0; found && i < found->len; i++)
            g_ptr_array_add(paths, g_strdup(found->pdata[i]));
    }
    return masks;
}

bool gn_drawn_masks_retire(gn_run *run, GHashTable *stems, gn_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    bool ok = collect(run, GN_MASKS_FOLDER, stems, "", paths, err);
    for (int i = 0; ok && i < run->cameras.count; i++) {
        g_autofree char *suffix = g_strconcat("_", run->cameras.all[i].name, NULL);
        g_autofree char *rig = g_strconcat(GN_RIG_FOLDER "/masks/", run->cameras.all[i].name, NULL);
        ok = collect(run, GN_FACE_MASKS_FOLDER, stems, suffix, paths, err) &&
             collect(run, rig, stems, "", paths, err);
    }
    return ok && gn_project_discard_all(run->project, paths, err);
}
