// Linked into the core under AddressSanitizer only. The Vulkan loader unloads its drivers, and then
// what they still hold looks like leaks of no library, which cannot be told from ours.
#include <dlfcn.h>

__attribute__((visibility("default"))) int dlclose(void *handle)
{
    (void)handle;
    return 0;
}
