// Prints the least seconds that it takes to score a panorama on one thread, and to project it into
// six faces of 1600 pixels on all: capture-kernels PANORAMA
#include <math.h>
#include <stdio.h>

#include "base/parallel.h"
#include "capture/pixels/pinhole.h"
#include "capture/pixels/scorer.h"
#include "capture/pixels/table.h"

typedef struct subject {
    gn_machine machine;
    gn_planes planes;
    gn_scorer scorer;
} subject;

static bool score(subject *s, gn_error *err)
{
    const gn_picture picture = gn_planes_picture(&s->planes);
    gn_thumbnail thumbnail;
    return gn_scorer_measure(&s->scorer, &(gn_footage){0}, &picture, 1, &(gn_score){0}, &thumbnail,
                             err);
}

static bool project_face(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const subject *s = context;
    const double pitch = index < 4 ? 0 : index == 4 ? 90 : -90;
    const gn_pinhole view = {index < 4 ? 90.0 * (double)index : 0, pitch, 799.5, 1600};
    g_auto(gn_planes) face = {0};
    return gn_pinhole_view(&s->machine, &s->planes, &view, &face, err);
}

static bool project(subject *s, gn_error *err)
{
    return gn_parallel_for(s->machine.workers, 6, project_face, s, err);
}

static bool report(const char *name, bool (*work)(subject *, gn_error *), subject *s, gn_error *err)
{
    double least = INFINITY;
    for (int i = 0; i < 6; i++) {
        const int64_t start = g_get_monotonic_time();
        if (!work(s, err))
            return false;
        least = fmin(least, (double)(g_get_monotonic_time() - start) / 1e6);
    }
    return printf("%s %f\n", name, least) > 0;
}

// As a video's planes are.
static bool halve_chroma(subject *s, gn_error *err)
{
    s->planes.space = GN_SPACE_YCBCR;
    for (int i = 1; i < 3; i++) {
        gn_image *plane = &s->planes.planes[i];
        *plane = (gn_image){plane->width / 2,  plane->height / 2, 1, GN_U8,
                            plane->stride / 2, plane->data};
    }
    return report("project-420", project, s, err);
}

int main(int argc, char **argv)
{
    subject s = {{gn_isa_best(), gn_core_count(), gn_table_cache_create()}};
    s.scorer = (gn_scorer){&s.machine, 1920};
    gn_error err = {.message = "usage: capture-kernels PANORAMA"};
    const bool ok = argc == 2 && gn_planes_read(&s.machine, argv[1], &s.planes, &err) &&
                    report("project-rgb", project, &s, &err) && halve_chroma(&s, &err) &&
                    report("score", score, &s, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    gn_scorer_clear(&s.scorer);
    gn_planes_clear(&s.planes);
    gn_table_cache_free(s.machine.tables);
    return !ok;
}
