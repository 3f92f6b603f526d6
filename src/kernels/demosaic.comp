// Adds a mosaic's pixels to a raw histogram. Each workgroup takes tiles in turn: it normalises one
// with its border into shared memory, and demosaics it from there, a 2x2 cell to a lane.
#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_GOOGLE_include_directive : require
#include "kernels/demosaic.h"
#define GN_PARAMS gn_mosaic_params
#include "device/kernel.glsl"

#define GN_COUNTS GN_RAW_WORDS
#include "kernels/counts.glsl"

GN_BINDING(0, readonly, uint, mosaic);
GN_BINDING(1, , uint, histogram);
GN_BINDING(2, readonly, uvec4, sites);

// The variant is the method, plus these.
const uint METHOD = gn_variant & 3u;
const bool IS_FLOAT = (gn_variant & 4u) != 0;
const bool PERIOD_IS_2 = (gn_variant & 8u) != 0;

const int TILE_WIDTH = 64, TILE_HEIGHT = 32, BORDER = 2;
const int PAIRS = TILE_WIDTH / 2 + BORDER, ROWS = TILE_HEIGHT + 2 * BORDER;
shared vec2 tile[ROWS * PAIRS];

// A lane's cell with its border, in registers.
const int WINDOW = 2 + 2 * BORDER;
float window[WINDOW][WINDOW];

gn_mosaic_params p;
uint first_byte;
uint saturated = 0, at_black = 0;

gn_site site_at(uint column, uint row)
{
    if (!PERIOD_IS_2 && p.period_x == 0)
        return gn_site(0.0, 1.0, 1.0, 0);
    const uint at = PERIOD_IS_2 ? row % 2 * 2 + column % 2
                                : row % p.period_y * p.period_x + column % p.period_x;
    const uvec4 bits = GN_ARRAY(sites)[GN_SKEW(sites) / 16 + at];
    const vec3 levels = uintBitsToFloat(bits.xyz);
    return gn_site(levels.x, levels.y, levels.z, bits.w);
}

float value_at(uint column, uint row)
{
    const gn_site site = site_at(column, row);
    const uint byte = first_byte + row * p.stride + column * (IS_FLOAT ? 4 : 2);
    const uint word = GN_ARRAY(mosaic)[byte / 4];
    const bool is_nan = (word & 0x7fffffffu) > 0x7f800000u; // A GPU need not compare those.
    const float stored = !IS_FLOAT ? float(word >> byte % 4 * 8 & 0xffffu)
                         : is_nan  ? site.black
                                   : uintBitsToFloat(word);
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
    vec4 colors;
    [[unroll]] for (uint c = 0; c < 4; c++)
        colors[c] = value_at(x * p.samples + min(c, p.colors - 1), y);
    return colors;
}

bvec4 color_mask(uint x, uint y)
{
    return equal(uvec4(site_at(x, y).color), min(uvec4(0, 1, 2, 3), p.colors - 1));
}

// Pixel x, y is at i, j in the window.
vec4 neighbour_means(int i, int j, uint x, uint y)
{
    vec4 sums = vec4(0), counts = vec4(0);
    [[unroll]] for (int k = 0; k < 9; k++) {
        const int dx = k / 3 - 1, dy = k % 3 - 1;
        const vec4 mask = vec4(color_mask(x + p.period_x + dx, y + p.period_y + dy));
        sums += mask * window[j + dy][i + dx];
        counts += mask;
    }
    return mix(sums / counts, vec4(window[j][i]), color_mask(x, y));
}

vec4 malvar(int i, int j, uint x, uint y)
{
#define ACROSS(row, distance) (window[row][i - distance] + window[row][i + distance])
#define DOWN(distance)        (window[j - distance][i] + window[j + distance][i])
    const gn_cross n = gn_cross(window[j][i], ACROSS(j, 1), DOWN(1), ACROSS(j, 2), DOWN(2),
                                ACROSS(j - 1, 1) + ACROSS(j + 1, 1));
    const bool red_row = y % 2 == p.red_y;
    const float own = GN_MALVAR_GAIN * n.centre;
    // The colour that this row has, green, and the other.
    const vec3 colors = (x % 2 == p.red_x) == red_row
                            ? vec3(own, gn_malvar_green(n), gn_malvar_opposite(n))
                            : vec3(gn_malvar_at_green(n, n.across1, n.across2, n.down2), own,
                                   gn_malvar_at_green(n, n.down1, n.down2, n.across2));
    return (red_row ? colors.rgb : colors.bgr).rgbb;
}

// A tile may reach past what is to be counted, and there takes any value.
uint clamp_inside(int at, uint end, uint size, uint period)
{
    return gn_inside(min(at, int(end) + BORDER - 1), int(size), METHOD, int(period));
}

void load_tile(int left, int top)
{
    barrier();
    [[unroll]] for (int first = 0; first < ROWS * PAIRS; first += int(GN_GROUP_SIZE)) {
        const int i = min(first + int(gn_lane), ROWS * PAIRS - 1);
        const int x = left + i % PAIRS * 2 - BORDER;
        const uint row = clamp_inside(top + i / PAIRS - BORDER, p.end_row, p.height, p.period_y);
        const vec2 pair = vec2(value_at(clamp_inside(x, p.width, p.width, p.period_x), row),
                               value_at(clamp_inside(x + 1, p.width, p.width, p.period_x), row));
        if (first + gn_lane < ROWS * PAIRS)
            tile[i] = pair;
    }
    barrier();
}

void count_cell(uint left, uint top, uint pair, uint row)
{
    [[unroll]] for (int k = 0; k < WINDOW * WINDOW && METHOD != GN_DEMOSAIC_NONE; k += 2) {
        const vec2 values = tile[(row + k / WINDOW) * PAIRS + pair + k % WINDOW / 2];
        window[k / WINDOW][k % WINDOW] = values.x;
        window[k / WINDOW][k % WINDOW + 1] = values.y;
    }
    [[unroll]] for (int k = 0; k < 4; k++) {
        const uint x = left + 2 * pair + k % 2, y = top + row + k / 2;
        const int i = BORDER + k % 2, j = BORDER + k / 2;
        if (x < p.width && y < p.end_row)
            count_pixel(METHOD == GN_DEMOSAIC_MALVAR ? malvar(i, j, x, y)
                        : METHOD == GN_DEMOSAIC_MEAN ? neighbour_means(i, j, x, y)
                                                     : own_colors(x, y),
                        METHOD == GN_DEMOSAIC_MALVAR ? p.unit / GN_MALVAR_GAIN : p.unit);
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
            count_cell(left, top, cell % (TILE_WIDTH / 2), cell / (TILE_WIDTH / 2) * 2);
    }
    atomicAdd(gn_counts[GN_RAW_SATURATED], saturated);
    atomicAdd(gn_counts[GN_RAW_AT_BLACK], at_black);
    GN_COUNTS_MERGE(histogram, 0);
}
