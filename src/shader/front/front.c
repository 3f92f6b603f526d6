#include "shader/front/front.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <string.h>

#include "base/file.h"
#include "base/parallel.h"
#include "shader/front/foreign.h"
#include "shader/front/rewrite.h"

static bool add_file(gn_translation *t, const char *path, gn_error *err)
{
    g_autofree char *text = gn_file_read_text(path, GN_MAX_SOURCE_BYTES, err);
    if (text)
        gn_sources_add(&t->sources, path, text);
    return text != NULL;
}

static bool add_folders(gn_preprocessor *pp, const gn_shader_params *params)
{
    g_autofree char *own = params->path ? g_path_get_dirname(params->path) : NULL;
    if (own && g_file_test(own, G_FILE_TEST_IS_DIR) && !gn_preprocessor_add_folder(pp, own))
        return false;
    for (const char *const *folder = params->include_folders; folder && *folder; folder++)
        if (!gn_preprocessor_add_folder(pp, *folder))
            return false;
    return true;
}

// Whether the shader's own file or its common source holds a text, even in a comment.
static bool mentions(const gn_sources *sources, const char *text)
{
    for (uint32_t file = 0; file < sources->files->len; file++)
        if (strstr(gn_sources_file(sources, file)->text, text))
            return true;
    return false;
}

static void predefine(gn_preprocessor *pp, gn_shader_dialect dialect)
{
    bool shadertoy = dialect == GN_SHADER_SHADERTOY || mentions(pp->sources, "mainImage");
    gn_preprocessor_define(pp, "GL_ES", 1);
    gn_preprocessor_define(pp, "GL_FRAGMENT_PRECISION_HIGH", 1);
    gn_preprocessor_define(pp, "GL_OES_standard_derivatives", 1);
    gn_preprocessor_define(pp, "__VERSION__", shadertoy ? 300 : 100);
    if (shadertoy)
        gn_preprocessor_define(pp, "HW_PERFORMANCE", 1);
    if (dialect ? dialect == GN_SHADER_VULKAN : mentions(pp->sources, "push_constant"))
        gn_preprocessor_define(pp, "VULKAN", 100);
}

static bool define_all(gn_preprocessor *pp, const char *const *defines)
{
    for (; defines && *defines; defines++) {
        g_auto(GStrv) sides = g_strsplit(*defines, "=", 2);
        if (!g_regex_match_simple("\\A[A-Za-z_]\\w*(\\([\\w, ]*\\))?(=[^\\r\\n]*)?\\z", *defines,
                                  G_REGEX_RAW, 0))
            return gn_fail(pp->err, GN_ERROR_ARGUMENT,
                           GN_OPT("define") " takes NAME or NAME=TEXT, not '%s'", *defines);
        g_autofree char *text =
            g_strdup_printf("#define %s %s", sides[0], sides[1] ? sides[1] : "1");
        if (!gn_preprocess(pp, gn_sources_add(pp->sources, *defines, text)))
            return false;
    }
    return true;
}

// The name in the last `void NAME(`, or NULL.
static const gn_token *find_function(const GArray *tokens, const char *name)
{
    for (size_t at = MAX(tokens->len, 1) - 1; at-- > 1;) {
        const gn_token *token = gn_token_at(tokens, at);
        if (gn_token_is(token, name) && gn_token_is(token - 1, "void") &&
            gn_token_is(token + 1, "("))
            return token;
    }
    return NULL;
}

// Appends code of ours that calls `callee`, and is blamed on its line. The user's macros are left
// out of it, as Shadertoy leaves them out, unless there is no callee but a macro.
static bool append_code(gn_preprocessor *pp, const char *text, const gn_token *callee)
{
    const gn_place place = callee ? callee->place : (gn_place){0, 1};
    const guint start = pp->output->len;
    g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
    GHashTable *macros = pp->macros;
    pp->macros = callee ? none : macros;
    const bool ok = gn_preprocess(pp, gn_sources_add(pp->sources, "the entry point", text));
    pp->macros = macros;
    for (guint at = start; at < pp->output->len; at++)
        gn_token_at(pp->output, at)->place = place;
    return ok;
}

