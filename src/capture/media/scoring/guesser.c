#include "capture/media/scoring/guesser.h"

#include "base/lists.h"
#include "base/parallel.h"

typedef struct chunk {
    int64_t index, seen;
    gn_frame *best;
    double sharpness;
    bool passes;
} chunk;

struct gn_guesser {
    gn_selection selection;
    gn_mutex lock;
    GArray *chunks;
};

static void clear_chunk(void *c)
{
    gn_frame_free(((chunk *)c)->best);
}

gn_guesser *gn_guesser_create(const gn_selection *selection)
{
    gn_guesser *guesser = g_new(gn_guesser, 1);
    *guesser = (gn_guesser){*selection, GN_MUTEX_INIT, GN_LIST_OF(chunk, clear_chunk)};
    return guesser;
}

void gn_guesser_free(gn_guesser *guesser)
{
    g_array_unref(guesser->chunks);
    g_free(guesser);
}

// Chunks with lost frames never complete, and in time make way.
static unsigned find_or_begin(gn_guesser *guesser, int64_t index, unsigned capacity)
{
    for (unsigned i = 0; i < guesser->chunks->len; i++)
        if (g_array_index(guesser->chunks, chunk, i).index == index)
            return i;
    if (guesser->chunks->len >= capacity)
        g_array_remove_index(guesser->chunks, 0);
    return g_array_append_vals(guesser->chunks, &(chunk){index}, 1)->len - 1;
}

static bool overtakes(const chunk *c, const gn_score *score, bool passes)
{
    if (!c->best || passes != c->passes)
        return !c->best || passes;
    return score->sharpness > c->sharpness ||
           (score->sharpness == c->sharpness && score->frame < c->best->number);
}

gn_frame *gn_guesser_offer(gn_guesser *guesser, gn_frame *frame, const gn_score *score,
                           bool follows, int threads)
{
    const gn_selection *selection = &guesser->selection;
    const bool passes = !gn_rejection(selection, score, follows);
    GN_LOCKED(&guesser->lock);
    const unsigned place = find_or_begin(
        guesser, (frame->number - selection->first) / selection->chunk_size, 2 * threads + 2);
    chunk *c = &g_array_index(guesser->chunks, chunk, place);
    if ((passes || selection->bad_frame_action != GN_BAD_SKIP) && overtakes(c, score, passes)) {
        gn_frame_free(c->best);
        *c = (chunk){c->index, c->seen, frame, score->sharpness, passes};
    } else {
        gn_frame_free(frame);
    }
    if (++c->seen < selection->chunk_size)
        return NULL;
    gn_frame *best = g_steal_pointer(&c->best);
    g_array_remove_index(guesser->chunks, place);
    return best;
}

gn_frame *gn_guesser_take(gn_guesser *guesser, int64_t number)
{
    GN_LOCKED(&guesser->lock);
    GN_EACH (chunk, c, guesser->chunks)
        if (c->best && c->best->number == number)
            return g_steal_pointer(&c->best);
    return NULL;
}
