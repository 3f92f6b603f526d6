// What is read off the photosites' own codes: black, clipping, headroom and the verdict.
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "raw/raw.h"

// Lamps and glints may fill this much of a frame that is underexposed.
enum { LAMP_PERCENT = 2 };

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
    if (params->white)
        raw->report.white_source = GN_WHITE_USER;
    return make_sites(raw, err) && survey(raw, err) &&
           (params->white || (gn_raw_find_white(raw, err) && make_sites(raw, err)));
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
                next[k] ? (gn_value_of(kind, next[k] - 1) - kind->black) / (white - kind->black)
                        : 0;
            if (own > level)
                level = own, brightest = k;
        }
        if (brightest < 0 ||
            (passed += raw->kinds[brightest].codes->counts[--next[brightest]]) > above)
            return fmin(level, 1);
    }
}

double gn_raw_mean_level(const gn_raw *raw, int channel)
{
    const double white = raw->report.channels[channel].white;
    double sum = 0, count = 0;
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++)
        for (uint32_t code = kind->codes->begin;
             kind->channel == channel && code < kind->codes->end; code++) {
            const double level = (gn_value_of(kind, code) - kind->black) / (white - kind->black);
            sum += CLAMP(level, 0, 1) * (double)kind->codes->counts[code];
            count += (double)kind->codes->counts[code];
        }
    return sum / count;
}

// The stops from a percentile of a channel up to white.
static double stops_below_white(const gn_raw *raw, int channel, double percentile)
{
    uint64_t count = 0;
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++)
        count += kind->channel == channel ? count_all(kind->codes) : 0;
    const uint64_t rank = (uint64_t)((double)(count - 1) * (CLAMP(percentile, 0, 100) / 100));
    return fmin(log2(1 / level_below(raw, channel, count - 1 - rank)), GN_RAW_STOPS);
}

static double stops_of_brightest(const gn_raw *raw, double percentile)
{
    double least = GN_RAW_STOPS;
    for (int c = 0; c < (int)raw->mosaic.p.colors; c++)
        least = fmin(least, stops_below_white(raw, c, percentile));
    return least;
}

static void judge_channel(const gn_raw *raw, int c, double percentile, gn_raw_channel *channel)
{
    uint64_t count = 0, clipped = 0, black = 0;
    for (const gn_site_kind *kind = raw->kinds; kind < raw->kinds + raw->kind_count; kind++)
        if (kind->channel == c) {
            count += count_all(kind->codes);
            clipped +=
                count_between(kind->codes, gn_code_of(kind, channel->white) - 1e-6, GN_CODES);
            black += count_between(kind->codes, 0, gn_code_of(kind, kind->black));
        }
    channel->clipped_share = (double)clipped / (double)count;
    channel->black_share = (double)black / (double)count;
    channel->headroom = stops_below_white(raw, c, percentile);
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
    report->midtone = stops_of_brightest(raw, 50);
    const bool is_dark = report->headroom > rules->max_headroom ||
                         stops_of_brightest(raw, 100 - LAMP_PERCENT) > rules->max_headroom + 1;
    report->verdict = report->clipped_share > rules->max_clipped / 100 ? GN_VERDICT_OVEREXPOSED
                      : is_dark                                        ? GN_VERDICT_UNDEREXPOSED
                                                                       : GN_VERDICT_OK;
}
