#include "capture/overview/overview.h"

#include <stdlib.h>

#include "base/file.h"
#include "capture/outputs/faces.h"
#include "capture/stages/extract/extract.h"
#include "capture/stages/extract/naming.h"
#include "capture/store/names.h"

static void judge_scores(gn_overview_input *input, const GArray *rows, const gn_options *options)
{
    const gn_selection selection = gn_selection_from(options);
    const gn_score *scores = (const gn_score *)rows->data;
    input->scores = g_new(gn_overview_score, rows->len);
    input->score_count = rows->len;
    for (size_t i = 0; i < rows->len; i++) {
        const bool follows = i > 0 && scores[i - 1].frame == scores[i].frame - 1;
        input->scores[i] = (gn_overview_score){scores[i].frame, scores[i].sharpness,
                                               gn_rejection(&selection, &scores[i], follows)};
    }
}

// A CSV that cannot be read is for the extract stage to complain of. Here it is no scores.
static bool read_input(gn_run *run, const char *name, gn_overview_input *shown, gn_error *err)
{
    g_autoptr(gn_input) input = gn_input_create(run, name, NULL, false, NULL, err);
    if (!input)
        return false;
    *shown = (gn_overview_input){g_strdup(name), g_strdup(input->path), input->stills};
    g_autofree char *csv = gn_scores_path(name);
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", csv);
    g_autoptr(GArray) rows = NULL;
    if (gn_scores_load(run, input, gn_json_hash(entry, "recipe"), &rows, NULL) && rows)
        judge_scores(shown, rows, input->options);
    return true;
}

static bool read_inputs(gn_run *run, gn_overview *overview, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_input_names(run);
    overview->inputs = g_new0(gn_overview_input, names->len);
    for (; overview->input_count < names->len; overview->input_count++)
        if (!read_input(run, names->pdata[overview->input_count],
                        &overview->inputs[overview->input_count], err))
            return false;
    return true;
}

// The frames so far, as gn_overview_frame by stem.
typedef struct gathering {
    gn_run *run;
    const gn_overview *overview;
    GHashTable *frames;
} gathering;

static gn_overview_frame *frame_named(const gathering *g, const char *stem)
{
    gn_overview_frame *frame = g_hash_table_lookup(g->frames, stem);
    if (!frame) {
        frame = g_new0(gn_overview_frame, 1);
        frame->stem = g_strdup(stem);
        g_hash_table_insert(g->frames, frame->stem, frame);
    }
    return frame;
}

static int by_name(const void *name, const void *input)
{
    return gn_natural_compare(name, ((const gn_overview_input *)input)->name);
}

static int by_number(const void *number, const void *score)
{
    const int64_t a = *(const int64_t *)number, b = ((const gn_overview_score *)score)->frame;
    return (a > b) - (a < b);
}

static void set_origin(const gathering *g, gn_overview_frame *frame, const char *name)
{
    const gn_overview *overview = g->overview;
    if (!name || !overview->input_count)
        return;
    const gn_overview_input *input = frame->input =
        bsearch(name, overview->inputs, overview->input_count, sizeof *input, by_name);
    const char *bar = strrchr(frame->stem, '_');
    if (input && !input->stills && input->score_count && bar)
        frame->score = bsearch(&(int64_t){g_ascii_strtoll(bar + 1, NULL, 10)}, input->scores,
                               input->score_count, sizeof *frame->score, by_number);
}

static void gather_dropped(const gathering *g)
{
    gn_record *record = g->run->project->record;
    g_autoptr(GPtrArray) stems = gn_record_keys(record, "dropped", "");
    for (unsigned i = 0; i < stems->len; i++) {
        g_autoptr(json_t) input = gn_record_get(record, "dropped", stems->pdata[i]);
        gn_overview_frame *frame = frame_named(g, stems->pdata[i]);
        frame->dropped = true;
        set_origin(g, frame, json_string_value(input));
    }
}

