// What every part's program is made of: a table of commands, and cli_main().
#pragma once

#include "command.h"
#include "console.h"

// Parses the arguments and runs the command that they name. Returns the exit code.
int cli_main(char **argv, const cli_command *commands);
