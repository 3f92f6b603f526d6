// Each pixel gets a score: for it speak gradients that agree from frame to frame, against it those
// that change. The outline is the cut that gains most for its length (Chan, Esedoglu and Nikolova
// 2006, solved as in Chambolle and Pock 2011), which also settles the areas without texture.
#include "capture/stages/masks/mount.h"

#include <math.h>

enum { W = GN_MOUNT_WIDTH, H = GN_MOUNT_HEIGHT, CHANNELS = 3, LEAST_PLACES = 4, AXES = 300 };

typedef float map[H][W];

#define FOR_PIXELS(x, y)                                                                           \
    for (int y = 0; y < H; y++)                                                                    \
        for (int x = 0; x < W; x++)

// Across and down, for each channel. Together they are shorter than 1, and near 1 on any clear
// edge.
typedef map gradients[CHANNELS][2];

// Sums over frames at one scale, and then their means.
typedef struct edges {
    gradients sum;
    map xx, xy, yy; // The products of two frames' gradients: the structure that lasts.
    map energy;     // A frame's with its own.
} edges;

typedef struct search {
    float area[H], sine[H], cos_lon[W], sin_lon[W]; // A row's area is its latitude's cosine.
    map colour[CHANNELS], scratch[3];
    gradients now, before;
    edges fine, coarse; // For what is fixed to the camera, and what sways by a few degrees.
    int places;
    map score, cost, inside, ahead, flow[2];
} search;

static float degrees_down(int y)
{
    return (y + 0.5F) * 180 / H - 90;
}

static float ramp(float value, float from, float to)
{
    return CLAMP((value - from) / (to - from), 0, 1);
}

// Things are carried below the camera. Above, the sky and the distance last just as well.
static float lowness(int y)
{
    return ramp(degrees_down(y), 10, 35);
}

// A box of the same angle in each direction. `to` may be `from`.
static void blur(search *s, map from, float radius, map to)
{
    float(*rows)[W] = s->scratch[0];
    for (int y = 0; y < H; y++) {
        const int reach = MIN((int)(radius / s->area[y]), W / 4);
        double sum = 0;
        for (int x = -reach; x < reach; x++)
            sum += from[y][x & (W - 1)];
        for (int x = 0; x < W; x++) {
            sum += from[y][(x + reach) & (W - 1)];
            rows[y][x] = (float)sum / (2 * reach + 1);
            sum -= from[y][(x - reach) & (W - 1)];
        }
    }
    const int reach = (int)radius;
    memset(to, 0, sizeof(map));
    for (int y = 0; y < H; y++)
        for (int row = y - reach; row <= y + reach; row++)
            for (int x = 0; x < W; x++)
                to[y][x] += rows[CLAMP(row, 0, H - 1)][x] / (2 * reach + 1);
}

// Box means. Of a large plane, a few rows for each are enough.
static void shrink(const gn_image *from, const gn_image *to)
{
    g_autofree int *sums = g_new(int, from->width);
    const int width = from->width, step = MAX(from->height / (6 * H), 1);
    for (int y = 0; y < H; y++) {
        const int top = y * from->height / H, bottom = MAX((y + 1) * from->height / H, top + 1);
        int rows = 0;
        memset(sums, 0, width * sizeof *sums);
        for (int row = top; row < bottom; row += step, rows++) {
            const uint8_t *restrict pixels = gn_image_row(from, row);
            for (int x = 0; x < width; x++)
                sums[x] += pixels[x];
        }
        for (int x = 0; x < W; x++) {
            const int left = x * width / W, columns = MAX((x + 1) * width / W - left, 1);
            int sum = rows * columns / 2;
            for (int i = 0; i < columns; i++)
                sum += sums[left + i];
            ((uint8_t *)gn_image_row(to, y))[x] = sum / MAX(rows * columns, 1);
        }
    }
}

bool gn_mount_picture(const gn_machine *machine, const gn_planes *panorama, gn_image *picture,
                      gn_error *err)
{
    const gn_image *size = panorama->planes;
    g_auto(gn_planes) small = {0};
    *picture = (gn_image){0};
    if (size->width < W || abs(size->width - 2 * size->height) > size->width / 32)
        return true;
    if (!gn_planes_alloc(&small, panorama->space, W, H, 0, 0, err))
        return false;
    for (int i = 0; i < gn_plane_count(panorama); i++)
        shrink(&panorama->planes[i], &small.planes[i]);
    return gn_planes_interleave(machine, &small, picture, err);
}

