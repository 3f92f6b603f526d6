// From stored pages to pieces of packed pixels, without a copy where the file has them so.
#include <string.h>

#include "base/parallel.h"
#include "image/bytes.h"
#include "stack/stack.h"

enum {
    PIECE_BYTES = 8 << 20,
    DECODED_BYTES = 256 << 20, // Compressed pages that fit are decoded once for all passes.
    TASK_SAMPLES = 1 << 16,
};

GArray *gn_stack_set_parts(gn_stack *stack, GArray *parts, int samples)
{
    GArray *old = stack->parts;
    stack->parts = parts;
    stack->samples = samples;
    stack->pages = 0;
    for (size_t i = 0; i < parts->len; i++) {
        gn_part_at(stack, i)->first = stack->pages;
        stack->pages += gn_part_at(stack, i)->pages;
    }
    return old;
}

const gn_part *gn_stack_part_of(const gn_stack *stack, int64_t page)
{
    size_t low = 0, high = stack->parts->len;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(gn_part_at(stack, middle)->first <= page ? &low : &high) = middle;
    }
    return gn_part_at(stack, low);
}

int64_t gn_stack_count_pixels(const gn_stack *stack, int64_t first, int64_t count)
{
    int64_t pixels = 0;
    for (int64_t page = first, pages; page < first + count; page += pages) {
        const gn_part *part = gn_stack_part_of(stack, page);
        pages = MIN(part->first + part->pages, first + count) - page;
        pixels += pages * part->array.width * part->array.height;
    }
    return pixels;
}

static gn_page_array array_of(const gn_part *part, int64_t page)
{
    const gn_series *series = part->series;
    const int64_t *shape = series->about.shape;
    gn_page_array array = part->array;
    page = gn_stored_page(page - part->first, series->pages_a_plane, part->channel_step);
    uint64_t start = array.leading_axes ? 0 : page * array.page_step;
    for (int i = array.leading_axes; i--; page /= shape[i])
        start = start * shape[i] + page % shape[i];
    array.offset += start * series->encoding.stored.size;
    return array;
}

// Rows of stored samples in memory, on their way to `out`.
typedef struct band {
    const gn_stack *stack;
    const gn_encoding *encoding;
    const uint8_t *data;
    gn_page_array shape;
    bool swap;
    uint8_t *out;
} band;

static void recode(const band *b, uint8_t *to, size_t to_step, const uint8_t *from,
                   size_t from_step, size_t count)
{
    gn_recode(b->encoding, b->stack->info.type, to, to_step, from, from_step, count, b->swap);
}

static bool is_packed(const gn_page_array *a, size_t samples)
{
    return (samples == 1 || a->sample_step == 1) && (a->width == 1 || a->column_step == samples) &&
           (a->height == 1 || a->row_step == a->width * samples);
}

static size_t task_pixels(const gn_stack *stack)
{
    return TASK_SAMPLES / stack->samples;
}

static bool recode_task(void *context, size_t index, G_GNUC_UNUSED int worker,
                        G_GNUC_UNUSED gn_error *err)
{
    const band *b = context;
    const gn_page_array *a = &b->shape;
    const size_t samples = b->stack->samples, in = b->encoding->stored.size,
                 out = gn_sample_size(b->stack->info.type);
    size_t at = index * task_pixels(b->stack);
    const size_t end = MIN(at + task_pixels(b->stack), (size_t)(a->width * a->height));
    if (is_packed(a, samples)) {
        recode(b, b->out + at * samples * out, 1, b->data + at * samples * in, 1,
               (end - at) * samples);
        return true;
    }
    for (size_t count; at < end; at += count) {
        const size_t y = at / a->width, x = at % a->width;
        count = MIN(a->width - x, end - at);
        for (size_t s = 0; s < samples; s++)
            recode(b, b->out + (at * samples + s) * out, samples,
                   b->data + (y * a->row_step + x * a->column_step + s * a->sample_step) * in,
                   a->column_step, count);
    }
    return true;
}

typedef struct visit {
    gn_stack *stack;
    gn_visitor *visitor;
    void *context;
    size_t room; // For decoded pages.
} visit;

static bool show_band(const visit *v, int64_t page, band b, gn_error *err)
{
    gn_stack *stack = v->stack;
    gn_piece piece = {page, b.data, b.shape.width * b.shape.height};
    if (b.swap || !gn_encoding_is_plain(b.encoding, stack->info.type) ||
        !is_packed(&b.shape, stack->samples)) {
        if (!gn_scratch_reserve(&stack->recoded,
                                piece.count * stack->samples * gn_sample_size(stack->info.type),
                                err))
            return false;
        piece.pixels = b.out = stack->recoded.data;
        gn_parallel_for(0, (piece.count - 1) / task_pixels(stack) + 1, recode_task, &b, NULL);
    }
    return v->visitor(v->context, &piece, err);
}

