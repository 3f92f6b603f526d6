// Which way is down. Edges give a few exact directions, such as the three axes of a room. Weaker
// signs, none of which always holds, choose among those and their opposites.
#include <glib/gstdio.h>

#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/world/world.h"

// The pictures that are read: as many as fit in the bytes, within these bounds.
enum { MIN_PICTURES = 4, MAX_PICTURES = 10, PICTURE_BYTES = 10 << 20 };

#define MAX_LEVEL_SWAY (1.5 * GN_DEGREE) // The RMS tilt of footage that counts as level.
#define ALIKE          (10 * GN_DEGREE)  // Candidates that are closer are no rivals.
#define MIN_MARGIN     1.0               // Of plausibility over a rival.
#define FLOOR_REWARD   1.0               // For a floor that every frame sees.

typedef struct evidence {
    const gn_scene *scene;
    const gn_up_params *params;
    size_t frames[MAX_PICTURES], pictures;
    gn_up_sighting sightings[MAX_PICTURES];
    vec3 sky, lamps; // Their means.
    mat3 mean_rotation;
    bool level;
    mat3 path; // The cameras' covariance, with a trace of 1, or 0.
    gn_vanishing directions[GN_MAX_VANISHING];
    int direction_count;
} evidence;

const char *gn_up_source_name(gn_up_source source)
{
    return (const char *const[]){"guess", "verticals", "level"}[source];
}

static void measure_cameras(evidence *e)
{
    const gn_scene *scene = e->scene;
    vec3 centre = {0};
    size_t posed = 0;
    for (const gn_pose *p = scene->poses; p < scene->poses + scene->frame_count; p++) {
        centre = p->loss ? centre : add(centre, vec_of(p->position));
        posed += !p->loss;
    }
    mat3 scatter = {0};
    for (const gn_pose *p = scene->poses; p < scene->poses + scene->frame_count; p++) {
        if (p->loss)
            continue;
        const camera c = camera_of(p);
        add_scaled_matrix(&e->mean_rotation, c.rotation, 1.0 / posed);
        add_scaled_matrix(&scatter, outer(sub(c.position, scaled(centre, 1.0 / posed))), 1);
    }
    const double trace = scatter.row[0].x + scatter.row[1].y + scatter.row[2].z;
    add_scaled_matrix(&e->path, scatter, trace > 0 ? 1 / trace : 0);
    e->level = posed > 1 && length(e->mean_rotation.row[1]) > cos(MAX_LEVEL_SWAY);
}

static void choose_pictures(evidence *e)
{
    const char *const *paths = e->params->paths;
    g_autoptr(GArray) usable = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; paths && i < e->scene->frame_count; i++)
        if (paths[i] && !e->scene->poses[i].loss)
            g_array_append_val(usable, i);
    if (usable->len == 0)
        return;
    GStatBuf file = {0}; // A failure shows when the file is read.
    g_stat(paths[g_array_index(usable, size_t, usable->len / 2)], &file);
    const size_t affordable = PICTURE_BYTES / (file.st_size + 1);
    e->pictures = MIN(CLAMP(affordable, MIN_PICTURES, MAX_PICTURES), usable->len);
    for (size_t i = 0; i < e->pictures; i++)
        e->frames[i] = g_array_index(usable, size_t, (2 * i + 1) * usable->len / (2 * e->pictures));
}

static bool sight_picture(void *context, size_t i, G_GNUC_UNUSED int worker, gn_error *err)
{
    evidence *e = context;
    const camera c = camera_of(&e->scene->poses[e->frames[i]]);
    return gn_proceed(e->params->monitor, err) &&
           gn_sight(e->params->paths[e->frames[i]], &c, &e->sightings[i], err);
}

static bool look(evidence *e, gn_error *err)
{
    choose_pictures(e);
    const bool ok = gn_parallel_for(e->params->workers, e->pictures, sight_picture, e, err);
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(gn_line_segment));
    for (gn_up_sighting *s = e->sightings; s < e->sightings + e->pictures; s++) {
        if (!s->segments)
            continue;
        g_array_append_vals(segments, s->segments->data, s->segments->len);
        g_array_unref(s->segments);
        e->sky = add(e->sky, scaled(s->sky, 1.0 / e->pictures));
        e->lamps = add(e->lamps, scaled(s->lamps, 1.0 / e->pictures));
    }
    if (ok)
        e->direction_count = gn_vanishing_find(segments, e->directions);
    return ok;
}

// The RMS angle by which a direction of the scene wanders in the pictures, if that is small.
static double wander(const evidence *e, vec3 direction)
{
    return sqrt(MAX(1 - squared(times(&e->mean_rotation, direction)), 0));
}

// How likely it is that this way is down, as a logarithm. `support` is its edges' share of the
// best direction's.
static double plausibility(const evidence *e, vec3 down, double support)
{
    const double climb = sqrt(MAX(dot(down, times(&e->path, down)), 0));
    const double upright = dot(e->mean_rotation.row[1], down);
    const double signs[] = {
        1.5 * log(support + 0.12),                        // Most edges are verticals.
        -1.5 * log(climb + 0.05),                         // Paths are nearly flat,
        -1.5 * log(wander(e, down) + 0.1),                // and cameras turn about the vertical.
        -1.2 * dot(e->sky, down),                         // The sky or the ceiling is above,
        CLAMP(-7 * dot(e->lamps, down), -3, 0.5),         // and lamps and windows are not below.
        (upright > 0 ? 0.7 : 1.5) * upright,              // Cameras are mostly held upright,
        e->level && upright > cos(4 * GN_DEGREE) ? 3 : 0, // and many level their footage.
    };
    gn_log(e->params->monitor, GN_LOG_DEBUG,
           "down (%.3f, %.3f, %.3f)? edges %.1f, path %.1f, turns %.1f, sky %.1f, lamps %.1f, "
           "grip %.1f, level %.0f",
           down.x, down.y, down.z, signs[0], signs[1], signs[2], signs[3], signs[4], signs[5],
           signs[6]);
    double sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        sum += signs[i];
    return sum;
}

