// Placing the pictures that the panoramas do not know, from those that are placed: a close-up from
// a wider view, and a video's frames each from the one before.
#pragma once

#include "poses/flat/picture.h"

// Ends by adjusting all that are placed together.
bool gn_chain_pictures(const gn_album *album, gn_error *err);
