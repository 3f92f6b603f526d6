#pragma once

// The path of a file in the folder of the running program, to g_free().
char *cli_beside_me(const char *name);
