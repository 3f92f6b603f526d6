// Finds the level at which each colour clips. What the file declares is only a hint.
#include <math.h>

#include "raw/patches.h"
#include "raw/piles.h"

// A pile under this share of the declared range needs more evidence.
#define NEAR_WHITE 0.7

enum { FEWEST_CODES = 200 }; // From black to white.

// Noise takes many photosites to measure, but a highlight may be small.
enum { PATCH_SIDE = 16, SMALL_PATCH_SIDE = 6 };

typedef struct color {
    gn_census census;
    gn_pile spike, hump;
    gn_pile clipped; // The one of those that is clipping, if any.
} color;

typedef struct search {
    gn_raw *raw;
    color colors[GN_RAW_MAX_CHANNELS];
    int count;
    int ceiling;                     // See find_ceiling().
    GArray *patches, *small_patches; // Taken when first needed.
} search;

static double share_of_range(const gn_census *c, double code)
{
    return (code - c->black) / (c->declared - c->black);
}

// Codes this close to `code` count as the same level.
static double leeway(const gn_census *c, double code)
{
    return fmax(2, (code - c->black) / 256);
}

static bool is_declared(const gn_census *c, double code)
{
    return fabs(code - c->declared) <= leeway(c, c->declared);
}

// The lowest code with all its bits set that is not below `code`.
static int full_scale(int code)
{
    return (1 << g_bit_storage((unsigned)code)) - 1;
}

