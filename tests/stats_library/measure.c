// The blocking calls, against the rules' own examples and against the oracle.
#include "base/parallel.h"
#include "fixture.h"

static gn_summary measure(fixture *f, gn_sample_type type, const double *values, size_t count,
                          gn_stats_options options)
{
    g_autofree void *data = g_new0(double, count + 1);
    for (size_t i = 0; i < count; i++)
        set_sample(type, data, i, values[i]);
    const gn_samples samples = place_samples(f, type, data, 1, count);
    gn_summary summary;
    gn_error err;
    assert_ok(gn_stats_measure(f->stats, &samples, &options, &summary, &err));
    return summary;
}

enum { LINEAR = 1 << GN_SCALE_LINEAR, LOG = 1 << GN_SCALE_LOG, NONE = -1 };

static const struct example {
    gn_sample_type type;
    unsigned scales;
    size_t count;
    double values[8];
    int bins[8];
} examples[] = {
    {GN_U32, LINEAR, 4, {0, 0, 128, 256}, {0, 0, 128, 255}},
    {GN_F32, LINEAR | LOG, 5, {-8, -8, 0, 8, NAN}, {0, 0, 128, 255, NONE}},
    {GN_U32, LINEAR, 8, {0, 1, 2, 3, 4, 5, 6, 7}, {0, 36, 73, 109, 146, 182, 219, 255}},
    {GN_U32, LOG, 8, {0, 1, 2, 3, 4, 5, 6, 7}, {0, 85, 135, 170, 198, 220, 239, 255}},
    {GN_F32, LOG, 5, {-7, -3, 0, 3, 7}, {0, 42, 128, 213, 255}},
    {GN_U32, LINEAR | LOG, 2, {0x1p32 - 1, 0x1p32 - 1}, {128, 128}},
    {GN_U32, LINEAR, 2, {0x1p24, 0x1p24 + 1}, {0, 255}},
    {GN_U32, LOG, 2, {1e7, 1e7 + 1}, {0, 255}},
    {GN_U32, LINEAR, 3, {0x1p32 - 3, 0x1p32 - 2, 0x1p32 - 1}, {0, 128, 255}},
    {GN_U32, LINEAR, 4, {0, 0x1p31 - 1, 0x1p31, 0x1p32 - 1}, {0, 127, 128, 255}},
    {GN_I32, LINEAR, 4, {-0x1p31, -1, 0, 0x1p31 - 1}, {0, 127, 128, 255}},
    {GN_I32, LOG, 3, {-0x1p31, 0, 0x1p31 - 1}, {0, 128, 255}},
    {GN_I16, LINEAR, 3, {-32768, 0, 32767}, {0, 128, 255}},
    {GN_F32, LINEAR | LOG, 3, {-FLT_MAX, 0, FLT_MAX}, {0, 128, 255}},
    {GN_F32, LINEAR | LOG, 3, {1e-9, 2.01e-9, 3e-9}, {0, 129, 255}},
    {GN_F32, LINEAR | LOG, 3, {-0x1p-149, 0, 0x1p-149}, {0, 128, 255}},
    {GN_F32, LINEAR | LOG, 2, {-0.0, 0.0}, {128, 128}},
    {GN_F32, LINEAR | LOG, 3, {NAN, INFINITY, -INFINITY}, {NONE, NONE, NONE}},
    {GN_F16, LINEAR | LOG, 4, {-0x1p-24, 0, 0x1p-24, INFINITY}, {0, 128, 255, NONE}},
    {GN_F16, LINEAR, 1, {NAN}, {NONE}},
    {GN_F64, LINEAR | LOG, 2, {0, 1e-317}, {0, 255}},
    {GN_F64, LINEAR | LOG, 2, {1e10, 1e10 + 1}, {0, 255}},
    {GN_F64, LINEAR | LOG, 3, {-DBL_MAX, 0, DBL_MAX}, {0, 128, 255}},
    {GN_U8, LINEAR, 0},
};

