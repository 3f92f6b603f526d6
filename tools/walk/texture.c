#include "texture.h"

#include <sys/mman.h>

#include "geometry.h"

typedef struct sheet {
    int side;
    uint8_t *texels;
    dice dice;
} sheet;

static const int side_bits[TEXTURE_COUNT] = {
    [TEXTURE_BLOTS] = 11, [TEXTURE_PATCHES] = 10, [TEXTURE_BRICKS] = 10,
    [TEXTURE_TILE] = 8,   [TEXTURE_FRAME] = 8,
};

int texture_side(texture_kind kind)
{
    return 1 << side_bits[kind];
}

static void paint_span(sheet *c, int y, int from, int to, int grey)
{
    const int last = c->side - 1;
    uint8_t *row = c->texels + (y & last) * c->side;
    for (int x = from; x < to; x++)
        row[x & last] = (row[x & last] + 3 * grey + 2) / 4;
}

static void paint_rectangle(sheet *c, int x, int y, int width, int height, int grey)
{
    for (int i = 0; i < height; i++)
        paint_span(c, y + i, x, x + width, grey);
}

// An ellipse or a lozenge, leaning.
static void paint_blot(sheet *c, int x, int y, int width, int height, int grey)
{
    const double lean = between(&c->dice, -0.4, 0.4) * width;
    const bool round = chance(&c->dice, 0.5);
    for (int i = 0; i < height; i++) {
        const double t = (2 * i + 1.0) / height - 1;
        const double half = 0.65 * width * (round ? sqrt(1 - t * t) : 1 - fabs(t));
        paint_span(c, y + i, (int)(x + lean * t - half), (int)(x + lean * t + half), grey);
    }
}

// The "dead leaves" model: each octave of sizes covers the same share, the small over the large.
static void scatter(sheet *c, int largest, double share, typeof(paint_blot) *paint)
{
    for (int size = largest; size >= 4; size /= 2) {
        for (int n = (int)(share * c->side * c->side / size / size); n > 0; n--) {
            const int x = one_of(&c->dice, c->side), y = one_of(&c->dice, c->side);
            const int width = size / 2 + one_of(&c->dice, size);
            const int height = size / 2 + one_of(&c->dice, size);
            paint(c, x, y, width, height, one_of(&c->dice, 256));
        }
    }
}

static void paint_bricks(sheet *c)
{
    enum { WIDTH = 64, HEIGHT = 32, JOINT = 3 };
    for (int y = 0; y < c->side; y += HEIGHT)
        for (int x = y / HEIGHT % 2 * WIDTH / 2; x < c->side; x += WIDTH)
            paint_rectangle(c, x, y, WIDTH - JOINT, HEIGHT - JOINT, one_of(&c->dice, 160));
}

// Two by two fields, with lines of this width around them.
static void paint_grid(sheet *c, int line, int grey)
{
    for (int at = -line / 2; at < c->side - line; at += c->side / 2) {
        paint_rectangle(c, at, 0, line, c->side, grey);
        paint_rectangle(c, 0, at, c->side, line, grey);
    }
}

static void paint_kind(sheet *c, texture_kind kind)
{
    switch (kind) {
    case TEXTURE_BLOTS: scatter(c, 256, 0.2, paint_blot); break;
    case TEXTURE_PATCHES: scatter(c, 256, 0.18, paint_rectangle); break;
    case TEXTURE_BRICKS: paint_bricks(c); break;
    case TEXTURE_TILE:
        scatter(c, 64, 0.2, paint_blot);
        paint_grid(c, 4, 30);
        break;
    default: scatter(c, 64, 0.06, paint_rectangle); paint_grid(c, 20, 255);
    }
}

static void pack_level(const sheet *c, int bits, uint32_t *quads)
{
    const int last = c->side - 1;
    for (int y = 0; y <= last; y++) {
        const uint8_t *a = c->texels + y * c->side, *b = c->texels + ((y + 1) & last) * c->side;
        for (int x = 0; x <= last; x++)
            quads[QUAD_INDEX(x, y, bits, 1U << bits)] =
                a[x] | a[(x + 1) & last] << 8 | b[x] << 16 | (uint32_t)b[(x + 1) & last] << 24;
    }
}

// The filter (1 3 3 1) is symmetric about the new texel's centre, so no level is shifted.
static void halve(sheet *c)
{
    const int last = c->side - 1, half = c->side / 2;
    uint8_t *smaller = g_malloc0_n(half, half);
    g_autofree int *sums = g_new0(int, c->side);
    for (int y = 0; y < half; y++) {
        const uint8_t *r[4];
        for (int i = 0; i < 4; i++)
            r[i] = c->texels + ((2 * y - 1 + i) & last) * c->side;
        for (int x = 0; x <= last; x++)
            sums[x] = r[0][x] + 3 * (r[1][x] + r[2][x]) + r[3][x];
        for (int x = 0; x < last; x += 2)
            smaller[y * half + x / 2] =
                (sums[(x - 1) & last] + 3 * (sums[x] + sums[x + 1]) + sums[(x + 2) & last] + 32) /
                64;
    }
    g_free(c->texels);
    c->texels = smaller;
    c->side = half;
}

// On large pages, since the time goes in waiting for texels.
static uint32_t *allocate_quads(size_t count)
{
    const size_t page = 2 << 20, size = MAX(count * sizeof(uint32_t), page);
    uint32_t *quads = aligned_alloc(page, size);
    g_assert(quads);
    madvise(quads, size, MADV_HUGEPAGE);
    return quads;
}

void textures_paint(texture textures[TEXTURE_COUNT], uint64_t seed)
{
    for (texture_kind kind = 0; kind < TEXTURE_COUNT; kind++) {
        const int side = texture_side(kind);
        sheet c = {.side = side, .dice = dice_for(seed, "texture", kind)};
        c.texels = memset(g_malloc_n(side, side), 128, (size_t)side * side);
        paint_kind(&c, kind);
        textures[kind] = (texture){.bits = side_bits[kind]};
        textures[kind].quads = allocate_quads(2 * (size_t)side * side);
        for (int bits = side_bits[kind]; bits >= SMALLEST_LEVEL_BITS; bits--) {
            pack_level(&c, bits, textures[kind].quads);
            halve(&c);
        }
        g_free(c.texels);
    }
}

void textures_clear(texture textures[TEXTURE_COUNT])
{
    for (int i = 0; i < TEXTURE_COUNT; i++)
        free(textures[i].quads);
}
