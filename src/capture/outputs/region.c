#include "capture/outputs/region.h"

#include <math.h>

#include "base/error.h"
#include "capture/media/footage/stitch.h"

bool gn_mask_blank(gn_image *mask, int width, int height, gn_error *err)
{
    *mask = (gn_image){width, height, 1, GN_U8};
    return gn_image_alloc(mask, err) && memset(mask->data, GN_KEPT, mask->stride * height);
}

bool gn_mask_is_blank(const gn_image *mask)
{
    return !memchr(mask->data, GN_EXCLUDED, mask->stride * mask->height);
}

// What is transparent is the opposite of the paint: black marks what to exclude, white what to
// keep.
static bool read_painted_layer(const char *path, gn_image *mask, gn_error *err)
{
    g_auto(gn_image) layer = {0};
    if (!gn_image_read(path, &(gn_image_read_params){2, true}, &layer, err) ||
        !gn_mask_blank(mask, layer.width, layer.height, err))
        return false;
    const uint8_t(*pixels)[2] = layer.data;
    const size_t count = mask->stride * mask->height;
    uint8_t ground = GN_KEPT;
    for (size_t i = 0; i < count; i++)
        ground = pixels[i][1] > 127 && pixels[i][0] > 127 ? GN_EXCLUDED : ground;
    for (size_t i = 0; i < count; i++)
        ((uint8_t *)mask->data)[i] = pixels[i][1] > 127 ? pixels[i][0] : ground;
    return true;
}

bool gn_mask_read(const char *path, gn_image *mask, gn_error *err)
{
    if (!gn_image_read(path, &(gn_image_read_params){.header_only = true}, mask, err) ||
        !(mask->channels % 2 ? gn_image_read(path, &(gn_image_read_params){1, true}, mask, err)
                             : read_painted_layer(path, mask, err)))
        return false;
    uint8_t *values = mask->data, brightest = 0;
    const size_t count = mask->stride * mask->height;
    for (size_t i = 0; i < count; i++)
        brightest = MAX(brightest, values[i]);
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] > brightest / 2 ? GN_KEPT : GN_EXCLUDED;
    return true;
}

bool gn_mask_turn(const gn_machine *machine, const gn_image *mask, gn_rotation rotation,
                  gn_image *turned, gn_error *err)
{
    const gn_footage footage = {.pictures = 1,
                                .layout.projection = GN_PROJECTION_EQUIRECT,
                                .rotation = rotation,
                                .width = mask->width,
                                .height = mask->height};
    if (!gn_mask_blank(turned, mask->width, mask->height, err) ||
        !gn_stitch_plane(machine, &footage, mask, turned, 0, err))
        return false;
    uint8_t *values = turned->data;
    for (size_t i = 0, count = turned->stride * turned->height; i < count; i++)
        values[i] = values[i] > GN_KEPT / 2 ? GN_KEPT : GN_EXCLUDED;
    return true;
}

static GArray *spans_of(const gn_image *mask, uint8_t value)
{
    GArray *spans = g_array_new(false, false, sizeof(gn_span));
    for (int y = 0; y < mask->height; y++) {
        const uint8_t *row = gn_image_row(mask, y), *row_end = row + mask->width;
        for (const uint8_t *begin, *end = row; (begin = memchr(end, value, row_end - end));) {
            end = memchr(begin, GN_KEPT - value, row_end - begin);
            end = end ? end : row_end;
            const gn_span span = {y, (int)(begin - row), (int)(end - row)};
            g_array_append_val(spans, span);
        }
    }
    return spans;
}

gn_region gn_region_of(const gn_image *mask, bool spherical)
{
    return (gn_region){mask->width, mask->height, spherical, spans_of(mask, GN_EXCLUDED)};
}

void gn_region_clear(gn_region *region)
{
    g_clear_pointer(&region->spans, g_array_unref);
}

static unsigned span_count(const gn_region *region)
{
    return region->spans ? region->spans->len : 0;
}

static const gn_span *span_at(const gn_region *region, unsigned index)
{
    return &g_array_index(region->spans, gn_span, index);
}

// How many columns to either side, at height `y`, are within reach of a column between two
// heights. Heights count a mask's rows.
static double flat_chord(double reach, double top, double bottom, double y)
{
    const double gap = y - CLAMP(y, top, bottom);
    return sqrt(fmax(reach * reach - gap * gap, 0));
}

