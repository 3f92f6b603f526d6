// The Capture page: what to run, the run, and what came of it.
#pragma once

#include "host.h"

typedef struct capture_page capture_page;

capture_page *capture_page_create(const page_host *host);
void capture_page_destroy(capture_page *self); // After its widget, and when it is not running.
GtkWidget *capture_page_widget(const capture_page *self);
const char *capture_page_subject(const capture_page *self); // The project folder, or NULL.

// Forgets the inputs and the project of the last time.
void capture_page_start_afresh(capture_page *self);

// Takes files and folders of pictures as inputs, and any other folder as the project.
void capture_page_add(capture_page *self, const char *const *paths);

bool capture_page_press(capture_page *self, unsigned key); // Returns whether the key was used.
bool capture_page_is_running(const capture_page *self);
void capture_page_cancel(capture_page *self);
void capture_page_note_choices(const capture_page *self);
