#include "poses/graph.h"

#include "base/memory.h"
#include "base/monitor.h"
#include "poses/sparse.h"

enum { UNKNOWNS = 7, ROUNDS = 12 }; // A turn, a shift and the logarithm of the depth.

// The misfit, in radians and depths, that halves a loop's weight in the end, and that refutes it.
#define HALF_WEIGHT 0.01
#define MAX_MISFIT  0.05

static const gn_stance origin = {{{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}}, 1};

gn_link gn_link_of(const gn_map *map, int frame, int reference, gn_stance stance)
{
    const similarity to_local = gn_stance_change(gn_stance_of(map, reference), origin);
    return (gn_link){frame, reference, gn_stance_moved(&to_local, stance), 1};
}

gn_stance gn_link_target(const gn_map *map, const gn_link *link)
{
    const similarity to_model = gn_stance_change(origin, gn_stance_of(map, link->reference));
    return gn_stance_moved(&to_model, link->stance);
}

static void set_stance(gn_map_frame *frame, gn_stance stance)
{
    frame->view.camera = stance.camera;
    frame->depth = stance.depth;
}

// Moves the points of which a key frame is the first to see them.
static void move_points(const gn_map *map, int frame, const similarity *s)
{
    for (int i = 0; i < map->frames[frame].view.features->count; i++) {
        gn_map_point *point = gn_map_point_of(map, frame, i);
        if (point && point->refs[0] == gn_ref_of(frame, i))
            point->position = map_point(s, point->position);
    }
}

void gn_move_model(gn_map *map, int model, int into, const similarity *s)
{
    for (int i = 0; i < map->frame_count; i++) {
        if (map->frames[i].model != model)
            continue;
        map->frames[i].model = into;
        set_stance(&map->frames[i], gn_stance_moved(s, gn_stance_of(map, i)));
        move_points(map, i, s);
    }
}

// Each row has the derivatives by the frame's unknowns, then the misfit's opposite.
typedef struct terms {
    gn_row of_frame[UNKNOWNS], of_reference[UNKNOWNS];
    double misfit; // Squared.
} terms;

static terms terms_of(const gn_map *map, const gn_link *link)
{
    const gn_stance is = gn_stance_of(map, link->frame), should = gn_link_target(map, link);
    const gn_stance reference = gn_stance_of(map, link->reference);
    const double unit_length = 1 / reference.depth;
    const vec3 arm = scaled(sub(is.camera.position, reference.camera.position), unit_length);
    const mat3 lever = cross_matrix(arm);
    double misfits[UNKNOWNS];
    vec_store(misfits,
              rotation_vector(product(transposed(is.camera.rotation), should.camera.rotation)));
    vec_store(misfits + 3, scaled(sub(is.camera.position, should.camera.position), unit_length));
    misfits[6] = log(is.depth / should.depth);

    terms t = {0};
    for (int i = 0; i < UNKNOWNS; i++) {
        const bool is_shift = i >= 3 && i < 6;
        t.of_frame[i][i] = is_shift ? unit_length : 1;
        t.of_reference[i][i] = -t.of_frame[i][i];
        if (is_shift) {
            vec_store(t.of_reference[i], lever.row[i - 3]);
            t.of_reference[i][6] = -(&arm.x)[i - 3];
        }
        t.of_frame[i][GN_RIGHT_SIDE] = t.of_reference[i][GN_RIGHT_SIDE] = -misfits[i];
        t.misfit += misfits[i] * misfits[i];
    }
    return t;
}

static void add_product(gn_row *block, const gn_row *a, const gn_row *b, double weight)
{
    for (int k = 0; block && k < UNKNOWNS; k++)
        for (int i = 0; i < UNKNOWNS; i++)
            for (int j = 0; a[k][i] != 0 && j < GN_ROW; j++)
                block[i][j] += weight * a[k][i] * b[k][j];
}

