#include "capture/media/video/cuda.h"

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>
#include <libavutil/hwcontext_cuda.h>
#include <unistd.h>

#include "base/error.h"
#include "base/library.h"
#include "capture/media/video/pool.h"
#include "device/sharing.h"

enum { ROW_ALIGNMENT = 256 };

// The headers that FFmpeg builds on lack these.
typedef CUresult tcuMemAllocHost_v2(void **data, size_t size);
typedef CUresult tcuMemFreeHost(void *data);
typedef CUresult tcuMemGetInfo_v2(size_t *free, size_t *total);

// clang-format off
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuCtxGetDevice) X(cuCtxPopCurrent_v2) X(cuCtxPushCurrent_v2) X(cuDeviceGetName)              \
    X(cuDeviceGetUuid) X(cuGetErrorString) X(cuMemGetInfo_v2) X(cuMemcpy2DAsync_v2)                \
    X(cuMemAlloc_v2) X(cuMemFree_v2) X(cuMemAllocHost_v2) X(cuMemFreeHost)                         \
    X(cuStreamCreate) X(cuStreamDestroy_v2) X(cuStreamSynchronize)                                 \
    X(cuImportExternalMemory) X(cuExternalMemoryGetMappedBuffer) X(cuDestroyExternalMemory)
#define CUVID_FUNCTIONS(X) X(cuvidGetDecodeStatus) X(cuvidGetDecoderCaps)
// clang-format on

#define MEMBER(name) t##name *name;
static struct {
    CUDA_FUNCTIONS(MEMBER)
    CUVID_FUNCTIONS(MEMBER)
} api;

#define SYMBOL(name) {#name, &api.name},
static const gn_symbol cuda_symbols[] = {CUDA_FUNCTIONS(SYMBOL){0}};
static const gn_symbol cuvid_symbols[] = {CUVID_FUNCTIONS(SYMBOL){0}};
static gn_library libcuda = {"NVIDIA's driver", {"libcuda.so.1"}, .symbols = cuda_symbols};
static gn_library libnvcuvid = {"NVIDIA's driver", {"libnvcuvid.so.1"}, .symbols = cuvid_symbols};

struct gn_cuda {
    AVBufferRef *device; // Owns the context.
    CUcontext context;
    gn_gpu *gpu; // NULL unless it is the same card.
    gn_picture_pool *pool;
};

// The data of each buffer in the pool.
typedef struct card_memory {
    const gn_cuda *cuda;
    CUdeviceptr pointer;
    gn_buffer *buffer; // The same memory, if it is Vulkan's.
    CUexternalMemory imported;
} card_memory;

static bool check(CUresult result, const char *action, gn_error *err)
{
    const char *text = NULL;
    if (result == CUDA_SUCCESS)
        return true;
    api.cuGetErrorString(result, &text);
    return gn_fail(err, GN_ERROR_DEVICE, "CUDA could not %s: %s", action, text ? text : "failure");
}

static const gn_cuda *enter(const gn_cuda *cuda)
{
    api.cuCtxPushCurrent_v2(cuda->context);
    return cuda;
}

static void leave(G_GNUC_UNUSED const gn_cuda **cuda)
{
    api.cuCtxPopCurrent_v2(&(CUcontext){0});
}

// Makes the context current to the end of the scope.
#define IN_CONTEXT(cuda)                                                                           \
    const gn_cuda *entered __attribute__((cleanup(leave), unused)) = enter(cuda)

bool gn_cuda_is_installed(void)
{
    return gn_library_load(&libcuda, NULL);
}

static void free_card_memory(G_GNUC_UNUSED void *unused, uint8_t *data)
{
    g_autofree card_memory *memory = (card_memory *)data;
    IN_CONTEXT(memory->cuda);
    if (memory->pointer)
        api.cuMemFree_v2(memory->pointer);
    if (memory->imported)
        api.cuDestroyExternalMemory(memory->imported);
    gn_buffer_destroy(memory->buffer);
}

static bool borrow_from_vulkan(card_memory *memory, size_t size)
{
    gn_device *vulkan = gn_gpu_device(memory->cuda->gpu);
    gn_exported_memory export;
    if (!(memory->buffer = gn_buffer_create_exported(vulkan, size, &export, NULL)))
        return false;
    const CUDA_EXTERNAL_MEMORY_HANDLE_DESC handle = {
        CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, {.fd = export.fd}, export.size};
    if (api.cuImportExternalMemory(&memory->imported, &handle) != CUDA_SUCCESS) {
        close(export.fd); // Only a successful import takes it.
        memory->imported = NULL;
        return false;
    }
    return api.cuExternalMemoryGetMappedBuffer(&memory->pointer, memory->imported,
                                               &(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){0, size}) ==
           CUDA_SUCCESS;
}

