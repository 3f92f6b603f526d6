#include "poses/distinct.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/products.h"

enum {
    OTHERS = 14,    // Picks that a frame is compared with,
    WINDOW = 84,    // spread over so many around it,
    NEIGHBOURS = 2, // but not these on each side.
    PROBE = 96,     // Features that are tried first.
    PATCH_SIDE = 14,
    REPEATED = 4, // Twins of a feature that surely repeats. Fewer may be itself, seen again.
    DOUBLED = 2,  // Frames with two twins each, which cannot both be itself.
};

// Twins lie about 0.08 of a descriptor's length apart, and the nearest stranger about 0.28.
#define TWIN_DISTANCE 0.22

typedef struct survey {
    gn_map *map;
    int32_t *picks, *places; // The frame of each pick, and the last pick at or before each frame.
    int pick_count;
} survey;

static bool is_in_walk(const survey *s, int pick, int frame)
{
    return pick >= 0 && pick < s->pick_count &&
           s->map->frames[s->picks[pick]].moment.walk == s->map->frames[frame].moment.walk;
}

// Adds up to `most` picks, spread over those from `first` to `end` that lie around `place`.
static int spread_picks(int place, int first, int end, int most, int *picks)
{
    const int span = MIN(WINDOW, end - first), count = MIN(most, span);
    first = CLAMP(place - span / 2, first, end - span);
    int added = 0;
    for (int k = 0; k < count; k++) {
        picks[added] = first + (2 * k + 1) * span / (2 * count);
        added += abs(picks[added] - place) > NEIGHBOURS;
    }
    return added;
}

// Those of its own walk come first, since another may be elsewhere, or see the same things again.
static int choose_others(const survey *s, int frame, int picks[OTHERS])
{
    const int place = s->places[frame];
    int first = place + 1, end = place + 1;
    while (place - first < WINDOW && is_in_walk(s, first - 1, frame))
        first--;
    while (end - place < WINDOW && is_in_walk(s, end, frame))
        end++;
    int count = spread_picks(place, first, end, OTHERS, picks);
    if (end - first < OTHERS + 2 * NEIGHBOURS) {
        count += spread_picks(place, 0, first, OTHERS - count, picks + count);
        count += spread_picks(place, end, s->pick_count, OTHERS - count, picks + count);
    }
    return count;
}

// In how many other frames a feature has a twin, and two.
typedef struct twins {
    uint8_t once, twice;
} twins;

// For the first `count` features. Each is counted until it has `enough`.
static twins *count_twins(const survey *s, int frame, int count, twins enough)
{
    const gn_map_frame *frames = s->map->frames;
    int picks[OTHERS];
    const int others = choose_others(s, frame, picks);
    const int least = (int)(pow(GN_DESCRIPTOR_LENGTH, 2) * (1 - pow(TWIN_DISTANCE, 2) / 2));
    g_autofree gn_nearest *nearest = g_new(gn_nearest, count + 1);
    g_autofree gn_descriptor *open = g_new(gn_descriptor, count + 1);
    g_autofree twins **owners = g_new(twins *, count + 1);
    twins *all = g_new0(twins, count + 1);
    for (int k = 0; k < others; k++) {
        const gn_features *other = frames[s->picks[picks[k]]].view.features;
        if (!other->count)
            continue;
        int left = 0;
        for (int i = 0; i < count; i++) {
            if (all[i].once < enough.once || all[i].twice < enough.twice) {
                owners[left] = &all[i];
                open[left++] = gn_descriptors(frames[frame].view.features)[i];
            }
        }
        GN_ISA_PICK(gn_products, gn_isa_best())
            ->nearest(open, left, gn_descriptors(other),
                      MIN(other->count, frames[frame].bridge ? GN_QUICK_MATCH : GN_MAX_FEATURES),
                      nearest, NULL);
        for (int i = 0; i < left; i++) {
            owners[i]->once += nearest[i].best > least;
            owners[i]->twice += nearest[i].second > least;
        }
    }
    return all;
}

// In a small room every frame sees the same things, but each of them only once.
static bool has_repeats(const survey *s, int frame)
{
    const int count = MIN(s->map->frames[frame].view.features->count, PROBE);
    g_autofree twins *all = count_twins(s, frame, count, (twins){REPEATED, DOUBLED});
    int repeated = 0, doubled = 0;
    for (const twins *t = all; t < all + count; t++) {
        repeated += t->once >= REPEATED;
        doubled += t->once >= REPEATED && t->twice >= DOUBLED;
    }
    return repeated > count * 0.22 && doubled > count * 0.11;
}

static int patch_of(const gn_map_frame *frame, int feature)
{
    return gn_cube_cell(vec_of_floats(frame->view.features->keypoints[feature].ray),
                        frame->bridge ? 2 * PATCH_SIDE / 3 : PATCH_SIDE);
}

// A lone feature without twins is more likely one whose twins were missed.
static bool survey_frame(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const survey *s = context;
    gn_map_frame *frame = &s->map->frames[index];
    const gn_features *features = frame->view.features;
    if (!has_repeats(s, (int)index))
        return gn_proceed(s->map->monitor, err);
    if (!(frame->distinct = gn_alloc(features->count, sizeof *frame->distinct, err)))
        return false;
    g_autofree twins *all = count_twins(s, (int)index, features->count, (twins){.once = REPEATED});
    const float votes_by_twins[REPEATED + 1] = {1, 1, 0, -1, -3};
    float votes[6 * PATCH_SIDE * PATCH_SIDE] = {0};
    for (int i = 0; i < features->count; i++)
        votes[patch_of(frame, i)] += votes_by_twins[all[i].once];
    for (int i = 0; i < features->count; i++)
        frame->distinct[i] = all[i].once < 3 && votes[patch_of(frame, i)] > 2;
    return gn_proceed(s->map->monitor, err);
}

bool gn_find_distinct(gn_map *map, gn_error *err)
{
    survey s = {map, gn_alloc(map->frame_count, 2 * sizeof *s.picks, err)};
    if (!s.picks)
        return false;
    s.places = s.picks + map->frame_count;
    for (int i = 0; i < map->frame_count; i++) {
        if (!map->frames[i].bridge)
            s.picks[s.pick_count++] = i;
        s.places[i] = s.pick_count - 1;
    }
    const bool ok = gn_parallel_for(map->workers, map->frame_count, survey_frame, &s, err);
    free(s.picks);
    return ok;
}

GArray *gn_distinct_matches(const gn_map *map, int frame, const GArray *matches)
{
    const bool *distinct = map->frames[frame].distinct;
    GArray *kept = g_array_new(false, false, sizeof(gn_match));
    for (unsigned i = 0; distinct && i < matches->len; i++)
        if (distinct[GN_MATCH(matches, i)->a])
            g_array_append_vals(kept, GN_MATCH(matches, i), 1);
    return kept;
}
