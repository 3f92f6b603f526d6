// Telling the formats apart, and the two that the core has read already.
#include <string.h>

#include "image/bytes.h"
#include "image/codec.h"
#include "image/npy.h"
#include "stack/stack.h"

enum { LEAST_PICTURE_SIDE = 32 };

static const char *const mrc_extensions[] = {"mrc", "mrcs", "map", "ccp4",
                                             "rec", "st",   "ali", NULL};
static const char *const other_extensions[] = {"fits", "fit", "fts", "fz",  "btf",
                                               "tf8",  "stk", "lsm", "npy", NULL};

static bool has_extension(const char *path, const char *const *extensions)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".gz"))
        name[strlen(name) - 3] = '\0';
    const char *dot = strrchr(name, '.');
    return dot && g_strv_contains(extensions, dot + 1);
}

bool gn_stack_is_named(const char *path)
{
    return gn_image_format_of(path) || has_extension(path, mrc_extensions) ||
           has_extension(path, other_extensions);
}

// An array says nothing of its axes. Three or four at the end of a picture's size are colours.
static bool open_npy(gn_stack *stack, gn_error *err)
{
    const uint8_t *start =
        gn_source_view(&stack->source, 0, MIN(stack->source.size, GN_NPY_MAX_HEADER), err);
    gn_npy_header header;
    if (!start || !gn_npy_parse(start, stack->source.size, &header, err))
        return false;
    const int64_t *shape = header.shape;
    const int axes = header.axes;
    stack->info.format = "NumPy";
    gn_series *series = gn_series_add(stack, header.type);
    series->rgb = axes >= 3 && (shape[axes - 1] == 3 || shape[axes - 1] == 4) &&
                  MIN(shape[axes - 2], shape[axes - 3]) >= LEAST_PICTURE_SIDE;
    for (int i = 0; i < axes; i++)
        gn_series_put_axis(series, "SXYQ"[MIN(axes - i - series->rgb, 3)], shape[i]);
    gn_part *part = gn_series_lay_out(stack, series, header.offset, err);
    if (!part)
        return false;
    gn_page_array *array = &part->array;
    if (series->rgb) {
        const int64_t height = shape[axes - 3], width = shape[axes - 2], samples = shape[axes - 1];
        *array = (gn_page_array){
            header.offset, width, height, samples, width * samples, 1, height * width * samples};
        series->samples = (int)samples;
        part->pages /= height;
    }
    if (header.fortran_order) {
        array->fortran = true;
        array->row_step = part->pages;
        array->column_step = array->row_step * array->height;
        array->sample_step = array->column_step * array->width;
        array->leading_axes = MAX(axes - 2 - series->rgb, 0);
    }
    return true;
}

static bool is_animated_png(gn_source *source)
{
    enum { SIGNATURE = 8, HEAD = 8, CHECKSUM = 4 };
    const uint8_t *chunk;
    for (uint64_t at = SIGNATURE;
         (chunk = gn_source_view(source, at, HEAD, NULL)) && memcmp(chunk + 4, "IDAT", 4) != 0;
         at += HEAD + gn_get_uint(chunk, 4, true) + CHECKSUM)
        if (memcmp(chunk + 4, "acTL", 4) == 0)
            return true;
    return false;
}

static bool open_picture(gn_stack *stack, gn_image_format format, gn_error *err)
{
    gn_image image;
    if (!gn_image_read(stack->path, NULL, &image, err))
        return false;
    if (format == GN_FORMAT_PNG && is_animated_png(&stack->source))
        gn_stack_note(stack, "left out all but the first picture of an animation");
    gn_source_adopt(&stack->source, image.data, image.stride * image.height);
    stack->info.format = gn_image_format_name(format);
    gn_series *series = gn_series_add(
        stack, (gn_stored_type){'u', (int)gn_sample_size(image.type), GN_HOST_IS_BIG});
    series->samples = image.channels;
    series->rgb = image.channels >= 3;
    series->alpha = image.channels % 2 ? GN_NO_ALPHA : GN_ALPHA_CERTAIN;
    gn_series_put_axis(series, 'Y', image.height);
    gn_series_put_axis(series, 'X', image.width);
    gn_series_add_axis(series, 'S', image.channels);
    const gn_page_array array = {
        0, image.width, image.height, image.channels, (uint64_t)image.width * image.channels, 1};
    gn_stack_add_part(stack, (gn_part){.series = series, .array = array, .pages = 1});
    return true;
}

static bool open_format(gn_stack *stack, const gn_stack_params *params, gn_error *err)
{
    const uint8_t *start = gn_source_view(&stack->source, 0, GN_SIGNATURE_BYTES, err);
    if (!start)
        return false;
    const gn_image_format format = gn_image_recognise(start);
    if (format == GN_FORMAT_NPY)
        return open_npy(stack, err);
    if (gn_fits_recognise(start))
        return gn_fits_open(stack, params, err);
    // An MRC file starts with its width, which may spell another format's signature.
    if (gn_mrc_recognise(&stack->source) || (!format && has_extension(stack->path, mrc_extensions)))
        return gn_mrc_open(stack, err);
    if (format && stack->source.fd < 0)
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "only FITS, MRC and NumPy files are read through gzip");
    if (format == GN_FORMAT_TIFF)
        return gn_tiff_stack_open(stack, err);
    return format ? open_picture(stack, format, err)
                  : gn_fail(err, GN_ERROR_FORMAT,
                            "not a TIFF, NumPy, MRC, FITS, PNG, JPEG, WebP or BMP file");
}

gn_stack *gn_stack_open_with(const char *path, const gn_stack_params *params, gn_error *err)
{
    gn_stack *stack = g_new(gn_stack, 1);
    *stack = (gn_stack){
        .path = g_strdup(path),
        .texts = g_string_chunk_new(256),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .series = g_ptr_array_new_with_free_func(gn_series_free),
        .parts = g_array_new(false, false, sizeof(gn_part)),
        .directories = g_array_new(false, false, sizeof(gn_directory)),
    };
    const gn_stack_params choice = params ? *params : (gn_stack_params){0};
    if (gn_source_open(&stack->source, path, err) && open_format(stack, &choice, err) &&
        gn_stack_join(stack, &choice, err))
        return stack;
    if (err && !(g_str_has_prefix(err->message, path) && err->message[strlen(path)] == ':'))
        gn_error_prefix(err, "%s", path);
    gn_stack_close(stack);
    return NULL;
}

gn_stack *gn_stack_open(const char *path, gn_error *err)
{
    return gn_stack_open_with(path, NULL, err);
}

void gn_stack_close(gn_stack *stack)
{
    if (!stack)
        return;
    gn_source_close(&stack->source);
    gn_tiff_close(stack->tiff);
    g_array_unref(stack->directories);
    g_array_unref(stack->parts);
    g_ptr_array_unref(stack->series);
    g_ptr_array_unref(stack->notes);
    g_string_chunk_free(stack->texts);
    free(stack->decoded.data);
    free(stack->unpacked.data);
    free(stack->recoded.data);
    g_free(stack->path);
    g_free(stack);
}

const gn_stack_series *gn_stack_get_series(const gn_stack *stack, int index)
{
    return index >= 0 && index < stack->info.series ? &gn_series_at(stack, index)->about : NULL;
}

const gn_stack_info *gn_stack_get_info(const gn_stack *stack)
{
    return &stack->info;
}
