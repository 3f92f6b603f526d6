// poses.bin: a scene as its engine left it, and the axes that it was given. It also holds frames
// that have been dropped since, so that neither dropping nor restoring one moves a camera.
#pragma once

#include "base/file.h"
#include "capture/media/pixels/rotation.h"
#include "capture/outputs/walks.h"

#define GN_SOLUTION_FILE "poses.bin"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_scene, gn_scene_clear)

// The numbers of these three are part of the file's format.
typedef enum gn_engine {
    GN_ENGINE_BUILTIN,
    GN_ENGINE_COLMAP,
    GN_ENGINE_ADOPTED, // The scene is from a dataset that had no poses.bin.
} gn_engine;

typedef enum gn_up_source { GN_UP_GUESS, GN_UP_VERTICALS, GN_UP_LEVEL_FOOTAGE } gn_up_source;

typedef enum gn_scale_source {
    GN_SCALE_NONE,
    GN_SCALE_CAMERA_HEIGHT,
    GN_SCALE_DISTANCE,
    GN_SCALE_GPS,
} gn_scale_source;

const char *gn_up_source_name(gn_up_source source);
const char *gn_scale_source_name(gn_scale_source source);

// Takes a point p of the scene to scale * turn * (p - origin) in the dataset.
typedef struct gn_axes {
    gn_rotation turn;
    double origin[3], scale;
    gn_up_source up_source;
    gn_scale_source scale_source;
    bool points_north;
    gn_hash recipe; // Of what they were asked to be. 0 until the scene has been set upright.
    gn_hash id;     // Changes whenever a camera moves.
} gn_axes;

typedef struct gn_solved_frame {
    char *stem, *input;
    gn_hash view;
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

// Takes out the frames of inputs that are no longer on record.
bool gn_solution_forget(gn_solution *solution, gn_record *record, gn_error *err);
