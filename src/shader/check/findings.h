// What a check has found over all its passes and frames, with each cause once.
#pragma once

#include "shader/check/sites.h"

// Whether two sites, which may be of different runs, are one place and kind.
bool gn_same_site(const gn_site *a, const gn_site *b);

// Adds a site whose finding has its pixels to `found`, unless an earlier run has.
void gn_findings_add(GArray *found, const gn_site *site);

// Fills in the report's findings.
void gn_findings_report(GArray *found, gn_shader_report *report);
