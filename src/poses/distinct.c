#include "poses/distinct.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/products.h"
#include "poses/tune.h"

enum {
    OTHERS = 14,    // Picks that a frame is compared with,
    WINDOW = 84,    // spread over so many around it,
    NEIGHBOURS = 2, // but not these on each side.
    PROBE = 96,     // Features that are tried first.
    PATCH_SIDE = 14,
};

// Twins lie about 0.08 of a descriptor's length apart, and the nearest stranger about 0.28.
#define TWIN_DISTANCE     0.17
#define STRANGER_DISTANCE TUNE("stranger", 0.24)

typedef struct survey {
    gn_map *map;
    int32_t *picks, *places; // The frame of each pick, and the last pick at or before each frame.
    int pick_count;
} survey;

static int product_at(double distance)
{
    return (int)(GN_DESCRIPTOR_LENGTH * GN_DESCRIPTOR_LENGTH * (1 - distance * distance / 2));
}

// For the first `count` features, the likeness of the nearest in the other frame that has the
// second nearest. One other frame may well be of the same place.
static uint16_t *second_likenesses(const survey *s, int frame, int count)
{
    const gn_map_frame *frames = s->map->frames;
    const int place = s->places[frame], span = MIN(WINDOW, s->pick_count);
    const int first = CLAMP(place - span / 2, 0, s->pick_count - span), others = MIN(OTHERS, span);
    g_autofree gn_nearest *nearest = g_new(gn_nearest, count + 1);
    g_autofree uint16_t *best = g_new0(uint16_t, count + GN_MAX_FEATURES);
    g_autofree gn_descriptor *open = g_new(gn_descriptor, count + 1);
    g_autofree int *indices = g_new(int, count + 1);
    uint16_t *second = g_new0(uint16_t, count + 1);
    for (int k = 0; k < others; k++) {
        const int pick = first + (2 * k + 1) * span / (2 * others);
        const gn_features *other = frames[s->picks[pick]].view.features;
        int left = 0; // Those with two twins need no more looks.
        for (int i = 0; i < count; i++)
            if (second[i] <= product_at(TWIN_DISTANCE))
                open[left] = gn_descriptors(frames[frame].view.features)[i], indices[left++] = i;
        if (abs(pick - place) <= NEIGHBOURS || !other->count)
            continue;
        GN_ISA_PICK(gn_products, gn_isa_best())
            ->nearest(
                open, left, gn_descriptors(other),
                MIN(other->count, frames[frame].bridge ? 2 * GN_COARSE_FEATURES : GN_MAX_FEATURES),
                nearest, best + count);
        for (int j = 0; j < left; j++) {
            const int i = indices[j];
            second[i] = MAX(second[i], MIN(best[i], nearest[j].best));
            best[i] = MAX(best[i], nearest[j].best);
        }
    }
    return second;
}

static bool has_repeats(const survey *s, int frame)
{
    const int count = MIN(s->map->frames[frame].view.features->count, PROBE);
    g_autofree uint16_t *likenesses = second_likenesses(s, frame, count);
    int twins = 0;
    for (int i = 0; i < count; i++)
        twins += likenesses[i] > product_at(TWIN_DISTANCE);
    return twins > count * TUNE("gate", 0.25);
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
    g_autofree uint16_t *likenesses = second_likenesses(s, (int)index, features->count);
    float votes[6 * PATCH_SIDE * PATCH_SIDE] = {0};
    for (int i = 0; i < features->count; i++) {
        frame->distinct[i] = likenesses[i] < product_at(STRANGER_DISTANCE);
        votes[patch_of(frame, i)] += frame->distinct[i]                          ? 1
                                     : likenesses[i] > product_at(TWIN_DISTANCE) ? -TUNE("vt", 3)
                                                                                 : -TUNE("vm", 0.5);
    }
    for (int i = 0; i < features->count; i++)
        frame->distinct[i] &= votes[patch_of(frame, i)] > TUNE("vn", 2);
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
