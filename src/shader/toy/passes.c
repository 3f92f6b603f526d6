#include "shader/toy/passes.h"

#include "base/monitor.h"
#include "shader/toy/media.h"

// What a pass has drawn in one frame.
typedef struct picture {
    gn_sampler colors, faults; // The second only while a check watches.
    bool faulty;
} picture;

typedef struct stage {
    gn_shader_state *state;
    picture front, back; // The last that it drew, and the one before.
    bool released[4];    // See gn_passes_release().
    const gn_sampler *media[4];
} stage;

struct gn_passes {
    const gn_export *export;
    stage stages[GN_PASSES];
    GHashTable *media; // Samplers, which channels share if they ask for the same texels.
    const gn_pass_watcher *watcher;

    gn_raster size; // Of the buffers.
    int64_t next;   // GN_PASSES steps a frame.
    bool touched;
};

static const char *const channel_names[] = {"iChannel0", "iChannel1", "iChannel2", "iChannel3"};

static gn_shader_state *shown_state(const gn_passes *p)
{
    return p->stages[p->export->shown].state;
}

static void free_medium(void *sampler)
{
    gn_sampler_clear(sampler);
    g_free(sampler);
}

gn_passes *gn_passes_create(gn_shader_state *shown, const gn_export *export)
{
    gn_passes *p = g_new(gn_passes, 1);
    *p = (gn_passes){export,
                     .media = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_medium)};
    for (int pass = 0; pass < GN_PASSES; pass++) {
        const gn_shader *shader = export->passes[pass].shader;
        if (!shader)
            continue;
        p->stages[pass].state = pass == export->shown ? shown : gn_shader_state_create(shader);
        gn_state_offer(p->stages[pass].state, GN_NAMES("iSampleRate"), &(double){44100}, 1);
    }
    return p;
}

static void clear_picture(picture *pic)
{
    gn_sampler_clear(&pic->colors);
    gn_sampler_clear(&pic->faults);
    *pic = (picture){0};
}

static void restart(gn_passes *p)
{
    for (stage *s = p->stages; s < p->stages + GN_PASSES; s++) {
        clear_picture(&s->front);
        clear_picture(&s->back);
    }
    p->next = 0;
}

void gn_passes_watch(gn_passes *p, const gn_pass_watcher *watcher)
{
    if ((p->watcher = watcher))
        restart(p);
}

void gn_passes_free(gn_passes *p)
{
    if (!p)
        return;
    restart(p);
    for (int pass = 0; pass < GN_PASSES; pass++)
        if (pass != p->export->shown)
            gn_shader_state_free(p->stages[pass].state);
    g_hash_table_unref(p->media);
    g_free(p);
}

gn_shader_state *gn_pass_state(const gn_passes *p, int pass)
{
    return p->stages[pass].state;
}

void gn_passes_touch(gn_passes *p)
{
    p->touched = true;
}

void gn_passes_release(gn_passes *p, int pass, const char *sampler)
{
    for (int i = 0; i < 4; i++)
        p->stages[pass].released[i] |= g_str_equal(sampler, channel_names[i]);
    p->touched = true;
}

// Inputs

// A channel, unless its pass does not run or the caller feeds it.
static const gn_channel *channel_of(const gn_passes *p, int pass, int index)
{
    const stage *s = &p->stages[pass];
    return s->state && !s->released[index] ? &p->export->passes[pass].channels[index] : NULL;
}

