// The two panels beside the canvas, one for stacks and one for raw files.
#pragma once

#include "inspect/render.h"
#include "widgets.h"

typedef struct panel_host {
    GKeyFile *settings;
    void (*reload)(void *user);  // The panel's part of the request has changed.
    void (*repaint)(void *user); // Only the limits or colours have changed.
    void *user;
} panel_host;

// ---- The histogram, limits and colours of a stack

typedef struct limits_panel limits_panel;

limits_panel *limits_panel_create(const panel_host *host);
void limits_panel_destroy(limits_panel *self);
GtkWidget *limits_panel_widget(const limits_panel *self);

// Sets the scale, the percentiles, and the channel if it is for the file that the panel shows.
void limits_panel_request(const limits_panel *self, bool same_file, document_request *request);

void limits_panel_show(limits_panel *self, document *doc);
look limits_panel_look(const limits_panel *self);

// ---- The exposure and the rating of a raw file

typedef struct raw_panel raw_panel;

raw_panel *raw_panel_create(const panel_host *host);
void raw_panel_destroy(raw_panel *self);
GtkWidget *raw_panel_widget(const raw_panel *self);
void raw_panel_request(const raw_panel *self, document_request *request);

// The file to rate, or NULL. It is rated as soon as it is selected, even while it loads.
void raw_panel_select(raw_panel *self, const char *path);
void raw_panel_show(raw_panel *self, const gn_raw_report *report);
bool raw_panel_press(raw_panel *self, unsigned key);
