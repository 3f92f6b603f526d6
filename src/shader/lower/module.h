// An index of the SPIR-V that glslang made. Every value is seen as a row of scalars, or cells.
#pragma once

#include <spirv/unified1/spirv.h>

#include "shader/ir/ir.h"

#define GN_MAX_CELLS 65536 // In one variable or value.

typedef const uint32_t *gn_words; // An instruction.

static inline SpvOp gn_opcode(gn_words w)
{
    return (SpvOp)(w[0] & SpvOpCodeMask);
}

static inline uint32_t gn_word_count(gn_words w)
{
    return w[0] >> SpvWordCountShift;
}

static inline gn_words gn_next(gn_words w)
{
    return w + gn_word_count(w);
}

typedef struct gn_spv_id {
    gn_words def;
    const char *name; // As the user wrote it; for a type, as GLSL spells it.
    uint32_t type;    // Of a value. For a pointer or a variable, the type that it points to.
    gn_precision precision;

    // Types
    uint32_t cells;    // Saturates past GN_MAX_CELLS.
    uint32_t elements; // Of a vector, matrix, array or struct.
    uint32_t element;  // Their type, except in a struct.
    char kind;         // Of its scalars, except in a struct: f, i, u, b, or s for a sampler.
    bool can_sample;   // A sampler of one of these kinds:
    gn_shader_sampler_kind sampler_kind;
    const char *unsupported;
    uint32_t *offsets; // Of a struct's members.
    GPtrArray *member_names;

    // Variables and functions
    bool is_global;
    bool is_temporary;          // glslang's own.
    bool is_unset;              // See GN_UNSET.
    uint32_t first_cell;        // Among the globals.
    uint32_t builtin, location; // One more than the decoration's value, or 0.
    gn_place place;
} gn_spv_id;

// An output of the shader, or an element of one that is an array.
typedef struct gn_module_output {
    const char *name;
    uint32_t location;
    uint32_t variable, cell, cells; // `cell` counts within the variable.
} gn_module_output;

typedef struct gn_module {
    gn_translation source;
    gn_spv_id *ids;
    uint32_t id_count;
    GArray *globals, *functions;              // Their ids.
    uint32_t initialisers, pixel, expression; // Functions. The last two may be 0.
    GArray *outputs;                          // gn_module_output, by location.
    uint32_t literals;                        // A variable.
    uint32_t expression_value;                // The last value that `expression` computes, or 0.
    bool whole_centres;                       // gl_FragCoord lacks its half.
    bool top_down;                            // Pixels are counted from the top.

    uint32_t global_cells;
    char *global_kinds;
    uint32_t *global_values; // Before any initialiser runs. A sampler's value is its index.
    GPtrArray *samplers;     // Their names.
    GByteArray *sampler_kinds;
} gn_module;

// See gn_translate().
bool gn_module_read(gn_module *module, const gn_shader_params *params, const gn_pass_source *pass,
                    gn_error *err);
void gn_module_clear(gn_module *module); // Also after a failure.

typedef enum gn_sampler_property {
    GN_SAMPLER_WIDTH,
    GN_SAMPLER_HEIGHT,
    GN_SAMPLER_LAYERS,
    GN_SAMPLER_LEVELS,
    GN_SAMPLER_FILTER,
    GN_SAMPLER_WRAP,
    GN_SAMPLER_PROPERTIES,
} gn_sampler_property;

// A program's inputs: the cells of the globals, the literals, the raster's width and height as
// floats, and each sampler's properties as integers.
static inline uint32_t gn_literal_input(const gn_module *module, uint32_t literal)
{
    return module->global_cells + literal;
}

static inline uint32_t gn_size_input(const gn_module *module)
{
    return gn_literal_input(module, module->source.literals->len);
}

static inline uint32_t gn_sampler_input(const gn_module *module, uint32_t sampler)
{
    return gn_size_input(module) + 2 + GN_SAMPLER_PROPERTIES * sampler;
}

static inline uint32_t gn_input_count(const gn_module *module)
{
    return gn_sampler_input(module, module->samplers->len);
}

static inline const gn_spv_id *gn_type_of(const gn_module *module, uint32_t id)
{
    return &module->ids[module->ids[id].type];
}

static inline gn_type gn_type_of_kind(char kind)
{
    return kind == 'f' ? GN_FLOAT : kind == 'b' ? GN_BOOL : GN_INT;
}

static inline gn_place gn_place_of_line(const gn_module *module, gn_words line)
{
    const GArray *places = module->source.places;
    return g_array_index(places, gn_place, MIN(line[2], places->len - 1));
}

// The kind of each of a type's cells, as a string to g_free().
char *gn_type_kinds(const gn_module *module, uint32_t type);

// Steps to a member or element: returns its type, and adds its offset to `*cell`.
uint32_t gn_type_part(const gn_module *module, uint32_t type, uint32_t index, uint32_t *cell);

// Appends ".x", ".member" or "[2]".
void gn_type_name_part(const gn_module *module, uint32_t type, uint32_t index, GString *name);

// Of the value or variable that an instruction defines, once its operands have theirs.
gn_precision gn_precision_of(const gn_module *module, gn_words w);

// Writes a constant's cells.
void gn_constant_bits(const gn_module *module, uint32_t id, uint32_t *bits);

// A global or a part of one.
typedef struct gn_global {
    uint32_t variable, type, first_cell;
} gn_global;

// Finds "name", "block.member" or "a[1].b.x".
bool gn_find_global(const gn_module *module, const char *name, gn_global *global, gn_error *err);

int gn_find_sampler(const gn_module *module, const char *name, gn_error *err); // -1 if none.

// Finds "f" among those whose parameters have `cells` scalars, or "f(vec2,float)". 0 if none.
uint32_t gn_find_function(const gn_module *module, const char *name, size_t cells, gn_error *err);

// The kinds of all of a function's parameters in turn, to g_free().
char *gn_parameter_kinds(const gn_module *module, uint32_t function);
