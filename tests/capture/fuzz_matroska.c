#include "capture/media/video/matroska.h"
#include "fuzz/as_file.h"
#include "fuzz/fuzzer.h"

#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gn_container container = {.size = (int64_t)size, .file = open(as_file(data, size), O_RDONLY)};
    gn_matroska walk = {0};
    for (int64_t position = 0; position < container.size; position += 1 + data[position] % 16)
        g_assert(!gn_matroska_advance(&walk, &container, position) || walk.at >= position);
    gn_matroska_advance(&walk, &container, container.size);
    g_assert(!container.failure.status);
    return close(container.file);
}
