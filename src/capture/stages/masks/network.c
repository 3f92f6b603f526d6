#include "capture/stages/masks/network.h"

#include <onnxruntime_c_api.h>

#include "base/error.h"
#include "base/file.h"
#include "base/library.h"
#include "base/parallel.h"

#define LIBRARY          "libonnxruntime.so"
#define OWN_PLUGIN       "libonnxruntime_providers_webgpu.so" // Beside that.
#define PROVIDER_SUFFIX  "ExecutionProvider"
#define LIBRARY_VARIABLE "GNOMON_ONNXRUNTIME"
#define PLUGINS_VARIABLE "GNOMON_ONNXRUNTIME_PLUGINS"

enum { API_VERSION = 17, MAX_SIDE = 8192, MAX_BATCH = 1024, MAX_PLUGINS = 16 };

// Set once.
static const OrtApi *ort;
static const char *ort_version;

struct gn_network {
    OrtEnv *env;
    OrtSession *session;
    OrtMemoryInfo *memory;
    OrtAllocator *allocator;
    gn_network_input input;
    char *input_name, *output_names[GN_MAX_OUTPUTS];
    size_t output_count;
    bool serial; // A GPU gains nothing from runs side by side, and each would need its memory.
    gn_mutex run_lock;
};

// The runtime's last complaint on this thread. Only there does it say why CUDA did not load.
static _Thread_local char logged[400];

static void keep_log(G_GNUC_UNUSED void *user, G_GNUC_UNUSED OrtLoggingLevel level,
                     G_GNUC_UNUSED const char *category, G_GNUC_UNUSED const char *id,
                     G_GNUC_UNUSED const char *place, const char *message)
{
    g_strlcpy(logged, message, sizeof logged);
}

// Leaves out the source file and function with which a message may start.
static bool check(OrtStatus *status, gn_error *err)
{
    if (status) {
        g_autofree char *message = g_strdup(*logged ? logged : ort->GetErrorMessage(status));
        char *cause = strstr(message, "[ONNXRuntimeError]");
        gn_error_set(err, GN_ERROR_FORMAT, "%.500s",
                     g_strstrip(g_strdelimit(cause ? cause : message, "\n", ' ')));
        ort->ReleaseStatus(status);
    }
    *logged = '\0';
    return !status;
}

static const OrtApiBase *(*get_base)(void);

static bool create_env(OrtEnv **env, gn_error *err)
{
    return check(ort->CreateEnvWithCustomLogger(keep_log, NULL, ORT_LOGGING_LEVEL_ERROR, "gnomon",
                                                env),
                 err) &&
           check(ort->DisableTelemetryEvents(*env), err);
}

// The first device of each provider that a plugin has brought. Set once.
static struct plugin {
    const char *provider;
    const void *device;
} plugins[MAX_PLUGINS];
static int plugin_count;

#if ORT_API_VERSION >= 23
static const OrtApi *plugin_api;

// The runtime has one environment, which keeps the plugins as long as it has a user. It
// takes a relative path from its own folder.
static bool register_plugins(char **files, gn_error *err)
{
    static OrtEnv *env;
    if (!(plugin_api = get_base()->GetApi(23)))
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "ONNX Runtime %s is too old for plugins",
                       ort_version);
    if (!env && !create_env(&env, err))
        return false;
    for (char **file = files; *file; file++)
        if (!check(plugin_api->RegisterExecutionProviderLibrary(env, *file, *file), err))
            return gn_fail_in(err, "%s", *file);
    const OrtEpDevice *const *devices;
    size_t count;
    if (!check(plugin_api->GetEpDevices(env, &devices, &count), err))
        return false;
    for (size_t i = 0; i < count && plugin_count < MAX_PLUGINS; i++) {
        const char *provider = plugin_api->EpDevice_EpName(devices[i]);
        bool known = g_str_equal(provider, "CPU" PROVIDER_SUFFIX);
        for (int k = 0; k < plugin_count; k++)
            known |= g_str_equal(provider, plugins[k].provider);
        if (!known)
            plugins[plugin_count++] = (struct plugin){provider, devices[i]};
    }
    return true;
}

