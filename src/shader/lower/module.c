#define SPV_ENABLE_UTILITY_CODE
#include "shader/lower/module.h"

// The header defines this as a C99 inline function, which needs one external definition.
extern void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

enum { HEADER_WORDS = 5, MAX_GLOBAL_CELLS = 16 * GN_MAX_CELLS };

static const char *spell(gn_module *m, const char *format, ...) GN_PRINTF(2, 3);

static const char *spell(gn_module *m, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    g_vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return gn_intern(&m->source.sources, text);
}

static const char *user_name(const char *name)
{
    return g_str_has_prefix(name, GN_RENAMED) ? name + strlen(GN_RENAMED) : name;
}

static void read_name(gn_module *m, gn_words w)
{
    const char *text = (const char *)&w[2];
    g_autofree char *name = g_strndup(text, strcspn(text, "(")); // Functions come mangled.
    gn_spv_id *id = &m->ids[w[1]];
    id->name = gn_intern(&m->source.sources, user_name(name));
    id->is_unset = g_str_has_prefix(name, GN_UNSET);
    id->is_temporary = g_str_equal(name, "param") || g_str_equal(name, "indexable");
    if (g_str_equal(name, GN_LITERALS))
        m->literals = w[1];
    else if (g_str_equal(name, GN_PIXEL))
        m->pixel = w[1];
    else if (g_str_equal(name, GN_EXPRESSION))
        m->expression = w[1];
}

static void read_member_name(gn_module *m, gn_words w)
{
    gn_spv_id *type = &m->ids[w[1]];
    if (!type->member_names)
        type->member_names = g_ptr_array_new();
    g_ptr_array_set_size(type->member_names, (int)MAX(type->member_names->len, w[2] + 1));
    type->member_names->pdata[w[2]] = (void *)user_name((const char *)&w[3]);
}

static void make_scalar(gn_spv_id *type, char kind, const char *name, uint32_t width)
{
    type->cells = 1;
    type->kind = kind;
    type->name = name;
    if (width != 32)
        type->unsupported =
            width == 64 && kind == 'f' ? "double precision" : "a type that is not 32 bits wide";
}

static void make_row(gn_module *m, gn_spv_id *type, uint32_t element, uint32_t elements)
{
    const gn_spv_id *part = &m->ids[element];
    type->element = element;
    type->elements = elements;
    type->cells = MIN((uint64_t)part->cells * elements, GN_MAX_CELLS + 1);
    type->kind = part->kind;
    type->unsupported = part->unsupported;
}

static void make_struct(gn_module *m, gn_spv_id *type)
{
    type->elements = gn_word_count(type->def) - 2;
    type->offsets = g_new(uint32_t, type->elements + 1);
    for (uint32_t i = 0; i < type->elements; i++) {
        const gn_spv_id *member = &m->ids[type->def[2 + i]];
        type->offsets[i] = type->cells;
        type->cells = MIN(type->cells + member->cells, GN_MAX_CELLS + 1);
        type->unsupported = member->unsupported ? member->unsupported : type->unsupported;
    }
}

static void make_sampler(gn_spv_id *type, gn_words image)
{
    static const char *const names[] = {"sampler2D", "samplerCube", "sampler3D", "sampler2DArray"};
    const uint32_t dimension = image[3];
    const bool shadow = image[4] == 1, arrayed = image[5], multisampled = image[6];
    type->sampler_kind = dimension == SpvDimCube ? GN_SHADER_CUBE
                         : dimension == SpvDim3D ? GN_SHADER_3D
                         : arrayed               ? GN_SHADER_2D_ARRAY
                                                 : GN_SHADER_2D;
    type->can_sample = !shadow && !multisampled && image[7] == 1 &&
                       (dimension == SpvDim2D || (!arrayed && type->sampler_kind != GN_SHADER_2D));
    make_scalar(type, 's', names[type->sampler_kind], 32);
}

