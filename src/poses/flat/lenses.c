#include "poses/flat/lenses.h"

#include "base/sort.h"

// What a picture says of the logarithm of its focal length.
typedef struct opinion {
    gn_flat_picture *picture;
    double focal, variance;
    int group; // The index of the first of those that share a lens, or -1.
} opinion;

// Errors are not as independent as least squares take them to be, and once the deviation is beyond
// SURE their small biases decide.
#define SURE       0.003
#define DOUBT      1.5
#define FOCAL_PLAY 0.002 // The focus changes the focal length by so much.
#define AGREEMENT  3.0   // In deviations.
#define VAGUE      0.02  // An opinion with a larger deviation founds no group.
#define CLUELESS   0.1   // With this one it says nothing of a zoom.

static double focal_variance(const mat3 *information)
{
    return solve3(information, (vec3){1, 0, 0}).x;
}

static mat3 discounted(const mat3 *information)
{
    mat3 less = {0};
    add_scaled_matrix(&less, *information, 1 / (1 + focal_variance(information) / (SURE * SURE)));
    return less;
}

static double disagreement(const opinion *a, const opinion *b)
{
    return fabs(a->focal - b->focal) / sqrt(a->variance + b->variance);
}

// Gives some pictures one lens, and fits it with all their poses.
static void fit_together(gn_flat_picture *const *pictures, int count)
{
    gn_flat_lens lens = pictures[0]->placement.view.lens;
    g_autofree gn_fit *fits = g_new0(gn_fit, count);
    // Each first follows its own valley of nearly equal fits to that lens.
    for (int i = 1; i < count; i++) {
        gn_placement *p = &pictures[i]->placement;
        const vec3 way = {log(lens.focal / p->view.lens.focal), lens.k1 - p->view.lens.k1,
                          lens.k2 - p->view.lens.k2};
        const int steps = 1 + (int)(length(way) / 0.03);
        for (int n = 0; n < steps && gn_fit_linearise(p->ties, &p->view, 1e-3, &fits[i]); n++)
            p->view =
                (gn_flat_view){gn_fit_camera(&fits[i], &p->view.camera, scaled(way, 1.0 / steps)),
                               gn_lens_moved(&p->view.lens, scaled(way, 1.0 / steps))};
        p->view.lens = lens;
    }
    for (int round = 0; round < 6; round++) {
        gn_lens_system system = gn_lens_prior(&lens, pictures[0]->frame->focal);
        for (int i = 0; i < count; i++) {
            const gn_placement *p = &pictures[i]->placement;
            if (!gn_fit_linearise(p->ties, &p->view, 0, &fits[i]))
                fits[i] = (gn_fit){0};
            gn_lens_system_add(&system, &fits[i].system);
        }
        const vec3 wanted = solve3(&system.information, system.pull);
        const vec3 step = scaled(wanted, MIN(1, 0.05 / length(wanted)));
        lens = gn_lens_moved(&lens, step);
        for (int i = 0; i < count; i++) {
            gn_flat_view *view = &pictures[i]->placement.view;
            *view = (gn_flat_view){gn_fit_camera(&fits[i], &view->camera, step), lens};
            pictures[i]->information = discounted(&system.information);
            pictures[i]->founder = pictures[0];
            pictures[i]->sharers = count;
        }
    }
}

static opinion opinion_of(gn_flat_picture *picture)
{
    fit_together(&picture, 1);
    gn_placement *p = &picture->placement;
    for (int i = 0; i < 3 && gn_fit_drop_lone_witness(p->ties, &p->view); i++)
        fit_together(&picture, 1);
    const double variance = DOUBT * DOUBT * focal_variance(&picture->information);
    return (opinion){picture, log(picture->placement.view.lens.focal),
                     variance + FOCAL_PLAY * FOCAL_PLAY, -1};
}

// The weighted mean of the free opinions that agree with one.
static opinion consensus_around(const opinion *all, int count, opinion centre)
{
    for (int round = 0; round < 3; round++) {
        double sum = 0, weight = 0;
        for (const opinion *o = all; o < all + count; o++)
            if (o->group < 0 && disagreement(o, &centre) < AGREEMENT)
                sum += o->focal / o->variance, weight += 1 / o->variance;
        if (weight > 0)
            centre.focal = sum / weight, centre.variance = 1 / weight;
    }
    return centre;
}

