// Compiling, running and analysing shaders.
#include <gnomon/shader_analysis.h>

#include "binding.h"

CAPSULE(gn_shader)
CAPSULE(gn_shader_state)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gn_shader_parameters, gn_shader_parameters_free)

// Numbers come as bytes, whose data is aligned for doubles.
#define DOUBLES(bytes, size) (const double *)(bytes), (size_t)(size) / sizeof(double)

FUNCTION(compile)
{
    gn_shader_params params = {0};
    g_auto(GStrv) folders = NULL;
    g_auto(GStrv) defines = NULL;
    if (!PyArg_ParseTuple(args, "O&zO&O&O&izO&", to_path, &params.path, &params.source, to_path,
                          &params.common, to_strings, &folders, to_strings, &defines,
                          &params.dialect, &params.pass, to_path, &params.media))
        return NULL;
    params.defines = (const char *const *)defines;
    params.include_folders = (const char *const *)folders;
    gn_error err;
    gn_shader *shader = WITHOUT_GIL(gn_shader_compile(&params, &err));
    if (!shader)
        return py_raise(&err);
    PyObject *about =
        Py_BuildValue("iNNNN", gn_shader_dialect_of(shader), py_text(gn_shader_name(shader)),
                      py_text(gn_shader_pass(shader)), PyBool_FromLong(gn_shader_is_opaque(shader)),
                      py_text(gn_shader_warning(shader)));
    return Py_BuildValue("NN", py_own(shader, gn_shader, gn_shader_free, NULL), about);
}

// ---- States

FUNCTION(create_state)
{
    gn_shader *shader;
    if (!PyArg_ParseTuple(args, "O&", to_gn_shader, &shader))
        return NULL;
    return py_own(gn_shader_state_create(shader), gn_shader_state, gn_shader_state_free,
                  PyTuple_GetItem(args, 0));
}

FUNCTION(set_view)
{
    gn_shader_state *state;
    int width, height, frame;
    double time, rate;
    if (!PyArg_ParseTuple(args, "O&iidid", to_gn_shader_state, &state, &width, &height, &time,
                          &frame, &rate))
        return NULL;
    gn_shader_set_time(state, time, frame, rate);
    gn_error err;
    return gn_shader_set_size(state, width, height, &err) ? Py_NewRef(Py_None) : py_raise(&err);
}

FUNCTION(set)
{
    gn_shader_state *state;
    const char *name, *values;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&sy#", to_gn_shader_state, &state, &name, &values, &size))
        return NULL;
    gn_error err;
    return gn_shader_set(state, name, DOUBLES(values, size), &err) ? Py_NewRef(Py_None)
                                                                   : py_raise(&err);
}

static PyObject *value_of(const gn_shader_value *value)
{
    return Py_BuildValue("s#N", value->count ? value->kinds : "", (Py_ssize_t)value->count,
                         py_bytes(value->scalars, value->count * sizeof(double)));
}

FUNCTION(get)
{
    gn_shader_state *state;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", to_gn_shader_state, &state, &name))
        return NULL;
    gn_shader_value value;
    gn_error err;
    return WITHOUT_GIL(gn_shader_get(state, name, &value, &err)) ? value_of(&value)
                                                                 : py_raise(&err);
}

// A negative filter or wrap stands for the one that the shader asks for.
FUNCTION(bind)
{
    gn_shader *shader;
    gn_shader_state *state;
    const char *name;
    g_auto(py_array) picture = {0};
    int filter, wrap, layers;
    if (!PyArg_ParseTuple(args, "O&O&sO&iii", to_gn_shader, &shader, to_gn_shader_state, &state,
                          &name, to_array, &picture, &filter, &wrap, &layers))
        return NULL;
    gn_shader_sampler_kind kind;
    gn_shader_texture texture = {0};
    gn_error err;
    if (!gn_shader_describe(shader, name, &kind, &texture, &err))
        return py_raise(&err);
    gn_image image;
    g_auto(gn_image) copy = {0};
    texture.image = &image;
    texture.layers = layers;
    texture.filter = filter < 0 ? texture.filter : (gn_shader_filter)filter;
    texture.wrap = wrap < 0 ? texture.wrap : (gn_shader_wrap)wrap;
    return WITHOUT_GIL(gn_array_as_image(&picture.array, &image, &copy, &err) &&
                       gn_shader_bind(state, name, &texture, &err))
               ? Py_NewRef(Py_None)
               : py_raise(&err);
}

// ---- Runs

FUNCTION(prepare)
{
    gn_shader_render_params params = {0};
    gn_shader_state *state;
    if (!PyArg_ParseTuple(args, "O&O&i", to_gn_monitor, &params.monitor, to_gn_shader_state, &state,
                          &params.workers))
        return NULL;
    gn_error err;
    return WITHOUT_GIL(gn_shader_prepare(state, &params, &err)) ? Py_NewRef(Py_None)
                                                                : py_raise(&err);
}

