#include "base/process.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/monitor.h"

enum { POLL_MILLISECONDS = 100, MAX_LINE = 1 << 16 };

static void prepare_child(G_GNUC_UNUSED void *unused)
{
    dup2(STDOUT_FILENO, STDERR_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static bool read_lines(int output, void (*on_line)(void *, const char *), void *context,
                       const gn_monitor *monitor, gn_error *err)
{
    g_autoptr(GString) line = g_string_new(NULL);
    while (gn_proceed(monitor, err)) {
        char bytes[4096];
        if (poll(&(struct pollfd){output, POLLIN}, 1, POLL_MILLISECONDS) <= 0)
            continue;
        const ssize_t count = read(output, bytes, sizeof bytes);
        if (count <= 0) {
            if (line->len)
                on_line(context, line->str);
            return gn_proceed(monitor, err); // Ctrl-C may have reached the child first.
        }
        for (ssize_t i = 0; i < count; i++) {
            if (bytes[i] == '\n') {
                on_line(context, line->str);
                g_string_truncate(line, 0);
            } else if (line->len < MAX_LINE) {
                g_string_append_c(line, bytes[i]);
            }
        }
    }
    return false;
}

bool gn_process_run(const char *const *argv, void (*on_line)(void *context, const char *line),
                    void *context, const gn_monitor *monitor, gn_error *err)
{
    g_autoptr(GError) cause = NULL;
    GPid child;
    int output, status = 0;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                                  NULL, &child, NULL, &output, NULL, &cause))
        return gn_fail(err, GN_ERROR_IO, "%s", cause->message);
    const bool ended = read_lines(output, on_line, context, monitor, err);
    if (!ended)
        kill(child, SIGKILL);
    close(output);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (ended && WIFSIGNALED(status))
        return gn_fail(err, GN_ERROR_IO, "%s was ended by a signal (%s)", argv[0],
                       g_strsignal(WTERMSIG(status)));
    return ended && (!status || gn_fail(err, GN_ERROR_IO, "%s exited with code %d", argv[0],
                                        WEXITSTATUS(status)));
}
