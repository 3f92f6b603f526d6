#include <gnomon/image.h>

#include "base/error.h"
#include "base/memory.h"

size_t gn_sample_size(gn_sample_type type)
{
    static const uint8_t sizes[] = {
        [GN_U8] = 1,  [GN_I8] = 1,  [GN_U16] = 2, [GN_I16] = 2, [GN_U32] = 4,
        [GN_I32] = 4, [GN_F16] = 2, [GN_F32] = 4, [GN_F64] = 8,
    };
    return sizes[type];
}

bool gn_image_alloc(gn_image *image, gn_error *err)
{
    if (image->width < 1 || image->height < 1 || image->channels < 1 || image->channels > 4)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%dx%d with %d channels is no image", image->width,
                       image->height, image->channels);
    if ((int64_t)image->width * image->height > GN_MAX_PIXELS)
        return gn_fail(err, GN_ERROR_LIMIT, "%dx%d is over the limit of %lld pixels", image->width,
                       image->height, (long long)GN_MAX_PIXELS);
    image->stride = (size_t)image->width * image->channels * gn_sample_size(image->type);
    image->data = gn_alloc(image->height, image->stride, err);
    return image->data != NULL;
}

void gn_image_free(gn_image *image)
{
    free(image->data);
    *image = (gn_image){0};
}
