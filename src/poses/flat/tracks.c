#include "poses/flat/tracks.h"

#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/products.h"

#define LINK_SLACK 0.002 // In half diagonals, for poses that have not been adjusted together yet.

static gn_sighting *next_of(const gn_album *album, gn_sighting s)
{
    return &album->pictures[s.picture].next[s.keypoint];
}

static const gn_keypoint *keypoint_of(const gn_album *album, gn_sighting s)
{
    return &gn_features_of(&album->pictures[s.picture])->keypoints[s.keypoint];
}

static const gn_flat_view *view_of(const gn_album *album, gn_sighting s)
{
    return &album->pictures[s.picture].placement.view;
}

static vec3 direction_of(const gn_album *album, gn_sighting s)
{
    const gn_flat_view *view = view_of(album, s);
    return to_world(&view->camera, unit(gn_lens_ray(&view->lens, keypoint_of(album, s))));
}

bool gn_follow_track(const gn_album *album, gn_sighting first, gn_flat_track *track)
{
    gn_sighting s = first;
    track->count = 0;
    do {
        track->sightings[track->count++] = s;
        s = *next_of(album, s);
    } while (s.picture != first.picture);
    return track->count > 1;
}

static const gn_tie *anchor_of(const gn_album *album, const gn_flat_track *track)
{
    for (const gn_sighting *s = track->sightings; s < track->sightings + track->count; s++) {
        const gn_flat_picture *p = &album->pictures[s->picture];
        if (p->tie_of[s->keypoint] >= 0)
            return GN_TIE(p->placement.ties, p->tie_of[s->keypoint]);
    }
    return NULL;
}

// On the first ray, where the others pass nearest. Without parallax, at the picture's usual depth.
static vec3 rough_point(const gn_album *album, const gn_flat_track *track)
{
    const vec3 from = view_of(album, track->sightings[0])->camera.position;
    const vec3 u = direction_of(album, track->sightings[0]);
    const double usual = album->pictures[track->sightings[0].picture].depth;
    double weight = 1e-5, sum = weight * usual;
    for (const gn_sighting *s = track->sightings + 1; s < track->sightings + track->count; s++) {
        const vec3 v = direction_of(album, *s), across = cross(u, v);
        weight += squared(across);
        sum += dot(across, cross(sub(view_of(album, *s)->camera.position, from), v));
    }
    return add(from, scaled(u, sum / weight > usual / 20 ? sum / weight : usual));
}

// An anchor counts half, since its picture is fitted to it as well.
void gn_triangulate_track(const gn_album *album, gn_flat_track *t, double slack)
{
    t->anchor = anchor_of(album, t);
    const vec3 start = t->position = t->anchor ? t->anchor->position : rough_point(album, t);
    mat3 prior = {0};
    if (t->anchor)
        add_scaled_matrix(&prior, inverse(&t->anchor->covariance), 0.5);
    add_scaled_matrix(&prior, MAT3_IDENTITY,
                      1 / squared(sub(start, view_of(album, t->sightings[0])->camera.position)));
    for (int round = 0; round < 2; round++) {
        mat3 information = prior;
        vec3 pull = times(&prior, sub(start, t->position));
        for (int i = 0; i < t->count; i++) {
            const gn_flat_view *view = view_of(album, t->sightings[i]);
            const gn_keypoint *k = keypoint_of(album, t->sightings[i]);
            const gn_tie tie = {k, .position = t->position,
                                .noise = (float)album->landmarks.noise * k->noise};
            memset(t->rows[i], 0, sizeof t->rows[i]);
            t->misfits[i] = gn_fit_rows(&tie, view, slack / view->lens.focal, t->rows[i]);
            const double scale = sqrt(gn_fit_weight(t->misfits[i] / (round ? 1 : 25)));
            for (gn_fit_row *row = t->rows[i]; row < t->rows[i] + 2; row++) {
                for (int n = 0; n <= GN_VIEW_UNKNOWNS; n++)
                    (*row)[n] *= scale;
                add_scaled_matrix(&information, outer(vec_of(*row + 3)), 1);
                pull = sub(pull, scaled(vec_of(*row + 3), (*row)[GN_VIEW_UNKNOWNS]));
            }
        }
        t->covariance = inverse(&information);
        const vec3 step = times(&t->covariance, pull);
        t->position = add(t->position, step);
        for (int i = 0; i < 2 * t->count; i++)
            t->rows[i / 2][i % 2][GN_VIEW_UNKNOWNS] += dot(vec_of(t->rows[i / 2][i % 2] + 3), step);
    }
}

static bool fits(const gn_flat_track *track)
{
    for (int i = 0; i < track->count; i++)
        if (!(track->misfits[i] < GN_MAX_MISFIT))
            return false;
    return true;
}

bool gn_track_is_sound(const gn_album *album, const gn_flat_track *track)
{
    const vec3 way = sub(track->position, view_of(album, track->sightings[0])->camera.position);
    return fits(track) && dot(way, times(&track->covariance, way)) < pow(0.02 * squared(way), 2);
}

