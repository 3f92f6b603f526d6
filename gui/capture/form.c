#include "capture/form.h"

#include <gnomon/capture.h>

#include "capture/inputs.h"
#include "capture/model_offer.h"

// The settings hold the choices that no run has been told of, and those of the last project, from
// which a new one starts.
#define PENDING_GROUP  "options"
#define RECORDED_GROUP "last-project"
#define GOAL_GROUP     "capture"

typedef struct field {
    form *form;
    const gn_option_group *group;
    const gn_option *option;
    GtkWidget *label, *input;
    char *baseline; // What a run uses if it is not told.
    char *typed;    // What the user last put there, or NULL.
    bool touched;
} field;

struct form {
    GtkWidget *widget, *stages, *makes_dataset;
    GPtrArray *fields;
    gn_options *checker;
    void (*changed)(void *user);
    void *user;
    bool has_record;    // A run has worked in the project.
    bool picks_by_time; // Its chunks are a time, so the default chunk size is not in use.
    bool setting;       // Set while the code changes a widget, so that its signal is ignored.
};

char *typed_path(const char *text)
{
    g_autofree char *expanded =
        g_str_has_prefix(text, "~/") ? g_build_filename(g_get_home_dir(), text + 2, NULL) : NULL;
    return g_canonicalize_filename(expanded ? expanded : text, NULL);
}

// A run that starts a dataset chooses these to suit the footage.
static bool is_automatic(const field *f)
{
    static const char *const names[] = {"extract-every", "extract-chunk-size", "cubemap-face-size",
                                        "cubemap-skip-faces", NULL};
    return g_strv_contains(names, f->option->name);
}

// What the project has on record for these may suit no other, so a new one does not start from it.
static bool is_per_project(const field *f)
{
    return is_automatic(f) ||
           g_strv_contains((const char *[]){"mask-model", "mask-carried", "distance", NULL},
                           f->option->name);
}

// What a new project starts from in such a field, or NULL.
static const char *carried_value(const field *f)
{
    return g_str_equal(f->option->name, "distance") ? NULL : f->typed;
}

static bool is_left_to_the_run(const field *f)
{
    if (f->form->picks_by_time && g_str_equal(f->option->name, "extract-chunk-size"))
        return true;
    return is_automatic(f) && !f->form->has_record && form_makes_dataset(f->form);
}

static const char *default_of(const field *f)
{
    const gn_option *option = f->option;
    if (is_left_to_the_run(f))
        return "";
    if (g_str_equal(option->name, "mask-carried") && !f->form->has_record &&
        form_makes_dataset(f->form))
        return "auto";
    return option->fallback ? option->fallback : option->type == GN_OPTION_FLAG ? "false" : "";
}

static bool is_path(const gn_option *option)
{
    return option->type == GN_OPTION_FILE || option->type == GN_OPTION_FOLDER;
}

static bool is_folded(const gn_option *option)
{
    return !(option->flags & GN_OPTION_COMMON) && !g_str_equal(option->name, "start-stage");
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
        return g_strdup(default_of(f));
    return is_path(f->option) ? typed_path(text) : g_steal_pointer(&text);
}

static bool is_in_force(const field *f)
{
    return f->group != &gn_reconstruct_options || form_makes_dataset(f->form);
}

static bool is_passed(const field *f)
{
    g_autofree char *value = value_of(f);
    return !g_str_equal(value, f->baseline) ||
           (f->touched && f->option->flags & GN_OPTION_RECORDED && !is_left_to_the_run(f));
}

static const char *hint_of(const field *f)
{
    const gn_option *option = f->option;
    if (is_left_to_the_run(f))
        return "automatic";
    return option->fallback ? option->fallback : is_number(option) ? "not set" : option->value;
}

