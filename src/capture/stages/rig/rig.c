#include "capture/stages/rig/rig.h"

#include <math.h>

#include "capture/outputs/detections.h"
#include "capture/outputs/face_masks.h"
#include "capture/outputs/faces.h"

// One face, and its two places in the tree.
typedef struct placement {
    const gn_face_file *face;
    char *image, *mask;
    int size;
    const char *source_mask; // In 03_cubemap, or NULL.
    bool painted;            // The user has a mask for it in the tree itself.
} placement;

typedef struct rig {
    gn_run *run;
    GHashTable *face_masks;
    GArray *placements;
    int size;
    unsigned present;
    bool masked;
    gn_bytes blank_mask;
} rig;

static void clear_placement(void *p)
{
    g_free(((placement *)p)->image);
    g_free(((placement *)p)->mask);
}

static void clear_rig(rig *r)
{
    g_array_unref(r->placements);
    gn_bytes_free(&r->blank_mask);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rig, clear_rig)

static placement *placement_at(const rig *r, size_t index)
{
    return &g_array_index(r->placements, placement, index);
}

static bool fail_without_reference(const gn_run *run, gn_error *err)
{
    return gn_fail(
        err, GN_ERROR_ARGUMENT,
        "there is no face %s for the rig's reference; choose another with --rig-ref-face",
        run->cameras.all[run->cameras.reference].name);
}

bool gn_rig_check(gn_run *run, gn_error *err)
{
    unsigned present = run->cameras.wanted;
    if (!run->stages[GN_STAGE_CUBEMAP]) {
        g_autoptr(GArray) faces = gn_list_faces(run, err);
        if (!faces)
            return false;
        if (!faces->len)
            return gn_fail(err, GN_ERROR_ARGUMENT,
                           "%s/" GN_FACES_FOLDER ": no faces; run `gnomon cubemap` first",
                           run->project->folder);
        present = 0;
        for (unsigned i = 0; i < faces->len; i++)
            present |= 1U << g_array_index(faces, gn_face_file, i).camera;
    }
    return present >> run->cameras.reference & 1 || fail_without_reference(run, err);
}

// Whether there is a mask of that size. One of another size is discarded.
static bool mask_fits(gn_run *run, const char *path, int size, bool *fits, gn_error *err)
{
    int mask_size;
    if (!gn_square_size(run, path, &mask_size, err))
        return false;
    *fits = mask_size == size;
    return *fits || gn_project_discard(run->project, path, err);
}

// Of the two spellings, the user's counts.
static bool find_source_mask(const rig *r, placement *p, gn_error *err)
{
    g_autofree char *stem =
        g_strdup_printf("%s_%s", p->face->stem, r->run->cameras.all[p->face->camera].name);
    const GPtrArray *paths = g_hash_table_lookup(r->face_masks, stem);
    for (unsigned i = 0; paths && i < paths->len; i++) {
        g_autoptr(json_t) entry = gn_record_get(r->run->project->record, "files", paths->pdata[i]);
        bool fits;
        if (!mask_fits(r->run, paths->pdata[i], p->size, &fits, err))
            return false;
        if (fits && (!p->source_mask || !entry))
            p->source_mask = paths->pdata[i];
    }
    return true;
}

static bool survey(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const rig *r = context;
    placement *p = placement_at(r, index);
    gn_file_state state;
    if (!gn_square_size(r->run, p->face->path, &p->size, err))
        return false;
    if (!p->size)
        return gn_fail(err, GN_ERROR_FORMAT, "%s/%s: a face must be square",
                       r->run->project->folder, p->face->path);
    return find_source_mask(r, p, err) &&
           gn_project_inspect(r->run->project, p->mask, &state, err) &&
           (!gn_is_users(&state) || mask_fits(r->run, p->mask, p->size, &p->painted, err));
}

static bool masks_were_made(gn_run *run)
{
    g_autoptr(GPtrArray) ours = gn_record_keys(run->project->record, "files", GN_MASKS_FOLDER);
    return ours->len || gn_has_detections(run);
}

static bool sum_up(rig *r, gn_error *err)
{
    const placement *first = placement_at(r, 0);
    for (unsigned i = 0; i < r->placements->len; i++) {
        const placement *p = placement_at(r, i);
        if (p->size != first->size)
            return gn_fail(
                err, GN_ERROR_FORMAT, "%s: faces differ in size: %s has %d pixels and %s has %d",
                r->run->project->folder, first->face->path, first->size, p->face->path, p->size);
        r->present |= 1U << p->face->camera;
        r->masked |= p->source_mask || p->painted;
    }
    r->masked |= masks_were_made(r->run); // Though no face may show any of them.
    r->size = first->size;
    return r->present >> r->run->cameras.reference & 1 || fail_without_reference(r->run, err);
}

static bool convert(gn_project *project, const gn_output *output, const char *source, gn_error *err)
{
    g_autofree char *from = gn_project_path(project, source);
    g_auto(gn_image) image = {0};
    g_auto(gn_bytes) file = {0};
    gn_metadata metadata;
    return gn_metadata_read(from, &metadata, err) && gn_image_read(from, NULL, &image, err) &&
           gn_image_encode(&image, &(gn_image_write_params){gn_image_format_of(output->path)},
                           &file, err) &&
           gn_position_embed(&metadata.position, image.width, image.height, &file, err) &&
           gn_project_write(project, output, file.data, file.size, err);
}

