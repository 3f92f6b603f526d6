// All that LibRaw does for us: it says what the samples are, and unpacks them.
#include <libraw/libraw.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/locale.h"
#include "base/memory.h"
#include "image/codec.h"
#include "image/tiff_reader.h"
#include "raw/raw.h"

enum { CFA_REPEAT = 48 }; // Every colour pattern that LibRaw knows repeats within this.

enum { DNG_1_1 = 0x01010000 }; // Before it, lossless JPEG was written with a fault.

// Its last two arguments differ between LibRaw's versions.
static void on_data_error(void *damaged)
{
    *(bool *)damaged = true;
}

static bool fail_to_open(const gn_mapped *file, gn_error *err)
{
    const gn_image_format format =
        file->size >= GN_SIGNATURE_BYTES ? gn_image_recognise(file->data) : GN_FORMAT_UNKNOWN;
    if (format && format != GN_FORMAT_TIFF)
        return gn_fail(err, GN_ERROR_FORMAT, "a %s picture, not a raw file",
                       gn_image_format_name(format));
    return gn_fail(err, GN_ERROR_UNSUPPORTED,
                   "not a raw file, or from a camera that LibRaw %s does not support; a newer "
                   "LibRaw or a conversion to DNG may help",
                   libraw_version());
}

// LibRaw 0.20 does not know uncompressed floats, and is shown a copy that calls them deflated.
static bool read_tags(libraw_data_t *lr, const gn_mapped *file, gn_plain_picture plain,
                      gn_error *err)
{
    uint8_t *copy = NULL;
    if (plain.is_float && file->data[plain.compression] == GN_UNCOMPRESSED) {
        if (!(copy = gn_alloc(1, file->size, err)))
            return false;
        ((uint8_t *)memcpy(copy, file->data, file->size))[plain.compression] = GN_DEFLATED;
    }
    const int status = libraw_open_buffer(lr, copy ? copy : (void *)file->data, file->size);
    if (copy)
        libraw_recycle_datastream(lr);
    free(copy);
    return status == LIBRAW_SUCCESS || fail_to_open(file, err);
}

static bool is_the_sensor(const libraw_data_t *lr, int64_t width, int64_t height, int64_t samples)
{
    return width == lr->sizes.raw_width && height == lr->sizes.raw_height &&
           samples == (lr->idata.filters ? 1 : lr->idata.colors);
}

// Decodes on all cores. LibRaw uses one and takes ten times as long, and Debian's build cannot read
// these files.
static bool read_plain(gn_raw *raw, gn_tiff *tiff, const gn_tiff_page *page, gn_error *err)
{
    gn_image stored = {page->width, page->height, page->samples};
    gn_sample_type_of(page->type, &stored.type);
    bool ok =
        gn_image_alloc(&stored, err) &&
        gn_tiff_read(tiff, &(gn_tiff_target){page, 0, page->height, page->samples, stored.data}, 1,
                     err);
    raw->plain = stored;
    if (ok && stored.type == GN_F16) {
        raw->plain = (gn_image){.channels = page->samples, .type = GN_F32};
        ok = gn_image_convert(&stored, &raw->plain, err);
        gn_image_free(&stored);
    }
    return ok;
}

static bool unpack_samples(libraw_data_t *lr, const bool *damaged, gn_error *err)
{
    const int status = libraw_unpack(lr);
    if (status == LIBRAW_TOO_BIG)
        return gn_fail(err, GN_ERROR_LIMIT, "over LibRaw's limit of 2 GiB of samples");
    if (status == LIBRAW_UNSUFFICIENT_MEMORY)
        return gn_fail(err, GN_ERROR_MEMORY, "out of memory");
    if (*damaged)
        return gn_fail(err, GN_ERROR_FORMAT, "the sensor data is truncated or damaged");
    return status == LIBRAW_SUCCESS ||
           gn_fail(err, GN_ERROR_UNSUPPORTED,
                   "truncated, damaged, or in a format that LibRaw %s does not support",
                   libraw_version());
}

