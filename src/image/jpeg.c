#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>

#include "base/memory.h"
#include "image/codec.h"
#include "image/metadata.h"

enum { MAX_SCANS = 500, BAND = 2 * DCTSIZE, HEADER_ROOM = 2048 };

// libjpeg's errors must not return, so they jump back to guarded().
typedef struct session {
    union {
        struct jpeg_common_struct common;
        struct jpeg_decompress_struct in;
        struct jpeg_compress_struct out;
    };
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    gn_error *err;

    gn_decoding *decoding;
    gn_ycbcr *planes;
    const gn_image *source; // One image, or three planes.
    int quality;
    gn_bytes *file;
} session;

static G_GNUC_NORETURN void on_error(j_common_ptr jpeg)
{
    session *s = (session *)jpeg;
    char text[JMSG_LENGTH_MAX];
    s->errors.format_message(jpeg, text);
    if (s->errors.msg_code == JWRN_JPEG_EOF)
        gn_fail_truncated(s->err);
    else if (s->errors.msg_code == JERR_OUT_OF_MEMORY)
        gn_error_set(s->err, GN_ERROR_MEMORY, "out of memory");
    else
        gn_error_set(s->err, GN_ERROR_FORMAT, "bad JPEG: %s", text);
    longjmp(s->escape, 1);
}

// A warning means made-up pixels, but for these, which sound files from cameras cause.
static void on_message(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_NOT_SEQUENTIAL &&
        code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM)
        on_error(jpeg);
}

// Each scan of a progressive file costs a pass over the image, however few bytes it has.
static void on_progress(j_common_ptr jpeg)
{
    session *s = (session *)jpeg;
    if (s->in.input_scan_number <= MAX_SCANS)
        return;
    gn_error_set(s->err, GN_ERROR_LIMIT, "over the limit of %d JPEG scans", MAX_SCANS);
    longjmp(s->escape, 1);
}

static bool guarded(bool (*work)(session *), session *s, gn_error *err)
{
    s->err = err;
    s->common.err = jpeg_std_error(&s->errors);
    s->errors.error_exit = on_error;
    s->errors.emit_message = on_message;
    volatile bool ok = false;
    if (setjmp(s->escape) == 0)
        ok = work(s);
    jpeg_destroy(&s->common);
    return ok;
}

