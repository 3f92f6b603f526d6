// Finds the level at which each colour clips. What the file declares is only a hint.
#include <math.h>

#include "raw/patches.h"
#include "raw/piles.h"

// A pile under this share of the declared range needs more evidence.
#define NEAR_WHITE 0.7

enum { FEWEST_CODES = 200 }; // From black to white.

typedef struct color {
    gn_census census;
    gn_pile spike, hump;
    gn_pile clipped; // The one of those that is clipping, if any.
} color;

typedef struct search {
    gn_raw *raw;
    color colors[GN_RAW_MAX_CHANNELS];
    int count;
    GArray *patches; // Taken when first needed.
} search;

static double share_of_range(const gn_census *c, double code)
{
    return (code - c->black) / (c->declared - c->black);
}

// Codes this close count as the same level.
static double leeway(const gn_census *c)
{
    return fmax(2, (c->declared - c->black) / 256);
}

// The lowest code with all its bits set that is not below `code`.
static int full_scale(int code)
{
    return (1 << g_bit_storage((unsigned)code)) - 1;
}

// A frame with no codes well below its top ones gives no evidence of clipping.
static bool is_flat(const search *s)
{
    for (const color *c = s->colors; c < s->colors + s->count; c++)
        if (gn_census_count(&c->census, 0, c->census.top - 4 * leeway(&c->census)) >=
            c->census.enough)
            return false;
    return true;
}

// Colours may clip at different levels, but not far apart.
static bool is_outshone(const search *s, const gn_census *census, int code)
{
    const double limit = census->black + 1.2 * (code - census->black);
    for (const color *c = s->colors; c < s->colors + s->count; c++)
        if (gn_census_count(&c->census, limit, GN_CODES) >= 4 * c->census.enough)
            return true;
    return false;
}

// Whether a sensor may well clip at a code: near the declared white, or else near the end of 10, 12
// or 14 bits if what is declared is only the end of the 16 that hold them.
static bool is_likely_white(const gn_census *c, int code)
{
    const int end = full_scale(code);
    return share_of_range(c, code) >= NEAR_WHITE ||
           (c->declared == UINT16_MAX && c->kind->step == 1 && code >= 0.78 * end &&
            (end == 1023 || end == 4095 || end == 16383));
}

static bool spike_is_clipping(const search *s, const color *c)
{
    const gn_census *census = &c->census;
    const int code = c->spike.foot;
    if (fabs(code - census->declared) <= leeway(census))
        return true;
    if (is_flat(s))
        return code > census->declared && code == full_scale(code);
    if (share_of_range(census, code) >= NEAR_WHITE)
        return true;
    return code - census->black >= FEWEST_CODES && !is_outshone(s, census, code) &&
           (code == full_scale(code) || is_likely_white(census, code) ||
            gn_census_leads_up_to(census, code));
}

static bool is_level_with(const color *c, const gn_pile *pile)
{
    return c->hump.count &&
           abs(c->hump.centre - pile->centre) <= (pile->centre - c->census.black) / 100;
}

// Before white balance, no light is equally strong in every colour.
static bool all_colors_agree(const search *s, const gn_pile *hump)
{
    for (const color *c = s->colors; c < s->colors + s->count; c++)
        if (!is_level_with(c, hump))
            return false;
    return s->count > 1;
}

// The standard deviation, in codes, that light would have at `level` codes above black. Texture
// inflates what the patches show, so a hump that is too low for clipping has a say too.
static double noise_at(search *s, const gn_census *census, double level)
{
    if (!s->patches)
        s->patches = gn_patches_take(s->raw);
    double noise = gn_patches_noise_at(s->patches, level * census->kind->step) / census->kind->step;
    for (const color *c = s->colors; c < s->colors + s->count; c++) {
        const double own = c->hump.centre - c->census.black;
        if (c->hump.count && own > 0 && own < 0.8 * level)
            noise = fmin(noise, c->hump.spread * sqrt(level / own));
    }
    return noise;
}

// Tells clipping that noise or compression has smeared from an evenly lit surface.
static bool hump_is_clipping(search *s, const color *c)
{
    const gn_census *census = &c->census;
    const gn_pile *hump = &c->hump;
    const double level = hump->centre - census->black, share = share_of_range(census, hump->centre);
    const bool is_likely = is_likely_white(census, hump->centre),
               is_reached = gn_census_leads_up_to(census, hump->foot);
    if (hump->count < 2 * c->clipped.count || level < FEWEST_CODES || hump->spread > level / 50 ||
        !(is_likely || is_reached) || is_outshone(s, census, hump->centre))
        return false;
    if (!c->clipped.count && fabs(hump->centre - census->declared) <= leeway(census))
        return true;

    // A frame that is blown from edge to edge has no other noise to go by, but no sensor holds the
    // 160,000 electrons that would make light this quiet.
    const bool is_at_top = share > 0.9 && share < 1.05;
    if (is_at_top && hump->spread >= 1 && hump->spread < level / 400 && all_colors_agree(s, hump))
        return true;

    const double noise = noise_at(s, census, level);
    if (hump->spread < noise / 2 && hump->spread < level / (is_likely && is_reached ? 100 : 200))
        return true; // Light is never so quiet.
    const bool is_like_light = hump->spread > 0.8 * noise && hump->spread < 1.25 * noise;
    const double foot = (hump->foot - census->black) * census->kind->step;
    return is_likely &&
           ((is_reached && all_colors_agree(s, hump) && (share > 0.9 || !is_like_light)) ||
            gn_patches_variation_beside(s->patches, census->kind->color, foot) > 0.25);
}

