// Both makers write protocol buffers. The fields are those that telemetry-parser, golblick and
// OpenOSV describe; docs/cameras.md has the addresses.
#include "capture/media/footage/calibration.h"

#include <math.h>

#include "capture/media/footage/fit.h"
#include "image/bytes.h"

typedef gn_mapped bytes;

// Asking for too much gives nothing, and leaves nothing.
static bytes take(bytes *from, uint64_t size)
{
    if (size > from->size)
        return *from = (bytes){0};
    const bytes head = {from->data, size};
    if (size)
        *from = (bytes){from->data + size, from->size - size};
    return head;
}

static bytes take_varint(bytes *from)
{
    size_t size = 0;
    while (size < from->size && from->data[size] & 128)
        size++;
    return take(from, size + 1);
}

static uint64_t as_integer(bytes varint)
{
    uint64_t value = 0;
    for (size_t i = 0; i < MIN(varint.size, 9); i++)
        value |= (uint64_t)(varint.data[i] & 127) << 7 * i;
    return value;
}

static double as_float(bytes stored)
{
    const union {
        uint32_t bits;
        float value;
    } number = {stored.size == 4 ? gn_get_uint(stored.data, 4, false) : 0};
    return number.value;
}

// A field's value as it is stored. One that is missing is empty, which reads as zero.
static bytes field(bytes message, unsigned number)
{
    enum { VARINT, FIXED64, SIZED, FIXED32 = 5 };
    while (message.size) {
        const uint64_t key = as_integer(take_varint(&message));
        const unsigned type = key & 7;
        const bytes value = type == VARINT    ? take_varint(&message)
                            : type == SIZED   ? take(&message, as_integer(take_varint(&message)))
                            : type == FIXED32 ? take(&message, 4)
                            : type == FIXED64 ? take(&message, 8)
                                              : take(&message, UINT64_MAX);
        if (key >> 3 == number)
            return value;
    }
    return (bytes){0};
}

static bool is_plausible(const gn_lens *lens)
{
    const double fov = gn_lens_fov(lens, 1), ratio = lens->focal[0] / lens->focal[1];
    const gn_rotation r = lens->rotation;
    bool sane = fov > 175 && fov < 250 && fabs(ratio - 1) < 0.1 &&
                fabs(r.w * r.w + r.x * r.x + r.y * r.y + r.z * r.z - 1) < 1e-6 &&
                (lens->mirror == 0 || (lens->mirror > 0.5 && lens->mirror < 10));
    for (int i = 0; i < 5; i++)
        sane &= fabs(lens->radial[i]) < 100;
    for (int i = 0; i < 2; i++)
        sane &= fabs(lens->centre[i] - 0.5) < 0.1 && fabs(lens->tangential[i]) < 0.1;
    return sane;
}

static gn_calibration checked(gn_calibration c)
{
    return is_plausible(&c.lenses[0]) && is_plausible(&c.lenses[1]) ? c : (gn_calibration){0};
}

// Records end in their format, kind and size, and are read from the end of the file backwards.
// Newer cameras end with an index, whose offsets count from the trailer's start.
gn_mapped gn_insta360_record(gn_mapped file, int kind)
{
    enum { TAIL = 72, FOOTER = 6, SLOT = 10, INDEX = 0 };
    static const char magic[] = "8db42d694ccc418790edff439fe026bf";
    if (file.size < TAIL || memcmp(file.data + file.size - 32, magic, 32) != 0)
        return (bytes){0};
    const size_t length = gn_get_uint(file.data + file.size - 40, 4, false);
    if (length < TAIL || length > file.size)
        return (bytes){0};
    const bytes trailer = {file.data + file.size - length, length - TAIL};
    for (size_t end = trailer.size; end >= FOOTER;) {
        const uint8_t *footer = trailer.data + (end -= FOOTER);
        const size_t size = gn_get_uint(footer + 2, 4, false);
        if (size > end)
            break;
        const uint8_t *record = trailer.data + (end -= size);
        if (footer[1] == kind)
            return (bytes){record, size};
        for (size_t at = 0; footer[1] == INDEX && at + SLOT <= size; at += SLOT) {
            bytes rest = trailer;
            take(&rest, gn_get_uint(record + at + 6, 4, false));
            if (record[at] == kind)
                return take(&rest, gn_get_uint(record + at + 2, 4, false));
        }
    }
    return (bytes){0};
}

// Reads exactly `count` numbers joined by underscores, of which the first counts two lenses.
static bool read_numbers(bytes text, double *numbers, unsigned count)
{
    g_autofree char *copy = g_strndup((const char *)text.data, MIN(text.size, 2048));
    g_auto(GStrv) words = g_strsplit(copy ? copy : "", "_", 0);
    if (g_strv_length(words) != count)
        return false;
    for (unsigned i = 0; i < count; i++)
        numbers[i] = g_ascii_strtod(words[i], NULL);
    return numbers[0] == 2;
}

