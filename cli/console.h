// Everything that a command says. Results go to stdout; logs, errors and the progress bar go to
// stderr. Under the line protocol all goes to stdout, and progress is "[progress] TEXT".
#pragma once

#include <glib.h>
#include <gnomon/base.h>

void cli_open_console(bool line_protocol);

// Returns `exit_code`, or CLI_ERROR if stdout could not be written.
int cli_close_console(int exit_code);

// The monitor that shows logs and progress, and that SIGINT and SIGTERM cancel.
const gn_monitor *cli_watch(bool quiet);

// One line of results. Control characters are shown as escapes, so a file's name stays text.
void cli_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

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
