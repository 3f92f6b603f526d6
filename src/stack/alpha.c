// Whether a sample that is tagged as alpha is one. Writers tag the fourth of any four so.
#include <math.h>

#include "stack/stack.h"

typedef struct census {
    const gn_stack *stack;
    uint64_t opaque, partial; // Neither has the zeros.
    uint64_t turns;           // Partial values at which a rise turns into a fall, or back.
    double last, slope;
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
        const double slope = value - c.last;
        c.turns += (slope * c.slope < 0) & (c.last > 0) & (c.last < opaque);
        c.slope = slope ? slope : c.slope;
        c.last = value;
        c.beyond |= (value < 0) | (value > opaque);
        c.range = (gn_interval){MIN(value, c.range.low), MAX(value, c.range.high)};
    }
    *total = c;
    return true;
}

// A mask is opaque where it is not clear, but for its edges. From a writer that means the tag, it
// may also fade in, or be the same throughout. A fade has no noise, which turns at most samples.
static bool looks_like_mask(const census *c, bool meant)
{
    if (c->beyond)
        return false;
    return (c->opaque && c->opaque >= c->partial) ||
           (meant && ((c->opaque && 4 * c->turns < c->partial) || c->range.low == c->range.high));
}

static bool is_in_doubt(const gn_series *series)
{
    return series->alpha == GN_ALPHA_BY_DEFAULT || series->alpha == GN_ALPHA_LIKELY;
}

// Of the first or the last sample of the parts that are in doubt.
static bool take_census(gn_stack *stack, bool last, census *c, gn_error *err)
{
    GArray *grey = g_array_new(false, false, sizeof(gn_part));
    for (size_t i = 0; i < stack->parts->len; i++) {
        const gn_part *part = gn_part_at(stack, i);
        const gn_part sample = gn_part_sample(*part, last ? part->series->samples - 1 : 0);
        if (is_in_doubt(part->series))
            g_array_append_val(grey, sample);
    }
    *c = (census){.stack = stack, .range = {INFINITY, -INFINITY}};
    GArray *all = gn_stack_set_parts(stack, grey, 1);
    stack->info.type = GN_F64;
    const bool ok = gn_stack_visit(stack, 0, stack->pages, count_piece, c, err);
    g_array_unref(gn_stack_set_parts(stack, all, 1));
    return ok;
}

bool gn_stack_judge_alpha(gn_stack *stack, bool *is_mask, gn_error *err)
{
    bool meant = false;
    for (size_t i = 0; i < stack->parts->len; i++)
        meant |= gn_part_at(stack, i)->series->alpha == GN_ALPHA_LIKELY;
    census c;
    if (!take_census(stack, true, &c, err))
        return false;
    *is_mask = looks_like_mask(&c, meant);
    if (!*is_mask || meant)
        return true;
    if (!take_census(stack, false, &c, err))
        return false;
    *is_mask = !looks_like_mask(&c, false); // Else it is one of a stack of four masks.
    return true;
}
