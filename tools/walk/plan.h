// What to film. Whatever the command line leaves open is drawn from the seed.
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { PLACE_CORRIDOR, PLACE_OFFICE, PLACE_CELLS, PLACE_STREET, PLACE_ROOM };
enum { SURFACES_NATURAL, SURFACES_BARE, SURFACES_REPEATING };
enum { ROUTE_LINE, ROUTE_WINDING, ROUTE_LOOP, ROUTE_LAPS, ROUTE_SPOT };
enum { PACE_STEADY, PACE_PAUSING, PACE_HALTING };
enum { STORY_PLAIN, STORY_CUT, STORY_LAPSE, STORY_TWICE, STORY_APART };

// The options of the same names, which `--help` describes.
typedef struct plan {
    int seed, place, surfaces, route, pace, story;
    int frames, width, quality, carrier, walk, flats, flat_width;
    double rate, length, height, tilt, sway, passers, exposure, noise, blur, fov, barrel, zoom;
    int bridges, masks, raw, jerks, flat_video;
    char *out, *truth;
} plan;

// Says what is wrong on stderr if it fails. The caller clears the plan either way.
bool plan_parse(plan *p, int argc, char **argv);
void plan_clear(plan *p);

// Prints one line of JSON, with the verdict that a solver should reach.
void plan_print(const plan *p, FILE *to);

static inline int plan_walks(const plan *p)
{
    return p->story == STORY_TWICE || p->story == STORY_APART ? 2 : 1;
}

// The first of two walks is the longer.
static inline int plan_frames(const plan *p, int walk)
{
    const int second = plan_walks(p) == 2 ? p->frames * 2 / 5 : 0;
    return walk ? second : p->frames - second;
}