static AVBufferRef *alloc_card_memory(void *context, size_t size)
{
    const gn_cuda *cuda = context;
    card_memory *memory = g_new(card_memory, 1);
    *memory = (card_memory){cuda};
    IN_CONTEXT(cuda);
    const bool ok = gn_cuda_shares_memory(cuda)
                        ? borrow_from_vulkan(memory, size)
                        : api.cuMemAlloc_v2(&memory->pointer, size) == CUDA_SUCCESS;
    AVBufferRef *buffer =
        ok ? av_buffer_create((uint8_t *)memory, sizeof *memory, free_card_memory, NULL, 0) : NULL;
    if (!buffer)
        free_card_memory(NULL, (uint8_t *)memory);
    return buffer;
}

static bool describe_card(gn_cuda *cuda, gn_gpu *gpu, gn_card *card, gn_error *err)
{
    IN_CONTEXT(cuda);
    CUdevice device;
    CUuuid uuid;
    CUVIDDECODECAPS caps = {cudaVideoCodec_H264, cudaVideoChromaFormat_420};
    const char *const action = "describe the card";
    if (!check(api.cuCtxGetDevice(&device), action, err) ||
        !check(api.cuDeviceGetName(card->name, sizeof card->name, device), action, err) ||
        !check(api.cuDeviceGetUuid(&uuid, device), action, err) ||
        !check(api.cuMemGetInfo_v2(&card->free_memory, &(size_t){0}), action, err) ||
        !check(api.cuvidGetDecoderCaps(&caps), "find a video decoder", err))
        return false;
    card->engines = MAX(caps.nNumNVDECs, 1);
    cuda->gpu =
        gn_gpu_is_on(gpu) && gn_device_has_uuid(gn_gpu_device(gpu), uuid.bytes) ? gpu : NULL;
    AVBufferRef *trial = cuda->gpu ? alloc_card_memory(cuda, ROW_ALIGNMENT) : NULL;
    cuda->gpu = trial ? gpu : NULL;
    av_buffer_unref(&trial);
    return true;
}

static AVCUDADeviceContext *cuda_part(const AVBufferRef *device)
{
    return ((const AVHWDeviceContext *)device->data)->hwctx;
}

static bool create_context(gn_cuda *cuda, gn_error *err)
{
    if (av_hwdevice_ctx_create(&cuda->device, AV_HWDEVICE_TYPE_CUDA, NULL, NULL, 0) < 0)
        return gn_fail(err, GN_ERROR_DEVICE, "CUDA does not start; is there an NVIDIA card?");
    cuda->context = cuda_part(cuda->device)->cuda_ctx;
    return true;
}

gn_cuda *gn_cuda_open(gn_gpu *gpu, gn_card *card, gn_error *err)
{
    gn_cuda *cuda = g_new0(gn_cuda, 1);
    cuda->pool = gn_picture_pool_create(alloc_card_memory, cuda);
    if (!gn_library_load(&libcuda, err) || !gn_library_load(&libnvcuvid, err) ||
        !create_context(cuda, err) || !describe_card(cuda, gpu, card, err))
        g_clear_pointer(&cuda, gn_cuda_close);
    return cuda;
}

void gn_cuda_close(gn_cuda *cuda)
{
    if (!cuda)
        return;
    gn_picture_pool_free(cuda->pool);
    av_buffer_unref(&cuda->device);
    g_free(cuda);
}

bool gn_cuda_shares_memory(const gn_cuda *cuda)
{
    return gn_gpu_is_on(cuda->gpu);
}

// On libav's default stream, each session would wait for the frames of all the others.
bool gn_cuda_session_start(gn_cuda_session *session, AVCodecContext *codec, gn_error *err)
{
    const gn_cuda *cuda = session->cuda;
    IN_CONTEXT(cuda);
    if (!check(api.cuStreamCreate(&session->stream, CU_STREAM_NON_BLOCKING), "make a stream", err))
        return false;
    if (!(codec->hw_device_ctx = av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA)))
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory for a CUDA session");
    cuda_part(codec->hw_device_ctx)->cuda_ctx = cuda->context;
    cuda_part(codec->hw_device_ctx)->stream = session->stream;
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
    codec->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT; // The surface itself, and no copy.
#endif
    return av_hwdevice_ctx_init(codec->hw_device_ctx) >= 0 ||
           gn_fail(err, GN_ERROR_DEVICE, "FFmpeg cannot load the NVIDIA driver");
}

void gn_cuda_session_clear(gn_cuda_session *session)
{
    if (!session->cuda)
        return;
    IN_CONTEXT(session->cuda);
    if (session->pinned)
        api.cuMemFreeHost(session->pinned);
    if (session->stream)
        api.cuStreamDestroy_v2(session->stream);
}

// NVDEC conceals damage, and libavcodec neither asks for its report nor publishes the handles that
// asking takes. They are read from its private NVDECFrame, in those releases alone that have been
// run. In each, the NVDECDecoder begins with the decoder's handle.
typedef struct libav_surface {
    unsigned index, reference_index;
    const void *owners[2];
    const void *decoder; // Before FFmpeg 6.1, an AVBufferRef of it.
} libav_surface;

