// The stages, in the order in which they run. Each is a gn_stage_type called gn_NAME_stage.
#pragma once

#include "capture/run/stage.h"

#define GN_STAGES(X)                                                                               \
    X(drops)                                                                                       \
    X(extract)                                                                                     \
    X(cubemap)                                                                                     \
    X(masks)                                                                                       \
    X(face_masks)                                                                                  \
    X(rig)                                                                                         \
    X(poses)                                                                                       \
    X(dataset)                                                                                     \
    X(report)

#define GN_DECLARE_STAGE(name) extern const gn_stage_type gn_##name##_stage;
GN_STAGES(GN_DECLARE_STAGE)
