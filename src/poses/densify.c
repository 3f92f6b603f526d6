// Matching runs side by side, a batch at a time, and the matches then enter the map in order.
#include "poses/densify.h"

#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/locate.h"
#include "poses/sparse.h"

enum { BATCH = 64 };

typedef struct batch {
    const gn_map *map;
    const gn_edge *pairs;
    bool to_points;
    GArray *matches[BATCH];
} batch;

static bool match_pair(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    batch *b = context;
    const gn_map *map = b->map;
    const gn_edge pair = b->pairs[index];
    b->matches[index] = b->to_points
                            ? gn_match_points_around(map, pair.a, pair.b)
                            : gn_match_epipolar(&map->frames[pair.a].view,
                                                &map->frames[pair.b].view, map->tolerance, NULL);
    return gn_proceed(map->monitor, err);
}

static bool match_pairs(gn_map *map, const GArray *pairs, bool to_points, gn_error *err)
{
    gn_progress progress = {to_points ? "extend tracks" : "find points", "pairs", 0, pairs->len};
    bool ok = true;
    for (unsigned first = 0; ok && first < pairs->len; first += BATCH) {
        const unsigned count = MIN(pairs->len - first, BATCH);
        batch b = {map, &g_array_index(pairs, gn_edge, first), to_points};
        ok = gn_parallel_for(map->workers, count, match_pair, &b, err);
        for (unsigned i = 0; i < count; i++) {
            g_autoptr(GArray) matches = b.matches[i];
            if (ok && to_points)
                gn_map_observe(map, b.pairs[i].a, matches);
            else if (ok)
                ok = gn_map_join(map, b.pairs[i].a, b.pairs[i].b, matches, NULL, err);
        }
        gn_advance(map->monitor, &progress, count);
    }
    return ok;
}

static void add_pair(GArray *pairs, int a, int b)
{
    g_array_append_vals(pairs, &(gn_edge){a, b}, 1);
}

bool gn_add_points(gn_map *map, int model, const GArray *links, gn_error *err)
{
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(gn_edge));
    for (int frame = 0; frame < map->frame_count; frame++) {
        if (!gn_is_key_of(map, frame, model) || map->frames[frame].bridge)
            continue;
        int at = map->frames[frame].parent;
        for (int picks = 0, steps = 0; at != GN_NONE && picks < 3 && steps < 64; steps++) {
            // Tracking has matched the two before.
            if (!map->frames[at].bridge && (picks++, steps >= 2))
                add_pair(pairs, frame, at);
            at = map->frames[at].parent;
        }
    }
    for (unsigned i = 0; i < links->len; i++)
        add_pair(pairs, GN_LINK(links, i)->frame, GN_LINK(links, i)->reference);
    return match_pairs(map, pairs, false, err);
}

bool gn_extend_tracks(gn_map *map, int model, const GArray *links, gn_error *err)
{
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(gn_edge));
    for (int frame = 0; frame < map->frame_count; frame++)
        if (gn_is_key_of(map, frame, model) && !map->frames[frame].bridge)
            add_pair(pairs, frame, frame);
    for (unsigned i = 0; i < links->len; i++)
        add_pair(pairs, GN_LINK(links, i)->frame, GN_LINK(links, i)->reference);
    return match_pairs(map, pairs, true, err);
}
