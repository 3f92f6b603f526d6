// From stored pages to pieces of packed pixels, without a copy where the file has them so.
#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "image/bytes.h"
#include "stack/stack.h"

enum {
    PIECE_BYTES = 8 << 20,
    DECODED_BYTES = 256 << 20, // Compressed pages that fit are decoded once for all passes...
    STREAMED_BYTES = 32 << 20, // ...and others this much at a time.
    RUN = 2048,                // Samples recoded at a time, in the first-level cache.
    TASK_SAMPLES = 1 << 16,
};

static const gn_tiff_page *tiff_page(const gn_stack *stack, int64_t page)
{
    return &g_array_index(stack->tiff_pages, gn_tiff_page, page);
}

gn_page_array gn_stack_page(const gn_stack *stack, int64_t page)
{
    if (stack->tiff) {
        const gn_tiff_page *p = tiff_page(stack, page);
        const uint64_t width = p->width, step = p->planar ? 1 : p->samples;
        return (gn_page_array){p->flat_offset, p->width,     p->height,
                               step,           width * step, p->planar ? width * p->height : 1};
    }
    gn_page_array array = stack->array;
    uint64_t start = array.leading_axes ? 0 : page * array.page_step;
    for (int i = array.leading_axes; i--; page /= stack->info.shape[i])
        start = start * stack->info.shape[i] + page % stack->info.shape[i];
    array.offset += start * stack->stored.size;
    return array;
}

// Rows of stored samples in memory, on their way to `out`.
typedef struct band {
    const gn_stack *stack;
    const uint8_t *data;
    gn_page_array shape;
    bool swap;
    uint8_t *out;
} band;

typedef union run {
    uint8_t u8[RUN];
    int16_t i16[RUN];
    int32_t i32[RUN];
    int64_t i64[RUN];
    float f32[RUN];
    double f64[RUN];
} run;

// Single precision is scaled in single precision, as astropy does it.
static void to_real(const gn_stack *stack, run *to, const run *from, size_t count)
{
    const gn_recoding r = stack->recoding;
#define SCALE(in, out, real)                                                                       \
    for (size_t i = 0; i < count; i++)                                                             \
    to->out[i] = r.has_blank && from->in[i] == r.blank                                             \
                     ? NAN                                                                         \
                     : (real)from->in[i] * (real)r.scale + (real)r.zero
    switch (stack->stored.kind == 'f' ? -stack->stored.size : stack->stored.size) {
    case 1: SCALE(u8, f32, float); break;
    case 2: SCALE(i16, f32, float); break;
    case 4: SCALE(i32, f64, double); break;
    case 8: SCALE(i64, f64, double); break;
    case -4: SCALE(f32, f32, float); break;
    default: SCALE(f64, f64, double); break;
    }
}

static void flip_signs(run *samples, size_t count, size_t size)
{
    uint64_t signs = 0;
    for (size_t bit = 8 * size - 1; bit < 64; bit += 8 * size)
        signs |= 1ull << bit;
    for (size_t i = 0; i < (count * size + 7) / 8; i++)
        samples->i64[i] ^= (int64_t)signs;
}

static bool is_recoded(const gn_stack *stack)
{
    return stack->recoding.flip_sign || stack->recoding.narrow || stack->recoding.to_real;
}

