#include "motion.h"

static const vec x_axis = {1, 0, 0}, y_axis = {0, 1, 0}, z_axis = {0, 0, 1};

static dice dice_of(const walk *w, const char *purpose)
{
    return dice_for(w->plan->seed, purpose, w->index);
}

double walk_swing(const walk *w, const char *purpose, double period, double time)
{
    dice d = dice_of(w, purpose);
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        const double phase = between(&d, 0, 2 * M_PI);
        sum += sin(phase + 2 * M_PI * time / (period * between(&d, 0.5, 1.6)));
    }
    return sum / 3;
}

static double ramp(double x, double from, double to)
{
    return CLAMP((x - from) / (to - from), 0, 1);
}

// A pausing walk stops for the last third of each spell, and turns about in every other stop.
#define SPELL 11.0

static double time_walked(double time)
{
    const double spells = floor(time / SPELL);
    return spells + ramp(time / SPELL - spells, 0, 0.67);
}

static double turn_on_the_spot(const walk *w, double time)
{
    if (w->plan->route == ROUTE_SPOT)
        return 0.4 * time + walk_swing(w, "turn", 9, time);
    if (w->plan->pace != PACE_PAUSING)
        return 0;
    return M_PI * (1 - cos(M_PI * ramp(fmod(time / SPELL, 2), 0.68, 0.99)));
}

static double duration(const walk *w)
{
    return MAX(plan_frames(w->plan, w->index), 1) / w->plan->rate;
}

// From 0 to 1.
static double progress(const walk *w, double time)
{
    if (w->plan->pace == PACE_PAUSING)
        return time_walked(time) / time_walked(duration(w));
    if (w->plan->pace == PACE_STEADY)
        return time / duration(w);
    // Each third of the time is half a pause, then a stroll, then a sprint.
    const double third = floor(3 * time / duration(w)), t = 3 * time / duration(w) - third;
    return (third + 0.3 * ramp(t, 0.5, 0.8) + 0.7 * ramp(t, 0.8, 1)) / 3;
}

static bool after_cut(const walk *w, double time)
{
    return w->plan->story == STORY_CUT && time > 0.55 * duration(w) + 1e-3;
}

static bool walks_back(const walk *w)
{
    return w->plan->story == STORY_TWICE && w->index == 1;
}

static double distance_at(const walk *w, double time)
{
    const double share = (double)plan_frames(w->plan, w->index) / plan_frames(w->plan, 0);
    const double walked = progress(w, time) * share * w->route->length;
    if (walks_back(w))
        return 0.9 * w->route->length - walked;
    return walked + (after_cut(w, time) ? MIN(w->route->side, 7) : 0);
}

// How far right of the middle the camera is. A line is exactly straight.
static double lane_at(const walk *w, double distance)
{
    if (w->plan->route == ROUTE_LINE)
        return 0.25 * w->index;
    return 0.1 * w->route->side * walk_swing(w, "lane", 5 * w->route->side, distance);
}

// On the floor below the camera, facing as the operator does.
static axes stance(const walk *w, double time)
{
    const double distance = distance_at(w, time);
    const axes ahead = route_at(w->route, distance, lane_at(w, distance));
    return turned(ahead, y_axis, turn_on_the_spot(w, time) + (walks_back(w) ? M_PI : 0));
}

axes walk_camera(const walk *w, double time)
{
    const plan *p = w->plan;
    const double sway = p->sway * DEGREE, distance = distance_at(w, time);
    // A sway moves the camera too, with the steps.
    const double reach = p->route == ROUTE_SPOT ? 0 : 0.3 * MIN(sway, 0.1);
    const vec bob = {reach * walk_swing(w, "shift", 1.5, distance),
                     reach * walk_swing(w, "bob", 0.7, distance) - p->height, 0};
    axes f = moved(stance(w, time), bob);
    f = turned(f, x_axis, sway * walk_swing(w, "pitch", 2.5, time));
    f = turned(f, z_axis, sway * walk_swing(w, "roll", 2.5, time));
    f = turned(f, y_axis, 2 * sway * walk_swing(w, "yaw", 5, time));
    dice d = dice_of(w, after_cut(w, time) ? "new grip" : "grip");
    const double lean = between(&d, 0, 2 * M_PI);
    f = turned(f, (vec){cos(lean), 0, sin(lean)}, p->tilt * DEGREE);
    return turned(f, y_axis, between(&d, 0, 2 * M_PI));
}

