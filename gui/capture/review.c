#include "capture/review.h"

#include <math.h>

#include "capture/scene_view.h"
#include "capture/timeline.h"
#include "drawing.h"
#include "job_queue.h"
#include "strip.h"

enum { MAX_FACES = 16, FACE_SIDE = 800, PANORAMA_SIDE = 1920, GAP = 4 };

struct review {
    GtkWidget *widget, *drawing, *caption, *button, *hint, *verdict;
    scene_view *scene;
    timeline timeline;
    strip *strip;
    job_queue *painter;
    void (*toggle)(void *user, const gn_overview_frame *frame);
    void *user;
    bool running;

    const gn_overview *overview;
    const result *result;
    const gn_overview_frame *frame;
    GdkTexture *pictures[MAX_FACES];
    const char *cameras[MAX_FACES];
    int picture_count;
    char *note; // In place of pictures.
};

// A frame without faces is shown as one, of its panorama.
typedef struct job {
    gn_overview_face faces[MAX_FACES];
    gn_image pictures[MAX_FACES];
    int count;
    bool failed;
    gn_error err;
} job;

static void draw_faces(void *data, const gn_monitor *monitor)
{
    job *j = data;
    for (int i = 0; i < j->count && !j->failed && !monitor->cancelled(monitor->user); i++)
        j->failed = !gn_overview_draw_face(
            &j->faces[i], j->faces[i].camera ? FACE_SIDE : PANORAMA_SIDE, &j->pictures[i], &j->err);
}

static void free_job(void *data)
{
    job *j = data;
    for (int i = 0; i < j->count; i++) {
        g_free(j->faces[i].image);
        g_free(j->faces[i].mask);
        gn_image_free(&j->pictures[i]);
    }
    g_free(j);
}

static void clear_pictures(review *self)
{
    while (self->picture_count)
        g_object_unref(self->pictures[--self->picture_count]);
    g_clear_pointer(&self->note, g_free);
}

static void show_faces(void *user, void *data)
{
    review *self = user;
    job *j = data;
    clear_pictures(self);
    if (j->failed)
        self->note = g_utf8_make_valid(j->err.message, -1);
    else if (!j->count)
        self->note = g_strdup(self->frame ? "Dropped, with its faces and masks"
                                          : "No frame passed the filters");
    for (; !j->failed && self->picture_count < j->count; self->picture_count++) {
        self->cameras[self->picture_count] = j->faces[self->picture_count].camera;
        self->pictures[self->picture_count] = texture_take(&j->pictures[self->picture_count]);
    }
    gtk_widget_queue_draw(self->drawing);
}

static void request_faces(review *self)
{
    const gn_overview_frame *frame = self->frame;
    job *j = g_new0(job, 1);
    for (; frame && j->count < (int)MIN(frame->face_count, MAX_FACES); j->count++) {
        const gn_overview_face *face = &frame->faces[j->count];
        j->faces[j->count] =
            (gn_overview_face){face->camera, g_strdup(face->image), g_strdup(face->mask)};
    }
    if (frame && !j->count && frame->image)
        j->faces[j->count++] = (gn_overview_face){.image = g_strdup(frame->image)};
    job_queue_submit(self->painter, j);
}

static void paint_badge(const review *self, GtkSnapshot *snapshot, float x, float y,
                        const char *text)
{
    const graphene_rect_t badge = GRAPHENE_RECT_INIT(x, y, 12 + 8.0f * (float)strlen(text), 20);
    gtk_snapshot_append_color(snapshot, &(GdkRGBA){0, 0, 0, 0.6f}, &badge);
    cairo_t *cr = gtk_snapshot_append_cairo(snapshot, &badge);
    set_ink(cr, 0xFFFFFF, 1);
    draw_text(cr, self->drawing, x + badge.size.width / 2, y + 3, 0.5, text);
    cairo_destroy(cr);
}

