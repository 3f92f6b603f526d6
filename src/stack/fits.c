// The images of a FITS file, by version 4.0 of the standard.
#include "stack/fits.h"

#include <math.h>
#include <string.h>

#include "image/bytes.h"

enum { BLOCK = 2880, CARD = 80, KEYWORD = 8, VALUE = 10 };
enum {
    MAX_TILE_SAMPLES = 1 << 27,
    MAX_TILE_RATIO = 4096,  // Neither method can compress by more than this.
    MAX_TILED_UNITS = 1000, // CFITSIO reads all the headers before each.
};

static const char other_methods[] =
    "only tiles of Rice's method or gzip are read; unpack it with funpack";

typedef struct unit {
    bool image, compressed, groups;
    bool other_method; // A compression method other than Rice or gzip.
    gn_fits_array data;
    double parameters, group_count;
    gn_fits_array tiled; // The image, if the data is a table of compressed tiles.
    double tile[GN_STACK_MAX_AXES];
    double scale, zero, blank, version;
    char name[CARD];
} unit;

bool gn_fits_recognise(const uint8_t *start)
{
    return memcmp(start, "SIMPLE  =", 9) == 0;
}

// NaN if there is none. Fortran writes the exponent of a double with a D.
static double number(char *value)
{
    char *end;
    const double result = g_ascii_strtod(g_strdelimit(value, "Dd", 'E'), &end);
    return end == value ? NAN : result;
}

static void read_number(unit *u, const char *keyword, char *value)
{
    const struct {
        const char *keyword;
        double *field;
        bool for_each_axis;
    } fields[] = {
        {"BITPIX", &u->data.bits},
        {"NAXIS", &u->data.axes},
        {"NAXIS", u->data.lengths, true},
        {"PCOUNT", &u->parameters},
        {"GCOUNT", &u->group_count},
        {"BZERO", &u->zero},
        {"BSCALE", &u->scale},
        {"ZBITPIX", &u->tiled.bits},
        {"ZNAXIS", &u->tiled.axes},
        {"ZNAXIS", u->tiled.lengths, true},
        {"ZTILE", u->tile, true},
        {"BLANK", &u->blank},
        {"ZBLANK", &u->blank},
        {"EXTVER", &u->version},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!g_str_has_prefix(keyword, fields[i].keyword))
            continue;
        const char *rest = keyword + strlen(fields[i].keyword);
        guint64 axis = 1;
        if (fields[i].for_each_axis
                ? g_ascii_string_to_unsigned(rest, 10, 1, GN_STACK_MAX_AXES, &axis, NULL)
                : !*rest)
            fields[i].field[axis - 1] = number(value);
    }
}

static void read_card(unit *u, const char *keyword, char *value)
{
    read_number(u, keyword, value);
    if (g_str_equal(keyword, "EXTNAME") && *value == '\'') {
        g_strlcpy(u->name, value + 1, strcspn(value + 1, "'") + 1);
        g_strchomp(u->name);
    }
    u->image |= g_str_equal(keyword, "SIMPLE") ||
                (g_str_equal(keyword, "XTENSION") && g_str_has_prefix(value, "'IMAGE"));
    u->compressed |= g_str_equal(keyword, "ZIMAGE") && *value == 'T';
    u->other_method |= g_str_equal(keyword, "ZCMPTYPE") && !g_str_has_prefix(value, "'RICE") &&
                       !g_str_has_prefix(value, "'GZIP") && !g_str_has_prefix(value, "'NOCOMP");
    u->groups |= g_str_equal(keyword, "GROUPS") && *value == 'T';
}

static bool is_count(double value)
{
    return value >= 0 && value < 0x1p53 && value == floor(value);
}

static bool check_array(const gn_fits_array *a, gn_error *err)
{
    if (a->axes > GN_STACK_MAX_AXES)
        return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d axes", GN_STACK_MAX_AXES);
    bool ok = is_count(a->axes) &&
              (a->bits == 8 || a->bits == 16 || fabs(a->bits) == 32 || fabs(a->bits) == 64);
    for (int i = 0; ok && i < a->axes; i++)
        ok = is_count(a->lengths[i]);
    return ok || gn_fail(err, GN_ERROR_FORMAT, "a FITS header has no valid BITPIX or NAXIS");
}

