// Stands in for libcuda and libnvcuvid, so that libavcodec's NVDEC code and ours run with no card.
// It decodes by looking each picture's last slice up in a folder of frames. A slice that is not
// there is damaged: it gives a grey picture, and is reported as concealed.
//
//     FAKE_FRAMES      the folder
//     FAKE_MAX_WIDTH   the widest stream that is taken
//     FAKE_SESSIONS    how many decoders can be open
//     FAKE_PICTURES    how many pictures are decoded before the card fails
//     FAKE_OPENINGS    how many decoders are opened in all
//     FAKE_DOWNLOADS   how many planes reach pageable memory before that fails
//     FAKE_PUNCTUAL    if set, nothing gets through stdout until the driver has started
#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

#include "device/vulkan/vulkan.h"

#define EXPORT __attribute__((visibility("default"))) CUresult
#define UNUSED G_GNUC_UNUSED

// Makes a device's pointers fault on the host.
static const CUdeviceptr ON_CARD = 1ULL << 60;

enum { MAX_SURFACES = 64, PITCH_ALIGNMENT = 512 };

static int setting(const char *name)
{
    return g_getenv(name) ? (int)g_ascii_strtoll(g_getenv(name), NULL, 10) : INT_MAX;
}

static CUresult result_of(bool ok)
{
    return ok ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

// `auto` starts the driver on a thread, and does not wait for it. A run that reports its progress
// does wait for stdout, which is held from the loading of this library to the end of that thread.
#ifdef IS_LIBCUDA
static sem_t holding, started;
static pthread_key_t starter;

static void *hold_stdout(UNUSED void *unused)
{
    flockfile(stdout);
    sem_post(&holding);
    sem_wait(&started);
    funlockfile(stdout);
    return NULL;
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

__attribute__((constructor)) static void be_punctual(void)
{
    sem_init(&holding, false, 0);
    sem_init(&started, false, 0);
    pthread_key_create(&starter, post);
    pthread_t holder;
    if (g_getenv("FAKE_PUNCTUAL") && pthread_create(&holder, NULL, hold_stdout, NULL) == 0) {
        pthread_detach(holder);
        sem_wait(&holding);
    }
}

EXPORT cuInit(UNUSED unsigned flags)
{
    return result_of(pthread_setspecific(starter, &started) == 0);
}
#endif

// libav insists on finding these. None is called, or has anything to do.
#define IDLE(name)                                                                                 \
    EXPORT name(void)                                                                              \
    {                                                                                              \
        return CUDA_SUCCESS;                                                                       \
    }
// clang-format off
IDLE(cuDeviceGetCount) IDLE(cuDeviceGet) IDLE(cuDeviceComputeCapability)
IDLE(cuCtxSetLimit) IDLE(cuCtxDestroy_v2) IDLE(cuCtxGetDevice)
IDLE(cuMemAllocPitch_v2) IDLE(cuMemAllocManaged) IDLE(cuMemsetD8Async) IDLE(cuMemcpy)
IDLE(cuMemcpyAsync) IDLE(cuMemcpy2D_v2) IDLE(cuMemcpyHtoD_v2) IDLE(cuMemcpyHtoDAsync_v2)
IDLE(cuMemcpyDtoH_v2) IDLE(cuMemcpyDtoHAsync_v2) IDLE(cuMemcpyDtoD_v2) IDLE(cuMemcpyDtoDAsync_v2)
IDLE(cuGetErrorName) IDLE(cuGetErrorString) IDLE(cuDevicePrimaryCtxRetain)
IDLE(cuDevicePrimaryCtxRelease) IDLE(cuDevicePrimaryCtxSetFlags) IDLE(cuDevicePrimaryCtxGetState)
IDLE(cuDevicePrimaryCtxReset) IDLE(cuStreamQuery) IDLE(cuStreamSynchronize)
IDLE(cuStreamDestroy_v2) IDLE(cuStreamAddCallback) IDLE(cuEventCreate) IDLE(cuEventDestroy_v2)
IDLE(cuEventSynchronize) IDLE(cuEventQuery) IDLE(cuEventRecord) IDLE(cuStreamWaitEvent)
IDLE(cuLaunchKernel) IDLE(cuLinkCreate) IDLE(cuLinkAddData) IDLE(cuLinkComplete)
IDLE(cuLinkDestroy) IDLE(cuModuleLoadData) IDLE(cuModuleUnload) IDLE(cuModuleGetFunction)
IDLE(cuModuleGetGlobal) IDLE(cuTexObjectCreate) IDLE(cuTexObjectDestroy) IDLE(cuGLGetDevices_v2)
IDLE(cuGraphicsGLRegisterImage) IDLE(cuGraphicsUnregisterResource) IDLE(cuGraphicsMapResources)
IDLE(cuGraphicsUnmapResources) IDLE(cuGraphicsSubResourceGetMappedArray)
IDLE(cuGraphicsResourceGetMappedPointer_v2) IDLE(cuArray3DCreate_v2) IDLE(cuArrayCreate_v2)
IDLE(cuArrayDestroy) IDLE(cuCtxGetCurrent) IDLE(cuDriverGetVersion) IDLE(cuPointerGetAttribute)
IDLE(cuvidReconfigureDecoder) IDLE(cuvidCtxLockCreate) IDLE(cuvidCtxLockDestroy) IDLE(cuvidCtxLock)
IDLE(cuvidCtxUnlock) IDLE(cuvidCreateVideoSource) IDLE(cuvidCreateVideoSourceW)
IDLE(cuvidDestroyVideoSource) IDLE(cuvidSetVideoSourceState) IDLE(cuvidGetVideoSourceState)
IDLE(cuvidGetSourceVideoFormat) IDLE(cuvidGetSourceAudioFormat) IDLE(cuvidCreateVideoParser)
IDLE(cuvidParseVideoData) IDLE(cuvidDestroyVideoParser) IDLE(cuvidUnmapVideoFrame64)
    // clang-format on

    static _Thread_local int contexts;

EXPORT cuCtxCreate_v2(CUcontext *context, UNUSED unsigned flags, UNUSED CUdevice card)
{
    *context = (CUcontext)&contexts;
    return result_of(++contexts);
}

EXPORT cuCtxPushCurrent_v2(UNUSED CUcontext context)
{
    return result_of(++contexts);
}

EXPORT cuCtxPopCurrent_v2(UNUSED CUcontext *context)
{
    g_assert(contexts > 0);
    return result_of(contexts--);
}

EXPORT cuStreamCreate(CUstream *stream, UNUSED unsigned flags)
{
    *stream = (CUstream)&contexts;
    return result_of(contexts);
}

EXPORT cuDeviceGetAttribute(int *value, UNUSED CUdevice_attribute which, UNUSED CUdevice card)
{
    return result_of((*value = PITCH_ALIGNMENT));
}

EXPORT cuDeviceGetName(char *name, int size, UNUSED CUdevice card)
{
    return result_of(g_strlcpy(name, "a stand-in", size));
}

EXPORT cuMemGetInfo_v2(size_t *free, size_t *total)
{
    return result_of((*free = *total = (size_t)1 << 33));
}

EXPORT cuMemAllocHost_v2(void **data, size_t size)
{
    return result_of((*data = g_malloc(size)) && contexts);
}

EXPORT cuMemFreeHost(void *data)
{
    g_free(data);
    return result_of(contexts);
}

EXPORT cuMemAlloc_v2(CUdeviceptr *pointer, size_t size)
{
    *pointer = (uintptr_t)g_malloc(size) | ON_CARD;
    return result_of(contexts);
}

static uint8_t *on_host(CUdeviceptr pointer)
{
    g_assert(pointer & ON_CARD);
    return (uint8_t *)(uintptr_t)(pointer & (ON_CARD - 1));
}

static const CUdeviceptr IMPORTED = ON_CARD << 1;

EXPORT cuMemFree_v2(CUdeviceptr pointer)
{
    if (!(pointer & IMPORTED))
        g_free(on_host(pointer));
    return result_of(contexts);
}

EXPORT cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    static atomic_int downloads;
    uint8_t *to =
        copy->dstMemoryType == CU_MEMORYTYPE_HOST ? copy->dstHost : on_host(copy->dstDevice);
    if (!contexts || (!stream && downloads++ >= setting("FAKE_DOWNLOADS")))
        return CUDA_ERROR_UNKNOWN;
    for (size_t y = 0; y < copy->Height; y++)
        memcpy(to + y * copy->dstPitch, on_host(copy->srcDevice) + y * copy->srcPitch,
               copy->WidthInBytes);
    return CUDA_SUCCESS;
}

// With FAKE_VULKAN set, the card is that Vulkan device, whose memory the host can map if it is a
// software one.
static gn_vk_device *vulkan;

EXPORT cuDeviceGetUuid(CUuuid *uuid, UNUSED CUdevice card)
{
    *uuid = (CUuuid){0};
    if (g_getenv("FAKE_VULKAN") && (vulkan = (gn_vk_device *)gn_device_open(
                                        &(gn_device_params){g_getenv("FAKE_VULKAN")}, NULL)))
        memcpy(uuid, vulkan->uuid, sizeof *uuid);
    return CUDA_SUCCESS;
}

EXPORT cuImportExternalMemory(CUexternalMemory *memory,
                              const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *from)
{
    const VkImportMemoryFdInfoKHR import = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL,
                                            VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
                                            from->handle.fd};
    const VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &import, from->size};
    return result_of(g_str_has_prefix(vulkan->base.info.name, "llvmpipe") &&
                     vulkan->api.AllocateMemory(vulkan->handle, &info, NULL,
                                                (VkDeviceMemory *)memory) == VK_SUCCESS);
}