// The links from `first_loop` on count for less the worse they fit, by the scale `half_weight`.
static bool relax(gn_map *map, int model, const gn_sparse *system, const GArray *links,
                  unsigned first_loop, double half_weight)
{
    gn_sparse_zero(system);
    for (unsigned i = 0; i < links->len; i++) {
        const gn_link *link = GN_LINK(links, i);
        const terms t = terms_of(map, link);
        const double weight =
            i < first_loop ? 1 : pow(1 + t.misfit / (half_weight * half_weight), -2);
        const int a = link->frame, b = link->reference;
        add_product(gn_sparse_block(system, a, a), t.of_frame, t.of_frame, weight);
        add_product(gn_sparse_block(system, a, b), t.of_frame, t.of_reference, weight);
        add_product(gn_sparse_block(system, b, a), t.of_reference, t.of_frame, weight);
        add_product(gn_sparse_block(system, b, b), t.of_reference, t.of_reference, weight);
    }
    if (!gn_sparse_factor(system, 1e-12, map->workers, map->monitor))
        return false;
    gn_sparse_forward(system);
    gn_sparse_backward(system);
    for (int i = 0; i < map->frame_count; i++) {
        gn_map_frame *frame = &map->frames[i];
        const double *step = gn_sparse_value(system, i);
        if (gn_is_key_of(map, i, model))
            set_stance(frame, (gn_stance){
                                  camera_moved(&frame->view.camera, vec_of(step), vec_of(step + 3)),
                                  frame->depth * exp(step[6])});
    }
    return true;
}

static bool optimise(gn_map *map, int model, const GArray *links, unsigned first_loop,
                     gn_error *err)
{
    gn_sparse system = {.nodes = map->frame_count, .unknowns = UNKNOWNS};
    gn_edge *edges = gn_alloc(links->len, sizeof *edges, err);
    for (unsigned i = 0; edges && i < links->len; i++)
        edges[i] = (gn_edge){GN_LINK(links, i)->frame, GN_LINK(links, i)->reference};
    const bool ok = edges && gn_sparse_init(&system, edges, links->len, err);
    // The loss narrows from round to round, so that the loops which agree prevail.
    for (int round = 0; ok && round < ROUNDS; round++)
        if (!relax(map, model, &system, links, first_loop, MAX(HALF_WEIGHT, pow(0.5, round - 1))))
            break;
    gn_sparse_clear(&system);
    free(edges);
    return ok && gn_proceed(map->monitor, err);
}

bool gn_close_loops(gn_map *map, int model, const GArray *joints, GArray *loops, gn_error *err)
{
    if (!loops->len)
        return true;
    gn_stance *before = gn_alloc(map->frame_count, sizeof *before, err);
    g_autoptr(GArray) links = g_array_copy((GArray *)joints);
    for (int i = 0; before && i < map->frame_count; i++) {
        before[i] = gn_stance_of(map, i);
        if (gn_is_key_of(map, i, model) && map->frames[i].parent != GN_NONE) {
            const gn_link link = gn_link_of(map, i, map->frames[i].parent, before[i]);
            g_array_append_val(links, link);
        }
    }
    const unsigned first_loop = links->len;
    g_array_append_vals(links, loops->data, loops->len);
    const bool ok = before && optimise(map, model, links, first_loop, err);
    for (int i = 0; ok && i < map->frame_count; i++) {
        if (map->frames[i].model != model)
            continue;
        const int key = map->frames[i].key ? i : map->frames[i].parent;
        const similarity s = gn_stance_change(before[key], gn_stance_of(map, key));
        if (key == i)
            move_points(map, i, &s);
        else
            set_stance(&map->frames[i], gn_stance_moved(&s, before[i]));
    }
    for (unsigned i = loops->len; i-- > 0;)
        if (terms_of(map, GN_LINK(loops, i)).misfit > MAX_MISFIT * MAX_MISFIT)
            g_array_remove_index(loops, i);
    free(before);
    return ok;
}
