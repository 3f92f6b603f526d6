// Matroska has no list of its frames, and at a hole libav moves on to the next cluster without
// reporting it. So the file's chain of elements is followed beside the demuxer.
#pragma once

#include "capture/media/video/container.h"

// Starts zeroed.
typedef struct gn_matroska {
    int64_t at;     // The next element.
    int64_t end;    // Of the segment, if it says so.
    int64_t track;  // The number in the video's blocks, once one has been seen.
    uint64_t early; // Until then: a bit for the track of each block that was passed over.
} gn_matroska;

// Moves past the block whose data starts at `position`, or to the end if that is the file's size.
// Returns whether the elements on the way are whole, and hold no other frame of the video.
bool gn_matroska_advance(gn_matroska *walk, gn_container *container, int64_t position);
