// The raw histogram's kernel on each device, and the calls that only the library has.
#include "devices.h"

#include <glib/gstdio.h>
#include <math.h>

#include "raw/raw.h"

static int bin_of(double v)
{
    return v > 0 ? 255 - (int)fmin(fmax(floor(-16 * log2(v)), 0), 255) : 0;
}

TEST(values_fall_in_their_bins)
{
    static const struct {
        float value;
        int bin;
    } cases[] = {
        {1.2f, 255}, {1, 255},     {0.9577f, 255}, {0.9576f, 254},  {0.5001f, 240},
        {0.5f, 239}, {0.25f, 223}, {0.18f, 216},   {0x1p-16f, 0},   {1.0f / 16383, 32},
        {0, 0},      {-1, 0},      {NAN, 0},       {INFINITY, 255},
    };
    gn_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        float pixel[] = {0.001f, cases[i].value, 0.001f, 1};
        gn_raw_histogram got;
        assert_ok(gn_raw_count_rgb(
            device, &(gn_image){1, 1, 3 + (int)i % 2, GN_F32, sizeof pixel, pixel}, &got, &err));
        assert_int_equal(got.bins[GN_RAW_GREEN][cases[i].bin], 1);
        assert_int_equal(got.bins[GN_RAW_BRIGHTEST][MAX(cases[i].bin, bin_of(0.001))], 1);
        assert_int_equal(got.saturated, cases[i].value >= 1);
        assert_int_equal(got.at_black, !(cases[i].value > 0));
    }
}

TEST(both_sides_of_every_edge_are_told_apart)
{
    gn_error err;
    float pixels[GN_BINS][3];
    for (int bin = 0; bin < GN_BINS; bin++) {
        const double top = exp2((bin - 255) / 16.0);
        pixels[bin][0] = (float)top;
        pixels[bin][1] = (float)(top * exp2(-1 / 16.0) * 1.000002);
        pixels[bin][2] = (float)(top * 0.98);
    }
    gn_raw_histogram got;
    assert_ok(gn_raw_count_rgb(device, &(gn_image){16, 16, 3, GN_F32, sizeof pixels / 16, pixels},
                               &got, &err));
    for (int i = 0; i < GN_RAW_SERIES * GN_BINS; i++)
        assert_int_equal(got.bins[i / GN_BINS][i % GN_BINS], 1);
}

TEST(a_recorded_count_can_run_again_and_refuses_bad_regions)
{
    gn_error err;
    const float pixels[] = {9, 0.5f, 0.25f, 1, 9, 0.5f, 0, 0.1f};
    gn_buffer *buffer =
        gn_buffer_create(device, 64 + sizeof(gn_raw_histogram), GN_MEMORY_HOST, &err);
    gn_commands *commands = gn_commands_create(device, &err);
    assert_ok(buffer && commands &&
              gn_buffer_write((gn_address){buffer}, pixels, sizeof pixels, &err));
    const gn_samples samples = {{buffer, 4}, GN_F32, 2, 3, 16};
    assert_refused(gn_raw_encode_rgb(commands, &samples, 3, (gn_address){buffer, 28}, &err),
                   "overlap");
    assert_refused(gn_raw_encode_rgb(commands, &samples, 3, (gn_address){buffer, 68}, &err),
                   "histogram");
    assert_refused(gn_raw_encode_rgb(commands, &samples, 4, (gn_address){buffer, 64}, &err),
                   "3 or 4");
    assert_ok(gn_raw_encode_rgb(commands, &samples, 3, (gn_address){buffer, 64}, &err));
    assert_ok(gn_commands_run(commands, &err) && gn_commands_run(commands, &err));
    const gn_raw_histogram *got = gn_address_data((gn_address){buffer, 64});
    assert_int_equal(got->bins[GN_RAW_RED][239], 2);
    assert_true(got->saturated == 1 && got->at_black == 1);
    gn_commands_destroy(commands);
    gn_buffer_destroy(buffer);
}

