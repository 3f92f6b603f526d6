// COLMAP works in a hidden folder, step by step, and a broken run goes on at the step it was in.
// Only finished results are published, so a database or model of the user's is never touched.
#include "capture/stages/poses/colmap.h"
#include "capture/stages/poses/model.h"
#include "capture/stages/poses/poses.h"
#include "capture/stages/rig/rig.h"

#define TOPIC    "colmap"
#define WORK     GN_WORK_FOLDER "/" TOPIC
#define DATABASE GN_RIG_FOLDER "/database.db"

typedef struct job {
    gn_context *ctx;
    const gn_walks *walks;
    gn_colmap colmap;
    const char *folder, *log, *database, *images, *sparse; // As the system takes them.
    GString *pairs;
    gn_hash input; // Of COLMAP's version and all that it reads.
} job;

static void clear_job(job *j)
{
    g_string_free(j->pairs, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(job, clear_job)

static bool find_colmap(const gn_context *ctx, bool required, gn_colmap *colmap, gn_error *err)
{
    *colmap = (gn_colmap){gn_poses_of(ctx)->params.colmap,
                          NULL,
                          ctx->monitor,
                          ctx->machine.workers,
                          .gpu = !g_str_equal(ctx->params->machine.device, "cpu"),
                          .required = required};
    return gn_colmap_find(colmap, err);
}

bool gn_colmap_check(gn_context *ctx, gn_error *err)
{
    return find_colmap(ctx, false, &(gn_colmap){0}, err);
}

static bool add_to_input(job *j, const char *path, gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(j->ctx->project, path, &state, err))
        return false;
    j->input = gn_hash_of(GN_HASH_FORMAT "%s" GN_HASH_FORMAT, j->input, path, gn_identity(&state));
    return true;
}

static bool survey_flat(job *j, gn_error *err)
{
    for (size_t i = 0; i < j->walks->count; i++) {
        const gn_frame_record *frame = j->walks->shots[i].frame;
        if (!add_to_input(j, gn_rig_flat_path(j->ctx->project, frame), err) ||
            !add_to_input(j, gn_rig_flat_mask_path(j->ctx->project, frame), err))
            return false;
    }
    return true;
}

static bool survey(job *j, gn_error *err)
{
    const gn_project *project = j->ctx->project;
    j->input = gn_hash_pair(gn_hash_of("%s", j->colmap.version),
                            gn_hash_bytes(j->pairs->str, j->pairs->len));
    GN_EACH (const gn_frame_record, frame, j->walks->frames)
        for (int k = 0; k < frame->face_count; k++)
            if (!add_to_input(j, gn_rig_image_path(project, &frame->faces[k]), err) ||
                !add_to_input(j, gn_rig_mask_path(project, &frame->faces[k]), err))
                return false;
    return j->walks->panoramas ? add_to_input(j, GN_RIG_CONFIG, err) : survey_flat(j, err);
}

// Each finished step leaves an empty piece in the cache, beside what COLMAP has written.
static const char *piece_of(const job *j, const char *step)
{
    return gn_cache_name(j->ctx->project->record, TOPIC,
                         gn_hash_of("%s " GN_HASH_FORMAT, step, j->input));
}

static bool is_done(const job *j, const char *step)
{
    return gn_cache_has(j->ctx->project->record, piece_of(j, step));
}

static void undo(const job *j, const char *step)
{
    gn_cache_remove(j->ctx->project->record, piece_of(j, step));
}

static bool step(job *j, const char *name, const char *const *arguments, int frames, gn_error *err)
{
    if (is_done(j, name) || (gn_colmap_step(&j->colmap, name, arguments, frames, err) &&
                             gn_cache_put(j->ctx->project->record, piece_of(j, name), "", 0, err)))
        return true;
    if (j->colmap.spoilt)
        undo(j, "feature_extractor");
    return false;
}

static bool start_afresh(const char *folder, gn_error *err)
{
    gn_folder_remove(folder);
    return gn_folder_make(folder, err);
}

static bool find_features(job *j, gn_error *err)
{
    const gn_project *project = j->ctx->project;
    const char *masks = gn_project_path(project, GN_RIG_FOLDER "/masks");
    const char *config = gn_project_path(project, GN_RIG_CONFIG);
    const char *mask_flag =
        gn_project_has(project, GN_RIG_FOLDER "/masks") ? "--ImageReader.mask_path" : NULL;
    const bool goes_on =
        is_done(j, "feature_extractor") && !gn_poses_of(j->ctx)->params.solve_again;
    return (goes_on || start_afresh(j->folder, err)) &&
           step(j, "feature_extractor",
                (const char *[]){"--database_path", j->database, "--image_path", j->images,
                                 "--ImageReader.single_camera_per_folder", "1", mask_flag, masks,
                                 NULL},
                0, err) &&
           (!j->walks->panoramas || step(j, "rig_configurator",
                                         (const char *[]){"--database_path", j->database,
                                                          "--rig_config_path", config, NULL},
                                         0, err));
}

static bool match(job *j, gn_error *err)
{
    g_autofree char *list = g_build_filename(j->folder, "pairs.txt", NULL);
    return is_done(j, "matches_importer") ||
           (gn_file_write(list, j->pairs->str, j->pairs->len, err) &&
            step(j, "matches_importer",
                 (const char *[]){"--database_path", j->database, "--match_list_path", list,
                                  "--match_type", "pairs", NULL},
                 0, err));
}

static bool map(job *j, gn_error *err)
{
    enum { COMMON = 6 };
    const char *arguments[] = {"--database_path", j->database, "--image_path",  j->images,
                               "--output_path",   j->sparse,   GN_MAPPER_FLAGS, NULL};
    if (!j->walks->panoramas)
        arguments[COMMON] = NULL;
    return is_done(j, "mapper") || (start_afresh(j->sparse, err) &&
                                    step(j, "mapper", arguments, (int)j->walks->count, err));
}

GHashTable *gn_model_faces(const gn_context *ctx, const gn_walks *walks,
                           const char *(*name_of)(const gn_project *, const gn_face *))
{
    GHashTable *faces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < walks->count; i++) {
        const gn_frame_record *frame = walks->shots[i].frame;
        for (int k = 0; k < frame->face_count; k++) {
            const gn_camera *camera = &ctx->project->cameras.all[frame->faces[k].camera];
            gn_model_face *face = g_new(gn_model_face, 1);
            *face = (gn_model_face){(int)i, gn_rotation_of(camera->yaw, camera->pitch, 0)};
            g_hash_table_insert(faces, g_strdup(name_of(ctx->project, &frame->faces[k])), face);
        }
    }
    return faces;
}