static void recode(const band *b, uint8_t *to, size_t to_step, const uint8_t *from,
                   size_t from_step, size_t count)
{
    const gn_recoding *r = &b->stack->recoding;
    const size_t in = b->stack->stored.size, out = gn_sample_size(b->stack->info.type);
    if (!is_recoded(b->stack)) {
        gn_copy_samples(to, to_step, from, from_step, count, in, b->swap);
        return;
    }
    for (size_t done = 0; done < count; done += RUN) {
        const size_t n = MIN(RUN, count - done);
        run stored, changed;
        gn_copy_samples(&stored, 1, from + done * from_step * in, from_step, n, in, b->swap);
        if (r->flip_sign)
            flip_signs(&stored, n, in);
        for (size_t i = 0; r->narrow && i < n; i++)
            changed.i32[i] = (int32_t)stored.i64[i];
        if (r->to_real)
            to_real(b->stack, &changed, &stored, n);
        gn_copy_samples(to + done * to_step * out, to_step,
                        r->narrow || r->to_real ? &changed : &stored, 1, n, out, false);
    }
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
    const size_t samples = b->stack->samples, in = b->stack->stored.size,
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
    if (b.swap || is_recoded(stack) || !is_packed(&b.shape, stack->samples)) {
        if (!gn_scratch_reserve(&stack->recoded,
                                piece.count * stack->samples * gn_sample_size(stack->info.type),
                                err))
            return false;
        piece.pixels = b.out = stack->recoded.data;
        gn_parallel_for(0, (piece.count - 1) / task_pixels(stack) + 1, recode_task, &b, NULL);
    }
    return v->visitor(v->context, &piece, err);
}

// The array lies in `memory` in the machine's byte order, or if that is NULL in the source.
static bool show_array(const visit *v, int64_t page, gn_page_array a, const uint8_t *memory,
                       gn_error *err)
{
    gn_stack *stack = v->stack;
    const size_t size = stack->stored.size, samples = stack->samples;
    if (is_packed(&a, samples)) // Pieces then need not end with a row, which may be long.
        a = (gn_page_array){a.offset, 1, a.width * a.height, samples, samples, 1};
    const int64_t rows = MAX(PIECE_BYTES / (a.width * samples * size), 1);
    for (int64_t y = 0; y < a.height; y += rows) {
        band b = {stack, .shape = a,
                  .swap = !memory && size > 1 && stack->stored.big_endian != GN_HOST_IS_BIG};
        b.shape.height = MIN(rows, a.height - y);
        const uint64_t start = a.offset + y * a.row_step * size,
                       last = (b.shape.height - 1) * a.row_step + (a.width - 1) * a.column_step +
                              (samples - 1) * a.sample_step;
        b.data =
            memory ? memory + start : gn_source_view(&stack->source, start, (last + 1) * size, err);
        if (!b.data || !show_band(v, page, b, err))
            return false;
    }
    return true;
}

static size_t decoded_row_bytes(const gn_stack *stack, int64_t page)
{
    return (size_t)tiff_page(stack, page)->width * stack->samples * stack->stored.size;
}

static double decoded_bytes(const gn_stack *stack, int64_t page)
{
    return (double)decoded_row_bytes(stack, page) * tiff_page(stack, page)->height;
}

static bool show_decoded(const visit *v, int64_t page, int rows, size_t offset, gn_error *err)
{
    const uint64_t width = tiff_page(v->stack, page)->width, samples = v->stack->samples;
    return show_array(v, page,
                      (gn_page_array){offset, (int64_t)width, rows, samples, width * samples, 1},
                      v->stack->decoded.data, err);
}

static bool show_large_page(const visit *v, int64_t page, gn_error *err)
{
    gn_stack *stack = v->stack;
    const gn_tiff_page *p = tiff_page(stack, page);
    const size_t row = decoded_row_bytes(stack, page),
                 block = CLAMP(p->block_rows, 1, (uint32_t)p->height);
    const int64_t rows = (int64_t)(MAX(v->room / row / block, 1) * block);
    stack->first_decoded = stack->end_decoded = 0;
    if (!gn_scratch_reserve(&stack->decoded, rows * row, err))
        return false;
    for (int64_t y = 0; y < p->height; y += rows) {
        const gn_tiff_target target = {p, (int)y, (int)MIN(rows, p->height - y), stack->samples,
                                       stack->decoded.data};
        if (!gn_tiff_read(stack->tiff, &target, 1, err) ||
            !show_decoded(v, page, target.rows, 0, err))
            return false;
    }
    return true;
}

