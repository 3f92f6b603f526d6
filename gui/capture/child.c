#include "capture/child.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { EXIT_PARTIAL = 3, EXIT_CANCELLED = 130 };

#define PROGRESS_PREFIX "[progress] "
#define ERROR_PREFIX    "error: "

struct child {
    child_listener listener;
    GSubprocess *process;
    GDataInputStream *output;
    char *failure;
    bool cancelled;
    unsigned kill_source;
};

// The share is in the figures after the last colon, as in "walk: 42% 120/285 frames, 0:05 left".
static double fraction_of(const char *text)
{
    const char *figures = g_strrstr(text, ": ");
    char *end = NULL;
    const double percent = figures ? g_ascii_strtod(figures + 2, &end) : 0;
    return end && *end == '%' ? percent / 100 : -1;
}

static void hear(child *self, const char *line)
{
    if (g_str_has_prefix(line, PROGRESS_PREFIX)) {
        line += strlen(PROGRESS_PREFIX);
        self->listener.progress(self->listener.user, line, fraction_of(line));
        return;
    }
    if (!self->failure && g_str_has_prefix(line, ERROR_PREFIX))
        self->failure = g_strdup(line + strlen(ERROR_PREFIX));
    self->listener.log(self->listener.user, line);
}

static char *describe_death(GSubprocess *process)
{
    if (g_subprocess_get_if_signaled(process))
        return g_strdup_printf("gnomon was ended by a signal: %s",
                               g_strsignal(g_subprocess_get_term_sig(process)));
    return g_strdup_printf("gnomon ended with code %d; see the log",
                           g_subprocess_get_exit_status(process));
}

static void on_exited(G_GNUC_UNUSED GObject *source, GAsyncResult *result, void *data)
{
    child *self = data;
    GSubprocess *process = self->process;
    g_subprocess_wait_finish(process, result, NULL);
    const int code =
        g_subprocess_get_if_exited(process) ? g_subprocess_get_exit_status(process) : -1;
    const child_end end = code == 0                                   ? CHILD_DONE
                          : code == EXIT_PARTIAL                      ? CHILD_PARTIAL
                          : self->cancelled || code == EXIT_CANCELLED ? CHILD_CANCELLED
                                                                      : CHILD_FAILED;
    if (end == CHILD_FAILED && !self->failure)
        self->failure = describe_death(process);
    g_clear_handle_id(&self->kill_source, g_source_remove);
    self->listener.ended(self->listener.user, end, end == CHILD_FAILED ? self->failure : NULL);
    g_object_unref(self->output);
    g_object_unref(process);
    g_free(self->failure);
    g_free(self);
}

static void on_line(G_GNUC_UNUSED GObject *source, GAsyncResult *result, void *data)
{
    child *self = data;
    g_autofree char *line = g_data_input_stream_read_line_finish(self->output, result, NULL, NULL);
    if (!line) {
        g_subprocess_wait_async(self->process, NULL, on_exited, self);
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    hear(self, valid);
    g_data_input_stream_read_line_async(self->output, G_PRIORITY_DEFAULT, NULL, on_line, self);
}

// A process group of its own lets a cancel reach the programs that the child starts.
static void prepare_process(G_GNUC_UNUSED void *unused)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

child *child_start(const char *command, const char *const *words, const child_listener *listener,
                   GError **error)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_add(argv, (char *)command);
    g_ptr_array_add(argv, "--gui-log-output");
    g_ptr_array_add(argv, "--option-names");
    do
        g_ptr_array_add(argv, (char *)*words);
    while (*words++);
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_MERGE);
    g_subprocess_launcher_set_child_setup(launcher, prepare_process, NULL, NULL);
    GSubprocess *process =
        g_subprocess_launcher_spawnv(launcher, (const char *const *)argv->pdata, error);
    if (!process)
        return NULL;
    child *self = g_new(child, 1);
    *self =
        (child){*listener, process, g_data_input_stream_new(g_subprocess_get_stdout_pipe(process))};
    g_data_input_stream_read_line_async(self->output, G_PRIORITY_DEFAULT, NULL, on_line, self);
    return self;
}

static void signal_group(const child *self, int number)
{
    const char *id = g_subprocess_get_identifier(self->process); // NULL once it has ended.
    if (id)
        kill(-(pid_t)g_ascii_strtoll(id, NULL, 10), number);
}

static gboolean kill_now(void *data)
{
    child *self = data;
    self->kill_source = 0;
    signal_group(self, SIGKILL);
    return G_SOURCE_REMOVE;
}

void child_cancel(child *self, unsigned grace_milliseconds)
{
    if (self->cancelled)
        return;
    self->cancelled = true;
    signal_group(self, SIGTERM);
    self->kill_source = g_timeout_add(grace_milliseconds, kill_now, self);
}

char *child_command_line(const char *const *words)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,/:@%";
    GString *line = g_string_new("gnomon");
    for (; *words; words++) {
        g_autofree char *quoted = g_shell_quote(*words);
        const bool is_plain = **words && !(*words)[strspn(*words, plain)];
        g_string_append_printf(line, " %s", is_plain ? *words : quoted);
    }
    return g_string_free(line, false);
}
