#include <string.h>
#include <webp/decode.h>
#include <webp/encode.h>

#include "base/memory.h"
#include "image/codec.h"
#include "image/metadata.h"

static bool check(VP8StatusCode status, gn_error *err)
{
    switch (status) {
    case VP8_STATUS_OK: return true;
    case VP8_STATUS_NOT_ENOUGH_DATA:
    case VP8_STATUS_SUSPENDED: return gn_fail_truncated(err);
    case VP8_STATUS_OUT_OF_MEMORY: return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    case VP8_STATUS_UNSUPPORTED_FEATURE:
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "an animated WebP is no single image");
    default: return gn_fail(err, GN_ERROR_FORMAT, "damaged WebP data");
    }
}

static bool decode(gn_decoding *job, gn_error *err)
{
    WebPDecoderConfig config;
    WebPInitDecoderConfig(&config);
    gn_image *image = &job->image;
    if (!check(WebPGetFeatures(job->file.data, job->file.size, &config.input), err) ||
        !gn_image_shape(image, config.input.width, config.input.height,
                        config.input.has_alpha ? 4 : 3, GN_U8, err))
        return false;
    job->orientation = gn_metadata_parse(job->file).orientation;
    if (job->wish.header_only)
        return true;
    if (!gn_image_alloc(image, err))
        return false;
    config.output.colorspace = image->channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = true;
    config.output.u.RGBA =
        (WebPRGBABuffer){image->data, (int)image->stride, image->stride * image->height};
    return check(WebPDecode(job->file.data, job->file.size, &config), err);
}

static bool encode_colour(const gn_image *image, int quality, gn_bytes *file, gn_error *err)
{
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter written;
    WebPMemoryWriterInit(&written);
    if (!WebPConfigInit(&config) || !WebPPictureInit(&picture))
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "libwebp is of another version");
    config.lossless = config.exact = picture.use_argb = quality == 100;
    config.quality = config.lossless ? 20 : (float)quality; // Without loss, this is the effort.
    config.method = 2;
    picture.width = image->width;
    picture.height = image->height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &written;
    const bool ok = (image->channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB)(
                        &picture, image->data, (int)image->stride) &&
                    WebPEncode(&config, &picture);
    if (!ok)
        gn_error_set(err, GN_ERROR_MEMORY, "WebP encoding failed with code %d", picture.error_code);
    else if ((file->data = gn_alloc(1, written.size, err)))
        memcpy(file->data, written.mem, file->size = written.size);
    WebPPictureFree(&picture);
    WebPMemoryWriterClear(&written);
    return file->data != NULL;
}

static bool encode(const gn_image *image, int quality, gn_bytes *file, gn_error *err)
{
    if (MAX(image->width, image->height) > WEBP_MAX_DIMENSION)
        return gn_fail(err, GN_ERROR_LIMIT, "WebP holds at most %d pixels a side",
                       WEBP_MAX_DIMENSION);
    if (image->channels >= 3)
        return encode_colour(image, quality, file, err);
    gn_image colour = {.channels = image->channels + 2};
    const bool ok =
        gn_image_convert(image, &colour, err) && encode_colour(&colour, quality, file, err);
    gn_image_free(&colour);
    return ok;
}

static bool recognise(const uint8_t *start)
{
    return memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WEBP", 4) == 0;
}

const gn_codec gn_webp_codec = {"WebP", {"webp"}, 1 << GN_U8, recognise, decode, encode};