static void read_type(gn_module *m, gn_words w)
{
    gn_spv_id *type = &m->ids[w[1]];
    switch (gn_opcode(w)) {
    case SpvOpTypeVoid: type->name = "void"; break;
    case SpvOpTypeBool: make_scalar(type, 'b', "bool", 32); break;
    case SpvOpTypeInt: make_scalar(type, w[3] ? 'i' : 'u', w[3] ? "int" : "uint", w[2]); break;
    case SpvOpTypeFloat: make_scalar(type, 'f', "float", w[2]); break;
    case SpvOpTypeSampler: make_scalar(type, 'u', "sampler", 32); break;
    case SpvOpTypeImage: make_sampler(type, w); break;
    case SpvOpTypeSampledImage: make_sampler(type, m->ids[w[2]].def); break;
    case SpvOpTypeVector:
        make_row(m, type, w[2], w[3]);
        type->name = spell(m, "%.*svec%u", type->kind != 'f', &type->kind, w[3]);
        break;
    case SpvOpTypeMatrix:
        make_row(m, type, w[2], w[3]);
        type->name = w[3] == m->ids[w[2]].cells ? spell(m, "mat%u", w[3])
                                                : spell(m, "mat%ux%u", w[3], m->ids[w[2]].cells);
        break;
    case SpvOpTypeArray:
        make_row(m, type, w[2], m->ids[w[3]].def[3]);
        type->name = spell(m, "%s[%u]", m->ids[w[2]].name, type->elements);
        break;
    case SpvOpTypeStruct: make_struct(m, type); break;
    case SpvOpTypePointer: type->element = w[3]; break;
    case SpvOpTypeFunction: break;
    default: type->unsupported = "an array without a size"; break;
    }
    type->name = type->name ? type->name : "?";
}

static void read_definition(gn_module *m, gn_words w, gn_place place)
{
    bool has_result, has_type;
    SpvHasResultAndType(gn_opcode(w), &has_result, &has_type);
    if (!has_result)
        return;
    uint32_t number = w[1 + has_type];
    gn_spv_id *id = &m->ids[number];
    id->def = w;
    id->place = place;
    if (has_type)
        id->type = gn_opcode(m->ids[w[1]].def) == SpvOpTypePointer ? m->ids[w[1]].element : w[1];
    if (gn_opcode(w) >= SpvOpTypeVoid && gn_opcode(w) <= SpvOpTypeFunction)
        read_type(m, w);
    if (gn_opcode(w) == SpvOpFunction)
        g_array_append_val(m->functions, number);
    else if (m->functions->len && has_type && id->type == w[1] &&
             g_array_index(m->functions, uint32_t, m->functions->len - 1) == m->expression)
        m->expression_value = number;
    id->is_temporary |= !id->name;
    id->precision = gn_precision_of(m, w);
    id->is_global = gn_opcode(w) == SpvOpVariable && w[3] != SpvStorageClassFunction;
    if (id->is_global && number != m->literals)
        g_array_append_val(m->globals, number);
}

static void read_instructions(gn_module *m)
{
    gn_place place = {0};
    gn_words end = m->source.words + m->source.word_count;
    for (gn_words w = m->source.words + HEADER_WORDS; w < end; w = gn_next(w)) {
        switch (gn_opcode(w)) {
        case SpvOpLine: place = gn_place_of_line(m, w); break;
        case SpvOpName: read_name(m, w); break;
        case SpvOpMemberName: read_member_name(m, w); break;
        case SpvOpEntryPoint: m->initialisers = w[2]; break;
        case SpvOpExecutionMode:
            m->top_down |= w[2] == SpvExecutionModeOriginUpperLeft;
            m->whole_centres |= w[2] == SpvExecutionModePixelCenterInteger;
            break;
        case SpvOpDecorate:
            if (w[2] == SpvDecorationBuiltIn)
                m->ids[w[1]].builtin = w[3] + 1;
            if (w[2] == SpvDecorationLocation)
                m->ids[w[1]].location = w[3] + 1;
            break;
        default: read_definition(m, w, place); break;
        }
    }
}

