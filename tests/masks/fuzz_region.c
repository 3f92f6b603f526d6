#include "capture/outputs/region.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) json = json_loadb((const char *)data, size, 0, NULL);
    g_auto(gn_region) region = {0};
    g_auto(gn_image) mask = {0};
    if (!gn_region_from_json(&region, json, NULL) || !gn_mask_blank(&mask, 24, 12, NULL))
        return 0;
    gn_region_paint(&region, (gn_brush){GN_EXCLUDED, 0.8}, &mask);
    g_assert(region.spans->len || gn_mask_is_blank(&mask));
    g_assert(gn_region_share(&region) >= 0);
    return 0;
}
