// TIFF pages as series, arranged as ImageJ, OME, MetaMorph or tifffile describe them.
#include "stack/tiff.h"

#include <math.h>
#include <string.h>

#include "image/bytes.h"

enum {
    MAX_PAGES = 1000000,  // libtiff reads no more than 2^20.
    COUNTED_FROM = 10000, // A file with so many pages has the rest counted before they are read.
};
enum { TAG_METAMORPH_PLANES = 33629, TAG_GDAL_NODATA = 42113 };

#define SHAPE_KEY "{\"shape\": ["
#define AXES_KEY  "\"axes\": \""

// ---- What libtiff is slow at, or tells in a way that depends on its version

typedef struct structure {
    gn_source *source;
    bool big_endian;
    int link, head, entry; // Bytes of an offset, of a directory's count, and of a tag.
} structure;

// 0 past the end of the file.
static uint64_t number_at(const structure *s, uint64_t at, int size)
{
    const uint8_t *bytes = gn_source_view(s->source, at, size, NULL);
    return bytes ? gn_get_uint(bytes, size, s->big_endian) : 0;
}

static structure structure_of(gn_source *source)
{
    structure s = {.source = source};
    s.big_endian = number_at(&s, 0, 1) == 'M';
    const bool wide = number_at(&s, 2, 2) == 43;
    return (structure){source, s.big_endian, wide ? 8 : 4, wide ? 8 : 2, wide ? 20 : 12};
}

static bool check_page_count(gn_source *source, gn_error *err)
{
    const structure s = structure_of(source);
    int pages = 0;
    for (uint64_t at = s.link; (at = number_at(&s, at, s.link));
         at += s.head + number_at(&s, at, s.head) * s.entry)
        if (++pages > MAX_PAGES)
            return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d pages", MAX_PAGES);
    return true;
}

typedef struct tag_values {
    uint64_t count;  // 0 if the page lacks the tag.
    uint64_t offset; // If they are bytes.
} tag_values;

static tag_values find_tag(gn_source *source, const gn_tiff_page *page, unsigned tag)
{
    const structure s = structure_of(source);
    uint64_t at = page->directory + s.head;
    for (uint16_t left = (uint16_t)number_at(&s, page->directory, s.head); left--; at += s.entry) {
        if (number_at(&s, at, 2) != tag)
            continue;
        const uint64_t count = number_at(&s, at + 4, s.link), field = at + 4 + s.link;
        return (tag_values){count,
                            count <= (uint64_t)s.link ? field : number_at(&s, field, s.link)};
    }
    return (tag_values){0};
}

// NaN if there is none.
static double read_nodata(gn_source *source, const gn_tiff_page *page)
{
    char text[400] = "", *end; // A double may be written without an exponent.
    const tag_values values = find_tag(source, page, TAG_GDAL_NODATA);
    const size_t size = MIN(values.count, sizeof text - 1);
    const uint8_t *bytes = size ? gn_source_view(source, values.offset, size, NULL) : NULL;
    if (bytes)
        memcpy(text, bytes, size);
    const double value = g_ascii_strtod(g_strdelimit(text, ",", '.'), &end);
    return end == text ? NAN : value;
}

// Writers may tag only the first page of a stack.
static double nodata_of(gn_stack *stack, const gn_tiff_page *page)
{
    const gn_tiff_page *first = &gn_directory_at(stack, 0)->page;
    const bool inherits =
        !find_tag(&stack->source, page, TAG_GDAL_NODATA).count && gn_tiff_pages_alike(page, first);
    return read_nodata(&stack->source, inherits ? first : page);
}

// ---- Pages

// Gives the first description, to g_free().
static bool list_pages(gn_stack *stack, char **description, gn_error *err)
{
    bool has_mask = false;
    for (int count = 1;; count++) {
        if (count == COUNTED_FROM && !check_page_count(&stack->source, err))
            return false;
        gn_directory d = {0};
        if (!gn_tiff_describe(stack->tiff, &d.page, err) && !d.page.reduced)
            return false;
        has_mask |= d.page.mask;
        const char *text = d.page.reduced ? NULL : gn_tiff_description(stack->tiff);
        if (text && g_str_has_prefix(text, SHAPE_KEY))
            d.shape_note = g_string_chunk_insert_const(stack->texts, text);
        if (!*description)
            *description = g_strdup(text);
        if (!d.page.reduced)
            g_array_append_val(stack->directories, d);
        if (!gn_tiff_has_next(stack->tiff))
            break;
        if (!gn_tiff_next(stack->tiff, err))
            return false;
    }
    if (has_mask)
        gn_stack_note(stack, "its mask page is not applied, so the pixels under it are counted");
    return stack->directories->len ||
           gn_fail(err, GN_ERROR_FORMAT, "the file holds only thumbnails");
}

