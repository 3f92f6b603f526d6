#include "flat.h"

// How far one can go in a direction, up to `most`.
static double free_way(const GArray *panels, vec from, vec direction, double most)
{
    for (size_t i = 0; i < panels->len; i++) {
        const panel *p = &g_array_index(panels, panel, i);
        const vec normal = cross(p->right, p->down);
        const double way = dot(sub(p->corner, from), normal) / dot(direction, normal);
        const vec hit = sub(add(from, times(direction, way)), p->corner);
        const double u = dot(hit, p->right) / dot(p->right, p->right);
        const double v = dot(hit, p->down) / dot(p->down, p->down);
        if (way > 0 && way < most && u >= 0 && u <= 1 && v >= 0 && v <= 1)
            most = way;
    }
    return most;
}

static vec advanced(const GArray *panels, vec from, vec direction, double share, double most)
{
    return add(from, times(direction, share * free_way(panels, from, direction, most)));
}

// A zoom goes from the field of view to that share of it, in even steps of the focal length's
// logarithm.
static lens lens_of(const plan *p, int number)
{
    const double zoom = pow(p->zoom, number / MAX(p->flats - 1.0, 1));
    const double edge = p->flat_width / 2.0, barrel = p->barrel / 100 / zoom;
    return (lens){.focal = zoom * edge * (1 + barrel) / tan(p->fov * DEGREE / 2),
                  .barrel = barrel / (edge * edge)};
}

static axes facing_nearest_wall(const GArray *panels, vec from)
{
    axes best = upright(from, 0);
    for (int i = 1; i < 72; i++) {
        const axes f = upright(from, i * 5 * DEGREE);
        if (free_way(panels, from, f.z, 50) < free_way(panels, from, best.z, 50))
            best = f;
    }
    return best;
}

// Each frame is a fifth nearer to the wall, until it shows half a metre of it, which is too little
// for the panoramas to know. Then each is a fifth of that farther along.
static snap video_frame(const walk *w, const GArray *panels, int number, double time)
{
    const plan *p = w->plan;
    dice d = dice_for(p->seed, "video", number);
    axes f = facing_nearest_wall(panels, walk_camera(w, time).origin);
    const double way = free_way(panels, f.origin, f.z, 50), width = 0.5;
    const double nearest = width / 2 / tan(p->fov * DEGREE / 2);
    const double steps = MAX(log(nearest / way) / log(0.8), 0);
    f.origin = add(f.origin, times(f.z, way * (1 - pow(0.8, MIN(number, steps)))));
    f.origin = add(f.origin, times(f.x, MAX(number - steps, 0) * width / 5));
    f.origin = add(f.origin, times(f.y, between(&d, -0.03, 0.03)));
    f = turned(f, (vec){0, 1, 0}, between(&d, 10, 16) * DEGREE);
    f = turned(f, (vec){1, 0, 0}, between(&d, -8, -2) * DEGREE);
    return (snap){"video", f, lens_of(p, number), p->flat_width, p->flat_width * 3 / 8 * 2};
}

snap snap_at(const walk *w, const GArray *panels, int number, double time)
{
    const plan *p = w->plan;
    if (p->flat_video)
        return video_frame(w, panels, number, time);
    dice d = dice_for(p->seed, "snap", number);
    const bool close = number % 4 == 1, above = number % 4 == 3, portrait = chance(&d, 0.25);
    const vec start = walk_camera(w, time).origin;
    axes f = upright(advanced(panels, start, upright(start, between(&d, 0, 2 * M_PI)).z, 0.3, 4),
                     between(&d, 0, 2 * M_PI));
    f.origin = above ? advanced(panels, f.origin, (vec){0, -1, 0}, 0.8, 6)
                     : advanced(panels, f.origin, (vec){0, 1, 0}, between(&d, 0, 0.4), 2);
    const double dip = above ? between(&d, 35, 90) : between(&d, -10, 25);
    f = turned(f, (vec){1, 0, 0}, -dip * DEGREE);
    f = turned(f, (vec){0, 0, 1}, between(&d, -5, 5) * DEGREE);
    if (close) // To half the distance, but no nearer than a metre.
        f.origin = add(f.origin, times(f.z, CLAMP(free_way(panels, f.origin, f.z, 8) - 1, 0,
                                                  free_way(panels, f.origin, f.z, 8) / 2)));
    const int shorter = p->flat_width * 3 / 8 * 2;
    return (snap){.kind = close   ? "close"
                          : above ? "above"
                                  : "level",
                  .camera = f,
                  .lens = lens_of(p, number),
                  .width = portrait ? shorter : p->flat_width,
                  .height = portrait ? p->flat_width : shorter};
}