// What the user has made in the tree stays, unless they have since changed its source as well.
static bool place(const rig *r, const char *source, const char *path, const char *stem,
                  bool painted, gn_error *err)
{
    gn_project *project = r->run->project;
    const gn_link link = gn_options_choice(r->run->options, "rig-link");
    gn_file_state from, to;
    if (!gn_project_inspect(project, source, &from, err) ||
        !gn_project_inspect(project, path, &to, err))
        return false;
    const gn_output output = {path, gn_hash_of(GN_HASH_FORMAT " %d", from.content, link), stem};
    int size = r->size;
    if (to.owner == GN_EDITED && !gn_square_size(r->run, path, &size, err))
        return false;
    const bool users =
        (painted || to.owner == GN_EDITED) && size == r->size && to.content != from.content;
    if (gn_is_current(&to, &output) ||
        (users && (from.owner == GN_OURS || to.recipe == output.recipe)))
        return true;
    if (gn_image_format_of(path) != gn_image_format_of(source))
        return convert(project, &output, source, err);
    return gn_project_link(project, &output, source, from.content, link, err);
}

// COLMAP skips an image that has no mask.
static bool place_blank_mask(const rig *r, const placement *p, gn_error *err)
{
    const gn_output output = {p->mask, gn_hash_of("blank %d", r->size), p->face->stem};
    gn_file_state state;
    if (!gn_project_inspect(r->run->project, p->mask, &state, err))
        return false;
    return p->painted || gn_is_current(&state, &output) ||
           gn_project_write(r->run->project, &output, r->blank_mask.data, r->blank_mask.size, err);
}

static bool place_face(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const rig *r = context;
    const placement *p = placement_at(r, index);
    if (!place(r, p->face->path, p->image, p->face->stem, false, err))
        return false;
    return p->source_mask ? place(r, p->source_mask, p->mask, p->face->stem, p->painted, err)
                          : !r->masked || place_blank_mask(r, p, err);
}

static bool make_blank_mask(rig *r, gn_error *err)
{
    g_auto(gn_image) blank = {0};
    return gn_mask_blank(&blank, r->size, r->size, err) &&
           gn_image_encode(&blank, &(gn_image_write_params){GN_FORMAT_PNG}, &r->blank_mask, err);
}

static bool write_config(const rig *r, gn_error *err)
{
    g_autoptr(json_t) config = gn_rig_config(&r->run->cameras, r->present, r->size);
    g_autofree char *json = json_dumps(config, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    const gn_output output = {GN_RIG_CONFIG, gn_hash_of("%s", text)};
    gn_file_state state;
    if (!gn_project_inspect(r->run->project, output.path, &state, err))
        return false;
    return (state.owner != GN_MISSING && state.recipe == output.recipe) ||
           gn_project_write(r->run->project, &output, text, strlen(text), err);
}

static bool conclude(const rig *r, gn_error *err)
{
    gn_run *run = r->run;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);

    int frames = 0, unmasked = 0;
    for (unsigned i = 0; i < r->placements->len; i++) {
        const placement *p = placement_at(r, i);
        g_hash_table_add(wanted, p->image);
        if (r->masked)
            g_hash_table_add(wanted, p->mask);
        const bool first = i == 0 || !g_str_equal(p->face->stem, p[-1].face->stem);
        frames += first;
        unmasked += first && isnan(gn_masked_share(run, p->face->stem));
    }
    const int cameras = __builtin_popcount(r->present), faces = (int)r->placements->len;
    run->summary->frames = frames;
    run->summary->faces = faces;
    run->summary->commands =
        gn_colmap_commands(run, r->masked, gn_project_has(run->project, GN_RIG_PAIRS));
    gn_run_say(run, "A rig of %d camera%s and %d frame%s, %s masks, is in %s/" GN_RIG_FOLDER ".",
               cameras, gn_plural(cameras), frames, gn_plural(frames),
               r->masked ? "with" : "without", run->project->folder);
    if (unmasked && masks_were_made(run))
        gn_run_note(run, "%d frame%s no panorama mask yet or any more; run `gnomon masks`.",
                    unmasked, unmasked == 1 ? " has" : "s have");
    if (faces < cameras * frames)
        gn_run_note(run, "Some frames lack a face: %d of %d are there.", faces, cameras * frames);
    return gn_project_sweep(run->project, GN_RIG_FOLDER "/masks", wanted, err) &&
           gn_project_sweep(run->project, GN_RIG_FOLDER "/images", wanted, err) &&
           write_config(r, err);
}

bool gn_rig(gn_run *run, gn_error *err)
{
    g_autoptr(GArray) faces = gn_list_faces(run, err);
    g_autoptr(GHashTable) masks = faces ? gn_list_masks(run, GN_FACE_MASKS_FOLDER, err) : NULL;
    if (!masks)
        return false;
    if (!faces->len)
        return gn_fail(err, GN_ERROR_ARGUMENT, "%s/" GN_FACES_FOLDER ": no faces are left",
                       run->project->folder);
    g_auto(rig) r = {run, masks, g_array_new(false, false, sizeof(placement))};
    g_array_set_clear_func(r.placements, clear_placement);
    for (unsigned i = 0; i < faces->len; i++) {
        const gn_face_file *face = &g_array_index(faces, gn_face_file, i);
        g_autofree char *name = gn_rig_name(run, face);
        const placement p = {face, gn_rig_image_path(name), gn_rig_mask_path(name)};
        g_array_append_val(r.placements, p);
    }
    return gn_run_each(run, NULL, NULL, faces->len, survey, &r, err) && sum_up(&r, err) &&
           (!r.masked || make_blank_mask(&r, err)) &&
           gn_run_each(run, "rig", "faces", faces->len, place_face, &r, err) &&
           gn_rig_write_pairs(run, faces, err) && conclude(&r, err);
}
