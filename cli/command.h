// A command's description, and finding options in it.
#pragma once

#include <glib.h>
#include <gnomon/options.h>

typedef struct cli_call {
    const gn_options *options;
    const char *const *operands; // Ends with NULL.
    size_t operand_count;
    const char *const *words;  // Options and operands as they were typed. Ends with NULL.
    bool quiet, json;          // The latter if the command takes --json.
    const gn_monitor *monitor; // Logs and draws progress; cancelled by Ctrl-C.
} cli_call;

typedef struct cli_command {
    const char *name;     // One word, or two as in "shader render". NULL ends a table.
    const char *operands; // As help shows them; NULL for none. "FILE" is exactly one,
                          // "FILE..." one or more, and brackets make them optional.
    const char *summary;
    const gn_option_group *groups[32];
    int (*run)(const cli_call *call); // Returns the exit code.
} cli_command;

// What every command takes.
typedef struct cli_output {
    bool quiet, verbose, help;
} cli_output;

extern const gn_option_group cli_output_options;

// A command's own groups, then `cli_output_options`, then NULL.
typedef struct cli_groups {
    const gn_option_group *all[G_N_ELEMENTS(((cli_command *)0)->groups) + 2];
} cli_groups;

cli_groups cli_groups_of(const cli_command *command);

bool cli_is_option(const char *word);

// Finds the option that such a word names, and the value that the word holds, if any.
const gn_option *cli_find_option(const cli_command *command, const char *word, const char **value);

// Whether it is a flag that is on by default, so that its use is --no-NAME.
bool cli_is_on(const gn_option *option);

// The names of the options that help shows, with "no-NAME" for flags that are on.
GPtrArray *cli_option_names(const cli_command *command);
