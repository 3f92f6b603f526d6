// gnomon model
#include <gnomon/capture.h>

#include "program.h"

static const gn_option_group options = {
    "Model",
    (const gn_option[]){
        {"sha256", GN_OPTION_TEXT, "HEX", NULL,
         "The hash that it must have; that of a downloaded " GN_DEFAULT_MODEL " is known",
         .to = GN_MEMBER(gn_model_params, sha256)},
        {0},
    },
};

static int run(const cli_call *call)
{
    gn_model_params params = {.source = call->operands[0], .monitor = call->monitor};
    gn_options_fill(call->options, &options, &params);
    cli_print("Ultralytics's models are licensed under the AGPL-3.0; see "
              "https://ultralytics.com/license.");
    gn_error err;
    g_autofree char *path = gn_capture_get_model(&params, &err);
    if (!path)
        return cli_report(&err);
    g_autofree char *quoted = g_shell_quote(path);
    cli_print("The model is %s. New projects use it.", path);
    cli_print("A project keeps the model that it has, until it is given --mask-model %s.", quoted);
    return CLI_DONE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    static const cli_command commands[] = {
        {"model",
         "[URL|FILE]",
         "Download Ultralytics's " GN_DEFAULT_MODEL " (11 MB, AGPL-3.0), which finds people.\n"
         "Or take another YOLO segmentation export, from an address or a file.",
         {&options},
         run},
        {0},
    };
    return cli_main(argv, commands);
}
