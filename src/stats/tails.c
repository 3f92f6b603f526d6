#include "stats/tails.h"

#include <stdatomic.h>

#include "base/memory.h"

enum {
    LEAST_SAMPLES = 1 << 15,
    SAMPLES_PER_PILOT = 64,
    MAX_PILOT = 4096,
    MOST_KEPT = 6, // One sample in so many.
};

typedef struct search {
    gn_stats *stats;
    gn_sample_type type;
    gn_host_rows samples;
    size_t total;
    int workers;
    gn_extent body;

    char *kept;
    size_t capacity;
    gn_mutex lock;
    gn_tail_counts counts;
    atomic_size_t kept_count;
} search;

// The range of some packed samples, and the keys at two fractions of those that are finite.
static bool survey_all(const search *s, const void *data, size_t count, gn_interval fractions,
                       gn_survey *survey)
{
    g_autoptr(gn_sweeper) sweeper = gn_sweeper_take(s->stats, NULL);
    if (!sweeper)
        return false;
    gn_tally tally;
    gn_sweeper_start(sweeper, &tally, (gn_tally_params){s->type, .limits = true, .samples = count});
    tally.fractions = fractions; // However close they are.
    if (!gn_sweep_to_end(sweeper, &tally, (gn_host_rows){data, 1, count}, s->workers, NULL))
        return false;
    *survey = (gn_survey){
        count, tally.nonfinite, tally.extent, {tally.probes[0].prefix, tally.probes[1].prefix}};
    return true;
}

// A share of the pilot sample that is beyond the limit in all but one image of 30,000.
static double with_margin(double share, size_t pilot_size)
{
    return share + 4 * (sqrt(share * (double)pilot_size) + 1) / (double)pilot_size;
}

// Golden-ratio steps spread the pilot evenly, and do not alias with periodic patterns in the image.
static bool find_body(search *s, gn_interval fractions)
{
    const size_t pilot_size = MIN(s->total / SAMPLES_PER_PILOT, MAX_PILOT);
    const size_t size = gn_type_size(s->type);
    const double low = with_margin(fractions.low, pilot_size);
    const double high = with_margin(1 - fractions.high, pilot_size);
    const double room = 0.8 / MOST_KEPT - low - high;
    if (room < 0)
        return false;
    uint64_t pilot[MAX_PILOT];
    for (uint32_t i = 0, turn = 0; i < pilot_size; i++, turn += 0x9e3779b9) {
        const size_t index = turn * (uint64_t)s->total >> 32;
        const gn_walk walk = gn_walk_start(s->samples.columns, index, index + 1);
        memcpy((char *)pilot + i * size, gn_walk_place(&walk, &s->samples, size), size);
    }
    gn_survey survey;
    if (!survey_all(s, pilot, pilot_size, (gn_interval){low, 1 - high}, &survey))
        return false;
    s->body = survey.limits;
    return (double)survey.nonfinite <= room * (double)pilot_size;
}

static bool keep_tails(void *context, size_t index, G_GNUC_UNUSED int worker,
                       G_GNUC_UNUSED gn_error *err)
{
    search *s = context;
    const gn_scan_kernels *scan = GN_ISA_PICK(gn_scan, s->stats->device->isa);
    const size_t size = gn_type_size(s->type);
    gn_tail_counts counts = {0};
    uint64_t kept[2 * GN_BLOCK];
    size_t held = 0;
    for (gn_walk walk = gn_walk_tile(&s->samples, index); gn_walk_next(&walk);) {
        held += scan->tails(s->type, gn_walk_place(&walk, &s->samples, size), walk.count, s->body,
                            &counts, (char *)kept + held * size);
        if (held < GN_BLOCK && walk.left)
            continue;
        const size_t place = atomic_fetch_add(&s->kept_count, held);
        if (place + held > s->capacity)
            return false;
        memcpy(s->kept + place * size, kept, held * size);
        held = 0;
    }
    GN_LOCKED(&s->lock);
    s->counts.nonfinite += counts.nonfinite;
    s->counts.below += counts.below;
    s->counts.at_low += counts.at_low;
    s->counts.at_high += counts.at_high;
    return true;
}

// The fraction of `count` samples that gn_rank() turns into `rank`.
static double fraction_for(uint64_t rank, uint64_t count)
{
    return count > 1 ? fmin(((double)rank + 0.5) / (double)(count - 1), 1) : 0;
}

// A limit is in its tail, or else among the samples that equal that end of the body.
static bool survey_tails(const search *s, gn_interval fractions, gn_survey *survey)
{
    const gn_tail_counts *counts = &s->counts;
    const uint64_t finite = s->total - counts->nonfinite, kept = s->kept_count - counts->nonfinite;
    const uint64_t above = kept - counts->below;
    const uint64_t from_bottom = gn_rank(finite, fractions.low);
    const uint64_t from_top = finite - 1 - gn_rank(finite, fractions.high);
    if (from_bottom >= counts->below + counts->at_low || from_top >= above + counts->at_high)
        return false;
    const gn_interval among_kept = {fraction_for(from_bottom, kept),
                                    from_top < above ? fraction_for(kept - 1 - from_top, kept) : 1};
    if (!survey_all(s, s->kept, s->kept_count, among_kept, survey))
        return false;
    survey->total = s->total;
    gn_extent_include(&survey->extent, s->body);
    survey->limits.low = from_bottom < counts->below ? survey->limits.low : s->body.low;
    survey->limits.high = from_top < above ? survey->limits.high : s->body.high;
    return true;
}

bool gn_survey_by_tails(gn_stats *stats, gn_sample_type type, gn_host_rows samples,
                        gn_interval fractions, int workers, gn_survey *survey)
{
    const size_t total = samples.rows * samples.columns, size = gn_type_size(type);
    search s = {stats,
                type,
                gn_host_rows_joined(samples, size),
                total,
                workers,
                .capacity = total / MOST_KEPT,
                .lock = GN_MUTEX_INIT};
    if (size < 4 || total < LEAST_SAMPLES || !find_body(&s, fractions))
        return false;
    const bool ok = (s.kept = gn_alloc(s.capacity, size, NULL)) &&
                    gn_parallel_for(gn_workers_for(total, workers), gn_tile_count(&s.samples),
                                    keep_tails, &s, NULL) &&
                    survey_tails(&s, fractions, survey);
    free(s.kept);
    return ok;
}
