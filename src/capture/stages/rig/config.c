// What COLMAP is told.
#include "capture/media/pixels/rotation.h"
#include "capture/stages/rig/rig.h"

// COLMAP 4 reads no WebP.
static const char *readable(const char *extension)
{
    return g_str_equal(extension, "webp") ? "png" : extension;
}

// The images of one of COLMAP's cameras must have one size.
const char *gn_rig_flat_name(const gn_project *project, const gn_frame_record *frame)
{
    return gn_text(project, GN_FLAT_PREFIX "%08x%s/%s.%s", (unsigned)frame->source.lens,
                   frame->source.portrait ? "_portrait" : "", frame->stem,
                   readable(frame->extension));
}

const char *gn_rig_flat_path(const gn_project *project, const gn_frame_record *frame)
{
    return gn_text(project, GN_RIG_FOLDER "/images/%s", gn_rig_flat_name(project, frame));
}

const char *gn_rig_flat_mask_path(const gn_project *project, const gn_frame_record *frame)
{
    return gn_text(project, GN_RIG_FOLDER "/masks/%s.png", gn_rig_flat_name(project, frame));
}

const char *gn_rig_name(const gn_project *project, const gn_face *face)
{
    return gn_text(project, "%s/%s.%s", project->cameras.all[face->camera].name, face->frame,
                   readable(face->extension));
}

const char *gn_rig_image_path(const gn_project *project, const gn_face *face)
{
    return gn_text(project, GN_RIG_FOLDER "/images/%s", gn_rig_name(project, face));
}

const char *gn_rig_mask_path(const gn_project *project, const gn_face *face)
{
    return gn_text(project, GN_RIG_FOLDER "/masks/%s.png", gn_rig_name(project, face));
}

static gn_rotation pose_of(const gn_camera *camera)
{
    return gn_rotation_of(camera->yaw, camera->pitch, 0);
}

// COLMAP ignores a rotation that comes without a translation.
static json_t *camera_config(const gn_cameras *cameras, int index, int size)
{
    const double focal = gn_cameras_view(cameras, index, size).focal, centre = size / 2.0;
    json_t *camera =
        json_pack("{s:s+, s:s, s:[ffff]}", "image_prefix", cameras->all[index].name, "/",
                  "camera_model_name", "PINHOLE", "camera_params", focal, focal, centre, centre);
    const gn_rotation r =
        gn_rotation_tidy(gn_rotation_times(gn_rotation_inverse(pose_of(&cameras->all[index])),
                                           pose_of(&cameras->all[cameras->reference])));
    json_object_update_new(camera,
                           index == cameras->reference
                               ? json_pack("{s:b}", "ref_sensor", true)
                               : json_pack("{s:[ffff], s:[fff]}", "cam_from_rig_rotation", r.w, r.x,
                                           r.y, r.z, "cam_from_rig_translation", 0.0, 0.0, 0.0));
    return camera;
}

// COLMAP aborts unless the reference comes first, and on a camera that has no image.
json_t *gn_rig_config(const gn_cameras *cameras, unsigned present, int size)
{
    json_t *list = json_pack("[o]", camera_config(cameras, cameras->reference, size));
    for (int i = 0; i < cameras->count; i++)
        if (present >> i & 1 && i != cameras->reference)
            json_array_append_new(list, camera_config(cameras, i, size));
    return json_pack("[{s:o}]", "cameras", list);
}

char *gn_shell_path(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(*folder == '-' ? "." : "", folder, name, NULL);
    return g_regex_match_simple("^[\\w./+-]+\\z", path, G_REGEX_RAW, 0) ? g_steal_pointer(&path)
                                                                        : g_shell_quote(path);
}

gn_rig_contents gn_rig_contents_of(const gn_project *project)
{
    g_autoptr(GPtrArray) flat = gn_project_files(project, GN_RIG_FOLDER "/images/" GN_FLAT_PREFIX);
    return (gn_rig_contents){.faces = gn_project_has(project, GN_RIG_CONFIG),
                             .flat_frames =
                                 flat->len && gn_project_has(project, GN_RIG_FOLDER "/images"),
                             .masks = gn_project_has(project, GN_RIG_FOLDER "/masks"),
                             .pairs = gn_project_has(project, GN_RIG_PAIRS)};
}

char **gn_colmap_commands(const char *folder, gn_rig_contents has)
{
    g_autofree char *database = gn_shell_path(folder, GN_RIG_FOLDER "/database.db"),
                    *images = gn_shell_path(folder, GN_RIG_FOLDER "/images");
    g_autofree char *masks = gn_shell_path(folder, GN_RIG_FOLDER "/masks"),
                    *sparse = gn_shell_path(folder, GN_RIG_FOLDER "/sparse");
    g_autofree char *config = gn_shell_path(folder, GN_RIG_CONFIG),
                    *pairs = gn_shell_path(folder, GN_RIG_PAIRS);
    char **commands = g_new0(char *, 6), **next = commands;
    *next++ = g_strdup_printf("colmap feature_extractor --database_path %s --image_path %s "
                              "--ImageReader.single_camera_per_folder 1%s%s",
                              database, images, has.masks ? " --ImageReader.mask_path " : "",
                              has.masks ? masks : "");
    if (has.faces)
        *next++ = g_strdup_printf("colmap rig_configurator --database_path %s --rig_config_path %s",
                                  database, config);
    *next++ = has.pairs ? g_strdup_printf("colmap matches_importer --database_path %s "
                                          "--match_list_path %s --match_type pairs",
                                          database, pairs)
                        : g_strdup_printf("colmap sequential_matcher --database_path %s", database);
    *next++ = g_strdup_printf("mkdir -p %s", sparse);
    // The lenses of flat frames have to be refined, and COLMAP cannot tell them from the faces'.
    g_autofree char *flags =
        !has.flat_frames ? g_strjoin(" ", "", GN_MAPPER_FLAGS, NULL)
                         : g_strdup(has.faces ? " --Mapper.ba_refine_sensor_from_rig 0" : "");
    *next = g_strdup_printf("colmap mapper --database_path %s --image_path %s --output_path %s%s",
                            database, images, sparse, flags);
    return commands;
}
