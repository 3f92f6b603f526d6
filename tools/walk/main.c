// demo-walk films 360° walks with true poses; see `--help`. It shares no code with the solver.
//
// truth.csv has a row for each frame, bridges included, in order: its number in its walk, the
// camera's position, whether --jerks smeared it, the rotation from the world to the camera, the
// walk, the time in seconds, whether it is a bridge, and the file's name. flat.csv has the
// like for flat pictures, with their kind, size and lens (see render.h).
#include <errno.h>

#include "base/parallel.h"
#include "flat.h"
#include "place.h"

enum { BRIDGES_PER_SECOND = 4, BRIDGE_WIDTH = 960, LAPSE = 30 };

typedef struct shot {
    int walk, number;
    double time;
    bool bridge;
    snap snap; // Zeroed for a panorama.
    char name[32];
} shot;

typedef struct film {
    plan plan;
    texture textures[TEXTURE_COUNT];
    route routes[2];
    walk walks[2];
    GArray *panels, *shots;
    canvas (*canvases)[2]; // Each worker's, for frames and for bridges.
} film;

static void list_shots(film *f, int index)
{
    const plan *p = &f->plan;
    const int frames = plan_frames(p, index);
    const bool bridged = p->bridges && p->out && p->story != STORY_LAPSE;
    const int steps = bridged ? MAX(1, (int)lround(BRIDGES_PER_SECOND / p->rate)) : 1;
    for (int n = 0; n <= (frames - 1) * steps; n++) {
        shot s = {.walk = index, .number = n, .time = n / p->rate / steps, .bridge = n % steps};
        g_snprintf(s.name, sizeof s.name, "%c_%06d.jpg", 'a' + index, n);
        g_array_append_val(f->shots, s);
    }
}

// They are spread over the walks as the frames are.
static void list_flats(film *f)
{
    const plan *p = &f->plan;
    for (int n = 0; p->out && n < p->flats; n++) {
        const double frame = p->frames * (p->flat_video ? 0.5 : (n + 0.5) / p->flats);
        shot s = {.walk = frame >= plan_frames(p, 0), .number = n};
        s.time = MAX(frame - s.walk * plan_frames(p, 0) - 1, 0) / p->rate;
        s.snap = snap_at(&f->walks[s.walk], f->panels, n, s.time);
        g_snprintf(s.name, sizeof s.name, "flat_%06d.jpg", n);
        g_array_append_val(f->shots, s);
    }
}

static void stage(film *f)
{
    const plan *p = &f->plan;
    f->panels = g_array_new(false, false, sizeof(panel));
    f->shots = g_array_new(false, false, sizeof(shot));
    f->canvases = g_malloc0_n(gn_workers(0), sizeof *f->canvases);
    for (int i = 0; i < plan_walks(p); i++) {
        const int place = p->story == STORY_APART ? i : 0;
        if (place == i) {
            route_lay(&f->routes[i], p, i);
            place_build(f->panels, p, &f->routes[i], i);
        }
        f->walks[i] = (walk){.plan = p, .route = &f->routes[place], .index = i};
        if (p->walk < 0 || p->walk == i)
            list_shots(f, i);
    }
    list_flats(f);
    f->plan.length = f->routes[0].length * p->frames / plan_frames(p, 0);
}

static void film_clear(film *f)
{
    for (int i = 0; i < 2 * gn_workers(0); i++)
        canvas_clear(&f->canvases[i / 2][i % 2]);
    g_free(f->canvases);
    g_array_unref(f->panels);
    g_array_unref(f->shots);
    route_clear(&f->routes[0]);
    route_clear(&f->routes[1]);
    textures_clear(f->textures);
}

static bool jerked(const plan *p, const shot *s)
{
    return p->jerks && (s->number + s->number / 7) % 3 != 0;
}

// The rotation from the world into the frame, as w, x, y, z. Each row of `k` is a multiple of it.
static void quaternion_of(const axes *f, double q[4])
{
    const vec x = f->x, y = f->y, z = f->z;
    const double k[4][4] = {
        {1 + x.x + y.y + z.z, z.y - y.z, x.z - z.x, y.x - x.y},
        {z.y - y.z, 1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x},
        {x.z - z.x, x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y},
        {y.x - x.y, x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z},
    };
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = k[i][i] > k[best][best] ? i : best;
    for (int i = 0; i < 4; i++)
        q[i] = k[best][i] / copysign(2 * sqrt(k[best][best]), k[best][0]);
}

