// The parsers of what cameras leave in their files.
#include <stdlib.h>

#include "capture/media/footage/calibration.h"
#include "capture/media/footage/tags.h"
#include "fuzz/fuzzer.h"
#include "image/metadata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const gn_mapped file = {data, size};
    const gn_calibration found[] = {gn_insta360_calibration(file, size % 2),
                                    gn_dji_calibration(file, 3000, false)};
    for (int i = 0; i < 2; i++)
        if (found[i].maker && !(gn_lens_fov(&found[i].lenses[1], 1) > 90))
            abort();

    gn_sphere_tags tags = {0};
    gn_amend_sphere_tags(file, &tags);
    if (!(tags.window.width >= 0 && tags.window.width < 1.01))
        abort();

    g_auto(gn_bytes) stripped = {0};
    if (gn_metadata_parse(file).format == GN_FORMAT_JPEG && gn_jpeg_strip(file, &stripped, NULL) &&
        gn_metadata_parse((gn_mapped){stripped.data, stripped.size}).position.known)
        abort();
    return 0;
}
