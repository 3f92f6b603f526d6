// The series of a file, and joining those that are chosen into one stack.
#include <math.h>
#include <string.h>

#include "stack/stack.h"

enum { MAX_LISTED = 8 };

gn_series *gn_series_add(gn_stack *stack, gn_stored_type stored)
{
    gn_series *series = g_new(gn_series, 1);
    *series = (gn_series){
        .about = {.number = (int)stack->series->len, .name = ""},
        .encoding.stored = stored,
        .samples = 1,
        .pages_a_plane = 1,
    };
    g_ptr_array_add(stack->series, series);
    return series;
}

void gn_series_free(void *series)
{
    gn_series *s = series;
    g_clear_pointer(&s->channel_names, g_ptr_array_unref);
    free(s->memory);
    g_free(s);
}

void gn_series_put_axis(gn_series *series, char name, int64_t length)
{
    series->about.axis_names[series->about.axes] = name;
    series->about.shape[series->about.axes++] = length;
}

void gn_series_add_axis(gn_series *series, char name, int64_t length)
{
    if (length > 1)
        gn_series_put_axis(series, name, length);
}

gn_part *gn_stack_add_part(gn_stack *stack, gn_part part)
{
    g_array_append_val(stack->parts, part);
    return gn_part_at(stack, stack->parts->len - 1);
}

gn_part *gn_series_lay_out(gn_stack *stack, gn_series *series, uint64_t offset, gn_error *err)
{
    const gn_stack_series *s = &series->about;
    const bool nibbles = series->encoding.nibbles;
    const int64_t width = s->axes > 0 ? s->shape[s->axes - 1] : 1,
                  height = s->axes > 1 ? s->shape[s->axes - 2] : 1,
                  row = nibbles ? (width + 1) / 2 : width;
    double rows = 1;
    for (int i = 0; i < s->axes - 1; i++)
        rows *= (double)s->shape[i];
    const double size = rows * (double)row * series->encoding.stored.size;
    if (!series->memory && !gn_source_holds(&stack->source, offset, size, err))
        return NULL;
    return gn_stack_add_part(stack,
                             (gn_part){.series = series,
                                       .array = {offset, width, height, 1, row, 1, row * height},
                                       .pages = (int64_t)rows / height});
}

void gn_stack_note(gn_stack *stack, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(stack->notes, g_strdup_vprintf(format, args));
    va_end(args);
}

// ---- Choosing

// "SCI" names "SCI,1" and "SCI,2".
static bool answers_to(const char *name, size_t number, const char *wanted)
{
    guint64 wanted_number;
    if (g_ascii_string_to_unsigned(wanted, 10, 0, G_MAXUINT64, &wanted_number, NULL))
        return wanted_number == number;
    const size_t length = strlen(wanted);
    return length && g_ascii_strncasecmp(name, wanted, length) == 0 &&
           (!name[length] || name[length] == ',');
}

bool gn_series_is_wanted(const gn_stack *stack, size_t index, const gn_stack_params *params)
{
    const gn_series *s = gn_series_at(stack, index);
    if (!params->hdu && !params->series)
        return !s->left_out;
    return params->hdu ? answers_to(s->about.name, s->about.number, params->hdu)
                       : answers_to(s->about.name, index, params->series);
}

static void add_to_list(GString *list, size_t place, int number, const char *name)
{
    if (place < MAX_LISTED)
        g_string_append_printf(list, *name ? "%s%d (%s)" : "%s%d%s", place ? ", " : "", number,
                               name);
    else if (place == MAX_LISTED)
        g_string_append(list, " and more");
}

static bool fail_to_choose(const gn_stack *stack, const gn_stack_params *params, gn_error *err)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < stack->series->len; i++) {
        const gn_stack_series *s = &gn_series_at(stack, i)->about;
        add_to_list(list, i, params->hdu ? s->number : (int)i, s->name);
    }
    return params->hdu ? gn_fail(err, GN_ERROR_ARGUMENT, "no image in HDU %s; they are in %s",
                                 params->hdu, list->str)
                       : gn_fail(err, GN_ERROR_ARGUMENT, "no series %s; it has %s", params->series,
                                 list->str);
}

static void note_left_out(gn_stack *stack)
{
    g_autoptr(GString) list = g_string_new(NULL);
    const char *reason = NULL;
    for (size_t i = 0, place = 0; i < stack->series->len; i++) {
        const gn_series *s = gn_series_at(stack, i);
        if (s->left_out) {
            add_to_list(list, place++, s->about.number, s->about.name);
            reason = s->left_out;
        }
    }
    if (reason)
        gn_stack_note(stack, "left out %s %s: %s", stack->info.has_hdus ? "HDU" : "series",
                      list->str, reason);
}

