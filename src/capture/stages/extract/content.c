// Hashing an input's files, which may be far larger than memory.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/stages/extract/input.h"

enum { PIECE = 1 << 20 };

typedef struct pieces {
    const char *path;
    int file;
    off_t size;
    gn_hash *hashes;
} pieces;

// Read, since all of a mapping would count as memory of ours.
static bool hash_piece(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const pieces *p = context;
    const off_t start = (off_t)index * PIECE, size = MIN(p->size - start, PIECE);
    g_autofree char *bytes = g_malloc(size);
    for (ssize_t done = 0, count; done < size; done += count)
        if ((count = pread(p->file, bytes + done, size - done, start + done)) <= 0)
            return count ? gn_fail_errno(err, "%s", p->path)
                         : gn_fail(err, GN_ERROR_IO, "%s shrank while it was read", p->path);
    p->hashes[index] = gn_hash_bytes(bytes, size);
    return true;
}

static bool hash_pieces(void *ctx, const char *path, gn_hash *hash, gn_error *err)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return gn_fail_errno(err, "%s", path);
    const off_t size = lseek(file, 0, SEEK_END);
    const size_t count = (size + PIECE - 1) / PIECE;
    g_autofree gn_hash *hashes = g_new0(gn_hash, count);
    const bool ok =
        gn_each(ctx, "check", "MiB", count, hash_piece, &(pieces){path, file, size, hashes}, err);
    close(file);
    *hash = gn_hash_bytes(hashes, count * sizeof *hashes);
    return ok;
}

bool gn_hash_large_files(gn_context *ctx, const char *first, const char *second, gn_hash *content,
                         gn_error *err)
{
    *content = 0;
    for (const char *const *path = (const char *[]){first, second, NULL}; *path; path++) {
        struct stat info;
        gn_hash hash;
        if (stat(*path, &info) != 0 || info.st_size <= GN_SAMPLED_ABOVE)
            continue;
        if (!gn_memo_digest(ctx->project->memo, &(gn_digest){"pieces", hash_pieces, ctx}, *path,
                            &hash, err))
            return false;
        *content = gn_hash_pair(*content, hash);
    }
    return true;
}
