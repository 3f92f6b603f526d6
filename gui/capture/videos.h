// The list of videos to add to the project.
#pragma once

#include "widgets.h"

typedef struct videos {
    GtkWidget *widget, *list;
    GPtrArray *paths;
    void (*changed)(void *user);
    void *user;
} videos;

// `on_chosen` gets what the Add button's dialog gives.
void videos_init(videos *self, paths_handler *on_chosen, void (*changed)(void *user), void *user);
void videos_clear(videos *self);

void videos_add(videos *self, const char *path); // Unless it is there.
void videos_remove_all(videos *self);