static bool add_plugin(OrtEnv *env, OrtSessionOptions *options, const OrtEpDevice *device,
                       gn_error *err)
{
    return check(plugin_api->SessionOptionsAppendExecutionProvider_V2(options, env, &device, 1,
                                                                      NULL, NULL, 0),
                 err);
}
#else
static bool register_plugins(G_GNUC_UNUSED char **files, gn_error *err)
{
    return gn_fail(
        err, GN_ERROR_UNSUPPORTED,
        "Gnomon was built with a header of ONNX Runtime before 1.23, which has no plugins");
}

static bool add_plugin(G_GNUC_UNUSED OrtEnv *env, G_GNUC_UNUSED OrtSessionOptions *options,
                       G_GNUC_UNUSED const void *device, gn_error *err)
{
    return register_plugins(NULL, err);
}
#endif

static bool start_runtime(gn_error *err)
{
    ort_version = get_base()->GetVersionString();
    if (!(ort = get_base()->GetApi(API_VERSION)))
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "ONNX Runtime %s is too old; install 1.%d or later", ort_version,
                       API_VERSION);
    const char *list = g_getenv(PLUGINS_VARIABLE);
    if (!list) {
        register_plugins((char *[]){OWN_PLUGIN, NULL}, NULL);
        return true;
    }
    g_auto(GStrv) names = g_strsplit(list, ":", 0);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_canonicalize_filename(*name, NULL);
        if (**name)
            g_strv_builder_add(paths, path);
    }
    g_auto(GStrv) files = g_strv_builder_end(paths);
    return !*files || register_plugins(files, err) || gn_fail_in(err, PLUGINS_VARIABLE);
}

// Debian's is second.
#define LIBRARY_FILES LIBRARY ".1", LIBRARY ".1." G_STRINGIFY(ORT_API_VERSION), LIBRARY

static bool load_runtime(gn_error *err)
{
    static const gn_symbol symbols[] = {{"OrtGetApiBase", &get_base}, {0}};
    static gn_library library = {
        "ONNX Runtime", {LIBRARY_FILES}, LIBRARY_VARIABLE, symbols, start_runtime};
    if (!library.loaded)
        g_setenv("ORT_DISABLE_TELEMETRY", "1", false);
    return gn_library_load(&library, err);
}

// As the runtime spells them.
static char **full_provider_names(gn_error *err)
{
    char **names;
    int count;
    if (!load_runtime(err) || !check(ort->GetAvailableProviders(&names, &count), err))
        return NULL;
    char **copies = g_new0(char *, count + plugin_count + 1);
    for (int i = 0; i < count; i++)
        copies[i] = g_strdup(names[i]);
    check(ort->ReleaseAvailableProviders(names, count), NULL);
    for (int i = 0; i < plugin_count; i++)
        if (!g_strv_contains((const char *const *)copies, plugins[i].provider))
            copies[count++] = g_strdup(plugins[i].provider);
    return copies;
}

static char *short_name(const char *name)
{
    const char *suffix = strstr(name, PROVIDER_SUFFIX);
    return g_ascii_strdown(name, suffix ? suffix - name : -1);
}

char **gn_network_providers(gn_error *err)
{
    char **names = full_provider_names(err);
    for (char **name = names; name && *name; name++) {
        g_autofree char *full = *name;
        *name = short_name(full);
    }
    return names;
}

static const void *plugin_device(const char *provider)
{
    for (int i = 0; i < plugin_count; i++) {
        g_autofree char *brief = short_name(plugins[i].provider);
        if (g_str_equal(brief, provider))
            return plugins[i].device;
    }
    return NULL;
}

bool gn_network_is_plugin(const char *provider)
{
    return plugin_device(provider);
}

static bool add_cuda(OrtSessionOptions *options, gn_error *err)
{
    OrtCUDAProviderOptionsV2 *cuda = NULL;
    const bool ok = check(ort->CreateCUDAProviderOptions(&cuda), err) &&
                    check(ort->SessionOptionsAppendExecutionProvider_CUDA_V2(options, cuda), err);
    if (cuda)
        ort->ReleaseCUDAProviderOptions(cuda);
    return ok;
}

