#include "capture/stages/masks/sources.h"

#include <math.h>

#include "base/error.h"
#include "capture/store/recipes.h"

static bool open_cap(gn_mask_source *source, const gn_mask_params *params,
                     G_GNUC_UNUSED gn_error *err)
{
    source->content = llround(fmax(params->nadir, 0) * 1e6);
    return true;
}

static bool paint_cap(G_GNUC_UNUSED const gn_mask_source *source, const gn_mask_canvas *canvas,
                      G_GNUC_UNUSED gn_error *err)
{
    const gn_image *mask = canvas->mask;
    const int rows = (int)lround(canvas->params->nadir / 180 * mask->height);
    memset(gn_image_row(mask, mask->height - rows), GN_EXCLUDED, rows * mask->stride);
    return true;
}

static bool open_static(gn_mask_source *source, const gn_mask_params *params, gn_error *err)
{
    g_auto(gn_image) mask = {0};
    if (!params->fixed || !*params->fixed)
        return true;
    if (!gn_mask_read(params->fixed, &mask, err))
        return false;
    if (!memchr(mask.data, GN_KEPT, mask.stride * mask.height))
        return gn_fail(err, GN_ERROR_FORMAT,
                       "%s is all black, which would leave nothing; paint what is to stay white",
                       params->fixed);
    gn_region *region = source->data = g_new(gn_region, 1);
    *region = gn_region_of(&mask, true);
    return gn_hash_file(params->fixed, &source->content, err);
}

static bool paint_static(const gn_mask_source *source, const gn_mask_canvas *canvas,
                         G_GNUC_UNUSED gn_error *err)
{
    gn_region_paint(source->data, (gn_brush){GN_EXCLUDED}, canvas->mask);
    return true;
}

static void free_static(void *region)
{
    gn_region_clear(region);
    g_free(region);
}

static const gn_mask_source_type cap_source = {"cap", open_cap, paint_cap};
static const gn_mask_source_type static_source = {"static", open_static, paint_static, free_static};

// The order is part of recipes, so new ones go last.
static const gn_mask_source_type *const types[] = {&cap_source, &static_source, &gn_shader_source,
                                                   &gn_carried_source};
G_STATIC_ASSERT(G_N_ELEMENTS(types) <= G_N_ELEMENTS((gn_mask_sources){0}.used));

bool gn_mask_sources_open(gn_mask_sources *sources, const gn_mask_params *params, gn_error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        gn_mask_source source = {types[i]};
        const bool ok = source.type->open(&source, params, err);
        if (source.content || source.data)
            sources->used[sources->count++] = source;
        if (!ok)
            return gn_fail_in(err, GN_OPT("mask-%s"), source.type->name);
        sources->reads_color |= source.reads_color;
    }
    return true;
}

bool gn_mask_sources_survey(const gn_mask_sources *sources, gn_context *ctx, gn_error *err)
{
    for (const gn_mask_source *s = sources->used; s < sources->used + sources->count; s++)
        if (s->type->survey && !s->type->survey(ctx, err))
            return false;
    return true;
}

bool gn_mask_sources_load(const gn_mask_sources *sources, gn_context *ctx, gn_error *err)
{
    for (const gn_mask_source *s = sources->used; s < sources->used + sources->count; s++)
        if (s->type->load && !s->type->load(s, ctx, err))
            return false;
    return true;
}

static gn_hash content_for(const gn_mask_source *s, const gn_frame_record *frame)
{
    return s->type->content_for ? s->type->content_for(s, frame) : s->content;
}

gn_hash gn_mask_sources_recipe(const gn_mask_sources *sources, const gn_frame_record *frame,
                               bool with_guesses)
{
    gn_hash recipe = 0;
    if (gn_is_flat(frame)) // They all describe a sphere.
        return 0;
    for (const gn_mask_source *s = sources->used; s < sources->used + sources->count; s++)
        if ((with_guesses || !s->type->is_guess) && content_for(s, frame))
            recipe = gn_sources_recipe(recipe, s->type->name, content_for(s, frame));
    return sources->reads_color ? gn_hash_pair(recipe, frame->identity) : recipe;
}

bool gn_mask_sources_paint(const gn_mask_sources *sources, bool guesses,
                           const gn_mask_canvas *canvas, gn_error *err)
{
    for (const gn_mask_source *s = sources->used; s < sources->used + sources->count; s++)
        if (s->type->is_guess == guesses && content_for(s, canvas->frame) &&
            !s->type->paint(s, canvas, err))
            return false;
    return true;
}

void gn_mask_sources_clear(gn_mask_sources *sources)
{
    for (gn_mask_source *s = sources->used; s < sources->used + sources->count; s++)
        if (s->data)
            s->type->free(s->data);
    *sources = (gn_mask_sources){0};
}