static void restyle(const field *f)
{
    if (GTK_IS_ENTRY(f->input))
        gtk_entry_set_placeholder_text(GTK_ENTRY(f->input), hint_of(f));
    g_autofree char *value = value_of(f);
    gn_error err;
    const bool valid = !*value || gn_options_set(f->form->checker, f->option->name, value, &err);
    g_autofree char *help = g_strdup_printf("%s\n--%s", f->option->help, f->option->name);
    explained(f->label, help);
    g_autofree char *fault = valid ? NULL : form_reword(f->form, err.message);
    gtk_widget_set_sensitive(gtk_widget_get_parent(f->label), is_in_force(f));
    set_style(explained(f->input, valid ? help : fault), "error", !valid);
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
    g_free(f->typed);
    f->typed = value_of(f);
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
    f->input =
        g_object_new(GTK_TYPE_ENTRY, "width-chars", 5, "max-width-chars", 5, "hexpand", true, NULL);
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
                 .typed = g_strdup(saved ? saved : last),
                 .touched = saved};
    f->baseline = g_strdup(default_of(f));
    g_ptr_array_add(self->fields, f);
    GtkWidget *row = ROW(f->label, make_input(f));
    gtk_box_set_homogeneous(GTK_BOX(row), true);
    gtk_label_set_mnemonic_widget(GTK_LABEL(f->label), f->input);
    put(f, saved ? saved : last ? last : f->baseline);
    return row;
}

