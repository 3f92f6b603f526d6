#include "poses/track.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/adjust.h"
#include "poses/tune.h"

enum {
    MAX_MISSES = 3,     // Frames in a row that have features and still cannot be located.
    MAX_GAP = 16,       // Those, and frames that have none.
    MIN_FEATURES = 30,  // Of a frame that is worth a try.
    QUICK_MATCH = 2560, // Features that are matched at first.
    PARTNERS = 2,       // Key frames with which a new one makes points.
};

// The least steps between key frames, in depths.
#define PICK_STEP   0.025
#define BRIDGE_STEP TUNE("bstep", 0.15)

typedef struct tracker {
    gn_map *map;
    GArray **matches; // Of each frame with the one before.
    gn_progress progress;
} tracker;

bool gn_is_firm(const gn_location *location)
{
    return location->matches && location->matches->len >= 20 && location->coverage >= 0.025 &&
           location->rival < TUNE("rival", 0.9) * location->coverage;
}

static bool is_new_view(const gn_map *map, int index, const gn_location *location)
{
    const gn_map_frame *frame = &map->frames[index], *key = &map->frames[frame->parent];
    const vec3 position = frame->view.camera.position;
    const double step = distance(position, key->view.camera.position) / key->depth;
    if (frame->bridge)
        return step > BRIDGE_STEP ||
               (step > PICK_STEP &&
                location->coverage < 0.5 * gn_coverage_of_points(map, frame->parent));
    // A pick has features that no bridge has.
    while (key->bridge && key->parent != GN_NONE &&
           distance(position, key->view.camera.position) <= PICK_STEP * key->depth)
        key = &map->frames[key->parent];
    return key->bridge || distance(position, key->view.camera.position) > PICK_STEP * key->depth;
}

typedef struct growth {
    const gn_map *map;
    int keys[1 + PARTNERS];
    GArray *matches[PARTNERS];
} growth;

static bool match_partner(void *context, size_t index, G_GNUC_UNUSED int worker,
                          G_GNUC_UNUSED gn_error *err)
{
    growth *g = context;
    const gn_map_frame *frames = g->map->frames;
    g->matches[index] =
        gn_match_epipolar(&frames[g->keys[0]].view, &frames[g->keys[1 + index]].view,
                          (int)TUNE("grow", GN_MAX_FEATURES), g->map->tolerance);
    return true;
}

static bool grow(gn_map *map, int frame, gn_error *err)
{
    growth g = {map};
    const int partners = gn_map_keys_around(map, frame, g.keys, 1 + PARTNERS) - 1;
    bool ok = gn_parallel_for(map->workers, partners, match_partner, &g, err);
    for (int i = 0; i < partners; i++) {
        ok = ok && gn_map_join(map, frame, g.keys[1 + i], g.matches[i], err);
        g_array_unref(g.matches[i]);
    }
    return ok && gn_adjust_around(map, frame, err);
}

bool gn_add_frame(gn_map *map, int index, int reference, const gn_location *location, bool may_grow,
                  gn_error *err)
{
    gn_map_frame *frame = &map->frames[index];
    const gn_map_frame *from = &map->frames[reference];
    frame->view.camera = location->camera;
    frame->model = from->model;
    frame->depth = from->depth;
    frame->parent = from->key ? reference : from->parent;
    frame->key = may_grow && is_new_view(map, index, location);
    memset(frame->points, GN_NONE, frame->view.features->count * sizeof *frame->points);
    if (frame->key) {
        gn_map_observe(map, index, location->matches);
        return grow(map, index, err);
    }
    for (unsigned i = 0; i < location->matches->len; i++)
        frame->points[GN_MATCH(location->matches, i)->a] = GN_MATCH(location->matches, i)->b;
    return true;
}

static GArray *match_frames(const gn_map *map, int a, int b, int most)
{
    return gn_match_all(map->frames[a].view.features, map->frames[b].view.features, most);
}

static GArray *quick_matches(const tracker *t, int frame, int earlier)
{
    return frame == earlier + 1 ? g_array_ref(t->matches[frame])
                                : match_frames(t->map, frame, earlier, QUICK_MATCH);
}

static bool has_features(const gn_map *map, int frame)
{
    return map->frames[frame].view.features->count >= MIN_FEATURES;
}

// Parallax must be seen all round, or it is that of something which moves.
static bool can_start(const gn_map *map, int frame, const gn_location *location)
{
    if (!gn_is_firm(location) || location->matches->len < 40)
        return false;
    const double moving = gn_coverage_of_matches(map, frame, location->matches);
    DEBUG("start with %d: %u with parallax cover %.3f of %.3f, rival %.3f\n", frame,
          location->matches->len, moving, location->coverage, location->rival);
    return moving > 0.2 || (moving > 0.4 * location->coverage && moving > 0.06);
}

