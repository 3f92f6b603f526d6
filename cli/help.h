// What the tables of commands and options become besides a parser: help, the manual page and the
// shells' completion.
#pragma once

#include "command.h"

// Such as "-o, --output FILE", its help with its default, and "gnomon raw [OPTIONS] FILE...".
// Each is to g_free().
char *cli_option_usage(const gn_option *option);
char *cli_option_help(const gn_option *option);
char *cli_command_usage(const cli_command *command);

void cli_print_help(const cli_command *command);

// The sections of the manual page for a table of commands, in roff.
void cli_print_manual(const cli_command *commands);

// These answer `gnomon --complete WORD... TYPED` with what TYPED may become, one a line, and after
// a tab what it means. For "--option=TYPED" they give the values alone. The line ":files" or
// ":folders" leaves it to the shell.
void cli_complete_name(const cli_command *commands, const char *typed); // Its second word.
void cli_complete_word(const cli_command *command, char **before, const char *typed);
