#include "poses/schur.h"

#include <glib.h>

typedef double doubles __attribute__((vector_size(GN_VECTOR_BYTES), aligned(8), may_alias));

// to -= a^T b, where `a` and `b` have `depth` rows.
static inline __attribute__((always_inline)) void
subtract_product(gn_row *restrict to, const gn_row *a, const gn_row *b, int unknowns, int depth)
{
#pragma GCC unroll 4
    for (size_t column = 0; column < GN_ROW; column += sizeof(doubles) / sizeof(double))
#pragma GCC unroll 7
        for (int i = 0; i < unknowns; i++) {
            doubles sum = *(doubles *)&to[i][column];
#pragma GCC unroll 7
            for (int k = 0; k < depth; k++)
                sum -= a[k][i] * *(const doubles *)&b[k][column];
            *(doubles *)&to[i][column] = sum;
        }
}

static gn_residual residual_at(const gn_scene *scene, const gn_point *point, size_t index)
{
    const gn_observation *o = &scene->observations[index];
    const camera c = camera_of(&scene->poses[o->frame]);
    return gn_residual_of(&c, vec_of(point->position), vec_of_floats(o->ray), o->noise);
}

// A point's own normal equations.
typedef struct normal {
    mat3 matrix;
    vec3 downhill;
} normal;

static void add_point_terms(normal *n, const gn_residual *r)
{
    add_scaled_matrix(&n->matrix, rejection(r->towards), r->weight * r->nearness * r->nearness);
    n->downhill = sub(n->downhill, scaled(r->error, r->weight * r->nearness));
}

// The inverse of the lower Cholesky factor of the damped matrix.
static mat3 whitening(const mat3 *m, double damping)
{
    const vec3 a = m->row[0], b = m->row[1], c = m->row[2];
    const double extra = (damping + 1e-13) * (a.x + b.y + c.z) + 1e-200;
    const double i0 = 1 / sqrt(a.x + extra), l10 = b.x * i0, l20 = c.x * i0;
    const double i1 = 1 / sqrt(b.y + extra - l10 * l10), l21 = (c.y - l20 * l10) * i1;
    const double i2 = 1 / sqrt(c.z + extra - l20 * l20 - l21 * l21);
    const double m10 = -l10 * i0 * i1;
    return (mat3){{{i0, 0, 0}, {m10, i1, 0}, {-(l20 * i0 + l21 * m10) * i2, -l21 * i1 * i2, i2}}};
}

static void eliminate(const gn_schur *s, size_t first_point, size_t end_point)
{
    for (size_t p = first_point; p < end_point; p++) {
        const gn_point *point = &s->scene->points[p];
        gn_coupling *couplings = s->couplings + (point->first - s->first);
        normal n = {0};
        for (uint32_t i = 0; i < point->count; i++) {
            couplings[i].residual = residual_at(s->scene, point, point->first + i);
            add_point_terms(&n, &couplings[i].residual);
        }
        const mat3 white = whitening(&n.matrix, s->damping);
        for (uint32_t i = 0; i < point->count; i++) {
            const gn_residual *r = &couplings[i].residual;
            const double wn = r->weight * r->nearness;
            for (int k = 0; k < 3; k++) {
                const vec3 l = white.row[k], u = r->towards;
                double *row = couplings[i].rows[k];
                vec_store(row, scaled(cross(l, u), wn));
                vec_store(row + 3, scaled(sub(scaled(u, dot(l, u)), l), wn * r->nearness));
                row[6] = 0;
                row[GN_RIGHT_SIDE] = dot(l, n.downhill);
            }
        }
    }
}

static void reduce(const gn_schur *s, int node, const gn_frame_sighting *sightings, size_t count,
                   size_t *blocks)
{
    const gn_sparse *system = s->system;
    const int rank = system->ranks[node];
    for (size_t b = system->starts[rank]; b < system->starts[rank + 1]; b++)
        blocks[system->columns[b]] = b;
    for (size_t i = 0; i < count; i++) {
        const gn_point *point = &s->scene->points[sightings[i].point];
        const gn_coupling *own = &s->couplings[sightings[i].observation - s->first];
        gn_add_camera_terms(gn_sparse_at(system, blocks[rank]), &own->residual);
        for (uint32_t o = point->first; o < point->first + point->count; o++) {
            const int other = s->scene->observations[o].frame;
            if (other < system->nodes && system->ranks[other] >= rank)
                subtract_product(gn_sparse_at(system, blocks[system->ranks[other]]), own->rows,
                                 s->couplings[o - s->first].rows, 6, 3);
        }
    }
}

static vec3 point_step(const gn_schur *s, const gn_point *point)
{
    normal n = {0};
    double nearest = 0;
    for (uint32_t o = point->first; o < point->first + point->count; o++) {
        gn_residual r = residual_at(s->scene, point, o);
        const int frame = s->scene->observations[o].frame;
        if (frame < s->system->nodes) {
            const double *step = gn_sparse_value(s->system, frame);
            const vec3 shift = vec_of(step + 3);
            const vec3 across = sub(shift, scaled(r.towards, dot(r.towards, shift)));
            r.error = add(r.error, sub(cross(r.towards, vec_of(step)), scaled(across, r.nearness)));
        }
        add_point_terms(&n, &r);
        nearest = MAX(nearest, r.nearness);
    }
    const mat3 white = whitening(&n.matrix, s->damping);
    const vec3 step = transposed_times(&white, times(&white, n.downhill));
    // A point whose depth is barely known would otherwise pass through the camera.
    return scaled(step, 1 / MAX(2 * length(step) * nearest, 1));
}

static double substitute(const gn_schur *s, const camera *cameras, vec3 *moved, size_t first_point,
                         size_t end_point)
{
    double cost = 0;
    for (size_t p = first_point; p < end_point; p++) {
        const gn_point *point = &s->scene->points[p];
        moved[p] = add(vec_of(point->position), point_step(s, point));
        double ratio = 1;
        for (uint32_t i = point->first; i < point->first + point->count; i++) {
            const gn_observation *o = &s->scene->observations[i];
            ratio *=
                gn_residual_of(&cameras[o->frame], moved[p], vec_of_floats(o->ray), o->noise).cost;
            if (ratio > 1e200)
                cost += log(ratio), ratio = 1;
        }
        cost += log(ratio);
    }
    return cost;
}

static void update(const gn_sparse *system, size_t block, size_t end)
{
    const gn_row *a = gn_sparse_at(system, block);
    size_t to = system->starts[system->columns[block]];
    for (size_t from = block; from < end; from++) {
        while (system->columns[to] != system->columns[from])
            to++;
        if (system->unknowns == 6)
            subtract_product(gn_sparse_at(system, to), a, gn_sparse_at(system, from), 6, 6);
        else
            subtract_product(gn_sparse_at(system, to), a, gn_sparse_at(system, from), 7, 7);
    }
}

const gn_schur_kernels GN_ISA_NAME(gn_schur_loops) = {
    .eliminate = eliminate,
    .reduce = reduce,
    .substitute = substitute,
    .update = update,
};
