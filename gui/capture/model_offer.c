#include "capture/model_offer.h"

static const char terms[] = "This downloads Ultralytics' yolo26n-seg (11 MB) from GitHub. It is "
                            "licensed under the AGPL-3.0.";

GtkWidget *model_offer_new(GCallback fetch, void *user)
{
    GtkWidget *text = paragraph_new(terms);
    gtk_label_set_max_width_chars(GTK_LABEL(text), 40);
    GtkWidget *agree = styled(gtk_button_new_with_label("Download"), "suggested-action");
    GtkWidget *popover = g_object_new(GTK_TYPE_POPOVER, "child", COLUMN(text, agree), NULL);
    wired(agree, "clicked", G_CALLBACK(gtk_popover_popdown), popover);
    wired(agree, "clicked", fetch, user);
    GtkWidget *button = g_object_new(GTK_TYPE_MENU_BUTTON, "label", "_" GET_MODEL_LABEL,
                                     "use-underline", true, "popover", popover, "direction",
                                     GTK_ARROW_UP, "valign", GTK_ALIGN_CENTER, NULL);
    GtkWidget *row =
        ROW(widening(paragraph_new("Without a model, people are not masked.")), button);
    gtk_widget_set_visible(row, false);
    return row;
}
