#include "shader/front/foreign.h"

#include <string.h>

// A word that gives a language away, and the words of which one must follow it, if any.
static const struct {
    const char *words, *next, *kind;
} signs[] = {
    {"pragma", "stage", "a libretro slang shader"},
    {"shader_type", "canvas_item spatial particles sky fog", "a Godot shader"},
    {"isf_FragNormCoord IMG_THIS_PIXEL IMG_NORM_PIXEL IMG_PIXEL", NULL, "an ISF shader"},
    {"CGPROGRAM HLSLPROGRAM", NULL, "a Unity shader"},
    {"SV_Target SV_TARGET SV_Target0 SV_Position SV_POSITION SV_DispatchThreadID", NULL,
     "an HLSL or Slang shader"},
    {"metal_stdlib", NULL, "a Metal shader"},
    {"@", "fragment compute vertex", "a WGSL shader"},
    {"local_size_x local_size_x_id gl_GlobalInvocationID", NULL, "a compute shader"},
    {"EmitVertex", "(", "a geometry shader"},
    {"gl_Position", "=", "a vertex shader"},
};

static bool has_isf_header(const char *text)
{
    return g_regex_match_simple("\\A\\s*/\\*\\s*\\{\\s*\"[A-Z]+\"\\s*:", text, G_REGEX_RAW, 0);
}

const char *gn_foreign_kind(gn_sources *sources)
{
    const char *text = gn_sources_file(sources, 0)->text;
    if (has_isf_header(text))
        return "an ISF shader";
    g_autoptr(GArray) tokens = gn_tokenise(sources, 0, text, NULL);
    for (size_t i = 0; tokens && i < G_N_ELEMENTS(signs); i++)
        for (const gn_token *at = gn_token_at(tokens, 0); at->kind != GN_TOKEN_END; at++)
            if (gn_token_among(at, signs[i].words) &&
                (!signs[i].next || gn_token_among(at + 1, signs[i].next)))
                return signs[i].kind;
    return NULL;
}
