#include <gnomon/plot.h>

#include <cairo.h>
#include <glib.h>
#include <math.h>

#include "base/error.h"
#include "base/library.h"
#include "base/parallel.h"

enum { MAX_PLOTS = 64, BIN_WIDTH = 4, MARGIN = 44, HEAD = 64, BODY = 230, FOOT = 56 };
enum { SPAN = GN_BINS * BIN_WIDTH, WIDTH = SPAN + 2 * MARGIN, HEIGHT = HEAD + BODY + FOOT };
enum { PAPER = 0x17191D, FIELD = 0x0E0F12, GRID = 0x2C3038, INK = 0xE8EAED, FAINT = 0x9AA0AA };
enum { ALERT = 0xFF5147, LINE = 0xFFC94D };

// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(clip) X(create) X(destroy) X(fill) X(fill_preserve) X(font_options_create)                   \
    X(font_options_destroy) X(font_options_set_antialias) X(image_surface_create)                  \
    X(image_surface_get_data) X(image_surface_get_height) X(line_to) X(move_to) X(new_path)        \
    X(paint) X(rectangle) X(restore) X(save) X(select_font_face) X(set_font_options)               \
    X(set_font_size) X(set_line_width) X(set_operator) X(set_source_rgba) X(show_text) X(status)   \
    X(status_to_string) X(stroke) X(surface_destroy) X(surface_flush) X(text_extents)              \
    X(translate)
// clang-format on

static struct {
#define MEMBER(name) __typeof__(cairo_##name) *(name);
    FUNCTIONS(MEMBER)
} cairo;

// Cairo and the 18 libraries under it would add a quarter to the start of a run that draws nothing.
#define SYMBOL(name) {"cairo_" #name, &cairo.name},
static gn_library library = {
    "Cairo", {"libcairo.so.2"}, .symbols = (const gn_symbol[]){FUNCTIONS(SYMBOL){0}}};

static void set_color(cairo_t *cr, uint32_t rgb, double alpha)
{
    cairo.set_source_rgba(cr, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0,
                          alpha);
}

static void fill_box(cairo_t *cr, uint32_t rgb, double alpha, double x, double y, double width,
                     double height)
{
    set_color(cr, rgb, alpha);
    cairo.rectangle(cr, x, y, width, height);
    cairo.fill(cr);
}

// `anchor` is the share of the text that lies left of x. Returns its width.
static double write_text(cairo_t *cr, const char *text, uint32_t rgb, double size, double x,
                         double y, double anchor)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    cairo_text_extents_t extents;
    cairo.set_font_size(cr, size);
    cairo.text_extents(cr, valid, &extents);
    set_color(cr, rgb, 1);
    cairo.move_to(cr, round(x - anchor * extents.x_advance), y);
    cairo.show_text(cr, valid);
    cairo.new_path(cr);
    return extents.x_advance;
}

static int series_count(const gn_plot *plot)
{
    int count = 0;
    while (count < GN_PLOT_MAX_SERIES && plot->series[count].bins)
        count++;
    return count;
}

// The end bins hold all that was cut off, and may run over the top rather than flatten the rest.
static double top_count(const gn_plot *plot)
{
    double inner = 0, ends = 1;
    for (int s = 0; s < series_count(plot); s++)
        for (int i = 0; i < GN_BINS; i++) {
            double *most = i == 0 || i == GN_BINS - 1 ? &ends : &inner;
            *most = fmax(*most, (double)plot->series[s].bins[i]);
        }
    return inner > 0 ? fmax(inner, fmin(ends, 2 * inner)) : ends;
}

static void draw_series(cairo_t *cr, const gn_plot_series *series, double top)
{
    cairo.move_to(cr, 0, BODY + 1);
    for (int i = 0; i < GN_BINS; i++) {
        const double height = fmin(1, 0.92 * sqrt((double)series->bins[i] / top)) * BODY;
        const double y = series->bins[i] ? BODY - fmax(height, 2) : BODY + 1;
        cairo.line_to(cr, i * BIN_WIDTH, y);
        cairo.line_to(cr, (i + 1) * BIN_WIDTH, y);
    }
    cairo.line_to(cr, SPAN, BODY + 1);
    set_color(cr, series->color, series->outline ? 0 : 0.27);
    cairo.set_operator(cr, CAIRO_OPERATOR_ADD);
    cairo.fill_preserve(cr);
    cairo.set_operator(cr, CAIRO_OPERATOR_OVER);
    set_color(cr, series->color, 0.9);
    cairo.set_line_width(cr, 1.2);
    cairo.stroke(cr);
}

static double mark_x(const gn_plot_mark *mark)
{
    return fmin(round(CLAMP(mark->position, 0, 1) * SPAN), SPAN - 1);
}

static void draw_lines(cairo_t *cr, const gn_plot_mark *lines)
{
    for (int i = 0; i < GN_PLOT_MAX_MARKS && lines[i].label[0]; i++) {
        const double x = mark_x(&lines[i]);
        const bool left = lines[i].position > 0.7;
        for (int y = 0; y < BODY; y += 8)
            fill_box(cr, LINE, 1, x, y, 1, 5);
        write_text(cr, lines[i].label, LINE, 13, x + (left ? -8 : 8), 17 + 17 * i, left);
    }
}

