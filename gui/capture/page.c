#include "capture/page.h"

#include <gnomon/capture.h>

#include "capture/child.h"
#include "capture/console.h"
#include "capture/form.h"
#include "capture/inputs.h"
#include "capture/model_offer.h"
#include "capture/review.h"
#include "job_queue.h"

#define SETTINGS_GROUP "capture"

enum { SIDEBAR_WIDTH = 330, LOOK_MICROSECONDS = 3000000 };

// A project survives a kill, which only loses the files being written.
enum { GRACE_MILLISECONDS = 700 };

typedef enum task { RUN_FORM, TOGGLE_FRAME, FETCH_MODEL } task;

struct capture_page {
    const page_host *host;
    GtkWidget *widget, *choices, *folder, *run, *cancel, *report, *model_offer;
    inputs inputs;
    form *form;
    review *review;
    console console;

    char *project;         // Absolute, or NULL.
    job_queue *reader;     // Of its overview.
    gn_overview *overview; // NULL until that has been read.
    result *result;        // NULL without a verdict.
    int64_t next_look;     // When a run's frames so far may be read again.
    child *child;
    task task; // The child's.
};

// ---- The project

typedef struct job {
    char *folder;
    bool wants_result; // Not during a run, since it may be large.
    gn_overview *overview;
    result *result;
    bool failed;
    gn_error err;
} job;

static void read_overview(void *data, G_GNUC_UNUSED const gn_monitor *monitor)
{
    job *j = data;
    j->overview = gn_overview_read(j->folder, &j->err);
    j->failed = !j->overview || (j->wants_result && !result_read(j->folder, &j->result, &j->err));
}

static void free_job(void *data)
{
    job *j = data;
    gn_overview_free(j->overview);
    result_free(j->result);
    g_free(j->folder);
    g_free(j);
}

static char *report_path(const capture_page *self)
{
    return g_build_filename(self->project ? self->project : "", "report.html", NULL);
}

static void show_failure(capture_page *self, const char *message)
{
    g_autofree char *text = form_reword(self->form, message);
    console_set_failure(&self->console, text);
}

// Takes the overview and the result, which may be the one that shows already.
static void set_overview(capture_page *self, gn_overview *overview, result *solved)
{
    g_autofree char *report = report_path(self);
    review_show(self->review, overview, solved);
    inputs_set_project(&self->inputs, overview);
    if (solved != self->result)
        result_free(self->result);
    self->result = solved;
    gn_overview_free(self->overview);
    self->overview = overview;
    gtk_widget_set_sensitive(self->report, overview && g_file_test(report, G_FILE_TEST_EXISTS));
    form_set_project(self->form, overview && overview->recorded ? overview->options : NULL);
}

static void show_overview(void *user, void *data)
{
    capture_page *self = user;
    job *j = data;
    if (j->failed && !self->child)
        show_failure(self, j->err.message);
    if (j->overview || !self->child)
        set_overview(self, g_steal_pointer(&j->overview),
                     j->wants_result ? g_steal_pointer(&j->result) : self->result);
}

static void look(capture_page *self)
{
    job *j = self->project ? g_new(job, 1) : NULL;
    if (j)
        *j = (job){g_strdup(self->project), .wants_result = !self->child};
    job_queue_submit(self->reader, j);
    self->next_look = g_get_monotonic_time() + LOOK_MICROSECONDS;
}

static void on_folder_edited(capture_page *self)
{
    const char *text = gtk_editable_get_text(GTK_EDITABLE(self->folder));
    g_free(self->project);
    self->project = *text ? typed_path(text) : NULL;
    console_set_failure(&self->console, NULL);
    if (self->overview && self->overview->recorded) { // What was chosen was for that project.
        form_reset(self->form);
        form_finish_run(self->form);
    }
    set_overview(self, NULL, NULL);
    look(self);
    self->host->changed(self->host->user);
}

static void set_folder(capture_page *self, const char *path)
{
    if (!g_utf8_validate(path, -1, NULL)) {
        console_set_failure(&self->console, "Choose a project folder whose path is UTF-8.");
        return;
    }
    gtk_editable_set_text(GTK_EDITABLE(self->folder), path);
    gtk_editable_set_position(GTK_EDITABLE(self->folder), -1);
}

