// Writes the view to the right from a 360° video's sharpest frame: example-sharpest VIDEO PICTURE
#include <gnomon/media.h>
#include <stdio.h>

static bool write_view(void *path, const gn_frame *frame, gn_error *err)
{
    const gn_pinhole right = {.yaw = 90, .focal = 256, .size = 512};
    gn_image view;
    const bool ok =
        gn_frame_views(frame, &right, 1, &view, err) && gn_image_write(path, &view, NULL, err);
    gn_image_free(&view);
    printf("frame %lld, at %.2f s\n", (long long)gn_frame_number(frame), gn_frame_time(frame));
    return ok;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s VIDEO PICTURE\n", argv[0]);
        return 1;
    }
    gn_error err;
    gn_video_scores all = {0};
    gn_video *video = gn_video_open(&(gn_video_params){.path = argv[1]}, &err);
    bool ok = video && gn_video_read(video, &(gn_video_read_params){.scores = &all}, &err);
    if (ok && all.count) {
        const gn_score *best = all.scores;
        for (const gn_score *s = all.scores; s < all.scores + all.count; s++)
            best = s->sharpness > best->sharpness ? s : best;
        const gn_frame_hook hook = {
            .take = write_view, .user = argv[2], .numbers = &best->frame, .count = 1};
        ok = gn_video_read(video, &(gn_video_read_params){.hooks = &hook, .hook_count = 1}, &err);
    }
    fprintf(stderr, ok ? "%s" : "%s\n", ok ? all.damage : err.message);
    gn_video_scores_clear(&all);
    gn_video_close(video);
    return ok ? 0 : 1;
}
