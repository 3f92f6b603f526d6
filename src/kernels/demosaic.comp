// Adds a mosaic's pixels to a raw histogram. Each workgroup takes tiles in turn: it normalises one
// with its border into shared memory, and demosaics it from there, a 2x2 cell to a lane.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kernels/demosaic.h"
#define GN_PARAMS gn_mosaic_params
#include "device/kernel.glsl"

#define GN_COUNTS GN_RAW_WORDS
#include "kernels/counts.glsl"

GN_BINDING(0, readonly, uint, mosaic);
GN_BINDING(1, , uint, histogram);
GN_BINDING(2, readonly, uint, sites);

// The variant is the method, plus these.
const uint METHOD = gn_variant & 3u;
const bool IS_FLOAT = (gn_variant & 4u) != 0;
const bool PERIOD_IS_2 = (gn_variant & 8u) != 0;

const int TILE_WIDTH = 64, TILE_HEIGHT = 32, BORDER = 2;
const int PITCH = TILE_WIDTH + 2 * BORDER, ROWS = TILE_HEIGHT + 2 * BORDER;
shared float tile[ROWS * PITCH];

gn_mosaic_params p;
uint first_byte;
uint saturated = 0, at_black = 0;

gn_site site_at(uint column, uint row)
{
    if (!PERIOD_IS_2 && p.period_x == 0)
        return gn_site(0.0, 1.0, 1.0, 0);
    const uint at = 4 * (PERIOD_IS_2 ? row % 2 * 2 + column % 2 : row % p.period_y * p.period_x + column % p.period_x);
    return gn_site(uintBitsToFloat(GN_WORD(sites, at)), uintBitsToFloat(GN_WORD(sites, at + 1)),
                   uintBitsToFloat(GN_WORD(sites, at + 2)), GN_WORD(sites, at + 3));
}

float value_at(uint column, uint row, gn_site site)
{
    const uint byte = first_byte + row * p.stride + column * (IS_FLOAT ? 4 : 2);
    const uint word = GN_ARRAY(mosaic)[byte / 4];
    const bool is_nan = (word & 0x7fffffffu) > 0x7f800000u; // A GPU need not compare those.
    const float stored = !IS_FLOAT ? float(word >> byte % 4 * 8 & 0xffffu) : is_nan ? site.black : uintBitsToFloat(word);
    return gn_site_value(stored, site.black, site.range, site.gain);
}

void count_pixel(vec4 colors, float unit)
{
    const gn_binned pixel = gn_bin_pixel(colors.r, colors.g, colors.b, colors.a, unit);
    gn_count(pixel.red);
    gn_count(256 + pixel.green);
    gn_count(512 + pixel.blue);
    gn_count(768 + pixel.brightest);
    saturated += pixel.saturated;
    at_black += pixel.at_black;
}

vec4 own_colors(uint x, uint y)
{
    vec4 pixel;
    for (uint c = 0; c < 4; c++) {
        const uint column = x * p.samples + min(c, p.colors - 1);
        pixel[c] = value_at(column, y, site_at(column, y));
    }
    return pixel;
}

vec4 neighbour_means(int at, uint x, uint y)
{
    vec4 sums = vec4(0), counts = vec4(0);
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            const uint color = site_at(x + p.period_x + dx, y + p.period_y + dy).color;
            const vec4 mask = vec4(equal(uvec4(color), min(uvec4(0, 1, 2, 3), p.colors - 1)));
            sums += mask * tile[at + dy * PITCH + dx];
            counts += mask;
        }
    const bvec4 own = equal(uvec4(site_at(x, y).color), min(uvec4(0, 1, 2, 3), p.colors - 1));
    return mix(sums / counts, vec4(tile[at]), own);
}

vec4 malvar(int at, uint x, uint y)
{
    const gn_cross n = gn_cross(
        tile[at], tile[at - 1] + tile[at + 1], tile[at - PITCH] + tile[at + PITCH], tile[at - 2] + tile[at + 2],
        tile[at - 2 * PITCH] + tile[at + 2 * PITCH],
        (tile[at - PITCH - 1] + tile[at - PITCH + 1]) + (tile[at + PITCH - 1] + tile[at + PITCH + 1]));
    const bool red_row = y % 2 == p.red_y;
    const float own = GN_MALVAR_GAIN * n.centre;
    // The colour that this row has, green, and the other.
    const vec3 colors = (x % 2 == p.red_x) == red_row
                            ? vec3(own, gn_malvar_green(n), gn_malvar_opposite(n))
                            : vec3(gn_malvar_at_green(n, n.across1, n.across2, n.down2), own,
                                   gn_malvar_at_green(n, n.down1, n.down2, n.across2));
    return (red_row ? colors.rgb : colors.bgr).rgbb;
}

void load_tile(int left, int top)
{
    barrier();
    for (int i = int(gn_lane); i < ROWS * PITCH; i += int(GN_GROUP_SIZE)) {
        // A tile may reach past the rows and columns to be counted, and there takes any value.
        const int x = min(left + i % PITCH - BORDER, int(p.width) + BORDER - 1);
        const int y = min(top + i / PITCH - BORDER, int(p.end_row) + BORDER - 1);
        const uint column = gn_inside(x, int(p.width), METHOD, int(p.period_x));
        const uint row = gn_inside(y, int(p.height), METHOD, int(p.period_y));
        tile[i] = value_at(column, row, site_at(column, row));
    }
    barrier();
}

void count_cell(uint left, uint top, uint column, uint row)
{
    for (uint k = 0; k < 4; k++) {
        const uint x = left + column + k % 2, y = top + row + k / 2;
        const int at = int((row + k / 2 + BORDER) * PITCH + column + k % 2 + BORDER);
        if (x >= p.width || y >= p.end_row)
            continue;
        if (METHOD == GN_DEMOSAIC_MALVAR)
            count_pixel(malvar(at, x, y), p.unit / GN_MALVAR_GAIN);
        else
            count_pixel(METHOD == GN_DEMOSAIC_MEAN ? neighbour_means(at, x, y) : own_colors(x, y), p.unit);
    }
}

void gn_main()
{
    p = gn_params;
    first_byte = GN_SKEW(mosaic) - p.base_row * p.stride; // Wraps around, and back.
    const uint across = (p.width + TILE_WIDTH - 1) / TILE_WIDTH;
    const uint down = (p.end_row - p.first_row + TILE_HEIGHT - 1) / TILE_HEIGHT;
    gn_counts_begin();
    for (uint t = gn_group; t < across * down; t += gn_groups) {
        const uint left = t % across * TILE_WIDTH, top = p.first_row + t / across * TILE_HEIGHT;
        if (METHOD != GN_DEMOSAIC_NONE)
            load_tile(int(left), int(top));
        for (uint cell = gn_lane; cell < TILE_WIDTH * TILE_HEIGHT / 4; cell += GN_GROUP_SIZE)
            count_cell(left, top, cell % (TILE_WIDTH / 2) * 2, cell / (TILE_WIDTH / 2) * 2);
    }
    atomicAdd(gn_counts[GN_RAW_SATURATED], saturated);
    atomicAdd(gn_counts[GN_RAW_AT_BLACK], at_black);
    GN_COUNTS_MERGE(histogram, 0);
}
