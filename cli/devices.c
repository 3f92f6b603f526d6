// gnomon devices
#include <gnomon/device.h>

#include "json.h"
#include "program.h"

static const char *const kinds[] = {
    [GN_DEVICE_CPU] = "cpu",
    [GN_DEVICE_SOFTWARE] = "software",
    [GN_DEVICE_INTEGRATED] = "integrated",
    [GN_DEVICE_DISCRETE] = "discrete",
};

static void print_json(const gn_device_info *device)
{
    cli_print_json(json_pack("{ss so ss sI ss?}", "id", device->id, "name",
                             cli_json_text(device->name), "kind", kinds[device->kind], "memory",
                             (json_int_t)device->memory, "lacks", device->lacks));
}

static void print_row(const gn_device_info *device)
{
    g_autoptr(GString) row = g_string_new(device->name);
    if (device->kind == GN_DEVICE_SOFTWARE)
        g_string_append(row, "; software, which auto never takes");
    else if (device->kind != GN_DEVICE_CPU)
        g_string_append_printf(row, "; %s GPU, %.1f GiB", kinds[device->kind],
                               (double)device->memory / (1 << 30));
    if (device->lacks)
        g_string_append_printf(row, "; unusable, as it lacks %s", device->lacks);
    cli_print("%-9s %s", device->id, row->str);
}

static int run(const cli_call *call)
{
    gn_device_info devices[65];
    const size_t count = gn_device_list(devices, G_N_ELEMENTS(devices));
    const bool json = call->json;
    for (size_t i = 0; i < count; i++)
        (json ? print_json : print_row)(&devices[i]);

    gn_error err;
    if (count == 1 && !json && !gn_device_open(&(gn_device_params){"vulkan"}, &err))
        cli_print("No GPU: %s", err.message);
    return CLI_DONE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    static const cli_command commands[] = {
        {"devices", NULL, "List the devices that --device can name", {&cli_json_options}, run},
        {0},
    };
    return cli_main(argv, commands);
}
