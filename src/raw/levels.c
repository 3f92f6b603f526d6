// What is read off the photosites' own codes: black and white, clipping and headroom.
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "raw/raw.h"

static double value_of(const gn_site_kind *kind, double code)
{
    return kind->origin + code * kind->step;
}

static double code_of(const gn_site_kind *kind, double value)
{
    return (value - kind->origin) / kind->step;
}

// Of the codes from `first` to `last`, which may lie outside those that exist.
static uint64_t count_between(const gn_word_totals *codes, double first, double last)
{
    uint64_t count = 0;
    const int64_t end = (int64_t)floor(CLAMP(last + 1, 0, codes->end));
    for (int64_t code = (int64_t)ceil(CLAMP(first, codes->begin, GN_CODES)); code < end; code++)
        count += codes->counts[code];
    return count;
}

static uint64_t count_all(const gn_word_totals *codes)
{
    return count_between(codes, 0, GN_CODES);
}

static bool make_sites(gn_raw *raw, gn_error *err)
{
    gn_mosaic_params *p = &raw->mosaic.p;
    float common = 0;
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++) {
        const double white = raw->report.channels[kind->channel].white;
        if (!isnormal((float)white - (float)kind->black) || white < kind->black ||
            white - kind->black > 1e30)
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "the white level %g is not above the black level %g", white,
                           kind->black);
        common = fmaxf(common, (float)white - (float)kind->black);
    }
    for (unsigned i = 0; i < p->period_x * p->period_y; i++) {
        const gn_site_kind *kind = &raw->kinds[MAX(raw->kind_at[i], 0)];
        const float black = (float)kind->black,
                    range = (float)raw->report.channels[kind->channel].white - black;
        raw->sites[i] = (gn_site){black, range, common / range,
                                  raw->kind_at[i] < 0 ? GN_NO_COLOR : (uint32_t)kind->channel};
    }
    p->unit = 1 / common;
    return gn_mosaic_set_sites(&raw->mosaic, raw->sites, err);
}

typedef struct surveying {
    const gn_raw *raw;
    gn_word_counts **counts; // For each worker, one for each kind.
} surveying;

static bool survey_band(void *context, size_t band, int worker, gn_error *err)
{
    const surveying *s = context;
    const gn_raw *raw = s->raw;
    const gn_mosaic_params *p = &raw->mosaic.p;
    if (!s->counts[worker] && !(s->counts[worker] = calloc(raw->kind_count, sizeof **s->counts)))
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    for (size_t y = band * GN_BAND_ROWS; y < MIN((band + 1) * GN_BAND_ROWS, p->height); y++)
        for (size_t x = 0; x < p->period_x; x++) {
            const int8_t kind = raw->kind_at[y % p->period_y * p->period_x + x];
            if (kind >= 0)
                raw->kernels->survey(&raw->mosaic, (int)y, x, &s->counts[worker][kind]);
        }
    return true;
}

static bool survey(gn_raw *raw, gn_error *err)
{
    for (gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++) {
        const double range = raw->report.channels[kind->channel].white - kind->black;
        kind->origin = raw->mosaic.p.is_float ? kind->black : 0;
        kind->step = raw->mosaic.p.is_float ? range / UINT16_MAX : 1;
        if (!(kind->codes = calloc(1, sizeof *kind->codes)))
            return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    }
    surveying s = {raw, g_new0(gn_word_counts *, raw->workers)};
    const bool ok =
        gn_parallel_for(raw->workers, gn_band_count(raw->mosaic.p.height), survey_band, &s, err);
    for (int w = 0; w < raw->workers; w++) {
        for (int k = 0; s.counts[w] && k < raw->kind_count; k++)
            GN_ISA_PICK(gn_count, raw->isa)
                ->drain_words(&s.counts[w][k], GN_CODES, raw->kinds[k].codes);
        free(s.counts[w]);
    }
    g_free(s.counts);
    return ok;
}

static uint64_t fullest_between(const gn_word_totals *codes, int first, int last)
{
    uint64_t fullest = 0;
    for (int code = MAX(first, 0); code <= last; code++)
        fullest = MAX(fullest, codes->counts[code]);
    return fullest;
}

// The upper end of some photosites' codes, where a sensor that clips leaves a pile.
typedef struct upper_end {
    const gn_word_totals *codes;
    double count, enough; // Photosites: the total, and the fewest that are significant.
    double white, range;  // As declared, in codes.
    int top;              // The highest code but for hot pixels, which may lie above a pile.
    int window;           // The codes over which a sharp pile spreads.
} upper_end;

