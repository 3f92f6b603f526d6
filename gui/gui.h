// The window.
#pragma once

#include <stdbool.h>

// Shows it, with `path` open unless that is NULL, until it is closed. Fails if there is no display.
// `command` is the path of the `gnomon` program, which does the runs.
bool gui_run(const char *command, const char *path);
