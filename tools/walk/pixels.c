// The work for each pixel, built once per instruction set. A pixel whose corners show different
// facets is shared out by 32 rays; each facet is then shaded once, at the pixel's centre.
#include "kernels/lanes.h"
#include "render.h"

typedef float floats __attribute__((vector_size(GN_VECTOR_BYTES)));
typedef uint32_t words __attribute__((vector_size(GN_VECTOR_BYTES)));

enum {
    PIXELS = TILE * TILE,
    VECTORS = PIXELS / LANES,
    CORNERS = (TILE + 1) * (TILE + 1),
    CORNER_VECTORS = (CORNERS + LANES - 1) / LANES,
    SUBSAMPLES = 32,
    MAX_TAPS = 8,
    MAX_QUEUED = VECTORS * MAX_TAPS * 2,
    MAX_SHOWN = 64, // Facets that one tile shades.
    SKY = -1,
};

typedef struct rays {
    floats x, y, z;
} rays;

// Pixels are in blocks of 4 by 4, so that a vector's are close together.
typedef struct tile {
    const view *view;
    const facet *const *facets;
    int x, y, count, shown;
    rays centres[VECTORS];
    int shown_facet[MAX_SHOWN];
    floats coverage[MAX_SHOWN][VECTORS];
    floats colour[3][VECTORS], moving[VECTORS];
} tile;

static inline int pixel_at(int x, int y)
{
    return (y & 12) << 4 | (x & 12) << 2 | (y & 3) << 2 | (x & 3);
}

static inline floats all(float x)
{
    return x - (floats){0};
}

static inline floats choose(lanes mask, floats yes, floats no)
{
    return (floats)((mask & (lanes)yes) | (~mask & (lanes)no));
}

static inline floats least(floats a, floats b)
{
    return choose(a < b, a, b);
}

static inline floats most(floats a, floats b)
{
    return choose(a > b, a, b);
}

static inline floats to_floats(lanes v)
{
    return __builtin_convertvector(v, floats);
}

static inline lanes to_lanes(floats v)
{
    return __builtin_convertvector(v, lanes);
}

static inline floats along(const float v[3], const rays *r)
{
    return v[0] * r->x + v[1] * r->y + v[2] * r->z;
}

static inline rays flat_rays(const tile *t, floats x, floats y)
{
    rays r;
    for (int i = 0; i < LANES; i++) {
        const vec ray = flat_ray(t->view->canvas, t->x + (double)x[i], t->y + (double)y[i]);
        r.x[i] = ray.x;
        r.y[i] = ray.y;
        r.z[i] = ray.z;
    }
    return r;
}

static inline lanes lane_numbers(int first)
{
    lanes index = {0};
    for (int i = 0; i < LANES; i++)
        index[i] = first + i;
    return index;
}

// The index of the facet that each ray meets first.
static inline lanes trace(const tile *t, const rays *r)
{
    floats nearest = {0};
    lanes found = (lanes){0} + SKY;
    for (int i = 0; i < t->count; i++) {
        const facet *f = t->facets[i];
        if (i % 4 == 3 && !any_negative(nearest < 1.01f * f->nearest))
            break; // They come nearest first.
        const floats w = along(f->depth, r), u = along(f->right, r), v = along(f->down, r);
        const lanes outside = (lanes)u | (lanes)v | (lanes)(w - u) | (lanes)(w - v);
        const lanes hit = ~(outside | (lanes)(w - nearest)) >> 31;
        nearest = choose(hit, w, nearest);
        found = (hit & i) | (~hit & found);
    }
    return found;
}

static float *coverage_of(tile *t, int index)
{
    int slot = 0;
    while (slot < t->shown && t->shown_facet[slot] != index)
        slot++;
    if (slot == MAX_SHOWN)
        return (float *)t->coverage[slot - 1];
    if (slot == t->shown) {
        t->shown_facet[t->shown++] = index;
        memset(t->coverage[slot], 0, sizeof t->coverage[slot]);
    }
    return (float *)t->coverage[slot];
}