// Decodes as many pages side by side as may be kept.
static bool decode_pages(gn_stack *stack, int64_t first, int64_t end, size_t room, gn_error *err)
{
    size_t size = 0;
    int64_t last = first;
    while (last < end && size + decoded_bytes(stack, last) <= room)
        size += (size_t)decoded_bytes(stack, last++);
    if (stack->first_decoded == first && stack->end_decoded == last)
        return true;
    stack->first_decoded = stack->end_decoded = 0;
    if (!gn_scratch_reserve(&stack->decoded, size, err))
        return false;
    g_autofree gn_tiff_target *targets = g_new(gn_tiff_target, last - first);
    uint8_t *to = stack->decoded.data;
    for (int64_t page = first; page < last; to += (size_t)decoded_bytes(stack, page++))
        targets[page - first] = (gn_tiff_target){
            tiff_page(stack, page), 0, tiff_page(stack, page)->height, stack->samples, to};
    if (!gn_tiff_read(stack->tiff, targets, last - first, err))
        return false;
    stack->first_decoded = first;
    stack->end_decoded = last;
    return true;
}

// Shows one page or more, each in order, and moves `page` past them.
static bool show_next(const visit *v, int64_t *page, int64_t end, gn_error *err)
{
    gn_stack *stack = v->stack;
    const int64_t first = (*page)++;
    if (!stack->tiff || tiff_page(stack, first)->flat_offset)
        return show_array(v, first, gn_stack_page(stack, first), NULL, err);
    if (decoded_bytes(stack, first) > v->room)
        return show_large_page(v, first, err);
    if (!decode_pages(stack, first, end, v->room, err))
        return false;
    size_t offset = 0;
    for (*page = first; *page < stack->end_decoded;
         offset += (size_t)decoded_bytes(stack, (*page)++))
        if (!show_decoded(v, *page, tiff_page(stack, *page)->height, offset, err))
            return false;
    return true;
}

// Whether the pages, in whatever order, fill one stretch of the source and need no telling apart.
static bool is_one_run(const gn_stack *stack, int64_t count)
{
    const gn_page_array *a = &stack->array;
    return !stack->tiff && count == stack->pages && gn_pages_per_plane(stack) == 1 &&
           (a->fortran ? stack->samples == 1 : is_packed(a, stack->samples));
}

bool gn_stack_visit(gn_stack *stack, int64_t first, int64_t count, gn_visitor *visitor,
                    void *context, gn_error *err)
{
    visit v = {stack, visitor, context, DECODED_BYTES};
    if (is_one_run(stack, count)) {
        const gn_page_array *a = &stack->array;
        const gn_page_array all = {a->offset,      1, a->width * a->height * count, stack->samples,
                                   stack->samples, 1};
        return show_array(&v, 0, all, NULL, err);
    }
    double decoded = 0;
    for (int64_t page = first; stack->tiff && page < first + count; page++)
        decoded += decoded_bytes(stack, page);
    if (decoded > DECODED_BYTES)
        v.room = STREAMED_BYTES;
    for (int64_t page = first; page < first + count;)
        if (!show_next(&v, &page, first + count, err))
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
    const gn_page_array array = gn_stack_page(stack, page);
    *image = (gn_image){(int)MIN(array.width, INT32_MAX), (int)MIN(array.height, INT32_MAX), 1,
                        stack->info.type};
    if (!gn_image_alloc(image, err))
        return false;
    channel_copy copy = {image->data, channel % stack->samples, stack->samples,
                         gn_sample_size(image->type)};
    int64_t next = page;
    return show_next(&(visit){stack, copy_channel, &copy, STREAMED_BYTES}, &next, page + 1, err);
}

bool gn_stack_read(gn_stack *stack, int64_t plane, int channel, gn_image *image, gn_error *err)
{
    *image = (gn_image){0};
    if (read_channel(stack, plane, channel, image, err))
        return true;
    gn_image_free(image);
    return gn_fail_in(err, "%s", stack->path);
}
