// report.html: a project, and the run that last changed it, on one page.
#include <gnomon/plot.h>
#include <math.h>

#include "base/file.h"
#include "capture/overview/overview.h"
#include "capture/run/stages.h"
#include "capture/stages/dataset/dataset.h"
#include "capture/stages/report/cards.h"
#include "capture/stages/report/map.h"
#include "capture/stages/rig/rig.h"
#include "capture/store/inputs.h"
#include "image/page.h"

#define GN_REPORT_FILE "report.html"

// Every list has a limit, so that the page has one.
enum { MAX_BYTES = 4500000, MAX_CHARTS = 24, MAX_LINES = 40, MAX_NAMED = 12 };

static const struct {
    const char *word, *option, *meaning;
} filters[] = {
    {"blurred", "extract-min-sharpness", "sharpness below"},
    {"dark", "extract-min-exposure", "exposure below"},
    {"bright", "extract-max-exposure", "exposure above"},
    {"flat", "extract-min-contrast", "contrast below"},
    {"still", "extract-min-motion", "motion below"},
    {"fast", "extract-max-motion", "motion above"},
};

static void add_entry(GString *facts, gn_record *record, const char *section, const char *key)
{
    const json_t *entry = gn_record_get(record, section, key);
    if (entry)
        g_string_append(g_string_append(facts, key), gn_json_text(entry, "hash"));
}

static void add_section(GString *facts, gn_record *record, const char *section, const char *prefix)
{
    GN_EACH_NEW (const char, key, gn_record_keys(record, section, prefix))
        add_entry(facts, record, section, key);
}

// All that the report shows but the run. It has no path, since a project that moves is up to date.
static gn_hash recipe_of(const gn_context *ctx)
{
    gn_record *record = ctx->project->record;
    g_autoptr(GString) facts = g_string_new(NULL);
    add_section(facts, record, "dropped", "");
    add_section(facts, record, "files", GN_RIG_FOLDER "/images/");
    add_section(facts, record, "files", GN_RIG_FOLDER "/masks/");
    add_section(facts, record, "files", GN_CUBEMAP_FOLDER "/"); // The rig may hold only links.
    GN_EACH_NEW (const char, path, gn_project_files(ctx->project, GN_FRAMES_FOLDER)) {
        const char *stem = gn_json_text(gn_record_get(record, "files", path), "frame");
        g_autoptr(GPtrArray) files = gn_record_find(record, "frame", stem);
        if (files->len == 1) // It has no faces, as after `extract` alone.
            add_entry(facts, record, "files", path);
    }
    add_entry(facts, record, "files", GN_POSE_TABLE);
    GN_EACH_NEW (const char, name, gn_input_names(ctx->project)) {
        const json_t *options = gn_input_find(ctx->project, name).options;
        add_entry(facts, record, "files", gn_scores_path(ctx->project, name));
        for (size_t f = 0; f < G_N_ELEMENTS(filters); f++)
            g_string_append_printf(facts, "%s,", gn_json_text(options, filters[f].option));
    }
    return gn_hash_bytes(facts->str, facts->len);
}

static void add_totals(GString *page, const gn_overview *overview)
{
    size_t frames = 0, faces = 0, masks = 0;
    for (size_t i = 0; i < overview->frame_count; i++) {
        const gn_overview_frame *frame = &overview->frames[i];
        frames += !frame->dropped;
        faces += frame->face_count;
        for (size_t f = 0; f < frame->face_count; f++)
            masks += frame->faces[f].mask != NULL;
    }
    gn_page_add(page, "<p><b>%zu frame%s</b>, %zu face%s, %zu mask%s</p>\n", frames,
                gn_plural((int64_t)frames), faces, gn_plural((int64_t)faces), masks,
                gn_plural((int64_t)masks));
}

// The page's other texts speak of the command's flags too.
static char *with_flags(const char *line)
{
    GString *text = g_string_new(NULL);
    for (gn_mention m; gn_mention_find(line, &m); line = m.end)
        g_string_append_printf(text, "%.*s--%s%s%s", (int)(m.start - line), line, m.name,
                               m.has_value ? " " : "", m.value);
    return g_string_free(g_string_append(text, line), false);
}