// The rays form a lattice with one in each of 32 rows and columns, symmetric about the centre.
static void share_pixel(tile *t, int x, int y)
{
    const canvas *c = t->view->canvas;
    const float *lon = c->columns[2 * (t->x + x) + 1], *lat = c->rows[2 * (t->y + y) + 1];
    const float step = 2 * M_PI / c->width / SUBSAMPLES;
    int32_t found[SUBSAMPLES];
    for (int i = 0; i < SUBSAMPLES; i += LANES) {
        const floats right = to_floats(lane_numbers(i)) - 15.5f;
        const floats down = to_floats((lane_numbers(i) * 7 + 3) & 31) - 15.5f;
        const floats east = right * step * lat[1], south = down * step;
        const floats level = lat[1] - south * lat[0];
        const rays r =
            c->lens.focal
                ? flat_rays(t, x + 0.5f + right / SUBSAMPLES, y + 0.5f + down / SUBSAMPLES)
                : (rays){level * lon[0] + east * lon[1], lat[0] + south * lat[1],
                         level * lon[1] - east * lon[0]};
        const lanes hit = trace(t, &r);
        memcpy(found + i, &hit, sizeof hit);
    }
    for (uint32_t left = UINT32_MAX; left;) {
        const int facet_index = found[__builtin_ctz(left)];
        uint32_t same = 0;
        for (int i = 0; i < SUBSAMPLES; i++)
            same |= (uint32_t)(found[i] == facet_index) << i;
        coverage_of(t, facet_index)[pixel_at(x, y)] += __builtin_popcount(same) / (float)SUBSAMPLES;
        left &= ~same;
    }
}

static void trace_corners(const tile *t, int32_t *found)
{
    const canvas *c = t->view->canvas;
    floats x[CORNER_VECTORS] = {0}, y[CORNER_VECTORS] = {0}, z[CORNER_VECTORS] = {0};
    for (int row = 0, i = 0; row <= TILE; row++) {
        const float *lat = c->rows[2 * (t->y + row)];
        for (int column = 0; column <= TILE; column++, i++) {
            const float *lon = c->columns[2 * (t->x + column)];
            ((float *)x)[i] = lat[1] * lon[0];
            ((float *)y)[i] = lat[0];
            ((float *)z)[i] = lat[1] * lon[1];
        }
    }
    for (int i = 0; i < CORNER_VECTORS; i++) {
        const lanes n = lane_numbers(i * LANES);
        const rays r = c->lens.focal
                           ? flat_rays(t, to_floats(n % (TILE + 1)), to_floats(n / (TILE + 1)))
                           : (rays){x[i], y[i], z[i]};
        const lanes hit = trace(t, &r);
        memcpy(found + i * LANES, &hit, sizeof hit);
    }
}

static void find_coverage(tile *t)
{
    int32_t corners[CORNER_VECTORS * LANES], differing = 0;
    trace_corners(t, corners);
    for (int i = 0; i < CORNERS; i++)
        differing |= corners[i] ^ corners[0];
    int last = corners[0];
    float *coverage = coverage_of(t, last);
    for (int i = 0; !differing && i < PIXELS; i++)
        coverage[i] = 1;
    for (int i = 0; differing && i < PIXELS; i++) {
        const int x = i % TILE, y = i / TILE;
        const int32_t *c = corners + y * (TILE + 1) + x;
        if ((c[0] ^ c[1]) | (c[0] ^ c[TILE + 1]) | (c[0] ^ c[TILE + 2])) {
            share_pixel(t, x, y);
            continue;
        }
        if (c[0] != last)
            coverage = coverage_of(t, last = c[0]);
        coverage[pixel_at(x, y)] = 1;
    }
}

// Bilinear samples that wait for their texels. Loading a tile's texels in one scalar loop lets the
// cache misses overlap, which gather instructions do not.
typedef struct taps {
    int count;
    lanes quads[MAX_QUEUED]; // At first, their indices.
    floats s[MAX_QUEUED], t[MAX_QUEUED], weight[MAX_QUEUED];
    int vector[MAX_QUEUED];
} taps;

