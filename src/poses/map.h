// All that the solver knows: frames with their poses, and points with the features that see them.
#pragma once

#include "poses/match.h"

enum { GN_MAX_TRACK = 25, GN_NONE = -1 };

// A feature of a frame.
typedef uint32_t gn_ref;

static inline gn_ref gn_ref_of(int frame, int feature)
{
    return (gn_ref)frame * GN_MAX_FEATURES + (gn_ref)feature;
}

static inline int gn_frame_of(gn_ref ref)
{
    return (int)(ref / GN_MAX_FEATURES);
}

static inline int gn_feature_of(gn_ref ref)
{
    return (int)(ref % GN_MAX_FEATURES);
}

typedef struct gn_map_point {
    vec3 position;
    int32_t count;             // 0 once it is deleted.
    gn_ref refs[GN_MAX_TRACK]; // Of key frames, in rising order.
} gn_map_point;

typedef struct gn_map_frame {
    gn_view view;
    gn_moment moment;
    bool bridge;
    gn_loss loss; // Why it is in no model.
    int model;    // The first frame of those that share its axes, or GN_NONE without a pose.
    // A key frame adds observations to the points. Any other is too near one to tell more, and its
    // `points` are only what it saw when it was located.
    bool key;
    int parent;        // The key frame that it was located from, or GN_NONE.
    double depth;      // The median distance of its points, which is its measure of length.
    double repetition; // How nearly false poses fitted around it; see gn_location.
    bool stumped;      // Repeats stopped the tracking here, at a long step.
    bool *distinct;    // Whether each feature exists once only. NULL if nearly all do.
    int32_t *points;   // For each feature, or GN_NONE.
} gn_map_frame;

typedef struct gn_map {
    gn_map_frame *frames;
    int frame_count;
    gn_map_point *points;
    size_t point_count, capacity;
    gn_tolerance tolerance; // Of an observation, fitted to the errors that were last seen.
    int32_t *slots;         // Room for an index for each frame, all GN_NONE between uses.
    int workers;
    const gn_monitor *monitor;
} gn_map;

// The tolerance before anything is known. It is also the least for finding a pose.
#define GN_LOOSE_TOLERANCE ((gn_tolerance){.floor = 0.25 * GN_DEGREE, .factor = 3.5})

static inline gn_tolerance gn_loose_tolerance(const gn_map *map)
{
    return (gn_tolerance){MAX(map->tolerance.floor, GN_LOOSE_TOLERANCE.floor),
                          MAX(map->tolerance.factor, GN_LOOSE_TOLERANCE.factor)};
}

bool gn_map_init(gn_map *map, const gn_solver_params *params, gn_error *err);
void gn_map_clear(gn_map *map); // Accepts a zeroed one.

static inline const gn_keypoint *gn_map_keypoint(const gn_map *map, gn_ref ref)
{
    return &map->frames[gn_frame_of(ref)].view.features->keypoints[gn_feature_of(ref)];
}

// The point that a frame's feature sees, or NULL.
static inline gn_map_point *gn_map_point_of(const gn_map *map, int frame, int feature)
{
    const int32_t index = map->frames[frame].points[feature];
    return index != GN_NONE && map->points[index].count ? &map->points[index] : NULL;
}

static inline bool gn_is_key_of(const gn_map *map, int frame, int model)
{
    return map->frames[frame].key && map->frames[frame].model == model;
}

// What is fixed to the camera stays where it is in the picture.
static inline bool gn_has_moved(const gn_map *map, gn_ref a, gn_ref b)
{
    const gn_keypoint *p = gn_map_keypoint(map, a), *q = gn_map_keypoint(map, b);
    return squared(sub(vec_of_floats(p->ray), vec_of_floats(q->ray))) >
           gn_squared_tolerance(GN_LOOSE_TOLERANCE, p);
}

static inline bool gn_is_seen_by(const gn_map_point *point, const int *frames, int count)
{
    for (int i = 0; i < point->count; i++)
        for (int k = 0; k < count; k++)
            if (gn_frame_of(point->refs[i]) == frames[k])
                return true;
    return false;
}

// So many features are enough to match at first.
enum { GN_QUICK_MATCH = 2 * GN_COARSE_FEATURES };

static inline GArray *gn_map_match(const gn_map *map, int a, int b, int most)
{
    return gn_match_all(map->frames[a].view.features, map->frames[b].view.features, most);
}

// The logarithms of the depths at which a frame sees things in each cell.
typedef struct gn_relief {
    struct {
        float count, sum, squares;
    } cells[GN_CELLS];
} gn_relief;

// `offset` leads from the camera to what the keypoint sees.
void gn_relief_add(gn_relief *relief, const gn_keypoint *keypoint, vec3 offset);

// Notes that matched features of two key frames see one point: makes it, adds to it, or merges two.
// A match is ignored unless all the rays then meet, and a new point unless it lies near the depths
// of the frames' others. `known`, unless NULL, has more of those for `a`.
bool gn_map_join(gn_map *map, int a, int b, const GArray *matches, const gn_relief *known,
                 gn_error *err);

// The same for a key frame's matches with points.
void gn_map_observe(gn_map *map, int frame, const GArray *matches);

// Drops the observations that are out of tolerance, and the point if the rest do not fix it.
void gn_map_cull(gn_map *map, gn_map_point *point);

void gn_map_delete(gn_map *map, gn_map_point *point);

// Sets a frame's depth from its points, if it has any.
void gn_map_measure_depth(gn_map *map, int index);

// Fills `keys` with up to `most` key frames of a frame's model, the nearest in the sequence first,
// and returns their number. A key frame is its own first.
int gn_map_keys_around(const gn_map *map, int frame, int *keys, int most);
