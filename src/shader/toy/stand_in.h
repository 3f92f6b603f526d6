// Generated pictures with the size and character of Shadertoy's own.
#pragma once

#include "shader/toy/media.h"

// Allocates 8-bit RGBA. The same channel always gives the same bytes.
bool gn_stand_in(gn_medium *medium, const gn_channel *channel, gn_error *err);

// Whether the site keeps only the red of this input.
bool gn_is_red_only(const gn_channel *channel);
