// The rig stage: from 03_cubemap to 04_colmap.
#include "capture/stages/rig/rig.h"

#include <math.h>

#include "capture/outputs/layers.h"
#include "capture/run/stages.h"

// One face, and its two places in the tree.
typedef struct placement {
    const gn_face *face;
    const char *image, *mask;
    int size;
    const char *source_mask; // In 03_cubemap, or NULL.
    bool painted;            // The user has a mask for it in the tree itself.
} placement;

typedef struct rig {
    gn_context *ctx;
    gn_project *project;
    GArray *placements;
    GPtrArray *flat_frames;
    int size;
    bool masked;
    gn_bytes blank_mask;
} rig;

static placement *placement_at(const rig *r, size_t index)
{
    return &g_array_index(r->placements, placement, index);
}

// A bit for each camera that has a face.
static unsigned cameras_present(const GArray *frames)
{
    unsigned present = 0;
    GN_EACH (const gn_frame_record, frame, frames)
        for (int k = 0; k < frame->face_count; k++)
            present |= 1U << frame->faces[k].camera;
    return present;
}

static bool check_cameras(const gn_project *project, unsigned present, gn_error *err)
{
    const gn_cameras *cameras = &project->cameras;
    if (!present)
        return gn_fail(err, GN_ERROR_ARGUMENT,
                       "%s/" GN_FACES_FOLDER ": no faces; run `gnomon cubemap` first",
                       project->folder);
    return present >> cameras->reference & 1 ||
           gn_fail(err, GN_ERROR_ARGUMENT,
                   "there is no face %s for the rig's reference; "
                   "choose another with " GN_OPT("rig-ref-face"),
                   cameras->all[cameras->reference].name);
}

// Flat frames alone need no faces.
static GArray *list_frames(const gn_project *project, gn_error *err)
{
    g_autoptr(GArray) frames = gn_list_frames(project, err);
    bool only_flat = frames && frames->len;
    GN_EACH (const gn_frame_record, frame, frames)
        only_flat &= gn_is_flat(frame);
    return frames && (only_flat || check_cameras(project, cameras_present(frames), err))
               ? g_steal_pointer(&frames)
               : NULL;
}

static bool prepare(gn_context *ctx, gn_error *err)
{
    if (ctx->after_needs)
        return check_cameras(ctx->project, ctx->project->cameras.wanted, err);
    g_autoptr(GArray) frames = list_frames(ctx->project, err);
    return frames;
}

static bool has_size(const gn_project *project, const char *path, gn_image size, bool *fits,
                     gn_error *err)
{
    gn_image image = {0};
    const bool ok = gn_project_image_size(project, path, &image, err);
    *fits = image.width == size.width && image.height == size.height;
    return ok;
}

// Whether a mask has that size. One of another size is discarded.
static bool mask_fits(gn_project *project, const char *path, int size, bool *fits, gn_error *err)
{
    return has_size(project, path, (gn_image){size, size}, fits, err) &&
           (*fits || gn_project_discard(project, path, err));
}

// Of a mask's two spellings, the user's counts.
static bool examine_face(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const rig *r = context;
    placement *p = placement_at(r, index);
    gn_image face;
    if (!gn_project_image_size(r->project, p->face->path, &face, err))
        return false;
    if ((p->size = face.width) != face.height)
        return gn_fail(err, GN_ERROR_FORMAT, "%s/%s: a face must be square", r->project->folder,
                       p->face->path);
    GN_EACH (const char, path, p->face->masks) {
        bool fits;
        if (!mask_fits(r->project, path, p->size, &fits, err))
            return false;
        if (fits && (!p->source_mask || !gn_project_find(r->project, path, NULL)))
            p->source_mask = path;
    }
    gn_file_state state;
    return gn_project_inspect(r->project, p->mask, &state, err) &&
           (!gn_is_users(&state) || mask_fits(r->project, p->mask, p->size, &p->painted, err));
}

static bool masks_were_made(const gn_project *project)
{
    g_autoptr(GPtrArray) masks = gn_project_files(project, GN_MASKS_FOLDER),
                         detections = gn_project_files(project, GN_DETECTIONS_FOLDER),
                         carried = gn_project_files(project, GN_CARRIED_FOLDER);
    return masks->len || detections->len > carried->len;
}

