#include "capture/outputs/solution.h"

#include <math.h>

#include "capture/store/packing.h"

#define MAGIC "Gnomon poses 1"

enum { FRAME_BYTES = 108, POINT_BYTES = 31, OBSERVATION_BYTES = 20, LENS_BYTES = 24 }; // At least.

static gn_solved_frame *frame_at(const gn_solution *solution, size_t index)
{
    return &g_array_index(solution->frames, gn_solved_frame, index);
}

static void clear_frame(void *frame)
{
    g_free(((gn_solved_frame *)frame)->stem);
    g_free(((gn_solved_frame *)frame)->input);
}

static void add_frames(gn_solution *solution, const gn_shot *shots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const gn_shot *shot = &shots[i];
        const gn_solved_frame frame = {g_strdup(shot->stem), g_strdup(shot->input), shot->view,
                                       .flat = gn_is_flat(shot->frame)};
        g_array_append_val(solution->frames, frame);
    }
}

gn_solution *gn_solution_create(gn_engine engine, const gn_walks *walks)
{
    gn_solution *solution = g_new(gn_solution, 1);
    *solution = (gn_solution){engine, g_array_new(false, false, sizeof(gn_solved_frame)),
                              .axes.world = {{{1}, {0, 1}, {0, 0, 1}}, .scale = 1}};
    g_array_set_clear_func(solution->frames, clear_frame);
    add_frames(solution, walks->shots, walks->count);
    return solution;
}

void gn_solution_free(gn_solution *solution)
{
    if (!solution)
        return;
    g_array_unref(solution->frames);
    gn_scene_clear(&solution->scene);
    g_free(solution);
}

static void pack_axes(gn_packer *p, const gn_axes *a)
{
    gn_pack_uint(p, 1, a->up.source);
    gn_pack_doubles(p, a->up.down, 3);
    for (int row = 0; row < 3; row++)
        gn_pack_doubles(p, a->world.rotation[row], 3);
    gn_pack_doubles(p, a->world.origin, 3);
    gn_pack_doubles(p, &a->world.scale, 1);
    gn_pack_uint(p, 1, a->world.scale_source);
    gn_pack_uint(p, 1, a->world.points_north);
    gn_pack_uint(p, 1, a->world.rough_floor);
    gn_pack_uint(p, 8, a->recipe);
    gn_pack_uint(p, 8, a->id);
}

static void pack_pose(gn_packer *p, const gn_pose *pose)
{
    const gn_pose *known = pose->loss == GN_POSED ? pose : &(gn_pose){0};
    gn_pack_uint(p, 1, pose->loss);
    for (int row = 0; row < 3; row++)
        gn_pack_doubles(p, known->rotation[row], 3);
    gn_pack_doubles(p, known->position, 3);
}

static void pack_point(gn_packer *p, const gn_scene *scene, const gn_point *point)
{
    gn_pack_doubles(p, point->position, 3);
    gn_pack_bytes(p, point->colour, 3);
    gn_pack_uint(p, 4, point->count);
    for (uint32_t i = 0; i < point->count; i++) {
        const gn_observation *seen = &scene->observations[point->first + i];
        gn_pack_uint(p, 4, seen->frame);
        gn_pack_floats(p, seen->ray, 3);
        gn_pack_floats(p, &seen->noise, 1);
    }
}

static void pack(gn_packer *p, const void *context)
{
    const gn_solution *solution = context;
    const gn_scene *scene = &solution->scene;
    gn_pack_text(p, MAGIC);
    gn_pack_uint(p, 1, solution->engine);
    pack_axes(p, &solution->axes);
    gn_pack_uint(p, 8, scene->frame_count);
    gn_pack_uint(p, 8, scene->point_count);
    for (size_t i = 0; i < scene->frame_count; i++) {
        gn_pack_text(p, frame_at(solution, i)->stem);
        gn_pack_text(p, frame_at(solution, i)->input);
        gn_pack_uint(p, 8, frame_at(solution, i)->view);
        gn_pack_uint(p, 1, frame_at(solution, i)->fix);
        pack_pose(p, &scene->poses[i]);
    }
    for (size_t i = 0; i < scene->point_count; i++)
        pack_point(p, scene, &scene->points[i]);
    for (size_t i = gn_solution_count_panoramas(solution); i < scene->frame_count; i++) {
        const gn_flat_lens *lens = &frame_at(solution, i)->lens;
        gn_pack_doubles(p, (double[]){lens->focal, lens->k1, lens->k2}, 3);
    }
}

