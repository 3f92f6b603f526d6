// The overview of a project that is already open.
#pragma once

#include <gnomon/overview.h>

#include "capture/store/project.h"

gn_overview *gn_overview_of(gn_project *project, gn_error *err);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_overview, gn_overview_free)

gn_overview_scene *gn_overview_scene_of(gn_project *project, gn_error *err);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_overview_scene, gn_overview_scene_free)

void gn_tint_excluded(const gn_image *picture, const gn_image *mask);
