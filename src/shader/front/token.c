#include "shader/front/token.h"

#include <string.h>

enum { MAX_TOKEN_BYTES = 1024 };

void gn_sources_init(gn_sources *sources)
{
    sources->files = g_array_new(false, false, sizeof(gn_source_file));
    sources->strings = g_string_chunk_new(4096);
}

void gn_sources_clear(gn_sources *sources)
{
    g_clear_pointer(&sources->files, g_array_unref);
    g_clear_pointer(&sources->strings, g_string_chunk_free);
}

uint32_t gn_sources_add(gn_sources *sources, const char *name, const char *text)
{
    if (g_str_has_prefix(text, "\xef\xbb\xbf"))
        text += 3;
    gn_source_file file = {gn_intern(sources, name), g_string_chunk_insert(sources->strings, text)};
    g_array_append_val(sources->files, file);
    return sources->files->len - 1;
}

void gn_error_at(gn_error *err, gn_status status, const gn_sources *sources, gn_place place,
                 const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    const char *file = gn_sources_file(sources, place.file)->name;
    if (place.line)
        gn_error_set(err, status, "%s:%u: %s", file, place.line, message);
    else
        gn_error_set(err, status, "%s: %s", file, message);
}

bool gn_token_among(const gn_token *token, const char *words)
{
    size_t length = strlen(token->text);
    for (const char *at = words; length && (at = strstr(at, token->text)); at += length)
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

// Reads characters as the language sees them: joined lines, and any line end as '\n'.
typedef struct cursor {
    const char *at, *line_start;
    const char *taken; // The end of the last character read, before any joint.
    uint32_t line;
} cursor;

static size_t line_end_size(const char *at)
{
    return at[0] == '\r' ? 1 + (at[1] == '\n') : at[0] == '\n';
}

static void skip_joints(cursor *c)
{
    while (c->at[0] == '\\' && line_end_size(c->at + 1)) {
        c->line_start = c->at += 1 + line_end_size(c->at + 1);
        c->line++;
    }
}

static char peek(const cursor *c)
{
    return *c->at == '\r' ? '\n' : *c->at;
}

static char take(cursor *c)
{
    char taken = peek(c);
    if (taken == '\n') {
        c->line_start = c->at += line_end_size(c->at);
        c->line++;
    } else if (taken) {
        c->at++;
    }
    c->taken = c->at;
    skip_joints(c);
    return taken;
}

static char peek_ahead(cursor c, int distance)
{
    while (distance--)
        take(&c);
    return peek(&c);
}

static bool is_name_character(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

static bool is_digit(char c)
{
    return g_ascii_isdigit(c);
}

static void take_while(cursor *c, bool (*wanted)(char), GString *text)
{
    while (wanted(peek(c)))
        g_string_append_c(text, take(c));
}

static gn_token_kind take_number(cursor *c, GString *text)
{
    gn_token_kind kind = GN_TOKEN_INTEGER;
    take_while(c, is_digit, text);
    if (peek(c) == '.') {
        kind = GN_TOKEN_FLOAT;
        g_string_append_c(text, take(c));
        take_while(c, is_digit, text);
    }
    if (g_ascii_tolower(peek(c)) == 'e') {
        kind = GN_TOKEN_FLOAT;
        g_string_append_c(text, take(c));
        if (peek(c) == '+' || peek(c) == '-')
            g_string_append_c(text, take(c));
    }
    take_while(c, is_name_character, text); // The exponent, hexadecimal digits or a suffix.
    return kind;
}

static gn_token_kind take_string(cursor *c, GString *text)
{
    do
        g_string_append_c(text, take(c));
    while (peek(c) && peek(c) != '\n' && peek(c) != '"');
    if (peek(c) != '"')
        return GN_TOKEN_STRAY;
    g_string_append_c(text, take(c));
    return GN_TOKEN_STRING;
}

static gn_token_kind take_symbol(cursor *c, GString *text)
{
    char first = take(c);
    g_string_append_c(text, first);
    if (!strchr("+-*/%<>=!&|^~?:;,.()[]{}#", first))
        return GN_TOKEN_STRAY;
    bool doubled = peek(c) == first && strchr("+-<>&|^#", first);
    if (doubled)
        g_string_append_c(text, take(c));
    if (peek(c) == '=' && strchr(doubled ? "<>" : "+-*/%<>=!&|^", first))
        g_string_append_c(text, take(c));
    return GN_TOKEN_SYMBOL;
}

static gn_token_kind take_token(cursor *c, GString *text)
{
    char first = peek(c);
    if (!first)
        return GN_TOKEN_END;
    if (is_digit(first) || (first == '.' && is_digit(peek_ahead(*c, 1))))
        return take_number(c, text);
    if (is_name_character(first)) {
        take_while(c, is_name_character, text);
        return GN_TOKEN_NAME;
    }
    return first == '"' ? take_string(c, text) : take_symbol(c, text);
}

// False, with the cursor where it was, if the comment never ends.
static bool skip_block_comment(cursor *c)
{
    cursor end = *c;
    take(&end);
    take(&end);
    for (char taken; (taken = take(&end));) {
        if (taken == '*' && peek(&end) == '/') {
            take(&end);
            *c = end;
            return true;
        }
    }
    return false;
}

static bool skip_space(cursor *c, gn_token *next)
{
    for (;; next->after_space = true) {
        if (g_ascii_isspace(peek(c)) || peek(c) == '\v') {
            next->starts_line |= take(c) == '\n';
        } else if (peek(c) == '/' && peek_ahead(*c, 1) == '/') {
            while (peek(c) && peek(c) != '\n')
                take(c);
        } else if (peek(c) == '/' && peek_ahead(*c, 1) == '*') {
            if (!skip_block_comment(c))
                return false;
        } else {
            return true;
        }
    }
}

GArray *gn_tokenise(gn_sources *sources, uint32_t file, const char *text, gn_error *err)
{
    g_autoptr(GArray) tokens = gn_tokens_new();
    g_autoptr(GString) spelling = g_string_new(NULL);
    cursor c = {text, text, text, 1};
    skip_joints(&c);
    while (tokens->len < GN_MAX_TOKENS) {
        gn_token token = {.starts_line = tokens->len == 0};
        bool closed = skip_space(&c, &token);
        token.place = token.written = (gn_place){file, c.line};
        if (!closed) {
            gn_error_at(err, GN_ERROR_FORMAT, sources, token.place, "this comment never ends");
            return NULL;
        }
        token.column = c.at - c.line_start + 1;
        token.offset = c.at - text;
        token.kind = take_token(&c, g_string_truncate(spelling, 0));
        token.length = c.taken - text - token.offset;
        if (spelling->len > MAX_TOKEN_BYTES) {
            gn_error_at(err, GN_ERROR_LIMIT, sources, token.place,
                        "a word of more than %d characters", MAX_TOKEN_BYTES);
            return NULL;
        }
        token.text = gn_intern(sources, spelling->str);
        token.starts_line |= token.kind == GN_TOKEN_END;
        g_array_append_val(tokens, token);
        if (token.kind == GN_TOKEN_END)
            return g_steal_pointer(&tokens);
    }
    gn_error_at(err, GN_ERROR_LIMIT, sources, (gn_place){file, c.line},
                "the file has more than %d tokens", GN_MAX_TOKENS);
    return NULL;
}