static bool append_entry(gn_translation *t, gn_preprocessor *pp)
{
    const gn_token *main = find_function(pp->output, "main");
    const gn_token *image = find_function(pp->output, "mainImage");
    bool image_macro = g_hash_table_contains(pp->macros, gn_intern(&t->sources, "mainImage"));
    if (main)
        return append_code(pp, "void " GN_PIXEL "() { main(); }", main);
    if (!t->dialect && !pp->version)
        t->dialect = GN_SHADER_SHADERTOY; // A file of functions may use iTime too.
    if (!image && !image_macro)
        return true;
    t->dialect = t->dialect ? t->dialect : GN_SHADER_SHADERTOY;
    return append_code(pp,
                       "out vec4 " GN_RENAMED "fragColor; void " GN_PIXEL "() {"
                       "mainImage(" GN_RENAMED "fragColor, gl_FragCoord.xy); }",
                       image);
}

static bool append_cube_entry(gn_preprocessor *pp)
{
    return append_code(pp,
                       "uniform mat3 " GN_FACE "; uniform vec3 " GN_EYE ";"
                       "out vec4 " GN_RENAMED "fragColor; void " GN_PIXEL "() {"
                       "mainCubemap(" GN_RENAMED "fragColor, gl_FragCoord.xy, " GN_EYE ","
                       "normalize(" GN_FACE " * gl_FragCoord.xyw)); }",
                       find_function(pp->output, "mainCubemap"));
}

static bool append_expression(gn_preprocessor *pp, const char *expression)
{
    g_autofree char *text = g_strdup_printf("void " GN_EXPRESSION "() { %s\n; }", expression);
    return gn_preprocess(pp, gn_sources_add(pp->sources, "the call", text));
}

static bool preprocess_all(gn_translation *t, gn_preprocessor *pp, const gn_shader_params *params,
                           const gn_pass_source *pass, gn_error *err)
{
    gn_sources_add(&t->sources, params->path ? params->path : "shader", params->source);
    if (pass && pass->common)
        gn_sources_add(&t->sources, pass->common_name, pass->common);
    if (params->common && !add_file(t, params->common, err))
        return false;
    const bool has_common = t->sources.files->len > 1;
    predefine(pp, params->dialect);
    return define_all(pp, params->defines) && add_folders(pp, params) &&
           (!has_common || gn_preprocess(pp, 1)) && gn_preprocess(pp, 0) &&
           (pass && pass->cube ? append_cube_entry(pp) : append_entry(t, pp)) &&
           (!params->expression || append_expression(pp, params->expression));
}

static gn_shader_dialect detect_dialect(const gn_preprocessor *pp, const gn_outline *o)
{
    bool vulkan = o->vulkan_layout || (pp->version >= 450 && o->located_input && !o->loose_uniform);
    return vulkan ? GN_SHADER_VULKAN : GN_SHADER_OPENGL;
}

static void read_precisions(gn_translation *t, const gn_outline *o)
{
    t->precision = GN_PRECISION_HIGH;
    for (const gn_token *at = o->tokens; at + 2 < o->tokens + o->count; at++) {
        if (at->kind != GN_TOKEN_NAME || !gn_token_among(at, "lowp mediump highp"))
            continue;
        const gn_precision precision =
            gn_token_is(at, "highp") ? GN_PRECISION_HIGH : GN_PRECISION_MEDIUM;
        if (at[2].kind == GN_TOKEN_NAME)
            g_hash_table_insert(t->precisions, (void *)at[2].text, GUINT_TO_POINTER(precision));
        else if (gn_token_is(at + 1, "float") && gn_token_is(at + 2, ";"))
            t->precision = precision;
    }
}

static void remove_all(char *text, const char *unwanted)
{
    size_t length = strlen(unwanted);
    for (char *at = text; (at = strstr(at, unwanted));)
        memmove(at, at + length, strlen(at + length) + 1);
}

gn_place gn_declaration(gn_translation *t, const char *name)
{
    const gn_place *place = g_hash_table_lookup(t->declarations, gn_intern(&t->sources, name));
    return place ? *place : (gn_place){0};
}

// Linking has no lines to give, but names the function at fault on the log's next line.
static char *blamed_function(const char *rest)
{
    rest += strspn(rest, " \n");
    char *name = g_strndup(rest, strcspn(rest, "(\n"));
    remove_all(name, GN_RENAMED);
    return name;
}

// The place that a log means by "0:12". `*rest`, if wanted, is what follows that.
static gn_place logged_place(const gn_translation *t, const char *text, char **rest)
{
    guint64 number = g_ascii_strtoull(text + strlen("0:"), rest, 10);
    return g_array_index(t->places, gn_place, MIN(number, t->places->len - 1));
}

