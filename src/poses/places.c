#include "poses/places.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/products.h"
#include "poses/random.h"

enum { SAMPLES = 8192, ROUNDS = 6 };

typedef struct vocabulary {
    const gn_map *map;
    gn_signature *signatures;
    gn_descriptor words[GN_WORDS];
    float means[GN_WORDS][GN_DESCRIPTOR_SIZE];
} vocabulary;

// The sum and the number of the descriptors that are nearest to each word.
typedef struct clusters {
    int32_t sums[GN_WORDS][GN_DESCRIPTOR_SIZE];
    int counts[GN_WORDS];
} clusters;

static clusters cluster(const vocabulary *v, const gn_descriptor *descriptors, int count)
{
    g_autofree gn_nearest *nearest = g_new(gn_nearest, count + 1);

    clusters c = {0};
    GN_ISA_PICK(gn_products, gn_isa_best())
        ->nearest(descriptors, count, v->words, GN_WORDS, nearest, NULL);
    for (int i = 0; i < count; i++) {
        c.counts[nearest[i].index]++;
        for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
            c.sums[nearest[i].index][k] += descriptors[i].bins[k];
    }
    return c;
}

static float length_of(const float *values)
{
    float sum = 1e-6f;
    for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
        sum += values[k] * values[k];
    return sqrtf(sum);
}

static int coarse_count(const gn_features *features)
{
    return MIN(features->count, 2 * GN_COARSE_FEATURES);
}

// Lloyd's k-means.
static void learn_words(vocabulary *v)
{
    g_autofree gn_descriptor *samples = g_new0(gn_descriptor, SAMPLES);
    gn_random random = {0};
    int count = 0;
    for (int i = 0; i < SAMPLES; i++) {
        const gn_features *features =
            v->map->frames[gn_random_below(&random, v->map->frame_count)].view.features;
        if (features->count)
            samples[count++] =
                gn_descriptors(features)[gn_random_below(&random, coarse_count(features))];
    }
    memcpy(v->words, samples, sizeof v->words);
    for (int round = 0; round < ROUNDS; round++) {
        const clusters c = cluster(v, samples, count);
        for (int w = 0; w < GN_WORDS; w++) {
            for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
                v->means[w][k] = (float)c.sums[w][k] / (float)MAX(c.counts[w], 1);
            const float scale = GN_DESCRIPTOR_LENGTH / length_of(v->means[w]);
            for (int k = 0; round + 1 < ROUNDS && k < GN_DESCRIPTOR_SIZE; k++)
                v->words[w].bins[k] = (uint8_t)MIN(v->means[w][k] * scale + 0.5f, 127);
        }
    }
}

static bool sign_frame(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const vocabulary *v = context;
    const gn_features *features = v->map->frames[index].view.features;
    if (v->map->frames[index].bridge)
        return true;
    // Repeats would make like places look more alike than two views of one.
    const bool *distinct = v->map->frames[index].distinct;
    g_autofree gn_descriptor *telling = g_new(gn_descriptor, features->count + 1);
    int count = 0;
    for (int i = 0; i < (distinct ? features->count : coarse_count(features)); i++)
        if (!distinct || distinct[i])
            telling[count++] = gn_descriptors(features)[i];
    const clusters c = cluster(v, telling, count);
    int8_t *out = v->signatures[index].values;
    for (int w = 0; w < GN_WORDS; w++) {
        float residual[GN_DESCRIPTOR_SIZE];
        for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
            residual[k] = (float)c.sums[w][k] - (float)c.counts[w] * v->means[w][k];
        const float scale = 127 / length_of(residual);
        for (int k = 0; k < GN_DESCRIPTOR_SIZE; k++)
            *out++ = (int8_t)lrintf(residual[k] * scale);
    }
    return gn_proceed(v->map->monitor, err);
}

gn_signature *gn_sign_frames(const gn_map *map, gn_error *err)
{
    vocabulary v = {map, gn_zalloc(map->frame_count, sizeof *v.signatures, err)};
    if (!v.signatures)
        return NULL;
    learn_words(&v);
    if (!gn_parallel_for(map->workers, map->frame_count, sign_frame, &v, err))
        g_clear_pointer(&v.signatures, free);
    return v.signatures;
}

void gn_shortlist_offer(gn_shortlist *list, const gn_signature *signatures, int frame, int other)
{
    const int likeness =
        GN_ISA_PICK(gn_products, gn_isa_best())
            ->dot(signatures[frame].values, signatures[other].values, GN_SIGNATURE_SIZE);
    int at = list->count;
    list->count = MIN(list->count + 1, GN_SHORTLIST);
    for (; at > 0 && list->likenesses[at - 1] < likeness; at--)
        if (at < GN_SHORTLIST) {
            list->frames[at] = list->frames[at - 1];
            list->likenesses[at] = list->likenesses[at - 1];
        }
    if (at < GN_SHORTLIST) {
        list->frames[at] = other;
        list->likenesses[at] = likeness;
    }
}
