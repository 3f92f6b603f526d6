// How grad, fit and bounds name parameters and show numbers.
#include "shader.h"

json_t *cli_shader_json_color(const float color[4])
{
    return json_pack("[oooo]", cli_json_real(color[0]), cli_json_real(color[1]),
                     cli_json_real(color[2]), cli_json_real(color[3]));
}

char *cli_shader_color_text(const float color[4])
{
    GString *text = g_string_new(NULL);
    for (int c = 0; c < 4; c++)
        cli_shader_append_float(g_string_append(text, c ? ", " : ""), color[c]);
    return g_string_free(text, false);
}

bool cli_shader_pick(const cli_shader *s, const char *const *lists, unsigned kinds,
                     unsigned otherwise, gn_shader_parameters *parameters, gn_error *err)
{
    g_autofree char *all = g_strjoinv(",", (char **)lists);
    g_auto(GStrv) words = g_strsplit_set(all, ", ", 0);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char **word = words; *word; word++)
        if (**word)
            g_ptr_array_add(names, *word);
    if (!names->len && *lists)
        return cli_fail(err, "--params names nothing");
    kinds = names->len ? kinds : otherwise;
    g_ptr_array_add(names, NULL);
    return gn_shader_pick(s->state, kinds, (const char *const *)names->pdata, parameters, err);
}

char *cli_shader_label(const cli_shader *s, const gn_shader_parameter *p)
{
    if (p->name)
        return g_strdup(p->name);
    bool own = g_str_equal(p->file, gn_shader_name(s->shader));
    return g_strdup_printf("%s%s%d:%d", own ? "" : p->file, own ? "" : ":", p->line, p->column);
}

void cli_shader_print_fixed(const cli_shader *s)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; gn_shader_buffer(s->shader, i); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", gn_shader_buffer(s->shader, i));
    if (names->len)
        cli_print("held fixed: %s, as %s sees %s in frame %d. Only that pass varies", names->str,
                  gn_shader_pass(s->shader), gn_shader_buffer(s->shader, 1) ? "them" : "it",
                  s->values.frame);
}

json_t *cli_shader_with_fixed(const cli_shader *s, json_t *object)
{
    if (gn_shader_pass(s->shader))
        json_object_set_new(object, "fixed", json_array());
    for (size_t i = 0; gn_shader_buffer(s->shader, i); i++)
        json_array_append_new(json_object_get(object, "fixed"),
                              json_string(gn_shader_buffer(s->shader, i)));
    return object;
}
