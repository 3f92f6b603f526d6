// Symmetric positive definite systems of small blocks, by Cholesky's method in AMD's order.
#pragma once

#include <gnomon/base.h>

// A block has a row of this many numbers for each unknown of its node. The last number of each row
// of a diagonal block is the system's right-hand side.
enum { GN_ROW = 8, GN_RIGHT_SIDE = GN_ROW - 1 };

typedef double gn_row[GN_ROW];

typedef struct gn_edge {
    int32_t a, b;
} gn_edge;

// Only the upper triangle is stored, with the nodes in the order of their ranks. The blocks of the
// node of rank r are those from starts[r] on, the diagonal one first.
typedef struct gn_sparse {
    int nodes, unknowns; // 6 or 7 for each node.
    int32_t *ranks;
    size_t *starts;
    int32_t *columns; // The rank of each block's column.
    gn_row *rows;
    gn_row *vector; // By rank: the right-hand side, then the solution.
} gn_sparse;

// Gives a system whose sizes are filled in room for the blocks of these edges and their fill.
bool gn_sparse_init(gn_sparse *system, const gn_edge *edges, size_t count, gn_error *err);
void gn_sparse_clear(gn_sparse *system); // Accepts a zeroed one.
void gn_sparse_zero(const gn_sparse *system);

static inline gn_row *gn_sparse_at(const gn_sparse *system, size_t block)
{
    return system->rows + block * system->unknowns;
}

// The block of two nodes that an edge joins, or NULL if it lies below the diagonal.
gn_row *gn_sparse_block(const gn_sparse *system, int row_node, int column_node);

// Replaces the matrix, whose diagonal grows by the share `damping`, with its factor U. False if it
// is not positive definite, or after a cancel.
bool gn_sparse_factor(const gn_sparse *system, double damping, int workers,
                      const gn_monitor *monitor);

// These replace the vector v with U^-T v, and with U^-1 v. Both together solve the system, and the
// second alone turns white noise into a draw whose covariance is the matrix's inverse.
void gn_sparse_forward(const gn_sparse *system);
void gn_sparse_backward(const gn_sparse *system);

static inline double *gn_sparse_value(const gn_sparse *system, int node)
{
    return system->vector[system->ranks[node]];
}

// Solves one diagonal block by itself, which it overwrites. False if it is not positive definite.
bool gn_block_solve(gn_row *block, int unknowns, double *solution);
