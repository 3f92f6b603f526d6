// A module gives the harness one library call at a time to time. A failure ends the process.
#pragma once

#include <glib.h>
#include <gnomon/image.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct bench_job {
    const char *operation, *device, *path;
    void *data; // `count` packed images.
    int type, count, height, width, channels;
} bench_job;

// The job lasts until bench_finish().
GN_API void bench_prepare(const bench_job *wanted);

// Makes the call. Returns its seconds by the device's clock, or 0 if it has no device.
GN_API double bench_run(void);

GN_API void bench_finish(void);

static const bench_job *job;
static gn_error err;

static inline void check(bool ok)
{
    if (!ok) {
        fprintf(stderr, "error: %s\n", err.message);
        exit(1);
    }
}

static inline bool job_is(const char *operation)
{
    return g_str_equal(job->operation, operation);
}

// All the job's images, one below the other.
static inline gn_image job_image(void)
{
    const size_t stride = (size_t)job->width * job->channels * gn_sample_size(job->type);
    return (gn_image){job->width, job->count * job->height, job->channels, job->type, stride,
                      job->data};
}
