// The cubemap stage: from 01_frames and 02_masks to 03_cubemap.
#pragma once

#include "capture/run.h"

bool gn_cubemap(gn_run *run, gn_error *err);

// Gives each face that is there the projection of its frame's masks.
bool gn_project_masks(gn_run *run, gn_error *err);
