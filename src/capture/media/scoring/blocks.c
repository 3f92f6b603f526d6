#include "capture/media/scoring/blocks.h"

enum { MAX_NAMED_GAPS = 8 };

// Of those that begin alike, the longest comes first.
int gn_block_compare(const void *a, const void *b)
{
    const gn_block *p = *(gn_block *const *)a, *q = *(gn_block *const *)b;
    return p->extent.first != q->extent.first ? gn_by_frame(&p->extent.first, &q->extent.first)
           : p->extent.end != q->extent.end   ? gn_by_frame(&q->extent.end, &p->extent.end)
                                              : gn_by_frame(&q->whole, &p->whole);
}

const gn_block *gn_block_find(const GPtrArray *earlier, gn_extent segment, int64_t end)
{
    unsigned low = 0;
    for (unsigned high = earlier->len; low < high;) {
        const unsigned middle = (low + high) / 2;
        if (((const gn_block *)earlier->pdata[middle])->extent.first < segment.first)
            low = middle + 1;
        else
            high = middle;
    }
    const gn_block *block = low < earlier->len ? earlier->pdata[low] : NULL;
    return block && block->extent.first == segment.first &&
                   block->extent.position == segment.position &&
                   (block->extent.end >= MIN(segment.end, end) ||
                    (block->whole && segment.end == GN_NO_END))
               ? block
               : NULL;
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
    g_ptr_array_sort(blocks, gn_block_compare);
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
