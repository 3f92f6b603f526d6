#include "poses/flat/probes.h"

#include "base/monitor.h"
#include "base/parallel.h"

gn_grid gn_grid_at(const gn_flat_lens *lens, vec3 place, double spacing)
{
    const vec3 centre = {place.x, place.y, gn_flat_lens_depth(lens, place.x, place.y)};
    return (gn_grid){centre, {spacing, 0, 0}, {0, spacing, 0}};
}

static vec3 transfer(vec3 ray, const camera *from, vec3 plane, const camera *to)
{
    const vec3 baseline = sub(from->position, to->position);
    return times(&to->rotation, add(to_world(from, ray), scaled(baseline, dot(plane, ray))));
}

bool gn_grid_transfer(const gn_grid *grid, const camera *from, vec3 plane, const camera *to,
                      gn_grid *seen)
{
    *seen =
        (gn_grid){transfer(grid->centre, from, plane, to), transfer(grid->right, from, plane, to),
                  transfer(grid->down, from, plane, to)};
    const vec3 u = unit(seen->centre), a = cross(u, seen->right), b = cross(u, seen->down);
    return dot(plane, grid->centre) > 0 && dot(cross(a, b), u) > 0.2 * (squared(a) + squared(b));
}

int gn_choose_panoramas(const gn_flat_params *params, const GArray *ties, int most, int *frames)
{
    const gn_scene *scene = params->scene;
    g_autofree float *votes = g_new0(float, scene->frame_count);
    for (unsigned t = 0; params->paths && t < ties->len; t++) {
        const gn_point *point = &scene->points[GN_TIE(ties, t)->landmark->point];
        for (uint32_t o = point->first; o < point->first + point->count; o++)
            votes[scene->observations[o].frame] +=
                params->paths[scene->observations[o].frame] != NULL;
    }
    int count = 0;
    while (count < most && (frames[count] = gn_elect(votes, scene->frame_count)) >= 0)
        count++;
    return count;
}

double gn_panorama_pixel(const gn_flat_params *params, int frame)
{
    const gn_features *features = params->panoramas[frame].features;
    float finest = 0.01f;
    for (int i = 0; features && i < features->count; i++)
        finest = MIN(finest, features->keypoints[i].size);
    return 1.2 * finest;
}

typedef struct job {
    const gn_flat_params *params;
    const GArray *probes;
    gn_prober *prober;
} job;

static int by_frame(const void *a, const void *b)
{
    return ((const gn_probe *)a)->frame - ((const gn_probe *)b)->frame;
}

// The first probe of a panorama does them all.
static bool probe_panorama(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const job *j = context;
    const gn_probe *all = (const gn_probe *)j->probes->data;
    const int frame = all[index].frame;
    if (index && all[index - 1].frame == frame)
        return true;
    const camera panorama = camera_of(&j->params->scene->poses[frame]);
    gn_pyramid sphere;
    bool ok = gn_pyramid_read(j->params->paths[frame], false, &sphere, err);
    for (; ok && index < j->probes->len && all[index].frame == frame; index++) {
        j->prober(&sphere, &panorama, &all[index]);
        ok = gn_proceed(j->params->monitor, err);
    }
    gn_pyramid_clear(&sphere);
    return ok;
}

bool gn_run_probes(const gn_flat_params *params, GArray *probes, gn_prober *prober, gn_error *err)
{
    g_array_sort(probes, by_frame);
    return gn_parallel_for(gn_picture_workers(params), probes->len, probe_panorama,
                           &(job){params, probes, prober}, err);
}
