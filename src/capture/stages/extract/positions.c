// Giving a video's frames their positions, and taking positions out of a project.
#include "capture/stages/extract/extract.h"

static bool has_track_file(const gn_input *input)
{
    return input->params.gps && *input->params.gps;
}

// A track that has gone, as an SRT file does when only the video is moved, costs no frame its
// position.
bool gn_input_read_track(const gn_context *ctx, gn_input *input, gn_error *err)
{
    gn_input_record *r = &input->record;
    const gn_input_record *before = &input->before;
    const char *file = input->params.gps;
    const bool same_frames = r->look == before->look && !input->altered;
    const bool had_track = same_frames && before->track &&
                           g_str_equal(gn_json_text(before->options, "gps"), file ? file : "");
    r->reads_track = before->reads_track || !same_frames || file;
    r->track = had_track && !ctx->faces->no_gps ? before->track : 0;
    if (!r->reads_track || ctx->faces->no_gps ||
        (had_track && has_track_file(input) && !g_file_test(file, G_FILE_TEST_EXISTS)))
        return true;
    const gn_telemetry_params params = {
        .video = r->path, .track = file, .offset = input->params.gps_offset};
    if (!gn_telemetry_read(&input->telemetry, &params, err))
        return false;
    const GArray *points = input->telemetry.waypoints;
    if (points->len)
        r->track = gn_hash_bytes(points->data, points->len * sizeof(gn_waypoint));
    return true;
}

void gn_tracks_tell(gn_context *ctx, const GPtrArray *inputs)
{
    bool asked = false, any_video = false;
    GN_EACH (const gn_input, input, inputs) {
        const gn_telemetry *t = &input->telemetry;
        asked |= has_track_file(input);
        any_video |= !input->record.stills;
        if (t->source && input->record.track != input->before.track)
            gn_say(ctx, "%s: positions from %s.", input->name, t->source);
        if (*t->doubt && input->record.track != input->before.track)
            gn_note(ctx, "%s: %s; " GN_OPT("gps-offset") " corrects that.", input->name, t->doubt);
        if (!t->source && input->record.track)
            gn_note(ctx,
                    "The GPS track of %s is gone, so only the frames that it has already hold a "
                    "position.",
                    input->name);
    }
    if (asked && (!any_video || ctx->faces->no_gps))
        gn_note(ctx, GN_OPT("gps") " was not used: %s.",
                any_video ? GN_OPT("no-gps") " is set"
                          : "it is for videos, and stills have their own positions");
}

typedef struct removal {
    gn_context *ctx;
    GPtrArray *paths;
    bool *left; // For each: it is the user's, and holds a position.
} removal;

// A stripped frame gets a recipe of its own, so that it is made again if its source comes back.
static bool remove_position(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const removal *r = context;
    gn_project *project = r->ctx->project;
    const char *path = r->paths->pdata[index], *full = gn_project_path(project, path);
    gn_file_state state;
    gn_metadata metadata = {0};
    if (!gn_project_inspect(project, path, &state, err))
        return false;
    const bool is_kept =
        g_str_has_prefix(path, GN_KEPT_FOLDER) && gn_project_is_kept(project, state.content);
    if (!is_kept && state.owner != GN_OURS) {
        r->left[index] = gn_metadata_read(full, &metadata, NULL) && metadata.position.known;
        return true;
    }
    if (!gn_metadata_read(full, &metadata, err))
        return false;
    if (!metadata.has_tags)
        return true;
    if (gn_is_of_face(path))
        return r->ctx->feeds_faces || gn_project_discard(project, path, err);
    g_auto(gn_bytes) bare = {0};
    state.entry.recipe = gn_hash_pair(state.recipe, 0);
    return gn_image_strip(full, &bare, err) &&
           (is_kept ? gn_project_replace_kept(project, path, &bare, err)
                    : gn_project_write(project, &state.entry, bare.data, bare.size, err));
}

bool gn_remove_positions(gn_context *ctx, gn_error *err)
{
    static const char *const folders[] = {GN_FACES_FOLDER, GN_FRAMES_FOLDER,
                                          GN_KEPT_FOLDER "/" GN_FACES_FOLDER,
                                          GN_KEPT_FOLDER "/" GN_FRAMES_FOLDER};
    gn_project *project = ctx->project;
    g_autoptr(GPtrArray) paths =
        ctx->feeds_faces ? g_ptr_array_new() : gn_project_files(project, GN_RIG_FOLDER "/images");
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autoptr(GPtrArray) files = gn_project_paths(project, folders[i], err);
        if (!files)
            return false;
        GN_EACH (char, path, files)
            if (gn_frame_extension(path))
                g_ptr_array_add(paths, path);
    }
    g_autofree bool *left = g_new0(bool, paths->len + 1);
    if (!gn_each(ctx, NULL, NULL, paths->len, remove_position, &(removal){ctx, paths, left}, err))
        return false;
    int count = 0;
    const char *example = NULL;
    for (unsigned i = 0; i < paths->len; i++)
        if (left[i] && !count++)
            example = paths->pdata[i];
    if (count)
        gn_note(ctx,
                GN_OPT("no-gps") " changes no file that you added or edited, so the position is "
                                 "still in %d, such as %s.",
                count, gn_project_path(project, example));
    return true;
}