FUNCTION(render)
{
    gn_shader_render_params params = {0};
    gn_shader_state *state;
    int to_u8, opaque;
    if (!PyArg_ParseTuple(args, "O&O&ipp", to_gn_monitor, &params.monitor, to_gn_shader_state,
                          &state, &params.workers, &to_u8, &opaque))
        return NULL;
    params.to_u8 = to_u8;
    params.opaque = opaque;
    g_auto(gn_image) image = {0};
    gn_error err;
    return WITHOUT_GIL(gn_shader_render(state, &params, &image, &err)) ? py_image(&image)
                                                                       : py_raise(&err);
}

FUNCTION(check)
{
    gn_shader_render_params params = {0};
    gn_shader_state *state;
    if (!PyArg_ParseTuple(args, "O&O&i", to_gn_monitor, &params.monitor, to_gn_shader_state, &state,
                          &params.workers))
        return NULL;
    gn_shader_report report;
    gn_error err;
    if (!WITHOUT_GIL(gn_shader_check(state, &params, &report, &err)))
        return py_raise(&err);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < report.count; i++) {
        const gn_shader_finding *f = &report.findings[i];
        py_append(&list,
                  Py_BuildValue("{ss sN si sN sN sL s(ii) sN si sN}", "kind",
                                gn_shader_fault_name(f->kind), "file", py_text(f->file), "line",
                                f->line, "operation", py_text(f->operation), "reason",
                                py_text(f->reason), "pixels", (long long)f->pixels, "first", f->x,
                                f->y, "render_pass", py_text(f->pass), "frame", f->frame,
                                "accepted", PyBool_FromLong(f->accepted)));
    }
    gn_shader_report_free(&report);
    return list;
}

FUNCTION(call)
{
    gn_shader_state *state;
    const char *function, *values;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&sy#", to_gn_shader_state, &state, &function, &values, &size))
        return NULL;
    g_autofree double *arguments = g_memdup2(values, size + 1); // Bytes end with a NUL.
    gn_shader_value value;
    gn_error err;
    if (!WITHOUT_GIL(gn_shader_call(state, NULL, function, arguments,
                                    (size_t)size / sizeof *arguments, &value, &err)))
        return py_raise(&err);
    return Py_BuildValue("NN", value_of(&value), py_bytes(arguments, size));
}

static bool enclose(gn_shader_state *state, gn_shader_bounds_params params, char **names,
                    const double *ends, size_t count, gn_shader_bounds *bounds, gn_error *err)
{
    params.range_count = MIN(g_strv_length(names), count / 2);
    g_autofree gn_shader_range *ranges = g_new(gn_shader_range, params.range_count);
    for (size_t i = 0; i < params.range_count; i++)
        ranges[i] = (gn_shader_range){names[i], ends[2 * i], ends[2 * i + 1]};
    params.ranges = ranges;
    return gn_shader_bound(state, &params, bounds, err);
}

FUNCTION(bounds)
{
    gn_shader_bounds_params p = {0};
    gn_shader_state *state;
    g_auto(GStrv) names = NULL;
    const char *ends;
    Py_ssize_t size;
    int boxes;
    if (!PyArg_ParseTuple(args, "O&O&i(iiii)O&y#i", to_gn_monitor, &p.monitor, to_gn_shader_state,
                          &state, &p.workers, &p.x0, &p.y0, &p.x1, &p.y1, to_strings, &names, &ends,
                          &size, &boxes))
        return NULL;
    p.boxes = boxes;
    gn_shader_bounds b;
    gn_error err;
    if (!WITHOUT_GIL(enclose(state, p, names, DOUBLES(ends, size), &b, &err)))
        return py_raise(&err);
    return Py_BuildValue("NNNN", py_bytes(b.min, sizeof b.min), py_bytes(b.max, sizeof b.max),
                         py_bytes(b.may_be_nan, sizeof b.may_be_nan),
                         PyBool_FromLong(b.may_discard));
}

// ---- Derivatives

// Moves those of `wanted` that are not yet among the first `placed` there, and gives the new count.
static size_t place(gn_shader_parameters *all, size_t placed, const gn_shader_parameters *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        size_t at = placed;
        while (at < all->count && all->items[at].id != wanted->items[i].id)
            at++;
        if (at == all->count)
            continue;
        const gn_shader_parameter found = all->items[at];
        all->items[at] = all->items[placed];
        all->items[placed++] = found;
    }
    return placed;
}

// In the order of the names, which is the order in which a caller lists their values.
// Without names: the literals of the shader's own file, and the uniforms if `kinds` has them.
static bool pick(gn_shader_state *state, char **names, unsigned kinds,
                 gn_shader_parameters *parameters, gn_error *err)
{
    const unsigned all = GN_SHADER_OWN_LITERALS | GN_SHADER_INCLUDED_LITERALS | GN_SHADER_UNIFORMS;
    if (!gn_shader_pick(state, *names ? all : kinds, (const char *const *)names, parameters, err))
        return false;
    for (size_t placed = 0; *names; names++) {
        g_auto(gn_shader_parameters) named = {0};
        if (!gn_shader_pick(state, all, (const char *[]){*names, NULL}, &named, err))
            return false;
        placed = place(parameters, placed, &named);
    }
    return true;
}

