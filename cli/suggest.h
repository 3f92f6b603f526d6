// Guessing which names a mistyped or shortened one stands for.
#pragma once

#include <glib.h>

// Such as "; did you mean --a or --b?" for the prefix "--", or "" if no name is close. To g_free().
char *cli_suggest(const char *typed, const GPtrArray *names, const char *prefix);
