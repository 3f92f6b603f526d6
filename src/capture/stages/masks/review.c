#include "capture/stages/masks/review.h"

#include <math.h>

#include "capture/overview/overview.h"
#include "capture/stages/masks/detections.h"
#include "capture/stages/masks/face_masks.h"
#include "capture/stages/masks/neighbours.h"

enum { PREVIEW_SIDE = 2048, PREVIEW_QUALITY = 85, NEIGHBOURS = 3, MOST_NAMED = 20 };

// A dip is to less than half of what is usual around the frame, where that is more than a speck.
#define DIP_RATIO   0.5
#define LEAST_USUAL 0.002

static bool draw_frame(const char *path, gn_layers *layers, gn_image *overlay, gn_error *err)
{
    g_auto(gn_image) mask = {0};
    if (!gn_image_read_small(path, PREVIEW_SIDE, overlay, err) ||
        !gn_mask_blank(&mask, overlay->width, overlay->height, err) ||
        !gn_layers_paint(layers, &mask, err))
        return false;
    gn_tint_excluded(overlay, &mask);
    return true;
}

static bool update_preview(gn_context *ctx, const gn_frame_record *frame, const gn_face *face,
                           gn_layers *layers, gn_error *err)
{
    gn_project *project = ctx->project;
    gn_output output = {gn_text(project, GN_PREVIEWS_FOLDER "/%s.jpg", gn_stem_of(frame, face)),
                        .frame = frame->stem};
    gn_file_state state, picture = {0}, mask = {0};
    if (!gn_project_inspect(project, output.path, &state, err) ||
        (face && !(gn_project_inspect(project, face->path, &picture, err) &&
                   gn_project_inspect(project, gn_face_mask_path(project, face), &mask, err))))
        return false;
    output.recipe = face ? gn_hash_pair(picture.content, mask.content)
                         : gn_hash_pair(frame->identity, layers->identity);
    gn_want(ctx, output.path);
    gn_overview_face files = {
        .image = (char *)gn_project_path(project, face ? face->path : frame->path)};
    if (mask.owner != GN_MISSING)
        files.mask = (char *)gn_project_path(project, gn_face_mask_path(project, face));
    g_auto(gn_image) overlay = {0};
    return gn_is_current(&state, &output) ||
           ((face ? gn_overview_draw_face(&files, PREVIEW_SIDE, &overlay, err)
                  : draw_frame(files.image, layers, &overlay, err)) &&
            gn_project_write_image(project, &output, &overlay, PREVIEW_QUALITY, err));
}

bool gn_update_previews(gn_context *ctx, const gn_mask_params *params, const gn_frame_record *frame,
                        gn_layers *layers, gn_error *err)
{
    if (params->previews && frame->path &&
        (params->projection != GN_MASK_CUBEMAP || gn_is_flat(frame)))
        return update_preview(ctx, frame, NULL, layers, err);
    for (int i = 0; params->previews && i < frame->face_count; i++)
        if (!update_preview(ctx, frame, &frame->faces[i], layers, err))
            return false;
    return true;
}

// Dips are judged by detections alone, since a cap or a static mask would hide them.
static double detected_share(const gn_project *project, const gn_frame_record *frame)
{
    gn_output detection;
    if (gn_detection_find(project, frame, NULL, &detection))
        return (double)detection.share / GN_BILLION;
    double share = 0;
    for (int i = 0; i < frame->face_count; i++)
        if (gn_detection_find(project, frame, &frame->faces[i], &detection))
            share += (double)detection.share / GN_BILLION / frame->face_count;
    return share;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool dips(const GArray *frames, const double *shares, int index)
{
    double around[2 * NEIGHBOURS] = {0};
    int count = 0;
    for (int i = MAX(index - NEIGHBOURS, 0); i <= MIN(index + NEIGHBOURS, (int)frames->len - 1);
         i++)
        if (i != index && gn_in_sequence(gn_frame_at(frames, i), gn_frame_at(frames, index)))
            around[count++] = shares[i];
    qsort(around, count, sizeof *around, by_value);
    return around[count / 2] > LEAST_USUAL && shares[index] < DIP_RATIO * around[count / 2];
}

static void name_dips(gn_context *ctx, const GArray *frames, const bool *mended, bool previews)
{
    g_autofree double *shares = g_new0(double, frames->len + 1);
    for (unsigned i = 0; i < frames->len; i++)
        shares[i] = detected_share(ctx->project, gn_frame_at(frames, i));
    g_autoptr(GString) names = g_string_new(NULL);
    int count = 0;
    for (int i = 0; i < (int)frames->len; i++)
        if (!mended[i] && dips(frames, shares, i) && count++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   gn_frame_at(frames, i)->stem);
    if (count > MOST_NAMED)
        g_string_append_printf(names, " and %d more", count - MOST_NAMED);
    if (count)
        gn_note(ctx, "The masked share drops suddenly, so someone may have been missed, in %s.%s",
                names->str, previews ? "" : " Set " GN_OPT("mask-preview") " to see the masks.");
}

void gn_masks_sum_up(gn_context *ctx, const gn_mask_params *params, const GArray *frames,
                     const bool *mended)
{
    double sum = 0, least = 1, most = 0;
    GN_EACH (const gn_frame_record, frame, frames) {
        const double share = fmax(gn_masked_share(ctx->project, frame->stem, NULL), 0);
        sum += share;
        least = fmin(least, share);
        most = fmax(most, share);
    }
    if (frames->len)
        gn_say(ctx, "Masked %.1f%% of %u frame%s, from %.1f%% to %.1f%%.", 100 * sum / frames->len,
               frames->len, gn_plural(frames->len), 100 * least, 100 * most);
    if (params->previews)
        gn_say(ctx, "Overlays are in %s/" GN_PREVIEWS_FOLDER ".", ctx->project->folder);
    name_dips(ctx, frames, mended, params->previews);
}

bool gn_note_own_face_masks(gn_context *ctx, gn_error *err)
{
    g_autoptr(GPtrArray) paths = gn_project_paths(ctx->project, GN_FACE_MASKS_FOLDER, err);
    int count = 0;
    GN_EACH (const char, path, paths)
        count +=
            gn_image_format_of(path) == GN_FORMAT_PNG && !gn_project_find(ctx->project, path, NULL);
    if (count)
        gn_note(ctx,
                "Your %d mask%s in " GN_FACE_MASKS_FOLDER
                " count%s in place of ours; one in " GN_MASKS_FOLDER
                " would be united with what was found.",
                count, gn_plural(count), count == 1 ? "s" : "");
    return paths;
}
