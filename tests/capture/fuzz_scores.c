#include "capture/media/scoring/select.h"
#include "capture/stages/extract/csv.h"
#include "fuzz/fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    gn_error err = {0};
    g_autoptr(GArray) scores = gn_scores_parse(text, "scores.csv", &err);
    g_assert(scores || g_str_has_prefix(err.message, "scores.csv"));
    for (int mode = GN_SELECT_CHUNK; scores && mode <= GN_SELECT_MOTION; mode++) {
        const gn_selection selection = {mode, GN_BAD_KEEP, .chunk_size = 3, .target_count = 2};
        g_autoptr(GArray) picks = gn_select(&selection, (gn_score *)scores->data, scores->len);
        g_assert(picks->len <= scores->len);
    }
    return 0;
}
