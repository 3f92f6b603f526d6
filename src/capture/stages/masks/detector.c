#include "capture/stages/masks/detector.h"

#include <unistd.h>

#include "base/memory.h"
#include "capture/outputs/region.h"
#include "capture/stages/masks/classes.h"
#include "capture/stages/masks/models.h"
#include "capture/stages/masks/offload.h"
#include "capture/stages/masks/yolo.h"

struct gn_detector {
    gn_context *ctx;
    const gn_mask_params *params;
    gn_network *network;
    gn_offload *offload; // NULL unless a plugin may help the CPU.
    gn_network_input input;
    GPtrArray *names;
    int classes;
    bool wanted[GN_MAX_CLASSES];
    bool of_interest[GN_MAX_CLASSES]; // Those, and luggage.
    gn_yolo_filter filter;
    const char *path, *provider;
};

// The name of a .pt file stands for the .onnx beside it.
static const char *export_of(const gn_project *project, const char *path, gn_error *err)
{
    const char *dot = strrchr(path, '.');
    if (!dot || g_ascii_strcasecmp(dot, ".pt") != 0)
        return path;
    const char *onnx = gn_text(project, "%.*s.onnx", (int)(dot - path), path);
    if (access(onnx, F_OK) == 0)
        return onnx;
    gn_error_set(err, GN_ERROR_ARGUMENT,
                 "%s: no .onnx export is beside it; make one with " GN_EXPORT_HINT, path,
                 gn_own(project, g_shell_quote(path)));
    return NULL;
}

static int batch_for(const gn_detector *d, int pictures)
{
    return d->input.pads ? d->input.batch : pictures;
}

static bool try_out(gn_detector *d, gn_tensors *outputs, gn_error *err)
{
    void *images = gn_zalloc(batch_for(d, 1), gn_network_image_size(&d->input), err);
    const bool ok = images && gn_network_run(d->network, images, batch_for(d, 1), outputs, err);
    free(images);
    return ok;
}

static bool start(gn_detector *d, gn_network_params *params, const char *provider, int group,
                  gn_error *err)
{
    const int asked = d->params->batch;
    const bool on_cpu = g_str_equal(provider, "cpu");
    d->provider = params->provider = gn_text(d->ctx->project, "%s", provider);
    params->batch = asked ? MIN(asked, group) : on_cpu ? 1 : group;
    g_auto(gn_tensors) outputs = {0};
    g_clear_pointer(&d->network, gn_network_close);
    if ((d->network = gn_network_open(params, err)))
        d->input = gn_network_takes(d->network);
    // A trial keeps all cores but one waiting. It is for choosing a GPU, and for failing before the
    // work of an earlier stage.
    const bool trusted = on_cpu && !d->ctx->after_needs;
    if (!d->network ||
        !((trusted && gn_network_output_shapes(d->network, &outputs)) || try_out(d, &outputs, err)))
        return on_cpu
                   ? gn_fail_in(
                         err, "%s: not a model that can run; export it again with " GN_EXPORT_HINT,
                         d->path, "NAME-seg.pt")
                   : gn_fail_in(err, "%s cannot run %s", provider, d->path);

    g_autofree char *names = gn_network_metadata(d->network, "names");
    g_clear_pointer(&d->names, g_ptr_array_unref);
    d->names = gn_class_names(names);
    gn_yolo_head head;
    if (!gn_yolo_recognise(&outputs, batch_for(d, 1), (int)d->names->len, &head, err))
        return gn_fail_in(err, "%s", d->path);
    d->classes = head.classes;
    return true;
}

