// --json is alike in every command: one object a line on stdout, with null for what is not finite.
#pragma once

#include <glib.h>
#include <jansson.h>

#include "command.h"

// A row for a table of options.
#define CLI_JSON_OPTION                                                                            \
    {                                                                                              \
        "json", GN_OPTION_FLAG, .help = "Print each result as one line of JSON"                    \
    }

// That row alone.
extern const gn_option_group cli_json_options;

json_t *cli_json_text(const char *text); // Of any bytes.
json_t *cli_json_real(double value);
json_t *cli_json_counts(const uint64_t *counts, size_t size);

// These take the object over.
void cli_add_json(GString *text, json_t *object);
void cli_print_json(json_t *object);
