// Levenberg and Marquardt's method with the Schur complement. Points are eliminated a batch at a
// time, and each row of the cameras' system is summed by one task, so that memory stays bounded and
// no sum depends on the number of threads.
#include "poses/bundle.h"

#include <glib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/random.h"
#include "poses/schur.h"

enum { BATCH = 1 << 15, CHUNK = 256 }; // Observations, and points.

// The least damping. More would slow the bending of a long path, whose stiffness is minute.
#define MIN_DAMPING 1e-11
#define MAX_DAMPING 10

typedef struct problem {
    gn_bundle bundle;
    const gn_schur_kernels *kernels;
    gn_sparse system;
    gn_schur schur;
    size_t batch; // Observations that there is room for.

    gn_frame_sighting *sightings;
    size_t *starts, *next; // Each frame's first sighting, and its first that is not yet reduced.
    size_t *blocks;        // Room for each worker.
    int *nodes;            // Those that the batch touches.
    size_t first_point, end_point;

    camera *cameras; // After the step that is being tried.
    vec3 *points;
    double *costs; // Of each chunk.
} problem;

static void clear_problem(problem *p)
{
    gn_sparse_clear(&p->system);
    free(p->schur.couplings);
    free(p->sightings);
    free(p->starts);
    free(p->next);
    free(p->blocks);
    free(p->nodes);
    free(p->cameras);
    free(p->points);
    free(p->costs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(problem, clear_problem)

static size_t chunks_of(size_t points)
{
    return (points + CHUNK - 1) / CHUNK;
}

static void list_sightings(problem *p)
{
    const gn_scene *scene = p->bundle.scene;
    for (size_t i = 0; i < scene->observation_count; i++)
        p->starts[scene->observations[i].frame + 2]++;
    for (size_t i = 0; i < scene->frame_count; i++)
        p->starts[i + 2] += p->starts[i + 1];
    for (uint32_t i = 0; i < scene->point_count; i++)
        for (uint32_t k = 0, o = scene->points[i].first; k < scene->points[i].count; k++, o++)
            p->sightings[p->starts[scene->observations[o].frame + 1]++] = (gn_frame_sighting){i, o};
}

static bool shape_system(problem *p, gn_error *err)
{
    const gn_scene *scene = p->bundle.scene;
    int *marks = p->nodes;
    gn_edge *edges = NULL;
    size_t count = 0, capacity = 0;
    bool ok = true;
    memset(marks, -1, scene->frame_count * sizeof *marks);
    for (int a = 0; ok && a < p->bundle.moving; a++) {
        ok = gn_proceed(p->bundle.monitor, err) &&
             gn_grow(&edges, &capacity, count + a, sizeof *edges, err);
        for (size_t s = p->starts[a]; ok && s < p->starts[a + 1]; s++) {
            const gn_point *point = &scene->points[p->sightings[s].point];
            for (uint32_t o = point->first; o < point->first + point->count; o++) {
                const int b = scene->observations[o].frame;
                if (b < a && marks[b] != a)
                    edges[count++] = (gn_edge){marks[b] = a, b};
            }
        }
    }
    p->system = (gn_sparse){.nodes = p->bundle.moving, .unknowns = 6};
    ok = ok && gn_sparse_init(&p->system, edges, count, err);
    free(edges);
    return ok;
}

static bool set_up(problem *p, const gn_bundle *bundle, gn_error *err)
{
    const gn_scene *scene = bundle->scene;
    const size_t frames = scene->frame_count;
    p->bundle = *bundle;
    p->bundle.workers = gn_workers(bundle->workers);
    p->kernels = GN_ISA_PICK(gn_schur_loops, gn_isa_best());
    p->schur = (gn_schur){.scene = scene, .system = &p->system};
    p->batch = MIN(scene->observation_count, MAX(BATCH, frames));
    if (!(p->schur.couplings = gn_alloc(p->batch, sizeof(gn_coupling), err)) ||
        !(p->sightings = gn_alloc(scene->observation_count, sizeof *p->sightings, err)) ||
        !(p->starts = gn_zalloc(frames + 2, sizeof *p->starts, err)) ||
        !(p->next = gn_alloc(frames, sizeof *p->next, err)) ||
        !(p->blocks = gn_alloc(frames * p->bundle.workers, sizeof *p->blocks, err)) ||
        !(p->nodes = gn_alloc(frames, sizeof *p->nodes, err)) ||
        !(p->cameras = gn_alloc(frames, sizeof *p->cameras, err)) ||
        !(p->points = gn_alloc(scene->point_count, sizeof *p->points, err)) ||
        !(p->costs = gn_alloc(chunks_of(scene->point_count), sizeof *p->costs, err)))
        return false;
    list_sightings(p);
    return shape_system(p, err);
}

static bool eliminate_chunk(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const problem *p = context;
    const size_t first = p->first_point + index * CHUNK;
    p->kernels->eliminate(&p->schur, first, MIN(first + CHUNK, p->end_point));
    return gn_proceed(p->bundle.monitor, err);
}

static bool is_in_batch(const problem *p, int node, size_t sighting)
{
    return sighting < p->starts[node + 1] && p->sightings[sighting].point < p->end_point;
}

static bool reduce_node(void *context, size_t index, int worker, G_GNUC_UNUSED gn_error *err)
{
    const problem *p = context;
    const int node = p->nodes[index];
    const size_t first = p->next[node];
    size_t end = first;
    while (is_in_batch(p, node, end))
        end++;
    p->next[node] = end;
    p->kernels->reduce(&p->schur, node, p->sightings + first, end - first,
                       p->blocks + worker * p->bundle.scene->frame_count);
    return true;
}

static bool linearise(problem *p, double damping, gn_error *err)
{
    const gn_point *points = p->bundle.scene->points;
    const size_t total = p->bundle.scene->point_count;
    gn_sparse_zero(&p->system);
    memcpy(p->next, p->starts, p->bundle.moving * sizeof *p->next);
    p->schur.damping = damping;
    for (p->first_point = p->end_point = 0; p->first_point < total; p->first_point = p->end_point) {
        p->schur.first = points[p->first_point].first;
        while (p->end_point < total &&
               points[p->end_point].first + points[p->end_point].count <= p->schur.first + p->batch)
            p->end_point++;
        size_t count = 0;
        for (int node = 0; node < p->bundle.moving; node++)
            if (is_in_batch(p, node, p->next[node]))
                p->nodes[count++] = node;
        if (!gn_parallel_for(p->bundle.workers, chunks_of(p->end_point - p->first_point),
                             eliminate_chunk, p, err) ||
            !gn_parallel_for(p->bundle.workers, count, reduce_node, p, err))
            return false;
    }
    return true;
}

// Raises the damping until the system can be factored.
static bool factor(problem *p, double *damping, gn_error *err)
{
    for (; *damping < 1e6; *damping *= 100) {
        if (!linearise(p, *damping, err))
            return false;
        if (gn_sparse_factor(&p->system, *damping, p->bundle.workers, p->bundle.monitor))
            return true;
    }
    return gn_fail(err, GN_ERROR_ARGUMENT, "the scene has numbers that are not finite");
}

static bool substitute_chunk(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const problem *p = context;
    p->costs[index] =
        p->kernels->substitute(&p->schur, p->cameras, p->points, index * CHUNK,
                               MIN((index + 1) * CHUNK, p->bundle.scene->point_count));
    return gn_proceed(p->bundle.monitor, err);
}

// Works out where the system's solution leads, and the cost there.
static bool try_step(problem *p, double *cost, gn_error *err)
{
    const gn_scene *scene = p->bundle.scene;
    for (int i = 0; i < (int)scene->frame_count; i++) {
        p->cameras[i] = camera_of(&scene->poses[i]);
        const double *step = i < p->bundle.moving ? gn_sparse_value(&p->system, i) : NULL;
        if (step)
            p->cameras[i] = camera_moved(&p->cameras[i], vec_of(step), vec_of(step + 3));
    }
    if (!gn_parallel_for(p->bundle.workers, chunks_of(scene->point_count), substitute_chunk, p,
                         err))
        return false;
    *cost = 0;
    for (size_t i = 0; i < chunks_of(scene->point_count); i++)
        *cost += p->costs[i];
    return true;
}

static void take_step(const problem *p)
{
    const gn_scene *scene = p->bundle.scene;
    for (int i = 0; i < p->bundle.moving; i++)
        camera_store(&scene->poses[i], &p->cameras[i]);
    for (size_t i = 0; i < scene->point_count; i++)
        vec_store(scene->points[i].position, p->points[i]);
}

bool gn_bundle_adjust(const gn_bundle *bundle, int iterations, gn_error *err)
{
    g_auto(problem) p = {0};
    double cost, damping = MIN_DAMPING;
    // A step of zero settles the points for the cameras as they are.
    if (!set_up(&p, bundle, err) || !try_step(&p, &cost, err))
        return false;
    take_step(&p);
    for (int taken = 0; taken < iterations && damping < MAX_DAMPING;) {
        double after;
        if (!factor(&p, &damping, err))
            return false;
        gn_sparse_forward(&p.system);
        gn_sparse_backward(&p.system);
        if (!try_step(&p, &after, err))
            return false;
        const bool settled = fabs(after - cost) < 2e-4 * cost;
        if (after < cost) {
            take_step(&p);
            taken++;
            cost = after;
            damping = MAX(damping / 30, MIN_DAMPING);
        } else {
            damping *= 1000;
        }
        if (settled)
            break;
    }
    return true;
}

bool gn_bundle_draw_errors(const gn_bundle *bundle, int count, gn_drift *draws, gn_error *err)
{
    g_auto(problem) p = {0};
    double damping = MIN_DAMPING / 10;
    if (!set_up(&p, bundle, err) || !factor(&p, &damping, err))
        return false;
    gn_random random = {0};
    for (int k = 0; k < count; k++) {
        for (int i = 0; i < 6 * bundle->moving; i++)
            p.system.vector[i / 6][i % 6] = gn_random_below(&random, 2) ? 1 : -1;
        gn_sparse_backward(&p.system);
        for (int i = 0; i < bundle->moving; i++) {
            const double *draw = gn_sparse_value(&p.system, i);
            draws[i * count + k] = (gn_drift){vec_of(draw), vec_of(draw + 3)};
        }
    }
    return true;
}
