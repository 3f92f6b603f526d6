#include "image/npy.h"

#include <string.h>

#include "base/memory.h"
#include "image/bytes.h"
#include "image/codec.h"

#define SIGNATURE "\x93NUMPY"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

// What follows a key in the header's Python dictionary, or "".
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at || !*(at += strlen(key)))
        return "";
    at = skip_blanks(at + 1);
    return *at == ':' ? skip_blanks(at + 1) : "";
}

static bool parse_type(const char *text, gn_stored_type *type, gn_error *err)
{
    if (*text == '[')
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "an array of records is no image");
    if (*text != '\'' && *text != '"')
        return gn_fail(err, GN_ERROR_FORMAT, "the NumPy header gives no type");
    g_autofree char *name = g_strndup(text + 1, strcspn(text + 1, "'\""));
    const char *kind = name + (*name && strchr("<>|=", *name));
    if (*kind == 'O')
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "an array of Python objects is no image");
    if (strlen(kind) == 2) {
        *type = (gn_stored_type){kind[0], kind[1] - '0',
                                 *name == '>' || (*name != '<' && GN_HOST_IS_BIG)};
        if (gn_sample_type_of(*type, &(gn_sample_type){0}) ||
            (type->size == 8 && strchr("iu", type->kind)))
            return true;
    }
    return gn_fail(err, GN_ERROR_UNSUPPORTED, "the NumPy type '%.20s' is not a real number's",
                   name);
}

static bool parse_shape(const char *text, gn_npy_header *header)
{
    if (*text != '(')
        return false;
    for (text = skip_blanks(text + 1); g_ascii_isdigit(*text) && header->axes < GN_NPY_MAX_AXES;) {
        char *end;
        header->shape[header->axes++] = g_ascii_strtoll(text, &end, 10);
        text = skip_blanks(end + (*end == 'L')); // As Python 2 wrote it.
        if (*text != ',')
            break;
        text = skip_blanks(text + 1);
    }
    return *text == ')';
}

bool gn_npy_parse(const uint8_t *start, uint64_t file_size, gn_npy_header *header, gn_error *err)
{
    if (file_size < GN_SIGNATURE_BYTES)
        return gn_fail_truncated(err);
    const int version = start[6], length_bytes = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "unknown .npy version %d", version);
    const size_t length = gn_get_uint(start + 8, length_bytes, false);
    *header = (gn_npy_header){.offset = 8 + length_bytes + length};
    if (header->offset > file_size)
        return gn_fail_truncated(err);
    if (header->offset > GN_NPY_MAX_HEADER)
        return gn_fail(err, GN_ERROR_LIMIT, "the header is over the limit of %d bytes",
                       GN_NPY_MAX_HEADER);

    g_autofree char *text = g_strndup((const char *)start + 8 + length_bytes, length);
    if (!parse_type(value_of(text, "descr"), &header->type, err))
        return false;
    const char *order = value_of(text, "fortran_order");
    header->fortran_order = g_str_has_prefix(order, "True");
    const bool shaped = parse_shape(value_of(text, "shape"), header);
    if (!shaped && header->axes == GN_NPY_MAX_AXES)
        return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d axes", GN_NPY_MAX_AXES);
    if (!shaped || !(header->fortran_order || g_str_has_prefix(order, "False")))
        return gn_fail(err, GN_ERROR_FORMAT, "the NumPy header is damaged");
    double bytes = header->type.size;
    for (int i = 0; i < header->axes; i++)
        bytes = header->shape[i] ? bytes * (double)header->shape[i] : 0;
    if (bytes == 0)
        return gn_fail(err, GN_ERROR_FORMAT, "the array is empty");
    if (bytes > (double)(file_size - header->offset))
        return gn_fail(err, GN_ERROR_FORMAT,
                       "the file is truncated: its header promises %.0f bytes of samples, and %llu "
                       "follow",
                       bytes, (unsigned long long)(file_size - header->offset));
    return true;
}

static bool decode(gn_decoding *job, gn_error *err)
{
    gn_npy_header h;
    gn_sample_type type;
    if (!gn_npy_parse(job->file.data, job->file.size, &h, err))
        return false;
    if (!gn_sample_type_of(h.type, &type))
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "an image cannot have 64-bit integers");
    if (h.axes != 2 && !(h.axes == 3 && h.shape[2] <= 4))
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "the array is not rows by columns by 1 to 4 channels");
    gn_image *image = &job->image;
    if (!gn_image_shape(image, h.shape[1], h.shape[0], h.axes == 3 ? (int)h.shape[2] : 1, type,
                        err))
        return false;
    if (job->wish.header_only)
        return true;
    if (!gn_image_alloc(image, err))
        return false;

    const uint8_t *samples = job->file.data + h.offset;
    const size_t size = h.type.size, width = image->width, height = image->height;
    const size_t count = width * height * image->channels;
    const bool swap = h.type.big_endian != GN_HOST_IS_BIG;
    if (!h.fortran_order)
        gn_copy_samples(image->data, 1, samples, 1, count, size, swap);
    for (size_t y = 0; h.fortran_order && y < height; y++)
        for (int c = 0; c < image->channels; c++)
            gn_copy_samples((uint8_t *)gn_image_row(image, y) + c * size, image->channels,
                            samples + (c * width * height + y) * size, height, width, size, swap);
    for (size_t i = 0; h.type.kind == 'b' && i < count; i++) // True is white.
        ((uint8_t *)image->data)[i] = ((uint8_t *)image->data)[i] ? 255 : 0;
    return true;
}

static bool encode(const gn_image *image, G_GNUC_UNUSED int quality, gn_bytes *file, gn_error *err)
{
    enum { HEADER = 128, PREFIX = 10 };
    const size_t row = gn_row_bytes(image), size = gn_sample_size(image->type);
    file->size = HEADER + row * image->height;
    if (!(file->data = gn_alloc(1, file->size, err)))
        return false;
    char channels[16] = "";
    if (image->channels > 1)
        g_snprintf(channels, sizeof channels, ", %d", image->channels);
    g_autofree char *text =
        g_strdup_printf("{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%d, %d%s), }",
                        size == 1 ? '|' : "<>"[GN_HOST_IS_BIG], gn_sample_kind(image->type), size,
                        image -> height, image -> width, channels);
    uint8_t *at = gn_put_uint(mempcpy(file->data, SIGNATURE "\1\0", 8), 2, false, HEADER - PREFIX);
    g_snprintf((char *)at, HEADER - PREFIX, "%-*s", HEADER - PREFIX - 1, text);
    file->data[HEADER - 1] = '\n';
    for (int y = 0; y < image->height; y++)
        memcpy(file->data + HEADER + y * row, gn_image_row(image, y), row);
    return true;
}

static bool recognise(const uint8_t *start)
{
    return memcmp(start, SIGNATURE, 6) == 0;
}

const gn_codec gn_npy_codec = {"NumPy", {"npy"}, ~0u, recognise, decode, encode};
