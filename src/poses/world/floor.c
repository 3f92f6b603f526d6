// The floor below a camera is the lowest plane that holds many of the points that it sees. It is
// level, or slopes as the path does.
#include "base/memory.h"
#include "base/sort.h"
#include "poses/world/world.h"

enum { MAX_FRAMES = 64, MAX_POINTS = 1024, MIN_POINTS = 6 }; // Points of one frame.

#define STEEPNESS 0.35 // The least sine of a point's angle below the horizon.
#define MIN_SHARE 0.4  // Of the frames, that must see a flat floor.
// The ratio of the depths that one plane may hold: a flat one, and rough ground or vague points.
#define THIN      1.04
#define THICK     1.16
#define MAX_SLOPE 0.35 // A sine.

typedef struct view {
    size_t frame;
    int count;
    float offsets[MAX_POINTS][3]; // From the camera to the points below it.
} view;

typedef struct plane {
    int points, below; // In it, and under it.
    double depth;
} plane;

// How many of the sorted depths from `first` on lie in one plane with it.
static int layer_at(const gn_ranked *depths, int count, int first, double thickness)
{
    int low = first, high = count;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        *(depths[middle].key <= depths[first].key * thickness ? &low : &high) = middle;
    }
    return high - first;
}

// `normal` is scaled so that it gives depths straight below the camera.
static plane lowest_plane(const view *v, vec3 normal, double thickness)
{
    gn_ranked depths[MAX_POINTS], spare[MAX_POINTS];
    for (int i = 0; i < v->count; i++)
        depths[i] = (gn_ranked){.key = MAX(dot(normal, vec_of_floats(v->offsets[i])), 0)};
    gn_sort(depths, v->count, spare);
    int sizes[MAX_POINTS] = {0}, most = 0, best = -1;
    for (int i = 0; i < v->count; i++) {
        sizes[i] = layer_at(depths, v->count, i, thickness);
        most = MAX(most, sizes[i]);
    }
    // Tables and seats are higher.
    for (int i = v->count - 1; i >= 0; i--) {
        if (best >= 0 && depths[i].key * thickness < depths[best].key)
            break;
        if (best < 0 ? sizes[i] >= MAX(MIN_POINTS, most / 2) : sizes[i] > sizes[best])
            best = i;
    }
    if (best < 0)
        return (plane){0};
    return (plane){.points = sizes[best],
                   .below = v->count - best - sizes[best],
                   .depth = depths[best + sizes[best] / 2].key};
}

static plane floor_of(const view *v, vec3 down, vec3 travel)
{
    const plane level = lowest_plane(v, down, THIN);
    const vec3 normal = sub(down, scaled(travel, dot(travel, down)));
    if (fabs(dot(travel, down)) > MAX_SLOPE)
        return level;
    const plane sloping = lowest_plane(v, scaled(normal, 1 / dot(normal, down)), THIN);
    return sloping.points > level.points ? sloping : level;
}

static void collect(const gn_scene *scene, vec3 down, view *const *view_of)
{
    for (const gn_point *p = scene->points; p < scene->points + scene->point_count; p++) {
        for (uint32_t i = p->first; i < p->first + p->count; i++) {
            view *v = view_of[scene->observations[i].frame];
            if (!v || v->count == MAX_POINTS)
                continue;
            const vec3 d = sub(vec_of(p->position), vec_of(scene->poses[v->frame].position));
            if (dot(d, down) > STEEPNESS * length(d))
                memcpy(v->offsets[v->count++], (float[]){d.x, d.y, d.z}, sizeof *v->offsets);
        }
    }
}

static vec3 travel_at(const gn_scene *scene, size_t frame)
{
    const gn_pose *here = &scene->poses[frame], *before = here, *after = here;
    for (int i = 0; i < 2; i++) {
        before -= before > scene->poses && !before[-1].loss;
        after += after + 1 < scene->poses + scene->frame_count && !after[1].loss;
    }
    return unit(sub(vec_of(after->position), vec_of(before->position)));
}

static gn_floor median_floor(const gn_scene *scene, const view *views, size_t count, vec3 down)
{
    float heights[MAX_FRAMES];
    size_t found = 0;
    for (const view *v = views; v < views + count; v++) {
        const plane p = floor_of(v, down, travel_at(scene, v->frame));
        if (p.points > p.below) // Little is seen under a floor: reflections, and stairs.
            heights[found++] = p.depth;
    }
    return (gn_floor){.share = (double)found / MAX(count, 1), .height = gn_median(heights, found)};
}

// On bare floors and rough ground, a thick layer of all frames' points. It may be the walls' foot.
static double pooled_floor(const view *views, size_t count, vec3 down)
{
    size_t total = 0, nth = 0;
    for (size_t i = 0; i < count; i++)
        total += views[i].count;
    view pool = {0};
    for (const view *v = views; v < views + count; v++)
        for (int i = 0; i < v->count; i++)
            if (nth++ % (1 + total / MAX_POINTS) == 0)
                memcpy(pool.offsets[pool.count++], v->offsets[i], sizeof *v->offsets);
    const plane p = lowest_plane(&pool, down, THICK);
    return p.points >= MAX(5 * MIN_POINTS, p.below / 3) ? p.depth : 0;
}

bool gn_floor_find(const gn_scene *scene, vec3 down, gn_floor *floor, gn_error *err)
{
    size_t posed = 0, count = 0;
    for (size_t i = 0; i < scene->frame_count; i++)
        posed += !scene->poses[i].loss;
    view *views = gn_alloc(MIN(posed, MAX_FRAMES), sizeof *views, err);
    view **view_of = gn_zalloc(scene->frame_count, sizeof *view_of, err);
    const bool ok = views && view_of;
    for (size_t i = 0, nth = 0; ok && i < scene->frame_count; i++) {
        if (!scene->poses[i].loss && nth++ * MAX_FRAMES >= count * posed && count < MAX_FRAMES) {
            view_of[i] = &views[count++];
            view_of[i]->frame = i;
            view_of[i]->count = 0;
        }
    }
    if (ok)
        collect(scene, down, view_of);
    *floor = median_floor(scene, views, count, down);
    if (floor->share < MIN_SHARE) {
        floor->height = pooled_floor(views, count, down);
        floor->rough = floor->height > 0;
    }
    free(views);
    free(view_of);
    return ok;
}
