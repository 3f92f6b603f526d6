#include "fixture.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_stats_stream, gn_stats_stream_destroy)

// One pass in random pieces, from a copy that is not aligned.
static bool add_pass(fixture *f, gn_stats_stream *stream, const void *data, size_t count,
                     size_t size, gn_error *err)
{
    g_autofree char *copy = g_malloc(count * size + 1);
    memcpy(copy + 1, data, count * size);
    for (size_t done = 0, n; done < count; done += n) {
        n = g_rand_int_range(f->rng, 0, (int)(count - done) + 1);
        if (!gn_stats_stream_add(stream, copy + 1 + done * size, n, err))
            return false;
    }
    return gn_stats_stream_end_pass(stream, err);
}

STATS_TEST(streams_match_the_oracle)
{
    for (gn_sample_type type = 0; type <= GN_F64; type++)
        for (size_t i = 0; i < 5; i++) {
            const size_t count = i * 1001;
            g_autofree void *data = random_samples(f->rng, type, count);
            g_autoptr(gn_stats_stream) stream = NULL;
            assert_ok(stream = gn_stats_stream_create(
                          f->stats, type, &(gn_stats_options){i % 2, .moments = true}, &err));
            size_t passes = 0;
            for (; !gn_stats_stream_summary(stream); passes++)
                assert_ok(add_pass(f, stream, data, count, gn_sample_size(type), &err));
            assert_summary(gn_stats_stream_summary(stream), data, count, DEFAULT_FRACTIONS);
            assert_moments(gn_stats_stream_summary(stream), data, count);
            const bool on_cpu = gn_device_is_cpu(f->device) || type == GN_F64;
            assert_in_range(passes, 1,
                            on_cpu ? (gn_sample_size(type) + 1) / 2 : gn_sample_size(type));
            assert_refused(gn_stats_stream_add(stream, data, count, &err), "all its passes");
        }
}

STATS_TEST(a_stream_notices_changed_samples)
{
    const float first[] = {1, 2, 3, 4}, second[] = {1, 2, NAN, 4};
    for (size_t count = 3; count <= 4; count++) {
        g_autoptr(gn_stats_stream) stream = gn_stats_stream_create(f->stats, GN_F32, NULL, &err);
        assert_ok(add_pass(f, stream, first, 4, sizeof(float), &err));
        assert_refused(add_pass(f, stream, count == 3 ? first : second, count, sizeof(float), &err),
                       "changed");
        assert_null(gn_stats_stream_summary(stream));
        assert_refused(gn_stats_stream_end_pass(stream, &err), "has failed");
    }
}

STATS_TEST(an_abandoned_stream_leaves_nothing_for_the_next)
{
    const uint16_t data[] = {5, 6, 7, 900};
    g_autoptr(gn_stats_stream) stream = NULL;
    for (int i = 0; i < 2; i++) {
        gn_stats_stream_destroy(stream);
        assert_ok(stream = gn_stats_stream_create(f->stats, GN_U16, NULL, &err));
        assert_ok(gn_stats_stream_add(stream, data, 4, &err));
    }
    while (!gn_stats_stream_summary(stream))
        assert_ok(gn_stats_stream_end_pass(stream, &err) &&
                  (gn_stats_stream_summary(stream) || gn_stats_stream_add(stream, data, 4, &err)));
    assert_summary(gn_stats_stream_summary(stream), data, 4, DEFAULT_FRACTIONS);
}

// Past 2^32 samples of one value where that takes a second, and else past one upload to a GPU.
STATS_TEST(totals_have_64_bits)
{
    enum { PIECE = 1 << 20, HIGH = 4096 };
    const char *sanitizer = g_getenv("GNOMON_SANITIZER");
    const bool quick = gn_device_is_cpu(f->device) && f->device->isa == gn_isa_best() &&
                       (!sanitizer || g_str_equal(sanitizer, "none"));
    const uint64_t pieces = quick ? 4200 : 17;
    g_autofree uint8_t *data = memset(g_malloc(PIECE), 10, PIECE);
    memset(data, 30, HIGH);
    data[0] = 200;

    const gn_interval fractions = {0.5, 0.999};
    g_autoptr(gn_stats_stream) stream =
        gn_stats_stream_create(f->stats, GN_U8, &(gn_stats_options){0, &fractions}, &err);
    for (uint64_t i = 0; i < pieces; i++)
        assert_ok(gn_stats_stream_add(stream, data, PIECE, &err));
    assert_ok(gn_stats_stream_end_pass(stream, &err));
    const gn_summary *got = gn_stats_stream_summary(stream);
    assert_int_equal(got->count, pieces * PIECE);
    assert_int_equal(got->bins[0], pieces * (PIECE - HIGH));
    assert_int_equal(got->bins[255], pieces);
    assert_interval(got->limits, 10, 30);
}

const struct CMUnitTest stream_tests[] = {
    cmocka_unit_test(streams_match_the_oracle),
    cmocka_unit_test(a_stream_notices_changed_samples),
    cmocka_unit_test(an_abandoned_stream_leaves_nothing_for_the_next),
    cmocka_unit_test(totals_have_64_bits),
    {0},
};
