#include "place.h"

#define INDOOR_TEXEL  0.005
#define OUTDOOR_TEXEL 0.011

typedef struct site {
    const plan *plan;
    const route *route;
    GArray *panels;
    GHashTable *open; // The squares that have a floor.
    GArray *squares;  // The same in order, the route's first.
    dice dice;
    double side, ceiling;
    material floor, roof, wall, door, window, lamp, metal, furniture; // What the place shares.
} site;

static const square steps[4] = {{0, 1}, {1, 0}, {0, -1}, {-1, 0}};

static void *key_of(square s)
{
    return GSIZE_TO_POINTER((uint64_t)(uint32_t)s.x << 32 | (uint32_t)(s.z + s.x * 40503));
}

static square next_to(square s, int direction)
{
    return (square){s.x + steps[direction].x, s.z + steps[direction].z};
}

static void open_square(site *s, square at)
{
    if (g_hash_table_add(s->open, key_of(at)))
        g_array_append_val(s->squares, at);
}

// The route, and rooms or side streets off it.
static void open_squares(site *s)
{
    static const double openings[] = {
        [PLACE_CORRIDOR] = 0.05, [PLACE_OFFICE] = 0.4, [PLACE_STREET] = 0.08, [PLACE_ROOM] = 0};
    const GArray *way = s->route->squares;
    for (size_t i = 0; i < way->len; i++)
        open_square(s, g_array_index(way, square, i));
    for (size_t i = 0; i < 4 * way->len; i++)
        if (chance(&s->dice, openings[s->plan->place]))
            open_square(s, next_to(g_array_index(way, square, i / 4), i % 4));
    if (s->plan->place == PLACE_ROOM)
        open_square(s, (square){1, 1});
}

static bool repeats(const site *s)
{
    return s->plan->surfaces == SURFACES_REPEATING;
}

// One more thing of a kind: exactly alike where surfaces repeat.
static material another(site *s, const material *m)
{
    return repeats(s) ? *m : material_shifted(&s->dice, *m);
}

static material unique(site *s, double contrast, double texel)
{
    const texture_kind kind = chance(&s->dice, 0.6) ? TEXTURE_PATCHES : TEXTURE_BLOTS;
    material m = material_natural(&s->dice, kind, between(&s->dice, 70, 160), contrast, texel);
    m.colour[1] *= 2;
    m.colour[2] *= 2;
    return m;
}

// A door or a window, with stains or reflections of its own unless surfaces repeat.
static material framed(site *s, const material *m)
{
    material own = *m;
    if (!repeats(s))
        own.layers[1] = unique(s, 0.5, 0.006).layers[1];
    return own;
}

static void choose_materials(site *s)
{
    dice *d = &s->dice;
    const bool street = s->plan->place == PLACE_STREET, bare = s->plan->surfaces == SURFACES_BARE;
    const double texel = street ? OUTDOOR_TEXEL : INDOOR_TEXEL;
    const double tile = s->side / round(s->side / 1.2);
    s->floor = repeats(s) ? material_pattern(d, TEXTURE_TILE, 115, tile, tile)
                          : material_natural(d, TEXTURE_BLOTS, 105, bare ? 0.2 : 0.5, texel * 0.7);
    s->roof = material_natural(d, TEXTURE_BLOTS, 215, bare ? 0.01 : 0.07, texel);
    const double stains = bare                            ? 0.015
                          : !repeats(s)                   ? 0.3
                          : s->plan->place == PLACE_CELLS ? 0.3
                                                          : 0.05;
    s->wall = material_natural(d, TEXTURE_BLOTS, 175, stains, texel);
    s->door = material_pattern(d, TEXTURE_FRAME, 95, 0.9, 2.05);
    s->window = material_pattern(d, TEXTURE_FRAME, 70, 1.2, 1.6);
    s->lamp = material_pattern(d, TEXTURE_FRAME, 245, 0.6, 0.6);
    s->metal = material_natural(d, TEXTURE_BLOTS, 60, 0.3, texel);
    s->furniture = unique(s, 0.4, texel);
}

// The frame of a wall has its origin at the left end of its foot, and z leads into the wall.
static void hang(site *s, const axes *wall, vec top_left, double width, double height, material m)
{
    add_panel(s->panels, wall, top_left, (vec){width, 0, 0}, (vec){0, height, 0}, &m);
}

// A box on the floor, by the middle of its foot.
static void stand(site *s, axes at, vec size, material m)
{
    add_box(s->panels, &at, (vec){-size.x / 2, -size.y, -size.z / 2},
            (vec){size.x / 2, 0, size.z / 2}, &m);
}

static vec any_size(site *s, vec low, vec high)
{
    const double x = between(&s->dice, low.x, high.x), y = between(&s->dice, low.y, high.y);
    return (vec){x, y, between(&s->dice, low.z, high.z)};
}

static axes askew(site *s, axes f, double most)
{
    return turned(f, (vec){0, 1, 0}, between(&s->dice, -most, most));
}

