// Choosing a codec, and what happens around all of them.
#include <string.h>

#include "image/codec.h"
#include "image/metadata.h"

static const gn_codec *const codecs[] = {
    [GN_FORMAT_JPEG] = &gn_jpeg_codec, [GN_FORMAT_PNG] = &gn_png_codec,
    [GN_FORMAT_BMP] = &gn_bmp_codec,   [GN_FORMAT_TIFF] = &gn_tiff_codec,
    [GN_FORMAT_WEBP] = &gn_webp_codec, [GN_FORMAT_NPY] = &gn_npy_codec,
};

gn_image_format gn_image_format_of(const char *path)
{
    const char *dot = strrchr(path, '.');
    for (gn_image_format format = 1; dot && format < G_N_ELEMENTS(codecs); format++)
        for (const char *const *extension = codecs[format]->extensions; *extension; extension++)
            if (g_ascii_strcasecmp(dot + 1, *extension) == 0)
                return format;
    return GN_FORMAT_UNKNOWN;
}

gn_image_format gn_image_recognise(const uint8_t *start)
{
    for (gn_image_format format = 1; format < G_N_ELEMENTS(codecs); format++)
        if (codecs[format]->recognise(start))
            return format;
    return GN_FORMAT_UNKNOWN;
}

gn_image_format gn_image_format_in(gn_mapped file)
{
    return file.size < GN_SIGNATURE_BYTES ? GN_FORMAT_UNKNOWN : gn_image_recognise(file.data);
}

const char *gn_image_format_name(gn_image_format format)
{
    return codecs[format]->name;
}

static bool decode(gn_decoding *job, gn_error *err)
{
    if (job->file.size < GN_SIGNATURE_BYTES)
        return gn_fail(err, GN_ERROR_FORMAT, "the file is %s",
                       job->file.size ? "too short for an image" : "empty");
    const gn_codec *codec = codecs[gn_image_recognise(job->file.data)];
    if (!codec)
        return gn_fail(err, GN_ERROR_FORMAT, "not a PNG, JPEG, BMP, TIFF, WebP or NumPy file");
    return codec->decode(job, err);
}

static bool grant_wish(gn_decoding *job, gn_error *err)
{
    gn_image *image = &job->image;
    gn_image wanted = {
        .channels = job->wish.channels ? job->wish.channels : image->channels,
        .type = job->wish.to_u8 ? GN_U8 : image->type,
    };
    if (job->wish.orientation)
        *job->wish.orientation =
            job->orientation >= 1 && job->orientation <= 8 ? job->orientation : 1;
    if (job->wish.header_only) {
        const bool turned = job->orientation >= 5 && job->orientation <= 8;
        wanted.width = turned ? image->height : image->width;
        wanted.height = turned ? image->width : image->height;
        *image = wanted;
        return true;
    }
    if (wanted.channels != image->channels || wanted.type != image->type || job->linear) {
        if (!gn_image_convert_light(image, job->linear, &wanted, err))
            return false;
        gn_image_free(image);
        *image = wanted;
    }
    return gn_image_orient(image, job->orientation, err);
}

static bool read_file(gn_decoding job, gn_image *image, gn_error *err)
{
    const char *path = job.path;
    *image = (gn_image){0};
    if (!gn_file_map(path, &job.file, err))
        return false;
    const bool ok = decode(&job, err) && grant_wish(&job, err);
    gn_file_unmap(&job.file);
    if (!ok)
        gn_image_free(&job.image);
    *image = job.image;
    return ok || gn_fail_in(err, "%s", path);
}

bool gn_image_read(const char *path, const gn_image_read_params *params, gn_image *image,
                   gn_error *err)
{
    return read_file((gn_decoding){path, .wish = params ? *params : (gn_image_read_params){0}},
                     image, err);
}

bool gn_image_read_srgb(const char *path, int channels, gn_image *image, gn_error *err)
{
    gn_metadata metadata;
    gn_decoding job = {.path = path, .wish = {.channels = channels, .to_u8 = true}};
    *image = (gn_image){0};
    if (!gn_metadata_read(path, &metadata, err))
        return false;
    job.linear = metadata.transfer == GN_H273_LINEAR;
    return read_file(job, image, err);
}

bool gn_image_read_small(const char *path, int max_side, gn_image *small, gn_error *err)
{
    gn_image image;
    *small = (gn_image){0};
    const bool ok =
        read_file((gn_decoding){path, .wish = {3, true}, .least_side = max_side}, &image, err) &&
        gn_image_shrink(&image, max_side, small, err);
    gn_image_free(&image);
    return ok;
}

bool gn_image_encode(const gn_image *image, const gn_image_write_params *params, gn_bytes *file,
                     gn_error *err)
{
    *file = (gn_bytes){0};
    const gn_codec *codec =
        params && params->format < G_N_ELEMENTS(codecs) ? codecs[params->format] : NULL;
    if (!codec)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "unknown image format; use .png, .jpg, .bmp, .tif, .webp or .npy");
    if (params->quality < 0 || params->quality > 100)
        return gn_fail(err, GN_ERROR_ARGUMENT, "quality %d is not 1 to 100", params->quality);
    gn_image checked;
    if (!gn_image_shape(&checked, image->width, image->height, image->channels, image->type, err))
        return false;
    if (!(codec->types >> image->type & 1))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s cannot hold %s samples; use .tif or .npy",
                       codec->name, gn_sample_name(image->type));
    if (codec->encode(image, params->quality ? params->quality : GN_DEFAULT_QUALITY, file, err))
        return true;
    gn_bytes_free(file);
    return false;
}

bool gn_image_write(const char *path, const gn_image *image, const gn_image_write_params *params,
                    gn_error *err)
{
    gn_image_write_params chosen = params ? *params : (gn_image_write_params){0};
    if (!chosen.format)
        chosen.format = gn_image_format_of(path);
    gn_bytes file;
    if (!gn_image_encode(image, &chosen, &file, err))
        return gn_fail_in(err, "%s", path);
    const bool ok = gn_file_write(path, file.data, file.size, err);
    gn_bytes_free(&file);
    return ok;
}
