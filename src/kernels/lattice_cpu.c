#include "kernels/lanes.h"
#include "kernels/lattice.h"

enum {
    RUN = 256,
    EXTRA_BITS = 7, // Of red, green and blue, beyond 8.
    WHITE = 255 << EXTRA_BITS,
    FRACTION_BITS = 15,
    ONE = 1 << FRACTION_BITS,
};

static inline lanes choose(lanes mask, lanes a, lanes b)
{
    return (mask & a) | (~mask & b);
}

static inline lanes lower(lanes a, lanes b)
{
    for (int i = 0; i < LANES; i++)
        a[i] = a[i] < b[i] ? a[i] : b[i];
    return a;
}

static inline lanes higher(lanes a, lanes b)
{
    for (int i = 0; i < LANES; i++)
        a[i] = a[i] > b[i] ? a[i] : b[i];
    return a;
}

static inline __attribute__((always_inline)) void
widen_as(int32_t *restrict out, const void *row, bool deep, int step, int first, int count)
{
    for (int x = 0; x < (count + step - 1) / step; x++)
        for (int i = 0; i < step; i++)
            out[step * x + i] = deep ? ((const uint16_t *)row + first / step)[x]
                                     : ((const uint8_t *)row + first / step)[x];
}

static void widen(int32_t *out, const void *row, bool deep, bool halved, int first, int count)
{
    if (deep && halved)
        widen_as(out, row, true, 2, first, count);
    else if (deep)
        widen_as(out, row, true, 1, first, count);
    else if (halved)
        widen_as(out, row, false, 2, first, count);
    else
        widen_as(out, row, false, 1, first, count);
    for (int x = count; x % LANES; x++)
        out[x] = 0;
}

// Along one axis, in nodes with FRACTION_BITS, just short of the last.
static inline lanes position(const gn_mix *m, int size, lanes a, lanes b, lanes c)
{
    const int32_t gain = (int32_t)((((int64_t)(size - 1) << (FRACTION_BITS + 8)) - 1) / WHITE);
    const int32_t bias = m->bias - (1 << (m->shift - 1));
    const lanes level = (bias + m->weights[1] * b + m->weights[2] * c + m->weights[0] * a) >>
                        (m->shift - EXTRA_BITS);
    return lower(higher(level, (lanes){0}), (lanes){0} + WHITE) * gain >> 8;
}

// The tetrahedron is the path from a cell's first corner to its last, along the axes in the order
// of their fractions.
static inline void interpolate(const gn_lattice *l, lanes r, lanes g, lanes b, lanes result[3])
{
    const lanes step_r = (lanes){0} + 4, step_g = step_r * l->size, step_b = step_g * l->size;
    const lanes first =
        (r >> FRACTION_BITS) * 4 + (g >> FRACTION_BITS) * step_g + (b >> FRACTION_BITS) * step_b;
    const lanes last = first + step_r + step_g + step_b;
    r &= ONE - 1;
    g &= ONE - 1;
    b &= ONE - 1;
    const lanes most = higher(r, higher(g, b)), least = lower(r, lower(g, b));
    const lanes middle = r + g + b - most - least;
    const lanes corners[4] = {
        gather(l->nodes, first),
        gather(l->nodes, first + choose(r == most, step_r, choose(g == most, step_g, step_b))),
        gather(l->nodes, last - choose(b == least, step_b, choose(g == least, step_g, step_r))),
        gather(l->nodes, last),
    };
    for (int i = 0; i < 3; i++) {
        lanes v[4];
        for (int k = 0; k < 4; k++)
            v[k] = corners[k] >> GN_LATTICE_BITS * i & ((1 << GN_LATTICE_BITS) - 1);
        result[i] = (v[0] * ONE + (v[1] - v[0]) * most + (v[2] - v[1]) * middle +
                     (v[3] - v[2]) * least + 2 * ONE) >>
                    (FRACTION_BITS + 2);
    }
}

static void look_up(uint8_t *const out[3], const void *const rows[3], bool deep, bool halved,
                    const gn_lattice *lattice, int width)
{
    const gn_lattice l = *lattice;
    for (int first = 0; first < width; first += RUN) {
        const int count = width - first < RUN ? width - first : RUN;
        int32_t samples[3][RUN];
        uint8_t levels[3][RUN];
        for (int i = 0; i < 3; i++)
            widen(samples[i], rows[i], deep, halved && i, first, count);
        for (int x = 0; x < count; x += LANES) {
            const lanes a = load_lanes(samples[0] + x), b = load_lanes(samples[1] + x),
                        c = load_lanes(samples[2] + x);
            lanes result[3];
            interpolate(&l, position(&l.to_rgb[0], l.size, a, b, c),
                        position(&l.to_rgb[1], l.size, a, b, c),
                        position(&l.to_rgb[2], l.size, a, b, c), result);
            for (int i = 0; i < 3; i++)
                store_bytes(levels[i] + x, result[i]);
        }
        for (int i = 0; i < 3; i++)
            memcpy(out[i] + first, levels[i], count);
    }
}

static void halve(uint8_t *restrict out, const uint8_t *above, const uint8_t *below, int width)
{
    for (int x = 0; x < width / 2; x++)
        out[x] = (above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1] + 2) >> 2;
    if (width % 2)
        out[width / 2] = (above[width - 1] + below[width - 1] + 1) >> 1;
}

const gn_lattice_kernels GN_ISA_NAME(gn_lattice_rows) = {look_up, halve};
