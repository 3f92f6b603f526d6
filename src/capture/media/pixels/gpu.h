// The Vulkan device that a run's pixel work is on. job.h has the way to give it work.
#pragma once

#include <gnomon/device.h>

enum {
    GN_GPU_JOBS = 8,            // At a time. Further threads wait.
    GN_BATCH_BYTES = 128 << 20, // A batch ends once its pictures hold this much.
};

typedef struct gn_gpu gn_gpu;

// Opens the device of that name. `*gpu` is NULL for the CPU. With "auto" or NULL it is off until
// gn_gpu_start().
bool gn_gpu_open(const char *name, gn_gpu **gpu, gn_error *err);

// These accept NULL.
void gn_gpu_close(gn_gpu *gpu);
bool gn_gpu_is_on(const gn_gpu *gpu);        // Whether work is to go to it.
gn_device *gn_gpu_device(const gn_gpu *gpu); // For one that is or was on.

// Turns "auto" on, if there is a GPU and the seconds that it would save pay for its start. Once.
void gn_gpu_start(gn_gpu *gpu, double saving);

// Turns "auto" off for good, as a job's `failure` does. A device that was named stays on.
void gn_gpu_stop(gn_gpu *gpu, const gn_error *failure);

// NULL, or that the CPU took over after a failure. To g_free().
char *gn_gpu_caveat(gn_gpu *gpu);
