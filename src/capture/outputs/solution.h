// poses.bin: a scene as its engine left it, and the axes that it was given. It also holds frames
// that have been dropped since, so that neither dropping nor restoring one moves a camera.
#pragma once

#include <gnomon/world.h>

#include "base/file.h"
#include "capture/outputs/walks.h"

#define GN_SOLUTION_FILE "poses.bin"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_scene, gn_scene_clear)

// Its numbers are part of the file's format.
typedef enum gn_engine {
    GN_ENGINE_BUILTIN,
    GN_ENGINE_COLMAP,
    GN_ENGINE_ADOPTED, // The scene is from a dataset that had no poses.bin.
} gn_engine;

typedef struct gn_axes {
    gn_up up;
    gn_world world; // From the scene to the dataset. Its `camera_height` is not stored.
    gn_hash recipe; // Of the scale that was asked for. 0 until the scene has been set upright.
    gn_hash id;     // Changes whenever a camera moves.
} gn_axes;

typedef struct gn_solved_frame {
    char *stem, *input;
    gn_hash view;
    uint8_t fix;       // A checksum of the position that the axes were fitted to. 0: none.
    bool flat;         // Those come last.
    gn_flat_lens lens; // If it is posed too.
} gn_solved_frame;

typedef struct gn_solution {
    gn_engine engine;
    GArray *frames; // A gn_solved_frame for each of the scene's poses.
    gn_scene scene;
    gn_axes axes;
} gn_solution;

// Has the walks' frames, the scene's own axes, and no scene yet.
gn_solution *gn_solution_create(gn_engine engine, const gn_walks *walks);
void gn_solution_free(gn_solution *solution); // Accepts NULL.
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_solution, gn_solution_free)

// `*solution` is NULL if the project has none.
bool gn_solution_read(const gn_project *project, gn_solution **solution, gn_error *err);
gn_solution *gn_solution_parse(gn_mapped file, gn_error *err);

// Writes the file unless it is that already.
bool gn_solution_write(gn_project *project, const gn_solution *solution, gn_error *err);

// Sets `axes.id`, after the scene or the axes have changed.
void gn_solution_identify(gn_solution *solution);

// For each of its frames, the index of the shot that still shows the same, or -1. To g_free().
int *gn_solution_match(const gn_solution *solution, const gn_walks *walks);

// The scene in the dataset's axes, with frame i at `places[i]` of `count`. Frames at -1 are left
// out, with the points that then have one observation. A place that none takes is lost.
bool gn_solution_place(const gn_solution *solution, const int *places, size_t count,
                       gn_scene *scene, gn_error *err);

// How many of its frames are not flat, and a copy with only those.
size_t gn_solution_count_panoramas(const gn_solution *solution);
gn_solution *gn_solution_of_panoramas(const gn_solution *solution, gn_error *err);

// Adds the walks' flat frames to a solution that has none, as they were placed in its scene.
bool gn_solution_add_flat(gn_solution *solution, const gn_walks *walks, const gn_flat_scene *flats,
                          gn_error *err);

// Takes out the frames of inputs that are no longer on record.
bool gn_solution_forget(gn_solution *solution, gn_record *record, gn_error *err);

// The kept poses of the frames that the project has now.
typedef struct gn_placed {
    gn_walks walks;
    gn_scene scene; // In the dataset's axes, with a pose for each shot.
    bool *solved;   // For each shot. One that is not counts as lost in the scene.
    size_t unsolved;
    gn_flat_lens *lenses; // For each shot.
} gn_placed;

// Fills in the rest from the walks.
bool gn_place_frames(const gn_solution *solution, gn_placed *placed, gn_error *err);
void gn_placed_clear(gn_placed *placed); // Accepts a zeroed one.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_placed, gn_placed_clear)
