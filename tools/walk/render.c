// Finds the panels that each tile may show, by halving blocks of the picture.
#include "render.h"

#include "base/parallel.h"

enum { BLOCK = 8 * TILE };

typedef struct job {
    const view *view;
    const walk_kernels *kernels;
    GArray *facets;
    const facet **all;
    int across; // Blocks in a row.
} job;

// All the rays of a block are within `radius` of `axis`.
typedef struct cone {
    float axis[3], radius, cosine, sine;
} cone;

static int padded(int pixels)
{
    return (pixels + TILE - 1) / TILE * TILE;
}

static void *tabulate_angles(int pixels, double span)
{
    const int count = 2 * (pixels + BLOCK) + 1;
    float(*table)[2] = g_malloc_n(count, sizeof *table);
    for (int i = 0; i < count; i++) {
        table[i][0] = sin((0.5 * i / pixels - 0.5) * span);
        table[i][1] = cos((0.5 * i / pixels - 0.5) * span);
    }
    return table;
}

void canvas_init(canvas *c, int width, int height, lens optics)
{
    *c = (canvas){.width = width, .height = height, .stride = padded(width), .lens = optics};
    const size_t pixels = (size_t)c->stride * padded(c->height);
    for (int i = 0; i < 3; i++)
        c->planes[i] = g_new(float, i ? pixels / 4 : pixels);
    c->moving = g_malloc(pixels);
    c->columns = tabulate_angles(c->width, 2 * M_PI);
    c->rows = tabulate_angles(c->height, M_PI);
}

void canvas_clear(canvas *c)
{
    for (int i = 0; i < 3; i++)
        g_free(c->planes[i]);
    g_free(c->moving);
    g_free(c->columns);
    g_free(c->rows);
}

static void store(float to[3], vec v)
{
    to[0] = v.x;
    to[1] = v.y;
    to[2] = v.z;
}

