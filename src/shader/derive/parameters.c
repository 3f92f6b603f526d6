// Choosing parameters, and writing their values back into the source.
#include <gnomon/shader_analysis.h>
#include <math.h>

#include "base/memory.h"
#include "shader/state.h"

static const gn_literal *literal_at(const gn_module *m, uint32_t index)
{
    return &g_array_index(m->source.literals, gn_literal, index);
}

static bool is_settable(const gn_shader_state *state, uint32_t variable, uint32_t cell)
{
    return state->given[cell] || gn_is_uniform(state->module, variable);
}

// A name that is a place in the source.
typedef struct position {
    const char *file; // NULL for the shader's own.
    guint64 line, column;
} position;

static bool parse_position(char **parts, position *at)
{
    guint count = g_strv_length(parts), first = count == 3;
    *at = (position){first ? parts[0] : NULL};
    return count >= 1 && count <= 3 &&
           g_ascii_string_to_unsigned(parts[first], 10, 1, INT_MAX, &at->line, NULL) &&
           (count == 1 ||
            g_ascii_string_to_unsigned(parts[first + 1], 10, 1, INT_MAX, &at->column, NULL));
}

static bool is_in_file(const gn_module *m, const gn_literal *literal, const char *file)
{
    const char *name = gn_sources_file(&m->source.sources, literal->place.file)->name;
    g_autofree char *tail = file ? g_strconcat("/", file, NULL) : NULL;
    return file ? g_str_equal(name, file) || g_str_has_suffix(name, tail) : !literal->place.file;
}

static bool is_allowed(const gn_literal *literal, unsigned kinds)
{
    return !literal->fixed &&
           kinds & (literal->place.file ? GN_SHADER_INCLUDED_LITERALS : GN_SHADER_OWN_LITERALS);
}

// Any column of a literal names it, and so does that of its sign.
static bool mark_literals(const gn_module *m, unsigned kinds, position at, const char *name,
                          bool *picked, gn_error *err)
{
    g_autoptr(GString) others = g_string_new(NULL);
    bool found = false, elsewhere = false;
    for (guint i = 0; i < m->source.literals->len; i++) {
        const gn_literal *l = literal_at(m, i);
        if (l->place.line != at.line || !is_in_file(m, l, at.file) || l->fixed)
            continue;
        const char *text = gn_sources_file(&m->source.sources, l->place.file)->text + l->offset;
        uint32_t first = l->column - (l->offset && text[-1] == '-');
        elsewhere |= !is_allowed(l, kinds);
        if (!at.column || (at.column >= first && at.column < l->column + l->length))
            found = picked[gn_literal_input(m, i)] = true;
        else if (others->len < 200)
            g_string_append_printf(others, "%s%u", others->len ? ", " : "; that line has them at ",
                                   l->column);
    }
    if (elsewhere)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: only the shader's own file can be rewritten",
                       name);
    return found || gn_fail_at(err, GN_ERROR_ARGUMENT, &m->source.sources, (gn_place){0},
                               "no float literal that can change is at %s%s", name, others->str);
}

static bool mark_uniform(const gn_shader_state *state, unsigned kinds, const char *name,
                         bool *picked, gn_error *err)
{
    const gn_module *m = state->module;
    gn_global global;
    if (!gn_find_global(m, name, &global, err))
        return false;
    bool found = false;
    for (uint32_t i = 0, cell = global.first_cell; i < m->ids[global.type].cells; i++, cell++)
        if (kinds & GN_SHADER_UNIFORMS && m->global_kinds[cell] == 'f' &&
            is_settable(state, global.variable, cell))
            found = picked[cell] = true;
    return found || gn_fail(err, GN_ERROR_ARGUMENT,
                            "%s is not a float uniform; pick a literal as LINE:COL", name);
}

static bool mark(const gn_shader_state *state, unsigned kinds, const char *name, bool *picked,
                 gn_error *err)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 0);
    position at;
    if (parse_position(parts, &at))
        return mark_literals(state->module, kinds, at, name, picked, err);
    if (!g_ascii_isalpha(*name) && *name != '_')
        return gn_fail(err, GN_ERROR_ARGUMENT, "'%s' is neither LINE:COL nor a uniform", name);
    return mark_uniform(state, kinds, name, picked, err);
}

static void list_scalars(const gn_shader_state *state, gn_global part, GString *name,
                         const bool *picked, GArray *items)
{
    const gn_module *m = state->module;
    uint32_t cell = part.first_cell;
    size_t length = name->len;
    for (uint32_t i = 0; i < m->ids[part.type].elements; i++) {
        gn_global inner = part;
        inner.type = gn_type_part(m, part.type, i, &inner.first_cell);
        gn_type_name_part(m, part.type, i, name);
        list_scalars(state, inner, name, picked, items);
        g_string_truncate(name, length);
    }
    if (m->ids[part.type].elements || m->ids[part.type].cells != 1 ||
        m->global_kinds[cell] != 'f' || !(picked ? picked[cell] : gn_is_uniform(m, part.variable)))
        return;
    gn_shader_parameter scalar = {g_strdup(name->str + (name->str[0] == '.')),
                                  .value = gn_float(state->inputs[cell]), .id = cell};
    g_array_append_val(items, scalar);
}