// CUDA takes the nodes that TensorRT leaves.
static bool add_tensorrt(OrtSessionOptions *options, const char *cache, gn_error *err)
{
    const char *const keys[] = {"trt_engine_cache_enable", "trt_engine_cache_path"};
    const char *const values[] = {"1", cache};
    OrtTensorRTProviderOptionsV2 *trt = NULL;
    const bool ok =
        check(ort->CreateTensorRTProviderOptions(&trt), err) &&
        check(ort->UpdateTensorRTProviderOptions(trt, keys, values, G_N_ELEMENTS(keys)), err) &&
        check(ort->SessionOptionsAppendExecutionProvider_TensorRT_V2(options, trt), err);
    if (trt)
        ort->ReleaseTensorRTProviderOptions(trt);
    return ok && add_cuda(options, err);
}

static bool compiles(const char *provider)
{
    return g_str_equal(provider, "tensorrt") || g_str_equal(provider, "migraphx");
}

// The generic call takes full names only from 1.22 on, and these in every version that has them.
static const char *generic_name(const char *provider, const char *full)
{
    static const char *const names[] = {"AZURE", "CoreML",  "DML",    "OpenVINO", "QNN",
                                        "SNPE",  "VitisAI", "WebGPU", "XNNPACK"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strcasecmp(names[i], provider) == 0)
            return names[i];
    return full;
}

// The generic call does not know these, or MIGraphX only from 1.23 on.
static bool add_by_own_call(OrtSessionOptions *options, const char *provider, gn_error *err)
{
    static const char *const names[] = {"Dnnl", "MIGraphX", "ROCM"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        OrtStatus *(*add)(OrtSessionOptions *, int device_or_arena) = NULL;
        g_autofree char *name =
            g_strconcat("OrtSessionOptionsAppendExecutionProvider_", names[i], NULL);
        gn_library library = {
            "ONNX Runtime", {LIBRARY_FILES}, LIBRARY_VARIABLE, (gn_symbol[]){{name, &add}, {0}}};
        if (g_ascii_strcasecmp(names[i], provider) == 0 && gn_library_load(&library, NULL) && add)
            return check(add(options, 0), err);
    }
    return false;
}

static bool add_provider(OrtEnv *env, OrtSessionOptions *options, const gn_network_params *p,
                         gn_error *err)
{
    if (g_str_equal(p->provider, "cpu"))
        return true;
    if (g_str_equal(p->provider, "cuda"))
        return add_cuda(options, err);
    if (!g_str_equal(p->provider, "tensorrt") && plugin_device(p->provider))
        return add_plugin(env, options, plugin_device(p->provider), err);
    g_autofree char *cache =
        g_strdup_printf("%s/gnomon/%s-%s/" GN_HASH_FORMAT "-%dx%d", g_get_user_cache_dir(),
                        p->provider, ort_version, p->content, p->batch, p->size);
    if (compiles(p->provider) && !gn_folder_make(cache, err))
        return false;
    if (g_str_equal(p->provider, "tensorrt"))
        return add_tensorrt(options, cache, err);
    const char *key = "migraphx_model_cache_dir", *value = cache;
    g_auto(GStrv) names = full_provider_names(err);
    for (char **name = names; name && *name; name++) {
        g_autofree char *brief = short_name(*name);
        if (g_str_equal(brief, p->provider))
            return check(ort->SessionOptionsAppendExecutionProvider(
                             options, generic_name(brief, *name), &key, &value,
                             compiles(p->provider)),
                         err) ||
                   add_by_own_call(options, brief, err);
    }
    return gn_fail(err, GN_ERROR_DEVICE, "ONNX Runtime has no provider %s", p->provider);
}

// With ultralytics's free dimensions fixed, the runtime folds their arithmetic away and plans
// its memory once.
static bool configure(OrtEnv *env, OrtSessionOptions *options, const gn_network_params *p,
                      gn_error *err)
{
    return check(ort->SetIntraOpNumThreads(options, 1), err) &&
           check(ort->AddFreeDimensionOverrideByName(options, "height", p->size), err) &&
           check(ort->AddFreeDimensionOverrideByName(options, "width", p->size), err) &&
           ((p->batch > 1 && !compiles(p->provider)) ||
            check(ort->AddFreeDimensionOverrideByName(options, "batch", p->batch), err)) &&
           add_provider(env, options, p, err);
}

