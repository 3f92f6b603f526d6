// Prints where each panorama was taken: poses a.jpg b.jpg c.jpg ...
#include <gnomon/poses.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_scene(const gn_scene *scene, char **names)
{
    for (size_t i = 0; i < scene->frame_count; i++) {
        const gn_pose *pose = &scene->poses[i];
        if (pose->loss == GN_POSED)
            printf("%s: %.3f %.3f %.3f\n", names[i], pose->position[0], pose->position[1],
                   pose->position[2]);
        else
            printf("%s: lost, since %s\n", names[i], gn_loss_cause(pose->loss));
    }
    printf("%s, with %zu points\n", gn_scene_verdict_name(gn_scene_assess(scene).verdict),
           scene->point_count);
}

int main(int argc, char **argv)
{
    const size_t count = argc - 1;
    gn_bytes *features = calloc(argc, sizeof *features);
    gn_solver_frame *frames = calloc(argc, sizeof *frames);
    gn_error err = {GN_ERROR_MEMORY, "out of memory"};
    bool ok = features && frames;
    for (size_t i = 0; ok && i < count; i++) {
        ok = gn_features_find(&(gn_features_params){.path = argv[1 + i]}, &features[i], &err);
        frames[i] = (gn_solver_frame){features[i].data, features[i].size, {.time = NAN}};
    }
    gn_scene scene = {0};
    if ((ok = ok && gn_solve(&(gn_solver_params){frames, count}, &scene, &err)))
        print_scene(&scene, argv + 1);
    else
        fprintf(stderr, "%s\n", err.message);

    gn_scene_clear(&scene);
    for (size_t i = 0; features && i < count; i++)
        gn_bytes_free(&features[i]);
    free(features);
    free(frames);
    return !ok;
}