static int by_place(const void *a, const void *b, void *module)
{
    const gn_module *m = module;
    const gn_literal *x = literal_at(m, ((const gn_shader_parameter *)a)->id - m->global_cells);
    const gn_literal *y = literal_at(m, ((const gn_shader_parameter *)b)->id - m->global_cells);
    return x->place.file != y->place.file ? (int)(x->place.file - y->place.file)
                                          : (int)(x->offset - y->offset);
}

bool gn_shader_pick(gn_shader_state *state, unsigned kinds, const char *const *names,
                    gn_shader_parameters *parameters, gn_error *err)
{
    const gn_module *m = state->module;
    g_autofree bool *picked = names && *names ? g_new0(bool, gn_input_count(m)) : NULL;
    *parameters = (gn_shader_parameters){0};
    for (; picked && *names; names++)
        if (!mark(state, kinds, *names, picked, err))
            return false;
    GArray *items = g_array_new(false, false, sizeof(gn_shader_parameter));
    for (guint i = 0; i < m->source.literals->len; i++) {
        const gn_literal *l = literal_at(m, i);
        gn_shader_parameter literal = {
            NULL,          gn_sources_file(&m->source.sources, l->place.file)->name,
            l->place.line, l->column,
            l->value,      gn_literal_input(m, i),
        };
        if (picked ? picked[literal.id] : is_allowed(l, kinds))
            g_array_append_val(items, literal);
    }
    g_array_sort_with_data(items, by_place, (void *)m);
    for (guint i = 0; kinds & GN_SHADER_UNIFORMS && i < m->globals->len; i++) {
        uint32_t id = g_array_index(m->globals, uint32_t, i);
        g_autoptr(GString) name = g_string_new(m->ids[id].name);
        list_scalars(state, (gn_global){id, m->ids[id].type, m->ids[id].first_cell}, name, picked,
                     items);
    }
    parameters->count = items->len;
    parameters->items = (gn_shader_parameter *)g_array_free(items, false);
    return true;
}

void gn_shader_parameters_free(gn_shader_parameters *parameters)
{
    for (size_t i = 0; i < parameters->count; i++)
        g_free(parameters->items[i].name);
    g_free(parameters->items);
    *parameters = (gn_shader_parameters){0};
}

// A sign binds tighter than whatever may stand before a literal, but must not join another.
static void append_literal(GString *text, float value, char last_written)
{
    char digits[GN_SHADER_FLOAT_SIZE];
    bool wrap = signbit(value) && text->len && text->str[text->len - 1] == '-';
    g_string_append_printf(text, "%s%s%.*s%s", wrap ? "(" : "", gn_shader_format(value, digits),
                           g_ascii_tolower(last_written) == 'f', &last_written, wrap ? ")" : "");
}

bool gn_shader_rewrite(const gn_shader *shader, const gn_shader_parameters *parameters,
                       gn_bytes *source, gn_error *err)
{
    const gn_module *m = &shader->module;
    g_autoptr(GArray) changed = g_array_new(false, false, sizeof(gn_shader_parameter));
    for (size_t i = 0; i < parameters->count; i++) {
        const gn_shader_parameter *p = &parameters->items[i];
        uint32_t index = p->id - m->global_cells;
        if (index >= m->source.literals->len || p->value == literal_at(m, index)->value)
            continue;
        if (literal_at(m, index)->place.file || !isfinite(p->value))
            return gn_fail(err, GN_ERROR_ARGUMENT, "%s:%d:%d: %s", p->file, p->line, p->column,
                           isfinite(p->value) ? "only the shader's own file can be rewritten"
                                              : "a literal must be finite");
        g_array_append_val(changed, *p);
    }
    g_array_sort_with_data(changed, by_place, (void *)m);
    const char *old = gn_sources_file(&m->source.sources, 0)->text, *rest = old;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < changed->len; i++) {
        const gn_shader_parameter *p = &g_array_index(changed, gn_shader_parameter, i);
        const gn_literal *literal = literal_at(m, p->id - m->global_cells);
        g_string_append_len(text, rest, old + literal->offset - rest);
        rest = old + literal->offset + literal->length;
        append_literal(text, p->value, rest[-1]);
    }
    g_string_append(text, rest);
    if (shader->export) {
        g_autofree char *json = gn_export_with_code(shader->export, text->str);
        g_string_printf(text, "%s\n", json);
    }
    *source = (gn_bytes){gn_alloc(text->len + 1, 1, err), text->len};
    return source->data && memcpy(source->data, text->str, text->len + 1);
}
