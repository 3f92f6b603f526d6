// gnomon gui
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "beside.h"
#include "gui.h"
#include "program.h"

static int run_gui(const cli_call *call)
{
    const char *path = call->operands[0];
    if (path && access(path, R_OK) != 0)
        return cli_error("%s: %s", path, strerror(errno));
    // Nothing polls the monitor while GTK starts, so until the window takes these, they end us.
    (void)signal(SIGINT, SIG_DFL);
    (void)signal(SIGTERM, SIG_DFL);
    if (call->monitor->cancelled(call->monitor->user))
        return CLI_CANCELLED;
    g_autofree char *command = cli_beside_me("gnomon");
    return gui_run(command, path) ? CLI_DONE
                                  : cli_error("cannot open a window: there is no display");
}

static const cli_command commands[] = {
    {"gui",
     "[FILE|DIR]",
     "Opens a window on a video, panoramas, a project, an image, a raw file or a folder of them.",
     {0},
     run_gui},
    {0},
};

int main(G_GNUC_UNUSED int argc, char **argv)
{
    return cli_main(argv, commands);
}
