// usage: bench-raw-unpack FILE...
// LibRaw's unpacking alone, a file to a core: the floor under `gnomon raw`.
#include <libraw/libraw.h>

#include "base/file.h"
#include "base/parallel.h"

static bool unpack(void *paths, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    g_auto(gn_mapped) file = {0};
    libraw_data_t *raw = libraw_init(0);
    const bool ok = raw && gn_file_map(((char **)paths)[index], &file, err) &&
                    libraw_open_buffer(raw, (void *)file.data, file.size) == LIBRAW_SUCCESS &&
                    libraw_unpack(raw) == LIBRAW_SUCCESS;
    libraw_close(raw);
    return ok;
}

int main(int argc, char **argv)
{
    return !gn_parallel_for(0, argc - 1, unpack, argv + 1, NULL);
}
