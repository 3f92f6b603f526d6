// Recording into a caller's command list.
#include "fixture.h"

static gn_summary read_summary(const gn_stats_request *request)
{
    gn_error err;
    gn_summary summary;
    assert_ok(gn_stats_read(request, &summary, &err));
    return summary;
}

static void assert_untouched(gn_address at, size_t size)
{
    const uint8_t *bytes = gn_address_data(at);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(bytes[i], 0xa5);
}

STATS_TEST(a_list_runs_only_when_submitted_and_again_on_new_samples)
{
    enum { COUNT = 3000 };
    const gn_samples samples = {new_buffer(f, COUNT * sizeof(float), GN_MEMORY_DEVICE), GN_F32, 30,
                                100};
    gn_interval fractions = {0.2, 0.6};
    gn_stats_request request = new_request(f, samples, GN_SCALE_LINEAR);
    request.options.fractions = &fractions;
    assert_ok(gn_stats_encode(f->stats, f->commands, &request, 1, &err));
    assert_untouched(request.bins, gn_buffer_size(request.bins.buffer));
    fractions = (gn_interval){0, 1};

    for (int frame = 0; frame < 3; frame++) {
        g_autofree void *data = random_samples(f->rng, GN_F32, COUNT);
        assert_ok(gn_buffer_write(samples.at, data, COUNT * sizeof(float), &err));
        assert_ok(gn_commands_run(f->commands, &err));
        const gn_summary summary = read_summary(&request);
        assert_summary(&summary, data, COUNT, (gn_interval){0.2, 0.6});
    }
}

STATS_TEST(a_later_request_reuses_a_range_on_the_device)
{
    for (gn_sample_type type = 0; type <= last_type(f); type++) {
        g_autofree void *data = random_samples(f->rng, type, 2000);
        const gn_samples samples = place_samples(f, type, data, 20, 100);
        const gn_stats_request first = {samples, .range = new_buffer(f, 16, GN_MEMORY_DEVICE)};
        gn_stats_request again[2];
        for (gn_scale scale = 0; scale < 2; scale++) {
            again[scale] = new_request(f, samples, scale);
            again[scale].range = first.range;
            again[scale].reuse_range = true;
        }
        assert_ok(gn_commands_reset(f->commands, &err) &&
                  gn_stats_encode(f->stats, f->commands, &first, 1, &err) &&
                  gn_stats_encode(f->stats, f->commands, again, 2, &err) &&
                  gn_commands_run(f->commands, &err));
        for (gn_scale scale = 0; scale < 2; scale++) {
            const gn_summary summary = read_summary(&again[scale]);
            assert_summary(&summary, data, 2000, DEFAULT_FRACTIONS);
        }
    }
}

STATS_TEST(samples_beyond_a_given_range_go_to_the_end_bins)
{
    const double values[] = {1, 10, 15, 20, 90}, range[] = {10, 20};
    for (gn_sample_type type = 0; type <= last_type(f); type++) {
        double data[5];
        for (size_t i = 0; i < 5; i++)
            set_sample(type, data, i, values[i]);
        gn_stats_request request = new_request(f, place_samples(f, type, data, 1, 5), 0);
        request.reuse_range = true;
        for (size_t i = 0; i < 2; i++)
            set_sample(type, gn_address_data(request.range), i, range[i]);
        assert_ok(gn_commands_reset(f->commands, &err) &&
                  gn_stats_encode(f->stats, f->commands, &request, 1, &err) &&
                  gn_commands_run(f->commands, &err));
        const gn_summary got = read_summary(&request);
        assert_interval(got.axis.range, 10, 20);
        assert_true(got.bins[0] == 2 && got.bins[128] == 1 && got.bins[255] == 2);
    }
}

