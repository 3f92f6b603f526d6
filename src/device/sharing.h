// Vulkan buffers that another API on the same card writes to.
#pragma once

#include <gnomon/device.h>

#include "base/export.h"

// Whether the device is the card with these 16 bytes for its UUID.
GN_SHARED bool gn_device_has_uuid(const gn_device *device, const void *uuid);

typedef struct gn_exported_memory {
    int fd;      // An opaque handle of the memory. The caller's to close, or to hand over.
    size_t size; // Of that memory. The buffer is at its start.
} gn_exported_memory;

// A buffer of GN_MEMORY_DEVICE. The other API must finish its writes before a list reads them.
GN_SHARED gn_buffer *gn_buffer_create_exported(gn_device *device, size_t size,
                                               gn_exported_memory *export, gn_error *err);
