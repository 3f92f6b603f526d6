// One run, as only the driver and the shards know it.
#pragma once

#include "capture/run/stage.h"

typedef struct gn_slot {
    const gn_stage_type *type;
    bool runs;
    gn_context ctx;
} gn_slot;

typedef struct gn_run {
    gn_slot *slots, *slots_end; // One for each stage.
    gn_context shared;          // What their contexts start from.
    gn_run_params params;
    gn_face_params faces;
    gn_run_outcome outcome;
    gn_shard shard;
    gn_mutex lock; // For the outcome's lists, and the sets.
} gn_run;

// Chooses, prepares and runs the stages. `asked` is as in gn_capture_params.
bool gn_drive(gn_run *run, unsigned asked, gn_error *err);

// Sets `run->shard` from the options.
bool gn_shard_choose(gn_run *run, gn_error *err);

// Gives each gn_work the parts that are this run's.
bool gn_shard_divide(const gn_run *run, GPtrArray *works, gn_error *err);

// Leaves those of a list of frames that are this run's. Returns whether it has made them itself.
bool gn_shard_keep_frames(const gn_run *run, GArray *frames);

// Records that a shard has begun or has finished.
bool gn_shard_mark(gn_run *run, bool finished, gn_error *err);

// Sets `*pending` if shards have left work to be gathered. Fails, naming them, if some are missing.
bool gn_shards_check(const gn_project *project, bool *pending, gn_error *err);
bool gn_shards_clear(gn_project *project, gn_error *err);