// A frame with no codes well below its top ones gives no evidence of clipping.
static bool is_flat(const search *s)
{
    for (const color *c = s->colors; c < s->colors + s->count; c++) {
        const gn_census *own = &c->census;
        if (gn_census_count(own, 0, own->top - 4 * leeway(own, own->top)) >= own->enough)
            return false;
    }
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

// Whether what is declared may be only the end of the 16 bits that hold the sensor's 10, 12 or 14.
static bool may_be_narrower(const gn_census *c, int code)
{
    const int end = full_scale(code);
    return c->declared == UINT16_MAX && c->kind->step == 1 &&
           (end == 1023 || end == 4095 || end == 16383);
}

// How far a code is on the way to where the sensor is expected to clip.
static double nearness(const gn_census *c, int code)
{
    return may_be_narrower(c, code) ? (code - c->black) / (full_scale(code) - c->black)
                                    : share_of_range(c, code);
}

static bool is_likely_white(const gn_census *c, int code)
{
    return nearness(c, code) >= NEAR_WHITE && code - c->black >= FEWEST_CODES;
}

static bool spike_is_clipping(const search *s, const color *c)
{
    const gn_census *census = &c->census;
    const int code = c->spike.foot;
    if (is_declared(census, code))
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
    const int own = c->hump.count ? c->hump.centre : c->census.top;
    return abs(own - pile->centre) <= (pile->centre - c->census.black) / 100;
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
        s->patches = gn_patches_take(s->raw, PATCH_SIDE);
    const gn_site_kind *kind = census->kind;
    double noise = gn_patches_noise_at(s->patches, kind->color, level * kind->step) / kind->step;
    for (const color *c = s->colors; c < s->colors + s->count; c++) {
        const double own = c->hump.centre - c->census.black;
        if (c->hump.count && own > 0 && own < 0.8 * level)
            noise = fmin(noise, c->hump.spread * sqrt(level / own));
    }
    return noise;
}

// Whether the other colours show that the light changes where this one stands still.
static bool ignores_light(search *s, const color *c, double noise)
{
    if (!s->small_patches)
        s->small_patches = gn_patches_take(s->raw, SMALL_PATCH_SIDE);
    const gn_census *census = &c->census;
    const double foot = (c->hump.foot - census->black) * census->kind->step,
                 scatter = fmax(c->hump.spread, noise) / (c->hump.centre - census->black);
    return gn_patches_variation_beside(s->small_patches, census->kind->color, foot) >
           0.008 + 2.2 * scatter;
}

// Tells clipping that noise or compression has smeared from an evenly lit surface.
static bool hump_is_clipping(search *s, const color *c)
{
    const gn_census *census = &c->census;
    const gn_pile *hump = &c->hump;
    const double level = hump->centre - census->black, share = nearness(census, hump->centre);
    const bool is_likely = is_likely_white(census, hump->centre),
               is_reached = gn_census_leads_up_to(census, hump->foot);
    if (hump->count < 2 * c->clipped.count || level < FEWEST_CODES || hump->spread > level / 50 ||
        !(is_likely || is_reached) || is_outshone(s, census, hump->centre))
        return false;
    if (!c->clipped.count && is_declared(census, hump->centre))
        return true;

    // A frame that is blown from edge to edge has no other noise to go by, but no sensor holds the
    // 160,000 electrons that would make light this quiet.
    const bool is_at_top = share > 0.9 && share < 1.05, is_quiet = hump->spread < level / 400,
               is_dithered = hump->spread >= 1;
    if (is_at_top && is_quiet && is_dithered && !may_be_narrower(census, hump->centre) &&
        all_colors_agree(s, hump))
        return true;
    const double noise = noise_at(s, census, level);
    if (noise == 0 && is_quiet &&
        (is_reached ? is_likely : is_dithered && hump->foot > census->declared))
        return true;

    if (hump->spread < (is_likely ? 0.65 : 0.5) * noise &&
        hump->spread < level / (is_likely && is_reached ? 100 : 200))
        return true; // Light is never so quiet.
    const bool is_like_light = hump->spread > 0.8 * noise && hump->spread < 1.25 * noise;
    return is_likely &&
           ((is_reached && all_colors_agree(s, hump) && (share > 0.9 || !is_like_light)) ||
            ignores_light(s, c, noise));
}

// A colour that ends where another clips is clipped there too. So is one whose own pile is the
// narrower of two at one level.
static bool shares_pile(const color *c, const gn_pile *pile)
{
    const gn_pile *own = &c->clipped;
    if (!pile->count)
        return false;
    return own->count
               ? own->foot > pile->foot && abs(own->centre - pile->centre) <= pile->spread
               : c->census.top >= pile->foot && c->census.top <= pile->centre + 5 * pile->spread;
}

// Where each column fills up at a level of its own, the highest columns are small piles on the
// flank of the real one.
static gn_pile find_hump(const color *c)
{
    const gn_census *census = &c->census;
    const int last = c->clipped.count ? c->spike.foot - 1 : census->end - 1;
    gn_pile hump = gn_find_hump(census, last, census->enough);
    while (hump.count) {
        const gn_pile wider = gn_find_hump(census, last, 2 * hump.count);
        if (wider.count <= hump.count || wider.spread > (wider.centre - census->black) / 150)
            break;
        hump = wider;
    }
    return hump;
}

static void find_clipping(search *s)
{
    color *const end = s->colors + s->count;
    for (color *c = s->colors; c < end; c++) {
        c->spike = gn_find_spike(&c->census);
        if (c->spike.count && spike_is_clipping(s, c))
            c->clipped = c->spike;
        c->hump = find_hump(c);
    }
    for (color *c = s->colors; c < end; c++)
        if (c->hump.count && hump_is_clipping(s, c))
            c->clipped = c->hump;
    for (color *c = s->colors; c < end; c++)
        for (const color *other = s->colors; other < end; other++)
            if (shares_pile(c, &other->clipped))
                c->clipped = other->clipped;
}

static double count_in_all(const search *s, double first, double last)
{
    double count = 0;
    for (const color *c = s->colors; c < s->colors + s->count; c++)
        count += gn_census_count(&c->census, first, last);
    return count;
}

// Whether the highest photosites meet at `code` as they would not by chance.
static bool meet_at(const search *s, const gn_census *c, int code)
{
    const double level = code - c->black, at = count_in_all(s, code, code),
                 near = count_in_all(s, code - level / 50, code),
                 further = count_in_all(s, code - level / 16, code) - near;
    const double witnesses = at + (code == full_scale(code));
    return (witnesses >= 2 && near - at <= (witnesses - 2) * level / 100) ||
           (near >= 10 && near < 4 * c->enough && further <= near / 4);
}

// Stuck photosites and glints are too few for a pile, but they too read the level at which the
// sensor clips. That counts only against a tag that is suspect: 16 bits of which the top ones are
// unused, or one that ends no bit depth and lies far below them. Returns the code, or 0.
static int find_ceiling(const search *s)
{
    const gn_census *c = &s->colors[0].census;
    for (const color *other = s->colors; other < s->colors + s->count; other++)
        c = other->census.highest > c->highest ? &other->census : c;
    const int code = c->highest;
    if (c->kind->step != 1 || code == UINT16_MAX || code - c->black < FEWEST_CODES ||
        code - c->black < NEAR_WHITE * (full_scale(code) - c->black))
        return 0;
    const bool is_too_high = may_be_narrower(c, code) && meet_at(s, c, code),
               is_too_low = share_of_range(c, code) > 1 / NEAR_WHITE &&
                            count_in_all(s, c->declared, code) < c->enough &&
                            c->declared < 0.95 * full_scale((int)c->declared);
    return is_too_high || is_too_low ? code : 0;
}

// By more than noise smears a clipped level.
static bool runs_past(const gn_census *c, double code)
{
    return gn_census_count(c, code + 4 * leeway(c, code), c->end) >= c->enough;
}

// Whether the data shows that the declared white is not this sensor's, in any colour.
static bool refutes_declared(const search *s)
{
    for (const color *c = s->colors; c < s->colors + s->count; c++)
        if (c->clipped.count ? share_of_range(&c->census, c->clipped.foot) < NEAR_WHITE ||
                                   (c->clipped.foot > c->census.declared &&
                                    !is_declared(&c->census, c->clipped.foot))
                             : runs_past(&c->census, c->census.declared))
            return true;
    return s->ceiling;
}

typedef struct white {
    double code;
    gn_white_source source;
} white;

// For a colour that does not clip, in a file whose white is wrong: the level at which another does,
// or else the ceiling or the end of the bits in use.
static white borrow_white(const search *s, const gn_census *census)
{
    int top = 0, foot = 0;
    for (const color *c = s->colors; c < s->colors + s->count; c++) {
        top = MAX(top, c->census.top);
        foot = MAX(foot, c->clipped.count ? c->clipped.foot : 0);
    }
    if (foot > census->black && !runs_past(census, foot))
        return (white){foot, GN_WHITE_PLATEAU};
    return (white){fmax(s->ceiling ? s->ceiling : full_scale(top), census->black + 1),
                   GN_WHITE_GUESS};
}

static white white_of(const search *s, const color *c)
{
    const gn_census *census = &c->census;
    const gn_white_source stated = s->raw->report.white_source;
    if (!c->clipped.count)
        return refutes_declared(s) ? borrow_white(s, census) : (white){census->declared, stated};
    return c->clipped.foot >= census->declared && is_declared(census, c->clipped.foot) &&
                   stated == GN_WHITE_DECLARED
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
        s.ceiling = find_ceiling(&s);
        set_whites(&s);
    }
    for (int i = 0; i < s.count; i++)
        free(s.colors[i].census.under);
    g_clear_pointer(&s.patches, g_array_unref);
    g_clear_pointer(&s.small_patches, g_array_unref);
    return ok;
}
