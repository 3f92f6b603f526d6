#include "poses/flat/network.h"

#include "base/monitor.h"
#include "poses/flat/tracks.h"
#include "poses/random.h"

enum {
    POSE = GN_POSE_UNKNOWNS,
    UNKNOWNS = GN_VIEW_UNKNOWNS,
    TRACKS = 300, // That a picture needs. The longest are taken first.
    ROUNDS = 12,
    DRAWS = 32,
};

#define MAX_LENS_STEP 0.03

// The system has a node for each picture's pose, and after those one for each lens.
typedef struct network {
    const gn_album *album;
    const GArray *chosen;
    int *lenses;    // The node of each chosen picture's lens, or -1 if that stays.
    GArray *tracks; // A gn_sighting of each.
    gn_sparse system;
} network;

static gn_flat_picture *picture_at(const network *n, unsigned node)
{
    return &n->album->pictures[GN_INT(n->chosen, node)];
}

static int node_of(const network *n, gn_sighting s)
{
    return n->album->pictures[s.picture].node;
}

static void number_nodes(network *n)
{
    const int count = (int)n->chosen->len;
    g_autofree int *sharers = g_new0(int, count);
    for (int i = 0; i < count; i++)
        picture_at(n, i)->node = i;
    for (int i = 0; i < count; i++)
        if (picture_at(n, i)->founder->node >= 0)
            sharers[picture_at(n, i)->founder->node]++;
    n->system = (gn_sparse){.nodes = count, .unknowns = POSE};
    for (int i = 0; i < count; i++)
        n->lenses[i] =
            sharers[i] && sharers[i] == picture_at(n, i)->sharers ? n->system.nodes++ : -1;
    for (int i = 0; i < count; i++)
        if (picture_at(n, i)->founder->node >= 0)
            n->lenses[i] = n->lenses[picture_at(n, i)->founder->node];
}

// A track is offered by the first of its pictures that is chosen.
static void offer_track(const network *n, gn_sighting first, int shortest, int longest, int *held)
{
    gn_flat_track t;
    bool wanted = false;
    if (!gn_follow_track(n->album, first, &t) || t.count < shortest || t.count > longest)
        return;
    for (int i = 0; i < t.count; i++) {
        const int node = node_of(n, t.sightings[i]);
        if (node >= 0 && node < node_of(n, first))
            return;
        wanted |= node >= 0 && held[node] < TRACKS * (shortest > 2 ? 1 : 1.5);
    }
    if (!wanted)
        return;
    for (int i = 0; i < t.count; i++)
        if (node_of(n, t.sightings[i]) >= 0)
            held[node_of(n, t.sightings[i])]++;
    g_array_append_val(n->tracks, first);
}

// All pictures take turns, so that none has all its tracks on the side of its predecessor.
static void choose_tracks(const network *n)
{
    g_autofree int *held = g_new0(int, n->chosen->len);
    for (int shortest = 3; shortest >= 2; shortest--)
        for (int k = 0; k < GN_MAX_FEATURES; k++)
            for (unsigned i = 0; i < n->chosen->len; i++)
                if (k < gn_features_of(picture_at(n, i))->count)
                    offer_track(n, (gn_sighting){GN_INT(n->chosen, i), k}, shortest,
                                shortest > 2 ? GN_MAX_TRACK : 2, held);
}

static void join_nodes(GHashTable *seen, GArray *edges, int a, int b)
{
    if (a >= 0 && b > a && g_hash_table_add(seen, GSIZE_TO_POINTER((size_t)a * 4294967311u + b)))
        g_array_append_val(edges, ((gn_edge){a, b}));
}

