#include "capture/stages/poses/colmap.h"

#include <stdio.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/process.h"

static void collect(void *text, const char *line)
{
    g_string_append_printf(text, "%s\n", line);
}

static GString *help_of(const gn_colmap *colmap, const char *step, gn_error *err)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *const argv[] = {colmap->program, step ? step : "help", step ? "-h" : NULL, NULL};
    if (gn_process_run(argv, collect, text, colmap->monitor, err))
        return g_steal_pointer(&text);
    if (text->len)
        gn_error_prefix(err, "%.*s", (int)strcspn(text->str, "\n"), text->str);
    return NULL;
}

// Under WSL2 there is no such file of NVIDIA's own, and its library tells whose card it is.
static bool has_nvidia_card(void)
{
    return g_file_test("/dev/nvidiactl", G_FILE_TEST_EXISTS) ||
           (g_file_test("/dev/dxg", G_FILE_TEST_EXISTS) &&
            g_file_test("/usr/lib/wsl/lib/libcuda.so.1", G_FILE_TEST_EXISTS));
}

bool gn_colmap_find(gn_colmap *colmap, gn_error *err)
{
    g_autofree char *path = g_find_program_in_path(colmap->program);
    if (!path)
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "%s: not found. %s COLMAP 3.12 or later, such as conda-forge's, and name it "
                       "with " GN_OPT("colmap"),
                       colmap->program,
                       colmap->required
                           ? "Install"
                           : "With " GN_OPT_IS("engine", "builtin") " none is needed; or install");
    g_autoptr(GString) help = help_of(colmap, NULL, err);
    if (!help)
        return false;
    const char *banner = strstr(help->str, "COLMAP ");
    if (!banner || sscanf(banner, "COLMAP %31s", colmap->version) != 1)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s is not COLMAP", path);
    if (!strstr(help->str, "rig_configurator"))
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "%s is COLMAP %s, which is too old for rigs; they need 3.12 or later", path,
                       colmap->version);
    // A build with CUDA aborts where there is no card, and one without needs a display.
    colmap->gpu &= strstr(help->str, "with CUDA") && has_nvidia_card();
    return true;
}

typedef struct watcher {
    const gn_monitor *monitor;
    FILE *log;
    GRegex *counter;
    gn_progress progress;
    char last_line[400], disk_fault[400];
    bool found_no_model;
} watcher;

// COLMAP logs these and goes on.
static bool tells_of_disk_fault(const char *line)
{
    return strstr(line, "disk is full") || strstr(line, "disk I/O error") ||
           strstr(line, "No space left on device") || strstr(line, "SQLite error");
}

static void watch(void *context, const char *line)
{
    watcher *w = context;
    fprintf(w->log, "%s\n", line);
    fflush(w->log);
    if (*line && *line != ' ' && *line != '*') // Those lines are a stack trace.
        g_strlcpy(w->last_line, line, sizeof w->last_line);
    if (!*w->disk_fault && tells_of_disk_fault(line))
        g_strlcpy(w->disk_fault, line, sizeof w->disk_fault);
    w->found_no_model |= strstr(line, "ailed to create") && strstr(line, "sparse model");
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(w->counter, line, 0, &match))
        return;
    g_autofree char *done = g_match_info_fetch(match, 1), *total = g_match_info_fetch(match, 2);
    w->progress.done = g_ascii_strtoll(done, NULL, 10);
    if (total && *total)
        w->progress.total = g_ascii_strtoll(total, NULL, 10);
    gn_advance(w->monitor, &w->progress, 0);
}

// The flags that only some versions have, or have under other names.
static void add_listed_flags(const gn_colmap *colmap, const char *help, GPtrArray *argv)
{
    g_autoptr(GRegex) flags =
        g_regex_new("--((Sift|Feature)(Extraction|Matching)|Mapper)\\.(use_gpu|num_threads|"
                    "rig_verification|skip_image_pairs_in_same_frame)\\b",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(flags, help, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        char *flag = g_match_info_fetch(match, 0);
        const int value = g_str_has_suffix(flag, "gpu")       ? colmap->gpu
                          : g_str_has_suffix(flag, "threads") ? colmap->workers
                                                              : 1;
        g_ptr_array_add(argv, flag);
        g_ptr_array_add(argv, g_strdup_printf("%d", value));
    }
}

bool gn_colmap_step(gn_colmap *colmap, const char *step, const char *const *arguments, int frames,
                    gn_error *err)
{
    g_autoptr(GString) help = help_of(colmap, step, err);
    if (!help)
        return false;
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(argv, g_strdup(colmap->program));
    g_ptr_array_add(argv, g_strdup(step));
    for (; *arguments; arguments++)
        g_ptr_array_add(argv, g_strdup(*arguments));
    add_listed_flags(colmap, help->str, argv);
    g_ptr_array_add(argv, NULL);

    g_autofree char *task = g_strconcat("colmap ", step, NULL);
    g_autoptr(GRegex) counter = g_regex_new(
        "(?:\\[|num_reg_frames=)([0-9]{1,9})(?:/([0-9]{1,9})\\]|\\))", G_REGEX_RAW, 0, NULL);
    watcher w = {colmap->monitor,
                 fopen(colmap->log_path, "ae"),
                 counter,
                 {task, frames ? "frames" : "steps", 0, frames}};
    if (!w.log)
        return gn_fail_errno(err, "%s: cannot write", colmap->log_path);
    gn_advance(colmap->monitor, &w.progress, 0);
    const bool ok =
        gn_process_run((const char *const *)argv->pdata, watch, &w, colmap->monitor, err);
    const bool logged = !ferror(w.log);
    colmap->spoilt = fclose(w.log) != 0 || !logged || *w.disk_fault;
    if (!gn_proceed(colmap->monitor, err))
        return false;
    if (colmap->spoilt) {
        g_autofree char *folder = g_path_get_dirname(colmap->log_path);
        return gn_fail(err, GN_ERROR_IO, "%s: COLMAP's %s could not write; is that disk full? %s",
                       folder, step, w.disk_fault);
    }
    return ok || w.found_no_model ||
           gn_fail_in(err, "%s failed, as %s tells (%s)", step, colmap->log_path, w.last_line);
}
