#include "capture/media/machine.h"

#include "base/parallel.h"
#include "capture/media/pixels/table.h"
#include "capture/media/video/hardware.h"

bool gn_machine_open(gn_machine *machine, const gn_machine_params *params, const char *decoder,
                     const gn_monitor *monitor, gn_error *err)
{
    *machine = (gn_machine){gn_isa_best(), gn_workers(params->workers), gn_table_cache_create()};
    return gn_gpu_open(params->device, &machine->gpu, err) &&
           (machine->hardware =
                gn_hardware_create(decoder ? decoder : "auto", machine->gpu, monitor, err));
}

void gn_machine_close(gn_machine *machine)
{
    gn_hardware_free(machine->hardware);
    gn_table_cache_free(machine->tables);
    gn_gpu_close(machine->gpu);
    *machine = (gn_machine){0};
}

char *gn_machine_describe(const gn_machine *machine, bool *decoded)
{
    GString *text = g_string_new(NULL);
    *decoded = gn_hardware_report(machine->hardware, text);
    const gn_device_info *info =
        gn_gpu_is_on(machine->gpu) ? gn_device_get_info(gn_gpu_device(machine->gpu)) : NULL;
    g_string_append_printf(text, "Device: %s (%s).", info ? info->id : "cpu",
                           info ? info->name : gn_isa_name(machine->isa));
    return g_string_free(text, false);
}

char **gn_machine_caveats(const gn_machine *machine)
{
    char **caveats = g_new0(char *, 3);
    caveats[0] = gn_hardware_caveat(machine->hardware);
    caveats[caveats[0] != NULL] = gn_gpu_caveat(machine->gpu);
    return caveats;
}
