#include "poses/course.h"

#define MIN_ODDS 2.3 // Of a location among repeats, as a logarithm.

// In seconds, or else in frames.
static double time_between(const gn_map *map, int a, int b)
{
    const double time = map->frames[b].moment.time - map->frames[a].moment.time;
    return isnan(time) ? abs(b - a) : MAX(fabs(time), 1e-3);
}

bool gn_is_short_step(const gn_map *map, int a, int b)
{
    return time_between(map, a, b) < 0.6;
}

void gn_course_add(const gn_map *map, gn_course *c, int frame)
{
    const camera *from = &map->frames[c->last].view.camera, *to = &map->frames[frame].view.camera;
    const double time = time_between(map, c->last, frame);
    const vec3 velocity = scaled(sub(to->position, from->position), 1 / time);
    const bool pauses = length(velocity) < 0.3 * c->peak_speed;
    *c = (gn_course){
        .last = frame,
        .velocity = velocity,
        .peak_speed = MAX((pauses ? 0.99 : 0.9) * c->peak_speed, length(velocity)),
        .peak_spin = MAX(0.7 * c->peak_spin, angle_between(from, to) / time),
        .peak_change =
            c->peak_speed ? MAX(0.6 * c->peak_change, distance(velocity, c->velocity)) : 0,
    };
}

gn_course gn_course_start(const gn_map *map, int from, int to)
{
    gn_course course = {.last = from};
    gn_course_add(map, &course, to);
    return course;
}

gn_course gn_course_up_to(const gn_map *map, int last, int step)
{
    enum { HISTORY = 16 };
    gn_course course = {.last = GN_NONE};
    for (int i = last - HISTORY * step; i != last + step; i += step) {
        if (i < 0 || i >= map->frame_count || map->frames[i].model != map->frames[last].model)
            continue;
        if (course.last == GN_NONE)
            course.last = i;
        else
            gn_course_add(map, &course, i);
    }
    return course;
}

gn_forecast gn_course_forecast(const gn_map *map, const gn_course *c, int frame)
{
    const gn_map_frame *last = &map->frames[c->last];
    const double time = time_between(map, c->last, frame);
    return (gn_forecast){
        .from = last->view.camera.position,
        .position = add(last->view.camera.position, scaled(c->velocity, time)),
        .radius = (0.2 * c->peak_speed + 0.3 * c->peak_change) * time + 0.01 * last->depth,
        .follows = true,
        .stride = c->peak_speed * time > 0.1 * last->depth ? c->peak_speed * time : 0,
    };
}

// A video's camera cannot leap or flip: where it seems to, there is a cut or a like place.
static bool is_continuous(const gn_map *map, const gn_course *c, int frame, const camera *pose)
{
    const gn_map_frame *last = &map->frames[c->last];
    const double time = time_between(map, c->last, frame);
    if (gn_is_short_step(map, c->last, frame) && map->frames[frame].distinct &&
        angle_between(&last->view.camera, pose) > 0.5 + 2 * c->peak_spin * time)
        return false;
    return isnan(last->moment.time) ||
           distance(pose->position, last->view.camera.position) <
               (2.5 * c->peak_speed + 0.7 * last->depth) * time + 0.05 * last->depth;
}

bool gn_course_allows(const gn_map *map, const gn_course *c, int frame, const gn_location *location)
{
    if (!location->matches ||
        (!gn_is_proven(location) && !is_continuous(map, c, frame, &location->camera)))
        return false;
    if (gn_is_among_repeats(map, frame, c->last, location))
        return location->coverage >= 0.03 && location->odds > MIN_ODDS &&
               (abs(frame - c->last) == 1 || gn_is_short_step(map, c->last, frame) ||
                gn_is_proven(location));
    return gn_is_firm(location);
}
