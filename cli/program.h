// What every part's program is made of: a table of commands, and cli_main().
#pragma once

#include <gnomon/options.h>

#include "console.h"

typedef struct cli_call {
    const gn_options *options;
    const char *const *operands; // Ends with NULL.
    size_t operand_count;
    bool quiet, json;          // The latter if the command takes --json.
    const gn_monitor *monitor; // Logs and draws progress; cancelled by Ctrl-C.
} cli_call;

typedef struct cli_command {
    const char *name;     // One word, or two as in "shader render". NULL ends a table.
    const char *operands; // As help shows them; NULL for none. "FILE" is exactly one,
                          // "FILE..." one or more, and brackets make them optional.
    const char *summary;
    const gn_option_group *groups[20];
    int (*run)(const cli_call *call); // Returns the exit code.
} cli_command;

// Parses the arguments and runs the command that they name. Returns the exit code.
int cli_main(char **argv, const cli_command *commands);
