// The list of inputs: those that the project has, and in bold those that the next run is given.
#pragma once

#include <gnomon/overview.h>

#include "widgets.h"

#define ADD_VIDEOS_LABEL "Add videos"
#define ADD_FOLDER_LABEL "Add panoramas"

typedef struct inputs {
    GtkWidget *widget, *list;
    GPtrArray *given;    // Paths of videos and of folders.
    GPtrArray *recorded; // The same.
    void (*changed)(void *user);
    void *user;
} inputs;

// `on_chosen` gets what the dialogs of the two Add buttons give.
void inputs_init(inputs *self, paths_handler *on_chosen, void (*changed)(void *user), void *user);
void inputs_clear(inputs *self);

void inputs_give(inputs *self, const char *path); // Unless it is given already.
void inputs_give_none(inputs *self);
void inputs_set_project(inputs *self, const gn_overview *overview); // Accepts NULL.

// Whether a folder is no project, and holds pictures that may be panoramas.
bool holds_pictures(const char *folder);

// The same, and its first and last pictures are colour photos twice as wide as high.
bool holds_panoramas(const char *folder);
