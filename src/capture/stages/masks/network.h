// A network with one input of images, run by ONNX Runtime, which is loaded when first needed.
#pragma once

#include <glib.h>
#include <gnomon/image.h>

#include "capture/media/hash.h"

enum { GN_MAX_RANK = 4, GN_MAX_OUTPUTS = 8 };

typedef struct gn_tensor {
    int rank;
    int64_t shape[GN_MAX_RANK];
    float *values;
} gn_tensor;

// The outputs of one run. Those of a higher rank, or that hold no real numbers, have rank 0.
typedef struct gn_tensors {
    int count;
    gn_tensor all[GN_MAX_OUTPUTS];
    void *owners[GN_MAX_OUTPUTS];
    gn_image widened[GN_MAX_OUTPUTS];
} gn_tensors;

void gn_tensors_clear(gn_tensors *tensors); // Accepts zeroed ones.
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_tensors, gn_tensors_clear)

// Planar RGB images, one after another.
typedef struct gn_network_input {
    gn_sample_type type; // GN_F32 or GN_F16.
    int batch, width, height;
    bool pads; // The network takes no smaller batch.
} gn_network_input;

static inline size_t gn_network_image_size(const gn_network_input *input) // In bytes.
{
    return gn_sample_size(input->type) * 3 * input->width * input->height;
}

typedef struct gn_network_params {
    const char *path;
    gn_hash content;      // Of the file. Names the cache of a provider that compiles.
    const char *provider; // Such as "cpu" or "cuda".
    int batch, size;      // For a network that does not fix them.
} gn_network_params;

typedef struct gn_network gn_network;

// The runtime's providers, in lower case and up to NULL, to g_strfreev(). Fails without a runtime.
char **gn_network_providers(gn_error *err);

bool gn_network_is_plugin(const char *provider); // Of one of those.

gn_network *gn_network_open(const gn_network_params *params, gn_error *err);
void gn_network_close(gn_network *network); // Accepts NULL.

gn_network_input gn_network_takes(const gn_network *network);

// The text of a key in the model's metadata, to g_free(), or NULL.
char *gn_network_metadata(const gn_network *network, const char *key);

// The shapes that a run will give, without values. False unless the runtime has worked them all
// out.
bool gn_network_output_shapes(const gn_network *network, gn_tensors *outputs);

// Any number of threads may run the network at once. On the CPU each run stays on its thread.
bool gn_network_run(gn_network *network, void *images, int count, gn_tensors *outputs,
                    gn_error *err);
