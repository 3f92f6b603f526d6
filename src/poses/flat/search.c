#include "poses/flat/search.h"

#include "base/sort.h"
#include "poses/flat/resect.h"

enum {
    ATTEMPTS = 6,   // Panoramas whose landmarks a pose is sought among.
    WITNESSES = 10, // Those whose landmarks are then looked for.
    MIN_TIES = 15,
};

static const gn_point *point_of(const gn_landmarks *l, const gn_tie *tie)
{
    return &l->scene->points[tie->landmark->point];
}

// Adds to the votes of each frame that sees a tie's point. The first ties count the most.
static float *votes_for_frames(const gn_landmarks *l, const GArray *ties, float half_life)
{
    float *votes = g_new0(float, l->scene->frame_count);
    for (unsigned i = 0; i < ties->len && GN_TIE(ties, i)->landmark; i++) {
        const gn_point *point = point_of(l, GN_TIE(ties, i));
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            votes[l->scene->observations[o].frame] += 1 / (1 + (float)i / half_life);
    }
    return votes;
}

// Of a point's landmarks, the one that was seen most as it is from `position`.
static const gn_landmark *likest_landmark(const gn_landmarks *l, const gn_point *point,
                                          vec3 position)
{
    const vec3 to = sub(vec_of(point->position), position);
    const gn_landmark *best = NULL;
    double most = 0.2;
    for (uint32_t o = point->first; o < point->first + point->count; o++) {
        const double *from = l->scene->poses[l->scene->observations[o].frame].position;
        const double likeness = dot(unit(to), unit(sub(vec_of(point->position), vec_of(from))));
        if (l->all[o].descriptor && likeness > most)
            most = likeness, best = &l->all[o];
    }
    return best;
}

GPtrArray *gn_landmarks_in_view(const gn_landmarks *l, const GArray *ties, const gn_flat_view *view)
{
    g_autofree float *votes = votes_for_frames(l, ties, INFINITY);
    for (size_t f = 0; f < l->scene->frame_count; f++) // Among equals, the nearest.
        votes[f] +=
            (float)(1 / (1 + distance(vec_of(l->scene->poses[f].position), view->camera.position)));
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    const double widest = unit((vec3){1.1, 0, gn_flat_lens_depth(&view->lens, 1, 0)}).z;
    GPtrArray *found = g_ptr_array_new();
    for (int n = 0, frame; n < WITNESSES && (frame = gn_elect(votes, l->scene->frame_count)) >= 0;
         n++) {
        for (size_t i = l->starts[frame]; i < l->starts[frame + 1]; i++) {
            const gn_landmark *landmark = &l->all[l->by_frame[i]];
            gn_point *point = &l->scene->points[landmark->point];
            if (ray_to(&view->camera, landmark->position).z > widest &&
                g_hash_table_add(taken, point) &&
                (landmark = likest_landmark(l, point, view->camera.position)))
                g_ptr_array_add(found, (void *)landmark);
        }
    }
    return found;
}

gn_features *gn_through_lens(const gn_features *features, const gn_flat_lens *lens)
{
    gn_features *seen =
        g_memdup2(features, sizeof *features +
                                features->count * (sizeof(gn_keypoint) + sizeof(gn_descriptor)));
    for (gn_keypoint *k = seen->keypoints; k < seen->keypoints + seen->count; k++) {
        const vec3 ray = gn_lens_ray(lens, k), u = unit(ray);
        k->size *= (float)gn_lens_scale(ray);
        k->noise *= (float)gn_lens_scale(ray);
        memcpy(k->ray, (float[3]){(float)u.x, (float)u.y, (float)u.z}, sizeof k->ray);
    }
    return seen;
}

// Replaces the ties by those within `slack` radians of where the view sees each landmark.
static void match_guided(const gn_landmarks *l, const gn_features *features, gn_placement *p,
                         double slack)
{
    g_autoptr(GPtrArray) near = gn_landmarks_in_view(l, p->ties, &p->view);
    g_autofree gn_landmark *copies = g_new(gn_landmark, near->len + 1);
    for (unsigned i = 0; i < near->len; i++)
        copies[i] = *(const gn_landmark *)near->pdata[i];
    g_autofree gn_features *seen = gn_through_lens(features, &p->view.lens);
    g_autoptr(GArray) matches =
        gn_match_projected(&(gn_view){seen, p->view.camera}, copies, (int)near->len,
                           (gn_tolerance){0.3 * GN_DEGREE + slack, 5});
    g_array_set_size(p->ties, matches->len);
    for (unsigned i = 0; i < matches->len; i++)
        *GN_TIE(p->ties, i) = gn_tie_to(l, &features->keypoints[GN_MATCH(matches, i)->a],
                                        near->pdata[GN_MATCH(matches, i)->b]);
}

static bool refit(gn_placement *p, bool fixed, double slack)
{
    if (!gn_fit_view(p->ties, &p->view, fixed, slack))
        return false;
    gn_fit_sift(p->ties, &p->view, slack);
    return true;
}

static void lose(gn_placement *p, gn_loss loss)
{
    g_clear_pointer(&p->ties, g_array_unref);
    p->loss = loss;
}

void gn_flat_search_again(const gn_landmarks *l, const gn_features *features, gn_placement *p)
{
    match_guided(l, features, p, 0);
    if (!refit(p, true, 0) || p->ties->len < MIN_TIES)
        lose(p, GN_LOST_SHALLOW);
}

