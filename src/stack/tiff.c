// TIFF pages as a stack, arranged as ImageJ, OME or tifffile describe them.
#include <string.h>

#include "image/bytes.h"
#include "stack/stack.h"

enum {
    MAX_PAGES = 1000000,  // libtiff reads no more than 2^20.
    COUNTED_FROM = 10000, // A file with so many pages has the rest counted before they are read.
};

static gn_tiff_page *page_at(const gn_stack *stack, size_t index)
{
    return &g_array_index(stack->tiff_pages, gn_tiff_page, index);
}

static bool add_page(gn_stack *stack, const gn_tiff_page *page, gn_error *err)
{
    const gn_tiff_page *first = stack->tiff_pages->len ? page_at(stack, 0) : page;
    if (page->type.kind == first->type.kind && page->type.size == first->type.size &&
        page->samples == first->samples) {
        stack->info.uneven |= page->width != first->width || page->height != first->height;
        g_array_append_vals(stack->tiff_pages, page, 1);
        return true;
    }
    // A smaller page of another kind is a thumbnail that does not say so.
    return (page->width < first->width && page->height < first->height) ||
           gn_fail(err, GN_ERROR_UNSUPPORTED,
                   "page %u differs from the first in sample type or channels",
                   stack->tiff_pages->len);
}

// 0 past the end of the file.
static uint64_t number_at(gn_source *source, uint64_t at, int size, bool big_endian)
{
    const uint8_t *bytes = gn_source_view(source, at, size, NULL);
    return bytes ? gn_get_uint(bytes, size, big_endian) : 0;
}

// Follows only the links from page to page, which libtiff would take many seconds over.
static bool check_page_count(gn_source *source, gn_error *err)
{
    const bool big = number_at(source, 0, 1, false) == 'M',
               wide = number_at(source, 2, 2, big) == 43;
    const int link = wide ? 8 : 4, head = wide ? 8 : 2, entry = wide ? 20 : 12;
    int pages = 0;
    for (uint64_t at = link; (at = number_at(source, at, link, big));
         at += head + number_at(source, at, head, big) * entry)
        if (++pages > MAX_PAGES)
            return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d pages", MAX_PAGES);
    return true;
}

// Gives the first description, to g_free().
static bool list_pages(gn_stack *stack, char **description, gn_error *err)
{
    for (int count = 1;; count++) {
        if (count == COUNTED_FROM && !check_page_count(&stack->source, err))
            return false;
        gn_tiff_page page;
        const bool readable = gn_tiff_describe(stack->tiff, &page, err);
        if (!page.reduced && !(readable && add_page(stack, &page, err)))
            return false;
        if (!page.reduced && !*description)
            *description = g_strdup(gn_tiff_description(stack->tiff));
        if (!gn_tiff_has_next(stack->tiff))
            break;
        if (!gn_tiff_next(stack->tiff, err))
            return false;
    }
    return stack->tiff_pages->len ||
           gn_fail(err, GN_ERROR_FORMAT, "the file holds only thumbnails");
}

// Files past 4 GiB have one directory, whose page the others follow.
static bool claim_pages(gn_stack *stack, double count, gn_error *err)
{
    const gn_tiff_page *first = page_at(stack, 0);
    const double samples = (double)first->width * first->height * first->samples;
    if (stack->pages > 1 || count < 2 || !first->flat_offset)
        return true;
    if (!gn_source_holds(&stack->source, first->flat_offset, count * samples * first->type.size,
                         err))
        return false;
    stack->array = gn_stack_page(stack, 0);
    stack->array.page_step = (uint64_t)samples;
    stack->pages = (int64_t)count;
    g_clear_pointer(&stack->tiff, gn_tiff_close);
    return true;
}

static double imagej_count(const char *description, const char *key)
{
    const char *at = strstr(description, key);
    return at ? (double)MAX(g_ascii_strtoll(at + strlen(key), NULL, 10), 1) : 1;
}

