#include "image/array.h"

#include <glib.h>
#include <inttypes.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/parallel.h"
#include "image/samples.h"

enum { TASK_SAMPLES = 1 << 16, SHORT_ROW = 16 };

bool gn_array_check(const gn_array *array, gn_sample_type *type, gn_error *err)
{
    if (array->axes < 0 || array->axes > GN_MAX_AXES)
        return gn_fail(err, GN_ERROR_LIMIT, "an array has at most %d axes", GN_MAX_AXES);
    int64_t count = 1;
    for (int i = 0; i < array->axes; i++)
        if (array->shape[i] < 0 || __builtin_mul_overflow(count, array->shape[i], &count))
            return gn_fail(err, GN_ERROR_ARGUMENT, "the array's shape is impossible");
    const bool wide = gn_array_is_wide(array) && (array->kind == 'i' || array->kind == 'u');
    const gn_stored_type stored = {wide ? 'f' : array->kind, (uint8_t)CLAMP(array->size, 0, 9)};
    return gn_sample_type_of(stored, type) ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   "an array must hold integers, or floats of at most 64 bits");
}

int64_t gn_array_count(const gn_array *array, int axes)
{
    int64_t count = 1;
    for (int i = 0; i < axes; i++)
        count *= array->shape[i];
    return count;
}

static gn_array without_axes(const gn_array *array)
{
    return (gn_array){array->data, array->kind, array->size, array->swapped};
}

static void append_axis(gn_array *array, int64_t length, int64_t stride)
{
    array->shape[array->axes] = length;
    array->strides[array->axes++] = stride;
}

static const char *start_of(const gn_array *array, int axes, int64_t index)
{
    int64_t offset = 0;
    for (int i = axes - 1; i >= 0; index /= array->shape[i--])
        offset += index % array->shape[i] * array->strides[i];
    return (const char *)array->data + offset;
}

gn_array gn_array_slice(const gn_array *array, int axes, int64_t index)
{
    gn_array slice = without_axes(array);
    slice.data = start_of(array, axes, index);
    for (int i = axes; i < array->axes; i++)
        append_axis(&slice, array->shape[i], array->strides[i]);
    return slice;
}

// Moves an axis to an earlier place.
static void move_axis(gn_array *array, int from, int to)
{
    const int64_t length = array->shape[from], stride = array->strides[from];
    for (; from > to; from--) {
        array->shape[from] = array->shape[from - 1];
        array->strides[from] = array->strides[from - 1];
    }
    array->shape[to] = length;
    array->strides[to] = stride;
}

static gn_array in_memory_order(gn_array array)
{
    for (int i = 0; i < array.axes; i++) {
        if (array.strides[i] < 0) {
            array.data = (const char *)array.data + (array.shape[i] - 1) * array.strides[i];
            array.strides[i] = -array.strides[i];
        }
        int place = i;
        while (place > 0 && array.strides[place - 1] < array.strides[i])
            place--;
        move_axis(&array, i, place);
    }
    return array;
}

gn_array gn_array_simplify(const gn_array *array, bool order_matters)
{
    const bool empty = !gn_array_count(array, array->axes);
    const gn_array from = order_matters || empty ? *array : in_memory_order(*array);
    gn_array to = without_axes(&from);
    for (int i = 0; !empty && i < from.axes; i++) {
        int64_t length = from.shape[i];
        if (length == 1)
            continue;
        if (to.axes && to.strides[to.axes - 1] == length * from.strides[i])
            length *= to.shape[--to.axes];
        append_axis(&to, length, from.strides[i]);
    }
    if (!to.axes)
        append_axis(&to, !empty, to.size);
    if (!order_matters && to.shape[to.axes - 1] < SHORT_ROW) // Such as three channels of four.
        move_axis(&to, to.axes - 1, 0);
    return to;
}

bool gn_array_has_plain_rows(const gn_array *array)
{
    const int last = array->axes - 1;
    return last < 2 && (!array->swapped || array->size == 1) && !gn_array_is_wide(array) &&
           ((uintptr_t)array->data | (uintptr_t)array->strides[0]) % array->size == 0 &&
           array->strides[last] == array->size &&
           (!last || array->strides[0] >= array->shape[1] * array->size);
}

// In place.
static bool to_doubles(void *samples, int64_t count, bool is_signed, gn_error *err)
{
    uint64_t beyond = 0;
    for (char *at = samples; count--; at += sizeof(double)) {
        int64_t whole;
        memcpy(&whole, at, sizeof whole);
        beyond |= ((uint64_t)whole + ((uint64_t)is_signed << 53)) >> (53 + is_signed);
        memcpy(at, &(double){(double)whole}, sizeof(double));
    }
    return !beyond ||
           gn_fail(err, GN_ERROR_LIMIT, "64-bit integers must be from -2^53 to 2^53 - 1");
}

