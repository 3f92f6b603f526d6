#include "inspect/canvas.h"

#include <math.h>

#include "drawing.h"
#include "job_queue.h"

#define ZOOM_STEP 1.25
#define MAX_ZOOM  128.0

// Lengths are in the screen's own pixels.
struct canvas {
    GtkWidget *widget, *drawing, *readout, *percent;
    job_queue *painter;
    renderer renderer; // Used only by the queue's thread.

    document *document;
    look look;
    int width, height;
    bool fitted;
    double zoom;                 // Pixels for each sample.
    double left, top;            // Where the image starts.
    double grip_x, grip_y;       // The pointer's offset from that, during a drag.
    double pointer_x, pointer_y; // NaN outside.

    GdkTexture *texture; // The last frame, which follows a pan or zoom until the next is there.
    region shown;
    unsigned resize_source;
};

typedef struct job {
    renderer *renderer;
    document *document;
    region region;
    look look;
    gn_image pixels;
    gn_error err;
} job;

static void render_frame(void *data, G_GNUC_UNUSED const gn_monitor *monitor)
{
    job *j = data;
    render(j->renderer, j->document, j->region, &j->look, &j->pixels, &j->err);
}

static void show_frame(void *user, void *data)
{
    canvas *self = user;
    job *j = data;
    if (j->document != self->document)
        return;
    g_clear_object(&self->texture);
    if (!(self->texture = texture_take(&j->pixels)))
        set_text(self->readout, "%s", j->err.message);
    self->shown = j->region;
    gtk_widget_queue_draw(self->drawing);
}

static void free_job(void *data)
{
    job *j = data;
    gn_image_free(&j->pixels);
    document_unref(j->document);
    g_free(j);
}

static void update_readout(const canvas *self)
{
    const gn_image *image = self->document ? self->document->layers : &(gn_image){0};
    const double x = (floor(self->pointer_x) + 0.5 - round(self->left)) / self->zoom;
    const double y = (floor(self->pointer_y) + 0.5 - round(self->top)) / self->zoom;
    g_autofree char *text = x >= 0 && x < image->width && y >= 0 && y < image->height
                                ? document_describe_pixel(self->document, (int)x, (int)y)
                                : NULL;
    set_text(self->readout, "%s", text ? text : "");
}

static double fitting_zoom(const canvas *self)
{
    const gn_image *image = self->document->layers;
    return fmin(fmin((double)self->width / image->width, (double)self->height / image->height),
                MAX_ZOOM);
}

// An image that fits is centred, and a larger one leaves no margin.
static double settle(double start, double length, int room)
{
    return length <= room ? (room - length) / 2 : CLAMP(start, room - length, 0);
}

static void update(canvas *self)
{
    if (!self->document || !self->width || !self->height)
        return;
    const gn_image *image = self->document->layers;
    self->zoom = self->fitted ? fitting_zoom(self) : self->zoom;
    const double width = image->width * self->zoom, height = image->height * self->zoom;
    self->left = settle(self->left, width, self->width);
    self->top = settle(self->top, height, self->height);
    job *j = g_new(job, 1);
    *j = (job){
        &self->renderer,
        document_ref(self->document),
        {fmax(-round(self->left), 0) / self->zoom, fmax(-round(self->top), 0) / self->zoom,
         1 / self->zoom, (int)CLAMP(round(width), 1, self->width),
         (int)CLAMP(round(height), 1, self->height)},
        self->look,
    };
    job_queue_submit(self->painter, j);
    set_text(self->percent, "%.0f%%", 100 * self->zoom);
    update_readout(self);
    gtk_widget_queue_draw(self->drawing);
}

static gboolean on_resized(void *data)
{
    canvas *self = data;
    self->resize_source = 0;
    update(self);
    return G_SOURCE_REMOVE;
}

static void paint(void *user, GtkSnapshot *snapshot, int width, int height)
{
    canvas *self = user;
    const int scale = gtk_widget_get_scale_factor(self->drawing);
    if (self->width != width * scale || self->height != height * scale) {
        self->width = width * scale;
        self->height = height * scale;
        if (!self->resize_source) // Labels must not change while the window is being drawn.
            self->resize_source = g_idle_add_full(G_PRIORITY_DEFAULT, on_resized, self, NULL);
    }
    if (!self->texture)
        return;
    const region *r = &self->shown;
    const double zoom = self->zoom / scale;
    gtk_snapshot_append_texture(snapshot, self->texture,
                                &GRAPHENE_RECT_INIT(round(self->left) / scale + r->left * zoom,
                                                    round(self->top) / scale + r->top * zoom,
                                                    r->width * r->step * zoom,
                                                    r->height * r->step * zoom));
}

