// Each run appends to a file of its own. A block is its size, its bytes and their hash.
#include "capture/store/partial.h"

#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"

struct gn_partial {
    const char *path;
    GPtrArray *blocks;
    gn_mutex lock;
    FILE *file;
};

static const char *prefix_of(const gn_project *project, const char *kind, const char *subject)
{
    return gn_text(project, "%s-" GN_HASH_FORMAT "-", kind, gn_hash_of("%s", subject));
}

static GPtrArray *paths_starting(const gn_project *project, const char *prefix)
{
    g_autoptr(GPtrArray) names = gn_project_list(project, GN_WORK_FOLDER, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; names && i < names->len; i++)
        if (g_str_has_prefix(names->pdata[i], prefix))
            g_ptr_array_add(
                paths, g_build_filename(project->folder, GN_WORK_FOLDER, names->pdata[i], NULL));
    return paths;
}

static void load(GPtrArray *blocks, const char *path)
{
    g_auto(gn_mapped) file = {0};
    gn_file_map(path, &file, NULL);
    uint64_t size, hash;
    for (size_t at = 0; file.size - at >= 2 * sizeof size; at += size + 2 * sizeof size) {
        const uint8_t *block = file.data + at + sizeof size;
        memcpy(&size, file.data + at, sizeof size);
        if (size > file.size - at - 2 * sizeof size)
            return;
        memcpy(&hash, block + size, sizeof hash);
        if (hash != gn_hash_bytes(block, size))
            return;
        g_ptr_array_add(blocks, g_bytes_new_take(g_memdup2(block, size), size));
    }
}

gn_partial *gn_partial_open(gn_project *project, const char *kind, const char *subject,
                            gn_hash recipe)
{
    const char *prefix =
        gn_text(project, "%s" GN_HASH_FORMAT, prefix_of(project, kind, subject), recipe);
    gn_partial *partial = g_new(gn_partial, 1);
    *partial = (gn_partial){
        gn_text(project, "%s/" GN_WORK_FOLDER "/%s-%08x", project->folder, prefix, g_random_int()),
        g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref), GN_MUTEX_INIT};
    g_autoptr(GPtrArray) paths = paths_starting(project, prefix);
    for (unsigned i = 0; i < paths->len; i++)
        load(partial->blocks, paths->pdata[i]);
    return partial;
}

void gn_partial_close(gn_partial *partial)
{
    if (partial->file)
        fclose(partial->file);
    g_ptr_array_unref(partial->blocks);
    g_free(partial);
}

GPtrArray *gn_partial_blocks(const gn_partial *partial)
{
    return partial->blocks;
}

bool gn_partial_add(gn_partial *partial, const void *data, size_t size, gn_error *err)
{
    const uint64_t length = size, hash = gn_hash_bytes(data, size);
    GN_LOCKED(&partial->lock);
    FILE *file = partial->file = partial->file ? partial->file : fopen(partial->path, "abe");
    return (file && fwrite(&length, sizeof length, 1, file) &&
            fwrite(data, 1, size, file) == size && fwrite(&hash, sizeof hash, 1, file) &&
            fflush(file) == 0) ||
           gn_fail_errno(err, "%s: cannot write", partial->path);
}

void gn_partial_remove(gn_project *project, const char *kind, const char *subject)
{
    g_autoptr(GPtrArray) paths = paths_starting(project, prefix_of(project, kind, subject));
    for (unsigned i = 0; i < paths->len; i++)
        remove(paths->pdata[i]);
}
