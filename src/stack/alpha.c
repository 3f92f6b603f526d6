// Whether a sample that is tagged as alpha is one. Writers tag the fourth of any four so.
#include <math.h>

#include "stack/stack.h"

typedef struct census {
    const gn_stack *stack;
    uint64_t opaque, partial; // Neither has the zeros.
    gn_interval range;
    bool beyond; // Some value is none that an alpha can have.
} census;

static bool count_piece(void *context, const gn_piece *piece, G_GNUC_UNUSED gn_error *err)
{
    census *total = context, c = *total;
    const gn_encoding *encoding = &gn_stack_part_of(c.stack, piece->page)->series->encoding;
    const double opaque = encoding->stored.kind == 'f' ? 1 : gn_encoding_ceiling(encoding);
    for (size_t i = 0; i < piece->count; i++) {
        double value;
        memcpy(&value, piece->pixels + i * sizeof value, sizeof value);
        c.opaque += value == opaque;
        c.partial += (value > 0) & (value < opaque);
        c.beyond |= (value < 0) | (value > opaque);
        c.range = (gn_interval){MIN(value, c.range.low), MAX(value, c.range.high)};
    }
    *total = c;
    return true;
}

// A mask is opaque where it is not clear, but for its edges. From a writer that means the tag, it
// may also fade in, or be the same throughout.
static bool looks_like_mask(const census *c, bool meant)
{
    if (c->beyond)
        return false;
    return (c->opaque && c->opaque >= c->partial) ||
           (meant && (c->opaque || c->range.low == c->range.high));
}

bool gn_stack_judge_alpha(gn_stack *stack, bool *is_mask, gn_error *err)
{
    GArray *alphas = g_array_new(false, false, sizeof(gn_part));
    bool meant = false;
    for (size_t i = 0; i < stack->parts->len; i++) {
        const gn_part *part = gn_part_at(stack, i);
        const gn_series *series = part->series;
        if (series->alpha == GN_NO_ALPHA || series->alpha == GN_ALPHA_CERTAIN)
            continue;
        meant |= series->alpha == GN_ALPHA_LIKELY;
        g_array_append_vals(alphas, (gn_part[]){gn_part_sample(*part, series->samples - 1)}, 1);
    }
    census c = {.stack = stack, .range = {INFINITY, -INFINITY}};
    GArray *all = gn_stack_set_parts(stack, alphas, 1);
    stack->info.type = GN_F64;
    const bool ok = gn_stack_visit(stack, 0, stack->pages, count_piece, &c, err);
    g_array_unref(gn_stack_set_parts(stack, all, 1));
    *is_mask = looks_like_mask(&c, meant);
    return ok;
}
