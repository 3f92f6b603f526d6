// Reads a video through gnomon/media.h, for test_media.py.
//
//     frames VIDEO DECODER DEVICE SCORED FOLDER   Writes every third frame's luma, and prints
//     times. fail VIDEO KIND STEP     Fails every STEPth call in turn, and counts the outcomes.
#include <glib.h>
#include <gnomon/media.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "failing.h"

enum { RIGHT, REFUSED, WRONG, UNTOUCHED, CRASHED };

static bool write_luma(void *folder, const gn_frame *frame, gn_error *err)
{
    const long number = gn_frame_number(frame);
    g_autofree char *path = g_strdup_printf("%s/%03ld.png", (char *)folder, number);
    gn_image luma = {0};
    const bool ok = gn_frame_luma(frame, 64, &luma, err) && gn_image_write(path, &luma, NULL, err);
    gn_image_free(&luma);
    printf("%ld %.4f\n", number, gn_frame_time(frame));
    return ok;
}

static int write_frames(char **words)
{
    const gn_video_params params = {words[0], .machine = {3, words[2]}, .decoder = words[1]};
    const gn_frame_hook hook = {write_luma, words[4], .every = 3, .luma_only = true};
    gn_video_scores scores = {0};
    const gn_video_read_params read = {
        .hooks = &hook, .hook_count = 1, .scores = *words[3] == '1' ? &scores : NULL};
    gn_error err;
    gn_video *video = gn_video_open(&params, &err);
    const bool ok = video && gn_video_read(video, &read, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    gn_video_scores_clear(&scores);
    gn_video_close(video);
    return !ok;
}

static void add_bytes(uint64_t *sum, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *sum = *sum * 1099511628211 + ((const uint8_t *)bytes)[i];
}

static bool add_frame(void *sum, const gn_frame *frame, gn_error *err)
{
    gn_image rgb;
    if (!gn_frame_rgb(frame, &rgb, err))
        return false;
    add_bytes(sum, &(double){gn_frame_time(frame)}, sizeof(double));
    add_bytes(sum, rgb.data, rgb.stride * rgb.height);
    gn_image_free(&rgb);
    return true;
}

// The hash of all that a scoring pass and a second pass give, or 0 after an error.
static uint64_t read_twice(const char *path)
{
    uint64_t sum = 1;
    gn_video_scores scores = {0};
    const gn_frame_hook hook = {add_frame, &sum, .every = 7};
    gn_video_read_params read = {.hooks = &hook, .hook_count = 1, .scores = &scores};
    gn_video *video = gn_video_open(&(gn_video_params){path, .machine = {1}}, NULL);
    bool ok = video && gn_video_read(video, &read, NULL);
    read.scores = NULL;
    if ((ok = ok && gn_video_read(video, &read, NULL))) {
        add_bytes(&sum, scores.scores, scores.count * sizeof *scores.scores);
        add_bytes(&sum, scores.damage, strlen(scores.damage));
    }
    gn_video_scores_clear(&scores);
    gn_video_close(video);
    return ok ? sum : 0;
}

// Each try has a process of its own, since libav does not survive every failure.
static int fail_in_turn(const char *path, char kind, long step)
{
    const uint64_t want = read_twice(path);
    int counts[CRASHED + 1] = {0};
    for (long at = step / 2; want && !counts[UNTOUCHED]; at += step) {
        if (!fork()) {
            failing = (failure_plan){kind, at};
            const uint64_t got = read_twice(path);
            _exit(failing.calls <= at ? UNTOUCHED : got == want ? RIGHT : got ? WRONG : REFUSED);
        }
        int status;
        wait(&status);
        const int outcome = WIFEXITED(status) ? MIN(WEXITSTATUS(status), CRASHED) : CRASHED;
        counts[outcome]++;
        if (outcome == WRONG)
            fprintf(stderr, "wrong at %ld\n", at);
    }
    printf("%d right, %d refused, %d crashed\n", counts[RIGHT], counts[REFUSED], counts[CRASHED]);
    return !want || counts[WRONG];
}

int main(int argc, char **argv)
{
    return argc == 7   ? write_frames(argv + 2)
           : argc == 5 ? fail_in_turn(argv[2], *argv[3], g_ascii_strtoll(argv[4], NULL, 10))
                       : 2;
}