EXPORT cuExternalMemoryGetMappedBuffer(CUdeviceptr *pointer, CUexternalMemory memory,
                                       const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *part)
{
    void *data = NULL;
    vulkan->api.MapMemory(vulkan->handle, (VkDeviceMemory)memory, part->offset, part->size, 0,
                          &data);
    *pointer = (uintptr_t)data | ON_CARD | IMPORTED;
    return result_of(data);
}

EXPORT cuDestroyExternalMemory(CUexternalMemory memory)
{
    vulkan->api.FreeMemory(vulkan->handle, (VkDeviceMemory)memory, NULL);
    return result_of(contexts);
}

typedef struct decoder {
    size_t pitch, height;
    uint8_t *surfaces[MAX_SURFACES];
    bool concealed[MAX_SURFACES];
} decoder;

static atomic_int sessions;

EXPORT cuvidGetDecoderCaps(CUVIDDECODECAPS *caps)
{
    caps->bIsSupported = caps->eCodecType != cudaVideoCodec_H264 || !caps->nBitDepthMinus8;
    caps->nNumNVDECs = 2;
    caps->nMaxWidth = caps->nMaxHeight = setting("FAKE_MAX_WIDTH");
    caps->nMaxMBCount = INT_MAX;
    return CUDA_SUCCESS;
}

