#include "capture/inputs.h"

enum { MAX_LIST_HEIGHT = 150, MIN_PANORAMA_WIDTH = 256 };

static bool contains(GPtrArray *paths, const char *path)
{
    return g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL);
}

static void fill(inputs *self);

static void on_remove(inputs *self, GObject *button)
{
    g_ptr_array_remove(self->given, g_object_get_data(button, "path"));
    fill(self);
    self->changed(self->user);
}

static GtkWidget *remove_button_new(inputs *self, char *path)
{
    GtkWidget *button = styled(gtk_button_new_from_icon_name("window-close-symbolic"), "flat");
    g_object_set_data(G_OBJECT(button), "path", path);
    explained(button, "Leave out of the next run. What the project has made of it stays");
    return wired(button, "clicked", G_CALLBACK(on_remove), self);
}

static void add_row(inputs *self, char *path, bool given)
{
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *place = g_filename_display_name(path);
    g_autofree char *text =
        g_strconcat(name, g_file_test(path, G_FILE_TEST_IS_DIR) ? "/" : "", NULL);
    GtkWidget *label = widening(explained(line_new(text), place));
    const char *state = g_file_test(path, G_FILE_TEST_EXISTS) ? "in the project" : "not found";
    GtkWidget *end =
        given ? remove_button_new(self, path) : styled(gtk_label_new(state), "dim-label");
    set_style(label, "chosen", given);
    gtk_widget_set_margin_start(label, SPACING);
    gtk_widget_set_margin_end(end, given ? 0 : SPACING);
    gtk_widget_set_size_request(label, -1, 34);
    gtk_list_box_append(GTK_LIST_BOX(self->list), ROW(label, end));
}

static void fill(inputs *self)
{
    GtkListBox *list = GTK_LIST_BOX(self->list);
    for (GtkListBoxRow *row; (row = gtk_list_box_get_row_at_index(list, 0));)
        gtk_list_box_remove(list, GTK_WIDGET(row));
    for (unsigned i = 0; i < self->given->len; i++)
        add_row(self, self->given->pdata[i], true);
    for (unsigned i = 0; i < self->recorded->len; i++)
        if (!contains(self->given, self->recorded->pdata[i]))
            add_row(self, self->recorded->pdata[i], false);
}

void inputs_init(inputs *self, paths_handler *on_chosen, void (*changed)(void *user), void *user)
{
    *self = (inputs){
        .list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL),
        .given = g_ptr_array_new_with_free_func(g_free),
        .recorded = g_ptr_array_new_with_free_func(g_free),
        .changed = changed,
        .user = user,
    };
    GtkWidget *hint = gtk_label_new("Drop videos or a folder here");
    gtk_list_box_set_placeholder(GTK_LIST_BOX(self->list),
                                 styled(styled(hint, "dim-label"), "padded"));
    GtkWidget *videos = chooser_new(gtk_button_new_with_mnemonic("_" ADD_VIDEOS_LABEL "…"),
                                    "Choose 360° videos", false, on_chosen, user);
    GtkWidget *folder = chooser_new(gtk_button_new_with_label(ADD_FOLDER_LABEL "…"),
                                    "Choose a folder of panoramas", true, on_chosen, user);
    GtkWidget *frame =
        g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", self->list, "has-frame", true,
                     "hscrollbar-policy", GTK_POLICY_NEVER, "propagate-natural-height", true,
                     "max-content-height", MAX_LIST_HEIGHT, NULL);
    self->widget = COLUMN(ROW(widening(videos), widening(folder)), frame);
}

void inputs_clear(inputs *self)
{
    g_ptr_array_unref(self->given);
    g_ptr_array_unref(self->recorded);
}

void inputs_give(inputs *self, const char *path)
{
    if (contains(self->given, path))
        return;
    g_ptr_array_add(self->given, g_strdup(path));
    fill(self);
    self->changed(self->user);
}

void inputs_give_none(inputs *self)
{
    g_ptr_array_set_size(self->given, 0);
    fill(self);
    self->changed(self->user);
}

void inputs_set_project(inputs *self, const gn_overview *overview)
{
    g_ptr_array_set_size(self->recorded, 0);
    for (size_t i = 0; overview && i < overview->input_count; i++)
        g_ptr_array_add(self->recorded, g_canonicalize_filename(overview->inputs[i].path, NULL));
    fill(self);
}

// ---- Telling folders apart

static bool is_picture(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    return gn_image_format_of(path) || g_str_has_suffix(lower, ".insp");
}

static bool has_entry(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

// NULL if there are none, or if the folder is a project.
static char **pictures_in(const char *folder)
{
    if (has_entry(folder, "gnomon.json") || has_entry(folder, "01_frames"))
        return NULL;
    g_auto(GStrv) files = gn_files_find((const char *[]){folder, NULL}, is_picture);
    return g_str_equal(files[0], folder) ? NULL : g_steal_pointer(&files);
}

bool holds_pictures(const char *folder)
{
    g_auto(GStrv) files = pictures_in(folder);
    return files;
}

static bool is_panorama(const char *path)
{
    gn_image shape;
    return gn_image_read(path, &(gn_image_read_params){.header_only = true}, &shape, NULL) &&
           shape.width == 2 * shape.height && shape.width >= MIN_PANORAMA_WIDTH &&
           shape.channels >= 3 && shape.type == GN_U8;
}

bool holds_panoramas(const char *folder)
{
    g_auto(GStrv) files = pictures_in(folder);
    return files && files[1] && is_panorama(files[0]) &&
           is_panorama(files[g_strv_length(files) - 1]);
}
