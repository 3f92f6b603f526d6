#include "route.h"

enum { MARGIN = 3 }; // Squares before the start of an open route, and beyond its end.

static void go(route *r, int dx, int dz, int count)
{
    for (int i = 0; i < count; i++) {
        square s = g_array_index(r->squares, square, r->squares->len - 1);
        s.x += dx;
        s.z += dz;
        g_array_append_val(r->squares, s);
    }
}

static void lay_ring(route *r, int across, int along)
{
    go(r, 0, 1, along);
    go(r, 1, 0, across);
    go(r, 0, -1, along);
    go(r, -1, 0, across - 1);
    r->closed = true;
}

// The squares stretch so that the laps come out whole. A walk too short for that is lengthened.
static void lay_loop(route *r, dice *d, double narrowest, bool several)
{
    const int laps = !several ? 1 : r->length > 24 * r->side ? 3 : 2;
    const int half = MAX(4, (int)lround(r->length / laps / r->side / 2));
    const int across = MAX(2, (int)(half * between(d, 0.3, 0.5)));
    r->side = MAX(r->length / laps / (2 * half), narrowest);
    r->length = r->side * laps * 2 * half;
    lay_ring(r, across, half - across);
}

// It never turns back, so it never meets itself.
static void lay_open(route *r, dice *d, bool winding)
{
    const int count = (int)(r->length / r->side) + 2 * MARGIN + 3;
    const int longest = r->side > 5 ? 2 : 4;
    go(r, 0, 1, winding ? MARGIN + 1 + one_of(d, longest) : count);
    while ((int)r->squares->len < count) {
        go(r, chance(d, 0.5) ? 1 : -1, 0, 2 + one_of(d, longest));
        go(r, 0, 1, 3 + one_of(d, longest));
    }
}

void route_lay(route *r, const plan *p, int index)
{
    dice d = dice_for(p->seed, "layout", index);
    const bool street = p->place == PLACE_STREET;
    const double apart = index * (1000 + 2 * p->length);
    *r = (route){.grid = upright((vec){apart, 0, -apart}, between(&d, -0.7, 0.7)),
                 .squares = g_array_new(false, true, sizeof(square)),
                 .length = p->length * plan_frames(p, 0) / p->frames};
    r->side = street ? between(&d, 10, 15) : between(&d, 2.3, 3.1);
    g_array_set_size(r->squares, 1);
    if (p->place == PLACE_ROOM)
        lay_ring(r, 2, 2);
    else if (p->route == ROUTE_LOOP || p->route == ROUTE_LAPS)
        lay_loop(r, &d, street ? 4.5 : 2, p->route == ROUTE_LAPS);
    else
        lay_open(r, &d, p->route != ROUTE_LINE);
}

void route_clear(route *r)
{
    g_clear_pointer(&r->squares, g_array_unref);
}

static vec centre(const route *r, int index)
{
    const int count = (int)r->squares->len;
    const int i = r->closed ? (index % count + count) % count : CLAMP(index + MARGIN, 0, count - 1);
    const square s = g_array_index(r->squares, square, i);
    const int beyond = r->closed ? 0 : index + MARGIN - i;
    return point_out(&r->grid, (vec){s.x * r->side, 0, (s.z + beyond) * r->side});
}

// A quadratic B-spline on the squares' centres.
axes route_at(const route *r, double distance, double aside)
{
    const int i = (int)lround(distance / r->side);
    const double t = distance / r->side - i + 0.5;
    const vec middle = centre(r, i);
    const vec in = sub(middle, centre(r, i - 1)), out = sub(centre(r, i + 1), middle);
    const vec at = add(middle, sub(times(out, t * t / 2), times(in, (1 - t) * (1 - t) / 2)));
    const vec along = add(times(in, 1 - t), times(out, t));
    return moved(upright(at, atan2(along.x, along.z)), (vec){aside, 0, 0});
}
