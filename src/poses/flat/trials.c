#include "poses/flat/trials.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/flat/candidates.h"
#include "poses/flat/probes.h"
#include "poses/flat/slants.h"
#include "poses/flat/surface.h"

enum {
    CELLS = 256,
    MIN_UNIQUE = 5,    // Ties, for a place to be believed,
    MIN_EXCLUSIVE = 4, // and cells.
    PLANES = 6,
    PANORAMAS = 3,
    BATCH = 64, // Pictures that are tried at once.
};

#define MIN_SPACING     0.009 // Of a cell's samples, in half diagonals.
#define MIN_CONTRAST    6     // In levels, of a cell that tells places apart.
#define MIN_START       0.4   // The correlation at which aligning is worth trying.
#define MIN_CORRELATION 0.8
#define MAX_DEVIATION   0.2 // In samples. An edge has more.

typedef struct cell {
    gn_grid grid;
    gn_patch patch;
    bool is_telling;
} cell;

typedef struct trial {
    const struct sheet *sheet;
    gn_placement *placement;
    vec3 planes[PLANES];
    int unique;              // Ties.
    int agreeing, exclusive; // Cells. The latter are telling, and agree with no other place.
    int plane_count, frames[PANORAMAS], frame_count;
    bool agrees[PANORAMAS][CELLS];
} trial;

typedef struct sheet {
    gn_flat_picture *picture;
    gn_features *features; // With the slanted ones.
    gn_lookup lookup;
    GArray *candidates;
    trial *trials; // One for each.
    cell *cells;
    int trial_count, cell_count;
} sheet;

typedef struct job {
    const gn_album *album;
    sheet *sheets;
} job;

static double contrast_of(const gn_patch *patch)
{
    double sum = 0, squares = 0;
    for (int i = 0; i < GN_PATCH_AREA; i++)
        sum += patch->levels[i], squares += patch->levels[i] * (double)patch->levels[i];
    return sqrt(MAX(squares / GN_PATCH_AREA - pow(sum / GN_PATCH_AREA, 2), 0)) / 256;
}

static bool cut_cells(sheet *s, const gn_pyramid *pyramid, const gn_flat_lens *lens, double pixel,
                      gn_error *err)
{
    const double spacing = MAX(MIN_SPACING, 1.2 * pixel * lens->focal), step = 12 * spacing;
    const bool ok = (s->cells = gn_alloc(CELLS, sizeof *s->cells, err));
    const int columns = (int)(pyramid->span[0] / step - 0.4),
              rows = (int)(pyramid->span[1] / step - 0.4);
    for (int i = 0; ok && i < columns * rows && s->cell_count < CELLS; i++) {
        const int row = i / columns, column = i % columns;
        const vec3 place = {(column - (columns - 1) / 2.0) * step, (row - (rows - 1) / 2.0) * step};
        cell *c = &s->cells[s->cell_count];
        c->grid = gn_grid_at(lens, place, spacing);
        if (GN_ISA_PICK(gn_patcher, gn_isa_best())->cut(pyramid, lens, &c->grid, &c->patch))
            c->is_telling = contrast_of(&c->patch) > MIN_CONTRAST, s->cell_count++;
    }
    return ok;
}

// The nearer a panorama is, the less it matters that the surfaces are only guessed.
static void start_trial(const gn_album *album, trial *t)
{
    enum { SEEING = 6 };
    const gn_placement *p = t->placement;
    g_autoptr(GPtrArray) near = gn_landmarks_in_view(&album->landmarks, p->ties, &p->view);
    t->plane_count = gn_main_planes(&album->landmarks, p->ties, near, &p->view, PLANES, t->planes);
    int frames[SEEING];
    float nearness[SEEING] = {0};
    for (int i = gn_choose_panoramas(album->params, p->ties, SEEING, frames); i-- > 0;)
        nearness[i] =
            (float)(1 / distance(p->view.camera.position,
                                 vec_of(album->params->scene->poses[frames[i]].position)));
    for (int best; t->frame_count < PANORAMAS && (best = gn_elect(nearness, SEEING)) >= 0;)
        t->frames[t->frame_count++] = frames[best];
}

// Where the pictures before and after it were taken.
static GArray *list_hints(const gn_album *album, const gn_flat_picture *p)
{
    GArray *hints = g_array_new(false, false, sizeof(vec3));
    for (int side = -1; side <= 1; side += 2) {
        ptrdiff_t i = p - album->pictures + side;
        for (int n = 0; n < 16 && i >= 0 && i < (ptrdiff_t)album->params->count; n++, i += side) {
            if (album->pictures[i].placement.ties) {
                g_array_append_val(hints, album->pictures[i].placement.view.camera.position);
                break;
            }
        }
    }
    return hints;
}

// Returns whether any has enough unique ties to be believed.
static bool list_trials(const gn_album *album, sheet *s)
{
    const gn_flat_camera *c = s->picture->camera;
    g_autoptr(GArray) hints = list_hints(album, s->picture);
    s->candidates = gn_find_candidates(&album->landmarks, &s->lookup,
                                       c->usual && !c->zooms ? &c->lens : NULL, hints);
    s->trial_count = (int)s->candidates->len;
    s->trials = g_new0(trial, s->trial_count);
    bool is_hopeful = false;
    for (int i = 0; i < s->trial_count; i++) {
        gn_placement *p = GN_CANDIDATE(s->candidates, i);
        s->trials[i] = (trial){s, p, .unique = gn_count_unique(&album->landmarks, p->ties)};
        is_hopeful |= s->trials[i].unique >= MIN_UNIQUE;
    }
    return is_hopeful;
}

