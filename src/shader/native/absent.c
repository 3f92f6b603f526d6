// Takes the place of native code in a build without LLVM's headers.
#include <math.h>

#include "shader/native/native.h"

gn_native *gn_native_compile(G_GNUC_UNUSED const gn_program *program, G_GNUC_UNUSED gn_isa isa,
                             gn_error *err)
{
    gn_error_set(err, GN_ERROR_UNSUPPORTED, "this build has no LLVM, and so no native executor");
    return NULL;
}

void gn_native_free(G_GNUC_UNUSED gn_native *native)
{
}

bool gn_native_run(G_GNUC_UNUSED const gn_native *native, gn_interpreter *in, gn_lanes lanes,
                   gn_error *err)
{
    return gn_vm_run(&in->machine, lanes, err);
}

double gn_native_cost(G_GNUC_UNUSED const gn_program *program, G_GNUC_UNUSED gn_isa isa)
{
    return INFINITY;
}

bool gn_shader_has_native(void)
{
    return false;
}