static void add_lines(GString *page, const GPtrArray *lines, const char *class)
{
    for (unsigned i = 0; i < MIN(lines->len, MAX_LINES); i++) {
        g_autofree char *line = with_flags(lines->pdata[i]);
        gn_page_add(page, "<p class=%s>%.2000s</p>\n", class, line);
    }
    if (lines->len > MAX_LINES)
        gn_page_add(page, "<p class=%s>And %u more.</p>\n", class, lines->len - MAX_LINES);
}

// Those on lost frames stand with the verdict.
static void add_notes(GString *page, const gn_context *ctx, const gn_overview_scene *solved)
{
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    GN_EACH (char, note, ctx->outcome->notes)
        if (!g_strv_contains((const char *const *)solved->losses, note))
            g_ptr_array_add(notes, note);
    add_lines(page, notes, "alert");
}

static void add_timeline(GString *page, const gn_overview *overview, const gn_overview_input *input)
{
    enum { SHARPNESS, REJECTED, PICKED, DROPPED, CURVES };
    gn_timeline timeline;
    gn_timeline_of(input, &timeline);
    double heights[CURVES][GN_TIMELINE_COLUMNS];
    for (size_t x = 0; x < timeline.columns; x++) {
        heights[SHARPNESS][x] = 0.92 * timeline.heights[x];
        heights[REJECTED][x] = timeline.rejected[x] > 0 ? heights[SHARPNESS][x] : NAN;
        heights[PICKED][x] = heights[DROPPED][x] = NAN;
    }
    for (size_t i = 0; i < overview->frame_count; i++) {
        const gn_overview_frame *frame = &overview->frames[i];
        if (frame->input == input && frame->score)
            heights[frame->dropped ? DROPPED : PICKED]
                   [gn_timeline_column(&timeline, frame->score->frame)] =
                       0.92 * frame->score->sharpness / timeline.peak;
    }
    const gn_page_curve curves[] = {
        {heights[SHARPNESS], timeline.columns, GN_PLOT_BLUE, .filled = true},
        {heights[REJECTED], timeline.columns, GN_PLOT_RED, .dot = 4},
        {heights[PICKED], timeline.columns, GN_PLOT_GREEN, .dot = 9},
        {heights[DROPPED], timeline.columns, 0xFFC94D, .dot = 9},
    };
    gn_page_add(page,
                "<p class=note><b class=cold>Sharpness</b> from 0 to %.1f over frames %" PRId64
                " to %" PRId64 ", with those <b class=good>picked</b>, <b class=bad>rejected</b> "
                "and <b class=warn>dropped</b>.</p>\n",
                timeline.peak, timeline.first, timeline.last);
    gn_page_add_chart(page, curves, CURVES, 10);
}

// The frames that a filter rejects, such as "3–9, 14". Returns how many they are.
static size_t list_rejected(GString *list, const gn_overview_input *input, const char *word)
{
    const gn_overview_score *scores = input->scores;
    size_t count = 0, runs = 0;
    for (size_t from = 0, to = 0; from < input->score_count; from = MAX(to, from + 1)) {
        for (to = from; to < input->score_count && g_strcmp0(scores[to].rejection, word) == 0;)
            to++;
        count += to - from;
        if (to == from || runs++ >= MAX_NAMED)
            continue;
        g_string_append_printf(list, "%s%" PRId64, list->len ? ", " : "", scores[from].frame);
        if (to - from > 1)
            g_string_append_printf(list, "–%" PRId64, scores[to - 1].frame);
    }
    if (runs > MAX_NAMED)
        g_string_append(list, ", …");
    return count;
}

