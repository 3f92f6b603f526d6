#include "capture/overview/overview.h"

#include <stdlib.h>

#include "base/file.h"
#include "capture/stages/extract/output.h"

// A CSV that cannot be read is for the extract stage to report. Here it counts as no scores.
static gn_overview_input read_input(const gn_project *project, const char *name)
{
    const gn_input_record record = gn_input_find(project, name);
    const gn_selection selection = gn_input_params_recorded(record.options).selection;
    gn_overview_input input = {g_strdup(name), g_strdup(record.path), record.stills};
    g_autoptr(GArray) rows = gn_project_find(project, gn_scores_path(project, name), NULL)
                                 ? gn_scores_read(project, name, NULL)
                                 : NULL;
    input.score_count = rows ? rows->len : 0;
    input.scores = g_new(gn_overview_score, input.score_count);
    for (size_t i = 0; i < input.score_count; i++) {
        const gn_score *score = &g_array_index(rows, gn_score, i);
        const bool follows = i > 0 && score[-1].frame == score->frame - 1;
        input.scores[i] = (gn_overview_score){score->frame, score->sharpness,
                                              gn_rejection(&selection, score, follows)};
    }
    return input;
}

static int by_name(const void *name, const void *input)
{
    return gn_natural_compare(name, ((const gn_overview_input *)input)->name);
}

static int by_stem(const void *a, const void *b)
{
    return gn_natural_compare(((const gn_overview_frame *)a)->stem,
                              ((const gn_overview_frame *)b)->stem);
}

static char *whole_path(const gn_project *project, const char *path)
{
    return path ? g_strdup(gn_project_path(project, path)) : NULL;
}

static void add_frame(gn_overview *overview, const gn_project *project, gn_frame_record record)
{
    gn_overview_frame *frame = &overview->frames[overview->frame_count++];
    *frame = (gn_overview_frame){g_strdup(record.stem), .image = whole_path(project, record.path),
                                 .faces = g_new(gn_overview_face, record.face_count)};
    frame->dropped = !record.path && gn_is_dropped(project, record.stem, &record.source);
    if (record.source.input && overview->input_count)
        frame->input = bsearch(record.source.input, overview->inputs, overview->input_count,
                               sizeof *frame->input, by_name);
    if (frame->input && !frame->input->stills && frame->input->score_count)
        frame->score = bsearch(&record.source.number, frame->input->scores,
                               frame->input->score_count, sizeof *frame->score, gn_by_frame);
    for (int camera = 0; camera < project->cameras.count; camera++) {
        for (int i = 0; i < record.face_count; i++) {
            const gn_face *face = &record.faces[i];
            if (face->camera == camera)
                frame->faces[frame->face_count++] = (gn_overview_face){
                    project->cameras.all[camera].name, whole_path(project, face->path),
                    whole_path(project, face->masks ? face->masks->pdata[0] : NULL)};
        }
    }
}

static bool read_frames(const gn_project *project, gn_overview *overview, gn_error *err)
{
    g_autoptr(GArray) frames = gn_list_frames(project, err);
    g_autoptr(GPtrArray) dropped = gn_record_keys(project->record, "dropped", "");
    g_autoptr(GHashTable) listed = gn_string_set();
    if (!frames)
        return false;
    overview->frames = g_new(gn_overview_frame, frames->len + dropped->len + 1);
    GN_EACH (const gn_frame_record, frame, frames) {
        add_frame(overview, project, *frame);
        gn_set_add(listed, frame->stem);
    }
    GN_EACH (const char, stem, dropped)
        if (!g_hash_table_contains(listed, stem))
            add_frame(overview, project, (gn_frame_record){stem});
    qsort(overview->frames, overview->frame_count, sizeof *overview->frames, by_stem);
    return true;
}

gn_overview *gn_overview_of(gn_project *project, gn_error *err)
{
    g_autoptr(gn_overview) overview = g_new0(gn_overview, 1);
    const json_t *options = gn_record_get(project->record, "options", "capture");
    overview->recorded = options;
    if (!(overview->options = gn_options_merge(NULL, options, err)))
        return NULL;
    g_autoptr(GPtrArray) names = gn_input_names(project);
    overview->inputs = g_new(gn_overview_input, names->len);
    GN_EACH (const char, name, names)
        overview->inputs[overview->input_count++] = read_input(project, name);
    return read_frames(project, overview, err) ? g_steal_pointer(&overview) : NULL;
}

gn_overview *gn_overview_read(const char *folder, gn_error *err)
{
    g_autoptr(gn_project) project = gn_project_peek(folder, err);
    return project ? gn_overview_of(project, err) : NULL;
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
