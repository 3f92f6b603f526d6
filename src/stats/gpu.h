// Statistics on a GPU.
#pragma once

#include "stats/tally.h"

// Records checked requests.
bool gn_gpu_encode(gn_commands *commands, const gn_stats_request *requests, size_t count,
                   gn_error *err);

// Takes a tally's passes to the GPU, as gn_sweeper does on the CPU. Its digits are of 8 bits.
typedef struct gn_uploader gn_uploader;

gn_uploader *gn_uploader_create(gn_stats *stats, gn_error *err);
void gn_uploader_destroy(gn_uploader *uploader); // Accepts NULL.

// The counts reach the tally at the latest with gn_uploader_collect().
bool gn_upload(gn_uploader *uploader, gn_tally *tally, const void *samples, size_t count,
               gn_error *err);
bool gn_uploader_collect(gn_uploader *uploader, gn_tally *tally, gn_error *err);
