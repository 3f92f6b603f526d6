#include "capture/stages/cubemap/cubemap.h"

#include "capture/media/sphere.h"
#include "capture/outputs/faces.h"
#include "capture/stages/extract/naming.h"
#include "capture/stages/extract/opening.h"

typedef struct cubemap {
    gn_run *run;
    GArray *frames;
    unsigned *due;   // For each frame,
    int64_t *pixels; // and its size if any face is.
} cubemap;

static const gn_frame_file *frame_at(const cubemap *c, size_t index)
{
    return &g_array_index(c->frames, gn_frame_file, index);
}

static bool check_frame(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const cubemap *c = context;
    g_autofree char *path = gn_project_path(c->run->project, frame_at(c, index)->path);
    gn_image header;
    if (!gn_faces_due(c->run, frame_at(c, index), &c->due[index], err))
        return false;
    if (!c->due[index])
        return true;
    if (!gn_read_header(c->run, frame_at(c, index)->path, &header, err))
        return false;
    c->pixels[index] = (int64_t)header.width * header.height;
    return gn_require_panorama(path, header.width, header.height, err);
}

typedef struct video_source {
    gn_run *run;
    const gn_input *input;
} video_source;

static bool project_decoded(void *context, const gn_frame *frame, gn_error *err)
{
    const video_source *source = context;
    g_auto(gn_frame_file) file = gn_input_frame(source->input, frame->number);
    g_auto(gn_planes) planes = {0};
    return gn_frame_develop(frame, gn_space_for(gn_image_format_of(file.path)), &planes, err) &&
           gn_faces_write(source->run, &file, &planes, err);
}

// The numbers of the input's frames that lack faces. If `exact`, only of those whose files show
// just what decoding the video would give now.
static GArray *numbers_due(const cubemap *c, const gn_input *input, bool exact)
{
    GArray *numbers = g_array_new(false, false, sizeof(int64_t));
    for (unsigned i = 0; i < c->frames->len; i++) {
        const gn_frame_file *frame = frame_at(c, i);
        const char *bar = strrchr(frame->stem, '_');
        if (!c->due[i] || !bar || g_strcmp0(frame->input, input->name) != 0)
            continue;
        const int64_t number = g_ascii_strtoll(bar + 1, NULL, 10);
        g_auto(gn_frame_file) expected = gn_input_frame(input, number);
        if (!exact || expected.identity == frame->identity)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

// Decoding again spares the faces a generation of JPEG.
static bool project_from_video(const cubemap *c, const char *name, gn_error *err)
{
    g_autoptr(gn_input) input = gn_input_create(c->run, name, NULL, false, NULL, err);
    if (!input)
        return false;
    g_autoptr(GArray) candidates = numbers_due(c, input, false);
    if (input->stills || !candidates->len)
        return true;
    const bool same = gn_input_examine(c->run, input, NULL) && !input->altered;
    g_autoptr(GArray) numbers = same ? numbers_due(c, input, true) : NULL;
    if (!numbers || !numbers->len) {
        gn_run_say(c->run, "%s is gone or has changed, so faces come from its frames' files.",
                   input->path);
        return true;
    }
    const gn_frame_hook hook = {project_decoded, &(video_source){c->run, input},
                                (const int64_t *)numbers->data, numbers->len};
    return gn_fetch_frames(c->run, input, "cubemap", &hook, true, err);
}

// Our frames were recognised when they were extracted.
static bool check_stitched(const gn_run *run, const char *path, const gn_metadata *metadata,
                           const gn_planes *planes, gn_error *err)
{
    const gn_picture picture = gn_planes_picture(planes);
    return gn_options_choice(run->options, "projection") == GN_PROJECTION_EQUIRECT ||
           gn_require_whole_sphere(&run->machine, &(gn_sample){path, NULL, metadata, &picture, 1},
                                   err);
}

static bool project_from_file(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const cubemap *c = context;
    const gn_frame_file *frame = frame_at(c, index);
    g_autofree char *path = gn_project_path(c->run->project, frame->path);
    g_autoptr(json_t) entry = gn_record_get(c->run->project->record, "files", frame->path);
    g_auto(gn_planes) planes = {0};
    if (c->due[index] && !gn_faces_due(c->run, frame, &c->due[index], err))
        return false;
    if (!c->due[index])
        return true;
    gn_metadata metadata;
    if (!gn_metadata_read(path, &metadata, err))
        return false;
    gn_frame_file placed = *frame;
    placed.position = metadata.position;
    return gn_planes_read(&c->run->machine, path, &planes, err) &&
           (entry || check_stitched(c->run, path, &metadata, &planes, err)) &&
           gn_faces_write(c->run, &placed, &planes, err);
}

static bool conclude(const cubemap *c, gn_error *err)
{
    gn_run *run = c->run;
    g_autoptr(GHashTable) wanted = gn_string_set();
    for (unsigned i = 0; i < c->frames->len; i++)
        for (int camera = 0; camera < run->cameras.count; camera++)
            if (run->cameras.wanted >> camera & 1)
                g_hash_table_add(wanted, gn_face_path(run, frame_at(c, i), camera));
    run->summary->frames = (int)c->frames->len;
    run->summary->faces = (int)g_hash_table_size(wanted);
    gn_run_say(run, "%d face%s of %s pixels from %d frame%s.", run->summary->faces,
               gn_plural(run->summary->faces), gn_options_text(run->options, "cubemap-face-size"),
               run->summary->frames, gn_plural(run->summary->frames));
    return run->shard.count || gn_project_sweep(run->project, GN_FACES_FOLDER, wanted, err);
}

bool gn_cubemap(gn_run *run, gn_error *err)
{
    g_autoptr(GArray) frames = gn_list_frames(run, err);
    if (!frames)
        return false;
    g_autofree unsigned *due = g_new0(unsigned, frames->len + 1);
    g_autofree int64_t *pixels = g_new0(int64_t, frames->len + 1);
    cubemap c = {run, frames, due, pixels};
    if (!gn_run_each(run, NULL, NULL, frames->len, check_frame, &c, err))
        return false;
    g_autoptr(GPtrArray) inputs = gn_input_names(run);
    for (unsigned i = 0; i < inputs->len; i++)
        if (!project_from_video(&c, inputs->pdata[i], err))
            return false;
    int64_t most = 0;
    for (unsigned i = 0; i < frames->len; i++)
        most = MAX(most, pixels[i]);
    return gn_run_each_panorama(run, "cubemap", "frames", frames->len, most, project_from_file, &c,
                                err) &&
           conclude(&c, err);
}
