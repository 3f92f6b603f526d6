#include "kernels/planes.h"

static inline int32_t sample_at(const void *row, bool deep, int x)
{
    return deep ? ((const uint16_t *)row)[x] : ((const uint8_t *)row)[x];
}

static inline __attribute__((always_inline)) void
mix_as(uint8_t *restrict out, const void *const rows[3], bool deep, int step, gn_mix m, int width)
{
    const void *a = rows[0], *b = rows[1], *c = rows[2];
    for (int x = 0; x < width / step; x++)
        for (int i = 0; i < step; i++)
            out[step * x + i] = GN_MIX(m, sample_at(a, deep, step * x + i), sample_at(b, deep, x),
                                       sample_at(c, deep, x));
    if (width % step)
        out[width - 1] = GN_MIX(m, sample_at(a, deep, width - 1), sample_at(b, deep, width / 2),
                                sample_at(c, deep, width / 2));
}

static void mix(uint8_t *out, const void *const rows[3], bool deep, bool halved, const gn_mix *m,
                int width)
{
    if (deep && halved)
        mix_as(out, rows, true, 2, *m, width);
    else if (deep)
        mix_as(out, rows, true, 1, *m, width);
    else if (halved)
        mix_as(out, rows, false, 2, *m, width);
    else
        mix_as(out, rows, false, 1, *m, width);
}

static void pack(uint8_t *restrict rgb, uint8_t *const rows[3], int width)
{
    const uint8_t *r = rows[0], *g = rows[1], *b = rows[2];
    for (int x = 0; x < width; x++) {
        rgb[3 * x] = r[x];
        rgb[3 * x + 1] = g[x];
        rgb[3 * x + 2] = b[x];
    }
}

static void unpack(uint8_t *const rows[3], const uint8_t *restrict rgb, int width)
{
    uint8_t *restrict r = rows[0], *restrict g = rows[1], *restrict b = rows[2];
    for (int x = 0; x < width; x++) {
        r[x] = rgb[3 * x];
        g[x] = rgb[3 * x + 1];
        b[x] = rgb[3 * x + 2];
    }
}

const gn_plane_kernels GN_ISA_NAME(gn_plane_rows) = {mix, pack, unpack};
