// The cubemap stage: from 01_frames and 02_masks to 03_cubemap.
#pragma once

#include "capture/run/run.h"

bool gn_cubemap(gn_run *run, gn_error *err);
