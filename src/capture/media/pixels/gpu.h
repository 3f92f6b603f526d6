// The Vulkan device that a run's pixel work is on. job.h has the way to give it work.
#pragma once

#include <gnomon/device.h>

enum {
    GN_GPU_JOBS = 8,            // At a time. Further threads wait.
    GN_BATCH_BYTES = 128 << 20, // A batch ends once its pictures hold this much.
};

typedef struct gn_gpu gn_gpu;

// Opens the device of that name. `*gpu` is NULL if the work is to stay on the CPU.
bool gn_gpu_open(const char *name, gn_gpu **gpu, gn_error *err);
void gn_gpu_close(gn_gpu *gpu);              // Accepts NULL.
gn_device *gn_gpu_device(const gn_gpu *gpu); // NULL for NULL.
