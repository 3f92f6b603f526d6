// Bundle adjustment of a part of the map.
#pragma once

#include "poses/map.h"

// Some of the map as a scene, with the map's index of each frame and point.
typedef struct gn_excerpt {
    gn_scene scene;
    int32_t *frames, *points;
    int moving;
} gn_excerpt;

// All of a model's key frames and points.
bool gn_excerpt_model(gn_map *map, int model, gn_excerpt *excerpt, gn_error *err);
void gn_excerpt_clear(gn_excerpt *excerpt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_excerpt, gn_excerpt_clear)

// Moves a key frame, those around it and some of their points. Others that see those hold them. The
// map's tolerance follows the errors that are left.
bool gn_adjust_around(gn_map *map, int frame, gn_error *err);

// Moves a whole model, and then fits the map's tolerance to the errors that are left.
bool gn_adjust_model(gn_map *map, int model, int iterations, gn_error *err);
