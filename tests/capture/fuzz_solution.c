#include "capture/outputs/solution.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(gn_solution) solution = gn_solution_parse((gn_mapped){data, size}, NULL);
    if (!solution)
        return 0;
    const size_t count = solution->frames->len;
    g_autofree int *places = g_new(int, count + 1);
    for (size_t i = 0; i < count; i++)
        places[i] = (int)(count - i) - 2; // Reversed, and without the last.
    g_auto(gn_scene) scene = {0};
    g_assert(gn_solution_place(solution, places, count, &scene, NULL));
    g_assert(gn_scene_assess(&scene).posed <= count);
    return 0;
}
