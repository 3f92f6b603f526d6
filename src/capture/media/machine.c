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

void gn_machine_sum_up(const gn_machine *machine, bool has_worked, GPtrArray *lines,
                       GPtrArray *notes)
{
    g_autoptr(GString) decoders = g_string_new(NULL);
    const gn_device_info *info =
        gn_gpu_is_on(machine->gpu) ? gn_device_get_info(gn_gpu_device(machine->gpu)) : NULL;
    if (gn_hardware_report(machine->hardware, decoders) || has_worked)
        g_ptr_array_add(lines, g_strdup_printf("%sDevice: %s (%s).", decoders->str,
                                               info ? info->id : "cpu",
                                               info ? info->name : gn_isa_name(machine->isa)));
    char *caveat;
    if ((caveat = gn_hardware_caveat(machine->hardware)))
        g_ptr_array_add(notes, caveat);
    if ((caveat = gn_gpu_caveat(machine->gpu)))
        g_ptr_array_add(notes, caveat);
}
