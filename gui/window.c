// The window around the two pages: its title, its keys, what is dropped on it, and its settings.
#include <glib-unix.h>
#include <signal.h>

#include "capture/inputs.h"
#include "capture/page.h"
#include "gui.h"
#include "inspect/document.h"
#include "inspect/page.h"

static const char style[] =
    ".padded { padding: 12px; }"
    ".bar { padding: 6px 12px; }"
    ".blank { background: alpha(currentColor, 0.08); }"
    ".group { margin-top: 10px; }"
    ".loading { margin: 10px; min-width: 24px; min-height: 24px; color: #9a9996; }"
    ".chosen { font-weight: bold; }"
    ".figures { font-feature-settings: 'tnum'; }"
    ".backdrop-grey { background: #202226; }"
    ".strip > row { padding: 4px; margin: 4px 2px; border-radius: 4px; }"
    ".failure, .note { padding: 8px 12px; border-radius: 6px; }"
    ".failure { background: #c01c28; color: white; }"
    ".note { background: #f9f06b; color: black; }"
    ".verdict { padding: 6px 12px; }"
    ".verdict.good { background: #1b7a4b; color: white; }"
    ".verdict.partial { background: #f8b245; color: black; }"
    ".verdict.failed { background: #a51d2d; color: white; }"
    ".view-buttons { margin: 6px; }"
    ".view-buttons button { min-height: 22px; padding: 0 8px; }"
    ".stars button { padding: 2px 0; min-width: 24px; font-size: larger; }"
    ".presets button { padding-left: 2px; padding-right: 2px; }"
    ".form entry, .form dropdown > button { min-height: 28px; padding-top: 0; padding-bottom: 0; }"
    ".log { font-size: smaller; }";

typedef struct window {
    GtkWidget *widget, *pages, *subject;
    page_host host;
    char *settings_path;
    capture_page *capture;
    inspect_page *inspect;
    bool closing;
} window;

static bool is_inspecting(const window *self)
{
    return g_strcmp0(gtk_stack_get_visible_child_name(GTK_STACK(self->pages)), "inspect") == 0;
}

static void show_page(window *self, bool inspect)
{
    gtk_stack_set_visible_child_name(GTK_STACK(self->pages), inspect ? "inspect" : "capture");
}

static void update_title(void *user)
{
    const window *self = user;
    if (self->closing || !self->inspect)
        return;
    const char *path = is_inspecting(self) ? inspect_page_subject(self->inspect)
                                           : capture_page_subject(self->capture);
    g_autofree char *name = path ? g_filename_display_basename(path) : g_strdup("");
    g_autofree char *title = g_strconcat(name, path ? " — " : "", "Gnomon", NULL);
    gtk_window_set_title(GTK_WINDOW(self->widget), title);
    set_text(self->subject, "%s", path ? name : "Gnomon");
}

static void save_settings(void *user)
{
    const window *self = user;
    g_autofree char *folder = g_path_get_dirname(self->settings_path);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(folder, 0700);
    if (!g_key_file_save_to_file(self->host.settings, self->settings_path, &error))
        g_printerr("warning: cannot keep your choices: %s\n", error->message);
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_for_inspecting(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return document_is_named(path);
    g_auto(GStrv) files = document_find((const char *[]){path, NULL});
    return !holds(path, "gnomon.json") && !g_str_equal(files[0], path) && !holds_panoramas(path);
}

static void open_argument(window *self, const char *argument)
{
    g_autofree char *path = g_canonicalize_filename(argument, NULL);
    const char *const paths[] = {path, NULL};
    show_page(self, is_for_inspecting(path));
    if (is_inspecting(self)) {
        inspect_page_open(self->inspect, paths);
    } else {
        capture_page_start_afresh(self->capture);
        capture_page_add(self->capture, paths);
    }
}

static gboolean on_drop(window *self, const GValue *value)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (const GSList *file = g_value_get_boxed(value); file; file = file->next)
        if (g_file_peek_path(file->data))
            g_ptr_array_add(list, (char *)g_file_peek_path(file->data));
    g_ptr_array_add(list, NULL);
    const char *const *paths = (const char *const *)list->pdata;
    if (!*paths)
        return false;
    show_page(self, is_inspecting(self) || document_is_named(*paths));
    if (is_inspecting(self))
        inspect_page_open(self->inspect, paths);
    else
        capture_page_add(self->capture, paths);
    return true;
}

// Plain keys go to the page, unless they are for a field, a slider or an open menu.
static gboolean on_key(window *self, unsigned key, G_GNUC_UNUSED unsigned code,
                       GdkModifierType modifiers)
{
    GtkWidget *focus = gtk_window_get_focus(GTK_WINDOW(self->widget));
    key = gdk_keyval_to_lower(key);
    if (modifiers & GDK_CONTROL_MASK && (key == GDK_KEY_q || key == GDK_KEY_w)) {
        gtk_window_close(GTK_WINDOW(self->widget));
        return true;
    }
    if (modifiers & GDK_ALT_MASK && (key == GDK_KEY_1 || key == GDK_KEY_2)) {
        show_page(self, key == GDK_KEY_2);
        return true;
    }
    if (modifiers & (GDK_CONTROL_MASK | GDK_ALT_MASK) ||
        (focus && (GTK_IS_TEXT(focus) || GTK_IS_RANGE(focus) ||
                   GTK_IS_POPOVER(gtk_widget_get_native(focus)))))
        return false;
    return is_inspecting(self) ? inspect_page_press(self->inspect, key)
                               : capture_page_press(self->capture, key);
}