static bool make_system(network *n, gn_error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(gn_edge));
    for (unsigned i = 0; i < n->chosen->len; i++)
        join_nodes(seen, edges, (int)i, n->lenses[i]);
    for (unsigned i = 0; i < n->tracks->len; i++) {
        gn_flat_track t;
        int nodes[2 * GN_MAX_TRACK], count = 0;
        gn_follow_track(n->album, g_array_index(n->tracks, gn_sighting, i), &t);
        for (int k = 0; k < t.count; k++)
            if ((nodes[count] = node_of(n, t.sightings[k])) >= 0)
                nodes[count + 1] = n->lenses[nodes[count]], count += 2;
        for (int k = 0; k < count * count; k++)
            join_nodes(seen, edges, nodes[k / count], nodes[k % count]);
    }
    return gn_sparse_init(&n->system, (gn_edge *)edges->data, edges->len, err);
}

// Adds the part of the normal equations whose rows are of picture `a` and whose columns are of `b`.
static void add_part(const network *n, int a, int b, gn_fit_row part[UNKNOWNS])
{
    const int rows[2] = {a, n->lenses[a]}, columns[2] = {b, n->lenses[b]}, sizes[2] = {POSE, 3};
    for (int r = 0; r < 2 && rows[r] >= 0; r++) {
        for (int c = 0; c < 2 && columns[c] >= 0; c++) {
            gn_row *block = gn_sparse_block(&n->system, rows[r], columns[c]);
            for (int i = 0; block && i < sizes[r]; i++) {
                for (int k = 0; k < sizes[c]; k++)
                    block[i][k] += part[r * POSE + i][c * POSE + k];
                if (a == b && r == c)
                    block[i][GN_RIGHT_SIDE] += part[r * POSE + i][UNKNOWNS];
            }
        }
    }
}

// The point is eliminated. It fits best already, so the right-hand side owes it nothing.
static void add_track(const network *n, gn_sighting first, double slack)
{
    gn_flat_track t;
    vec3 by_point[GN_MAX_TRACK][UNKNOWNS], solved[GN_MAX_TRACK][UNKNOWNS];
    gn_follow_track(n->album, first, &t);
    gn_triangulate_track(n->album, &t, slack);
    for (int s = 0; s < t.count; s++) {
        for (int i = 0; i < UNKNOWNS; i++) {
            by_point[s][i] = add(scaled(vec_of(t.rows[s][0] + 3), t.rows[s][0][i]),
                                 scaled(vec_of(t.rows[s][1] + 3), t.rows[s][1][i]));
            solved[s][i] = times(&t.covariance, by_point[s][i]);
        }
    }
    for (int pair = 0; pair < t.count * t.count; pair++) {
        const int a = pair / t.count, b = pair % t.count;
        if (node_of(n, t.sightings[a]) < 0 || node_of(n, t.sightings[b]) < 0)
            continue;
        gn_fit_row part[UNKNOWNS] = {0};
        if (a == b)
            gn_fit_add_rows(part, t.rows[a], 1);
        for (int i = 0; i < UNKNOWNS; i++)
            for (int k = 0; k < UNKNOWNS; k++)
                part[i][k] -= dot(by_point[a][i], solved[b][k]);
        add_part(n, node_of(n, t.sightings[a]), node_of(n, t.sightings[b]), part);
    }
}

// With a loose hold on the pose, so that one that nothing else holds stays, and is seen to be weak.
static void add_picture(const network *n, int node, double slack)
{
    const gn_flat_picture *p = picture_at(n, node);
    const gn_flat_view *view = &p->placement.view;
    gn_fit_row part[UNKNOWNS] = {0};
    gn_fit_accumulate(p->placement.ties, view, slack / view->lens.focal, part);
    for (int i = 0; i < POSE; i++)
        part[i][i] += i < 3 ? 25 : 25 / (p->depth * p->depth);
    if (p->founder == p && n->lenses[node] >= 0) {
        const gn_lens_system prior = gn_lens_prior(&view->lens, p->frame->focal);
        gn_row *block = gn_sparse_block(&n->system, n->lenses[node], n->lenses[node]);
        for (int i = 0; i < 3; i++) {
            part[POSE + i][POSE + i] += (&prior.information.row[i].x)[i] + (i ? 0 : 25);
            part[POSE + i][UNKNOWNS] += (&prior.pull.x)[i];
            block[3 + i][3 + i] = 1; // A lens needs only half of its node.
        }
    }
    add_part(n, node, node, part);
}

