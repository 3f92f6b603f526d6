// A short cut to the limits of a large image in memory, where they cut off little.
//
// A small pilot sample gives two values between which nearly all samples lie. One pass then picks
// out the tails beyond those, with no counting in memory, and the limits and the range are found
// among the tails alone. The result is exact: if the pilot was misleading, the counts show it.
#pragma once

#include "stats/sweep.h"

// False if this method does not suit the samples or has failed. The caller then runs a full tally.
bool gn_survey_by_tails(gn_stats *stats, gn_sample_type type, gn_host_rows samples,
                        gn_interval fractions, int workers, gn_survey *survey);
