// The series and channels of an OME-TIFF file, from the XML in its first description.
#include <string.h>

#include "stack/tiff.h"

enum { MAX_PLACINGS = 16 }; // Of a page, on average.

typedef struct element {
    const char **names, **values;
} element;

// Its pages are a block of Z, C and T, of which `order` names the fastest first.
typedef struct image {
    const char *name;
    char order[4];
    int64_t sizes[3];
    int64_t first_page, pages;
    GPtrArray *channel_names;
} image;

typedef struct owner {
    int image, channel;
} owner;

typedef struct reader {
    gn_stack *stack;
    GArray *images;
    const char *name; // Of the <Image> that has begun.
    bool in_image;    // Which is the last of `images`.
    owner *owners;    // For each page.
    int64_t pages;    // In the file.
    int64_t covered;  // By the images so far.
    int64_t placed;   // Pages that TiffData have named, which a sound file does once.
    bool is_ome, misfit;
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

static int axis_of(const image *s, char letter)
{
    return (int)(strchr(s->order, letter) - s->order);
}

static int64_t channel_count(const image *s)
{
    return s->sizes[axis_of(s, 'C')];
}

static int64_t step_of(const image *s, int axis)
{
    return axis == 0 ? 1 : axis == 1 ? s->sizes[0] : s->sizes[0] * s->sizes[1];
}

static image *image_at(const reader *r, size_t index)
{
    return &g_array_index(r->images, image, index);
}

static void clear_image(void *s)
{
    g_clear_pointer(&((image *)s)->channel_names, g_ptr_array_unref);
}

// Gives some pages the channels of the last image's planes from `plane` on.
static void assign(reader *r, int64_t page, int64_t count, int64_t plane)
{
    const int last = (int)r->images->len - 1;
    const image *s = image_at(r, last);
    for (int64_t i = 0; i < count && page + i < r->pages; i++)
        r->owners[page + i] =
            (owner){last, (int)((plane + i) / step_of(s, axis_of(s, 'C')) % channel_count(s))};
}

static bool start_image(reader *r, element e)
{
    const char *order = text(e, "DimensionOrder");
    const int samples = gn_directory_at(r->stack, r->covered)->page.samples;
    image s = {.name = r->name, .first_page = r->covered, .pages = 1};
    if (strlen(order) != 5 || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') ||
        !strchr(order + 2, 'T'))
        return false;
    for (int i = 0; i < 3; i++) {
        s.order[i] = order[2 + i];
        s.sizes[i] = number(e, (char[]){'S', 'i', 'z', 'e', s.order[i], 0}, 1);
        if (s.order[i] == 'C') // OME counts the samples of a pixel among the channels.
            s.sizes[i] = MAX(s.sizes[i] / samples, 1);
        s.pages *= s.sizes[i];
        if (s.pages < 1 || s.pages > r->pages - r->covered)
            return false;
    }
    s.channel_names = g_ptr_array_new();
    g_array_append_val(r->images, s);
    r->covered += s.pages;
    assign(r, s.first_page, s.pages, 0);
    return channel_count(&s) * samples <= GN_STACK_MAX_CHANNELS;
}

// A writer that stores planes as they arrive says where each went.
static void place_planes(reader *r, element e)
{
    const image *s = image_at(r, r->images->len - 1);
    int64_t plane = 0;
    for (int i = 0; i < 3; i++)
        plane += number(e, (char[]){'F', 'i', 'r', 's', 't', s->order[i], 0}, 0) * step_of(s, i);
    const int64_t page = number(e, "IFD", -1), count = MIN(number(e, "PlaneCount", 1), s->pages);
    if (page < 0 || page >= r->pages)
        return;
    assign(r, page, count, plane);
    r->misfit = (r->placed += count) > MAX_PLACINGS * r->pages;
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
    if (g_str_equal(name, "Image")) {
        r->name = g_string_chunk_insert(r->stack->texts, text(e, "Name"));
    } else if (g_str_equal(name, "Pixels")) {
        r->is_ome = true;
        r->in_image = r->covered < r->pages; // Any further ones are in other files.
        r->misfit = r->in_image && !start_image(r, e);
    } else if (g_str_equal(name, "TiffData") && r->in_image) {
        place_planes(r, e);
    } else if (g_str_equal(name, "Channel") && r->in_image) {
        g_ptr_array_add(image_at(r, r->images->len - 1)->channel_names,
                        g_string_chunk_insert(r->stack->texts, text(e, "Name")));
    }
}

// Lists the pages image by image, with the channels of each plane next to each other. False unless
// each channel has as many as it should, and an image's are alike.
static bool sort_pages(const reader *r, size_t *sorted)
{
    g_autofree int64_t *taken = g_new0(int64_t, r->covered); // From each image's first page on.
    for (int64_t page = 0; page < r->covered; page++) {
        const owner o = r->owners[page];
        const image *s = image_at(r, o.image);
        const int64_t place = taken[s->first_page + o.channel]++ * channel_count(s) + o.channel;
        if (place >= s->pages)
            return false;
        sorted[s->first_page + place] = page;
    }
    for (int64_t page = 0; page < r->covered; page++) {
        const size_t first = sorted[image_at(r, r->owners[page].image)->first_page];
        if (!gn_tiff_pages_alike(&gn_directory_at(r->stack, page)->page,
                                 &gn_directory_at(r->stack, first)->page))
            return false;
    }
    return true;
}

static void add_series(gn_stack *stack, image *s, const size_t *pages)
{
    gn_series *series = gn_tiff_add_series(stack, *pages);
    series->about.name = s->name;
    series->pages_a_plane = (int)channel_count(s);
    if (series->samples == 1)
        series->channel_names = g_steal_pointer(&s->channel_names);
    for (int i = 3; i--;)
        gn_series_add_axis(series, s->order[i], s->sizes[i]);
    gn_tiff_add_page_axes(series, &gn_directory_at(stack, *pages)->page);
    for (int64_t i = 0; i < s->pages; i++)
        gn_tiff_add_page(stack, series, pages[i]);
}

size_t gn_ome_arrange(gn_stack *stack, const char *xml)
{
    if (!strstr(xml, "OME"))
        return 0;
    const int64_t pages = stack->directories->len;
    g_autofree owner *owners = g_new0(owner, pages);
    g_autofree size_t *sorted = g_new0(size_t, pages);
    g_autoptr(GArray) images = g_array_new(false, false, sizeof(image));
    g_array_set_clear_func(images, clear_image);
    reader r = {.stack = stack, .images = images, .name = "", .owners = owners, .pages = pages};
    static const GMarkupParser parser = {on_element};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &r, NULL);
    // Writers leave byte-order marks, and the µ of a unit in Latin-1.
    g_autofree char *valid = g_utf8_make_valid(xml + strcspn(xml, "<"), -1);
    if (!g_markup_parse_context_parse(context, valid, -1, NULL) || r.misfit || !r.covered ||
        !sort_pages(&r, sorted)) {
        if (r.is_ome)
            gn_stack_note(stack, "its OME description does not fit its pages, as in one file of a "
                                 "set; they are read as plain planes");
        return 0;
    }
    stack->info.format = "OME-TIFF";
    for (size_t i = 0; i < images->len; i++)
        add_series(stack, image_at(&r, i), sorted + image_at(&r, i)->first_page);
    return r.covered;
}