static bool read_samples(gn_raw *raw, libraw_data_t *lr, gn_mapped file, const gn_raw_tags *tags,
                         const bool *damaged, gn_error *err)
{
    const gn_tiled_picture *tiled = &tags->tiled;
    if (lr->idata.dng_version >= DNG_1_1 &&
        is_the_sensor(lr, tiled->width, tiled->height, tiled->samples) &&
        gn_raw_can_read_tiles(file, tiled))
        return gn_raw_read_tiles(raw, file, tiled, tiled->has_curve ? lr->color.curve : NULL, err);
    const uint64_t directory = tags->plain.directory;
    gn_tiff *tiff = directory ? gn_tiff_open(raw->path, NULL) : NULL;
    gn_tiff_page page;
    const bool ok = tiff && gn_tiff_seek(tiff, directory, NULL) &&
                            gn_tiff_describe(tiff, &page, NULL) && page.type.kind != 'i' &&
                            is_the_sensor(lr, page.width, page.height, page.samples)
                        ? read_plain(raw, tiff, &page, err)
                        : unpack_samples(lr, damaged, err);
    gn_tiff_close(tiff);
    return ok;
}

static bool unpack_file(gn_raw *raw, libraw_data_t *lr, const gn_mapped *file, gn_raw_tags *tags,
                        gn_error *err)
{
#if LIBRAW_COMPILE_CHECK_VERSION_NOTLESS(0, 21)
    lr->rawparams.options &= ~LIBRAW_RAWOPTIONS_CONVERTFLOAT_TO_INT;
#else
    lr->params.raw_processing_options &= ~LIBRAW_PROCESSING_CONVERTFLOAT_TO_INT;
    libraw_set_memerror_handler(lr, NULL, NULL); // LibRaw's default handler would print.
#endif
    GN_IN_C_LOCALE; // LibRaw reads some makers' numbers with atof() and sscanf().
    bool damaged = false;
    libraw_set_dataerror_handler(lr, (data_callback)(void (*)(void))on_data_error, &damaged);
    const bool ok = gn_raw_check_container(file->data, file->size, tags, err) &&
                    read_tags(lr, file, tags->plain, err) &&
                    read_samples(raw, lr, *file, tags, &damaged, err);
    libraw_set_dataerror_handler(lr, NULL, NULL);
    libraw_recycle_datastream(lr);
    return ok;
}

static bool find_samples(gn_raw *raw, const libraw_data_t *lr, gn_error *err)
{
    const libraw_rawdata_t *d = &lr->rawdata;
    const libraw_image_sizes_t *s = &lr->sizes;
    gn_mosaic_params *p = &raw->mosaic.p;
    const struct {
        const void *data;
        uint32_t samples, is_float;
    } forms[] =
        {
            {raw->plain.data, raw->plain.channels, raw->plain.type == GN_F32},
            {d->raw_image, 1},
            {d->color3_image, 3},
            {d->color4_image, 4},
            {d->float_image, 1, true},
            {d->float3_image, 3, true},
            {d->float4_image, 4, true},
        },
      *form = forms;
    while (form < forms + G_N_ELEMENTS(forms) - 1 && !form->data)
        form++;
    *p = (gn_mosaic_params){
        s->width,      s->height,      raw->plain.data ? raw->plain.stride : s->raw_pitch,
        form->samples, form->is_float, .colors = lr->idata.colors};
    const size_t pixel = p->samples * (p->is_float ? sizeof(float) : sizeof(uint16_t));
    const bool has_layout =
        p->samples == 1 ? (lr->idata.filters ? p->colors >= 3 && p->colors <= 4 : p->colors == 1)
                        : p->colors >= 3 && p->colors <= p->samples;
    if (!form->data || !has_layout || d->ioparams.fuji_width)
        return gn_fail(err, GN_ERROR_UNSUPPORTED,
                       "this sensor's layout is not supported (LibRaw %s)", libraw_version());
    if (p->width < 3 || p->height < 3 || (int64_t)p->width * p->height > GN_MAX_PIXELS ||
        (s->left_margin + p->width) * pixel > p->stride ||
        s->top_margin + p->height > s->raw_height)
        return gn_fail(err, GN_ERROR_FORMAT, "the visible area lies outside the sensor");
    raw->mosaic.data =
        (const uint8_t *)form->data + (size_t)s->top_margin * p->stride + s->left_margin * pixel;
    return true;
}

