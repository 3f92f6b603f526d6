// The window.
#pragma once

#include <stdbool.h>

// Shows it, with `path` open unless that is NULL, until it is closed. Fails if there is no display.
bool gui_run(const char *path);
