// report.html: a project, and the run that last changed it, on one page.
#pragma once

#include "capture/run/run.h"

#define GN_REPORT_FILE "report.html"

// Decides whether the run is to end with a report: after the whole job, after gathering shards, and
// to keep one current. Accepts a run whose stages are chosen.
void gn_report_prepare(gn_run *run, bool whole_job);

// Writes that report, unless the one that is there is current or is the user's.
bool gn_report(gn_run *run, gn_error *err);