// The root of luma gives edges in shadow their due.
static void read_colours(search *s, const gn_image *picture)
{
    FOR_PIXELS (x, y) {
        const uint8_t *rgb = (const uint8_t *)gn_image_row(picture, y) + (size_t)3 * x;
        const float luma = 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
        s->colour[0][y][x] = 22 * sqrtf(luma + 4);
        s->colour[1][y][x] = 1.43F * (rgb[0] - luma);
        s->colour[2][y][x] = 1.13F * (rgb[2] - luma);
    }
}

// Differences well under `noise` count for nothing.
static void differentiate(search *s, float radius, float noise)
{
    float(*smooth)[W] = s->scratch[1], (*length)[W] = s->scratch[2];
    const int down = MAX((int)radius, 1);
    memset(length, 0, sizeof(map));
    for (int c = 0; c < CHANNELS; c++) {
        blur(s, s->colour[c], radius, smooth);
        for (int y = 0; y < H; y++) {
            const int across = MIN((int)lroundf(down / s->area[y]), W / 8);
            const float *above = smooth[MAX(y - down, 0)], *below = smooth[MIN(y + down, H - 1)];
            for (int x = 0; x < W; x++) {
                const float dx = s->now[c][0][y][x] =
                    smooth[y][(x + across) & (W - 1)] - smooth[y][(x - across) & (W - 1)];
                const float dy = s->now[c][1][y][x] = below[x] - above[x];
                length[y][x] += dx * dx + dy * dy;
            }
        }
    }
    FOR_PIXELS (x, y)
        length[y][x] = 1 / sqrtf(length[y][x] + noise * noise);
    for (int i = 0; i < 2 * CHANNELS; i++)
        FOR_PIXELS (x, y)
            s->now[i / 2][i % 2][y][x] *= length[y][x];
}

// Whether most edges between these angles are not where they were.
static bool has_changed(const search *s, float from, float to)
{
    float same = 0, all = 0;
    for (int y = (int)((from + 90) * H / 180); y < (int)((to + 90) * H / 180); y++) {
        for (int i = 0; i < 2 * CHANNELS; i++) {
            for (int x = 0; x < W; x++) {
                const float now = s->now[i / 2][i % 2][y][x],
                            before = s->before[i / 2][i % 2][y][x];
                same += s->area[y] * now * before;
                all += s->area[y] * (now * now + before * before) / 2;
            }
        }
    }
    return same < all / 2;
}

static void accumulate(edges *e, gradients now)
{
    for (int c = 0; c < CHANNELS; c++) {
        FOR_PIXELS (x, y) {
            const float dx = now[c][0][y][x], dy = now[c][1][y][x];
            const float sum_x = e->sum[c][0][y][x], sum_y = e->sum[c][1][y][x];
            e->xx[y][x] += dx * sum_x;
            e->xy[y][x] += (dx * sum_y + dy * sum_x) / 2;
            e->yy[y][x] += dy * sum_y;
            e->energy[y][x] += dx * dx + dy * dy;
            e->sum[c][0][y][x] = sum_x + dx;
            e->sum[c][1][y][x] = sum_y + dy;
        }
    }
}

// A frame from the same place as the last says nothing. On an open plain only the ground changes,
// and from a car's roof only what is higher.
static void add_frame(search *s, const gn_image *picture)
{
    read_colours(s, picture);
    differentiate(s, 0.7F, 5);
    if (s->places && !has_changed(s, -90, 10) && !has_changed(s, 10, 35))
        return;
    s->places++;
    memcpy(s->before, s->now, sizeof s->now);
    accumulate(&s->fine, s->now);
    differentiate(s, 2, 8);
    accumulate(&s->coarse, s->now);
}

static void average(edges *e, int frames)
{
    const float pairs = frames * (frames - 1) / 2.0F;
    FOR_PIXELS (x, y) {
        e->xx[y][x] /= pairs;
        e->xy[y][x] /= pairs;
        e->yy[y][x] /= pairs;
        e->energy[y][x] /= frames;
    }
}

static float lasting(const edges *e, int x, int y)
{
    return e->xx[y][x] + e->yy[y][x];
}

static float changing(const edges *e, int x, int y)
{
    return MAX(e->energy[y][x] - lasting(e, x, y) - 0.02F, 0);
}

typedef struct axis {
    float x, y, z;
} axis;