static bool prepare(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    const gn_album *album = j->album;
    sheet *s = &j->sheets[index];
    gn_pyramid pyramid;
    bool ok = gn_pyramid_read(s->picture->frame->path, true, &pyramid, err) &&
              (s->features = gn_add_slanted(gn_features_of(s->picture), &pyramid, err)) &&
              gn_look_up(&album->landmarks, s->features, &s->lookup, err) &&
              gn_proceed(album->params->monitor, err);
    if (ok && list_trials(album, s)) {
        for (trial *t = s->trials; t < s->trials + s->trial_count; t++)
            start_trial(album, t);
        ok = !s->trials->frame_count ||
             cut_cells(s, &pyramid, &s->trials->placement->view.lens,
                       gn_panorama_pixel(album->params, s->trials->frames[0]), err);
    }
    gn_pyramid_clear(&pyramid);
    return ok;
}

static void compare_cells(const gn_pyramid *sphere, const camera *panorama, const gn_probe *probe)
{
    const gn_patch_kernels *kernels = GN_ISA_PICK(gn_patcher, gn_isa_best());
    trial *t = probe->what;
    for (int i = 0; i < t->sheet->cell_count; i++) {
        const cell *c = &t->sheet->cells[i];
        const gn_grid grid = gn_grid_at(&t->placement->view.lens, c->grid.centre, c->grid.right.x);
        bool *agrees = &t->agrees[probe->which][i];
        for (int n = 0; n < t->plane_count && !*agrees; n++) {
            gn_grid seen;
            if (!gn_grid_transfer(&grid, &t->placement->view.camera, t->planes[n], panorama,
                                  &seen) ||
                kernels->correlate(sphere, &c->patch, &seen) < MIN_START)
                continue;
            const gn_alignment found = kernels->align(sphere, &c->patch, &seen);
            *agrees = found.likeness > 0 && found.deviation < MAX_DEVIATION &&
                      kernels->correlate(sphere, &c->patch, &found.grid) > MIN_CORRELATION;
        }
    }
}

static bool agrees(const trial *t, int index)
{
    bool any = false;
    for (int i = 0; i < PANORAMAS; i++)
        any |= t->agrees[i][index];
    return any;
}

static void count_cells(const sheet *s)
{
    for (int i = 0; i < s->cell_count; i++) {
        int suitors = 0;
        for (const trial *t = s->trials; t < s->trials + s->trial_count; t++)
            suitors += agrees(t, i);
        for (trial *t = s->trials; t < s->trials + s->trial_count; t++) {
            t->agreeing += agrees(t, i);
            t->exclusive += agrees(t, i) && suitors == 1 && s->cells[i].is_telling;
        }
    }
}

static int proof_of(const trial *t)
{
    return 2 * t->exclusive + t->unique;
}

// Pixels alone prove nothing: a cell may disagree with the true place only because its surface was
// not guessed there. So the place that explains most must have both kinds of proof.
static const trial *choose(const sheet *s)
{
    count_cells(s);
    const trial *best = s->trials;
    for (const trial *t = s->trials; t < s->trials + s->trial_count; t++)
        best = t->agreeing > best->agreeing ? t : best;
    for (const trial *t = s->trials; t < s->trials + s->trial_count; t++)
        if (t != best && 2 * proof_of(t) > proof_of(best))
            return NULL;
    return best->unique >= MIN_UNIQUE && best->exclusive >= MIN_EXCLUSIVE ? best : NULL;
}

static bool decide(const gn_landmarks *landmarks, const sheet *s, gn_error *err)
{
    const trial *best = s->trial_count ? choose(s) : NULL;
    if (!best)
        return true;
    gn_flat_picture *p = s->picture;
    p->placement = *best->placement;
    best->placement->ties = NULL;
    if (!(p->adopted =
              gn_adopt_slanted(s->features, gn_features_of(p)->count, p->placement.ties, err)))
        return false;
    gn_lookup_clear(&p->lookup);
    return gn_look_up(landmarks, p->adopted, &p->lookup, err);
}

static void clear_sheet(sheet *s)
{
    g_clear_pointer(&s->candidates, g_array_unref);
    gn_lookup_clear(&s->lookup);
    g_free(s->trials);
    free(s->cells);
    free(s->features);
}

static bool resolve_batch(job *j, size_t count, gn_error *err)
{
    const gn_flat_params *params = j->album->params;
    g_autoptr(GArray) probes = g_array_new(false, false, sizeof(gn_probe));
    bool ok = gn_parallel_for(gn_picture_workers(params), count, prepare, j, err);
    for (sheet *s = j->sheets; ok && s < j->sheets + count; s++)
        for (trial *t = s->trials; t < s->trials + s->trial_count; t++)
            for (int i = 0; i < t->frame_count; i++)
                g_array_append_val(probes, ((gn_probe){t->frames[i], t, i}));
    ok = ok && gn_run_probes(params, probes, compare_cells, err);
    for (sheet *s = j->sheets; s < j->sheets + count; s++) {
        ok = ok && decide(&j->album->landmarks, s, err);
        clear_sheet(s);
    }
    return ok;
}

bool gn_try_places(const gn_album *album, gn_error *err)
{
    sheet sheets[BATCH];
    bool ok = true;
    for (size_t next = 0; ok && next < album->params->count;) {
        size_t count = 0;
        for (; count < BATCH && next < album->params->count; next++)
            if (!album->pictures[next].placement.ties && album->pictures[next].frame->path)
                sheets[count++] = (sheet){&album->pictures[next]};
        ok = resolve_batch(&(job){album, sheets}, count, err);
    }
    return ok;
}
