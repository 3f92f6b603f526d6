#include "capture/stages/masks/review.h"

#include <math.h>

#include "capture/outputs/detections.h"
#include "capture/outputs/face_masks.h"
#include "capture/overview/overview.h"

enum { PREVIEW_SIDE = 2048, PREVIEW_QUALITY = 85, NEIGHBOURS = 3, MOST_NAMED = 20 };

// A drop is to less than half of what is usual around the frame, where that is more than a speck.
#define DROP_RATIO  0.5
#define LEAST_USUAL 0.002

static bool draw_frame(gn_run *run, const gn_frame_file *frame, gn_layers *layers,
                       gn_image *overlay, gn_error *err)
{
    g_autofree char *path = gn_project_path(run->project, frame->path);
    g_auto(gn_image) mask = {0};
    if (!gn_image_read_small(path, PREVIEW_SIDE, overlay, err) ||
        !gn_mask_blank(&mask, overlay->width, overlay->height, err) ||
        !gn_layers_paint(run, layers, &mask, err))
        return false;
    gn_tint_excluded(overlay, &mask);
    return true;
}

static bool draw_face(gn_run *run, const gn_face_file *face, gn_image *overlay, gn_error *err)
{
    g_autofree char *name = gn_face_mask_path(run, face),
                    *mask = gn_project_path(run->project, name);
    g_autofree char *image = gn_project_path(run->project, face->path);
    const gn_overview_face files = {.image = image,
                                    .mask = gn_project_has(run->project, name) ? mask : NULL};
    return gn_overview_draw_face(&files, PREVIEW_SIDE, overlay, err);
}

static bool face_preview_recipe(gn_run *run, const gn_face_file *face, gn_hash *recipe,
                                gn_error *err)
{
    g_autofree char *path = gn_face_mask_path(run, face);
    gn_file_state picture, mask;
    if (!gn_project_inspect(run->project, face->path, &picture, err) ||
        !gn_project_inspect(run->project, path, &mask, err))
        return false;
    *recipe = gn_hash_pair(picture.content, mask.content);
    return true;
}

static bool update_preview(gn_run *run, const gn_subject *subject, gn_layers *layers,
                           const gn_face_file *face, bool wanted, gn_error *err)
{
    g_autofree char *path = gn_subject_path(run, GN_PREVIEWS_FOLDER, subject->stem, face, "jpg");
    if (!wanted)
        return gn_withdraw(run, path, err);
    gn_output output = {path, face ? 0 : gn_hash_pair(subject->frame->identity, layers->identity),
                        subject->stem};
    gn_file_state state;
    if ((face && !face_preview_recipe(run, face, &output.recipe, err)) ||
        !gn_project_inspect(run->project, path, &state, err))
        return false;
    g_auto(gn_image) overlay = {0};
    g_auto(gn_bytes) file = {0};
    return gn_is_current(&state, &output) ||
           ((face ? draw_face(run, face, &overlay, err)
                  : draw_frame(run, subject->frame, layers, &overlay, err)) &&
            gn_image_encode(&overlay, &(gn_image_write_params){GN_FORMAT_JPEG, PREVIEW_QUALITY},
                            &file, err) &&
            gn_project_write(run->project, &output, file.data, file.size, err));
}

bool gn_update_previews(gn_run *run, const gn_subject *subject, gn_layers *layers, bool of_faces,
                        gn_error *err)
{
    const bool wanted = gn_options_flag(run->options, "mask-preview");
    bool ok = update_preview(run, subject, layers, NULL, wanted && !of_faces, err);
    for (int i = 0; ok && i < subject->face_count; i++)
        ok = update_preview(run, subject, layers, &subject->faces[i], wanted && of_faces, err);
    return ok;
}

// Drops are judged by detections alone, since a cap or a static mask would hide them.
static double detected_share(gn_run *run, const gn_subject *subject)
{
    gn_detection detection;
    if (gn_detection_find(run, subject->stem, NULL, &detection))
        return detection.share;
    double share = 0;
    for (int i = 0; i < subject->face_count; i++)
        if (gn_detection_find(run, subject->stem, &subject->faces[i], &detection))
            share += detection.share / subject->face_count;
    return share;
}

// Stems that differ only in a final number are taken to be one sequence.
static bool in_sequence(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return !a[strspn(a, "0123456789")] && !b[strspn(b, "0123456789")];
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool drops(const gn_subjects *subjects, const double *shares, int index)
{
    double around[2 * NEIGHBOURS] = {0};
    int count = 0;
    for (int i = MAX(index - NEIGHBOURS, 0);
         i <= MIN(index + NEIGHBOURS, (int)subjects->all->len - 1); i++)
        if (i != index &&
            in_sequence(gn_subject_at(subjects, i)->stem, gn_subject_at(subjects, index)->stem))
            around[count++] = shares[i];
    qsort(around, count, sizeof *around, by_value);
    return around[count / 2] > LEAST_USUAL && shares[index] < DROP_RATIO * around[count / 2];
}

static void name_drops(gn_run *run, const gn_subjects *subjects, const bool *repainted)
{
    const int total = (int)subjects->all->len;
    g_autofree double *shares = g_new0(double, total + 1);
    for (int i = 0; i < total; i++)
        shares[i] = detected_share(run, gn_subject_at(subjects, i));
    g_autoptr(GString) names = g_string_new(NULL);
    int count = 0;
    for (int i = 0; i < total; i++)
        if (!repainted[i] && drops(subjects, shares, i) && count++ < MOST_NAMED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   gn_subject_at(subjects, i)->stem);
    if (count > MOST_NAMED)
        g_string_append_printf(names, " and %d more", count - MOST_NAMED);
    if (count)
        gn_run_note(
            run, "The masked share drops suddenly, so someone may have been missed, in %s.%s",
            names->str,
            gn_options_flag(run->options, "mask-preview") ? ""
                                                          : " --mask-preview shows the masks.");
}

// Unlike one in 02_masks, such a mask is united with nothing.
static void note_own_face_masks(gn_run *run)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, GN_FACE_MASKS_FOLDER, NULL);
    int count = 0;
    for (unsigned i = 0; names && !run->shard.count && i < names->len; i++) {
        g_autofree char *path = g_build_filename(GN_FACE_MASKS_FOLDER, names->pdata[i], NULL);
        g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", path);
        count += !entry && gn_image_format_of(path) == GN_FORMAT_PNG;
    }
    if (count)
        gn_run_note(run,
                    "Your %d mask%s in " GN_FACE_MASKS_FOLDER
                    " count%s in place of ours; one in " GN_MASKS_FOLDER
                    " would be united with what was found.",
                    count, gn_plural(count), count == 1 ? "s" : "");
}

void gn_masks_sum_up(gn_run *run, const gn_subjects *subjects, const bool *repainted)
{
    const int count = (int)subjects->all->len;
    double sum = 0, least = 1, most = 0;
    for (int i = 0; i < count; i++) {
        const double share = fmax(gn_masked_share(run, gn_subject_at(subjects, i)->stem), 0);
        sum += share;
        least = fmin(least, share);
        most = fmax(most, share);
    }
    if (count)
        gn_run_say(run, "Masked %.1f%% of %d frame%s, from %.1f%% to %.1f%%.", 100 * sum / count,
                   count, gn_plural(count), 100 * least, 100 * most);
    if (gn_options_flag(run->options, "mask-preview"))
        gn_run_say(run, "Overlays are in %s/" GN_PREVIEWS_FOLDER ".", run->project->folder);
    name_drops(run, subjects, repainted);
    note_own_face_masks(run);
}