static bool unpack_nibbles(gn_scratch *to, band *b, gn_error *err)
{
    const size_t bytes = b->shape.height * b->shape.row_step;
    if (!gn_scratch_reserve(to, 2 * bytes, err))
        return false;
    const uint8_t *restrict pairs = b->data;
    uint8_t *restrict samples = to->data;
    for (size_t i = 0; i < bytes; i++) {
        samples[2 * i] = pairs[i] & 15;
        samples[2 * i + 1] = pairs[i] >> 4;
    }
    b->data = samples;
    b->shape.row_step *= 2;
    return true;
}

// The array lies in `memory` in the machine's byte order, or if that is NULL in the source.
static bool show_array(const visit *v, int64_t page, const gn_encoding *e, gn_page_array a,
                       const uint8_t *memory, gn_error *err)
{
    gn_stack *stack = v->stack;
    const size_t size = e->stored.size, samples = stack->samples;
    if (!e->nibbles && is_packed(&a, samples)) // Pieces need not end with a row, which may be long.
        a = (gn_page_array){a.offset, 1, a.width * a.height, samples, samples, 1};
    const size_t widest = MAX(size, gn_sample_size(stack->info.type));
    const int64_t rows = MAX(PIECE_BYTES / (a.width * samples * widest), 1);
    for (int64_t y = 0; y < a.height; y += rows) {
        band b = {stack, e, .shape = a,
                  .swap = !memory && size > 1 && e->stored.big_endian != GN_HOST_IS_BIG};
        b.shape.height = MIN(rows, a.height - y);
        const uint64_t start = a.offset + y * a.row_step * size,
                       last = (b.shape.height - 1) * a.row_step +
                              ((a.width - 1) * a.column_step >> e->nibbles) +
                              (samples - 1) * a.sample_step;
        b.data =
            memory ? memory + start : gn_source_view(&stack->source, start, (last + 1) * size, err);
        if (!b.data || (e->nibbles && !unpack_nibbles(&stack->unpacked, &b, err)) ||
            !show_band(v, page, b, err))
            return false;
    }
    return true;
}

static size_t decoded_row_bytes(const gn_tiff_page *page)
{
    return (size_t)page->width * page->samples * page->type.size;
}

static double decoded_bytes(const gn_part *part)
{
    const gn_directory *d = part->directory;
    return d ? (double)decoded_row_bytes(&d->page) * d->page.height : 0;
}

static bool show_large_page(const visit *v, const gn_part *part, gn_error *err)
{
    gn_stack *stack = v->stack;
    const gn_tiff_page *p = &part->directory->page;
    const size_t row = decoded_row_bytes(p), block = CLAMP(p->block_rows, 1, (uint32_t)p->height);
    const int64_t rows = (int64_t)(MAX(v->room / row / block, 1) * block);
    stack->decoding++;
    if (!gn_scratch_reserve(&stack->decoded, rows * row, err))
        return false;
    for (int64_t y = 0; y < p->height; y += rows) {
        gn_page_array array = part->array;
        array.height = MIN(rows, p->height - y);
        const gn_tiff_target target = {p, (int)y, (int)array.height, p->samples,
                                       stack->decoded.data};
        if (!gn_tiff_read(stack->tiff, &target, 1, err) ||
            !show_array(v, part->first, &part->series->encoding, array, stack->decoded.data, err))
            return false;
    }
    return true;
}

// Decodes as many pages side by side as may be kept.
static bool decode_pages(const visit *v, const gn_part *first, const gn_part *last, gn_error *err)
{
    gn_stack *stack = v->stack;
    const uint64_t decoding = ++stack->decoding;
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    size_t size = 0;
    for (const gn_part *part = first; part <= last; part++) {
        gn_directory *d = part->directory;
        if (!d || d->decoding == decoding)
            continue;
        if ((double)size + decoded_bytes(part) > (double)v->room)
            break;
        d->decoding = decoding;
        d->decoded_at = size;
        size += (size_t)decoded_bytes(part);
        g_ptr_array_add(list, d);
    }
    g_autofree gn_tiff_target *targets = g_new(gn_tiff_target, list->len);
    bool ok = gn_scratch_reserve(&stack->decoded, size, err);
    for (size_t i = 0; ok && i < list->len; i++) {
        const gn_directory *d = list->pdata[i];
        targets[i] = (gn_tiff_target){&d->page, 0, d->page.height, d->page.samples,
                                      stack->decoded.data + d->decoded_at};
    }
    ok = ok && gn_tiff_read(stack->tiff, targets, list->len, err);
    stack->decoding += !ok;
    return ok;
}