static bool is_all_zeros(const gn_mosaic *m)
{
    const size_t size = (size_t)m->p.width * m->p.samples * (m->p.is_float ? 4 : 2);
    for (size_t y = 0; y < m->p.height; y++) {
        const uint8_t *row = m->data + y * m->p.stride;
        if (row[0] || memcmp(row, row + 1, size - 1) != 0)
            return false;
    }
    return true;
}

static bool has_mosaic(const gn_raw *raw)
{
    return raw->mosaic.p.samples == 1 && raw->mosaic.p.colors > 1;
}

static bool colors_repeat(libraw_data_t *lr, int across, int down)
{
    for (int y = 0; y < CFA_REPEAT; y++)
        for (int x = 0; x < CFA_REPEAT; x++)
            if (libraw_COLOR(lr, y, x) != libraw_COLOR(lr, y + down, x + across))
                return false;
    return true;
}

// The shortest step, across or down, over which both colours and black levels repeat.
static unsigned period_of(const gn_raw *raw, libraw_data_t *lr, bool across)
{
    const unsigned *size = lr->color.cblack + 4, black = size[0] && size[1] ? size[across] : 1;
    unsigned period = black;
    while (has_mosaic(raw) && period <= GN_MAX_PERIOD &&
           (period < 2 || !colors_repeat(lr, across ? (int)period : 0, across ? 0 : (int)period)))
        period += black;
    return MIN(period, GN_MAX_PERIOD + 1);
}

static double black_at(const gn_raw *raw, const libraw_data_t *lr, int color, unsigned x,
                       unsigned y)
{
    const unsigned *cblack = lr->color.cblack, rows = cblack[4], columns = cblack[5];
    const unsigned at =
        rows && columns ? MIN(6 + y % rows * columns + x % columns, LIBRAW_CBLACK_SIZE - 1) : 0;
    const libraw_dng_levels_t *dng = &lr->color.dng_levels;
    if (raw->mosaic.p.is_float) // LibRaw's integers have lost its fraction.
        return (double)dng->dng_fblack + dng->dng_fcblack[color] + (at ? dng->dng_fcblack[at] : 0);
    return (int32_t)(lr->color.black + cblack[color] + (at ? cblack[at] : 0));
}

// -1 if there are too many.
static int kind_of(gn_raw *raw, int color, double black)
{
    for (int k = 0; k < raw->kind_count; k++)
        if (raw->kinds[k].color == color && raw->kinds[k].black == black)
            return k;
    if (raw->kind_count == GN_MAX_KINDS)
        return -1;
    raw->kinds[raw->kind_count] =
        (gn_site_kind){color, color == 3 && raw->mosaic.p.colors == 3 ? 1 : color, black};
    return raw->kind_count++;
}

static bool find_pattern(gn_raw *raw, libraw_data_t *lr, gn_error *err)
{
    gn_mosaic_params *p = &raw->mosaic.p;
    p->period_x = period_of(raw, lr, true) * p->samples;
    p->period_y = period_of(raw, lr, false);
    bool ok = p->period_x <= MIN(GN_MAX_PERIOD, p->width * p->samples) &&
              p->period_y <= MIN(GN_MAX_PERIOD, p->height);
    for (unsigned i = 0; ok && i < p->period_x * p->period_y; i++) {
        const unsigned x = i % p->period_x / p->samples, y = i / p->period_x;
        const int color =
            has_mosaic(raw) ? libraw_COLOR(lr, (int)y, (int)x) & 3 : (int)(i % p->samples);
        const bool used = has_mosaic(raw) || color < (int)p->colors;
        raw->kind_at[i] = (int8_t)(used ? kind_of(raw, color, black_at(raw, lr, color, x, y)) : -1);
        ok = !used || raw->kind_at[i] >= 0;
    }
    return ok || gn_fail(err, GN_ERROR_UNSUPPORTED,
                         "the pattern of colours and black levels is too large");
}

static int channel_at(const gn_raw *raw, unsigned x, unsigned y)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    return raw->kinds[raw->kind_at[y % p->period_y * p->period_x + x % p->period_x]].channel;
}

