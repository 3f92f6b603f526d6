// Memory for pictures of one size at a time, which is used again once they are freed.
#pragma once

#include <libavutil/buffer.h>

typedef struct gn_picture_pool gn_picture_pool;

// Returns NULL without the memory.
typedef AVBufferRef *gn_picture_allocator(void *context, size_t size);

// Without an allocator the memory is the host's.
gn_picture_pool *gn_picture_pool_create(gn_picture_allocator *allocator, void *context);
void gn_picture_pool_free(gn_picture_pool *pool); // Accepts NULL. Pictures may outlive it.

// From any thread.
AVBufferRef *gn_picture_pool_take(gn_picture_pool *pool, size_t size);

// The allocator of the host's memory. It needs no context.
gn_picture_allocator gn_alloc_picture;
