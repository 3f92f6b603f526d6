#include "inspect/histogram.h"

#include <math.h>

#include "drawing.h"

enum { SIDE = 6, TOP = 4, BARS = 104, RAMP = 10, LABELS = 20, GRIP = 5 };

static double x_at(const histogram *self, double position)
{
    return SIDE + position * (gtk_widget_get_width(self->widget) - 2 * SIDE);
}

static void fill_span(const histogram *self, cairo_t *cr, double from, double to, double top,
                      double height)
{
    cairo_rectangle(cr, x_at(self, from), top, x_at(self, to) - x_at(self, from), height);
    cairo_fill(cr);
}

// Heights are square roots, and the end bins, which hold all that clips, may run over the top.
static void draw_series(const histogram *self, cairo_t *cr, uint32_t text_ink)
{
    double top = 0;
    for (int s = 0; s < self->series_count; s++)
        for (int i = 1; i < GN_BINS - 1; i++)
            top = fmax(top, (double)self->series[s].bins[i]);
    for (const histogram_series *s = self->series; s < self->series + self->series_count; s++) {
        cairo_move_to(cr, x_at(self, 0), TOP + BARS);
        for (int i = 0; i < GN_BINS; i++) {
            const double share = s->bins[i] ? sqrt((double)s->bins[i] / fmax(top, 1)) : 0;
            const double y = TOP + BARS - (s->bins[i] ? CLAMP(0.95 * BARS * share, 1, BARS) : 0);
            cairo_line_to(cr, x_at(self, (double)i / GN_BINS), y);
            cairo_line_to(cr, x_at(self, (i + 1.0) / GN_BINS), y);
        }
        cairo_line_to(cr, x_at(self, 1), TOP + BARS);
        set_ink(cr, s->ink ? s->ink : text_ink, s->ink ? 0.25 : 0.55);
        cairo_fill_preserve(cr);
        set_ink(cr, s->ink, s->ink ? 1 : 0);
        cairo_stroke(cr);
    }
}

static void draw_handle(const histogram *self, cairo_t *cr, double position)
{
    const double x = round(x_at(self, position));
    set_ink(cr, INK_BLUE, 1);
    cairo_rectangle(cr, x - 1, TOP, 2, BARS + RAMP);
    cairo_fill(cr);
    cairo_arc(cr, x, TOP + BARS / 2.0, GRIP + 1, 0, 2 * M_PI);
    cairo_fill(cr);
}

static void draw_limits(const histogram *self, cairo_t *cr)
{
    const gn_interval w = self->window;
    set_ink(cr, INK_BLUE, 0.12);
    fill_span(self, cr, w.low, w.high, TOP, BARS);
    const int left = SIDE, right = (int)x_at(self, 1);
    for (int x = left; x < right; x++) {
        const double t = ((x + 0.5 - left) / (right - left) - w.low) / fmax(w.high - w.low, 1e-9);
        const gn_rgba color = self->palette->colors[(int)(255 * CLAMP(t, 0, 1))];
        set_ink(cr, color.red << 16 | color.green << 8 | color.blue, 1);
        cairo_rectangle(cr, x, TOP + BARS, 1, RAMP);
        cairo_fill(cr);
    }
    draw_handle(self, cr, w.low);
    draw_handle(self, cr, w.high);
}

static void paint(void *user, GtkSnapshot *snapshot, int width, int height)
{
    const histogram *self = user;
    const uint32_t ink = ink_of(self->widget);
    cairo_t *cr = gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, width, height));
    cairo_set_line_width(cr, 1);
    set_ink(cr, ink, 0.06);
    fill_span(self, cr, 0, 1, TOP, BARS);
    for (const gn_plot_mark *tick = self->ticks; *tick->label; tick++) {
        const double x = x_at(self, tick->position);
        set_ink(cr, ink, 0.12);
        cairo_rectangle(cr, floor(x), TOP, 1, BARS);
        cairo_fill(cr);
        set_ink(cr, ink, 0.65);
        draw_text(cr, self->widget, x, TOP + BARS + (self->palette ? RAMP : 0) + 3,
                  tick->position == 0 || tick->position == 1 ? tick->position : 0.5, tick->label);
    }
    draw_series(self, cr, ink);
    if (!isnan(self->marker)) {
        set_ink(cr, INK_AMBER, 1);
        cairo_rectangle(cr, round(x_at(self, self->marker)) - 1, TOP, 2, BARS);
        cairo_fill(cr);
    }
    if (self->palette)
        draw_limits(self, cr);
    cairo_destroy(cr);
}

static void drag(void *user, double x, G_GNUC_UNUSED double y, bool first)
{
    histogram *self = user;
    const double position = (x - SIDE) / (x_at(self, 1) - SIDE), least_gap = 1.0 / GN_BINS;
    if (first)
        self->holds_high = position > (self->window.low + self->window.high) / 2;
    self->on_drag(self->user, self->holds_high,
                  self->holds_high ? fmin(fmax(position, self->window.low + least_gap), 1)
                                   : fmax(fmin(position, self->window.high - least_gap), 0));
}

void histogram_init(histogram *self, void (*on_drag)(void *user, bool high, double position),
                    void *user)
{
    *self = (histogram){drawing_new(paint, self), on_drag, user, .marker = NAN};
    gtk_widget_set_size_request(self->widget, -1, TOP + BARS + (on_drag ? RAMP : 0) + LABELS);
    if (!on_drag)
        return;
    gtk_widget_set_cursor_from_name(self->widget, "ew-resize");
    drawing_follow_drags(self->widget, drag, self);
}