// The label of an option's control that is not a field of the form, or NULL.
static const char *control_elsewhere(const char *name)
{
    static const char *const controls[][2] = {
        {"project-dir", "Project folder"}, {"video", ADD_VIDEOS_LABEL},
        {"images", ADD_FOLDER_LABEL},      {"drop", "Drop frame"},
        {"restore", "Restore frame"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(controls); i++)
        if (g_str_equal(name, controls[i][0]))
            return controls[i][1];
    return NULL;
}

static void add_group(form *self, const gn_option_group *group, GtkWidget *common, GtkWidget *rest,
                      GKeyFile *settings)
{
    bool titled = false;
    for (const gn_option *option = group->options; option->name; option++) {
        const bool is_common = option->flags & GN_OPTION_COMMON;
        if (option->flags & GN_OPTION_HIDDEN || control_elsewhere(option->name))
            continue;
        GtkWidget *row = add_field(self, group, option, settings);
        if (g_str_equal(option->name, "start-stage")) {
            gtk_box_append(GTK_BOX(self->stages), row);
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
    g_free(((field *)f)->typed);
    g_free(f);
}

static void on_goal_changed(form *self)
{
    if (!self->has_record)
        form_set_project(self, NULL);
    for (unsigned i = 0; i < self->fields->len; i++)
        restyle(self->fields->pdata[i]);
    self->changed(self->user);
}

static void add_goal(form *self, GKeyFile *settings)
{
    self->makes_dataset = gtk_check_button_new_with_mnemonic("_Make the dataset");
    gtk_check_button_set_active(GTK_CHECK_BUTTON(self->makes_dataset),
                                !g_key_file_get_boolean(settings, GOAL_GROUP, "rig-only", NULL));
    explained(self->makes_dataset,
              "Find the poses and write 05_dataset. Otherwise Run ends with the COLMAP rig");
    wired(self->makes_dataset, "toggled", G_CALLBACK(on_goal_changed), self);
    self->stages = styled(BOX(VERTICAL, SPACING / 2, self->makes_dataset), "form");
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
    add_goal(self, settings);
    GtkWidget *rest = gtk_box_new(GTK_ORIENTATION_VERTICAL, SPACING / 2);
    for (const gn_option_group *const *group = gn_capture_options; *group; group++)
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
    return self->stages;
}

void form_set_project(form *self, const gn_options *recorded)
{
    self->has_record = recorded;
    self->picks_by_time = recorded && gn_options_given(recorded, "extract-every");
    for (unsigned i = 0; i < self->fields->len; i++) {
        field *f = self->fields->pdata[i];
        const char *name = f->option->name;
        const bool given = recorded && gn_options_given(recorded, name);
        g_free(f->baseline);
        f->baseline = g_strdup(given ? gn_options_text(recorded, name) : default_of(f));
        if (recorded && !given && !f->touched) // Another option has replaced it.
            g_clear_pointer(&f->typed, g_free);
        if (recorded && !f->touched && f->option->flags & GN_OPTION_RECORDED)
            put(f, f->baseline);
        else if (!f->touched && is_per_project(f))
            put(f, carried_value(f) ? carried_value(f) : f->baseline);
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
        if (!is_passed(f) || !is_in_force(f))
            continue;
        if (f->option->type == GN_OPTION_FLAG)
            g_ptr_array_add(words, g_strconcat(g_str_equal(value, "true") ? "--" : "--no-",
                                               f->option->name, NULL));
        else
            add_option(words, f->option->name, !*value && is_number(f->option) ? "off" : value);
    }
}

static const field *find_field(const form *self, const char *name)
{
    for (unsigned i = 0; i < self->fields->len; i++) {
        const field *f = self->fields->pdata[i];
        if (g_str_equal(f->option->name, name))
            return f;
    }
    return NULL;
}

bool form_makes_dataset(const form *self)
{
    return gtk_check_button_get_active(GTK_CHECK_BUTTON(self->makes_dataset));
}

bool form_is_set(const form *self, const char *name)
{
    const field *f = find_field(self, name);
    g_autofree char *value = value_of(f);
    return !g_str_equal(value, default_of(f));
}

// Such as “Chunk size”, or for a field that is folded away “Footage › Projection: equirect”.
static void append_control(const form *self, GString *text, const gn_mention *mention)
{
    const field *f = find_field(self, mention->name);
    const char *label =
        f ? gtk_label_get_text(GTK_LABEL(f->label)) : control_elsewhere(mention->name);
    g_string_append(text, mention->has_value && !*mention->value ? "an empty “" : "“");
    if (f && is_folded(f->option))
        g_string_append_printf(text, "%s › ", f->group->title);
    g_string_append_printf(text, "%s%s%s”", label ? label : mention->name,
                           *mention->value ? ": " : "", mention->value);
}

char *form_reword(const form *self, const char *message)
{
    static const char *const replacements[][2] = {
        {"`gnomon model`", "“" GET_MODEL_LABEL "”"},
        {"`gnomon reconstruct`", "“Run”"},
        {"`gnomon all`", "“Run”"},
        {"`gnomon extract`", "“Run”"},
        {"`gnomon cubemap`", "“Run”"},
        {"`gnomon masks`", "“Run”"},
        {"run “Run”", "press “Run”"},
    };
    GString *text = g_string_new(NULL);
    for (gn_mention mention; gn_mention_find(message, &mention); message = mention.end)
        append_control(self, g_string_append_len(text, message, mention.start - message), &mention);
    g_string_append(text, message);
    for (size_t i = 0; i < G_N_ELEMENTS(replacements); i++)
        g_string_replace(text, replacements[i][0], replacements[i][1], 0);
    return g_string_free(text, false);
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
        f->touched &= is_per_input(f) || !is_in_force(f);
        if (is_one_off(f))
            put(f, default_of(f));
    }
    self->changed(self->user);
}

void form_note_choices(const form *self, GKeyFile *settings)
{
    g_key_file_set_boolean(settings, GOAL_GROUP, "rig-only", !form_makes_dataset(self));
    g_key_file_remove_group(settings, PENDING_GROUP, NULL);
    g_key_file_remove_group(settings, RECORDED_GROUP, NULL);
    for (unsigned i = 0; i < self->fields->len; i++) {
        const field *f = self->fields->pdata[i];
        g_autofree char *value = value_of(f);
        if (is_per_project(f) && !is_passed(f)) {
            if (carried_value(f))
                g_key_file_set_string(settings, RECORDED_GROUP, f->option->name, carried_value(f));
        } else if (!is_one_off(f) && (is_passed(f) || !g_str_equal(value, default_of(f))))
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
