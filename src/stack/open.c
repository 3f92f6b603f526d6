// Telling the formats apart, and the two that the core has read already.
#include <string.h>

#include "image/bytes.h"
#include "image/codec.h"
#include "image/npy.h"
#include "stack/stack.h"

enum { LEAST_PICTURE_SIDE = 32 };

static const char *const mrc_extensions[] = {"mrc", "mrcs", "map", "ccp4",
                                             "rec", "st",   "ali", NULL};
static const char *const other_extensions[] = {"fits", "fit", "fts", "fz",
                                               "btf",  "tf8", "npy", NULL};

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

bool gn_stack_lay_out(gn_stack *stack, uint64_t offset, gn_error *err)
{
    const gn_stack_info *info = &stack->info;
    double count = 1;
    for (int i = 0; i < info->axes; i++)
        count *= (double)info->shape[i];
    if (!gn_source_holds(&stack->source, offset, count * stack->stored.size, err))
        return false;
    const int64_t width = info->axes > 0 ? info->shape[info->axes - 1] : 1,
                  height = info->axes > 1 ? info->shape[info->axes - 2] : 1;
    stack->array = (gn_page_array){offset, width, height, 1, width, 1, width * height};
    stack->pages = (int64_t)count / (width * height);
    return true;
}

// An array says nothing of its axes. Three or four at the end of a picture's size are colours.
static bool open_npy(gn_stack *stack, gn_error *err)
{
    const uint8_t *start =
        gn_source_view(&stack->source, 0, MIN(stack->source.size, GN_NPY_MAX_HEADER), err);
    gn_npy_header header;
    if (!start || !gn_npy_parse(start, stack->source.size, &header, err))
        return false;
    gn_stack_info *info = &stack->info;
    const int64_t *shape = memcpy(info->shape, header.shape, sizeof header.shape);
    const int axes = info->axes = header.axes;
    info->format = "NumPy";
    stack->stored = header.type;
    if (!gn_stack_lay_out(stack, header.offset, err))
        return false;
    gn_page_array *array = &stack->array;
    info->rgb = axes >= 3 && (shape[axes - 1] == 3 || shape[axes - 1] == 4) &&
                MIN(shape[axes - 2], shape[axes - 3]) >= LEAST_PICTURE_SIDE;
    if (info->rgb) {
        const int64_t height = shape[axes - 3], width = shape[axes - 2], samples = shape[axes - 1];
        *array = (gn_page_array){
            header.offset, width, height, samples, width * samples, 1, height * width * samples};
        info->channels = stack->samples = (int)samples;
        stack->pages /= height;
    }
    if (header.fortran_order) {
        array->fortran = true;
        array->row_step = stack->pages;
        array->column_step = array->row_step * array->height;
        array->sample_step = array->column_step * array->width;
        array->leading_axes = MAX(axes - 2 - info->rgb, 0);
    }
    return true;
}

static bool open_picture(gn_stack *stack, gn_image_format format, gn_error *err)
{
    gn_image image;
    if (!gn_image_read(stack->path, NULL, &image, err))
        return false;
    gn_source_adopt(&stack->source, image.data, image.stride * image.height);
    const bool rgb = image.channels >= 3;
    stack->samples = rgb ? 3 : 1;
    stack->info = (gn_stack_info){gn_image_format_name(format), .axes = 2 + rgb,
                                  .shape = {image.height, image.width, 3},
                                  .channels = stack->samples, .rgb = rgb};
    stack->stored = (gn_stored_type){'u', (int)gn_sample_size(image.type), GN_HOST_IS_BIG};
    stack->array = (gn_page_array){
        0, image.width, image.height, image.channels, (uint64_t)image.width * image.channels, 1};
    stack->pages = 1;
    return true;
}