static void draw_heading(cairo_t *cr, const gn_plot *plot)
{
    write_text(cr, plot->title, INK, 17, 0, -34, 0);
    write_text(cr, plot->note, FAINT, 13, 0, -12, 0);
    write_text(cr, plot->alert, ALERT, 17, SPAN, -34, 1);
    double x = SPAN;
    for (int s = series_count(plot); s--;)
        if (plot->series[s].name)
            x -= 14 + write_text(cr, plot->series[s].name, plot->series[s].color, 13, x, -12, 1);
}

// The origin is the top left corner of the field.
static void draw_plot(cairo_t *cr, const gn_plot *plot)
{
    draw_heading(cr, plot);
    fill_box(cr, FIELD, 1, 0, 0, SPAN, BODY);
    for (const gn_plot_mark *t = plot->ticks; t < plot->ticks + GN_PLOT_MAX_MARKS && t->label[0];
         t++) {
        fill_box(cr, GRID, 1, mark_x(t), 0, 1, BODY + 5);
        write_text(cr, t->label, FAINT, 13, mark_x(t), BODY + 20, 0.5);
    }
    write_text(cr, plot->axis, FAINT, 13, SPAN / 2.0, BODY + 42, 0.5);
    if (plot->alert)
        fill_box(cr, ALERT, 1, SPAN + 2, 0, 10, BODY);
    cairo.save(cr);
    cairo.rectangle(cr, 0, 0, SPAN, BODY);
    cairo.clip(cr);
    for (int s = 0; s < series_count(plot); s++)
        draw_series(cr, &plot->series[s], top_count(plot));
    cairo.restore(cr);
    draw_lines(cr, plot->lines);
}

static bool copy_pixels(cairo_surface_t *surface, gn_image *picture, gn_error *err)
{
    cairo.surface_flush(surface);
    *picture = (gn_image){WIDTH, cairo.image_surface_get_height(surface), 3};
    if (!gn_image_alloc(picture, err))
        return false;
    const uint32_t *from = (const uint32_t *)cairo.image_surface_get_data(surface);
    uint8_t *to = picture->data;
    for (int i = 0; i < WIDTH * picture->height; i++)
        for (int c = 0; c < 3; c++)
            *to++ = from[i] >> (16 - 8 * c);
    return true;
}

bool gn_plot_draw(const gn_plot *plots, size_t count, gn_image *picture, gn_error *err)
{
    if (count < 1 || count > MAX_PLOTS)
        return gn_fail(err, GN_ERROR_LIMIT, "a picture holds 1 to %d plots, not %zu", MAX_PLOTS,
                       count);
    static gn_mutex fonts = GN_MUTEX_INIT; // Fontconfig sets itself up on first use, unguarded.
    GN_LOCKED(&fonts);
    if (!gn_library_load(&library, err))
        return false;
    cairo_surface_t *surface =
        cairo.image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, (int)count * HEIGHT);
    cairo_t *cr = cairo.create(surface);
    cairo_font_options_t *smooth = cairo.font_options_create();
    cairo.font_options_set_antialias(smooth, CAIRO_ANTIALIAS_GRAY);
    cairo.set_font_options(cr, smooth);
    cairo.font_options_destroy(smooth);
    cairo.select_font_face(cr, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    set_color(cr, PAPER, 1);
    cairo.paint(cr);
    cairo.translate(cr, MARGIN, HEAD);
    for (size_t i = 0; i < count; i++, cairo.translate(cr, 0, HEIGHT))
        draw_plot(cr, &plots[i]);
    const cairo_status_t status = cairo.status(cr);
    const bool ok =
        status ? gn_fail(err, GN_ERROR_MEMORY, "cannot draw: %s", cairo.status_to_string(status))
               : copy_pixels(surface, picture, err);
    cairo.destroy(cr);
    cairo.surface_destroy(surface);
    return ok;
}

void gn_display_totals_add(gn_display_totals *totals, const gn_display_histogram *part)
{
    for (int i = 0; i < GN_BINS; i++) {
        totals->red[i] += part->red[i];
        totals->green[i] += part->green[i];
        totals->blue[i] += part->blue[i];
        totals->luma[i] += part->luma[i];
    }
    totals->clipped += part->clipped;
    totals->black += part->black;
}

void gn_plot_display(gn_plot *plot, const gn_display_totals *totals)
{
    *plot = (gn_plot){
        .title = "Display histogram",
        .axis = "8-bit code value",
        .series = {{"red", totals->red, GN_PLOT_RED},
                   {"green", totals->green, GN_PLOT_GREEN},
                   {"blue", totals->blue, GN_PLOT_BLUE},
                   {"luma", totals->luma, GN_PLOT_WHITE, .outline = true}},
    };
    for (int i = 0; i <= 8; i++) {
        const int code = MIN(32 * i, 255);
        plot->ticks[i].position = (code + 0.5) / GN_BINS;
        g_snprintf(plot->ticks[i].label, sizeof plot->ticks[i].label, "%d", code);
    }
}
