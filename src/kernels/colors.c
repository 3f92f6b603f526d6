// Colours samples through limits, a scale and a palette. The bindings are those of colors.comp.
#include "kernels/stats.h"

static void run(const gn_group *group)
{
    const gn_colors_params *p = group->params;
    const gn_sample_type type = group->variant & GN_VARIANT_TYPE;
    const gn_extent ends = p->limits_bound ? gn_load_extent(type, group->data[3])
                                           : (gn_extent){(uint64_t)p->low_upper << 32 | p->low,
                                                         (uint64_t)p->high_upper << 32 | p->high};
    const gn_any_map map = gn_any_map_between(type, GN_SCALE_OF(group->variant), 255, ends);

    uint32_t colors[257], indices[GN_BLOCK];
    for (uint32_t i = 0; i < 256; i++)
        colors[i] = ((const uint32_t *)group->data[2])[i ^ p->reversal];
    colors[256] = p->nonfinite;
    for (gn_walk walk = gn_walk_share(group, p->rows, p->columns); gn_walk_next(&walk);) {
        const char *samples = (const char *)group->data[0] + walk.row * p->stride;
        uint32_t *pixels = (uint32_t *)group->data[1] + walk.row * (p->pixel_stride / 4);
        GN_ISA_NAME(gn_scan).color_indices(&map, samples + walk.column * gn_type_size(type),
                                           walk.count, indices);
        for (size_t i = 0; p->has_nodata && i < walk.count; i++)
            indices[i] = gn_load(type, samples, walk.column + i) == p->nodata ? 256 : indices[i];
        for (size_t i = 0; i < walk.count; i++)
            pixels[walk.column + i] = colors[indices[i]];
    }
}

const gn_kernel GN_ISA_NAME(gn_colors_kernel) = {run, &gn_colors_shader};