EXPORT cuvidCreateDecoder(CUvideodecoder *handle, CUVIDDECODECREATEINFO *info)
{
    static atomic_int openings;
    if (sessions++ >= setting("FAKE_SESSIONS") || openings++ >= setting("FAKE_OPENINGS")) {
        sessions--;
        return CUDA_ERROR_UNKNOWN;
    }
    decoder *d = *handle = g_new0(decoder, 1);
    d->pitch =
        (info->ulWidth * (info->bitDepthMinus8 ? 2 : 1) / PITCH_ALIGNMENT + 1) * PITCH_ALIGNMENT;
    d->height = info->ulHeight;
    return CUDA_SUCCESS;
}

EXPORT cuvidDestroyDecoder(CUvideodecoder handle)
{
    for (int i = 0; i < MAX_SURFACES; i++)
        g_free(((decoder *)handle)->surfaces[i]);
    g_free(handle);
    return result_of(sessions--);
}

// A frame's file has the bytes of a row and the rows of luma, as two words, and then NV12 or P010.
static bool look_up(const decoder *d, const uint8_t *slice, size_t size, uint8_t *surface)
{
    g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, slice, size);
    g_autofree char *path = g_build_filename(g_getenv("FAKE_FRAMES"), name, NULL), *file = NULL;
    uint32_t shape[2];
    if (!g_file_get_contents(path, &file, NULL, NULL))
        return false;
    memcpy(shape, file, sizeof shape);
    for (size_t y = 0; y < shape[1] * 3 / 2; y++)
        memcpy(surface + (y < shape[1] ? y : y - shape[1] + d->height) * d->pitch,
               file + sizeof shape + y * shape[0], shape[0]);
    return true;
}

EXPORT cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS *picture)
{
    static atomic_int pictures;
    decoder *d = handle;
    const size_t size = d->pitch * d->height * 3 / 2, index = picture->CurrPicIdx;
    if (pictures++ >= setting("FAKE_PICTURES"))
        return CUDA_ERROR_UNKNOWN;
    d->surfaces[index] = memset(g_realloc(d->surfaces[index], size), 128, size);
    const size_t last = picture->nNumSlices - 1, start_code = 3;
    const size_t start = picture->nNumSlices ? picture->pSliceDataOffsets[last] + start_code : 0;
    d->concealed[index] = !look_up(d, picture->pBitstreamData + start,
                                   picture->nBitstreamDataLen - start, d->surfaces[index]);
    return CUDA_SUCCESS;
}

EXPORT cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long *pointer,
                            unsigned *pitch, UNUSED CUVIDPROCPARAMS *params)
{
    const decoder *d = handle;
    *pointer = (uintptr_t)d->surfaces[index] | ON_CARD;
    *pitch = d->pitch;
    return result_of(d->surfaces[index]);
}

EXPORT cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS *status)
{
    status->decodeStatus = ((const decoder *)handle)->concealed[index]
                               ? cuvidDecodeStatus_Error_Concealed
                               : cuvidDecodeStatus_Success;
    return CUDA_SUCCESS;
}
