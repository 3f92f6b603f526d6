// Stands in for network.c in a build without ONNX Runtime's header.
#include "base/error.h"
#include "capture/stages/masks/network.h"

static bool refuse(gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED,
                   "this build has no ONNX Runtime; run tools/setup-onnxruntime and build again");
}

char **gn_network_providers(gn_error *err)
{
    refuse(err);
    return NULL;
}

gn_network *gn_network_open(G_GNUC_UNUSED const gn_network_params *params, gn_error *err)
{
    refuse(err);
    return NULL;
}

bool gn_network_output_shapes(G_GNUC_UNUSED const gn_network *network,
                              G_GNUC_UNUSED gn_tensors *outputs)
{
    return false;
}

bool gn_network_run(G_GNUC_UNUSED gn_network *network, G_GNUC_UNUSED void *images,
                    G_GNUC_UNUSED int count, G_GNUC_UNUSED gn_tensors *outputs, gn_error *err)
{
    return refuse(err);
}

gn_network_input gn_network_takes(G_GNUC_UNUSED const gn_network *network)
{
    return (gn_network_input){0};
}

char *gn_network_metadata(G_GNUC_UNUSED const gn_network *network, G_GNUC_UNUSED const char *key)
{
    return NULL;
}

void gn_network_close(G_GNUC_UNUSED gn_network *network)
{
}

void gn_tensors_clear(G_GNUC_UNUSED gn_tensors *tensors)
{
}

bool gn_network_is_plugin(G_GNUC_UNUSED const char *provider)
{
    return false;
}