static void open_report(capture_page *self)
{
    g_autofree char *path = report_path(self), *uri = g_filename_to_uri(path, NULL, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_app_info_launch_default_for_uri(uri, NULL, &error))
        console_set_failure(&self->console, error->message);
}

// ---- Runs

static GPtrArray *begin_words(const capture_page *self, const char *command)
{
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup(command));
    if (self->project)
        add_option(words, "project-dir", self->project);
    return words;
}

static const char *const *end_words(GPtrArray *words)
{
    g_ptr_array_add(words, NULL);
    return (const char *const *)words->pdata;
}

static GPtrArray *words_of_form(const capture_page *self)
{
    GPtrArray *words = begin_words(self, form_makes_dataset(self->form) ? "reconstruct" : "all");
    for (unsigned i = 0; i < self->inputs.given->len; i++) {
        const char *path = self->inputs.given->pdata[i];
        add_option(words, g_file_test(path, G_FILE_TEST_IS_DIR) ? "images" : "video", path);
    }
    form_add_words(self->form, words);
    return words;
}

static void update_controls(void *user)
{
    capture_page *self = user;
    g_autoptr(GPtrArray) words = words_of_form(self);
    g_autofree char *line = child_command_line(end_words(words));
    const bool running = self->child;
    console_set_command(&self->console, line);
    gtk_widget_set_sensitive(self->choices, !running);
    gtk_widget_set_sensitive(self->model_offer, !running);
    gtk_widget_set_sensitive(form_stage_widget(self->form), !running);
    gtk_widget_set_sensitive(self->run, self->project && !running);
    gtk_widget_set_sensitive(self->cancel, running);
    gtk_widget_set_visible(self->model_offer, !form_is_set(self->form, "skip-masks") &&
                                                  !form_is_set(self->form, "mask-model") &&
                                                  !gn_capture_has_model());
    review_set_running(self->review, running);
}

static void on_log(void *user, const char *message)
{
    capture_page *self = user;
    g_autofree char *line = form_reword(self->form, message);
    console_log(&self->console, line);
    if (g_str_has_prefix(line, "Note: ")) // Such as that files were moved to kept/.
        console_note(&self->console, line);
}

static void on_progress(void *user, const char *text, double fraction)
{
    capture_page *self = user;
    console_set_progress(&self->console, text, fraction);
    if (g_get_monotonic_time() > self->next_look && !job_queue_is_busy(self->reader))
        look(self);
}

static void on_ended(void *user, child_end end, const char *message)
{
    static const char *const words[] = {[CHILD_DONE] = "Done",
                                        [CHILD_PARTIAL] =
                                            "Done. The dataset holds a part of the footage.",
                                        [CHILD_CANCELLED] = "Cancelled. Run goes on from here.",
                                        [CHILD_FAILED] = "Failed"};
    const bool done = end == CHILD_DONE || end == CHILD_PARTIAL;
    capture_page *self = user;
    self->child = NULL;
    console_set_progress(
        &self->console,
        end == CHILD_CANCELLED && self->task == FETCH_MODEL ? "Cancelled" : words[end], done);
    if (message)
        show_failure(self, message);
    if (done && self->task == RUN_FORM && form_makes_dataset(self->form))
        console_fold_log(&self->console); // The scene needs the room.
    if (done && self->task == RUN_FORM)
        form_finish_run(self->form);
    update_controls(self);
    look(self);
}

static void start(capture_page *self, GPtrArray *list, task purpose)
{
    const char *const *words = end_words(list);
    g_autofree char *line = child_command_line(words), *prompt = g_strconcat("$ ", line, NULL);
    g_autoptr(GError) error = NULL;
    capture_page_note_choices(self);
    self->host->save(self->host->user);
    gtk_root_set_focus(gtk_widget_get_root(self->widget), NULL); // Before its field is disabled.
    self->task = purpose;
    self->child = child_start(self->host->command, words,
                              &(child_listener){on_log, on_progress, on_ended, self}, &error);
    console_log(&self->console, prompt);
    console_set_progress(&self->console, error ? "Failed" : "Starting…", 0);
    console_set_failure(&self->console, error ? error->message : NULL);
    update_controls(self);
}

