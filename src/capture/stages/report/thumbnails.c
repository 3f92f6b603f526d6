#include "capture/stages/report/cards.h"

enum { SIDE = GN_THUMBNAIL_SIDE };

static void free_thumbnail(void *t)
{
    gn_image_free(&((gn_thumbnail *)t)->image);
    g_free(t);
}

bool gn_thumbnails_prepare(gn_context *ctx, G_GNUC_UNUSED gn_error *err)
{
    *(gn_thumbnails *)ctx->state = (gn_thumbnails){
        GN_MUTEX_INIT, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_thumbnail)};
    return true;
}

void gn_thumbnails_clear(void *thumbnails)
{
    g_clear_pointer(&((gn_thumbnails *)thumbnails)->by_path, g_hash_table_unref);
}

static gboolean has_rank(G_GNUC_UNUSED void *path, void *t, void *rank)
{
    return ((const gn_thumbnail *)t)->rank == *(const gn_hash *)rank;
}

// Whether a rank is among the lowest so far. The one that it displaces loses its thumbnails.
static bool admit(gn_thumbnails *all, gn_hash rank)
{
    GN_LOCKED(&all->lock);
    gn_hash *highest = all->ranks;
    for (gn_hash *r = all->ranks; r < all->ranks + all->rank_count; r++) {
        if (*r == rank)
            return true;
        highest = *r > *highest ? r : highest;
    }
    if (all->rank_count < GN_SAMPLED_FRAMES)
        highest = &all->ranks[all->rank_count++];
    else if (rank < *highest)
        g_hash_table_foreach_remove(all->by_path, has_rank, highest);
    else
        return false;
    *highest = rank;
    return true;
}

// Each pixel is the mean of a few that lie along a row, so that most of the plane is never touched.
static void sample_plane(const gn_image *from, const gn_image *to, int taps)
{
    int columns[SIDE];
    const int step = from->width / (SIDE * taps);
    for (int x = 0; x < SIDE; x++)
        columns[x] = x * from->width / SIDE + step / 2;
    for (int y = 0; y < SIDE; y++) {
        const uint8_t *upper = gn_image_row(from, (4 * y + 1) * from->height / (4 * SIDE));
        const uint8_t *lower = gn_image_row(from, (4 * y + 3) * from->height / (4 * SIDE));
        uint8_t *out = gn_image_row(to, y);
        for (int x = 0; x < SIDE; x++) {
            const int left = columns[x], right = left + step;
            out[x] = taps == 1 ? upper[left]
                               : (upper[left] + upper[right] + lower[left] + lower[right] + 2) / 4;
        }
    }
}

static bool take_thumbnail(const gn_machine *machine, const gn_planes *planes, bool is_mask,
                           gn_image *image)
{
    g_auto(gn_planes) small = {0};
    if (!gn_planes_alloc(&small, planes->space, SIDE, SIDE, 0, 0, NULL))
        return false;
    for (int i = 0; i < gn_plane_count(planes); i++)
        sample_plane(&planes->planes[i], &small.planes[i],
                     is_mask || (i > 0 && planes->space == GN_SPACE_YCBCR) ? 1 : 2);
    if (is_mask) {
        *image = small.planes[0];
        small.planes[0] = (gn_image){0};
        return true;
    }
    return gn_planes_interleave(machine, &small, image, NULL);
}

void gn_thumbnails_offer(gn_context *ctx, const gn_output *output, const gn_planes *planes)
{
    gn_thumbnails *all = ctx->state;
    const bool is_mask = g_str_has_prefix(output->path, GN_FACE_MASKS_FOLDER);
    gn_thumbnail taken = {.rank = gn_thumbnail_rank(output->frame)};
    if (!admit(all, taken.rank) || !take_thumbnail(&ctx->machine, planes, is_mask, &taken.image))
        return;
    GN_LOCKED(&all->lock);
    g_hash_table_insert(all->by_path, (char *)gn_project_path(ctx->project, output->path),
                        g_memdup2(&taken, sizeof taken));
}
