#include "capture/outputs/walks.h"

#include <math.h>

#include "capture/store/inputs.h"

// GS020007 is the second chapter of recording 7, and GOPR0007 comes before GP010007. Gives
// "G000702" and so on, or the name itself.
static const char *sortable(const char *name, char key[static 256])
{
    if (name[0] != 'G' || !g_ascii_isupper(name[1]) || strlen(name) < 8)
        return name;
    const bool first = g_str_has_prefix(name, "GOPR");
    if (strspn(name + (first ? 4 : 2), "0123456789") != (first ? 4 : 6))
        return name;
    g_snprintf(key, 256, "G%.4s%.2s%s", name + 4, first ? "00" : name + 2, name + 8);
    return key;
}

int gn_compare_recordings(const char *a, const char *b)
{
    char key_a[256], key_b[256];
    const int order = gn_natural_compare(sortable(a, key_a), sortable(b, key_b));
    return order ? order : strcmp(a, b);
}

static int by_time(const void *first, const void *second)
{
    const gn_shot *a = first, *b = second;
    if (gn_is_flat(a->frame) != gn_is_flat(b->frame))
        return gn_is_flat(a->frame) ? 1 : -1;
    const int order = gn_compare_recordings(a->input, b->input);
    return order ? order : gn_compare_recordings(a->stem, b->stem);
}

static gn_shot shot_of(const gn_project *project, const gn_frame_record *frame)
{
    const gn_frame_source *source = &frame->source;
    const bool filmed = source->input && !gn_input_find(project, source->input).stills;
    return (gn_shot){frame->stem,
                     frame,
                     source->input ? source->input : "",
                     filmed ? source->number : -1,
                     {.time = source->time},
                     source->view};
}

void gn_shot_place(const gn_project *project, const gn_shot *shot, double place[3])
{
    gn_metadata metadata;
    place[0] = place[1] = place[2] = NAN;
    if (shot->frame->path &&
        gn_metadata_read(gn_project_path(project, shot->frame->path), &metadata, NULL) &&
        metadata.position.known)
        gn_position_degrees(&metadata.position, place);
}

static bool identify(gn_context *ctx, gn_frame_record *frame, G_GNUC_UNUSED size_t index,
                     gn_error *err)
{
    return gn_frame_identify(ctx->project, frame, err);
}

static bool differ_only_in_number(const char *a, const char *b)
{
    size_t length = strlen(a);
    while (length && g_ascii_isdigit(a[length - 1]))
        length--;
    return strncmp(a, b, length) == 0 && !b[length + strspn(b + length, "0123456789")];
}

// Of the user's own frames only the names tell: a walk ends where a numbered series does.
static bool starts_walk(const gn_shot *shots, size_t i)
{
    if (!g_str_equal(shots[i].input, shots[i - 1].input) ||
        (gn_is_flat(shots[i].frame) && shots[i].number < 0))
        return true;
    return !*shots[i].input && i >= 2 &&
           differ_only_in_number(shots[i - 2].stem, shots[i - 1].stem) &&
           !differ_only_in_number(shots[i - 1].stem, shots[i].stem);
}

bool gn_walks_arrange(gn_context *ctx, GArray *frames, gn_walks *walks, gn_error *err)
{
    *walks = (gn_walks){frames};
    if (!frames || !gn_each_frame(ctx, NULL, frames, 0, identify, err))
        return false;
    walks->count = walks->frames->len;
    gn_shot *shots = walks->shots = g_new(gn_shot, walks->count + 1);
    for (size_t i = 0; i < walks->count; i++) {
        shots[i] = shot_of(ctx->project, gn_frame_at(walks->frames, i));
        walks->panoramas += !gn_is_flat(shots[i].frame);
    }
    qsort(shots, walks->count, sizeof *shots, by_time);
    for (size_t i = 1; i < walks->count; i++)
        shots[i].moment.walk = shots[i - 1].moment.walk + starts_walk(shots, i);
    return true;
}

bool gn_walks_list(gn_context *ctx, gn_walks *walks, gn_error *err)
{
    return gn_walks_arrange(ctx, gn_list_frames(ctx->project, err), walks, err);
}

void gn_walks_clear(gn_walks *walks)
{
    g_free(walks->shots);
    g_clear_pointer(&walks->frames, g_array_unref);
    *walks = (gn_walks){0};
}
