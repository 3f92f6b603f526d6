// A field for each option of the whole job, made from the library's tables.
//
// A project remembers its options, so the form starts from those, and a run is told only of fields
// that the user has set or that differ from them.
#pragma once

#include <gnomon/options.h>

#include "widgets.h"

typedef struct form form;

// Starts with the choices noted in `settings`.
form *form_create(GKeyFile *settings, void (*changed)(void *user), void *user);
void form_destroy(form *self);

GtkWidget *form_widget(const form *self);       // The common options, and the rest folded away.
GtkWidget *form_stage_widget(const form *self); // Where a run starts and ends; it goes beside Run.

// `recorded` is NULL for a new project, for which the fields keep their values.
void form_set_project(form *self, const gn_options *recorded);

// Adds the words of a command line to an array that frees them.
void form_add_words(const form *self, GPtrArray *words);
void add_option(GPtrArray *words, const char *name, const char *value);

bool form_makes_dataset(const form *self);
bool form_is_set(const form *self, const char *name); // To other than its default.

// A message of the library's, with the labels of our controls for the options. To g_free().
char *form_reword(const form *self, const char *message);

// After a run that succeeded: the project has the choices now, and one-off requests are done.
void form_finish_run(form *self);

void form_note_choices(const form *self, GKeyFile *settings);

// For other work than the last: the fields then give way to the next project's record.
void form_reset(form *self);

// A path as the user types it, made absolute. To g_free().
char *typed_path(const char *text);
