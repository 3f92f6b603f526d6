// MRC2014 and its forerunners: Cheng et al., J. Struct. Biol. 192 (2015), and IMOD's
// mrc_format.txt for what that adds.
#include <string.h>

#include "image/bytes.h"
#include "kernels/portable.h"
#include "stack/stack.h"

enum { HEADER = 1024, MAP_MARK = 208, MACHINE_STAMP = 212 };

// The header's words.
enum { COLUMNS, ROWS, SECTIONS, MODE, VOLUME_SECTIONS = 9 };
enum { COLUMN_AXIS = 16, ROW_AXIS, SECTION_AXIS, LEAST, GREATEST };
enum { SPACE_GROUP = 22, EXTENDED_BYTES, IMOD_STAMP = 38, IMOD_FLAGS };

enum { MODE_BYTES = 0, MODE_SHORTS = 1, MODE_RGB = 16, MODE_NIBBLES = 101 };
enum { IMOD = 1146047817, IMOD_SIGNED = 1, IMOD_NIBBLES = 16 };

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
        word(h, MODE) > MODE_NIBBLES || word(h, EXTENDED_BYTES) < 0)
        return 0;
    const double samples = (double)word(h, COLUMNS) * word(h, ROWS) * word(h, SECTIONS);
    return 1 + (samples / (word(h, MODE) == MODE_NIBBLES ? 2 : 1) <= (double)file_size);
}

bool gn_mrc_recognise(gn_source *source)
{
    const uint8_t *bytes = gn_source_view(source, 0, HEADER, NULL);
    return bytes && memcmp(bytes + MAP_MARK, "MAP", 3) == 0 &&
           (plausibility((header){bytes, false}, source->size) ||
            plausibility((header){bytes, true}, source->size));
}

// The standard makes modes 0 and 1 signed. IMOD says if its bytes are not, and other writers show
// it by a range that only unsigned samples have.
static bool is_unsigned(header h, int size)
{
    if (word(h, MODE) == MODE_BYTES && word(h, IMOD_STAMP) == IMOD)
        return !(word(h, IMOD_FLAGS) & IMOD_SIGNED);
    const float least = gn_float_of(word(h, LEAST)), greatest = gn_float_of(word(h, GREATEST));
    const float values = size == 1 ? 256 : 65536;
    return least >= 0 && least <= greatest && greatest >= values / 2 && greatest < values;
}

static gn_encoding encoding_of(header h)
{
    static const gn_stored_type modes[MODE_NIBBLES + 1] = {
        [MODE_BYTES] = {'i', 1}, [MODE_SHORTS] = {'i', 2}, [2] = {'f', 4},           [6] = {'u', 2},
        [12] = {'f', 2},         [MODE_RGB] = {'u', 1},    [MODE_NIBBLES] = {'u', 1}};
    const int32_t mode = word(h, MODE),
                  flags = word(h, IMOD_STAMP) == IMOD ? word(h, IMOD_FLAGS) : 0;
    gn_encoding e = {.stored = {modes[mode].kind, modes[mode].size, h.big_endian}};
    e.nibbles = mode == MODE_NIBBLES || (mode == MODE_BYTES && flags & IMOD_NIBBLES);
    e.bits = e.nibbles ? 4 : 0;
    if (e.nibbles || (e.stored.kind == 'i' && is_unsigned(h, e.stored.size)))
        e.stored.kind = 'u';
    return e;
}

static void add_axes(gn_series *series, header h)
{
    const uint32_t order[] = {word(h, SECTION_AXIS), word(h, ROW_AXIS), word(h, COLUMN_AXIS)};
    const bool stated =
        MAX(order[0], MAX(order[1], order[2])) == 3 && order[0] * order[1] * order[2] == 6;
    char names[] = "ZYX";
    for (int i = 0; stated && i < 3; i++)
        names[i] = "XYZ"[order[i] - 1];
    const int32_t sections = word(h, SECTIONS), depth = word(h, VOLUME_SECTIONS),
                  group = word(h, SPACE_GROUP);
    const bool volumes = group >= 401 && group <= 630 && depth > 0 && sections % depth == 0;
    if (volumes)
        gn_series_put_axis(series, 'I', sections / depth);
    if (group != 0)
        gn_series_put_axis(series, names[0], volumes ? depth : sections);
    else
        gn_series_add_axis(series, 'I', sections);
    gn_series_put_axis(series, names[1], word(h, ROWS));
    const bool counts_pairs = series->encoding.nibbles && word(h, MODE) == MODE_BYTES;
    gn_series_put_axis(series, names[2], (int64_t)word(h, COLUMNS) << counts_pairs);
}

static bool lay_out(gn_stack *stack, gn_series *series, header h, gn_error *err)
{
    series->rgb = word(h, MODE) == MODE_RGB;
    if (series->rgb)
        gn_series_put_axis(series, 'S', series->samples = 3);
    gn_part *part =
        gn_series_lay_out(stack, series, HEADER + (uint64_t)word(h, EXTENDED_BYTES), err);
    if (part && series->rgb) {
        const int64_t width = word(h, COLUMNS), height = word(h, ROWS);
        part->array =
            (gn_page_array){part->array.offset, width, height, 3, 3 * width, 1, 3 * width * height};
        part->pages /= height;
    }
    return part;
}

bool gn_mrc_open(gn_stack *stack, gn_error *err)
{
    const uint8_t *bytes = gn_source_view(&stack->source, 0, HEADER, err);
    if (!bytes)
        return false;
    // The machine stamp is unreliable, so it only breaks a tie.
    const int little = plausibility((header){bytes, false}, stack->source.size),
              big = plausibility((header){bytes, true}, stack->source.size);
    const header h = {bytes, big == little ? bytes[MACHINE_STAMP] == 0x11 : big > little};
    if (!little && !big)
        return gn_fail(err, GN_ERROR_FORMAT, "the MRC header gives no valid size and mode");
    const gn_encoding encoding = encoding_of(h);
    if (!encoding.stored.size)
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "MRC mode %d is not one of 0, 1, 2, 6, 12, 16 and 101", word(h, MODE));
    stack->info.format = "MRC";
    gn_series *series = gn_series_add(stack, encoding.stored);
    series->encoding = encoding;
    add_axes(series, h);
    return lay_out(stack, series, h, err);
}
