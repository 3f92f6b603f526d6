// Shares a network's runs between the CPU and a plugin's device. That may be a weak GPU or one in
// software, and needs a second to start, so it is tried beside the first runs and joins if it
// helps.
#pragma once

#include "capture/run/stage.h"
#include "capture/stages/masks/network.h"

typedef struct gn_offload gn_offload;

// `cpu` is the network that `params` opened, and outlives this. NULL if no plugin has a device.
gn_offload *gn_offload_create(gn_context *ctx, gn_network *cpu, const gn_network_params *params);
void gn_offload_free(gn_offload *offload); // Accepts NULL.

// Begins the trial, which the first run does otherwise.
void gn_offload_start(gn_offload *offload);

// As gn_network_run(), on whichever will have it done sooner.
bool gn_offload_run(gn_offload *offload, void *images, int count, gn_tensors *outputs,
                    gn_error *err);
