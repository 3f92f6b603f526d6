#include "capture/scene_view.h"

#include <math.h>

#include "drawing.h"
#include "job_queue.h"

#define ZOOM_STEP         1.25
#define RADIANS_PER_PIXEL 0.008
#define FIRST_PITCH       0.9

enum { CLICK_SLACK = 4, PICK_RADIUS = 12, DOT_SPACING = 9, SCALE_BAR = 110, MARGIN = 12 };
enum { INK_PATH = 0x62A0EA, INK_GAP = 0xFF5147 };

typedef struct spot {
    double x, y;
} spot;

// A posed frame on the path.
typedef struct stop {
    const gn_pose *pose;
    size_t frame;
    bool starts_walk, follows_loss;
} stop;

struct scene_view {
    GtkWidget *widget, *drawing;
    job_queue *painter;
    void (*on_select)(void *user, size_t frame);
    void *user;

    const result *result;
    GArray *stops;
    double landmark[3]; // Where one of the cameras is.
    const gn_pose *selected;

    orbit view;
    bool fitted; // The view follows the widget's size until the user moves it.
    int width, height;
    double drag_x, drag_y; // How far the current drag has been applied.
    bool dragged;
    spot pointer; // From the middle.

    GdkTexture *texture;
    orbit shown; // The view that the texture was drawn with. The path uses it too.
};

// ---- The points, off the main thread

typedef struct job {
    cloud *cloud;
    orbit view;
    int selected;
    gn_image picture;
} job;

static void draw_points(void *data, G_GNUC_UNUSED const gn_monitor *monitor)
{
    job *j = data;
    cloud_draw(j->cloud, &j->view, j->selected, &j->picture, NULL);
}

static void show_points(void *user, void *data)
{
    scene_view *self = user;
    job *j = data;
    if (!self->result || j->cloud != self->result->cloud)
        return;
    g_clear_object(&self->texture);
    self->texture = texture_take(&j->picture);
    self->shown = j->view;
    gtk_widget_queue_draw(self->drawing);
}

static void free_job(void *data)
{
    job *j = data;
    gn_image_free(&j->picture);
    cloud_unref(j->cloud);
    g_free(j);
}

static void update(scene_view *self)
{
    if (!self->stops->len || !self->width || !self->height)
        return;
    if (self->fitted)
        cloud_fit(self->result->cloud, &self->view, self->width, self->height);
    job *j = g_new(job, 1);
    *j = (job){
        .cloud = cloud_ref(self->result->cloud),
        .view = self->view,
        .selected = self->selected ? (int)(self->selected - self->result->poses) : -1,
        .picture = {self->width, self->height},
    };
    job_queue_submit(self->painter, j);
}

// ---- The path

// Cairo's coordinates overflow at 2^23.
static spot spot_of(const scene_view *self, const double position[3])
{
    double shown[3];
    orbit_project(&self->shown, position, shown);
    return (spot){CLAMP(shown[0], -1e6, 1e6) + self->width / 2.0,
                  CLAMP(shown[1], -1e6, 1e6) + self->height / 2.0};
}

static const stop *stop_at(const scene_view *self, unsigned index)
{
    return &g_array_index(self->stops, stop, index);
}

// The parts that have all their frames, or else those that bridge lost ones.
static void trace_path(const scene_view *self, cairo_t *cr, bool gaps)
{
    spot last = {0};
    for (unsigned i = 0; i < self->stops->len; i++) {
        const stop *s = stop_at(self, i);
        const spot here = spot_of(self, s->pose->position);
        if (s->starts_walk || s->follows_loss != gaps)
            cairo_move_to(cr, here.x, here.y);
        else if (gaps || hypot(here.x - last.x, here.y - last.y) >= 1)
            cairo_line_to(cr, here.x, here.y);
        else
            continue;
        last = here;
    }
}

static void draw_path(const scene_view *self, cairo_t *cr)
{
    cairo_set_line_width(cr, 2);
    trace_path(self, cr, false);
    set_ink(cr, INK_PATH, 1);
    cairo_stroke(cr);
    spot last = {-INFINITY};
    for (unsigned i = 0; i < self->stops->len; i++) {
        const spot here = spot_of(self, stop_at(self, i)->pose->position);
        if (hypot(here.x - last.x, here.y - last.y) >= DOT_SPACING) {
            cairo_new_sub_path(cr);
            cairo_arc(cr, here.x, here.y, 3, 0, 2 * M_PI);
            last = here;
        }
    }
    cairo_fill(cr);
    trace_path(self, cr, true);
    set_ink(cr, INK_GAP, 1);
    cairo_stroke(cr);
}

// A ring, and a line towards the middle of its panorama.
static void draw_selected(const scene_view *self, cairo_t *cr)
{
    const gn_pose *pose = self->selected;
    double ahead[3];
    for (int k = 0; k < 3; k++)
        ahead[k] = pose->position[k] + pose->rotation[2][k] * 22 / self->shown.zoom;
    const spot here = spot_of(self, pose->position), tip = spot_of(self, ahead);
    set_ink(cr, 0xFFFFFF, 1);
    cairo_arc(cr, here.x, here.y, 6, 0, 2 * M_PI);
    cairo_move_to(cr, here.x, here.y);
    cairo_line_to(cr, tip.x, tip.y);
    cairo_stroke(cr);
}