uint32_t gn_type_part(const gn_module *m, uint32_t type, uint32_t index, uint32_t *cell)
{
    const gn_spv_id *whole = &m->ids[type];
    *cell += whole->offsets ? whole->offsets[index] : index * m->ids[whole->element].cells;
    return whole->offsets ? whole->def[2 + index] : whole->element;
}

void gn_type_name_part(const gn_module *m, uint32_t type, uint32_t index, GString *name)
{
    const gn_spv_id *whole = &m->ids[type];
    if (whole->member_names && index < whole->member_names->len)
        g_string_append_printf(name, "%s%s", name->len ? "." : "",
                               (const char *)whole->member_names->pdata[index]);
    else if (gn_opcode(whole->def) == SpvOpTypeVector)
        g_string_append_printf(name, ".%c", "xyzw"[index % 4]);
    else
        g_string_append_printf(name, "[%u]", index);
}

static void write_kinds(const gn_module *m, uint32_t type, char *kinds)
{
    if (m->ids[type].kind) {
        memset(kinds, m->ids[type].kind, m->ids[type].cells);
        return;
    }
    for (uint32_t i = 0; i < m->ids[type].elements; i++) {
        uint32_t cell = 0, part = gn_type_part(m, type, i, &cell);
        write_kinds(m, part, kinds + cell);
    }
}

char *gn_type_kinds(const gn_module *m, uint32_t type)
{
    char *kinds = g_malloc0(m->ids[type].cells + 1);
    write_kinds(m, type, kinds);
    return kinds;
}

void gn_constant_bits(const gn_module *m, uint32_t id, uint32_t *bits)
{
    gn_words w = m->ids[id].def;
    switch (gn_opcode(w)) {
    case SpvOpConstantTrue: *bits = ~0u; break;
    case SpvOpConstant: *bits = w[3]; break;
    case SpvOpConstantComposite:
        for (uint32_t i = 3; i < gn_word_count(w); bits += gn_type_of(m, w[i++])->cells)
            gn_constant_bits(m, w[i], bits);
        break;
    default: memset(bits, 0, gn_type_of(m, id)->cells * sizeof *bits); break;
    }
}

static void number_samplers(gn_module *m, uint32_t type, uint32_t cell, GString *name)
{
    const gn_spv_id *whole = &m->ids[type];
    if (whole->kind == 's' && !whole->elements) {
        m->global_values[cell] = m->samplers->len;
        g_ptr_array_add(m->samplers, g_strdup(name->str));
        g_byte_array_append(m->sampler_kinds, &(uint8_t){whole->sampler_kind}, 1);
    }
    if (whole->kind && whole->kind != 's')
        return;
    for (uint32_t i = 0, length = name->len; i < whole->elements; i++) {
        uint32_t part_cell = cell, part = gn_type_part(m, type, i, &part_cell);
        gn_type_name_part(m, type, i, g_string_truncate(name, length));
        number_samplers(m, part, part_cell, name);
    }
}

// Names the member at fault, since a block need not have a name.
static bool refuse_global(const gn_module *m, const gn_spv_id *global, gn_error *err)
{
    g_autoptr(GString) name = g_string_new(global->name);
    const gn_spv_id *type = &m->ids[global->type];
    for (uint32_t i = 0; type->offsets && i < type->elements; i++) {
        if (m->ids[type->def[2 + i]].unsupported == type->unsupported) {
            gn_type_name_part(m, global->type, i, name);
            break;
        }
    }
    return gn_fail_at(err, GN_ERROR_UNSUPPORTED, &m->source.sources, global->place,
                      "'%s': %s is not supported", name->str, type->unsupported);
}