static float dot3(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void add_facet(GArray *facets, const axes *camera, const panel *p)
{
    const vec offset = sub(p->corner, camera->origin);
    if (dot(offset, offset) > 2 * HORIZON * HORIZON || dot(cross(p->right, p->down), offset) < 1e-9)
        return;
    const vec o = direction_in(camera, offset);
    const vec u = direction_in(camera, p->right), v = direction_in(camera, p->down);
    const vec closest = add(o, add(times(u, CLAMP(-dot(o, u) / dot(u, u), 0, 1)),
                                   times(v, CLAMP(-dot(o, v) / dot(v, v), 0, 1))));
    if (norm(closest) > HORIZON)
        return;
    const double volume = dot(cross(u, v), o);
    const vec depth = times(cross(u, v), 1 / volume);
    const vec right = times(cross(v, o), 1 / volume), down = times(cross(o, u), 1 / volume);
    const vec centre = add(o, times(add(u, v), 0.5));
    const double sine = norm(add(u, v)) / 2 / norm(centre);
    facet f = {.panel = p,
               .size = {norm(u), norm(v)},
               .nearest = 1 / norm(closest),
               .plane = norm(depth),
               .sine = sine < 1 ? sine : 0,
               .cosine = sine < 1 ? sqrt(1 - sine * sine) : -2}; // From inside, no cone.
    store(f.depth, depth);
    store(f.right, right);
    store(f.down, down);
    store(f.centre, unit(centre));
    store(f.sides[0], unit(u));
    store(f.sides[1], unit(v));
    const vec edges[4] = {right, down, sub(depth, right), sub(depth, down)};
    for (int i = 0; i < 4; i++)
        store(f.edges[i], unit(edges[i]));
    g_array_append_val(facets, f);
}

static cone flat_cone_of(const canvas *c, int x, int y, int side)
{
    const vec axis = flat_ray(c, x + side / 2.0, y + side / 2.0);
    double radius = 0;
    for (int i = 0; i < 4; i++) {
        const vec corner = flat_ray(c, i & 1 ? x + side + 1 : x - 1, i & 2 ? y + side + 1 : y - 1);
        radius = MAX(radius, 1.05 * acos(dot(axis, corner)));
    }
    return (cone){{axis.x, axis.y, axis.z}, radius, cos(radius), sin(radius)};
}

static cone cone_of(const canvas *c, int x, int y, int side)
{
    if (c->lens.focal)
        return flat_cone_of(c, x, y, side);
    const int bottom = MIN(y + side, c->height);
    const float *column = c->columns[2 * x + side], *row = c->rows[y + bottom];
    const bool equator = 2 * y < c->height && 2 * bottom > c->height;
    const float widest = equator ? 1 : MAX(c->rows[2 * y][1], c->rows[2 * bottom][1]);
    const float radius = MIN(M_PI / c->width * (side + 1) * sqrtf(1 + widest * widest), M_PI);
    return (cone){.axis = {row[1] * column[0], row[0], row[1] * column[1]},
                  .radius = radius,
                  .cosine = cosf(radius),
                  .sine = sinf(radius)};
}

// Keeps the facets that reach into the cone, and are not behind one that fills it.
static int cull(const cone *c, const facet *const *facets, int count, const facet **kept)
{
    int reaching = 0, left = 0;
    float screen = 0;
    for (int i = 0; i < count; i++) {
        const facet *f = facets[i];
        if (c->radius < 1 &&
            dot3(f->centre, c->axis) < f->cosine * c->cosine - f->sine * c->sine - 1e-6f)
            continue;
        float inside = 1;
        for (int e = 0; e < 4; e++)
            inside = MIN(inside, dot3(f->edges[e], c->axis));
        if (inside < -c->radius)
            continue;
        if (inside > c->radius)
            screen = MAX(screen, dot3(f->depth, c->axis) * c->cosine - f->plane * c->radius);
        kept[reaching++] = f;
    }
    for (int i = 0; i < reaching; i++) {
        const facet *f = kept[i];
        if (MIN(f->nearest, dot3(f->depth, c->axis) + f->plane * c->radius) >= screen)
            kept[left++] = f;
    }
    return left;
}

// `spare` has room for `count` facets at each level.
static void draw_block(const job *j, int x, int y, int side, const facet *const *facets, int count,
                       const facet **spare)
{
    const canvas *c = j->view->canvas;
    if (x >= c->width || y >= c->height)
        return;
    const cone rays = cone_of(c, x, y, side);
    const int kept = cull(&rays, facets, count, spare);
    if (side == TILE)
        j->kernels->draw_tile(j->view, x, y, spare, MIN(kept, MAX_TILE_FACETS));
    for (int i = 0; side > TILE && i < 4; i++)
        draw_block(j, x + i % 2 * side / 2, y + i / 2 * side / 2, side / 2, spare, kept,
                   spare + kept);
}

static bool draw_task(void *context, size_t index, G_GNUC_UNUSED int worker,
                      G_GNUC_UNUSED gn_error *err)
{
    const job *j = context;
    g_autofree const facet **spare = g_new(const facet *, 4 * j->facets->len + 1);
    draw_block(j, (int)index % j->across * BLOCK, (int)index / j->across * BLOCK, BLOCK, j->all,
               (int)j->facets->len, spare);
    return true;
}

static int nearer_first(const void *a, const void *b)
{
    const facet *f = *(const facet *const *)a, *g = *(const facet *const *)b;
    return f->nearest != g->nearest ? (f->nearest < g->nearest ? 1 : -1) : (f > g) - (f < g);
}

void render(const view *v, const axes *camera, const GArray *place, const GArray *people)
{
    g_autoptr(GArray) facets = g_array_new(false, false, sizeof(facet));
    for (size_t i = 0; i < place->len; i++)
        add_facet(facets, camera, &g_array_index(place, panel, i));
    for (size_t i = 0; i < people->len; i++)
        add_facet(facets, camera, &g_array_index(people, panel, i));
    g_autofree const facet **all = g_new(const facet *, facets->len + 1);
    for (size_t i = 0; i < facets->len; i++)
        all[i] = &g_array_index(facets, facet, i);
    qsort(all, facets->len, sizeof *all, nearer_first);
    job j = {.view = v,
             .kernels = GN_ISA_PICK(walk_pixels, gn_isa_best()),
             .facets = facets,
             .all = all,
             .across = (v->canvas->width + BLOCK - 1) / BLOCK};
    gn_parallel_for(0, (size_t)j.across * ((v->canvas->height + BLOCK - 1) / BLOCK), draw_task, &j,
                    NULL);
}

void canvas_develop(const canvas *c, const camera_faults *faults, gn_ycbcr *picture)
{
    for (int i = 0; i < 3; i++)
        GN_ISA_PICK(walk_pixels, gn_isa_best())->develop(c, i, faults, &picture->planes[i]);
}

void canvas_mask(const canvas *c, gn_image *mask)
{
    const int margin = 2 + c->width / 640;
    memset(mask->data, 255, mask->stride * mask->height);
    for (int y = 0; y < c->height; y++) {
        const uint8_t *row = c->moving + (size_t)y * c->stride, *end = row + c->width;
        for (const uint8_t *run = row, *stop; (run = memchr(run, 1, end - run)); run = stop) {
            stop = memchr(run, 0, end - run) ?: end;
            const int from = MAX(run - row - margin, 0), to = MIN(stop - row + margin, c->width);
            for (int i = MAX(y - margin, 0); i <= MIN(y + margin, c->height - 1); i++)
                memset((uint8_t *)gn_image_row(mask, i) + from, 0, to - from);
        }
    }
}
