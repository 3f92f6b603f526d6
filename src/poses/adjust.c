#include "poses/adjust.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "poses/bundle.h"

enum {
    WINDOW = 5,          // Key frames that move as one is added.
    NEWEST_POINTS = 800, // That it brings to the adjustment. Each other brings a quarter as many.
    CHUNK = 1024,
};

// The tolerance, in median errors; and the error that halves a weight, as a share of the tolerance.
#define TOLERATED_MEDIANS 4.5
#define HALF_WEIGHT       0.16

void gn_excerpt_clear(gn_excerpt *excerpt)
{
    gn_scene_clear(&excerpt->scene);
    free(excerpt->frames);
    free(excerpt->points);
    *excerpt = (gn_excerpt){0};
}

static int slot_for(gn_map *map, gn_excerpt *e, int frame)
{
    if (map->slots[frame] == GN_NONE)
        e->frames[map->slots[frame] = (int)e->scene.frame_count++] = frame;
    return map->slots[frame];
}

static void copy_point(const gn_map *map, const gn_map_point *from, gn_point *to,
                       gn_observation *observations)
{
    vec_store(to->position, from->position);
    for (int i = 0; i < from->count; i++) {
        const gn_keypoint *k = gn_map_keypoint(map, from->refs[i]);
        observations[i] = (gn_observation){
            .frame = map->slots[gn_frame_of(from->refs[i])],
            .ray = {k->ray[0], k->ray[1], k->ray[2]},
            .noise = (float)(HALF_WEIGHT * sqrt(gn_squared_tolerance(map->tolerance, k))),
        };
    }
}

typedef struct transfer {
    gn_map *map;
    gn_excerpt *excerpt;
} transfer;

static bool export_chunk(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const transfer *t = context;
    const gn_scene *scene = &t->excerpt->scene;
    for (size_t i = index * CHUNK; i < MIN((index + 1) * CHUNK, scene->point_count); i++)
        copy_point(t->map, &t->map->points[t->excerpt->points[i]], &scene->points[i],
                   scene->observations + scene->points[i].first);
    return gn_proceed(t->map->monitor, err);
}

static bool import_chunk(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const transfer *t = context;
    const gn_scene *scene = &t->excerpt->scene;
    for (size_t i = index * CHUNK; i < MIN((index + 1) * CHUNK, scene->point_count); i++) {
        gn_map_point *point = &t->map->points[t->excerpt->points[i]];
        point->position = vec_of(scene->points[i].position);
        gn_map_cull(t->map, point);
    }
    return gn_proceed(t->map->monitor, err);
}

static bool each_chunk(gn_map *map, gn_excerpt *e, gn_task *task, gn_error *err)
{
    return gn_parallel_for(map->workers, (e->scene.point_count + CHUNK - 1) / CHUNK, task,
                           &(transfer){map, e}, err);
}

// Fills in the scene of an excerpt that has its moving frames and its points listed.
static bool export(gn_map *map, gn_excerpt *e, gn_error *err)
{
    gn_scene *scene = &e->scene;
    e->moving = (int)scene->frame_count;
    for (size_t i = 0; i < scene->point_count; i++) {
        const gn_map_point *point = &map->points[e->points[i]];
        scene->observation_count += point->count;
        for (int k = 0; k < point->count; k++)
            slot_for(map, e, gn_frame_of(point->refs[k]));
    }
    if (!gn_scene_alloc(scene, err))
        return false;
    for (uint32_t i = 0, first = 0; i < scene->point_count; first += scene->points[i++].count)
        scene->points[i] = (gn_point){.first = first, .count = map->points[e->points[i]].count};
    const bool ok = each_chunk(map, e, export_chunk, err);
    for (size_t i = 0; i < scene->frame_count; i++) {
        camera_store(&scene->poses[i], &map->frames[e->frames[i]].view.camera);
        map->slots[e->frames[i]] = GN_NONE;
    }
    return ok;
}

static bool import(gn_map *map, gn_excerpt *e, gn_error *err)
{
    for (int i = 0; i < e->moving; i++)
        map->frames[e->frames[i]].view.camera = camera_of(&e->scene.poses[i]);
    return each_chunk(map, e, import_chunk, err);
}

static bool adjust(const gn_map *map, gn_excerpt *e, int iterations, gn_error *err)
{
    return gn_bundle_adjust(&(gn_bundle){&e->scene, e->moving, map->workers, map->monitor},
                            iterations, err);
}

// The mean squared error of a point's observations, and of their noise as a key. A single
// observation's would understate it, since the robust loss fits some closely and gives up others.
static float error_of(const gn_map *map, const gn_excerpt *e, size_t index, float *noise)
{
    const gn_point *point = &e->scene.points[index];
    double errors = 0, noises = 0;
    for (uint32_t k = 0; k < point->count; k++) {
        const gn_observation *o = &e->scene.observations[point->first + k];
        const camera c = camera_of(&e->scene.poses[o->frame]);
        errors += squared(sub(ray_to(&c, vec_of(point->position)), vec_of_floats(o->ray)));
        noises += pow(gn_map_keypoint(map, map->points[e->points[index]].refs[k])->noise, 2);
    }
    *noise = (float)(noises / point->count);
    // The point's three coordinates have taken up some, and what two views leave is skewed.
    return (float)(errors / (point->count > 2 ? point->count - 1.5 : 0.15));
}

