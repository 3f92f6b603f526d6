// Judging a scene. These only mark frames as lost, until gn_drop_lost() takes them out.
#pragma once

#include "poses/geometry.h"

// By the uncertainty that the observations leave, whose noise must be as gn_bundle_adjust() takes
// it.
bool gn_mark_weak(gn_scene *scene, int workers, const gn_monitor *monitor, gn_error *err);

// Marks the frames that leap away from their neighbours and back. A leap that does not come back is
// a cut if `cuts_are_known`, and otherwise taken for a fold, of which the shorter side is lost.
bool gn_mark_jumps(gn_scene *scene, const gn_moment *moments, bool cuts_are_known, gn_error *err);

// Removes their observations and the points that need them. If no usable part is left, all is lost.
void gn_drop_lost(gn_scene *scene);
