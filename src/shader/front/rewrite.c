#include "shader/front/rewrite.h"

#include <string.h>

#define TEXTURE_COORDINATES "8" // The size of gl_TexCoord, unless the shader gives one.

typedef struct writer {
    gn_translation *t;
    const gn_outline *o;
    gn_spelling spelling;
    int source_version;
    GHashTable *mentioned; // Every interned name in the source.
    uint32_t *literal_of;  // For each token, one more than its index among the literals, or 0.
    GString *text;
    int depth; // Of braces.
} writer;

static bool mentions(const writer *w, const char *name)
{
    return g_hash_table_contains(w->mentioned, gn_intern(&w->t->sources, name));
}

static bool declares(const writer *w, const char *name)
{
    return g_hash_table_contains(w->o->globals, gn_intern(&w->t->sources, name));
}

static bool parse_literal(const gn_token *token, float *value)
{
    char *suffix;
    *value = (float)g_ascii_strtod(token->text, &suffix);
    if (token->kind == GN_TOKEN_FLOAT)
        return !*suffix || g_ascii_strcasecmp(suffix, "f") == 0;
    bool decimal = token->text[0] != '0' || !token->text[1];
    return decimal && !*suffix && *value < 0x1p31f;
}

static gint64 written_at(const gn_token *token)
{
    return (gint64)token->written.file << 32 | token->offset;
}

static void lift_literals(writer *w)
{
    const gn_outline *o = w->o;
    GArray *literals = w->t->literals;
    g_autofree gint64 *keys = g_new(gint64, o->count + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t at = 0; at < o->count; at++) {
        const gn_token *token = &o->tokens[at];
        gn_literal literal = {0,
                              token->written,
                              token->column,
                              token->offset,
                              token->length,
                              token->kind == GN_TOKEN_INTEGER,
                              !token->length};
        keys[at] = token->length ? written_at(token) : -(gint64)at - 1;
        bool wanted = token->kind == GN_TOKEN_FLOAT || (o->marks[at] & GN_MARK_COMPONENT);
        if (!wanted || (o->marks[at] & GN_MARK_PINNED) || !parse_literal(token, &literal.value))
            continue;
        if (!g_hash_table_contains(seen, &keys[at])) {
            g_array_append_val(literals, literal);
            g_hash_table_insert(seen, &keys[at], GUINT_TO_POINTER(literals->len));
        }
        w->literal_of[at] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, &keys[at]));
    }
    for (size_t at = 0; at < o->count; at++) {
        bool number =
            o->tokens[at].kind == GN_TOKEN_FLOAT || o->tokens[at].kind == GN_TOKEN_INTEGER;
        guint lifted = number ? GPOINTER_TO_UINT(g_hash_table_lookup(seen, &keys[at])) : 0;
        if (lifted && (!w->literal_of[at] || (o->marks[at] & GN_MARK_TWINNED)))
            g_array_index(literals, gn_literal, lifted - 1).fixed = true;
    }
}

static void start_line(writer *w, gn_place place)
{
    g_string_append_c(w->text, '\n');
    g_array_append_val(w->t->places, place);
}

static void write_extension(writer *w, const char *name)
{
    g_string_append_printf(w->text, "#extension %s : enable", name);
    start_line(w, (gn_place){0});
}

static void write_channel(writer *w, int channel)
{
    static const char *const kinds[] = {"2D", "Cube", "3D", "2DArray"};
    g_autofree char *name = g_strdup_printf("iChannel%d", channel);
    if (!declares(w, name))
        g_string_append_printf(w->text, "uniform sampler%s %s;",
                               kinds[w->t->channels[channel] % G_N_ELEMENTS(kinds)], name);
}