static bool create_session(gn_network *n, const gn_network_params *params, gn_error *err)
{
    OrtSessionOptions *options = NULL;
    const bool ok = create_env(&n->env, err) && check(ort->CreateSessionOptions(&options), err) &&
                    configure(n->env, options, params, err) &&
                    check(ort->CreateSession(n->env, params->path, options, &n->session), err);
    if (options)
        ort->ReleaseSessionOptions(options);
    return ok;
}

// Leaves the rank 0 unless the tensor has real numbers and few enough dimensions.
static bool describe(const OrtTensorTypeAndShapeInfo *info, gn_tensor *tensor, gn_sample_type *type,
                     gn_error *err)
{
    ONNXTensorElementDataType element;
    size_t rank;
    if (!check(ort->GetTensorElementType(info, &element), err) ||
        !check(ort->GetDimensionsCount(info, &rank), err))
        return false;
    *type = element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 ? GN_F16 : GN_F32;
    if (rank > GN_MAX_RANK || (*type == GN_F32 && element != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT))
        return true;
    tensor->rank = (int)rank;
    return check(ort->GetDimensions(info, tensor->shape, rank), err);
}

// Releases `info`.
static bool describe_port(OrtTypeInfo *info, gn_tensor *tensor, gn_sample_type *type, gn_error *err)
{
    const OrtTensorTypeAndShapeInfo *shape = NULL;
    const bool ok = check(ort->CastTypeInfoToTensorInfo(info, &shape), err) &&
                    (!shape || describe(shape, tensor, type, err));
    ort->ReleaseTypeInfo(info);
    return ok;
}

static bool read_input(gn_network *n, const gn_network_params *params, gn_error *err)
{
    OrtTypeInfo *type = NULL;
    gn_tensor input = {0};
    const bool ok =
        check(ort->SessionGetInputName(n->session, 0, n->allocator, &n->input_name), err) &&
        check(ort->SessionGetInputTypeInfo(n->session, 0, &type), err) &&
        describe_port(type, &input, &n->input.type, err);
    const int64_t *shape = input.shape;
    if (!ok || input.rank != 4 || (shape[1] > 0 && shape[1] != 3))
        return ok && gn_fail(err, GN_ERROR_FORMAT, "it does not take planar RGB in fp32 or fp16");
    if (shape[0] > MAX_BATCH || MAX(shape[2], shape[3]) > MAX_SIDE)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "its input is over the limit of %d pixels a side or %d views", MAX_SIDE,
                       MAX_BATCH);
    n->input.pads = shape[0] > 0 || compiles(params->provider);
    n->input.batch = shape[0] > 0 ? (int)shape[0] : params->batch;
    n->input.height = shape[2] > 0 ? (int)shape[2] : params->size;
    n->input.width = shape[3] > 0 ? (int)shape[3] : params->size;
    return true;
}

static bool name_outputs(gn_network *n, gn_error *err)
{
    bool ok = check(ort->SessionGetOutputCount(n->session, &n->output_count), err);
    n->output_count = MIN(n->output_count, GN_MAX_OUTPUTS);
    for (size_t i = 0; ok && i < n->output_count; i++)
        ok =
            check(ort->SessionGetOutputName(n->session, i, n->allocator, &n->output_names[i]), err);
    return ok;
}

gn_network *gn_network_open(const gn_network_params *params, gn_error *err)
{
    if (!load_runtime(err))
        return NULL;
    gn_network *n = g_new(gn_network, 1);
    *n = (gn_network){.serial = !g_str_equal(params->provider, "cpu"), .run_lock = GN_MUTEX_INIT};
    if (create_session(n, params, err) &&
        check(ort->GetAllocatorWithDefaultOptions(&n->allocator), err) &&
        check(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &n->memory), err) &&
        read_input(n, params, err) && name_outputs(n, err))
        return n;
    gn_network_close(n);
    return NULL;
}

static void free_text(const gn_network *n, char *text)
{
    if (text)
        n->allocator->Free(n->allocator, text);
}

