// A file is untouched while its inode, size and times are the same. No program can set back the
// time of the last change, so an edit shows even where it keeps the size and the time of
// modification.
#include "capture/store/memo.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/parallel.h"
#include "capture/store/disk.h"

typedef struct note {
    gn_hash subject; // Of the digest's name and the path.
    gn_hash state, value;
} note;

// The file holds the notes as they are in memory, and then their hash.
struct gn_memo {
    gn_mutex lock;
    GHashTable *notes; // By their subjects.
    bool changed;
};

static void keep(gn_memo *memo, const void *bytes)
{
    g_hash_table_add(memo->notes, memcpy(g_new(note, 1), bytes, sizeof(note)));
}

gn_memo *gn_memo_load(const char *path)
{
    gn_memo *memo = g_new(gn_memo, 1);
    *memo =
        (gn_memo){GN_MUTEX_INIT, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(path, &file, NULL) || file.size % sizeof(note) != sizeof(gn_hash))
        return memo;
    const size_t size = file.size - sizeof(gn_hash);
    const gn_hash hash = gn_hash_bytes(file.data, size);
    for (size_t at = 0; at < size && memcmp(file.data + size, &hash, sizeof hash) == 0;
         at += sizeof(note))
        keep(memo, file.data + at);
    return memo;
}

void gn_memo_free(gn_memo *memo)
{
    if (memo)
        g_hash_table_unref(memo->notes);
    g_free(memo);
}

void gn_memo_save(const gn_memo *memo, const char *staged, const char *path)
{
    if (!memo->changed)
        return;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, memo->notes);
    for (void *n; g_hash_table_iter_next(&each, &n, NULL);)
        g_byte_array_append(bytes, n, sizeof(note));
    const gn_hash hash = gn_hash_bytes(bytes->data, bytes->len);
    g_byte_array_append(bytes, (const uint8_t *)&hash, sizeof hash);
    if (gn_write_new_file(staged, bytes->data, bytes->len, 0, NULL))
        rename(staged, path);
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
