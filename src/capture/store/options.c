#include "capture/store/options.h"

#include <math.h>

#include "base/error.h"

enum {
    KEPT = GN_OPTION_RECORDED,
    COMMON = GN_OPTION_COMMON,
    LIST = GN_OPTION_REPEATS | GN_OPTION_GREEDY
};

#define RUN(member)   .to = GN_MEMBER(gn_run_params, member)
#define INPUT(member) .to = GN_MEMBER(gn_input_params, member)
#define FACES(member) .to = GN_MEMBER(gn_face_params, member)

const gn_option_group gn_project_options = {
    "Project",
    (const gn_option[]){
        {"project-dir", GN_OPTION_FOLDER, "DIR", NULL, "The folder that holds the results",
         .flags = COMMON, RUN(folder)},
        {"reset-options", GN_OPTION_FLAG,
         .help = "Take the default, not the recorded value, for each option left out", RUN(reset)},
        {"shard", GN_OPTION_TEXT, "K/N", NULL,
         "Do share K of N beside other runs; `gnomon rig` then finishes the project", RUN(shard)},
        {0},
    },
};

const gn_option_group gn_input_options = {
    "Inputs",
    (const gn_option[]){
        {"video", GN_OPTION_FILE, "FILE", NULL, "Videos to add or bring up to date",
         .flags = LIST | COMMON, RUN(videos)},
        {"images", GN_OPTION_FOLDER, "DIR", NULL, "Folders of panoramas, in place of video",
         .flags = LIST, RUN(images)},
        {"forget", GN_OPTION_TEXT, "NAME", NULL, "Remove an input and all that was made from it",
         .flags = LIST, RUN(forget)},
        {"drop", GN_OPTION_TEXT, "FRAME", NULL, "Drop frames, as deleting them does", .flags = LIST,
         RUN(drop)},
        {"restore", GN_OPTION_TEXT, "FRAME", NULL,
         "Bring back dropped frames: these, those of these inputs, or all", .flags = LIST,
         .implicit = "", RUN(restore)},
        {0},
    },
};

const gn_option_group gn_footage_options = {
    "Footage",
    (const gn_option[]){
        {"projection", GN_OPTION_CHOICE, "auto|equirect|dual-fisheye|gopro-eac|flat", "auto",
         "What the pictures show", .flags = KEPT, INPUT(footage.projection)},
        {"lens-fov", GN_OPTION_REAL, "DEGREES", NULL,
         "A fisheye's field across its picture's height; else from the file or the seam", 180, 250,
         KEPT, INPUT(footage.lens_fov)},
        {"lens-centres", GN_OPTION_TEXT, "X1,Y1,X2,Y2", NULL,
         "The circles' centres, in shares of each lens's picture", .flags = KEPT, .numbers = {4, 4},
         INPUT(footage.lens_centres)},
        {"lens-rotation", GN_OPTION_TEXT, "YAW,PITCH,ROLL", NULL,
         "The back lens's turn from looking straight back; six numbers turn both lenses",
         .flags = KEPT, .numbers = {3, 6}, INPUT(footage.lens_rotation),
         .given = GN_MEMBER(gn_input_params, footage.has_lens_rotation)},
        {"tone-map", GN_OPTION_CHOICE, "auto|off|hlg|pq", "auto",
         "The HDR curve to map to sRGB; auto goes by the file's tags", .flags = KEPT,
         INPUT(footage.tone_map)},
        {"lut", GN_OPTION_FILE, "FILE", NULL, "A .cube LUT to apply, in place of tone mapping",
         .flags = KEPT, INPUT(footage.lut)},
        {"rotate", GN_OPTION_TEXT, "YAW,PITCH,ROLL", "0,0,0",
         "Turn the view right, up and clockwise, in degrees", .flags = KEPT, .numbers = {3, 3},
         INPUT(footage.rotate)},
        {"start", GN_OPTION_TEXT, "WHEN", NULL,
         "The first frame: its number, or a time such as 12.5s or 1:30", .flags = KEPT,
         INPUT(start)},
        {"end", GN_OPTION_TEXT, "WHEN", NULL, "Stop before this frame or time", .flags = KEPT,
         INPUT(end)},
        {"gps", GN_OPTION_FILE, "FILE", NULL,
         "A GPX track for a video, matched by time, or DJI's SRT; or '' for the video's own",
         .flags = KEPT, INPUT(gps)},
        {"gps-offset", GN_OPTION_REAL, "SECONDS", NULL,
         "Add this to the video's clock to get that track's", -1e10, 1e10, KEPT, INPUT(gps_offset)},
        {0},
    },
};

