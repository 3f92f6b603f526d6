// Reading a Shadertoy export, without compiling it.
#include "fuzz/fuzzer.h"

#include "shader/toy/export.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    gn_export export = {0};
    if (text && gn_is_export(text) &&
        gn_export_read(&export, &(gn_shader_params){.source = text}, NULL))
        g_free(gn_export_with_code(&export, gn_pass_code(&export.passes[export.shown])));
    gn_export_clear(&export);
    return 0;
}
