// A plot or a render ends in a signature, "Gnomon" and the CRC-32 of the bytes before it. So it can
// be told from the user's own images, and from a copy that another program has edited.
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>

#include "image/bytes.h"
#include "image/codec.h"

enum { TEXT_BYTES = sizeof "Gnomon 01234567" - 1, PNG_END_BYTES = 12, JPEG_END_BYTES = 2 };

// The last bytes of a signed file.
typedef struct ending {
    uint8_t bytes[64];
    size_t size;
    size_t replaced; // How many last bytes of the unsigned file it stands for.
} ending;

static uint8_t *put_png_chunk(uint8_t *at, const char *name, const void *data, size_t size)
{
    uint8_t *end = mempcpy(mempcpy(gn_put_uint(at, 4, true, size), name, 4), data, size);
    return gn_put_uint(end, 4, true, libdeflate_crc32(0, at + 4, size + 4));
}

// PNG and JPEG hold the text as a comment. Readers of the other formats never reach a trailer.
static ending ending_for(gn_image_format format, uint32_t crc)
{
    enum { KEY_BYTES = sizeof "Software" };
    char entry[KEY_BYTES + TEXT_BYTES + 1] = "Software", *text = entry + KEY_BYTES;
    g_snprintf(text, TEXT_BYTES + 1, "Gnomon %08x", crc);
    ending e = {0};
    uint8_t *at = e.bytes;
    if (format == GN_FORMAT_PNG) {
        at = put_png_chunk(put_png_chunk(at, "tEXt", entry, KEY_BYTES + TEXT_BYTES), "IEND", "", 0);
        e.replaced = PNG_END_BYTES;
    } else if (format == GN_FORMAT_JPEG) {
        at = gn_put_uint(gn_put_uint(at, 2, true, 0xFFFE), 2, true, 2 + TEXT_BYTES);
        at = gn_put_uint(mempcpy(at, text, TEXT_BYTES), 2, true, 0xFFD9);
        e.replaced = JPEG_END_BYTES;
    } else {
        at = mempcpy(at, text, TEXT_BYTES);
    }
    e.size = at - e.bytes;
    return e;
}

static bool sign(gn_bytes *file, gn_image_format format, gn_error *err)
{
    const size_t kept = file->size - ending_for(format, 0).replaced;
    const ending e = ending_for(format, libdeflate_crc32(0, file->data, kept));
    uint8_t *data = realloc(file->data, kept + e.size);
    if (!data)
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    *file = (gn_bytes){data, kept + e.size};
    memcpy(data + kept, e.bytes, e.size);
    return true;
}

static bool is_signed(const gn_mapped *file)
{
    if (file->size < GN_SIGNATURE_BYTES)
        return false;
    const gn_image_format format = gn_image_recognise(file->data);
    const size_t size = ending_for(format, 0).size;
    if (file->size < size || !memmem(file->data + file->size - size, size, "Gnomon", 6))
        return false;
    const size_t kept = file->size - size;
    const ending e = ending_for(format, libdeflate_crc32(0, file->data, kept));
    return memcmp(file->data + kept, e.bytes, size) == 0;
}

bool gn_image_may_replace(const char *path, gn_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return true; // There is nothing to lose, and the write reports whatever else is wrong.
    g_auto(gn_mapped) file = {0};
    return gn_file_map(path, &file, err) &&
           (is_signed(&file) ||
            gn_fail(err, GN_ERROR_ARGUMENT,
                    "%s exists and is not a plot or render of Gnomon's, so it is not written over; "
                    "name another file, or delete it first",
                    path));
}

bool gn_image_write_signed(const char *path, const gn_image *image, gn_error *err)
{
    if (!gn_image_may_replace(path, err))
        return false;
    const gn_image_write_params params = {gn_image_format_of(path)};
    gn_bytes file;
    const bool ok =
        ((gn_image_encode(image, &params, &file, err) && sign(&file, params.format, err)) ||
         gn_fail_in(err, "%s", path)) &&
        gn_file_write(path, file.data, file.size, err);
    gn_bytes_free(&file);
    return ok;
}