const gn_option_group gn_extract_options = {
    "Extract",
    (const gn_option[]){
        {"extract-selection", GN_OPTION_CHOICE, "chunk|spread|motion", "chunk",
         "The sharpest frame of each chunk, of the whole video, or of each span of equal motion",
         .flags = KEPT | COMMON, INPUT(selection.mode)},
        {"extract-chunk-size", GN_OPTION_INT, "N", "30", "Frames in a chunk", 1, 1e9, KEPT | COMMON,
         INPUT(selection.chunk_size)},
        {"extract-every", GN_OPTION_TEXT, "TIME", NULL,
         "A chunk as a time, such as 0.5s; a project that `reconstruct` starts has 1s",
         .flags = KEPT, INPUT(every)},
        {"extract-target-count", GN_OPTION_INT, "N", "300",
         "Frames to take from each video in spread mode, and in motion mode if given", 1, 1e9, KEPT,
         INPUT(selection.target_count), .given = GN_MEMBER(gn_input_params, has_target_count)},
        {"extract-min-gap", GN_OPTION_INT, "N", "0",
         "Least distance between picks, in frames; in spread mode 0 derives one", 0, 1e9, KEPT,
         INPUT(selection.min_gap)},
        {"extract-scale", GN_OPTION_INT, "PX", "1920", "Width at which to score; 0 for full size",
         0, 1e6, KEPT, INPUT(scale)},
        {"extract-min-sharpness", GN_OPTION_REAL, "X", NULL, "Reject blurrier frames",
         .flags = KEPT, INPUT(selection.min_sharpness)},
        {"extract-min-exposure", GN_OPTION_REAL, "X", NULL, "Reject a lower mean luma, of 255",
         .flags = KEPT, INPUT(selection.min_exposure)},
        {"extract-max-exposure", GN_OPTION_REAL, "X", NULL, "Reject a higher mean luma",
         .flags = KEPT, INPUT(selection.max_exposure)},
        {"extract-min-contrast", GN_OPTION_REAL, "X", NULL, "Reject a lower deviation of luma",
         .flags = KEPT, INPUT(selection.min_contrast)},
        {"extract-min-motion", GN_OPTION_REAL, "X", NULL,
         "Reject less change since the frame before", .flags = KEPT, INPUT(selection.min_motion)},
        {"extract-max-motion", GN_OPTION_REAL, "X", NULL, "Reject more change", .flags = KEPT,
         INPUT(selection.max_motion)},
        {"extract-bad-frame-action", GN_OPTION_CHOICE, "skip|keep|warn", "skip",
         "For a chunk with all frames rejected: nothing, its sharpest, or that and a warning",
         .flags = KEPT, INPUT(selection.bad_frame_action)},
        {"extract-regenerate-metadata", GN_OPTION_FLAG,
         .help = "Score again, though the CSV is current", INPUT(regenerate)},
        {"extract-format", GN_OPTION_CHOICE, "jpg|png", "jpg",
         "Format of frames and faces; stills keep theirs unless this is given", .flags = KEPT,
         INPUT(format), .given = GN_MEMBER(gn_input_params, has_format)},
        {"extract-jpeg-quality", GN_OPTION_INT, "Q", "95", "Quality of frames", 1, 100, KEPT,
         INPUT(quality)},
        {"extract-batch", GN_OPTION_INT, "N", "8", "Frames in one GPU submission", 1, 1024,
         INPUT(batch)},
        {0},
    },
};

