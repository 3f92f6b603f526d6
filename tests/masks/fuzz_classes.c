#include "capture/stages/masks/classes.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GPtrArray) names = gn_class_names(text);
    g_assert(names->len <= GN_MAX_CLASSES);
    bool wanted[10] = {0};
    if (gn_classes_pick(names, text, G_N_ELEMENTS(wanted), wanted, NULL))
        g_assert(memchr(wanted, true, sizeof wanted));
    return 0;
}
