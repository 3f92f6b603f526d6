#include "capture/stages/masks/yolo.h"

#include <math.h>

#include "base/error.h"
#include "base/memory.h"
#include "capture/outputs/region.h"
#include "capture/stages/masks/classes.h"

enum { PADDING_GREY = 114, MAX_OBJECTS = 300, WHOLE_WEIGHT = 1 << 11 };

// Where a picture lies once it is scaled to fit a grid and centred.
typedef struct placement {
    double gain;
    int left, top, width, height;
} placement;

static placement place(const gn_image *picture, int width, int height)
{
    const double gain = fmin((double)width / picture->width, (double)height / picture->height);
    const int w = MAX((int)rint(picture->width * gain), 1);
    const int h = MAX((int)rint(picture->height * gain), 1);
    return (placement){gain, (width - w) / 2, (height - h) / 2, w, h};
}

// The coordinate that pixel `index` of `to` samples in a line of `from` pixels.
static double source_of(int index, int from, int to)
{
    return fmin(fmax((index + 0.5) * from / to - 0.5, 0), from - 1);
}

typedef struct tap {
    int first, second;
    int weight; // The second's.
} tap;

static tap tap_at(int index, int from, int to)
{
    const float at = (float)source_of(index, from, to);
    return (tap){(int)at, MIN((int)at + 1, from - 1), (int)lrintf((at - (int)at) * WHOLE_WEIGHT)};
}

static int blend(const uint8_t *row, tap t)
{
    return (row[t.first] * (WHOLE_WEIGHT - t.weight) + row[t.second] * t.weight) >> 4;
}

// Rounds just as OpenCV does, since a level more or less can tip a score over the threshold.
static void resize(const gn_image *from, const gn_image *to)
{
    const int width = to->width;
    g_autofree tap *columns = g_new(tap, width);
    for (int x = 0; x < width; x++)
        columns[x] = tap_at(x, from->width, width);
    for (int y = 0; y < to->height; y++) {
        const tap t = tap_at(y, from->height, to->height);
        const uint8_t *above = gn_image_row(from, t.first), *below = gn_image_row(from, t.second);
        uint8_t *restrict out = gn_image_row(to, y);
        for (int x = 0; x < width; x++)
            out[x] = ((blend(above, columns[x]) * (WHOLE_WEIGHT - t.weight) >> 16) +
                      (blend(below, columns[x]) * t.weight >> 16) + 2) >>
                     2;
    }
}

// Colour is converted after scaling, when there is less of it.
static bool scale_to_rgb(const gn_machine *machine, const gn_planes *picture, placement at,
                         gn_planes *rgb, gn_error *err)
{
    g_auto(gn_planes) scaled = {0};
    if (at.gain != 1) {
        if (!gn_planes_alloc(&scaled, picture->space, at.width, at.height, 0, 0, err))
            return false;
        for (int i = 0; i < gn_plane_count(picture); i++)
            resize(&picture->planes[i], &scaled.planes[i]);
    }
    const gn_picture source = gn_planes_picture(at.gain != 1 ? &scaled : picture);
    return gn_planes_from_picture(machine, &source, GN_SPACE_RGB, rgb, err);
}

static void store_row(void *to, const uint8_t *restrict row, int width, const uint16_t *halves)
{
    if (halves)
        for (int x = 0; x < width; x++)
            ((uint16_t *)to)[x] = halves[row[x]];
    else
        for (int x = 0; x < width; x++)
            ((float *)to)[x] = row[x] / 255.0F;
}

static bool tabulate_halves(gn_image *halves, gn_error *err)
{
    uint8_t levels[256];
    for (int i = 0; i < 256; i++)
        levels[i] = i;
    *halves = (gn_image){.channels = 1, .type = GN_F16};
    return gn_image_convert(&(gn_image){256, 1, 1, GN_U8, 256, levels}, halves, err);
}

bool gn_yolo_feed(const gn_machine *machine, const gn_planes *picture,
                  const gn_network_input *input, void *images, int index, gn_error *err)
{
    const placement at = place(picture->planes, input->width, input->height);
    g_auto(gn_planes) rgb = {0};
    g_auto(gn_image) halves = {0};
    if (!scale_to_rgb(machine, picture, at, &rgb, err) ||
        (input->type == GN_F16 && !tabulate_halves(&halves, err)))
        return false;
    const size_t stride = input->width * gn_sample_size(input->type);
    char *to = (char *)images + stride * input->height * 3 * index;
    g_autofree uint8_t *row = g_malloc(input->width);
    for (int c = 0; c < 3; c++) {
        for (int y = -at.top; y < input->height - at.top; y++, to += stride) {
            memset(row, PADDING_GREY, input->width);
            if (y >= 0 && y < at.height)
                memcpy(row + at.left, gn_image_row(&rgb.planes[c], y), at.width);
            store_row(to, row, input->width, halves.data);
        }
    }
    return true;
}

