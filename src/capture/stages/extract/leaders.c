#include "capture/stages/extract/leaders.h"

#include "base/parallel.h"

typedef struct chunk {
    int64_t index, seen;
    gn_frame *leader;
    double sharpness;
    bool passes;
} chunk;

struct gn_leaders {
    gn_selection selection;
    gn_mutex lock;
    GArray *chunks;
};

static void clear_chunk(void *c)
{
    gn_frame_free(((chunk *)c)->leader);
}

gn_leaders *gn_leaders_create(const gn_selection *selection)
{
    gn_leaders *leaders = g_new(gn_leaders, 1);
    *leaders = (gn_leaders){*selection, GN_MUTEX_INIT, g_array_new(false, false, sizeof(chunk))};
    g_array_set_clear_func(leaders->chunks, clear_chunk);
    return leaders;
}

void gn_leaders_free(gn_leaders *leaders)
{
    g_array_unref(leaders->chunks);
    g_free(leaders);
}

// Chunks with lost frames never complete, and in time make way.
static unsigned find_or_begin(gn_leaders *leaders, int64_t index, unsigned capacity)
{
    for (unsigned i = 0; i < leaders->chunks->len; i++)
        if (g_array_index(leaders->chunks, chunk, i).index == index)
            return i;
    if (leaders->chunks->len >= capacity)
        g_array_remove_index(leaders->chunks, 0);
    return g_array_append_vals(leaders->chunks, &(chunk){index}, 1)->len - 1;
}

static bool overtakes(const chunk *c, const gn_score *score, bool passes)
{
    if (!c->leader || passes != c->passes)
        return !c->leader || passes;
    return score->sharpness > c->sharpness ||
           (score->sharpness == c->sharpness && score->frame < c->leader->number);
}

gn_frame *gn_leaders_offer(gn_leaders *leaders, gn_frame *frame, const gn_score *score,
                           bool follows, int threads)
{
    const gn_selection *selection = &leaders->selection;
    const bool passes = !gn_rejection(selection, score, follows);
    GN_LOCKED(&leaders->lock);
    const unsigned place = find_or_begin(
        leaders, (frame->number - selection->first) / selection->chunk_size, 2 * threads + 2);
    chunk *c = &g_array_index(leaders->chunks, chunk, place);
    if ((passes || selection->bad_frame_action != GN_BAD_SKIP) && overtakes(c, score, passes)) {
        gn_frame_free(c->leader);
        *c = (chunk){c->index, c->seen, frame, score->sharpness, passes};
    } else {
        gn_frame_free(frame);
    }
    if (++c->seen < selection->chunk_size)
        return NULL;
    gn_frame *leader = g_steal_pointer(&c->leader);
    g_array_remove_index(leaders->chunks, place);
    return leader;
}

gn_frame *gn_leaders_take(gn_leaders *leaders, int64_t number)
{
    GN_LOCKED(&leaders->lock);
    for (unsigned i = 0; i < leaders->chunks->len; i++) {
        chunk *c = &g_array_index(leaders->chunks, chunk, i);
        if (c->leader && c->leader->number == number)
            return g_steal_pointer(&c->leader);
    }
    return NULL;
}