static const gn_sampler *find_medium(gn_passes *p, int pass, int index, const gn_monitor *monitor,
                                     gn_error *err)
{
    const gn_channel *c = channel_of(p, pass, index);
    gn_shader_texture texture = c->usual;
    g_autofree char *key = g_strdup_printf(
        "%d %d %d %d %d %s %s", c->feed, c->kind, texture.filter == GN_SHADER_MIPMAP, texture.flip,
        texture.srgb, c->feed ? c->id : "", c->feed ? c->file : "");
    if (g_hash_table_contains(p->media, key))
        return g_hash_table_lookup(p->media, key);
    gn_medium medium;
    gn_sampler sampler = {channel_names[index], c->kind, .may_round = true};
    bool ok = gn_medium_load(&medium, c, p->export->media, err);
    texture.image = &medium.image;
    texture.layers = medium.layers;
    ok = ok && gn_sampler_bind(&sampler, &texture, false, err);
    if (ok && medium.stands_in && c->feed != GN_FEED_NONE && c->feed != GN_FEED_KEYBOARD)
        gn_log(monitor, GN_LOG_INFO,
               "%s: %s/%s reads a %ux%u stand-in for its %s; " GN_OPT("texture") " or " GN_OPT(
                   "media") " supplies the real one",
               p->export->path, gn_pass_names[pass], sampler.name, sampler.width, sampler.height,
               c->type);
    gn_image_free(&medium.image);
    gn_sampler *kept = ok ? g_memdup2(&sampler, sizeof sampler) : NULL;
    if (kept)
        g_hash_table_insert(p->media, g_steal_pointer(&key), kept);
    return kept;
}

static bool load_media(gn_passes *p, const gn_monitor *monitor, gn_error *err)
{
    for (int pass = 0; pass < GN_PASSES; pass++) {
        for (int i = 0; i < 4; i++) {
            const gn_channel *c = channel_of(p, pass, i);
            const gn_sampler **medium = &p->stages[pass].media[i];
            if (c && c->feed != GN_FEED_PASS && !*medium &&
                !(*medium = find_medium(p, pass, i, monitor, err)))
                return false;
        }
    }
    return true;
}

// Buffers

static gn_raster size_of(const gn_passes *p, int pass)
{
    return pass == GN_PASS_CUBE ? (gn_raster){GN_CUBE_SIDE, GN_CUBE_SIDE} : p->size;
}

// Gives a picture its texels, unless it has them. They have levels if some channel wants those.
static bool alloc_picture(const gn_passes *p, int pass, picture *pic, gn_error *err)
{
    if (pic->colors.texels)
        return true;
    const bool cube = pass == GN_PASS_CUBE;
    gn_sampler s = {gn_pass_names[pass],    cube ? GN_SHADER_CUBE : GN_SHADER_2D,
                    size_of(p, pass).width, size_of(p, pass).height,
                    cube ? 6 : 1,           .snaps = true};
    for (int i = 0; i < 4 * GN_PASSES; i++) {
        const gn_channel *c = &p->export->passes[i / 4].channels[i % 4];
        if (c->feed == GN_FEED_PASS && c->pass == pass && c->usual.filter == GN_SHADER_MIPMAP)
            s.filter = GN_SHADER_MIPMAP;
    }
    *pic = (picture){s, s};
    pic->faults.sets = true;
    return (!p->watcher || gn_sampler_alloc(&pic->faults, err)) &&
           gn_sampler_alloc(&pic->colors, err);
}

// A buffer that has not been drawn yet is all zero.
static const picture *find_picture(gn_passes *p, int pass, gn_error *err)
{
    picture *pic = &p->stages[pass].front;
    if (pic->colors.texels)
        return pic;
    if (!alloc_picture(p, pass, pic, err))
        return NULL;
    gn_sampler_zero(&pic->colors);
    return pic;
}

static bool lend_inputs(gn_passes *p, int pass, gn_error *err)
{
    const stage *s = &p->stages[pass];
    for (int i = 0; i < 4; i++) {
        const gn_channel *c = channel_of(p, pass, i);
        const picture *pic = c && c->feed == GN_FEED_PASS ? find_picture(p, c->pass, err) : NULL;
        if (c && c->feed == GN_FEED_PASS && !pic)
            return false;
        if (c)
            gn_state_lend(s->state, channel_names[i], pic ? &pic->colors : s->media[i],
                          pic && pic->faulty ? &pic->faults : NULL, &c->usual);
    }
    return true;
}

