// What the two programs that shader.py runs have in common:
//     PROGRAM MODE SHADER WIDTH HEIGHT FRAMES [RAW]
// prints the seconds of each frame, and stops early after three frames and half a second. With RAW
// it writes the last frame there as RGBA bytes, bottom row first, and of the others draws only the
// buffers. An export's media are in the folder that SHADER_MEDIA names.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHADER_TIME 2.5f
enum { TEXTURE_SIDE = 64, FRAME_RATE = 64 }; // The times of frames are exact.

typedef struct harness {
    const char *mode, *path;
    int width, height;
    bool exported;
    const char *media;
} harness;

// Only an export moves.
static double time_of(const harness *h, int frame)
{
    return SHADER_TIME + (h->exported ? (double)frame / FRAME_RATE : 0);
}

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    exit(1);
}

// Smooth and seamless, so that the pictures do not hang on how finely a filter weighs texels.
static uint8_t *make_texture(bool top_first)
{
    static uint8_t texels[TEXTURE_SIDE][TEXTURE_SIDE][4];
    for (int y = 0; y < TEXTURE_SIDE; y++)
        for (int x = 0; x < TEXTURE_SIDE; x++)
            for (int c = 0; c < 4; c++)
                texels[top_first ? TEXTURE_SIDE - 1 - y : y][x][c] =
                    30 + 3 * abs((x * (c + 1) + 9) % 64 - 32) +
                    3 * abs((y * (4 - c) + x) % 64 - 32);
    return &texels[0][0][0];
}

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

static int run_harness(int argc, char **argv, void (*prepare)(const harness *),
                       void (*draw)(const harness *, int frame, bool shown),
                       void (*read_row)(const harness *, int y, uint8_t *rgba))
{
    if (argc < 6)
        give_up("usage: MODE SHADER WIDTH HEIGHT FRAMES [RAW]");
    const harness h = {argv[1],
                       argv[2],
                       number(argv[3]),
                       number(argv[4]),
                       g_str_has_suffix(argv[2], ".json"),
                       g_getenv("SHADER_MEDIA")};
    const int frames = number(argv[5]);
    prepare(&h);
    const int64_t enough = argc < 7 ? g_get_monotonic_time() + G_USEC_PER_SEC / 2 : INT64_MAX;
    for (int frame = 0; frame < frames && (frame < 3 || g_get_monotonic_time() < enough); frame++) {
        int64_t start = g_get_monotonic_time();
        draw(&h, frame, argc < 7 || frame + 1 == frames);
        printf("%.6f\n", 1e-6 * (double)(g_get_monotonic_time() - start));
    }
    if (argc < 7)
        return 0;
    size_t row_size = 4 * (size_t)h.width;
    g_autofree uint8_t *pixels = g_malloc_n(h.height, row_size);
    for (int y = 0; y < h.height; y++)
        read_row(&h, y, pixels + y * row_size);
    return !g_file_set_contents_full(argv[6], (char *)pixels, (gssize)(row_size * h.height),
                                     G_FILE_SET_CONTENTS_NONE, 0644, NULL);
}
