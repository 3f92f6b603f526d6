// Statistics and colours of arrays, streams and files.
#include <gnomon/stack.h>

#include "binding.h"

typedef struct engine {
    gn_device *device;
    gn_stats *stats;
} engine;

CAPSULE(engine)
CAPSULE(gn_stats_stream)
CAPSULE(gn_stack)

static void close_engine(engine *e)
{
    gn_stats_destroy(e->stats);
    gn_device_close(e->device);
    g_free(e);
}

FUNCTION(open_engine)
{
    gn_device_params params = {"cpu"}; // It counts samples sooner than a GPU receives them.
    if (!PyArg_ParseTuple(args, "i", &params.workers))
        return NULL;
    engine *e = g_new0(engine, 1);
    gn_error err;
    if ((e->device = gn_device_open(&params, &err)) &&
        (e->stats = gn_stats_create(e->device, &err)))
        return py_own(e, engine, close_engine, NULL);
    close_engine(e);
    return py_raise(&err);
}

FUNCTION(names)
{
    return Py_BuildValue("ss", GN_SCALE_NAMES, GN_COLORMAP_NAMES);
}

typedef struct request {
    gn_stats_options options;
    gn_interval fractions;
} request;

static int to_request(PyObject *tuple, request *r)
{
    int scale, all;
    if (!PyArg_Parse(tuple, "(iddp)", &scale, &r->fractions.low, &r->fractions.high, &all))
        return false;
    r->options = (gn_stats_options){scale, &r->fractions, .moments = all, .limits_only = !all};
    return true;
}

// As _stats.RECORD.
typedef struct record {
    double min, max, limits[2], mean, std;
    uint64_t count, nonfinite, histogram[GN_BINS];
} record;

static PyObject *records_of(const gn_summary *summaries, size_t count)
{
    PyObject *bytes = py_bytes(NULL, count * sizeof(record));
    record *r = bytes ? (record *)PyByteArray_AsString(bytes) : NULL;
    for (const gn_summary *s = summaries; r && s < summaries + count; s++, r++) {
        *r = (record){
            s->axis.range.low, s->axis.range.high, {s->limits.low, s->limits.high}, s->mean, s->std,
            s->count,          s->nonfinite};
        memcpy(r->histogram, s->bins, sizeof s->bins);
    }
    return bytes;
}

FUNCTION(measure)
{
    gn_stats_array_params params = {0};
    engine *e;
    g_auto(py_array) a = {0};
    request r;
    if (!PyArg_ParseTuple(args, "O&O&O&iO&", to_gn_monitor, &params.monitor, to_engine, &e,
                          to_array, &a, &params.kept_axes, to_request, &r))
        return NULL;
    params.options = r.options;
    const size_t count = gn_array_count(&a.array, MIN(params.kept_axes, a.array.axes));
    g_autofree gn_summary *summaries = g_try_new(gn_summary, count + 1);
    if (!summaries)
        return PyErr_NoMemory();
    gn_error err;
    return WITHOUT_GIL(gn_stats_measure_array(e->stats, &a.array, &params, summaries, &err))
               ? records_of(summaries, count)
               : py_raise(&err);
}

FUNCTION(open_stream)
{
    engine *e;
    g_auto(py_array) like = {0};
    request r;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_engine, &e, to_array, &like, to_request, &r))
        return NULL;
    gn_error err;
    gn_stats_stream *stream = gn_stats_stream_create_for(e->stats, &like.array, &r.options, &err);
    return stream
               ? py_own(stream, gn_stats_stream, gn_stats_stream_destroy, PyTuple_GetItem(args, 0))
               : py_raise(&err);
}

FUNCTION(add)
{
    gn_monitor *monitor;
    gn_stats_stream *stream;
    g_auto(py_array) piece = {0};
    if (!PyArg_ParseTuple(args, "O&O&O&", to_gn_monitor, &monitor, to_gn_stats_stream, &stream,
                          to_array, &piece))
        return NULL;
    gn_error err;
    if (!WITHOUT_GIL(gn_stats_stream_add_array(stream, &piece.array, monitor, &err)))
        return py_raise(&err);
    Py_RETURN_NONE;
}

