#include "poses/flat/index.h"

#include <glib.h>

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/products.h"
#include "poses/random.h"

enum { MAX_WORDS = 4096, SAMPLES_PER_WORD = 32, ROUNDS = 3, PROBES = 6, CHUNK = 4096 };

typedef struct filing {
    const gn_index *index;
    const gn_entry *entries;
    size_t count;
    gn_nearest *nearest;
    const gn_monitor *monitor;
} filing;

static bool file_chunk(void *context, size_t chunk, G_GNUC_UNUSED int worker, gn_error *err)
{
    const filing *f = context;
    const size_t first = chunk * CHUNK;
    uint16_t unused[MAX_WORDS];
    GN_ISA_PICK(gn_products, gn_isa_best())
        ->nearest(f->index->descriptors + first, (int)MIN(f->count - first, CHUNK), f->index->words,
                  f->index->word_count, f->nearest + first, unused);
    return gn_proceed(f->monitor, err);
}

static bool find_words(filing *f, int workers, gn_error *err)
{
    return gn_parallel_for(workers, (f->count + CHUNK - 1) / CHUNK, file_chunk, f, err);
}

static void move_words(const filing *f)
{
    float(*sums)[GN_DESCRIPTOR_SIZE] = g_malloc0_n(f->index->word_count, sizeof *sums);
    for (size_t i = 0; i < f->count; i++)
        for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
            sums[f->nearest[i].index][k] += (float)f->index->descriptors[i].bins[k];
    for (int w = 0; w < f->index->word_count; w++) {
        float square = 1e-6f;
        for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
            square += sums[w][k] * sums[w][k];
        const float scale = GN_DESCRIPTOR_LENGTH / sqrtf(square);
        for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
            f->index->words[w].bins[k] = (uint8_t)MIN(sums[w][k] * scale + 0.5f, 127);
    }
    g_free(sums);
}

// Lloyd's k-means on a sample. The index's descriptors serve as room for it.
static bool learn_words(filing f, int workers, gn_error *err)
{
    const gn_index *index = f.index;
    const uint32_t all = (uint32_t)f.count;
    gn_random random = {0};
    f.count = MIN(f.count, (size_t)index->word_count * SAMPLES_PER_WORD);
    for (size_t i = 0; i < f.count; i++)
        index->descriptors[i] = *f.entries[gn_random_below(&random, all)].descriptor;
    memcpy(index->words, index->descriptors, index->word_count * sizeof *index->words);
    for (int round = 0; round < ROUNDS; round++) {
        if (!find_words(&f, workers, err))
            return false;
        move_words(&f);
    }
    return true;
}

static bool file_entries(filing *f, int workers, gn_error *err)
{
    const gn_index *index = f->index;
    for (size_t i = 0; i < f->count; i++)
        index->descriptors[i] = *f->entries[i].descriptor;
    if (!find_words(f, workers, err))
        return false;
    for (size_t i = 0; i < f->count; i++)
        index->starts[f->nearest[i].index + 2]++;
    for (int w = 2; w < index->word_count + 2; w++)
        index->starts[w] += index->starts[w - 1];
    for (size_t i = 0; i < f->count; i++) {
        const size_t at = index->starts[f->nearest[i].index + 1]++;
        index->descriptors[at] = *f->entries[i].descriptor;
        index->labels[at] = f->entries[i].label;
    }
    return true;
}

bool gn_index_init(gn_index *index, const gn_entry *entries, size_t count,
                   const gn_flat_params *params, gn_error *err)
{
    const int workers = params->workers;
    *index = (gn_index){(int)MIN(sqrt((double)count), MAX_WORDS)};
    if (!count)
        return true;
    filing f = {index, entries, count, .monitor = params->monitor};
    const bool ok =
        (index->words = gn_alloc(index->word_count, sizeof *index->words, err)) &&
        (index->starts = gn_zalloc(index->word_count + 2, sizeof *index->starts, err)) &&
        (index->descriptors = gn_alloc(count, sizeof *index->descriptors, err)) &&
        (index->labels = gn_alloc(count, sizeof *index->labels, err)) &&
        (f.nearest = gn_alloc(count, sizeof *f.nearest, err)) && learn_words(f, workers, err) &&
        file_entries(&f, workers, err);
    free(f.nearest);
    return ok;
}

void gn_index_clear(gn_index *index)
{
    free(index->words);
    free(index->starts);
    free(index->descriptors);
    free(index->labels);
    *index = (gn_index){0};
}

// The nearest few, by rising distance.
typedef struct shortlist {
    int count, most;
    struct {
        int distance;
        size_t index;
    } items[GN_MAX_FOUND];
} shortlist;

// Those beyond `reach`, a squared distance, are of no interest.
static void offer_all(shortlist *list, const gn_descriptor *query, const gn_descriptor *all,
                      size_t first, size_t end, int reach)
{
    enum { BATCH = 256 };
    const gn_product_kernels *kernels = GN_ISA_PICK(gn_products, gn_isa_best());
    for (; first < end; first += BATCH) {
        const int count = (int)MIN(end - first, BATCH);
        int distances[BATCH];
        kernels->squared_distances(query, all + first, count, distances);
        for (int i = 0; i < count; i++) {
            if (distances[i] >=
                (list->count < list->most ? reach : list->items[list->most - 1].distance))
                continue;
            int at = MIN(list->count, list->most - 1);
            for (; at > 0 && list->items[at - 1].distance > distances[i]; at--)
                list->items[at] = list->items[at - 1];
            list->items[at].distance = distances[i];
            list->items[at].index = first + i;
            list->count = MIN(list->count + 1, list->most);
        }
    }
}

int gn_index_search(const gn_index *index, const gn_descriptor *descriptor, float reach,
                    gn_found found[GN_MAX_FOUND])
{
    shortlist words = {.most = PROBES}, entries = {.most = GN_MAX_FOUND};
    offer_all(&words, descriptor, index->words, 0, index->word_count, INT32_MAX);
    for (int i = 0; i < words.count; i++)
        offer_all(&entries, descriptor, index->descriptors, index->starts[words.items[i].index],
                  index->starts[words.items[i].index + 1],
                  (int)powf(reach * GN_DESCRIPTOR_LENGTH, 2));
    for (int i = 0; i < entries.count; i++)
        found[i] = (gn_found){index->labels[entries.items[i].index],
                              sqrtf((float)entries.items[i].distance) / GN_DESCRIPTOR_LENGTH};
    return entries.count;
}
