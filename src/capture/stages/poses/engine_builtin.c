#include "capture/stages/poses/poses.h"

bool gn_solve_builtin(G_GNUC_UNUSED gn_context *ctx, G_GNUC_UNUSED const gn_walks *walks,
                      G_GNUC_UNUSED gn_scene *scene, gn_error *err)
{
    return gn_fail(err, GN_ERROR_UNSUPPORTED, "this build has no solver of its own");
}
