// The elements are those of RFC 8794 and RFC 9559: an ID, a size, and data.
#include "capture/media/video/matroska.h"

enum {
    SEGMENT = 0x18538067,
    CLUSTER = 0x1F43B675,
    BLOCK_GROUP = 0xA0,
    BLOCK = 0xA1,
    SIMPLE_BLOCK = 0xA3,
    EMPTY_BLOCK_BYTES = 4,
    MAX_ID_BYTES = 4,
    MAX_NUMBER_BYTES = 8,
};

typedef struct element {
    int64_t data, size; // `data` is 0 if there is no element, and `size` -1 if it is left open.
    uint32_t id;
    int64_t track; // 0 unless it is a block.
} element;

// The leading zeros give a number's length. Returns that, or 0 if it is too long.
static int read_number(const uint8_t *bytes, int64_t *number)
{
    const int length = bytes[0] ? 9 - (int)g_bit_storage(bytes[0]) : 0;
    *number = bytes[0] & 0xFF >> length;
    for (int i = 1; i < length; i++)
        *number = *number << 8 | bytes[i];
    return length;
}

static element read_element(gn_container *container, int64_t at)
{
    uint8_t bytes[3 * MAX_NUMBER_BYTES];
    gn_container_peek(container, at, bytes, sizeof bytes);
    element e = {0};
    int64_t id;
    const int id_bytes = read_number(bytes, &id), length = read_number(bytes + id_bytes, &e.size);
    if (!id_bytes || id_bytes > MAX_ID_BYTES || !length)
        return e;
    e.id = (uint32_t)id | 1U << 7 * id_bytes;
    e.data = at + id_bytes + length;
    e.size = e.size + 1 == (int64_t)1 << 7 * length ? -1 : e.size;
    if (e.id == BLOCK || e.id == SIMPLE_BLOCK)
        read_number(bytes + id_bytes + length, &e.track);
    return e;
}

static bool walk_to(gn_matroska *walk, gn_container *container, int64_t position)
{
    while (walk->at < position) {
        const element e = read_element(container, walk->at);
        const bool enters = e.id == SEGMENT || e.id == CLUSTER || e.id == BLOCK_GROUP;
        if (!e.data || (e.size < 0 && !enters))
            return false;
        if (e.id == SEGMENT)
            walk->end = e.size < 0 ? 0 : e.data + e.size;
        walk->at = enters ? e.data : e.data + e.size;
        const uint64_t bit = e.track < 64 ? 1ULL << e.track : 0;
        if (e.track && e.data == position) {
            const bool missed = !walk->track && walk->early & bit;
            walk->track = e.track;
            return !missed;
        }
        if (e.track && e.track == walk->track && e.size > EMPTY_BLOCK_BYTES) {
            walk->at = e.data; // Short of the end, even if this block is the last.
            return false;
        }
        walk->early |= e.track && e.size > EMPTY_BLOCK_BYTES ? bit : 0;
    }
    return false;
}

bool gn_matroska_advance(gn_matroska *walk, gn_container *container, int64_t position)
{
    if (position == container->size) {
        const int64_t end = walk->end ? walk->end : position;
        walk_to(walk, container, end);
        return walk->at == end && end <= position;
    }
    if (position < walk->at || walk_to(walk, container, position)) // Laced frames share a block.
        return true;
    // The chain is taken up again at this block's header.
    for (int length = 2; length <= 1 + MAX_NUMBER_BYTES && length <= position; length++) {
        const element e = read_element(container, position - length);
        if (e.track && e.data == position && e.size >= 0) {
            walk->at = e.data + e.size;
            walk->track = e.track;
        }
    }
    return false;
}
