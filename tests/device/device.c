// Buffers and command lists, on every device.
#include <math.h>

#include "base/error.h"
#include "device/vulkan/vulkan.h"
#include "devices.h"

static uint8_t *pattern(size_t size, size_t seed)
{
    uint8_t *bytes = g_malloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)((i + seed) % 251);
    return bytes;
}

TEST(bytes_come_back_from_device_memory)
{
    const size_t size = (9 << 20) + 3; // More than one staging buffer.
    g_autofree uint8_t *sent = pattern(size, 0), *got = g_malloc(size);
    gn_error err;
    g_autoptr(gn_buffer) buffer = NULL;
    assert_ok(buffer = gn_buffer_import(device, sent, size, &err));
    assert_int_equal(gn_buffer_size(buffer), size);
    assert_ok(gn_buffer_read(got, (gn_address){buffer, 5}, size - 5, &err));
    assert_true(memcmp(got, sent + 5, size - 5) == 0);
    assert_refused(gn_buffer_read(got, (gn_address){buffer, 5}, size, &err), "too short");
}

// Each command depends on the one before.
static bool run_own_list(G_GNUC_UNUSED void *context, size_t index, G_GNUC_UNUSED int worker,
                         gn_error *err)
{
    enum { SIZE = 4000 };
    g_autofree uint8_t *bytes = pattern(SIZE, index);
    g_autoptr(gn_buffer) host = gn_buffer_create(device, SIZE, GN_MEMORY_HOST, err);
    g_autoptr(gn_buffer) local = gn_buffer_import(device, bytes, SIZE, err);
    g_autoptr(gn_commands) commands = gn_commands_create(device, err);
    if (!host || !local || !commands)
        return false;
    const gn_address scratch = gn_commands_scratch(commands, 0);
    if (!gn_commands_copy(commands, scratch, (gn_address){local}, SIZE, err) ||
        !gn_commands_zero(commands, gn_address_plus(scratch, 8), 100, err) ||
        !gn_commands_copy(commands, (gn_address){host}, scratch, SIZE, err) ||
        !gn_commands_run(commands, err))
        return false;
    memset(bytes + 8, 0, 100);
    return (memcmp(gn_buffer_data(host), bytes, SIZE) == 0 && gn_commands_seconds(commands) >= 0) ||
           gn_fail(err, GN_ERROR_DEVICE, "list %zu went wrong", index);
}

TEST(threads_run_lists_of_their_own)
{
    gn_error err;
    assert_ok(gn_parallel_for(4, 16, run_own_list, NULL, &err));
}

TEST(bad_commands_are_refused)
{
    gn_error err;
    g_autoptr(gn_buffer) buffer = gn_buffer_create(device, 64, GN_MEMORY_DEVICE, &err);
    g_autoptr(gn_commands) commands = gn_commands_create(device, &err);
    const gn_address start = {buffer}, middle = {buffer, 32};
    assert_refused(gn_commands_copy(commands, start, middle, 33, &err), "too short");
    assert_refused(gn_commands_copy(commands, start, (gn_address){buffer, 8}, 9, &err), "overlaps");
    assert_refused(gn_commands_zero(commands, start, 6, &err), "multiple of 4");
    assert_refused(gn_commands_zero(commands, (gn_address){buffer, 2}, 4, &err), "not aligned");
    assert_ok(gn_commands_run(commands, &err));
    assert_refused(gn_commands_zero(commands, start, 4, &err), "reset it first");
    assert_ok(gn_commands_reset(commands, &err) && gn_commands_zero(commands, start, 4, &err));
}

TEST(too_large_a_buffer_is_an_error)
{
    gn_error err;
    assert_null(gn_buffer_create(device, SIZE_MAX - 1, GN_MEMORY_DEVICE, &err));
    assert_int_equal(err.status, GN_ERROR_MEMORY);
}

TEST(wrappers_of_the_same_memory_are_seen_to_overlap)
{
    gn_error err;
    char memory[64];
    g_autoptr(gn_buffer) own = gn_buffer_create(device, 64, GN_MEMORY_DEVICE, &err);
    g_autoptr(gn_buffer) first = gn_buffer_wrap(device, memory, 40, &err);
    g_autoptr(gn_buffer) second = NULL;
    if (gn_device_is_cpu(device)) {
        assert_ok(second = gn_buffer_wrap(device, memory + 8, 40, &err));
        assert_refused(gn_vulkan_wrap_commands(device, NULL, &err), "need a Vulkan device");
    } else {
        assert_refused(first, "only the CPU");
        assert_ok(second = gn_vulkan_wrap_buffer(device, gn_vulkan_buffer(own), 64, NULL, &err));
    }
    g_autoptr(gn_commands) commands = gn_commands_create(device, &err);
    assert_refused(gn_commands_copy(commands, (gn_address){second},
                                    (gn_address){first ? first : own}, 16, &err),
                   "overlaps");
}

