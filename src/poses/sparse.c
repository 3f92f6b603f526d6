#include "poses/sparse.h"

#include <glib.h>
#include <suitesparse/amd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "poses/schur.h"

enum { MIN_PARALLEL_ROW = 96 }; // Blocks.

// The edges by their lower end, in compressed columns as AMD takes them.
typedef struct graph {
    int *starts, *ends;
} graph;

static void fill_graph(const graph *g, const gn_sparse *system, const gn_edge *edges, size_t count)
{
    const int32_t *ranks = system->ranks;
    memset(g->starts, 0, (system->nodes + 2) * sizeof *g->starts);
    for (size_t i = 0; i < count; i++)
        g->starts[MIN(ranks[edges[i].a], ranks[edges[i].b]) + 2]++;
    for (int i = 0; i < system->nodes; i++)
        g->starts[i + 2] += g->starts[i + 1];
    for (size_t i = 0; i < count; i++) {
        const int a = ranks[edges[i].a], b = ranks[edges[i].b];
        g->ends[g->starts[MIN(a, b) + 1]++] = MAX(a, b);
    }
}

static int by_value(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

// A row has the columns of its own edges and of its children in the elimination tree. `room` holds
// three numbers for each node.
static bool find_fill(gn_sparse *system, const graph *g, int *room, gn_error *err)
{
    int *marks = room, *children = marks + system->nodes, *siblings = children + system->nodes;
    memset(room, -1, 3 * sizeof *room * system->nodes);
    size_t capacity = 0, count = 0;
    for (int row = 0; row < system->nodes; row++) {
        if (!gn_grow(&system->columns, &capacity, count + system->nodes - row, sizeof(int32_t),
                     err))
            return false;
        int32_t *columns = system->columns;
        const size_t first = count;
        marks[columns[count++] = row] = row;
        for (int i = g->starts[row]; i < g->starts[row + 1]; i++)
            if (marks[g->ends[i]] != row)
                marks[columns[count++] = g->ends[i]] = row;
        for (int child = children[row]; child >= 0; child = siblings[child])
            for (size_t i = system->starts[child] + 1; i < system->starts[child + 1]; i++)
                if (marks[columns[i]] != row)
                    marks[columns[count++] = columns[i]] = row;
        qsort(columns + first, count - first, sizeof *columns, by_value);
        system->starts[row + 1] = count;
        if (count > first + 1) {
            siblings[row] = children[columns[first + 1]];
            children[columns[first + 1]] = row;
        }
    }
    return true;
}

static bool analyse(gn_sparse *system, const gn_edge *edges, size_t count, int *room, gn_error *err)
{
    const graph g = {room + 3 * system->nodes, room + 4 * system->nodes + 2};
    for (int i = 0; i < system->nodes; i++)
        system->ranks[i] = i;
    fill_graph(&g, system, edges, count);
    if (amd_order(system->nodes, g.starts, g.ends, room, NULL, NULL) < AMD_OK)
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory for ordering %d frames", system->nodes);
    for (int i = 0; i < system->nodes; i++)
        system->ranks[room[i]] = i;
    fill_graph(&g, system, edges, count);
    return find_fill(system, &g, room, err);
}

bool gn_sparse_init(gn_sparse *system, const gn_edge *edges, size_t count, gn_error *err)
{
    const size_t nodes = system->nodes;
    int *room = gn_alloc(4 * nodes + 2 + count, sizeof *room, err);
    system->ranks = gn_alloc(nodes, sizeof *system->ranks, err);
    system->starts = gn_zalloc(nodes + 1, sizeof *system->starts, err);
    system->vector = gn_zalloc(nodes, sizeof *system->vector, err);
    const bool ok =
        room && system->ranks && system->starts && system->vector &&
        analyse(system, edges, count, room, err) &&
        (system->rows = gn_alloc(system->starts[nodes] * system->unknowns, sizeof(gn_row), err));
    free(room);
    return ok;
}

void gn_sparse_clear(gn_sparse *system)
{
    free(system->ranks);
    free(system->starts);
    free(system->columns);
    free(system->rows);
    free(system->vector);
    *system = (gn_sparse){0};
}

void gn_sparse_zero(const gn_sparse *system)
{
    memset(system->rows, 0, system->starts[system->nodes] * system->unknowns * sizeof(gn_row));
}

gn_row *gn_sparse_block(const gn_sparse *system, int row_node, int column_node)
{
    const int32_t row = system->ranks[row_node], column = system->ranks[column_node];
    const int32_t *found =
        bsearch(&column, system->columns + system->starts[row],
                system->starts[row + 1] - system->starts[row], sizeof column, by_value);
    return found ? gn_sparse_at(system, found - system->columns) : NULL;
}

// Factors a diagonal block, and divides the `count - 1` blocks after it by the factor's transpose.
static bool factor_row(gn_row *blocks, size_t count, int n)
{
    for (int i = 0; i < n; i++) {
        if (!(blocks[i][i] > 0))
            return false;
        const double scale = 1 / sqrt(blocks[i][i]);
        for (gn_row *block = blocks; block < blocks + count * n; block += n) {
            gn_row row;
            for (int c = 0; c < GN_ROW; c++)
                row[c] = block[i][c] *= scale;
            for (int j = i + 1; j < n; j++) {
                const double factor = blocks[i][j];
                for (int c = 0; c < GN_ROW; c++)
                    block[j][c] -= factor * row[c];
            }
        }
    }
    return true;
}

static void divide_by_factor(const gn_row *factor, int n, double *v)
{
    for (int i = n - 1; i >= 0; i--) {
        for (int j = i + 1; j < n; j++)
            v[i] -= factor[i][j] * v[j];
        v[i] /= factor[i][i];
    }
}

bool gn_block_solve(gn_row *block, int unknowns, double *solution)
{
    if (!factor_row(block, 1, unknowns))
        return false;
    for (int i = 0; i < unknowns; i++)
        solution[i] = block[i][GN_RIGHT_SIDE];
    divide_by_factor(block, unknowns, solution);
    return true;
}

typedef struct row_update {
    const gn_schur_kernels *kernels;
    const gn_sparse *system;
    size_t first, end;
} row_update;

static bool update_one(void *context, size_t index, G_GNUC_UNUSED int worker,
                       G_GNUC_UNUSED gn_error *err)
{
    const row_update *u = context;
    u->kernels->update(u->system, u->first + index, u->end);
    return true;
}

bool gn_sparse_factor(const gn_sparse *system, double damping, int workers,
                      const gn_monitor *monitor)
{
    const int n = system->unknowns;
    for (int row = 0; row < system->nodes; row++) {
        gn_row *diagonal = gn_sparse_at(system, system->starts[row]);
        for (int i = 0; i < n; i++) {
            system->vector[row][i] = diagonal[i][GN_RIGHT_SIDE];
            diagonal[i][i] += damping * (fabs(diagonal[i][i]) + 1e-3);
        }
    }
    row_update u = {GN_ISA_PICK(gn_schur_loops, gn_isa_best()), system};
    for (int row = 0; row < system->nodes; row++) {
        u.first = system->starts[row] + 1;
        u.end = system->starts[row + 1];
        const size_t count = u.end - u.first;
        if (!gn_proceed(monitor, NULL) ||
            !factor_row(gn_sparse_at(system, u.first - 1), count + 1, n))
            return false;
        gn_parallel_for(count < MIN_PARALLEL_ROW ? 1 : workers, count, update_one, &u, NULL);
    }
    return true;
}

void gn_sparse_forward(const gn_sparse *system)
{
    const int n = system->unknowns;
    for (int row = 0; row < system->nodes; row++) {
        double *v = system->vector[row];
        const gn_row *diagonal = gn_sparse_at(system, system->starts[row]);
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++)
                v[i] -= diagonal[j][i] * v[j];
            v[i] /= diagonal[i][i];
        }
        for (size_t b = system->starts[row] + 1; b < system->starts[row + 1]; b++)
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    system->vector[system->columns[b]][j] -= gn_sparse_at(system, b)[i][j] * v[i];
    }
}

void gn_sparse_backward(const gn_sparse *system)
{
    const int n = system->unknowns;
    for (int row = system->nodes - 1; row >= 0; row--) {
        double *v = system->vector[row];
        for (size_t b = system->starts[row] + 1; b < system->starts[row + 1]; b++)
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    v[i] -= gn_sparse_at(system, b)[i][j] * system->vector[system->columns[b]][j];
        divide_by_factor(gn_sparse_at(system, system->starts[row]), n, v);
    }
}