static void hang_poster(site *s, const axes *wall, double from, double to)
{
    const vec size = any_size(s, (vec){0.4 * (to - from), 0.4, 1.9}, (vec){to - from, 1.1, 2.3});
    const vec corner = {between(&s->dice, from, to - size.x), -size.z, -0.02};
    hang(s, wall, corner, size.x, size.y, unique(s, 0.9, 0.003));
}

static void build_wall(site *s, const axes *wall)
{
    const double things = s->plan->surfaces == SURFACES_NATURAL ? 1 : 0.5;
    hang(s, wall, (vec){0, -s->ceiling, 0}, s->side, s->ceiling, another(s, &s->wall));
    hang(s, wall, (vec){0, -0.1, -0.012}, s->side, 0.1, another(s, &s->metal));
    if (repeats(s) || chance(&s->dice, 0.4))
        hang(s, wall, (vec){0.15, -2.05, -0.025}, 0.9, 2.05, framed(s, &s->door));
    else if (chance(&s->dice, 0.6 * things))
        hang_poster(s, wall, 0.1, 1.1);
    if (chance(&s->dice, 0.8 * things))
        hang_poster(s, wall, 1.2, s->side - 0.1);
    if (chance(&s->dice, 0.5 * things)) {
        const vec size = any_size(s, (vec){0.3, 0.4, 0.25}, (vec){0.8, 1.9, 0.4});
        const vec foot = {between(&s->dice, 1.4, s->side - 0.4), 0, -0.05 - size.z / 2};
        const axes at = askew(s, moved(*wall, foot), 0.15);
        stand(s, at, size, unique(s, 0.5, INDOOR_TEXEL));
    }
}

// A barred recess between two piers.
static void build_cell(site *s, const axes *wall)
{
    const double pier = 0.3 * s->side, gap = s->side - 2 * pier, depth = pier - 0.02, top = 2.1;
    const material paint = another(s, &s->wall), metal = another(s, &s->metal);
    add_box(s->panels, wall, (vec){0.002, -s->ceiling, 0}, (vec){pier, 0, depth}, &paint);
    material other = paint;
    other.layers[0].map[0][2] += 700;
    other.layers[1].map[1][2] += 700;
    add_box(s->panels, wall, (vec){pier + gap, -s->ceiling, 0}, (vec){s->side - 0.002, 0, depth},
            &other);
    add_box(s->panels, wall, (vec){pier, -s->ceiling, 0}, (vec){pier + gap, -top, depth}, &other);
    hang(s, wall, (vec){-0.01, -s->ceiling, 0.01}, 0.02, s->ceiling, paint);
    hang(s, wall, (vec){pier, -top, depth}, gap, top, another(s, &s->furniture));
    add_panel(s->panels, wall, (vec){pier, 0, depth}, (vec){gap, 0, 0}, (vec){0, 0, -depth},
              &metal);
    for (int i = 1; i < 5; i++)
        stand(s, moved(*wall, (vec){pier + gap * i / 5, 0, 0.08}), (vec){0.04, top, 0.04}, metal);
    add_box(s->panels, wall, (vec){pier, -1.1, 0.05}, (vec){pier + gap, -1, 0.11}, &metal);
    if (chance(&s->dice, 0.25))
        hang_poster(s, wall, 0.05, pier - 0.05);
}

static void build_house(site *s, const axes *wall, double from, double to)
{
    dice *d = &s->dice;
    const int storeys = 2 + one_of(d, 4), bays = MAX(1, (int)((to - from) / 2.4));
    const double front = -between(d, 0.01, 0.08) * s->side;
    const double contrast = s->plan->surfaces == SURFACES_BARE && chance(d, 0.7) ? 0.02 : 0.45;
    const texture_kind kind = chance(d, 0.4) ? TEXTURE_BRICKS : one_of(d, 2);
    const material paint = material_natural(d, kind, between(d, 110, 180), contrast, OUTDOOR_TEXEL);
    add_box(s->panels, wall, (vec){from, -3.0 * storeys - between(d, 0.3, 1.5), front},
            (vec){to, 0.1, 0.3 * s->side}, &paint);
    for (int i = 0; i < storeys * bays; i++) {
        const int storey = i / bays;
        const double x = from + (to - from) * (i % bays + 0.5) / bays - 0.6;
        const vec corner = {x, -2.5 - 3.0 * storey, front - 0.04};
        if (storey == 0 && chance(d, 0.3))
            hang(s, wall, corner, 1.4, 2.2, unique(s, 0.9, OUTDOOR_TEXEL));
        else
            hang(s, wall, corner, 1.2, 1.6, framed(s, &s->window));
    }
}

