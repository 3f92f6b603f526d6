// GLSL text as tokens that remember where they were written.
#pragma once

#include <glib.h>

#include "base/error.h"

#define GN_MAX_SOURCE_BYTES ((size_t)16 << 20)
#define GN_MAX_TOKENS       1000000

typedef struct gn_place {
    uint32_t file; // Index into gn_sources.files.
    uint32_t line; // From 1.
} gn_place;

typedef enum gn_token_kind {
    GN_TOKEN_END,
    GN_TOKEN_NAME,
    GN_TOKEN_INTEGER,
    GN_TOKEN_FLOAT,
    GN_TOKEN_STRING,
    GN_TOKEN_SYMBOL,
    GN_TOKEN_STRAY, // A byte that GLSL has no use for.
} gn_token_kind;

typedef struct gn_token {
    const char *text; // Interned: equal texts are one pointer.
    gn_place place;   // Where it takes effect: for a macro's body, where the macro is used.
    gn_place written; // Where its characters are.
    uint32_t column;  // From 1, in bytes.
    uint32_t offset;  // Its bytes in the file's text.
    uint32_t length;  // 0 if the preprocessor made it.
    uint8_t kind;
    bool starts_line, after_space;
    bool final; // Named a macro inside that macro, and so is never expanded.
} gn_token;

typedef struct gn_source_file {
    const char *name;
    const char *text; // Without a byte-order mark.
} gn_source_file;

// All the text of one shader.
typedef struct gn_sources {
    GArray *files; // gn_source_file. The shader's own is the first.
    GStringChunk *strings;
} gn_sources;

void gn_sources_init(gn_sources *sources);
void gn_sources_clear(gn_sources *sources);
uint32_t gn_sources_add(gn_sources *sources, const char *name, const char *text); // Copies both.

static inline const gn_source_file *gn_sources_file(const gn_sources *sources, uint32_t file)
{
    return &g_array_index(sources->files, gn_source_file, file);
}

static inline const char *gn_intern(gn_sources *sources, const char *text)
{
    return g_string_chunk_insert_const(sources->strings, text);
}

// gn_fail() with "file:line: " in front.
void gn_error_at(gn_error *err, gn_status status, const gn_sources *sources, gn_place place,
                 const char *format, ...) GN_PRINTF(5, 6);
#define gn_fail_at(...) (gn_error_at(__VA_ARGS__), gn_false())

// The tokens of `text`, which stands in `file`, and a GN_TOKEN_END after the last.
GArray *gn_tokenise(gn_sources *sources, uint32_t file, const char *text, gn_error *err);

static inline bool gn_token_is(const gn_token *token, const char *text)
{
    return token->text[0] == text[0] && g_str_equal(token->text, text);
}

// `words` are separated by single spaces.
bool gn_token_among(const gn_token *token, const char *words);

static inline gn_token *gn_token_at(const GArray *tokens, size_t index)
{
    return &g_array_index(tokens, gn_token, index);
}

static inline GArray *gn_tokens_new(void)
{
    return g_array_new(false, false, sizeof(gn_token));
}
