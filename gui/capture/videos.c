#include "capture/videos.h"

void videos_init(videos *self, paths_handler *on_chosen, void (*changed)(void *user), void *user)
{
    *self = (videos){
        .list = g_object_new(GTK_TYPE_LIST_BOX, "selection-mode", GTK_SELECTION_NONE, NULL),
        .paths = g_ptr_array_new_with_free_func(g_free),
        .changed = changed,
        .user = user,
    };
    GtkWidget *hint = styled(styled(gtk_label_new("Drop videos here"), "dim-label"), "padded");
    gtk_list_box_set_placeholder(GTK_LIST_BOX(self->list), hint);
    GtkWidget *add =
        chooser_new(gtk_button_new_with_mnemonic("_Add…"), "Add videos", false, on_chosen, user);
    self->widget = COLUMN(ROW(widening(styled(line_new("Videos"), "heading")), add),
                          styled(self->list, "frame"));
}

void videos_clear(videos *self)
{
    g_ptr_array_unref(self->paths);
}

static void remove_at(videos *self, int index)
{
    GtkListBox *list = GTK_LIST_BOX(self->list);
    gtk_list_box_remove(list, GTK_WIDGET(gtk_list_box_get_row_at_index(list, index)));
    g_ptr_array_remove_index(self->paths, index);
    self->changed(self->user);
}

static void on_remove(videos *self, GtkWidget *button)
{
    remove_at(self, gtk_list_box_row_get_index(
                        GTK_LIST_BOX_ROW(gtk_widget_get_ancestor(button, GTK_TYPE_LIST_BOX_ROW))));
}

void videos_add(videos *self, const char *path)
{
    if (g_ptr_array_find_with_equal_func(self->paths, path, g_str_equal, NULL))
        return;
    g_autofree char *name = g_filename_display_basename(path);
    g_autofree char *place = g_filename_display_name(path);
    GtkWidget *label = widening(explained(line_new(name), place));
    GtkWidget *button = styled(gtk_button_new_from_icon_name("window-close-symbolic"), "flat");
    explained(button, "Take off this list. What the project has made of it stays");
    gtk_widget_set_margin_start(label, SPACING);
    gtk_list_box_append(GTK_LIST_BOX(self->list),
                        ROW(label, wired(button, "clicked", G_CALLBACK(on_remove), self)));
    g_ptr_array_add(self->paths, g_strdup(path));
    self->changed(self->user);
}

void videos_remove_all(videos *self)
{
    while (self->paths->len)
        remove_at(self, 0);
}
