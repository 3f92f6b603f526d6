#include <gnomon/image.h>

#include "base/memory.h"
#include "image/codec.h"

static const struct {
    size_t size;
    const char *name;
} types[] = {
    [GN_U8] = {1, "u8"},   [GN_I8] = {1, "i8"},   [GN_U16] = {2, "u16"},
    [GN_I16] = {2, "i16"}, [GN_U32] = {4, "u32"}, [GN_I32] = {4, "i32"},
    [GN_F16] = {2, "f16"}, [GN_F32] = {4, "f32"}, [GN_F64] = {8, "f64"},
};

size_t gn_sample_size(gn_sample_type type)
{
    return types[type].size;
}

const char *gn_sample_name(gn_sample_type type)
{
    return types[type].name;
}

bool gn_image_shape(gn_image *image, int64_t width, int64_t height, int channels,
                    gn_sample_type type, gn_error *err)
{
    if (width < 1 || height < 1 || channels < 1 || channels > 4)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%lldx%lld with %d channels is no image",
                       (long long)width, (long long)height, channels);
    if (width > GN_MAX_PIXELS / height)
        return gn_fail(err, GN_ERROR_LIMIT, "%lldx%lld is over the limit of %lld pixels",
                       (long long)width, (long long)height, (long long)GN_MAX_PIXELS);
    *image = (gn_image){(int)width, (int)height, channels, type};
    return true;
}

bool gn_image_alloc(gn_image *image, gn_error *err)
{
    if (!gn_image_shape(image, image->width, image->height, image->channels, image->type, err))
        return false;
    image->stride = gn_row_bytes(image);
    image->data = gn_alloc(image->height, image->stride, err);
    return image->data != NULL;
}

void gn_image_free(gn_image *image)
{
    free(image->data);
    *image = (gn_image){0};
}
