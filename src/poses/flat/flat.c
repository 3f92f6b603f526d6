// The steps: find each picture by itself, give each camera its lens, look again with that for the
// pictures that were not found, and leave out those that are weakly held.
#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "base/sort.h"
#include "poses/flat/lenses.h"

// The largest deviation of a position, over the distance of what the picture shows.
#define MAX_UNCERTAINTY 0.012

typedef struct job {
    const gn_flat_params *params;
    gn_landmarks landmarks;
    gn_index index;
    gn_flat_picture *pictures;
    gn_flat_picture **by_camera;
    size_t *starts, cameras; // Where each camera's pictures start in that, and the end.
    gn_flat_lens *usual;     // For each picture, its camera's; zero if it has none.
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

static bool list_pictures(job *j, gn_error *err)
{
    const size_t count = j->params->count;
    if (!(j->pictures = gn_zalloc(count, sizeof *j->pictures, err)) ||
        !(j->by_camera = gn_alloc(count, sizeof(gn_flat_picture *), err)) ||
        !(j->starts = gn_alloc(count + 1, sizeof *j->starts, err)) ||
        !(j->usual = gn_zalloc(count, sizeof *j->usual, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        j->pictures[i] = (gn_flat_picture){&j->params->frames[i], {GN_LOST_ELSEWHERE}};
        j->by_camera[i] = &j->pictures[i];
    }
    qsort(j->by_camera, count, sizeof(gn_flat_picture *), by_camera);
    for (size_t i = 0; i < count; i++)
        if (!i || j->by_camera[i]->frame->camera != j->by_camera[i - 1]->frame->camera)
            j->starts[j->cameras++] = i;
    j->starts[j->cameras] = count;
    return true;
}

static bool find_picture(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    j->pictures[index].placement =
        gn_flat_search(&j->index, j->pictures[index].frame->features, NULL);
    return gn_proceed(j->params->monitor, err);
}

static bool find_with_lens(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    gn_flat_picture *p = &j->pictures[index];
    const gn_flat_lens lens =
        j->usual[index].focal > 0 ? j->usual[index] : (gn_flat_lens){p->frame->focal};
    if (p->placement.ties)
        gn_flat_search_again(&j->landmarks, p->frame->features, &p->placement);
    else if (lens.focal > 0 && p->placement.loss == GN_LOST_ELSEWHERE)
        p->placement = gn_flat_search(&j->index, p->frame->features, &lens);
    return gn_proceed(j->params->monitor, err);
}

static bool fit_camera(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    gn_flat_picture *const *first = j->by_camera + j->starts[index], *const *end =
                                                                         j->by_camera +
                                                                         j->starts[index + 1];
    g_autoptr(GPtrArray) placed = g_ptr_array_new();
    for (gn_flat_picture *const *p = first; p < end; p++)
        if ((*p)->placement.ties)
            g_ptr_array_add(placed, *p);
    if (!placed->len)
        return true;
    gn_share_lenses(&j->landmarks, (gn_flat_picture **)placed->pdata, (int)placed->len);
    const gn_flat_picture *usual = placed->pdata[0];
    for (unsigned i = 1; i < placed->len; i++)
        if (((gn_flat_picture *)placed->pdata[i])->sharers > usual->sharers)
            usual = placed->pdata[i];
    for (gn_flat_picture *const *p = first; p < end; p++)
        j->usual[*p - j->pictures] = usual->placement.view.lens;
    return gn_proceed(j->params->monitor, err);
}

static gn_loss judge(const job *j, const gn_flat_picture *picture)
{
    const gn_placement *p = &picture->placement;
    const gn_features *features = picture->frame->features;
    gn_fit fit;
    if (p->ties)
        return gn_fit_linearise(&j->landmarks, p->ties, &p->view, 0, &fit) &&
                       gn_fit_uncertainty(&fit, &picture->information) <
                           MAX_UNCERTAINTY * gn_placement_depth(p)
                   ? GN_POSED
                   : GN_LOST_WEAK;
    return features->masked > 0.9f     ? GN_LOST_MASKED
           : features->brightness < 16 ? GN_LOST_DARK
           : features->count < 50      ? GN_LOST_BARE
                                       : p->loss;
}

static bool make_result(const job *j, gn_flat_scene *flats, gn_error *err)
{
    size_t room = 0;
    for (size_t i = 0; i < j->params->count; i++)
        room += j->pictures[i].placement.ties ? j->pictures[i].placement.ties->len : 0;
    flats->frame_count = j->params->count;
    if (!(flats->poses = gn_zalloc(flats->frame_count, sizeof *flats->poses, err)) ||
        !(flats->observations = gn_alloc(room, sizeof *flats->observations, err)))
        return false;
    for (size_t i = 0; i < flats->frame_count; i++) {
        const gn_placement *p = &j->pictures[i].placement;
        gn_flat_pose *out = &flats->poses[i];
        out->first = (uint32_t)flats->observation_count;
        if ((out->pose.loss = judge(j, &j->pictures[i])) != GN_POSED)
            continue;
        camera_store(&out->pose, &p->view.camera);
        out->lens = p->view.lens;
        for (; p->ties && out->count < p->ties->len; out->count++) {
            const gn_tie *tie = GN_TIE(p->ties, out->count);
            const vec3 place = gn_flat_place(tie->keypoint);
            flats->observations[flats->observation_count++] =
                (gn_flat_observation){tie->landmark->point, (float)place.x, (float)place.y};
        }
    }
    return true;
}

static void clear_job(job *j)
{
    for (size_t i = 0; j->pictures && i < j->params->count; i++)
        g_clear_pointer(&j->pictures[i].placement.ties, g_array_unref);
    free(j->pictures);
    free(j->by_camera);
    free(j->starts);
    free(j->usual);
    gn_index_clear(&j->index);
    gn_landmarks_clear(&j->landmarks);
}

bool gn_place_flat(const gn_flat_params *params, gn_flat_scene *flats, gn_error *err)
{
    const int workers = params->workers;
    job j = {params};
    *flats = (gn_flat_scene){0};
    const bool ok = check_frames(params, err) && list_pictures(&j, err) &&
                    gn_landmarks_init(&j.landmarks, params, err) &&
                    gn_index_init(&j.index, &j.landmarks, workers, params->monitor, err) &&
                    gn_parallel_for(workers, params->count, find_picture, &j, err) &&
                    gn_parallel_for(workers, j.cameras, fit_camera, &j, err) &&
                    gn_parallel_for(workers, params->count, find_with_lens, &j, err) &&
                    gn_parallel_for(workers, j.cameras, fit_camera, &j, err) &&
                    make_result(&j, flats, err);
    clear_job(&j);
    if (!ok)
        gn_flat_scene_clear(flats);
    return ok;
}

void gn_flat_scene_clear(gn_flat_scene *flats)
{
    free(flats->poses);
    free(flats->observations);
    *flats = (gn_flat_scene){0};
}
