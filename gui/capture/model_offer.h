// A row that says that there is no model to find people with, and offers to fetch one.
#pragma once

#include "widgets.h"

#define GET_MODEL_LABEL "Get model"

// Calls `fetch` with `user` once the user has read the terms and agreed. It starts hidden.
GtkWidget *model_offer_new(GCallback fetch, void *user);
