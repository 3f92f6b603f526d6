#include "poses/world/world.h"

#include <complex.h>

const char *gn_scale_source_name(gn_scale_source source)
{
    return (const char *const[]){"none", "camera-height", "distance", "gps"}[source];
}

static camera first_camera(const gn_scene *scene)
{
    for (size_t i = 0; i < scene->frame_count; i++)
        if (!scene->poses[i].loss)
            return camera_of(&scene->poses[i]);
    return (camera){.rotation = MAT3_IDENTITY};
}

// Turns `down` to y, and to z the level direction nearest to where the camera looks.
static mat3 set_upright(vec3 down, const camera *c)
{
    const vec3 right = cross(down, c->rotation.row[2]);
    const vec3 x = unit(length(right) > 0.01 ? right : cross(down, c->rotation.row[1]));
    return (mat3){{x, down, cross(x, down)}};
}

// In the scene's units, or 0.
static double distance_between(const gn_scene *scene, const size_t frames[2])
{
    for (int i = 0; i < 2; i++)
        if (frames[i] >= scene->frame_count || scene->poses[frames[i]].loss)
            return 0;
    return distance(vec_of(scene->poses[frames[0]].position),
                    vec_of(scene->poses[frames[1]].position));
}

static void offer_scale(gn_world *world, gn_scale_source source, double metres, double units)
{
    const double scale = metres / units;
    if (world->scale_source == GN_SCALE_NONE && scale > 0 && isfinite(scale)) {
        world->scale = scale;
        world->scale_source = source;
    }
}

bool gn_world_find(const gn_scene *scene, const gn_world_params *params, gn_world *world,
                   gn_error *err)
{
    const vec3 given = vec_of(params->up.down);
    const vec3 down = squared(given) > 0 ? unit(given) : (vec3){0, 1, 0};
    const camera first = first_camera(scene);
    mat3 rotation = set_upright(down, &first);
    gn_floor floor;
    double complex track = 0;
    if (!gn_floor_find(scene, down, &floor, err) ||
        (params->fixes && !gn_track_fit(scene, &rotation, params->fixes, &track, err)))
        return false;

    *world = (gn_world){.scale = 1, .points_north = track != 0, .rough_floor = floor.rough};
    offer_scale(world, GN_SCALE_DISTANCE, params->distance,
                distance_between(scene, params->distance_frames));
    offer_scale(world, GN_SCALE_CAMERA_HEIGHT, params->camera_height, floor.height);
    offer_scale(world, GN_SCALE_GPS, cabs(track), 1);
    world->camera_height = world->scale * floor.height;
    if (world->points_north) {
        const double c = creal(track) / cabs(track), s = cimag(track) / cabs(track);
        rotation = product((mat3){{{c, 0, -s}, {0, 1, 0}, {s, 0, c}}}, rotation);
    }
    memcpy(world->rotation, &rotation, sizeof world->rotation);
    vec_store(world->origin, first.position);
    return true;
}

void gn_world_apply(const gn_world *world, gn_scene *scene)
{
    similarity s = {.scale = world->scale};
    memcpy(&s.rotation, world->rotation, sizeof s.rotation);
    s.shift = scaled(map_point(&s, vec_of(world->origin)), -1);
    for (gn_pose *p = scene->poses; p < scene->poses + scene->frame_count; p++) {
        const camera before = camera_of(p), after = map_camera(&s, &before);
        if (!p->loss)
            camera_store(p, &after);
    }
    for (gn_point *p = scene->points; p < scene->points + scene->point_count; p++)
        vec_store(p->position, map_point(&s, vec_of(p->position)));
}