static size_t list_frames(GString *list, const gn_overview *overview,
                          const gn_overview_input *input, bool dropped)
{
    size_t count = 0;
    for (size_t i = 0; i < overview->frame_count; i++) {
        const gn_overview_frame *frame = &overview->frames[i];
        if (frame->input != input || frame->dropped != dropped || count++ >= MAX_NAMED)
            continue;
        g_string_append(list, list->len ? ", " : "");
        if (frame->score)
            g_string_append_printf(list, "%" PRId64, frame->score->frame);
        else
            g_string_append(list, frame->stem);
    }
    if (count > MAX_NAMED)
        g_string_append(list, ", …");
    return count;
}

static size_t count_passed_over(const gn_overview *overview, const gn_overview_input *input)
{
    size_t count = 0;
    for (size_t i = 0; i < input->score_count; i++)
        count += !input->scores[i].rejection;
    for (size_t i = 0; i < overview->frame_count; i++) {
        const gn_overview_frame *frame = &overview->frames[i];
        count -= count && frame->input == input && frame->score && !frame->score->rejection;
    }
    return count;
}

// Empties `list`.
static void add_fate(GString *page, size_t count, const char *tone, const char *fate,
                     const char *reason, GString *list)
{
    if (count)
        gn_page_add(page, "<tr><td>%zu<td><b class=%s>%s</b><td>%s<td class=note>%s\n", count, tone,
                    fate, reason, list->str);
    g_string_truncate(list, 0);
}

static void add_fates(GString *page, const gn_context *ctx, const gn_overview *overview,
                      const gn_overview_input *input)
{
    const json_t *options = gn_input_find(ctx->project, input->name).options;
    g_autoptr(GString) list = g_string_new(NULL);
    gn_page_add(page, "<table><tr><th>Frames<th>Fate<th>Why<th>Which\n");
    add_fate(page, list_frames(list, overview, input, false), "good", "picked", "", list);
    add_fate(page, list_frames(list, overview, input, true), "warn", "dropped",
             "deleted, or named by --drop", list);
    for (size_t f = 0; f < G_N_ELEMENTS(filters); f++) {
        g_autofree char *reason =
            g_strdup_printf("%s %.40s (--%s)", filters[f].meaning,
                            gn_json_text(options, filters[f].option), filters[f].option);
        add_fate(page, list_rejected(list, input, filters[f].word), "bad", filters[f].word, reason,
                 list);
    }
    if (input->score_count && !input->stills) {
        add_fate(page, count_passed_over(overview, input), "cold", "passed over",
                 "a sharper frame nearby was picked", list);
        const int64_t span = input->scores[input->score_count - 1].frame - input->scores[0].frame;
        add_fate(page, span + 1 - input->score_count, "bad", "lost", "damaged in the video", list);
    }
    gn_page_add(page, "</table>\n");
}

static void add_inputs(GString *page, const gn_context *ctx, const gn_overview *overview)
{
    for (size_t i = 0; i < MIN(overview->input_count, MAX_CHARTS); i++) {
        const gn_overview_input *input = &overview->inputs[i];
        gn_page_add(page, "<h2>%s</h2>\n", input->name);
        if (input->score_count)
            add_timeline(page, overview, input);
        add_fates(page, ctx, overview, input);
    }
    if (overview->input_count > MAX_CHARTS)
        gn_page_add(page, "<p class=note>And %zu more inputs, which `gnomon gui` shows.</p>\n",
                    overview->input_count - MAX_CHARTS);
}

static void add_run(GString *page, const gn_context *ctx)
{
    static const char *const names[] = {"extract", "cubemap", "masks", "rig", "reconstruct"};
    gn_page_add(page, "<h2>The last run that changed the project</h2>\n"
                      "<table><tr><th>Stage<th>Seconds<th>\n");
    for (size_t stage = 0; stage < G_N_ELEMENTS(names); stage++) {
        const bool cuts = stage == GN_STAGE_EXTRACT && ctx->feeds_faces;
        if (ctx->outcome->stages >> stage & 1)
            gn_page_add(page, "<tr><td>%s<td>%.2f<td class=note>%s\n", names[stage],
                        ctx->outcome->summary.seconds[stage],
                        cuts ? "with the faces of new frames" : "");
        else
            gn_page_add(page, "<tr class=note><td>%s<td>–<td>not run\n", names[stage]);
    }
    gn_page_add(page, "</table>\n");
    add_lines(page, ctx->outcome->lines, "note");
}

