#include "capture/report/cards.h"

#include <stdlib.h>

#include "capture/overview/overview.h"
#include "image/page.h"

enum { MAX_CARDS = 60, SIDE = 96, FACES_ABREAST = 4 };

// Beyond the first few, cards that need files decoded are made only while that is cheap.
enum { SURE_CARDS = 8 };
#define DECODING_SHARE 0.01

#define IMAGE_START "<!--%016" PRIx64 "-->"

// The sample is the frames of lowest rank. It is known in part while frames still arrive, and a
// frame more or less changes one card.
static gn_hash rank_of(const char *stem)
{
    return gn_hash_bytes(stem, strlen(stem));
}

typedef struct thumbnail {
    gn_hash rank;
    gn_image image; // RGB for a face, grey for a mask.
} thumbnail;

struct gn_thumbnails {
    gn_mutex lock;
    GHashTable *by_path;
    gn_hash ranks[MAX_CARDS]; // Of the frames that have any.
    size_t rank_count;
};

static void free_thumbnail(void *t)
{
    gn_image_free(&((thumbnail *)t)->image);
    g_free(t);
}

gn_thumbnails *gn_thumbnails_create(void)
{
    gn_thumbnails *all = g_new(gn_thumbnails, 1);
    *all = (gn_thumbnails){GN_MUTEX_INIT,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_thumbnail)};
    return all;
}

void gn_thumbnails_free(gn_thumbnails *thumbnails)
{
    if (thumbnails)
        g_hash_table_unref(thumbnails->by_path);
    g_free(thumbnails);
}

