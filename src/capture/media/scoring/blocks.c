#include "capture/media/scoring/blocks.h"

enum { MAX_NAMED_GAPS = 8 };

static int by_first(const void *a, const void *b)
{
    return gn_by_frame(&(*(gn_block *const *)a)->extent.first,
                       &(*(gn_block *const *)b)->extent.first);
}

static void list_losses(GString *damage, const GArray *scores, int64_t first, int64_t end)
{
    g_autoptr(GString) ranges = g_string_new(NULL);
    int64_t lost = 0, next = first;
    for (unsigned i = 0, gaps = 0; i <= scores->len; i++) {
        const int64_t frame = i < scores->len ? g_array_index(scores, gn_score, i).frame : end;
        if (frame > next && gaps++ < MAX_NAMED_GAPS)
            g_string_append_printf(ranges, "%s%" PRId64 "-%" PRId64 "%s", lost ? ", " : "", next,
                                   frame - 1, gaps == MAX_NAMED_GAPS ? " and perhaps more" : "");
        lost += MAX(frame - next, 0);
        next = frame + 1;
    }
    if (lost)
        g_string_append_printf(damage, "damaged: lost %" PRId64 " frame%s (%s)\n", lost,
                               lost == 1 ? "" : "s", ranges->str);
}

GArray *gn_blocks_join(GPtrArray *blocks, int64_t first, int64_t end, GString *damage,
                       int64_t *reached)
{
    GArray *scores = g_array_new(false, false, sizeof(gn_score));
    const gn_block *previous = NULL;
    g_ptr_array_sort(blocks, by_first);
    for (unsigned b = 0; b < blocks->len; previous = blocks->pdata[b++]) {
        const gn_block *block = blocks->pdata[b];
        for (int64_t i = 0; i < block->count; i++) {
            gn_score score = block->scores[i];
            if (!scores->len ||
                g_array_index(scores, gn_score, scores->len - 1).frame != score.frame - 1)
                score.motion = 0;
            else if (i == 0)
                score.motion = gn_motion(&previous->tail, &block->head);
            if (score.frame >= first && score.frame < end)
                g_array_append_val(scores, score);
        }
    }
    *reached = previous ? MIN(previous->extent.end, end) : 0;
    list_losses(damage, scores, first, *reached);
    return scores;
}
