#include "poses/map.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/sort.h"

// A point with less could lie anywhere, or move with the camera.
#define MIN_PARALLAX (1.0 * GN_DEGREE)

bool gn_map_init(gn_map *map, const gn_solver_params *params, gn_error *err)
{
    *map = (gn_map){
        .tolerance = GN_LOOSE_TOLERANCE,
        .workers = gn_workers(params->workers),
        .monitor = params->monitor,
    };
    if (!(map->frames = gn_zalloc(params->count, sizeof *map->frames, err)) ||
        !(map->slots = gn_alloc(params->count, sizeof *map->slots, err)))
        return false;
    memset(map->slots, GN_NONE, params->count * sizeof *map->slots);
    for (size_t i = 0; i < params->count; i++) {
        const gn_features *features = params->frames[i].features;
        int32_t *points = gn_alloc(features->count, sizeof *points, err);
        if (!points)
            return false;
        map->frames[map->frame_count++] = (gn_map_frame){
            .view = {features, {MAT3_IDENTITY}},
            .moment = params->frames[i].moment,
            .bridge = params->frames[i].bridge,
            .loss = GN_LOST_UNMATCHED,
            .model = GN_NONE,
            .parent = GN_NONE,
            .depth = 1,
            .points = memset(points, GN_NONE, features->count * sizeof *points),
        };
    }
    return true;
}

void gn_map_clear(gn_map *map)
{
    for (int i = 0; i < map->frame_count; i++) {
        free(map->frames[i].points);
        free(map->frames[i].distinct);
    }
    free(map->frames);
    free(map->points);
    free(map->slots);
    *map = (gn_map){0};
}

// An observation in the world's axes.
typedef struct sight {
    vec3 origin, ray;
    double tolerance; // Squared.
} sight;

static sight sight_of(const gn_map *map, gn_ref ref)
{
    const camera *c = &map->frames[gn_frame_of(ref)].view.camera;
    const gn_keypoint *k = gn_map_keypoint(map, ref);
    return (sight){c->position, to_world(c, vec_of_floats(k->ray)),
                   gn_squared_tolerance(map->tolerance, k)};
}

static bool sees(const sight *s, vec3 point)
{
    const vec3 offset = sub(point, s->origin);
    const double along = dot(offset, s->ray);
    return along > 0 && squared(cross(offset, s->ray)) < s->tolerance * along * along;
}

static bool has_parallax(const sight *sights, int count)
{
    for (int i = count - 1; i > 0; i--) {
        const double least =
            MAX(MIN_PARALLAX * MIN_PARALLAX, sights[0].tolerance + sights[i].tolerance);
        if (squared(sub(sights[0].ray, sights[i].ray)) > least)
            return true;
    }
    return false;
}

// The point nearest to the rays, in angles as seen at the distances of `near` unless that is NULL.
static vec3 intersect(const sight *sights, int count, const vec3 *near)
{
    mat3 sum = {0};
    vec3 pull = {0};
    for (int i = 0; i < count; i++) {
        const sight *s = &sights[i];
        const mat3 across = rejection(s->ray);
        const double weight = 1 / (s->tolerance * (near ? squared(sub(*near, s->origin)) : 1));
        add_scaled_matrix(&sum, across, weight);
        pull = add(pull, scaled(times(&across, sub(s->origin, sights[0].origin)), weight));
    }
    return add(sights[0].origin, solve3(&sum, pull));
}

static bool triangulate(const gn_map *map, gn_map_point *point, bool has_position)
{
    sight sights[GN_MAX_TRACK] = {0};
    for (int i = 0; i < point->count; i++)
        sights[i] = sight_of(map, point->refs[i]);
    if (!has_position && !has_parallax(sights, point->count))
        return false;
    if (!has_position)
        point->position = intersect(sights, point->count, NULL);
    point->position = intersect(sights, point->count, &point->position);
    for (int i = 0; i < point->count; i++)
        if (!sees(&sights[i], point->position))
            return false;
    return true;
}

// False if they have a frame in common, or are too many.
static bool merge_refs(const gn_map_point *a, const gn_map_point *b, gn_map_point *both)
{
    both->count = a->count + b->count;
    if (both->count > GN_MAX_TRACK)
        return false;
    for (int i = 0, j = 0, n = 0; n < both->count; n++) {
        const bool from_a = j == b->count || (i < a->count && a->refs[i] < b->refs[j]);
        both->refs[n] = from_a ? a->refs[i++] : b->refs[j++];
        if (n && gn_frame_of(both->refs[n]) == gn_frame_of(both->refs[n - 1]))
            return false;
    }
    return true;
}

static void point_refs_at(gn_map *map, const gn_map_point *point, int32_t index)
{
    for (int i = 0; i < point->count; i++)
        map->frames[gn_frame_of(point->refs[i])].points[gn_feature_of(point->refs[i])] = index;
}

// Adds to `point` a feature, with all others of the point that it sees.
static void absorb(gn_map *map, gn_map_point *point, gn_ref ref)
{
    gn_map_point lone, both, *other = gn_map_point_of(map, gn_frame_of(ref), gn_feature_of(ref));
    lone.count = 1;
    lone.refs[0] = ref;
    both.position = point->position;
    if (other == point || !merge_refs(point, other ? other : &lone, &both) ||
        !triangulate(map, &both, point->count > 1))
        return;
    if (other)
        other->count = 0;
    *point = both;
    point_refs_at(map, point, (int32_t)(point - map->points));
}