// Whether every square of a side, at every `step`, has all the colours.
static bool squares_are_whole(const gn_raw *raw, unsigned side, unsigned step)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    for (unsigned i = 0; i < p->period_x * p->period_y; i++) {
        unsigned seen = 0;
        for (unsigned k = 0; k < side * side; k++)
            seen |= 1u << channel_at(raw, i % p->period_x * step + k % side,
                                     i / p->period_x * step + k / side);
        if (seen != (1u << p->colors) - 1)
            return false;
    }
    return true;
}

static bool is_bayer(gn_raw *raw, const libraw_data_t *lr)
{
    gn_mosaic_params *p = &raw->mosaic.p;
    for (unsigned i = 0; i < 4; i++)
        if (channel_at(raw, i % 2, i / 2) == 0)
            p->red_x = i % 2, p->red_y = i / 2;
    for (unsigned y = 0; y < p->period_y; y++)
        for (unsigned x = 0; x < p->period_x; x++)
            if (channel_at(raw, x, y) != (x % 2 != p->red_x) + (y % 2 != p->red_y))
                return false;
    return p->colors == 3 && strncmp(lr->idata.cdesc, "RGB", 3) == 0;
}

static bool choose_method(gn_raw *raw, const libraw_data_t *lr, gn_error *err)
{
    gn_mosaic_params *p = &raw->mosaic.p;
    const char *sensor = p->colors == 1 ? "monochrome" : "linear";
    raw->cell = 1;
    if (has_mosaic(raw)) {
        if (!squares_are_whole(raw, 3, 1))
            return gn_fail(err, GN_ERROR_UNSUPPORTED, "the mosaic has places that lack a colour");
        p->method = is_bayer(raw, lr) ? GN_DEMOSAIC_MALVAR : GN_DEMOSAIC_MEAN;
        sensor = p->method == GN_DEMOSAIC_MALVAR      ? "Bayer"
                 : lr->idata.filters == LIBRAW_XTRANS ? "X-Trans"
                                                      : "mosaic";
        raw->cell = squares_are_whole(raw, 2, 2) ? 2 : 3;
    }
    g_strlcpy(raw->report.sensor, sensor, sizeof raw->report.sensor);
    return true;
}

static double known(double value)
{
    if (!isfinite(value) || value <= 0)
        return 0;
    char text[G_ASCII_DTOSTR_BUF_SIZE]; // It was a float: 5.6, not 5.599999904632568.
    return g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.7g", value), NULL);
}

// An APEX value of 0 reads as 1 s or f/1, but is also what converters write for none.
static double known_setting(double value, bool is_lacking)
{
    return is_lacking && value == 1 ? 0 : known(value);
}

// For a camera that is not in its tables, which leaves it without a colour matrix, LibRaw takes the
// highest code of the file's depth. So it does for a DNG without the tag.
static bool white_is_guessed(const gn_raw *raw, const libraw_data_t *lr, const gn_raw_tags *tags)
{
    if (lr->idata.dng_version)
        return !tags->has_white && !raw->mosaic.p.is_float;
    const unsigned white = lr->color.maximum;
    return raw->mosaic.p.colors > 1 && lr->color.cam_xyz[0][0] == 0 && !(white & (white + 1));
}

// LibRaw has read the camera's clock as our own local time, and to the second.
static double capture_time(const libraw_data_t *lr, const gn_raw_tags *tags)
{
    struct tm clock = {0};
    const time_t stamp = lr->other.timestamp;
    if (!strptime(tags->time, "%Y:%m:%d %H:%M:%S", &clock) &&
        !(stamp > 0 && (tags->has_bare_time ? gmtime_r : localtime_r)(&stamp, &clock)))
        return 0;
    char fraction[sizeof tags->subseconds + 2];
    g_snprintf(fraction, sizeof fraction, "0.%.*s", (int)strspn(tags->subseconds, "0123456789"),
               tags->subseconds);
    const time_t seconds = timegm(&clock);
    return seconds > 0 && clock.tm_year < 8000 ? (double)seconds + g_ascii_strtod(fraction, NULL)
                                               : 0;
}