// Returns the largest turn.
static double take_step(const network *n)
{
    double share = 1, largest = 0;
    for (int node = (int)n->chosen->len; node < n->system.nodes; node++)
        share = MIN(share, MAX_LENS_STEP / length(vec_of(gn_sparse_value(&n->system, node))));
    for (unsigned i = 0; i < n->chosen->len; i++) {
        gn_flat_view *view = &picture_at(n, i)->placement.view;
        const double *step = gn_sparse_value(&n->system, (int)i);
        view->camera = camera_moved(&view->camera, scaled(vec_of(step), share),
                                    scaled(vec_of(step + 3), share));
        if (n->lenses[i] >= 0)
            view->lens = gn_lens_moved(
                &view->lens, scaled(vec_of(gn_sparse_value(&n->system, n->lenses[i])), share));
        largest =
            MAX(largest, length(vec_of(step)) + length(vec_of(step + 3)) / picture_at(n, i)->depth);
    }
    return largest;
}

static void measure_deviations(const network *n)
{
    gn_random random = {0};
    for (unsigned i = 0; i < n->chosen->len; i++)
        picture_at(n, i)->deviation = picture_at(n, i)->focal_deviation = 0;
    for (int draw = 0; draw < DRAWS; draw++) {
        for (int i = 0; i < n->system.nodes * POSE; i++)
            n->system.vector[i / POSE][i % POSE] =
                (gn_random_below(&random, 2) ? 1 : -1) / sqrt(DRAWS);
        gn_sparse_backward(&n->system);
        for (unsigned i = 0; i < n->chosen->len; i++) {
            gn_flat_picture *p = picture_at(n, i);
            p->deviation =
                hypot(p->deviation, length(vec_of(gn_sparse_value(&n->system, (int)i) + 3)));
            if (n->lenses[i] >= 0)
                p->focal_deviation =
                    hypot(p->focal_deviation, *gn_sparse_value(&n->system, n->lenses[i]));
        }
    }
}

// The slack shrinks from round to round, so that what fits badly at first can still pull.
static bool iterate(const network *n, gn_error *err)
{
    const gn_flat_params *params = n->album->params;
    for (int round = 0; round < ROUNDS; round++) {
        const double slack = round < 2 ? 0.001 / (1 + 3 * round) : 0;
        gn_sparse_zero(&n->system);
        for (unsigned i = 0; i < n->chosen->len; i++)
            add_picture(n, (int)i, slack);
        for (unsigned i = 0; i < n->tracks->len; i++) {
            add_track(n, g_array_index(n->tracks, gn_sighting, i), slack);
            if (!gn_proceed(params->monitor, err))
                return false;
        }
        if (!gn_sparse_factor(&n->system, 1e-10, params->workers, params->monitor))
            return gn_proceed(params->monitor, err);
        gn_sparse_forward(&n->system);
        gn_sparse_backward(&n->system);
        if (take_step(n) < 1e-4 && !slack)
            break;
    }
    measure_deviations(n);
    return true;
}

bool gn_adjust_pictures(const gn_album *album, const GArray *chosen, gn_error *err)
{
    if (!chosen->len)
        return true;
    g_autofree int *lenses = g_new(int, chosen->len);
    g_autoptr(GArray) tracks = g_array_new(false, false, sizeof(gn_sighting));
    network n = {album, chosen, lenses, tracks};
    number_nodes(&n);
    choose_tracks(&n);
    const bool ok = make_system(&n, err) && iterate(&n, err);
    gn_sparse_clear(&n.system);
    for (unsigned i = 0; i < chosen->len; i++)
        picture_at(&n, i)->node = -1;
    return ok;
}