bool gn_solution_write(gn_project *project, const gn_solution *solution, gn_error *err)
{
    g_auto(gn_bytes) file = {0};
    gn_file_state state;
    if (!gn_pack(pack, solution, &file, err) ||
        !gn_project_inspect(project, GN_SOLUTION_FILE, &state, err))
        return false;
    const gn_output output = {GN_SOLUTION_FILE, gn_hash_bytes(file.data, file.size)};
    return gn_is_current(&state, &output) ||
           gn_project_write(project, &output, file.data, file.size, err);
}

static unsigned unpack_choice(gn_unpacker *u, unsigned last)
{
    const unsigned value = (unsigned)gn_unpack_uint(u, 1);
    return (u->failed |= value > last) ? 0 : value;
}

static void unpack_axes(gn_unpacker *u, gn_axes *a)
{
    a->up.source = unpack_choice(u, GN_UP_LEVEL_FOOTAGE);
    gn_unpack_doubles(u, a->up.down, 3);
    for (int row = 0; row < 3; row++)
        gn_unpack_doubles(u, a->world.rotation[row], 3);
    gn_unpack_doubles(u, a->world.origin, 3);
    gn_unpack_doubles(u, &a->world.scale, 1);
    a->world.scale_source = unpack_choice(u, GN_SCALE_GPS);
    a->world.points_north = unpack_choice(u, true);
    a->world.rough_floor = unpack_choice(u, true);
    a->recipe = gn_unpack_uint(u, 8);
    a->id = gn_unpack_uint(u, 8);
}

static void unpack_frame(gn_unpacker *u, gn_solution *solution, gn_pose *pose)
{
    gn_solved_frame frame = {0};
    frame.stem = g_strdup(gn_unpack_text(u));
    frame.input = g_strdup(gn_unpack_text(u));
    frame.view = gn_unpack_uint(u, 8);
    frame.fix = (uint8_t)gn_unpack_uint(u, 1);
    g_array_append_val(solution->frames, frame);
    pose->loss = unpack_choice(u, GN_LOST_SHALLOW);
    for (int row = 0; row < 3; row++)
        gn_unpack_doubles(u, pose->rotation[row], 3);
    gn_unpack_doubles(u, pose->position, 3);
}

static void unpack_point(gn_unpacker *u, gn_scene *scene, gn_point *point)
{
    gn_unpack_doubles(u, point->position, 3);
    for (int i = 0; i < 3; i++)
        point->colour[i] = (uint8_t)gn_unpack_uint(u, 1);
    point->first = (uint32_t)scene->observation_count;
    point->count = (uint32_t)gn_unpack_count(u, 4, OBSERVATION_BYTES);
    for (uint32_t i = 0; i < point->count; i++) {
        gn_observation *seen = &scene->observations[scene->observation_count++];
        const uint64_t frame = gn_unpack_uint(u, 4);
        u->failed |= frame >= scene->frame_count || scene->poses[frame].loss != GN_POSED;
        seen->frame = (int32_t)frame;
        gn_unpack_floats(u, seen->ray, 3);
        gn_unpack_floats(u, &seen->noise, 1);
    }
}

// The rest of the file has the lenses of the last frames, which are flat.
static void unpack_lenses(gn_unpacker *u, const gn_solution *solution)
{
    const size_t count = solution->frames->len;
    for (size_t i = count - MIN(u->rest.size / LENS_BYTES, count); i < count; i++) {
        double lens[3];
        gn_unpack_doubles(u, lens, 3);
        frame_at(solution, i)->flat = true;
        frame_at(solution, i)->lens = (gn_flat_lens){lens[0], lens[1], lens[2]};
        u->failed |= solution->scene.poses[i].loss == GN_POSED && !(lens[0] > 0);
    }
}

gn_solution *gn_solution_parse(gn_mapped file, gn_error *err)
{
    gn_unpacker u = {file};
    g_autoptr(gn_solution) solution = gn_solution_create(0, &(gn_walks){0});
    gn_scene *scene = &solution->scene;
    const bool is_ours = g_str_equal(gn_unpack_text(&u), MAGIC);
    solution->engine = unpack_choice(&u, GN_ENGINE_ADOPTED);
    unpack_axes(&u, &solution->axes);
    scene->frame_count = gn_unpack_count(&u, 8, FRAME_BYTES);
    scene->point_count = gn_unpack_count(&u, 8, POINT_BYTES);
    scene->observation_count = u.rest.size / OBSERVATION_BYTES;
    if (!gn_scene_alloc(scene, err))
        return NULL;
    scene->observation_count = 0;
    for (size_t i = 0; i < scene->frame_count; i++)
        unpack_frame(&u, solution, &scene->poses[i]);
    for (size_t i = 0; i < scene->point_count; i++)
        unpack_point(&u, scene, &scene->points[i]);
    unpack_lenses(&u, solution);
    if (is_ours && gn_unpacked_all(&u))
        return g_steal_pointer(&solution);
    gn_error_set(err, GN_ERROR_FORMAT,
                 "damaged; `gnomon reconstruct` with " GN_OPT("solve-again") " replaces it");
    return NULL;
}

