#include "capture/stages/extract/output.h"

#include <math.h>
#include <sys/stat.h>

#include "base/file.h"
#include "capture/outputs/region.h"
#include "capture/stages/extract/csv.h"

enum { MAX_CSV_BYTES = 1 << 30 }; // Six days at 30 frames a second.

const char *gn_scores_topic(const gn_project *project, const char *name)
{
    return gn_text(project, "scores-" GN_HASH_FORMAT, gn_hash_of("%s", name));
}

GArray *gn_scores_read(const gn_project *project, const char *name, gn_error *err)
{
    const char *full = gn_project_path(project, gn_scores_path(project, name));
    g_autofree char *text = gn_file_read_text(full, MAX_CSV_BYTES, err);
    return text ? gn_scores_parse(text, full, err) : NULL;
}

// An empty file is what a power cut leaves of a new one.
bool gn_scores_load(const gn_project *project, const gn_input *input, gn_hash recipe,
                    GArray **scores, gn_error *err)
{
    gn_output csv;
    struct stat info;
    const bool reusable = gn_project_find(project, gn_scores_path(project, input->name), &csv) &&
                          csv.recipe == recipe && !input->params.regenerate &&
                          stat(gn_project_path(project, csv.path), &info) == 0 && info.st_size;
    *scores = reusable ? gn_scores_read(project, input->name, err) : NULL;
    return *scores || !reusable;
}

bool gn_scores_save(gn_project *project, const gn_input *input, gn_hash recipe,
                    const GArray *scores, const char *damage, gn_error *err)
{
    g_autoptr(GString) text = gn_scores_format((const gn_score *)scores->data, scores->len);
    return gn_project_write(
        project, &(gn_output){gn_scores_path(project, input->name), recipe, .damage = damage},
        text->str, text->len, err);
}

bool gn_frame_is_due(gn_project *project, const gn_frame_record *frame, bool *due, gn_error *err)
{
    const char *const extensions[] = {frame->extension, "jpg", "png"};
    *due = !gn_is_dropped(project, frame->stem, NULL);
    for (size_t i = 0; *due && i < G_N_ELEMENTS(extensions); i++) {
        const gn_output output = {
            gn_text(project, GN_FRAMES_FOLDER "/%s.%s", frame->stem, extensions[i]),
            frame->identity};
        gn_file_state state;
        if (!gn_project_inspect(project, output.path, &state, err))
            return false;
        *due = !gn_is_users(&state) && !gn_is_current(&state, &output);
    }
    // A still's number changes when others join or leave its folder, and format 1 had no lenses.
    gn_output entry;
    if (*due || !gn_project_find(project, frame->path, &entry) ||
        (entry.source.number == frame->source.number && entry.source.lens == frame->source.lens))
        return true;
    entry.source.number = frame->source.number;
    entry.source.lens = frame->source.lens;
    entry.source.focal = frame->source.focal;
    entry.source.portrait = frame->source.portrait;
    return gn_project_amend(project, &entry, err);
}

// The mask reaches a little into the picture, past the dark fringe that resampling and JPEG leave.
bool gn_coverage_write(gn_context *ctx, const gn_frame_record *frame, const gn_footage *footage,
                       const gn_image *alpha, gn_error *err)
{
    const char *path = gn_text(ctx->project, GN_COVERAGE_FOLDER "/%s.png", frame->stem);
    g_auto(gn_image) mask = {0};
    if (!footage->window.width && !alpha)
        return gn_project_withdraw(ctx->project, path, err);
    if (!gn_footage_coverage(&ctx->machine, footage, alpha, &mask, err))
        return false;
    g_auto(gn_region) unseen = gn_region_of(&mask, true);
    gn_region_paint(&unseen, (gn_brush){GN_EXCLUDED, 2 * M_PI / MIN(mask.height, 1024)}, &mask);
    return gn_project_write_image(ctx->project, &(gn_output){path, frame->identity, frame->stem},
                                  &mask, 0, err);
}

bool gn_frame_write(gn_context *ctx, const gn_input *input, const gn_frame_record *frame,
                    const gn_planes *planes, gn_error *err)
{
    const gn_output output = gn_frame_output(frame);
    g_auto(gn_bytes) file = {0};
    if (!gn_planes_encode(&ctx->machine, planes, gn_image_format_of(frame->path),
                          input->params.quality, &file, err) ||
        !gn_position_embed(&frame->position, planes->planes->width, planes->planes->height, &file,
                           err))
        return gn_fail_in(err, "%s/%s", ctx->project->folder, frame->path);
    return gn_project_write(ctx->project, &output, file.data, file.size, err);
}
