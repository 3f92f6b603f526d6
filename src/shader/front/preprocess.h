// The GLSL preprocessor. It is ours and not glslang's because a literal must keep its line and
// column through macros, and because expansion must end.
#pragma once

#include "shader/front/token.h"

typedef struct gn_macro {
    GPtrArray *parameters; // NULL if it takes no parentheses.
    GArray *body;
    bool expanding;
} gn_macro;

typedef struct gn_preprocessor {
    gn_sources *sources;
    GArray *output;        // gn_token.
    GPtrArray *extensions; // The names in #extension.
    GPtrArray *folders;    // Where #include may read, without symbolic links.
    int version;           // From #version, or 0.

    GHashTable *macros; // By interned name.
    GHashTable *once;   // Files that said #pragma once.
    GArray *waiting;    // Tokens that are not expanded yet.
    int64_t work;
    int include_depth, argument_depth;
    int line_shift, file_number; // What #line does to __LINE__ and __FILE__.
    gn_error *err;
} gn_preprocessor;

void gn_preprocessor_init(gn_preprocessor *pp, gn_sources *sources, gn_error *err);
void gn_preprocessor_clear(gn_preprocessor *pp);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_preprocessor, gn_preprocessor_clear)

bool gn_preprocessor_add_folder(gn_preprocessor *pp, const char *folder);
void gn_preprocessor_define(gn_preprocessor *pp, const char *name, int value);

// Appends to `pp->output`. Macros carry over from one call to the next.
bool gn_preprocess(gn_preprocessor *pp, uint32_t file);

// Between the preprocessor's own files

#define gn_pp_fail(pp, token, ...)                                                                 \
    gn_fail_at((pp)->err, GN_ERROR_FORMAT, (pp)->sources, (token)->place, __VA_ARGS__)

bool gn_pp_spend(gn_preprocessor *pp, const gn_token *at, size_t tokens);
gn_token gn_pp_integer(gn_preprocessor *pp, gn_place place, int value);
bool gn_pp_is_defined(const gn_preprocessor *pp, const gn_token *name);

// Appends the tokens with their macros expanded. In a condition, `defined` is an operator.
bool gn_pp_expand(gn_preprocessor *pp, const gn_token *tokens, size_t count, bool condition,
                  GArray *output);

// Evaluates up to `capacity` integer expressions in a row, which follow the directive `name`.
bool gn_pp_evaluate(gn_preprocessor *pp, const gn_token *name, size_t count, int32_t *values,
                    int capacity);
