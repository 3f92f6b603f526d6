// Properties of the selection on random scores, and the CSV as people save it.
#include "support.h"

#include <math.h>

#include "capture/media/scoring/select.h"
#include "capture/stages/extract/csv.h"

enum { MAX = 200 };

static const gn_selection unfiltered = {
    .chunk_size = 30,
    .min_sharpness = NAN,
    .min_exposure = NAN,
    .max_exposure = NAN,
    .min_contrast = NAN,
    .min_motion = NAN,
    .max_motion = NAN,
};

// Few levels of sharpness, so that ties are common.
static int random_scores(GRand *random, gn_score *scores)
{
    const int count = g_rand_int_range(random, 1, MAX);
    for (int i = 0; i < count; i++)
        scores[i] = (gn_score){i, g_rand_int_range(random, 0, 12), 100, 30,
                               i ? g_rand_int_range(random, 0, 4000) / 1e3 : 0};
    return count;
}

static int64_t pick_at(const GArray *picks, unsigned i)
{
    return g_array_index(picks, gn_pick, i).frame;
}

static bool outranks(const gn_score *a, const gn_score *b)
{
    return a->sharpness > b->sharpness || (a->sharpness == b->sharpness && a->frame <= b->frame);
}

TEST(each_chunk_gives_its_first_sharpest_survivor)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        gn_score scores[MAX];
        const int count = random_scores(random, scores), size = 1 + round % 9;
        gn_selection selection = unfiltered;
        selection.chunk_size = size;
        selection.min_sharpness = 8;
        g_autoptr(GArray) picks = gn_select(&selection, scores, count);
        for (int i = 0; i < count; i++) {
            unsigned k = 0;
            while (k < picks->len && pick_at(picks, k) / size != i / size)
                k++;
            assert_true(k < picks->len ? outranks(&scores[pick_at(picks, k)], &scores[i])
                                       : scores[i].sharpness < 8);
        }
        for (unsigned k = 0; k < picks->len; k++)
            assert_true(scores[pick_at(picks, k)].sharpness >= 8 &&
                        (!k || pick_at(picks, k) / size > pick_at(picks, k - 1) / size));
    }
}

TEST(spread_leaves_out_only_what_a_better_pick_bars)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 300; round++) {
        gn_score scores[MAX];
        const int count = random_scores(random, scores);
        gn_selection selection = unfiltered;
        selection.mode = GN_SELECT_SPREAD;
        selection.target_count = g_rand_int_range(random, 1, 40);
        selection.min_gap = round % 8;
        g_autoptr(GArray) picks = gn_select(&selection, scores, count);
        if (!selection.min_gap) {
            assert_int_equal(picks->len, MIN(selection.target_count, count));
            continue;
        }
        for (int i = 0; i < count; i++) {
            int better = 0, barring = 0;
            for (unsigned k = 0; k < picks->len; k++) {
                const bool is_better = outranks(&scores[pick_at(picks, k)], &scores[i]);
                better += is_better;
                barring += is_better && llabs(pick_at(picks, k) - i) < selection.min_gap;
            }
            assert_true(barring || better == selection.target_count);
        }
    }
}

TEST(every_mode_keeps_the_gap)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 300; round++) {
        gn_score scores[MAX];
        const int count = random_scores(random, scores);
        gn_selection selection = unfiltered;
        selection.mode = round % 3;
        selection.chunk_size = 5;
        selection.target_count = 30;
        selection.min_gap = 1 + round % 11;
        g_autoptr(GArray) picks = gn_select(&selection, scores, count);
        assert_true(picks->len > 0);
        for (unsigned k = 1; k < picks->len; k++)
            assert_true(pick_at(picks, k) - pick_at(picks, k - 1) >= selection.min_gap);
    }
}

TEST(scores_survive_the_csv)
{
    gn_error err;
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    gn_score scores[MAX];
    const int count = random_scores(random, scores);
    g_autoptr(GString) text = gn_scores_format(scores, count);
    g_autoptr(GArray) back = NULL;
    assert_ok(back = gn_scores_parse(text->str, "a.csv", &err));
    assert_int_equal(back->len, count);
    assert_memory_equal(back->data, scores, count * sizeof *scores);
}

TEST(spreadsheets_give_the_same_scores)
{
    gn_error err;
    const gn_score want[] = {{0, 1.5, 2, 3, 0}, {7, 40.25, 5, 6, 0.125}};
    const char *const files[] = {
        "Frame; Sharpness; Exposure; Contrast; Motion\r\n0;1,5;2;3;0\r\n;;;;\r\n7;40,25;5;6;0,125",
        "Walk,,\n\nmotion,frame,\"sharpness\",exposure,contrast\n.125,7,40.25,5,6\n0,0,1.5,2,3\n",
        "frame,note,sharpness,exposure,contrast,motion\n0,\"a,\nb\",1.5,2,3,0\n7,,40.25,5,6,.125",
        "frame\tsharpness\texposure\tcontrast\tmotion\r0\t1.5\t2\t3\t0\r7.0\t4025E-2\t5\t6\t.125",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(GArray) scores = NULL;
        assert_ok(scores = gn_scores_parse(files[i], "a.csv", &err));
        assert_int_equal(scores->len, 2);
        assert_memory_equal(scores->data, want, sizeof want);
    }
}

TEST(unclear_files_are_refused_by_line)
{
#define HEADER "frame,sharpness,exposure,contrast,motion\n"
    gn_error err;
    assert_refused(gn_scores_parse("0,1,2,3,4\n", "a.csv", &err), "a.csv: no header");
    assert_refused(gn_scores_parse(HEADER "0,1,2,3,4\n1,\"1,234\",2,3,4", "a.csv", &err),
                   "a.csv:3: sharpness");
    assert_refused(gn_scores_parse(HEADER "0,1,5,2,3,4", "a.csv", &err), "a.csv:2: more cells");
    assert_refused(gn_scores_parse(HEADER "0,1,2,3", "a.csv", &err), "a.csv:2: motion");
    assert_refused(gn_scores_parse(HEADER "3,1,2,3,4\n3,1,2,3,4", "a.csv", &err),
                   "frame 3 has two rows");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_chunk_gives_its_first_sharpest_survivor),
        cmocka_unit_test(spread_leaves_out_only_what_a_better_pick_bars),
        cmocka_unit_test(every_mode_keeps_the_gap),
        cmocka_unit_test(scores_survive_the_csv),
        cmocka_unit_test(spreadsheets_give_the_same_scores),
        cmocka_unit_test(unclear_files_are_refused_by_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