// Copies elements into packed ones of the machine's byte order.
static void gather(const gn_array *array, int64_t first, int64_t count, char *to)
{
    const int last = array->axes - 1;
    for (int64_t at = first, run; at < first + count; at += run, to += run * array->size) {
        run = MIN(first + count - at, array->shape[last] - at % array->shape[last]);
        gn_gather_samples(to, start_of(array, array->axes, at), array->strides[last], run,
                          array->size, array->swapped);
    }
}

static size_t part_count(int64_t samples)
{
    return (samples + TASK_SAMPLES - 1) / TASK_SAMPLES;
}

typedef struct survey {
    const gn_array *array;
    int64_t count;
    _Atomic uint64_t bits, magnitudes; // All the integers', ORed; the latter of ~n for negative n.
} survey;

// Gives up on one that needs over 32 bits.
static bool survey_part(void *context, size_t part, G_GNUC_UNUSED int worker,
                        G_GNUC_UNUSED gn_error *err)
{
    survey *s = context;
    const int64_t start = (int64_t)part * TASK_SAMPLES, end = MIN(start + TASK_SAMPLES, s->count);
    uint64_t run[512], bits = 0, magnitudes = 0;
    for (int64_t at = start, n; at < end; at += n) {
        n = MIN(end - at, (int64_t)G_N_ELEMENTS(run));
        gather(s->array, at, n, (char *)run);
        for (int64_t i = 0; i < n; i++) {
            bits |= run[i];
            magnitudes |= run[i] ^ -(run[i] >> 63);
        }
    }
    s->bits |= bits;
    s->magnitudes |= magnitudes;
    return !((s->array->kind == 'i' ? magnitudes : bits) >> 32);
}

gn_array gn_array_narrow(const gn_array *array, int workers)
{
    survey s = {array, gn_array_count(array, array->axes)};
    if (!gn_parallel_for(workers, part_count(s.count), survey_part, &s, NULL))
        return *array;
    const bool negative = s.bits >> 63;
    const uint64_t needed = s.magnitudes << negative;
    if (needed >> 32)
        return *array;
    gn_array low = *array;
    low.kind = negative ? 'i' : 'u';
    low.size = needed >> 16 ? 4 : needed >> 8 ? 2 : 1;
    if (array->swapped == (G_BYTE_ORDER == G_LITTLE_ENDIAN))
        low.data = (const char *)array->data + array->size - low.size;
    return low;
}

typedef struct reading {
    const gn_array *array;
    int64_t first, count;
    char *room;
} reading;

static bool read_part(void *context, size_t part, G_GNUC_UNUSED int worker, gn_error *err)
{
    const reading *r = context;
    const int64_t start = (int64_t)part * TASK_SAMPLES, count = MIN(TASK_SAMPLES, r->count - start);
    char *to = r->room + start * r->array->size;
    gather(r->array, r->first + start, count, to);
    return !gn_array_is_wide(r->array) || to_doubles(to, count, r->array->kind == 'i', err);
}

const void *gn_array_read(const gn_array *array, int64_t first, int64_t count, void *room,
                          int workers, gn_error *err)
{
    if (array->axes == 1 && gn_array_has_plain_rows(array))
        return (const char *)array->data + first * array->size;
    reading r = {array, first, count, room};
    return gn_parallel_for(workers, part_count(count), read_part, &r, err) ? room : NULL;
}

bool gn_array_as_image(const gn_array *array, gn_image *image, gn_image *copy, gn_error *err)
{
    *copy = (gn_image){0};
    gn_sample_type type;
    if (!gn_array_check(array, &type, err))
        return false;
    const int64_t *shape = array->shape, count = gn_array_count(array, array->axes);
    const int64_t channels = array->axes == 3 ? shape[2] : 1;
    if (array->axes < 2 || array->axes > 3 || channels > 4 || !count)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "a picture has rows, columns and perhaps 1 to 4 channels, and is not empty");
    if (count / channels > GN_MAX_PIXELS)
        return gn_fail(err, GN_ERROR_LIMIT, "a picture has at most %" PRId64 " pixels",
                       GN_MAX_PIXELS);

    const gn_array simple = gn_array_simplify(array, true);
    const int64_t row = shape[1] * channels;
    *image = (gn_image){(int)shape[1], (int)shape[0], (int)channels, type};
    if (gn_array_has_plain_rows(&simple) && (simple.axes == 1 || simple.shape[1] == row)) {
        image->stride = simple.axes == 1 ? row * array->size : simple.strides[0];
        image->data = (void *)array->data;
        return true;
    }
    if (!gn_image_alloc(image, err))
        return false;
    *copy = *image;
    return gn_array_read(&simple, 0, count, image->data, 0, err);
}