typedef struct candidate {
    vec3 down;
    gn_up_source source;
    double plausibility;
} candidate;

static void propose(const evidence *e, vec3 axis, double support, gn_up_source source, GArray *all)
{
    for (int side = 1; side >= -1 && squared(axis) > 0.5; side -= 2) {
        candidate c = {.down = scaled(axis, side), .source = source};
        c.plausibility = plausibility(e, c.down, support);
        g_array_append_val(all, c);
    }
}

// Whether edges or level footage give this axis better.
static bool is_known(const evidence *e, vec3 axis)
{
    for (int i = 0; i < e->direction_count; i++)
        if (fabs(dot(e->directions[i].direction, axis)) > cos(ALIKE))
            return true;
    return e->level && fabs(dot(e->mean_rotation.row[1], axis)) > cos(ALIKE);
}

// Directions that are nearly at right angles to one are taken to be level, and so correct it.
static vec3 squared_up(const evidence *e, const gn_vanishing *v)
{
    mat3 information = v->information;
    for (const gn_vanishing *h = e->directions; h < e->directions + e->direction_count; h++) {
        const double noise = hypot(h->uncertainty, 0.2 * GN_DEGREE);
        if (fabs(dot(h->direction, v->direction)) < 5 * hypot(noise, v->uncertainty))
            add_scaled_matrix(&information, outer(h->direction), 1 / (noise * noise));
    }
    return least_direction(information, v->direction);
}

static void propose_edges(const evidence *e, GArray *all)
{
    const gn_vanishing *first = e->directions, *end = first + e->direction_count;
    double most = 0;
    for (const gn_vanishing *v = first; v < end; v++)
        most = MAX(most, v->support);
    for (const gn_vanishing *v = first; v < end; v++)
        propose(e, squared_up(e, v), v->support / most, GN_UP_VERTICALS, all);
    // A road has no verticals, but edges along it and across.
    for (const gn_vanishing *v = first + 1; v < end; v++) {
        const vec3 normal = cross(first->direction, v->direction);
        if (length(normal) > 0.5 && !is_known(e, unit(normal)))
            propose(e, unit(normal), 0.5 * MIN(first->support, v->support) / most, GN_UP_GUESS,
                    all);
    }
}

// These win if there are no edges, or if all run where down cannot be.
static void propose_others(const evidence *e, GArray *all)
{
    const vec3 held = unit(e->mean_rotation.row[1]), lit = unit(scaled(e->sky, -1));
    propose(e, held, 0, e->level ? GN_UP_LEVEL_FOOTAGE : GN_UP_GUESS, all);
    if (e->level)
        return;
    // The nearest directions along which the path does not climb.
    mat3 path = e->path;
    add_scaled_matrix(&path, MAT3_IDENTITY, 0.002);
    propose(e, unit(solve3(&path, held)), 0, GN_UP_GUESS, all);
    propose(e, unit(solve3(&path, lit)), 0, GN_UP_GUESS, all);
}

static candidate best_of(const GArray *all)
{
    candidate best = {.down = {0, 1, 0}, .plausibility = -INFINITY};
    for (size_t i = 0; i < all->len; i++)
        if (g_array_index(all, candidate, i).plausibility > best.plausibility)
            best = g_array_index(all, candidate, i);
    return best;
}

// Only where it could change the result, since it reads all the points.
static bool reward_floors(const gn_scene *scene, GArray *all, gn_error *err)
{
    const double hopeless = best_of(all).plausibility - FLOOR_REWARD - MIN_MARGIN;
    for (size_t i = 0; i < all->len; i++) {
        candidate *c = &g_array_index(all, candidate, i);
        gn_floor floor = {0};
        if (c->plausibility > hopeless && !gn_floor_find(scene, c->down, &floor, err))
            return false;
        c->plausibility += FLOOR_REWARD * floor.share;
    }
    return true;
}

// A close call between two different ways is only a guess.
static gn_up choose(const GArray *all)
{
    const candidate best = best_of(all);
    gn_up up = {.source = best.source};
    vec_store(up.down, best.down);
    for (size_t i = 0; i < all->len; i++) {
        const candidate *c = &g_array_index(all, candidate, i);
        if (dot(c->down, best.down) < cos(ALIKE) &&
            c->plausibility > best.plausibility - MIN_MARGIN)
            up.source = GN_UP_GUESS;
    }
    return up;
}

bool gn_up_find(const gn_scene *scene, const gn_up_params *params, gn_up *up, gn_error *err)
{
    evidence e = {.scene = scene, .params = params};
    measure_cameras(&e);
    if (!look(&e, err))
        return false;
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(candidate));
    propose_edges(&e, all);
    propose_others(&e, all);
    if (!reward_floors(scene, all, err))
        return false;
    *up = choose(all);
    return true;
}
