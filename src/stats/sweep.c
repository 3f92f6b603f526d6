#include "stats/sweep.h"

#include "base/error.h"
#include "base/memory.h"
#include "kernels/slices.h"

enum {
    SHORT_DIGITS_BELOW = 1 << 18, // Another pass over so few samples costs less than a wide table.
    PAIRS_FROM = 1 << 18, // With fewer samples for each thread, a table of pairs costs more to
                          // drain than it saves.
    GATHER_FROM = 4,      // Tables of words, from which threads add them up, ...
    TASK_SLOTS = 4096,    // ... each taking this many slots.
};

// A thread's tables of words: one for each probe's digits, and one for pairs of bytes.
enum { PAIRS = 2, TABLES = 3 };

// One thread's counts since the last collection.
typedef struct thread_counts {
    bool used;
    gn_extent extent;
    uint64_t nonfinite;
    gn_sums sums;
    gn_byte_counts bytes;   // Bins, or the values of GN_U8.
    gn_slice_counts slices; // The same.
    gn_word_counts words[TABLES];
} thread_counts;

struct gn_sweeper {
    gn_pooled item;
    gn_stats *stats;
    const gn_count_kernels *count;
    const gn_sum_kernels *sum;
    const gn_slice_kernels *slice; // May be NULL.
    uint64_t uncollected;
    gn_word_totals digits[2];
    thread_counts *threads[];
};

// Most of this memory is never touched, and calloc() leaves it so.
static void *alloc_lazily(size_t size, gn_error *err)
{
    void *block = calloc(1, size);
    if (!block)
        gn_error_set(err, GN_ERROR_MEMORY, "out of memory for histograms");
    return block;
}

gn_sweeper *gn_sweeper_take(gn_stats *stats, gn_error *err)
{
    gn_sweeper *sweeper = gn_pool_take(stats, &stats->sweepers);
    if (!sweeper)
        sweeper =
            alloc_lazily(sizeof *sweeper + stats->device->workers * sizeof(thread_counts *), err);
    if (sweeper) {
        sweeper->stats = stats;
        sweeper->count = GN_ISA_PICK(gn_count, stats->device->isa);
        sweeper->slice = gn_slice_kernels_for(stats->device->isa);
        sweeper->sum = GN_ISA_PICK(gn_sum, stats->device->isa);
    }
    return sweeper;
}

void gn_sweeper_destroy(gn_sweeper *sweeper)
{
    for (int i = 0; i < sweeper->stats->device->workers; i++)
        free(sweeper->threads[i]);
    free(sweeper);
}

void gn_sweeper_return(gn_sweeper *sweeper)
{
    if (sweeper->uncollected) {
        gn_sweeper_destroy(sweeper);
        return;
    }
    gn_word_totals_clear(&sweeper->digits[0]);
    gn_word_totals_clear(&sweeper->digits[1]);
    gn_pool_return(sweeper->stats, &sweeper->stats->sweepers, &sweeper->item);
}

gn_word_totals *gn_sweeper_digits(gn_sweeper *sweeper)
{
    return sweeper->digits;
}

typedef struct sweep {
    gn_sweeper *sweeper;
    const gn_tally *tally;
    gn_host_rows samples;
    gn_any_map map;
    gn_fixed_map fixed;
    size_t tiles;
    bool in_pairs;
    bool sifts; // The probes follow so few samples that it pays to pick those out first.
    gn_extent wanted[2];
} sweep;

static void count_bytes(const sweep *s, thread_counts *mine, const uint8_t *bytes, size_t n,
                        gn_ahead ahead)
{
    if (s->sweeper->slice && n == GN_BLOCK)
        s->sweeper->slice->count(&mine->slices, bytes, ahead);
    else if (s->in_pairs)
        s->sweeper->count->bytes_or_pairs(&mine->bytes, &mine->words[PAIRS], bytes, n, ahead);
    else
        s->sweeper->count->bytes(&mine->bytes, bytes, n, ahead);
}

static void count_digits(const sweep *s, thread_counts *mine, int probe, const void *samples,
                         size_t n, gn_ahead ahead)
{
    const gn_tally *tally = s->tally;
    const gn_count_kernels *count = s->sweeper->count;
    if (tally->type == GN_U8) { // These two types are their own keys.
        count_bytes(s, mine, samples, n, ahead);
    } else if (tally->type == GN_U16) {
        count->words(&mine->words[probe], samples, n, ahead);
    } else {
        _Alignas(64) uint16_t digits[GN_BLOCK];
        const gn_digit at = {tally->probes[probe].prefix, tally->shift, tally->digit_bits};
        tally->scan->digits(tally->type, samples, n, at, digits);
        count->words(&mine->words[probe], digits, n, ahead);
    }
}