STATS_TEST(examples_fall_in_their_bins)
{
    for (const struct example *e = examples; e < examples + G_N_ELEMENTS(examples); e++)
        for (gn_scale scale = 0; scale <= GN_SCALE_LOG && e->type <= last_type(f); scale++) {
            if (!(e->scales >> scale & 1))
                continue;
            const gn_summary got =
                measure(f, e->type, e->values, e->count, (gn_stats_options){scale});
            uint64_t bins[GN_BINS] = {0};
            for (size_t i = 0; i < e->count; i++)
                if (e->bins[i] != NONE)
                    bins[e->bins[i]]++;
            if (memcmp(got.bins, bins, sizeof bins) != 0)
                fail_msg("example %td, scale %d", e - examples, scale);
            if (got.count == 0) {
                assert_interval(got.axis.range, 0, 0);
                assert_interval(got.limits, 0, 0);
            }
        }
}

STATS_TEST(a_hot_pixel_spoils_the_window_but_not_the_limits)
{
    double values[10001] = {65535};
    for (int i = 1; i <= 10000; i++)
        values[i] = 100 + i % 100;
    const gn_summary got = measure(f, GN_U16, values, 10001, (gn_stats_options){0});
    assert_interval(gn_window_to_limits(&got.axis, got.window), 100, 754);
    assert_interval(got.limits, 101, 199);
}

STATS_TEST(a_sparse_image_has_its_range_as_limits)
{
    const double values[1000] = {[17] = 3, [400] = 9};
    assert_interval(measure(f, GN_U32, values, 1000, (gn_stats_options){0}).limits, 0, 9);
}

// 100 times 0.57 is under 57 in double, and 10 times 0.3 or 0.7 reaches the integer only by
// rounding.
STATS_TEST(ranks_round_as_doubles_do)
{
    enum { MOST = 5001 };
    double values[MOST];
    for (int i = 0; i < MOST; i++)
        values[i] = i;
    const size_t counts[] = {2, 4, 11, 101, MOST};
    const gn_interval fractions[] = {{0.3, 0.7},   {0.29, 0.57}, {1 / 3.0, 2 / 3.0},
                                     {0.01, 0.99}, {1e-300, 1},  {0.1, 1 - 0x1p-53}};
    for (size_t c = 0; c < G_N_ELEMENTS(counts); c++)
        for (const gn_interval *p = fractions; p < fractions + G_N_ELEMENTS(fractions); p++) {
            const double last = (double)counts[c] - 1;
            const double low = floor(last * p->low), high = floor(last * p->high);
            assert_interval(measure(f, GN_U16, values, counts[c], (gn_stats_options){0, p}).limits,
                            low < high ? low : 0, low < high ? high : last);
        }
}

// The spans around those at which 16-bit arithmetic is likeliest to fail.
STATS_TEST(every_value_of_a_span_is_in_its_exact_bin)
{
    const size_t spans[] = {1,    3,     255,   256,   257,   4093, 4096,
                            8191, 32749, 32768, 32769, 65521, 65535};
    g_autofree uint16_t *values = g_new(uint16_t, 65536);
    for (size_t i = 0; i < 65536; i++)
        values[i] = (uint16_t)(65535 - i);
    for (size_t s = 0; s < G_N_ELEMENTS(spans); s++) {
        const gn_samples samples = place_samples(f, GN_U16, values, 1, spans[s] + 1);
        gn_summary summary;
        assert_ok(gn_stats_measure(f->stats, &samples, NULL, &summary, &err));
        assert_summary(&summary, values, spans[s] + 1, DEFAULT_FRACTIONS);
    }
}

