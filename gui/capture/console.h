// Below the review: the command line, and a run's progress, error and log.
#pragma once

#include "widgets.h"

typedef struct console {
    GtkWidget *widget;
    GtkWidget *command, *bar, *status, *failure, *note, *log, *log_switch;
    char first_note[2048];
    int note_count;
} console;

void console_init(console *self);
void console_set_command(console *self, const char *line);

// The first line unfolds the log.
void console_log(console *self, const char *line);

void console_fold_log(console *self);

// A fraction below 0 is unknown.
void console_set_progress(console *self, const char *text, double fraction);

// NULL hides it.
void console_set_failure(console *self, const char *message);

// Shows the first note since the last console_set_failure(). It counts the others, which are in the
// log.
void console_note(console *self, const char *message);