// Reports the first error of a log such as "ERROR: 0:12: 'x' : undeclared identifier".
static bool explain(gn_translation *t, const char *log, gn_error *err)
{
    const char *start = strstr(log, "ERROR: ");
    start = start ? start + strlen("ERROR: ") : log;
    size_t length = strcspn(start, "\n");
    g_autofree char *line = g_strndup(start, MIN(length, 600));
    g_autofree char *function = NULL;
    remove_all(line, GN_RENAMED);
    remove_all(line, "Linking fragment stage: ");
    char *message = line;
    gn_place place = {0};
    if (g_str_has_prefix(line, "0:")) {
        place = logged_place(t, line, &message);
        message += strspn(message, ": ");
        remove_all(message, "'' : ");
    } else {
        place = gn_declaration(t, function = blamed_function(start + length));
    }
    if (strstr(message, "Recursion"))
        return gn_fail_at(err, GN_ERROR_FORMAT, &t->sources, place,
                          "recursion through '%s', which GLSL does not allow", function);
    return gn_fail_at(err, GN_ERROR_FORMAT, &t->sources, place, "%s%s%s", g_strstrip(message),
                      place.line && function ? " " : "", place.line && function ? function : "");
}

// The mangled name that follows `label` in a line of the syntax tree, to g_free(), or NULL.
static char *name_after(const char *line, const char *label)
{
    const char *at = strstr(line, label);
    return at ? g_strndup(at + strlen(label), strcspn(at + strlen(label), " ")) : NULL;
}

// glslang misses a body only in what main() calls, which here is nothing, and then crashes in
// making SPIR-V. Its printed syntax tree says which overload each call means.
static bool check_calls(gn_translation *t, const char *tree, gn_error *err)
{
    g_auto(GStrv) lines = g_strsplit_set(tree, "\n", 0);
    g_autoptr(GHashTable) defined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **line = lines; *line; line++) {
        char *name = name_after(*line, "Function Definition: ");
        if (name)
            g_hash_table_add(defined, name);
    }
    for (char **line = lines; *line; line++) {
        g_autofree char *callee = name_after(*line, "Function Call: ");
        if (!callee || g_hash_table_contains(defined, callee))
            continue;
        g_autofree char *name = blamed_function(callee);
        return gn_fail_at(err, GN_ERROR_FORMAT, &t->sources, logged_place(t, *line, NULL),
                          "'%s' is declared, but never defined with these parameters", name);
    }
    return true;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(glslang_shader_t, glslang_shader_delete)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(glslang_program_t, glslang_program_delete)

static void start_glslang(void)
{
    glslang_initialize_process();
}

static bool run_glslang(gn_translation *t, const char *text, int version, bool lone_prototype,
                        gn_error *err)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_glslang);
    bool vulkan = t->dialect == GN_SHADER_VULKAN;
    glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_FRAGMENT,
        .client = vulkan ? GLSLANG_CLIENT_VULKAN : GLSLANG_CLIENT_OPENGL,
        .client_version = vulkan ? GLSLANG_TARGET_VULKAN_1_0 : GLSLANG_TARGET_OPENGL_450,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_0,
        .code = text,
        .default_version = 450,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_KEEP_UNCALLED_BIT |
                    GLSLANG_MSG_SUPPRESS_WARNINGS_BIT | (vulkan ? GLSLANG_MSG_VULKAN_RULES_BIT : 0),
        .resource = glslang_default_resource(),
    };
    if (version < 330) { // Which OpenGL's rules for SPIR-V do not allow.
        input.client = GLSLANG_CLIENT_NONE;
        input.messages &= ~GLSLANG_MSG_SPV_RULES_BIT;
    }
    if (lone_prototype)
        input.messages |= GLSLANG_MSG_AST_BIT;
    g_autoptr(glslang_shader_t) shader = glslang_shader_create(&input);
    glslang_shader_set_options(shader, GLSLANG_SHADER_AUTO_MAP_BINDINGS |
                                           GLSLANG_SHADER_AUTO_MAP_LOCATIONS);
    if (!glslang_shader_preprocess(shader, &input) || !glslang_shader_parse(shader, &input))
        return explain(t, glslang_shader_get_info_log(shader), err);
    if (lone_prototype && !check_calls(t, glslang_shader_get_info_debug_log(shader), err))
        return false;
    g_autoptr(glslang_program_t) program = glslang_program_create();
    glslang_program_add_shader(program, shader);
    if (!glslang_program_link(program, input.messages))
        return explain(t, glslang_program_get_info_log(program), err);
    glslang_spv_options_t options = {.generate_debug_info = true, .disable_optimizer = true};
    glslang_program_SPIRV_generate_with_options(program, input.stage, &options);
    t->word_count = glslang_program_SPIRV_get_size(program);
    t->words = g_new(uint32_t, t->word_count);
    glslang_program_SPIRV_get(program, t->words);
    return true;
}

