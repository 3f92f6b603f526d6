#include "capture/stages/masks/download.h"

#include <curl/curl.h>

#include "base/error.h"
#include "base/library.h"
#include "base/monitor.h"

enum { MAX_REDIRECTS = 10, PATIENCE_SECONDS = 60 };

static struct {
    CURL *(*init)(void);
    CURLcode (*set)(CURL *curl, CURLoption option, ...);
    CURLcode (*perform)(CURL *curl);
    void (*cleanup)(CURL *curl);
    const char *(*describe)(CURLcode code);
} easy;

static const gn_symbol symbols[] = {
    {"curl_easy_init", &easy.init},         {"curl_easy_setopt", &easy.set},
    {"curl_easy_perform", &easy.perform},   {"curl_easy_cleanup", &easy.cleanup},
    {"curl_easy_strerror", &easy.describe}, {0},
};

static gn_library library = {"libcurl", {"libcurl.so.4", "libcurl-gnutls.so.4"}, NULL, symbols};

typedef struct transfer {
    GByteArray *data;
    size_t max_size;
    const gn_monitor *monitor;
    gn_progress progress;
    char cause[CURL_ERROR_SIZE];
} transfer;

static size_t receive(char *bytes, size_t size, size_t count, void *user)
{
    transfer *t = user;
    if (size * count > t->max_size - t->data->len)
        return 0;
    g_byte_array_append(t->data, (const guint8 *)bytes, size * count);
    return size * count;
}

// Also called each second while nothing arrives.
static int watch(void *user, curl_off_t total, curl_off_t done, G_GNUC_UNUSED curl_off_t to_send,
                 G_GNUC_UNUSED curl_off_t sent)
{
    transfer *t = user;
    t->progress.total = total / 1000;
    if (t->data->len && done / 1000 > t->progress.done)
        gn_advance(t->monitor, &t->progress, done / 1000 - t->progress.done);
    return !gn_proceed(t->monitor, NULL);
}

static CURLcode perform(CURL *curl, const char *url, transfer *t)
{
    const bool secure = g_ascii_strncasecmp(url, "http:", 5) != 0;
    easy.set(curl, CURLOPT_URL, url);
    // The option that takes names instead needs 7.85, and Ubuntu 22.04 has 7.81.
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    easy.set(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTPS | (secure ? 0 : CURLPROTO_HTTP)));
    G_GNUC_END_IGNORE_DEPRECATIONS
    easy.set(curl, CURLOPT_USERAGENT, "gnomon/" GN_VERSION);
    easy.set(curl, CURLOPT_FOLLOWLOCATION, 1L);
    easy.set(curl, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    easy.set(curl, CURLOPT_FAILONERROR, 1L);
    easy.set(curl, CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)t->max_size);
    easy.set(curl, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    easy.set(curl, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    easy.set(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    easy.set(curl, CURLOPT_ERRORBUFFER, t->cause);
    easy.set(curl, CURLOPT_WRITEFUNCTION, receive);
    easy.set(curl, CURLOPT_WRITEDATA, t);
    easy.set(curl, CURLOPT_XFERINFOFUNCTION, watch);
    easy.set(curl, CURLOPT_XFERINFODATA, t);
    easy.set(curl, CURLOPT_NOPROGRESS, 0L);
    return easy.perform(curl);
}

GBytes *gn_download(const char *url, size_t max_size, const gn_monitor *monitor, gn_error *err)
{
    if (!gn_library_load(&library, err))
        return NULL;
    transfer t = {g_byte_array_new(), max_size, monitor, {"download", "kB"}};
    CURL *curl = easy.init();
    const CURLcode code = curl ? perform(curl, url, &t) : CURLE_FAILED_INIT;
    easy.cleanup(curl);
    if (code == CURLE_OK)
        return g_byte_array_free_to_bytes(t.data);
    g_byte_array_unref(t.data);
    if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED)
        gn_error_set(err, GN_ERROR_LIMIT, "it is over the limit of %zu MiB", max_size >> 20);
    else if (gn_proceed(monitor, err))
        gn_error_set(err, GN_ERROR_IO, "%s", *t.cause ? t.cause : easy.describe(code));
    return NULL;
}
