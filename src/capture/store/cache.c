// A piece's file holds its bytes and then their hash.
#include "capture/store/cache.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lists.h"
#include "base/memory.h"

static char *path_of(gn_record *record, const char *name)
{
    return g_build_filename(gn_record_path(record, GN_WORK_FOLDER), name, NULL);
}

const char *gn_cache_name(gn_record *record, const char *topic, gn_hash key)
{
    g_autofree char *name = g_strdup_printf("%s/" GN_HASH_FORMAT, topic, key);
    return gn_record_intern(record, name);
}

bool gn_cache_get(gn_record *record, const char *name, gn_cached *piece, gn_error *err)
{
    g_autofree char *path = path_of(record, name);
    gn_mapped file = {0};
    *piece = (gn_cached){0};
    if (access(path, F_OK) == 0 && !gn_file_map(path, &file, err))
        return false;
    const size_t size = file.size - sizeof(gn_hash);
    if (file.size >= sizeof(gn_hash) &&
        memcmp(file.data + size, &(gn_hash){gn_hash_bytes(file.data, size)}, sizeof(gn_hash)) == 0)
        *piece = (gn_cached){file.data, size};
    else
        gn_file_unmap(&file);
    return true;
}

void gn_cached_clear(gn_cached *piece)
{
    if (piece->data)
        gn_file_unmap(&(gn_mapped){piece->data, piece->size + sizeof(gn_hash)});
    *piece = (gn_cached){0};
}

bool gn_cache_has(gn_record *record, const char *name)
{
    g_auto(gn_cached) piece = {0};
    return gn_cache_get(record, name, &piece, NULL) && piece.data;
}

bool gn_cache_put(gn_record *record, const char *name, const void *data, size_t size, gn_error *err)
{
    g_autofree char *path = path_of(record, name), *folder = g_path_get_dirname(path);
    g_autofree char *key = g_build_filename(GN_WORK_FOLDER, name, NULL);
    g_autofree uint8_t *file = gn_alloc(size + sizeof(gn_hash), 1, err);
    if (!file || !gn_folder_make(folder, err))
        return false;
    memcpy(mempcpy(file, data, size), &(gn_hash){gn_hash_bytes(data, size)}, sizeof(gn_hash));
    return gn_record_replace(record, key, file, size + sizeof(gn_hash), 0, err);
}

void gn_cache_remove(gn_record *record, const char *name)
{
    g_autofree char *path = path_of(record, name);
    if (unlink(path) != 0 && errno != ENOENT)
        gn_folder_remove(path);
}

void gn_cache_trim(gn_record *record, const char *topic, GHashTable *names)
{
    g_autofree char *folder = path_of(record, topic);
    GN_EACH_NEW (const char, key, gn_folder_list(folder, NULL)) {
        g_autofree char *name = g_build_filename(topic, key, NULL);
        if (!g_hash_table_contains(names, name))
            gn_cache_remove(record, name);
    }
}
