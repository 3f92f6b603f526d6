#include "raw/piles.h"

#include <math.h>

#include "base/memory.h"
#include "base/sort.h"

// Hot pixels may lie above a pile. A search passes over few of them at first, and then over many.
static const double hot_shares[] = {1e-5, 1e-3};

double gn_census_count(const gn_census *c, double first, double last)
{
    const int from = (int)CLAMP(ceil(first), 0, c->end);
    return c->under[(int)CLAMP(floor(last) + 1, from, c->end)] - c->under[from];
}

// The highest code up to `last` once `dropped` photosites are left out.
static int code_below(const gn_census *c, int last, double dropped)
{
    int low = 0;
    for (int high = last; low < high;) {
        const int middle = (low + high + 1) / 2;
        if (gn_census_count(c, middle, last) > dropped)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

// The next lower code that occurs, or -1. Curves and digital gain leave many unused.
static int next_below(const gn_census *c, int code)
{
    return code > 0 && c->under[code] ? code_below(c, code - 1, 0) : -1;
}

static int top_of(const gn_census *c, int last, double hot_share)
{
    return code_below(c, last, fmax(4, floor(c->under[c->end] * hot_share)));
}

bool gn_census_take(gn_census *c, const gn_raw *raw, int color, gn_error *err)
{
    const gn_site_kind *const end = raw->kinds + raw->kind_count;
    *c = (gn_census){0};
    for (const gn_site_kind *kind = raw->kinds; kind < end; kind++)
        if (kind->color == color)
            c->kind = kind, c->end = MAX(c->end, (int)kind->codes->end);
    if (!c->kind)
        return true;
    if (!(c->under = gn_zalloc(c->end + 1, sizeof *c->under, err)))
        return false;
    for (const gn_site_kind *kind = raw->kinds; kind < end; kind++)
        for (uint32_t i = kind->codes->begin; kind->color == color && i < kind->codes->end; i++)
            c->under[i + 1] += (uint32_t)kind->codes->counts[i];
    for (int code = 0; code < c->end; code++)
        c->under[code + 1] += c->under[code];
    const gn_raw_channel *channel = &raw->report.channels[c->kind->channel];
    c->black = gn_code_of(c->kind, channel->black);
    c->declared = round(gn_code_of(c->kind, channel->declared_white));
    c->enough = fmax(32, c->under[c->end] / 1e4);
    c->highest = code_below(c, c->end - 1, 0);
    c->top = top_of(c, c->end - 1, hot_shares[0]);
    return true;
}

bool gn_census_leads_up_to(const gn_census *c, int code)
{
    const double width = (code - c->black) / 16;
    for (int i = 0; i < 4; i++)
        if (gn_census_count(c, code - (i + 1) * width, code - i * width - 1) < c->enough / 8)
            return false;
    return true;
}

static gn_pile spike_at(const gn_census *c, int code, double enough)
{
    const double count = gn_census_count(c, code, code), reach = (code - c->black) / 16;
    if (count < enough || count < 4 * gn_census_count(c, code + 1, c->end))
        return (gn_pile){0};
    for (int i = 0, next = code; i < 4; i++) {
        next = next_below(c, next);
        if (next >= code - reach && count < 3 * gn_census_count(c, next, next))
            return (gn_pile){0};
    }
    return (gn_pile){count, code, code, code};
}

gn_pile gn_find_spike(const gn_census *c)
{
    // A few photosites are enough where all bits are set.
    const bool is_full = c->top == c->highest && !(c->top & (c->top + 1));
    gn_pile spike = spike_at(c, c->top, is_full ? 4 : c->enough);
    if (!spike.count)
        spike = spike_at(c, top_of(c, c->end - 1, hot_shares[1]), c->enough);
    return spike;
}

// The distance between the codes that occur near `top`. A repaired photosite may lie off the curve,
// and the highest codes are sparse.
static int step_near(const gn_census *c, int top)
{
    float steps[32];
    size_t count = 0;
    for (int next; count < G_N_ELEMENTS(steps) && (next = next_below(c, top)) >= 0; top = next)
        steps[count++] = (float)(top - next);
    return count ? (int)gn_quantile(steps, count, 0.1) : GN_CODES;
}

// Like code_below(), with the photosites of a code spread evenly over its step.
static double level_below(const gn_census *c, int last, double dropped, int step)
{
    const int code = code_below(c, last, dropped);
    const double within = dropped - gn_census_count(c, code + 1, last);
    return code + step * (0.5 - within / fmax(gn_census_count(c, code, code), 1));
}

// Follows a hump down from its fullest window, which starts at `first`, to an eighth of its height.
static gn_pile measure_hump(const gn_census *c, int first, int width, int step, int top)
{
    const double peak = gn_census_count(c, first, first + width - 1) / width,
                 ground =
                     gn_census_count(c, first - 4 * width, first - 2 * width - 1) / (2 * width),
                 edge = ground + (peak - ground) / 8;
    const int stride = MAX(width / 4, step);
    int foot = first;
    while (foot > first - 2 * width && gn_census_count(c, foot - stride, foot - 1) > edge * stride)
        foot -= stride;
    while (foot < top && gn_census_count(c, foot, foot + step - 1) < edge * step / 2)
        foot++;
    const double count = gn_census_count(c, foot, top);
    const double spread =
        level_below(c, top, 0.16 * count, step) - level_below(c, top, count / 2, step);
    return (gn_pile){count, foot, code_below(c, top, count / 2), top, spread};
}

// Tries ever wider windows near the top, for one that holds much more than those below it.
static gn_pile hump_under(const gn_census *c, int top, double least)
{
    const int step = step_near(c, top);
    for (int width = 2 * step; width <= (top - c->black) / 12; width += MAX(width / 3, step)) {
        int first = top - width + 1;
        for (int at = first; at > top - 3 * width; at -= MAX(width / 8, 1))
            if (gn_census_count(c, at, at + width - 1) >
                gn_census_count(c, first, first + width - 1))
                first = at;
        const double count = gn_census_count(c, first, first + width - 1),
                     below = gn_census_count(c, first - 3 * width, first - width - 1) / 2;
        if (count >= least && count >= 2 * below + 3 * sqrt(count))
            return measure_hump(c, first, width, step, top);
    }
    return (gn_pile){0};
}

gn_pile gn_find_hump(const gn_census *c, int last, double least)
{
    gn_pile hump = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(hot_shares) && !hump.count; i++)
        hump = hump_under(c, top_of(c, last, hot_shares[i]), least);
    return hump;
}