// `x` and `y` are in texels of the largest level, and positive.
static inline void queue_tap(taps *q, const texture *tex, lanes level, floats x, floats y,
                             floats weight, int vector)
{
    const lanes bits = tex->bits - level, side = 1 << bits;
    const floats shrink = (floats)((127 - level) << 23);
    x = x * shrink - 0.5f;
    y = y * shrink - 0.5f;
    const lanes column = to_lanes(x), row = to_lanes(y);
    const int i = q->count++;
    q->quads[i] = QUAD_INDEX(column & (side - 1), row & (side - 1), bits, side);
    for (int lane = 0; lane < LANES; lane += 3) // Enough to touch most of the cache lines.
        __builtin_prefetch(tex->quads + ((const uint32_t *)&q->quads[i])[lane]);
    q->s[i] = x - to_floats(column);
    q->t[i] = y - to_floats(row);
    q->weight[i] = weight;
    q->vector[i] = vector;
}

static void add_taps(tile *t, taps *q, const texture *tex, const float gain[3])
{
    uint32_t *slots = (uint32_t *)q->quads;
    const volatile uint32_t *quads = tex->quads; // Not to be vectorised.
    const int count = q->count;
#pragma GCC unroll 8
    for (int i = 0; i < count * LANES; i++)
        slots[i] = quads[slots[i]];
    for (int i = 0; i < count; i++) {
        const lanes quad = q->quads[i];
        const floats a = to_floats(quad & 255), b = to_floats(quad >> 8 & 255);
        const floats c = to_floats(quad >> 16 & 255), d = to_floats((lanes)((words)quad >> 24));
        const floats top = a + (b - a) * q->s[i], bottom = c + (d - c) * q->s[i];
        const floats value = ((top + (bottom - top) * q->t[i]) * (1.0f / 128) - 1) * q->weight[i];
        for (int k = 0; k < 3; k++)
            t->colour[k][q->vector[i]] += gain[k] * value;
    }
}

// What a pixel covers of a facet, in metres: `taps` discs in a row.
typedef struct footprint {
    floats u, v, step_u, step_v, width, weight;
    int taps, vector;
} footprint;

// A pixel is taken to see a round cone, as through a lens, so it does not narrow at the poles.
static inline footprint footprint_of(const facet *f, const rays *r, floats distance, lanes seen,
                                     float pixel_angle)
{
    const floats slant = least(distance * f->plane, all(64)); // 1 / cosine
    footprint p = {.taps = 1};
    while (p.taps < MAX_TAPS && any_negative(seen & (slant > 1.5f * (float)p.taps)))
        p.taps++;
    const floats across = distance * pixel_angle, spacing = across * slant / (float)p.taps;
    p.width = most(across, spacing);
    // The ray's shadow on the facet is nearly a unit vector wherever there is more than one tap.
    p.step_u = along(f->sides[0], r) * spacing;
    p.step_v = along(f->sides[1], r) * spacing;
    const float back = (p.taps - 1) / 2.0f;
    p.u = along(f->right, r) * distance * f->size[0] - back * p.step_u;
    p.v = along(f->down, r) * distance * f->size[1] - back * p.step_v;
    return p;
}

static inline void queue_footprint(taps *q, const texture *tex, const float m[2][3], float density,
                                   const footprint *p)
{
    // A float's bits are its logarithm, near enough.
    const floats octave = to_floats((lanes)(p->width * density)) * 0x1p-23f - 127.2f;
    const floats lod = least(most(octave, all(0)), all(tex->bits - SMALLEST_LEVEL_BITS - 0.001f));
    const lanes level = to_lanes(lod);
    // Two levels are blended only in the middle third between them.
    const floats blend = least(most(3 * (lod - to_floats(level)) - 1, all(0)), all(1));
    const bool fine = any_negative(blend < 1), coarse = any_negative(blend > 0);
    const floats weight = p->weight * (1.0f / (float)p->taps);
    const float positive = 8192; // A whole number of textures.
    floats x = m[0][0] * p->u + m[0][1] * p->v + (m[0][2] + positive);
    floats y = m[1][0] * p->u + m[1][1] * p->v + (m[1][2] + positive);
    for (int i = 0; i < p->taps; i++) {
        if (fine)
            queue_tap(q, tex, level, x, y, weight * (1 - blend), p->vector);
        if (coarse)
            queue_tap(q, tex, level + 1, x, y, weight * blend, p->vector);
        x += m[0][0] * p->step_u + m[0][1] * p->step_v;
        y += m[1][0] * p->step_u + m[1][1] * p->step_v;
    }
}