static void check_random_image(fixture *f, gn_sample_type type, size_t rows, size_t columns)
{
    g_autofree void *data = random_samples(f->rng, type, rows * columns);
    const gn_samples samples = place_samples(f, type, data, rows, columns);
    const double low = g_rand_double_range(f->rng, 0, 0.5);
    const gn_interval fractions = {low, g_rand_double_range(f->rng, low + 0.01, 1)};
    const gn_stats_options options = {g_rand_int_range(f->rng, 0, scales_to_try(type)), &fractions,
                                      .moments = true};
    gn_summary summary;
    gn_error err;
    assert_ok(gn_stats_measure(f->stats, &samples, &options, &summary, &err));
    assert_summary(&summary, data, rows * columns, fractions);
    assert_moments(&summary, data, rows * columns);
}

STATS_TEST(random_images_match_the_oracle)
{
    for (gn_sample_type type = 0; type <= last_type(f); type++)
        for (int i = 0; i < (is_integer(type) ? 16 : 40); i++) {
            const size_t rows = g_rand_int_range(f->rng, 1, 12);
            check_random_image(f, type, rows, g_rand_int_range(f->rng, 1, i % 2 ? 500 : 20));
        }
}

// So that the tails seem to hold next to nothing, or else nearly all.
static void mislead_pilot(gn_sample_type type, void *data, size_t count, bool outwards)
{
    const double ends[] = {type_range(type).low, type_range(type).high};
    for (uint32_t k = 0; k < (outwards ? 50 : count / 64); k++)
        set_sample(type, data, (uint32_t)(k * 0x9e3779b9) * (uint64_t)count >> 32,
                   ends[outwards && k % 2]);
}

// The CPU finds such limits among the tails alone, having guessed from a pilot sample where those
// begin.
STATS_TEST(limits_near_the_ends_of_a_large_image)
{
    const gn_sample_type types[] = {GN_F32, GN_F32, GN_U32, GN_I32, GN_F64};
    for (size_t i = 0; gn_device_is_cpu(f->device) && i < 4 * G_N_ELEMENTS(types); i++) {
        const gn_sample_type type = types[i / 4];
        const size_t rows = 11, columns = i ? 3001 + i : 24000, count = rows * columns;
        g_autofree void *data = random_samples(f->rng, type, count);
        if (i % 4 == 2)
            mislead_pilot(type, data, count, i / 4 % 2);
        const gn_interval fractions = {i % 3 ? g_rand_double_range(f->rng, 0, 0.01) : 0,
                                       i % 5 ? g_rand_double_range(f->rng, 0.99, 1) : 1};
        gn_stats_request request =
            new_request(f, place_samples(f, type, data, rows, columns), GN_SCALE_LINEAR);
        request.options.fractions = &fractions;
        for (int round = 0; round <= (i % 4 == 3); round++, request.reuse_range = true) {
            gn_summary summary;
            assert_ok(gn_commands_reset(f->commands, &err) &&
                      gn_stats_encode(f->stats, f->commands, &request, 1, &err) &&
                      gn_commands_run(f->commands, &err) &&
                      gn_stats_read(&request, &summary, &err));
            assert_summary(&summary, data, count, fractions);
        }
    }
}

STATS_TEST(images_past_the_binding_limit_are_split)
{
    f->device->max_binding = 1000;
    for (gn_sample_type type = 0; type <= last_type(f); type++) {
        check_random_image(f, type, 3, 1500);
        check_random_image(f, type, 70, 37);
    }
}