static void plant_tree(site *s, axes at)
{
    const double trunk = between(&s->dice, 3.3, 4.5);
    stand(s, turned(askew(s, at, 1), (vec){1, 0, 0}, between(&s->dice, -0.1, 0.1)),
          (vec){0.25, trunk, 0.25}, another(s, &s->metal));
    for (int i = 0; i < 3; i++) {
        material leaves = material_natural(&s->dice, TEXTURE_BLOTS, 80, 0.9, OUTDOOR_TEXEL);
        leaves.colour[1] = -18;
        leaves.colour[2] = -12;
        const vec half = any_size(s, (vec){0.4, 0.4, 0.4}, (vec){0.9, 0.9, 0.9});
        const axes crown = askew(s, moved(at, (vec){0, -trunk - 0.5 * i, 0}), M_PI);
        const axes bough = turned(crown, unit(half), between(&s->dice, 0, M_PI));
        add_box(s->panels, &bough, times(half, -1), half, &leaves);
    }
}

static void build_frontage(site *s, const axes *wall)
{
    dice *d = &s->dice;
    const double split = s->side > 8 ? s->side * between(d, 0.35, 0.65) : 0;
    if (split > 0)
        build_house(s, wall, 0, split);
    build_house(s, wall, split, s->side);
    const axes kerb = moved(*wall, (vec){0, 0, -0.16 * s->side});
    stand(s, moved(kerb, (vec){0.1 * s->side, 0, 0}), (vec){0.14, 5, 0.14}, another(s, &s->metal));
    if (chance(d, 0.5))
        plant_tree(s, moved(kerb, (vec){between(d, 0.7, 0.9) * s->side, 0, 0}));
    if (chance(d, 0.6)) {
        const bool car = s->side > 9 && chance(d, 0.6);
        const axes at = askew(s, moved(kerb, (vec){between(d, 0.3, 0.5) * s->side, 0, 0}), 0.1);
        const material paint = unique(s, 0.5, OUTDOOR_TEXEL);
        stand(s, at, car ? (vec){4.2, 0.9, 1.7} : (vec){0.7, 1.1, 0.6}, paint);
        if (car)
            stand(s, at, (vec){2.2, 1.45, 1.5}, framed(s, &s->window));
    }
}

// A desk with a screen on it, and perhaps a pillar.
static void furnish(site *s, axes middle)
{
    const axes at = askew(s, middle, chance(&s->dice, 0.5) ? 0 : M_PI);
    const material wood = another(s, &s->furniture);
    add_box(s->panels, &at, (vec){-0.75, -0.76, -0.4}, (vec){0.75, -0.7, 0.4}, &wood);
    for (int side = -1; side <= 1; side += 2)
        stand(s, moved(at, (vec){0.55 * side, 0, 0}), (vec){0.3, 0.7, 0.7}, wood);
    const axes screen = askew(s, moved(at, (vec){0, -0.76, 0}), 0.6);
    stand(s, screen, (vec){0.6, 0.42, 0.06}, unique(s, 0.8, 0.003));
    if (chance(&s->dice, 0.3))
        stand(s, moved(middle, (vec){0.38 * s->side, 0, 0.38 * s->side}),
              (vec){0.3, s->ceiling, 0.3}, another(s, &s->wall));
}

static void build_square(site *s, square at, bool on_route)
{
    const int place = s->plan->place;
    const double half = s->side / 2;
    const axes middle = moved(s->route->grid, (vec){at.x * s->side, 0, at.z * s->side});
    const material floor = another(s, &s->floor), roof = another(s, &s->roof);
    const vec across = {s->side, 0, 0}, along = {0, 0, s->side};
    add_panel(s->panels, &middle, (vec){-half, 0, half}, across, times(along, -1), &floor);
    if (place != PLACE_STREET) {
        add_panel(s->panels, &middle, (vec){-half, -s->ceiling, -half}, across, along, &roof);
        add_panel(s->panels, &middle, (vec){-0.3, 0.02 - s->ceiling, -0.3}, (vec){0.6, 0, 0},
                  (vec){0, 0, 0.6}, &s->lamp);
        if (!on_route)
            furnish(s, middle);
    }
    for (int i = 0; i < 4; i++) {
        if (g_hash_table_contains(s->open, key_of(next_to(at, i))))
            continue;
        const axes wall = moved(turned(middle, (vec){0, 1, 0}, i * M_PI_2), (vec){-half, 0, half});
        if (place == PLACE_STREET)
            build_frontage(s, &wall);
        else if (place == PLACE_CELLS)
            build_cell(s, &wall);
        else
            build_wall(s, &wall);
    }
}

void place_build(GArray *panels, const plan *p, const route *r, int index)
{
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) squares = g_array_new(false, false, sizeof(square));
    site s = {.plan = p,
              .route = r,
              .panels = panels,
              .open = open,
              .squares = squares,
              .dice = dice_for(p->seed, "building", index),
              .side = r->side};
    s.ceiling = between(&s.dice, 2.7, 3.4);
    choose_materials(&s);
    open_squares(&s);
    for (size_t i = 0; i < squares->len; i++)
        build_square(&s, g_array_index(squares, square, i), i < r->squares->len);
}