static void add_layer(tile *t, const layer *l, const footprint *prints, int count)
{
    const texture *tex = &t->view->textures[l->texture];
    const float density = sqrtf(fabsf(l->map[0][0] * l->map[1][1] - l->map[0][1] * l->map[1][0]));
    taps queue;
    queue.count = 0;
    for (int i = 0; i < count; i++)
        queue_footprint(&queue, tex, l->map, density, &prints[i]);
    add_taps(t, &queue, tex, l->gain);
}

// Adds the facet's difference from the sky.
static void shade(tile *t, const facet *f, const floats *coverage)
{
    const material *m = &f->panel->material;
    const canvas *on = t->view->canvas;
    const float pixel_angle =
        on->lens.focal ? t->centres[0].z[0] / on->lens.focal : 2 * M_PI / on->width;
    footprint prints[VECTORS], *p = prints;
    for (int i = 0; i < VECTORS; i++) {
        const lanes seen = coverage[i] > 0;
        if (!any_negative(seen))
            continue;
        const rays *r = &t->centres[i];
        const floats distance = 1 / most(along(f->depth, r), all(1 / HORIZON));
        *p = footprint_of(f, r, distance, seen, pixel_angle);
        p->weight = coverage[i] * (1 - distance * distance * (float)(1 / (HORIZON * HORIZON)));
        p->vector = i;
        for (int c = 0; c < 3; c++)
            t->colour[c][i] += p->weight * (m->colour[c] - t->view->sky[c]);
        if (f->panel->moves)
            t->moving[i] += coverage[i];
        p++;
    }
    for (const layer *l = m->layers; l < m->layers + LAYERS; l++)
        if (l->gain[0] != 0)
            add_layer(t, l, prints, (int)(p - prints));
}

static void aim(tile *t)
{
    const canvas *c = t->view->canvas;
    floats lon[2][4][16 / LANES], lat[2][4][16 / LANES]; // For each column and row of blocks.
    for (int i = 0; i < 2 * 4 * 16; i++) {
        ((float *)lon)[i] = c->columns[2 * (t->x + (i >> 2 & 12) + (i & 3)) + 1][i >> 6];
        ((float *)lat)[i] = c->rows[2 * (t->y + (i >> 2 & 15)) + 1][i >> 6];
    }
    for (int i = 0; i < VECTORS; i++) {
        const int block = i * LANES / 16, x = block % 4, y = block / 4, part = i % (16 / LANES);
        t->centres[i] = (rays){lat[1][y][part] * lon[0][x][part], lat[0][y][part],
                               lat[1][y][part] * lon[1][x][part]};
        const lanes n = lane_numbers(i * LANES); // Undoes pixel_at().
        if (c->lens.focal)
            t->centres[i] = flat_rays(t, to_floats((n >> 2 & 12) | (n & 3)) + 0.5f,
                                      to_floats((n >> 4 & 12) | (n >> 2 & 3)) + 0.5f);
        t->moving[i] = all(0);
        for (int k = 0; k < 3; k++)
            t->colour[k][i] = all(t->view->sky[k]);
    }
}

