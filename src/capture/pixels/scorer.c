#include "capture/pixels/scorer.h"

#include <math.h>

void gn_scorer_clear(gn_scorer *scorer)
{
    gn_shrinker_clear(&scorer->shrinker);
    gn_shrinker_clear(&scorer->thumbnailer);
    scorer->width = 0;
}

static bool fit_to(gn_scorer *scorer, const gn_image *luma, int tracks, bool transposed,
                   gn_error *err)
{
    if (luma->width == scorer->width && luma->height == scorer->height && tracks == scorer->tracks)
        return true;
    gn_scorer_clear(scorer);
    const int shown_width = (transposed ? luma->height : luma->width) * tracks;
    const double factor = scorer->scale ? fmin((double)scorer->scale / shown_width, 1) : 1;
    const int width = MAX((int)lround(luma->width * factor), 1);
    const int height = MAX((int)lround(luma->height * factor), 1);
    const int across = GN_THUMBNAIL_WIDTH / tracks, down = GN_THUMBNAIL_HEIGHT;
    if (!gn_shrinker_init(&scorer->shrinker, luma->width, luma->height, width, height, err) ||
        !gn_shrinker_init(&scorer->thumbnailer, width, height, transposed ? down : across,
                          transposed ? across : down, err))
        return false;
    scorer->width = luma->width;
    scorer->height = luma->height;
    scorer->tracks = tracks;
    return true;
}

static bool shrink_luma(gn_scorer *scorer, const gn_picture *picture, gn_error *err)
{
    g_auto(gn_planes) grey = {0};
    if (picture->matrix != GN_MATRIX_RGB)
        gn_shrink(&scorer->shrinker, scorer->machine->isa, &picture->planes[0],
                  gn_levels_of(picture->depth, picture->full_range));
    else if (gn_planes_from_picture(scorer->machine, picture, GN_SPACE_GREY, &grey, err))
        gn_shrink(&scorer->shrinker, scorer->machine->isa, &grey.planes[0], gn_levels_of(8, true));
    else
        return false;
    return true;
}

static double rounded(double value)
{
    return round(value * 1e6) / 1e6;
}

bool gn_scorer_measure(gn_scorer *scorer, const gn_footage *footage, const gn_picture *pictures,
                       int tracks, gn_score *score, gn_thumbnail *thumbnail, gn_error *err)
{
    const gn_isa isa = scorer->machine->isa;
    const size_t share = sizeof thumbnail->luma / tracks;
    gn_luma_sums sums = {0};
    for (int i = 0; i < tracks; i++) {
        const gn_picture picture = gn_footage_crop(footage, &pictures[i]);
        if (!fit_to(scorer, &picture.planes[0], tracks, footage->orientation.transposed, err) ||
            !shrink_luma(scorer, &picture, err))
            return false;
        gn_luma_add(&sums, isa, &scorer->shrinker.result);
        gn_shrink(&scorer->thumbnailer, isa, &scorer->shrinker.result, gn_levels_of(8, true));
        memcpy(thumbnail->luma + i * share, scorer->thumbnailer.result.data, share);
    }
    score->sharpness = rounded(gn_sharpness(&sums));
    score->exposure = rounded((double)sums.luma / (double)sums.count);
    score->contrast = rounded(sqrt(gn_variance(sums.count, sums.luma, sums.luma_squared)));
    return true;
}

double gn_motion(const gn_thumbnail *before, const gn_thumbnail *after)
{
    int sum = 0;
    for (size_t i = 0; i < sizeof before->luma; i++)
        sum += abs(after->luma[i] - before->luma[i]);
    return rounded((double)sum / sizeof before->luma);
}
