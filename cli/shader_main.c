// gnomon shader. Each command is a file of its own, and a line here and in shader.h.
#include "program.h"
#include "shader.h"

int main(G_GNUC_UNUSED int argc, char **argv)
{
    const cli_command commands[] = {
        cli_shader_render,
        cli_shader_probe,
        cli_shader_check,
        cli_shader_grad,
        cli_shader_fit,
        cli_shader_bounds,
        {0},
    };
    return cli_main(argv, commands);
}
