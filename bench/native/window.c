// The window's own work for a frame, with the job's file at 1:1 on a canvas of the job's size:
// "drag" or "drag-log" moves a limit, and "pan" the view too.
#include "inspect/render.h"
#include "module.h"

static engine computer;
static document *doc;
static renderer painter;
static int frame;

void bench_prepare(const bench_job *wanted)
{
    job = wanted;
    const gn_scale scale = job_is("drag-log") ? GN_SCALE_LOG : GN_SCALE_LINEAR;
    const document_request request = {0, ALL_CHANNELS, scale, {0.01, 0.99}};
    computer = (engine){0};
    painter = (renderer){0};
    check((doc = document_load(&computer, job->path, NULL, &request, NULL, &err)));
}

double bench_run(void)
{
    frame = (frame + 1) % 100;
    const look how = {GN_COLORMAP_VIRIDIS, {{frame, 4000 - frame}}};
    const region area = {job_is("pan") ? frame : 0, 0, 1, job->width, job->height};
    gn_image pixels;
    check(render(&painter, doc, area, &how, &pixels, &err));
    gn_image_free(&pixels);
    return 0;
}

void bench_finish(void)
{
    renderer_clear(&painter);
    document_unref(doc);
    engine_stop(&computer);
}
