// COLMAP's sequential matcher never joins two videos, unless one ends where the next begins. Its
// vocabulary tree would, but has to be downloaded. So each input's frames are tried against the
// others': all of them where that is affordable, and otherwise evenly spaced ones.
#include <math.h>

#include "base/file.h"
#include "capture/stages/reconstruct/reconstruct.h"

// Pairs of frames. The sequential matcher tries about ten a frame.
enum { LEAST_BUDGET = 2000, BUDGET_PER_FRAME = 20 };

typedef struct frame {
    char *input;       // Its name, up to the number.
    GPtrArray *images; // Borrowed names.
    unsigned rank;     // Among its input's frames.
} frame;

static void clear_frame(void *f)
{
    g_free(((frame *)f)->input);
    g_ptr_array_unref(((frame *)f)->images);
}

static char *input_of(const char *file)
{
    const char *end = strrchr(file, '.');
    end = end ? end : file + strlen(file);
    while (end > file && g_ascii_isdigit(end[-1]))
        end--;
    return g_strndup(file, end - file);
}

static int by_frame(const void *a, const void *b)
{
    return gn_natural_compare(gn_frame_of_image(*(char *const *)a),
                              gn_frame_of_image(*(char *const *)b));
}

// Also counts the pairs of frames from different inputs.
static GArray *group_frames(const GPtrArray *names, double *pairs)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)names, NULL, NULL);
    g_ptr_array_sort(sorted, by_frame);
    GArray *frames = g_array_new(false, false, sizeof(frame));
    g_array_set_clear_func(frames, clear_frame);
    for (unsigned i = 0; i < sorted->len; i++) {
        if (!i || by_frame(&sorted->pdata[i], &sorted->pdata[i - 1]) != 0) {
            frame f = {input_of(gn_frame_of_image(sorted->pdata[i])), g_ptr_array_new()};
            const frame *last = i ? &g_array_index(frames, frame, frames->len - 1) : NULL;
            f.rank = last && g_str_equal(last->input, f.input) ? last->rank + 1 : 0;
            *pairs += frames->len - f.rank;
            g_array_append_val(frames, f);
        }
        g_ptr_array_add(g_array_index(frames, frame, frames->len - 1).images, sorted->pdata[i]);
    }
    return frames;
}

static void add_pairs(GString *list, const frame *a, const frame *b)
{
    for (unsigned i = 0; i < a->images->len; i++)
        for (unsigned k = 0; k < b->images->len; k++)
            g_string_append_printf(list, "%s %s\n", (char *)a->images->pdata[i],
                                   (char *)b->images->pdata[k]);
}

GString *gn_cross_pairs(const GPtrArray *names)
{
    double pairs = 0;
    g_autoptr(GArray) frames = group_frames(names, &pairs);
    const unsigned step =
        (unsigned)ceil(sqrt(pairs / MAX(LEAST_BUDGET, BUDGET_PER_FRAME * frames->len)));
    const frame *all = (const frame *)frames->data;
    GString *list = g_string_new(NULL);
    for (unsigned i = 0; step && i < frames->len; i += step)
        for (unsigned k = 0; k < i - all[i].rank; k += step)
            add_pairs(list, &all[k], &all[i]);
    return list;
}
