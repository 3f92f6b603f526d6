// Numbers are read and written alike whatever locale the host program has set. Errors, logs and
// pages do this themselves; other code that formats a fraction, or has a library parse one, does it
// here or with GLib's g_ascii_ functions.
#pragma once

#include <locale.h>

static inline void gn_restore_locale(const locale_t *former)
{
    freelocale(uselocale(*former));
}

// Puts this thread in the C locale to the end of the scope.
#define GN_IN_C_LOCALE                                                                             \
    const locale_t former_locale __attribute__((cleanup(gn_restore_locale), unused)) =             \
        uselocale(newlocale(LC_ALL_MASK, "C", NULL))
