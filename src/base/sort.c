#include "base/sort.h"

#include <string.h>

static unsigned digit_of(float key, int shift)
{
    uint32_t bits;
    memcpy(&bits, &key, sizeof bits);
    return (bits >> 31 ? ~bits : bits | 1u << 31) >> shift & 255;
}

void gn_sort(gn_ranked *items, size_t count, gn_ranked *spare)
{
    for (int shift = 0; shift < 32; shift += 8) {
        const gn_ranked *from = shift % 16 ? spare : items;
        gn_ranked *to = shift % 16 ? items : spare;
        uint32_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[digit_of(from[i].key, shift) + 1]++;
        for (int digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[digit_of(from[i].key, shift)]++] = from[i];
    }
}

// Hoare's selection.
float gn_quantile(float *values, size_t count, double share)
{
    if (!count)
        return 0;
    const ptrdiff_t wanted = (ptrdiff_t)((double)(count - 1) * share + 0.5);
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const float pivot = values[wanted];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                const float swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < wanted ? i : low;
        high = wanted < i ? j : high;
    }
    return values[wanted];
}
