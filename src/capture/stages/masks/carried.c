// The source that masks what travels with the camera: one region for each input, found in a few of
// its frames and kept in a file.
#include <math.h>

#include "capture/stages/masks/detections.h"
#include "capture/stages/masks/mount.h"
#include "capture/stages/masks/sources.h"

enum { SAMPLES = 12 };

#define MARGIN (1.1 * M_PI / GN_MOUNT_HEIGHT)

// The frames of an input whose stems have the lowest hashes. They so
// follow no rhythm of the scene's, and mostly stay when others come or go.
typedef struct sample {
    gn_hash rank;
    gn_image picture; // RGB. Without data until it is read.
    gn_frame_record *frame;
} sample;

typedef struct samples {
    sample all[SAMPLES];
    int count;
} samples;

typedef struct mount {
    bool loaded;
    gn_region region;
    gn_hash content; // 0 if the region is empty.
} mount;

typedef struct mounts {
    gn_mutex lock;
    GHashTable *by_input;
} mounts;

static void clear_samples(samples *s)
{
    while (s->count)
        gn_image_free(&s->all[--s->count].picture);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(samples, clear_samples)

static void free_mount(void *data)
{
    mount *m = data;

    gn_region_clear(&m->region);
    g_free(m);
}

static void free_mounts(void *data)
{
    g_hash_table_unref(((mounts *)data)->by_input);
    g_free(data);
}

static bool open_carried(gn_mask_source *source, const gn_mask_params *params,
                         G_GNUC_UNUSED gn_error *err)
{
    if ((source->content = params->carried == GN_CARRIED_AUTO)) {
        mounts *all = source->data = g_new(mounts, 1);
        *all = (mounts){GN_MUTEX_INIT,
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_mount)};
    }
    return true;
}

// Frames that the user put there count as one input.
static const char *input_of(const gn_frame_record *frame)
{
    return frame->source.input ? frame->source.input : "";
}

static mount *mount_of(const gn_mask_source *source, const gn_frame_record *frame)
{
    mounts *all = source->data;
    GN_LOCKED(&all->lock);
    if (!g_hash_table_contains(all->by_input, input_of(frame)))
        g_hash_table_insert(all->by_input, g_strdup(input_of(frame)), g_new0(mount, 1));
    return g_hash_table_lookup(all->by_input, input_of(frame));
}

// The frame's place among the samples, or NULL if it has none.
static sample *admit(samples *s, const gn_frame_record *frame)
{
    const gn_hash rank = gn_hash_bytes(frame->stem, strlen(frame->stem));
    sample *last = s->all;
    for (sample *other = s->all; other < s->all + s->count; other++)
        last = other->rank > last->rank ? other : last;
    if (s->count < SAMPLES)
        last = &s->all[s->count++];
    else if (rank > last->rank)
        return NULL;

    *last = (sample){rank};
    return last;
}

typedef struct reading {
    gn_context *ctx;
    samples *chosen;
} reading;

static bool read_sample(void *context, size_t index, G_GNUC_UNUSED int worker, gn_error *err)
{
    const reading *r = context;
    sample *s = &r->chosen->all[index];
    g_auto(gn_planes) panorama = {0};
    return gn_planes_read(&r->ctx->machine, gn_project_path(r->ctx->project, s->frame->path),
                          &panorama, err) &&
           gn_mount_picture(&r->ctx->machine, &panorama, &s->picture, err);
}

static bool search(gn_context *ctx, samples *chosen, const gn_output *output, gn_error *err)
{
    gn_image size, pictures[SAMPLES];
    if (!gn_project_image_size(ctx->project, chosen->all->frame->path, &size, err) ||
        !gn_each_panorama(ctx, NULL, NULL, chosen->count, (int64_t)size.width * size.height,
                          read_sample, &(reading){ctx, chosen}, err))
        return false;
    for (int i = 0; i < chosen->count; i++)
        pictures[i] = chosen->all[i].picture;
    g_auto(gn_region) found = gn_mount_find(pictures, chosen->count);
    return gn_detection_write(ctx->project, *output, &found, NULL, err);
}

static int by_time(const void *a, const void *b)
{
    const gn_frame_record *one = ((const sample *)a)->frame, *other = ((const sample *)b)->frame;
    return (one > other) - (one < other);
}

static bool survey_input(gn_context *ctx, const char *input, gn_error *err)
{
    g_auto(samples) chosen = {0};
    for (unsigned i = 0; i < ctx->frames->len; i++) {
        gn_frame_record *frame = gn_frame_at(ctx->frames, i);
        sample *s = frame->path && !gn_is_flat(frame) && g_str_equal(input_of(frame), input)
                        ? admit(&chosen, frame)
                        : NULL;
        if (s)
            s->frame = frame;
    }
    if (!chosen.count)
        return true;
    qsort(chosen.all, chosen.count, sizeof *chosen.all, by_time);
    gn_output output = {gn_carried_path(ctx->project, input)};
    output.frame = chosen.all->frame->stem; // To go with it.
    for (int i = 0; i < chosen.count; i++) {
        if (!gn_frame_identify(ctx->project, chosen.all[i].frame, err))
            return false;
        output.recipe = gn_hash_pair(output.recipe, chosen.all[i].frame->identity);
    }
    gn_file_state state;
    return gn_project_inspect(ctx->project, output.path, &state, err) &&
           (gn_is_current(&state, &output) || search(ctx, &chosen, &output, err));
}

static bool survey(gn_context *ctx, gn_error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < ctx->frames->len; i++) {
        const char *input = input_of(gn_frame_at(ctx->frames, i));
        if (g_hash_table_add(seen, (char *)input) && !survey_input(ctx, input, err))
            return false;
    }
    return true;
}

static bool load_input(gn_context *ctx, const char *input, mount *m, gn_error *err)
{
    const gn_output file = {gn_carried_path(ctx->project, input)};
    gn_file_state state;
    m->loaded = true;
    gn_want(ctx, file.path);
    if (!gn_project_inspect(ctx->project, file.path, &state, err) ||
        (state.owner == GN_OURS && !gn_detection_read(ctx->project, &file, &m->region, NULL, err)))
        return false;
    const double share = gn_region_share(&m->region);
    gn_debug(ctx, "masks: %.1f%% of '%s' travels with the camera", 100 * share, input);
    m->content = share > 0 ? state.content : 0;
    return true;
}

static bool load(const gn_mask_source *source, gn_context *ctx, gn_error *err)
{
    for (unsigned i = 0; i < ctx->frames->len; i++) {
        mount *m = mount_of(source, gn_frame_at(ctx->frames, i));
        if (!m->loaded && !load_input(ctx, input_of(gn_frame_at(ctx->frames, i)), m, err))
            return false;
    }
    return true;
}

static gn_hash content_for(const gn_mask_source *source, const gn_frame_record *frame)
{
    return mount_of(source, frame)->content;
}

static bool paint(const gn_mask_source *source, const gn_mask_canvas *canvas,
                  G_GNUC_UNUSED gn_error *err)
{
    gn_region_paint(&mount_of(source, canvas->frame)->region, (gn_brush){GN_EXCLUDED, MARGIN},
                    canvas->mask);
    return true;
}

const gn_mask_source_type gn_carried_source = {
    .name = "carried",
    .open = open_carried,
    .paint = paint,
    .free = free_mounts,
    .survey = survey,
    .load = load,
    .content_for = content_for,
    .is_guess = true,
};
