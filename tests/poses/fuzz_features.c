// Features are read back from a project's cache. The input is those of some frames, back to back.
#include <glib.h>

#include "fuzz/fuzzer.h"
#include "poses/keypoints.h"

enum { MOST = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gn_solver_frame frames[MOST] = {0};
    size_t count = 0;
    for (gn_features header; count < MOST && size >= sizeof header; count++) {
        memcpy(&header, data, sizeof header);
        const size_t own =
            MIN(size, sizeof header +
                          (uint16_t)header.count * (sizeof(gn_keypoint) + sizeof(gn_descriptor)));
        frames[count] = (gn_solver_frame){g_memdup2(data, own), own, {0, (double)count}};
        data += own;
        size -= own;
    }
    gn_scene scene;
    gn_error err;
    const bool solved = gn_solve(&(gn_solver_params){frames, count, 1}, &scene, &err);
    g_assert(solved ? scene.frame_count == count : err.status == GN_ERROR_FORMAT);
    gn_scene_clear(&scene);
    for (size_t i = 0; i < count; i++)
        g_free((void *)frames[i].features);
    return 0;
}