static void draw_scale(const scene_view *self, cairo_t *cr)
{
    const double y = self->height - MARGIN, most = SCALE_BAR / self->shown.zoom;
    set_ink(cr, 0xFFFFFF, 0.7);
    if (!self->result->in_metres) {
        draw_text(cr, self->drawing, MARGIN, y - 12, 0, "Not to scale");
        return;
    }
    const double unit = pow(10, floor(log10(most)));
    const double metres = unit * (most >= 5 * unit ? 5 : most >= 2 * unit ? 2 : 1);
    g_autofree char *label = g_strdup_printf("%g m", metres);
    cairo_rectangle(cr, MARGIN, y, metres * self->shown.zoom, 2);
    cairo_fill(cr);
    draw_text(cr, self->drawing, MARGIN, y - 16, 0, label);
}

static void paint(void *user, GtkSnapshot *snapshot, int width, int height)
{
    scene_view *self = user;
    if (self->width != width || self->height != height) {
        self->width = width;
        self->height = height;
        update(self);
    }
    if (!self->texture)
        return;
    const int across = gdk_texture_get_width(self->texture);
    const int down = gdk_texture_get_height(self->texture);
    const int left = (width - across) / 2, top = (height - down) / 2;
    gtk_snapshot_append_texture(snapshot, self->texture,
                                &GRAPHENE_RECT_INIT(left, top, across, down));
    cairo_t *cr = gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, width, height));
    draw_path(self, cr);
    if (self->selected)
        draw_selected(self, cr);
    draw_scale(self, cr);
    cairo_destroy(cr);
}

// ---- Input

static void select_nearest(const scene_view *self, spot click)
{
    const stop *nearest = NULL;
    double least = PICK_RADIUS;
    for (unsigned i = 0; i < self->stops->len; i++) {
        const spot here = spot_of(self, stop_at(self, i)->pose->position);
        if (hypot(here.x - click.x, here.y - click.y) < least) {
            least = hypot(here.x - click.x, here.y - click.y);
            nearest = stop_at(self, i);
        }
    }
    if (nearest)
        self->on_select(self->user, nearest->frame);
}

static void on_drag_begin(scene_view *self)
{
    gtk_root_set_focus(gtk_widget_get_root(self->drawing), NULL);
    self->drag_x = self->drag_y = 0;
    self->dragged = false;
}

static void on_drag(scene_view *self, double x, double y, GtkGestureSingle *gesture)
{
    if (!self->dragged && hypot(x, y) < CLICK_SLACK)
        return;
    const double right = x - self->drag_x, down = y - self->drag_y;
    const GdkModifierType keys =
        gtk_event_controller_get_current_event_state(GTK_EVENT_CONTROLLER(gesture));
    if (gtk_gesture_single_get_current_button(gesture) > GDK_BUTTON_PRIMARY ||
        keys & GDK_SHIFT_MASK) {
        orbit_pan(&self->view, right, down);
    } else {
        self->view.yaw += right * RADIANS_PER_PIXEL;
        self->view.pitch = CLAMP(self->view.pitch + down * RADIANS_PER_PIXEL, -M_PI_2, M_PI_2);
    }
    self->drag_x = x;
    self->drag_y = y;
    self->dragged = true;
    self->fitted = false;
    update(self);
}

static void on_drag_end(scene_view *self, G_GNUC_UNUSED double right, G_GNUC_UNUSED double down,
                        GtkGestureDrag *gesture)
{
    spot start;
    if (!self->dragged && gtk_gesture_drag_get_start_point(gesture, &start.x, &start.y))
        select_nearest(self, start);
}

static void on_motion(scene_view *self, double x, double y)
{
    self->pointer = (spot){x - self->width / 2.0, y - self->height / 2.0};
}

// What is under the pointer stays there.
static gboolean on_scroll(scene_view *self, G_GNUC_UNUSED double right, double down)
{
    if (!self->texture)
        return false;
    orbit whole = self->view;
    cloud_fit(self->result->cloud, &whole, self->width, self->height);
    const double zoom = self->view.zoom * pow(ZOOM_STEP, -CLAMP(down, -2, 2));
    orbit_pan(&self->view, -self->pointer.x, -self->pointer.y);
    self->view.zoom = CLAMP(zoom, whole.zoom / 10, whole.zoom * 1000);
    orbit_pan(&self->view, self->pointer.x, self->pointer.y);
    self->fitted = false;
    update(self);
    return true;
}

static void fit(scene_view *self)
{
    self->fitted = true;
    update(self);
}

static void look_from_above(scene_view *self)
{
    self->view.pitch = M_PI_2;
    fit(self);
}

static void look_from_the_side(scene_view *self)
{
    self->view.pitch = 0;
    fit(self);
}