void gn_note_ties(gn_flat_picture *p)
{
    const gn_features *features = gn_features_of(p);
    for (int k = 0; k < features->count; k++)
        p->tie_of[k] = -1;
    for (unsigned t = 0; t < p->placement.ties->len; t++)
        p->tie_of[GN_TIE(p->placement.ties, t)->keypoint - features->keypoints] = (int32_t)t;
}

// Makes two tracks one, unless a picture has both or they do not meet.
static void join(const gn_album *album, gn_sighting a, gn_sighting b)
{
    gn_flat_track both, other;
    gn_follow_track(album, a, &both);
    gn_follow_track(album, b, &other);
    if (both.count + other.count > GN_MAX_TRACK)
        return;
    for (int i = 0; i < both.count; i++)
        for (int k = 0; k < other.count; k++)
            if (both.sightings[i].picture == other.sightings[k].picture)
                return;
    memcpy(both.sightings + both.count, other.sightings, other.count * sizeof *other.sightings);
    both.count += other.count;
    gn_triangulate_track(album, &both, LINK_SLACK);
    if (!fits(&both))
        return;
    const gn_sighting after_a = *next_of(album, a);
    *next_of(album, a) = *next_of(album, b);
    *next_of(album, b) = after_a;
}

typedef struct pair {
    int a, b;
    GArray *matches;
} pair;

typedef struct job {
    const gn_album *album;
    pair *pairs;
} job;

static float descriptor_distance(const gn_features *a, const gn_features *b, const gn_match *m)
{
    const int square = GN_ISA_PICK(gn_products, gn_isa_best())
                           ->squared_distance(&gn_descriptors(a)[m->a], &gn_descriptors(b)[m->b]);
    return sqrtf((float)square) / GN_DESCRIPTOR_LENGTH;
}

static bool match_pair(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    pair *p = &j->pairs[index];
    const gn_flat_picture *a = &j->album->pictures[p->a], *b = &j->album->pictures[p->b];
    const gn_flat_view *from_a = &a->placement.view, *from_b = &b->placement.view;
    g_autofree gn_features *of_a = gn_through_lens(gn_features_of(a), &from_a->lens);
    g_autofree gn_features *of_b = gn_through_lens(gn_features_of(b), &from_b->lens);
    p->matches =
        gn_match_epipolar(&(gn_view){of_a, from_a->camera}, &(gn_view){of_b, from_b->camera},
                          (gn_tolerance){LINK_SLACK / from_a->lens.focal, 2}, NULL);
    // Any two pictures have some that lie on their curves by chance, and those look less alike.
    unsigned kept = 0, clear = 0;
    for (unsigned i = 0; i < p->matches->len; i++) {
        const gn_match *m = GN_MATCH(p->matches, i);
        const float off = descriptor_distance(of_a, of_b, m);
        clear += off < 0.15f;
        if (off < 0.2f)
            *GN_MATCH(p->matches, kept++) = *m;
    }
    g_array_set_size(p->matches, clear >= 12 ? kept : 0);
    return gn_proceed(j->album->params->monitor, err);
}

bool gn_link_pictures(const gn_album *album, const GArray *fresh, gn_error *err)
{
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(pair));
    for (unsigned i = 0; i < fresh->len; i++) {
        const gn_flat_picture *p = &album->pictures[GN_INT(fresh, i)];
        for (unsigned n = 0; n < p->overlaps->len; n++) {
            const gn_flat_picture *other = &album->pictures[GN_INT(p->overlaps, n)];
            if (other->generation && (other->generation < p->generation || other < p))
                g_array_append_val(pairs, ((pair){GN_INT(fresh, i), GN_INT(p->overlaps, n)}));
        }
    }
    job j = {album, (pair *)pairs->data};
    bool ok = gn_parallel_for(album->params->workers, pairs->len, match_pair, &j, err);
    for (unsigned n = 0; n < pairs->len; n++) {
        const pair *p = &j.pairs[n];
        g_autoptr(GArray) matches = p->matches;
        ok = ok && gn_proceed(album->params->monitor, err);
        for (unsigned i = 0; ok && i < matches->len; i++)
            join(album, (gn_sighting){p->a, GN_MATCH(matches, i)->a},
                 (gn_sighting){p->b, GN_MATCH(matches, i)->b});
    }
    return ok;
}

GArray *gn_known_points(const gn_album *album, int picture)
{
    const gn_flat_picture *p = &album->pictures[picture];
    const gn_flat_view *view = &p->placement.view;
    GArray *known = g_array_copy(p->placement.ties);
    for (int i = 0; i < gn_features_of(p)->count; i++) {
        gn_flat_track track;
        if (p->tie_of[i] >= 0 || !gn_follow_track(album, (gn_sighting){picture, i}, &track))
            continue;
        gn_triangulate_track(album, &track, 0);
        if (!gn_track_is_sound(album, &track))
            continue;
        const gn_keypoint *k = &gn_features_of(p)->keypoints[i];
        const double scale = distance(track.position, view->camera.position) *
                             gn_lens_scale(gn_lens_ray(&view->lens, k));
        g_array_append_val(known, ((gn_tie){k, NULL, track.position, track.covariance, k->noise,
                                            (float)scale * k->size}));
    }
    return known;
}
