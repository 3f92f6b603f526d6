#include "poses/loops.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "poses/course.h"
#include "poses/locate.h"

enum { TRIES = GN_SHORTLIST + 2 };

#define EXPECTED_COVERAGE 0.3 // Of a loop where the path so far expects it, over the frame's own.
// The drift that is expected, and the most that is believed, as shares of the path between.
#define USUAL_DRIFT 0.01
#define MAX_DRIFT   0.1

// What a break in the tracking needs from both sides together: among repeats, and without.
#define MIN_BREAK_ODDS     4.0
#define MIN_BREAK_COVERAGE 0.2

typedef struct search {
    const gn_map *map;
    const gn_signature *signatures;
    int model;        // Within which loops are sought.
    double *odometer; // The length of its path up to each frame.
    gn_link *found;   // TRIES for each frame; those of no strength are none.
    gn_progress progress;
} search;

// How much larger the frame's own points are in the reference's model, or 0 if that is unknown.
static double scale_of(const gn_map *map, int frame, const gn_location *location)
{
    g_autofree float *ratios = g_new(float, location->matches->len);
    size_t count = 0;
    for (unsigned i = 0; i < location->matches->len; i++) {
        const gn_match *m = GN_MATCH(location->matches, i);
        const gn_map_point *own = gn_map_point_of(map, frame, m->a);
        if (own)
            ratios[count++] =
                (float)(distance(map->points[m->b].position, location->camera.position) /
                        distance(own->position, map->frames[frame].view.camera.position));
    }
    return count < 10 ? 0 : gn_median(ratios, count);
}

// A link from a location, which has no strength yet. Its depth is 0 if there is none.
static gn_link link_from(const gn_map *map, int frame, int reference, const gn_location *location)
{
    const double scale = location->matches ? scale_of(map, frame, location) : 0;
    return gn_link_of(map, frame, reference,
                      (gn_stance){location->camera, scale * map->frames[frame].depth});
}

static gn_link try_link(const gn_map *map, int frame, int reference)
{
    const gn_map_frame *a = &map->frames[frame], *b = &map->frames[reference];
    g_autoptr(GArray) matches = gn_map_match(map, frame, reference, GN_QUICK_MATCH);
    const gn_forecast forecast = {b->view.camera.position, a->view.camera.position, 0.1 * a->depth};
    g_auto(gn_location) location =
        gn_locate(map, frame, reference, matches, a->model == b->model ? &forecast : NULL);
    gn_link link = link_from(map, frame, reference, &location);
    if (!gn_is_firm(&location) || !link.stance.depth)
        return (gn_link){0};
    link.strength = gn_strength_of(map, frame, reference, &location);
    if (a->model == b->model &&
        location.coverage > EXPECTED_COVERAGE * gn_coverage_of_points(map, frame))
        link.strength = MAX(link.strength, EXPECTED_COVERAGE);
    return link;
}

// Takes the model of the link's frame to that of its reference.
static similarity similarity_of(const gn_map *map, const gn_link *link)
{
    return gn_stance_change(gn_stance_of(map, link->frame), gn_link_target(map, link));
}

static bool are_close(gn_stance a, gn_stance b, double drift)
{
    return angle_between(&a.camera, &b.camera) < 5 * GN_DEGREE &&
           distance(a.camera.position, b.camera.position) < 0.1 * b.depth + drift;
}

static gn_location locate_across(const gn_map *map, int frame, int reference)
{
    const gn_course course = gn_course_up_to(map, reference, frame > reference ? 1 : -1);
    const gn_forecast forecast = gn_course_forecast(map, &course, frame);
    g_autoptr(GArray) matches = gn_map_match(map, frame, reference, GN_MAX_FEATURES);
    return gn_locate(map, frame, reference, matches, &forecast);
}

static int key_of(const gn_map *map, int frame)
{
    return map->frames[frame].key ? frame : map->frames[frame].parent;
}

// Where tracking broke off, each side now has points and a course by which to find the other. A
// step that neither is sure of may be sure with both.
static gn_link mend_break(const gn_map *map, int after, int before)
{
    g_auto(gn_location) on = locate_across(map, after, before),
                        back = locate_across(map, before, after);
    gn_link link = link_from(map, after, before, &on);
    if (!link.stance.depth || !back.matches)
        return (gn_link){0};
    const similarity s = similarity_of(map, &link);
    const bool agree =
        are_close(gn_stance_moved(&s, (gn_stance){back.camera}), gn_stance_of(map, before), 0);
    gn_log(map->monitor, GN_LOG_DEBUG,
           "Frames %d and %d %s on their step, with odds %.1f and %.1f.", before, after,
           agree ? "agree" : "differ", on.odds, back.odds);
    const bool is_sure =
        gn_is_among_repeats(map, after, before, &on)
            ? on.odds + back.odds > MIN_BREAK_ODDS
            : !on.doubt && !back.doubt && on.coverage + back.coverage > MIN_BREAK_COVERAGE;
    if (!agree || (!is_sure && on.odds + back.odds < MIN_BREAK_ODDS / 2))
        return (gn_link){0};
    link = gn_link_of(map, key_of(map, after), key_of(map, before),
                      gn_stance_moved(&s, gn_stance_of(map, key_of(map, after))));
    link.strength = is_sure ? GN_CONVINCING : EXPECTED_COVERAGE;
    link.is_step = true;
    return link;
}