static void write_shadertoy_inputs(writer *w)
{
    static const char *const inputs[][3] = {
        {"vec3", "iResolution", ""},
        {"float", "iTime", ""},
        {"float", "iTimeDelta", ""},
        {"float", "iFrameRate", ""},
        {"int", "iFrame", ""},
        {"vec4", "iMouse", ""},
        {"vec4", "iDate", ""},
        {"float", "iSampleRate", ""},
        {"float", "iChannelTime", "[4]"},
        {"vec3", "iChannelResolution", "[4]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++)
        if (!declares(w, inputs[i][1]))
            g_string_append_printf(w->text, "uniform %s %s%s;", inputs[i][0], inputs[i][1],
                                   inputs[i][2]);
    for (int i = 0; i < 4; i++)
        write_channel(w, i);
    if (mentions(w, "iGlobalTime") && !declares(w, "iGlobalTime"))
        g_string_append(w->text, "uniform float iGlobalTime;");
}

static void write_prelude(writer *w, const gn_preprocessor *pp)
{
    g_string_append_printf(w->text, "#version %d", w->spelling.version);
    start_line(w, (gn_place){0});
    if (w->spelling.version < 420) {
        write_extension(w, "GL_ARB_shading_language_420pack");
        write_extension(w, "GL_ARB_shading_language_packing");
    }
    for (guint i = 0; i < pp->extensions->len; i++)
        write_extension(w, pp->extensions->pdata[i]);
    g_string_append_printf(w->text, "struct { float row[%d]; } " GN_LITERALS "[%u];",
                           GN_LITERAL_ROW, w->t->literals->len / GN_LITERAL_ROW + 1);
    if (w->t->dialect == GN_SHADER_SHADERTOY || declares(w, "mainImage"))
        if (w->t->dialect != GN_SHADER_VULKAN)
            write_shadertoy_inputs(w);
    if (mentions(w, "gl_FragColor"))
        g_string_append(w->text, "out vec4 " GN_RENAMED "gl_FragColor;");
    if (mentions(w, "gl_FragData"))
        g_string_append(w->text, "out vec4 " GN_RENAMED "gl_FragData[4];");
    if (mentions(w, "gl_TexCoord") && !declares(w, "gl_TexCoord"))
        g_string_append(w->text, "in vec4 " GN_RENAMED "gl_TexCoord[" TEXTURE_COORDINATES "];");
}

// What the newer GLSL calls a word of the first versions, or NULL.
static const char *modern_name(const writer *w, const gn_token *token)
{
    static const char *const names[][2] = {
        {"varying", "in"},
        {"texture2D", "texture"},
        {"texture2DProj", "textureProj"},
        {"texture2DLod", "textureLod"},
        {"texture2DLodEXT", "textureLod"},
        {"texture2DProjLod", "textureProjLod"},
        {"texture2DProjLodEXT", "textureProjLod"},
        {"texture2DGradEXT", "textureGrad"},
        {"texture2DProjGradEXT", "textureProjGrad"},
        {"textureCube", "texture"},
        {"textureCubeLod", "textureLod"},
        {"textureCubeLodEXT", "textureLod"},
        {"textureCubeGradEXT", "textureGrad"},
        {"texture3D", "texture"},
        {"texture3DLod", "textureLod"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (gn_token_is(token, names[i][0]))
            return w->t->dialect == GN_SHADER_VULKAN || declares(w, token->text) ? NULL
                                                                                 : names[i][1];
    return NULL;
}

static bool needs_renaming(const writer *w, const gn_token *token)
{
    if (gn_token_among(token, "main gl_FragColor gl_FragData gl_TexCoord param indexable"))
        return true;
    if (w->source_version >= 310 && w->source_version != 330)
        return false;
    if (gn_token_among(token, "smooth flat centroid noperspective"))
        return w->source_version <= 120 && mentions(w, "gl_FragColor");
    if (gn_token_is(token, "texture"))
        return declares(w, "texture") && mentions(w, "texture2D");
    return gn_token_among(token, "sample buffer patch subroutine precise shared packed filter "
                                 "common active partition resource noise1 noise2 noise3 noise4");
}

// Leaves a number as it is.
static void write_word(writer *w, size_t at, bool constant)
{
    const gn_token *token = &w->o->tokens[at];
    const char *text = token->text;
    g_string_append_c(w->text, ' ');
    if (constant && w->spelling.lifted && (w->o->marks[at] & GN_MARK_NAMES_TWIN))
        g_string_append(w->text, GN_TWIN);
    if (token->kind == GN_TOKEN_NAME && !(w->o->marks[at] & GN_MARK_LAYOUT)) {
        const char *modern = modern_name(w, token);
        text = modern ? modern : text;
        if (needs_renaming(w, token))
            g_string_append(w->text, GN_RENAMED);
    }
    g_string_append(w->text, text);
}

static void write_token(writer *w, size_t at)
{
    bool pinned = w->o->marks[at] & GN_MARK_PINNED;
    uint32_t literal = w->literal_of[at] - 1;
    if (w->literal_of[at])
        g_string_append_printf(w->text, " " GN_LITERALS "[%u].row[%u]", literal / GN_LITERAL_ROW,
                               literal % GN_LITERAL_ROW);
    else if (w->spelling.lifted && !pinned && (w->o->marks[at] & GN_MARK_DEFERRED))
        g_string_append_printf(w->text, " (0, %s)", w->o->tokens[at].text); // Never a constant.
    else
        write_word(w, at, pinned);
    const gn_token *token = &w->o->tokens[at];
    if (at && gn_token_is(token, "[") && gn_token_is(token + 1, "]") &&
        gn_token_is(token - 1, "gl_TexCoord"))
        g_string_append(w->text, TEXTURE_COORDINATES);
}

static void write_twins(writer *w, size_t keyword)
{
    const gn_outline *o = w->o;
    for (size_t at = keyword; at == keyword || !gn_token_is(&o->tokens[at - 1], ";"); at++) {
        if (!(o->marks[at] & GN_MARK_TWINNED))
            continue;
        write_word(w, at, true);
        if ((o->marks[at] & GN_MARK_NAMES_TWIN) && !w->depth)
            g_hash_table_add(w->t->twinned, (void *)o->tokens[at].text);
    }
    w->text->str[w->text->len - 1] = ';';
}

// SPIR-V declares all locals where their function begins, so one that is declared in a loop would
// keep its last value. `float a[2]` becomes `float unset[2], a[2] = unset`.
static size_t write_unset(writer *w, size_t name)
{
    size_t end = gn_outline_skip_sizes(w->o, name + 1);
    g_string_append_printf(w->text, " " GN_UNSET "%zu", name);
    for (size_t at = name + 1; at < end; at++)
        write_token(w, at);
    g_string_append_c(w->text, ',');
    for (size_t at = name; at < end; at++)
        write_token(w, at);
    g_string_append_printf(w->text, " = " GN_UNSET "%zu", name);
    return end;
}

static void write_tokens(writer *w)
{
    const gn_outline *o = w->o;
    gn_place last = {0};
    for (size_t at = 0; at < o->count;) {
        gn_place place = o->tokens[at].place;
        if (place.line != last.line || place.file != last.file)
            start_line(w, last = place);
        w->depth += gn_token_is(&o->tokens[at], "{") - gn_token_is(&o->tokens[at], "}");
        if (w->spelling.lifted && (o->marks[at] & GN_MARK_TWINNED) &&
            gn_token_is(&o->tokens[at], "const") && (o->marks[at] & GN_MARK_DROPPED))
            write_twins(w, at);
        bool droppable = w->spelling.lifted || (o->marks[at] & GN_MARK_LAYOUT);
        if (o->marks[at] & GN_MARK_UNSET)
            at = write_unset(w, at);
        else if ((o->marks[at] & GN_MARK_DROPPED) && droppable)
            at++;
        else
            write_token(w, at++);
    }
    start_line(w, last);
    g_string_append(w->text, "void main() {}\n");
}

char *gn_rewrite(gn_translation *t, const gn_preprocessor *pp, const gn_outline *outline,
                 gn_spelling spelling)
{
    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    for (size_t at = 0; at < outline->count; at++)
        if (outline->tokens[at].kind == GN_TOKEN_NAME)
            g_hash_table_add(mentioned, (void *)outline->tokens[at].text);
    g_autofree uint32_t *literal_of = g_new0(uint32_t, outline->count + 1);
    writer w = {t, outline, spelling, pp->version, mentioned, literal_of, g_string_new(NULL)};
    g_array_set_size(t->literals, 0);
    g_array_set_size(t->places, 2); // Lines count from 1.
    if (spelling.lifted)
        lift_literals(&w);
    write_prelude(&w, pp);
    write_tokens(&w);
    return g_string_free(w.text, false);
}
