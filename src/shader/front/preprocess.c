// Directives.
#include "shader/front/preprocess.h"

#include <stdlib.h>

#include "base/file.h"

enum { MAX_INCLUDE_DEPTH = 32, MAX_FILES = 4096, MAX_PARAMETERS = 256 };

// The name of a directive, which `count` more tokens follow on its line.
typedef struct directive {
    const gn_token *name;
    size_t count;
} directive;

// An open #if.
typedef struct conditional {
    const gn_token *start;
    bool active;
    bool settled; // No later arm can be taken.
    bool in_else;
} conditional;

static void free_macro(void *data)
{
    gn_macro *macro = data;
    g_clear_pointer(&macro->parameters, g_ptr_array_unref);
    g_array_unref(macro->body);
    g_free(macro);
}

static gn_macro *add_macro(gn_preprocessor *pp, const char *name)
{
    gn_macro *macro = g_new0(gn_macro, 1);
    macro->body = gn_tokens_new();
    g_hash_table_insert(pp->macros, (void *)gn_intern(pp->sources, name), macro);
    return macro;
}

void gn_preprocessor_init(gn_preprocessor *pp, gn_sources *sources, gn_error *err)
{
    *pp = (gn_preprocessor){
        .sources = sources,
        .output = gn_tokens_new(),
        .extensions = g_ptr_array_new(),
        .folders = g_ptr_array_new_with_free_func(free),
        .macros = g_hash_table_new_full(NULL, NULL, NULL, free_macro),
        .once = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL),
        .waiting = gn_tokens_new(),
        .err = err,
    };
}

void gn_preprocessor_clear(gn_preprocessor *pp)
{
    g_array_unref(pp->output);
    g_ptr_array_unref(pp->extensions);
    g_ptr_array_unref(pp->folders);
    g_hash_table_unref(pp->macros);
    g_hash_table_unref(pp->once);
    g_array_unref(pp->waiting);
}

bool gn_preprocessor_add_folder(gn_preprocessor *pp, const char *folder)
{
    char *real = realpath(folder, NULL);
    if (!real)
        return gn_fail_errno(pp->err, "cannot include from %s", folder);
    g_ptr_array_add(pp->folders, real);
    return true;
}

void gn_preprocessor_define(gn_preprocessor *pp, const char *name, int value)
{
    gn_token token = gn_pp_integer(pp, (gn_place){0}, value);
    g_array_append_val(add_macro(pp, name)->body, token);
}

// Text waits until the macros change, so that an #if may stand among a macro's arguments.
static bool flush(gn_preprocessor *pp)
{
    GArray *waiting = pp->waiting;
    bool ok =
        !waiting->len || gn_pp_expand(pp, gn_token_at(waiting, 0), waiting->len, false, pp->output);
    waiting->len = 0;
    return ok;
}

static bool expect_name(gn_preprocessor *pp, directive d)
{
    return (d.count && d.name[1].kind == GN_TOKEN_NAME) ||
           gn_pp_fail(pp, d.name, "#%s needs a name", d.name->text);
}

static bool define(gn_preprocessor *pp, directive d)
{
    if (!expect_name(pp, d))
        return false;
    gn_macro *macro = add_macro(pp, d.name[1].text);
    const gn_token *next = d.name + 2, *end = d.name + 1 + d.count;
    if (next < end && gn_token_is(next, "(") && !next->after_space) {
        macro->parameters = g_ptr_array_new();
        for (next++; next + 1 < end && next->kind == GN_TOKEN_NAME; next++) {
            g_ptr_array_add(macro->parameters, (void *)next++->text);
            if (!gn_token_is(next, ",") || macro->parameters->len == MAX_PARAMETERS)
                break;
        }
        if (next == end || !gn_token_is(next++, ")"))
            return gn_pp_fail(pp, d.name, "cannot read the parameters of '%s'", d.name[1].text);
    }
    g_array_append_vals(macro->body, next, end - next);
    return true;
}

