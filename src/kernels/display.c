// Adds 8-bit colour pixels to a display histogram. The bindings are those of display.comp.
#include "kernels/count.h"
#include "kernels/stats.h"

typedef struct planes {
    uint8_t series[4][GN_BLOCK]; // Red, green, blue and luma.
    uint32_t clipped, black;
} planes;

GN_FN void split(const uint8_t *restrict pixels, size_t channels, size_t n, planes *restrict out)
{
    uint16_t clipped = 0, black = 0;
    for (size_t i = 0; i < n; i++) {
        const uint8_t red = out->series[0][i] = pixels[i * channels];
        const uint8_t green = out->series[1][i] = pixels[i * channels + 1];
        const uint8_t blue = out->series[2][i] = pixels[i * channels + 2];
        out->series[3][i] = (uint8_t)gn_luma(red, green, blue);
        clipped += gn_is_clipped(red, green, blue);
        black += gn_is_black(red, green, blue);
    }
    out->clipped += clipped;
    out->black += black;
}

static void run(const gn_group *group)
{
    const gn_display_params *p = group->params;
    const gn_count_kernels *count = &GN_ISA_NAME(gn_count);
    gn_byte_counts counts[4] = {0};
    planes block = {0};
    for (gn_walk walk = gn_walk_share(group, p->rows, p->columns); gn_walk_next(&walk);) {
        const uint8_t *row = (const uint8_t *)group->data[0] + walk.row * p->stride;
        if (group->variant == 3)
            split(row + walk.column * 3, 3, walk.count, &block);
        else
            split(row + walk.column * 4, 4, walk.count, &block);
        for (int s = 0; s < 4; s++)
            count->bytes(&counts[s], block.series[s], walk.count, (gn_ahead){0});
    }

    uint32_t *histogram = group->data[1];
    for (size_t s = 0; s < 4; s++)
        gn_merge_bytes(count, &counts[s], histogram + s * 256);
    __atomic_fetch_add(&histogram[GN_DISPLAY_CLIPPED], block.clipped, __ATOMIC_RELAXED);
    __atomic_fetch_add(&histogram[GN_DISPLAY_BLACK], block.black, __ATOMIC_RELAXED);
}

const gn_kernel GN_ISA_NAME(gn_display_kernel) = {run, &gn_display_shader};
