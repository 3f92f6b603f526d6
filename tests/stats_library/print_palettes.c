// Prints the colormaps' names, and then each palette as a line of hex, for test_library.py.
#include <gnomon/stats.h>
#include <stdio.h>

int main(void)
{
    puts(GN_COLORMAP_NAMES);
    for (gn_colormap colormap = 0; gn_colormap_palette(colormap); colormap++) {
        const uint8_t *bytes = (const uint8_t *)gn_colormap_palette(colormap);
        for (size_t i = 0; i < sizeof(gn_palette); i++)
            printf("%02x", bytes[i]);
        putchar('\n');
    }
    return 0;
}
