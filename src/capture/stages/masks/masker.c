#include "capture/stages/masks/masker.h"

#include <math.h>

#include "capture/stages/masks/review.h"

enum { KEPT = GN_OPTION_RECORDED, LIST = KEPT | GN_OPTION_REPEATS | GN_OPTION_GREEDY };
enum { STRIDE = 32 }; // Of the network's coarsest grid.

const gn_option_group gn_mask_options = {
    "Masks",
    (const gn_option[]){
        {"mask-model", GN_OPTION_FILE, "FILE", NULL,
         "A YOLO segmentation export, or '' for none; by default a yolo*-seg.onnx in this folder "
         "or from `gnomon model`",
         .flags = KEPT | GN_OPTION_COMMON},
        {"mask-classes", GN_OPTION_TEXT, "NAMES", "person", "What to mask, by name or number",
         .flags = LIST},
        {"mask-conf", GN_OPTION_REAL, "X", "0.35", "The score above which a detection counts", 0, 1,
         KEPT},
        {"mask-iou", GN_OPTION_REAL, "X", "0.45", "The overlap above which two detections are one",
         0, 1, KEPT},
        {"mask-imgsz", GN_OPTION_INT, "PX", "640",
         "The size that the model sees, a multiple of 32, unless it has its own", STRIDE, 4096,
         KEPT},
        {"mask-projection", GN_OPTION_CHOICE, "sphere|cubemap|equirect", "sphere",
         "Search overlapping views, the faces, or the panorama as it is", .flags = KEPT},
        {"mask-views", GN_OPTION_CHOICE, "standard|dense", "standard",
         "On the sphere: 8 views, or 20 that also look up", .flags = KEPT},
        {"mask-faces", GN_OPTION_TEXT, "FACES", "all", "Detect only on these faces", .flags = LIST},
        {"mask-dilate", GN_OPTION_REAL, "PX", NULL,
         "Grow detections by this many face pixels; by default 1% of a face", 0, 2000, KEPT},
        {"mask-nadir", GN_OPTION_REAL, "DEGREES", NULL,
         "Mask all within this angle of straight down", 0, 180, KEPT | GN_OPTION_COMMON},
        {"mask-static", GN_OPTION_FILE, "FILE", NULL,
         "A panorama mask of any size for every frame, black where excluded; or '' for none",
         .flags = KEPT},
        {"mask-shader", GN_OPTION_FILE, "FILE", NULL,
         "GLSL with `bool keep(vec3 direction, vec3 color)`, asked of each pixel; or '' for none",
         .flags = KEPT},
        {"mask-empty-if-none", GN_OPTION_FLAG, NULL, "true",
         "Write a mask even if it excludes nothing", .flags = KEPT},
        {"mask-preview", GN_OPTION_FLAG, .help = "Write tinted overlays to " GN_PREVIEWS_FOLDER,
         .flags = KEPT},
        {"mask-provider", GN_OPTION_TEXT, "NAME", "auto",
         "What runs the model: cpu, cuda, tensorrt, migraphx, or another of ONNX Runtime's"},
        {"mask-tile-batch", GN_OPTION_INT, "N", NULL,
         "Views in one inference; by default 1 on the CPU and a frame's on a GPU", 1, 1024},
        {0},
    },
};

// A project remembers an option's last value, so a list ends with one that has all the others.
static bool join_list(gn_options *options, const char *name, gn_error *err)
{
    char **values = (char **)gn_options_list(options, name);
    g_autofree char *joined = g_strjoinv(",", values);
    return g_strv_length(values) < 2 || gn_options_set(options, name, joined, err);
}

static bool choose_faces(const gn_run *run, gn_masker *m, gn_error *err)
{
    const char *list = gn_options_text(run->options, "mask-faces");
    const unsigned all = m->faces = (1U << run->cameras.count) - 1;
    if (g_ascii_strcasecmp(list, "all") != 0 &&
        !gn_cameras_named(&run->cameras, "mask-faces", list, &m->faces, err))
        return false;
    if (!m->faces)
        return gn_fail(err, GN_ERROR_ARGUMENT, "--mask-faces names no face of this layout");
    if (run->stages[GN_STAGE_CUBEMAP] && !(m->faces & run->cameras.wanted))
        return gn_fail(err, GN_ERROR_ARGUMENT, "--mask-faces names only faces that are skipped");
    return m->faces == all || m->projection == GN_MASK_CUBEMAP ||
           gn_sphere_outside(&run->cameras, m->faces, &m->outside, err);
}

static void add_extra(gn_masker *m, const char *kind, gn_hash content)
{
    m->extras = gn_hash_of(GN_HASH_FORMAT " %s " GN_HASH_FORMAT, m->extras, kind, content);
}

static bool load_static(const char *path, gn_masker *m, gn_error *err)
{
    g_auto(gn_image) mask = {0};
    gn_hash content;
    if (!gn_mask_read(path, &mask, err) || !gn_hash_file(path, &content, err))
        return gn_fail_in(err, "--mask-static");
    if (!memchr(mask.data, GN_KEPT, mask.stride * mask.height))
        return gn_fail(err, GN_ERROR_FORMAT,
                       "%s is all black, which would leave nothing; paint what is to stay white",
                       path);
    m->fixed = gn_region_of(&mask, true);
    add_extra(m, "static", content);
    return true;
}