// TensorRT is left to those who ask for it, since it first compiles for minutes.
static bool start_on_provider(gn_detector *d, gn_network_params *params, int group, gn_error *err)
{
    static const char *const gpus[] = {"cuda", "migraphx"};
    g_autofree char *asked = g_ascii_strdown(d->params->provider, -1);
    g_auto(GStrv) providers = gn_network_providers(err);
    if (!providers)
        return false;
    if (g_strv_contains((const char *const *)providers, asked))
        return start(d, params, asked, group, err) ||
               gn_fail_in(err, GN_OPT_IS("mask-provider", "%s"), asked);
    g_autofree char *list = g_strjoinv(", ", providers);
    if (!g_str_equal(asked, "auto"))
        return gn_fail(
            err, GN_ERROR_DEVICE,
            GN_OPT("mask-provider") ": this ONNX Runtime has %s, but not '%s'; set "
                                    "GNOMON_ONNXRUNTIME to a library that does, or "
                                    "GNOMON_ONNXRUNTIME_PLUGINS to a plugin that finds a device",
            list, asked);
    for (size_t i = 0; i < G_N_ELEMENTS(gpus); i++) {
        gn_error cause;
        if (!g_strv_contains((const char *const *)providers, gpus[i]))
            continue;
        if (start(d, params, gpus[i], group, &cause))
            return true;
        gn_log(d->ctx->monitor, GN_LOG_WARNING, "Using the CPU, since %s", cause.message);
    }
    if (!start(d, params, "cpu", group, err))
        return false;
    d->offload = gn_offload_create(d->ctx, d->network, params);
    return true;
}

static void add_luggage(gn_detector *d)
{
    static const char *const luggage[] = {"backpack",   "handbag",    "suitcase",
                                          "umbrella",   "cell phone", "bicycle",
                                          "skateboard", "dog",        NULL};
    const int named = MIN((int)d->names->len, d->classes);
    bool people = false;
    memcpy(d->of_interest, d->wanted, sizeof d->wanted);
    for (int i = 0; i < named; i++)
        people |= d->wanted[i] && !g_strcmp0(d->names->pdata[i], "person");
    for (int i = 0; people && i < named; i++)
        d->of_interest[i] |= d->names->pdata[i] && g_strv_contains(luggage, d->names->pdata[i]);
}

static bool prepare(gn_detector *d, int group, gn_detector_info *info, gn_error *err)
{
    gn_network_params params = {d->path, .size = d->params->size};
    g_autofree char *classes = g_strjoinv(",", (char **)d->params->classes),
                    *name = g_path_get_basename(d->path);
    if (access(d->path, R_OK) != 0)
        return gn_fail_errno(err, "%s: no model here (`gnomon model` gets one)", d->path);
    if (!gn_hash_file(d->path, &params.content, err) ||
        !start_on_provider(d, &params, group, err) ||
        !gn_classes_pick(d->names, *d->params->classes ? classes : GN_DEFAULT_CLASS, d->classes,
                         d->wanted, err))
        return false;
    d->filter =
        (gn_yolo_filter){(float)d->params->confidence, (float)d->params->overlap, d->wanted};
    add_luggage(d);
    info->on_gpu = d->offload || !g_str_equal(d->provider, "cpu");
    info->size = MIN(d->input.width, d->input.height);
    info->description =
        gn_text(d->ctx->project, "%s at %d pixels on %s", name, info->size, d->provider);
    info->recipe =
        gn_model_recipe(params.content, gn_hash_bytes(d->wanted, sizeof d->wanted), d->input.width,
                        d->input.height, d->filter.confidence, d->filter.overlap);
    if (gn_options_given(d->ctx->given, "mask-imgsz") && params.size != info->size)
        gn_note(d->ctx, "%s is fixed at %dx%d pixels, so " GN_OPT("mask-imgsz") " has no effect.",
                d->path, d->input.width, d->input.height);
    return true;
}

gn_detector *gn_detector_open(gn_context *ctx, const gn_mask_params *params, int group,
                              gn_detector_info *info, gn_error *err)
{
    gn_detector *d = g_new0(gn_detector, 1);
    d->ctx = ctx;
    d->params = params;
    if ((d->path = export_of(ctx->project, params->model, err)) && prepare(d, group, info, err))
        return d;
    gn_detector_close(d);
    return NULL;
}

void gn_detector_close(gn_detector *detector)
{
    if (!detector)
        return;
    gn_offload_free(detector->offload);
    gn_network_close(detector->network);
    g_clear_pointer(&detector->names, g_ptr_array_unref);
    g_free(detector);
}

void gn_detector_warm_up(gn_detector *detector)
{
    if (detector->offload)
        gn_offload_start(detector->offload);
}

typedef struct search {
    const gn_detector *detector;
    const gn_pictures *pictures;
} search;

typedef struct batch {
    int first, count;
    void *images;
    gn_image *sizes; // Of the pictures, without data.
    gn_tensors outputs;
} batch;

