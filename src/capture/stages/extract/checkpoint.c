#include "capture/stages/extract/checkpoint.h"

#include <glib/gstdio.h>

#include "base/file.h"

// Blocks as they are in memory, each followed by its hash.
typedef struct checkpoint {
    const char *path;
    gn_mutex lock;
    FILE *file;
} checkpoint;

static void load(GPtrArray *blocks, const char *path)
{
    g_auto(gn_mapped) file = {0};
    gn_file_map(path, &file, NULL);
    gn_block header;
    gn_hash hash;
    for (size_t at = 0; file.size - at >= sizeof header + sizeof hash; at += sizeof hash) {
        const uint8_t *block = file.data + at;
        memcpy(&header, block, sizeof header);
        if ((uint64_t)header.count >
            (file.size - at - sizeof header - sizeof hash) / sizeof(gn_score))
            return;
        const size_t size = gn_block_size(header.count);
        memcpy(&hash, file.data + (at += size), sizeof hash);
        if (hash != gn_hash_bytes(block, size))
            return;
        g_ptr_array_add(blocks, g_memdup2(block, size));
    }
}

static bool save(void *context, const gn_block *block, gn_error *err)
{
    checkpoint *c = context;
    const size_t size = gn_block_size(block->count);
    const gn_hash hash = gn_hash_bytes(block, size);
    GN_LOCKED(&c->lock);
    if (!c->file)
        c->file = fopen(c->path, "abe");
    return (c->file && fwrite(block, size, 1, c->file) && fwrite(&hash, sizeof hash, 1, c->file) &&
            fflush(c->file) == 0) ||
           gn_fail_errno(err, "%s: cannot write", c->path);
}

static GPtrArray *paths_starting(gn_run *run, const char *prefix)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, GN_WORK_FOLDER, NULL);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; names && i < names->len; i++)
        if (g_str_has_prefix(names->pdata[i], prefix))
            g_ptr_array_add(paths, g_build_filename(run->project->folder, GN_WORK_FOLDER,
                                                    names->pdata[i], NULL));
    return paths;
}

static char *input_prefix(const char *name)
{
    return g_strdup_printf("scores-" GN_HASH_FORMAT, gn_hash_of("%s", name));
}

bool gn_checkpoint_scan(gn_run *run, const char *name, gn_hash recipe, const gn_pass *pass,
                        gn_error *err)
{
    g_autofree char *start = input_prefix(name);
    g_autofree char *prefix =
        g_strdup_printf("%s-" GN_HASH_FORMAT, start, gn_hash_pair(recipe, sizeof(gn_block)));
    g_autofree char *path = g_strdup_printf("%s/" GN_WORK_FOLDER "/%s-%08x", run->project->folder,
                                            prefix, g_random_int());
    g_autoptr(GPtrArray) paths = paths_starting(run, prefix);
    g_autoptr(GPtrArray) earlier = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < paths->len; i++)
        load(earlier, paths->pdata[i]);
    checkpoint c = {path, GN_MUTEX_INIT};
    pass->scan->earlier = earlier;
    pass->scan->save = save;
    pass->scan->user = &c;
    const bool ok = gn_pass_run(pass, err);
    if (c.file)
        fclose(c.file);
    return ok;
}

void gn_checkpoint_remove(gn_run *run, const char *name)
{
    g_autofree char *prefix = input_prefix(name);
    g_autoptr(GPtrArray) paths = paths_starting(run, prefix);
    for (unsigned i = 0; i < paths->len; i++)
        g_unlink(paths->pdata[i]);
}
