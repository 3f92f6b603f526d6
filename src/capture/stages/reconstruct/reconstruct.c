// COLMAP works in a hidden folder, step by step, and a broken run goes on at the step it was in.
// Only finished results are published, so a database or model of the user's is never touched.
#include "capture/stages/reconstruct/reconstruct.h"

#include "base/file.h"
#include "capture/stages/reconstruct/colmap.h"
#include "capture/stages/rig/rig.h"

#define WORK     GN_WORK_FOLDER "/colmap"
#define DATABASE GN_RIG_FOLDER "/database.db"

const gn_option_group gn_reconstruct_options = {
    "Reconstruct",
    (const gn_option[]){
        {"colmap", GN_OPTION_TEXT, "PROGRAM", "colmap", "COLMAP's command, version 3.12 or later"},
        {0},
    },
};

// Adds each image's name to `names`, and it and its mask to the hash.
static bool survey_camera(gn_run *run, const char *camera, GPtrArray *names, gn_hash *hash,
                          gn_error *err)
{
    g_autofree char *folder = g_build_filename(GN_RIG_FOLDER "/images", camera, NULL);
    g_autoptr(GPtrArray) files = gn_project_list(run->project, folder, err);
    for (unsigned i = 0; files && i < files->len; i++) {
        if (!gn_frame_extension(files->pdata[i]))
            continue;
        char *name = g_build_filename(camera, files->pdata[i], NULL);
        g_ptr_array_add(names, name);
        g_autofree char *image = g_strconcat(GN_RIG_FOLDER "/images/", name, NULL);
        g_autofree char *mask = g_strconcat(GN_RIG_FOLDER "/masks/", name, ".png", NULL);
        gn_file_state a, b;
        if (!gn_project_inspect(run->project, image, &a, err) ||
            !gn_project_inspect(run->project, mask, &b, err))
            return false;
        *hash = gn_hash_of(GN_HASH_FORMAT "%s" GN_HASH_FORMAT GN_HASH_FORMAT, *hash, name,
                           a.content, b.content);
    }
    return files;
}

static bool survey(gn_run *run, GPtrArray *names, gn_hash *hash, gn_error *err)
{
    gn_file_state config;
    if (!gn_project_inspect(run->project, GN_RIG_CONFIG, &config, err))
        return false;
    *hash = gn_hash_pair(*hash, config.content);
    for (int i = 0; i < run->cameras.count; i++)
        if (!survey_camera(run, run->cameras.all[i].name, names, hash, err))
            return false;
    return (names->len && config.owner != GN_MISSING) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "%s/" GN_RIG_FOLDER ": no rig; run `gnomon all` first",
                   run->project->folder);
}

typedef struct job {
    gn_run *run;
    gn_colmap colmap;
    gn_hash input; // Of COLMAP's version and all that it reads.
} job;

// Each finished step leaves a file named after it and the input.
static char *stamp_path(const job *j, const char *step)
{
    return g_strdup_printf("%s/" WORK "/%s-" GN_HASH_FORMAT, j->run->project->folder, step,
                           j->input);
}

static bool is_done(const job *j, const char *step)
{
    g_autofree char *stamp = stamp_path(j, step);
    return g_file_test(stamp, G_FILE_TEST_EXISTS);
}

static bool step(const job *j, const char *name, const char *const *arguments, int frames,
                 gn_error *err)
{
    g_autofree char *stamp = stamp_path(j, name);
    return is_done(j, name) || (gn_colmap_step(&j->colmap, name, arguments, frames, err) &&
                                gn_file_write(stamp, "", 0, err));
}

static bool start_afresh(const char *folder, gn_error *err)
{
    gn_folder_remove(folder);
    return gn_folder_make(folder, err);
}

static bool find_features(const job *j, const char *database, const char *images, gn_error *err)
{
    const gn_project *project = j->run->project;
    g_autofree char *masks = gn_project_path(project, GN_RIG_FOLDER "/masks");
    g_autofree char *config = gn_project_path(project, GN_RIG_CONFIG);
    const char *mask_flag =
        gn_project_has(project, GN_RIG_FOLDER "/masks") ? "--ImageReader.mask_path" : NULL;
    return step(j, "feature_extractor",
                (const char *[]){"--database_path", database, "--image_path", images,
                                 "--ImageReader.single_camera_per_folder", "1", mask_flag, masks,
                                 NULL},
                0, err) &&
           step(j, "rig_configurator",
                (const char *[]){"--database_path", database, "--rig_config_path", config, NULL}, 0,
                err);
}

static bool match(const job *j, const char *database, const GPtrArray *names, gn_error *err)
{
    g_autofree char *list = gn_project_path(j->run->project, WORK "/pairs.txt");
    g_autoptr(GString) pairs = gn_cross_pairs(names);
    return step(j, "sequential_matcher", (const char *[]){"--database_path", database, NULL}, 0,
                err) &&
           (!pairs->len || (gn_file_write(list, pairs->str, pairs->len, err) &&
                            step(j, "matches_importer",
                                 (const char *[]){"--database_path", database, "--match_list_path",
                                                  list, "--match_type", "pairs", NULL},
                                 0, err)));
}

static bool map(const job *j, const char *database, const char *images, const GPtrArray *names,
                gn_error *err)
{
    g_autofree char *sparse = gn_project_path(j->run->project, WORK "/sparse");
    g_autoptr(GHashTable) frames = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < names->len; i++)
        g_hash_table_add(frames, (void *)gn_frame_of_image(names->pdata[i]));
    return is_done(j, "mapper") ||
           (start_afresh(sparse, err) &&
            step(j, "mapper",
                 (const char *[]){"--database_path", database, "--image_path", images,
                                  "--output_path", sparse, GN_MAPPER_FLAGS, NULL},
                 (int)g_hash_table_size(frames), err));
}

static bool publish_database(const job *j, gn_error *err)
{
    gn_project *project = j->run->project;
    g_autoptr(json_t) entry = gn_record_get(project->record, "files", DATABASE);
    gn_file_state made;
    if (gn_json_hash(entry, "recipe") == j->input && gn_project_has(project, DATABASE))
        return true;
    return gn_project_inspect(project, WORK "/database.db", &made, err) &&
           gn_project_link(project, &(gn_output){DATABASE, j->input}, WORK "/database.db",
                           made.content, GN_LINK_HARD, err);
}

bool gn_reconstruct(gn_run *run, gn_error *err)
{
    g_autofree char *work = gn_project_path(run->project, WORK),
                    *log = gn_project_path(run->project, WORK "/log.txt");
    g_autofree char *database = gn_project_path(run->project, WORK "/database.db");
    g_autofree char *images = gn_project_path(run->project, GN_RIG_FOLDER "/images");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    job j = {run,
             {gn_options_text(run->options, "colmap"), log, run->monitor, run->machine.workers,
              .gpu = !g_str_equal(gn_options_text(run->options, "device"), "cpu")}};
    if (!gn_colmap_find(&j.colmap, err))
        return false;
    j.input = gn_hash_of("%s", j.colmap.version);
    if (!survey(run, names, &j.input, err))
        return false;
    gn_run_say(run, "COLMAP %s, on the %s.", j.colmap.version, j.colmap.gpu ? "GPU" : "CPU");
    return (is_done(&j, "feature_extractor") || start_afresh(work, err)) &&
           find_features(&j, database, images, err) && match(&j, database, names, err) &&
           map(&j, database, images, names, err) &&
           gn_dataset_write(run, WORK "/sparse", names, err) && publish_database(&j, err);
}
