#include "shader/native/llvm.h"

#include <glib.h>
#include <gnomon/shader.h>

#include "base/library.h"

#define MAJOR G_STRINGIFY(LLVM_VERSION_MAJOR)

gn_llvm llvm;
static void (*initialisers[4])(void);

#define SYMBOL(name) {"LLVM" #name, &llvm.name},
static const gn_symbol symbols[] = {
    {G_STRINGIFY(LLVM_NATIVE_TARGETINFO), &initialisers[0]},
    {G_STRINGIFY(LLVM_NATIVE_TARGET), &initialisers[1]},
    {G_STRINGIFY(LLVM_NATIVE_TARGETMC), &initialisers[2]},
    {G_STRINGIFY(LLVM_NATIVE_ASMPRINTER), &initialisers[3]},
    GN_LLVM_FUNCTIONS(SYMBOL){0},
};

static bool initialise_target(G_GNUC_UNUSED gn_error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(initialisers); i++)
        initialisers[i]();
    return true;
}

static gn_library library = {
    .title = "LLVM " MAJOR,
    .files = {"libLLVM-" MAJOR ".so.1", "libLLVM.so." MAJOR "." G_STRINGIFY(LLVM_VERSION_MINOR),
              "libLLVM-" MAJOR ".so"},
    .variable = "GNOMON_LLVM",
    .symbols = symbols,
    .start = initialise_target,
};

bool gn_llvm_load(gn_error *err)
{
    return gn_library_load(&library, err) ||
           gn_fail_in(err, "the native executor needs LLVM, and the interpreter does not");
}

bool gn_llvm_is_loaded(void)
{
    return library.loaded;
}

bool gn_shader_has_native(void)
{
    return gn_llvm_load(NULL);
}