static const gn_tiff_page *page_at(const gn_stack *stack, size_t index)
{
    return &gn_directory_at(stack, index)->page;
}

static uint64_t samples_in(const gn_tiff_page *page)
{
    return (uint64_t)page->width * page->height * page->samples;
}

bool gn_tiff_pages_alike(const gn_tiff_page *a, const gn_tiff_page *b)
{
    return a->width == b->width && a->height == b->height && a->samples == b->samples &&
           a->type.kind == b->type.kind && a->bits == b->bits;
}

// How many pages from `first` on are like it, up to `most`.
static size_t count_alike(const gn_stack *stack, size_t first, double most)
{
    size_t count = 1;
    while ((double)count < most && first + count < stack->directories->len &&
           !gn_directory_at(stack, first + count)->shape_note &&
           gn_tiff_pages_alike(page_at(stack, first), page_at(stack, first + count)))
        count++;
    return count;
}

gn_series *gn_tiff_add_series(gn_stack *stack, size_t directory)
{
    const gn_directory *d = gn_directory_at(stack, directory);
    const gn_tiff_page *page = &d->page;
    gn_series *series = gn_series_add(stack, page->type);
    series->encoding.bits = page->bits;
    gn_encoding_set_blank(&series->encoding, nodata_of(stack, page));
    series->samples = page->samples;
    series->rgb = page->rgb;
    series->inverted = page->inverted;
    const bool is_picture = page->bits == 8 && !page->planar;
    // Old versions of tifffile call any fourth sample premultiplied.
    series->alpha = !page->alpha                            ? GN_NO_ALPHA
                    : page->premultiplied && !d->shape_note ? GN_ALPHA_CERTAIN
                    : is_picture || !d->shape_note          ? GN_ALPHA_LIKELY
                                                            : GN_ALPHA_BY_DEFAULT;
    return series;
}

void gn_tiff_add_page_axes(gn_series *series, const gn_tiff_page *page)
{
    if (page->planar)
        gn_series_add_axis(series, 'S', page->samples);
    gn_series_put_axis(series, 'Y', page->height);
    gn_series_put_axis(series, 'X', page->width);
    if (!page->planar)
        gn_series_add_axis(series, 'S', page->samples);
}

// A page that has to be decoded is then interleaved.
gn_part *gn_tiff_add_page(gn_stack *stack, gn_series *series, size_t directory)
{
    gn_directory *d = gn_directory_at(stack, directory);
    const gn_tiff_page *p = &d->page;
    const bool planar = p->planar && p->flat_offset;
    const uint64_t width = p->width, step = planar ? 1 : p->samples;
    const gn_page_array array = {p->flat_offset, p->width,     p->height,
                                 step,           width * step, planar ? width * p->height : 1,
                                 samples_in(p)};
    return gn_stack_add_part(stack,
                             (gn_part){series, p->flat_offset ? NULL : d, array, .pages = 1});
}

// Files past 4 GiB have one directory, whose page the others follow.
static gn_part *claim_pages(gn_stack *stack, gn_series *series, size_t directory, double count,
                            gn_error *err)
{
    const gn_tiff_page *page = page_at(stack, directory);
    const double size = count * (double)samples_in(page) * page->type.size;
    if (!gn_source_holds(&stack->source, page->flat_offset, size, err))
        return NULL;
    gn_part *part = gn_tiff_add_page(stack, series, directory);
    part->pages = (int64_t)count;
    return part;
}

// ---- Arrangements. Each adds series for some pages from `*next` on, and moves that past them.

static double imagej_number(const char *description, const char *key, double fallback)
{
    const char *at = strstr(description, key);
    return at ? g_ascii_strtod(at + strlen(key), NULL) : fallback;
}

static double imagej_count(const char *description, const char *key)
{
    return fmax(floor(imagej_number(description, key, 1)), 1);
}

static bool arrange_imagej(gn_stack *stack, const char *description, size_t *next, gn_error *err)
{
    const double frames = imagej_count(description, "\nframes="),
                 slices = imagej_count(description, "\nslices="),
                 channels = imagej_count(description, "\nchannels="),
                 images = imagej_count(description, "\nimages=");
    const gn_tiff_page *page = page_at(stack, 0);
    const size_t alike = count_alike(stack, 0, INFINITY);
    const bool claims = alike == 1 && images > 1 && page->flat_offset;
    if (images > (double)alike && images <= stack->directories->len)
        return true; // The description is of another file.
    if (images > (double)alike && !claims)
        return gn_fail(err, GN_ERROR_FORMAT, "the file is truncated: it has %zu of %.0f images",
                       alike, images);
    stack->info.format = "ImageJ TIFF";
    gn_series *series = gn_tiff_add_series(stack, 0);
    // ImageJ has no signed type. It shifts such samples, and notes the way back as a calibration.
    series->encoding.flip_sign = page->bits == 16 && page->type.kind == 'u' &&
                                 imagej_number(description, "\ncf=", NAN) == 0 &&
                                 imagej_number(description, "\nc0=", 0) == INT16_MIN &&
                                 imagej_number(description, "\nc1=", 0) == 1;
    if (claims && !claim_pages(stack, series, 0, images, err))
        return false;
    for (size_t i = 0; !claims && i < alike; i++)
        gn_tiff_add_page(stack, series, i);
    *next = alike;

    const double pages = claims ? images : (double)alike;
    if (frames * slices * channels == pages && channels * page->samples <= GN_STACK_MAX_CHANNELS) {
        gn_series_add_axis(series, 'T', (int64_t)frames);
        gn_series_add_axis(series, 'Z', (int64_t)slices);
        gn_series_add_axis(series, 'C', series->pages_a_plane = (int)channels);
    } else {
        gn_series_add_axis(series, 'I', (int64_t)pages);
    }
    gn_tiff_add_page_axes(series, page);
    return true;
}