static gboolean has_rank(G_GNUC_UNUSED void *path, void *t, void *rank)
{
    return ((const thumbnail *)t)->rank == *(const gn_hash *)rank;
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
    if (all->rank_count < MAX_CARDS)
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

void gn_thumbnails_offer(gn_run *run, const gn_output *output, const gn_planes *planes)
{
    gn_thumbnails *all = run->thumbnails;
    const bool is_mask = g_str_has_prefix(output->path, GN_FACE_MASKS_FOLDER);
    if (!all || !(is_mask || g_str_has_prefix(output->path, GN_FACES_FOLDER)))
        return;
    thumbnail taken = {rank_of(output->frame)};
    if (!admit(all, taken.rank) || !take_thumbnail(&run->machine, planes, is_mask, &taken.image))
        return;
    thumbnail *kept = g_new(thumbnail, 1);
    *kept = taken;
    GN_LOCKED(&all->lock);
    g_hash_table_insert(all->by_path, gn_project_path(run->project, output->path), kept);
}

typedef struct card {
    const gn_overview_frame *frame;
    gn_hash rank;
    GString *image; // Its markup, or nothing if the card is left out.
} card;

typedef struct deck {
    gn_run *run;
    card *cards;
    GHashTable *last_images; // Where each starts in the last report, by the hash of its files.
    int64_t deadline;
} deck;

static const gn_image *offered(const deck *d, const char *path)
{
    const thumbnail *t = g_hash_table_lookup(d->run->thumbnails->by_path, path);
    return t ? &t->image : NULL;
}

static bool needs_decoding(const deck *d, const gn_overview_frame *frame)
{
    for (const gn_overview_face *f = frame->faces; f < frame->faces + frame->face_count; f++)
        if (!offered(d, f->image) || (f->mask && !offered(d, f->mask)))
            return true;
    return false;
}

// The whole of `cell`, which is SIDE pixels square, gets the face.
static bool draw_face(const deck *d, const gn_overview_face *face, const gn_image *cell)
{
    const gn_image *picture = offered(d, face->image);
    const gn_image *mask = face->mask ? offered(d, face->mask) : NULL;
    g_auto(gn_image) decoded = {0};
    if (!picture || (face->mask && !mask)) {
        if (!gn_overview_draw_face(face, SIDE, &decoded, NULL))
            return false;
        picture = &decoded;
        mask = NULL;
    }
    for (int y = 0; y < picture->height; y++)
        memcpy(gn_image_row(cell, y), gn_image_row(picture, y), (size_t)3 * picture->width);
    if (mask)
        gn_tint_excluded(cell, mask);
    return true;
}

static bool draw_faces(const deck *d, const gn_overview_frame *frame, gn_image *sheet)
{
    const int count = (int)frame->face_count;
    const int abreast = count == 6 ? 3 : MIN(count, FACES_ABREAST);
    *sheet = (gn_image){abreast * SIDE, (count + abreast - 1) / abreast * SIDE, 3};
    if (!gn_image_alloc(sheet, NULL))
        return false;
    memset(sheet->data, 0, sheet->stride * sheet->height);
    for (int i = 0; i < count; i++) {
        uint8_t *row = gn_image_row(sheet, i / abreast * SIDE);
        const gn_image cell = {SIDE, SIDE, 3, GN_U8, sheet->stride, row + i % abreast * SIDE * 3};
        if (!draw_face(d, &frame->faces[i], &cell))
            return false;
    }
    return true;
}

static gn_hash content_of(const deck *d, const char *path)
{
    gn_file_state state = {0};
    if (path)
        gn_project_inspect(d->run->project, g_strrstr(path, GN_CUBEMAP_FOLDER "/"), &state, NULL);
    return state.content;
}

static gn_hash hash_files(const deck *d, const gn_overview_frame *frame)
{
    gn_hash hash = 0;
    for (const gn_overview_face *f = frame->faces; f < frame->faces + frame->face_count; f++) {
        const gn_hash parts[] = {hash, content_of(d, f->image), content_of(d, f->mask)};
        hash = gn_hash_bytes(parts, sizeof parts);
    }
    return hash;
}

// A face that cannot be read costs the report a card, and the run nothing.
static bool make_card(void *context, size_t index, G_GNUC_UNUSED int worker,
                      G_GNUC_UNUSED gn_error *err)
{
    const deck *d = context;
    const card *c = &d->cards[index];
    g_autofree char *start = g_strdup_printf(IMAGE_START, hash_files(d, c->frame));
    const char *last = g_hash_table_lookup(d->last_images, start);
    g_auto(gn_image) sheet = {0};
    if (last)
        g_string_append_len(c->image, last, (ptrdiff_t)strcspn(last, "\n") + 1);
    else if ((index < SURE_CARDS || !needs_decoding(d, c->frame) ||
              g_get_monotonic_time() < d->deadline) &&
             draw_faces(d, c->frame, &sheet) &&
             gn_page_add_image(c->image, &sheet, FACES_ABREAST * SIDE, "faces", NULL))
        g_string_prepend(c->image, start);
    return true;
}

static GHashTable *find_images(const char *report)
{
    GHashTable *images = gn_string_set();
    for (const char *start = report, *end;
         (start = strstr(start, "<!--")) && (end = strstr(start, "-->")) && strchr(end, '\n');
         start = end)
        g_hash_table_insert(images, g_strndup(start, end + strlen("-->") - start), (char *)start);
    return images;
}

static int by_rank(const void *a, const void *b)
{
    const gn_hash p = ((const card *)a)->rank, q = ((const card *)b)->rank;
    return (p > q) - (p < q);
}

static int by_place(const void *a, const void *b)
{
    const gn_overview_frame *p = ((const card *)a)->frame, *q = ((const card *)b)->frame;
    return (p > q) - (p < q);
}

static void add_card(GString *page, const card *c)
{
    const gn_overview_score *score = c->frame->score;
    gn_page_add(page, "<figure%s>", score && score->rejection ? " class=warn" : "");
    g_string_append(page, c->image->str);
    gn_page_add(page, "<figcaption>");
    if (score)
        gn_page_add(page, "<b>%s%s%.1f</b>", score->rejection ? score->rejection : "",
                    score->rejection ? ", " : "", score->sharpness);
    gn_page_add(page, "%s</figcaption></figure>\n", c->frame->stem);
}

// Keeps the cards that have a picture and fit, in the order of their frames. Returns how many.
static size_t deal(card *cards, size_t count, size_t max_bytes)
{
    size_t kept = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += cards[i].image->len + 8 * strlen(cards[i].frame->stem) + 128;
        if (cards[i].image->len && bytes <= max_bytes)
            cards[kept++] = cards[i];
    }
    qsort(cards, kept, sizeof *cards, by_place);
    return kept;
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

bool gn_add_cards(GString *page, gn_run *run, const gn_overview *overview, const char *last_report,
                  size_t max_bytes, gn_error *err)
{
    g_autofree card *cards = g_new(card, overview->frame_count + 1);
    size_t total = 0;
    for (size_t i = 0; i < overview->frame_count; i++)
        if (overview->frames[i].face_count)
            cards[total++] = (card){&overview->frames[i], rank_of(overview->frames[i].stem)};
    qsort(cards, total, sizeof *cards, by_rank);
    g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func(free_string);
    for (size_t i = 0; i < MIN(total, MAX_CARDS); i++)
        g_ptr_array_add(images, cards[i].image = g_string_new(NULL));

    g_autoptr(GHashTable) last_images = find_images(last_report);
    deck d = {run, cards, last_images, g_get_monotonic_time()};
    for (int stage = 0; stage < GN_STAGE_COUNT; stage++)
        d.deadline += (int64_t)(run->summary->seconds[stage] * DECODING_SHARE * G_USEC_PER_SEC);
    if (!gn_run_each(run, NULL, NULL, images->len, make_card, &d, err))
        return false;

    const size_t count = deal(cards, images->len, max_bytes);
    gn_page_add(page, "<h2>Faces</h2>\n<p class=note>");
    if (count < total)
        gn_page_add(page, "A sample of %zu of the %zu frames. ", count, total);
    gn_page_add(page, "What a mask excludes is magenta. The figure is the frame’s sharpness.</p>\n"
                      "<div class=sheet>\n");
    for (size_t i = 0; i < count; i++)
        add_card(page, &cards[i]);
    gn_page_add(page, "</div>\n");
    return true;
}