static void find_clipping(search *s)
{
    color *const end = s->colors + s->count;
    for (color *c = s->colors; c < end; c++) {
        c->spike = gn_find_spike(&c->census);
        if (c->spike.count && spike_is_clipping(s, c))
            c->clipped = c->spike;
        c->hump =
            gn_find_hump(&c->census, c->clipped.count ? c->spike.foot - 1 : c->census.end - 1);
    }
    for (color *c = s->colors; c < end; c++)
        if (c->hump.count && hump_is_clipping(s, c))
            c->clipped = c->hump;
    // A colour that ends where another clips is clipped there too.
    for (color *c = s->colors; c < end; c++)
        for (const color *other = s->colors; other < end && !c->clipped.count; other++) {
            const gn_pile *pile = &other->clipped;
            if (pile->count && c->census.top >= pile->foot &&
                c->census.top <= pile->centre + 5 * pile->spread)
                c->clipped = *pile;
        }
}

static bool runs_past(const gn_census *c, double code)
{
    return gn_census_count(c, code + leeway(c), c->end) >= c->enough;
}

// Whether the data shows that the declared white is not this sensor's, in any colour.
static bool refutes_declared(const search *s)
{
    for (const color *c = s->colors; c < s->colors + s->count; c++)
        if (c->clipped.count ? share_of_range(&c->census, c->clipped.foot) < NEAR_WHITE ||
                                   c->clipped.foot > c->census.declared + leeway(&c->census)
                             : runs_past(&c->census, c->census.declared))
            return true;
    return false;
}

typedef struct white {
    double code;
    gn_white_source source;
} white;

// For a colour that does not clip, in a file whose white is wrong: the level at which another does,
// or else the end of the bits in use.
static white borrow_white(const search *s, const gn_census *census)
{
    int top = 0, foot = 0;
    for (const color *c = s->colors; c < s->colors + s->count; c++) {
        top = MAX(top, c->census.top);
        foot = MAX(foot, c->clipped.count ? c->clipped.foot : 0);
    }
    if (foot > census->black && !runs_past(census, foot))
        return (white){foot, GN_WHITE_PLATEAU};
    return (white){fmax(full_scale(top), census->black + 1), GN_WHITE_GUESS};
}

static white white_of(const search *s, const color *c)
{
    const gn_census *census = &c->census;
    const gn_white_source stated = s->raw->report.white_source;
    if (!c->clipped.count)
        return refutes_declared(s) ? borrow_white(s, census) : (white){census->declared, stated};
    const double excess = c->clipped.foot - census->declared;
    return excess >= 0 && excess <= leeway(census) && stated == GN_WHITE_DECLARED
               ? (white){census->declared, stated}
               : (white){c->clipped.foot, GN_WHITE_PLATEAU};
}

// If the two greens clip at different levels, the lower is the channel's white.
static void set_whites(const search *s)
{
    gn_raw_report *report = &s->raw->report;
    bool has[GN_WHITE_GUESS + 1] = {0}, is_set[GN_RAW_MAX_CHANNELS] = {0};
    for (const color *c = s->colors; c < s->colors + s->count; c++) {
        const gn_site_kind *kind = c->census.kind;
        gn_raw_channel *channel = &report->channels[kind->channel];
        const white w = white_of(s, c);
        const double half = s->raw->mosaic.p.is_float ? 0.5 : 0; // A float's code is rounded.
        const double level = w.code == c->census.declared ? channel->declared_white
                                                          : gn_value_of(kind, w.code - half);
        channel->white = is_set[kind->channel] ? fmin(channel->white, level) : level;
        is_set[kind->channel] = has[w.source] = true;
    }
    report->white_source = has[GN_WHITE_PLATEAU] ? GN_WHITE_PLATEAU
                           : has[GN_WHITE_GUESS] ? GN_WHITE_GUESS
                                                 : GN_WHITE_DECLARED;
}

bool gn_raw_find_white(gn_raw *raw, gn_error *err)
{
    search s = {raw};
    bool ok = true;
    for (int i = 0; ok && i < GN_RAW_MAX_CHANNELS; i++) {
        ok = gn_census_take(&s.colors[s.count].census, raw, i, err);
        s.count += s.colors[s.count].census.under != NULL;
    }
    if (ok) {
        find_clipping(&s);
        set_whites(&s);
    }
    for (int i = 0; i < s.count; i++)
        free(s.colors[i].census.under);
    g_clear_pointer(&s.patches, g_array_unref);
    return ok;
}