void *gn_yolo_sample(const gn_machine *machine, const gn_network_input *input, gn_error *err)
{
    uint8_t levels[16 * 16];
    for (size_t i = 0; i < sizeof levels; i++)
        levels[i] = i * i / 3;
    const gn_planes pattern = {GN_SPACE_GREY, {{16, 16, 1, GN_U8, 16, levels}}};
    void *images = gn_alloc(input->batch, gn_network_image_size(input), err);
    for (int i = 0; images && i < input->batch; i++)
        if (!gn_yolo_feed(machine, &pattern, input, images, i, err))
            g_clear_pointer(&images, free);
    return images;
}

bool gn_yolo_recognise(const gn_tensors *outputs, int images, int named, gn_yolo_head *head,
                       gn_error *err)
{
    *head = (gn_yolo_head){0};
    for (const gn_tensor *t = outputs->all + outputs->count; t-- > outputs->all;) {
        head->boxes = t->rank == 3 && t->shape[0] == images ? t : head->boxes;
        head->prototypes = t->rank == 4 && t->shape[0] == images ? t : head->prototypes;
    }
    if (!head->boxes || !head->prototypes)
        return gn_fail(err, GN_ERROR_FORMAT,
                       "this model gives no masks (detection only?); use a segmentation one, such "
                       "as yolo11n-seg");
    const int64_t *boxes = head->boxes->shape, *prototypes = head->prototypes->shape;
    const int64_t classes = boxes[1] - 4 - prototypes[1];
    head->end_to_end = boxes[2] == 6 + prototypes[1] && !(named && classes == named);
    if (!prototypes[2] || !prototypes[3] ||
        (!head->end_to_end && (classes < 1 || classes > GN_MAX_CLASSES)))
        return gn_fail(err, GN_ERROR_FORMAT,
                       "its outputs are not those of a YOLO v8, 11 or 26 segmentation export");
    head->classes = !head->end_to_end ? (int)classes : named ? named : GN_MAX_CLASSES;
    return true;
}

static void gather_end_to_end(const gn_yolo_head *head, const float *rows,
                              const gn_yolo_filter *filter, GArray *objects)
{
    const int64_t *shape = head->boxes->shape;
    for (const float *r = rows; r < rows + shape[1] * shape[2]; r += shape[2]) {
        if (r[4] > filter->confidence && r[5] >= 0 && r[5] < head->classes &&
            filter->wanted[(int)r[5]] && objects->len < MAX_OBJECTS) {
            const gn_yolo_object found = {r[0], r[1], r[2], r[3], r[4], (int)r[5], r + 6};
            g_array_append_val(objects, found);
        }
    }
}

static int best_class(const float *scores, int classes, size_t step)
{
    int best = 0;
    for (int c = 1; c < classes; c++)
        best = scores[c * step] > scores[best * step] ? c : best;
    return best;
}

// Only the scores of wanted classes are scanned, and the others looked at where one is high.
static void gather_raw(const gn_yolo_head *head, const float *columns, const gn_yolo_filter *filter,
                       GArray *objects)
{
    const size_t n = head->boxes->shape[2];
    for (int c = 0; c < head->classes; c++) {
        for (const float *a = columns; filter->wanted[c] && a < columns + n; a++) {
            const float score = a[(4 + c) * n];
            if (!(score > filter->confidence) || best_class(a + 4 * n, head->classes, n) != c)
                continue;
            const float x = a[0], y = a[n], dx = a[2 * n] / 2, dy = a[3 * n] / 2;
            const gn_yolo_object found = {
                x - dx, y - dy, x + dx, y + dy, score, c, a + (4 + head->classes) * n,
            };
            g_array_append_val(objects, found);
        }
    }
}

static float area_of(float left, float top, float right, float bottom)
{
    return fmaxf(right - left, 0) * fmaxf(bottom - top, 0);
}

static float overlap(const gn_yolo_object *a, const gn_yolo_object *b)
{
    const float both = area_of(fmaxf(a->left, b->left), fmaxf(a->top, b->top),
                               fminf(a->right, b->right), fminf(a->bottom, b->bottom));
    return both / (area_of(a->left, a->top, a->right, a->bottom) +
                   area_of(b->left, b->top, b->right, b->bottom) - both);
}

static int by_falling_score(const void *a, const void *b)
{
    const float first = ((const gn_yolo_object *)a)->score,
                second = ((const gn_yolo_object *)b)->score;
    return (first < second) - (first > second);
}

static void suppress(GArray *objects, float limit)
{
    g_array_sort(objects, by_falling_score);
    gn_yolo_object *all = (gn_yolo_object *)objects->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < objects->len && kept < MAX_OBJECTS; i++) {
        bool overlaps = false;
        for (unsigned k = 0; !overlaps && k < kept; k++)
            overlaps = all[k].class == all[i].class && overlap(&all[k], &all[i]) > limit;
        if (!overlaps)
            all[kept++] = all[i];
    }
    g_array_set_size(objects, kept);
}

// What turns the objects of one image into pixels.
typedef struct painter {
    const gn_image *mask;
    placement boxes, grid; // Of the picture, in the input and in the prototypes.
    const float *prototypes;
    const int64_t *shape; // The prototypes'.
    size_t step;          // From one coefficient to the next.
    float *logits;        // The size of `grid`.
    float *columns;       // For each of the mask's, where it samples them.
    int *starts;          // For each of their columns, and one more, the mask's first to sample it.
} painter;

