#include "poses/flat/slants.h"

#include "base/memory.h"
#include "poses/flat/patches.h"

enum {
    SLANTS = 6,
    SIDE = 512, // Of a squeezed copy, whose longer side has so many pixels.
    CELLS = 24, // Along each side, of the map of where the picture has features.
};

#define SQUEEZE 2.0

// A symmetric map that keeps areas, from a copy's pixels about its middle to places in the picture.
typedef struct slant {
    gn_grid grid;
    double pixel; // In half diagonals.
    int width, height;
} slant;

static slant slant_at(const gn_pyramid *pyramid, double angle)
{
    const double mean = cosh(log(SQUEEZE) / 2), spread = sinh(log(SQUEEZE) / 2);
    const double xx = mean + spread * cos(2 * angle), yy = 2 * mean - xx,
                 xy = spread * sin(2 * angle);
    const double width = yy * pyramid->span[0] + fabs(xy) * pyramid->span[1],
                 height = xx * pyramid->span[1] + fabs(xy) * pyramid->span[0];
    const double pixel = MAX(width, height) / SIDE;
    return (slant){{.right = {xx * pixel, xy * pixel}, .down = {xy * pixel, yy * pixel}},
                   pixel,
                   (int)ceil(width / pixel / GN_PATCH_SIDE) * GN_PATCH_SIDE,
                   (int)ceil(height / pixel)};
}

// The picture's mask is not at hand, but its features have kept out of it.
typedef struct coverage {
    const double *span;
    bool has[CELLS * CELLS + 1]; // The last is for what lies outside.
} coverage;

static int cell_at(const coverage *c, vec3 place)
{
    const double u = place.x / c->span[0] + 0.5, v = place.y / c->span[1] + 0.5;
    return u >= 0 && u < 1 && v >= 0 && v < 1 ? (int)(v * CELLS) * CELLS + (int)(u * CELLS)
                                              : CELLS * CELLS;
}

static coverage coverage_of(const gn_features *own, const gn_pyramid *pyramid)
{
    coverage c = {pyramid->span};
    memset(c.has, own->masked == 0, sizeof c.has);
    for (const gn_keypoint *k = own->keypoints; k < own->keypoints + own->count; k++)
        c.has[cell_at(&c, gn_flat_place(k))] = true;
    c.has[CELLS * CELLS] = false;
    return c;
}

static vec3 place_of(const slant *s, double x, double y)
{
    return add(scaled(s->grid.right, x), scaled(s->grid.down, y));
}

static void draw_mask(const coverage *c, const slant *s, const gn_image *mask)
{
    for (int row = 0; row < mask->height; row++)
        for (int i = 0; i < mask->width; i++)
            ((uint8_t *)gn_image_row(mask, row))[i] =
                c->has[cell_at(c, place_of(s, s->width * ((i + 0.5) / mask->width - 0.5),
                                           s->height * ((row + 0.5) / mask->height - 0.5)))];
}

static bool find_slanted(const gn_pyramid *pyramid, const coverage *c, const slant *s,
                         gn_bytes *features, gn_error *err)
{
    gn_ycbcr copy = {{{.width = s->width, .height = s->height, .channels = 1, .type = GN_U8}}};
    gn_image mask = {.width = SIDE / 4, .height = SIDE / 4, .channels = 1, .type = GN_U8};
    bool ok = gn_image_alloc(copy.planes, err) && gn_image_alloc(&mask, err);
    if (ok) {
        GN_ISA_PICK(gn_patcher, gn_isa_best())->draw(pyramid, &s->grid, copy.planes);
        draw_mask(c, s, &mask);
    }
    const gn_features_params params = {.picture = &copy, .mask = &mask, .flat = true};
    ok = ok && gn_features_find(&params, features, err);
    gn_image_free(copy.planes);
    gn_image_free(&mask);
    return ok;
}

static gn_keypoint straightened(const slant *s, gn_keypoint k)
{
    const double half = hypot(s->width, s->height) / 2;
    const vec3 p = scaled(gn_flat_place(&k), half);
    const vec3 ray = unit(add(place_of(s, p.x, p.y), (vec3){0, 0, 1}));
    memcpy(k.ray, (float[3]){(float)ray.x, (float)ray.y, (float)ray.z}, sizeof k.ray);
    k.size *= (float)(half * s->pixel);
    k.noise *= (float)(half * s->pixel * sqrt(SQUEEZE));
    return k;
}

// With the header and the first `kept` features of another.
static gn_features *extended(const gn_features *from, int kept, int count, gn_error *err)
{
    gn_features *to =
        gn_alloc(1, sizeof *to + count * (sizeof(gn_keypoint) + sizeof(gn_descriptor)), err);
    if (!to)
        return NULL;
    memcpy(to, from, sizeof *to + kept * sizeof(gn_keypoint));
    to->count = count;
    memcpy((void *)gn_descriptors(to), gn_descriptors(from), kept * sizeof(gn_descriptor));
    return to;
}

static void put(gn_features *to, int at, gn_keypoint k, const gn_descriptor *descriptor)
{
    to->keypoints[at] = k;
    *(gn_descriptor *)&gn_descriptors(to)[at] = *descriptor;
}

gn_features *gn_add_slanted(const gn_features *own, const gn_pyramid *pyramid, gn_error *err)
{
    const coverage c = coverage_of(own, pyramid);
    const int most = MIN(GN_COARSE_FEATURES, (GN_MAX_FEATURES - own->count) / SLANTS);
    gn_bytes found[SLANTS] = {0};
    slant slants[SLANTS];
    int counts[SLANTS], count = own->count;
    bool ok = true;
    for (int i = 0; ok && i < SLANTS; i++) {
        slants[i] = slant_at(pyramid, i * M_PI / SLANTS);
        if ((ok = find_slanted(pyramid, &c, &slants[i], &found[i], err)))
            count += counts[i] = MIN(((const gn_features *)found[i].data)->count, most);
    }
    gn_features *all = ok ? extended(own, own->count, count, err) : NULL;
    for (int i = 0, at = own->count; i < SLANTS; i++) {
        const gn_features *more = (const gn_features *)found[i].data;
        for (int k = 0; all && k < counts[i]; k++)
            put(all, at++, straightened(&slants[i], more->keypoints[k]), &gn_descriptors(more)[k]);
        gn_bytes_free(&found[i]);
    }
    return all;
}

gn_features *gn_adopt_slanted(const gn_features *all, int own, GArray *ties, gn_error *err)
{
    int count = own;
    for (unsigned i = ties->len; i-- > 0;) {
        if (GN_TIE(ties, i)->keypoint < all->keypoints + own)
            continue;
        if (count < MIN(own + GN_MAX_ADOPTED, GN_MAX_FEATURES))
            count++;
        else
            g_array_remove_index_fast(ties, i);
    }
    gn_features *kept = extended(all, own, count, err);
    for (unsigned i = 0; kept && i < ties->len; i++) {
        const gn_keypoint **k = &GN_TIE(ties, i)->keypoint;
        const int from = (int)(*k - all->keypoints), to = from < own ? from : --count;
        put(kept, to, **k, &gn_descriptors(all)[from]);
        *k = &kept->keypoints[to];
    }
    return kept;
}
