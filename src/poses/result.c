#include "poses/result.h"

#include "base/memory.h"
#include "base/sort.h"
#include "poses/adjust.h"
#include "poses/prune.h"
#include "poses/seams.h"

static bool is_mended(const gn_map *map, int frame)
{
    const gn_map_frame *f = &map->frames[frame];
    return f->model != GN_NONE && frame > 0 && frame + 1 < map->frame_count &&
           f[-1].model == f->model && f[1].model == f->model;
}

// Where repeats keep stopping the tracking, what it made in between cannot be trusted either.
static bool is_guesswork(const gn_map *map)
{
    int picks = 0, stumped = 0;
    for (int i = 0; i < map->frame_count; i++) {
        picks += !map->frames[i].bridge;
        stumped += map->frames[i].stumped && !is_mended(map, i);
    }
    return stumped >= 4 && 8 * stumped > picks;
}

// Steps of just one period give a model of the pattern alone, in which what is distinct has no
// place.
static bool is_ghost(const gn_map *map, int model)
{
    double features[2] = {0}, points[2] = {0}; // Of repeats, and distinct.
    for (int f = 0; f < map->frame_count; f++) {
        const bool *distinct = gn_is_key_of(map, f, model) ? map->frames[f].distinct : NULL;
        for (int i = 0; distinct && i < map->frames[f].view.features->count; i++) {
            features[distinct[i]]++;
            points[distinct[i]] += gn_map_point_of(map, f, i) != NULL;
        }
    }
    return (points[1] + 20) * features[0] < 0.28 * points[0] * features[1];
}

// Sets the loss of each frame that is in a model.
static bool judge_frames(gn_map *map, int model, gn_error *err)
{
    g_auto(gn_excerpt) e = {0};
    for (int i = 0; i < map->frame_count; i++)
        if (map->frames[i].model != GN_NONE)
            map->frames[i].loss = GN_LOST_APART;
    if (is_guesswork(map) || is_ghost(map, model)) {
        for (int i = 0; i < map->frame_count; i++)
            map->frames[i].loss = GN_LOST_REPEATED;
        return true;
    }
    if (model == GN_NONE)
        return true;
    if (!gn_excerpt_model(map, model, &e, err) ||
        !gn_mark_weak(&e.scene, map->workers, map->monitor, err))
        return false;
    for (size_t i = 0; i < e.scene.frame_count; i++)
        map->frames[e.frames[i]].loss = e.scene.poses[i].loss;
    gn_cut_at_seams(map, model);
    for (gn_map_frame *f = map->frames; f < map->frames + map->frame_count; f++)
        if (f->model == model && !f->key)
            f->loss = map->frames[f->parent].loss;
    return true;
}

// What the picture itself suggests comes before what the solver ran into.
static gn_loss likely_cause(const gn_features *features, gn_loss loss, float usual_detail)
{
    return loss == GN_POSED                         ? loss
           : features->masked > 0.9f                ? GN_LOST_MASKED
           : features->brightness < 16              ? GN_LOST_DARK
           : features->detail < 0.3f * usual_detail ? GN_LOST_BLURRED
           : features->count < 150                  ? GN_LOST_BARE
                                                    : loss;
}

static bool explain_losses(const gn_map *map, gn_scene *scene, gn_error *err)
{
    float *details = gn_alloc(scene->frame_count, sizeof *details, err);
    if (!details)
        return false;
    size_t count = 0;
    for (int i = 0; i < map->frame_count; i++)
        if (!map->frames[i].bridge)
            details[count++] = map->frames[i].view.features->detail;
    const float usual = gn_median(details, count);
    gn_pose *pose = scene->poses;
    for (int i = 0; i < map->frame_count; i++)
        if (!map->frames[i].bridge) {
            pose->loss = likely_cause(map->frames[i].view.features, pose->loss, usual);
            pose++;
        }
    free(details);
    return true;
}

static bool is_posed_pick(const gn_map_frame *frame)
{
    return !frame->bridge && frame->loss == GN_POSED;
}

// Counts each point's observations by picks into `indices`, and then puts there its index in the
// scene plus 1, or 0 if it is left out.
static bool lay_out_points(const gn_map *map, uint32_t *indices, gn_scene *scene, gn_error *err)
{
    for (int f = 0; f < map->frame_count; f++)
        for (int i = 0; is_posed_pick(&map->frames[f]) && i < map->frames[f].view.features->count;
             i++)
            if (gn_map_point_of(map, f, i))
                indices[map->frames[f].points[i]]++;
    for (size_t i = 0; i < map->point_count; i++) {
        indices[i] = indices[i] > 1 ? indices[i] : 0;
        scene->point_count += indices[i] > 0;
        scene->observation_count += indices[i];
    }
    if (!gn_scene_alloc(scene, err))
        return false;
    for (uint32_t i = 0, count = 0, first = 0; i < map->point_count; i++) {
        if (!indices[i])
            continue;
        scene->points[count].first = first;
        vec_store(scene->points[count].position, map->points[i].position);
        first += indices[i];
        indices[i] = ++count;
    }
    return true;
}

// A point's colour is the running mean of its features'.
static void add_observation(gn_scene *scene, gn_point *point, int frame, const gn_keypoint *k)
{
    scene->observations[point->first + point->count++] =
        (gn_observation){frame, {k->ray[0], k->ray[1], k->ray[2]}, k->noise};
    for (int c = 0; c < 3; c++)
        point->colour[c] += (k->colour[c] - point->colour[c]) / (int)point->count;
}

static void fill_scene(const gn_map *map, const uint32_t *indices, gn_scene *scene,
                       gn_moment *moments)
{
    for (int f = 0, pick = 0; f < map->frame_count; pick += !map->frames[f++].bridge) {
        const gn_map_frame *frame = &map->frames[f];
        if (frame->bridge)
            continue;
        moments[pick] = frame->moment;
        scene->poses[pick].loss = frame->loss;
        camera_store(&scene->poses[pick], &frame->view.camera);
        for (int i = 0; is_posed_pick(frame) && i < frame->view.features->count; i++)
            if (gn_map_point_of(map, f, i) && indices[frame->points[i]])
                add_observation(scene, &scene->points[indices[frame->points[i]] - 1], pick,
                                &frame->view.features->keypoints[i]);
    }
}

bool gn_make_result(gn_map *map, int model, gn_scene *scene, gn_error *err)
{
    for (int i = 0; i < map->frame_count; i++)
        scene->frame_count += !map->frames[i].bridge;
    uint32_t *indices = gn_zalloc(map->point_count, sizeof *indices, err);
    gn_moment *moments = gn_alloc(scene->frame_count, sizeof *moments, err);
    bool ok = indices && moments && judge_frames(map, model, err) &&
              lay_out_points(map, indices, scene, err);
    if (ok)
        fill_scene(map, indices, scene, moments);
    if ((ok = ok && gn_mark_jumps(scene, moments, true, err)))
        gn_drop_lost(scene);
    free(indices);
    free(moments);
    return ok && explain_losses(map, scene, err);
}
