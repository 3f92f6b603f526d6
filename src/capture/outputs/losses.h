// Lost frames, in words.
#pragma once

#include "capture/outputs/solution.h"

// A sentence for each of the longest runs of frames that were solved and lost, with the likely
// cause and a remedy. Ends with NULL; release it with g_strfreev().
char **gn_describe_losses(const gn_placed *placed);
