#include "capture/form.h"

#include <gnomon/capture.h>

// The settings hold the choices that no run has been told of, and those of the last project, from
// which a new one starts.
#define PENDING_GROUP  "options"
#define RECORDED_GROUP "last-project"

typedef struct field {
    form *form;
    const gn_option_group *group;
    const gn_option *option;
    GtkWidget *label, *input;
    char *baseline; // What a run uses if it is not told.
    bool touched;
} field;

struct form {
    GtkWidget *widget, *stage;
    GPtrArray *fields;
    gn_options *checker;
    void (*changed)(void *user);
    void *user;
    bool setting; // Set while the code changes a widget, so that its signal is ignored.
};

char *typed_path(const char *text)
{
    g_autofree char *expanded =
        g_str_has_prefix(text, "~/") ? g_build_filename(g_get_home_dir(), text + 2, NULL) : NULL;
    return g_canonicalize_filename(expanded ? expanded : text, NULL);
}

static const char *default_of(const gn_option *option)
{
    return option->fallback ? option->fallback : option->type == GN_OPTION_FLAG ? "false" : "";
}

static bool is_path(const gn_option *option)
{
    return option->type == GN_OPTION_FILE || option->type == GN_OPTION_FOLDER;
}

static bool is_number(const gn_option *option)
{
    return option->type == GN_OPTION_INT || option->type == GN_OPTION_REAL;
}

// An empty field stands for the default.
static char *value_of(const field *f)
{
    if (f->option->type == GN_OPTION_FLAG)
        return g_strdup(gtk_check_button_get_active(GTK_CHECK_BUTTON(f->input)) ? "true" : "false");
    if (f->option->type == GN_OPTION_CHOICE)
        return g_strdup(
            gtk_string_object_get_string(gtk_drop_down_get_selected_item(GTK_DROP_DOWN(f->input))));
    g_autofree char *text = g_strstrip(g_strdup(gtk_editable_get_text(GTK_EDITABLE(f->input))));
    if (!*text)
        return g_strdup(default_of(f->option));
    return is_path(f->option) ? typed_path(text) : g_steal_pointer(&text);
}

static bool is_passed(const field *f)
{
    g_autofree char *value = value_of(f);
    return !g_str_equal(value, f->baseline) ||
           (f->touched && f->option->flags & GN_OPTION_RECORDED);
}

static void restyle(const field *f)
{
    g_autofree char *value = value_of(f);
    gn_error err;
    const bool valid = !*value || gn_options_set(f->form->checker, f->option->name, value, &err);
    g_autofree char *help = g_strdup_printf("%s\n--%s", f->option->help, f->option->name);
    explained(f->label, help);
    set_style(explained(f->input, valid ? help : err.message), "error", !valid);
    set_style(f->label, "chosen", is_passed(f));
}

static void put(const field *f, const char *value)
{
    f->form->setting = true;
    if (f->option->type == GN_OPTION_FLAG) {
        gtk_check_button_set_active(GTK_CHECK_BUTTON(f->input), g_str_equal(value, "true"));
    } else if (f->option->type == GN_OPTION_CHOICE) {
        if (gn_options_set(f->form->checker, f->option->name, value, NULL))
            gtk_drop_down_set_selected(GTK_DROP_DOWN(f->input),
                                       gn_options_choice(f->form->checker, f->option->name));
    } else if (!g_str_equal(gtk_editable_get_text(GTK_EDITABLE(f->input)), value)) {
        gtk_editable_set_text(GTK_EDITABLE(f->input), value);
    }
    f->form->setting = false;
    restyle(f);
}

static void on_edit(field *f)
{
    if (f->form->setting)
        return;
    f->touched = true;
    restyle(f);
    f->form->changed(f->form->user);
}

static void on_chosen(void *user, const char *const *paths)
{
    const field *f = user;
    g_autofree char *valid = g_utf8_make_valid(*paths, -1);
    gtk_editable_set_text(GTK_EDITABLE(f->input), valid);
}