static bool is_key_pick(const gn_map *map, int frame)
{
    return map->frames[frame].key && !map->frames[frame].bridge;
}

static bool collect(search *s, gn_task *task, GArray *links, gn_error *err)
{
    const size_t count = s->map->frame_count;
    s->progress = (gn_progress){"recognise places", "frames", 0, (int64_t)count};
    s->found = gn_zalloc(count * TRIES, sizeof *s->found, err);
    const bool ok = s->found && gn_parallel_for(s->map->workers, count, task, s, err);
    for (size_t i = 0; ok && i < count * TRIES; i++)
        if (s->found[i].strength >= EXPECTED_COVERAGE)
            g_array_append_val(links, s->found[i]);
    free(s->found);
    return ok;
}

static bool link_to_other_models(void *context, size_t index, G_GNUC_UNUSED int worker,
                                 gn_error *err)
{
    search *s = context;
    const gn_map *map = s->map;
    const int frame = (int)index, model = map->frames[frame].model;
    gn_link *found = s->found + index * TRIES;
    gn_shortlist list = {0};
    for (int other = 0; is_key_pick(map, frame) && other < frame; other++)
        if (is_key_pick(map, other) && map->frames[other].model != model)
            gn_shortlist_offer(&list, s->signatures, frame, other);
    for (int i = 0; i < list.count; i++)
        *found++ = try_link(map, frame, list.frames[i]);
    // Where tracking was lost, the two ends are likely to be near.
    int before = frame - 1;
    while (model != GN_NONE && before >= 0 && map->frames[before].model == GN_NONE)
        before--;
    if (model != GN_NONE && before >= 0 && map->frames[before].model != model) {
        *found++ = try_link(map, key_of(map, frame), key_of(map, before));
        if (map->frames[before].moment.walk == map->frames[frame].moment.walk)
            *found = mend_break(map, frame, before);
    }
    gn_advance(map->monitor, &s->progress, 1);
    return gn_proceed(map->monitor, err);
}

static bool joins_same_models(const gn_map *map, const gn_link *a, const gn_link *b)
{
    return map->frames[a->frame].model == map->frames[b->frame].model &&
           map->frames[a->reference].model == map->frames[b->reference].model;
}

static bool agree(const gn_map *map, const gn_link *seed, const gn_link *other)
{
    const similarity s = similarity_of(map, seed);
    const gn_stance a = gn_stance_moved(&s, gn_stance_of(map, other->frame)),
                    b = gn_link_target(map, other);
    const double apart = distance(gn_link_target(map, seed).camera.position, b.camera.position);
    return are_close(a, b, 3 * USUAL_DRIFT * apart);
}

// The strong links between the same two models must be for it by two to one, and a step that is
// only likely must not be against it.
static bool is_upheld(const gn_map *map, const GArray *links, const gn_link *seed)
{
    double votes[2] = {0};
    for (unsigned i = 0; i < links->len; i++) {
        const gn_link *other = GN_LINK(links, i);
        if (!joins_same_models(map, seed, other))
            continue;
        if (other->is_step && !seed->is_step && !agree(map, seed, other))
            return false;
        if (other->strength > 0.8 * seed->strength)
            votes[agree(map, seed, other)] += other->strength;
    }
    return votes[1] > 2 * votes[0];
}

static int nearest_pick(const gn_map *map, int model, vec3 position, double *least)
{
    int nearest = GN_NONE;
    for (int i = 0; i < map->frame_count; i++) {
        const gn_map_frame *f = &map->frames[i];
        if (!is_key_pick(map, i) || f->model != model)
            continue;
        const double depths = distance(f->view.camera.position, position) / f->depth;
        if (depths < *least)
            *least = depths, nearest = i;
    }
    return nearest;
}

// Like places can fool one pair of frames. The others that a joint would bring together must then
// miss what the other side has seen.
static bool is_borne_out(const gn_map *map, const gn_link *link)
{
    enum { WITNESSES = 8 };
    const similarity s = similarity_of(map, link);
    int keys[2 * WITNESSES], asked = 0, doubts = 0;
    const int count = gn_map_keys_around(map, link->frame, keys, G_N_ELEMENTS(keys));
    for (int i = 0; i < count && asked < WITNESSES && map->frames[link->frame].distinct; i++) {
        const camera pose = map_camera(&s, &map->frames[keys[i]].view.camera);
        const int other =
            nearest_pick(map, map->frames[link->reference].model, pose.position, &(double){0.4});
        if (other == GN_NONE)
            continue;
        g_auto(gn_location) location = gn_locate_at(map, keys[i], other, pose);
        asked++;
        doubts += !location.matches || location.doubt;
    }
    gn_log(map->monitor, GN_LOG_DEBUG, "The joint of frames %d and %d is doubted by %d of %d.",
           link->frame, link->reference, doubts, asked);
    return doubts < 2 || 2 * doubts < asked;
}

