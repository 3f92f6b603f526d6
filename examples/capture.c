// Turns a 360° video into a COLMAP rig project: example-capture VIDEO DIR
#include <gnomon/capture.h>
#include <stdio.h>

static void show_progress(void *stream, const gn_progress *progress)
{
    if (progress->done == progress->total)
        fprintf(stream, "%s: %lld %s\n", progress->task, (long long)progress->done, progress->unit);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s VIDEO DIR\n", argv[0]);
        return 1;
    }
    gn_options *options = gn_options_create(gn_capture_options);
    const gn_monitor monitor = {.progress = show_progress, .user = stdout};
    const gn_capture_params params = {.options = options, .monitor = &monitor};
    gn_capture_summary summary = {0};
    gn_error err;

    const bool ok = gn_options_set(options, "video", argv[1], &err) &&
                    gn_options_set(options, "project-dir", argv[2], &err) &&
                    gn_options_set(options, "cubemap-face-size", "512", &err) &&
                    gn_options_set(options, "skip-masks", "true", &err) &&
                    gn_capture_run(&params, &summary, &err);
    if (ok)
        printf("%d faces of %d frames\n", summary.faces, summary.frames);
    else
        fprintf(stderr, "%s\n", err.message);

    gn_capture_summary_clear(&summary);
    gn_options_free(options);
    return ok ? 0 : 1;
}
