// What the window gives its pages.
#pragma once

#include "widgets.h"

typedef struct page_host {
    GKeyFile *settings;          // A page reads its choices when it is made, and notes each change.
    void (*changed)(void *user); // The page has another subject.
    void (*save)(void *user);    // Writes the settings, as closing the window does.
    void *user;
    const char *command; // The path of the `gnomon` program.
} page_host;