static size_t count_posed(const gn_scene *scene)
{
    size_t count = 0;
    for (size_t i = 0; i < scene->frame_count; i++)
        count += scene->poses[i].loss == GN_POSED;
    return count;
}

// Leaves the larger in `scene`.
static void keep_larger(gn_scene *scene, gn_scene *other)
{
    if (count_posed(other) > count_posed(scene)) {
        const gn_scene smaller = *scene;
        *scene = *other;
        *other = smaller;
    }
    for (size_t i = 0; i < scene->frame_count; i++)
        if (scene->poses[i].loss != GN_POSED && other->poses[i].loss != GN_LOST_UNMATCHED)
            scene->poses[i].loss = GN_LOST_APART;
}

static bool read_largest(const job *j, gn_scene *scene, gn_error *err)
{
    g_autoptr(GHashTable) faces = gn_model_faces(j->ctx, j->walks, gn_rig_name);
    g_autofree gn_flat_lens *lenses = g_new0(gn_flat_lens, j->walks->count + 1);
    for (size_t i = j->walks->panoramas; i < j->walks->count; i++)
        g_hash_table_insert(
            faces, g_strdup(gn_rig_flat_name(j->ctx->project, j->walks->shots[i].frame)),
            g_memdup2(&(gn_model_face){(int)i, {1}, &lenses[i]}, sizeof(gn_model_face)));
    g_autoptr(GPtrArray) names = gn_folder_list(j->sparse, err);
    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *folder = g_build_filename(j->sparse, names->pdata[i], NULL);
        g_auto(gn_scene) other = {0};
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            continue;
        if (!gn_model_read(folder, faces, j->walks->count, &other, err)) {
            undo(j, "mapper"); // It does not notice a full disk either.
            return gn_fail_in(err, "the mapper's model is damaged; is that disk full?");
        }
        const bool is_larger = count_posed(&other) > count_posed(scene);
        for (size_t k = j->walks->panoramas; is_larger && k < j->walks->count; k++)
            g_array_index(gn_poses_of(j->ctx)->solution->frames, gn_solved_frame, k).lens =
                lenses[k];
        keep_larger(scene, &other);
    }
    return names;
}

bool gn_prune_scene(const gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err)
{
    g_autofree gn_moment *moments = g_new(gn_moment, walks->count + 1);
    for (size_t i = 0; i < walks->count; i++)
        moments[i] = walks->shots[i].moment;
    return gn_scene_prune(scene, moments, ctx->machine.workers, ctx->monitor, err);
}

static bool publish_database(const job *j, gn_error *err)
{
    gn_project *project = j->ctx->project;
    gn_file_state made;
    if (!gn_project_inspect(project, WORK "/database.db", &made, err))
        return false;
    const json_t *entry = gn_record_get(project->record, "files", DATABASE);
    return (gn_json_hash(entry, "recipe") == made.content && gn_project_has(project, DATABASE)) ||
           gn_project_link(project, &(gn_output){DATABASE, made.content}, WORK "/database.db",
                           made.content, GN_LINK_HARD, err);
}

bool gn_solve_with_colmap(gn_context *ctx, const gn_walks *walks, gn_scene *scene, gn_error *err)
{
    *scene = (gn_scene){walks->count};
    if (!gn_scene_alloc(scene, err))
        return false;
    for (size_t i = 0; i < walks->count; i++)
        scene->poses[i].loss = walks->count > 1 ? GN_LOST_UNMATCHED : GN_LOST_STILL;
    if (walks->count == 1)
        return true;
    g_auto(job) j = {
        ctx,
        walks,
        .folder = gn_project_path(ctx->project, WORK),
        .log = gn_project_path(ctx->project, WORK "/log.txt"),
        .database = gn_project_path(ctx->project, WORK "/database.db"),
        .images = gn_project_path(ctx->project, GN_RIG_FOLDER "/images"),
        .sparse = gn_project_path(ctx->project, WORK "/sparse"),
        .pairs = gn_rig_pairs(ctx->project, walks),
    };
    if (!find_colmap(ctx, !walks->panoramas, &j.colmap, err))
        return !walks->panoramas && gn_fail_in(err, "a project without panoramas needs COLMAP");
    if (!survey(&j, err))
        return false;
    j.colmap.log_path = j.log;
    gn_say(ctx, "COLMAP %s, on the %s.", j.colmap.version, j.colmap.gpu ? "GPU" : "CPU");
    return find_features(&j, err) && match(&j, err) && map(&j, err) &&
           read_largest(&j, scene, err) && gn_prune_scene(ctx, walks, scene, err) &&
           publish_database(&j, err);
}

bool gn_colmap_forget(gn_project *project, gn_error *err)
{
    gn_cache_remove(project->record, TOPIC);
    return gn_project_withdraw(project, DATABASE, err);
}
