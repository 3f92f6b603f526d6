#include "support.h"

#include <math.h>

#include "base/isa.h"
#include "base/sort.h"
#include "poses/sparse.h"

enum { NODES = 110, MOST = NODES * 7 };

static double dense[MOST][MOST + 1];

// A sum of squares of random rows, each over the two ends of an edge.
static void fill_dense(const gn_edge *edges, size_t count, int n, GRand *random)
{
    memset(dense, 0, sizeof dense);
    for (int i = 0; i < NODES * n; i++)
        dense[i][i] = 0.1, dense[i][MOST] = g_rand_double_range(random, -1, 1);
    for (size_t e = 0; e < count; e++) {
        double row[14];
        for (int i = 0; i < 2 * n; i++)
            row[i] = g_rand_double_range(random, -1, 1);
        for (int i = 0; i < 2 * n; i++)
            for (int j = 0; j < 2 * n; j++)
                dense[(i < n ? edges[e].a : edges[e].b) * n + i % n]
                     [(j < n ? edges[e].a : edges[e].b) * n + j % n] += row[i] * row[j];
    }
}

static void copy_dense(const gn_sparse *system)
{
    const int n = system->unknowns;
    gn_sparse_zero(system);
    for (int a = 0; a < NODES; a++)
        for (int b = 0; b < NODES; b++) {
            gn_row *block = gn_sparse_block(system, a, b);
            for (int i = 0; block && i < n; i++) {
                memcpy(block[i], &dense[a * n + i][b * n], n * sizeof(double));
                block[i][GN_RIGHT_SIDE] = a == b ? dense[a * n + i][MOST] : 0;
            }
        }
}

// From no edges to so many that the rows are shared among threads.
TEST(sparse_solutions_satisfy_their_systems)
{
    static gn_edge edges[3000];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const gn_isa best = gn_isa_best();
    for (int round = 0; round < 6; round++) {
        const size_t count = (size_t[]){0, 60, 200, 3000, 120, 300}[round];
        for (size_t i = 0; i < count; i++) {
            const int a = g_rand_int_range(random, 0, NODES);
            edges[i] = (gn_edge){a, (a + g_rand_int_range(random, 1, NODES)) % NODES};
        }
        gn_error err;
        gn_sparse system = {.nodes = NODES, .unknowns = 6 + round % 2};
        const int n = system.unknowns;
        g_setenv("GNOMON_ISA", gn_isa_name(round % (best + 1)), true);
        assert_ok(gn_sparse_init(&system, edges, count, &err));
        fill_dense(edges, count, n, random);
        copy_dense(&system);
        assert_true(gn_sparse_factor(&system, 0, 3, NULL));
        gn_sparse_forward(&system);
        gn_sparse_backward(&system);
        for (int i = 0; i < NODES * n; i++) {
            double sum = 0;
            for (int j = 0; j < NODES * n; j++)
                sum += dense[i][j] * gn_sparse_value(&system, j / n)[j % n];
            assert_true(fabs(sum - dense[i][MOST]) < 1e-10);
        }
        dense[9][9] = -1;
        copy_dense(&system);
        assert_false(gn_sparse_factor(&system, 0, 1, NULL));
        gn_sparse_clear(&system);
    }
}

TEST(sorting_is_stable_and_quantiles_agree_with_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int count = 1; count < 200; count += 7) {
        gn_ranked items[400];
        float values[200];
        for (int i = 0; i < count; i++) {
            values[i] = (float)g_rand_int_range(random, -20, 20) * (i % 3 ? 1e-3f : 1e5f);
            items[i] = (gn_ranked){values[i], i};
        }
        gn_sort(items, count, items + count);
        for (int i = 0; i < count; i++) {
            assert_true(items[i].key == values[items[i].index]);
            assert_true(!i || items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].index < items[i].index));
        }
        for (int i = 0; i < count; i++)
            assert_true(gn_quantile(values, count, i / (double)MAX(count - 1, 1)) == items[i].key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sparse_solutions_satisfy_their_systems),
        cmocka_unit_test(sorting_is_stable_and_quantiles_agree_with_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
