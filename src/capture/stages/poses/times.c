// Records of format 1 have no frame's time, and no video's rate.
#include <math.h>

#include "capture/stages/extract/examine.h"
#include "capture/stages/extract/opening.h"
#include "capture/stages/poses/poses.h"

static bool lacks_times(const gn_project *project, const GPtrArray *paths)
{
    gn_output file;
    for (unsigned i = 0; i < paths->len; i++)
        if (gn_project_find(project, paths->pdata[i], &file) && file.frame &&
            isnan(file.source.time))
            return true;
    return false;
}

static bool add_times(gn_context *ctx, const char *name, gn_error *err)
{
    gn_project *project = ctx->project;
    gn_input_record record = gn_input_find(project, name);
    g_autoptr(GPtrArray) paths = gn_record_find(project->record, "input", name);
    if (record.stills || (!isnan(record.rate) && !lacks_times(project, paths)))
        return true;
    g_autoptr(gn_input) input = gn_video_again(ctx, name);
    if (!input)
        return gn_proceed(ctx->monitor, err);
    g_autoptr(GArray) times =
        gn_input_open(ctx, input, err) ? gn_video_times(input->video, INFINITY, err) : NULL;
    if (!times)
        return false;
    gn_output file;
    for (unsigned i = 0; i < paths->len; i++) {
        if (!gn_project_find(project, paths->pdata[i], &file) || !isnan(file.source.time) ||
            (uint64_t)file.source.number >= times->len)
            continue;
        file.source.time = g_array_index(times, double, file.source.number);
        if (!gn_project_amend(project, &file, err))
            return false;
    }
    record.rate = input->video->rate;
    return gn_input_save(project, name, &record, err);
}

bool gn_add_times(gn_context *ctx, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_input_names(ctx->project);
    for (unsigned i = 0; i < names->len; i++)
        if (!add_times(ctx, names->pdata[i], err))
            return false;
    return true;
}