// A box of pixels, without its right and bottom edges.
typedef struct bounds {
    int left, top, right, bottom;
} bounds;

static int to_pixel(float coordinate, int padding, double gain, int size)
{
    return (int)rint(fmin(fmax((coordinate - padding) / gain, 0), size));
}

static double grid_row(const painter *p, int y)
{
    return source_of(y, p->grid.height, p->mask->height);
}

static void weigh_prototypes(const painter *p, const gn_yolo_object *o, bounds cells)
{
    for (int y = cells.top; y < cells.bottom; y++) {
        float *restrict sums = p->logits + (size_t)y * p->grid.width;
        memset(sums, 0, p->grid.width * sizeof *sums);
        for (int k = 0; k < p->shape[1]; k++) {
            const float weight = o->coefficients[k * p->step];
            const float *row =
                p->prototypes + (k * p->shape[2] + p->grid.top + y) * p->shape[3] + p->grid.left;
            for (int x = cells.left; x < cells.right; x++)
                sums[x] += weight * row[x];
        }
    }
}

// Between two logits of one sign, no pixel needs a look of its own.
static void paint_row(const painter *p, int y, bounds box, bounds cells)
{
    const double at = grid_row(p, y);
    const float *above = p->logits + (size_t)at * p->grid.width, down = at - (int)at;
    const float *below = above + ((int)at + 1 < cells.bottom ? p->grid.width : 0);
    uint8_t *row = gn_image_row(p->mask, y);
    for (int i = cells.left; i < cells.right; i++) {
        const int next = MIN(i + 1, cells.right - 1);
        const float a = above[i] + (below[i] - above[i]) * down;
        const float b = above[next] + (below[next] - above[next]) * down;
        const int begin = MAX(p->starts[i], box.left), end = MIN(p->starts[i + 1], box.right);
        if (a > 0 && b > 0 && begin < end)
            memset(row + begin, GN_EXCLUDED, end - begin);
        else if (a > 0 || b > 0)
            for (int x = begin; x < end; x++)
                row[x] = a + (b - a) * (p->columns[x] - i) > 0 ? GN_EXCLUDED : row[x];
    }
}

static void paint_object(const painter *p, const gn_yolo_object *o)
{
    const placement at = p->boxes;
    const bounds box = {
        to_pixel(o->left, at.left, at.gain, p->mask->width),
        to_pixel(o->top, at.top, at.gain, p->mask->height),
        to_pixel(o->right, at.left, at.gain, p->mask->width),
        to_pixel(o->bottom, at.top, at.gain, p->mask->height),
    };
    if (box.left >= box.right || box.top >= box.bottom)
        return;
    const bounds cells = {
        (int)p->columns[box.left],
        (int)grid_row(p, box.top),
        MIN((int)p->columns[box.right - 1] + 2, p->grid.width),
        MIN((int)grid_row(p, box.bottom - 1) + 2, p->grid.height),
    };
    weigh_prototypes(p, o, cells);
    for (int y = box.top; y < box.bottom; y++)
        paint_row(p, y, box, cells);
}

GArray *gn_yolo_objects(const gn_yolo_head *head, int index, const gn_yolo_filter *filter)
{
    const int64_t *rows = head->boxes->shape;
    GArray *objects = g_array_new(false, false, sizeof(gn_yolo_object));
    (head->end_to_end ? gather_end_to_end : gather_raw)(
        head, head->boxes->values + index * rows[1] * rows[2], filter, objects);
    if (!head->end_to_end)
        suppress(objects, filter->overlap);
    return objects;
}

bool gn_yolo_paint(const gn_yolo_head *head, int index, const gn_network_input *input,
                   const gn_yolo_object *objects, unsigned count, const gn_image *mask,
                   gn_error *err)
{
    const int64_t *rows = head->boxes->shape, *shape = head->prototypes->shape;
    const placement grid = place(mask, (int)shape[3], (int)shape[2]);
    g_autofree float *columns = g_new0(float, mask->width);
    g_autofree int *starts = g_new0(int, grid.width + 1);
    for (int x = 0, i = 0; x <= mask->width; x++) {
        const int cell = x == mask->width
                             ? grid.width
                             : (int)(columns[x] = (float)source_of(x, grid.width, mask->width));
        while (i <= cell)
            starts[i++] = x;
    }
    const painter p = {
        .mask = mask,
        .boxes = place(mask, input->width, input->height),
        .grid = grid,
        .prototypes = head->prototypes->values + index * shape[1] * shape[2] * shape[3],
        .shape = shape,
        .step = head->end_to_end ? 1 : rows[2],
        .logits = gn_alloc((size_t)grid.width * grid.height, sizeof(float), err),
        .columns = columns,
        .starts = starts,
    };
    if (!p.logits)
        return false;
    for (unsigned i = 0; i < count; i++)
        paint_object(&p, &objects[i]);
    free(p.logits);
    return true;
}