// An STK file has one directory, and a tag with a value for each plane.
static bool arrange_metamorph(gn_stack *stack, size_t *next, gn_error *err)
{
    const gn_tiff_page *page = page_at(stack, 0);
    const double planes = (double)find_tag(&stack->source, page, TAG_METAMORPH_PLANES).count;
    if (planes < 2 || stack->directories->len > 1)
        return true;
    if (!page->flat_offset)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "cannot read a compressed MetaMorph stack");
    stack->info.format = "MetaMorph TIFF";
    gn_series *series = gn_tiff_add_series(stack, (*next)++);
    if (!claim_pages(stack, series, 0, planes, err))
        return false;
    gn_series_add_axis(series, 'I', (int64_t)planes);
    gn_tiff_add_page_axes(series, page);
    return true;
}

// tifffile notes the array that it was given, and perhaps its axes. Returns how many pages that is.
static double read_shape(const gn_directory *d, gn_stack_series *s)
{
    double samples = 1;
    for (char *at = (char *)d->shape_note + strlen(SHAPE_KEY);
         g_ascii_isdigit(*at) && s->axes < GN_STACK_MAX_AXES; at += strspn(at, ", "))
        samples *= (double)(s->shape[s->axes++] = g_ascii_strtoll(at, &at, 10));
    const char *names = strstr(d->shape_note, AXES_KEY);
    names = names ? names + strlen(AXES_KEY) : "";
    const bool named = strspn(names, G_CSET_A_2_Z G_CSET_a_2_z) == (size_t)s->axes;
    const char *usual = d->page.samples == 1 ? "XYQQ" : d->page.planar ? "XYSQ" : "SXYQ";
    for (int i = 0; i < s->axes; i++)
        s->axis_names[i] =
            (char)(named ? g_ascii_toupper(names[i]) : usual[MIN(s->axes - 1 - i, 3)]);
    return samples / (double)samples_in(&d->page);
}

// The pages from one channel to the next, or 0 if the channels are not pages.
static int64_t find_channels(gn_series *series, uint64_t page_samples)
{
    const gn_stack_series *s = &series->about;
    uint64_t step = 1;
    for (int i = s->axes; i--; step *= s->shape[i])
        if (s->axis_names[i] == 'C' && step % page_samples == 0 &&
            s->shape[i] <= GN_STACK_MAX_CHANNELS / series->samples) {
            series->pages_a_plane = (int)s->shape[i];
            return (int64_t)(step / page_samples);
        }
    return 0;
}

static bool lie_in_one_piece(const gn_stack *stack, size_t first, size_t count)
{
    const gn_tiff_page *page = page_at(stack, first);
    for (size_t i = 0; i < count; i++)
        if (page_at(stack, first + i)->flat_offset !=
            page->flat_offset + i * samples_in(page) * page->type.size)
            return false;
    return page->flat_offset;
}

// With channels last, each row of the image may have become a page whose columns are the channels.
static void take_columns_as_samples(gn_series *series, gn_part *part)
{
    const gn_stack_series *s = &series->about;
    const int64_t samples = part->array.width, width = part->array.height;
    const int64_t height = part->pages > 1 ? s->shape[s->axes - 3] : 1;
    series->samples = (int)samples;
    part->pages /= height;
    part->array = (gn_page_array){
        part->array.offset, width, height, samples, width * samples, 1, height * width * samples};
}

