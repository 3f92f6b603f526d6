#include "poses/flat/outcome.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "poses/flat/lenses.h"
#include "poses/flat/tracks.h"

// The largest deviations: of a position, over the distance of what the picture shows, and of a
// focal length.
#define MAX_DEVIATION       0.01
#define MAX_FOCAL_DEVIATION 0.004

// Among flat pictures of one wall, noise passes for depth. So a lens that rests on those alone
// seems surer than it is.
static double focal_limit(const gn_flat_picture *p)
{
    return MAX_FOCAL_DEVIATION / (p->generation > 1 && p->founder->sharers == 1 ? 2 : 1);
}

// A close-up need agree with the panoramas no better than they can see what it shows.
static double range_of(const gn_scene *scene, const gn_flat_picture *p)
{
    const camera *c = &p->placement.view.camera;
    const vec3 subject = add(c->position, scaled(c->rotation.row[2], p->depth));
    double nearest = INFINITY;
    for (const gn_pose *pose = scene->poses; pose < scene->poses + scene->frame_count; pose++)
        if (pose->loss == GN_POSED)
            nearest = MIN(nearest, distance(subject, vec_of(pose->position)));
    return MAX(p->depth, nearest);
}

static gn_loss judge(const gn_scene *scene, const gn_flat_picture *p)
{
    const gn_features *features = gn_features_of(p);
    if (p->placement.ties)
        return p->deviation < MAX_DEVIATION * range_of(scene, p) &&
                       p->focal_deviation < focal_limit(p) && !gn_zoom_is_guessed(p)
                   ? GN_POSED
                   : GN_LOST_SHALLOW;
    return features->masked > 0.9f     ? GN_LOST_MASKED
           : features->brightness < 16 ? GN_LOST_DARK
           : features->count < 50      ? GN_LOST_BARE
                                       : p->placement.loss;
}

typedef struct job {
    const gn_album *album;
    gn_flat_scene *flats;
    size_t *starts;  // Of each picture's keypoints in the next.
    int64_t *points; // That each keypoint shows, or -1.
    size_t point_capacity;
} job;

static bool is_posed(const job *j, gn_sighting s)
{
    return j->flats->poses[s.picture].pose.loss == GN_POSED;
}

static int64_t *point_of(const job *j, gn_sighting s)
{
    return &j->points[j->starts[s.picture] + s.keypoint];
}

static void note_landmarks(const job *j, int picture)
{
    const gn_flat_picture *p = &j->album->pictures[picture];
    for (int k = 0; k < gn_features_of(p)->count; k++) {
        const gn_landmark *landmark = is_posed(j, (gn_sighting){picture}) && p->tie_of[k] >= 0
                                          ? GN_TIE(p->placement.ties, p->tie_of[k])->landmark
                                          : NULL;
        *point_of(j, (gn_sighting){picture, k}) = landmark ? landmark->point : -1;
    }
}

// A track becomes a new point if none of its features has one yet.
static bool add_point(job *j, gn_sighting first, gn_error *err)
{
    gn_flat_scene *flats = j->flats;
    gn_flat_track t;
    if (!gn_follow_track(j->album, first, &t))
        return true;
    for (int i = 0; i < t.count; i++)
        if (t.sightings[i].picture < first.picture || !is_posed(j, t.sightings[i]) ||
            *point_of(j, t.sightings[i]) >= 0)
            return true;
    gn_triangulate_track(j->album, &t, 0);
    if (!gn_track_is_sound(j->album, &t))
        return true;
    if (!gn_grow(&flats->points, &j->point_capacity, flats->point_count + 1, sizeof(gn_point), err))
        return false;
    const uint8_t *c =
        gn_features_of(&j->album->pictures[first.picture])->keypoints[first.keypoint].colour;
    flats->points[flats->point_count] =
        (gn_point){{t.position.x, t.position.y, t.position.z}, .colour = {c[0], c[1], c[2]}};
    for (int i = 0; i < t.count; i++)
        *point_of(j, t.sightings[i]) =
            (int64_t)(j->album->params->scene->point_count + flats->point_count);
    flats->point_count++;
    return true;
}

static bool add_pose(job *j, int picture, gn_error *err)
{
    const gn_flat_picture *p = &j->album->pictures[picture];
    gn_flat_scene *flats = j->flats;
    gn_flat_pose *out = &flats->poses[picture];
    out->first = (uint32_t)flats->observation_count;
    if (out->pose.loss != GN_POSED)
        return true;
    camera_store(&out->pose, &p->placement.view.camera);
    out->lens = p->placement.view.lens;
    gn_log(j->album->params->monitor, GN_LOG_DEBUG,
           "Flat picture %d has %u ties, and a focal length of %.5f half diagonals.", picture,
           p->placement.ties->len, out->lens.focal);
    for (gn_sighting s = {picture}; s.keypoint < gn_features_of(p)->count; s.keypoint++) {
        if (!add_point(j, s, err))
            return false;
        const vec3 place = gn_flat_place(&gn_features_of(p)->keypoints[s.keypoint]);
        if (*point_of(j, s) >= 0)
            flats->observations[out->first + out->count++] =
                (gn_flat_observation){(uint32_t)*point_of(j, s), (float)place.x, (float)place.y};
    }
    flats->observation_count += out->count;
    return true;
}

bool gn_flat_outcome(const gn_album *album, gn_flat_scene *flats, gn_error *err)
{
    const int count = (int)(flats->frame_count = album->params->count);
    g_autofree size_t *starts = g_new0(size_t, count + 1);
    for (int i = 0; i < count; i++)
        starts[i + 1] = starts[i] + gn_features_of(&album->pictures[i])->count;
    job j = {album, flats, starts};
    bool ok = (flats->poses = gn_zalloc(count, sizeof *flats->poses, err)) &&
              (flats->observations = gn_alloc(starts[count], sizeof *flats->observations, err)) &&
              (j.points = gn_alloc(starts[count], sizeof *j.points, err));
    for (int i = 0; ok && i < count; i++) {
        flats->poses[i].pose.loss = judge(album->params->scene, &album->pictures[i]);
        note_landmarks(&j, i);
    }
    for (int i = 0; ok && i < count; i++)
        ok = add_pose(&j, i, err);
    free(j.points);
    return ok;
}