static void print_truth(const film *f, FILE *to)
{
    fputs("frame,x,y,z,blurred,qw,qx,qy,qz,walk,time,bridge,name\n", to);
    for (size_t i = 0; i < f->shots->len; i++) {
        const shot *s = &g_array_index(f->shots, shot, i);
        if (s->snap.kind)
            continue;
        const axes camera = walk_camera(&f->walks[s->walk], s->time);
        double q[4];
        quaternion_of(&camera, q);
        fprintf(to, "%d,%.6f,%.6f,%.6f,%d,%.9f,%.9f,%.9f,%.9f,%d,%.6f,%d,%s\n", s->number,
                camera.origin.x, camera.origin.y, camera.origin.z, jerked(&f->plan, s), q[0], q[1],
                q[2], q[3], s->walk, f->plan.story == STORY_LAPSE ? s->time / LAPSE : s->time,
                s->bridge, s->name);
    }
}

static void print_flats(const film *f, FILE *to)
{
    fputs("name,x,y,z,qw,qx,qy,qz,walk,kind,width,height,focal,barrel\n", to);
    for (size_t i = 0; i < f->shots->len; i++) {
        const shot *s = &g_array_index(f->shots, shot, i);
        const vec at = s->snap.camera.origin;
        double q[4];
        if (!s->snap.kind)
            continue;
        quaternion_of(&s->snap.camera, q);
        fprintf(to, "%s,%.6f,%.6f,%.6f,%.9f,%.9f,%.9f,%.9f,%d,%s,%d,%d,%.4f,%.6g\n", s->name, at.x,
                at.y, at.z, q[0], q[1], q[2], q[3], s->walk, s->snap.kind, s->snap.width,
                s->snap.height, s->snap.lens.focal, s->snap.lens.barrel);
    }
}

static void print_plan(const film *f, FILE *to)
{
    plan_print(&f->plan, to);
}

static bool cannot_write(const char *path, gn_error *err)
{
    g_snprintf(err->message, sizeof err->message, "cannot write %s: %s", path, g_strerror(errno));
    return false;
}

static bool save(const film *f, const char *path, typeof(print_plan) *print, gn_error *err)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return cannot_write(path, err);
    print(f, file);
    const bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || cannot_write(path, err);
}

static camera_faults faults_of(const film *f, const shot *s, int width)
{
    const plan *p = &f->plan;
    const walk *w = &f->walks[s->walk];
    dice d = dice_for(p->seed, "faults", 2 * (uint64_t)llround(s->time * 1000) + s->walk);
    const double degrees =
        jerked(p, s) ? MAX(2.3, 360.0 * 13 / width) : p->blur * pow(between(&d, 0, 1), 3);
    const double stops = p->exposure * walk_swing(w, "exposure", 14, s->time);
    if (s->snap.kind) // One stands still for these.
        return (camera_faults){
            .gain = exp2(between(&d, -0.3, 0.3)), .noise = p->noise, .seed = roll(&d)};
    return (camera_faults){.gain = exp2(stops / 2.2),
                           .noise = p->noise * width / p->width, // Shrinking averages it out.
                           .smear = degrees * width / 360,
                           .seed = roll(&d)};
}

static bool write_still(const film *f, const shot *s, const gn_ycbcr *picture, gn_error *err)
{
    g_autofree char *path = g_build_filename(f->plan.out,
                                             s->snap.kind ? "flat"
                                             : s->bridge  ? "bridges"
                                                          : "images",
                                             s->name, NULL);
    gn_bytes file = {0};
    const bool ok = gn_jpeg_encode_planes(picture, f->plan.quality, &file, err) &&
                    gn_file_write(path, file.data, file.size, err);
    gn_bytes_free(&file);
    return ok;
}

static bool write_raw(const gn_ycbcr *picture, gn_error *err)
{
    for (const gn_image *p = picture->planes; p < picture->planes + 3; p++)
        if (fwrite(p->data, p->stride, p->height, stdout) != (size_t)p->height)
            return cannot_write("the frames", err);
    return fflush(stdout) == 0 || cannot_write("the frames", err);
}