// Sets a pass up to draw a frame, or one face of it.
static bool set_stage(gn_passes *p, int pass, int frame, int face, gn_error *err)
{
    gn_shader_state *state = p->stages[pass].state;
    gn_state_resize(state, size_of(p, pass).width, size_of(p, pass).height);
    gn_state_show_frame(state, shown_state(p)->clock, frame);
    if (pass == GN_PASS_CUBE) {
        double to_direction[3][3] = {0}; // From the pixel's x, y and 1.
        to_direction[2][face / 2] = face % 2 ? -1 : 1;
        for (int i = 0; i < 2; i++) {
            const gn_cube_face *f = &gn_cube_faces[face];
            to_direction[i][f->axis[i]] = f->sign[i] * 2.0 / GN_CUBE_SIDE;
            to_direction[2][f->axis[i]] = -f->sign[i];
        }
        gn_state_offer(state, GN_NAMES(GN_FACE), (double *)to_direction, 9);
    }
    return lend_inputs(p, pass, err);
}

// A pixel that is discarded keeps what it was two frames ago, as on the site.
static gn_canvas canvas_of(const gn_sampler *s, int face, int frame)
{
    return (gn_canvas){gn_texel_at(s, gn_sampler_row(s, 0, face, 0)),
                       (ptrdiff_t)(gn_sampler_pitch(s, 0) * sizeof(gn_texel)), .keeps = frame > 1};
}

static bool draw_buffer(gn_passes *p, int pass, int frame, const gn_shader_render_params *params,
                        gn_error *err)
{
    stage *s = &p->stages[pass];
    picture *pic = &s->back;
    const bool cube = pass == GN_PASS_CUBE;
    gn_shader_render_params own = {params->executor, params->workers, .monitor = params->monitor};
    if (!alloc_picture(p, pass, pic, err))
        return false;
    for (int face = 0, faces = cube ? 6 : 1; face < faces; face++) {
        const int64_t frames =
            (int64_t)shown_state(p)->clock.frame - frame + params->frames_to_come;
        own.frames_to_come = (int)MIN(frames * faces + faces - 1 - face, INT_MAX);
        if (!set_stage(p, pass, frame, face, err) ||
            !gn_state_draw(s->state, &own, canvas_of(&pic->colors, face, frame), err))
            return false;
        if (p->watcher &&
            !p->watcher->watch(
                p->watcher->user,
                &(gn_pass_turn){s->state, cube ? gn_face_names[face] : gn_pass_names[pass], frame,
                                canvas_of(&pic->faults, face, frame), &pic->faulty},
                err))
            return false;
    }
    gn_sampler_finish(&pic->colors);
    if (p->watcher && pic->faulty)
        gn_sampler_finish(&pic->faults);
    const picture drawn = *pic;
    s->back = s->front;
    s->front = drawn;
    return true;
}

// Whether any pass that runs has a channel on this one.
static bool is_read(const gn_passes *p, int pass)
{
    for (int i = 0; i < 4 * GN_PASSES; i++) {
        const gn_channel *c = channel_of(p, i / 4, i % 4);
        if (c && c->feed == GN_FEED_PASS && c->pass == pass)
            return true;
    }
    return false;
}

bool gn_passes_run(gn_passes *p, const gn_shader_render_params *params, gn_error *err)
{
    const gn_shader_state *shown = shown_state(p);
    const int64_t goal = (int64_t)MAX(shown->clock.frame, 0) * GN_PASSES + p->export->shown;
    if (goal < p->next || (goal == p->next && p->touched) || p->size.width != shown->size.width ||
        p->size.height != shown->size.height)
        restart(p);
    p->size = shown->size;
    p->touched = false;
    if (!load_media(p, params->monitor, err))
        return false;
    for (; p->next < goal; p->next++) {
        const int pass = (int)(p->next % GN_PASSES), frame = (int)(p->next / GN_PASSES);
        if (p->stages[pass].state && is_read(p, pass) && !draw_buffer(p, pass, frame, params, err))
            return false;
    }
    return set_stage(p, p->export->shown, shown->clock.frame, p->export->face, err);
}
