// A video file, open for demuxing. Every read goes through here, so that a failure of the machine
// is an error, and is never taken for damage in the file.
#pragma once

#include <glib.h>
#include <gnomon/base.h>
#include <libavformat/avformat.h>

#include "capture/media/hash.h"

enum { GN_MAX_VIDEO_PIXELS = 1 << 28 };

typedef struct gn_container {
    AVFormatContext *format; // Its video streams' dimensions are known.
    const char *path;        // Borrowed.
    int64_t size;            // When it was opened.

    int file;
    int64_t at;
    AVIOContext *io;
    gn_error failure; // Of the first read that failed.

    // libav hides some failed allocations. errno shows them, but glibc also leaves ENOMEM there
    // after one that took a second arena. From then on, each packet is confirmed.
    bool suspect;
    int64_t reads;
    gn_hash digest;              // Of all that they gave.
    struct gn_container *second; // Once something has been confirmed.
} gn_container;

// Opens a local file, and nothing else.
gn_container *gn_container_open(const char *path, gn_error *err);
void gn_container_close(gn_container *container); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_container, gn_container_close)

// av_read_frame(). `*code` gets its result, unless that is not the file's doing, which fails.
bool gn_container_read(gn_container *container, AVPacket *packet, int *code, gn_error *err);

// Fails unless a second reading of the file gives the same packets so far. Damage shows again, and
// a passing failure does not. That reading goes on from where it was, so the file is read twice at
// most.
bool gn_container_confirm(gn_container *container, gn_error *err);

// Copies bytes of the file, and zeros for those past its end. A failure shows at the next read.
void gn_container_peek(gn_container *container, int64_t at, uint8_t *bytes, int count);

// Fails if frames of that size are over the limit.
bool gn_check_frame_size(const char *path, int width, int height, gn_error *err);

// Whether an allocation of a few frames would fail now.
bool gn_memory_is_short(void);

// Fills in the error for one of libav's codes. Returns false.
bool gn_fail_libav(gn_error *err, int code, const char *path, const char *doing);