// The pictures go in whichever grid makes them largest.
static void paint_pictures(const review *self, GtkSnapshot *snapshot, int width, int height)
{
    const int count = self->picture_count;
    const double aspect = gdk_paintable_get_intrinsic_aspect_ratio(GDK_PAINTABLE(*self->pictures));
    int columns = 1, rows = count;
    double best = 0;
    for (int c = 1; c <= count; c++) {
        const int r = (count + c - 1) / c;
        const double fit =
            fmin(((double)(width - GAP) / c - GAP) / aspect, (double)(height - GAP) / r - GAP);
        if (fit > best)
            best = fit, columns = c, rows = r;
    }
    const int cell_width = (int)(best * aspect) + GAP, cell_height = (int)best + GAP;
    for (int i = 0; i < count; i++) {
        const int x = (width + GAP - columns * cell_width) / 2 + i % columns * cell_width;
        const int y = (height + GAP - rows * cell_height) / 2 + i / columns * cell_height;
        gtk_snapshot_append_texture(snapshot, self->pictures[i],
                                    &GRAPHENE_RECT_INIT(x, y, cell_width - GAP, cell_height - GAP));
        if (self->cameras[i])
            paint_badge(self, snapshot, (float)x, (float)y, self->cameras[i]);
    }
}

static void paint(void *user, GtkSnapshot *snapshot, int width, int height)
{
    const review *self = user;
    if (self->picture_count)
        paint_pictures(self, snapshot, width, height);
    if (!self->note)
        return;
    cairo_t *cr = gtk_snapshot_append_cairo(snapshot, &GRAPHENE_RECT_INIT(0, 0, width, height));
    set_ink(cr, 0xFFFFFF, 0.8);
    draw_text(cr, self->drawing, width / 2.0, height / 2.0 - 8, 0.5, self->note);
    cairo_destroy(cr);
}

static void update_button(const review *self)
{
    const gn_overview_frame *frame = self->frame;
    gtk_button_set_label(GTK_BUTTON(self->button),
                         frame && frame->dropped ? "Res_tore frame" : "_Drop frame");
    gtk_widget_set_sensitive(self->button, frame && frame->input && !self->running);
}

static void update_caption(const review *self)
{
    const gn_overview_frame *frame = self->frame;
    g_autoptr(GString) text = g_string_new(NULL);
    if (frame)
        g_string_printf(text, "%s  ·  %td of %zu", frame->stem, frame - self->overview->frames + 1,
                        self->overview->frame_count);
    if (frame && frame->score)
        g_string_append_printf(text, "  ·  sharpness %.1f", frame->score->sharpness);
    if (frame && frame->score && frame->score->rejection)
        g_string_append_printf(text, "  ·  %s", frame->score->rejection);
    if (result_has_lost(self->result, frame))
        g_string_append_printf(text, "  ·  lost: %s",
                               gn_loss_cause(result_pose(self->result, frame)->loss));
    if (frame && !frame->input)
        g_string_append(text, "  ·  added by you");
    set_text(self->caption, "%s", text->str);
}

static void show_frame(void *user, size_t index)
{
    review *self = user;
    const gn_overview *overview = self->overview;
    self->frame = overview && index < overview->frame_count ? &overview->frames[index] : NULL;
    const gn_overview_input *input = self->frame                         ? self->frame->input
                                     : overview && overview->input_count ? overview->inputs
                                                                         : NULL;
    timeline_show(&self->timeline, overview, self->result, input, self->frame);
    scene_view_select(self->scene, self->frame);
    update_caption(self);
    update_button(self);
    request_faces(self);
}

static void select_frame(void *self, size_t index)
{
    strip_select(((review *)self)->strip, index);
}

static bool make_thumbnail(G_GNUC_UNUSED void *user, const char *path, int max_side,
                           gn_image *thumbnail)
{
    return gn_image_read_small(path, max_side, thumbnail, NULL);
}

static void on_toggle(review *self)
{
    if (gtk_widget_get_sensitive(self->button))
        self->toggle(self->user, self->frame);
}

