// The datasets of release 0.1.0 have no poses.bin, so their own model stands in for it.
#include "capture/stages/poses/model.h"
#include "capture/stages/poses/poses.h"
#include "capture/stages/rig/rig.h"

static const char *name_in_dataset(const gn_project *project, const gn_face *face)
{
    return gn_text(project, "%s.%s", face->stem, face->extension);
}

static bool have_same_pixels(const gn_project *project, const char *a, const char *b)
{
    const char *first_path = gn_project_path(project, a);
    const char *second_path = gn_project_path(project, b);
    const gn_image_read_params as_rgb = {.channels = 3, .to_u8 = true};
    g_auto(gn_image) first = {0}, second = {0};
    return gn_image_read(first_path, &as_rgb, &first, NULL) &&
           gn_image_read(second_path, &as_rgb, &second, NULL) && first.width == second.width &&
           first.height == second.height &&
           memcmp(first.data, second.data, first.stride * first.height) == 0;
}

// Nothing kept such a dataset up to date, so the frame may have been turned or replaced since.
static bool is_unchanged(gn_context *ctx, const gn_frame_record *frame)
{
    for (int i = 0; i < frame->face_count; i++) {
        const char *name = name_in_dataset(ctx->project, &frame->faces[i]);
        g_autofree char *path = g_build_filename(GN_DATASET_FOLDER "/images", name, NULL);
        const json_t *entry = gn_record_get(ctx->project->record, "files", path);
        gn_file_state face;
        if (entry && gn_project_inspect(ctx->project, frame->faces[i].path, &face, NULL) &&
            (face.content == gn_json_hash(entry, "recipe") ||
             have_same_pixels(ctx->project, path, frame->faces[i].path)))
            return true;
    }
    return false;
}

static bool is_adoptable(const gn_project *project)
{
    const json_t *model = gn_record_get(project->record, "files", GN_MODEL_FOLDER "/images.bin");
    return model && !json_object_get(model, "axes") &&
           gn_project_has(project, GN_MODEL_FOLDER "/images.bin");
}

bool gn_adopt_dataset(gn_context *ctx, gn_error *err)
{
    if (!is_adoptable(ctx->project))
        return true;
    g_auto(gn_walks) walks = {0};
    if (!gn_walks_list(ctx, &walks, err))
        return false;
    g_autoptr(gn_solution) solution = gn_solution_create(GN_ENGINE_ADOPTED, &walks);
    g_autoptr(GHashTable) faces = gn_model_faces(ctx, &walks, name_in_dataset);
    const char *folder = gn_project_path(ctx->project, GN_MODEL_FOLDER);
    for (size_t i = 0; i < walks.count; i++)
        if (!is_unchanged(ctx, walks.shots[i].frame))
            g_array_index(solution->frames, gn_solved_frame, i).view++; // So it matches no shot.
    if (!gn_model_read(folder, faces, walks.count, &solution->scene, NULL))
        return true; // The user has made it into something else.
    if (!gn_prune_scene(ctx, &walks, &solution->scene, err))
        return false;
    gn_solution_identify(solution);
    gn_poses_of(ctx)->solution = g_steal_pointer(&solution);
    return true;
}

void gn_adopt_remade_frames(gn_context *ctx, const gn_walks *walks)
{
    const gn_solution *solution = gn_poses_of(ctx)->solution;
    g_autoptr(GHashTable) shots = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < walks->count; i++)
        g_hash_table_insert(shots, (char *)walks->shots[i].stem, &walks->shots[i]);
    for (unsigned i = 0; i < solution->frames->len; i++) {
        gn_solved_frame *frame = &g_array_index(solution->frames, gn_solved_frame, i);
        const gn_shot *shot = g_hash_table_lookup(shots, frame->stem);
        if (shot && frame->view != shot->view && is_unchanged(ctx, shot->frame))
            frame->view = shot->view;
    }
}