static bool load_rule(const char *path, gn_masker *m, gn_error *err)
{
    if (!gn_rule_load(&m->rule, path, err))
        return gn_fail_in(err, "--mask-shader");
    add_extra(m, "shader", m->rule.text);
    return true;
}

// A source that needs no model is loaded here, and painted below.
static bool load_extras(const gn_options *options, gn_masker *m, gn_error *err)
{
    if ((m->cap = fmax(gn_options_real(options, "mask-nadir"), 0)))
        add_extra(m, "cap", llround(m->cap * 1e6));
    const char *fixed = gn_options_text(options, "mask-static");
    const char *rule = gn_options_text(options, "mask-shader");
    return (!fixed || !*fixed || load_static(fixed, m, err)) &&
           (!rule || !*rule || load_rule(rule, m, err));
}

void gn_masker_paint_extras(const gn_masker *masker, const gn_image *mask)
{
    const int rows = (int)lround(masker->cap / 180 * mask->height);
    memset(gn_image_row(mask, mask->height - rows), GN_EXCLUDED, rows * mask->stride);
    gn_region_paint(&masker->fixed, (gn_brush){GN_EXCLUDED}, mask);
}

static gn_view_set choose_views(const gn_run *run)
{
    const gn_view_set asked = gn_options_choice(run->options, "mask-views");
    const gn_cameras *cameras = &run->cameras;
    for (int i = 0; asked == GN_VIEWS_STANDARD && i < cameras->count; i++)
        if (cameras->wanted >> i & 1 && cameras->all[i].pitch + cameras->fov / 2 > 50)
            return GN_VIEWS_UPWARD;
    return asked;
}

// A model that was found goes on record as if named. Else a rerun from another folder could do
// without it, and so remove what it had masked.
static bool load_model(gn_run *run, const char *path, gn_masker *m, gn_error *err)
{
    const gn_view_set views = choose_views(run);
    const bool on_sphere = m->projection == GN_MASK_SPHERE;
    const int group = on_sphere                          ? gn_view_count(views)
                      : m->projection == GN_MASK_CUBEMAP ? __builtin_popcount(run->cameras.wanted)
                                                         : 1;
    if (!(m->detector = gn_detector_open(run, path, group, err)))
        return false;
    m->search = gn_hash_of(GN_HASH_FORMAT " %d %d", gn_detector_recipe(m->detector), m->projection,
                           on_sphere ? views : 0);
    return gn_options_set(run->options, "mask-model", path, err) &&
           (!on_sphere ||
            (m->sphere = gn_sphere_create(views, gn_detector_size(m->detector), err)));
}

static bool suggest_no_model(gn_error *err)
{
    if (!err || err->status == GN_ERROR_DEVICE || err->status == GN_ERROR_CANCELLED)
        return false;
    g_autofree char *cause = g_strchomp(g_strdup(err->message));
    gn_error_set(err, err->status,
                 "%s%s To do without a model, pass --mask-model '' with --mask-nadir, or "
                 "--skip-masks",
                 cause, g_str_has_suffix(cause, ".") ? "" : ".");
    return false;
}

bool gn_masks_prepare(gn_run *run, gn_error *err)
{
    gn_masker *m = run->masker = g_new0(gn_masker, 1);
    m->projection = gn_options_choice(run->options, "mask-projection");
    const int size = (int)gn_options_int(run->options, "mask-imgsz");
    if (size % STRIDE)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "--mask-imgsz must be a multiple of %d, such as %d or %d", STRIDE,
                       size / STRIDE * STRIDE, size / STRIDE * STRIDE + STRIDE);
    if (!join_list(run->options, "mask-classes", err) ||
        !join_list(run->options, "mask-faces", err) || !choose_faces(run, m, err) ||
        !load_extras(run->options, m, err))
        return false;
    g_autofree char *model = gn_find_model(run->options);
    if (model)
        return load_model(run, model, m, err) || suggest_no_model(err);
    if (!m->extras && run->stages[GN_STAGE_RECONSTRUCT]) {
        run->stages[GN_STAGE_MASKS] = false;
        gn_run_note(run,
                    "No model was found, so nobody was searched for; `gnomon model` gets one.");
        return true;
    }
    if (!m->extras && gn_project_has(run->project, GN_RIG_CONFIG) &&
        !gn_project_has(run->project, GN_MASKS_FOLDER) && run->stages[GN_STAGE_EXTRACT])
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "there is nothing to mask by. This project was made without masks, but "
                       "--skip-masks holds for one run only: pass it again, or add --mask-model "
                       "FILE or --mask-nadir DEGREES");
    return m->extras ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   "there is nothing to mask by. Get a model with `gnomon model` or name one with "
                   "--mask-model FILE, cover the operator with --mask-nadir DEGREES, or run "
                   "`gnomon all` with --skip-masks");
}

void gn_masker_free(gn_masker *masker)
{
    if (!masker)
        return;
    gn_detector_close(masker->detector);
    gn_sphere_free(masker->sphere);
    gn_region_clear(&masker->outside);
    gn_region_clear(&masker->fixed);
    gn_rule_clear(&masker->rule);
    g_free(masker);
}