// COLMAP skips an image that has no mask, so once any has one, the others get a blank one.
static bool agree_on_size(rig *r, gn_error *err)
{
    r->masked = masks_were_made(r->project); // Though no face may show any of them.
    GN_EACH (const gn_frame_record, frame, r->flat_frames)
        r->masked |= frame->masks != NULL;
    if (!r->placements->len)
        return true;
    const placement *first = placement_at(r, 0);
    r->size = first->size;
    GN_EACH (const placement, p, r->placements) {
        if (p->size != r->size)
            return gn_fail(
                err, GN_ERROR_FORMAT, "%s: faces differ in size: %s has %d pixels and %s has %d",
                r->project->folder, first->face->path, first->size, p->face->path, p->size);
        r->masked |= p->source_mask || p->painted;
    }
    g_auto(gn_image) blank = {0};
    return !r->masked ||
           (gn_mask_blank(&blank, r->size, r->size, err) &&
            gn_image_encode(&blank, &(gn_image_write_params){GN_FORMAT_PNG}, &r->blank_mask, err));
}

static bool convert(gn_project *project, const gn_output *output, const char *source, gn_error *err)
{
    const char *from = gn_project_path(project, source);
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
                  gn_image size, bool painted, gn_error *err)
{
    gn_file_state from, to;
    gn_want(r->ctx, path);
    if (!gn_project_inspect(r->project, source, &from, err) ||
        !gn_project_inspect(r->project, path, &to, err) ||
        (to.owner == GN_EDITED && !has_size(r->project, path, size, &painted, err)))
        return false;
    const gn_output output = {path, gn_link_recipe(from.content, r->ctx->faces->link), stem};
    if (gn_is_current(&to, &output) || (painted && to.content != from.content &&
                                        (from.owner == GN_OURS || to.recipe == output.recipe)))
        return true;
    if (gn_image_format_of(path) != gn_image_format_of(source))
        return convert(r->project, &output, source, err);
    return gn_project_link(r->project, &output, source, from.content, r->ctx->faces->link, err);
}

static bool place_face(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const rig *r = context;
    const placement *p = placement_at(r, index);
    const gn_image size = {r->size, r->size};
    if (r->masked)
        gn_want(r->ctx, p->mask);
    if (!place(r, p->face->path, p->image, p->face->frame, size, false, err))
        return false;
    if (p->source_mask)
        return place(r, p->source_mask, p->mask, p->face->frame, size, p->painted, err);
    const gn_output blank = {p->mask, gn_blank_mask_recipe(r->size), p->face->frame};
    gn_file_state state;
    return !r->masked || p->painted ||
           (gn_project_inspect(r->project, p->mask, &state, err) &&
            (gn_is_current(&state, &blank) ||
             gn_project_write(r->project, &blank, r->blank_mask.data, r->blank_mask.size, err)));
}

// Its mask unites the frame's own. One that the user has painted in the tree stays while it fits.
static bool place_flat(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const rig *r = context;
    const gn_frame_record *frame = r->flat_frames->pdata[index];
    gn_output output = {gn_rig_flat_mask_path(r->project, frame), .frame = frame->stem};
    g_auto(gn_layers) layers = {0};
    g_auto(gn_image) mask = {0};
    gn_file_state state;
    gn_image size;
    bool painted = false;
    if (r->masked)
        gn_want(r->ctx, output.path);
    if (!gn_project_image_size(r->project, frame->path, &size, err) ||
        !place(r, frame->path, gn_rig_flat_path(r->project, frame), frame->stem, size, false,
               err) ||
        !gn_layers_gather(r->project, frame, &layers, err) ||
        !gn_project_inspect(r->project, output.path, &state, err) ||
        (gn_is_users(&state) && !has_size(r->project, output.path, size, &painted, err)))
        return false;
    output.recipe = gn_whole_mask_recipe(layers.identity, &size);
    return !r->masked || painted || gn_is_current(&state, &output) ||
           (gn_mask_blank(&mask, size.width, size.height, err) &&
            gn_layers_paint(&layers, &mask, err) &&
            gn_project_write_image(r->project, &output, &mask, 0, err));
}