static int by_falling_strength(const void *a, const void *b)
{
    const gn_link *p = a, *q = b;
    return (p->strength < q->strength) - (p->strength > q->strength);
}

bool gn_merge_models(gn_map *map, const gn_signature *signatures, GArray *joints, gn_error *err)
{
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(gn_link));
    if (!collect(&(search){map, signatures}, link_to_other_models, links, err))
        return false;
    g_array_sort(links, by_falling_strength);
    for (unsigned i = 0; i < links->len && GN_LINK(links, i)->strength >= GN_CONVINCING; i++) {
        const gn_link *link = GN_LINK(links, i);
        const int from = map->frames[link->frame].model, to = map->frames[link->reference].model;
        if (!gn_proceed(map->monitor, err))
            return false;
        if (from == to || !is_upheld(map, links, link) || !is_borne_out(map, link))
            continue;
        const similarity s = similarity_of(map, link);
        gn_log(map->monitor, GN_LOG_DEBUG, "Frames %d and %d join two models, with strength %.2f.",
               link->frame, link->reference, link->strength);
        gn_move_model(map, from, to, &s);
        g_array_append_vals(joints, link, 1);
    }
    return true;
}

// Whether drift could have brought two frames as far apart as they are, and tracking has not tied
// them already.
static bool may_meet(const search *s, int frame, int earlier)
{
    const gn_map_frame *a = &s->map->frames[frame], *b = &s->map->frames[earlier];
    const double path = s->odometer[frame] - s->odometer[earlier];
    const double apart = distance(a->view.camera.position, b->view.camera.position);
    return path > 2 * apart + 2 * b->depth && apart < b->depth + MAX_DRIFT * path;
}

static bool is_credible(const search *s, const gn_link *link)
{
    const gn_stance is = gn_stance_of(s->map, link->frame), should = gn_link_target(s->map, link);
    const double path = s->odometer[link->frame] - s->odometer[link->reference];
    const double drift =
        MAX((distance(is.camera.position, should.camera.position) - 0.03 * should.depth) / path,
            angle_between(&is.camera, &should.camera) / 4);
    return drift < (link->strength >= GN_CONVINCING ? MAX_DRIFT : USUAL_DRIFT);
}

static bool link_within_model(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    search *s = context;
    const gn_map *map = s->map;
    const int frame = (int)index;
    const bool asks = is_key_pick(map, frame) && map->frames[frame].model == s->model;
    gn_shortlist list = {0};
    int nearest = GN_NONE;
    double least = INFINITY;
    for (int other = 0; asks && other < frame; other++) {
        if (!is_key_pick(map, other) || map->frames[other].model != s->model ||
            !may_meet(s, frame, other))
            continue;
        gn_shortlist_offer(&list, s->signatures, frame, other);
        const double apart = distance(map->frames[frame].view.camera.position,
                                      map->frames[other].view.camera.position);
        if (apart < least)
            least = apart, nearest = other;
    }
    // The nearest is tried first, and those that look alike only if it fails.
    gn_link *found = s->found + index * TRIES;
    for (int i = nearest == GN_NONE ? list.count : -1;
         i < list.count && found->strength < EXPECTED_COVERAGE; i++) {
        if (i >= 0 && list.frames[i] == nearest)
            continue;
        const gn_link link = try_link(map, frame, i < 0 ? nearest : list.frames[i]);
        if (link.strength && is_credible(s, &link))
            *found = link;
    }
    gn_advance(map->monitor, &s->progress, 1);
    return gn_proceed(map->monitor, err);
}

bool gn_find_loops(const gn_map *map, int model, const gn_signature *signatures, GArray *loops,
                   gn_error *err)
{
    search s = {map, signatures, model, gn_zalloc(map->frame_count, sizeof *s.odometer, err)};
    if (!s.odometer)
        return false;
    for (int i = 0, last = GN_NONE; i < map->frame_count; i++) {
        if (!gn_is_key_of(map, i, model))
            continue;
        // A joint is as uncertain as a path of some depths.
        if (last != GN_NONE)
            s.odometer[i] = s.odometer[last] +
                            distance(map->frames[i].view.camera.position,
                                     map->frames[last].view.camera.position) +
                            (map->frames[i].parent != last && map->frames[last].parent != i
                                 ? 4 * map->frames[i].depth
                                 : 0);
        last = i;
    }
    const bool ok = collect(&s, link_within_model, loops, err);
    free(s.odometer);
    return ok;
}
