// A project's poses and points, reduced to what the window shows.
#pragma once

#include <glib.h>
#include <gnomon/overview.h>

#include "capture/cloud.h"

typedef struct result {
    gn_scene_verdict verdict;
    char *description; // The verdict in words, with the longest losses.
    size_t pose_count;
    gn_pose *poses;      // In the order in which they were taken.
    int *walks;          // Of each pose.
    GHashTable *by_stem; // The poses of the frames that were solved.
    cloud *cloud;
    bool in_metres;
} result;

// For any thread. `*found` is NULL if no run has come to a verdict.
bool result_read(const char *folder, result **found, gn_error *err);
void result_free(result *self); // Accepts NULL.

// NULL if either is, or if the frame was not among those that were solved.
const gn_pose *result_pose(const result *self, const gn_overview_frame *frame);
bool result_has_lost(const result *self, const gn_overview_frame *frame);