FUNCTION(end_pass)
{
    gn_stats_stream *stream;
    if (!PyArg_ParseTuple(args, "O&", to_gn_stats_stream, &stream))
        return NULL;
    gn_error err;
    if (!WITHOUT_GIL(gn_stats_stream_end_pass(stream, &err)))
        return py_raise(&err);
    const gn_summary *summary = gn_stats_stream_summary(stream);
    return summary ? records_of(summary, 1) : Py_NewRef(Py_None);
}

FUNCTION(open_file)
{
    const char *path;
    gn_stack_params params = {0};
    if (!PyArg_ParseTuple(args, "yzz", &path, &params.hdu, &params.series))
        return NULL;
    gn_error err;
    gn_stack *stack = WITHOUT_GIL(gn_stack_open_with(path, &params, &err));
    if (!stack)
        return py_raise(&err);
    const gn_stack_info *info = gn_stack_get_info(stack);
    PyObject *shape = PyList_New(0);
    for (int i = 0; i < info->axes; i++)
        py_append(&shape, PyLong_FromLongLong(info->shape[i]));
    return Py_BuildValue("{sN sN ss sL si sN sN}", "handle",
                         py_own(stack, gn_stack, gn_stack_close, NULL), "shape", shape, "axes",
                         info->axis_names, "planes", (long long)info->planes, "channels",
                         info->channels, "whole", PyBool_FromLong(info->whole), "notes",
                         py_texts((char *const *)info->notes));
}

FUNCTION(measure_file)
{
    gn_stack_measure_params params = {0};
    engine *e;
    gn_stack *stack;
    long long plane;
    request r;
    if (!PyArg_ParseTuple(args, "O&O&O&LO&", to_gn_monitor, &params.monitor, to_engine, &e,
                          to_gn_stack, &stack, &plane, to_request, &r))
        return NULL;
    params.plane = plane;
    params.options = r.options;
    gn_error err;
    gn_stack_summary *s = WITHOUT_GIL(gn_stack_measure(stack, e->stats, &params, &err));
    if (!s)
        return py_raise(&err);
    PyObject *result = Py_BuildValue("NN", records_of(&s->all, 1),
                                     records_of(s->channels, gn_stack_get_info(stack)->channels));
    gn_stack_summary_free(s);
    return result;
}

FUNCTION(edges)
{
    gn_axis axis = {GN_F64};
    if (!PyArg_ParseTuple(args, "idd", &axis.scale, &axis.range.low, &axis.range.high))
        return NULL;
    double values[GN_BINS + 1];
    for (int i = 0; i <= GN_BINS; i++)
        values[i] = gn_axis_value(&axis, (double)i / GN_BINS);
    return py_bytes(values, sizeof values);
}

FUNCTION(colorize)
{
    gn_monitor *monitor;
    engine *e;
    g_auto(py_array) a = {0};
    gn_coloring how = {0};
    int reversed;
    Py_buffer rgb;
    if (!PyArg_ParseTuple(args, "O&O&O&(dd)iipw*", to_gn_monitor, &monitor, to_engine, &e, to_array,
                          &a, &how.limits.low, &how.limits.high, &how.scale, &how.colormap,
                          &reversed, &rgb))
        return NULL;
    how.reversed = reversed;
    gn_error err = {GN_ERROR_ARGUMENT, "the colours do not fit"};
    const bool ok =
        rgb.len / 3 == gn_array_count(&a.array, a.array.axes) &&
        WITHOUT_GIL(gn_stats_colorize_array(e->stats, &a.array, &how, monitor, rgb.buf, &err));
    PyBuffer_Release(&rgb);
    return ok ? Py_NewRef(Py_None) : py_raise(&err);
}

MODULE(stats, METHOD(open_engine), METHOD(names), METHOD(measure), METHOD(open_stream), METHOD(add),
       METHOD(end_pass), METHOD(open_file), METHOD(measure_file), METHOD(edges), METHOD(colorize))
