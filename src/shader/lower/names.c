// Finding globals and functions by the names that a caller gives.
#include "shader/lower/module.h"

static const char *shader_name(const gn_module *m)
{
    return gn_sources_file(&m->source.sources, 0)->name;
}

static bool is_named(const char *name, const char *text, size_t length)
{
    return name && strncmp(name, text, length) == 0 && !name[length];
}

// The index of a struct's member or a vector's component; past the last if there is none.
static uint32_t find_member(const gn_spv_id *type, const char *text, size_t length)
{
    for (uint32_t i = 0; type->member_names && i < type->member_names->len; i++)
        if (is_named(type->member_names->pdata[i], text, length))
            return i;
    static const char letters[] = "xyzwrgbastpq";
    const char *letter = length == 1 ? strchr(letters, *text) : NULL;
    return letter && gn_opcode(type->def) == SpvOpTypeVector ? (letter - letters) % 4 : UINT32_MAX;
}

static bool step_into(const gn_module *m, gn_global *global, uint64_t index)
{
    if (index >= m->ids[global->type].elements)
        return false;
    global->type = gn_type_part(m, global->type, index, &global->first_cell);
    return true;
}

// A variable comes before a block of that name, and that before a block's member.
static bool find_root(const gn_module *m, const char *name, size_t length, gn_global *global)
{
    for (int round = 0; round < 3; round++) {
        for (guint i = 0; i < m->globals->len; i++) {
            uint32_t number = g_array_index(m->globals, uint32_t, i);
            const gn_spv_id *variable = &m->ids[number], *type = gn_type_of(m, number);
            bool block = type->offsets && variable->def[3] != SpvStorageClassPrivate &&
                         variable->def[3] != SpvStorageClassUniformConstant;
            *global = (gn_global){number, variable->type, variable->first_cell};
            if (round == 0   ? is_named(variable->name, name, length)
                : round == 1 ? block && is_named(type->name, name, length)
                             : block && step_into(m, global, find_member(type, name, length)))
                return true;
        }
    }
    return false;
}

bool gn_find_global(const gn_module *m, const char *name, gn_global *global, gn_error *err)
{
    const char *at = name + strcspn(name, ".[");
    if (at == name || !find_root(m, name, at - name, global))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s has no global named '%.*s'", shader_name(m),
                       (int)(at - name), name);
    while (*at) {
        const gn_spv_id *type = &m->ids[global->type];
        char *end = (char *)at + 1 + strcspn(at + 1, ".[");
        uint64_t index = UINT32_MAX;
        if (*at == '.') {
            index = find_member(type, at + 1, end - at - 1);
        } else if (*at == '[' && g_ascii_isdigit(at[1]) && !type->offsets) {
            index = g_ascii_strtoull(at + 1, &end, 10);
            index = *end++ == ']' ? index : UINT32_MAX;
        }
        if (!step_into(m, global, index))
            return gn_fail(err, GN_ERROR_ARGUMENT, "%s: '%.*s' is a %s, and has no part '%s'",
                           shader_name(m), (int)(at - name), name, type->name, at);
        at = end;
    }
    return true;
}

int gn_find_sampler(const gn_module *m, const char *name, gn_error *err)
{
    guint index;
    if (g_ptr_array_find_with_equal_func(m->samplers, name, g_str_equal, &index))
        return (int)index;
    gn_error_set(err, GN_ERROR_ARGUMENT, "%s: there is no sampler named '%s'", shader_name(m),
                 name);
    return -1;
}

static gn_words next_parameter(gn_words w)
{
    do
        w = gn_next(w);
    while (gn_opcode(w) == SpvOpLine);
    return gn_opcode(w) == SpvOpFunctionParameter ? w : NULL;
}

char *gn_parameter_kinds(const gn_module *m, uint32_t function)
{
    GString *all = g_string_new(NULL);
    for (gn_words w = m->ids[function].def; (w = next_parameter(w));) {
        bool fits = gn_type_of(m, w[2])->cells <= GN_MAX_CELLS;
        g_autofree char *kinds = fits ? gn_type_kinds(m, m->ids[w[2]].type) : NULL;
        g_string_append(all, fits ? kinds : "");
    }
    return g_string_free(all, false);
}

static char *signature(const gn_module *m, uint32_t function)
{
    GString *text = g_string_append_c(g_string_new(m->ids[function].name), '(');
    const char *separator = "";
    for (gn_words w = m->ids[function].def; (w = next_parameter(w)); separator = ",")
        g_string_append_printf(text, "%s%s", separator, gn_type_of(m, w[2])->name);
    return g_string_free(g_string_append_c(text, ')'), false);
}

uint32_t gn_find_function(const gn_module *m, const char *name, size_t cells, gn_error *err)
{
    g_autoptr(GString) wanted = g_string_new(NULL);
    for (const char *at = name; *at; at++)
        g_string_append_len(wanted, at, *at != ' ');
    size_t length = strcspn(wanted->str, "(");
    g_autoptr(GString) overloads = g_string_new(NULL);
    uint32_t found = 0, matches = 0;
    for (guint i = 0; i < m->functions->len; i++) {
        uint32_t function = g_array_index(m->functions, uint32_t, i);
        if (function == m->initialisers || !is_named(m->ids[function].name, wanted->str, length))
            continue;
        g_autofree char *full = signature(m, function);
        g_autofree char *kinds = gn_parameter_kinds(m, function);
        g_string_append_printf(overloads, " %s", full);
        if (strlen(kinds) == cells && (length == wanted->len || g_str_equal(full, wanted->str))) {
            found = function;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    if (!overloads->len)
        gn_error_set(err, GN_ERROR_ARGUMENT, "%s has no function named '%s'", shader_name(m), name);
    else
        gn_error_set(err, GN_ERROR_ARGUMENT, "%s: '%s' with %zu numbers fits %s of:%s",
                     shader_name(m), name, cells, matches ? "several" : "none", overloads->str);
    return 0;
}
