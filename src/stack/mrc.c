// MRC2014 and its forerunners: Cheng et al., J. Struct. Biol. 192 (2015).
#include <string.h>

#include "image/bytes.h"
#include "stack/stack.h"

enum { HEADER = 1024, MAP_MARK = 208, MACHINE_STAMP = 212 };
enum { COLUMNS, ROWS, SECTIONS, MODE, VOLUME_SECTIONS = 9, SPACE_GROUP = 22, EXTENDED_BYTES };

typedef struct header {
    const uint8_t *bytes;
    bool big_endian;
} header;

static int32_t word(header h, int index)
{
    return (int32_t)gn_get_uint(h.bytes + 4 * index, 4, h.big_endian);
}

// How well the header reads in its byte order: 0 if not at all, 2 if the file holds its samples.
static int plausibility(header h, uint64_t file_size)
{
    if (word(h, COLUMNS) < 1 || word(h, ROWS) < 1 || word(h, SECTIONS) < 1 || word(h, MODE) < 0 ||
        word(h, MODE) > 101 || word(h, EXTENDED_BYTES) < 0)
        return 0;
    return 1 + ((double)word(h, COLUMNS) * word(h, ROWS) * word(h, SECTIONS) <= (double)file_size);
}

bool gn_mrc_recognise(gn_source *source)
{
    const uint8_t *bytes = gn_source_view(source, 0, HEADER, NULL);
    return bytes && memcmp(bytes + MAP_MARK, "MAP", 3) == 0 &&
           (plausibility((header){bytes, false}, source->size) ||
            plausibility((header){bytes, true}, source->size));
}

bool gn_mrc_open(gn_stack *stack, gn_error *err)
{
    static const gn_stored_type modes[] = {
        [0] = {'i', 1}, [1] = {'i', 2}, [2] = {'f', 4}, [6] = {'u', 2}, [12] = {'f', 2}};
    const uint8_t *bytes = gn_source_view(&stack->source, 0, HEADER, err);
    if (!bytes)
        return false;
    // The machine stamp is unreliable, so it only breaks a tie.
    const int little = plausibility((header){bytes, false}, stack->source.size),
              big = plausibility((header){bytes, true}, stack->source.size);
    const header h = {bytes, big == little ? bytes[MACHINE_STAMP] == 0x11 : big > little};
    if (!little && !big)
        return gn_fail(err, GN_ERROR_FORMAT, "the MRC header gives no valid size and mode");
    const size_t mode = word(h, MODE);
    if (mode >= G_N_ELEMENTS(modes) || !modes[mode].size)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "MRC mode %zu is not one of 0, 1, 2, 6 and 12",
                       mode);
    stack->stored = (gn_stored_type){modes[mode].kind, modes[mode].size, h.big_endian};

    gn_stack_info *info = &stack->info;
    const int32_t sections = word(h, SECTIONS), depth = word(h, VOLUME_SECTIONS),
                  group = word(h, SPACE_GROUP);
    const bool volumes = group >= 401 && group <= 630 && depth > 0 && sections % depth == 0;
    info->format = "MRC";
    if (volumes)
        info->shape[info->axes++] = sections / depth;
    if (group != 0 || sections > 1)
        info->shape[info->axes++] = volumes ? depth : sections;
    info->shape[info->axes++] = word(h, ROWS);
    info->shape[info->axes++] = word(h, COLUMNS);
    return gn_stack_lay_out(stack, HEADER + (uint64_t)word(h, EXTENDED_BYTES), err);
}
