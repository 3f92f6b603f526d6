// The first image of a FITS file, by version 4.0 of the standard.
#include <math.h>
#include <string.h>

#include "stack/stack.h"

enum { BLOCK = 2880, CARD = 80, KEYWORD = 8, VALUE = 10 };

typedef struct unit {
    bool image, compressed, groups;
    double bits, axes, lengths[GN_STACK_MAX_AXES], parameters, group_count;
    gn_recoding recoding;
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

static void read_card(unit *u, const char *keyword, char *value)
{
    const struct {
        const char *keyword;
        double *field;
    } numbers[] = {
        {"BITPIX", &u->bits},        {"NAXIS", &u->axes},          {"PCOUNT", &u->parameters},
        {"GCOUNT", &u->group_count}, {"BZERO", &u->recoding.zero}, {"BSCALE", &u->recoding.scale},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_str_equal(keyword, numbers[i].keyword))
            *numbers[i].field = number(value);
    guint64 axis;
    char *end;
    if (g_str_has_prefix(keyword, "NAXIS") &&
        g_ascii_string_to_unsigned(keyword + 5, 10, 1, GN_STACK_MAX_AXES, &axis, NULL)) {
        u->lengths[axis - 1] = number(value);
    } else if (g_str_equal(keyword, "BLANK")) {
        u->recoding.blank = g_ascii_strtoll(value, &end, 10);
        u->recoding.has_blank = end != value;
    }
    u->image |= g_str_equal(keyword, "SIMPLE") ||
                (g_str_equal(keyword, "XTENSION") && g_str_has_prefix(value, "'IMAGE"));
    u->compressed |= g_str_equal(keyword, "ZIMAGE") && *value == 'T';
    u->groups |= g_str_equal(keyword, "GROUPS") && *value == 'T';
}

static bool is_count(double value)
{
    return value >= 0 && value < 0x1p53 && value == floor(value);
}

static bool check_unit(const unit *u, gn_error *err)
{
    if (u->axes > GN_STACK_MAX_AXES)
        return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d axes", GN_STACK_MAX_AXES);
    bool ok = is_count(u->axes) && is_count(u->parameters) && is_count(u->group_count) &&
              (u->bits == 8 || u->bits == 16 || fabs(u->bits) == 32 || fabs(u->bits) == 64);
    for (int i = 0; ok && i < u->axes; i++)
        ok = is_count(u->lengths[i]);
    return ok || gn_fail(err, GN_ERROR_FORMAT, "a FITS header has no valid BITPIX or NAXIS");
}

static uint64_t whole_blocks(uint64_t size)
{
    return (size + BLOCK - 1) / BLOCK * BLOCK;
}

// Moves `at` on to the unit's data.
static bool read_header(gn_source *source, uint64_t *at, unit *u, gn_error *err)
{
    *u = (unit){.axes = NAN, .group_count = 1, .recoding.scale = 1};
    for (int i = 0; i < GN_STACK_MAX_AXES; i++)
        u->lengths[i] = NAN;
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
    return check_unit(u, err);
}

static bool take_image(gn_stack *stack, const unit *u, uint64_t offset, gn_error *err)
{
    gn_stack_info *info = &stack->info;
    info->format = "FITS";
    info->axes = (int)u->axes;
    for (int i = 0; i < info->axes; i++)
        info->shape[i] = (int64_t)u->lengths[info->axes - 1 - i];
    stack->stored = (gn_stored_type){u->bits < 0    ? 'f'
                                     : u->bits == 8 ? 'u'
                                                    : 'i',
                                     (int)fabs(u->bits) / 8, true};

    gn_recoding *r = &stack->recoding;
    *r = u->recoding;
    if (!isfinite(r->scale) || !isfinite(r->zero))
        return gn_fail(err, GN_ERROR_FORMAT, "BSCALE or BZERO is no number");
    r->has_blank &= u->bits > 0;
    const bool unscaled = r->scale == 1 && !r->has_blank;
    r->flip_sign = unscaled && u->bits > 0 && r->zero == (u->bits == 8 ? -128 : exp2(u->bits - 1));
    r->to_real = !r->flip_sign && !(unscaled && r->zero == 0);
    return gn_stack_lay_out(stack, offset, err);
}

bool gn_fits_open(gn_stack *stack, gn_error *err)
{
    for (uint64_t at = 0; at < stack->source.size;) {
        unit u;
        if (!read_header(&stack->source, &at, &u, err))
            return false;
        if (u.compressed)
            return gn_fail(err, GN_ERROR_UNSUPPORTED,
                           "the image is tile-compressed; unpack it with funpack");
        double count = u.axes > 0;
        for (int i = u.groups; i < u.axes; i++)
            count = u.lengths[i] > 0 ? count * u.lengths[i] : 0;
        if (u.image && !u.groups && count > 0)
            return take_image(stack, &u, at, err);
        const double size = fabs(u.bits) / 8 * u.group_count * (u.parameters + count);
        if (!gn_source_holds(&stack->source, at, size, err))
            return false;
        at += whole_blocks((uint64_t)size);
    }
    return gn_fail(err, GN_ERROR_FORMAT, "the FITS file holds no image");
}