static bool open_format(gn_stack *stack, gn_error *err)
{
    const uint8_t *start = gn_source_view(&stack->source, 0, GN_SIGNATURE_BYTES, err);
    if (!start)
        return false;
    const gn_image_format format = gn_image_recognise(start);
    if (format == GN_FORMAT_NPY)
        return open_npy(stack, err);
    if (gn_fits_recognise(start))
        return gn_fits_open(stack, err);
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

// Whether any of some 64-bit integers lies outside each type's exact range.
typedef struct wide_range {
    size_t samples;
    bool is_signed, over_i32, over_u32;
} wide_range;

static bool note_range(void *context, const gn_piece *piece, gn_error *err)
{
    wide_range *range = context;
    const uint64_t below_zero = range->is_signed ? 1ull << 53 : 0;
    uint64_t outside_u32 = 0, outside_i32 = 0, outside_f64 = 0;
    for (size_t i = 0; i < piece->count * range->samples; i++) {
        uint64_t value;
        memcpy(&value, piece->pixels + i * sizeof value, sizeof value);
        outside_u32 |= value >> 32;
        outside_i32 |= (value + (1u << 31)) >> 32;
        outside_f64 |= (value + below_zero) >> (53 + range->is_signed);
    }
    range->over_u32 |= outside_u32 != 0;
    range->over_i32 |= outside_i32 != 0 || !range->is_signed;
    return !outside_f64 ||
           gn_fail(err, GN_ERROR_LIMIT,
                   "its 64-bit integers reach the limit of 2^53, past which results are not "
                   "exact; convert them to float64");
}

// 64-bit integers are counted as the narrowest type that holds them all exactly.
static bool choose_type(gn_stack *stack, gn_error *err)
{
    gn_stack_info *info = &stack->info;
    gn_recoding *r = &stack->recoding;
    gn_stored_type type = stack->stored;
    if (r->flip_sign)
        type.kind = type.kind == 'u' ? 'i' : 'u';
    if (r->to_real)
        type = (gn_stored_type){'f', type.kind == 'f' ? type.size : type.size <= 2 ? 4 : 8};
    info->whole = type.kind != 'f';
    if (gn_sample_type_of(type, &info->type)) {
        info->type_name = gn_sample_name(info->type);
        return true;
    }
    wide_range range = {stack->samples, type.kind == 'i'};
    info->type = GN_F64; // As wide, for this pass.
    info->type_name = range.is_signed ? "i64" : "u64";
    if (!gn_stack_visit(stack, 0, stack->pages, note_range, &range, err))
        return false;
    if (range.over_i32 && range.over_u32) {
        *r = (gn_recoding){r->flip_sign, .to_real = true, .scale = 1};
    } else {
        info->type = range.over_i32 ? GN_U32 : GN_I32;
        r->narrow = true;
    }
    return true;
}

static void name_channels(gn_stack *stack)
{
    static const char *const colours[] = {"red", "green", "blue"};
    gn_stack_info *info = &stack->info;
    for (int c = 0; c < info->channels; c++) {
        char name[24];
        g_snprintf(name, sizeof name, "channel %d", c);
        if (!info->channel_names[c])
            info->channel_names[c] =
                info->rgb && c < 3 ? colours[c] : g_string_chunk_insert(stack->names, name);
    }
}

gn_stack *gn_stack_open(const char *path, gn_error *err)
{
    gn_stack *stack = g_new(gn_stack, 1);
    *stack = (gn_stack){g_strdup(path), .info.channels = 1, .names = g_string_chunk_new(256),
                        .samples = 1};
    if (!gn_source_open(&stack->source, path, err) || !open_format(stack, err) ||
        !choose_type(stack, err)) {
        if (err && !(g_str_has_prefix(err->message, path) && err->message[strlen(path)] == ':'))
            gn_error_prefix(err, "%s", path);
        gn_stack_close(stack);
        return NULL;
    }
    stack->info.planes = stack->pages / gn_pages_per_plane(stack);
    name_channels(stack);
    return stack;
}

void gn_stack_close(gn_stack *stack)
{
    if (!stack)
        return;
    gn_source_close(&stack->source);
    gn_tiff_close(stack->tiff);
    if (stack->tiff_pages)
        g_array_unref(stack->tiff_pages);
    g_string_chunk_free(stack->names);
    free(stack->decoded.data);
    free(stack->recoded.data);
    g_free(stack->path);
    g_free(stack);
}

const gn_stack_info *gn_stack_get_info(const gn_stack *stack)
{
    return &stack->info;
}