// Named as COLMAP wants it. `mask` is a spare plane.
static bool write_mask(const film *f, const shot *s, const canvas *c, gn_image *mask, gn_error *err)
{
    g_autofree char *path = g_strdup_printf("%s/masks/%s.png", f->plan.out, s->name);
    canvas_mask(c, mask);
    return gn_image_write(path, mask, NULL, err);
}

static void draw(const film *f, const shot *s, canvas *c)
{
    const walk *w = &f->walks[s->walk];
    const axes camera = s->snap.kind ? s->snap.camera : walk_camera(w, s->time);
    g_autoptr(GArray) people = g_array_new(false, false, sizeof(panel));
    if (!s->snap.kind)
        walk_people(w, s->time, people);
    render(&(view){.textures = f->textures, .sky = {205, 18, -14}, .canvas = c}, &camera, f->panels,
           people);
}

static bool shoot(void *context, size_t index, int worker, gn_error *err)
{
    const film *f = context;
    const shot *s = &g_array_index(f->shots, shot, index);
    const int width = s->bridge ? MIN(BRIDGE_WIDTH, f->plan.width) : f->plan.width;
    canvas flat = {0}, *c = s->snap.kind ? &flat : &f->canvases[worker][s->bridge];
    if (s->snap.kind)
        canvas_init(c, s->snap.width, s->snap.height, s->snap.lens);
    else if (!c->width)
        canvas_init(c, width, width / 2, (lens){0});
    draw(f, s, c);

    gn_ycbcr picture = {0};
    bool ok = true;
    for (int i = 0; ok && i < 3; i++) {
        picture.planes[i] = (gn_image){.width = i ? c->width / 2 : c->width,
                                       .height = i ? (c->height + 1) / 2 : c->height,
                                       .channels = 1};
        ok = gn_image_alloc(&picture.planes[i], err);
    }
    if (ok) {
        const camera_faults faults = faults_of(f, s, c->width);
        canvas_develop(c, &faults, &picture);
        ok = f->plan.raw ? write_raw(&picture, err) : write_still(f, s, &picture, err);
    }
    if (ok && f->plan.out && f->plan.masks && !s->bridge && !s->snap.kind)
        ok = write_mask(f, s, c, &picture.planes[0], err);
    for (int i = 0; i < 3; i++)
        gn_image_free(&picture.planes[i]);
    canvas_clear(&flat);
    return ok;
}

static bool make_folder(const plan *p, const char *name, gn_error *err)
{
    g_autofree char *path = g_build_filename(p->out, name, NULL);
    return g_mkdir_with_parents(path, 0777) == 0 || cannot_write(path, err);
}

static bool write_stills(film *f, gn_error *err)
{
    const plan *p = &f->plan;
    g_autofree char *truth = g_build_filename(p->out, "truth.csv", NULL);
    g_autofree char *about = g_build_filename(p->out, "walk.json", NULL);
    g_autofree char *flats = g_build_filename(p->out, "flat.csv", NULL);
    return make_folder(p, "images", err) && (!p->bridges || make_folder(p, "bridges", err)) &&
           (!p->masks || make_folder(p, "masks", err)) &&
           (!p->flats || (make_folder(p, "flat", err) && save(f, flats, print_flats, err))) &&
           gn_parallel_for(0, f->shots->len, shoot, f, err) &&
           (p->truth || save(f, truth, print_truth, err)) && save(f, about, print_plan, err);
}

static bool run(film *f, gn_error *err)
{
    const plan *p = &f->plan;
    if (p->truth && !save(f, p->truth, print_truth, err))
        return false;
    if (p->out || p->raw)
        textures_paint(f->textures, p->seed);
    for (size_t i = 0; p->raw && i < f->shots->len; i++)
        if (!shoot(f, i, 0, err))
            return false;
    if (!p->raw)
        print_plan(f, stdout);
    return !p->out || write_stills(f, err);
}

int main(int argc, char **argv)
{
    film f = {0};
    bool ok = plan_parse(&f.plan, argc, argv);
    if (ok) {
        gn_error err = {0};
        stage(&f);
        if (!(ok = run(&f, &err)))
            fprintf(stderr, "demo-walk: %s\n", err.message);
        film_clear(&f);
    }
    plan_clear(&f.plan);
    return !ok;
}
