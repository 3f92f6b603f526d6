// In a section across the path, the true surfaces touch each other and hold the distinct features.
// A shell touches none of them, and lies behind those beside it.
#include "poses/shells.h"

#include "poses/course.h"

enum {
    SECTORS = 128, // Around the path.
    RINGS = 64,    // Each is RING_RATIO times as far from it as the last.
    CELLS = SECTORS * RINGS,
    KEYS = 11,  // Key frames whose points make a section.
    BESIDE = 5, // In sectors.
    BEHIND = 2, // In rings.
    SOLID = 3,  // Points in a cell that joins its neighbours.
};

#define RING_RATIO 1.13

typedef struct tally {
    int points, distinct;
} tally;

typedef struct surface {
    tally tally;
    int behind, level; // Its points that lie behind the true ones beside them, and that do not.
} surface;

typedef struct section {
    vec3 origin, x, y; // The axes are 1 / depth long.
    tally cells[CELLS];
    surface *surface_of[CELLS], surfaces[CELLS];
    double richest;     // The largest share of distinct points that a surface has.
    int reach[SECTORS]; // The farthest ring of the true surfaces, or 0.
} section;

static bool is_distinct(const gn_map *map, const gn_map_point *point)
{
    int votes = 0;
    for (const gn_ref *ref = point->refs; ref < point->refs + point->count; ref++) {
        const bool *distinct = map->frames[gn_frame_of(*ref)].distinct;
        votes += !distinct ? 0 : distinct[gn_feature_of(*ref)] ? 1 : -1;
    }
    return votes > 0;
}

static int cell_of(const section *s, vec3 position)
{
    const double x = dot(sub(position, s->origin), s->x), y = dot(sub(position, s->origin), s->y);
    const double ring = RINGS / 2.0 + log(x * x + y * y) / (2 * log(RING_RATIO));
    return (int)((atan2(y, x) / (2 * M_PI) + 1) * SECTORS) % SECTORS * RINGS +
           (int)CLAMP(ring, 0, RINGS - 1);
}

static void add_to(tally *t, tally more)
{
    *t = (tally){t->points + more.points, t->distinct + more.distinct};
}

static void count_points(const gn_map *map, const int *keys, int count, section *s)
{
    for (int k = 0; k < count; k++)
        for (int i = 0; i < map->frames[keys[k]].view.features->count; i++) {
            const gn_map_point *point = gn_map_point_of(map, keys[k], i);
            if (point && !gn_is_seen_by(point, keys, k))
                add_to(&s->cells[cell_of(s, point->position)], (tally){1, is_distinct(map, point)});
        }
}

static int beside(int sector, int step)
{
    return (sector + step + SECTORS) % SECTORS;
}

static void flood(section *s, int seed)
{
    int stack[CELLS], count = 0;
    surface *grown = s->surface_of[stack[count++] = seed] = &s->surfaces[seed];
    while (count) {
        const int cell = stack[--count];
        add_to(&grown->tally, s->cells[cell]);
        for (int i = 0; i < 9 && s->cells[cell].points >= SOLID; i++) {
            const int next = beside(cell / RINGS, i / 3 - 1) * RINGS +
                             CLAMP(cell % RINGS + i % 3 - 1, 0, RINGS - 1);
            if (s->cells[next].points && !s->surface_of[next])
                s->surface_of[stack[count++] = next] = grown;
        }
    }
    s->richest = MAX(s->richest, grown->tally.distinct / (grown->tally.points + 200.0));
}

// Some features are taken for distinct by mistake.
static bool is_true(const section *s, const surface *f)
{
    return f->tally.distinct >= MAX(8, 0.15 * s->richest * f->tally.points);
}

static void find_surfaces(section *s)
{
    for (int least = SOLID; least > 0; least -= SOLID - 1)
        for (int i = 0; i < CELLS; i++)
            if (s->cells[i].points >= least && !s->surface_of[i])
                flood(s, i);
    for (int i = 0; i < CELLS; i++)
        if (s->cells[i].points >= SOLID && is_true(s, s->surface_of[i]))
            s->reach[i / RINGS] = i % RINGS;
}

// The ring where the true surfaces beside a sector end, or 0. A wide gap between them is seen
// aslant at its sides, like the floor of a street, so the straight line across it counts.
static double limit_at(const section *s, int sector)
{
    int left = 0, right = 0, farthest = 0;
    for (int step = -BESIDE; step <= BESIDE; step++)
        farthest = MAX(farthest, s->reach[beside(sector, step)]);
    while (farthest && !s->reach[beside(sector, -left)])
        left++;
    while (farthest && !s->reach[beside(sector, right)])
        right++;
    const double a = left * 2 * M_PI / SECTORS, b = right * 2 * M_PI / SECTORS;
    if (a + b < 120 * GN_DEGREE || a + b > 170 * GN_DEGREE)
        return farthest;
    const double nearness = sin(b) / pow(RING_RATIO, s->reach[beside(sector, -left)]) +
                            sin(a) / pow(RING_RATIO, s->reach[beside(sector, right)]);
    return log(sin(a + b) / nearness) / log(RING_RATIO);
}

// Gives each sector the ring of its nearest shell, or RINGS.
static void find_shells(section *s, int shells[SECTORS])
{
    for (int sector = 0; sector < SECTORS; sector++) {
        const double limit = limit_at(s, sector);
        for (int i = sector * RINGS; limit && i < (sector + 1) * RINGS; i++) {
            surface *f = s->surface_of[i];
            if (f)
                *(i % RINGS > limit + BEHIND ? &f->behind : &f->level) += s->cells[i].points;
        }
        shells[sector] = RINGS;
    }
    for (int i = CELLS - 1; i >= 0; i--) {
        const surface *f = s->surface_of[i];
        if (f && !is_true(s, f) && f->behind > f->level)
            shells[i / RINGS] = i % RINGS;
    }
}

static void list_ghosts(const gn_map *map, int frame, GPtrArray *ghosts)
{
    int keys[KEYS], shells[SECTORS], repeating = 0;
    const int count = gn_map_keys_around(map, frame, keys, KEYS);
    for (int k = 0; k < count; k++)
        repeating += map->frames[keys[k]].distinct != NULL;
    if (count < 2 || !repeating || gn_is_short_step(map, frame, keys[1]))
        return;
    const gn_map_frame *f = &map->frames[frame];
    g_autofree section *s = g_new0(section, 1);
    s->origin = f->view.camera.position;
    const vec3 along = unit(sub(map->frames[keys[count - 1]].view.camera.position, s->origin));
    s->x = scaled(perpendicular(along), 1 / f->depth);
    s->y = cross(along, s->x);
    count_points(map, keys, count, s);
    find_surfaces(s);
    find_shells(s, shells);
    for (int i = 0; i < f->view.features->count; i++) {
        gn_map_point *point = gn_map_point_of(map, frame, i);
        if (!point || is_distinct(map, point))
            continue;
        const int cell = cell_of(s, point->position);
        if (cell % RINGS >= shells[cell / RINGS] && !is_true(s, s->surface_of[cell]))
            g_ptr_array_add(ghosts, point);
    }
}

void gn_delete_shells(gn_map *map, int model)
{
    g_autoptr(GPtrArray) ghosts = g_ptr_array_new();
    for (int i = 0; i < map->frame_count; i++)
        if (gn_is_key_of(map, i, model))
            list_ghosts(map, i, ghosts);
    for (unsigned i = 0; i < ghosts->len; i++)
        gn_map_delete(map, ghosts->pdata[i]);
}