STATS_TEST(byte_ranges_leave_their_neighbours_alone)
{
    const uint8_t data[] = {7, 200, 9, 3, 100, 50};
    const gn_address ranges = new_buffer(f, 8, GN_MEMORY_HOST);
    gn_stats_request requests[3];
    for (size_t i = 0; i < 3; i++)
        requests[i] = (gn_stats_request){place_samples(f, GN_U8, data + 2 * i, 1, 2),
                                         .range = gn_address_plus(ranges, 1 + 2 * i)};
    assert_ok(gn_stats_encode(f->stats, f->commands, requests, 3, &err));
    assert_ok(gn_commands_run(f->commands, &err));
    assert_memory_equal(gn_address_data(ranges), ((uint8_t[]){0xa5, 7, 200, 3, 9, 50, 100, 0xa5}),
                        8);
}

STATS_TEST(a_refused_batch_records_nothing)
{
    const gn_samples samples = {new_buffer(f, 4096, GN_MEMORY_HOST), GN_F32, 32, 32};
    const gn_stats_request good[2] = {new_request(f, samples, 0), new_request(f, samples, 0)};
    gn_device *other = gn_device_open(NULL, NULL);
    gn_buffer *foreign = gn_buffer_create(other, 4096, GN_MEMORY_HOST, NULL);
    gn_commands *foreign_list = gn_commands_create(other, NULL);

#define REFUSED(change, text)                                                                      \
    do {                                                                                           \
        gn_stats_request batch[2] = {good[0], good[1]}, *r = &batch[1];                            \
        (change);                                                                                  \
        assert_refused(gn_stats_encode(f->stats, f->commands, batch, 2, &err), text);              \
    } while (0)
    REFUSED(r->range = gn_address_plus(samples.at, 4088), "overlaps an input");
    REFUSED(r->bins = samples.at, "overlaps an input");
    REFUSED(r->limits = r->range, "overlaps another output");
    REFUSED(r->range = gn_address_plus(good[0].bins, 1020), "overlaps another output");
    REFUSED((r->range = good[0].range, r->reuse_range = true), "overlaps an input");
    REFUSED(r->samples.rows = 33, "request 1: the samples: a buffer of 4096 bytes is too short");
    REFUSED(r->samples.at.offset = SIZE_MAX - 3, "too short");
    REFUSED(r->samples.stride = SIZE_MAX / 32 * 4, "too short");
    REFUSED(r->bins.offset = 20, "the bins: a buffer of 1040 bytes is too short");
    REFUSED(r->range.offset = 1036, "the range: a buffer of 1040 bytes is too short");
    REFUSED(r->range.offset = 1026, "not aligned");
    REFUSED(r->range.buffer = NULL, "no buffer");
    REFUSED(r->samples.stride = 124, "stride");
    REFUSED(r->samples.at.buffer = foreign, "another device's");
    REFUSED(r->bins.buffer = foreign, "another device's");
    REFUSED(r->samples.rows = r->samples.columns = 65536, "2^32");
    REFUSED(r->samples.rows = SIZE_MAX, "2^32");
    REFUSED(r->samples.type = 99, "sample type");
    REFUSED(r->options.scale = GN_SCALE_SQRT + 1, "scale");
    const gn_interval not_numbers = {NAN, 1};
    REFUSED(r->options.fractions = &not_numbers, "not a number");
    if (!gn_device_is_cpu(f->device))
        REFUSED(r->samples.type = GN_F64, "need the CPU");
    assert_refused(gn_stats_encode(f->stats, foreign_list, good, 2, &err), "another device's");

    assert_ok(gn_commands_run(f->commands, &err));
    assert_untouched(good[0].bins, 1040);
    assert_untouched(samples.at, 4096);
    assert_refused(gn_stats_encode(f->stats, f->commands, good, 2, &err), "reset it first");
    gn_commands_destroy(foreign_list);
    gn_buffer_destroy(foreign);
    gn_device_close(other);
}

const struct CMUnitTest encode_tests[] = {
    cmocka_unit_test(a_list_runs_only_when_submitted_and_again_on_new_samples),
    cmocka_unit_test(a_later_request_reuses_a_range_on_the_device),
    cmocka_unit_test(samples_beyond_a_given_range_go_to_the_end_bins),
    cmocka_unit_test(byte_ranges_leave_their_neighbours_alone),
    cmocka_unit_test(a_refused_batch_records_nothing),
    {0},
};
