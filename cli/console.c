#include "console.h"

#include <errno.h>
#include <gnomon/options.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 20, REDRAW_MICROSECONDS = 100000 };

static struct {
    bool line_protocol, option_names, quiet, terminal, bar_shown;
    char task[256];
    int64_t task_start, task_first, last_draw;
} console;

static atomic_bool interrupted;

char *cli_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *line = g_string_new(g_str_has_prefix(valid, "[progress]") ? " " : "");
    for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
        const gunichar c = g_utf8_get_char(p);
        if (c == '\n')
            g_string_append(line, "\\n");
        else if (g_unichar_iscntrl(c) || c == 0x2028 || c == 0x2029)
            g_string_append_printf(line, "\\u%04x", c);
        else
            g_string_append_unichar(line, c);
    }
    return g_string_free(line, false);
}

void cli_clear_progress(void)
{
    if (console.bar_shown)
        fputs("\r\033[K", stderr);
    console.bar_shown = false;
}

static void write_line(FILE *out, const char *prefix, const char *text)
{
    g_autofree char *line = cli_printable(text);
    cli_clear_progress();
    fprintf(console.line_protocol ? stdout : out, "%s%s\n", prefix, line);
}

char *cli_with_flags(const char *message)
{
    GString *text = g_string_new(NULL);
    for (gn_mention m; !console.option_names && gn_mention_find(message, &m); message = m.end) {
        g_string_append_len(text, message, m.start - message);
        g_string_append_printf(text, "--%s", m.name);
        if (m.has_value)
            g_string_append_printf(text, " %s", *m.value ? m.value : "''");
    }
    return g_string_free(g_string_append(text, message), false);
}

static void write_message(FILE *out, const char *prefix, const char *message)
{
    g_autofree char *text = cli_with_flags(message);
    write_line(out, prefix, text);
}

void cli_print_message(const char *prefix, const char *message)
{
    write_message(stdout, prefix, message);
}

void cli_write(const GString *text)
{
    cli_clear_progress();
    fwrite(text->str, 1, text->len, stdout);
}

void cli_print(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    write_line(stdout, "", text);
}

int cli_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    write_message(stderr, "error: ", text);
    return CLI_ERROR;
}

bool cli_fail(gn_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    err->status = GN_ERROR_ARGUMENT;
    g_vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    return false;
}

int cli_report(const gn_error *err)
{
    if (err->status != GN_ERROR_CANCELLED)
        return cli_error("%s", err->message);
    write_line(stderr, "", "Cancelled.");
    return CLI_CANCELLED;
}

static void on_log(G_GNUC_UNUSED void *user, gn_log_level level, const char *message)
{
    static const char *const prefixes[] = {
        [GN_LOG_INFO] = "", [GN_LOG_WARNING] = "warning: ", [GN_LOG_DEBUG] = "debug: "};
    if (level != GN_LOG_INFO || !console.quiet)
        write_message(stderr, prefixes[level], message);
}

// Such as "42% 120/285 frames, 31.0/s, 0:05 left".
static char *describe_progress(const gn_progress *progress, double seconds)
{
    GString *text = g_string_new(NULL);
    const long long done = progress->done, total = progress->total;
    if (total)
        g_string_printf(text, "%lld%% %lld/%lld %s", 100 * done / total, done, total,
                        progress->unit);
    else
        g_string_printf(text, "%lld %s", done, progress->unit);
    const double rate = seconds > 0.05 ? (double)(done - console.task_first) / seconds : 0;
    if (rate > 0)
        g_string_append_printf(text, ", %.1f/s", rate);
    if (rate > 0 && total) {
        const long long left = (long long)((double)(total - done) / rate + 0.99);
        g_string_append_printf(text, ", %lld:%02lld left", left / 60, left % 60);
    }
    return g_string_free(text, false);
}

static void draw_bar(const gn_progress *progress, const char *figures)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int columns = window.ws_col ? window.ws_col : 80;
    const int room = columns - BAR_CELLS - (int)strlen(figures) - 3;
    g_autofree char *task = cli_printable(progress->task);
    g_autofree char *label = g_utf8_substring(task, 0, CLAMP(room, 0, g_utf8_strlen(task, -1)));
    g_autoptr(GString) bar = g_string_new(NULL);
    for (int i = 0; progress->total && i < BAR_CELLS; i++)
        g_string_append(bar, i < BAR_CELLS * progress->done / progress->total ? "█" : "░");
    // Wrapping is off meanwhile, so that a narrow terminal cuts the line instead of scrolling.
    fprintf(stderr, "\r\033[?7l%s %s %s\033[K\033[?7h", label, bar->str, figures);
    console.bar_shown = true;
}

static void on_progress(G_GNUC_UNUSED void *user, const gn_progress *progress)
{
    if (!console.line_protocol && (console.quiet || !console.terminal))
        return;
    const int64_t now = g_get_monotonic_time();
    if (strncmp(console.task, progress->task, sizeof console.task - 1) != 0) {
        g_strlcpy(console.task, progress->task, sizeof console.task);
        console.task_start = now;
        console.task_first = progress->done;
    } else if (now - console.last_draw < REDRAW_MICROSECONDS && progress->done != progress->total) {
        return;
    }
    console.last_draw = now;
    g_autofree char *figures =
        describe_progress(progress, (double)(now - console.task_start) / 1e6);
    if (console.line_protocol) {
        g_autofree char *text = g_strdup_printf("%s: %s", progress->task, figures);
        write_line(stdout, "[progress] ", text);
    } else {
        draw_bar(progress, figures);
    }
}

static bool is_cancelled(G_GNUC_UNUSED void *user)
{
    return interrupted;
}

static void on_signal(G_GNUC_UNUSED int signal_number)
{
    if (atomic_exchange(&interrupted, true))
        _exit(CLI_CANCELLED); // Asked twice.
}

const gn_monitor *cli_watch(bool quiet, bool verbose)
{
    static gn_monitor monitor = {on_log, on_progress, is_cancelled};
    monitor.verbose = verbose;
    console.quiet = quiet;
    const struct sigaction cancel = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &cancel, NULL);
    sigaction(SIGTERM, &cancel, NULL);
    signal(SIGXFSZ, SIG_IGN); // A file size limit is then a failed write, like a full disk.
    return &monitor;
}

void cli_open_console(bool line_protocol, bool option_names)
{
    console.option_names = option_names;
    console.line_protocol = line_protocol;
    console.terminal = isatty(STDERR_FILENO);
    if (line_protocol)
        setvbuf(stdout, NULL, _IOLBF, 0);
}

int cli_close_console(int exit_code)
{
    cli_clear_progress();
    if (fflush(stdout) == 0 && !ferror(stdout))
        return exit_code;
    fprintf(stderr, "error: cannot write the output: %s\n", strerror(errno));
    return CLI_ERROR;
}
