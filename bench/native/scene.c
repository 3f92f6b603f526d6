// The window's own work for a frame while a scene is turned, on a canvas of the job's size. The
// million points lie in no order on the walls of a hall, which is the worst case for the cache.
#include "capture/cloud.h"
#include "module.h"

enum { POINTS = 1000000, POSES = 1000 };

static cloud *points;
static orbit view;

void bench_prepare(const bench_job *wanted)
{
    job = wanted;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    gn_scene scene = {POSES, POINTS, POINTS};
    check(gn_scene_alloc(&scene, &err));
    for (uint32_t i = 0; i < POINTS; i++) {
        gn_point *point = &scene.points[i];
        *point = (gn_point){.first = i, .count = 1, .colour = {i, i >> 8, i >> 16}};
        for (unsigned k = 0; k < 3; k++)
            point->position[k] = k == i % 3 ? i % 2 : g_rand_double(random);
        point->position[0] *= 2;
        scene.observations[i].frame = (int32_t)(i % POSES);
    }
    check((points = cloud_create(&scene, &err)));
    gn_scene_clear(&scene);
    view = (orbit){.pitch = 0.9};
    cloud_fit(points, &view, job->width, job->height);
}

double bench_run(void)
{
    view.yaw += 0.02;
    gn_image picture = {job->width, job->height};
    check(cloud_draw(points, &view, 0, &picture, &err));
    gn_image_free(&picture);
    return 0;
}

void bench_finish(void)
{
    cloud_unref(points);
}
