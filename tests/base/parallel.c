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

static bool stay_on_the_first_worker(G_GNUC_UNUSED void *context, G_GNUC_UNUSED size_t index,
                                     int worker, gn_error *err)
{
    g_usleep(200); // Time for another thread to join.
    return worker == 0 || gn_fail(err, GN_ERROR_ARGUMENT, "a second worker");
}

static void loop_on_every_core(void *stayed, G_GNUC_UNUSED size_t index)
{
    *(bool *)stayed = gn_parallel_for(0, 100, stay_on_the_first_worker, NULL, NULL);
}

static void check_stayed(void *stayed, G_GNUC_UNUSED size_t index)
{
    assert_true(*(bool *)stayed);
}

TEST(a_batch_limits_the_loops_of_its_jobs)
{
    gn_error err;
    bool stayed = false;
    const gn_batch batch = {1, loop_on_every_core, check_stayed, &stayed, .workers = 1};
    assert_ok(gn_batch_run(&batch, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_run_every_task_once),
        cmocka_unit_test(the_first_failure_is_reported),
        cmocka_unit_test(a_batch_limits_the_loops_of_its_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