static char *join_tokens(const gn_token *tokens, size_t count)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i && tokens[i].after_space ? " " : "", tokens[i].text);
    return g_string_free(text, false);
}

static bool may_read(const gn_preprocessor *pp, const char *real)
{
    for (guint i = 0; i < pp->folders->len; i++) {
        const char *folder = pp->folders->pdata[i];
        size_t length = strlen(folder);
        if (g_str_has_prefix(real, folder) && (real[length] == '/' || folder[length - 1] == '/'))
            return true;
    }
    return false;
}

static bool read_included(gn_preprocessor *pp, directive d, const char *path)
{
    if (pp->include_depth >= MAX_INCLUDE_DEPTH || pp->sources->files->len >= MAX_FILES)
        return gn_fail_at(pp->err, GN_ERROR_LIMIT, pp->sources, d.name->place,
                          "includes are nested past %d or number over %d; does %s include itself?",
                          MAX_INCLUDE_DEPTH, MAX_FILES, path);
    g_autofree char *text = gn_file_read_text(path, GN_MAX_SOURCE_BYTES, pp->err);
    if (!text)
        return gn_fail_in(pp->err, "%s:%u", gn_sources_file(pp->sources, d.name->place.file)->name,
                          d.name->place.line);
    pp->include_depth++;
    bool ok = gn_pp_spend(pp, d.name, strlen(text) / 8) &&
              gn_preprocess(pp, gn_sources_add(pp->sources, path, text));
    pp->include_depth--;
    return ok;
}

static bool include(gn_preprocessor *pp, directive d)
{
    g_autofree char *quoted = join_tokens(d.name + 1, d.count);
    size_t length = strlen(quoted);
    if (length < 3 || !strchr("\"<", quoted[0]) || !strchr("\">", quoted[length - 1]))
        return gn_pp_fail(pp, d.name, "#include needs a \"file\"");
    quoted[length - 1] = 0;
    const char *name = quoted + 1;
    g_autofree char *beside =
        g_path_get_dirname(gn_sources_file(pp->sources, d.name->place.file)->name);
    for (guint i = 0; i <= pp->folders->len; i++) {
        g_autofree char *path =
            g_build_filename(i ? pp->folders->pdata[i - 1] : beside, name, NULL);
        g_autofree char *real = realpath(path, NULL);
        if (real && may_read(pp, real))
            return g_hash_table_contains(pp->once, real) || read_included(pp, d, path);
    }
    return gn_pp_fail(pp, d.name,
                      "cannot include '%s': it is not within the shader's folder or one given "
                      "with -I",
                      name);
}

static bool set_version(gn_preprocessor *pp, directive d)
{
    guint64 version;
    if (!d.count || !g_ascii_string_to_unsigned(d.name[1].text, 10, 100, 460, &version, NULL))
        return gn_pp_fail(pp, d.name, "#version needs a number from 100 to 460");
    pp->version = (int)version;
    gn_preprocessor_define(pp, "__VERSION__", pp->version);
    if (version > 100 && !(d.count > 1 && gn_token_is(d.name + 2, "es")))
        g_hash_table_remove(pp->macros, gn_intern(pp->sources, "GL_ES"));
    return true;
}

static bool set_line(gn_preprocessor *pp, directive d)
{
    int32_t values[2] = {0, pp->file_number};
    d.count -= d.count > 1 && d.name[d.count].kind == GN_TOKEN_STRING;
    if (!gn_pp_evaluate(pp, d.name, d.count, values, 2))
        return false;
    pp->line_shift = (int)(values[0] - d.name[d.count].place.line - 1);
    pp->file_number = values[1];
    return true;
}

static void pragma(gn_preprocessor *pp, directive d)
{
    if (!d.count || !gn_token_is(d.name + 1, "once"))
        return;
    char *real = realpath(gn_sources_file(pp->sources, d.name->place.file)->name, NULL);
    if (real)
        g_hash_table_add(pp->once, real);
}