static bool gather_images(const gathering *g, gn_error *err)
{
    gn_project *project = g->run->project;
    g_autoptr(GArray) files = gn_name_frames(g->run, err);
    for (unsigned i = 0; files && i < files->len; i++) {
        const gn_frame_file *file = &g_array_index(files, gn_frame_file, i);
        g_autoptr(json_t) entry = gn_record_get(project->record, "files", file->path);
        gn_overview_frame *frame = frame_named(g, file->stem);
        *frame = (gn_overview_frame){frame->stem, .image = gn_project_path(project, file->path)};
        set_origin(g, frame, gn_json_text(entry, "origin"));
    }
    return files;
}

static void add_face(const gathering *g, const gn_face_file *file, GHashTable *masks)
{
    const gn_project *project = g->run->project;
    gn_overview_frame *frame = frame_named(g, file->stem);
    g_autofree char *stem = gn_safe_stem(file->path);
    const GPtrArray *paths = g_hash_table_lookup(masks, stem);
    frame->faces = g_renew(gn_overview_face, frame->faces, frame->face_count + 1);
    frame->faces[frame->face_count++] = (gn_overview_face){
        g->run->cameras.all[file->camera].name,
        gn_project_path(project, file->path),
        paths ? gn_project_path(project, paths->pdata[0]) : NULL,
    };
}

static bool gather_faces(const gathering *g, gn_error *err)
{
    g_autoptr(GArray) files = gn_list_faces(g->run, err);
    g_autoptr(GHashTable) masks = files ? gn_list_masks(g->run, GN_FACE_MASKS_FOLDER, err) : NULL;
    for (int camera = 0; masks && camera < g->run->cameras.count; camera++)
        for (unsigned i = 0; i < files->len; i++)
            if (g_array_index(files, gn_face_file, i).camera == camera)
                add_face(g, &g_array_index(files, gn_face_file, i), masks);
    return masks;
}

static int by_stem(const void *a, const void *b)
{
    return gn_natural_compare(((const gn_overview_frame *)a)->stem,
                              ((const gn_overview_frame *)b)->stem);
}

static bool read_frames(gn_run *run, gn_overview *overview, gn_error *err)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const gathering g = {run, overview, frames};
    gather_dropped(&g);
    const bool ok = gather_images(&g, err) && gather_faces(&g, err);

    overview->frames = g_new(gn_overview_frame, g_hash_table_size(frames) + 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, frames);
    for (void *frame; g_hash_table_iter_next(&each, NULL, &frame);)
        overview->frames[overview->frame_count++] = *(gn_overview_frame *)frame;
    qsort(overview->frames, overview->frame_count, sizeof *overview->frames, by_stem);
    return ok;
}

gn_overview *gn_overview_of(gn_project *project, gn_error *err)
{
    g_autoptr(gn_overview) overview = g_new0(gn_overview, 1);
    g_autoptr(json_t) options = gn_record_get(project->record, "options", "capture");
    g_autoptr(GPtrArray) no_inputs = g_ptr_array_new();
    overview->recorded = options;
    overview->options = gn_options_merge(NULL, options, err);
    gn_run run = {.options = overview->options, .project = project, .inputs = no_inputs};
    return run.options && gn_cameras_from(&run.cameras, run.options, err) &&
                   read_inputs(&run, overview, err) && read_frames(&run, overview, err)
               ? g_steal_pointer(&overview)
               : NULL;
}

gn_overview *gn_overview_read(const char *folder, gn_error *err)
{
    g_autoptr(gn_project) project = g_new0(gn_project, 1);
    project->folder = g_strdup(folder);
    project->record = gn_record_peek(folder, err);
    return project->record ? gn_overview_of(project, err) : NULL;
}

void gn_overview_free(gn_overview *overview)
{
    if (!overview)
        return;
    for (size_t i = 0; i < overview->frame_count; i++) {
        const gn_overview_frame *frame = &overview->frames[i];
        for (size_t f = 0; f < frame->face_count; f++) {
            g_free(frame->faces[f].image);
            g_free(frame->faces[f].mask);
        }
        g_free(frame->faces);
        g_free(frame->image);
        g_free(frame->stem);
    }
    for (size_t i = 0; i < overview->input_count; i++) {
        g_free(overview->inputs[i].scores);
        g_free(overview->inputs[i].path);
        g_free(overview->inputs[i].name);
    }
    g_free(overview->frames);
    g_free(overview->inputs);
    gn_options_free(overview->options);
    g_free(overview);
}
