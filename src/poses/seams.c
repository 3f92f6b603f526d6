#include "poses/seams.h"

#include "base/monitor.h"
#include "poses/evidence.h"

#define MAX_GAPS 0.245 // Of the patches. True steps stay under 0.2, and false ones have 0.3.

typedef struct patches {
    int expected, gaps;
} patches;

static void add_patches(const gn_map *map, int frame, int other, patches *sum)
{
    const gn_view *view = &map->frames[frame].view;
    int alike[GN_CELLS] = {0};
    bool crossed[GN_CELLS] = {0};
    for (int i = 0; i < view->features->count; i++) {
        const gn_map_point *point = gn_map_point_of(map, frame, i);
        if (!point)
            continue;
        const int cell = view->features->keypoints[i].cell;
        alike[cell] +=
            gn_see_alike(&view->camera, &map->frames[other].view.camera, point->position);
        crossed[cell] |= gn_frame_of(point->refs[0]) <= MIN(frame, other) &&
                         gn_frame_of(point->refs[point->count - 1]) >= MAX(frame, other);
    }
    for (int cell = 0; cell < GN_CELLS; cell++) {
        sum->expected += alike[cell] >= 4;
        sum->gaps += alike[cell] >= 4 && !crossed[cell];
    }
}

static bool is_seam(const gn_map *map, int before, int after)
{
    if (!map->frames[before].distinct || !map->frames[after].distinct)
        return false;
    patches sum = {0};
    add_patches(map, before, after, &sum);
    add_patches(map, after, before, &sum);
    const double share = sum.gaps / (sum.expected + 35.0);
    if (share > MAX_GAPS / 2)
        gn_log(map->monitor, GN_LOG_DEBUG,
               "Frames %d and %d share no point in %.2f of their patches.", before, after, share);
    return share > MAX_GAPS;
}

static int part_of(int *parts, int frame)
{
    while (parts[frame] != frame)
        frame = parts[frame] = parts[parts[frame]];
    return frame;
}

// Returns whether there is a seam. Each walk starts a part too.
static bool split(const gn_map *map, int model, int *parts)
{
    bool has_seam = false;
    for (int i = 0, last = GN_NONE; i < map->frame_count; i++) {
        if (!gn_is_key_of(map, i, model))
            continue;
        const bool goes_on =
            last != GN_NONE && map->frames[last].moment.walk == map->frames[i].moment.walk;
        const bool seam = goes_on && is_seam(map, last, i);
        parts[i] = goes_on && !seam ? parts[last] : i;
        has_seam |= seam;
        last = i;
    }
    return has_seam;
}

static void unite_walks(const gn_map *map, int model, int *parts)
{
    for (const gn_map_point *p = map->points; p < map->points + map->point_count; p++) {
        for (int i = 1; i < p->count; i++) {
            const int a = gn_frame_of(p->refs[i - 1]), b = gn_frame_of(p->refs[i]);
            if (gn_is_key_of(map, a, model) && gn_is_key_of(map, b, model) &&
                map->frames[a].moment.walk != map->frames[b].moment.walk) {
                const int root = part_of(parts, a);
                parts[part_of(parts, b)] = root;
            }
        }
    }
}

void gn_cut_at_seams(gn_map *map, int model)
{
    g_autofree int *parts = g_new0(int, map->frame_count), *sizes = g_new0(int, map->frame_count);
    if (!split(map, model, parts))
        return;
    unite_walks(map, model, parts);
    int largest = 0;
    for (int i = 0; i < map->frame_count; i++)
        if (gn_is_key_of(map, i, model) && ++sizes[part_of(parts, i)] > sizes[largest])
            largest = part_of(parts, i);
    for (int i = 0; i < map->frame_count; i++)
        if (gn_is_key_of(map, i, model) && part_of(parts, i) != largest)
            map->frames[i].loss = GN_LOST_REPEATED;
}
