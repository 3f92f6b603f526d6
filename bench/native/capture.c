// Capture's kernels on a panorama that is given as three planes: "score" on one thread, and on all
// "project-rgb" or, with chroma of half the size, "project-420", into six faces.
#include "base/parallel.h"
#include "capture/media/pixels/pinhole.h"
#include "capture/media/pixels/table.h"
#include "capture/media/scoring/scorer.h"
#include "module.h"

static gn_machine machine;
static gn_scorer scorer;
static gn_planes panorama;

void bench_prepare(const bench_job *wanted)
{
    job = wanted;
    machine = (gn_machine){gn_isa_best(), gn_core_count(), gn_table_cache_create()};
    scorer = (gn_scorer){&machine, 1920};
    panorama = (gn_planes){.space = job_is("project-rgb") ? GN_SPACE_RGB : GN_SPACE_YCBCR};
    const gn_image all = job_image();
    for (int i = 0; i < 3; i++) {
        const int shift = i && panorama.space == GN_SPACE_YCBCR;
        panorama.planes[i] = (gn_image){job->width >> shift,
                                        job->height >> shift,
                                        1,
                                        GN_U8,
                                        all.stride >> shift,
                                        gn_image_row(&all, i * job->height)};
    }
}

// Faces have 1600 pixels at the usual width of 5760.
static bool project_face(G_GNUC_UNUSED void *context, size_t index, G_GNUC_UNUSED int worker,
                         gn_error *failure)
{
    const int side = job->width * 1600 / 5760;
    const double pitch = index < 4 ? 0 : index == 4 ? 90 : -90;
    const gn_pinhole view = {index < 4 ? 90.0 * (double)index : 0, pitch, (side - 1) / 2.0, side};
    g_auto(gn_planes) face = {0};
    return gn_pinhole_view(&machine, &panorama, &view, &face, failure);
}

double bench_run(void)
{
    const gn_picture picture = gn_planes_picture(&panorama);
    gn_miniature thumbnail;
    check(job_is("score")
              ? gn_scorer_measure(&scorer, &(gn_footage){0},
                                  &(gn_scoring){&picture, &(gn_score){0}, &thumbnail}, 1, 1, &err)
              : gn_parallel_for(machine.workers, 6, project_face, NULL, &err));
    return 0;
}

void bench_finish(void)
{
    gn_scorer_clear(&scorer);
    gn_table_cache_free(machine.tables);
}
