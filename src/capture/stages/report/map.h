// The report's part on the poses.
#pragma once

#include <glib.h>
#include <gnomon/overview.h>

// The verdict and, unless that is "failed", the path from above over the points. Adds nothing for
// an empty scene, and never more than 2 MB.
bool gn_add_map(GString *page, const gn_overview_scene *solved, gn_error *err);