void gn_network_close(gn_network *network)
{
    if (!network)
        return;
    free_text(network, network->input_name);
    for (size_t i = 0; i < network->output_count; i++)
        free_text(network, network->output_names[i]);
    if (network->memory)
        ort->ReleaseMemoryInfo(network->memory);
    if (network->session)
        ort->ReleaseSession(network->session);
    if (network->env)
        ort->ReleaseEnv(network->env);
    g_free(network);
}

gn_network_input gn_network_takes(const gn_network *network)
{
    return network->input;
}

char *gn_network_metadata(const gn_network *network, const char *key)
{
    OrtModelMetadata *metadata;
    char *text = NULL;
    if (!check(ort->SessionGetModelMetadata(network->session, &metadata), NULL))
        return NULL;
    check(ort->ModelMetadataLookupCustomMetadataMap(metadata, network->allocator, key, &text),
          NULL);
    ort->ReleaseModelMetadata(metadata);
    char *copy = g_strdup(text);
    free_text(network, text);
    return copy;
}

bool gn_network_output_shapes(const gn_network *network, gn_tensors *outputs)
{
    *outputs = (gn_tensors){(int)network->output_count};
    bool known = true;
    for (int i = 0; known && i < outputs->count; i++) {
        OrtTypeInfo *info;
        gn_tensor *tensor = &outputs->all[i];
        known = check(ort->SessionGetOutputTypeInfo(network->session, i, &info), NULL) &&
                describe_port(info, tensor, &(gn_sample_type){0}, NULL) && tensor->rank;
        for (int axis = 0; axis < tensor->rank; axis++)
            known &= tensor->shape[axis] > 0;
    }
    return known;
}

static bool read_output(gn_tensors *outputs, int index, gn_error *err)
{
    gn_tensor *tensor = &outputs->all[index];
    OrtTensorTypeAndShapeInfo *info = NULL;
    gn_image flat = {.height = 1, .channels = 1};
    size_t count = 0;
    const bool ok = check(ort->GetTensorTypeAndShape(outputs->owners[index], &info), err) &&
                    describe(info, tensor, &flat.type, err) &&
                    check(ort->GetTensorShapeElementCount(info, &count), err) &&
                    check(ort->GetTensorMutableData(outputs->owners[index], &flat.data), err);
    if (info)
        ort->ReleaseTensorTypeAndShapeInfo(info);
    tensor->values = flat.data;
    if (!ok || flat.type == GN_F32 || !count)
        return ok;
    flat.width = (int)MIN(count, INT_MAX);
    outputs->widened[index] = (gn_image){.channels = 1, .type = GN_F32};
    return gn_image_convert(&flat, &outputs->widened[index], err) &&
           (tensor->values = outputs->widened[index].data);
}

static bool infer(gn_network *n, const OrtValue *input, gn_tensors *outputs, gn_error *err)
{
    if (n->serial)
        gn_lock(&n->run_lock);
    OrtStatus *status = ort->Run(n->session, NULL, (const char *const *)&n->input_name, &input, 1,
                                 (const char *const *)n->output_names, n->output_count,
                                 (OrtValue **)outputs->owners);
    if (n->serial)
        gn_unlock(&n->run_lock);
    return check(status, err);
}

bool gn_network_run(gn_network *network, void *images, int count, gn_tensors *outputs,
                    gn_error *err)
{
    const gn_network_input *in = &network->input;
    const int64_t shape[] = {count, 3, in->height, in->width};
    const size_t bytes = count * gn_network_image_size(in);
    const ONNXTensorElementDataType element = in->type == GN_F16
                                                  ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16
                                                  : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
    *outputs = (gn_tensors){(int)network->output_count};
    OrtValue *input;
    if (!check(ort->CreateTensorWithDataAsOrtValue(network->memory, images, bytes, shape, 4,
                                                   element, &input),
               err))
        return false;
    bool ok = infer(network, input, outputs, err);
    ort->ReleaseValue(input);
    for (int i = 0; ok && i < outputs->count; i++)
        ok = read_output(outputs, i, err);
    return ok;
}

void gn_tensors_clear(gn_tensors *tensors)
{
    for (int i = 0; i < tensors->count; i++) {
        if (tensors->owners[i])
            ort->ReleaseValue(tensors->owners[i]);
        gn_image_free(&tensors->widened[i]);
    }
    tensors->count = 0;
}