// Repeating an image multiplies its counts, which checks large ones without a slow oracle.
STATS_TEST(large_images_match_their_tiles)
{
    enum { TILE = 4099, REPEATS = 150 };
    const gn_sample_type types[] = {GN_U8,  GN_U8,  GN_U8,  GN_I8, GN_U16,
                                    GN_I16, GN_F16, GN_F32, GN_F32};
    for (size_t t = 0; t < G_N_ELEMENTS(types); t++) {
        const size_t size = TILE * gn_sample_size(types[t]);
        g_autofree char *data = g_realloc(random_samples(f->rng, types[t], TILE), size * REPEATS);
        for (size_t i = 1; i < REPEATS; i++)
            memcpy(data + i * size, data, size);
        const gn_samples all = place_samples(f, types[t], data, REPEATS, TILE);
        gn_stats_request requests[2] = {new_request(f, all, t % 2), new_request(f, all, t % 2)};
        requests[0].samples.rows = 1;
        requests[1].limits.buffer = NULL;
        requests[1].moments = new_buffer(f, GN_MOMENTS_SIZE, GN_MEMORY_HOST);

        gn_summary tile, whole;
        assert_ok(gn_commands_reset(f->commands, &err) &&
                  gn_stats_encode(f->stats, f->commands, requests, 2, &err) &&
                  gn_commands_run(f->commands, &err) && gn_stats_read(&requests[0], &tile, &err) &&
                  gn_stats_read(&requests[1], &whole, &err));
        assert_summary(&tile, data, TILE, DEFAULT_FRACTIONS);
        assert_interval(whole.axis.range, tile.axis.range.low, tile.axis.range.high);
        for (int bin = 0; bin < GN_BINS; bin++)
            assert_int_equal(whole.bins[bin], tile.bins[bin] * REPEATS);
        whole.count /= REPEATS;
        whole.at_high /= REPEATS;
        whole.saturated /= REPEATS;
        assert_moments(&whole, data, TILE);
    }
}

STATS_TEST(a_mixed_batch_matches_the_oracle)
{
    enum { COUNT = 150 }; // More than a GPU takes in one round.
    void *data[COUNT];
    gn_samples samples[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        const gn_sample_type type = g_rand_int_range(f->rng, 0, (int)last_type(f) + 1);
        data[i] = random_samples(f->rng, type, i % 7 * (i % 50));
        samples[i] = place_samples(f, type, data[i], i % 7, i % 50);
    }
    g_autofree gn_summary *summaries = g_new(gn_summary, COUNT);
    assert_ok(gn_stats_measure_batch(f->stats, samples, COUNT, NULL, summaries, &err));
    for (size_t i = 0; i < COUNT; i++) {
        assert_summary(&summaries[i], data[i], i % 7 * (i % 50), DEFAULT_FRACTIONS);
        g_free(data[i]);
    }
    assert_ok(gn_stats_measure_batch(f->stats, NULL, 0, NULL, NULL, &err));
}

typedef struct shared_work {
    gn_stats *stats;
    gn_samples samples;
    gn_summary summaries[12];
} shared_work;

static bool measure_shared(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    shared_work *work = context;
    return gn_stats_measure(work->stats, &work->samples, NULL, &work->summaries[index], err);
}

STATS_TEST(threads_share_one_object)
{
    g_autofree void *data = random_samples(f->rng, GN_F32, 9000);
    shared_work work = {f->stats, place_samples(f, GN_F32, data, 90, 100)};
    assert_ok(gn_parallel_for(4, G_N_ELEMENTS(work.summaries), measure_shared, &work, &err));
    assert_summary(work.summaries, data, 9000, DEFAULT_FRACTIONS);
    for (size_t i = 1; i < G_N_ELEMENTS(work.summaries); i++)
        assert_memory_equal(&work.summaries[i], work.summaries, sizeof(gn_summary));
}

const struct CMUnitTest measure_tests[] = {
    cmocka_unit_test(examples_fall_in_their_bins),
    cmocka_unit_test(a_hot_pixel_spoils_the_window_but_not_the_limits),
    cmocka_unit_test(a_sparse_image_has_its_range_as_limits),
    cmocka_unit_test(ranks_round_as_doubles_do),
    cmocka_unit_test(every_value_of_a_span_is_in_its_exact_bin),
    cmocka_unit_test(random_images_match_the_oracle),
    cmocka_unit_test(limits_near_the_ends_of_a_large_image),
    cmocka_unit_test(images_past_the_binding_limit_are_split),
    cmocka_unit_test(large_images_match_their_tiles),
    cmocka_unit_test(a_mixed_batch_matches_the_oracle),
    cmocka_unit_test(threads_share_one_object),
    {0},
};