void gn_translation_init(gn_translation *t)
{
    *t = (gn_translation){
        .literals = g_array_new(false, false, sizeof(gn_literal)),
        .places = g_array_new(false, true, sizeof(gn_place)),
        .precisions = g_hash_table_new(NULL, NULL),
        .twinned = g_hash_table_new(NULL, NULL),
    };
    gn_sources_init(&t->sources);
}

// Whether a shader names a function that GLSL 1.30 lacks, so that trying it would be in vain.
static bool needs_330(const gn_outline *o)
{
    for (const gn_token *at = o->tokens; at < o->tokens + o->count; at++)
        if (at->kind == GN_TOKEN_NAME &&
            gn_token_among(at, "inverse determinant floatBitsToInt floatBitsToUint intBitsToFloat "
                               "uintBitsToFloat"))
            return true;
    return false;
}

// An index into `spellings`.
static size_t first_spelling(const gn_translation *t, const gn_preprocessor *pp,
                             const gn_outline *o)
{
    if (pp->version > 330 || t->dialect == GN_SHADER_VULKAN)
        return 2;
    return t->dialect != GN_SHADER_SHADERTOY || needs_330(o);
}

static bool translate(gn_translation *t, const gn_shader_params *params, const gn_pass_source *pass,
                      gn_error *err)
{
    t->dialect = params->dialect;
    memcpy(t->channels, params->channels, sizeof t->channels);
    g_auto(gn_preprocessor) pp;
    gn_preprocessor_init(&pp, &t->sources, err);
    g_auto(gn_outline) outline = {0};
    if (!preprocess_all(t, &pp, params, pass, err) ||
        !gn_outline_read(&outline, &t->sources, pp.output, err))
        return false;
    t->declarations = g_hash_table_ref(outline.globals);
    t->dialect = t->dialect ? t->dialect : detect_dialect(&pp, &outline);
    read_precisions(t, &outline);
    t->exported = pass != NULL;
    t->opaque = t->dialect == GN_SHADER_SHADERTOY && !(pass && pass->has_alpha);

    // glslang takes three times as long to start at 330 as at 130, and three times that at 460. The
    // last form is the user's own, so that an error speaks of what they wrote.
    static const gn_spelling spellings[] = {{130, true}, {330, true}, {460, true}, {460, false}};
    gn_error refusal = {0};
    for (size_t i = first_spelling(t, &pp, &outline); i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *text = gn_rewrite(t, &pp, &outline, spellings[i]);
        if (!run_glslang(t, text, spellings[i].version, outline.lone_prototype,
                         spellings[i].lifted ? &refusal : err))
            continue;
        if (!spellings[i].lifted)
            t->warning = g_strdup_printf(
                "%s (if constants are variables). So all constants of this shader are worked out "
                "in double precision, are not checked, and cannot be set or fitted",
                refusal.message);
        return true;
    }
    return false;
}

bool gn_translate(gn_translation *t, const gn_shader_params *params, const gn_pass_source *pass,
                  gn_error *err)
{
    gn_translation_init(t);
    if (translate(t, params, pass, err))
        return true;
    const char *kind = gn_foreign_kind(&t->sources);
    return kind && gn_fail_at(err, GN_ERROR_UNSUPPORTED, &t->sources, (gn_place){0},
                              "this is %s; only GLSL fragment shaders can be run", kind);
}

void gn_translation_clear(gn_translation *t)
{
    gn_sources_clear(&t->sources);
    g_clear_pointer(&t->literals, g_array_unref);
    g_clear_pointer(&t->places, g_array_unref);
    g_clear_pointer(&t->declarations, g_hash_table_unref);
    g_clear_pointer(&t->twinned, g_hash_table_unref);
    g_clear_pointer(&t->precisions, g_hash_table_unref);
    g_clear_pointer(&t->warning, g_free);
    g_clear_pointer(&t->words, g_free);
}
