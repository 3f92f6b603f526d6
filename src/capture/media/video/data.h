// The data and caption tracks of an MP4 file, from its index alone.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

typedef struct gn_data_packet {
    char tag[4]; // Its track's, such as "gpmd".
    int size;
    int64_t offset;
    double time, duration; // Seconds, from the video's first frame.
} gn_data_packet;

typedef struct gn_data_index {
    GArray *packets;
    double duration; // Of the video, or 0.
    char *created;   // When the file says that it was, in ISO 8601. Or NULL.
} gn_data_index;

// Other containers have no packets here. The caller clears the result, also after a failure.
bool gn_data_index_read(gn_data_index *index, const char *path, gn_error *err);
void gn_data_index_clear(gn_data_index *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_data_index, gn_data_index_clear)