// Looks for the first frame that is far enough from `first` to start a model with. Sets `*next` to
// it, or to the frame to try as the first instead.
static bool start_model(const tracker *t, int first, int end, int *next, gn_error *err)
{
    gn_map *map = t->map;
    gn_map_frame *frames = map->frames;
    *next = first + 1;
    for (int i = first + 1, misses = 0; i < end && misses < MAX_MISSES && i < *next + MAX_GAP;
         i++) {
        if (!gn_proceed(map->monitor, err))
            return false;
        if (!has_features(map, first) || !has_features(map, i))
            continue;
        g_autoptr(GArray) matches = quick_matches(t, i, first);
        g_auto(gn_location) location = gn_locate_relative(map, i, first, matches);
        if (can_start(map, i, &location)) {
            frames[first].model = frames[i].model = frames[i].parent = first;
            frames[first].key = frames[i].key = true;
            frames[i].view.camera = location.camera;
            *next = i;
            const bool ok = gn_map_join(map, i, first, location.matches, err) && grow(map, i, err);
            gn_map_measure_depth(map, first);
            return ok;
        }
        if (matches->len < 100 || gn_coverage_of_matches(map, i, matches) < 0.1) {
            misses++;
            continue;
        }
        frames[first].loss = frames[i].loss = GN_LOST_STILL;
        *next = i;
        misses = 0;
    }
    return true;
}

// The time between two frames of a walk, in seconds or else in frames.
static double time_between(const gn_map *map, int earlier, int later)
{
    const double time = map->frames[later].moment.time - map->frames[earlier].moment.time;
    return isnan(time) ? later - earlier : MAX(time, 1e-3);
}

typedef struct course {
    int before, last; // The two frames that were located last.
    double speed;     // The highest of late.
} course;

static vec3 velocity_of(const gn_map *map, const course *c)
{
    return scaled(
        sub(map->frames[c->last].view.camera.position, map->frames[c->before].view.camera.position),
        1 / time_between(map, c->before, c->last));
}

// A video's camera cannot leap. Where it seems to, there is a cut or a like place.
static bool is_within_reach(const gn_map *map, const course *c, int frame, vec3 position)
{
    const gn_map_frame *last = &map->frames[c->last];
    return isnan(last->moment.time) ||
           distance(position, last->view.camera.position) <
               (2.5 * c->speed + 0.7 * last->depth) * time_between(map, c->last, frame) +
                   0.05 * last->depth;
}

static gn_location locate_next(const tracker *t, const course *c, int frame)
{
    const gn_map *map = t->map;
    const vec3 expected = add(map->frames[c->last].view.camera.position,
                              scaled(velocity_of(map, c), time_between(map, c->last, frame)));
    g_autoptr(GArray) matches = quick_matches(t, frame, c->last);
    gn_location location = gn_locate(map, frame, c->last, matches, &expected);
    if (location.coverage > 0.15 || map->frames[frame].view.features->count <= QUICK_MATCH)
        return location;
    gn_location_clear(&location);
    g_autoptr(GArray) all = match_frames(map, frame, c->last, GN_MAX_FEATURES);
    return gn_locate(map, frame, c->last, all, &expected);
}

// Follows a model from its second key frame, and leaves `*last` at the last frame located.
static bool follow(tracker *t, int *last, int end, gn_error *err)
{
    gn_map *map = t->map;
    course c = {.before = map->frames[*last].parent, .last = *last};
    for (int i = *last + 1, misses = 0; i < end && misses < MAX_MISSES && i <= c.last + MAX_GAP;
         i++) {
        gn_advance(map->monitor, &t->progress, MAX(i - t->progress.done, 0));
        if (!gn_proceed(map->monitor, err))
            return false;
        if (!has_features(map, i))
            continue;
        c.speed = MAX(0.9 * c.speed, length(velocity_of(map, &c)));
        g_auto(gn_location) location = locate_next(t, &c, i);
        const bool found =
            gn_is_firm(&location) && is_within_reach(map, &c, i, location.camera.position);
        DEBUG("%d from %d: %u inliers cover %.3f of %.3f, rival %.3f, step %.3f depth %.2f %s\n", i,
              c.last, location.matches ? location.matches->len : 0, location.coverage,
              gn_coverage_of_points(map, c.last), location.rival,
              distance(location.camera.position, map->frames[c.last].view.camera.position),
              map->frames[c.last].depth, found ? "" : "LOST");
        misses = found ? 0 : misses + 1;
        if (!found)
            continue;
        if (!gn_add_frame(map, i, c.last, &location, true, err))
            return false;
        c.before = c.last;
        *last = c.last = i;
    }
    return true;
}

static bool track_walk(tracker *t, int first, int end, gn_error *err)
{
    for (int next; first < end; first = next) {
        if (!start_model(t, first, end, &next, err))
            return false;
        if (t->map->frames[first].model == GN_NONE)
            continue;
        if (!follow(t, &next, end, err))
            return false;
        next++;
    }
    return true;
}

static bool match_with_previous(void *context, size_t index, G_GNUC_UNUSED int worker,
                                gn_error *err)
{
    const tracker *t = context;
    if (index)
        t->matches[index] = match_frames(t->map, (int)index, (int)index - 1, QUICK_MATCH);
    return gn_proceed(t->map->monitor, err);
}

bool gn_track(gn_map *map, gn_error *err)
{
    const int count = map->frame_count;
    tracker t = {map, gn_zalloc(count, sizeof *t.matches, err), {"track", "frames", 0, count}};
    bool ok = t.matches && gn_parallel_for(map->workers, count, match_with_previous, &t, err);
    for (int first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && map->frames[end].moment.walk == map->frames[first].moment.walk)
            end++;
        ok = track_walk(&t, first, end, err);
    }
    if (ok)
        gn_advance(map->monitor, &t.progress, count - t.progress.done);
    for (int i = 1; t.matches && i < count; i++)
        g_clear_pointer(&t.matches[i], g_array_unref);
    free(t.matches);
    return ok;
}
