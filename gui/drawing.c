#include "drawing.h"

G_DECLARE_FINAL_TYPE(GnDrawing, gn_drawing, GN, DRAWING, GtkWidget)

struct _GnDrawing {
    GtkWidget parent;
    drawing_painter *paint;
    drag_handler *drag;
    void *painter, *dragger;
};

G_DEFINE_TYPE(GnDrawing, gn_drawing, GTK_TYPE_WIDGET)

static void snapshot(GtkWidget *widget, GtkSnapshot *target)
{
    const GnDrawing *self = GN_DRAWING(widget);
    self->paint(self->painter, target, gtk_widget_get_width(widget), gtk_widget_get_height(widget));
}

static void gn_drawing_class_init(GnDrawingClass *class)
{
    GTK_WIDGET_CLASS(class)->snapshot = snapshot;
}

static void gn_drawing_init(GnDrawing *self)
{
    gtk_widget_set_overflow(GTK_WIDGET(self), GTK_OVERFLOW_HIDDEN);
}

GtkWidget *drawing_new(drawing_painter *paint, void *user)
{
    GnDrawing *self = g_object_new(gn_drawing_get_type(), "hexpand", true, NULL);
    self->paint = paint;
    self->painter = user;
    return GTK_WIDGET(self);
}

// A click on a picture takes the keys back from whatever field had them.
static void on_press(GnDrawing *self, double x, double y)
{
    gtk_root_set_focus(gtk_widget_get_root(GTK_WIDGET(self)), NULL);
    self->drag(self->dragger, x, y, true);
}

static void on_move(const GnDrawing *self, double right, double down, GtkGestureDrag *gesture)
{
    double x, y;
    if (gtk_gesture_drag_get_start_point(gesture, &x, &y))
        self->drag(self->dragger, x + right, y + down, false);
}

void drawing_follow_drags(GtkWidget *drawing, drag_handler *handler, void *user)
{
    GnDrawing *self = GN_DRAWING(drawing);
    self->drag = handler;
    self->dragger = user;
    GtkGesture *gesture = gtk_gesture_drag_new();
    g_signal_connect_swapped(gesture, "drag-begin", G_CALLBACK(on_press), self);
    g_signal_connect_swapped(gesture, "drag-update", G_CALLBACK(on_move), self);
    gtk_widget_add_controller(drawing, GTK_EVENT_CONTROLLER(gesture));
}

uint32_t ink_of(GtkWidget *widget)
{
    GdkRGBA color;
    gtk_style_context_get_color(gtk_widget_get_style_context(widget), &color);
    return (uint32_t)(color.red * 255) << 16 | (uint32_t)(color.green * 255) << 8 |
           (uint32_t)(color.blue * 255);
}

void set_ink(cairo_t *cr, uint32_t ink, double alpha)
{
    cairo_set_source_rgba(cr, (ink >> 16) / 255.0, (ink >> 8 & 255) / 255.0, (ink & 255) / 255.0,
                          alpha);
}

void draw_text(cairo_t *cr, GtkWidget *widget, double x, double y, double anchor, const char *text)
{
    g_autoptr(PangoLayout) layout = gtk_widget_create_pango_layout(widget, text);
    g_autoptr(PangoAttrList) small = pango_attr_list_new();
    pango_attr_list_insert(small, pango_attr_scale_new(PANGO_SCALE_SMALL));
    pango_layout_set_attributes(layout, small);
    int width;
    pango_layout_get_pixel_size(layout, &width, NULL);
    cairo_move_to(cr, (int)(x - anchor * width), y);
    pango_cairo_show_layout(cr, layout);
    cairo_new_path(cr);
}