// What is under the pointer, or else in the middle, stays there.
static void zoom_to(canvas *self, double zoom)
{
    if (!self->document || !self->zoom)
        return;
    const double x = isnan(self->pointer_x) ? self->width / 2.0 : self->pointer_x;
    const double y = isnan(self->pointer_y) ? self->height / 2.0 : self->pointer_y;
    zoom = CLAMP(zoom, fmin(fitting_zoom(self), 1), MAX_ZOOM);
    self->left = x + (self->left - x) * zoom / self->zoom;
    self->top = y + (self->top - y) * zoom / self->zoom;
    self->zoom = zoom;
    self->fitted = false;
    update(self);
}

static void fit(canvas *self)
{
    self->fitted = true;
    update(self);
}

static void zoom_to_samples(canvas *self)
{
    zoom_to(self, 1);
}

static gboolean on_scroll(canvas *self, G_GNUC_UNUSED double right, double down)
{
    zoom_to(self, self->zoom * pow(ZOOM_STEP, -CLAMP(down, -2, 2)));
    return true;
}

static void on_motion(canvas *self, double x, double y)
{
    self->pointer_x = x * gtk_widget_get_scale_factor(self->drawing);
    self->pointer_y = y * gtk_widget_get_scale_factor(self->drawing);
    update_readout(self);
}

static void on_leave(canvas *self)
{
    on_motion(self, NAN, NAN);
}

static void on_drag(void *user, double x, double y, bool first)
{
    canvas *self = user;
    const int scale = gtk_widget_get_scale_factor(self->drawing);
    if (first) {
        self->grip_x = x * scale - self->left;
        self->grip_y = y * scale - self->top;
    }
    self->left = x * scale - self->grip_x;
    self->top = y * scale - self->grip_y;
    update(self);
}

static GtkWidget *zoom_button(canvas *self, const char *label, const char *help, GCallback action)
{
    return explained(
        wired(styled(gtk_button_new_with_label(label), "flat"), "clicked", action, self), help);
}

canvas *canvas_create(void)
{
    static const job_type painting = {render_frame, show_frame, free_job, .shows_overtaken = true};
    canvas *self = g_new(canvas, 1);
    *self = (canvas){
        .drawing = styled(drawing_new(paint, self), "backdrop-grey"),
        .readout = widening(styled(line_new(""), "figures")),
        .percent = styled(styled(gtk_label_new(""), "figures"), "dim-label"),
        .painter = job_queue_create(&painting, self),
        .pointer_x = NAN,
        .pointer_y = NAN,
    };
    gtk_widget_set_vexpand(self->drawing, true);
    gtk_widget_set_cursor_from_name(self->drawing, "crosshair");
    drawing_follow_drags(self->drawing, on_drag, self);
    GtkEventController *wheel =
        gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_VERTICAL);
    GtkEventController *pointer = gtk_event_controller_motion_new();
    g_signal_connect_swapped(wheel, "scroll", G_CALLBACK(on_scroll), self);
    g_signal_connect_swapped(pointer, "motion", G_CALLBACK(on_motion), self);
    g_signal_connect_swapped(pointer, "leave", G_CALLBACK(on_leave), self);
    gtk_widget_add_controller(self->drawing, wheel);
    gtk_widget_add_controller(self->drawing, pointer);
    GtkWidget *bar =
        ROW(self->readout, self->percent, zoom_button(self, "Fit", "Show all (F)", G_CALLBACK(fit)),
            zoom_button(self, "1:1", "A pixel for each sample (Z)", G_CALLBACK(zoom_to_samples)));
    gtk_widget_set_margin_start(bar, 12);
    self->widget = BANDS(self->drawing, bar);
    return self;
}

void canvas_destroy(canvas *self)
{
    job_queue_destroy(self->painter);
    renderer_clear(&self->renderer);
    document_unref(self->document);
    g_clear_handle_id(&self->resize_source, g_source_remove);
    g_clear_object(&self->texture);
    g_free(self);
}

GtkWidget *canvas_widget(const canvas *self)
{
    return self->widget;
}

void canvas_show(canvas *self, document *doc, const look *how)
{
    const document *last = self->document;
    if (!doc || !last || doc->layers->width != last->layers->width ||
        doc->layers->height != last->layers->height) {
        self->fitted = true;
        g_clear_object(&self->texture);
    }
    document_ref(doc);
    document_unref(self->document);
    self->document = doc;
    self->look = *how;
    update(self);
}

bool canvas_press(canvas *self, unsigned key)
{
    switch (key) {
    case GDK_KEY_plus:
    case GDK_KEY_equal:
    case GDK_KEY_KP_Add: zoom_to(self, self->zoom * ZOOM_STEP); return true;
    case GDK_KEY_minus:
    case GDK_KEY_KP_Subtract: zoom_to(self, self->zoom / ZOOM_STEP); return true;
    case GDK_KEY_z: zoom_to_samples(self); return true;
    case GDK_KEY_f: fit(self); return true;
    default: return false;
    }
}