// "extract-chunk-size" is "Chunk size". "Mask" stays where no heading says it.
static char *title_of(const gn_option *option)
{
    static const char *const prefixes[] = {"extract-", "cubemap-", "rig-", "mask-"};
    const char *name = option->name;
    const bool under_heading = !(option->flags & GN_OPTION_COMMON);
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) - !under_heading; i++)
        if (g_str_has_prefix(option->name, prefixes[i]))
            name += strlen(prefixes[i]);
    char *title = g_strdelimit(g_strdup(name), "-", ' ');
    *title = g_ascii_toupper(*title);
    return title;
}

// Returns what goes beside the label.
static GtkWidget *make_input(field *f)
{
    const gn_option *option = f->option;
    if (option->type == GN_OPTION_FLAG)
        return f->input = wired(gtk_check_button_new(), "toggled", G_CALLBACK(on_edit), f);
    if (option->type == GN_OPTION_CHOICE)
        return f->input =
                   wired(choice_new(option->value), "notify::selected", G_CALLBACK(on_edit), f);
    const char *hint = option->fallback    ? option->fallback
                       : is_number(option) ? "not set"
                                           : option->value;
    f->input = g_object_new(GTK_TYPE_ENTRY, "placeholder-text", hint, "width-chars", 5,
                            "max-width-chars", 5, "hexpand", true, NULL);
    wired(f->input, "changed", G_CALLBACK(on_edit), f);
    if (!is_path(option))
        return f->input;
    return LINKED(f->input, chooser_new(gtk_button_new_with_label("…"), option->help,
                                        option->type == GN_OPTION_FOLDER, on_chosen, f));
}

static GtkWidget *add_field(form *self, const gn_option_group *group, const gn_option *option,
                            GKeyFile *settings)
{
    g_autofree char *title = title_of(option);
    g_autofree char *saved = g_key_file_get_string(settings, PENDING_GROUP, option->name, NULL);
    g_autofree char *last = g_key_file_get_string(settings, RECORDED_GROUP, option->name, NULL);
    field *f = g_new(field, 1);
    *f = (field){self,
                 group,
                 option,
                 line_new(title),
                 .baseline = g_strdup(default_of(option)),
                 .touched = saved};
    g_ptr_array_add(self->fields, f);
    GtkWidget *row = ROW(f->label, make_input(f));
    gtk_box_set_homogeneous(GTK_BOX(row), true);
    gtk_label_set_mnemonic_widget(GTK_LABEL(f->label), f->input);
    put(f, saved ? saved : last ? last : f->baseline);
    return row;
}

static void add_group(form *self, const gn_option_group *group, GtkWidget *common, GtkWidget *rest,
                      GKeyFile *settings)
{
    static const char *const elsewhere[] = {"project-dir", "video", "drop", "restore", NULL};
    bool titled = false;
    for (const gn_option *option = group->options; option->name; option++) {
        const bool is_common = option->flags & GN_OPTION_COMMON;
        if (option->flags & GN_OPTION_HIDDEN || g_strv_contains(elsewhere, option->name))
            continue;
        GtkWidget *row = add_field(self, group, option, settings);
        if (g_str_equal(option->name, "start-stage")) {
            self->stage = styled(row, "form");
            continue;
        }
        if (!is_common && !titled)
            gtk_box_append(GTK_BOX(rest),
                           styled(styled(line_new(group->title), "heading"), "group"));
        titled |= !is_common;
        gtk_box_append(GTK_BOX(is_common ? common : rest), row);
    }
}

static void free_field(void *f)
{
    g_free(((field *)f)->baseline);
    g_free(f);
}

form *form_create(GKeyFile *settings, void (*changed)(void *user), void *user)
{
    form *self = g_new(form, 1);
    *self = (form){
        .widget = styled(gtk_box_new(GTK_ORIENTATION_VERTICAL, SPACING / 2), "form"),
        .fields = g_ptr_array_new_with_free_func(free_field),
        .checker = gn_options_create(gn_capture_options),
        .changed = changed,
        .user = user,
    };
    GtkWidget *rest = gtk_box_new(GTK_ORIENTATION_VERTICAL, SPACING / 2);
    for (const gn_option_group *const *group = gn_capture_options; *group; group++)
        if (*group != &gn_reconstruct_options)
            add_group(self, *group, self->widget, rest, settings);
    gtk_box_append(GTK_BOX(self->widget),
                   g_object_new(GTK_TYPE_EXPANDER, "label", "_More options", "use-underline", true,
                                "child", rest, "margin-top", SPACING, NULL));
    return self;
}

