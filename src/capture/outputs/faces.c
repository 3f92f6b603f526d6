#include "capture/outputs/faces.h"

#include "base/file.h"
#include "capture/media/pixels/gpu.h"
#include "capture/outputs/thumbnails.h"

char *gn_face_path(const gn_run *run, const gn_frame_file *frame, int camera)
{
    return g_strdup_printf(GN_FACES_FOLDER "/%s_%s.%s", frame->stem, run->cameras.all[camera].name,
                           frame->extension);
}

static int face_size(const gn_run *run)
{
    return (int)gn_options_int(run->options, "cubemap-face-size");
}

static int face_quality(const gn_run *run, const char *path)
{
    return gn_image_format_of(path) == GN_FORMAT_JPEG
               ? (int)gn_options_int(run->options, "cubemap-jpeg-quality")
               : 0;
}

static gn_output face_output(const gn_run *run, const gn_frame_file *frame, const char *path)
{
    const gn_hash recipe = gn_hash_of(
        GN_HASH_FORMAT " %s %d %d%s", frame->identity, run->cameras.geometry, face_size(run),
        face_quality(run, path), gn_options_flag(run->options, "no-gps") ? " no-gps" : "");
    return (gn_output){path, recipe, frame->stem, run->cameras.geometry};
}

bool gn_square_size(gn_run *run, const char *path, int *size, gn_error *err)
{
    gn_image header;
    if (!gn_read_header(run, path, &header, err))
        return false;
    *size = header.width == header.height ? header.width : 0;
    return true;
}

static bool is_due(gn_run *run, const gn_output *output, bool *due, gn_error *err)
{
    gn_file_state state;
    if (!gn_project_inspect(run->project, output->path, &state, err))
        return false;
    const bool resumed =
        state.owner == GN_FOREIGN && gn_options_flag(run->options, "cubemap-resume");
    g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", output->path);
    const bool edited =
        state.owner == GN_EDITED && g_str_equal(gn_json_text(entry, "origin"), output->origin);
    int size;
    const bool stands = (resumed || edited) && gn_square_size(run, output->path, &size, NULL) &&
                        size == face_size(run);
    *due = !stands && !gn_is_current(&state, output);
    return !(stands && resumed) || gn_project_adopt(run->project, output, err);
}

bool gn_faces_due(gn_run *run, const gn_frame_file *frame, unsigned *due, gn_error *err)
{
    *due = 0;
    for (int camera = 0; camera < run->cameras.count; camera++) {
        g_autofree char *path = gn_face_path(run, frame, camera);
        const gn_output output = face_output(run, frame, path);
        bool this_due = false;
        if (run->cameras.wanted >> camera & 1 && !is_due(run, &output, &this_due, err))
            return false;
        *due |= (unsigned)this_due << camera;
    }
    return true;
}

// The faces of a frame that are due. They are projected in batches, and encoded one by one.
typedef struct projection {
    gn_run *run;
    const gn_frame_file *frame;
    const gn_planes *panorama;
    size_t count, batch;
    int cameras[GN_MAX_CAMERAS];
    gn_pinhole views[GN_MAX_CAMERAS];
} projection;

typedef struct batch {
    const projection *projection;
    const int *cameras;
    gn_planes faces[GN_MAX_CAMERAS];
} batch;

static bool write_face(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const batch *b = context;
    gn_run *run = b->projection->run;
    g_autofree char *path = gn_face_path(run, b->projection->frame, b->cameras[index]);
    const gn_output output = face_output(run, b->projection->frame, path);
    g_auto(gn_bytes) file = {0};
    if (!gn_planes_encode(&run->machine, &b->faces[index], gn_image_format_of(path),
                          face_quality(run, path), &file, err) ||
        (!gn_options_flag(run->options, "no-gps") &&
         !gn_position_embed(&b->projection->frame->position, face_size(run), face_size(run), &file,
                            err)))
        return gn_fail_in(err, "%s/%s", run->project->folder, path);
    gn_thumbnails_offer(run, &output, &b->faces[index]);
    return gn_project_write(run->project, &output, file.data, file.size, err);
}