// `place` is a centre and three angles, on a canvas that has the sensors side by side. The picture
// is the middle `window` of the sensor's height, each way.
static void place_lens(gn_lens *lens, int index, const double *place, const double *canvas,
                       double window)
{
    const double side = canvas[1] * window;
    lens->centre[0] = 0.5 + (place[0] - canvas[0] * (0.25 + 0.5 * index)) / side;
    lens->centre[1] = 0.5 + (place[1] - canvas[1] / 2) / side;
    lens->focal[0] /= side;
    lens->focal[1] /= side;
    lens->rotation = gn_rotation_times(gn_lens_rotation(index, 0, 0, place[4] - 90),
                                       gn_rotation_of(place[3], -place[2], 0));
}

gn_calibration gn_insta360_calibration(gn_mapped file, bool video)
{
    enum { CIRCLES = 5, WINDOW = 27, UNIFIED = 54, TRACK_ORDER = 80, STREAM_TYPE = 131 };
    const double rim = 97 * M_PI / 180; // The first version does not say where its radius lies.
    const bytes metadata = gn_insta360_record(file, GN_INSTA360_METADATA),
                crop = field(metadata, WINDOW);
    const double sensor = (double)as_integer(field(crop, 2)),
                 shown = (double)as_integer(field(crop, 4));
    const double window = video && sensor > 0 && shown > 0 ? shown / sensor : 1;
    gn_calibration c = {"Insta360", .unknown = GN_FIT_ROTATION};
    c.tracks_swapped = as_integer(field(metadata, STREAM_TYPE)) == 4 ||
                       as_integer(field(metadata, TRACK_ORDER)) == 1;
    double numbers[40];
    if (read_numbers(field(metadata, UNIFIED), numbers, 40)) {
        for (int i = 0; i < 2; i++) {
            const double *n = numbers + 1 + 19 * i;
            c.lenses[i] = (gn_lens){.mirror = n[0],
                                    .focal = {n[1], n[2]},
                                    .radial = {n[11], n[12], n[13]},
                                    .tangential = {n[14], n[15]}};
            place_lens(&c.lenses[i], i, n + 3, n + 16, window);
        }
    } else if (read_numbers(field(metadata, CIRCLES), numbers, 16)) {
        c.unknown |= GN_FIT_FOV;
        for (int i = 0; i < 2; i++) {
            const double *n = numbers + 1 + 6 * i;
            c.lenses[i] = (gn_lens){.focal = {n[0] / rim, n[0] / rim}};
            place_lens(&c.lenses[i], i, n + 1, numbers + 13, window);
        }
    }
    return checked(c);
}

static gn_lens dji_lens(bytes slot, int side)
{
    enum { FX = 1, FY, CX, CY, K1, WIDTH = 10, HEIGHT, K5 = 15, POSE = 28 };
    double n[K5 + 1], q[4], length = 0;
    for (unsigned i = FX; i <= K5; i++)
        n[i] = as_float(field(slot, i));
    for (unsigned i = 0; i < 4; i++) {
        q[i] = as_float(field(field(slot, POSE), i + 1));
        length = hypot(length, q[i]);
    }
    const double window = side == 3000 ? n[WIDTH] * 3776 / 3840 : n[WIDTH];
    // The pose takes a body with y forward and z up to the lens.
    const gn_rotation pose = {q[0] / length, q[1] / length, q[2] / length, q[3] / length};
    return (gn_lens){
        .rotation = gn_rotation_times(gn_rotation_of(0, 90, 0), gn_rotation_inverse(pose)),
        .centre = {0.5 + (n[CX] - n[WIDTH] / 2) / window, 0.5 + (n[CY] - n[HEIGHT] / 2) / window},
        .focal = {n[FX] / window, n[FY] / window},
        .radial = {n[K1], n[K1 + 1], n[K1 + 2], n[K1 + 3], n[K5]},
    };
}

// The calibration is always the bare lenses'. A guard moves the seam 1.28 degrees outwards.
gn_calibration gn_dji_calibration(gn_mapped packet, int side, bool bare)
{
    enum { STREAM = 2, LENSES = 6, ACCESSORY = 7, GUARD = 1, BACK = 1, FRONT = 2 };
    const bytes stream = field(packet, STREAM), slots = field(stream, LENSES);
    const uint64_t accessory = bare ? 0 : as_integer(field(field(stream, ACCESSORY), 1));
    const bool known_window = side == 3000 || side == 3840;
    gn_calibration c = {
        .maker = "DJI",
        .lenses = {dji_lens(field(slots, FRONT), side), dji_lens(field(slots, BACK), side)},
        .unknown = known_window && !accessory ? 0 : GN_FIT_FOV,
        .tracks_swapped = true,
        .halves_swapped = true,
    };
    for (int i = 0; accessory == GUARD && i < 4; i++)
        c.lenses[i / 2].focal[i % 2] *= 1 + 1.28 / 90;
    return checked(c);
}