static bool check_unit(const unit *u, gn_error *err)
{
    if (!is_count(u->parameters) || !is_count(u->group_count))
        return gn_fail(err, GN_ERROR_FORMAT, "a FITS header has no valid PCOUNT or GCOUNT");
    return check_array(&u->data, err) && (!u->compressed || check_array(&u->tiled, err));
}

static double count_samples(const gn_fits_array *a, int first_axis)
{
    double count = a->axes > 0;
    for (int i = first_axis; i < a->axes; i++)
        count = a->lengths[i] > 0 ? count * a->lengths[i] : 0;
    return count;
}

static uint64_t whole_blocks(uint64_t size)
{
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

// Moves `at` on to the unit's data.
static bool read_header(gn_source *source, uint64_t *at, unit *u, gn_error *err)
{
    *u = (unit){.data.axes = NAN,
                .group_count = 1,
                .tiled.axes = NAN,
                .scale = 1,
                .blank = NAN,
                .version = NAN};
    for (int i = 0; i < GN_STACK_MAX_AXES; i++) {
        u->data.lengths[i] = u->tiled.lengths[i] = NAN;
        u->tile[i] = i ? 1 : NAN;
    }
    for (char keyword[KEYWORD + 1] = ""; !g_str_equal(keyword, "END"); *at += CARD) {
        const uint8_t *card = gn_source_view(source, *at, CARD, err);
        if (!card)
            return false;
        if (!card[0])
            return gn_fail(err, GN_ERROR_FORMAT, "a FITS header has no END");
        char value[CARD] = "";
        memcpy(value, card + VALUE - 1, CARD - VALUE + 1);
        memcpy(keyword, card, KEYWORD);
        g_strchomp(keyword);
        if (card[KEYWORD] == '=')
            read_card(u, keyword, g_strchug(value));
    }
    *at = whole_blocks(*at);
    if (isnan(u->tile[0])) // A tile is a row, unless the header says otherwise.
        u->tile[0] = u->tiled.lengths[0];
    return check_unit(u, err);
}

static gn_series *add_series(gn_stack *stack, const unit *u, int number)
{
    const gn_fits_array *a = u->compressed ? &u->tiled : &u->data;
    const char *kind = a->bits < 0 ? "f" : a->bits == 8 ? "u" : "i";
    gn_series *series = gn_series_add(
        stack, (gn_stored_type){*kind, (int)fabs(a->bits) / 8, !u->compressed || GN_HOST_IS_BIG});
    for (int i = (int)a->axes; i--;)
        gn_series_put_axis(series, "XYQ"[MIN(i, 2)], (int64_t)a -> lengths[i]);
    g_autofree char *name = *u->name && is_count(u->version)
                                ? g_strdup_printf("%s,%.0f", u->name, u->version)
                                : g_strdup(number || *u->name ? u->name : "PRIMARY");
    series->about.name = g_string_chunk_insert(stack->texts, name);
    series->about.number = number;
    series->left_out = u->compressed && u->other_method ? other_methods : NULL;

    gn_encoding *e = &series->encoding;
    const bool has_blank = a->bits > 0 && !isnan(u->blank), unscaled = u->scale == 1 && !has_blank;
    if (has_blank)
        gn_encoding_set_blank(e, u->blank);
    e->flip_sign = unscaled && a->bits > 0 && u->zero == (a->bits == 8 ? -128 : exp2(a->bits - 1));
    e->scaled = !e->flip_sign && !(unscaled && u->zero == 0);
    e->scale = u->scale;
    e->zero = u->zero;
    return series;
}

// CFITSIO divides and allocates by a tile's lengths unchecked. Its decoders of HCOMPRESS and PLIO
// also trust the sizes within a tile, so that a damaged file has them overrun their buffers.
static bool check_tiles(const unit *u, int number, const gn_source *source, double *unpacked,
                        gn_error *err)
{
    if (u->other_method)
        return gn_fail(err, GN_ERROR_UNSUPPORTED, "%s", other_methods);
    if (number > MAX_TILED_UNITS)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "over the limit of %d HDUs for compressed tiles; unpack it with funpack",
                       MAX_TILED_UNITS);
    const double size = *unpacked += count_samples(&u->tiled, 0) * fabs(u->tiled.bits) / 8;
    if (size > (double)GN_MAX_UNPACKED_BYTES)
        return gn_fail(err, GN_ERROR_LIMIT,
                       "the tiles unpack to over the limit of 4 GiB; unpack it with funpack");
    double samples = 1;
    for (int i = 0; i < u->tiled.axes; i++) {
        if (!is_count(u->tile[i]) || u->tile[i] < 1)
            return gn_fail(err, GN_ERROR_FORMAT, "a FITS header has no valid ZTILE%d", i + 1);
        samples *= u->tile[i];
    }
    if (samples > MAX_TILE_SAMPLES)
        return gn_fail(err, GN_ERROR_LIMIT, "a tile is over the limit of %d samples",
                       MAX_TILE_SAMPLES);
    return gn_source_holds(source, 0, size / MAX_TILE_RATIO, err);
}

