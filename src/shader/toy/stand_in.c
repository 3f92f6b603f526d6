#include "shader/toy/stand_in.h"

#include <string.h>

#include "shader/run/sampler.h"

typedef struct stand_in stand_in;

// Writes a row of a layer, counted from the top.
typedef void painter(const stand_in *s, int layer, int y, uint8_t (*row)[4]);

struct stand_in {
    const char *id;
    painter *paint;
    int width, height;
    bool red_only;
};

static uint8_t noise_at(uint32_t x, uint32_t y, uint32_t seed)
{
    uint32_t hash = x * 0x9e3779b1u + y * 0x85ebca77u + seed * 0xc2b2ae3du;
    hash = (hash ^ hash >> 15) * 0x2c1b3c6du;
    return (hash ^ hash >> 12) * 0x297a2d39u >> 24;
}

// Green and alpha repeat red and blue 37 texels across and 17 down, so that one lookup gives two
// slices of a volume. Many shaders count on it.
static void paint_noise(const stand_in *s, int layer, int y, uint8_t (*row)[4])
{
    for (int x = 0; x < s->width; x++)
        for (int c = 0; c < 4; c++)
            row[x][c] = noise_at((x - c % 2 * 37) & (s->width - 1),
                                 (y - c % 2 * 17) & (s->height - 1), 2 * layer + c / 2);
}

// From 0 to 255 and back, in `period` steps, which is a power of 2.
static int wave(int at, int period)
{
    return abs((at & (period - 1)) * 510 / period - 255);
}

// Warm patches with a fine grain. It tiles where the sides are powers of 2.
static void paint_photo(const stand_in *s, G_GNUC_UNUSED int layer, int y, uint8_t (*row)[4])
{
    const int step = 1024 / s->width, down = y * step, bend = wave(down, 256);
    for (int x = 0; x < s->width; x++) {
        const int across = x * step, patch = wave(across + bend / 2, 512);
        const int light =
            (patch + wave(down + wave(across, 128) / 4, 256) + wave(across + down, 1024)) / 5 +
            noise_at(x, y, 0) / 8;
        row[x][0] = 40 + light;
        row[x][1] = 25 + light * 3 / 4 + patch / 8;
        row[x][2] = 15 + light / 2 + bend / 6;
        row[x][3] = 255;
    }
}

static void paint_dither(const stand_in *s, G_GNUC_UNUSED int layer, int y, uint8_t (*row)[4])
{
    for (int x = 0; x < s->width; x++) {
        row[x][0] = 0;
        for (int bit = 0; bit < 3; bit++)
            row[x][0] |= (((x ^ y) >> bit & 1) << 7 | (y >> bit & 1) << 6) >> 2 * bit;
    }
}

// 16x16 glyphs, each but the space a hollow box. Red is its cover, and alpha the distance to it.
static void paint_font(const stand_in *s, G_GNUC_UNUSED int layer, int y, uint8_t (*row)[4])
{
    for (int x = 0; x < s->width; x++) {
        const bool space = x < 64 && y / 64 == 2;
        const int outside = MAX(abs(x % 64 - 32) - 10, abs(y % 64 - 32) - 17);
        const int distance = space ? 31 : abs(outside) - 3;
        memcpy(row[x], (uint8_t[]){distance < 0 ? 255 : 0, 128, 128, 128 + 4 * distance}, 4);
    }
}

// Blue above and brown below, in patches that run on across the faces' edges.
static void paint_sky(const stand_in *s, int face, int y, uint8_t (*row)[4])
{
    const gn_cube_face *f = &gn_cube_faces[face];
    for (int x = 0; x < s->width; x++) {
        int to[3];
        to[face / 2] = face % 2 ? -256 : 256;
        to[f->axis[0]] = f->sign[0] * ((2 * x + 1) * 256 / s->width - 256);
        to[f->axis[1]] = f->sign[1] * ((2 * y + 1) * 256 / s->height - 256);
        const int up = CLAMP(2 * to[1] + 128, 0, 255);
        const int patch = (wave(to[0] + to[1] / 2, 256) + wave(to[2], 512)) / 6;
        memcpy(row[x],
               (uint8_t[]){80 + up / 4 + patch, 60 + up * 2 / 5 + patch, 35 + up / 2 + patch, 255},
               4);
    }
}

// The waveform, and below it a spectrum that falls with the pitch.
static void paint_sound(const stand_in *s, G_GNUC_UNUSED int layer, int y, uint8_t (*row)[4])
{
    for (int x = 0; x < s->width; x++)
        row[x][0] =
            y ? 190 - x * 5 / 16 + wave(x, 32) / 6 : 80 + wave(x, 128) / 4 + wave(x, 16) / 8;
}

static void paint_nothing(const stand_in *s, G_GNUC_UNUSED int layer, G_GNUC_UNUSED int y,
                          uint8_t (*row)[4])
{
    memset(row, 0, s->width * sizeof *row);
}

static stand_in find_stand_in(const gn_channel *c)
{
    static const stand_in known[] = {
        {"Xsf3zn", paint_noise, 256, 256},       {"XdXGzn", paint_noise, 64, 64},
        {"4dXGzn", paint_noise, 256, 256, true}, {"4sf3Rn", paint_noise, 64, 64, true},
        {"XsBSR3", paint_noise, 1024, 1024},     {"4sfGRr", paint_noise, 32, 32, true},
        {"Xdf3zn", paint_dither, 8, 8, true},    {"4dXGzr", paint_font, 1024, 1024},
        {"4sf3Rr", paint_photo, 512, 512, true}, {"Xsf3Rn", paint_photo, 256, 32},
        {"4dX3Rn", paint_photo, 512, 512},       {"4dfGRn", paint_photo, 512, 512},
        {"4dXGRn", paint_photo, 512, 512},       {"4sXGRn", paint_photo, 512, 512},
        {"XdfGRn", paint_photo, 512, 512},
    };
    switch (c->feed) {
    case GN_FEED_NONE: return (stand_in){"", paint_nothing, 1, 1, true};
    case GN_FEED_KEYBOARD: return (stand_in){"", paint_nothing, 256, 3, true};
    case GN_FEED_SOUND: return (stand_in){"", paint_sound, 512, 2, true};
    case GN_FEED_VIDEO: return (stand_in){"", paint_photo, 640, 360};
    default: break;
    }
    if (c->kind == GN_SHADER_CUBE)
        return (stand_in){"", paint_sky, 256, 256};
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (g_str_equal(c->id, known[i].id) && (c->kind == GN_SHADER_3D) == (known[i].width == 32))
            return known[i];
    return c->kind == GN_SHADER_3D ? (stand_in){"", paint_noise, 32, 32}
                                   : (stand_in){"", paint_photo, 1024, 1024};
}

bool gn_is_red_only(const gn_channel *channel)
{
    return find_stand_in(channel).red_only;
}

bool gn_stand_in(gn_medium *medium, const gn_channel *channel, gn_error *err)
{
    const stand_in s = find_stand_in(channel);
    const int layers = channel->kind == GN_SHADER_CUBE ? 6
                       : channel->kind == GN_SHADER_3D ? s.width
                                                       : 1;
    *medium = (gn_medium){{s.width, s.height * layers, 4, GN_U8}, layers, true};
    if (!gn_image_alloc(&medium->image, err))
        return false;
    for (int row = 0; row < medium->image.height; row++)
        s.paint(&s, row / s.height, row % s.height, gn_image_row(&medium->image, row));
    return true;
}