static bool arrange_imagej(gn_stack *stack, const char *description, gn_error *err)
{
    const double frames = imagej_count(description, "\nframes="),
                 slices = imagej_count(description, "\nslices="),
                 channels = imagej_count(description, "\nchannels="),
                 images = imagej_count(description, "\nimages=");
    if (!claim_pages(stack, images, err))
        return false;
    if (images > (double)stack->pages)
        return gn_fail(err, GN_ERROR_FORMAT, "the file is truncated: it has %lld of %.0f images",
                       (long long)stack->pages, images);
    stack->info.format = "ImageJ TIFF";
    if (frames * slices * channels != (double)stack->pages ||
        channels * stack->samples > GN_STACK_MAX_CHANNELS) {
        gn_stack_add_axis(stack, stack->pages);
        return true;
    }
    gn_stack_add_axis(stack, (int64_t)frames);
    gn_stack_add_axis(stack, (int64_t)slices);
    gn_stack_add_axis(stack, (int64_t)channels);
    stack->info.channels *= (int)channels;
    return true;
}

static void add_page_axes(gn_stack *stack, const gn_tiff_page *page)
{
    if (page->planar)
        gn_stack_add_axis(stack, stack->samples);
    stack->info.shape[stack->info.axes++] = page->height;
    stack->info.shape[stack->info.axes++] = page->width;
    if (!page->planar)
        gn_stack_add_axis(stack, stack->samples);
}

#define SHAPE_KEY "{\"shape\": ["

// tifffile notes the array that it was given. That shape stands if it has all the samples.
static bool arrange_shaped(gn_stack *stack, const char *description, gn_error *err)
{
    const gn_tiff_page *first = page_at(stack, 0);
    gn_stack_info *info = &stack->info;
    double pages = 1;
    for (char *at = (char *)description + strlen(SHAPE_KEY);
         g_ascii_isdigit(*at) && info->axes < GN_STACK_MAX_AXES; at += strspn(at, ", "))
        pages *= (double)(info->shape[info->axes++] = g_ascii_strtoll(at, &at, 10));
    pages /= (double)first->width * first->height * stack->samples;
    if (strstr(description, "\"truncated\": true") && !claim_pages(stack, pages, err))
        return false;
    if (pages != (double)stack->pages || info->uneven)
        info->axes = 0;
    return true;
}

bool gn_tiff_stack_open(gn_stack *stack, gn_error *err)
{
    g_autofree char *found = NULL;
    stack->tiff_pages = g_array_new(false, false, sizeof(gn_tiff_page));
    if (!(stack->tiff = gn_tiff_open(stack->path, err)) || !list_pages(stack, &found, err))
        return false;
    const char *description = found ? found : "";
    const gn_tiff_page first = *page_at(stack, 0);
    // tifffile stores an array that starts with 4 as planar RGBA, whatever it holds.
    const bool shaped = g_str_has_prefix(description, SHAPE_KEY);
    gn_stack_info *info = &stack->info;
    info->format = "TIFF";
    info->channels = stack->samples = first.samples - (first.alpha && !(shaped && first.planar));
    stack->stored = first.type;
    stack->pages = stack->tiff_pages->len;
    if (info->channels > GN_STACK_MAX_CHANNELS)
        return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d channels", GN_STACK_MAX_CHANNELS);

    if (shaped && !arrange_shaped(stack, description, err))
        return false;
    const bool shape_known = info->axes > 0;
    if (g_str_has_prefix(description, "ImageJ=") && !info->uneven) {
        if (!arrange_imagej(stack, description, err))
            return false;
    } else if (!shape_known && !gn_ome_arrange(stack, description)) {
        gn_stack_add_axis(stack, stack->pages);
    }
    if (!shape_known)
        add_page_axes(stack, &first);
    info->rgb = first.rgb && stack->samples >= 3 && info->channels == stack->samples;
    return true;
}
