// Views of a panorama that the caller holds in memory.
#include <inttypes.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/media/footage/footage.h"
#include "capture/media/pixels/pinhole.h"
#include "capture/media/pixels/table.h"
#include "image/array.h"
#include "image/samples.h"

struct gn_projector {
    gn_table_cache *tables;
};

gn_projector *gn_projector_create(void)
{
    return g_memdup2(&(gn_projector){gn_table_cache_create()}, sizeof(gn_projector));
}

void gn_projector_free(gn_projector *projector)
{
    if (projector)
        gn_table_cache_free(projector->tables);
    g_free(projector);
}

static bool check_panorama(const gn_array *a, gn_error *err)
{
    gn_sample_type type;
    if (!gn_array_check(a, &type, err))
        return false;
    if (type != GN_U8 || a->axes < 2 || a->axes > 3 || !gn_array_count(a, a->axes) ||
        (a->axes == 3 && a->shape[2] > 4))
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "a panorama has rows, columns and perhaps 1 to 4 channels, of 8 bits");
    if (gn_array_count(a, 2) > GN_MAX_PIXELS)
        return gn_fail(err, GN_ERROR_LIMIT, "a panorama has at most %" PRId64 " pixels",
                       GN_MAX_PIXELS);
    return gn_is_panorama((int)a->shape[1], (int)a->shape[0]) ||
           gn_fail(err, GN_ERROR_FORMAT, "%dx%d is no 2:1 panorama", (int)a->shape[1],
                   (int)a->shape[0]);
}

// The kernel's offsets have 31 bits.
static bool is_packed_rgb(const gn_array *a)
{
    return a->axes == 3 && a->shape[2] == 3 && a->strides[2] == 1 && a->strides[1] == 3 &&
           a->strides[0] >= 3 * a->shape[1] && a->strides[0] <= INT32_MAX / a->shape[0];
}

static bool project_rgb(const gn_machine *machine, const gn_projector_params *p, gn_image *images,
                        gn_error *err)
{
    const gn_array *a = p->panorama;
    const gn_image rgb = {(int)a->shape[1], (int)a->shape[0], 3, GN_U8,
                          a->strides[0],    (void *)a->data};
    bool ok = true;
    for (size_t i = 0; ok && i < p->count; i++)
        ok = gn_proceed(p->monitor, err) &&
             gn_pinhole_fill(machine, &rgb, &p->views[i], &images[i], err);
    return ok;
}

// The plane is always a copy, since the kernel may read past its end.
static bool project_channel(const gn_machine *machine, const gn_projector_params *p, int channel,
                            gn_image *images, gn_error *err)
{
    gn_array a = *p->panorama;
    a.data = (const char *)a.data + (a.axes == 3 ? channel * a.strides[2] : 0);
    a.axes = 2;
    g_auto(gn_image) plane = {(int)a.shape[1], (int)a.shape[0], 1, GN_U8};
    if (!gn_image_alloc(&plane, err))
        return false;
    const int64_t pixels = gn_array_count(&a, 2);
    a = gn_array_simplify(&a, true);
    const void *samples = gn_array_read(&a, 0, pixels, plane.data, machine->workers, err);
    gn_copy_samples(plane.data, 1, samples, 1, pixels, 1, false);

    for (size_t i = 0; i < p->count; i++) {
        const int size = p->views[i].size;
        g_auto(gn_image) view = {size, size, 1, GN_U8};
        if (!gn_proceed(p->monitor, err) || !gn_image_alloc(&view, err) ||
            !gn_pinhole_fill(machine, &plane, &p->views[i], &view, err))
            return false;
        gn_copy_samples((uint8_t *)images[i].data + channel, images[i].channels, view.data, 1,
                        (size_t)size * size, 1, false);
    }
    return true;
}

bool gn_projector_views(gn_projector *projector, const gn_projector_params *params,
                        gn_image *images, gn_error *err)
{
    const gn_machine machine = {gn_isa_best(), gn_workers(params->workers), projector->tables};
    const gn_array *panorama = params->panorama;
    const int channels = panorama->axes == 3 ? (int)panorama->shape[2] : 1;
    memset(images, 0, params->count * sizeof *images);
    bool ok = check_panorama(panorama, err);
    for (size_t i = 0; ok && i < params->count; i++) {
        images[i] = (gn_image){params->views[i].size, params->views[i].size, channels, GN_U8};
        ok = gn_pinhole_check(&params->views[i], err) && gn_image_alloc(&images[i], err);
    }
    if (ok && is_packed_rgb(panorama))
        ok = project_rgb(&machine, params, images, err);
    else
        for (int channel = 0; ok && channel < channels; channel++)
            ok = project_channel(&machine, params, channel, images, err);
    for (size_t i = 0; !ok && i < params->count; i++)
        gn_image_free(&images[i]);
    return ok;
}
