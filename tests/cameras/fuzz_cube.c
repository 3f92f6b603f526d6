// The reader of .cube files.
#include <stdlib.h>

#include "capture/media/footage/cube.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(gn_cube) cube = {0};
    if (gn_cube_parse(text, &cube, NULL) &&
        (cube.size < 2 || !(cube.domain.low[0] < cube.domain.high[0])))
        abort();
    return 0;
}
