#include "capture/store/files.h"

const gn_field gn_source_fields[] = {
    GN_FIELD(gn_frame_source, input),    GN_FIELD(gn_frame_source, number),
    GN_FIELD(gn_frame_source, time),     GN_FIELD(gn_frame_source, view),
    GN_FIELD(gn_frame_source, lens),     GN_FIELD(gn_frame_source, focal),
    GN_FIELD(gn_frame_source, portrait), {0},
};

const gn_field gn_output_fields[] = {
    GN_FIELD(gn_output, recipe),    GN_FIELD(gn_output, frame),
    GN_FIELD(gn_output, camera),    GN_FIELD(gn_output, geometry),
    GN_FIELD(gn_output, share),     GN_FIELD(gn_output, picture),
    GN_FIELD(gn_output, slope),     GN_FIELD(gn_output, damage),
    GN_FIELD(gn_output, axes),      GN_FIELD(gn_output, hash),
    GN_FIELD(gn_output, size),      GN_FIELD(gn_output, symlink),
    GN_FIELD(gn_output, sealed),    GN_FIELD(gn_output, twin),
    GN_FIELD(gn_output, has_guess), {0},
};