static void count_bins(const sweep *s, thread_counts *mine, const void *samples, size_t n,
                       gn_ahead ahead)
{
    const gn_scan_kernels *scan = s->tally->scan;
    if (!(s->sweeper->slice && n == GN_BLOCK) &&
        scan->count_bins(&s->map, samples, n, &mine->bytes))
        return;
    _Alignas(64) uint8_t bins[GN_BLOCK];
    mine->nonfinite += scan->bins(&s->map, samples, n, bins, &ahead);
    count_bytes(s, mine, bins, n, ahead);
}

// Fetches as many samples from `next` meanwhile.
static void sweep_block(const sweep *s, thread_counts *mine, const void *samples, size_t n,
                        const void *next)
{
    const gn_tally *tally = s->tally;
    gn_ahead ahead = {(uintptr_t)next, (uintptr_t)next + n * gn_type_size(tally->type)};
    if (tally->finds_extent)
        mine->nonfinite += tally->scan->extent(tally->type, samples, n, &mine->extent);
    if (tally->finds_bins) {
        count_bins(s, mine, samples, n, ahead);
        if (tally->wants_sums)
            s->sweeper->sum->add(&s->fixed, samples, n, &mine->sums);
        ahead.next = ahead.end;
    }
    uint64_t kept[GN_BLOCK];
    if (s->sifts) {
        n = tally->scan->sift(tally->type, samples, n, s->wanted, kept);
        samples = kept;
    }
    for (int probe = 0; probe < tally->probe_count; probe++, ahead.next = ahead.end)
        count_digits(s, mine, probe, samples, n, ahead);
}

// A pass starts where the last one ended, in what the cache still holds.
static gn_walk walk_of(const sweep *s, size_t index)
{
    gn_walk walk = gn_walk_tile(&s->samples, s->tally->pass % 2 ? s->tiles - 1 - index : index);
    if (!s->tally->finds_bins && !s->tally->probe_count)
        walk.block = GN_TASK_SAMPLES;
    return walk;
}

// The block after next, which may be in the following tile.
static gn_walk look_ahead(const sweep *s, size_t index, gn_walk walk)
{
    for (int i = 0; i < 2; i++)
        while (!gn_walk_next(&walk))
            walk = walk_of(s, ++index % s->tiles);
    return walk;
}

static bool sweep_tile(void *context, size_t index, int worker, gn_error *err)
{
    const sweep *s = context;
    thread_counts **mine = &s->sweeper->threads[worker];
    if (!*mine && !(*mine = alloc_lazily(sizeof **mine, err)))
        return false;
    if (!(*mine)->used)
        (*mine)->extent = GN_NO_EXTENT;
    (*mine)->used = true;

    const size_t size = gn_type_size(s->tally->type);
    for (gn_walk walk = walk_of(s, index); gn_walk_next(&walk);) {
        const gn_walk next = look_ahead(s, index, walk);
        sweep_block(s, *mine, gn_walk_place(&walk, &s->samples, size), walk.count,
                    gn_walk_place(&next, &s->samples, size));
    }
    return true;
}

static void plan_sifting(sweep *s)
{
    const gn_tally *tally = s->tally;
    const gn_rank_probe *probes = tally->probes;
    s->sifts = tally->pass > 0 && tally->probe_count &&
               probes[0].population + probes[1].population < tally->total / 8;
    for (int i = 0; s->sifts && i < 2; i++) {
        const uint64_t unsettled = ((uint64_t)1 << (tally->shift + tally->digit_bits)) - 1;
        s->wanted[i] = (gn_extent){probes[i].prefix, probes[i].prefix + unsettled};
    }
}

bool gn_sweep(gn_sweeper *sweeper, gn_tally *tally, gn_host_rows samples, int workers,
              gn_error *err)
{
    const size_t total = samples.rows * samples.columns;
    samples = gn_host_rows_joined(samples, gn_type_size(tally->type));
    if (sweeper->uncollected + total > UINT32_MAX)
        gn_sweeper_collect(sweeper, tally);
    sweeper->uncollected += total;

    workers = gn_workers_for(total, workers);
    sweep s = {sweeper, tally, samples, .tiles = gn_tile_count(&samples),
               .in_pairs = sweeper->uncollected / workers >= PAIRS_FROM};
    if (tally->finds_bins) {
        s.map = gn_tally_map(tally);
        s.fixed = gn_fixed_map_between(tally->type, s.map.ends);
        s.map.holds_all = tally->pass > 0 && tally->nonfinite == 0;
    }
    plan_sifting(&s);
    return gn_parallel_for(workers, s.tiles, sweep_tile, &s, err);
}

