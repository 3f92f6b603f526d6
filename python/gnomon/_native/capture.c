// Videos, faces and reconstructions.
#include <gnomon/capture.h>
#include <gnomon/overview.h>

#include "binding.h"

FUNCTION(options)
{
    return py_describe(gn_capture_options);
}

static int to_options(PyObject *words, gn_options **options)
{
    return (*options = py_options(gn_capture_options, words)) != NULL;
}

// ---- Videos

// With all that the video borrows but its monitor.
typedef struct source {
    gn_video *video;
    gn_options *options;
} source;

CAPSULE(source)
CAPSULE(gn_frames)
CAPSULE(gn_frame)

static void close_source(source *s)
{
    gn_video_close(s->video);
    gn_options_free(s->options);
    g_free(s);
}

FUNCTION(open_video)
{
    gn_video_params params = {0};
    g_autoptr(gn_options) given = NULL;
    if (!PyArg_ParseTuple(args, "O&yO&O&", to_gn_monitor, &params.monitor, &params.path, to_path,
                          &params.second_path, to_options, &given))
        return NULL;
    params.footage = gn_footage_params_of(given);
    params.decoder = gn_options_text(given, "decoder");
    gn_options_fill(given, &gn_machine_options, &params.machine);
    gn_error err;
    gn_video *video = WITHOUT_GIL(gn_video_open(&params, &err));
    if (!video)
        return py_raise(&err);
    const gn_video_info info = gn_video_get_info(video);
    PyObject *about = Py_BuildValue(
        "iidLNNN", info.width, info.height, info.rate, (long long)info.estimated_frames,
        PyBool_FromLong(info.is_sphere), py_text(info.reading), py_text(info.doubt));
    source *s = g_memdup2(&(source){video, g_steal_pointer(&given)}, sizeof *s);
    return Py_BuildValue("NN", py_own(s, source, close_source, args), about);
}

// Reads (monitor, source, first, end, score width). The video has the monitor already.
static bool parse_span(PyObject *args, source **s, gn_frames_params *params)
{
    gn_monitor *monitor;
    long long first = 0, end = 0;
    const bool ok = PyArg_ParseTuple(args, "O&O&LLi", to_gn_monitor, &monitor, to_source, s, &first,
                                     &end, &params->score_width);
    params->first = first;
    params->end = end;
    return ok;
}

FUNCTION(read_scores)
{
    source *s;
    gn_frames_params span;
    if (!parse_span(args, &s, &span))
        return NULL;
    gn_video_scores found = {0};
    const gn_video_read_params params = {span.first, span.end, .scores = &found,
                                         .score_width = span.score_width};
    gn_error err;
    if (!WITHOUT_GIL(gn_video_read(s->video, &params, &err)))
        return py_raise(&err);
    PyObject *result = Py_BuildValue("NN", py_bytes(found.scores, found.count * sizeof(gn_score)),
                                     py_text(found.damage));
    gn_video_scores_clear(&found);
    return result;
}

FUNCTION(open_frames)
{
    source *s;
    gn_frames_params span;
    if (!parse_span(args, &s, &span))
        return NULL;
    gn_error err;
    gn_frames *frames = WITHOUT_GIL(gn_frames_open(s->video, &span, &err));
    return frames ? py_own(frames, gn_frames, gn_frames_close, PyTuple_GetItem(args, 1))
                  : py_raise(&err);
}

// After the last frame it gives the damage.
FUNCTION(next_frame)
{
    gn_monitor *monitor;
    PyObject *video;
    gn_frames *frames;
    if (!PyArg_ParseTuple(args, "O&OO&", to_gn_monitor, &monitor, &video, to_gn_frames, &frames))
        return NULL;
    gn_frame *frame;
    gn_score s;
    gn_error err;
    if (!WITHOUT_GIL(gn_frames_next(frames, &frame, &s, &err)))
        return py_raise(&err);
    if (!frame)
        return py_text(gn_frames_damage(frames));
    const double time = gn_frame_time(frame);
    return Py_BuildValue("NLd(dddd)", py_own(frame, gn_frame, gn_frame_free, video),
                         (long long)s.frame, time, s.sharpness, s.exposure, s.contrast, s.motion);
}

