// usage: test-host starve|show FOLDER FILE...
// A program that uses the stack and raw libraries as an application does, in its user's locale.
//   starve: fails each allocation in turn, and prints how many there were for each file.
//   show:   prints each file's figures, and writes its plot and contact sheet into FOLDER.
#include <errno.h>
#include <glib.h>
#include <gnomon/raw.h>
#include <gnomon/stack.h>
#include <locale.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static atomic_long allocations_left = -1;

// What gn_alloc() calls.
__attribute__((visibility("default"))) int posix_memalign(void **memptr, size_t alignment,
                                                          size_t size)
{
    *memptr = allocations_left-- == 0 ? NULL : memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}

typedef struct host {
    bool show;
    const char *folder;
    gn_device *device;
    gn_stats *stats;
} host;

static bool save(const host *h, const char *path, gn_image *picture, gn_error *err)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *out = g_strdup_printf("%s/%s.png", h->folder, name);
    const bool ok = gn_image_write(out, picture, NULL, err);
    gn_image_free(picture);
    return ok;
}

static bool use_stack(const host *h, const char *path, gn_error *err)
{
    gn_stack *stack = gn_stack_open(path, err);
    gn_stack_summary *summary =
        stack ? gn_stack_measure(stack, h->stats, &(gn_stack_measure_params){GN_ALL_PLANES}, err)
              : NULL;
    gn_image picture;
    const bool ok =
        summary &&
        (h->show ? gn_stack_plot(stack, summary, &picture, err)
                 : gn_stack_render(stack, h->stats, &(gn_stack_render_params){0, summary}, &picture,
                                   err)) &&
        save(h, path, &picture, err);
    if (ok && h->show)
        printf("%d %.0f\n", gn_stack_get_info(stack)->channels, 1000 * summary->all.limits.high);
    gn_stack_summary_free(summary);
    gn_stack_close(stack);
    return ok;
}

static bool use_raw(const host *h, const char *path, gn_error *err)
{
    g_autofree char *page = g_build_filename(h->folder, "sheet.html", NULL);
    gn_raw *raw = gn_raw_open(path, NULL, err);
    gn_raw_sheet *sheet = gn_raw_sheet_create(1);
    gn_raw_report report;
    gn_image plot;
    const bool ok =
        raw && gn_raw_analyse(raw, h->device, NULL, &report, err) &&
        gn_raw_sheet_add(sheet, 0, path, raw, &report, err) &&
        (!h->show || (gn_raw_sheet_write(sheet, NULL, page, err) &&
                      gn_raw_plot(path, &report, NULL, &plot, err) && save(h, path, &plot, err)));
    if (ok && h->show)
        puts(gn_raw_describe_settings(&report, (char[64]){0}));
    gn_raw_sheet_destroy(sheet);
    gn_raw_close(raw);
    return ok;
}

static bool use(const host *h, const char *path, gn_error *err)
{
    return (gn_raw_is_named(path) ? use_raw : use_stack)(h, path, err);
}

static bool starve(const host *h, const char *path, gn_error *err)
{
    g_autofree char *name = g_path_get_basename(path);
    for (long granted = 0;; granted++) {
        allocations_left = granted;
        const bool ok = use(h, path, err), starved = atomic_exchange(&allocations_left, -1) < 0;
        if (!starved)
            return ok && printf("%ld\n", granted);
        if (!ok && (err->status != GN_ERROR_MEMORY || !strstr(err->message, name)))
            return false;
    }
}

int main(int argc, char **argv)
{
    if (argc < 4 || !setlocale(LC_ALL, ""))
        return 2;
    gn_error err;
    host h = {g_str_equal(argv[1], "show"), argv[2],
              gn_device_open(&(gn_device_params){"cpu"}, &err)};
    bool ok = h.device && (h.stats = gn_stats_create(h.device, &err));
    for (int i = 3; ok && i < argc; i++)
        ok = (h.show ? use : starve)(&h, argv[i], &err);
    if (h.show)
        printf("%.1f\n", 0.5); // In the user's locale still.
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    gn_stats_destroy(h.stats);
    gn_device_close(h.device);
    return !ok;
}
