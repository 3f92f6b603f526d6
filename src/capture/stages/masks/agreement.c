#include "capture/stages/masks/agreement.h"

// On a blurred lawn or sky the model may take most of a view for a person, though never with a high
// score. Someone who is that near shows in other views as well.
#define HUGE_SHARE  0.33
#define PLAIN_SCORE 0.7

enum { SAMPLES_PER_SIDE = 160, REACH_PER_SIDE = 50 };

// Marks are EXCLUDED where a view's wanted findings are.
typedef struct witness {
    const gn_sheet_view *view;
    GArray *findings;
    double turn[3][3];
    gn_image marks;
} witness;

static gn_finding *finding_at(const witness *w, unsigned index)
{
    return &g_array_index(w->findings, gn_finding, index);
}

static bool is_huge(const gn_finding *f)
{
    return gn_region_share(&f->region) > HUGE_SHARE;
}

static bool is_suspect(const gn_finding *f)
{
    return f->role == GN_WANTED && f->score < PLAIN_SCORE && is_huge(f);
}

static void mark(const witness *w, double reach)
{
    memset(w->marks.data, GN_KEPT, w->marks.stride * w->marks.height);
    for (unsigned i = 0; i < w->findings->len; i++)
        if (finding_at(w, i)->role == GN_WANTED)
            gn_region_paint(&finding_at(w, i)->region, (gn_brush){GN_EXCLUDED, reach}, &w->marks);
}

// The mark that one view has for a pixel of another, or -1 if it does not see that.
static int mark_for(const witness *w, const witness *from, int x, int y)
{
    const gn_pinhole *there = &from->view->camera, *here = &w->view->camera;
    const double ray[3] = {x + 0.5 - there->size / 2.0, y + 0.5 - from->view->height / 2.0,
                           there->focal};
    double seen[3] = {0};
    for (int i = 0; i < 3; i++) {
        const double world =
            from->turn[i][0] * ray[0] + from->turn[i][1] * ray[1] + from->turn[i][2] * ray[2];
        for (int k = 0; k < 3; k++)
            seen[k] += w->turn[i][k] * world;
    }
    const double u = here->size / 2.0 + here->focal * seen[0] / seen[2];
    const double v = w->view->height / 2.0 + here->focal * seen[1] / seen[2];
    return seen[2] > 0 && u >= 0 && u < here->size && v >= 0 && v < w->view->height
               ? ((const uint8_t *)gn_image_row(&w->marks, (int)v))[(int)u]
               : -1;
}

typedef struct votes {
    int all, seen, agreed; // Pixels: of a finding; that another view sees; that one has marked.
} votes;

static votes ask_others(const witness *all, int count, const witness *own, const gn_region *region)
{
    const int step = MAX(region->width / SAMPLES_PER_SIDE, 1);
    votes v = {0};
    for (unsigned i = 0; i < region->spans->len; i++) {
        const gn_span s = g_array_index(region->spans, gn_span, i);
        for (int x = s.begin; s.row % step == 0 && x < s.end; x += step) {
            bool seen = false, agreed = false;
            for (const witness *w = all; !agreed && w < all + count; w++) {
                const int said = w == own ? -1 : mark_for(w, own, x, s.row);
                seen |= said >= 0;
                agreed = said == GN_EXCLUDED;
            }
            v = (votes){v.all + 1, v.seen + seen, v.agreed + agreed};
        }
    }
    return v;
}

static void reject_suspects(const witness *all, int count)
{
    for (const witness *w = all; w < all + count; w++) {
        for (unsigned i = 0; i < w->findings->len; i++) {
            gn_finding *f = finding_at(w, i);
            const votes v = is_suspect(f) ? ask_others(all, count, w, &f->region) : (votes){0};
            if (2 * v.agreed < v.seen)
                f->role = GN_REFUTED;
            else if (f->role == GN_DOUBTFUL && is_huge(f))
                f->role = GN_REJECTED;
        }
    }
}

// A doubtful finding counts if most of it is what other views are sure of. The rest of it is often
// a limb that they cut off.
static void confirm_doubtful(const witness *all, int count)
{
    for (const witness *w = all; w < all + count; w++) {
        for (unsigned i = 0; i < w->findings->len; i++) {
            gn_finding *f = finding_at(w, i);
            const votes v =
                f->role == GN_DOUBTFUL ? ask_others(all, count, w, &f->region) : (votes){0};
            if (3 * v.agreed > 2 * v.all)
                f->role = GN_WANTED;
        }
    }
}

// Luggage counts if it touches someone in its view, and is not much larger than they are.
static void attach_luggage(const witness *w)
{
    double largest = 0;
    bool marked = false;
    for (unsigned i = 0; i < w->findings->len; i++)
        if (finding_at(w, i)->role == GN_WANTED)
            largest = MAX(largest, gn_region_share(&finding_at(w, i)->region));
    for (unsigned i = 0; i < w->findings->len; i++) {
        gn_finding *f = finding_at(w, i);
        if (f->role != GN_LUGGAGE)
            continue;
        if (!marked)
            mark(w, (double)w->marks.width / REACH_PER_SIDE);
        marked = true;
        const bool held = gn_region_share(&f->region) < 3 * largest &&
                          gn_region_overlap(&f->region, &w->marks) > 0;
        f->role = held ? GN_WANTED : GN_REJECTED;
    }
}

bool gn_check_views(const gn_views *views, GArray *const *findings, gn_error *err)
{
    const int count = views->count;
    g_autofree witness *all = g_new0(witness, count);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        const gn_pinhole *camera = &views->all[i].camera;
        all[i] = (witness){&views->all[i], findings[i]};
        gn_rotation_matrix(gn_rotation_of(camera->yaw, camera->pitch, 0), all[i].turn);
        if ((ok = gn_mask_blank(&all[i].marks, camera->size, all[i].view->height, err)))
            mark(&all[i], 0);
    }
    if (ok) {
        reject_suspects(all, count);
        for (int i = 0; i < count; i++)
            mark(&all[i], 0);
        confirm_doubtful(all, count);
    }
    for (int i = 0; i < count; i++) {
        if (ok)
            attach_luggage(&all[i]);
        gn_image_free(&all[i].marks);
    }
    return ok;
}