// The part of the lasting structure that travel along an axis would have moved. Kerbs and the
// corners of a corridor slide along themselves, and have none.
static float lasting_across(const search *s, const edges *e, int x, int y, axis a)
{
    const float u = a.x * s->cos_lon[x] - a.z * s->sin_lon[x];
    const float v = a.y * s->area[y] - s->sine[y] * (a.x * s->sin_lon[x] + a.z * s->cos_lon[x]);
    return (e->xx[y][x] * u * u + 2 * e->xy[y][x] * u * v + e->yy[y][x] * v * v) /
           (u * u + v * v + 0.05F);
}

// Of axes on a Fibonacci spiral, the one that explains the most lasting edges.
static axis find_travel(const search *s)
{
    axis axes[AXES];
    float votes[AXES] = {0};
    for (int i = 0; i < AXES; i++) {
        const float z = (i + 0.5F) / AXES, radius = sqrtf(1 - z * z), turn = 2.39996F * (i + 0.5F);
        axes[i] = (axis){radius * cosf(turn), radius * sinf(turn), z};
    }
    for (int y = H / 6; y < H - H / 6; y += 2) {
        for (int x = 0; x < W; x += 2) {
            const float strength = lasting(&s->coarse, x, y);
            for (int i = 0; strength > 0.3F && i < AXES; i++)
                if (lasting_across(s, &s->coarse, x, y, axes[i]) < 0.03F * strength)
                    votes[i] += s->area[y] * strength;
        }
    }
    int best = 0;
    for (int i = 1; i < AXES; i++)
        best = votes[i] > votes[best] ? i : best;
    return axes[best];
}

// 0 within `radius` of a sharp lasting edge, whose place the coarse scale would only smear.
static void find_slack(search *s, float radius, map slack)
{
    FOR_PIXELS (x, y)
        slack[y][x] = MAX(lasting(&s->fine, x, y) - 0.15F, 0);
    blur(s, slack, radius, slack);
    FOR_PIXELS (x, y)
        slack[y][x] = ramp(slack[y][x], 0.125F, 0);
}

// The share of the coarse structure that lasts where nothing is carried. It is high if the camera
// hardly moved, went round a pillar, or took its frames in step with a row of doors.
static float lasting_by_chance(const search *s, axis travel)
{
    float lasts = 0, all = 0;
    for (int y = H / 4; y < H * 5 / 9; y++) {
        for (int x = 0; x < W; x++) {
            lasts += 2 * lasting_across(s, &s->coarse, x, y, travel);
            all += s->coarse.energy[y][x];
        }
    }
    return lasts > 0 ? lasts / all : 0;
}

// The weights were fitted on generated walks. Few frames agree by chance more often.
static void score_pixels(search *s, float sway)
{
    float(*loose)[W] = s->scratch[1], (*slack)[W] = s->scratch[2];
    const axis travel = find_travel(s);
    const float doubt = 0.14F + 4.1F / (s->places * (s->places - 1)) +
                        3 * MAX(lasting_by_chance(s, travel) - 0.03F, 0);
    FOR_PIXELS (x, y)
        loose[y][x] =
            2 * lasting_across(s, &s->coarse, x, y, travel) - doubt * changing(&s->coarse, x, y);
    blur(s, loose, 1, loose);
    find_slack(s, 3, slack);
    FOR_PIXELS (x, y) {
        const float rigid =
            2 * lasting_across(s, &s->fine, x, y, travel) - 0.6F * changing(&s->fine, x, y);
        const float share = sway * lowness(y) * slack[y][x];
        s->score[y][x] =
            (1 - share) * rigid + share * 2.2F * loose[y][x] - 0.35F * (1 - lowness(y));
        s->cost[y][x] = 0.2F + 0.5F * expf(-4 * MAX(lasting(&s->fine, x, y), 0));
    }
}

static float within(float value, float least, float most)
{
    value = value > least ? value : least;
    return value < most ? value : most;
}

// Moves `inside` towards the best cut. The last row has no flow down, and stands above the first.
static void cut(search *s, int rounds)
{
    float(*across)[W] = s->flow[0], (*down)[W] = s->flow[1], beside[W];
    while (rounds--) {
        for (int y = 0; y < H; y++) {
            const float *here = s->ahead[y], *below = s->ahead[MIN(y + 1, H - 1)];
            const float *from_above = down[(y + H - 1) % H], area = s->area[y];
            memcpy(beside, here + 1, (W - 1) * sizeof *here);
            beside[W - 1] = here[0];
            for (int x = 0; x < W; x++) {
                const float cost = s->cost[y][x];
                across[y][x] = within(across[y][x] + (beside[x] - here[x]) / 2, -cost, cost);
                down[y][x] =
                    within(down[y][x] + (below[x] - here[x]) / 2, -cost * area, cost * area);
            }
            memcpy(beside + 1, across[y], (W - 1) * sizeof *here);
            beside[0] = across[y][W - 1];
            for (int x = 0; x < W; x++) {
                const float pull =
                    s->score[y][x] * area + across[y][x] - beside[x] + down[y][x] - from_above[x];
                const float next = within(s->inside[y][x] + pull / 4, 0, 1);
                s->ahead[y][x] = 2 * next - s->inside[y][x];
                s->inside[y][x] = next;
            }
        }
    }
}

