// The steps: find each picture by itself, give each camera its lens, and look again with that;
// align the pictures with the panoramas' pixels; place the rest from those, and adjust all
// together; leave out those that are weakly held.
#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/flat/align.h"
#include "poses/flat/chain.h"
#include "poses/flat/lenses.h"
#include "poses/flat/outcome.h"
#include "poses/flat/overlaps.h"
#include "poses/flat/slants.h"
#include "poses/flat/trials.h"

typedef struct job {
    gn_album album;
    gn_flat_picture **by_camera;
    gn_flat_camera *cameras;
    size_t camera_count;
} job;

static bool has_features(const void *features, size_t size, uint32_t magic)
{
    return gn_features_valid(features, size) && ((const gn_features *)features)->magic == magic;
}

static bool check_frames(const gn_flat_params *params, gn_error *err)
{
    if (params->count > GN_MAX_SOLVED_FRAMES)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "%zu flat pictures are too many to place at once; the limit is %d",
                       params->count, GN_MAX_SOLVED_FRAMES);
    for (size_t i = 0; i < params->scene->frame_count; i++)
        if (params->panoramas[i].features &&
            !has_features(params->panoramas[i].features, params->panoramas[i].size,
                          GN_SPHERE_MAGIC))
            return gn_fail(err, GN_ERROR_FORMAT, "the features of panorama %zu are not valid", i);
    for (size_t i = 0; i < params->count; i++)
        if (!has_features(params->frames[i].features, params->frames[i].size, GN_FLAT_MAGIC))
            return gn_fail(err, GN_ERROR_FORMAT, "the features of flat picture %zu are not valid",
                           i);
    return true;
}

static int by_camera(const void *a, const void *b)
{
    const gn_flat_frame *p = (*(gn_flat_picture *const *)a)->frame,
                        *q = (*(gn_flat_picture *const *)b)->frame;
    return p->camera != q->camera ? (p->camera > q->camera ? 1 : -1) : (p > q) - (p < q);
}

static bool start_picture(gn_flat_picture *p, const gn_flat_frame *frame, int index, gn_error *err)
{
    *p = (gn_flat_picture){frame, .placement.loss = GN_LOST_ELSEWHERE, .overlaps = gn_ints_new(),
                           .node = -1, .deviation = INFINITY};
    const int count = gn_features_of(p)->count + GN_MAX_ADOPTED;
    if (!(p->next = gn_alloc(count, sizeof *p->next, err)) ||
        !(p->tie_of = gn_alloc(count, sizeof *p->tie_of, err)))
        return false;
    for (int k = 0; k < count; k++)
        p->next[k] = (gn_sighting){index, k};
    return true;
}

static bool list_pictures(job *j, gn_error *err)
{
    const size_t count = j->album.params->count;
    if (!(j->album.pictures = gn_zalloc(count, sizeof *j->album.pictures, err)) ||
        !(j->by_camera = gn_alloc(count, sizeof(gn_flat_picture *), err)) ||
        !(j->cameras = gn_alloc(count, sizeof *j->cameras, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!start_picture(j->by_camera[i] = &j->album.pictures[i], &j->album.params->frames[i],
                           (int)i, err))
            return false;
    qsort(j->by_camera, count, sizeof(gn_flat_picture *), by_camera);
    for (gn_flat_picture **p = j->by_camera; p < j->by_camera + count; p++) {
        if (p == j->by_camera || p[0]->frame->camera != p[-1]->frame->camera)
            j->cameras[j->camera_count++] = (gn_flat_camera){p};
        (*p)->camera = &j->cameras[j->camera_count - 1];
        (*p)->camera->count++;
    }
    return true;
}

static bool find_picture(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const gn_album *album = context;
    gn_flat_picture *p = &album->pictures[index];
    if (!gn_look_up(&album->landmarks, gn_features_of(p), &p->lookup, err))
        return false;
    p->placement = gn_flat_search(&album->landmarks, &p->lookup, NULL);
    return gn_proceed(album->params->monitor, err);
}

static bool find_with_lens(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const gn_album *album = context;
    gn_flat_picture *p = &album->pictures[index];
    const gn_flat_lens lens = p->camera->usual ? p->camera->lens : (gn_flat_lens){p->frame->focal};
    if (p->placement.ties)
        gn_flat_search_again(&album->landmarks, gn_features_of(p), &p->placement);
    else if (lens.focal > 0 && p->placement.loss == GN_LOST_ELSEWHERE)
        p->placement = gn_flat_search(&album->landmarks, &p->lookup, &lens);
    return gn_proceed(album->params->monitor, err);
}

static bool fit_camera(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    gn_share_lenses(&j->cameras[index]);
    return gn_proceed(j->album.params->monitor, err);
}

static bool fit_cameras(job *j, gn_error *err)
{
    return gn_parallel_for(j->album.params->workers, j->camera_count, fit_camera, j, err);
}

static void clear_job(job *j)
{
    for (size_t i = 0; j->album.pictures && i < j->album.params->count; i++) {
        gn_flat_picture *p = &j->album.pictures[i];
        g_clear_pointer(&p->placement.ties, g_array_unref);
        g_clear_pointer(&p->overlaps, g_array_unref);
        gn_lookup_clear(&p->lookup);
        free(p->adopted);
        free(p->next);
        free(p->tie_of);
    }
    free(j->album.pictures);
    free(j->by_camera);
    free(j->cameras);
    gn_landmarks_clear(&j->album.landmarks);
}

bool gn_place_flat(const gn_flat_params *params, gn_flat_scene *flats, gn_error *err)
{
    job j = {{params}};
    gn_album *album = &j.album;
    *flats = (gn_flat_scene){0};
    const bool ok = check_frames(params, err) && list_pictures(&j, err) &&
                    gn_landmarks_init(&album->landmarks, params, err) &&
                    gn_parallel_for(params->workers, params->count, find_picture, album, err) &&
                    fit_cameras(&j, err) &&
                    gn_parallel_for(params->workers, params->count, find_with_lens, album, err) &&
                    fit_cameras(&j, err) && gn_try_places(album, err) &&
                    gn_align(params, album->pictures, err) && fit_cameras(&j, err) &&
                    gn_find_overlaps(album, err) && gn_chain_pictures(album, err) &&
                    gn_flat_outcome(album, flats, err);
    clear_job(&j);
    if (!ok)
        gn_flat_scene_clear(flats);
    return ok;
}

void gn_flat_scene_clear(gn_flat_scene *flats)
{
    free(flats->poses);
    free(flats->points);
    free(flats->observations);
    *flats = (gn_flat_scene){0};
}
