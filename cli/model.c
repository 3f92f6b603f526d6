// gnomon model. The script beside this program does the work.
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "beside.h"
#include "program.h"

static int run(const cli_call *call)
{
    g_autofree char *script = cli_beside_me("get-model");
    execl(script, script, call->operands[0], (char *)NULL);
    return cli_error("cannot start %s: %s", script, strerror(errno));
}

static const cli_command commands[] = {
    {"model",
     "[MODEL]",
     "Export yolo11n-seg.pt, or another of Ultralytics' models (AGPL-3.0), for masks.\n"
     "It needs Python, the internet and about 6 GB of disk while it runs.",
     {0},
     run},
    {0},
};

int main(G_GNUC_UNUSED int argc, char **argv)
{
    return cli_main(argv, commands);
}
