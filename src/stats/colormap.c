#include <pthread.h>

#include "stats/colormap_data.h"
#include "stats/stats.h"

static gn_palette palettes[GN_COLORMAP_COUNT];

static gn_rgba color_at(const char *hex, int index)
{
    uint8_t rgb[3];
    for (size_t i = 0; i < 3; i++) {
        const char *digits = hex + 6 * (size_t)index + 2 * i;
        rgb[i] = (uint8_t)(g_ascii_xdigit_value(digits[0]) * 16 + g_ascii_xdigit_value(digits[1]));
    }
    return (gn_rgba){rgb[0], rgb[1], rgb[2], 255};
}

// Straight lines between evenly spaced colours.
static gn_rgba between_stops(const char *hex, int index)
{
    const int spans = (int)strlen(hex) / 6 - 1, span = MIN(index * spans / 255, spans - 1);
    const int along = index * spans - span * 255;
    const gn_rgba a = color_at(hex, span), b = color_at(hex, span + 1);
#define MIX(channel) (uint8_t)((a.channel * (255 - along) + b.channel * along + 127) / 255)
    return (gn_rgba){MIX(red), MIX(green), MIX(blue), 255};
#undef MIX
}

static uint8_t code_value(double intensity)
{
    return (uint8_t)(255 * CLAMP(intensity, 0, 1) + 0.5);
}

// Hot and hsv are straight lines through MATLAB's tables of 64 colours.
static double place_among_64(int index)
{
    return index * 63 / 255.0;
}

static gn_rgba hot(int index)
{
    const double at = place_among_64(index);
    return (gn_rgba){code_value((at + 1) / 24), code_value((at - 23) / 24),
                     code_value((at - 47) / 16), 255};
}

// A channel that peaks `peak` sixths of the way round the hues.
static uint8_t hue_channel(int index, double peak)
{
    const double at = place_among_64(index), before = floor(at);
    double ends[2];
    for (int i = 0; i < 2; i++) {
        const double away = fabs(remainder((before + i) * 6 / 64 - peak, 6));
        ends[i] = CLAMP(2 - away, 0, 1);
    }
    return code_value(ends[0] + (at - before) * (ends[1] - ends[0]));
}

static gn_rgba color_of(gn_colormap colormap, int i)
{
    // From ColorBrewer, by Cynthia Brewer; Apache-2.0, see NOTICE.
    static const char red_blue[] =
        "67001fb2182bd6604df4a582fddbc7f7f7f7d1e5f092c5de4393c32166ac053061";
    switch (colormap) {
    case GN_COLORMAP_VIRIDIS: return color_at(viridis, i);
    case GN_COLORMAP_PLASMA: return color_at(plasma, i);
    case GN_COLORMAP_INFERNO: return color_at(inferno, i);
    case GN_COLORMAP_MAGMA: return color_at(magma, i);
    case GN_COLORMAP_CIVIDIS: return color_at(cividis, i);
    case GN_COLORMAP_TURBO: return color_at(turbo, i);
    case GN_COLORMAP_TWILIGHT: return color_at(twilight, i);
    case GN_COLORMAP_TWILIGHT_SHIFTED: return color_at(twilight_shifted, i);
    case GN_COLORMAP_HOT: return hot(i);
    case GN_COLORMAP_HSV:
        return (gn_rgba){hue_channel(i, 0), hue_channel(i, 2), hue_channel(i, 4), 255};
    case GN_COLORMAP_MAGENTA: return between_stops("000000ff00ff", i);
    case GN_COLORMAP_RDBU: return between_stops(red_blue, i);
    case GN_COLORMAP_RDBU_R: return between_stops(red_blue, 255 - i);
    case GN_COLORMAP_SEISMIC: return between_stops("00004c0000ffffffffff0000800000", i);
    default: return between_stops("000000ffffff", i);
    }
}

static int squared_distance(gn_rgba a, gn_rgba b)
{
    const int red = a.red - b.red, green = a.green - b.green, blue = a.blue - b.blue;
    return red * red + green * green + blue * blue;
}

// The first of a few plain colours that nothing in the palette could be mistaken for.
static gn_rgba distinct_color(const gn_rgba colors[256])
{
    static const char candidates[] = "ff00ff00ff00808080";
    enum { COUNT = sizeof candidates / 6, DISTINCT = 150 * 150 };
    for (int c = 0; c < COUNT - 1; c++) {
        const gn_rgba candidate = color_at(candidates, c);
        int nearest = INT_MAX;
        for (int i = 0; i < 256; i++)
            nearest = MIN(nearest, squared_distance(candidate, colors[i]));
        if (nearest >= DISTINCT)
            return candidate;
    }
    return color_at(candidates, COUNT - 1);
}

static void build_palettes(void)
{
    for (gn_colormap colormap = 0; colormap < GN_COLORMAP_COUNT; colormap++) {
        gn_palette *palette = &palettes[colormap];
        for (int i = 0; i < 256; i++)
            palette->colors[i] = color_of(colormap, i);
        palette->nonfinite = distinct_color(palette->colors);
    }
}

const gn_palette *gn_colormap_palette(gn_colormap colormap)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_palettes);
    return (unsigned)colormap < GN_COLORMAP_COUNT ? &palettes[colormap] : NULL;
}