// What has been found must be held from below, and what sways has more around it.
static void favour_surroundings(search *s)
{
    float(*near)[W] = s->scratch[1], (*slack)[W] = s->scratch[2];
    bool covered[W] = {0};
    int columns = 0;
    FOR_PIXELS (x, y) {
        const bool found = degrees_down(y) > 25 && s->inside[y][x] > 0.5F;
        near[y][x] = found;
        columns += found && !covered[x];
        covered[x] |= found;
        s->score[y][x] += 0.25F * lowness(y) * covered[x];
    }
    blur(s, near, 7, near);
    find_slack(s, 5, slack);
    const float anywhere = 0.1F * ramp(columns, 0, W / 4.0F);
    FOR_PIXELS (x, y)
        s->score[y][x] += lowness(y) * (anywhere + 0.2F * slack[y][x] * ramp(near[y][x], 0, 0.25F));
}

// `sway` is the coarse scale's weight. Returns the share of the sphere that is taken although its
// detail changes.
static float outline(search *s, float sway)
{
    memset(s->inside, 0, sizeof s->inside);
    memset(s->ahead, 0, sizeof s->ahead);
    memset(s->flow, 0, sizeof s->flow);
    score_pixels(s, sway);
    cut(s, 80);
    favour_surroundings(s);
    cut(s, 150);
    float loose = 0, all = 0;
    FOR_PIXELS (x, y) {
        all += s->area[y];
        loose +=
            s->inside[y][x] > 0.5F && changing(&s->fine, x, y) > 2 * lasting(&s->fine, x, y) + 0.05F
                ? s->area[y]
                : 0;
    }
    return loose / all;
}

// Excludes the parts that reach 45° down. The others are the distance, or chance.
static void keep_held(const search *s, uint8_t mask[H][W])
{
    g_autofree int *stack = g_new(int, W *H);
    int depth = 0;
    FOR_PIXELS (x, y) {
        mask[y][x] = y >= H * 3 / 4 && s->inside[y][x] > 0.5F ? GN_EXCLUDED : GN_KEPT;
        if (mask[y][x] == GN_EXCLUDED)
            stack[depth++] = y * W + x;
    }
    while (depth) {
        const int at = stack[--depth];
        for (int i = 0; i < 4; i++) {
            const int x = (at + (i == 0) - (i == 1)) & (W - 1);
            const int y = CLAMP(at / W + (i == 2) - (i == 3), 0, H - 1);
            if (mask[y][x] == GN_KEPT && s->inside[y][x] > 0.5F) {
                mask[y][x] = GN_EXCLUDED;
                stack[depth++] = y * W + x;
            }
        }
    }
}

gn_region gn_mount_find(const gn_image *pictures, int count)
{
    g_autofree search *s = g_new0(search, 1);
    FOR_PIXELS (x, y) {
        if (!x)
            sincosf(degrees_down(y) * (float)M_PI / 180, &s->sine[y], &s->area[y]);
        if (!y)
            sincosf(((x + 0.5F) / W - 0.5F) * 2 * (float)M_PI, &s->sin_lon[x], &s->cos_lon[x]);
    }
    for (int i = 0; i < count; i++)
        if (pictures[i].data)
            add_frame(s, &pictures[i]);
    if (s->places >= LEAST_PLACES) {
        average(&s->fine, s->places);
        average(&s->coarse, s->places);
        if (outline(s, 0.87F) >
            0.09F) // More than a person: tiles that passed in step, or the like.
            outline(s, 0);
    }
    uint8_t pixels[H][W];
    const gn_image mask = {W, H, 1, GN_U8, W, pixels};
    keep_held(s, pixels);
    for (int y = H * 9 / 10; y < H; y++) // Nothing gets past the camera's own body.
        for (int x = 0; x < W; x++)
            pixels[y][x] &= pixels[y - 1][x];
    gn_mask_fill_holes(&mask, 0.1);
    return gn_region_of(&mask, true);
}
