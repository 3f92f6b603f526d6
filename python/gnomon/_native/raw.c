// The exposure of camera raw files.
#include <gnomon/raw.h>

#include "binding.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_raw, gn_raw_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_device, gn_device_close)

static const gn_option_group *const groups[] = {&gn_raw_rule_options, &gn_raw_level_options,
                                                &gn_machine_options, NULL};

FUNCTION(options)
{
    return py_describe(groups);
}

static gn_raw *open_raw(const char *path, const gn_options *options, gn_error *err)
{
    gn_raw_levels levels;
    gn_raw_params params = {.workers = (int)gn_options_int(options, "workers")};
    return gn_raw_levels_of(options, &levels, &params, err) ? gn_raw_open(path, &params, err)
                                                            : NULL;
}

static bool analyse_file(const char *path, const gn_options *options, gn_raw_report *report,
                         gn_error *err)
{
    gn_machine_params machine;
    gn_options_fill(options, &gn_machine_options, &machine);
    const gn_raw_rules rules = gn_raw_rules_of(options);
    g_autoptr(gn_device) device =
        gn_device_open(&(gn_device_params){machine.device, .workers = machine.workers}, err);
    g_autoptr(gn_raw) raw = device ? open_raw(path, options, err) : NULL;
    return raw && gn_raw_analyse(raw, device, &rules, report, err);
}

static PyObject *channels_of(const gn_raw_report *report)
{
    PyObject *list = PyList_New(0);
    for (const gn_raw_channel *c = report->channels;
         list && c < report->channels + report->channel_count; c++)
        py_append(&list, Py_BuildValue("{sC sd sd sd sd sd}", "name", c->name, "black", c->black,
                                       "white", c->white, "clipped_share", c->clipped_share,
                                       "black_share", c->black_share, "headroom", c->headroom));
    return list;
}

static PyObject *if_known(double value)
{
    return value > 0 ? PyFloat_FromDouble(value) : Py_NewRef(Py_None);
}

FUNCTION(analyse)
{
    const char *path;
    PyObject *words;
    g_autoptr(gn_options) given = NULL;
    if (!PyArg_ParseTuple(args, "yO", &path, &words) || !(given = py_options(groups, words)))
        return NULL;
    gn_raw_report r;
    gn_error err;
    if (!WITHOUT_GIL(analyse_file(path, given, &r, &err)))
        return py_raise(&err);
    return Py_BuildValue(
        "{ss sd sd sd sd sN sN ss sN sN sN sN si si ss sN}", "verdict", gn_verdict_name(r.verdict),
        "headroom", r.headroom, "clipped_share", r.clipped_share, "midtone", r.midtone, "sharpness",
        r.sharpness, "channels", channels_of(&r), "camera", py_text(r.camera), "sensor", r.sensor,
        "iso", if_known(r.iso), "shutter", if_known(r.shutter), "aperture", if_known(r.aperture),
        "captured", if_known(r.captured), "width", r.width, "height", r.height, "white_source",
        gn_white_source_name(r.white_source), "histogram",
        py_bytes(r.histogram.bins, sizeof r.histogram.bins));
}

static bool draw_file(const char *path, const gn_options *options,
                      const gn_raw_preview_params *params, gn_image *picture, gn_error *err)
{
    g_autoptr(gn_raw) raw = open_raw(path, options, err);
    return raw && gn_raw_preview(raw, params, picture, err);
}

FUNCTION(preview)
{
    const char *path;
    PyObject *words;
    gn_raw_preview_params params = {.keep_color = true};
    int marks;
    g_autoptr(gn_options) given = NULL;
    if (!PyArg_ParseTuple(args, "yOip", &path, &words, &params.max_side, &marks) ||
        !(given = py_options(groups, words)))
        return NULL;
    params.mark_clipping = marks;
    gn_image picture;
    gn_error err;
    return WITHOUT_GIL(draw_file(path, given, &params, &picture, &err)) ? py_image(&picture)
                                                                        : py_raise(&err);
}

FUNCTION(stops)
{
    return PyLong_FromLong(GN_RAW_STOPS);
}

MODULE(raw, METHOD(options), METHOD(analyse), METHOD(preview), METHOD(stops))