static upper_end upper_end_of(const gn_raw *raw, const gn_site_kind *kind,
                              const gn_word_totals *codes)
{
    const gn_raw_channel *channel = &raw->report.channels[kind->channel];
    upper_end s = {codes, (double)count_all(codes), .top = (int)codes->end - 1};
    s.enough = fmax(32, s.count / 1e4);
    s.white = round(code_of(kind, channel->declared_white));
    s.range = s.white - code_of(kind, channel->black);
    s.window = (int)CLAMP(ceil(s.range / 256), 2, GN_CODES);
    const double hot = fmax(4, floor(s.count / 1e5));
    for (uint64_t above = 0; s.top > 0 && (double)(above += codes->counts[s.top]) <= hot;)
        s.top--;
    return s;
}

// The lowest code of the pile that `width` codes up to `last` hold, or -1 if they hold none.
static int foot_of_pile(const upper_end *s, int last, int width)
{
    const int first = MAX(last - width + 1, 0);
    const double pile = (double)count_between(s->codes, first, last),
                 below = (double)count_between(s->codes, first - 8 * width, first - 1) / 8;
    if (pile < s->enough || pile < 3 * below)
        return -1;
    const uint64_t peak = fullest_between(s->codes, first, last);
    int code = first;
    while (4 * s->codes->counts[code] < peak)
        code++;
    return code;
}

static int find_sharp_pile(const upper_end *s)
{
    if (s->top >= s->white || s->top < s->white - 0.3 * s->range)
        return -1;
    // If codes just below the top one are as full, it is the last step of a gradient and not a
    // pile.
    const uint64_t at_top = s->codes->counts[s->top];
    return (double)at_top >= 5 * s->enough &&
                   at_top >= 2 * fullest_between(s->codes, s->top - s->window + 1, s->top - 1)
               ? s->top
               : foot_of_pile(s, s->top, s->window);
}

// Lossy compression smears a pile, so that only its tail reaches white. A clipped scene has codes
// all the way up to the pile; an evenly lit surface may not.
static int find_smeared_pile(const upper_end *s)
{
    if (s->top < s->white)
        return -1;
    const int last = (int)s->white - 1, width = 8 * s->window;
    const int foot = foot_of_pile(s, last, width);
    if (foot < 0 ||
        count_between(s->codes, foot, last) < 4 * count_between(s->codes, last + 1, GN_CODES))
        return -1;
    for (int end = last - width; end >= last - 8 * width; end -= width)
        if ((double)count_between(s->codes, end - width + 1, end) < s->enough)
            return -1;
    return foot;
}

// A frame with no codes well below its top ones gives no evidence of clipping.
static bool is_flat(const gn_raw *raw)
{
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++) {
        const upper_end s = upper_end_of(raw, kind, kind->codes);
        if ((double)count_between(s.codes, 0, s.top - 4 * s.window) >= s.enough)
            return false;
    }
    return true;
}

// Adds up the kinds of a colour of the mosaic, and returns one of them.
static const gn_site_kind *pool_color(const gn_raw *raw, int color, gn_word_totals *pooled)
{
    const gn_site_kind *found = NULL;
    memset(pooled->counts, 0, pooled->end * sizeof *pooled->counts);
    pooled->end = 0;
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++) {
        if (kind->color != color)
            continue;
        for (uint32_t code = kind->codes->begin; code < kind->codes->end; code++)
            pooled->counts[code] += kind->codes->counts[code];
        pooled->end = MAX(pooled->end, kind->codes->end);
        found = kind;
    }
    return found;
}

// If the two greens clip at different levels, the lower is the channel's white.
static void lower_white(gn_raw *raw, const gn_site_kind *kind, int code)
{
    gn_raw_channel *channel = &raw->report.channels[kind->channel];
    const double half = raw->mosaic.p.is_float ? 0.5 : 0; // A float's code is rounded.
    channel->white = fmin(channel->white, value_of(kind, code - half));
    raw->report.white_source = GN_WHITE_PLATEAU;
}

// A smeared pile counts only if each of several colours has one: unclipped light is never that even
// in every colour.
static bool lower_whites_to_plateaus(gn_raw *raw, gn_error *err)
{
    g_autofree gn_word_totals *pooled = g_try_new0(gn_word_totals, 1);
    if (!pooled)
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    const bool flat = is_flat(raw);
    bool all_smeared = raw->mosaic.p.colors > 1;
    int smeared[GN_RAW_MAX_CHANNELS] = {0};
    for (int color = 0; color < GN_RAW_MAX_CHANNELS; color++) {
        const gn_site_kind *kind = pool_color(raw, color, pooled);
        if (!kind)
            continue;
        const upper_end s = upper_end_of(raw, kind, pooled);
        const int sharp = flat && s.top < s.white - s.window ? -1 : find_sharp_pile(&s);
        if (sharp >= 0)
            lower_white(raw, kind, sharp);
        all_smeared &= (smeared[color] = find_smeared_pile(&s)) >= 0;
    }
    for (int k = 0; all_smeared && k < raw->kind_count; k++)
        lower_white(raw, &raw->kinds[k], smeared[raw->kinds[k].color]);
    return true;
}

