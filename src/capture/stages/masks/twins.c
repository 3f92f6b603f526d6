#include "capture/stages/masks/twins.h"

#include "base/file.h"

void gn_twins_add(gn_twins *twins, gn_hash key, const char *name)
{
    if (!twins)
        return;
    GN_LOCKED(&twins->lock);
    if (!twins->names)
        twins->names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_hash_table_insert(twins->names, g_memdup2(&key, sizeof key), (char *)name);
}

const char *gn_twins_find(gn_twins *twins, gn_hash key)
{
    if (!twins)
        return NULL;
    GN_LOCKED(&twins->lock);
    return twins->names ? g_hash_table_lookup(twins->names, &key) : NULL;
}

void gn_twins_clear(gn_twins *twins)
{
    g_clear_pointer(&twins->names, g_hash_table_unref);
}

bool gn_twin_copy(gn_project *project, const char *twin, gn_output output, gn_error *err)
{
    gn_output entry;
    g_auto(gn_mapped) file = {0};
    gn_project_find(project, twin, &entry);
    output.share = entry.share;
    return gn_file_map(gn_project_path(project, twin), &file, err) &&
           gn_project_write(project, &output, file.data, file.size, err);
}