static void on_page_switched(window *self)
{
    update_title(self);
    if (!self->closing)
        gtk_window_set_focus(GTK_WINDOW(self->widget), NULL);
}

// The window goes at once, and the program as soon as its child has.
static gboolean on_close(void *user)
{
    window *self = user;
    int width, height;
    gtk_window_get_default_size(GTK_WINDOW(self->widget), &width, &height);
    g_key_file_set_integer(self->host.settings, "window", "width", width);
    g_key_file_set_integer(self->host.settings, "window", "height", height);
    g_key_file_set_boolean(self->host.settings, "window", "inspect", is_inspecting(self));
    self->closing = true;
    gtk_widget_set_visible(self->widget, false);
    capture_page_cancel(self->capture);
    return true;
}

static int saved_size(const window *self, const char *name, int fallback)
{
    const int size = g_key_file_get_integer(self->host.settings, "window", name, NULL);
    return size > 0 ? MIN(size, 8192) : fallback;
}

static void add_controllers(window *self)
{
    GtkDropTarget *target = gtk_drop_target_new(GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);
    g_signal_connect_swapped(target, "drop", G_CALLBACK(on_drop), self);
    gtk_event_controller_set_propagation_phase(GTK_EVENT_CONTROLLER(target), GTK_PHASE_CAPTURE);
    gtk_widget_add_controller(self->pages, GTK_EVENT_CONTROLLER(target));
    GtkEventController *keys = gtk_event_controller_key_new();
    gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), self);
    gtk_widget_add_controller(self->widget, keys);
    wired(self->widget, "close-request", G_CALLBACK(on_close), self);
    wired(self->pages, "notify::visible-child", G_CALLBACK(on_page_switched), self);
}

static void build(window *self)
{
    g_autoptr(GtkCssProvider) css = gtk_css_provider_new();
    gtk_css_provider_load_from_data(css, style, -1);
    gtk_style_context_add_provider_for_display(gdk_display_get_default(), GTK_STYLE_PROVIDER(css),
                                               GTK_STYLE_PROVIDER_PRIORITY_APPLICATION);
    self->capture = capture_page_create(&self->host);
    self->inspect = inspect_page_create(&self->host);
    self->pages = gtk_stack_new();
    gtk_stack_add_titled(GTK_STACK(self->pages), capture_page_widget(self->capture), "capture",
                         "Capture");
    gtk_stack_add_titled(GTK_STACK(self->pages), inspect_page_widget(self->inspect), "inspect",
                         "Inspect");
    GtkWidget *header =
        g_object_new(GTK_TYPE_HEADER_BAR, "title-widget",
                     g_object_new(GTK_TYPE_STACK_SWITCHER, "stack", self->pages, NULL), NULL);
    self->subject = styled(line_new(""), "title");
    gtk_header_bar_pack_start(GTK_HEADER_BAR(header), self->subject);
    self->widget = g_object_new(GTK_TYPE_WINDOW, "child", self->pages, "titlebar", header,
                                "icon-name", "gnomon", NULL);
    gtk_window_set_default_size(GTK_WINDOW(self->widget), saved_size(self, "width", 1200),
                                saved_size(self, "height", 760));
    show_page(self, g_key_file_get_boolean(self->host.settings, "window", "inspect", NULL));
    add_controllers(self);
}

bool gui_run(const char *command, const char *path)
{
    g_set_prgname("gnomon");
    if (!gtk_init_check())
        return false;
    g_autoptr(GKeyFile) settings = g_key_file_new();
    g_autofree char *settings_path =
        g_build_filename(g_get_user_config_dir(), "gnomon", "window.ini", NULL);
    g_key_file_load_from_file(settings, settings_path, G_KEY_FILE_NONE, NULL); // Or the defaults.
    window self = {.host = {settings, update_title, save_settings, &self, command},
                   .settings_path = settings_path};
    build(&self);
    if (path)
        open_argument(&self, path);
    g_unix_signal_add(SIGHUP, on_close, &self);
    g_unix_signal_add(SIGINT, on_close, &self);
    g_unix_signal_add(SIGTERM, on_close, &self);
    gtk_window_present(GTK_WINDOW(self.widget));
    on_page_switched(&self);

    while (!self.closing || capture_page_is_running(self.capture))
        g_main_context_iteration(NULL, true);
    capture_page_note_choices(self.capture);
    save_settings(&self);
    gtk_window_destroy(GTK_WINDOW(self.widget));
    capture_page_destroy(self.capture);
    inspect_page_destroy(self.inspect);
    return true;
}