FUNCTION(frame_rgb)
{
    gn_frame *frame;
    if (!PyArg_ParseTuple(args, "O&", to_gn_frame, &frame))
        return NULL;
    gn_image rgb;
    gn_error err;
    return WITHOUT_GIL(gn_frame_rgb(frame, &rgb, &err)) ? py_image(&rgb) : py_raise(&err);
}

// ---- Faces

CAPSULE(gn_projector)

FUNCTION(create_projector)
{
    return py_own(gn_projector_create(), gn_projector, gn_projector_free, NULL);
}

FUNCTION(faces)
{
    gn_monitor *monitor;
    gn_projector *projector;
    g_auto(py_array) panorama = {0};
    g_autoptr(gn_options) given = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_gn_monitor, &monitor, to_gn_projector, &projector,
                          to_array, &panorama, to_options, &given))
        return NULL;
    gn_rig_views rig;
    gn_error err;
    if (!gn_rig_views_of(given, &rig, &err))
        return py_raise(&err);
    const gn_projector_params params = {&panorama.array, rig.views, rig.count,
                                        (int)gn_options_int(given, "workers"), monitor};
    gn_image images[GN_MAX_CAMERAS];
    if (!WITHOUT_GIL(gn_projector_views(projector, &params, images, &err)))
        return py_raise(&err);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; i < rig.count; i++)
        py_append(&list, Py_BuildValue("sNddd", rig.names[i], py_image(&images[i]),
                                       rig.views[i].yaw, rig.views[i].pitch, rig.views[i].focal));
    return list;
}

// ---- Reconstructions

FUNCTION(reconstruct)
{
    gn_capture_params params = {.stages = 1 << GN_STAGE_RECONSTRUCT};
    g_autoptr(gn_options) given = NULL;
    if (!PyArg_ParseTuple(args, "O&O&", to_gn_monitor, &params.monitor, to_options, &given))
        return NULL;
    params.options = given;
    gn_capture_summary s;
    gn_error err;
    PyObject *result =
        WITHOUT_GIL(gn_capture_run(&params, &s, &err))
            ? Py_BuildValue("{sz sd sz sz sN}", "verdict",
                            s.poses.judged ? gn_scene_verdict_name(s.poses.verdict) : NULL,
                            "error_degrees", s.poses.error_degrees, "up_source", s.poses.up_source,
                            "scale_source", s.poses.scale_source, "notes", py_texts(s.notes))
            : py_raise(&err);
    gn_capture_summary_clear(&s);
    return result;
}

static PyObject *list_frames(const gn_overview_scene *shown)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < shown->scene.frame_count; i++) {
        const gn_overview_pose *frame = &shown->frames[i];
        const gn_pose *pose = &shown->scene.poses[i];
        py_append(&list,
                  Py_BuildValue("NzdNN", PyUnicode_DecodeFSDefault(frame->stem),
                                pose->loss ? gn_loss_cause(pose->loss) : NULL, frame->moment.time,
                                py_bytes(pose->position, sizeof pose->position),
                                py_bytes(pose->rotation, sizeof pose->rotation)));
    }
    return list;
}

// One member of each point, packed.
static PyObject *pack_points(const gn_scene *scene, gn_member member)
{
    PyObject *bytes = py_bytes(NULL, scene->point_count * member.size);
    char *to = bytes ? PyByteArray_AsString(bytes) : NULL;
    for (size_t i = 0; to && i < scene->point_count; i++)
        memcpy(to + i * member.size, (char *)&scene->points[i] + member.offset, member.size);
    return bytes;
}

FUNCTION(read_scene)
{
    const char *folder;
    if (!PyArg_ParseTuple(args, "y", &folder))
        return NULL;
    gn_error err;
    gn_overview_scene *shown = WITHOUT_GIL(gn_overview_read_scene(folder, &err));
    if (!shown)
        return py_raise(&err);
    PyObject *result =
        Py_BuildValue("NNN", list_frames(shown),
                      pack_points(&shown->scene, (gn_member)GN_MEMBER(gn_point, position)),
                      pack_points(&shown->scene, (gn_member)GN_MEMBER(gn_point, colour)));
    gn_overview_scene_free(shown);
    return result;
}

MODULE(capture, METHOD(options), METHOD(open_video), METHOD(read_scores), METHOD(open_frames),
       METHOD(next_frame), METHOD(frame_rgb), METHOD(create_projector), METHOD(faces),
       METHOD(reconstruct), METHOD(read_scene))
