#include "poses/flat/landmarks.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "base/sort.h"

typedef struct job {
    gn_landmarks *landmarks;
    const gn_flat_params *params;
    float *noises; // Of each observation's keypoint.
} job;

// The keypoint on a ray, or -1. `order` has them by their y. A scene's own rays are exact copies,
// and another solver's are often on the same blobs.
static int keypoint_on(const gn_features *features, const gn_ranked *order, vec3 ray)
{
    const double reach = 0.1 * GN_DEGREE;
    double least = reach * reach;
    int first = 0, found = -1;
    for (int count = features->count; count > 1; count -= count / 2)
        first += order[first + count / 2 - 1].key < ray.y - reach ? count / 2 : 0;
    for (int i = first; i < features->count && order[i].key < ray.y + reach; i++) {
        const double off =
            squared(sub(vec_of_floats(features->keypoints[order[i].index].ray), ray));
        if (off < least)
            least = off, found = order[i].index;
    }
    return found;
}

static bool link_frame(void *context, size_t frame, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    const gn_landmarks *l = j->landmarks;
    const gn_features *features = j->params->panoramas[frame].features;
    if (!features)
        return true;
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * features->count + 1);
    for (int i = 0; i < features->count; i++)
        order[i] = (gn_ranked){features->keypoints[i].ray[1], i};
    gn_sort(order, features->count, order + features->count);
    for (size_t n = l->starts[frame]; n < l->starts[frame + 1]; n++) {
        const uint32_t o = l->by_frame[n];
        const int i = keypoint_on(features, order, vec_of_floats(l->scene->observations[o].ray));
        if (i < 0)
            continue;
        const double way = distance(l->all[o].position, vec_of(l->scene->poses[frame].position));
        l->all[o].descriptor = &gn_descriptors(features)[i];
        l->all[o].radius = features->keypoints[i].size * (float)way;
        j->noises[o] = features->keypoints[i].noise;
    }
    return gn_proceed(j->params->monitor, err);
}

static void list_by_frame(const gn_landmarks *l, bool described)
{
    const gn_scene *scene = l->scene;
    memset(l->starts, 0, (scene->frame_count + 2) * sizeof *l->starts);
    for (size_t o = 0; o < scene->observation_count; o++)
        l->starts[scene->observations[o].frame + 2] += !described || l->all[o].descriptor;
    for (size_t f = 2; f < scene->frame_count + 2; f++)
        l->starts[f] += l->starts[f - 1];
    for (size_t o = 0; o < scene->observation_count; o++)
        if (!described || l->all[o].descriptor)
            l->by_frame[l->starts[scene->observations[o].frame + 1]++] = (uint32_t)o;
}

// Gives each point the covariance that its keypoints' noise leaves, and then scales all to the
// errors that the scene really has. `errors` is room for one of each observation.
static void measure_points(gn_landmarks *l, const float *noises, float *errors)
{
    const gn_scene *scene = l->scene;
    size_t count = 0;
    for (size_t p = 0; p < scene->point_count; p++) {
        const gn_point *point = &scene->points[p];
        const double freedom = 1 - 1.5 / MAX(point->count, 2); // What its own fit leaves.
        mat3 information = {0};
        float noise = 0;
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            noise = MAX(noise, noises[o]);
        for (uint32_t o = point->first; noise > 0 && o < point->first + point->count; o++) {
            const camera c = camera_of(&scene->poses[scene->observations[o].frame]);
            const vec3 offset = sub(vec_of(point->position), c.position);
            const double own = noises[o] > 0 ? noises[o] : noise;
            add_scaled_matrix(&information, rejection(unit(offset)),
                              1 / (own * own * squared(offset)));
            add_scaled_matrix(&information, MAT3_IDENTITY, 1 / squared(offset));
            const vec3 seen = to_world(&c, vec_of_floats(scene->observations[o].ray));
            if (point->count > 2)
                errors[count++] = (float)(distance(seen, unit(offset)) / own / sqrt(freedom));
        }
        l->covariances[p] = inverse(&information);
    }
    l->noise = count ? MAX(gn_median(errors, count) / 1.177, 0.05) : 1;
    for (size_t p = 0; p < scene->point_count; p++)
        for (int i = 0; i < 3; i++)
            l->covariances[p].row[i] = scaled(l->covariances[p].row[i], l->noise * l->noise);
}

static bool make_index(gn_landmarks *l, const gn_flat_params *params, gn_error *err)
{
    const size_t count = l->starts[l->scene->frame_count];
    gn_entry *entries = gn_alloc(count, sizeof *entries, err);
    for (size_t i = 0; entries && i < count; i++)
        entries[i] = (gn_entry){l->all[l->by_frame[i]].descriptor, l->by_frame[i]};
    const bool ok = entries && gn_index_init(&l->index, entries, count, params, err);
    free(entries);
    return ok;
}

bool gn_landmarks_init(gn_landmarks *l, const gn_flat_params *params, gn_error *err)
{
    const gn_scene *scene = params->scene;
    const size_t count = scene->observation_count;
    *l = (gn_landmarks){.scene = scene};
    job j = {l, params};
    bool ok = (l->all = gn_zalloc(count, sizeof *l->all, err)) &&
              (l->covariances = gn_alloc(scene->point_count, sizeof *l->covariances, err)) &&
              (l->by_frame = gn_alloc(count, sizeof *l->by_frame, err)) &&
              (l->starts = gn_alloc(scene->frame_count + 2, sizeof *l->starts, err)) &&
              (j.noises = gn_zalloc(count, 2 * sizeof *j.noises, err));
    for (size_t p = 0; ok && p < scene->point_count; p++)
        for (uint32_t i = 0; i < scene->points[p].count; i++)
            l->all[scene->points[p].first + i] =
                (gn_landmark){.position = vec_of(scene->points[p].position), .point = (int32_t)p};
    if (ok)
        list_by_frame(l, false);
    if ((ok = ok && gn_parallel_for(params->workers, scene->frame_count, link_frame, &j, err))) {
        list_by_frame(l, true);
        measure_points(l, j.noises, j.noises + count);
    }
    free(j.noises);
    return ok && make_index(l, params, err);
}

void gn_landmarks_clear(gn_landmarks *l)
{
    free(l->all);
    free(l->covariances);
    free(l->by_frame);
    free(l->starts);
    gn_index_clear(&l->index);
    *l = (gn_landmarks){0};
}

gn_hit gn_find_landmark(const gn_landmarks *l, const gn_descriptor *descriptor)
{
    const float reach = 0.3f;
    gn_found found[GN_MAX_FOUND];
    const int count = gn_index_search(&l->index, descriptor, reach, found);
    if (!count)
        return (gn_hit){NULL, 1, reach};
    const gn_landmark *nearest = &l->all[found[0].label];
    for (int i = 1; i < count; i++)
        if (gn_lie_apart(l, nearest, &l->all[found[i].label]))
            return (gn_hit){nearest, found[0].distance, found[i].distance};
    return (gn_hit){nearest, found[0].distance, reach};
}
