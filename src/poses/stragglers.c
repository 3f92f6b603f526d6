#include "poses/stragglers.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/course.h"
#include "poses/grow.h"
#include "poses/locate.h"

enum { BATCH = 32, MAX_ROUNDS = 8, MAX_GAP = 16 };

#define NEIGHBOUR_STRENGTH 0.4

typedef struct search {
    gn_map *map;
    int model;
    const gn_signature *signatures; // NULL if only frames of the model are located.
    int frames[BATCH], references[BATCH];
    gn_location locations[BATCH];
    int count, adopted;
} search;

// A frame that was taken next to the reference, in time or in place, is believed if it lies near
// it.
static bool is_believed(const search *s, int frame, int reference, const gn_location *location,
                        double least)
{
    const gn_map_frame *key = &s->map->frames[reference];
    const bool is_beside =
        gn_is_short_step(s->map, frame, reference) || s->map->frames[frame].loss == GN_LOST_STILL;
    return !least || gn_strength_of(s->map, frame, reference, location) >= least ||
           (least < GN_CONVINCING && is_beside && !location->doubt &&
            distance(location->camera.position, key->view.camera.position) < 0.25 * key->depth);
}

// `least` is the strength that it needs.
static void try_reference(search *s, size_t index, int reference, double least)
{
    const gn_map *map = s->map;
    const int frame = s->frames[index];
    g_autoptr(GArray) matches = gn_map_match(map, frame, reference, GN_QUICK_MATCH);
    g_auto(gn_location) location = gn_locate(map, frame, reference, matches, NULL);
    if (!gn_is_firm(&location) || location.coverage <= s->locations[index].coverage ||
        !is_believed(s, frame, reference, &location, least))
        return;
    gn_location_clear(&s->locations[index]);
    s->locations[index] = location;
    s->references[index] = reference;
    location.matches = NULL;
}

// The nearest frame of the model before or after one in its walk, across any pause and a short gap.
static int neighbour_of(const search *s, int frame, int step)
{
    const gn_map_frame *frames = s->map->frames;
    for (int at = frame + step, gap = 0; at >= 0 && at < s->map->frame_count && gap < MAX_GAP &&
                                         frames[at].moment.walk == frames[frame].moment.walk;
         gap += frames[at].loss != GN_LOST_STILL, at += step)
        if (frames[at].model == s->model)
            return frames[at].key ? at : frames[at].parent;
    return GN_NONE;
}

static bool locate_one(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    search *s = context;
    const gn_map *map = s->map;
    const int frame = s->frames[index];
    if (!s->signatures) {
        try_reference(s, index, map->frames[frame].parent, 0);
        return gn_proceed(map->monitor, err);
    }
    for (int step = -1; step <= 1; step += 2)
        if (neighbour_of(s, frame, step) != GN_NONE)
            try_reference(s, index, neighbour_of(s, frame, step), NEIGHBOUR_STRENGTH);
    gn_shortlist list = {0};
    for (int other = 0; !s->locations[index].matches && other < map->frame_count; other++)
        if (gn_is_key_of(map, other, s->model) && !map->frames[other].bridge)
            gn_shortlist_offer(&list, s->signatures, frame, other);
    for (int i = 0; i < list.count; i++)
        try_reference(s, index, list.frames[i], GN_CONVINCING);
    return gn_proceed(map->monitor, err);
}

static bool locate_batch(search *s, gn_error *err)
{
    gn_map *map = s->map;
    bool ok = gn_parallel_for(map->workers, s->count, locate_one, s, err);
    for (int i = 0; i < s->count; i++) {
        g_auto(gn_location) location = s->locations[i];
        s->locations[i] = (gn_location){0};
        map->frames[s->frames[i]].model = GN_NONE;
        s->adopted += location.matches != NULL;
        if (ok && location.matches)
            ok = gn_add_frame(map, s->frames[i], s->references[i], &location, s->signatures, err);
    }
    s->count = 0;
    return ok;
}

static bool locate_all(search *s, int from_model, gn_error *err)
{
    for (int i = 0; i < s->map->frame_count; i++) {
        const gn_map_frame *frame = &s->map->frames[i];
        if (frame->model == from_model && !frame->key && !frame->bridge)
            s->frames[s->count++] = i;
        if (s->count == BATCH && !locate_batch(s, err))
            return false;
    }
    return locate_batch(s, err);
}

bool gn_adopt_stragglers(gn_map *map, int model, const gn_signature *signatures, gn_error *err)
{
    search s = {map, model, signatures, .adopted = 1};
    for (int round = 0; s.adopted && round < MAX_ROUNDS; round++) {
        s.adopted = 0;
        if (!locate_all(&s, GN_NONE, err))
            return false;
    }
    return true;
}

bool gn_relocate_resting(gn_map *map, int model, gn_error *err)
{
    return locate_all(&(search){map, model}, model, err);
}
