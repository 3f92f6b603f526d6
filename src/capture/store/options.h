// The options that several stages share, as typed structs, and their way into the record.
#pragma once

#include <gnomon/capture.h>

#include "capture/media/footage/settings.h"
#include "capture/media/scoring/select.h"
#include "capture/store/cameras.h"
#include "capture/store/files.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_options, gn_options_free)

// From gn_project_options, gn_input_options, gn_stage_options and gn_decoder_options.
typedef struct gn_run_params {
    const char *folder, *shard, *decoder;
    const char *const *videos, *const *images, *const *forget, *const *drop, *const *restore;
    bool reset, skip_masks;
    gn_stage start_stage;
    gn_machine_params machine; // From gn_machine_options.
} gn_run_params;

static inline bool gn_names_inputs(const gn_run_params *params)
{
    return *params->videos || *params->images;
}

// From gn_footage_options and gn_extract_options. Each input has its own.
typedef struct gn_input_params {
    gn_footage_params footage;
    const char *start, *end, *every;
    const char *gps; // Empty asks for the video's own track, which NULL takes for granted.
    double gps_offset;
    gn_selection selection;
    bool has_target_count, has_format, regenerate;
    enum { GN_AS_JPG, GN_AS_PNG } format;
    int scale, quality, batch;
} gn_input_params;

gn_input_params gn_input_params_from(const gn_options *options);

// The same from recorded options, which may be NULL. Its strings are NULL.
gn_input_params gn_input_params_recorded(const json_t *recorded);

// The rotation from one's view to the other's. False if there is none.
bool gn_turn_between(const gn_input_params *before, const gn_input_params *after,
                     gn_rotation *turn);

// From gn_cubemap_options, gn_position_options, gn_camera_options and gn_rig_options.
typedef struct gn_face_params {
    gn_camera_params cameras;
    int size, quality, batch;
    bool resume, no_gps;
    gn_link_kind link;
} gn_face_params;

gn_face_params gn_face_params_from(const gn_options *options);

// Every option of capture: as given, or else as `recorded` has it by name. Either may be NULL.
gn_options *gn_options_merge(const gn_options *given, const json_t *recorded, gn_error *err);

// Makes `recorded` hold those of a group's options that are set and that projects remember.
// Without `options`, it holds none of the group.
void gn_options_note(json_t *recorded, const gn_options *options, const gn_option_group *group);
