#include "capture/stages/reconstruct/model.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GArray) images = gn_model_images(data, size, NULL);
    if (!images)
        return 0;
    g_autoptr(GString) flat = gn_model_flatten(data, size, images);
    g_autoptr(GArray) again = gn_model_images((const uint8_t *)flat->str, flat->len, NULL);
    g_assert(again && again->len == images->len);
    return 0;
}
