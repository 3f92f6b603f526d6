// The `gnomon` command hands over to the program beside it that holds the wanted part.
#include <errno.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name, *program, *summary;
} commands[] = {
    {"all", "capture", "360° video to a COLMAP rig project: the next four in turn"},
    {"extract", "capture", "Score a video's frames and keep the sharpest"},
    {"cubemap", "capture", "Cut the frames into pinhole faces"},
    {"masks", "capture", "Mask people and equipment"},
    {"rig", "capture", "Lay the faces out as a COLMAP rig"},
    {"reconstruct", "capture", "Run COLMAP on the rig, and make a dataset for splat trainers"},
    {"stats", "stats", "Range, histogram and display limits of scientific images"},
    {"raw", "raw", "Clipping and headroom of camera raw files"},
    {"shader", "shader", "Render, check and analyse GLSL on the CPU"},
    {"gui", "gui", "A window for capture, images and raw files"},
    {"devices", "devices", "List the devices that --device can name"},
};

static void print_usage(FILE *out)
{
    fputs("usage: gnomon COMMAND [OPTIONS]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`gnomon COMMAND --help` lists a command's options.\n", out);
}

static int hand_over(const char *program, char **argv)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *path = g_strconcat(self ? self : argv[0], "-", program, NULL);
    execvp(path, argv);
    if (errno == ENOENT && g_str_equal(program, "gui"))
        fputs("error: this build has no window; run `tools/setup gui` to get GTK 4, and `make`\n",
              stderr);
    else
        fprintf(stderr, "error: cannot start %s: %s\n", path, strerror(errno));
    return 1;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (g_str_equal(argv[i], "--version")) {
            puts("gnomon " GN_VERSION);
            return 0;
        }
        if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[i])) {
            print_usage(stdout);
            return 0;
        }
        for (size_t c = 0; c < G_N_ELEMENTS(commands); c++)
            if (g_str_equal(argv[i], commands[c].name))
                return hand_over(commands[c].program, argv);
        if (argv[i][0] != '-') {
            g_autofree char *word = g_strescape(argv[i], NULL);
            fprintf(stderr, "error: unknown command '%s'\n", word);
            break;
        }
    }
    print_usage(stderr);
    return 1;
}
