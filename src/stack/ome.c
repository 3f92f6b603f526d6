// The channels of an OME-TIFF file, from the XML in its first description.
#include <string.h>

#include "stack/stack.h"

enum { MAX_PLACINGS = 16 }; // Of a page, on average.

typedef struct element {
    const char **names, **values;
} element;

// One <Image>: its pages are a block of Z, C and T, of which `order` names the fastest first.
typedef struct series {
    char order[4];
    int64_t sizes[3];
    int64_t first_page, pages;
} series;

typedef struct reader {
    const gn_stack *stack;
    series current, first;
    int count;        // Of series.
    int *channel_of;  // For each page.
    GPtrArray *names; // Of the first series' channels.
    int64_t placed;   // Pages that TiffData have named, which a sound file does once.
    bool misfit;
} reader;

static const char *text(element e, const char *name)
{
    for (int i = 0; e.names[i]; i++)
        if (g_str_equal(e.names[i], name))
            return e.values[i];
    return "";
}

static int64_t number(element e, const char *name, int64_t fallback)
{
    gint64 value = fallback;
    g_ascii_string_to_signed(text(e, name), 10, 0, INT32_MAX, &value, NULL);
    return value;
}

static int axis_of(const series *s, char letter)
{
    return (int)(strchr(s->order, letter) - s->order);
}

static int64_t channel_count(const series *s)
{
    return s->sizes[axis_of(s, 'C')];
}

static int64_t step_of(const series *s, int axis)
{
    return axis == 0 ? 1 : axis == 1 ? s->sizes[0] : s->sizes[0] * s->sizes[1];
}

// Gives some pages the channels of the series' planes from `plane` on.
static void assign(reader *r, int64_t page, int64_t count, int64_t plane)
{
    const series *s = &r->current;
    for (int64_t i = 0; i < count && page + i < r->stack->pages; i++)
        r->channel_of[page + i] =
            (int)((plane + i) / step_of(s, axis_of(s, 'C')) % channel_count(s));
}

static bool start_series(reader *r, element e)
{
    const char *order = text(e, "DimensionOrder");
    series s = {.first_page = r->current.first_page + r->current.pages, .pages = 1};
    if (strlen(order) != 5 || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') ||
        !strchr(order + 2, 'T'))
        return false;
    for (int i = 0; i < 3; i++) {
        s.order[i] = order[2 + i];
        s.sizes[i] = number(e, (char[]){'S', 'i', 'z', 'e', s.order[i], 0}, 1);
        if (s.order[i] == 'C') // OME counts the samples of a pixel among the channels.
            s.sizes[i] =
                MAX(s.sizes[i] / g_array_index(r->stack->tiff_pages, gn_tiff_page, 0).samples, 1);
        s.pages *= s.sizes[i];
        if (s.pages < 1 || s.pages > r->stack->pages)
            return false;
    }
    r->current = s;
    if (r->count++ == 0)
        r->first = s;
    assign(r, s.first_page, s.pages, 0);
    return channel_count(&s) == channel_count(&r->first);
}

// A writer that stores planes as they arrive says where each went.
static void place_planes(reader *r, element e)
{
    const series *s = &r->current;
    int64_t plane = 0;
    for (int i = 0; i < 3; i++)
        plane += number(e, (char[]){'F', 'i', 'r', 's', 't', s->order[i], 0}, 0) * step_of(s, i);
    const int64_t page = number(e, "IFD", -1), count = MIN(number(e, "PlaneCount", 1), s->pages);
    if (page < 0 || page >= r->stack->pages)
        return;
    assign(r, page, count, plane);
    r->misfit = (r->placed += count) > MAX_PLACINGS * r->stack->pages;
}

static void on_element(G_GNUC_UNUSED GMarkupParseContext *context, const char *name,
                       const char **names, const char **values, void *user,
                       G_GNUC_UNUSED GError **error)
{
    reader *r = user;
    const element e = {names, values};
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    if (r->misfit)
        return;
    if (g_str_equal(name, "Pixels") && r->current.first_page + r->current.pages < r->stack->pages)
        r->misfit = !start_series(r, e);
    else if (g_str_equal(name, "TiffData") && r->count)
        place_planes(r, e);
    else if (g_str_equal(name, "Channel") && r->count == 1)
        g_ptr_array_add(r->names, g_strdup(text(e, "Name")));
}

// Puts the channels of each plane next to each other. False unless all have as many pages.
static bool sort_pages(gn_stack *stack, const int *channel_of, int channels)
{
    int64_t taken[GN_STACK_MAX_CHANNELS] = {0};
    g_autoptr(GArray) sorted = g_array_copy(stack->tiff_pages);
    for (int64_t page = 0; page < stack->pages; page++) {
        const int64_t place = taken[channel_of[page]]++ * channels + channel_of[page];
        if (place >= stack->pages)
            return false;
        g_array_index(sorted, gn_tiff_page, place) =
            g_array_index(stack->tiff_pages, gn_tiff_page, page);
    }
    g_array_unref(stack->tiff_pages);
    stack->tiff_pages = g_steal_pointer(&sorted);
    return true;
}

bool gn_ome_arrange(gn_stack *stack, const char *xml)
{
    if (!strstr(xml, "OME"))
        return false;
    g_autofree int *channel_of = g_new0(int, stack->pages);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    reader r = {stack, .channel_of = channel_of, .names = names};
    static const GMarkupParser parser = {on_element};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &r, NULL);
    // Writers leave byte-order marks, and the µ of a unit in Latin-1.
    g_autofree char *valid = g_utf8_make_valid(xml + strcspn(xml, "<"), -1);
    if (!g_markup_parse_context_parse(context, valid, -1, NULL) || r.misfit ||
        r.current.first_page + r.current.pages != stack->pages)
        return false;
    const int64_t channels = channel_count(&r.first);
    if (channels * stack->samples > GN_STACK_MAX_CHANNELS ||
        !sort_pages(stack, channel_of, (int)channels))
        return false;

    gn_stack_info *info = &stack->info;
    info->format = "OME-TIFF";
    info->channels *= (int)channels;
    const bool alike = r.count * r.first.pages == stack->pages;
    gn_stack_add_axis(stack, alike ? r.count : stack->pages / channels);
    for (int i = 3; i--;)
        gn_stack_add_axis(stack, alike || r.first.order[i] == 'C' ? r.first.sizes[i] : 1);
    for (unsigned c = 0; stack->samples == 1 && c < MIN(names->len, channels); c++)
        if (*(char *)names->pdata[c])
            info->channel_names[c] = g_string_chunk_insert(stack->names, names->pdata[c]);
    return true;
}