// `last` is the last part that will be wanted.
static bool show_page(const visit *v, const gn_part *part, int64_t page, const gn_part *last,
                      gn_error *err)
{
    gn_stack *stack = v->stack;
    const gn_directory *d = part->directory;
    if (d && (!d->decoding || d->decoding != stack->decoding)) {
        if (decoded_bytes(part) > (double)v->room)
            return show_large_page(v, part, err);
        if (!decode_pages(v, part, last, err))
            return false;
    }
    return show_array(v, page, &part->series->encoding, array_of(part, page),
                      d ? stack->decoded.data + d->decoded_at : part->series->memory, err);
}

// Whether the pages, in whatever order, fill one range of the source and need no telling apart.
static bool is_one_run(const gn_stack *stack, const gn_part *part)
{
    const gn_page_array *a = &part->array;
    return part->pages > 1 && gn_pages_per_plane(stack) == 1 && !part->series->encoding.nibbles &&
           (a->fortran ? stack->samples == 1
                       : is_packed(a, stack->samples) &&
                             a->page_step == (uint64_t)(a->width * a->height * stack->samples));
}

static bool show_part(const visit *v, const gn_part *part, int64_t first, int64_t end,
                      const gn_part *last, gn_error *err)
{
    const gn_page_array *a = &part->array;
    const uint64_t samples = v->stack->samples;
    if (end - first == part->pages && is_one_run(v->stack, part)) {
        const gn_page_array all = {a->offset, 1,       a->width * a->height * part->pages,
                                   samples,   samples, 1};
        return show_array(v, first, &part->series->encoding, all, part->series->memory, err);
    }
    for (int64_t page = first; page < end; page++)
        if (!show_page(v, part, page, last, err))
            return false;
    return true;
}

bool gn_stack_visit(gn_stack *stack, int64_t first, int64_t count, gn_visitor *visitor,
                    void *context, gn_error *err)
{
    if (!count)
        return true;
    const gn_part *start = gn_stack_part_of(stack, first),
                  *last = gn_stack_part_of(stack, first + count - 1);
    double decoded = 0;
    for (const gn_part *part = start; part <= last; part++)
        decoded += decoded_bytes(part);
    const visit v = {stack, visitor, context,
                     decoded > DECODED_BYTES ? GN_STREAMED_BYTES : DECODED_BYTES};
    for (const gn_part *part = start; part <= last; part++)
        if (!show_part(&v, part, MAX(first, part->first),
                       MIN(first + count, part->first + part->pages), last, err))
            return false;
    return true;
}

bool gn_stack_check_plane(const gn_stack *stack, int64_t plane, gn_error *err)
{
    return (plane >= 0 && plane < stack->info.planes) ||
           gn_fail(err, GN_ERROR_ARGUMENT, "no plane %lld; its planes are 0 to %lld",
                   (long long)plane, (long long)stack->info.planes - 1);
}

typedef struct channel_copy {
    uint8_t *to;
    size_t sample, samples, size;
} channel_copy;

static bool copy_channel(void *context, const gn_piece *piece, G_GNUC_UNUSED gn_error *err)
{
    channel_copy *c = context;
    gn_copy_samples(c->to, 1, piece->pixels + c->sample * c->size, c->samples, piece->count,
                    c->size, false);
    c->to += piece->count * c->size;
    return true;
}

static bool read_channel(gn_stack *stack, int64_t plane, int channel, gn_image *image,
                         gn_error *err)
{
    if (!gn_stack_check_plane(stack, plane, err))
        return false;
    if (channel < 0 || channel >= stack->info.channels)
        return gn_fail(err, GN_ERROR_ARGUMENT, "no channel %d; its channels are 0 to %d", channel,
                       stack->info.channels - 1);
    const int64_t page = plane * gn_pages_per_plane(stack) + channel / stack->samples;
    const gn_part *part = gn_stack_part_of(stack, page);
    const gn_page_array array = part->array;
    *image = (gn_image){(int)MIN(array.width, INT32_MAX), (int)MIN(array.height, INT32_MAX), 1,
                        stack->info.type};
    if (!gn_image_alloc(image, err))
        return false;
    channel_copy copy = {image->data, channel % stack->samples, stack->samples,
                         gn_sample_size(image->type)};
    return show_page(&(visit){stack, copy_channel, &copy, GN_STREAMED_BYTES}, part, page, part,
                     err);
}

bool gn_stack_read(gn_stack *stack, int64_t plane, int channel, gn_image *image, gn_error *err)
{
    *image = (gn_image){0};
    if (read_channel(stack, plane, channel, image, err))
        return true;
    gn_image_free(image);
    return gn_fail_in(err, "%s", stack->path);
}