static void store_tile(const tile *t)
{
    const canvas *c = t->view->canvas;
    uint8_t moving[PIXELS];
    for (int i = 0; i < VECTORS; i++)
        store_bytes(moving + i * LANES, (t->moving[i] > 0) & 1);
    for (int y = 0; y < TILE; y++) {
        for (int x = 0; x < TILE; x += 4) {
            const size_t at = (size_t)(t->y + y) * c->stride + t->x + x;
            memcpy(c->planes[0] + at, (const float *)t->colour[0] + pixel_at(x, y), 16);
            memcpy(c->moving + at, moving + pixel_at(x, y), 4);
        }
    }
    for (int k = 1; k < 3; k++) {
        for (int y = 0; y < TILE; y += 2) {
            float *row = c->planes[k] + (size_t)(t->y + y) / 2 * (c->stride / 2) + t->x / 2;
            for (int x = 0; x < TILE; x += 2) {
                const float *p = (const float *)t->colour[k] + pixel_at(x, y);
                row[x / 2] = (p[0] + p[1] + p[4] + p[5]) / 4;
            }
        }
    }
}

static void draw_tile(const view *v, int x, int y, const facet *const *facets, int count)
{
    tile t; // Too large to zero.
    t.view = v;
    t.facets = facets;
    t.x = x;
    t.y = y;
    t.count = count;
    t.shown = 0;
    aim(&t);
    find_coverage(&t);
    for (int i = 0; i < t.shown; i++)
        if (t.shown_facet[i] != SKY)
            shade(&t, facets[t.shown_facet[i]], t.coverage[i]);
    store_tile(&t);
}

// The share of each neighbour that the lens mixes in.
#define SOFTNESS 0.08f

static inline floats load_floats(const float *from)
{
    floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

// The weight of a pixel at this offset in a box of this width.
static float smear_weight(int offset, double width)
{
    return CLAMP(width / 2 + 0.5 - abs(offset), 0, 1) / width;
}

// Nearly normal, with a deviation of 1.
static inline floats grain(words *state)
{
    words s = *state;
    s ^= s << 13;
    s ^= s >> 17;
    *state = s ^= s << 5;
    const lanes sum = (lanes)((s & 255) + (s >> 8 & 255) + (s >> 16 & 255) + (s >> 24));
    return to_floats(sum - 510) * (1 / 147.8f);
}

static void develop(const canvas *c, int plane, const camera_faults *faults, gn_image *to)
{
    const int width = to->width, stride = plane ? c->stride / 2 : c->stride;
    const double smear = MAX(plane ? faults->smear / 2 : faults->smear, 1 + 2.4 * SOFTNESS);
    const int reach = (int)(smear / 2 + 0.5);
    const float noise = plane ? faults->noise / 2 : faults->noise, zero = plane ? 128.5f : 0.5f;
    g_autofree float *weights = g_new(float, 2 * reach + 1);
    for (int i = -reach; i <= reach; i++)
        weights[i + reach] = smear_weight(i, smear) * faults->gain;
    g_autofree float *line = g_new0(float, width + 2 * reach + LANES);
    g_autofree uint8_t *bytes = g_malloc(width + LANES);
    dice d = dice_for(faults->seed, "grain", plane);
    words state;
    for (int i = 0; i < LANES; i++)
        state[i] = roll(&d) | 1;
    for (int y = 0; y < to->height; y++) {
        const float *row = c->planes[plane] + (size_t)y * stride;
        const float *above = y ? row - stride : row,
                    *below = y + 1 < to->height ? row + stride : row;
        for (int x = 0; x < width; x++)
            line[reach + x] = row[x] + SOFTNESS * (above[x] + below[x] - 2 * row[x]);
        for (int i = 0; i < reach; i++) {
            line[i] = line[c->lens.focal ? reach : width + i];
            line[reach + width + i] = line[reach + (c->lens.focal ? width - 1 : i)];
        }
        for (int x = 0; x < width; x += LANES) {
            floats sum = zero + noise * grain(&state);
            for (int i = 0; i <= 2 * reach; i++)
                sum += weights[i] * load_floats(line + x + i);
            store_bytes(bytes + x, to_lanes(least(most(sum, all(0)), all(255))));
        }
        memcpy(gn_image_row(to, y), bytes, width);
    }
}

const walk_kernels GN_ISA_NAME(walk_pixels) = {.draw_tile = draw_tile, .develop = develop};
