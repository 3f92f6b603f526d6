// The three files of a COLMAP model, with a '|' and two '~' between them.
#include "capture/stages/poses/model.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gn_mapped files[GN_MODEL_FILES] = {{0}};
    for (int i = 0; i < GN_MODEL_FILES && size; i++) {
        const uint8_t *mark = memmem(data, size, "|~~", 3);
        files[i] = (gn_mapped){data, mark ? (size_t)(mark - data) : size};
        const size_t used = mark ? files[i].size + 3 : size;
        data += used;
        size -= used;
    }
    g_autoptr(GHashTable) faces = g_hash_table_new(g_str_hash, g_str_equal);
    gn_model_face all[] = {{0, {1}}, {1, {1}}, {1, {0, 0, 1}}};
    for (int i = 0; i < 3; i++)
        g_hash_table_insert(faces, (char *[]){"F/a.jpg", "F/b.jpg", "B/b.jpg"}[i], &all[i]);
    gn_scene scene;
    if (gn_model_parse(files, faces, 2, &scene, NULL))
        for (size_t i = 0; i < scene.point_count; i++)
            g_assert(scene.points[i].count == 2 && scene.poses[1].loss == GN_POSED);
    gn_scene_clear(&scene);
    return 0;
}
