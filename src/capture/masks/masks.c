#include "capture/masks/masks.h"

const gn_option_group gn_mask_options = {"Masks", (const gn_option[]){{0}}};

bool gn_masks_prepare(G_GNUC_UNUSED gn_run *run, gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED, "this version makes no masks; pass --skip-masks");
}

void gn_masker_free(G_GNUC_UNUSED struct gn_masker *masker)
{
}

bool gn_masks(gn_run *run, gn_error *err)
{
    return gn_masks_prepare(run, err);
}