static double mean_black(const gn_raw *raw, int channel)
{
    double sum = 0, count = 0;
    for (unsigned i = 0; i < raw->mosaic.p.period_x * raw->mosaic.p.period_y; i++)
        if (raw->kind_at[i] >= 0 && raw->kinds[raw->kind_at[i]].channel == channel)
            sum += raw->kinds[raw->kind_at[i]].black, count++;
    return sum / count;
}

bool gn_raw_find_levels(gn_raw *raw, const gn_raw_params *params, gn_error *err)
{
    for (int k = 0; params->black && k < raw->kind_count; k++)
        raw->kinds[k].black = params->black[raw->kinds[k].channel];
    for (int c = 0; c < (int)raw->mosaic.p.colors; c++) {
        gn_raw_channel *channel = &raw->report.channels[c];
        channel->black = mean_black(raw, c);
        channel->white = params->white ? params->white[c] : channel->declared_white;
    }
    raw->report.white_source = params->white ? GN_WHITE_USER : GN_WHITE_DECLARED;
    return make_sites(raw, err) && survey(raw, err) &&
           (params->white || (lower_whites_to_plateaus(raw, err) && make_sites(raw, err)));
}

// The share of the range at which `above` photosites of a channel are brighter. Its kinds' codes
// are merged from the top down.
static double level_below(const gn_raw *raw, int channel, uint64_t above)
{
    const double white = raw->report.channels[channel].white;
    int next[GN_MAX_KINDS] = {0}; // One past each kind's code.
    for (int k = 0; k < raw->kind_count; k++)
        next[k] = raw->kinds[k].channel == channel ? (int)raw->kinds[k].codes->end : 0;
    for (uint64_t passed = 0;;) {
        int brightest = -1;
        double level = 0;
        for (int k = 0; k < raw->kind_count; k++) {
            const gn_site_kind *kind = &raw->kinds[k];
            const double own =
                next[k] ? (value_of(kind, next[k] - 1) - kind->black) / (white - kind->black) : 0;
            if (own > level)
                level = own, brightest = k;
        }
        if (brightest < 0 ||
            (passed += raw->kinds[brightest].codes->counts[--next[brightest]]) > above)
            return fmin(level, 1);
    }
}

static void judge_channel(const gn_raw *raw, int c, double percentile, gn_raw_channel *channel)
{
    uint64_t count = 0, clipped = 0, black = 0;
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++)
        if (kind->channel == c) {
            count += count_all(kind->codes);
            clipped += count_between(kind->codes, code_of(kind, channel->white) - 1e-6, GN_CODES);
            black += count_between(kind->codes, 0, code_of(kind, kind->black));
        }
    const uint64_t rank = (uint64_t)((double)(count - 1) * (CLAMP(percentile, 0, 100) / 100));
    channel->clipped_share = (double)clipped / (double)count;
    channel->black_share = (double)black / (double)count;
    channel->headroom = fmin(log2(1 / level_below(raw, c, count - 1 - rank)), GN_RAW_STOPS);
}

void gn_raw_judge(const gn_raw *raw, const gn_raw_rules *rules, gn_raw_report *report)
{
    report->clipped_share = 0;
    report->headroom = GN_RAW_STOPS;
    for (int c = 0; c < report->channel_count; c++) {
        gn_raw_channel *channel = &report->channels[c];
        if (c < (int)raw->mosaic.p.colors)
            judge_channel(raw, c, rules->highlight_percentile, channel);
        else
            *channel = report->channels[0];
        if (raw->mosaic.p.colors == 1)
            channel->name = "RGB"[c];
        report->clipped_share = fmax(report->clipped_share, channel->clipped_share);
        report->headroom = fmin(report->headroom, channel->headroom);
    }
    report->verdict = report->clipped_share > rules->max_clipped / 100 ? GN_VERDICT_OVEREXPOSED
                      : report->headroom > rules->max_headroom         ? GN_VERDICT_UNDEREXPOSED
                                                                       : GN_VERDICT_OK;
}
