// What reading and writing PNG share.
#pragma once

#include "image/codec.h"

#define GN_PNG_SIGNATURE "\x89PNG\r\n\x1A\n"

enum { GN_PNG_CHUNK_FRAME = 12 }; // Length, name and checksum.
enum { GN_PNG_NONE, GN_PNG_SUB, GN_PNG_UP, GN_PNG_AVERAGE, GN_PNG_PAETH };

bool gn_png_encode(const gn_image *image, int quality, gn_bytes *file, gn_error *err);