static bool write_batch(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const projection *p = context;
    const size_t first = index * p->batch, count = MIN(p->batch, p->count - first);
    batch b = {p, p->cameras + first};
    if (!gn_pinhole_views(&p->run->machine, p->panorama, p->views + first, count, b.faces, err))
        return gn_fail_in(err, "%s/%s", p->run->project->folder, p->frame->path);
    const bool ok = gn_run_each(p->run, NULL, NULL, count, write_face, &b, err);
    for (size_t i = 0; i < count; i++)
        gn_planes_clear(&b.faces[i]);
    return ok;
}

bool gn_faces_write(gn_run *run, const gn_frame_file *frame, const gn_planes *panorama,
                    gn_error *err)
{
    const int64_t size = face_size(run), fitting = 1 + GN_BATCH_BYTES / (3 * size * size);
    const int64_t asked =
        gn_gpu_is_on(run->machine.gpu) ? gn_options_int(run->options, "cubemap-batch") : 1;
    projection p = {run, frame, panorama, .batch = MIN(asked, fitting)};
    unsigned due;
    if (!gn_faces_due(run, frame, &due, err))
        return false;
    for (int camera = 0; camera < run->cameras.count; camera++) {
        if (due >> camera & 1) {
            p.cameras[p.count] = camera;
            p.views[p.count++] = gn_cameras_view(&run->cameras, camera, (int)size);
        }
    }
    return gn_run_each(run, NULL, NULL, (p.count + p.batch - 1) / p.batch, write_batch, &p, err);
}

// Splits "STEM_F.jpg". Returns false if that is no face of these cameras.
static bool parse_face(const gn_cameras *cameras, const char *name, gn_face_file *face)
{
    const char *bar = strrchr(name, '_'), *dot = strrchr(name, '.');
    if (!gn_frame_extension(name) || !bar || bar == name || bar > dot)
        return false;
    g_autofree char *camera = g_strndup(bar + 1, dot - bar - 1),
                    *stem = g_strndup(name, bar - name);
    if (gn_cameras_find(cameras, camera) < 0)
        return false;
    *face = (gn_face_file){g_build_filename(GN_FACES_FOLDER, name, NULL), gn_safe_name(stem),
                           gn_frame_extension(name), gn_cameras_find(cameras, camera)};
    return true;
}

static void clear_face(gn_face_file *face)
{
    g_free(face->path);
    g_free(face->stem);
}

static int by_frame(const void *a, const void *b)
{
    return gn_natural_compare(((const gn_face_file *)a)->stem, ((const gn_face_file *)b)->stem);
}

GArray *gn_list_faces(gn_run *run, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, GN_FACES_FOLDER, err);
    if (!names)
        return NULL;
    GArray *faces = g_array_new(false, false, sizeof(gn_face_file));
    g_array_set_clear_func(faces, (GDestroyNotify)clear_face);
    for (unsigned i = 0; i < names->len; i++) {
        gn_face_file face;
        if (!parse_face(&run->cameras, names->pdata[i], &face))
            continue;
        if (!run->share || g_hash_table_contains(run->share, face.stem))
            g_array_append_val(faces, face);
        else
            clear_face(&face);
    }
    g_array_sort(faces, by_frame);
    return faces;
}

GHashTable *gn_list_masks(gn_run *run, const char *folder, gn_error *err)
{
    g_autoptr(GPtrArray) names = gn_project_list(run->project, folder, err);
    if (!names)
        return NULL;
    GHashTable *masks = gn_string_lists();
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *stem = gn_mask_stem(names->pdata[i]);
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (stem)
            gn_string_lists_add(masks, stem, path);
    }
    return masks;
}

bool gn_faces_are_outdated(gn_run *run)
{
    g_autoptr(GPtrArray) paths = gn_record_keys(run->project->record, "files", GN_FACES_FOLDER);
    for (unsigned i = 0; i < paths->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(run->project->record, "files", paths->pdata[i]);
        if (!g_str_equal(gn_json_text(entry, "origin"), run->cameras.geometry))
            return true;
    }
    return false;
}