static VkResult fail_to_allocate(G_GNUC_UNUSED VkDevice handle,
                                 G_GNUC_UNUSED const VkMemoryAllocateInfo *info,
                                 G_GNUC_UNUSED const VkAllocationCallbacks *callbacks,
                                 G_GNUC_UNUSED VkDeviceMemory *memory)
{
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

static VkResult fail_to_submit(G_GNUC_UNUSED VkQueue queue, G_GNUC_UNUSED uint32_t count,
                               G_GNUC_UNUSED const VkSubmitInfo *submits,
                               G_GNUC_UNUSED VkFence fence)
{
    return VK_ERROR_DEVICE_LOST;
}

static gn_vk_api real;

static VkResult fail_to_finish(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 all,
                               uint64_t timeout)
{
    real.WaitForFences(handle, count, fences, all, timeout);
    return VK_ERROR_DEVICE_LOST;
}

TEST(a_failing_driver_gives_errors)
{
    if (gn_device_is_cpu(device))
        return;
    gn_vk_api *api = &((gn_vk_device *)device)->api;
    real = *api;
    gn_error err;
    gn_commands *commands = gn_commands_create(device, &err);

    api->AllocateMemory = fail_to_allocate;
    assert_refused(gn_buffer_create(device, 64, GN_MEMORY_HOST, &err), "out of GPU memory");
    assert_int_equal(err.status, GN_ERROR_MEMORY);
    assert_refused(gn_commands_create(device, &err), "out of GPU memory");

    api->QueueSubmit = fail_to_submit;
    assert_refused(gn_commands_run(commands, &err), "the device was lost");
    api->QueueSubmit = real.QueueSubmit;
    api->WaitForFences = fail_to_finish;
    assert_refused(gn_commands_run(commands, &err), "the device was lost");
    assert_int_equal(err.status, GN_ERROR_DEVICE);
    assert_refused(gn_commands_reset(commands, &err), "the device was lost");
    gn_commands_destroy(commands);
    *api = real;
}

TEST(auto_takes_only_a_real_gpu_that_pays)
{
    gn_error err;
    g_autoptr(gn_device) brief = gn_device_open(&(gn_device_params){.gpu_saving = 0.2}, &err);
    assert_int_equal(gn_device_get_info(brief)->kind, GN_DEVICE_CPU);

    gn_device_info all[16];
    gn_device_kind best = GN_DEVICE_CPU;
    for (size_t i = 0, count = gn_device_list(all, 16); i < count; i++)
        if (!all[i].lacks && all[i].kind != GN_DEVICE_SOFTWARE)
            best = MAX(best, all[i].kind);
    g_autoptr(gn_device) lasting = gn_device_open(&(gn_device_params){"auto", INFINITY}, &err);
    assert_int_equal(gn_device_get_info(lasting)->kind, best);
}

TEST(bad_names_are_refused)
{
    gn_error err;
    const char *const names[] = {"", "gpu", "vulkan:", "vulkan:-1", "vulkan:1x", "cpu:0"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_refused(gn_device_open(&(gn_device_params){names[i]}, &err), "unknown device");
    assert_null(gn_device_open(&(gn_device_params){"vulkan:99"}, &err));
    assert_int_equal(err.status, GN_ERROR_DEVICE);
    assert_refused(gn_vulkan_wrap_device(&(gn_vulkan_params){0}, &err), "needs its instance");
}

int main(void)
{
    const struct CMUnitTest on_each[] = {
        cmocka_unit_test(bytes_come_back_from_device_memory),
        cmocka_unit_test(threads_run_lists_of_their_own),
        cmocka_unit_test(bad_commands_are_refused),
        cmocka_unit_test(too_large_a_buffer_is_an_error),
        cmocka_unit_test(wrappers_of_the_same_memory_are_seen_to_overlap),
        cmocka_unit_test(a_failing_driver_gives_errors),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(auto_takes_only_a_real_gpu_that_pays),
        cmocka_unit_test(bad_names_are_refused),
    };
    const int failed = run_on_each_device(on_each, NULL, NULL);
    return cmocka_run_group_tests(once, NULL, NULL) || failed;
}
