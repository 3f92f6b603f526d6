// Runs one suite on every instruction set and every Vulkan device, the latter under validation.
#pragma once

#include <stdio.h>

#include "device/device.h"
#include "support.h"

// The device that the suite is running on.
static gn_device *device;

static inline void skip_absent(G_GNUC_UNUSED void **state)
{
    skip();
}

static inline void report_absent(const char *name)
{
    const struct CMUnitTest tests[] = {{.name = name, .test_func = skip_absent}};
    cmocka_run_group_tests_name(name, tests, NULL, NULL);
}

// Call before Vulkan starts. The settings are in vk_layer_settings.txt, which test_env points to.
static inline void ask_for_validation(void)
{
    g_setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", FALSE);
    g_setenv("GALLIVM_PERF", "no_opt", FALSE); // Lavapipe spends far longer compiling than running.
}

typedef struct device_suite {
    const struct CMUnitTest *tests;
    size_t count;
    CMFixtureFunction set_up, tear_down;
} device_suite;

static inline int run_suite_on(const device_suite *suite, const char *id, gn_isa isa)
{
    gn_error err;
    // Three workers, so that work is shared out unevenly whatever the machine.
    device = gn_device_open(&(gn_device_params){id, .workers = 3, .queues = 2}, &err);
    if (!device) {
        print_error("%s: %s\n", id, err.message);
        return 1;
    }
    device->isa = isa;
    const char *name = gn_device_is_cpu(device) ? gn_isa_name(isa) : device->info.name;
    print_message("On %s\n", name);
    const int failed =
        _cmocka_run_group_tests(name, suite->tests, suite->count, suite->set_up, suite->tear_down);
    g_clear_pointer(&device, gn_device_close);
    return failed;
}

static inline int run_suite_on_each_device(const device_suite *suite)
{
    int failed = 0;
    for (gn_isa isa = 0; isa < GN_ISA_COUNT; isa++) {
        if (isa <= gn_isa_best())
            failed += run_suite_on(suite, "cpu", isa);
        else
            report_absent(gn_isa_name(isa));
    }
    ask_for_validation();
    gn_device_info all[16];
    const size_t count = gn_device_list(all, G_N_ELEMENTS(all));
    for (size_t i = 1; i < count; i++)
        failed += all[i].lacks ? 0 : run_suite_on(suite, all[i].id, gn_isa_best());
    if (count == 1)
        report_absent("vulkan");
    return failed != 0;
}

#define run_on_each_device(tests, set_up, tear_down)                                               \
    run_suite_on_each_device(&(device_suite){tests, G_N_ELEMENTS(tests), set_up, tear_down})
