#include "base/error.h"

#include <errno.h>
#include <glib.h>
#include <string.h>

#include "base/locale.h"

const char *gn_version(void)
{
    return GN_VERSION;
}

// A message that is too long loses its middle: the cause is at the end.
static void store(gn_error *err, const char *format, va_list args, const char *cause)
{
    GN_IN_C_LOCALE;
    g_autofree char *head = g_strdup_vprintf(format, args);
    g_autofree char *text = cause ? g_strconcat(head, ": ", cause, NULL) : g_strdup(head);
    const size_t length = strlen(text), half = sizeof err->message / 2 - 2;
    if (length < sizeof err->message)
        g_strlcpy(err->message, text, sizeof err->message);
    else
        g_snprintf(err->message, sizeof err->message, "%.*s...%s", (int)half, text,
                   text + length - half);
}

void gn_error_set(gn_error *err, gn_status status, const char *format, ...)
{
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    store(err, format, args, NULL);
    va_end(args);
    err->status = status;
}

void gn_error_set_errno(gn_error *err, const char *format, ...)
{
    const int code = errno;
    GN_IN_C_LOCALE; // For strerror().
    if (!err)
        return;
    va_list args;
    va_start(args, format);
    store(err, format, args, strerror(code));
    va_end(args);
    err->status = code == ENOMEM ? GN_ERROR_MEMORY : GN_ERROR_IO;
}

void gn_error_prefix(gn_error *err, const char *format, ...)
{
    if (!err || err->status == GN_ERROR_CANCELLED)
        return;
    va_list args;
    va_start(args, format);
    store(err, format, args, err->message);
    va_end(args);
}
