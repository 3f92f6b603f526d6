#include "base/file.h"
#include "base/monitor.h"
#include "base/parallel.h"

typedef struct run {
    const gn_batch *batch;
    gn_mutex lock;
    bool *done;
    size_t finished;
    gn_progress progress;
} run;

static bool run_job(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    run *r = context;
    const gn_batch *batch = r->batch;
    const bool proceed = gn_proceed(batch->monitor, err);
    const int outer_limit =
        gn_limit_loops(batch->workers); // Codecs have no worker count of their own, so the limit is
                                        // set for this thread.
    if (proceed)
        batch->work(batch->user, index);
    gn_limit_loops(outer_limit);
    GN_LOCKED(&r->lock);
    r->done[index] = proceed;
    while (r->finished < batch->count && r->done[r->finished])
        batch->finish(batch->user, r->finished++);
    if (proceed && batch->task)
        gn_advance(batch->monitor, &r->progress, 1);
    return proceed;
}

bool gn_batch_run(const gn_batch *batch, gn_error *err)
{
    g_autofree bool *done = g_new0(bool, batch->count + 1);
    run r = {batch, GN_MUTEX_INIT, done, .progress = {batch->task, batch->unit, 0, batch->count}};
    const bool ok = gn_parallel_for(batch->workers, batch->count, run_job, &r, err);
    for (size_t i = r.finished; i < batch->count; i++)
        if (done[i])
            batch->finish(batch->user, i);
    return ok && gn_proceed(batch->monitor, err);
}

// False if it cannot be listed.
static bool search_folder(GPtrArray *files, const char *folder, const gn_file_search *search)
{
    g_autoptr(GPtrArray) names = gn_folder_list(folder, NULL);
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        const bool taken = g_file_test(path, G_FILE_TEST_IS_DIR)
                               ? search->recursive && !g_file_test(path, G_FILE_TEST_IS_SYMLINK)
                               : search->wanted(path);
        if (taken && !search_folder(files, path, search))
            g_ptr_array_add(files, g_steal_pointer(&path));
        else if (!taken && search->left_out)
            search->left_out(search->user, path);
    }
    return names;
}

char **gn_files_search(const char *const *paths, const gn_file_search *search)
{
    GPtrArray *files = g_ptr_array_new();
    for (; *paths; paths++) {
        const size_t before = files->len;
        search_folder(files, *paths, search);
        if (files->len == before)
            g_ptr_array_add(files, g_strdup(*paths));
    }
    g_ptr_array_add(files, NULL);
    return (char **)g_ptr_array_free(files, false);
}

char **gn_files_find(const char *const *paths, bool (*wanted)(const char *path))
{
    return gn_files_search(paths, &(gn_file_search){.wanted = wanted});
}

void gn_files_free(char **files)
{
    g_strfreev(files);
}
