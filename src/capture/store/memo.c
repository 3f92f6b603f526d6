// A file is untouched while its inode, size and times are the same. No program can set back the
// time of the last change, so an edit shows even where it keeps the size and the time of
// modification.
#include "capture/store/memo.h"

#include <sys/stat.h>

#include "base/parallel.h"

#define PIECE "digests" // Holds the notes as they are in memory.

typedef struct note {
    gn_hash subject; // Of the digest's name and the path.
    gn_hash state, value;
} note;

struct gn_memo {
    gn_mutex lock;
    GHashTable *notes; // By their subjects.
    bool changed;
};

static void keep(gn_memo *memo, const note *n)
{
    g_hash_table_add(memo->notes, g_memdup2(n, sizeof *n));
}

gn_memo *gn_memo_load(gn_record *record)
{
    gn_memo *memo = g_new(gn_memo, 1);
    *memo =
        (gn_memo){GN_MUTEX_INIT, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_auto(gn_cached) piece = {0};
    gn_cache_get(record, PIECE, &piece, NULL);
    for (size_t i = 0; i < piece.size / sizeof(note); i++)
        keep(memo, (const note *)piece.data + i);
    return memo;
}

void gn_memo_free(gn_memo *memo)
{
    if (memo)
        g_hash_table_unref(memo->notes);
    g_free(memo);
}

void gn_memo_save(const gn_memo *memo, gn_record *record)
{
    if (!memo->changed)
        return;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, memo->notes);
    for (void *n; g_hash_table_iter_next(&each, &n, NULL);)
        g_byte_array_append(bytes, n, sizeof(note));
    gn_cache_put(record, PIECE, bytes->data, bytes->len, NULL);
}

// A file that changed within the last tick of its file system's clock could change again unseen.
static bool is_settled(const struct stat *info)
{
    enum { FINE_TICK = 20000, COARSE_TICK = 2 * G_USEC_PER_SEC };
    const struct timespec changed = info->st_ctim;
    return g_get_real_time() - (changed.tv_sec * G_USEC_PER_SEC + changed.tv_nsec / 1000) >
           (changed.tv_nsec ? FINE_TICK : COARSE_TICK);
}

static bool recall(gn_memo *memo, note *n)
{
    GN_LOCKED(&memo->lock);
    const note *old = g_hash_table_lookup(memo->notes, n);
    n->value = old ? old->value : 0;
    return old && old->state == n->state;
}

bool gn_memo_digest(gn_memo *memo, const gn_digest *digest, const char *path, gn_hash *value,
                    gn_error *err)
{
    struct stat s;
    if (!memo || stat(path, &s) != 0 || !is_settled(&s))
        return digest->compute(digest->context, path, value, err);
    const uint64_t state[] = {s.st_dev,         s.st_ino,          s.st_size,
                              s.st_mtim.tv_sec, s.st_mtim.tv_nsec, s.st_ctim.tv_sec,
                              s.st_ctim.tv_nsec};
    note n = {gn_hash_of("%s %s", digest->name, path), gn_hash_bytes(state, sizeof state)};
    if (!recall(memo, &n)) {
        if (!digest->compute(digest->context, path, &n.value, err))
            return false;
        GN_LOCKED(&memo->lock);
        keep(memo, &n);
        memo->changed = true;
    }
    *value = n.value;
    return true;
}