review *review_create(void (*toggle)(void *user, const gn_overview_frame *frame), void *user)
{
    static const job_type painting = {draw_faces, show_faces, free_job};
    review *self = g_new(review, 1);
    *self = (review){
        .drawing = styled(drawing_new(paint, self), "backdrop-grey"),
        .caption = widening(styled(line_new(""), "figures")),
        .button = wired(gtk_button_new_with_mnemonic(""), "clicked", G_CALLBACK(on_toggle), self),
        .strip = strip_create(&(strip_params){128, 64, make_thumbnail, show_frame, self}),
        .painter = job_queue_create(&painting, self),
        .verdict = styled(paragraph_new(""), "verdict"),
        .scene = scene_view_create(select_frame, self),
        .toggle = toggle,
        .user = user,
    };
    timeline_init(&self->timeline, select_frame, self);
    g_object_set(self->drawing, "vexpand", true, "height-request", 64, "width-request", 120, NULL);
    explained(self->button,
              "A dropped frame stays out of the project until it is restored (Delete)");
    GtkWidget *pictures =
        g_object_new(GTK_TYPE_PANED, "start-child", scene_view_widget(self->scene), "end-child",
                     self->drawing, "shrink-start-child", false, "shrink-end-child", false, NULL);
    GtkWidget *frames = BANDS(self->verdict, styled(ROW(self->caption, self->button), "bar"),
                              pictures, self->timeline.widget, strip_widget(self->strip));
    self->hint = paragraph_new("");
    self->widget = g_object_new(GTK_TYPE_STACK, "vhomogeneous", false, NULL);
    gtk_stack_add_named(GTK_STACK(self->widget), placeholder_new("No frames yet", self->hint),
                        "empty");
    gtk_stack_add_named(GTK_STACK(self->widget), frames, "frames");
    return self;
}

void review_destroy(review *self)
{
    job_queue_destroy(self->painter);
    strip_destroy(self->strip);
    scene_view_destroy(self->scene);
    clear_pictures(self);
    g_free(self);
}

GtkWidget *review_widget(const review *self)
{
    return self->widget;
}

static void show_verdict(const review *self)
{
    gtk_widget_set_visible(self->verdict, self->result != NULL);
    if (!self->result)
        return;
    const char *name = gn_scene_verdict_name(self->result->verdict);
    set_text(self->verdict, "%s", self->result->description);
    gtk_widget_set_css_classes(self->verdict, (const char *[]){"verdict", name, NULL});
}

void review_show(review *self, const gn_overview *overview, const result *solved)
{
    const size_t count = overview ? overview->frame_count : 0;
    g_auto(GStrv) labels = g_new0(char *, count + 1);
    g_autofree const char **paths = g_new0(const char *, count + 1);
    size_t selected = 0;
    for (size_t i = 0; i < count; i++) {
        const gn_overview_frame *frame = &overview->frames[i];
        labels[i] = g_strconcat(frame->stem, result_has_lost(solved, frame) ? " (lost)" : "", NULL);
        paths[i] = frame->image || !frame->face_count ? frame->image : frame->faces->image;
        if (self->frame && g_str_equal(frame->stem, self->frame->stem))
            selected = i;
    }
    self->overview = overview;
    self->result = solved;
    show_verdict(self);
    scene_view_show(self->scene, overview, solved);
    strip_fill(self->strip, (const char *const *)labels, paths, selected);
    if (!count)
        show_frame(self, 0);
    const bool any = count || gtk_widget_get_visible(self->timeline.widget);
    gtk_stack_set_visible_child_name(GTK_STACK(self->widget), any ? "frames" : "empty");
}

void review_set_running(review *self, bool running)
{
    self->running = running;
    set_text(self->hint, "%sThe frames, the camera's path and the points will show here.",
             running ? ""
                     : "Add 360° videos or panoramas and press Run, or choose a project folder.\n");
    update_button(self);
}

bool review_press(review *self, unsigned key)
{
    if (key == GDK_KEY_Delete)
        on_toggle(self);
    return key == GDK_KEY_Delete || strip_press(self->strip, key);
}