// A power cut may leave an empty file.
bool gn_solution_read(const gn_project *project, gn_solution **solution, gn_error *err)
{
    const char *path = gn_project_path(project, GN_SOLUTION_FILE);
    g_auto(gn_mapped) file = {0};
    *solution = NULL;
    if (gn_project_has(project, GN_SOLUTION_FILE) && !gn_file_map(path, &file, err))
        return false;
    return !file.size || (*solution = gn_solution_parse(file, err)) || gn_fail_in(err, "%s", path);
}

void gn_solution_identify(gn_solution *solution)
{
    gn_axes *a = &solution->axes;
    a->id = gn_hash_bytes(&a->world, offsetof(gn_world, scale_source));
    for (size_t i = 0; i < solution->scene.frame_count; i++) {
        const gn_pose *pose = &solution->scene.poses[i];
        if (pose->loss == GN_POSED)
            a->id = gn_hash_pair(a->id, gn_hash_bytes(pose->position, sizeof pose->position));
    }
}

int *gn_solution_match(const gn_solution *solution, const gn_walks *walks)
{
    g_autoptr(GHashTable) by_stem = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < walks->count; i++)
        g_hash_table_insert(by_stem, (void *)walks->shots[i].stem, &walks->shots[i]);
    int *places = g_new0(int, solution->frames->len + 1);
    for (unsigned i = 0; i < solution->frames->len; i++) {
        const gn_shot *shot = g_hash_table_lookup(by_stem, frame_at(solution, i)->stem);
        // A still of format 1 has its identity for a view until it is next extracted.
        const gn_hash view = frame_at(solution, i)->view;
        const bool same = shot && frame_at(solution, i)->flat == gn_is_flat(shot->frame) &&
                          (view == shot->view || view == shot->frame->identity);
        places[i] = same ? (int)(shot - walks->shots) : -1;
    }
    return places;
}

// Tracks are short, and nearly always in order already.
static void insert(gn_observation *track, uint32_t count, gn_observation seen)
{
    for (; count && track[count - 1].frame > seen.frame; count--)
        track[count] = track[count - 1];
    track[count] = seen;
}

static void add_point(const gn_scene *from, const gn_point *old, const int *places, gn_scene *to)
{
    gn_point point = *old;
    point.first = (uint32_t)to->observation_count;
    point.count = 0;
    for (uint32_t i = 0; i < old->count; i++) {
        gn_observation seen = from->observations[old->first + i];
        if ((seen.frame = places[seen.frame]) >= 0)
            insert(to->observations + point.first, point.count++, seen);
    }
    if (point.count < 2)
        return;
    to->points[to->point_count++] = point;
    to->observation_count += point.count;
}

static bool rearrange(const gn_scene *from, const int *places, size_t count, gn_scene *to,
                      gn_error *err)
{
    *to = (gn_scene){count, from->point_count, from->observation_count};
    if (!gn_scene_alloc(to, err))
        return false;
    for (size_t i = 0; i < count; i++)
        to->poses[i].loss = GN_LOST_UNMATCHED;
    for (size_t i = 0; i < from->frame_count; i++)
        if (places[i] >= 0)
            to->poses[places[i]] = from->poses[i];
    to->point_count = to->observation_count = 0;
    for (size_t i = 0; i < from->point_count; i++)
        add_point(from, &from->points[i], places, to);
    return true;
}

bool gn_solution_place(const gn_solution *solution, const int *places, size_t count,
                       gn_scene *scene, gn_error *err)
{
    if (!rearrange(&solution->scene, places, count, scene, err))
        return false;
    gn_world_apply(&solution->axes.world, scene);
    return true;
}

bool gn_place_frames(const gn_solution *solution, gn_placed *placed, gn_error *err)
{
    const size_t count = placed->walks.count;
    g_autofree int *places = gn_solution_match(solution, &placed->walks);
    placed->solved = g_new0(bool, count + 1);
    placed->lenses = g_new0(gn_flat_lens, count + 1);
    for (unsigned i = 0; i < solution->frames->len; i++) {
        if (places[i] < 0)
            continue;
        placed->solved[places[i]] = true;
        placed->lenses[places[i]] = frame_at(solution, i)->lens;
    }
    for (size_t i = 0; i < count; i++)
        placed->unsolved += !placed->solved[i];
    if (!gn_solution_place(solution, places, count, &placed->scene, err))
        return false;
    // Dropping frames can leave none that see a point together.
    for (size_t i = 0; solution->scene.point_count && !placed->scene.point_count && i < count; i++)
        if (placed->scene.poses[i].loss == GN_POSED)
            placed->scene.poses[i].loss = GN_LOST_UNMATCHED;
    return true;
}

