#include "capture/stages/extract/checkpoint.h"

#include <glib/gstdio.h>

#include "base/file.h"

struct gn_checkpoint {
    char *path;
    gn_mutex lock;
    GTree *blocks; // By their first frames.
    FILE *file;    // Blocks as they are in memory, each followed by its hash.
};

static size_t block_size(const gn_block *block)
{
    return sizeof *block + block->count * sizeof *block->scores;
}

static int by_first(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return gn_by_frame(a, b);
}

static void keep(gn_checkpoint *checkpoint, const void *bytes, size_t size)
{
    gn_block *block = memcpy(g_malloc(size), bytes, size);
    const gn_block *old = g_tree_lookup(checkpoint->blocks, &block->first);
    if (!old || block->end > old->end || (block->end == old->end && block->whole))
        g_tree_replace(checkpoint->blocks, &block->first, block);
    else
        g_free(block);
}

static void load(gn_checkpoint *checkpoint, const char *path)
{
    g_auto(gn_mapped) file = {0};
    gn_file_map(path, &file, NULL);
    gn_block header;
    gn_hash hash;
    for (size_t at = 0; file.size - at >= sizeof header + sizeof hash;
         at += block_size(&header) + sizeof hash) {
        memcpy(&header, file.data + at, sizeof header);
        if ((uint64_t)header.count >
            (file.size - at - sizeof header - sizeof hash) / sizeof(gn_score))
            return;
        memcpy(&hash, file.data + at + block_size(&header), sizeof hash);
        if (hash != gn_hash_bytes(file.data + at, block_size(&header)))
            return;
        keep(checkpoint, file.data + at, block_size(&header));
    }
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

gn_checkpoint *gn_checkpoint_open(gn_run *run, const gn_input *input, gn_hash recipe)
{
    g_autofree char *start = input_prefix(input->name);
    g_autofree char *prefix = g_strdup_printf("%s-" GN_HASH_FORMAT, start, recipe);
    gn_checkpoint *checkpoint = g_new(gn_checkpoint, 1);
    *checkpoint = (gn_checkpoint){
        .path = g_strdup_printf("%s/" GN_WORK_FOLDER "/%s-%08x", run->project->folder, prefix,
                                g_random_int()),
        .lock = GN_MUTEX_INIT,
        .blocks = g_tree_new_full(by_first, NULL, NULL, g_free),
    };
    g_autoptr(GPtrArray) paths = paths_starting(run, prefix);
    for (unsigned i = 0; i < paths->len; i++)
        load(checkpoint, paths->pdata[i]);
    return checkpoint;
}

void gn_checkpoint_close(gn_checkpoint *checkpoint)
{
    if (checkpoint->file)
        fclose(checkpoint->file);
    g_tree_unref(checkpoint->blocks);
    g_free(checkpoint->path);
    g_free(checkpoint);
}

int64_t gn_checkpoint_covers(gn_checkpoint *checkpoint, int64_t first, int64_t end)
{
    GN_LOCKED(&checkpoint->lock);
    const gn_block *block = g_tree_lookup(checkpoint->blocks, &first);
    return block && (block->whole || block->end >= end) ? block->end - first : 0;
}

bool gn_checkpoint_add(gn_checkpoint *checkpoint, const gn_block *block, gn_error *err)
{
    const gn_hash hash = gn_hash_bytes(block, block_size(block));
    GN_LOCKED(&checkpoint->lock);
    keep(checkpoint, block, block_size(block));
    if (!checkpoint->file)
        checkpoint->file = fopen(checkpoint->path, "abe");
    return (checkpoint->file && fwrite(block, block_size(block), 1, checkpoint->file) &&
            fwrite(&hash, sizeof hash, 1, checkpoint->file) && fflush(checkpoint->file) == 0) ||
           gn_fail_errno(err, "%s: cannot write", checkpoint->path);
}

typedef struct assembly {
    GArray *scores;
    int64_t first, end, reached;
    const gn_block *previous;
} assembly;

static gboolean append_block(G_GNUC_UNUSED void *key, void *value, void *context)
{
    assembly *a = context;
    const gn_block *block = value;
    for (int64_t i = 0; i < block->count; i++) {
        gn_score score = block->scores[i];
        const unsigned count = a->scores->len;
        if (!count || g_array_index(a->scores, gn_score, count - 1).frame != score.frame - 1)
            score.motion = 0;
        else if (i == 0)
            score.motion = gn_motion(&a->previous->tail, &block->head);
        if (score.frame >= a->first && score.frame < a->end)
            g_array_append_val(a->scores, score);
    }
    a->previous = block;
    a->reached = MIN(block->end, a->end);
    return false;
}

GArray *gn_checkpoint_scores(gn_checkpoint *checkpoint, int64_t first, int64_t end,
                             int64_t *reached)
{
    assembly a = {g_array_new(false, false, sizeof(gn_score)), first, end};
    GN_LOCKED(&checkpoint->lock);
    g_tree_foreach(checkpoint->blocks, append_block, &a);
    *reached = a.reached;
    return a.scores;
}

void gn_checkpoint_remove(gn_run *run, const char *name)
{
    g_autofree char *prefix = input_prefix(name);
    g_autoptr(GPtrArray) paths = paths_starting(run, prefix);
    for (unsigned i = 0; i < paths->len; i++)
        g_unlink(paths->pdata[i]);
}
