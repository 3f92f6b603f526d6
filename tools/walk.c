// Films a walk through a painted room: demo-walk WIDTH FRAMES steady|halting POSES.csv
//
// Writes equirectangular RGB frames to stdout, and each frame's true position to the CSV. Two
// frames in three are blurred, as if the camera had been jerked round. A halting walk has pauses
// and sprints.
#include <glib.h>
#include <math.h>
#include <stdio.h>

#include "base/parallel.h"

enum { TEXELS = 1024, BLUR = 13 };

static const double half_room[3] = {4, 1.5, 3}; // In metres; y is down.
static const uint32_t colours[6] = {0xD9825B, 0x7FB2A5, 0xF4F1E8, 0x5C4630, 0x7C9CCB, 0xE3C565};
static uint8_t walls[6][TEXELS][TEXELS][3];

typedef struct shot {
    int width, height;
    double position[3];
    double (*bearings)[2]; // The sine and cosine of each column's longitude.
    bool blurred;
    uint8_t *pixels;
} shot;

// Patches from large to small, so that features exist at every distance.
static void paint(uint8_t wall[TEXELS][TEXELS][3], uint32_t colour, GRand *random)
{
    for (int i = 0; i < TEXELS * TEXELS * 3; i++)
        wall[i / 3 / TEXELS][i / 3 % TEXELS][i % 3] = colour >> (16 - i % 3 * 8);
    for (int radius = 64; radius >= 8; radius /= 2) {
        for (int n = 0; n < TEXELS * TEXELS / radius / radius / 24; n++) {
            const int cx = g_rand_int_range(random, 0, TEXELS),
                      cy = g_rand_int_range(random, 0, TEXELS);
            const int rx = g_rand_int_range(random, radius / 2, radius + 1),
                      ry = radius * 3 / 2 - rx;
            const uint32_t tint = g_rand_int(random);
            for (int y = MAX(cy - ry, 0); y < MIN(cy + ry, TEXELS); y++)
                for (int x = MAX(cx - rx, 0); x < MIN(cx + rx, TEXELS); x++)
                    for (int c = 0; c < 3 && (n % 2 || hypot((double)(x - cx) / rx,
                                                             (double)(y - cy) / ry) < 1);
                         c++)
                        wall[y][x][c] =
                            (4 * wall[y][x][c] + 3 * (tint >> 24) + (tint >> 8 * c & 255)) / 8;
        }
    }
}

static void look(const double from[3], const double ray[3], uint8_t *rgb)
{
    int axis = 0;
    double nearest = INFINITY;
    for (int i = 0; i < 3; i++) {
        const double distance = (copysign(half_room[i], ray[i]) - from[i]) / ray[i];
        axis = distance < nearest ? i : axis;
        nearest = MIN(distance, nearest);
    }
    const int a = (axis + 1) % 3, b = (axis + 2) % 3;
    const double scale = (TEXELS - 2) / (2 * half_room[0]);
    const double u = (from[a] + nearest * ray[a] + half_room[0]) * scale;
    const double v = (from[b] + nearest * ray[b] + half_room[0]) * scale;
    const int x = (int)u, y = (int)v, s = (int)((u - x) * 256), t = (int)((v - y) * 256);
    uint8_t(*wall)[TEXELS][3] = walls[2 * axis + (ray[axis] > 0)];
    for (int c = 0; c < 3; c++)
        rgb[c] = ((256 - t) * ((256 - s) * wall[y][x][c] + s * wall[y][x + 1][c]) +
                  t * ((256 - s) * wall[y + 1][x][c] + s * wall[y + 1][x + 1][c])) >>
                 16;
}

static void smear(uint8_t *row, int width)
{
    g_autofree uint8_t *sharp = g_malloc0_n(width + BLUR, 3);
    for (int x = 0; x < width + BLUR; x++)
        memcpy(sharp + 3 * x, row + 3 * ((x + width - BLUR / 2) % width), 3);
    for (int i = 0; i < 3 * width; i++) {
        int sum = 0;
        for (int k = 0; k < BLUR; k++)
            sum += sharp[i + 3 * k];
        row[i] = sum / BLUR;
    }
}

static bool film_row(void *context, size_t y, G_GNUC_UNUSED int worker, G_GNUC_UNUSED gn_error *err)
{
    const shot *s = context;
    const double latitude = (((double)y + 0.5) / s->height - 0.5) * M_PI;
    const double down = sin(latitude), level = cos(latitude);
    uint8_t *row = s->pixels + y * s->width * 3;
    for (int x = 0; x < s->width; x++)
        look(s->position, (double[]){level * s->bearings[x][0], down, level * s->bearings[x][1]},
             row + 3 * x);
    if (s->blurred)
        smear(row, s->width);
    return true;
}

// Three quarters of an ellipse, with a bob and a slow turn.
static void move(shot *s, double done)
{
    const double angle = 1.5 * M_PI * done;
    s->position[0] = 2.4 * cos(angle);
    s->position[1] = 0.1 * sin(5 * angle);
    s->position[2] = 1.6 * sin(angle);
    for (int x = 0; x < s->width; x++) {
        const double longitude = ((x + 0.5) / s->width - 0.5) * 2 * M_PI - 0.3 * angle;
        s->bearings[x][0] = sin(longitude);
        s->bearings[x][1] = cos(longitude);
    }
}

// Each third of the time is half a pause, then a stroll, then a sprint.
static double halting(double time)
{
    const double third = floor(3 * time), t = 3 * time - third;
    return (third + 0.3 * CLAMP((t - 0.5) / 0.3, 0, 1) + 0.7 * CLAMP((t - 0.8) / 0.2, 0, 1)) / 3;
}

int main(int argc, char **argv)
{
    gint64 width, frames;
    FILE *poses = NULL;
    if (argc != 5 || !g_ascii_string_to_signed(argv[1], 10, 64, 16384, &width, NULL) ||
        !g_ascii_string_to_signed(argv[2], 10, 1, 1000000, &frames, NULL) ||
        !(poses = fopen(argv[4], "w"))) {
        fprintf(stderr, "usage: %s WIDTH FRAMES steady|halting POSES.csv\n", argv[0]);
        return 1;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 6; i++)
        paint(walls[i], colours[i], random);
    shot s = {(int)width, (int)width / 2, .bearings = g_malloc(width * sizeof *s.bearings)};
    s.pixels = g_malloc_n(s.height, 3 * width);
    bool ok = fputs("frame,x,y,z,blurred\n", poses) >= 0;
    for (int n = 0; ok && n < frames; n++) {
        const double time = (double)n / (double)frames;
        move(&s, g_str_equal(argv[3], "halting") ? halting(time) : time);
        s.blurred = (n + n / 7) % 3 != 0;
        gn_parallel_for(0, s.height, film_row, &s, NULL);
        fprintf(poses, "%d,%.6f,%.6f,%.6f,%d\n", n, s.position[0], s.position[1], s.position[2],
                s.blurred);
        ok = fwrite(s.pixels, 3 * width, s.height, stdout) == (size_t)s.height;
    }
    g_free(s.pixels);
    g_free(s.bearings);
    return fclose(poses) != 0 || !ok;
}
