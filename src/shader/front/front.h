// From GLSL in any dialect to SPIR-V that computes nothing ahead of time.
//
// glslang folds constants in double precision, so it never sees a float literal: each becomes a
// read of the array GN_LITERALS. Its main() is empty, and so only runs the initialisers.
#pragma once

#include <gnomon/shader.h>

#include "shader/front/token.h"

// Literal i is GN_LITERALS[i / GN_LITERAL_ROW].row[i % GN_LITERAL_ROW], since glslang looks each
// integer up in a list of all the different ones.
enum { GN_LITERAL_ROW = 256 };

// Names in the SPIR-V.
#define GN_LITERALS   "gn_literals"
#define GN_PIXEL      "gn_pixel"      // The function that colours a pixel, if there is one.
#define GN_EXPRESSION "gn_expression" // Its one statement is gn_shader_params.expression.
#define GN_FACE       "gn_face"       // For a cube: the matrix from a pixel to its direction,
#define GN_EYE        "gn_eye"        // and where that starts.
#define GN_UNSET      "gn_unset_"     // Starts the name of a variable that is never written.
#define GN_RENAMED    "gn_named_"     // Starts a user's name that glslang refuses, or uses itself.
#define GN_TWIN       "gn_twin_"      // Starts the name of a twin; see outline.h.

// A number in the source, once for all uses of the macro that it may stand in.
typedef struct gn_literal {
    float value; // Never negative: the sign is an operator.
    gn_place place;
    uint32_t column;
    uint32_t offset, length; // Its bytes in the file's text.
    bool integer;            // Written as in vec3(1, 0, 0).
    bool fixed; // May not change: it also serves as an integer or a size, or is made by a macro.
} gn_literal;

typedef enum gn_precision {
    GN_PRECISION_NONE,
    GN_PRECISION_MEDIUM,
    GN_PRECISION_HIGH
} gn_precision;

// What sets a pass of a Shadertoy export apart from a file.
typedef struct gn_pass_source {
    bool cube;                        // Its entry is mainCubemap().
    bool has_alpha;                   // It draws into a buffer.
    const char *common_name, *common; // The text may be NULL.
} gn_pass_source;

typedef struct gn_translation {
    gn_sources sources;
    gn_shader_dialect dialect;
    bool exported; // It is a pass of an export, and so was written for WebGL.
    bool opaque;   // Alpha means nothing.
    gn_shader_sampler_kind channels[4];
    GArray *literals;         // gn_literal, in the order of GN_LITERALS.
    GArray *places;           // gn_place, by the line that OpLine gives.
    GHashTable *declarations; // The gn_place of each global, function and block, by interned name.
    GHashTable *twinned;      // The interned names of the globals that have a twin.
    GHashTable *precisions; // The gn_precision that is written before a name, by the interned one.
    gn_precision precision; // Of all other floats.
    char *warning;          // See gn_shader_warning().
    uint32_t *words;
    size_t word_count;
} gn_translation;

void gn_translation_init(gn_translation *translation); // As an empty one.

// Needs `params->source`. `pass` may be NULL.
bool gn_translate(gn_translation *translation, const gn_shader_params *params,
                  const gn_pass_source *pass, gn_error *err);
void gn_translation_clear(gn_translation *translation); // Also after a failure.

// Where a global or a function is declared, or line 0.
gn_place gn_declaration(gn_translation *translation, const char *name);