static void on_run(capture_page *self)
{
    g_autoptr(GPtrArray) words = words_of_form(self);
    if (!self->child)
        start(self, words, RUN_FORM);
}

static void fetch_model(capture_page *self)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_ptr_array_add(words, "model");
    if (!self->child)
        start(self, words, FETCH_MODEL);
}

// Takes a frame as far as the others have come, with the project's options and not the form's.
static void toggle_frame(void *user, const gn_overview_frame *frame)
{
    capture_page *self = user;
    if (!g_file_test(frame->input->path, G_FILE_TEST_EXISTS)) {
        g_autofree char *path = g_filename_display_name(frame->input->path);
        g_autofree char *why =
            g_strdup_printf("%s is gone, so this frame cannot be made again.", path);
        console_set_failure(&self->console, why);
        return;
    }
    bool has_faces = false, has_masks = false;
    for (size_t i = 0; i < self->overview->frame_count; i++) {
        const gn_overview_frame *other = &self->overview->frames[i];
        has_faces |= other != frame && other->face_count;
        has_masks |= other->face_count && other->faces->mask;
    }
    g_autoptr(GPtrArray) words = begin_words(self, has_faces ? "all" : "extract");
    if (has_faces && !frame->dropped)
        add_option(words, "start-stage", "cubemap");
    if (has_faces && (!frame->dropped || !has_masks || form_is_set(self->form, "skip-masks")))
        g_ptr_array_add(words, g_strdup("--skip-masks"));
    add_option(words, frame->dropped ? "restore" : "drop", frame->stem);
    start(self, words, TOGGLE_FRAME);
}

// ---- The page

// "walk.mp4", or the folder "walk", gets "walk-project" beside it.
static void suggest_folder(capture_page *self)
{
    if (self->project || !self->inputs.given->len)
        return;
    const char *input = self->inputs.given->pdata[0];
    const char *dot = g_file_test(input, G_FILE_TEST_IS_DIR)
                          ? NULL
                          : strrchr(strrchr(input, G_DIR_SEPARATOR), '.');
    g_autofree char *path =
        g_strdup_printf("%.*s-project", (int)(dot ? dot - input : (int)strlen(input)), input);
    set_folder(self, path);
}

static void on_inputs_chosen(void *user, const char *const *paths)
{
    capture_page *self = user;
    for (; *paths; paths++)
        inputs_give(&self->inputs, *paths);
    suggest_folder(self);
}

static void on_project_chosen(void *self, const char *const *paths)
{
    set_folder(self, *paths);
}

static GtkWidget *build_sidebar(capture_page *self)
{
    self->folder = g_object_new(GTK_TYPE_ENTRY, "placeholder-text", "Where the results go",
                                "hexpand", true, NULL);
    GtkWidget *heading = styled(gtk_label_new_with_mnemonic("_Project folder"), "heading");
    g_object_set(heading, "xalign", 0.0, "mnemonic-widget", self->folder, NULL);
    GtkWidget *browse = chooser_new(gtk_button_new_with_label("…"), "Choose the project folder",
                                    true, on_project_chosen, self);
    self->model_offer = model_offer_new(G_CALLBACK(fetch_model), self);
    self->choices =
        COLUMN(self->inputs.widget, heading, LINKED(self->folder, browse),
               styled(styled(line_new("Options"), "heading"), "group"), form_widget(self->form));

    self->run = styled(gtk_button_new_with_mnemonic("_Run"), "suggested-action");
    self->cancel = gtk_button_new_with_mnemonic("_Cancel");
    self->report =
        explained(gtk_button_new_with_label("Report"), "Open report.html in the browser");
    GtkWidget *buttons = ROW(wired(self->report, "clicked", G_CALLBACK(open_report), self),
                             wired(self->cancel, "clicked", G_CALLBACK(capture_page_cancel), self),
                             wired(self->run, "clicked", G_CALLBACK(on_run), self));
    gtk_box_set_homogeneous(GTK_BOX(buttons), true);
    GtkWidget *sidebar = BANDS(
        sidebar_new(self->choices, SIDEBAR_WIDTH), gtk_separator_new(GTK_ORIENTATION_HORIZONTAL),
        styled(COLUMN(self->model_offer, form_stage_widget(self->form), buttons), "padded"));
    gtk_widget_set_hexpand(sidebar, false);
    return sidebar;
}