static void add_controllers(scene_view *self)
{
    GtkGesture *drag = gtk_gesture_drag_new();
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(drag), 0);
    g_signal_connect_swapped(drag, "drag-begin", G_CALLBACK(on_drag_begin), self);
    g_signal_connect_swapped(drag, "drag-update", G_CALLBACK(on_drag), self);
    g_signal_connect_swapped(drag, "drag-end", G_CALLBACK(on_drag_end), self);
    gtk_widget_add_controller(self->drawing, GTK_EVENT_CONTROLLER(drag));
    GtkEventController *motion = gtk_event_controller_motion_new();
    g_signal_connect_swapped(motion, "motion", G_CALLBACK(on_motion), self);
    gtk_widget_add_controller(self->drawing, motion);
    GtkEventController *scroll =
        gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_VERTICAL);
    g_signal_connect_swapped(scroll, "scroll", G_CALLBACK(on_scroll), self);
    gtk_widget_add_controller(self->drawing, scroll);
}

// ---- The widget

static GtkWidget *button_new(scene_view *self, const char *label, void (*action)(scene_view *self))
{
    GtkWidget *button =
        g_object_new(GTK_TYPE_BUTTON, "label", label, "focus-on-click", false, NULL);
    return wired(styled(button, "osd"), "clicked", G_CALLBACK(action), self);
}

scene_view *scene_view_create(void (*on_select)(void *user, size_t frame), void *user)
{
    static const job_type painting = {draw_points, show_points, free_job, .shows_overtaken = true};
    scene_view *self = g_new(scene_view, 1);
    *self = (scene_view){
        .drawing = styled(drawing_new(paint, self), "backdrop-grey"),
        .painter = job_queue_create(&painting, self),
        .on_select = on_select,
        .user = user,
        .stops = g_array_new(false, false, sizeof(stop)),
        .landmark = {NAN},
    };
    add_controllers(self);
    GtkWidget *buttons =
        LINKED(button_new(self, "Top", look_from_above),
               button_new(self, "Side", look_from_the_side), button_new(self, "Fit", fit));
    g_object_set(buttons, "halign", GTK_ALIGN_END, "valign", GTK_ALIGN_START, NULL);
    explained(styled(buttons, "view-buttons"),
              "Drag to turn the scene, with the right button to move it. The wheel zooms");
    self->widget = g_object_new(GTK_TYPE_OVERLAY, "child", self->drawing, "visible", false,
                                "width-request", 200, NULL);
    gtk_overlay_add_overlay(GTK_OVERLAY(self->widget), buttons);
    return self;
}

void scene_view_destroy(scene_view *self)
{
    job_queue_destroy(self->painter);
    g_clear_object(&self->texture);
    g_array_unref(self->stops);
    g_free(self);
}

GtkWidget *scene_view_widget(const scene_view *self)
{
    return self->widget;
}

static void list_stops(scene_view *self, const gn_overview *overview)
{
    const result *solved = self->result;
    g_array_set_size(self->stops, 0);
    if (!overview || !solved)
        return;
    g_autofree size_t *numbers = g_new0(size_t, solved->pose_count); // Of frames, from 1.
    for (size_t i = 0; i < overview->frame_count; i++) {
        const gn_pose *pose = result_pose(solved, &overview->frames[i]);
        if (pose)
            numbers[pose - solved->poses] = i + 1;
    }
    for (size_t i = 0, last = 0; i < solved->pose_count; i++) {
        if (!numbers[i] || solved->poses[i].loss != GN_POSED)
            continue;
        const bool starts_walk = !self->stops->len || solved->walks[last] != solved->walks[i];
        const stop s = {&solved->poses[i], numbers[i] - 1, starts_walk, i > last + 1};
        g_array_append_val(self->stops, s);
        last = i;
    }
}

// Whether a camera is still at the landmark, so that the scene has the same axes.
static bool renew_landmark(scene_view *self)
{
    bool same = false;
    for (unsigned i = 0; i < self->stops->len; i++) {
        const double *position = stop_at(self, i)->pose->position;
        same |= position[0] == self->landmark[0] && position[2] == self->landmark[2];
    }
    if (self->stops->len)
        memcpy(self->landmark, stop_at(self, self->stops->len / 2)->pose->position,
               sizeof self->landmark);
    return same;
}

void scene_view_show(scene_view *self, const gn_overview *overview, const result *solved)
{
    self->result = solved;
    self->selected = NULL;
    list_stops(self, overview);
    gtk_widget_set_visible(self->widget, self->stops->len > 0);
    if (!renew_landmark(self)) {
        g_clear_object(&self->texture);
        self->view = (orbit){self->stops->len ? cloud_broadside(solved->cloud) : 0, FIRST_PITCH};
        self->fitted = true;
    }
    update(self);
}

void scene_view_select(scene_view *self, const gn_overview_frame *frame)
{
    const gn_pose *pose = result_pose(self->result, frame);
    self->selected = pose && pose->loss == GN_POSED ? pose : NULL;
    update(self);
}