static int round_up(int value, int multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static JSAMPARRAY scratch_rows(session *s, int bytes, int count)
{
    return s->common.mem->alloc_sarray(&s->common, JPOOL_IMAGE, bytes, count);
}

static bool read_header(session *s)
{
    gn_decoding *job = s->decoding;
    jpeg_create_decompress(&s->in);
    s->progress.progress_monitor = on_progress;
    s->in.progress = &s->progress;
    jpeg_mem_src(&s->in, job->file.data, job->file.size);
    jpeg_read_header(&s->in, TRUE);
    job->orientation = gn_metadata_parse(job->file).orientation;
    return gn_image_shape(&job->image, s->in.image_width, s->in.image_height,
                          s->in.num_components == 1 ? 1 : 3, GN_U8, s->err);
}

// The inks are stored inverted, as Adobe's programs write them.
static void read_cmyk(session *s, const gn_image *image)
{
    JSAMPARRAY inks = scratch_rows(s, 4 * image->width, 1);
    for (int y = 0; y < image->height; y++) {
        jpeg_read_scanlines(&s->in, inks, 1);
        uint8_t *rgb = gn_image_row(image, y);
        for (int x = 0; x < image->width; x++)
            for (int c = 0; c < 3; c++)
                rgb[3 * x + c] = (inks[0][4 * x + c] * inks[0][4 * x + 3] + 127) / 255;
    }
}

static J_COLOR_SPACE colour_space(int channels)
{
    return channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_EXT_RGBA;
}

static void scale_down(session *s, gn_image *image)
{
    const int side = MAX(image->width, image->height), least = s->decoding->least_side;
    unsigned divisor = 1;
    while (divisor < DCTSIZE && side / (int)(2 * divisor) >= least)
        divisor *= 2;
    s->in.scale_num = 1;
    s->in.scale_denom = divisor;
    jpeg_calc_output_dimensions(&s->in);
    image->width = (int)s->in.output_width;
    image->height = (int)s->in.output_height;
}

static bool read_pixels(session *s)
{
    if (!read_header(s))
        return false;
    const gn_image_read_params *wish = &s->decoding->wish;
    gn_image *image = &s->decoding->image;
    if (wish->header_only)
        return true;
    const bool cmyk = s->in.out_color_space == JCS_CMYK;
    if (!cmyk) {
        if (wish->channels && wish->channels != 2)
            image->channels = wish->channels;
        s->in.out_color_space = colour_space(image->channels);
    }
    if (s->decoding->least_side > 0)
        scale_down(s, image);
    if (!gn_image_alloc(image, s->err))
        return false;
    jpeg_start_decompress(&s->in);
    if (cmyk)
        read_cmyk(s, image);
    for (int y; (y = s->in.output_scanline) < image->height;) {
        JSAMPROW rows[BAND];
        const int count = MIN(BAND, image->height - y);
        for (int i = 0; i < count; i++)
            rows[i] = gn_image_row(image, y + i);
        jpeg_read_scanlines(&s->in, rows, count);
    }
    return jpeg_finish_decompress(&s->in);
}

static bool decode(gn_decoding *job, gn_error *err)
{
    return guarded(read_pixels, &(session){.decoding = job}, err);
}

static bool is_plain_ycbcr(const struct jpeg_decompress_struct *in)
{
    const jpeg_component_info *c = in->comp_info;
    return in->jpeg_color_space == JCS_YCbCr && in->num_components == 3 &&
           c[0].h_samp_factor <= 2 && c[0].v_samp_factor <= c[0].h_samp_factor &&
           c[1].h_samp_factor * c[1].v_samp_factor * c[2].h_samp_factor * c[2].v_samp_factor == 1;
}

static bool read_planes(session *s)
{
    if (!read_header(s))
        return false;
    const int orientation = s->decoding->orientation;
    if (!is_plain_ycbcr(&s->in) || (orientation >= 2 && orientation <= 8))
        return gn_fail(s->err, GN_ERROR_UNSUPPORTED, "not an upright YCbCr JPEG");
    s->in.raw_data_out = TRUE;
    jpeg_start_decompress(&s->in);
    gn_image *planes = s->planes->planes;
    const jpeg_component_info *parts = s->in.comp_info;
    for (int c = 0; c < 3; c++) { // libjpeg writes whole blocks.
        const int width = parts[c].downsampled_width, height = parts[c].downsampled_height;
        planes[c] = (gn_image){width, height, 1, GN_U8, round_up(width, BAND)};
        if (!(planes[c].data = gn_alloc(round_up(height, BAND), planes[c].stride, s->err)))
            return false;
    }
    for (int band = 0; s->in.output_scanline < s->in.output_height; band++) {
        JSAMPROW rows[3][BAND];
        for (int c = 0; c < 3; c++)
            for (int i = 0, count = parts[c].v_samp_factor * DCTSIZE; i < count; i++)
                rows[c][i] = gn_image_row(&planes[c], band * count + i);
        jpeg_read_raw_data(&s->in, (JSAMPARRAY[]){rows[0], rows[1], rows[2]}, BAND);
    }
    return jpeg_finish_decompress(&s->in);
}

static bool recognise(const uint8_t *start)
{
    return memcmp(start, "\xFF\xD8\xFF", 3) == 0;
}

bool gn_jpeg_read_planes(const char *path, gn_ycbcr *picture, gn_error *err)
{
    gn_decoding job = {path};
    *picture = (gn_ycbcr){0};
    if (!gn_file_map(path, &job.file, err))
        return false;
    const bool ok = job.file.size >= GN_SIGNATURE_BYTES && recognise(job.file.data)
                        ? guarded(read_planes, &(session){.decoding = &job, .planes = picture}, err)
                        : gn_fail(err, GN_ERROR_UNSUPPORTED, "not a JPEG");
    gn_file_unmap(&job.file);
    for (int c = 0; !ok && c < 3; c++)
        gn_image_free(&picture->planes[c]);
    return ok || gn_fail_in(err, "%s", path);
}

static boolean grow_file(j_compress_ptr jpeg)
{
    session *s = (session *)jpeg;
    const size_t used = s->file->size,
                 more = used ? used : (size_t)jpeg->image_width * jpeg->image_height + HEADER_ROOM;
    uint8_t *data = realloc(s->file->data, used + more);
    if (!data) {
        s->errors.msg_code = JERR_OUT_OF_MEMORY;
        on_error(&s->common);
    }
    *s->file = (gn_bytes){data, used + more};
    s->destination.next_output_byte = data + used;
    s->destination.free_in_buffer = more;
    return TRUE;
}

static void open_file(j_compress_ptr jpeg)
{
    grow_file(jpeg);
}

static void close_file(j_compress_ptr jpeg)
{
    ((session *)jpeg)->file->size -= jpeg->dest->free_in_buffer;
}

// The default integer DCT gives the same coefficients on every instruction set.
static void set_up_encoder(session *s, int channels, J_COLOR_SPACE space)
{
    jpeg_create_compress(&s->out);
    s->destination = (struct jpeg_destination_mgr){
        .init_destination = open_file,
        .empty_output_buffer = grow_file,
        .term_destination = close_file,
    };
    s->out.dest = &s->destination;
    s->out.image_width = s->source->width;
    s->out.image_height = s->source->height;
    s->out.input_components = channels;
    s->out.in_color_space = space;
    jpeg_set_defaults(&s->out);
    jpeg_set_quality(&s->out, s->quality, TRUE);
}

static bool write_pixels(session *s)
{
    set_up_encoder(s, s->source->channels, colour_space(s->source->channels));
    jpeg_start_compress(&s->out, TRUE);
    for (int y = 0; y < s->source->height; y++)
        jpeg_write_scanlines(&s->out, (JSAMPROW[]){gn_image_row(s->source, y)}, 1);
    jpeg_finish_compress(&s->out);
    return true;
}

static bool encode(const gn_image *image, int quality, gn_bytes *file, gn_error *err)
{
    gn_image grey = {.channels = 1};
    if (image->channels == 2 && !gn_image_convert(image, &grey, err))
        return false;
    session s = {.source = grey.data ? &grey : image, .quality = quality, .file = file};
    const bool ok = guarded(write_pixels, &s, err);
    gn_image_free(&grey);
    return ok;
}

// libjpeg reads whole blocks, so the last row and column are repeated.
static JSAMPROW padded_row(const gn_image *plane, int y, JSAMPROW scratch)
{
    JSAMPROW row = gn_image_row(plane, MIN(y, plane->height - 1));
    if (plane->width % DCTSIZE == 0)
        return row;
    memcpy(scratch, row, plane->width);
    memset(scratch + plane->width, row[plane->width - 1], DCTSIZE);
    return scratch;
}

static bool write_planes(session *s)
{
    const gn_image *planes = s->source;
    set_up_encoder(s, 3, JCS_YCbCr);
    jpeg_component_info *parts = s->out.comp_info;
    parts[0].v_samp_factor = planes[1].height < planes[0].height ? 2 : 1;
    parts[0].h_samp_factor = planes[1].width < planes[0].width ? 2 : parts[0].v_samp_factor;
    s->out.raw_data_in = TRUE;
    jpeg_start_compress(&s->out, TRUE);
    JSAMPARRAY scratch = scratch_rows(s, planes[0].width + DCTSIZE, 3 * BAND);
    for (int band = 0; s->out.next_scanline < s->out.image_height; band++) {
        JSAMPROW rows[3][BAND];
        for (int c = 0; c < 3; c++)
            for (int i = 0, count = parts[c].v_samp_factor * DCTSIZE; i < count; i++)
                rows[c][i] = padded_row(&planes[c], band * count + i, scratch[c * BAND + i]);
        jpeg_write_raw_data(&s->out, (JSAMPARRAY[]){rows[0], rows[1], rows[2]}, BAND);
    }
    jpeg_finish_compress(&s->out);
    return true;
}

static bool planes_fit(const gn_image *planes)
{
    for (int c = 0; c < 3; c++)
        if (planes[c].type != GN_U8 || planes[c].channels != 1)
            return false;
    const int width = planes[0].width, height = planes[0].height;
    const bool narrow = planes[1].width == (width + 1) / 2, tall = planes[1].height == height;
    return planes[1].width == planes[2].width && planes[1].height == planes[2].height &&
           (tall ? narrow || planes[1].width == width
                 : narrow && planes[1].height == (height + 1) / 2);
}

bool gn_jpeg_encode_planes(const gn_ycbcr *picture, int quality, gn_bytes *file, gn_error *err)
{
    *file = (gn_bytes){0};
    if (!planes_fit(picture->planes))
        return gn_fail(err, GN_ERROR_ARGUMENT, "the planes are not 8-bit 4:4:4, 4:2:2 or 4:2:0");
    session s = {
        .source = picture->planes, .quality = quality ? quality : GN_DEFAULT_QUALITY, .file = file};
    if (guarded(write_planes, &s, err))
        return true;
    gn_bytes_free(file);
    return false;
}

const gn_codec gn_jpeg_codec = {"JPEG", {"jpg", "jpeg", "jpe"}, 1 << GN_U8, recognise, decode,
                                encode};
