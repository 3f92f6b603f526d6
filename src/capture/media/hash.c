#include "capture/media/hash.h"

#include <string.h>
#include <xxhash.h>

#include "base/file.h"

gn_hash gn_hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

gn_hash gn_hash_of(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return gn_hash_bytes(text, strlen(text));
}

bool gn_hash_file(const char *path, gn_hash *hash, gn_error *err)
{
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, err))
        return false;
    *hash = gn_hash_bytes(file.data, file.size);
    return true;
}

bool gn_fingerprint_file(const char *path, gn_hash *hash, gn_error *err)
{
    enum { WHOLE = GN_SAMPLED_ABOVE, PIECES = 512, PIECE = 32 << 10 };
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, err))
        return false;
    *hash = file.size <= WHOLE ? gn_hash_bytes(file.data, file.size) : file.size;
    for (size_t i = 0; file.size > WHOLE && i < PIECES; i++)
        *hash =
            XXH3_64bits_withSeed(file.data + (file.size - PIECE) * i / (PIECES - 1), PIECE, *hash);
    return true;
}
