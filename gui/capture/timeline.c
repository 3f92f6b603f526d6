#include "capture/timeline.h"

#include <math.h>

#include "drawing.h"

enum { HEIGHT = 112, SIDE = 14, TOP = 28, BOTTOM = 20 };

static double x_at(const timeline *self, double share)
{
    return SIDE + share * (gtk_widget_get_width(self->widget) - 2 * SIDE);
}

static double x_of_frame(const timeline *self, int64_t frame)
{
    const gn_timeline *s = &self->scores;
    return x_at(self, (double)(frame - s->first) / fmax((double)(s->last - s->first), 1));
}

static double x_of_column(const timeline *self, double column)
{
    return x_at(self, CLAMP(column / fmax((double)self->scores.columns - 1, 1), 0, 1));
}

static double y_at(double share)
{
    return HEIGHT - BOTTOM - share * (HEIGHT - BOTTOM - TOP);
}

static void draw_scores(const timeline *self, cairo_t *cr)
{
    const gn_timeline *s = &self->scores;
    for (size_t i = 0; i < s->columns; i++)
        cairo_line_to(cr, x_of_column(self, (double)i), y_at(s->heights[i]));
    set_ink(cr, INK_BLUE, 1);
    cairo_stroke_preserve(cr);
    cairo_line_to(cr, x_at(self, 1), y_at(0));
    cairo_line_to(cr, x_at(self, 0), y_at(0));
    set_ink(cr, INK_BLUE, 0.2);
    cairo_fill(cr);
    for (size_t i = 0; i < s->columns; i++) {
        const double left = x_of_column(self, (double)i - 0.5);
        cairo_rectangle(cr, left, y_at(0), x_of_column(self, (double)i + 0.5) - left,
                        s->rejected[i] > 0 ? -2 - 3 * s->rejected[i] : 0);
    }
    set_ink(cr, INK_RED, 1);
    cairo_fill(cr);
}

static bool is_marked(const timeline *self, const gn_overview_frame *frame)
{
    return frame && frame->input == self->input && frame->score;
}

static void draw_mark(const timeline *self, cairo_t *cr, const gn_overview_frame *frame,
                      double radius)
{
    const double share = self->scores.peak > 0 ? frame->score->sharpness / self->scores.peak : 0;
    cairo_arc(cr, x_of_frame(self, frame->score->frame), y_at(share), radius, 0, 2 * M_PI);
    const bool lost = result_has_lost(self->result, frame);
    set_ink(cr, frame->dropped ? INK_AMBER : lost ? INK_RED : INK_GREEN, 1);
    (lost ? cairo_stroke : cairo_fill)(cr);
}

static void draw_labels(const timeline *self, cairo_t *cr)
{
    static const struct {
        const char *text;
        uint32_t ink;
    } legend[] = {{"▬ rejected", INK_RED},
                  {"○ lost", INK_RED},
                  {"● dropped", INK_AMBER},
                  {"● picked", INK_GREEN}};
    const gn_timeline *s = &self->scores;
    g_autofree char *title = g_strdup_printf("Sharpness, up to %.1f", s->peak);
    set_ink(cr, ink_of(self->widget), 0.65);
    draw_text(cr, self->widget, SIDE, 4, 0, title);
    const double span = fmax((double)(s->last - s->first), 1), unit = pow(10, floor(log10(span)));
    const int64_t step = (int64_t)fmax(span / unit < 2   ? unit / 5
                                       : span / unit < 4 ? unit / 2
                                                         : unit,
                                       1);
    for (int64_t frame = (s->first + step - 1) / step * step; frame <= s->last; frame += step) {
        g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, frame);
        const double x = x_of_frame(self, frame);
        draw_text(cr, self->widget, x, y_at(0) + 2, x > x_at(self, 0.98) ? 1 : 0.5, number);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(legend); i++) {
        set_ink(cr, legend[i].ink, 1);
        draw_text(cr, self->widget, x_at(self, 1) - 84.0 * (double)i, 4, 1, legend[i].text);
    }
}

static void paint(void *user, GtkSnapshot *snapshot, int width, int height)
{
    const timeline *self = user;
    cairo_t *cr = gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, width, height));
    cairo_set_line_width(cr, 1);
    draw_scores(self, cr);
    draw_labels(self, cr);
    cairo_set_line_width(cr, 2);
    size_t count = 0;
    for (size_t i = 0; i < self->overview->frame_count; i++)
        count += is_marked(self, &self->overview->frames[i]);
    for (size_t i = 0; i < self->overview->frame_count; i++)
        if (is_marked(self, &self->overview->frames[i]))
            draw_mark(self, cr, &self->overview->frames[i],
                      CLAMP(width / 2.0 / (double)count, 1.5, 4));
    if (is_marked(self, self->selected)) {
        const double x = floor(x_of_frame(self, self->selected->score->frame));
        set_ink(cr, ink_of(self->widget), 0.8);
        cairo_rectangle(cr, x, y_at(1) - 6, 1, y_at(0) - y_at(1) + 6);
        cairo_fill(cr);
        draw_mark(self, cr, self->selected, 6);
    }
    cairo_destroy(cr);
}

static void on_drag(void *user, double x, G_GNUC_UNUSED double y, G_GNUC_UNUSED bool first)
{
    const timeline *self = user;
    size_t nearest = SIZE_MAX;
    double least = INFINITY;
    for (size_t i = 0; i < self->overview->frame_count; i++) {
        const gn_overview_frame *frame = &self->overview->frames[i];
        if (is_marked(self, frame) && fabs(x_of_frame(self, frame->score->frame) - x) < least) {
            least = fabs(x_of_frame(self, frame->score->frame) - x);
            nearest = i;
        }
    }
    if (nearest != SIZE_MAX)
        self->on_select(self->user, nearest);
}

void timeline_init(timeline *self, void (*on_select)(void *user, size_t frame), void *user)
{
    *self = (timeline){drawing_new(paint, self), on_select, user};
    g_object_set(self->widget, "height-request", HEIGHT, "visible", false, NULL);
    drawing_follow_drags(self->widget, on_drag, self);
}

void timeline_show(timeline *self, const gn_overview *overview, const result *solved,
                   const gn_overview_input *input, const gn_overview_frame *selected)
{
    self->overview = overview;
    self->result = solved;
    self->input = input;
    self->selected = selected;
    if (input)
        gn_timeline_of(input, &self->scores);
    gtk_widget_set_visible(self->widget, input && input->score_count);
    gtk_widget_queue_draw(self->widget);
}
