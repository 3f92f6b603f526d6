// A DEFLATE encoder (RFC 1951) for filtered pixels. A search for repeats finds little in those but
// runs of zeros, so it codes only literals and such runs, several times as fast as zlib's fastest
// level. Pieces are coded on their own, by any thread, and joined end to end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The room that gn_deflate_piece() needs for `size` bytes.
static inline size_t gn_deflate_room(size_t size)
{
    return 2 * size + 256;
}

// Returns the end of what it wrote. The stream's last piece is `final`.
uint8_t *gn_deflate_piece(uint8_t *out, const uint8_t *in, size_t size, bool final);