// The tolerance that fits the errors of the finer and of the coarser half of some points.
static gn_tolerance fit_tolerance(const gn_map *map, const gn_excerpt *e)
{
    enum { SAMPLES = 4096 };
    const gn_scene *scene = &e->scene;
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * SAMPLES);
    g_autofree float *errors = g_new(float, 2 * SAMPLES);
    int count = 0;
    for (size_t i = 0; i < scene->point_count; i += 1 + scene->point_count / SAMPLES)
        if (scene->points[i].count >= MIN(3, scene->frame_count)) {
            errors[count] = error_of(map, e, i, &order[count].key);
            order[count].index = count;
            count++;
        }
    if (count < 100)
        return map->tolerance;
    gn_sort(order, count, order + count);
    float *sorted = errors + SAMPLES;
    for (int i = 0; i < count; i++)
        sorted[i] = errors[order[i].index];
    // The lower quartile is proof against many ghosts. With Gaussian errors and short tracks, it is
    // two thirds of an observation's median.
    const double low = 1.5 * gn_quantile(sorted, count / 2, 0.25);
    const double high = 1.5 * gn_quantile(sorted + count / 2, count / 2, 0.25);
    const double fine = order[count / 4].key, coarse = order[3 * count / 4].key;
    const double slope =
        CLAMP((high - low) / (coarse - fine + 1e-20), 0.1 * low / fine, low / fine);
    return (gn_tolerance){TOLERATED_MEDIANS * sqrt(MAX(low - slope * fine, 1e-10)),
                          TOLERATED_MEDIANS * sqrt(slope)};
}

// The coarsest points, which are spread evenly.
static void list_window(gn_map *map, const int *keys, int count, gn_excerpt *e)
{
    for (int k = 0; k < count; k++) {
        const size_t end = e->scene.point_count + (k ? NEWEST_POINTS / 4 : NEWEST_POINTS);
        slot_for(map, e, keys[k]);
        for (int i = 0; i < map->frames[keys[k]].view.features->count && e->scene.point_count < end;
             i++) {
            const gn_map_point *point = gn_map_point_of(map, keys[k], i);
            if (point && !gn_is_seen_by(point, keys, k))
                e->points[e->scene.point_count++] = (int32_t)(point - map->points);
        }
    }
}

// A tight tolerance keeps out ghosts. The floor leaves room for the errors of the next pose.
static void adapt_tolerance(gn_tolerance *tolerance, gn_tolerance fitted, double share)
{
    tolerance->floor += share * (MAX(fitted.floor, 0.04 * GN_DEGREE) - tolerance->floor);
    tolerance->factor += share * (fitted.factor - tolerance->factor);
}

bool gn_adjust_around(gn_map *map, int frame, gn_error *err)
{
    int keys[WINDOW];
    const int count = gn_map_keys_around(map, frame, keys, WINDOW);
    g_auto(gn_excerpt) e = {0};
    if (!(e.frames = gn_alloc(map->frame_count, sizeof *e.frames, err)) ||
        !(e.points = gn_alloc(WINDOW * NEWEST_POINTS, sizeof *e.points, err)))
        return false;
    list_window(map, keys, count, &e);
    if (!export(map, &e, err) || !adjust(map, &e, count == 2 ? 6 : 2, err))
        return false;
    adapt_tolerance(&map->tolerance, fit_tolerance(map, &e), count <= 3 ? 1 : 0.3);
    if (!import(map, &e, err))
        return false;
    gn_map_measure_depth(map, frame);
    return true;
}

bool gn_excerpt_model(gn_map *map, int model, gn_excerpt *e, gn_error *err)
{
    if (!(e->frames = gn_alloc(map->frame_count, sizeof *e->frames, err)) ||
        !(e->points = gn_alloc(map->point_count, sizeof *e->points, err)))
        return false;
    // By their first frame, so that points which are near in the list share cameras.
    for (int frame = 0; frame < map->frame_count; frame++) {
        if (!gn_is_key_of(map, frame, model))
            continue;
        slot_for(map, e, frame);
        for (int i = 0; i < map->frames[frame].view.features->count; i++) {
            const gn_map_point *point = gn_map_point_of(map, frame, i);
            if (point && point->refs[0] == gn_ref_of(frame, i))
                e->points[e->scene.point_count++] = (int32_t)(point - map->points);
        }
    }
    return export(map, e, err);
}

bool gn_adjust_model(gn_map *map, int model, int iterations, gn_error *err)
{
    g_auto(gn_excerpt) e = {0};
    if (!gn_excerpt_model(map, model, &e, err) || !adjust(map, &e, iterations, err))
        return false;
    map->tolerance = fit_tolerance(map, &e);
    return import(map, &e, err);
}
