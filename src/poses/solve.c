// The solver's steps: follow each walk, join the models that meet, close the loops of the largest,
// and refine it.
#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "poses/adjust.h"
#include "poses/densify.h"
#include "poses/distinct.h"
#include "poses/loops.h"
#include "poses/result.h"
#include "poses/shells.h"
#include "poses/stragglers.h"
#include "poses/track.h"

enum { MAX_ROUNDS = 3 };

static bool check_frames(const gn_solver_params *params, gn_error *err)
{
    if (params->count > GN_MAX_SOLVED_FRAMES)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "%zu frames are too many to solve at once; the limit is %d, with bridges",
                       params->count, GN_MAX_SOLVED_FRAMES);
    for (size_t i = 0; i < params->count; i++) {
        if (!gn_proceed(params->monitor, err))
            return false;
        if (!gn_features_valid(params->frames[i].features, params->frames[i].size) ||
            ((const gn_features *)params->frames[i].features)->magic != GN_SPHERE_MAGIC)
            return gn_fail(err, GN_ERROR_FORMAT, "the features of frame %zu are not valid", i);
    }
    return true;
}

// The model with the most picks, or GN_NONE.
static int largest_model(const gn_map *map)
{
    int32_t *picks = map->slots; // Counted from GN_NONE.
    int largest = GN_NONE;
    for (const gn_map_frame *f = map->frames; f < map->frames + map->frame_count; f++)
        if (f->model != GN_NONE && !f->bridge &&
            ++picks[f->model] > (largest == GN_NONE ? GN_NONE : picks[largest]))
            largest = f->model;
    memset(picks, GN_NONE, map->frame_count * sizeof *picks);
    return largest;
}

static GArray *links_of(const gn_map *map, int model, const GArray *links)
{
    GArray *own = g_array_new(false, false, sizeof(gn_link));
    for (unsigned i = 0; i < links->len; i++)
        if (map->frames[GN_LINK(links, i)->frame].model == model)
            g_array_append_vals(own, GN_LINK(links, i), 1);
    return own;
}

static bool refine(gn_map *map, int model, const GArray *links, gn_error *err)
{
    if (!gn_add_points(map, model, links, err) || !gn_adjust_model(map, model, 4, err))
        return false;
    gn_delete_shells(map, model);
    return gn_extend_tracks(map, model, links, err) && gn_adjust_model(map, model, 10, err) &&
           gn_relocate_resting(map, model, err);
}

static int count_posed(const gn_map *map)
{
    int count = 0;
    for (int i = 0; i < map->frame_count; i++)
        count += map->frames[i].model != GN_NONE;
    return count;
}

// Frames that a model adopts may be the ones that tie it to another.
static bool solve_largest(gn_map *map, const gn_signature *signatures, int *model, gn_error *err)
{
    g_autoptr(GArray) links = g_array_new(false, false, sizeof(gn_link));
    g_autoptr(GArray) loops = g_array_new(false, false, sizeof(gn_link));
    for (int round = 0, posed = 0; round < MAX_ROUNDS && count_posed(map) > posed; round++) {
        const unsigned joints = links->len;
        posed = count_posed(map);
        if (!gn_merge_models(map, signatures, links, err))
            return false;
        if (round && links->len == joints)
            break;
        *model = largest_model(map);
        g_autoptr(GArray) own = links_of(map, *model, links);
        g_array_set_size(loops, 0);
        if (!gn_find_loops(map, *model, signatures, loops, err) ||
            !gn_close_loops(map, *model, own, loops, err) ||
            !gn_adopt_stragglers(map, *model, signatures, err))
            return false;
    }
    g_autoptr(GArray) own = links_of(map, *model, links);
    gn_log(map->monitor, GN_LOG_DEBUG, "The largest model has %u joints and %u loops.", own->len,
           loops->len);
    g_array_append_vals(own, loops->data, loops->len);
    return refine(map, *model, own, err);
}

bool gn_solve(const gn_solver_params *params, gn_scene *scene, gn_error *err)
{
    gn_map map = {0};
    gn_signature *signatures = NULL;
    int model = GN_NONE;
    *scene = (gn_scene){0};
    bool ok = check_frames(params, err) && gn_map_init(&map, params, err) &&
              gn_find_distinct(&map, err) && gn_track(&map, err);
    if (ok && largest_model(&map) != GN_NONE)
        ok = (signatures = gn_sign_frames(&map, err)) &&
             solve_largest(&map, signatures, &model, err);
    ok = ok && gn_make_result(&map, model, scene, err);
    if (!ok)
        gn_scene_clear(scene);
    free(signatures);
    gn_map_clear(&map);
    return ok;
}
