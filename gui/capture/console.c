#include "capture/console.h"

enum { MAX_LOG_LINES = 5000, LOG_HEIGHT = 84 };

static void copy_command(console *self)
{
    gdk_clipboard_set_text(gtk_widget_get_clipboard(self->widget),
                           gtk_editable_get_text(GTK_EDITABLE(self->command)));
}

static GtkWidget *banner_new(const char *css_class)
{
    GtkWidget *banner = styled(paragraph_new(""), css_class);
    g_object_set(banner, "visible", false, "selectable", true, NULL);
    return banner;
}

void console_init(console *self)
{
    self->command = styled(g_object_new(GTK_TYPE_ENTRY, "editable", false, NULL), "monospace");
    self->bar = g_object_new(GTK_TYPE_PROGRESS_BAR, "valign", GTK_ALIGN_CENTER, NULL);
    self->status = styled(line_new("Ready"), "figures");
    self->failure = banner_new("failure");
    self->note = banner_new("note");
    self->log = g_object_new(GTK_TYPE_TEXT_VIEW, "editable", false, "cursor-visible", false,
                             "monospace", true, "left-margin", 6, "top-margin", 4, NULL);
    gtk_text_buffer_set_enable_undo(gtk_text_view_get_buffer(GTK_TEXT_VIEW(self->log)), false);

    GtkWidget *copy =
        wired(gtk_button_new_with_mnemonic("Cop_y"), "clicked", G_CALLBACK(copy_command), self);
    GtkWidget *log = g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", styled(self->log, "log"),
                                  "has-frame", true, "min-content-height", LOG_HEIGHT, NULL);
    self->log_switch = styled(gtk_toggle_button_new_with_mnemonic("_Log"), "flat");
    g_object_bind_property(self->log_switch, "active", log, "visible", G_BINDING_SYNC_CREATE);
    GtkWidget *progress = widening(BOX(VERTICAL, 4, self->status, self->bar));
    self->widget =
        COLUMN(self->failure, self->note, ROW(progress, self->log_switch), log,
               LINKED(widening(explained(self->command, "What Run does, as a command")), copy));
    styled(styled(self->widget, "padded"), "form");
}

void console_set_command(console *self, const char *line)
{
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    gtk_editable_set_text(GTK_EDITABLE(self->command), valid);
}

void console_log(console *self, const char *line)
{
    GtkTextBuffer *text = gtk_text_view_get_buffer(GTK_TEXT_VIEW(self->log));
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    GtkTextIter start, end;
    if (gtk_text_buffer_get_line_count(text) > MAX_LOG_LINES) {
        gtk_text_buffer_get_start_iter(text, &start);
        gtk_text_buffer_get_iter_at_line(text, &end, 1);
        gtk_text_buffer_delete(text, &start, &end);
    }
    gtk_text_buffer_get_end_iter(text, &end);
    if (gtk_text_buffer_get_char_count(text))
        gtk_text_buffer_insert(text, &end, "\n", 1);
    else
        gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(self->log_switch), true);
    gtk_text_buffer_insert(text, &end, valid, -1);
    gtk_text_iter_set_line_offset(&end, 0);
    gtk_text_buffer_place_cursor(text, &end);
    gtk_text_view_scroll_to_mark(GTK_TEXT_VIEW(self->log), gtk_text_buffer_get_insert(text), 0,
                                 true, 1, 1);
}

void console_fold_log(console *self)
{
    gtk_toggle_button_set_active(GTK_TOGGLE_BUTTON(self->log_switch), false);
}

void console_set_progress(console *self, const char *text, double fraction)
{
    set_text(self->status, "%s", text);
    if (fraction < 0)
        gtk_progress_bar_pulse(GTK_PROGRESS_BAR(self->bar));
    else
        gtk_progress_bar_set_fraction(GTK_PROGRESS_BAR(self->bar), fraction);
}

static void set_banner(GtkWidget *banner, const char *message)
{
    set_text(banner, "%s", message ? message : "");
    gtk_widget_set_visible(banner, message != NULL);
}

void console_set_failure(console *self, const char *message)
{
    set_banner(self->failure, message);
    set_banner(self->note, NULL);
    self->note_count = 0;
}

void console_note(console *self, const char *message)
{
    if (!self->note_count++)
        g_strlcpy(self->first_note, message, sizeof self->first_note);
    g_autofree char *counted =
        g_strdup_printf("%s (The log has %d more.)", self->first_note, self->note_count - 1);
    set_banner(self->note, self->note_count > 1 ? counted : message);
}
