#include "poses/track.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/course.h"
#include "poses/grow.h"
#include "poses/locate.h"

enum {
    MAX_MISSES = 3,    // Frames in a row that have features and still cannot be located.
    MAX_GAP = 16,      // Those, and frames that have none.
    MIN_FEATURES = 30, // Of a frame that is worth a try.
};

typedef struct tracker {
    gn_map *map;
    GArray **matches; // Of each frame with the one before.
    gn_progress progress;
} tracker;

static GArray *quick_matches(const tracker *t, int frame, int other)
{
    return frame == other + 1 ? g_array_ref(t->matches[frame])
                              : gn_map_match(t->map, frame, other, GN_QUICK_MATCH);
}

static bool has_features(const gn_map *map, int frame)
{
    return map->frames[frame].view.features->count >= MIN_FEATURES;
}

static bool has_repeats(const gn_map *map, int first, int second, const gn_location *location)
{
    return (location->repetition > 0.4 || map->frames[second].distinct) &&
           !gn_is_short_step(map, first, second);
}

// Pair after pair is tried, so a near tie would in the end be won by chance.
static bool stands_out(const gn_map *map, int frame, const gn_location *location)
{
    return location->odds > 3 &&
           (location->repetition < 0.6 || !map->frames[frame].distinct || gn_is_proven(location));
}

// Parallax must be seen all round, or in much of the sphere that `matches` cover. Otherwise it is
// that of something which moves.
static bool can_found(const gn_map *map, int first, int second, const GArray *matches,
                      const gn_location *location)
{
    if (!gn_is_firm(location) || location->matches->len < 40 ||
        (has_repeats(map, first, second, location) && !stands_out(map, second, location)))
        return false;
    const double moving = gn_coverage_of_matches(map, second, location->matches);
    const double all = MAX(location->coverage, gn_coverage_of_matches(map, second, matches));
    return moving > 0.2 || (moving > 0.4 * all && moving > 0.06);
}

// Looks for the first frame that is far enough from `first` to found a model with. Sets `*next` to
// it, or to the frame to try as the first instead.
static bool start_model(const tracker *t, int first, int end, int *next, gn_error *err)
{
    gn_map *map = t->map;
    map->tolerance = GN_LOOSE_TOLERANCE;
    *next = first + 1;
    for (int i = first + 1, misses = 0; i < MIN(end, *next + MAX_GAP) && misses < MAX_MISSES; i++) {
        if (!gn_proceed(map->monitor, err))
            return false;
        if (!has_features(map, first) || !has_features(map, i))
            continue;
        g_autoptr(GArray) matches = quick_matches(t, i, first);
        g_auto(gn_location) location = gn_locate_relative(map, i, first, matches);
        if (can_found(map, first, i, matches, &location)) {
            gn_log(map->monitor, GN_LOG_DEBUG, "Frames %d and %d found a model.", first, i);
            *next = i;

            return gn_found_model(map, first, i, &location, err);
        }
        // Among repeats, each further step makes a false pose likelier.
        if (has_repeats(map, first, i, &location) &&
            (location.coverage < 0.4 || location.matches->len >= 100))
            break;
        const bool is_still = matches->len >= 100 && gn_coverage_of_matches(map, i, matches) > 0.1;
        misses = is_still ? 0 : misses + 1;
        if (is_still)
            map->frames[first].loss = map->frames[ *next = i].loss = GN_LOST_STILL;
    }
    return true;
}

static gn_location locate_next(const tracker *t, const gn_course *course, int frame)
{
    const gn_map *map = t->map;
    const gn_forecast forecast = gn_course_forecast(map, course, frame);
    g_autoptr(GArray) matches = quick_matches(t, frame, course->last);
    gn_location location = gn_locate(map, frame, course->last, matches, &forecast);
    if (location.coverage > 0.15 || map->frames[frame].view.features->count <= GN_QUICK_MATCH)
        return location;
    gn_location_clear(&location);
    g_autoptr(GArray) all = gn_map_match(map, frame, course->last, GN_MAX_FEATURES);
    return gn_locate(map, frame, course->last, all, &forecast);
}

// Follows a course as far towards `end` as it can.
static bool follow(tracker *t, gn_course *course, int end, gn_error *err)
{
    gn_map *map = t->map;
    const int step = end > course->last ? 1 : -1;
    for (int i = course->last + step, misses = 0;
         i != end && misses < MAX_MISSES && abs(i - course->last) <= MAX_GAP; i += step) {
        gn_advance(map->monitor, &t->progress, MAX(i - t->progress.done, 0));
        if (!gn_proceed(map->monitor, err))
            return false;
        if (!has_features(map, i))
            continue;
        g_auto(gn_location) location = locate_next(t, course, i);
        const bool found = gn_course_allows(map, course, i, &location);
        gn_log(map->monitor, GN_LOG_DEBUG,
               "Frame %d is %s from %d: coverage %.2f, repetition %.2f, odds %.1f.", i,
               found ? "located" : "not located", course->last, location.coverage,
               location.repetition, location.odds);
        if (!found)
            map->frames[i].repetition = MAX(map->frames[i].repetition, location.repetition);
        if (!found && !misses)
            map->frames[course->last].stumped =
                location.repetition > 0.3 && !gn_is_short_step(map, course->last, i);
        misses = found ? 0 : misses + 1;
        if (!found)
            continue;
        if (!gn_add_frame(map, i, course->last, &location, true, err))
            return false;
        gn_course_add(map, course, i);
    }
    return true;
}

// A model is followed both ways, since the frames before it may only have been unfit to found one.
static bool track_walk(tracker *t, int first, int end, gn_error *err)
{
    gn_map *map = t->map;
    for (int taken = first - 1, second; first < end; first = MAX(second, taken + 1)) {

        if (!start_model(t, first, end, &second, err))
            return false;
        if (map->frames[first].model == GN_NONE)
            continue;
        gn_course on = gn_course_start(map, first, second);
        gn_course back = gn_course_start(map, second, first);
        if (!follow(t, &on, end, err) || !follow(t, &back, taken, err))
            return false;
        if (on.last == second && back.last == first && map->frames[first].distinct)
            gn_dissolve_model(map, first, second); // Nothing has borne it out.
        else
            taken = on.last;
    }
    return true;
}

// A false pose is not found at every step, so what was seen of repeats holds for the frames around.
static void spread_repetition(gn_map_frame *frames, int first, int end)
{
    for (int i = first + 1; i < end; i++)
        frames[i].repetition = MAX(frames[i].repetition, 0.9 * frames[i - 1].repetition);
    for (int i = end - 1; i-- > first;)
        frames[i].repetition = MAX(frames[i].repetition, 0.9 * frames[i + 1].repetition);
}

static bool match_with_previous(void *context, size_t index, G_GNUC_UNUSED int worker,
                                gn_error *err)
{
    const tracker *t = context;
    if (index)
        t->matches[index] = gn_map_match(t->map, (int)index, (int)index - 1, GN_QUICK_MATCH);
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
        spread_repetition(map->frames, first, end);
    }
    if (ok)
        gn_advance(map->monitor, &t.progress, count - t.progress.done);
    for (int i = 1; t.matches && i < count; i++)
        g_clear_pointer(&t.matches[i], g_array_unref);
    free(t.matches);
    return ok;
}