// On a sphere, the point that reaches furthest lies towards the pole.
static double spherical_chord(const gn_image *mask, double reach, double top, double bottom,
                              double y)
{
    const double step = M_PI / mask->height, to = y * step;
    const double best = acos(fmin(fmax(cos(to) / cos(reach), -1), 1));
    const double from = CLAMP(best, top * step, bottom * step);
    const double cosine = (cos(reach) - cos(from) * cos(to)) / (sin(from) * sin(to));
    return acos(fmin(fmax(cosine, -1), 1)) * mask->width / (2 * M_PI);
}

// The first pixel whose centre is at or past a coordinate.
static int pixel_from(double coordinate)
{
    return (int)ceil(coordinate - 0.5);
}

static void paint_run(uint8_t *row, int width, bool wraps, int begin, int end, uint8_t value)
{
    if (wraps && begin < 0)
        memset(row + MAX(width + begin, 0), value, MIN(-begin, width));
    if (wraps && end > width)
        memset(row, value, MIN(end - width, width));
    if (MIN(end, width) > MAX(begin, 0))
        memset(row + MAX(begin, 0), value, MIN(end, width) - MAX(begin, 0));
}

// A span is a rectangle on the mask. Those of one row of the region share their chords.
static void paint_row(const gn_region *region, const gn_span *spans, unsigned count, gn_brush brush,
                      const gn_image *mask)
{
    const double zoom = brush.zoom ? brush.zoom : 1;
    const double wide = zoom * mask->width / region->width, left = (1 - zoom) * mask->width / 2;
    const double high = zoom * mask->height / region->height, above = (1 - zoom) * mask->height / 2;
    const double top = above + spans->row * high, bottom = above + (spans->row + 1) * high;
    const double rows = region->spherical ? brush.reach * mask->height / M_PI : brush.reach;
    const int last = MIN(pixel_from(bottom + rows), mask->height);
    for (int y = MAX(pixel_from(top - rows), 0); y < last; y++) {
        const double chord = region->spherical && brush.reach
                                 ? spherical_chord(mask, brush.reach, top, bottom, y + 0.5)
                                 : flat_chord(brush.reach, top, bottom, y + 0.5);
        for (const gn_span *s = spans; s < spans + count; s++)
            paint_run(gn_image_row(mask, y), mask->width, region->spherical,
                      pixel_from(left + s->begin * wide - chord),
                      pixel_from(left + s->end * wide + chord), brush.value);
    }
}

void gn_region_paint(const gn_region *region, gn_brush brush, const gn_image *mask)
{
    for (unsigned first = 0, next = 0; first < span_count(region); first = next) {
        while (next < span_count(region) &&
               span_at(region, next)->row == span_at(region, first)->row)
            next++;
        paint_row(region, span_at(region, first), next - first, brush, mask);
    }
}

static double span_share(const gn_region *region, const gn_span *span)
{
    const double step = M_PI / region->height;
    const double row_share =
        region->spherical ? sin((span->row + 0.5) * step) * sin(step / 2) : 1.0 / region->height;
    return row_share * (span->end - span->begin) / region->width;
}

double gn_region_share(const gn_region *region)
{
    double share = 0;
    GN_EACH (const gn_span, s, region->spans)
        share += span_share(region, s);
    return share;
}

// Whether a span comes within a pixel or two of the cone through the view's corners.
bool gn_region_may_show(const gn_region *region, const gn_pinhole *view)
{
    const double across = 2 * M_PI / region->width, down = M_PI / region->height;
    const double cone = fmin(atan(view->size / M_SQRT2 / view->focal) + across + down, M_PI);
    const double yaw = view->yaw * M_PI / 180 + M_PI, axis = (90 - view->pitch) * M_PI / 180;
    GN_EACH (const gn_span, s, region->spans) {
        const double to_middle = fabs(remainder((s->begin + s->end) * across / 2 - yaw, 2 * M_PI));
        const double gap = fmax(to_middle - (s->end - s->begin) * across / 2, 0);
        const double row = (s->row + 0.5) * down;
        if (cos(row) * cos(axis) + sin(row) * sin(axis) * cos(gap) >= cos(cone))
            return true;
    }
    return false;
}

// Spans that touch are joined in trees, whose roots have the area of all.
typedef struct island {
    unsigned parent;
    double share;
} island;

static unsigned root_of(island *islands, unsigned i)
{
    while (islands[i].parent != i)
        i = islands[i].parent = islands[islands[i].parent].parent;
    return i;
}

