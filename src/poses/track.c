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
    // Between stills nothing says which of two rival poses is the true one.
    if (!gn_is_firm(location) || location->matches->len < 40 ||
        (isnan(map->frames[frame].moment.time) && !gn_is_proven(location) &&
         location->repetition > TUNE("startrep", 0.4)))
        return false;
    const double moving = gn_coverage_of_matches(map, frame, location->matches);
    DEBUG("start with %d: %u with parallax cover %.3f of %.3f, rival %.3f\n", frame,
          location->matches->len, moving, location->coverage, location->rivalry);
    return moving > 0.2 || (moving > 0.4 * location->coverage && moving > 0.06);
}

// Looks for the first frame that is far enough from `first` to start a model with. Sets `*next` to
// it, or to the frame to try as the first instead.
static bool start_model(const tracker *t, int first, int end, int *next, gn_error *err)
{
    gn_map *map = t->map;
    gn_map_frame *frames = map->frames;
    *next = first + 1;
    map->tolerance = GN_LOOSE_TOLERANCE;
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
            frames[first].repetition = frames[i].repetition = 2 * location.repetition;
            *next = i;
            const bool ok = gn_map_join(map, i, first, location.matches, err) &&
                            gn_adjust_around(map, i, err) && grow(map, i, err);
            gn_map_measure_depth(map, first);
            return ok;
        }
        if (location.repetition > 0.4 && location.matches->len >= 100)
            break;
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
static double time_between(const gn_map *map, int a, int b)
{
    const double time = map->frames[b].moment.time - map->frames[a].moment.time;
    return isnan(time) ? abs(b - a) : MAX(fabs(time), 1e-3);
}

// What is known of the camera's motion. The peaks fade from frame to frame.
typedef struct course {
    int last; // The frame that was located last.
    vec3 velocity;
    double speed, spin; // At their peaks.
    double surprise;    // The velocity's change from step to step, at its peak.
    double repetition;  // At its peak.
} course;

static vec3 position_of(const gn_map *map, int frame)
{
    return map->frames[frame].view.camera.position;
}

static void steer(const gn_map *map, course *c, int frame, double repetition)
{
    const vec3 velocity = scaled(sub(position_of(map, frame), position_of(map, c->last)),
                                 1 / time_between(map, c->last, frame));
    *c = (course){
        .last = frame,
        .velocity = velocity,
        .speed = MAX(0.9 * c->speed, length(velocity)),
        .spin = MAX(0.7 * c->spin, length(rotation_vector(product(
                                       transposed(map->frames[c->last].view.camera.rotation),
                                       map->frames[frame].view.camera.rotation))) /
                                       time_between(map, c->last, frame)),
        .surprise = c->speed ? MAX(0.6 * c->surprise, distance(velocity, c->velocity)) : 0,
        .repetition = MAX(0.8 * c->repetition, repetition),
    };
}

static gn_forecast forecast_for(const gn_map *map, const course *c, int frame)
{
    const double time = time_between(map, c->last, frame);
    return (gn_forecast){
        position_of(map, c->last), add(position_of(map, c->last), scaled(c->velocity, time)),
        (0.2 * c->speed + 0.3 * c->surprise) * time + 0.01 * map->frames[c->last].depth};
}

// A video's camera cannot leap: where it seems to, there is a cut or a like place. Stills may, but
// not where the scene repeats itself.
static bool is_within_reach(const gn_map *map, const course *c, int frame,
                            const gn_location *location)
{
    const gn_map_frame *last = &map->frames[c->last];
    const double time = time_between(map, c->last, frame);
    const double step = distance(location->camera.position, last->view.camera.position);
    const gn_forecast forecast = forecast_for(map, c, frame);
    if (gn_is_proven(location))
        return true;
    const vec3 turn =
        rotation_vector(product(transposed(last->view.camera.rotation), location->camera.rotation));
    if (time < 0.6 && map->frames[frame].distinct && length(turn) > 0.3 + 2 * c->spin * time)
        return false;
    const bool among_repeats = MAX(c->repetition, location->repetition) > TUNE("rep", 0.2);
    if (among_repeats && abs(frame - c->last) > 1 && time > 0.6)
        return false;
    if (among_repeats && gn_surprise_of(&forecast, location->camera.position) > TUNE("astray", 3))
        return false;
    return isnan(last->moment.time) ||
           step < (2.5 * c->speed + 0.7 * last->depth) * time + 0.05 * last->depth;
}

static gn_location locate_next(const tracker *t, const course *c, int frame)
{
    const gn_map *map = t->map;
    const gn_forecast forecast = forecast_for(map, c, frame);
    g_autoptr(GArray) matches = quick_matches(t, frame, c->last);
    gn_location location = gn_locate(map, frame, c->last, matches, &forecast);
    if (location.coverage > 0.15 || map->frames[frame].view.features->count <= QUICK_MATCH)
        return location;
    gn_location_clear(&location);
    g_autoptr(GArray) all = match_frames(map, frame, c->last, GN_MAX_FEATURES);
    return gn_locate(map, frame, c->last, all, &forecast);
}

// Follows a model on from its two first frames, towards `end`, and leaves `*last` at the last frame
// that was located.
static bool follow(tracker *t, int before, int *last, int end, gn_error *err)
{
    gn_map *map = t->map;
    const int step = *last > before ? 1 : -1;
    course c = {.last = before};
    steer(map, &c, *last, map->frames[*last].repetition);
    for (int i = *last + step, misses = 0;
         i != end && misses < MAX_MISSES && abs(i - c.last) <= MAX_GAP; i += step) {
        gn_advance(map->monitor, &t->progress, MAX(i - t->progress.done, 0));
        if (!gn_proceed(map->monitor, err))
            return false;
        if (!has_features(map, i))
            continue;
        g_auto(gn_location) location = locate_next(t, &c, i);
        const bool found = gn_is_firm(&location) && is_within_reach(map, &c, i, &location);
        DEBUG("%d from %d: %u inliers cover %.3f of %.3f, rival %.2f rep %.2f proof %d%s step %.3f "
              "off %.1f "
              "depth %.2f %s\n",
              i, c.last, location.matches ? location.matches->len : 0, location.coverage,
              gn_coverage_of_points(map, c.last), location.rivalry, location.repetition,
              location.proof, location.refuted ? "!" : "",
              distance(location.camera.position, map->frames[c.last].view.camera.position), ({
                  gn_forecast f_ = forecast_for(map, &c, i);
                  gn_surprise_of(&f_, location.camera.position);
              }),
              map->frames[c.last].depth, found ? "" : "LOST");
        // Among repeats, each frame that is passed over makes the next a worse guess.
        if (!found && MAX(c.repetition, location.repetition) > 0.5 &&
            time_between(map, c.last, i) > 0.5 && TUNE("brk", 0))
            break;
        misses = found ? 0 : misses + 1;
        if (!found)
            continue;
        if (!gn_add_frame(map, i, c.last, &location, true, err))
            return false;
        steer(map, &c, *last = i, location.repetition);
        map->frames[i].repetition = c.repetition;
    }
    return true;
}

// A model is followed both ways, since the frames before it may only have been unfit to start one.
static bool track_walk(tracker *t, int first, int end, gn_error *err)
{
    for (int next, taken = first - 1; first < end; first = next) {
        if (!start_model(t, first, end, &next, err))
            return false;
        if (t->map->frames[first].model == GN_NONE)
            continue;
        const int second = next;
        if (!follow(t, first, &next, end, err) || !follow(t, second, &first, taken, err))
            return false;
        taken = next++;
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