static bool run_directive(gn_preprocessor *pp, directive d)
{
    if (!flush(pp))
        return false;
    if (gn_token_is(d.name, "define"))
        return define(pp, d);
    if (gn_token_is(d.name, "include"))
        return include(pp, d);
    if (gn_token_is(d.name, "version"))
        return set_version(pp, d);
    if (gn_token_is(d.name, "line"))
        return set_line(pp, d);
    if (gn_token_is(d.name, "error")) {
        g_autofree char *text = join_tokens(d.name, d.count + 1);
        return gn_pp_fail(pp, d.name, "#%s", text);
    }
    if (gn_token_is(d.name, "pragma")) {
        pragma(pp, d);
        return true;
    }
    if (!gn_token_among(d.name, "undef extension"))
        return gn_pp_fail(pp, d.name, "unknown directive #%s", d.name->text);
    if (!expect_name(pp, d))
        return false;
    if (gn_token_is(d.name, "undef"))
        g_hash_table_remove(pp->macros, d.name[1].text);
    else if (!gn_token_is(d.name + 1, "all"))
        g_ptr_array_add(pp->extensions, (void *)d.name[1].text);
    return true;
}

static bool holds(gn_preprocessor *pp, directive d, bool *result)
{
    int32_t value = 1;
    if (gn_token_among(d.name, "ifdef ifndef")) {
        if (!expect_name(pp, d))
            return false;
        value = gn_pp_is_defined(pp, d.name + 1) == gn_token_is(d.name, "ifdef");
    } else if (!gn_token_is(d.name, "else") && !gn_pp_evaluate(pp, d.name, d.count, &value, 1)) {
        return false;
    }
    *result = value != 0;
    return true;
}

static conditional *innermost(const GArray *open)
{
    return &g_array_index(open, conditional, open->len - 1);
}

static bool is_active(const GArray *open)
{
    return !open->len || innermost(open)->active;
}

static bool choose(gn_preprocessor *pp, directive d, GArray *open)
{
    if (d.name->text[0] == 'i') {
        conditional opened = {d.name, .settled = !is_active(open)};
        g_array_append_val(open, opened);
    } else if (!open->len) {
        return gn_pp_fail(pp, d.name, "#%s without #if", d.name->text);
    }
    conditional *top = innermost(open);
    if (gn_token_is(d.name, "endif")) {
        open->len--;
        return true;
    }
    if (top->in_else)
        return gn_pp_fail(pp, d.name, "#%s after #else", d.name->text);
    top->in_else = gn_token_is(d.name, "else");
    top->active = false;
    if (!top->settled && !holds(pp, d, &top->active))
        return false;
    top->settled |= top->active;
    return true;
}

bool gn_preprocess(gn_preprocessor *pp, uint32_t file)
{
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(conditional));
    g_autoptr(GArray) tokens =
        gn_tokenise(pp->sources, file, gn_sources_file(pp->sources, file)->text, pp->err);
    if (!tokens)
        return false;
    const gn_token *line = gn_token_at(tokens, 0);
    for (size_t length; line->kind != GN_TOKEN_END; line += length) {
        for (length = 1; !line[length].starts_line;)
            length++;
        if (!gn_pp_spend(pp, line, length))
            return false;
        if (!gn_token_is(line, "#")) {
            if (is_active(open))
                g_array_append_vals(pp->waiting, line, length);
        } else if (length > 1) {
            directive d = {line + 1, length - 2};
            bool chooses = gn_token_among(d.name, "if ifdef ifndef elif else endif");
            if (chooses ? !choose(pp, d, open) : is_active(open) && !run_directive(pp, d))
                return false;
        }
    }
    if (open->len)
        return gn_pp_fail(pp, innermost(open)->start, "this #if has no #endif");
    return flush(pp) && gn_pp_spend(pp, line, 0);
}
