// The stages that stages/meson.build lists, and their groups of options.
#pragma once

#include "capture/run/stage.h"
#include "capture/stages/list.h"

#define GN_DECLARE_STAGE(name)   extern const gn_stage_type gn_##name##_stage;
#define GN_DECLARE_OPTIONS(name) extern const gn_option_group name;
GN_STAGES(GN_DECLARE_STAGE)
GN_STAGE_OPTIONS(GN_DECLARE_OPTIONS)
