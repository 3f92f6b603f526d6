// The pose graph: key frames, and links that say where one is as seen from another. Lengths are in
// depths, so a link holds whatever a model's axes and units are.
#pragma once

#include "poses/map.h"

// A frame's camera and its measure of length.
typedef struct gn_stance {
    camera camera;
    double depth;
} gn_stance;

typedef struct gn_link {
    int32_t frame, reference;
    gn_stance stance; // In the reference's axes, and with its depth as the unit.
    double strength;  // See gn_strength_of().
    bool is_step;     // From one frame of a walk to the next, as seen from both.
} gn_link;

#define GN_LINK(links, i) (&g_array_index(links, gn_link, i))

static inline gn_stance gn_stance_of(const gn_map *map, int frame)
{
    return (gn_stance){map->frames[frame].view.camera, map->frames[frame].depth};
}

static inline similarity gn_stance_change(gn_stance from, gn_stance to)
{
    return similarity_between(&from.camera, &to.camera, to.depth / from.depth);
}

static inline gn_stance gn_stance_moved(const similarity *s, gn_stance stance)
{
    return (gn_stance){map_camera(s, &stance.camera), s->scale * stance.depth};
}

// `stance` is the frame's in the reference's model.
gn_link gn_link_of(const gn_map *map, int frame, int reference, gn_stance stance);

// Where a link puts its frame.
gn_stance gn_link_target(const gn_map *map, const gn_link *link);

// Moves all of one model into another.
void gn_move_model(gn_map *map, int model, int into, const similarity *s);

// Bends a model, points and all, to spread the misfit of its loops over the frames between.
// `joints` are the links that made one model of several. Removes the loops that the others
// contradict.
bool gn_close_loops(gn_map *map, int model, const GArray *joints, GArray *loops, gn_error *err);
