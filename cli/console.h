// Everything that a command says. Results go to stdout; logs, errors and the progress bar go to
// stderr. Under the line protocol all goes to stdout, and progress is "[progress] TEXT".
#pragma once

#include <glib.h>
#include <gnomon/base.h>

enum { CLI_DONE = 0, CLI_ERROR = 1, CLI_FAULT_FOUND = 3, CLI_CANCELLED = 130 };

// With `option_names`, messages name options as the library does, for a front end to reword.
void cli_open_console(bool line_protocol, bool option_names);

// Returns `exit_code`, or CLI_ERROR if stdout could not be written.
int cli_close_console(int exit_code);

// The monitor that shows logs and progress, and that SIGINT and SIGTERM cancel.
const gn_monitor *cli_watch(bool quiet, bool verbose);

// One line of results. Control characters are shown as escapes, so a file's name stays text.
void cli_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

// A message of the library's as a line of results. Here, in errors and in logs, the options that
// it mentions become flags.
void cli_print_message(const char *prefix, const char *message);
char *cli_with_flags(const char *message); // To g_free().

// Whole lines of results, as they are.
void cli_write(const GString *text);

// A copy of `text` with those escapes, to g_free().
char *cli_printable(const char *text);

// Takes the progress bar off the screen, for a command that writes to stdout itself.
void cli_clear_progress(void);

// These print one line of error, and return the exit code for it.
int cli_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
int cli_report(const gn_error *err);

// Fills in a GN_ERROR_ARGUMENT to be reported later, and is false.
bool cli_fail(gn_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