// `stride` is the phase of the legs.
static void add_person(GArray *panels, axes feet, dice d, double stride)
{
    const double tall = between(&d, 0.9, 1.05), hip = -0.9 * tall, neck = -1.48 * tall;
    const material coat = material_natural(&d, TEXTURE_PATCHES, between(&d, 60, 150), 0.9, 0.003);
    const material trousers = material_natural(&d, TEXTURE_BLOTS, 60, 0.6, 0.002);
    const material head = material_natural(&d, TEXTURE_BLOTS, 120, 0.6, 0.001);
    add_box(panels, &feet, (vec){-0.19, neck, -0.11}, (vec){0.19, hip, 0.11}, &coat);
    add_box(panels, &feet, (vec){-0.08, neck - 0.24, -0.09}, (vec){0.08, neck, 0.1}, &head);
    for (int side = -1; side <= 1; side += 2) {
        const double swing = 0.35 * side * sin(stride);
        const axes leg = turned(moved(feet, (vec){0.1 * side, hip, 0}), x_axis, swing);
        const axes arm = turned(moved(feet, (vec){0.24 * side, neck, 0}), x_axis, -swing);
        add_box(panels, &leg, (vec){-0.075, 0, -0.08}, (vec){0.075, -hip, 0.08}, &trousers);
        add_box(panels, &arm, (vec){-0.045, 0.02, -0.05}, (vec){0.045, 0.62, 0.05}, &coat);
    }
}

static void add_operator(const walk *w, double time, GArray *panels)
{
    const vec slack = {0.05 * walk_swing(w, "arm", 3, time), 0,
                       0.05 * walk_swing(w, "reach", 4, time) - 0.55};
    const axes feet =
        turned(moved(stance(w, time), slack), y_axis, 0.15 * walk_swing(w, "twist", 3, time));
    dice d = dice_of(w, "clothes");
    add_person(panels, feet, d, 4.5 * distance_at(w, time));

    axes stick = {.origin = walk_camera(w, time).origin};
    const vec to_hand = sub(point_out(&feet, (vec){0.15, -1.05, 0.15}), stick.origin);
    stick.y = unit(to_hand);
    stick.z = unit(cross(feet.x, stick.y));
    stick.x = cross(stick.y, stick.z);
    const material carbon = material_natural(&d, TEXTURE_BLOTS, 40, 0.5, 0.001);
    add_box(panels, &stick, (vec){-0.012, 0.12, -0.012}, (vec){0.012, norm(to_hand), 0.012},
            &carbon);
}

// Each one comes level with the camera at a time of their own, and keeps their own pace.
static void add_passers(const walk *w, double time, GArray *panels)
{
    const int count = (int)lround(w->plan->passers * MAX(w->route->length, 20) / 100);
    for (int i = 0; i < count; i++) {
        dice d = dice_for(w->plan->seed, "passer", 2 * i + w->index);
        const double meeting = between(&d, 0, duration(w)), way = chance(&d, 0.6) ? -1 : 1;
        if (fabs(time - meeting) > 40)
            continue;
        const double at = distance_at(w, meeting) + way * between(&d, 0.6, 1.5) * (time - meeting);
        const double aside = lane_at(w, at) - way * MAX(0.65, w->route->side * between(&d, 0, 0.2));
        const axes feet = turned(route_at(w->route, at, aside), y_axis, way < 0 ? M_PI : 0);
        add_person(panels, feet, d, 4.5 * at);
    }
}

void walk_people(const walk *w, double time, GArray *panels)
{
    const size_t first = panels->len;
    if (w->plan->carrier)
        add_operator(w, time, panels);
    add_passers(w, time, panels);
    for (size_t i = first; i < panels->len; i++)
        g_array_index(panels, panel, i).moves = true;
}
