#include "capture/media/video/pool.h"

#include <glib.h>

#include "base/memory.h"
#include "base/parallel.h"

struct gn_picture_pool {
    gn_picture_allocator *allocator;
    void *context;
    gn_mutex lock;
    AVBufferPool *buffers;
    size_t size;
};

static void free_picture(G_GNUC_UNUSED void *unused, uint8_t *data)
{
    free(data);
}

// gn_alloc() asks for huge pages, which spare motion compensation most of its TLB misses.
AVBufferRef *gn_alloc_picture(G_GNUC_UNUSED void *context, size_t size)
{
    uint8_t *data = gn_alloc(size, 1, NULL);
    AVBufferRef *buffer = data ? av_buffer_create(data, size, free_picture, NULL, 0) : NULL;
    if (!buffer)
        free(data);
    return buffer;
}

gn_picture_pool *gn_picture_pool_create(gn_picture_allocator *allocator, void *context)
{
    gn_picture_pool *pool = g_new(gn_picture_pool, 1);
    *pool = (gn_picture_pool){allocator ? allocator : gn_alloc_picture, context, GN_MUTEX_INIT};
    return pool;
}

void gn_picture_pool_free(gn_picture_pool *pool)
{
    if (pool)
        av_buffer_pool_uninit(&pool->buffers);
    g_free(pool);
}

AVBufferRef *gn_picture_pool_take(gn_picture_pool *pool, size_t size)
{
    GN_LOCKED(&pool->lock);
    if (!pool->buffers || pool->size != size) {
        av_buffer_pool_uninit(&pool->buffers);
        pool->buffers = av_buffer_pool_init2(size, pool->context, pool->allocator, NULL);
        pool->size = size;
    }
    return pool->buffers ? av_buffer_pool_get(pool->buffers) : NULL;
}