void form_destroy(form *self)
{
    gn_options_free(self->checker);
    g_ptr_array_unref(self->fields);
    g_free(self);
}

GtkWidget *form_widget(const form *self)
{
    return self->widget;
}

GtkWidget *form_stage_widget(const form *self)
{
    return self->stage;
}

void form_set_project(form *self, const gn_options *recorded)
{
    for (unsigned i = 0; i < self->fields->len; i++) {
        field *f = self->fields->pdata[i];
        const char *name = f->option->name;
        const bool given = recorded && gn_options_given(recorded, name);
        g_free(f->baseline);
        f->baseline = g_strdup(given ? gn_options_text(recorded, name) : default_of(f->option));
        if (recorded && !f->touched && f->option->flags & GN_OPTION_RECORDED)
            put(f, f->baseline);
        restyle(f);
    }
    self->changed(self->user);
}

void add_option(GPtrArray *words, const char *name, const char *value)
{
    const bool joined = !*value || *value == '-';
    g_ptr_array_add(words, g_strconcat("--", name, joined ? "=" : NULL, value, NULL));
    if (!joined)
        g_ptr_array_add(words, g_strdup(value));
}

void form_add_words(const form *self, GPtrArray *words)
{
    for (unsigned i = 0; i < self->fields->len; i++) {
        const field *f = self->fields->pdata[i];
        g_autofree char *value = value_of(f);
        if (!is_passed(f))
            continue;
        if (f->option->type == GN_OPTION_FLAG)
            g_ptr_array_add(words, g_strconcat(g_str_equal(value, "true") ? "--" : "--no-",
                                               f->option->name, NULL));
        else
            add_option(words, f->option->name, !*value && is_number(f->option) ? "off" : value);
    }
}

bool form_flag(const form *self, const char *name)
{
    for (unsigned i = 0; i < self->fields->len; i++) {
        const field *f = self->fields->pdata[i];
        if (g_str_equal(f->option->name, name))
            return gtk_check_button_get_active(GTK_CHECK_BUTTON(f->input));
    }
    return false;
}

// Such as --forget, or the start stage: what is asked of one run.
static bool is_one_off(const field *f)
{
    return f->group != &gn_machine_options &&
           !(f->option->flags & (GN_OPTION_RECORDED | GN_OPTION_COMMON));
}

// Each input remembers these for itself, so the project's record cannot stand for the field.
static bool is_per_input(const field *f)
{
    return f->group == &gn_footage_options;
}

void form_finish_run(form *self)
{
    for (unsigned i = 0; i < self->fields->len; i++) {
        field *f = self->fields->pdata[i];
        f->touched &= is_per_input(f);
        if (is_one_off(f))
            put(f, default_of(f->option));
    }
    self->changed(self->user);
}

void form_note_choices(const form *self, GKeyFile *settings)
{
    g_key_file_remove_group(settings, PENDING_GROUP, NULL);
    g_key_file_remove_group(settings, RECORDED_GROUP, NULL);
    for (unsigned i = 0; i < self->fields->len; i++) {
        const field *f = self->fields->pdata[i];
        g_autofree char *value = value_of(f);
        if (!is_one_off(f) && (is_passed(f) || !g_str_equal(value, default_of(f->option))))
            g_key_file_set_string(settings, is_passed(f) ? PENDING_GROUP : RECORDED_GROUP,
                                  f->option->name, value);
    }
}

void form_reset(form *self)
{
    for (unsigned i = 0; i < self->fields->len; i++) {
        field *f = self->fields->pdata[i];
        f->touched = false;
        if (is_per_input(f))
            put(f, f->baseline);
    }
}