static bool choose(gn_stack *stack, const gn_stack_params *params, GPtrArray *chosen, gn_error *err)
{
    if (params->hdu && !stack->info.has_hdus)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "only FITS files have HDUs; for others, set " GN_OPT("series"));
    for (size_t i = 0; i < stack->series->len; i++) {
        gn_series *s = gn_series_at(stack, i);
        s->about.type_name = gn_type_name(gn_encoding_type(&s->encoding));
        if ((s->about.chosen = gn_series_is_wanted(stack, i, params)))
            g_ptr_array_add(chosen, s);
    }
    if (!params->hdu && !params->series)
        note_left_out(stack);
    unsigned kept = 0;
    for (size_t i = 0; i < stack->parts->len; i++)
        if (gn_part_at(stack, i)->series->about.chosen)
            *gn_part_at(stack, kept++) = *gn_part_at(stack, i);
    g_array_set_size(stack->parts, kept);
    return chosen->len || fail_to_choose(stack, params, err);
}

// ---- Channels

static void drop_last_sample(gn_series *series)
{
    gn_stack_series *s = &series->about;
    series->samples--;
    char *name = strrchr(s->axis_names, 'S');
    const ptrdiff_t axis = name ? name - s->axis_names : 0;
    if (name && --s->shape[axis] == 1) {
        memmove(name, name + 1, strlen(name));
        memmove(s->shape + axis, s->shape + axis + 1, (--s->axes - axis) * sizeof *s->shape);
    }
}

static bool settle_alpha(gn_stack *stack, const GPtrArray *chosen, gn_error *err)
{
    bool is_mask;
    if (!gn_stack_judge_alpha(stack, &is_mask, err))
        return false;
    for (size_t i = 0; i < chosen->len; i++) {
        gn_series *s = chosen->pdata[i];
        if (s->alpha == GN_ALPHA_CERTAIN || (s->alpha && is_mask)) {
            drop_last_sample(s);
            stack->info.has_alpha = true;
        } else if (s->alpha && s->encoding.stored.size > 1) {
            s->rgb = false; // The same default made the other three red, green and blue.
        }
    }
    return true;
}

// Channels that do not correspond from series to series are all taken as planes.
static void split_channels(gn_stack *stack)
{
    GArray *grey = g_array_new(false, false, sizeof(gn_part));
    for (size_t i = 0; i < stack->parts->len; i++)
        for (int s = 0; s < gn_part_at(stack, i)->series->samples; s++)
            g_array_append_vals(grey, (gn_part[]){gn_part_sample(*gn_part_at(stack, i), s)}, 1);
    g_array_unref(gn_stack_set_parts(stack, grey, 1));
    gn_stack_note(stack, "its series differ in their channels, which are pooled as planes; "
                         "choose one with " GN_OPT("series"));
}

static void name_channels(gn_stack *stack, const GPtrArray *names)
{
    static const char *const colours[] = {"red", "green", "blue"};
    gn_stack_info *info = &stack->info;
    for (int c = 0; c < info->channels; c++) {
        char plain[24];
        g_snprintf(plain, sizeof plain, "channel %d", c);
        const char *given = names && c < (int)names->len ? names->pdata[c] : "";
        info->channel_names[c] = *given               ? given
                                 : info->rgb && c < 3 ? colours[c]
                                                      : g_string_chunk_insert(stack->texts, plain);
    }
}

static bool join_channels(gn_stack *stack, const GPtrArray *chosen, gn_error *err)
{
    gn_stack_info *info = &stack->info;
    const gn_series *first = chosen->pdata[0];
    bool alike = true, rgb = first->pages_a_plane == 1;
    for (size_t i = 0; i < chosen->len; i++) {
        const gn_series *s = chosen->pdata[i];
        if (s->samples > GN_STACK_MAX_CHANNELS)
            return gn_fail(err, GN_ERROR_LIMIT, "over the limit of %d channels",
                           GN_STACK_MAX_CHANNELS);
        alike &= s->samples == first->samples && s->pages_a_plane == first->pages_a_plane;
        rgb &= s->rgb && s->samples >= 3;
    }
    if (alike)
        gn_stack_set_parts(stack, stack->parts, first->samples);
    else
        split_channels(stack);
    info->channels = alike ? first->samples * first->pages_a_plane : 1;
    info->rgb = alike && rgb;
    info->inverted = first->inverted;
    info->planes = stack->pages / gn_pages_per_plane(stack);
    name_channels(stack, alike ? first->channel_names : NULL);
    return true;
}

