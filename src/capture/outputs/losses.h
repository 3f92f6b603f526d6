// Lost frames, in words.
#pragma once

#include "capture/outputs/solution.h"

#define GN_ALL_MASKED "every face is at least 95% masked"

// Whether that is why the project's poses gave no dataset. Its verdict is then "failed".
bool gn_is_all_masked(const gn_project *project);

// A sentence for each of the longest runs of frames that were solved and lost, with the likely
// cause and a remedy. Ends with NULL; release it with g_strfreev().
char **gn_describe_losses(const gn_placed *placed);
