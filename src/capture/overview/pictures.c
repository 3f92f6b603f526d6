// What the window and the report draw of an overview.
#include <math.h>

#include "capture/overview/overview.h"

void gn_tint_excluded(const gn_image *picture, const gn_image *mask)
{
    static const uint8_t magenta[] = {255, 0, 200}; // Which few scenes have.
    for (int y = 0; y < picture->height; y++) {
        uint8_t *pixel = gn_image_row(picture, y);
        const uint8_t *row = gn_image_row(mask, (int)((y + 0.5) * mask->height / picture->height));
        for (int x = 0; x < picture->width; x++, pixel += 3)
            if (row[(int)((x + 0.5) * mask->width / picture->width)] == 0)
                for (int c = 0; c < 3; c++)
                    pixel[c] = (pixel[c] + magenta[c]) / 2;
    }
}

bool gn_overview_draw_face(const gn_overview_face *face, int max_side, gn_image *picture,
                           gn_error *err)
{
    g_auto(gn_image) mask = {0};
    *picture = (gn_image){0};
    if ((face->mask && !gn_image_read(face->mask, &(gn_image_read_params){1, true}, &mask, err)) ||
        !gn_image_read_small(face->image, max_side, picture, err))
        return false;
    if (face->mask)
        gn_tint_excluded(picture, &mask);
    return true;
}

size_t gn_timeline_column(const gn_timeline *timeline, int64_t frame)
{
    const double span = (double)(timeline->last - timeline->first) + 1;
    const double column = (double)(frame - timeline->first) * (double)timeline->columns / span;
    return (size_t)CLAMP(column, 0, (double)timeline->columns - 1);
}

void gn_timeline_of(const gn_overview_input *input, gn_timeline *timeline)
{
    *timeline = (gn_timeline){0};
    if (!input->score_count)
        return;
    timeline->first = input->scores[0].frame;
    timeline->last = input->scores[input->score_count - 1].frame;
    timeline->columns = MIN(timeline->last - timeline->first, GN_TIMELINE_COLUMNS - 1) + 1;
    double counts[GN_TIMELINE_COLUMNS] = {0};
    for (size_t i = 0; i < input->score_count; i++) {
        const gn_overview_score *score = &input->scores[i];
        const size_t column = gn_timeline_column(timeline, score->frame);
        timeline->peak = fmax(timeline->peak, score->sharpness);
        timeline->heights[column] = fmax(timeline->heights[column], score->sharpness);
        timeline->rejected[column] += score->rejection != NULL;
        counts[column]++;
    }
    for (size_t column = 0; column < timeline->columns; column++) {
        timeline->heights[column] /= timeline->peak > 0 ? timeline->peak : 1;
        timeline->rejected[column] /= fmax(counts[column], 1);
    }
}
