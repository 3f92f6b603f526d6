// Frames that the user has dropped. The record has each one's source under "dropped".
#pragma once

#include "capture/stages/drops/shelf.h"

// Adds to a set the names of the inputs that get frames back if `words` are restored.
void gn_restored_inputs(const gn_project *project, const char *const *words, GHashTable *inputs);
