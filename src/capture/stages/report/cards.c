#include "capture/stages/report/cards.h"

#include "capture/overview/overview.h"
#include "image/page.h"

enum { SIDE = GN_THUMBNAIL_SIDE, FACES_ABREAST = 4 };

// Beyond the first few, cards that need files decoded are made only while that is cheap.
enum { SURE_CARDS = 8 };
#define DECODING_SHARE 0.01

#define IMAGE_START "<!--%016" PRIx64 "-->"

typedef struct card {
    const gn_overview_frame *frame;
    gn_hash rank;
    GString *image; // Its markup, or nothing if the card is left out.
} card;

typedef struct contact_sheet {
    gn_context *ctx;
    card *cards;
    GHashTable *last_images; // Where each starts in the last report, by the hash of its files.
    int64_t deadline;
} contact_sheet;

static const gn_image *offered(const contact_sheet *d, const char *path)
{
    const gn_thumbnail *t = g_hash_table_lookup(((gn_thumbnails *)d->ctx->state)->by_path, path);
    return t ? &t->image : NULL;
}

static bool needs_decoding(const contact_sheet *d, const gn_overview_frame *frame)
{
    for (const gn_overview_face *f = frame->faces; f < frame->faces + frame->face_count; f++)
        if (!offered(d, f->image) || (f->mask && !offered(d, f->mask)))
            return true;
    return false;
}

// The whole of `cell`, which is SIDE pixels square, gets the face.
static bool draw_face(const contact_sheet *d, const gn_overview_face *face, const gn_image *cell)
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

static bool draw_faces(const contact_sheet *d, const gn_overview_frame *frame, gn_image *sheet)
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

static gn_hash content_of(const contact_sheet *d, const char *path)
{
    gn_file_state state = {0};
    if (path)
        gn_project_inspect(d->ctx->project, g_strrstr(path, GN_CUBEMAP_FOLDER "/"), &state, NULL);
    return state.content;
}

static gn_hash hash_files(const contact_sheet *d, const gn_overview_frame *frame)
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
    const contact_sheet *d = context;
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

static void clear_card(void *c)
{
    g_string_free(((card *)c)->image, true);
}

// Leaves the cards that have a picture and fit, in the order of their frames.
static void keep_fitting(GArray *cards, size_t max_bytes)
{
    size_t bytes = 0;
    for (unsigned i = 0; i < cards->len; i++) {
        const card *c = &g_array_index(cards, card, i);
        bytes += c->image->len + 8 * strlen(c->frame->stem) + 128;
        if (!c->image->len || bytes > max_bytes)
            g_array_remove_index(cards, i--);
    }
    g_array_sort(cards, by_place);
}

bool gn_add_cards(GString *page, gn_context *ctx, const gn_overview *overview,
                  const char *last_report, size_t max_bytes, gn_error *err)
{
    g_autoptr(GArray) cards = GN_LIST_OF(card, clear_card);
    for (const gn_overview_frame *f = overview->frames;
         f < overview->frames + overview->frame_count; f++)
        if (f->face_count)
            g_array_append_val(cards, ((card){f, gn_thumbnail_rank(f->stem), g_string_new(NULL)}));
    const unsigned total = cards->len;
    g_array_sort(cards, by_rank);
    g_array_set_size(cards, MIN(total, GN_SAMPLED_FRAMES));

    g_autoptr(GHashTable) last_images = find_images(last_report);
    contact_sheet d = {ctx, (card *)cards->data, last_images, g_get_monotonic_time()};
    for (int stage = 0; stage < GN_STAGE_COUNT; stage++)
        d.deadline +=
            (int64_t)(ctx->outcome->summary.seconds[stage] * DECODING_SHARE * G_USEC_PER_SEC);
    if (!gn_each(ctx, NULL, NULL, cards->len, make_card, &d, err))
        return false;

    keep_fitting(cards, max_bytes);
    gn_page_add(page, "<h2>Faces</h2>\n<p class=note>");
    if (cards->len < total)
        gn_page_add(page, "A sample of %u of the %u frames. ", cards->len, total);
    gn_page_add(page, "What a mask excludes is magenta. The figure is the frame’s sharpness.</p>\n"
                      "<div class=sheet>\n");
    GN_EACH (const card, c, cards)
        add_card(page, c);
    gn_page_add(page, "</div>\n");
    return true;
}
