#include "capture/stages/masks/views.h"

#include <math.h>

// A view with less of a finding, against the view with most, has only what spilled over its edge.
#define LEAST_PART 0.18

// Views at one pitch, evenly spread from `yaw`. In degrees. A sheet has columns × rows of them.
typedef struct ring {
    int views;
    double yaw, pitch, fov;
    int columns, rows;
} ring;

static const ring level = {4, 0, 0, 100, 1, 1}, down = {4, 0, -50, 110, 1, 1},
                  up = {4, 0, 50, 110, 1, 1};
static const ring dense_level = {8, 0, 0, 100, 1, 1}, dense_down = {8, 0, -50, 110, 1, 1};

// Someone near needs few pixels, but may be known from only some sides. Someone far needs all the
// pixels, and stands near the horizon.
static const ring small_level = {4, 45, 0, 100, 2, 2}, small_down = {8, 0, -50, 110, 3, 3},
                  small_up = {4, 0, 50, 110, 2, 2}, horizon = {4, 0, -5, 100, 1, 4};
static const ring turned_down = {8, 22.5, -50, 110, 3, 3};

static const ring *const view_sets[][GN_MAX_RINGS] = {
    [GN_VIEWS_STANDARD] = {&level, &down},
    [GN_VIEWS_DENSE] = {&dense_level, &dense_down, &up},
    [GN_VIEWS_UPWARD] = {&level, &down, &up},
    [GN_VIEWS_PACKED] = {&small_level, &small_down, &horizon},
    [GN_VIEWS_PACKED_UPWARD] = {&small_level, &small_down, &horizon, &small_up},
    [GN_VIEWS_SECOND] = {&turned_down},
};

// To a multiple of 4, so that halved chroma can be cut and placed as well.
static int round_down(int pixels)
{
    return pixels / 4 * 4;
}

static void add_ring(gn_views *views, int index, const ring *r)
{
    const int width = round_down(views->size / r->columns),
              height = round_down(views->size / r->rows);
    const double focal = width / 2.0 / tan(r->fov / 2 * M_PI / 180);
    for (int i = 0; i < r->views; i++) {
        const int place = i % (r->columns * r->rows);
        views->sheets += place == 0;
        views->all[views->count++] = (gn_sheet_view){
            .camera = {r->yaw + 360.0 * i / r->views, r->pitch, focal, width},
            .height = height,
            .ring = index,
            .sheet = views->sheets - 1,
            .left = place % r->columns * width,
            .top = place / r->columns * height,
        };
    }
}

gn_views gn_views_of(gn_view_set set, int size)
{
    gn_views views = {.size = MAX(round_down(size), GN_MASK_STRIDE)};
    for (int r = 0; r < GN_MAX_RINGS && view_sets[set][r]; r++)
        add_ring(&views, r, view_sets[set][r]);
    return views;
}

static void paste(const gn_sheet_view *view, const gn_planes *square, const gn_planes *sheet)
{
    for (int i = 0; i < gn_plane_count(sheet); i++) {
        const gn_image *from = &square->planes[i], *to = &sheet->planes[i];
        const int step = view->camera.size / from->width, rows = view->height / step;
        for (int y = 0; y < rows; y++)
            memcpy((uint8_t *)gn_image_row(to, view->top / step + y) + view->left / step,
                   gn_image_row(from, (from->height - rows) / 2 + y), from->width);
    }
}

bool gn_views_draw(const gn_views *views, int sheet, const gn_machine *machine,
                   const gn_planes *panorama, gn_planes *picture, gn_error *err)
{
    if (!gn_planes_alloc(picture, panorama->space, views->size, views->size, 1, 1, err))
        return false;
    for (const gn_image *p = picture->planes; p < picture->planes + gn_plane_count(picture); p++)
        memset(p->data, 128, p->stride * p->height);
    for (const gn_sheet_view *v = views->all; v < views->all + views->count; v++) {
        g_auto(gn_planes) square = {0};
        if (v->sheet != sheet)
            continue;
        if (!gn_pinhole_view(machine, panorama, &v->camera, &square, err))
            return false;
        paste(v, &square, picture);
    }
    return true;
}

// Returns the part's number of pixels.
static int cut(const gn_sheet_view *view, const gn_region *region, gn_region *part)
{
    int pixels = 0;
    *part = (gn_region){view->camera.size, view->height,
                        .spans = g_array_new(false, false, sizeof(gn_span))};
    for (unsigned i = 0; i < region->spans->len; i++) {
        const gn_span s = g_array_index(region->spans, gn_span, i);
        const gn_span own = {s.row - view->top, MAX(s.begin - view->left, 0),
                             MIN(s.end - view->left, part->width)};
        if (own.row >= 0 && own.row < part->height && own.begin < own.end) {
            pixels += own.end - own.begin;
            g_array_append_val(part->spans, own);
        }
    }
    return pixels;
}

void gn_views_share_out(const gn_views *views, int sheet, const gn_finding *found,
                        GArray *const *findings)
{
    gn_region parts[GN_MAX_VIEWS] = {0};
    int pixels[GN_MAX_VIEWS] = {0}, most = 0;
    for (int i = 0; i < views->count; i++) {
        if (views->all[i].sheet == sheet)
            pixels[i] = cut(&views->all[i], &found->region, &parts[i]);
        most = MAX(most, pixels[i]);
    }
    for (int i = 0; i < views->count; i++) {
        if (pixels[i] > LEAST_PART * most)
            g_array_append_vals(findings[i], &(gn_finding){found->role, found->score, parts[i]}, 1);
        else
            gn_region_clear(&parts[i]);
    }
}
