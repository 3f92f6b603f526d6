#include "shader/native/llvm.h"

#include <dlfcn.h>
#include <glib.h>
#include <gnomon/shader.h>
#include <stdatomic.h>

#include "base/parallel.h"

#define MAJOR G_STRINGIFY(LLVM_VERSION_MAJOR)

gn_llvm llvm;
static atomic_bool loaded;
static gn_error failure;

static void *open_library(void)
{
    static const char *const names[] = {
        "libLLVM-" MAJOR ".so.1",
        "libLLVM.so." MAJOR "." G_STRINGIFY(LLVM_VERSION_MINOR),
        "libLLVM-" MAJOR ".so",
    };
    const char *chosen = g_getenv("GNOMON_LLVM");
    void *library = NULL;
    for (size_t i = 0; !library && i < G_N_ELEMENTS(names); i++)
        library = dlopen(chosen ? chosen : names[i], RTLD_LAZY | RTLD_LOCAL);
    return library;
}

static bool find_functions(void *library)
{
    static const char *const starters[] = {
        G_STRINGIFY(LLVM_NATIVE_TARGETINFO),
        G_STRINGIFY(LLVM_NATIVE_TARGET),
        G_STRINGIFY(LLVM_NATIVE_TARGETMC),
        G_STRINGIFY(LLVM_NATIVE_ASMPRINTER),
    };
#define ENTRY(name) {"LLVM" #name, (void **)&llvm.name},
    static const struct {
        const char *name;
        void **address;
    } entries[] = {GN_LLVM_FUNCTIONS(ENTRY)};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        if (!(*entries[i].address = dlsym(library, entries[i].name)))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(starters); i++) {
        void (*start)(void) = dlsym(library, starters[i]);
        if (!start)
            return false;
        start();
    }
    return true;
}

static void load(void)
{
    void *library = open_library();
    loaded = library && find_functions(library);
    if (!loaded)
        gn_error_set(&failure, GN_ERROR_UNSUPPORTED,
                     "the native executor needs LLVM " MAJOR ", and the interpreter does not: %s",
                     dlerror());
}

bool gn_llvm_load(gn_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!loaded && err)
        *err = failure;
    return loaded;
}

bool gn_llvm_is_loaded(void)
{
    return loaded;
}

bool gn_shader_has_native(void)
{
    return gn_llvm_load(NULL);
}
