// Writing pictures.
#include "shader/run/vector.h"

#include "shader/run/meaning.h"
#include "shader/run/raster.h"

INLINE char *pixel_at(char *rows, ptrdiff_t stride, unsigned group, unsigned member, size_t size)
{
    rows += gn_lane_y(group * GN_GROUP) * stride + gn_lane_x(group * GN_GROUP) * size;
    return rows + gn_lane_y(member) * stride + gn_lane_x(member) * size;
}

static void to_floats(const gn_vm *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
                      ptrdiff_t stride, bool opaque)
{
    const uint32_t raw = m->program->raw_outputs;
    for (unsigned group = 0; group < GN_GROUPS; group++) {
        EACH_PART (part) {
            V v[4];
#pragma GCC unroll 4
            for (int c = 0; c < 4; c++) {
                v[c] = opaque && c == 3 ? real(1) : *at(plane, rgba[c], group, part);
                v[c] =
                    (raw >> c & 1 ? v[c] : one_nan(v[c])) & mask_of(m->active.group[group] >> part);
            }
            transpose_quads(v);
#pragma GCC unroll 16
            for (unsigned lane = 0; lane < WIDTH; lane++)
                memcpy(pixel_at(rows, stride, group, part + lane, sizeof(gn_texel)),
                       (gn_texel *)&v[lane % 4] + lane / 4, sizeof(gn_texel));
        }
    }
}

INLINE V to_byte(V x, int channel)
{
    V rounded = fused(lesser(greater(x, real(0)), real(1)), real(255), real(ROUNDER));
    return (rounded & 0xff) << 8 * (G_BYTE_ORDER == G_BIG_ENDIAN ? 3 - channel : channel);
}

static void to_bytes(const gn_vm *m, const uint32_t *plane, const gn_slot *rgba, char *rows,
                     ptrdiff_t stride, bool opaque)
{
    const gn_slot red = rgba[0], green = rgba[1], blue = rgba[2], alpha = rgba[3];
    for (unsigned group = 0; group < GN_GROUPS; group++) {
        V packed[GN_GROUP / WIDTH];
        EACH_PART (part)
            packed[part / WIDTH] = (to_byte(*at(plane, red, group, part), 0) |
                                    to_byte(*at(plane, green, group, part), 1) |
                                    to_byte(*at(plane, blue, group, part), 2) |
                                    to_byte(opaque ? real(1) : *at(plane, alpha, group, part), 3)) &
                                   mask_of(m->active.group[group] >> part);
#pragma GCC unroll 8
        for (unsigned member = 0; member < GN_GROUP; member += 2)
            memcpy(pixel_at(rows, stride, group, member, 4), (char *)packed + 4 * member, 8);
    }
}

const gn_pixel_kernels GN_ISA_NAME(gn_shader_pixels) = {to_floats, to_bytes};