static void describe(gn_raw *raw, const libraw_data_t *lr, const gn_raw_tags *tags)
{
    const gn_mosaic_params *p = &raw->mosaic.p;
    gn_raw_report *r = &raw->report;
    g_autofree char *camera = g_strdup_printf("%.63s %.63s", lr->idata.make, lr->idata.model);
    g_autofree char *ascii = g_str_to_ascii(g_utf8_validate(camera, -1, NULL) ? camera : "", "C");
    g_strlcpy(r->camera, g_strstrip(ascii), sizeof r->camera);
    r->iso =
        lr->other.iso_speed == UINT16_MAX ? 0 : known(lr->other.iso_speed); // EXIF's "or more".
    r->shutter = known_setting(lr->other.shutter, tags->lacks_shutter);
    r->aperture = known_setting(lr->other.aperture, tags->lacks_aperture);
    r->white_source = white_is_guessed(raw, lr, tags) ? GN_WHITE_GUESS : GN_WHITE_DECLARED;
    r->captured = capture_time(lr, tags);
    g_snprintf(r->serial, sizeof r->serial, "%.63s", lr->shootinginfo.BodySerial);
    r->width = (int)p->width;
    r->height = (int)p->height;
    r->channel_count = (int)MAX(p->colors, 3);
    for (unsigned c = 0; c < p->colors; c++) {
        // Only a DNG whose pixels have several samples has a white for each, and floats need none.
        const unsigned *whites = lr->color.dng_levels.dng_whitelevel,
                       own = whites[p->samples > 1 && whites[c] ? c : 0];
        r->channels[c].name = g_ascii_isalpha(lr->idata.cdesc[c]) ? lr->idata.cdesc[c] : '?';
        r->channels[c].declared_white = p->is_float ? MAX(own, 1)
                                        : lr->idata.dng_version && own != whites[0]
                                            ? own
                                            : lr->color.maximum;
    }
}

static void note_rendering(gn_raw *raw, const libraw_data_t *lr)
{
    static const int orientations[] = {1, 2, 4, 3, 5, 8, 6, 7}; // EXIF's, by LibRaw's `flip`.
    raw->orientation = orientations[lr->sizes.flip & 7];
    const float *shot = lr->color.cam_mul;
    const float *gains = shot[0] > 0 && shot[1] > 0 && shot[2] > 0 ? shot : lr->color.pre_mul;
    float least = INFINITY;
    for (unsigned c = 0; c < raw->mosaic.p.colors; c++)
        least = fminf(least, raw->balance[c] = isnormal(gains[c]) ? fabsf(gains[c])
                                               : c == 3           ? raw->balance[1]
                                                                  : 1);
    for (unsigned c = 0; c < raw->mosaic.p.colors; c++) {
        raw->balance[c] /= least;
        for (int out = 0; out < 3; out++)
            raw->to_srgb[out][c] = raw->mosaic.p.colors == 1 ? 1 : lr->color.rgb_cam[out][c];
    }
}

bool gn_raw_unpack(gn_raw *raw, gn_error *err)
{
    if (g_file_test(raw->path, G_FILE_TEST_IS_DIR))
        return gn_fail(err, GN_ERROR_IO, "%s: a folder without raw files", raw->path);
    g_auto(gn_mapped) file = {0};
    if (!gn_file_map(raw->path, &file, err))
        return false;
    gn_raw_tags tags;
    libraw_data_t *lr = raw->unpacker = libraw_init(0);
    const bool ok =
        (lr || gn_fail(err, GN_ERROR_MEMORY, "out of memory")) &&
        (file.size || gn_fail(err, GN_ERROR_FORMAT, "the file is empty")) &&
        unpack_file(raw, lr, &file, &tags, err) && find_samples(raw, lr, err) &&
        (!is_all_zeros(&raw->mosaic) ||
         gn_fail(err, GN_ERROR_FORMAT,
                 "it unpacks to all zeros: it is damaged, or LibRaw %s cannot decode it",
                 libraw_version())) &&
        find_pattern(raw, lr, err) && choose_method(raw, lr, err);
    if (!ok)
        return gn_fail_in(err, "%s", raw->path);
    describe(raw, lr, &tags);
    note_rendering(raw, lr);
    return true;
}

void gn_raw_release_unpacker(gn_raw *raw)
{
    libraw_close(raw->unpacker);
    gn_image_free(&raw->plain);
}