// tifffile stores an axis of 3 or 4 as RGB or RGBA, whatever its name. The name counts.
static bool add_shaped_pages(gn_stack *stack, gn_series *series, size_t first, double pages,
                             bool in_one_piece, gn_error *err)
{
    const gn_stack_series *s = &series->about;
    const gn_tiff_page *page = page_at(stack, first);
    const bool renamed = page->samples > 1 && !strchr(s->axis_names, 'S');
    const int split = renamed && page->planar ? page->samples : 1;
    if (renamed) {
        series->alpha = GN_NO_ALPHA;
        series->rgb &= split == 1 && page->bits == 8;
        series->samples /= split;
    }
    const bool channels_last =
        page->samples == 1 && s->axes >= 3 && page->width > 1 &&
        s->axis_names[s->axes - 1] == 'C' && page->width <= GN_STACK_MAX_CHANNELS &&
        s->shape[s->axes - 1] == page->width && s->shape[s->axes - 2] == page->height &&
        samples_in(page) * page->type.size <= GN_STREAMED_BYTES;
    if (in_one_piece) {
        gn_part *part = claim_pages(stack, series, first, pages, err);
        if (!part)
            return false;
        part->pages *= split;
        part->array.page_step /= split;
        if (channels_last)
            take_columns_as_samples(series, part);
        else
            part->channel_step = find_channels(series, samples_in(page) / split);
        return true;
    }
    const int64_t step = channels_last ? 0 : find_channels(series, samples_in(page) / split);
    for (int64_t i = 0; i < (int64_t)pages * split; i++) {
        const int64_t stored = gn_stored_page(i, series->pages_a_plane, step);
        gn_part *part = gn_tiff_add_page(stack, series, first + stored / split);
        *part = gn_part_sample(*part, (int)(stored % split));
        if (channels_last)
            take_columns_as_samples(series, part);
    }
    return true;
}

// The noted shape stands if the pages have all its samples.
static bool arrange_shaped(gn_stack *stack, size_t *next, gn_error *err)
{
    const size_t first = *next;
    const gn_directory *d = gn_directory_at(stack, first);
    gn_stack_series noted = {.number = (int)stack->series->len, .name = ""};
    const double pages = read_shape(d, &noted);
    const bool claims = strstr(d->shape_note, "\"truncated\": true") && d->page.flat_offset;
    const size_t count = claims ? 1 : count_alike(stack, first, pages);
    if (!(pages >= 1) || pages != floor(pages) || (!claims && (double)count != pages))
        return true;
    gn_series *series = gn_tiff_add_series(stack, first);
    series->about = noted;
    *next += count;
    return add_shaped_pages(stack, series, first, pages, lie_in_one_piece(stack, first, count),
                            err);
}

// Pages that nothing describes make a series for each size and type. `known` has those so far.
static void add_plain_page(gn_stack *stack, size_t directory, GHashTable *known)
{
    const gn_tiff_page *page = page_at(stack, directory);
    g_autofree char *kind =
        g_strdup_printf("%d %d %d %c%d %d %a", page->width, page->height, page->samples,
                        page->type.kind, page->bits, page->inverted, nodata_of(stack, page));
    gn_series *series = g_hash_table_lookup(known, kind);
    if (!series) {
        series = gn_tiff_add_series(stack, directory);
        gn_tiff_add_page_axes(series, page);
        g_hash_table_insert(known, g_steal_pointer(&kind), series);
    } else if (series->about.axis_names[0] == 'I') {
        series->about.shape[0]++;
    } else {
        series->about.axes = 0;
        gn_series_add_axis(series, 'I', 2);
        gn_tiff_add_page_axes(series, page);
    }
    gn_tiff_add_page(stack, series, directory);
}

// A smaller 8-bit picture of another kind than the first is a thumbnail that does not say so.
static void mark_thumbnails(gn_stack *stack)
{
    const gn_part *first = gn_part_at(stack, 0);
    for (size_t i = 1; i < stack->parts->len; i++) {
        const gn_part *part = gn_part_at(stack, i);
        gn_series *s = part->series;
        if (s->encoding.bits == 8 && s->encoding.stored.kind == 'u' &&
            (first->series->encoding.bits != 8 || first->series->samples != s->samples) &&
            part->array.width < first->array.width && part->array.height < first->array.height)
            s->left_out = "taken for a thumbnail; " GN_OPT("series") " reads it";
    }
}

bool gn_tiff_stack_open(gn_stack *stack, gn_error *err)
{
    g_autofree char *description = NULL;
    if (!(stack->tiff = gn_tiff_open(stack->path, err)) || !list_pages(stack, &description, err))
        return false;
    stack->info.format = "TIFF";
    const bool imagej = description && g_str_has_prefix(description, "ImageJ=");
    size_t next = description && !imagej ? gn_ome_arrange(stack, description) : 0;
    if (imagej ? !arrange_imagej(stack, description, &next, err)
               : !next && !arrange_metamorph(stack, &next, err))
        return false;
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    while (next < stack->directories->len) {
        const size_t first = next;
        if (gn_directory_at(stack, first)->shape_note && !arrange_shaped(stack, &next, err))
            return false;
        if (next == first)
            add_plain_page(stack, next++, known);
    }
    mark_thumbnails(stack);
    return true;
}
