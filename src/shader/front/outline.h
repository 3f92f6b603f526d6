// As much of GLSL's grammar as it takes to rewrite a shader for glslang: brackets, declarations,
// and the expressions that have to stay constant. Syntax errors are left for glslang to find.
#pragma once

#include "shader/front/token.h"

enum {
    GN_MARK_PINNED = 1 << 0,    // Part of an expression that the language wants constant.
    GN_MARK_DROPPED = 1 << 1,   // A `const` that can go, or a specialisation constant's layout.
    GN_MARK_UNSET = 1 << 2,     // Declares a local without a value.
    GN_MARK_COMPONENT = 1 << 3, // An integer that is a whole argument of a float constructor.
    GN_MARK_LAYOUT = 1 << 4,
    GN_MARK_DEFERRED = 1 << 5, // An integer that feeds floats or may fault, and must not be folded.

    // A float constant that a pinned expression names is declared twice: a twin that stays
    // constant serves those expressions, and all others get a variable, computed in binary32.
    GN_MARK_TWINNED = 1 << 6,    // Also part of a twin's declaration, with its `,` or `;`.
    GN_MARK_NAMES_TWIN = 1 << 7, // Means the twin, where it is pinned or in a twin's declaration.
};

typedef struct gn_outline {
    const gn_token *tokens; // Ends with a GN_TOKEN_END.
    size_t count;           // Without that.
    uint32_t *partner;      // For each bracket, the other.
    uint8_t *marks;
    GHashTable *globals; // The gn_place of each global, function and block, by interned name.
    bool vulkan_layout, located_input, loose_uniform;
    bool lone_prototype; // Some prototype has no definition that is spelled like it.
} gn_outline;

// Appends a GN_TOKEN_END to `tokens`, which must outlive the outline.
// Refuses source whose nesting would exhaust glslang's stack, or whose structs its patience.
bool gn_outline_read(gn_outline *outline, const gn_sources *sources, GArray *tokens, gn_error *err);
void gn_outline_clear(gn_outline *outline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_outline, gn_outline_clear)

// The token after any [...] groups that start at `at`.
size_t gn_outline_skip_sizes(const gn_outline *outline, size_t at);
