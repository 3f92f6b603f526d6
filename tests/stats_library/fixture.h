// What the tests of this folder share. They are one program, so that each kernel compiles once.
#pragma once

#include "device/device.h"
#include "oracle.h"

typedef struct fixture {
    gn_device *device;
    gn_stats *stats;
    gn_commands *commands;
    GRand *rng;
    GPtrArray *buffers;
    size_t max_binding; // The device's own, which a test may lower.
} fixture;

// Each test starts with an empty command list, and the same random numbers on every device.
#define STATS_TEST(name)                                                                           \
    static void name##_on(fixture *f, gn_error err);                                               \
    static void name(void **state)                                                                 \
    {                                                                                              \
        name##_on(*state, (gn_error){0});                                                          \
    }                                                                                              \
    static void name##_on(fixture *f, G_GNUC_UNUSED gn_error err)

// Each file's tests, to an entry without a name.
extern const struct CMUnitTest measure_tests[], encode_tests[], stream_tests[], render_tests[];

static const gn_interval DEFAULT_FRACTIONS = {0.01, 0.99};

static inline gn_sample_type last_type(const fixture *f)
{
    return gn_device_is_cpu(f->device) ? GN_F64 : GN_F32;
}

// A buffer that lasts to the end of the test, filled with bytes of 0xa5.
gn_address new_buffer(fixture *f, size_t size, gn_memory memory);

// Puts packed samples into a new buffer of either memory, at a random offset and stride.
gn_samples place_samples(fixture *f, gn_sample_type type, const void *data, size_t rows,
                         size_t columns);

// A request with all three outputs.
gn_stats_request new_request(fixture *f, gn_samples samples, gn_scale scale);
