#include "poses/grow.h"

#include "base/parallel.h"
#include "poses/adjust.h"

#include "poses/distinct.h"

enum { PARTNERS = 2 }; // Key frames with which a new one makes points.

// The least steps between key frames, in depths.
#define PICK_STEP   0.025
#define BRIDGE_STEP 0.15

typedef struct growth {
    const gn_map *map;
    int keys[1 + PARTNERS];
    GArray *matches[PARTNERS], *ghosts[PARTNERS];
} growth;

static bool match_partner(void *context, size_t index, G_GNUC_UNUSED int worker,
                          G_GNUC_UNUSED gn_error *err)
{
    growth *g = context;
    const gn_map_frame *frames = g->map->frames;
    g->ghosts[index] = g_array_new(false, false, sizeof(gn_match));
    g->matches[index] =
        gn_match_epipolar(&frames[g->keys[0]].view, &frames[g->keys[1 + index]].view,
                          g->map->tolerance, g->ghosts[index]);
    return true;
}

// Those that an earlier step could not tell, and that tracking has followed since.
static void delete_ghosts(gn_map *map, int a, int b, const GArray *ghosts)
{
    for (unsigned i = 0; i < ghosts->len; i++) {
        gn_map_point *point = gn_map_point_of(map, a, GN_MATCH(ghosts, i)->a);
        if (point && point == gn_map_point_of(map, b, GN_MATCH(ghosts, i)->b))
            gn_map_delete(map, point);
    }
}

static bool add_points(gn_map *map, int frame, const gn_relief *known, gn_error *err)
{
    growth g = {map};
    const int partners = gn_map_keys_around(map, frame, g.keys, 1 + PARTNERS) - 1;
    bool ok = gn_parallel_for(map->workers, partners, match_partner, &g, err);
    for (int i = 0; i < partners; i++) {
        delete_ghosts(map, frame, g.keys[1 + i], g.ghosts[i]);
        ok = ok && gn_map_join(map, frame, g.keys[1 + i], g.matches[i], known, err);
        g_array_unref(g.matches[i]);
        g_array_unref(g.ghosts[i]);
    }
    return ok && gn_adjust_around(map, frame, err);
}

bool gn_found_model(gn_map *map, int first, int second, const gn_location *location, gn_error *err)
{
    gn_map_frame *a = &map->frames[first], *b = &map->frames[second];
    a->model = b->model = b->parent = first;
    a->key = b->key = true;
    a->repetition = b->repetition = location->repetition;
    b->view.camera = location->camera;
    // Twins would bend the pose towards their ghosts, as long as the tolerance is loose.
    g_autoptr(GArray) distinct = gn_distinct_matches(map, second, location->matches);
    const bool suffice = gn_coverage_of_matches(map, second, distinct) > 0.15;
    const bool ok =
        gn_map_join(map, second, first, suffice ? distinct : location->matches, NULL, err) &&
        gn_adjust_around(map, second, err) && add_points(map, second, NULL, err);
    gn_map_measure_depth(map, first);
    return ok;
}

void gn_dissolve_model(gn_map *map, int first, int second)
{
    gn_map_frame *a = &map->frames[first], *b = &map->frames[second];
    for (int i = 0; i < a->view.features->count; i++)
        if (gn_map_point_of(map, first, i))
            gn_map_delete(map, gn_map_point_of(map, first, i));
    a->model = b->model = b->parent = GN_NONE;
    a->key = b->key = false;
}

static double depths_from(const gn_map_frame *key, const gn_location *location)
{
    return distance(location->camera.position, key->view.camera.position) / key->depth;
}

static bool is_new_view(const gn_map *map, const gn_map_frame *frame, const gn_location *location)
{
    const gn_map_frame *key = &map->frames[frame->parent];
    if (frame->bridge)
        return depths_from(key, location) > BRIDGE_STEP ||
               (depths_from(key, location) > PICK_STEP &&
                location->coverage < 0.5 * gn_coverage_of_points(map, frame->parent));
    // A pick has features that no bridge has.
    while (key->bridge && key->parent != GN_NONE && depths_from(key, location) <= PICK_STEP)
        key = &map->frames[key->parent];
    return key->bridge || depths_from(key, location) > PICK_STEP;
}

bool gn_add_frame(gn_map *map, int index, int reference, const gn_location *location, bool may_grow,
                  gn_error *err)
{
    gn_map_frame *frame = &map->frames[index];
    const gn_map_frame *from = &map->frames[reference];
    frame->view.camera = location->camera;
    frame->model = from->model;
    frame->depth = from->depth;
    frame->repetition = MAX(0.8 * from->repetition, location->repetition);
    frame->parent = from->key ? reference : from->parent;
    frame->key = may_grow && is_new_view(map, frame, location);
    memset(frame->points, GN_NONE, frame->view.features->count * sizeof *frame->points);
    if (frame->key) {
        gn_map_observe(map, index, location->matches);
        return add_points(map, index, &location->relief, err);
    }
    for (unsigned i = 0; i < location->matches->len; i++)
        frame->points[GN_MATCH(location->matches, i)->a] = GN_MATCH(location->matches, i)->b;
    return true;
}
