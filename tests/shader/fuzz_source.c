// Our own part of the front end: tokens, directives, macros, the outline and the rewriting.
#include "fuzz/fuzzer.h"

#include "shader/front/rewrite.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    gn_translation t;
    gn_translation_init(&t);
    g_auto(gn_preprocessor) pp;
    gn_preprocessor_init(&pp, &t.sources, NULL);
    g_auto(gn_outline) outline = {0};
    if (gn_preprocess(&pp, gn_sources_add(&t.sources, "fuzz", text ? text : "")) &&
        gn_outline_read(&outline, &t.sources, pp.output, NULL))
        g_free(gn_rewrite(&t, &pp, &outline, (gn_spelling){330, true}));
    gn_translation_clear(&t);
    return 0;
}