// Series of one shape get an axis before theirs. Others are a list of planes.
static void join_shapes(gn_stack *stack, const GPtrArray *chosen)
{
    gn_stack_info *info = &stack->info;
    const gn_stack_series *first = &((gn_series *)chosen->pdata[0])->about;
    bool alike = chosen->len == 1 || first->axes < GN_STACK_MAX_AXES;
    for (size_t i = 0; i < chosen->len; i++) {
        const gn_stack_series *s = &((gn_series *)chosen->pdata[i])->about;
        alike &= s->axes == first->axes &&
                 memcmp(s->shape, first->shape, s->axes * sizeof *s->shape) == 0;
    }
    const gn_page_array *page = &gn_part_at(stack, 0)->array;
    for (size_t i = 0; i < stack->parts->len; i++)
        info->uneven |= gn_part_at(stack, i)->array.width != page->width ||
                        gn_part_at(stack, i)->array.height != page->height;

    gn_series all = {0};
    gn_series_add_axis(&all, 'I', alike ? chosen->len : info->planes);
    for (int i = 0; alike && i < first->axes; i++)
        gn_series_put_axis(&all, first->axis_names[i], first->shape[i]);
    if (!alike) {
        gn_series_add_axis(&all, 'C', gn_pages_per_plane(stack));
        gn_series_put_axis(&all, 'Y', page->height);
        gn_series_put_axis(&all, 'X', page->width);
        gn_series_add_axis(&all, 'S', stack->samples);
    }
    info->axes = all.about.axes;
    memcpy(info->shape, all.about.shape, sizeof info->shape);
    memcpy(info->axis_names, all.about.axis_names, sizeof info->axis_names);
}

// ---- The type

// The least that holds the values of both, as NumPy promotes them, but never 16-bit floats.
static gn_stored_type promote(gn_stored_type a, gn_stored_type b)
{
    if (a.kind == b.kind)
        return (gn_stored_type){a.kind, MAX(a.size, b.size)};
    const char kind = a.kind == 'f' || b.kind == 'f' ? 'f' : 'i';
    const int size = MAX(a.size << (a.kind != kind), b.size << (b.kind != kind));
    return (gn_stored_type){kind, CLAMP(size, kind == 'f' ? 4 : 2, 8)};
}

typedef struct survey {
    const gn_stack *stack;
    gn_interval range;
    bool has_blanks;
} survey;

static bool survey_piece(void *context, const gn_piece *piece, gn_error *err)
{
    survey *s = context;
    if (gn_encoding_type(&gn_stack_part_of(s->stack, piece->page)->series->encoding).kind == 'f')
        return true;
    gn_interval range = s->range;
    bool has_blanks = false;
    for (size_t i = 0; i < piece->count * s->stack->samples; i++) {
        double value;
        memcpy(&value, piece->pixels + i * sizeof value, sizeof value);
        range = (gn_interval){MIN(value, range.low), MAX(value, range.high)};
        has_blanks |= isnan(value);
    }
    s->range = range;
    s->has_blanks |= has_blanks;
    return range.high < INFINITY ||
           gn_fail(err, GN_ERROR_LIMIT,
                   "its 64-bit integers reach the limit of 2^53, past which results are not "
                   "exact; convert them to float64");
}

// 64-bit integers are counted as the narrowest type that holds them all exactly.
static bool narrow_type(gn_stack *stack, gn_error *err)
{
    gn_stack_info *info = &stack->info;
    survey s = {.stack = stack};
    if (!gn_stack_visit(stack, 0, stack->pages, survey_piece, &s, err))
        return false;
    if (!info->whole || s.has_blanks || s.range.low < INT32_MIN)
        return true;
    info->type = s.range.high <= INT32_MAX                        ? GN_I32
                 : s.range.low >= 0 && s.range.high <= UINT32_MAX ? GN_U32
                                                                  : GN_F64;
    return true;
}

static bool join_types(gn_stack *stack, const GPtrArray *chosen, gn_error *err)
{
    gn_stack_info *info = &stack->info;
    const gn_encoding *first = &((gn_series *)chosen->pdata[0])->encoding;
    gn_stored_type type = gn_encoding_type(first);
    bool same_blank = true, wide = false;
    stack->ceiling = -INFINITY;
    for (size_t i = 0; i < chosen->len; i++) {
        const gn_encoding *e = &((gn_series *)chosen->pdata[i])->encoding;
        const gn_stored_type own = gn_encoding_type(e);
        type = promote(type, own);
        wide |= own.kind != 'f' && own.size == 8;
        same_blank &= e->has_blank == first->has_blank && e->blank.low == first->blank.low;
        stack->ceiling = fmax(stack->ceiling, gn_encoding_ceiling(e));
    }
    info->type_name = gn_type_name(type);
    info->whole = type.kind != 'f';
    // Integers keep their blank if all have the same. Otherwise blanks need a NaN to stand for
    // them.
    if (wide || (info->whole && !same_blank))
        type = (gn_stored_type){'f', 8};
    else if (!info->whole && (first->has_blank || !same_blank))
        type.size = MAX(type.size, 4);
    info->has_nodata = type.kind != 'f' && first->has_blank;
    info->nodata = info->has_nodata ? first->blank.low : 0;
    gn_sample_type_of(type, &info->type);
    return !wide || narrow_type(stack, err);
}

bool gn_stack_join(gn_stack *stack, const gn_stack_params *params, gn_error *err)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    if (!choose(stack, params, chosen, err) || !settle_alpha(stack, chosen, err) ||
        !join_channels(stack, chosen, err) || !join_types(stack, chosen, err))
        return false;
    join_shapes(stack, chosen);
    stack->info.series = (int)stack->series->len;
    g_ptr_array_add(stack->notes, NULL);
    stack->info.notes = (const char *const *)stack->notes->pdata;
    return true;
}
