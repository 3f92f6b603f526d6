#include "poses/course.h"

// Among repeats, long steps that only the forecast vouches for may add up to this much guesswork: a
// few that surprise, or ten that do not.
#define MAX_GUESSWORK 2.0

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

void gn_course_add(const gn_map *map, gn_course *c, int frame, bool proven)
{
    const camera *from = &map->frames[c->last].view.camera, *to = &map->frames[frame].view.camera;
    const double time = time_between(map, c->last, frame);
    const vec3 velocity = scaled(sub(to->position, from->position), 1 / time);
    const gn_forecast forecast = gn_course_forecast(map, c, frame);
    *c = (gn_course){
        .last = frame,
        .velocity = velocity,
        .peak_speed = MAX(0.9 * c->peak_speed, length(velocity)),
        .peak_spin = MAX(0.7 * c->peak_spin, angle_between(from, to) / time),
        .peak_change =
            c->peak_speed ? MAX(0.6 * c->peak_change, distance(velocity, c->velocity)) : 0,
        .guesswork = proven ? 0 : c->guesswork + 0.2 + gn_surprise_of(&forecast, to->position),
    };
}

gn_course gn_course_start(const gn_map *map, int from, int to, bool proven)
{
    gn_course course = {.last = from, .guesswork = MAX_GUESSWORK};
    gn_course_add(map, &course, to, proven);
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
    };
}

// A video's camera cannot leap or flip: where it seems to, there is a cut or a like place. Between
// stills anything may happen, but among repeats only a steady course is believed.
bool gn_course_allows(const gn_map *map, const gn_course *c, int frame, const gn_location *location)
{
    const gn_map_frame *last = &map->frames[c->last];
    const double time = time_between(map, c->last, frame);
    const gn_forecast forecast = gn_course_forecast(map, c, frame);
    const double surprise = gn_surprise_of(&forecast, location->camera.position);
    const double repetition = MAX(last->repetition, location->repetition);
    const bool is_short = gn_is_short_step(map, c->last, frame);
    if (!is_short && repetition > 0.3)
        return abs(frame - c->last) == 1 && !location->doubt && c->guesswork < MAX_GUESSWORK &&
               surprise < 1.2;
    if (surprise > (location->doubt ? 1.5 : repetition > 0.2 ? 3 : INFINITY))
        return false;
    if (is_short && map->frames[frame].distinct &&
        angle_between(&last->view.camera, &location->camera) > 0.5 + 2 * c->peak_spin * time)
        return false;
    return isnan(last->moment.time) ||
           distance(location->camera.position, forecast.from) <
               (2.5 * c->peak_speed + 0.7 * last->depth) * time + 0.05 * last->depth;
}