static void add_commands(GString *page, const gn_context *ctx)
{
    if (gn_project_has(ctx->project, GN_DATASET_FOLDER "/transforms.json")) {
        gn_page_add(page, "<h2>Next</h2>\n<p class=note>Train on it, in the project folder:</p>\n"
                          "<pre>" GN_TRAINER GN_DATASET_FOLDER "</pre>\n");
        return;
    }
    g_auto(GStrv) commands = gn_colmap_commands(".", gn_rig_contents_of(ctx->project));
    g_autofree char *script = g_strjoinv("\n", commands);
    gn_page_add(page,
                "<h2>Next</h2>\n<p class=note>In the project folder:</p>\n"
                "<pre>gnomon reconstruct --project-dir .</pre>\n"
                "<p class=note>Or COLMAP 3.12 or later by hand:</p>\n<pre>%s</pre>\n",
                script);
}

static GString *make_page(gn_context *ctx, const char *last_report, gn_error *err)
{
    g_autoptr(gn_overview) overview = gn_overview_of(ctx->project, err);
    g_autoptr(gn_overview_scene) solved = overview ? gn_overview_scene_of(ctx->project, err) : NULL;
    if (!solved)
        return NULL;
    g_autofree char *folder = g_canonicalize_filename(ctx->project->folder, NULL);
    g_autofree char *name = g_path_get_basename(folder), *title = g_utf8_make_valid(name, -1);
    g_autoptr(GString) page = gn_page_begin(title), end = g_string_new(NULL);
    if (!gn_add_map(page, solved, err))
        return NULL;
    add_totals(page, overview);
    add_notes(page, ctx, solved);
    add_inputs(page, ctx, overview);
    add_run(end, ctx);
    add_commands(end, ctx);
    gn_page_end(end);
    if (!gn_add_cards(page, ctx, overview, last_report, MAX_BYTES - page->len - end->len, err))
        return NULL;
    return g_string_append(g_steal_pointer(&page), end->str);
}

static bool run(gn_context *ctx, gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(ctx->project, GN_REPORT_FILE, &state, err))
        return false;
    const gn_output output = {GN_REPORT_FILE, recipe_of(ctx)};
    const char *path = gn_project_path(ctx->project, GN_REPORT_FILE);
    if (state.owner != GN_MISSING && state.recipe == output.recipe)
        return true;
    if (gn_is_users(&state)) {
        gn_note(ctx, "%s is yours, so it stays as it is; move it to get a new report.", path);
        return true;
    }
    g_autofree char *last = gn_file_read_text(path, MAX_BYTES, NULL);
    g_autoptr(GString) page = make_page(ctx, last ? last : "", err);
    if (!page || !gn_project_write_page(ctx->project, &output, page, err))
        return false;
    gn_say(ctx, "The report is %s.", path);
    return true;
}

static bool follows(const gn_context *ctx)
{
    return ctx->whole_job || (gn_project_find(ctx->project, GN_REPORT_FILE, NULL) &&
                              gn_project_has(ctx->project, GN_REPORT_FILE));
}

static bool tidy(gn_context *ctx, gn_error *err)
{
    return !ctx->outcome->emptied || gn_project_withdraw(ctx->project, GN_REPORT_FILE, err);
}

const gn_stage_type gn_report_stage = {
    .name = "report",
    .stage = GN_STAGE_COUNT,
    .implied = true,
    .follows = follows,
    .sharding = GN_NEEDS_ALL,
    .state_size = sizeof(gn_thumbnails),
    .prepare = gn_thumbnails_prepare,
    .on_face = gn_thumbnails_offer,
    .run = run,
    .tidy = tidy,
    .clear = gn_thumbnails_clear,
};