static bool write_config(const rig *r, unsigned present, gn_error *err)
{
    if (!present)
        return gn_project_withdraw(r->project, GN_RIG_CONFIG, err);
    g_autoptr(json_t) config = gn_rig_config(&r->project->cameras, present, r->size);
    g_autofree char *json = json_dumps(config, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    const char *text = gn_text(r->project, "%s\n", json);
    return gn_project_update(r->project, &(gn_output){GN_RIG_CONFIG}, text, strlen(text), err);
}

// The search for what is carried may be the only source, and find nothing in one of the inputs.
static bool lacks_mask(const gn_project *project, const gn_frame_record *frame)
{
    gn_output carried;
    return isnan(gn_masked_share(project, frame->stem, NULL)) &&
           !(gn_project_find(project, gn_carried_path(project, frame->source.input), &carried) &&
             !carried.share);
}

static void sum_up(gn_context *ctx, const rig *r, const GArray *frames)
{
    gn_capture_summary *summary = &ctx->outcome->summary;
    const int cameras = __builtin_popcount(cameras_present(frames));
    int count = 0, unmasked = 0;
    GN_EACH (const gn_frame_record, frame, frames) {
        count += frame->face_count > 0;
        unmasked += frame->face_count && lacks_mask(r->project, frame);
    }
    const int flat = (int)r->flat_frames->len;
    summary->frames = count + flat;
    summary->faces = (int)r->placements->len;
    summary->commands = gn_colmap_commands(
        r->project->folder,
        (gn_rig_contents){count, flat, r->masked, gn_project_has(r->project, GN_RIG_PAIRS)});
    if (count)
        gn_say(ctx, "A rig of %d camera%s and %d frame%s, %s masks, is in %s/" GN_RIG_FOLDER ".",
               cameras, gn_plural(cameras), count, gn_plural(count), r->masked ? "with" : "without",
               r->project->folder);
    if (flat)
        gn_say(ctx,
               "%d flat frame%s in %s/" GN_RIG_FOLDER "/images/" GN_FLAT_PREFIX
               "*, outside any rig.",
               flat, flat == 1 ? " is" : "s are", r->project->folder);
    if (unmasked && masks_were_made(r->project))
        gn_note(ctx, "%d frame%s no panorama mask yet or any more; run `gnomon masks`.", unmasked,
                unmasked == 1 ? " has" : "s have");
    if (summary->faces < cameras * count)
        gn_note(ctx, "Some frames lack a face: %d of %d are there.", summary->faces,
                cameras * count);
}

static bool run(gn_context *ctx, gn_error *err)
{
    gn_project *project = ctx->project;
    g_autoptr(GArray) frames = list_frames(project, err);
    if (!frames)
        return false;
    g_autoptr(GArray) placements = g_array_new(false, false, sizeof(placement));
    g_autoptr(GPtrArray) flat = g_ptr_array_new();
    GN_EACH (gn_frame_record, frame, frames) {
        if (gn_is_flat(frame))
            g_ptr_array_add(flat, frame);
        for (int k = 0; k < frame->face_count; k++) {
            const gn_face *face = &frame->faces[k];
            const placement p = {face, gn_rig_image_path(project, face),
                                 gn_rig_mask_path(project, face)};
            g_array_append_val(placements, p);
        }
    }
    rig r = {ctx, project, placements, flat};
    const bool ok = gn_each(ctx, NULL, NULL, placements->len, examine_face, &r, err) &&
                    agree_on_size(&r, err) &&
                    gn_each(ctx, "rig", "faces", placements->len, place_face, &r, err) &&
                    gn_each(ctx, NULL, NULL, flat->len, place_flat, &r, err) &&
                    gn_rig_write_pairs(ctx, frames, err) &&
                    write_config(&r, cameras_present(frames), err);
    gn_bytes_free(&r.blank_mask);
    if (ok)
        sum_up(ctx, &r, frames);
    return ok;
}

static bool exists(const gn_context *ctx)
{
    const gn_rig_contents has = gn_rig_contents_of(ctx->project);
    return (has.faces && gn_project_find(ctx->project, GN_RIG_CONFIG, NULL)) || has.flat_frames;
}

static void note_stale_databases(gn_context *ctx, const char *folder)
{
    GN_EACH_NEW (const char, path, gn_project_paths(ctx->project, folder, NULL))
        if (g_str_has_suffix(path, ".db"))
            gn_note(
                ctx,
                "The COLMAP database %s is now stale; delete it before you extract features again.",
                gn_project_path(ctx->project, path));
}

// Any stage may take frames out of the rig.
static bool tidy(gn_context *ctx, gn_error *err)
{
    if (ctx->project->rig_changed && !(ctx->outcome->stages >> GN_STAGE_RECONSTRUCT & 1)) {
        note_stale_databases(ctx, GN_RIG_FOLDER);
        note_stale_databases(ctx, "");
    }
    return gn_project_has(ctx->project, GN_RIG_FOLDER "/images") ||
           (gn_project_withdraw(ctx->project, GN_RIG_CONFIG, err) &&
            gn_project_withdraw(ctx->project, GN_RIG_PAIRS, err));
}

const gn_stage_type gn_rig_stage = {
    .name = "rig",
    .stage = GN_STAGE_RIG,
    .needs = {&gn_cubemap_stage, &gn_face_masks_stage},
    .follows = exists,
    .sharding = GN_NEEDS_ALL,
    .options = {&gn_camera_options, &gn_rig_options},
    .prepare = prepare,
    .run = run,
    .folders = {GN_RIG_FOLDER "/masks", GN_RIG_FOLDER "/images"},
    .tidy = tidy,
};