const gn_option_group gn_cubemap_options = {
    "Cubemap",
    (const gn_option[]){
        {"cubemap-face-size", GN_OPTION_INT, "PX", "1600", "Width and height of a face", 2, 16384,
         KEPT | COMMON, FACES(size)},
        {"cubemap-skip-faces", GN_OPTION_TEXT, "FACES", "U,D",
         "Faces to leave out, of F,R,B,L,U,D; or none", .flags = KEPT | COMMON,
         FACES(cameras.skipped)},
        {"cubemap-jpeg-quality", GN_OPTION_INT, "Q", "95", "Quality of faces", 1, 100, KEPT,
         FACES(quality)},
        {"cubemap-resume", GN_OPTION_FLAG, .help = "Take faces that are not on record as done",
         FACES(resume)},
        {"cubemap-batch", GN_OPTION_INT, "N", "4", "Faces in one GPU submission", 1, 1024,
         FACES(batch)},
        {0},
    },
};

const gn_option_group gn_position_options = {
    "Position",
    (const gn_option[]){
        {"no-gps", GN_OPTION_FLAG, .help = "Leave positions out of frames and faces", .flags = KEPT,
         FACES(no_gps)},
        {0},
    },
};

const gn_option_group gn_camera_options = {
    "Cameras",
    (const gn_option[]){
        {"layout", GN_OPTION_CHOICE, "cube|overlap12", "cube",
         "A cube's faces, or three rings of four overlapping views", .flags = KEPT,
         FACES(cameras.layout)},
        {"cubemap-fov", GN_OPTION_REAL, "DEGREES", "90", "A face's field of view", 10, 170, KEPT,
         FACES(cameras.fov)},
        {"rig-intrinsics", GN_OPTION_CHOICE, "linspace|half", "linspace",
         "Whether that spans the outer pixels' centres or their edges", .flags = KEPT,
         FACES(cameras.intrinsics)},
        {0},
    },
};

const gn_option_group gn_rig_options = {
    "Rig",
    (const gn_option[]){
        {"rig-ref-face", GN_OPTION_TEXT, "FACE", "F", "The reference camera", .flags = KEPT,
         FACES(cameras.reference)},
        {"rig-link", GN_OPTION_CHOICE, "hardlink|symlink|copy", "hardlink",
         "How COLMAP's folders get their files", .flags = KEPT, FACES(link)},
        {0},
    },
};

const gn_option_group gn_decoder_options = {
    "Decoding",
    (const gn_option[]){
        {"decoder", GN_OPTION_TEXT, "auto|software|NAME", "auto",
         "What decodes video; NAME is a hardware type of FFmpeg's, such as cuda or vaapi",
         RUN(decoder)},
        {0},
    },
};

const gn_option_group gn_stage_options = {
    "Stages",
    (const gn_option[]){
        {"start-stage", GN_OPTION_CHOICE, "extract|cubemap|masks|rig", "extract",
         "Leave out the stages before this", RUN(start_stage)},
        {"skip-masks", GN_OPTION_FLAG, .help = "Make no masks; your own are still used",
         .flags = COMMON, RUN(skip_masks)},
        {0},
    },
};

gn_input_params gn_input_params_from(const gn_options *options)
{
    gn_input_params params = {0};
    gn_options_fill(options, &gn_footage_options, &params);
    gn_options_fill(options, &gn_extract_options, &params);
    if (params.selection.mode == GN_SELECT_MOTION && !params.has_target_count)
        params.selection.target_count = 0;
    return params;
}

gn_input_params gn_input_params_recorded(const json_t *recorded)
{
    g_autoptr(gn_options) options = gn_options_merge(NULL, recorded, NULL);
    gn_input_params params = gn_input_params_from(options);
    params.start = params.end = params.footage.lut = NULL;
    return params;
}

bool gn_turn_between(const gn_input_params *before, const gn_input_params *after, gn_rotation *turn)
{
    const double *a = before->footage.rotate, *b = after->footage.rotate;
    *turn = gn_rotation_times(gn_rotation_inverse(gn_rotation_of(a[0], a[1], a[2])),
                              gn_rotation_of(b[0], b[1], b[2]));
    return fabs(turn->w) < 1 - 1e-12;
}

gn_face_params gn_face_params_from(const gn_options *options)
{
    gn_face_params params;
    gn_options_fill(options, &gn_cubemap_options, &params);
    gn_options_fill(options, &gn_position_options, &params);
    gn_options_fill(options, &gn_camera_options, &params);
    gn_options_fill(options, &gn_rig_options, &params);
    return params;
}