static float log_length(vec3 v)
{
    return logf((float)squared(v)) / 2;
}

void gn_relief_add(gn_relief *relief, const gn_keypoint *keypoint, vec3 offset)
{
    const float depth = log_length(offset);
    relief->cells[keypoint->cell].count++;
    relief->cells[keypoint->cell].sum += depth;
    relief->cells[keypoint->cell].squares += depth * depth;
}

static void measure_relief(const gn_map *map, int frame, gn_relief *relief)
{
    const gn_view *view = &map->frames[frame].view;
    for (int i = 0; i < view->features->count; i++) {
        const gn_map_point *point = gn_map_point_of(map, frame, i);
        if (point)
            gn_relief_add(relief, &view->features->keypoints[i],
                          sub(point->position, view->camera.position));
    }
}

// Twins in a pattern that repeats along the path make ghosts, far before or behind the surface.
static bool is_ghost(const gn_map *map, const gn_relief *relief, gn_ref ref, vec3 position)
{
    const int cell = gn_map_keypoint(map, ref)->cell;
    const float count = relief->cells[cell].count;
    if (count < 2)
        return false;
    const float mean = relief->cells[cell].sum / count;
    const float variance = MAX(relief->cells[cell].squares / count - mean * mean, 0);
    const vec3 offset = sub(position, map->frames[gn_frame_of(ref)].view.camera.position);
    return fabsf(log_length(offset) - mean) > 0.3f + 2 * sqrtf(variance);
}

bool gn_map_join(gn_map *map, int a, int b, const GArray *matches, const gn_relief *known,
                 gn_error *err)
{
    if (!gn_grow(&map->points, &map->capacity, map->point_count + matches->len + 1,
                 sizeof *map->points, err))
        return false;
    gn_relief of_a = known ? *known : (gn_relief){0}, of_b = {0};
    measure_relief(map, a, &of_a);
    measure_relief(map, b, &of_b);
    for (unsigned i = 0; i < matches->len; i++) {
        const gn_match *m = GN_MATCH(matches, i);
        const gn_ref in_a = gn_ref_of(a, m->a), in_b = gn_ref_of(b, m->b);
        gn_map_point *point;
        if ((point = gn_map_point_of(map, a, m->a))) {
            absorb(map, point, in_b);
        } else if ((point = gn_map_point_of(map, b, m->b))) {
            absorb(map, point, in_a);
        } else if (gn_has_moved(map, in_a, in_b)) {
            point = &map->points[map->point_count];
            *point = (gn_map_point){.count = 1, .refs = {in_a}};
            absorb(map, point, in_b);
            if (point->count < 2 || is_ghost(map, &of_a, in_a, point->position) ||
                is_ghost(map, &of_b, in_b, point->position))
                gn_map_delete(map, point);
            else
                map->point_count++;
        }
    }
    return true;
}

void gn_map_observe(gn_map *map, int frame, const GArray *matches)
{
    for (unsigned i = 0; i < matches->len; i++) {
        const gn_match *m = GN_MATCH(matches, i);
        if (map->points[m->b].count)
            absorb(map, &map->points[m->b], gn_ref_of(frame, m->a));
    }
}

void gn_map_delete(gn_map *map, gn_map_point *point)
{
    point_refs_at(map, point, GN_NONE);
    point->count = 0;
}

void gn_map_cull(gn_map *map, gn_map_point *point)
{
    sight sights[GN_MAX_TRACK];
    int kept = 0;
    for (int i = 0; i < point->count; i++) {
        const gn_ref ref = point->refs[i];
        sights[kept] = sight_of(map, ref);
        if (sees(&sights[kept], point->position))
            point->refs[kept++] = ref;
        else
            map->frames[gn_frame_of(ref)].points[gn_feature_of(ref)] = GN_NONE;
    }
    point->count = kept;
    if (!has_parallax(sights, kept))
        gn_map_delete(map, point);
}

void gn_map_measure_depth(gn_map *map, int index)
{
    gn_map_frame *frame = &map->frames[index];
    float depths[GN_COARSE_FEATURES];
    int count = 0;
    for (int i = 0; i < frame->view.features->count && count < GN_COARSE_FEATURES; i++) {
        const gn_map_point *point = gn_map_point_of(map, index, i);
        if (point)
            depths[count++] = (float)distance(point->position, frame->view.camera.position);
    }
    if (count)
        frame->depth = gn_median(depths, count);
}

int gn_map_keys_around(const gn_map *map, int frame, int *keys, int most)
{
    enum { REACH = 64 };
    const gn_map_frame *f = &map->frames[frame];
    int count = 0;
    // Its parents lead out of a pause of any length.
    for (int at = f->key ? frame : f->parent; at != GN_NONE && count < (most + 1) / 2;
         at = map->frames[at].parent)
        keys[count++] = at;
    for (int step = 2; step < 2 * REACH && count < most; step++) {
        const int at = keys[0] + (step % 2 ? -step / 2 : step / 2);
        bool is_new = at >= 0 && at < map->frame_count && gn_is_key_of(map, at, f->model);
        for (int i = 0; i < count; i++)
            is_new = is_new && keys[i] != at;
        if (is_new)
            keys[count++] = at;
    }
    return count;
}