typedef struct image {
    unit unit;
    uint64_t offset;
} image;

// What follows the last unit need not be one.
static bool starts_extension(gn_source *source, uint64_t at)
{
    const uint8_t *card = gn_source_view(source, at, KEYWORD, NULL);
    return card && memcmp(card, "XTENSION", KEYWORD) == 0;
}

// Adds a series for each image. A damaged unit is no matter if one before it is the one asked for.
static bool list_images(gn_stack *stack, const gn_stack_params *params, GArray *images,
                        gn_error *err)
{
    gn_source *source = &stack->source;
    const char *choice = params->hdu ? params->hdu : params->series;
    bool found = false;
    uint64_t at = 0;
    for (int number = 0; !number || starts_extension(source, at); number++) {
        unit u;
        if (!read_header(source, &at, &u, found ? NULL : err))
            return found;
        const double count = count_samples(&u.data, u.groups);
        const double size = fabs(u.data.bits) / 8 * u.group_count * (u.parameters + count);
        if (size > 0 && !gn_source_holds(source, at, size, found ? NULL : err))
            return found;
        if (u.compressed ? count_samples(&u.tiled, 0) > 0 : u.image && !u.groups && count > 0) {
            add_series(stack, &u, number);
            g_array_append_vals(images, &(image){u, at}, 1);
            found |= choice && g_ascii_isdigit(*choice) &&
                     gn_series_is_wanted(stack, images->len - 1, params);
        }
        at += whole_blocks((uint64_t)size);
    }
    return images->len || gn_fail(err, GN_ERROR_FORMAT, "the FITS file holds no image");
}

static bool take_image(gn_stack *stack, gn_series *series, const image *im, gn_error *err)
{
    const unit *u = &im->unit;
    if (!isfinite(u->scale) || !isfinite(u->zero))
        return gn_fail(err, GN_ERROR_FORMAT, "BSCALE or BZERO is no number");
    return (!u->compressed || gn_fits_unpack_tiles(&stack->source, series->about.number + 1,
                                                   &u->tiled, u->tile, &series->memory, err)) &&
           gn_series_lay_out(stack, series, u->compressed ? 0 : im->offset, err);
}

bool gn_fits_open(gn_stack *stack, const gn_stack_params *params, gn_error *err)
{
    stack->info.format = "FITS";
    stack->info.has_hdus = true;
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(image));
    if (!list_images(stack, params, list, err))
        return false;
    const image *images = &g_array_index(list, image, 0);
    double unpacked = 0;
    for (size_t i = 0; i < list->len; i++)
        if (images[i].unit.compressed && gn_series_is_wanted(stack, i, params) &&
            !check_tiles(&images[i].unit, gn_series_at(stack, i)->about.number, &stack->source,
                         &unpacked, err))
            return false;
    for (size_t i = 0; i < list->len; i++)
        if (gn_series_is_wanted(stack, i, params) &&
            !take_image(stack, gn_series_at(stack, i), &images[i], err))
            return false;
    return stack->parts->len || params->hdu || params->series ||
           gn_fail(err, GN_ERROR_UNSUPPORTED, "%s", other_methods);
}