bool gn_rig_views_of(const gn_options *options, gn_rig_views *views, gn_error *err)
{
    const gn_face_params params = gn_face_params_from(options);
    gn_cameras cameras;
    *views = (gn_rig_views){0};
    if (!gn_cameras_from(&cameras, &params.cameras, err))
        return false;
    for (int i = 0; i < cameras.count; i++) {
        if (cameras.wanted >> i & 1) {
            views->names[views->count] = cameras.all[i].name;
            views->views[views->count++] = gn_cameras_view(&cameras, i, params.size);
        }
    }
    return true;
}

gn_footage_params gn_footage_params_of(const gn_options *options)
{
    gn_input_params params;
    gn_options_fill(options, &gn_footage_options, &params);
    return params.footage;
}

static bool take_given(gn_options *options, const gn_option *option, const gn_options *given,
                       gn_error *err)
{
    for (const char *const *value = gn_options_list(given, option->name); *value; value++) {
        const bool is_path = option->type == GN_OPTION_FILE && option->flags & GN_OPTION_RECORDED;
        g_autofree char *text =
            is_path && **value ? g_canonicalize_filename(*value, NULL) : g_strdup(*value);
        if (!gn_options_set(options, option->name, text, err))
            return false;
    }
    return true;
}

// JSON holds only UTF-8, so other bytes are recorded with escapes.
static json_t *json_of(const char *text)
{
    if (g_utf8_validate(text, -1, NULL))
        return json_string(text);
    g_autofree char *escaped = g_uri_escape_string(text, "/", false);
    return json_pack("{s:s}", "escaped", escaped);
}

// We write strings, but a number or a boolean that the user has typed in means the same.
static char *text_of(const json_t *value)
{
    if (json_object_get(value, "escaped"))
        return g_uri_unescape_string(gn_json_text(value, "escaped"), NULL);
    if (!value || json_is_null(value) || json_is_string(value))
        return g_strdup(json_string_value(value));
    g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return g_strdup(text);
}

// Options that say one thing in two ways. Giving either puts the other out of force.
static const char *const rivals[][2] = {{"camera-height", "distance"},
                                        {"extract-chunk-size", "extract-every"}};

static const char *rival_given(const gn_options *given, const char *name)
{
    for (size_t i = 0; given && i < G_N_ELEMENTS(rivals); i++)
        for (int k = 0; k < 2; k++)
            if (g_str_equal(rivals[i][k], name) && gn_options_given(given, rivals[i][!k]))
                return rivals[i][!k];
    return NULL;
}

static bool merge(gn_options *options, const gn_option *option, const gn_options *given,
                  const json_t *recorded, gn_error *err)
{
    const char *rival = rival_given(given, option->name);
    if (given && gn_options_given(given, option->name))
        return rival ? gn_fail(err, GN_ERROR_ARGUMENT,
                               "give " GN_OPT("%s") " or " GN_OPT("%s") ", not both", option->name,
                               rival)
                     : take_given(options, option, given, err);
    g_autofree char *text = text_of(json_object_get(recorded, option->name));
    return !text || rival || !(option->flags & GN_OPTION_RECORDED) ||
           gn_options_set(options, option->name, text, err) || gn_fail_in(err, GN_RECORD_FILE);
}

gn_options *gn_options_merge(const gn_options *given, const json_t *recorded, gn_error *err)
{
    g_autoptr(gn_options) options = gn_options_create(gn_capture_options);
    for (const gn_option_group *const *group = gn_capture_options; *group; group++)
        for (const gn_option *option = (*group)->options; option->name; option++)
            if (!merge(options, option, given, recorded, err))
                return NULL;
    return g_steal_pointer(&options);
}

void gn_options_note(json_t *recorded, const gn_options *options, const gn_option_group *group)
{
    for (const gn_option *option = group->options; option->name; option++) {
        json_object_del(recorded, option->name);
        if (!(option->flags & GN_OPTION_RECORDED && options &&
              gn_options_given(options, option->name)))
            continue;
        g_autofree char *text =
            option->flags & GN_OPTION_REPEATS
                ? g_strjoinv(",", (char **)gn_options_list(options, option->name))
                : g_strdup(gn_options_text(options, option->name));
        json_object_set_new(recorded, option->name, json_of(text));
    }
}
