// Options between the caller and the project's record.
#pragma once

#include <gnomon/capture.h>

#include "capture/media/footage/settings.h"
#include "capture/store/record.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gn_options, gn_options_free)

// Every option of capture: as given, or else as `recorded` has it by name. Either may be NULL.
gn_options *gn_options_merge(const gn_options *given, const json_t *recorded, gn_error *err);

// Makes `recorded` hold those of a group's options that are set and that projects remember.
// Without `options`, it holds none of the group.
void gn_options_note(json_t *recorded, const gn_options *options, const gn_option_group *group);
