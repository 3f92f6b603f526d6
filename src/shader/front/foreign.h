// Source that is no GLSL fragment shader, and so deserves a better answer than a syntax error.
#pragma once

#include "shader/front/token.h"

// What the shader's own file is, such as "a compute shader", or NULL.
const char *gn_foreign_kind(gn_sources *sources);
