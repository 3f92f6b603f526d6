#include "capture/stages/masks/neighbours.h"

#include <math.h>

#include "capture/stages/masks/detections.h"

enum { GRID_WIDTH = 960, MAX_GAP_SECONDS = 5 };

#define STRIDE (5 * M_PI / 180) // How far someone may have moved from where a neighbour has them.

bool gn_in_sequence(const gn_frame_record *one, const gn_frame_record *other)
{
    const char *a = one->stem, *b = other->stem;
    if (one->source.input || other->source.input)
        return !g_strcmp0(one->source.input, other->source.input);
    while (*a && *a == *b)
        a++, b++;
    return !a[strspn(a, "0123456789")] && !b[strspn(b, "0123456789")];
}

// What was found in a frame, as regions and drawn on the grid.
typedef struct searched {
    gn_region found, doubtful;
    gn_image marks;
} searched;

static void clear_searched(searched *s)
{
    gn_region_clear(&s->found);
    gn_region_clear(&s->doubtful);
    gn_image_free(&s->marks);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(searched, clear_searched)

// Leaves `s` zeroed unless frame `index` has a checked detection, and is near `own`.
static bool load(gn_context *ctx, const GArray *frames, size_t index, const gn_frame_record *own,
                 searched *s, gn_error *err)
{
    const gn_masker *m = ctx->state;
    const gn_frame_record *frame = index < frames->len ? gn_frame_at(frames, index) : NULL;
    gn_output entry;
    if (!frame || !gn_in_sequence(frame, own) ||
        fabs(frame->source.time - own->source.time) > MAX_GAP_SECONDS ||
        !gn_detection_find(ctx->project, frame, NULL, &entry) || gn_is_flat(frame) ||
        entry.recipe != gn_hash_pair(entry.picture, gn_method_for(m, frame)->recipe))
        return true;
    if (!gn_detection_read(ctx->project, &entry, &s->found, &s->doubtful, err) ||
        !gn_mask_blank(&s->marks, GRID_WIDTH, GRID_WIDTH / 2, err))
        return false;
    gn_region_paint(&s->found, (gn_brush){GN_EXCLUDED}, &s->marks);
    return true;
}

// Fills in each part of `region` that lies to `least` where `support` has marks, unless the frame
// already has `most` of it.
static void fill_parts(const gn_region *region, const gn_image *support, double least,
                       const searched *own, double most, const gn_image *filled)
{
    g_autoptr(GArray) parts = gn_region_parts(region);
    for (unsigned i = 0; i < parts->len; i++) {
        const gn_region *part = &g_array_index(parts, gn_region, i);
        if (gn_region_overlap(part, support) > least && gn_region_overlap(part, &own->marks) < most)
            gn_region_paint(part, (gn_brush){GN_EXCLUDED}, filled);
    }
}

bool gn_fill_in(gn_context *ctx, const GArray *frames, size_t index, gn_region *filled,
                gn_error *err)
{
    const gn_masker *m = ctx->state;
    g_auto(searched) own = {0}, before = {0}, after = {0};
    g_auto(gn_image) mask = {0}, near = {0};
    if (!m->checks || !frames)
        return true;
    const gn_frame_record *frame = gn_frame_at(frames, index);
    if (!load(ctx, frames, index, frame, &own, err))
        return false;
    if (!own.marks.data)
        return true;
    if (!load(ctx, frames, index - 1, frame, &before, err) ||
        !load(ctx, frames, index + 1, frame, &after, err) ||
        !gn_mask_blank(&mask, GRID_WIDTH, GRID_WIDTH / 2, err) ||
        !gn_mask_blank(&near, GRID_WIDTH, GRID_WIDTH / 2, err))
        return false;

    // What the model half saw, near someone in either neighbour. The outline is this frame's own.
    gn_region_paint(&before.found, (gn_brush){GN_EXCLUDED, STRIDE}, &near);
    gn_region_paint(&after.found, (gn_brush){GN_EXCLUDED, STRIDE}, &near);
    fill_parts(&own.doubtful, &near, 0.6, &own, 0.9, &mask);

    // Someone who is in the same place in both, and of whom it saw next to nothing.
    if (before.marks.data && after.marks.data) {
        fill_parts(&before.found, &after.marks, 0.5, &own, 0.25, &mask);
        fill_parts(&after.found, &before.marks, 0.5, &own, 0.25, &mask);
    }
    if (!gn_mask_is_blank(&mask))
        *filled = gn_region_of(&mask, true);
    return true;
}