// The surest opinions found the groups. `centres` gets that of each group, under its first index.
static void form_groups(opinion *all, int count, opinion *centres, int *founders, int *groups)
{
    g_autofree gn_ranked *order = g_new(gn_ranked, 2 * count);
    for (int i = 0; i < count; i++)
        order[i] = (gn_ranked){(float)all[i].variance, i};
    gn_sort(order, count, order + count);
    for (int n = 0; n < count; n++) {
        const int first = order[n].index;
        if (all[first].group >= 0 || (n && all[first].variance > VAGUE * VAGUE))
            continue;
        centres[first] = consensus_around(all, count, all[first]);
        founders[(*groups)++] = all[first].group = first;
        for (opinion *o = all; o < all + count; o++)
            if (o->group < 0 && disagreement(o, &centres[first]) < AGREEMENT)
                o->group = first;
    }
}

static bool is_sure(const opinion *o)
{
    return o->variance < 4 * SURE * SURE;
}

// Where the lens has changed, a vague opinion may be of any focal length. It stays only in a group
// that several sure ones bear out, and if it suits no other or the pictures around it are in that.
static void release_doubtful(opinion *all, int count, const opinion *centres, const int *founders,
                             int groups)
{
    enum { SEVERAL = 3 };
    g_autofree int *sure = g_new0(int, count);
    for (const opinion *o = all; o < all + count; o++)
        if (o->group >= 0)
            sure[o->group] += is_sure(o);
    for (int i = 0; i < count; i++) {
        const int group = all[i].group;
        if (group < 0 || group == i || is_sure(&all[i]))
            continue;
        int suited = 0;
        for (int g = 0; g < groups; g++)
            suited += disagreement(&all[i], &centres[founders[g]]) < AGREEMENT;
        const bool amid =
            all[i ? i - 1 : 1].group == group && all[i + 1 < count ? i + 1 : i - 1].group == group;
        if (sure[group] < SEVERAL || (suited > 1 && !amid))
            all[i].group = -1;
    }
}

static void share_among(gn_flat_picture *const *pictures, int count)
{
    g_autofree opinion *all = g_new(opinion, 2 * count);
    g_autofree int *founders = g_new(int, count);
    g_autofree gn_flat_picture **members = g_new(gn_flat_picture *, count);
    opinion *centres = all + count;
    int groups = 0;
    for (int i = 0; i < count; i++)
        all[i] = opinion_of(pictures[i]);
    form_groups(all, count, centres, founders, &groups);
    bool has_changed = groups > 1;
    for (int i = 0; i < count; i++)
        has_changed |= all[i].group < 0;
    if (has_changed)
        release_doubtful(all, count, centres, founders, groups);
    for (int g = 0; g < groups; g++) {
        int size = 0;
        members[size++] = pictures[founders[g]];
        for (int i = 0; i < count; i++)
            if (all[i].group == founders[g] && i != founders[g])
                members[size++] = pictures[i];
        fit_together(members, size);
    }
}

void gn_share_lenses(gn_flat_camera *c)
{
    g_autofree gn_flat_picture **placed = g_new(gn_flat_picture *, c->count);
    int count = 0;
    for (int i = 0; i < c->count; i++)
        if (c->pictures[i]->placement.ties)
            placed[count++] = c->pictures[i];
    c->usual = NULL;
    if (!count)
        return;
    share_among(placed, count);
    c->usual = placed[0]->founder;
    for (int i = 1; i < count; i++)
        c->usual = placed[i]->sharers > c->usual->sharers ? placed[i]->founder : c->usual;
    c->lens = c->usual->placement.view.lens;
    c->zooms = 3 * c->usual->sharers < 2 * count;
}

bool gn_zoom_is_guessed(const gn_flat_picture *p)
{
    return p->founder->sharers == 1 && p->camera->usual != p &&
           (p->generation > 1 || !(DOUBT * sqrt(focal_variance(&p->information)) < CLUELESS));
}