static PyObject *list_parameters(const gn_shader_parameters *parameters)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < parameters->count; i++) {
        const gn_shader_parameter *p = &parameters->items[i];
        py_append(&list, Py_BuildValue("NNiif", py_text(p->name), py_text(p->name ? NULL : p->file),
                                       p->line, p->column, p->value));
    }
    return list;
}

FUNCTION(gradient)
{
    gn_shader_state *state;
    g_auto(GStrv) names = NULL;
    int x, y;
    if (!PyArg_ParseTuple(args, "O&O&ii", to_gn_shader_state, &state, to_strings, &names, &x, &y))
        return NULL;
    g_auto(gn_shader_parameters) parameters = {0};
    gn_error err;
    if (!WITHOUT_GIL(
            pick(state, names, GN_SHADER_OWN_LITERALS | GN_SHADER_UNIFORMS, &parameters, &err)))
        return py_raise(&err);
    gn_shader_pixel pixel;
    g_autofree float(*slopes)[4] = g_malloc_n(parameters.count, sizeof *slopes);
    if (!WITHOUT_GIL(gn_shader_gradient(state, &parameters, x, y, &pixel, slopes, &err)))
        return py_raise(&err);
    return Py_BuildValue("NNN", list_parameters(&parameters),
                         py_bytes(pixel.color, sizeof pixel.color),
                         py_bytes(slopes, parameters.count * sizeof *slopes));
}

typedef struct objective {
    gn_shader_parameters parameters;
    gn_shader_loss *loss;
} objective;

CAPSULE(objective)

static void free_objective(objective *o)
{
    gn_shader_loss_free(o->loss);
    gn_shader_parameters_free(&o->parameters);
    g_free(o);
}

FUNCTION(create_loss)
{
    gn_image image;
    gn_shader_fit_params params = {&image};
    gn_shader_state *state;
    g_auto(GStrv) names = NULL;
    g_auto(py_array) target = {0};
    if (!PyArg_ParseTuple(args, "O&O&iO&O&", to_gn_monitor, &params.monitor, to_gn_shader_state,
                          &state, &params.workers, to_strings, &names, to_array, &target))
        return NULL;
    g_autoptr(PyObject) parents = PyTuple_GetSlice(args, 0, 2);
    if (!parents)
        return NULL;
    objective *o = g_new0(objective, 1);
    g_auto(gn_image) copy = {0};
    gn_error err;
    if (!WITHOUT_GIL(gn_array_as_image(&target.array, &image, &copy, &err) &&
                     pick(state, names, GN_SHADER_OWN_LITERALS, &o->parameters, &err) &&
                     (o->loss = gn_shader_loss_create(state, &o->parameters, &params, &err)))) {
        free_objective(o);
        return py_raise(&err);
    }
    PyObject *parameters = list_parameters(&o->parameters);
    return Py_BuildValue("NN", py_own(o, objective, free_objective, parents), parameters);
}

static bool check_values(const objective *o, Py_ssize_t size)
{
    const size_t count = (size_t)size / sizeof(float);
    return count == o->parameters.count ||
           PyErr_Format(PyExc_ValueError, "%zu values for %zu parameters", count,
                        o->parameters.count);
}

FUNCTION(loss_at)
{
    objective *o;
    const float *values;
    Py_ssize_t size;
    float edges;
    if (!PyArg_ParseTuple(args, "O&y#f", to_objective, &o, &values, &size, &edges) ||
        !check_values(o, size))
        return NULL;
    g_autofree double *slopes = g_new0(double, o->parameters.count + 1);
    double loss;
    gn_error err;
    if (!WITHOUT_GIL(gn_shader_loss_at(o->loss, values, edges, &loss, slopes, &err)))
        return py_raise(&err);
    return Py_BuildValue("dN", loss, py_bytes(slopes, o->parameters.count * sizeof *slopes));
}

FUNCTION(rewrite)
{
    gn_shader *shader;
    objective *o;
    const float *values;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&O&y#", to_gn_shader, &shader, to_objective, &o, &values,
                          &size) ||
        !check_values(o, size))
        return NULL;
    const size_t count = o->parameters.count;
    g_autofree gn_shader_parameter *items = g_memdup2(o->parameters.items, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i].value = values[i];
    gn_bytes source;
    gn_error err;
    if (!gn_shader_rewrite(shader, &(gn_shader_parameters){items, count}, &source, &err))
        return py_raise(&err);
    PyObject *text = PyUnicode_DecodeUTF8((char *)source.data, (Py_ssize_t)source.size, "replace");
    gn_bytes_free(&source);
    return text;
}

MODULE(shader, METHOD(compile), METHOD(create_state), METHOD(set_view), METHOD(set), METHOD(get),
       METHOD(bind), METHOD(prepare), METHOD(render), METHOD(check), METHOD(call), METHOD(bounds),
       METHOD(gradient), METHOD(create_loss), METHOD(loss_at), METHOD(rewrite))