static void clear_batch(batch *b)
{
    gn_tensors_clear(&b->outputs);
    free(b->images);
    g_free(b->sizes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(batch, clear_batch)

static bool fill_batch(const search *s, batch *b, gn_error *err)
{
    const gn_detector *d = s->detector;
    const size_t bytes = gn_network_image_size(&d->input);
    b->sizes = g_new0(gn_image, b->count);
    if (!(b->images = gn_alloc(batch_for(d, b->count), bytes, err)))
        return false;
    memset((char *)b->images + b->count * bytes, 0, (batch_for(d, b->count) - b->count) * bytes);
    for (int i = 0; i < b->count; i++) {
        g_auto(gn_planes) picture = {0};
        if (!s->pictures->make(s->pictures->context, b->first + i, &picture, err) ||
            !gn_yolo_feed(&d->ctx->machine, &picture, &d->input, b->images, i, err))
            return false;
        b->sizes[i] = (gn_image){picture.planes->width, picture.planes->height};
    }
    return true;
}

static bool take_mask(const search *s, const batch *b, const gn_yolo_head *head, int i,
                      gn_error *err)
{
    const gn_detector *d = s->detector;
    g_autoptr(GArray) objects = gn_yolo_objects(head, i, &d->filter);
    g_auto(gn_image) mask = {0};
    return gn_mask_blank(&mask, b->sizes[i].width, b->sizes[i].height, err) &&
           gn_yolo_paint(head, i, &d->input, (gn_yolo_object *)objects->data, objects->len, &mask,
                         err) &&
           s->pictures->take(s->pictures->context, b->first + i, &mask, err);
}

static void clear_finding(void *finding)
{
    gn_region_clear(&((gn_finding *)finding)->region);
}

GArray *gn_finding_array(void)
{
    GArray *findings = g_array_new(false, false, sizeof(gn_finding));
    g_array_set_clear_func(findings, clear_finding);
    return findings;
}

static bool take_findings(const search *s, const batch *b, const gn_yolo_head *head, int i,
                          gn_error *err)
{
    const gn_detector *d = s->detector;
    const gn_yolo_filter loose = {d->filter.confidence / 2, d->filter.overlap, d->of_interest};
    g_autoptr(GArray) objects = gn_yolo_objects(head, i, &loose);
    GArray *findings = s->pictures->findings[b->first + i] = gn_finding_array();
    for (unsigned k = 0; k < objects->len; k++) {
        const gn_yolo_object *o = &g_array_index(objects, gn_yolo_object, k);
        const bool sure = o->score > d->filter.confidence, wanted = d->wanted[o->class];
        g_auto(gn_image) mask = {0};
        if (!sure && !wanted)
            continue;
        if (!gn_mask_blank(&mask, b->sizes[i].width, b->sizes[i].height, err) ||
            !gn_yolo_paint(head, i, &d->input, o, 1, &mask, err))
            return false;
        const gn_finding found = {!wanted ? GN_LUGGAGE
                                  : sure  ? GN_WANTED
                                          : GN_DOUBTFUL,
                                  o->score, gn_region_of(&mask, false)};
        g_array_append_val(findings, found);
    }
    return true;
}

static bool search_batch(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const search *s = context;
    const gn_detector *d = s->detector;
    g_auto(batch) b = {(int)index * d->input.batch};
    b.count = MIN(d->input.batch, s->pictures->count - b.first);
    gn_yolo_head head;
    if (!fill_batch(s, &b, err))
        return false;
    const int images = batch_for(d, b.count);
    if (!(d->offload ? gn_offload_run(d->offload, b.images, images, &b.outputs, err)
                     : gn_network_run(d->network, b.images, images, &b.outputs, err)) ||
        !gn_yolo_recognise(&b.outputs, images, (int)d->names->len, &head, err))
        return gn_fail_in(err, "%s", d->path);
    for (int i = 0; i < b.count; i++)
        if (!(s->pictures->findings ? take_findings : take_mask)(s, &b, &head, i, err))
            return false;
    return true;
}

bool gn_detect(gn_detector *detector, const gn_pictures *pictures, gn_error *err)
{
    const int size = detector->input.batch;
    return gn_each(detector->ctx, NULL, NULL, (pictures->count + size - 1) / size, search_batch,
                   &(search){detector, pictures}, err);
}
