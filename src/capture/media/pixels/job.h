// A job is one submission to a GPU: it uploads planes, runs shaders and reads results back. Its
// command list and buffers are kept for the next job. The jobs of different threads use different
// queues, so one's copies overlap another's kernels.
#pragma once

#include <gnomon/image.h>

#include "capture/media/pixels/gpu.h"
#include "device/kernel.h"
#include "kernels/pixels.h"

GN_SHARED const gn_spirv gn_shrink_shader, gn_sums_shader, gn_mix_shader, gn_remap_shader;

// After a failure a job's calls do nothing, and gn_job_finish() reports it.
typedef struct gn_job gn_job;

// Waits if GN_GPU_JOBS are running. A thread has one job at a time.
gn_job *gn_job_begin(gn_gpu *gpu);

// Runs the job, fills in what was fetched, and ends it. If the GPU is off after a failure, the
// caller does the work on the CPU.
bool gn_job_finish(gn_job *job, gn_error *err);

// The stride of the planes that shaders write.
static inline uint32_t gn_job_stride(const gn_image *image)
{
    return (uint32_t)(image->width * gn_sample_size(image->type) + 3) / 4 * 4;
}

// Room on the device for a plane of that size and type, with that stride.
gn_range gn_job_room(gn_job *job, const gn_image *image);
gn_range gn_job_zeros(gn_job *job, size_t size);

// Uploads into such room. The host's memory is free again at once.
gn_range gn_job_send(gn_job *job, const gn_image *image);
gn_range gn_job_send_words(gn_job *job, const void *words, size_t count);

// Has the finish copy a plane from such room into `image`.
void gn_job_fetch(gn_job *job, gn_range from, const gn_image *image);

// Records a launch, with a group for each `per_group` of `work`.
void gn_job_launch(gn_job *job, gn_launch launch, size_t work, size_t per_group, const void *params,
                   size_t size);

// The same for a shader on rows.glsl, whose result is like `image`.
void gn_job_draw(gn_job *job, gn_launch launch, const gn_image *image, const void *params,
                 size_t size);