static void collect_thread(const gn_sweeper *sweeper, thread_counts *from, gn_tally *tally)
{
    const gn_count_kernels *count = sweeper->count;
    gn_extent_include(&tally->extent, from->extent);
    if (tally->pass == 0)
        tally->nonfinite += from->nonfinite;

    gn_word_totals *first_digits = tally->probes[0].digits;
    const bool byte_values = tally->type == GN_U8 && tally->probe_count;
    if (tally->finds_bins || byte_values) {
        uint64_t *totals = byte_values ? first_digits->counts : tally->bins;
        count->drain_bytes(&from->bytes, totals);
        count->drain_pairs(&from->words[PAIRS], totals);
        if (sweeper->slice)
            sweeper->slice->drain(&from->slices, totals);
    }
    if (tally->finds_bins)
        tally->bins[0] -= from->nonfinite;
    if (byte_values)
        first_digits->end = 256;
    for (int i = 0; i < tally->probe_count; i++)
        count->drain_words(&from->words[i], 1u << tally->digit_bits, tally->probes[i].digits);
    gn_sums_include(&tally->sums, &from->sums);
    from->sums = (gn_sums){0};
    from->nonfinite = 0;
    from->used = false;
}

typedef struct gathering {
    const gn_sweeper *sweeper;
    thread_counts *into;
} gathering;

static bool is_other_thread(const thread_counts *candidate, const gathering *g)
{
    return candidate && candidate->used && candidate != g->into;
}

static bool gather_slots(void *context, size_t index, G_GNUC_UNUSED int worker,
                         G_GNUC_UNUSED gn_error *err)
{
    const gathering *g = context;
    for (int i = 0; i < g->sweeper->stats->device->workers; i++) {
        thread_counts *from = g->sweeper->threads[i];
        for (int t = 0; t < TABLES && is_other_thread(from, g); t++)
            g->sweeper->count->move_words(&from->words[t], &g->into->words[t], index * TASK_SLOTS,
                                          (index + 1) * TASK_SLOTS);
    }
    return true;
}

// With many threads, draining their tables one after another would take as long as filling them.
static void gather_tables(const gn_sweeper *sweeper)
{
    const int workers = sweeper->stats->device->workers;
    gathering g = {sweeper};
    int tables = 0;
    for (int i = 0; i < workers; i++) {
        if (!g.into && is_other_thread(sweeper->threads[i], &g))
            g.into = sweeper->threads[i];
        for (int t = 0; t < TABLES && is_other_thread(sweeper->threads[i], &g); t++)
            tables += sweeper->threads[i]->words[t].ways_used;
    }
    if (tables < GATHER_FROM)
        return;
    gn_parallel_for(workers, 65536 / TASK_SLOTS, gather_slots, &g, NULL);
    for (int i = 0; i < workers; i++)
        for (int t = 0; t < TABLES && is_other_thread(sweeper->threads[i], &g); t++) {
            int *from = &sweeper->threads[i]->words[t].ways_used, *to = &g.into->words[t].ways_used;
            *to = MAX(*to, *from > 0);
            *from = 0;
        }
}

void gn_sweeper_collect(gn_sweeper *sweeper, gn_tally *tally)
{
    gather_tables(sweeper);
    for (int i = 0; i < sweeper->stats->device->workers; i++)
        if (sweeper->threads[i] && sweeper->threads[i]->used)
            collect_thread(sweeper, sweeper->threads[i], tally);
    tally->seen += sweeper->uncollected;
    sweeper->uncollected = 0;
}

void gn_sweeper_start(gn_sweeper *sweeper, gn_tally *tally, gn_tally_params params)
{
    const bool few = gn_type_size(params.type) > 2 && params.samples < SHORT_DIGITS_BELOW;
    params.digit_bits = few ? 11 : 16;
    params.bins_are_cheap = sweeper->slice && params.type == GN_U16 &&
                            params.options.scale == GN_SCALE_LINEAR && !params.options.moments;
    params.isa = sweeper->stats->device->isa;
    params.digits = sweeper->digits;
    gn_tally_start(tally, &params);
}

bool gn_sweep_to_end(gn_sweeper *sweeper, gn_tally *tally, gn_host_rows samples, int workers,
                     gn_error *err)
{
    while (!gn_tally_done(tally)) {
        if (!gn_sweep(sweeper, tally, samples, workers, err))
            return false;
        gn_sweeper_collect(sweeper, tally);
        if (!gn_tally_end_pass(tally, err))
            return false;
    }
    return true;
}