// The scripts hold the CPU to an oracle. Here each device must equal it, also when it may bind so
// little that it works in bands.
static void compare_with_cpu(gn_device *cpu, GRand *random, uint32_t method)
{
    gn_error err;
    const uint32_t width = g_rand_int_range(random, 3, 200),
                   height = g_rand_int_range(random, 3, 150);
    const uint32_t red_x = g_rand_boolean(random), red_y = g_rand_boolean(random);
    const gn_mosaic_params params = {width, height, 2 * (width + 3), 1,     false,      method, 3,
                                     2,     2,      red_x,           red_y, 1 / 4000.0f};
    gn_site sites[4];
    for (uint32_t i = 0; i < 4; i++)
        sites[i] = (gn_site){90 + (float)i, 4000, 1, (i % 2 != red_x) + (i / 2 != red_y)};
    g_autofree uint16_t *samples = g_new(uint16_t, (size_t)(width + 3) * height);
    for (size_t i = 0; i < (size_t)(width + 3) * height; i++)
        samples[i] = 80 + (uint16_t)exp2(g_rand_double_range(random, 0, 12.5));

    gn_raw_histogram want, got;
    const size_t max_binding = device->max_binding;
    device->max_binding = MAX(params.stride * g_rand_int_range(random, 5, 100), sizeof got);
    const bool ok = gn_mosaic_count(device, &params, samples, sites, &got, &err);
    device->max_binding = max_binding;
    assert_ok(ok && gn_mosaic_count(cpu, &params, samples, sites, &want, &err));
    assert_memory_equal(&got, &want, sizeof want);
}

TEST(mosaics_count_alike_on_every_device)
{
    gn_error err;
    gn_device *cpu = gn_device_open(&(gn_device_params){"cpu", .workers = 1}, &err);
    assert_ok(cpu);
    cpu->isa = GN_ISA_BASELINE;
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int i = 0; i < 16; i++)
        compare_with_cpu(cpu, random, i % 2 ? GN_DEMOSAIC_MALVAR : GN_DEMOSAIC_MEAN);
    gn_device_close(cpu);
}

TEST(ratings_and_labels_leave_each_other_alone)
{
    gn_error err;
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *raw = g_build_filename(folder, "a.b.nef", NULL);
    g_autofree char *xmp = g_build_filename(folder, "a.b.xmp", NULL);
    gn_sidecar sidecar;
    bool kept;
    assert_ok(gn_sidecar_read(raw, GN_SIDECAR_LIGHTROOM, &sidecar, &err));
    assert_true(sidecar.rating == 0 && !sidecar.label[0]);
    assert_ok(gn_sidecar_rate(raw, GN_SIDECAR_LIGHTROOM, 4, &err));
    assert_ok(gn_sidecar_label(raw, GN_SIDECAR_LIGHTROOM, GN_VERDICT_UNDEREXPOSED, &kept, &err));
    assert_ok(gn_sidecar_rate(raw, GN_SIDECAR_LIGHTROOM, -1, &err));
    assert_refused(gn_sidecar_rate(raw, GN_SIDECAR_LIGHTROOM, 6, &err), "-1 to 5");
    assert_ok(gn_sidecar_read(raw, GN_SIDECAR_LIGHTROOM, &sidecar, &err));
    assert_int_equal(sidecar.rating, -1);
    assert_string_equal(sidecar.label, "Blue");
    assert_true(g_unlink(xmp) == 0 && g_rmdir(folder) == 0);
}

int main(void)
{
    const struct CMUnitTest on_devices[] = {
        cmocka_unit_test(values_fall_in_their_bins),
        cmocka_unit_test(both_sides_of_every_edge_are_told_apart),
        cmocka_unit_test(a_recorded_count_can_run_again_and_refuses_bad_regions),
        cmocka_unit_test(mosaics_count_alike_on_every_device),
    };
    const struct CMUnitTest others[] = {
        cmocka_unit_test(ratings_and_labels_leave_each_other_alone)};
    return cmocka_run_group_tests(others, NULL, NULL) || run_on_each_device(on_devices, NULL, NULL);
}
