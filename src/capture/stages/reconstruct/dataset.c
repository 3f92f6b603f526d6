// 05_dataset, as splat trainers read it. Some keep only an image's base name, so those are unique.
#include "base/file.h"
#include "capture/stages/reconstruct/model.h"
#include "capture/stages/reconstruct/reconstruct.h"

typedef struct model {
    char *folder;
    gn_mapped file;
    GArray *images;
} model;

static void clear_model(model *m)
{
    g_free(m->folder);
    gn_file_unmap(&m->file);
    if (m->images)
        g_array_unref(m->images);
    *m = (model){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model, clear_model)

static bool find_largest(gn_run *run, const char *sparse, model *largest, gn_error *err)
{
    g_autofree char *full = gn_project_path(run->project, sparse);
    g_autoptr(GPtrArray) names = gn_folder_list(full, err);
    int count = 0;
    for (unsigned i = 0; names && i < names->len; i++) {
        g_auto(model) m = {g_build_filename(sparse, names->pdata[i], NULL)};
        g_autofree char *path =
            g_build_filename(run->project->folder, m.folder, "images.bin", NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        if (!gn_file_map(path, &m.file, err))
            return false;
        if (!(m.images = gn_model_images(m.file.data, m.file.size, err)))
            return gn_fail_in(err, "%s", path);
        if (++count == 2)
            gn_run_note(run, "The scene fell into separate models; the dataset holds the largest.");
        if (!largest->images || m.images->len > largest->images->len) {
            const model smaller = *largest;
            *largest = m;
            m = smaller;
        }
    }
    return names && (largest->images || gn_fail(err, GN_ERROR_FORMAT,
                                                "%s: COLMAP made no model; the frames may be too "
                                                "few, too far apart, or all from one spot",
                                                run->project->folder));
}

// Takes `path`. An edited file stays until its source changes.
static bool publish(gn_run *run, GHashTable *wanted, const char *source, char *path, gn_link link,
                    gn_error *err)
{
    gn_file_state from, to;
    g_hash_table_add(wanted, path);
    if (!gn_proceed(run->monitor, err) || !gn_project_inspect(run->project, source, &from, err) ||
        !gn_project_inspect(run->project, path, &to, err))
        return false;
    return (to.owner != GN_MISSING && to.recipe == from.content) ||
           gn_project_link(run->project, &(gn_output){path, from.content}, source, from.content,
                           link, err);
}

static bool publish_image(gn_run *run, GHashTable *wanted, const char *name, gn_error *err)
{
    g_autofree char *flat = gn_flat_name(name), *stem = g_strndup(flat, strrchr(flat, '.') - flat);
    g_autofree char *image = g_strconcat(GN_RIG_FOLDER "/images/", name, NULL);
    g_autofree char *mask = g_strconcat(GN_RIG_FOLDER "/masks/", name, ".png", NULL);
    return publish(run, wanted, image, g_strconcat(GN_DATASET_FOLDER "/images/", flat, NULL),
                   GN_LINK_HARD, err) &&
           (!gn_project_has(run->project, mask) ||
            publish(run, wanted, mask, g_strconcat(GN_DATASET_FOLDER "/masks/", stem, ".png", NULL),
                    GN_LINK_HARD, err));
}

static bool publish_model(gn_run *run, GHashTable *wanted, const model *m, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, m->folder, err);
    for (unsigned i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *source = g_build_filename(m->folder, name, NULL);
        if (g_str_has_suffix(name, ".bin") && !g_str_equal(name, "images.bin") &&
            !publish(run, wanted, source, g_strconcat(GN_DATASET_FOLDER "/sparse/0/", name, NULL),
                     GN_LINK_COPY, err))
            return false;
    }
    const gn_output output = {GN_DATASET_FOLDER "/sparse/0/images.bin",
                              gn_hash_bytes(m->file.data, m->file.size)};
    g_hash_table_add(wanted, g_strdup(output.path));
    g_autoptr(GString) flat = gn_model_flatten(m->file.data, m->file.size, m->images);
    gn_file_state state;
    return names && gn_project_inspect(run->project, output.path, &state, err) &&
           ((state.owner != GN_MISSING && state.recipe == output.recipe) ||
            gn_project_write(run->project, &output, flat->str, flat->len, err));
}

static void report(gn_run *run, const model *m, const GPtrArray *names)
{
    g_autoptr(GHashTable) all = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) registered = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t points[GN_MAX_CAMERAS] = {0}, images[GN_MAX_CAMERAS] = {0};
    for (unsigned i = 0; i < names->len; i++)
        g_hash_table_add(all, (void *)gn_frame_of_image(names->pdata[i]));
    for (unsigned i = 0; i < m->images->len; i++) {
        const gn_model_image *image = &g_array_index(m->images, gn_model_image, i);
        g_autofree char *face = g_strndup(image->name, strcspn(image->name, "/"));
        const int camera = gn_cameras_find(&run->cameras, face);
        g_hash_table_add(registered, (void *)gn_frame_of_image(image->name));
        if (camera >= 0) {
            points[camera] += image->points;
            images[camera]++;
        }
    }
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < run->cameras.count; i++)
        if (images[i])
            g_string_append_printf(list, "%s %s %" PRId64, list->len ? "," : "",
                                   run->cameras.all[i].name, points[i] / images[i]);
    run->summary->frames = (int)g_hash_table_size(registered);
    run->summary->faces = (int)m->images->len;
    gn_run_say(run, "Registered %d of %u frames.", run->summary->frames, g_hash_table_size(all));
    gn_run_say(run, "Points per face, on average:%s.", list->str);
    gn_run_say(run, "The dataset is in %s/" GN_DATASET_FOLDER ".", run->project->folder);
}

bool gn_dataset_write(gn_run *run, const char *sparse, const GPtrArray *names, gn_error *err)
{
    g_auto(model) m = {0};
    g_autoptr(GHashTable) wanted = gn_string_set(),
                          registered = g_hash_table_new(g_str_hash, g_str_equal);
    if (!find_largest(run, sparse, &m, err))
        return false;
    for (unsigned i = 0; i < m.images->len; i++)
        g_hash_table_add(registered, (void *)g_array_index(m.images, gn_model_image, i).name);
    for (unsigned i = 0; i < names->len; i++)
        if (g_hash_table_contains(registered, names->pdata[i]) &&
            !publish_image(run, wanted, names->pdata[i], err))
            return false;
    report(run, &m, names);
    return publish_model(run, wanted, &m, err) &&
           gn_project_sweep(run->project, GN_DATASET_FOLDER, wanted, err);
}
