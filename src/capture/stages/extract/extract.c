#include "capture/stages/extract/extract.h"

#include <sys/stat.h>

#include <math.h>

#include "base/file.h"
#include "capture/outputs/drops.h"
#include "capture/outputs/layers.h"
#include "capture/stages/extract/csv.h"

enum { MAX_CSV_BYTES = 1 << 30 }; // Six days at 30 frames a second.

bool gn_scores_load(gn_run *run, const gn_input *input, gn_hash recipe, GArray **scores,
                    gn_error *err)
{
    g_autofree char *path = gn_scores_path(input->name),
                    *full = gn_project_path(run->project, path);
    *scores = NULL;
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", path);
    if (!gn_project_has(run->project, path) || gn_json_hash(entry, "recipe") != recipe ||
        gn_options_flag(input->options, "extract-regenerate-metadata"))
        return true;
    struct stat info;
    if (stat(full, &info) == 0 && !info.st_size) // What a power cut leaves of a new file.
        return true;
    g_autofree char *text = gn_file_read_text(full, MAX_CSV_BYTES, err);
    return text && (*scores = gn_scores_parse(text, full, err));
}

bool gn_scores_save(gn_run *run, const gn_input *input, gn_hash recipe, const GArray *scores,
                    const char *damage, gn_error *err)
{
    g_autofree char *path = gn_scores_path(input->name);
    g_autoptr(GString) text = gn_scores_format((const gn_score *)scores->data, scores->len);
    return gn_project_write(run->project, &(gn_output){path, recipe, .origin = damage}, text->str,
                            text->len, err);
}

bool gn_frame_is_due(gn_run *run, const gn_frame_file *frame, bool *due, gn_error *err)
{
    const char *const extensions[] = {frame->extension, "jpg", "png"};
    *due = !gn_is_dropped(run, frame->stem);
    for (size_t i = 0; *due && i < G_N_ELEMENTS(extensions); i++) {
        g_autofree char *path =
            g_strdup_printf(GN_FRAMES_FOLDER "/%s.%s", frame->stem, extensions[i]);
        gn_file_state state;
        if (!gn_project_inspect(run->project, path, &state, err))
            return false;
        *due = !gn_is_users(&state) && !gn_is_current(&state, &(gn_output){path, frame->identity});
    }
    return true;
}

// The mask reaches a little into the picture, past the dark fringe that resampling and JPEG leave.
bool gn_coverage_write(gn_run *run, const gn_frame_file *frame, const gn_footage *footage,
                       const gn_image *alpha, gn_error *err)
{
    g_autofree char *path = gn_subject_path(run, GN_COVERAGE_FOLDER, frame->stem, NULL, "png");
    g_auto(gn_image) mask = {0};
    if (!footage->window.width && !alpha)
        return gn_withdraw(run, path, err);
    if (!gn_footage_coverage(&run->machine, footage, alpha, &mask, err))
        return false;
    g_auto(gn_region) unseen = gn_region_of(&mask, true);
    gn_region_paint(&unseen, (gn_brush){GN_EXCLUDED, 2 * M_PI / MIN(mask.height, 1024)}, &mask);
    return gn_mask_write(run, &(gn_output){path, frame->identity, frame->stem}, &mask, err);
}

bool gn_frame_write(gn_run *run, const gn_input *input, const gn_frame_file *frame,
                    const gn_planes *planes, gn_error *err)
{
    const gn_output output = {frame->path, frame->identity, frame->stem, input->name};
    const int quality = (int)gn_options_int(input->options, "extract-jpeg-quality");
    g_auto(gn_bytes) file = {0};
    if (!gn_planes_encode(&run->machine, planes, gn_image_format_of(frame->path), quality, &file,
                          err) ||
        !gn_position_embed(&frame->position, planes->planes->width, planes->planes->height, &file,
                           err))
        return gn_fail_in(err, "%s/%s", run->project->folder, frame->path);
    return gn_project_write(run->project, &output, file.data, file.size, err);
}

bool gn_frames_conclude(gn_run *run, const gn_input *input, GHashTable *picked, gn_error *err)
{
    g_autoptr(GHashTable) kept = gn_string_set();
    GHashTableIter each;
    g_hash_table_iter_init(&each, picked);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);)
        g_hash_table_add(run->share ? run->share : kept, gn_safe_stem(path));
    if (run->share)
        return true;

    g_autoptr(GHashTable) retired = gn_string_set();
    g_autoptr(GPtrArray) paths = gn_input_files(run, input->name);
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *stem = gn_safe_stem(path);
        gn_file_state state;
        if (g_hash_table_contains(picked, path))
            continue;
        if (!gn_project_inspect(run->project, path, &state, err))
            return false;
        if (gn_is_users(&state))
            continue;
        if (!g_hash_table_contains(kept, stem))
            g_hash_table_add(retired, g_steal_pointer(&stem));
        else if (!gn_project_discard(run->project, path, err)) // It lives on in another format.
            return false;
    }
    return gn_retire_frames(run, retired, err);
}

bool gn_extract(gn_run *run, gn_error *err)
{
    if (run->shard.count)
        run->share = gn_string_set();
    for (unsigned i = 0; i < run->inputs->len; i++) {
        gn_input *input = run->inputs->pdata[i];
        // An input that cannot be split goes to one shard.
        const bool mine = !run->shard.count || (int)i % run->shard.count == run->shard.index;
        if (!(input->stills ? gn_extract_stills : gn_extract_video)(run, input, mine, err))
            return false;
    }
    return true;
}
