#include "devices.h"
#include "fixture.h"

gn_address new_buffer(fixture *f, size_t size, gn_memory memory)
{
    gn_error err;
    gn_buffer *buffer;
    assert_ok(buffer = gn_buffer_create(f->device, size, memory, &err));
    g_ptr_array_add(f->buffers, buffer);
    g_autofree void *poison = memset(g_malloc(size + 1), 0xa5, size);
    assert_ok(gn_buffer_write((gn_address){buffer}, poison, size, &err));
    return (gn_address){buffer};
}

gn_samples place_samples(fixture *f, gn_sample_type type, const void *data, size_t rows,
                         size_t columns)
{
    const size_t size = gn_sample_size(type), offset = size * g_rand_int_range(f->rng, 0, 300);
    const size_t stride =
        size * (columns + g_rand_boolean(f->rng) * g_rand_int_range(f->rng, 1, 20));
    const size_t total = offset + (rows ? (rows - 1) * stride + columns * size : 0);
    g_autofree char *bytes = memset(g_malloc(total + 1), 0x7b, total);
    for (size_t row = 0; row < rows; row++)
        memcpy(bytes + offset + row * stride, (const char *)data + row * columns * size,
               columns * size);

    gn_error err;
    const gn_address at =
        new_buffer(f, total, g_rand_boolean(f->rng) ? GN_MEMORY_HOST : GN_MEMORY_DEVICE);
    assert_ok(gn_buffer_write(at, bytes, total, &err));
    return (gn_samples){gn_address_plus(at, offset), type, rows, columns, stride};
}

gn_stats_request new_request(fixture *f, gn_samples samples, gn_scale scale)
{
    const size_t pair = 2 * gn_sample_size(samples.type);
    const gn_address bins = new_buffer(f, 1024 + 2 * pair, GN_MEMORY_HOST);
    return (gn_stats_request){
        samples, {scale}, gn_address_plus(bins, 1024), bins, gn_address_plus(bins, 1024 + pair)};
}

static int set_up(void **state)
{
    static fixture f;
    f = (fixture){device,
                  gn_stats_create(device, NULL),
                  gn_commands_create(device, NULL),
                  g_rand_new_with_seed(1),
                  g_ptr_array_new_with_free_func((GDestroyNotify)gn_buffer_destroy),
                  device->max_binding};
    *state = &f;
    return f.stats && f.commands ? 0 : -1;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    gn_commands_destroy(f->commands);
    gn_stats_destroy(f->stats);
    g_rand_free(f->rng);
    g_ptr_array_unref(f->buffers);
    device->max_binding = f->max_binding;
    return 0;
}

int main(void)
{
    const struct CMUnitTest *const files[] = {measure_tests, encode_tests, stream_tests,
                                              render_tests};
    g_autoptr(GArray) tests = g_array_new(FALSE, FALSE, sizeof(struct CMUnitTest));
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        for (const struct CMUnitTest *test = files[i]; test->name; test++) {
            const struct CMUnitTest whole = {test->name, test->test_func, set_up, tear_down};
            g_array_append_val(tests, whole);
        }
    return run_suite_on_each_device(&(device_suite){(void *)tests->data, tests->len});
}
