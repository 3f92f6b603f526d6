// Work off the main thread, where only the newest request matters: one job runs, one waits, and a
// new job takes the place of the one that waits. All functions are for the main thread.
#pragma once

#include <glib.h>
#include <gnomon/base.h>

typedef struct job_type {
    // On another thread. The monitor says "cancelled" once the job has been overtaken.
    void (*work)(void *job, const gn_monitor *monitor);
    void (*show)(void *user, void *job); // On the main thread.
    GDestroyNotify free;
    // An overtaken job is shown all the same, as each step of a drag must be.
    bool shows_overtaken;
} job_type;

typedef struct job_queue job_queue;

job_queue *job_queue_create(const job_type *type, void *user);
void job_queue_destroy(job_queue *self); // Waits for the job that runs.

// Takes the job. With NULL, only overtakes those that are there.
void job_queue_submit(job_queue *self, void *job);
bool job_queue_is_busy(const job_queue *self);
