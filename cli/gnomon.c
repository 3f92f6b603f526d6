// The `gnomon` command hands over to the program beside it that holds the wanted part.
#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "beside.h"
#include "suggest.h"

static const struct {
    const char *name, *program, *summary;
} commands[] = {
    {"all", "capture", "360° video to a COLMAP rig project: the next four in turn"},
    {"extract", "capture", "Score a video's frames and keep the sharpest"},
    {"cubemap", "capture", "Cut the frames into pinhole faces"},
    {"masks", "capture", "Mask people and equipment"},
    {"rig", "capture", "Lay the faces out as a COLMAP rig"},
    {"reconstruct", "capture", "360° video to camera poses and a dataset for splat trainers"},
    {"stats", "stats", "Range, histogram and display limits of scientific images"},
    {"raw", "raw", "Clipping and headroom of camera raw files"},
    {"shader", "shader", "Render, check and analyse GLSL on the CPU"},
    {"gui", "gui", "A window for capture, images and raw files"},
    {"model", "model", "Get the network with which masks finds people"},
    {"devices", "devices", "List the devices that --device can name"},
};

static void print_usage(FILE *out)
{
    fputs("usage: gnomon COMMAND [OPTIONS]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`gnomon help COMMAND` lists a command's options.\n", out);
}

static const char *program_for(const char *command)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(command, commands[i].name))
            return commands[i].program;
    return NULL;
}

static int hand_over(const char *program, char **argv)
{
    g_autofree char *name = g_strconcat("gnomon-", program, NULL), *path = cli_beside_me(name);
    execvp(path, argv);
    if (errno == ENOENT && g_str_equal(program, "gui"))
        fputs("error: this build has no window; `make gui` in Gnomon's source adds it\n", stderr);
    else
        fprintf(stderr, "error: cannot start %s: %s\n", path, strerror(errno));
    return 1;
}

// `gnomon --complete WORD...` serves the shells, as help.h explains.
static int complete(int argc, char **argv)
{
    for (int i = 2; i < argc - 1; i++)
        if (program_for(argv[i]))
            return g_str_equal(argv[2], "help") ? 0 : hand_over(program_for(argv[i]), argv);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_has_prefix(commands[i].name, argv[argc - 1]))
            printf("%s\t%s\n", commands[i].name, commands[i].summary);
    if (argc == 3 && g_str_has_prefix("help", argv[2]))
        puts("help\tList a command's options");
    return 0;
}

static void refuse_command(const char *typed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_ptr_array_add(names, (char *)commands[i].name);
    g_autofree char *word = g_strescape(typed, NULL), *hint = cli_suggest(typed, names, "");
    fprintf(stderr, "error: unknown command '%s'%s\n", word, hint);
}

int main(int argc, char **argv)
{
    if (argc > 2 && g_str_equal(argv[1], "--complete"))
        return complete(argc, argv);
    bool wants_help = false;
    for (int i = 1; i < argc; i++) {
        if (program_for(argv[i]))
            return hand_over(program_for(argv[i]), argv);
        if (g_str_equal(argv[i], "--version")) {
            puts("gnomon " GN_VERSION);
            return 0;
        }
        if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[i])) {
            wants_help = true;
            argv[i] = "--help"; // As a command that follows will take it.
        } else if (argv[i][0] != '-') {
            refuse_command(argv[i]);
            wants_help = false;
            break;
        }
    }
    print_usage(wants_help ? stdout : stderr);
    return !wants_help;
}