static void join(island *islands, unsigned a, unsigned b)
{
    a = root_of(islands, a);
    b = root_of(islands, b);
    islands[b].parent = a;
    islands[a].share += a == b ? 0 : islands[b].share;
}

// One for each span, to g_free().
static island *find_islands(const gn_region *region)
{
    island *islands = g_new0(island, span_count(region) + 1);
    for (unsigned i = 0, leftmost = 0, above = 0; i < span_count(region); i++) {
        const gn_span *spans = span_at(region, 0), s = spans[i];
        islands[i] = (island){i, span_share(region, &s)};
        leftmost = spans[leftmost].row == s.row ? leftmost : i;
        if (region->spherical && s.end == region->width && spans[leftmost].begin == 0)
            join(islands, leftmost, i);
        while (spans[above].row < s.row - 1 ||
               (spans[above].row < s.row && spans[above].end <= s.begin))
            above++;
        for (unsigned k = above; spans[k].row < s.row && spans[k].begin < s.end; k++)
            join(islands, k, i);
    }
    return islands;
}

void gn_mask_fill_holes(const gn_image *mask, double share)
{
    g_auto(gn_region) kept = {mask->width, mask->height, true, spans_of(mask, GN_KEPT)};
    const gn_span *spans = (const gn_span *)kept.spans->data;
    g_autofree island *islands = find_islands(&kept);
    for (unsigned i = 0; i < kept.spans->len; i++)
        if (islands[root_of(islands, i)].share < share)
            paint_run(gn_image_row(mask, spans[i].row), mask->width, false, spans[i].begin,
                      spans[i].end, GN_EXCLUDED);
}

double gn_region_overlap(const gn_region *region, const gn_image *mask)
{
    int64_t all = 0, excluded = 0;
    for (unsigned i = 0; i < span_count(region); i++) {
        const gn_span *s = span_at(region, i);
        const uint8_t *row =
            gn_image_row(mask, (int)((int64_t)s->row * mask->height / region->height));
        const int64_t first = (int64_t)s->begin * mask->width / region->width;
        const int64_t last = (int64_t)(s->end - 1) * mask->width / region->width;
        all += last - first + 1;
        for (int64_t x = first; x <= last; x++)
            excluded += row[x] == GN_EXCLUDED;
    }
    return all ? (double)excluded / (double)all : 0;
}

GArray *gn_region_parts(const gn_region *region)
{
    GArray *parts = g_array_new(false, false, sizeof(gn_region));
    g_array_set_clear_func(parts, (GDestroyNotify)gn_region_clear);
    g_autofree island *islands = find_islands(region);
    g_autofree GArray **by_root = g_new0(GArray *, span_count(region) + 1);
    for (unsigned i = 0; i < span_count(region); i++) {
        GArray **spans = &by_root[root_of(islands, i)];
        if (!*spans) {
            gn_region part = *region;
            part.spans = *spans = g_array_new(false, false, sizeof(gn_span));
            g_array_append_val(parts, part);
        }
        g_array_append_vals(*spans, span_at(region, i), 1);
    }
    return parts;
}

json_t *gn_region_to_json(const gn_region *region)
{
    json_t *spans = json_array();
    GN_EACH (const gn_span, s, region->spans)
        json_array_append_new(spans, json_pack("[iii]", s->row, s->begin, s->end));
    return json_pack("{s:i, s:i, s:b, s:o}", "width", region->width, "height", region->height,
                     "spherical", region->spherical, "spans", spans);
}

bool gn_region_from_json(gn_region *region, const json_t *json, gn_error *err)
{
    *region = (gn_region){.spans = g_array_new(false, false, sizeof(gn_span))};
    json_t *spans = NULL;
    int spherical = false;
    bool ok = json_unpack((json_t *)json, "{s:i, s:i, s:b, s:o}", "width", &region->width, "height",
                          &region->height, "spherical", &spherical, "spans", &spans) == 0 &&
              region->width > 0 && region->height > 0 && json_is_array(spans);
    region->spherical = spherical;
    for (size_t i = 0; ok && i < json_array_size(spans); i++) {
        gn_span s = {0};
        ok = json_unpack(json_array_get(spans, i), "[iii]", &s.row, &s.begin, &s.end) == 0 &&
             s.row >= 0 && s.row < region->height && s.begin >= 0 && s.begin < s.end &&
             s.end <= region->width;
        g_array_append_val(region->spans, s);
    }
    if (!ok)
        gn_region_clear(region);
    return ok || gn_fail(err, GN_ERROR_FORMAT, "not a list of spans");
}