void gn_placed_clear(gn_placed *placed)
{
    gn_walks_clear(&placed->walks);
    gn_scene_clear(&placed->scene);
    g_free(placed->solved);
    g_free(placed->lenses);
}

size_t gn_solution_count_panoramas(const gn_solution *solution)
{
    size_t count = solution->frames->len;
    while (count && frame_at(solution, count - 1)->flat)
        count--;
    return count;
}

gn_solution *gn_solution_of_panoramas(const gn_solution *solution, gn_error *err)
{
    const size_t count = gn_solution_count_panoramas(solution);
    g_autoptr(gn_solution) copy = gn_solution_create(solution->engine, &(gn_walks){0});
    g_autofree int *places = g_new(int, solution->frames->len + 1);
    copy->axes = solution->axes;
    for (size_t i = 0; i < solution->frames->len; i++)
        places[i] = i < count ? (int)i : -1;
    for (size_t i = 0; i < count; i++) {
        const gn_solved_frame *f = frame_at(solution, i);
        g_array_append_val(copy->frames, ((gn_solved_frame){g_strdup(f->stem), g_strdup(f->input),
                                                            f->view, f->fix}));
    }
    return rearrange(&solution->scene, places, count, &copy->scene, err) ? g_steal_pointer(&copy)
                                                                         : NULL;
}

// Copies both's points and the scene's tracks, and leaves room after each for the flat
// observations.
static void spread_tracks(const gn_scene *from, const gn_flat_scene *flats, const gn_scene *to)
{
    for (size_t i = 0; i < flats->observation_count; i++)
        to->points[flats->observations[i].point].count++;
    for (uint32_t p = 0, first = 0; p < to->point_count; p++) {
        const gn_point *old =
            p < from->point_count ? &from->points[p] : &flats->points[p - from->point_count];
        const uint32_t room = old->count + to->points[p].count;
        memcpy(to->observations + first, from->observations + old->first,
               old->count * sizeof *to->observations);
        to->points[p] = *old;
        to->points[p].first = first;
        first += room;
    }
}

static void observe_flat(const gn_scene *scene, int frame, const gn_flat_lens *lens,
                         gn_flat_observation seen)
{
    gn_point *point = &scene->points[seen.point];
    const float z = (float)gn_flat_lens_depth(lens, seen.x, seen.y),
                length = hypotf(hypotf(seen.x, seen.y), z);
    gn_observation *track = scene->observations + point->first;
    const float noise = (point->count ? track : scene->observations)->noise;
    track[point->count++] =
        (gn_observation){frame, {seen.x / length, seen.y / length, z / length}, noise};
}

bool gn_solution_add_flat(gn_solution *solution, const gn_walks *walks, const gn_flat_scene *flats,
                          gn_error *err)
{
    const gn_scene *old = &solution->scene;
    gn_scene scene = {old->frame_count + flats->frame_count, old->point_count + flats->point_count,
                      old->observation_count + flats->observation_count};
    if (!gn_scene_alloc(&scene, err))
        return false;
    memcpy(scene.poses, old->poses, old->frame_count * sizeof *scene.poses);
    spread_tracks(old, flats, &scene);
    add_frames(solution, walks->shots + walks->panoramas, flats->frame_count);
    for (size_t i = 0, frame = old->frame_count; i < flats->frame_count; i++, frame++) {
        const gn_flat_pose *flat = &flats->poses[i];
        scene.poses[frame] = flat->pose;
        frame_at(solution, frame)->lens = flat->lens;
        for (uint32_t k = 0; k < flat->count; k++)
            observe_flat(&scene, (int)frame, &flat->lens, flats->observations[flat->first + k]);
    }
    gn_scene_clear(&solution->scene);
    solution->scene = scene;
    return true;
}

bool gn_solution_forget(gn_solution *solution, gn_record *record, gn_error *err)
{
    const size_t count = solution->frames->len;
    g_autofree int *places = g_new0(int, count + 1);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *input = gn_record_get(record, "inputs", frame_at(solution, i)->input);
        places[i] = input || !*frame_at(solution, i)->input ? (int)kept++ : -1;
    }
    if (kept == count)
        return true;
    gn_scene rest;
    if (!rearrange(&solution->scene, places, kept, &rest, err))
        return false;
    gn_scene_clear(&solution->scene);
    solution->scene = rest;
    for (size_t i = count; i-- > 0;)
        if (places[i] < 0)
            g_array_remove_index(solution->frames, (unsigned)i);
    return true;
}
