// Compiling a shader, or all the passes of an export, and what can be asked of the result.
#include "base/file.h"
#include "shader/state.h"

static bool compile_pass(gn_export *export, int index, gn_shader *shader, gn_shader_params params,
                         gn_error *err)
{
    gn_export_pass *pass = &export->passes[index];
    g_autofree char *name = g_strconcat(export->path, "/", gn_pass_names[index], NULL);
    g_autofree char *common = g_strconcat(export->path, "/Common", NULL);
    const gn_pass_source source = {index == GN_PASS_CUBE, index != GN_PASS_IMAGE, common,
                                   export->common};
    params.path = name;
    params.source = gn_pass_code(pass);
    params.dialect = GN_SHADER_SHADERTOY;
    for (int i = 0; i < 4; i++)
        params.channels[i] = pass->channels[i].kind;
    pass->shader = shader;
    if (!gn_module_read(&shader->module, &params, &source, err))
        return false;
    params.expression = NULL;
    for (const gn_channel *c = pass->channels; c < pass->channels + 4; c++)
        if (c->feed == GN_FEED_PASS && !export->passes[c->pass].shader &&
            !compile_pass(export, c->pass, g_new0(gn_shader, 1), params, err))
            return false;
    return true;
}

static bool compile(gn_shader *shader, gn_shader_params params, gn_error *err)
{
    if (!params.source && !params.path)
        return gn_fail(err, GN_ERROR_ARGUMENT, "a shader needs a path or a source");
    g_autofree char *text =
        params.source ? NULL : gn_file_read_text(params.path, GN_MAX_SOURCE_BYTES, err);
    if (!(params.source = params.source ? params.source : text))
        return false;
    const char *name = params.path ? params.path : "the shader";
    if (!gn_is_export(params.source))
        return params.pass ? gn_fail(err, GN_ERROR_ARGUMENT,
                                     "%s is no Shadertoy export, and has no passes", name)
                           : gn_module_read(&shader->module, &params, NULL, err);
    if (params.common)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s is an export, which brings its own common source", name);
    if (params.media && !g_file_test(params.media, G_FILE_TEST_IS_DIR))
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s: there is no such folder of media",
                       params.media);
    gn_export *export = shader->export = g_new0(gn_export, 1);
    return gn_export_read(export, &params, err) &&
           compile_pass(export, export->shown, shader, params, err);
}

gn_shader *gn_shader_compile(const gn_shader_params *params, gn_error *err)
{
    gn_shader *shader = g_new0(gn_shader, 1);
    if (compile(shader, *params, err))
        return shader;
    gn_shader_free(shader);
    return NULL;
}

void gn_shader_free(gn_shader *shader)
{
    if (!shader)
        return;
    for (int pass = 0; shader->export && pass < GN_PASSES; pass++)
        if (shader->export->passes[pass].shader != shader)
            gn_shader_free(shader->export->passes[pass].shader);
    if (shader->export)
        gn_export_clear(shader->export);
    if (shader->module.globals)
        gn_module_clear(&shader->module);
    g_free(shader->export);
    g_free(shader);
}

gn_shader_dialect gn_shader_dialect_of(const gn_shader *shader)
{
    return shader->module.source.dialect;
}

bool gn_shader_is_opaque(const gn_shader *shader)
{
    return shader->module.source.opaque;
}

const char *gn_shader_warning(const gn_shader *shader)
{
    const char *warning = shader->module.source.warning;
    for (int pass = 0; shader->export && !warning && pass < GN_PASSES; pass++)
        if (shader->export->passes[pass].shader)
            warning = shader->export->passes[pass].shader->module.source.warning;
    return warning;
}

const char *gn_shader_text(const gn_shader *shader, size_t index)
{
    const gn_sources *sources = &shader->module.source.sources;
    return index < sources->files->len ? gn_sources_file(sources, index)->text : NULL;
}

const char *gn_shader_name(const gn_shader *shader)
{
    return gn_sources_file(&shader->module.source.sources, 0)->name;
}

const char *gn_shader_pass(const gn_shader *shader)
{
    return gn_export_shown(shader->export);
}

const char *gn_shader_buffer(const gn_shader *shader, size_t index)
{
    const gn_channel *channels =
        shader->export ? shader->export->passes[shader->export->shown].channels : NULL;
    for (int pass = 0; channels && pass < GN_PASSES; pass++) {
        bool read = false;
        for (int i = 0; i < 4; i++)
            read |= channels[i].feed == GN_FEED_PASS && channels[i].pass == pass;
        if (read && !index--)
            return gn_pass_names[pass];
    }
    return NULL;
}

const char *gn_shader_output(const gn_shader *shader, size_t index)
{
    const GArray *outputs = shader->module.outputs;
    return index < outputs->len ? g_array_index(outputs, gn_module_output, index).name : NULL;
}

int gn_shader_sampler(const gn_shader *shader, const char *name)
{
    return gn_find_sampler(&shader->module, name, NULL);
}

bool gn_shader_describe(const gn_shader *shader, const char *name, gn_shader_sampler_kind *kind,
                        gn_shader_texture *usual, gn_error *err)
{
    const gn_export *export = shader->export;
    const gn_export_pass *pass =
        export ? &export->passes[gn_export_find_pass(export, &name)] : NULL;
    const gn_module *m = &(pass ? pass->shader : shader)->module;
    const int index = gn_find_sampler(m, name, err);
    if (index < 0)
        return false;
    const unsigned channel =
        g_str_has_prefix(name, "iChannel") ? name[strlen("iChannel")] - '0' : 4;
    const gn_channel *c = pass && channel < 4 ? &pass->channels[channel] : NULL;
    *kind = m->sampler_kinds->data[index];
    *usual = c && c->feed ? c->usual : (gn_shader_texture){0};
    return true;
}
