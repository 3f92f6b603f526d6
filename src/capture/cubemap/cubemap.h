// The cubemap stage: from 01_frames and 02_masks to 03_cubemap.
#pragma once

#include "capture/run.h"

bool gn_cubemap(gn_run *run, gn_error *err);

// Gives each face that is there the projection of its frame's masks. For a run that only lays out
// the rig, just those faces whose frame's masks have changed since they were last projected.
bool gn_project_masks(gn_run *run, gn_error *err);
