#include "base/library.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

#include "base/error.h"
#include "base/parallel.h"

#define ORIGIN "$ORIGIN/"

static gn_mutex lock = GN_MUTEX_INIT;

GN_AFTER_FORK(renew_lock)
{
    lock = (gn_mutex)GN_MUTEX_INIT;
}

static char *expand_origin(const gn_library *library, const char *file)
{
    Dl_info owner;
    if (!g_str_has_prefix(file, ORIGIN) || !dladdr(library, &owner))
        return g_strdup(file);
    g_autofree char *folder = g_path_get_dirname(owner.dli_fname);
    return g_build_filename(folder, file + strlen(ORIGIN), NULL);
}

static void *open_first(const gn_library *library, gn_error *err)
{
    const char *chosen = library->variable ? g_getenv(library->variable) : NULL;
    const bool is_chosen = chosen && *chosen;
    const char *const *files = is_chosen ? &chosen : library->files;
    const size_t count = is_chosen ? 1 : G_N_ELEMENTS(library->files);
    g_autoptr(GString) causes = g_string_new(NULL);
    for (size_t i = 0; i < count && files[i]; i++) {
        g_autofree char *file = expand_origin(library, files[i]);
        void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
        if (handle)
            return handle;
        g_string_append_printf(causes, "%s%s", i ? "; " : "", dlerror());
    }
    if (library->variable)
        g_string_append_printf(causes, "; install it, or set %s to its library", library->variable);
    gn_error_set(err, GN_ERROR_UNSUPPORTED, "cannot load %s: %s", library->title, causes->str);
    return NULL;
}

static bool find_symbols(const gn_library *library, void *handle, gn_error *err)
{
    for (const gn_symbol *symbol = library->symbols; symbol && symbol->name; symbol++) {
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return gn_fail(err, GN_ERROR_UNSUPPORTED, "cannot load %s: %s", library->title,
                           dlerror());
        memcpy(symbol->pointer, &address, sizeof address);
    }
    return true;
}

bool gn_library_load(gn_library *library, gn_error *err)
{
    if (library->loaded)
        return true;
    GN_LOCKED(&lock);
    if (!library->loaded) {
        void *handle = open_first(library, err);
        library->loaded = handle && find_symbols(library, handle, err) &&
                          (!library->start || library->start(err));
    }
    return library->loaded;
}