static void add_outputs(gn_module *m, uint32_t variable)
{
    const gn_spv_id *id = &m->ids[variable], *type = gn_type_of(m, variable);
    const uint32_t count = gn_opcode(type->def) == SpvOpTypeArray ? type->elements : 0;
    for (uint32_t i = 0, cells = type->cells / MAX(count, 1); i < MAX(count, 1); i++) {
        gn_module_output output = {count ? spell(m, "%s[%u]", id->name, i) : id->name,
                                   MAX(id->location, 1) - 1 + i, variable, i * cells,
                                   MIN(cells, 4)};
        g_array_append_val(m->outputs, output);
    }
}

static int by_location(const void *a, const void *b)
{
    return (int)((const gn_module_output *)a)->location -
           (int)((const gn_module_output *)b)->location;
}

static bool lay_out_globals(gn_module *m, gn_error *err)
{
    for (guint i = 0; i < m->globals->len; i++) {
        uint32_t number = g_array_index(m->globals, uint32_t, i);
        gn_spv_id *global = &m->ids[number];
        const gn_spv_id *type = gn_type_of(m, number);
        global->name = global->name ? global->name : "";
        global->place = gn_declaration(&m->source, *global->name ? global->name : type->name);
        global->first_cell = m->global_cells;
        m->global_cells += type->cells;
        if (type->unsupported)
            return refuse_global(m, global, err);
        if (type->cells > GN_MAX_CELLS || m->global_cells > MAX_GLOBAL_CELLS)
            return gn_fail_at(err, GN_ERROR_LIMIT, &m->source.sources, global->place,
                              "'%s' is too large: a variable holds at most %d numbers, and all "
                              "globals %d",
                              global->name, GN_MAX_CELLS, MAX_GLOBAL_CELLS);
        if (global->def[3] == SpvStorageClassOutput && !global->builtin)
            add_outputs(m, number);
    }
    g_array_sort(m->outputs, by_location);
    return true;
}

static void fill_globals(gn_module *m)
{
    m->global_kinds = g_malloc0(m->global_cells + 1);
    m->global_values = g_new0(uint32_t, m->global_cells + 1);
    for (guint i = 0; i < m->globals->len; i++) {
        const gn_spv_id *global = &m->ids[g_array_index(m->globals, uint32_t, i)];
        write_kinds(m, global->type, m->global_kinds + global->first_cell);
        if (gn_word_count(global->def) > 4)
            gn_constant_bits(m, global->def[4], m->global_values + global->first_cell);
        g_autoptr(GString) name = g_string_new(global->name);
        number_samplers(m, global->type, global->first_cell, name);
    }
}

bool gn_module_read(gn_module *m, const gn_shader_params *params, const gn_pass_source *pass,
                    gn_error *err)
{
    *m = (gn_module){
        .globals = g_array_new(false, false, sizeof(uint32_t)),
        .functions = g_array_new(false, false, sizeof(uint32_t)),
        .outputs = g_array_new(false, false, sizeof(gn_module_output)),
        .samplers = g_ptr_array_new_with_free_func(g_free),
        .sampler_kinds = g_byte_array_new(),
    };
    if (!gn_translate(&m->source, params, pass, err))
        return false;
    m->id_count = m->source.words[3];
    m->ids = g_new0(gn_spv_id, m->id_count);
    read_instructions(m);
    if (!lay_out_globals(m, err))
        return false;
    fill_globals(m);
    return true;
}

void gn_module_clear(gn_module *m)
{
    for (uint32_t i = 0; i < m->id_count; i++) {
        g_free(m->ids[i].offsets);
        g_clear_pointer(&m->ids[i].member_names, g_ptr_array_unref);
    }
    g_free(m->ids);
    g_array_unref(m->globals);
    g_array_unref(m->functions);
    g_free(m->global_kinds);
    g_free(m->global_values);
    g_array_unref(m->outputs);
    g_ptr_array_unref(m->samplers);
    g_byte_array_unref(m->sampler_kinds);
    gn_translation_clear(&m->source);
}