// Inputs are noted as URIs, which can hold any file name.
static void recall_choices(capture_page *self)
{
    GKeyFile *settings = self->host->settings;
    g_autofree char *project = g_key_file_get_string(settings, SETTINGS_GROUP, "project", NULL);
    g_auto(GStrv) uris = g_key_file_get_string_list(settings, SETTINGS_GROUP, "videos", NULL, NULL);
    for (char **uri = uris; uri && *uri; uri++) {
        g_autofree char *path = g_filename_from_uri(*uri, NULL, NULL);
        if (path)
            inputs_give(&self->inputs, path);
    }
    set_folder(self, project ? project : "");
}

void capture_page_note_choices(const capture_page *self)
{
    GKeyFile *settings = self->host->settings;
    const unsigned count = self->inputs.given->len;
    g_auto(GStrv) uris = g_new0(char *, count + 1);
    for (unsigned i = 0; i < count; i++)
        uris[i] = g_filename_to_uri(self->inputs.given->pdata[i], NULL, NULL);
    g_key_file_set_string_list(settings, SETTINGS_GROUP, "videos", (const char **)uris, count);
    g_key_file_set_string(settings, SETTINGS_GROUP, "project", self->project ? self->project : "");
    form_note_choices(self->form, settings);
}

capture_page *capture_page_create(const page_host *host)
{
    static const job_type reading = {read_overview, show_overview, free_job};
    capture_page *self = g_new(capture_page, 1);
    *self = (capture_page){
        .host = host,
        .form = form_create(host->settings, update_controls, self),
        .review = review_create(toggle_frame, self),
        .reader = job_queue_create(&reading, self),
    };
    inputs_init(&self->inputs, on_inputs_chosen, update_controls, self);
    console_init(&self->console);
    GtkWidget *results = BANDS(review_widget(self->review),
                               gtk_separator_new(GTK_ORIENTATION_HORIZONTAL), self->console.widget);
    self->widget = PANES(build_sidebar(self), gtk_separator_new(GTK_ORIENTATION_VERTICAL), results);
    recall_choices(self);
    wired(self->folder, "changed", G_CALLBACK(on_folder_edited), self);
    on_folder_edited(self);
    return self;
}

void capture_page_destroy(capture_page *self)
{
    job_queue_destroy(self->reader);
    review_destroy(self->review);
    form_destroy(self->form);
    inputs_clear(&self->inputs);
    result_free(self->result);
    gn_overview_free(self->overview);
    g_free(self->project);
    g_free(self);
}

GtkWidget *capture_page_widget(const capture_page *self)
{
    return self->widget;
}

const char *capture_page_subject(const capture_page *self)
{
    return self->project;
}

void capture_page_start_afresh(capture_page *self)
{
    inputs_give_none(&self->inputs);
    form_reset(self->form);
    set_folder(self, "");
}

void capture_page_add(capture_page *self, const char *const *paths)
{
    for (; *paths && !self->child; paths++) {
        if (g_file_test(*paths, G_FILE_TEST_IS_DIR) && !holds_pictures(*paths))
            set_folder(self, *paths);
        else
            inputs_give(&self->inputs, *paths);
    }
    suggest_folder(self);
}

bool capture_page_press(capture_page *self, unsigned key)
{
    return review_press(self->review, key);
}

bool capture_page_is_running(const capture_page *self)
{
    return self->child;
}

void capture_page_cancel(capture_page *self)
{
    if (self->child)
        child_cancel(self->child, GRACE_MILLISECONDS);
}
