#include "capture/stages/masks/models.h"

#include <gnomon/capture.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/stages/masks/classes.h"
#include "capture/stages/masks/download.h"
#include "capture/stages/masks/yolo.h"

#define PREFIX "yolo"
#define SUFFIX "-seg.onnx"

#define DEFAULT_URL                                                                                \
    "https://github.com/ultralytics/assets/releases/download/v8.4.0/" GN_DEFAULT_MODEL
#define DEFAULT_SHA256 "711e0ef837c677ae4006f65fe503a62a6b0529979f4828ed50b674a7482b7d2e"

enum { TRIAL_SIZE = 128, MAX_DOWNLOAD = 1 << 30 };

static int64_t nanoseconds(struct timespec time)
{
    return CLAMP(time.tv_sec, 0, UINT32_MAX) * INT64_C(1000000000) + time.tv_nsec;
}

// The newest model in a folder, which is the one that `gnomon model` wrote last.
static char *model_in(const char *folder)
{
    g_autoptr(GPtrArray) names = gn_folder_files(folder, NULL);
    char *newest = NULL;
    int64_t newest_time = INT64_MIN;
    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_canonicalize_filename(names->pdata[i], folder);
        struct stat info;
        if (!g_str_has_prefix(names->pdata[i], PREFIX) || !g_str_has_suffix(path, SUFFIX) ||
            stat(path, &info) != 0 || nanoseconds(info.st_mtim) <= newest_time)
            continue;
        g_free(newest);
        newest = g_steal_pointer(&path);
        newest_time = nanoseconds(info.st_mtim);
    }
    return newest;
}

static char *data_folder(void)
{
    return g_canonicalize_filename("gnomon", g_get_user_data_dir());
}

char *gn_find_model(void)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *data = data_folder();
    char *found = model_in(here);
    return found ? found : model_in(data);
}

bool gn_capture_has_model(void)
{
    g_autofree char *path = gn_find_model();
    return path;
}

static bool try_model(const char *path, gn_error *err)
{
    gn_network *network = gn_network_open(
        &(gn_network_params){.path = path, .provider = "cpu", .batch = 1, .size = TRIAL_SIZE}, err);
    if (!network)
        return false;
    const gn_network_input input = gn_network_takes(network);
    g_autofree char *text = gn_network_metadata(network, "names");
    g_autoptr(GPtrArray) names = gn_class_names(text);
    gn_tensors outputs = {0};
    void *images = gn_zalloc(input.batch, gn_network_image_size(&input), err);
    const bool ok =
        images && gn_network_run(network, images, input.batch, &outputs, err) &&
        gn_yolo_recognise(&outputs, input.batch, (int)names->len, &(gn_yolo_head){0}, err);
    free(images);
    gn_tensors_clear(&outputs);
    gn_network_close(network);
    return ok;
}

// Projects name their model by its path, so another model must not take that.
static char *place_for(const char *folder, const char *name, gn_hash content)
{
    g_autoptr(GString) stem = g_string_new(name);
    g_string_replace(stem, SUFFIX, "", 0);
    g_string_replace(stem, ".onnx", "", 0);
    if (!g_str_has_prefix(stem->str, PREFIX))
        g_string_prepend(stem, PREFIX "-");
    g_autofree char *plain = g_strdup_printf("%s/%s" SUFFIX, folder, stem->str);
    gn_hash there;
    if (access(plain, F_OK) != 0 || (gn_hash_file(plain, &there, NULL) && there == content))
        return g_steal_pointer(&plain);
    return g_strdup_printf("%s/%s-" GN_HASH_FORMAT SUFFIX, folder, stem->str, content);
}

static char *keep(const char *name, const void *data, size_t size, gn_error *err)
{
    g_autofree char *folder = data_folder();
    g_autofree char *trial = g_strdup_printf("%s/.trial-%d.onnx", folder, (int)getpid());
    gn_hash content;
    if (!gn_folder_make(folder, err) || !gn_file_write(trial, data, size, err))
        return NULL;
    const bool runs = gn_hash_file(trial, &content, err) &&
                      (try_model(trial, err) || gn_fail_in(err, "not a model that can run"));
    g_autofree char *path = runs ? place_for(folder, name, content) : NULL;
    if (path && (rename(trial, path) == 0 || gn_fail_errno(err, "cannot write %s", path)))
        return g_steal_pointer(&path);
    unlink(trial);
    return NULL;
}

static bool is_url(const char *source)
{
    const char *scheme = g_uri_peek_scheme(source);
    return scheme && (g_str_equal(scheme, "http") || g_str_equal(scheme, "https"));
}

static char *name_of(const char *source)
{
    g_autofree char *path = g_strndup(source, strcspn(source, is_url(source) ? "?#" : ""));
    return g_path_get_basename(path);
}

static void unmap(void *file)
{
    gn_file_unmap(file);
    g_free(file);
}

static GBytes *obtain(const char *source, const gn_monitor *monitor, gn_error *err)
{
    if (is_url(source)) {
        GBytes *bytes = gn_download(source, MAX_DOWNLOAD, monitor, err);
        if (!bytes)
            gn_error_prefix(err, "cannot download %s", source);
        return bytes;
    }
    gn_mapped file;
    if (!gn_file_map(source, &file, err))
        return NULL;
    return g_bytes_new_with_free_func(file.data, file.size, unmap, g_memdup2(&file, sizeof file));
}

static bool check_hash(GBytes *model, const char *expected, gn_error *err)
{
    g_autofree char *sha256 = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, model);
    return g_ascii_strcasecmp(expected, sha256) == 0 ||
           gn_fail(err, GN_ERROR_FORMAT, "its SHA-256 is %s, not %s, so it was not kept", sha256,
                   expected);
}

char *gn_capture_get_model(const gn_model_params *params, gn_error *err)
{
    const char *source = params->source ? params->source : DEFAULT_URL, *sha256 = params->sha256;
    g_autofree char *name = name_of(source);
    if (!sha256 && is_url(source) && g_str_equal(name, GN_DEFAULT_MODEL))
        sha256 = DEFAULT_SHA256;
    if (g_str_has_suffix(name, ".pt")) {
        gn_error_set(err, GN_ERROR_ARGUMENT,
                     "%s: name its .onnx export, which " GN_EXPORT_HINT " makes", source,
                     "NAME.pt");
        return NULL;
    }
    g_auto(GStrv) providers = gn_network_providers(err); // Without a runtime, spare the download.
    g_autoptr(GBytes) model = providers ? obtain(source, params->monitor, err) : NULL;
    if (!model)
        return NULL;
    char *path = !sha256 || check_hash(model, sha256, err)
                     ? keep(name, g_bytes_get_data(model, NULL), g_bytes_get_size(model), err)
                     : NULL;
    if (!path)
        gn_error_prefix(err, "%s", source);
    return path;
}
