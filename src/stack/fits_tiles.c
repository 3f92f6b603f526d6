// Tile-compressed images, through CFITSIO. It is loaded for the first of them, since it brings some
// thirty libraries that would slow every start.
#include "stack/fits.h"

#ifndef GN_HAVE_CFITSIO

bool gn_fits_unpack_tiles(G_GNUC_UNUSED gn_source *source, G_GNUC_UNUSED int unit,
                          G_GNUC_UNUSED const gn_fits_array *image,
                          G_GNUC_UNUSED const double *tile, G_GNUC_UNUSED uint8_t **samples,
                          gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED,
                   "this build lacks CFITSIO, for tile-compressed images; unpack it with funpack");
}

#else

#include <fitsio.h>
#include <math.h>

#include "base/library.h"
#include "base/memory.h"
#include "base/parallel.h"

#define LIBRARY "libcfitsio.so." G_STRINGIFY(CFITSIO_SONAME)

enum { BAND_BYTES = 1 << 20 };

int fits_init_randoms(void); // Of fitsio2.h, which is not for including.

#define FUNCTIONS(X)                                                                               \
    X(ffomem)                                                                                      \
    X(ffmahd)                                                                                      \
    X(ffpscl)                                                                                      \
    X(ffgsv) X(ffclos) X(ffgerr) X(fits_is_reentrant) X(fits_init_cfitsio) X(fits_init_randoms)

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
} cfitsio;

// CFITSIO would make its tables on first use, where threads can see them half filled.
static bool start_cfitsio(gn_error *err)
{
    return (cfitsio.fits_is_reentrant() && cfitsio.fits_init_cfitsio() == 0 &&
            cfitsio.fits_init_randoms() == 0) ||
           gn_fail(err, GN_ERROR_UNSUPPORTED, LIBRARY " is not thread-safe");
}

#define SYMBOL(name) {#name, &cfitsio.name},
static gn_library library = {"CFITSIO",
                             {LIBRARY},
                             .symbols = (const gn_symbol[]){FUNCTIONS(SYMBOL){0}},
                             .start = start_cfitsio};

// The image is cut along one axis into bands of whole tiles.
typedef struct unpacking {
    void *file;
    size_t file_size;
    int unit;
    const gn_fits_array *image;
    int axis;
    long band_length;
    size_t step; // Bytes from one place on the axis to the next.
    uint8_t *samples;
    fitsfile **handles; // For each worker.
} unpacking;

// Without scaling, which is then the same as for any other image.
static void open_handle(unpacking *u, fitsfile **handle, int *status)
{
    if (cfitsio.ffomem(handle, "image", READONLY, &u->file, &u->file_size, 0, NULL, status) == 0 &&
        cfitsio.ffmahd(*handle, u->unit, NULL, status) == 0)
        cfitsio.ffpscl(*handle, 1, 0, status);
}

static int type_of(int bits)
{
    switch (bits) {
    case 8: return TBYTE;
    case 16: return TSHORT;
    case 32: return TINT;
    case 64: return TLONGLONG;
    case -32: return TFLOAT;
    default: return TDOUBLE;
    }
}

static bool unpack_band(void *context, size_t band, int worker, gn_error *err)
{
    unpacking *u = context;
    long first[MAX_COMPRESS_DIM], last[MAX_COMPRESS_DIM], steps[MAX_COMPRESS_DIM];
    for (int i = 0; i < MAX_COMPRESS_DIM; i++) {
        first[i] = steps[i] = 1;
        last[i] = i < u->image->axes ? (long)u->image->lengths[i] : 1;
    }
    const long start = (long)band * u->band_length;
    first[u->axis] = start + 1;
    last[u->axis] = MIN(start + u->band_length, last[u->axis]);
    const int bits = (int)u->image->bits;
    void *blank = bits == -32 ? (void *)&(float){NAN} : bits == -64 ? &(double){NAN} : NULL;
    int status = 0, any_blank;
    if (!u->handles[worker])
        open_handle(u, &u->handles[worker], &status);
    if (!status && !cfitsio.ffgsv(u->handles[worker], type_of(bits), first, last, steps, blank,
                                  u->samples + start * u->step, &any_blank, &status))
        return true;
    char cause[FLEN_STATUS];
    cfitsio.ffgerr(status, cause);
    return gn_fail(err, GN_ERROR_FORMAT, "cannot unpack the compressed tiles: %s", cause);
}

// Returns how many there are.
static size_t plan_bands(unpacking *u, const double *tile)
{
    const double *lengths = u->image->lengths;
    u->axis = (int)u->image->axes - 1;
    while (u->axis > 0 && lengths[u->axis] == 1)
        u->axis--;
    u->step = (size_t)fabs(u->image->bits) / 8;
    for (int i = 0; i < u->axis; i++)
        u->step *= (size_t)lengths[i];
    const double length = lengths[u->axis], side = fmin(tile[u->axis], length);
    u->band_length = (long)(ceil(BAND_BYTES / (side * (double)u->step)) * side);
    return (size_t)ceil(length / (double)u->band_length);
}

bool gn_fits_unpack_tiles(gn_source *source, int unit, const gn_fits_array *image,
                          const double *tile, uint8_t **samples, gn_error *err)
{
    if (!gn_library_load(&library, err))
        return gn_fail_in(err,
                          "its tiles are compressed; install CFITSIO, or unpack it with funpack");
    if (image->axes > MAX_COMPRESS_DIM)
        return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d axes for compressed tiles",
                       MAX_COMPRESS_DIM);
    unpacking u = {(void *)gn_source_view(source, 0, source->size, err), source->size, unit, image};
    const size_t bands = plan_bands(&u, tile), size = u.step * (size_t)image->lengths[u.axis];
    if (!u.file || !(*samples = u.samples = gn_alloc(1, size, err)))
        return false;
    const int workers = gn_core_count();
    u.handles = g_new0(fitsfile *, workers);
    const bool ok = gn_parallel_for(workers, bands, unpack_band, &u, err);
    for (int i = 0; i < workers; i++)
        if (u.handles[i])
            cfitsio.ffclos(u.handles[i], &(int){0});
    g_free(u.handles);
    return ok;
}

#endif
