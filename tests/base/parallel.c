#include "support.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/parallel.h"

enum { WORKERS = 5, OUTER = 40, INNER = 50 };

typedef struct tally {
    int visits[INNER];
    atomic_int busy[WORKERS];
} tally;

static bool visit(void *context, size_t index, int worker, gn_error *err)
{
    tally *t = context;
    if (worker >= WORKERS || t->busy[worker]++)
        return gn_fail(err, GN_ERROR_ARGUMENT, "worker %d is taken", worker);
    t->visits[index]++;
    t->busy[worker]--;
    return true;
}

static bool run_inner(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    return gn_parallel_for(WORKERS, INNER, visit, (tally *)context + index, err);
}

TEST(nested_loops_run_every_task_once)
{
    gn_error err;
    for (int round = 0; round < 20; round++) {
        tally tallies[OUTER] = {0};
        assert_ok(gn_parallel_for(1 + round % WORKERS, OUTER, run_inner, tallies, &err));
        for (int i = 0; i < OUTER * INNER; i++)
            assert_int_equal(tallies[i / INNER].visits[i % INNER], 1);
    }
}

static bool fail_from_seven(G_GNUC_UNUSED void *context, size_t index, G_GNUC_UNUSED int worker,
                            gn_error *err)
{
    return index < 7 || gn_fail(err, GN_ERROR_IO, "task %zu.", index);
}

TEST(the_first_failure_is_reported)
{
    gn_error err;
    for (int round = 0; round < 100; round++)
        assert_refused(gn_parallel_for(WORKERS, 1000, fail_from_seven, NULL, &err), "task 7.");
    assert_ok(gn_parallel_for(WORKERS, 0, fail_from_seven, NULL, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_run_every_task_once),
        cmocka_unit_test(the_first_failure_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