bool gn_cuda_reports_damage(void)
{
    static const unsigned tried[] = {AV_VERSION_INT(59, 37, 0), AV_VERSION_INT(60, 31, 0),
                                     AV_VERSION_INT(61, 19, 0), AV_VERSION_INT(62, 28, 0)};
    for (size_t i = 0; i < G_N_ELEMENTS(tried); i++)
        if (avcodec_version() >> 8 == tried[i] >> 8)
            return true;
    return false;
}

bool gn_cuda_vouches(const gn_cuda_session *session, const AVFrame *frame)
{
    if (!gn_cuda_reports_damage())
        return true;
    if (!frame->buf[1] || frame->buf[1]->size != sizeof(libav_surface))
        return false;
    const libav_surface *surface = (const libav_surface *)frame->buf[1]->data;
    const void *decoder = LIBAVCODEC_VERSION_MAJOR < 60
                              ? ((const AVBufferRef *)surface->decoder)->data
                              : surface->decoder;
    CUVIDGETDECODESTATUS report = {0};
    IN_CONTEXT(session->cuda);
    return api.cuStreamSynchronize(session->stream) == CUDA_SUCCESS &&
           api.cuvidGetDecodeStatus(*(const CUvideodecoder *)decoder, (int)surface->index,
                                    &report) == CUDA_SUCCESS &&
           report.decodeStatus == cuvidDecodeStatus_Success;
}

// Both planes have rows of one length: the second interleaves two of half the width.
static CUresult copy_plane(const AVFrame *from, int plane, void *to, int pitch, CUmemorytype where,
                           CUstream stream)
{
    const CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_DEVICE,
        .srcDevice = (CUdeviceptr)from->data[plane],
        .srcPitch = from->linesize[plane],
        .dstMemoryType = where,
        .dstDevice = (CUdeviceptr)to,
        .dstHost = to,
        .dstPitch = pitch,
        .WidthInBytes = MIN(from->linesize[plane], pitch),
        .Height = AV_CEIL_RSHIFT(from->height, plane),
    };
    return api.cuMemcpy2DAsync_v2(&copy, stream);
}

static CUresult copy_planes(const AVFrame *from, const AVFrame *to, CUmemorytype where,
                            CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; i < 2 && to->data[i] && result == CUDA_SUCCESS; i++)
        result = copy_plane(from, i, to->data[i], to->linesize[i], where, stream);
    return result;
}

static CUresult pin_luma(gn_cuda_session *session, const AVFrame *parked)
{
    const size_t size = (size_t)parked->linesize[0] * parked->height;
    if (session->pinned_size < size) {
        if (session->pinned)
            api.cuMemFreeHost(g_steal_pointer(&session->pinned));
        const CUresult result = api.cuMemAllocHost_v2(&session->pinned, size);
        session->pinned_size = result == CUDA_SUCCESS ? size : 0;
        if (result != CUDA_SUCCESS)
            return result;
    }
    return copy_plane(parked, 0, session->pinned, parked->linesize[0], CU_MEMORYTYPE_HOST,
                      session->stream);
}

bool gn_cuda_park(gn_cuda_session *session, const AVFrame *frame, int sample_size, AVFrame *parked,
                  gn_picture *luma, gn_error *err)
{
    const gn_cuda *cuda = session->cuda;
    const size_t pitch = FFALIGN(frame->width * sample_size, ROW_ALIGNMENT);
    const size_t rows = frame->height + AV_CEIL_RSHIFT(frame->height, 1);
    if (!(parked->buf[0] = gn_picture_pool_take(cuda->pool, pitch * rows)))
        return gn_fail(err, GN_ERROR_MEMORY, "out of GPU memory");
    const card_memory *memory = (const card_memory *)parked->buf[0]->data;
    parked->format = AV_PIX_FMT_CUDA;
    for (int i = 0; i < 2; i++) {
        parked->data[i] = (uint8_t *)(memory->pointer + i * pitch * frame->height);
        parked->linesize[i] = (int)pitch;
    }
    IN_CONTEXT(cuda);
    CUresult result = copy_planes(frame, parked, CU_MEMORYTYPE_DEVICE, session->stream);
    luma->buffer = gn_cuda_shares_memory(cuda) ? memory->buffer : NULL;
    if (result == CUDA_SUCCESS && !luma->buffer)
        result = pin_luma(session, parked);
    const CUresult finished = api.cuStreamSynchronize(session->stream);
    luma->origin = memory->pointer;
    luma->planes[0].data = luma->buffer ? parked->data[0] : session->pinned;
    luma->planes[0].stride = pitch;
    return check(result == CUDA_SUCCESS ? finished : result, "copy a frame", err);
}

bool gn_cuda_download(const AVFrame *parked, const AVFrame *host, gn_error *err)
{
    const gn_cuda *cuda = ((const card_memory *)parked->buf[0]->data)->cuda;
    IN_CONTEXT(cuda);
    const CUresult result = copy_planes(parked, host, CU_MEMORYTYPE_HOST, NULL);
    return check(result == CUDA_SUCCESS ? api.cuStreamSynchronize(NULL) : result,
                 "download a frame", err);
}
