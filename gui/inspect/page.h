// The Inspect page: the files that `gnomon stats` and `gnomon raw` read, to look at.
#pragma once

#include "host.h"

typedef struct inspect_page inspect_page;

inspect_page *inspect_page_create(const page_host *host);
void inspect_page_destroy(inspect_page *self); // After its widget.
GtkWidget *inspect_page_widget(const inspect_page *self);
const char *inspect_page_subject(const inspect_page *self); // The file that shows, or NULL.

// Files and folders, up to NULL. A single file comes with the others in its folder.
void inspect_page_open(inspect_page *self, const char *const *paths);

bool inspect_page_press(inspect_page *self, unsigned key); // Returns whether the key was used.