void gn_flat_glean(const gn_landmarks *l, const gn_features *features, gn_placement *p)
{
    match_guided(l, features, p, 0);
    gn_fit_sift(p->ties, &p->view, 0.002 / p->view.lens.focal);
}

bool gn_flat_grow(const gn_landmarks *l, const gn_features *features, gn_placement *p, bool known)
{
    const double rough = GN_ROUGH / hypot(p->view.lens.focal, 0.5);
    if (!refit(p, known, rough / 3) || !refit(p, known, rough / 10))
        return false;
    for (int round = 0; round < 4; round++) {
        const unsigned before = p->ties->len;
        match_guided(l, features, p, rough / (1 + round));
        if (!refit(p, known, rough / 6) || !refit(p, known, rough / 20) || !refit(p, known, 0) ||
            p->ties->len < MIN_TIES / 2)
            return false;
        if (round && p->ties->len < before + before / 8)
            break;
    }
    return true;
}

// Each feature's nearest landmark in the whole scene, those that stand out most first.
static GArray *match_all(const gn_landmarks *l, const gn_lookup *lookup)
{
    const gn_features *features = lookup->features;
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * features->count + 1);
    int count = 0;
    for (int i = 0; i < features->count; i++) {
        const gn_hit hit = lookup->hits[i];
        if (hit.landmark)
            order[count++] = (gn_ranked){hit.distance / hit.elsewhere, i};
    }
    gn_sort(order, count, order + count);
    GArray *ties = g_array_set_size(gn_ties_new(), count);
    for (int i = 0; i < count; i++)
        *GN_TIE(ties, i) = gn_tie_to(l, &features->keypoints[order[i].index],
                                     lookup->hits[order[i].index].landmark);
    return ties;
}

static GArray *ties_seen_by(const gn_landmarks *l, const GArray *ties, int frame)
{
    GArray *seen = gn_ties_new();
    for (unsigned i = 0; i < ties->len; i++) {
        const gn_point *point = point_of(l, GN_TIE(ties, i));
        bool near = false;
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            near |= abs(l->scene->observations[o].frame - frame) <= 1;
        if (near)
            g_array_append_vals(seen, GN_TIE(ties, i), 1);
    }
    return seen;
}

void gn_remove_explained(GArray *ties, const gn_flat_view *view)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < ties->len; i++) {
        const gn_tie *tie = GN_TIE(ties, i);
        const vec3 ray = gn_lens_ray(&view->lens, tie->keypoint);
        if (distance(unit(ray), ray_to(&view->camera, tie->position)) > GN_ROUGH / length(ray))
            *GN_TIE(ties, kept++) = *tie;
    }
    g_array_set_size(ties, kept);
}

double gn_placement_depth(const gn_placement *p)
{
    g_autofree float *depths = g_new(float, p->ties->len + 1);
    for (unsigned i = 0; i < p->ties->len; i++)
        depths[i] = (float)distance(GN_TIE(p->ties, i)->position, p->view.camera.position);
    return gn_median(depths, p->ties->len);
}

bool gn_are_alike(const gn_placement *a, const gn_placement *b)
{
    g_autoptr(GArray) left = g_array_copy(b->ties);
    gn_remove_explained(left, &a->view);
    return 2 * left->len < b->ties->len;
}

typedef struct contest {
    gn_placement best;
    int proof, rival_proof;
} contest;

static void enter(contest *c, gn_placement p, int proof)
{
    const bool wins = !c->best.ties || proof > c->proof;
    if (c->best.ties && !(wins ? gn_are_alike(&p, &c->best) : gn_are_alike(&c->best, &p)))
        c->rival_proof = MAX(c->rival_proof, MIN(proof, c->proof));
    lose(wins ? &c->best : &p, GN_LOST_AMBIGUOUS);
    if (wins)
        c->best = p, c->proof = proof;
}

gn_placement gn_flat_search(const gn_landmarks *l, const gn_lookup *lookup,
                            const gn_flat_lens *lens)
{
    const gn_features *features = lookup->features;
    g_autoptr(GArray) open = match_all(l, lookup);
    int tried[ATTEMPTS];
    contest c = {.best.loss = GN_LOST_ELSEWHERE};
    for (int attempt = 0; attempt < ATTEMPTS && open->len; attempt++) {
        g_autofree float *votes = votes_for_frames(l, open, 30);
        for (int i = 0; i < attempt; i++)
            for (int f = MAX(tried[i] - 1, 0);
                 tried[i] >= 0 && f <= MIN(tried[i] + 1, (int)l->scene->frame_count - 1); f++)
                votes[f] /= 2;
        tried[attempt] = gn_elect(votes, l->scene->frame_count);
        g_autoptr(GArray) near = ties_seen_by(l, open, tried[attempt]);
        gn_placement p = {0};
        if (!(p.ties = gn_resect(near, lens, &p.view)))
            continue;
        gn_remove_explained(open, &p.view);
        if (!gn_flat_grow(l, features, &p, lens) || p.ties->len < MIN_TIES) {
            lose(&p, GN_LOST_ELSEWHERE);
            continue;
        }
        gn_remove_explained(open, &p.view);
        const int proof = gn_count_unique(l, p.ties), count = (int)p.ties->len;
        enter(&c, p, proof);
        if (proof >= 40 && 2 * proof > count) // Nothing much repeats here.
            break;
    }
    if (c.best.ties &&
        (!gn_is_proof(c.proof, (int)c.best.ties->len) || 3 * c.rival_proof > c.proof))
        lose(&c.best, GN_LOST_AMBIGUOUS);
    return c.best;
}
