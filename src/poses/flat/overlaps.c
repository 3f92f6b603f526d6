#include "poses/flat/overlaps.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"

enum {
    QUERIES = 640, // A picture's first features are coarse, and so a wider view has them too.
    CHOSEN = 5,
    MIN_VOTES = 6,
};

#define REACH 0.17f

typedef struct job {
    const gn_album *album;
    gn_index index; // Labelled with their pictures.
} job;

static void add_once(GArray *overlaps, int picture)
{
    for (unsigned i = 0; i < overlaps->len; i++)
        if (GN_INT(overlaps, i) == picture)
            return;
    g_array_append_val(overlaps, picture);
}

// A feature votes for the pictures that have its like, and counts for less the more do.
static bool choose_overlaps(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    const size_t count = j->album->params->count;
    const gn_flat_picture *p = &j->album->pictures[index];
    const gn_features *features = gn_features_of(p);
    g_autofree float *votes = g_new0(float, count);
    for (int i = 0; i < MIN(features->count, QUERIES); i++) {
        gn_found found[GN_MAX_FOUND];
        const int alike = gn_index_search(&j->index, &gn_descriptors(features)[i], REACH, found);
        for (int n = 0; n < alike; n++)
            votes[found[n].label] += 2 / (float)MAX(alike - 2, 2);
    }
    votes[index] = 0;
    for (size_t i = 0; i < count; i++)
        votes[i] -= MIN_VOTES;
    for (int other; p->overlaps->len < CHOSEN && (other = gn_elect(votes, count)) >= 0;)
        g_array_append_val(p->overlaps, other);
    return gn_proceed(j->album->params->monitor, err);
}

static bool index_pictures(job *j, gn_error *err)
{
    const gn_flat_params *params = j->album->params;
    size_t count = 0;
    for (size_t i = 0; i < params->count; i++)
        count += gn_features_of(&j->album->pictures[i])->count;
    gn_entry *entries = gn_alloc(count, sizeof *entries, err), *entry = entries;
    for (size_t i = 0; entries && i < params->count; i++) {
        const gn_features *features = gn_features_of(&j->album->pictures[i]);
        for (int k = 0; k < features->count; k++)
            *entry++ = (gn_entry){&gn_descriptors(features)[k], (uint32_t)i};
    }
    const bool ok = entries && gn_index_init(&j->index, entries, count, params, err);
    free(entries);
    return ok;
}

bool gn_find_overlaps(const gn_album *album, gn_error *err)
{
    const gn_flat_params *params = album->params;
    job j = {album};
    const bool ok = index_pictures(&j, err) &&
                    gn_parallel_for(params->workers, params->count, choose_overlaps, &j, err);
    gn_index_clear(&j.index);
    for (size_t i = 0; i < params->count; i++) {
        const gn_flat_picture *p = &album->pictures[i];
        if (i && p[-1].camera == p->camera)
            add_once(p->overlaps, (int)i - 1);
        for (unsigned n = 0; n < p->overlaps->len; n++)
            add_once(album->pictures[GN_INT(p->overlaps, n)].overlaps, (int)i);
    }
    return ok;
}
