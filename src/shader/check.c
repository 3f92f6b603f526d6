// The checked algebra: binary32, and beside each value a set of the faults that went into it.
//
// A set is 32 bits. A site, which is one kind of fault of one operation on one line, gets a bit
// when it first goes wrong in a tile. If the bits run out, the tile runs again for the others.
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "shader/state.h"

enum { SITES_AN_ORIGIN = 2, FIRST_BIT = 1, BITS = 32 };

typedef struct site {
    uint32_t origin;
    gn_shader_fault kind;
} site;

typedef struct checker {
    _Alignas(64)
        uint32_t reached[GN_LANES]; // The faults that affected each lane's control flow or colour.
    uint32_t *faults;               // A plane.
    const gn_fault_kernels *kernels;
    const uint32_t *same_origin;

    uint32_t (*bit_of)[SITES_AN_ORIGIN];  // By origin; 0 for none.
    uint32_t (*tile_of)[SITES_AN_ORIGIN]; // The last tile in which it had a bit.
    uint32_t tile;
    uint32_t *owner[BITS]; // Into bit_of.
    site sites[BITS];
    uint32_t notes; // The bits of sites that are only notes, and so explain no NaN.
    int next_bit;
    int lasting_bits; // Those below are the prologue's, which then need not run again. Else 0.
    bool ran_out;
} checker;

typedef struct worker {
    gn_interpreter interpreter;
    checker checker;
} worker;

typedef struct job {
    gn_shader_state *state;
    const gn_program *program;
    uint32_t *same_origin; // For each origin, the first that reads the same.
    uint32_t origin_count;
    worker *workers;
    gn_image *map;
    gn_mutex lock;
    gn_shader_finding (*findings)[SITES_AN_ORIGIN]; // By origin.
} job;

// True if the site has just been given a bit.
static bool claim_bit(checker *c, uint32_t origin, int which, gn_shader_fault kind)
{
    if (c->bit_of[origin][which] || c->tile_of[origin][which] == c->tile)
        return false;
    if (c->next_bit == BITS) {
        c->ran_out = true;
        return false;
    }
    c->tile_of[origin][which] = c->tile;
    c->sites[c->next_bit] = (site){origin, kind};
    c->owner[c->next_bit] = &c->bit_of[origin][which];
    uint32_t bit = c->bit_of[origin][which] = 1u << c->next_bit++;
    c->notes = kind == GN_SHADER_NOTE ? c->notes | bit : c->notes & ~bit;
    return true;
}

static void release_bits(checker *c)
{
    while (c->next_bit > MAX(c->lasting_bits, FIRST_BIT))
        *c->owner[--c->next_bit] = 0;
    c->ran_out = false;
}

static bool can_go_wrong(const gn_instr *instr, const gn_origin *origin)
{
    if (instr->op == GN_OP_FLAG || instr->op == GN_OP_READ)
        return true;
    return instr->op < GN_OP_LESS && !origin->quiet;
}

static void spread(worker *w, const gn_instr *instr)
{
    checker *c = &w->checker;
    const gn_vm *m = &w->interpreter.machine;
    const gn_origin *origin = &m->program->origins[instr->origin];
    uint32_t index = c->same_origin[instr->origin];
    const uint32_t *began = can_go_wrong(instr, origin) ? c->bit_of[index] : NULL;
    uint32_t found = c->kernels->spread(m, w->interpreter.values, c->faults, instr, began);
    gn_shader_fault first = instr->op == GN_OP_FLAG   ? origin->fault
                            : instr->op == GN_OP_READ ? GN_SHADER_UNINITIALIZED
                                                      : GN_SHADER_NAN;
    bool claimed = (found & GN_BEGAN_NAN) && claim_bit(c, index, 0, first);
    claimed |= (found & GN_BEGAN_INFINITY) && claim_bit(c, index, 1, GN_SHADER_INFINITY);
    if (claimed)
        c->kernels->spread(m, w->interpreter.values, c->faults, instr, began);
}

// Notes the faults of an IF's condition or a STORE's index.
static void steer(checker *c, const gn_vm *m, const gn_instr *instr)
{
    if (!instr->idle)
        c->kernels->collect(m, c->faults, instr->from[0], c->reached);
}

static void follow_faults(worker *w, const gn_instr *instr)
{
    checker *c = &w->checker;
    const gn_interpreter *in = &w->interpreter;
    const gn_vm *m = &in->machine;
    const gn_array *arrays = m->program->arrays;
    gn_instr joined = {GN_OP_OR, .to = instr->to, .from = {instr->to, instr->from[0]}};
    switch (instr->op) {
    case GN_OP_CONST:
    case GN_OP_INPUT:
    case GN_OP_VARYING:
    case GN_OP_UNSET:
        in->kernels->fill(m, c->faults, (gn_array){instr->to, 1},
                          instr->op == GN_OP_UNSET ? GN_FAULT_UNSET : 0);
        break;
    case GN_OP_CLEAR: in->kernels->fill(m, c->faults, arrays[instr->imm], GN_FAULT_UNSET); break;
    case GN_OP_LOAD:
        in->kernels->load(m, c->faults, in->values, instr, arrays[instr->imm]);
        in->kernels->op[GN_OP_OR](m, c->faults, &joined);
        break;
    case GN_OP_STORE:
        in->kernels->store(m, c->faults, in->values, instr, arrays[instr->imm]);
        steer(c, m, instr);
        break;
    case GN_OP_SAMPLE:
    case GN_OP_FETCH:
        joined = *instr;
        for (uint32_t channel = 0; channel < 4; channel++) {
            joined.to = gn_array_slot(arrays[GN_TEXEL], channel);
            c->kernels->spread(m, in->values, c->faults, &joined, NULL);
        }
        break;
    case GN_OP_REQUIRE: break;
    default: spread(w, instr);
    }
}

static void checked_compute(gn_vm *m, const gn_instr *instr, const gn_instr *end)
{
    for (worker *w = (worker *)m; instr < end; instr++) {
        gn_interpret(&w->interpreter, instr);
        follow_faults(w, instr);
    }
}

static void checked_decide(gn_vm *m, const gn_instr *branch, gn_lanes *yes, gn_lanes *no)
{
    steer(&((worker *)m)->checker, m, branch);
    gn_binary32_decide(m, branch, yes, no);
}

static void checked_move(gn_vm *m, const gn_instr *instr, const gn_lanes *arrived)
{
    worker *w = (worker *)m;
    gn_binary32_move(m, instr, arrived);
    w->interpreter.kernels->move(m, w->checker.faults, m->program->moves + instr->moves,
                                 instr->move_count, arrived);
}

static const gn_algebra checked = {checked_compute, checked_decide, checked_move};

// Tiles

static bool start_worker(const job *j, worker *w, gn_error *err)
{
    checker *c = &w->checker;
    *c = (checker){
        .faults = gn_zalloc(j->program->plane_size, sizeof(uint32_t), err),
        .kernels = GN_ISA_PICK(gn_shader_faults, j->state->isa),
        .same_origin = j->same_origin,
        .bit_of = g_malloc0_n(j->origin_count, sizeof *c->bit_of),
        .tile_of = g_malloc0_n(j->origin_count, sizeof *c->tile_of),
        .next_bit = FIRST_BIT,
    };
    return c->faults &&
           gn_interpreter_init(&w->interpreter, &checked, j->program,
                               gn_state_environment(j->state), GN_VARYING_ARGUMENTS, err);
}

static void clear_worker(worker *w)
{
    gn_interpreter_clear(&w->interpreter);
    free(w->checker.faults);
    g_free(w->checker.bit_of);
    g_free(w->checker.tile_of);
}

// A NaN or an infinity that came from a texture or a uniform, not from an operation.
static void blame_output(worker *w, gn_slot slot)
{
    checker *c = &w->checker;
    const gn_vm *m = &w->interpreter.machine;
    uint32_t origin = c->same_origin[m->program->output_origin];
    gn_lanes lanes = c->kernels->unexplained(m, w->interpreter.values, c->faults, slot, c->notes);
    GN_EACH_BIT (group, gn_lanes_groups(&lanes)) {
        GN_EACH_BIT (member, lanes.group[group]) {
            unsigned lane = group * GN_GROUP + member;
            bool nan = isnan(gn_float(w->interpreter.values[gn_slot_lane(slot, lane)]));
            claim_bit(c, origin, !nan, nan ? GN_SHADER_NAN : GN_SHADER_INFINITY);
            c->reached[lane] |= c->bit_of[origin][!nan];
        }
    }
}

static void add_finding(job *j, site s, int pixels, int x, int y)
{
    GN_LOCKED(&j->lock);
    gn_shader_finding *f = &j->findings[s.origin][s.kind == GN_SHADER_INFINITY];
    if (!f->pixels || y < f->y || (y == f->y && x < f->x))
        *f = (gn_shader_finding){s.kind, .pixels = f->pixels, .x = x, .y = y};
    f->pixels += pixels;
}

static void record(job *j, const checker *c, gn_tile tile, int first_bit)
{
    uint32_t rows[GN_TILE][GN_TILE], present = 0;
    for (unsigned lane = 0; lane < GN_LANES; lane++)
        present |= c->reached[lane];
    present &= ~0u << first_bit;
    if (!present)
        return;
    for (unsigned lane = 0; lane < GN_LANES; lane += 2)
        memcpy(&rows[gn_lane_y(lane)][gn_lane_x(lane)], &c->reached[lane], 2 * sizeof(uint32_t));
    GN_EACH_BIT (bit, present & (uint32_t)((1ull << c->next_bit) - 1)) {
        int pixels = 0, first_x = 0, first_y = 0;
        for (int y = 0; y < tile.height; y++) {
            uint8_t *map = gn_image_row(j->map, gn_raster_row(j->state->raster, tile.y + y));
            uint8_t *restrict marks = map + tile.x, kind = 1 << c->sites[bit].kind;
            int before = pixels;
            for (int x = 0; x < tile.width; x++) {
                pixels += (int)(rows[y][x] >> bit & 1);
                marks[x] |= rows[y][x] >> bit & 1 ? kind : 0;
            }
            if (before || !pixels)
                continue;
            for (first_y = y; !(rows[y][first_x] >> bit & 1);)
                first_x++;
        }
        if (pixels)
            add_finding(j, c->sites[bit], pixels, tile.x + first_x, tile.y + first_y);
    }
}

static bool check_tile(void *context, gn_tile tile, int index, gn_error *err)
{
    job *j = context;
    worker *w = &j->workers[index];
    checker *c = &w->checker;
    gn_vm *m = &w->interpreter.machine;
    if (!c->tile && !start_worker(j, w, err))
        return false;
    gn_lanes lanes = gn_tile_lanes(tile, w->interpreter.varyings);
    c->tile++;
    for (int pass = 0; !pass || c->ran_out; pass++) {
        release_bits(c);
        if (!c->lasting_bits && !gn_vm_prepare(m, err))
            return false;
        if (c->tile == 1 && !pass && c->next_bit <= BITS / 2)
            c->lasting_bits = c->next_bit;
        memset(c->reached, 0, sizeof c->reached);
        if (!gn_vm_run(m, lanes, err))
            return false;
        for (uint32_t channel = 0; channel < j->program->output_count; channel++) {
            c->kernels->collect(m, c->faults, j->program->outputs[channel], c->reached);
            blame_output(w, j->program->outputs[channel]);
        }
        record(j, c, tile, pass ? MAX(c->lasting_bits, FIRST_BIT) : FIRST_BIT);
    }
    return true;
}

// The report

static guint hash_origin(const void *key)
{
    const gn_origin *origin = key;
    return origin->place.line * 31 + (origin->operation ? g_str_hash(origin->operation) : 0);
}

static gboolean origins_match(const void *a, const void *b)
{
    const gn_origin *p = a, *q = b;
    return p->place.file == q->place.file && p->place.line == q->place.line &&
           g_strcmp0(p->operation, q->operation) == 0 && g_strcmp0(p->reason, q->reason) == 0;
}

static void match_origins(job *j)
{
    const gn_origin *origins = j->program->origins;
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_origin, origins_match);
    j->origin_count = j->program->output_origin + 1;
    j->same_origin = g_new(uint32_t, j->origin_count);
    for (uint32_t i = 0; i < j->origin_count; i++) {
        const gn_origin *first = g_hash_table_lookup(seen, &origins[i]);
        if (!first)
            g_hash_table_add(seen, (void *)(first = &origins[i]));
        j->same_origin[i] = first - origins;
    }
}

const char *gn_shader_fault_name(gn_shader_fault kind)
{
    static const char *const names[] = {"nan",       "infinity", "uninitialized",
                                        "undefined", "index",    "note"};
    return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : "?";
}

static int compare_findings(const void *a, const void *b)
{
    const gn_shader_finding *p = a, *q = b;
    int by_file = strcmp(p->file, q->file);
    return by_file ? by_file : p->line - q->line;
}

static void write_report(const job *j, gn_shader_report *report)
{
    static const char *const reasons[] = {
        [GN_SHADER_NAN] = "the result is not a number",
        [GN_SHADER_INFINITY] = "the result is infinite",
        [GN_SHADER_UNINITIALIZED] = "it is read before it has a value",
    };
    GArray *findings = g_array_new(false, false, sizeof(gn_shader_finding));
    for (uint32_t i = 0; i < j->origin_count * SITES_AN_ORIGIN; i++) {
        gn_shader_finding f = j->findings[i / SITES_AN_ORIGIN][i % SITES_AN_ORIGIN];
        const gn_origin *origin = &j->program->origins[i / SITES_AN_ORIGIN];
        if (!f.pixels)
            continue;
        f.file = gn_sources_file(j->program->sources, origin->place.file)->name;
        f.line = (int)origin->place.line;
        f.operation = origin->operation;
        f.reason = origin->reason ? origin->reason : reasons[f.kind];
        g_array_append_val(findings, f);
    }
    g_array_sort(findings, compare_findings);
    report->count = findings->len;
    report->findings = (gn_shader_finding *)g_array_free(findings, false);
}

bool gn_shader_check(gn_shader_state *state, const gn_shader_render_params *params,
                     gn_shader_report *report, gn_error *err)
{
    *report = (gn_shader_report){.map = {state->raster.width, state->raster.height, 1, GN_U8}};
    int workers = gn_workers(params ? params->workers : 0);
    gn_variant *variant = gn_shader_prepare(state, params, err)
                              ? gn_state_pixel_variant(state, (gn_lowering){.checking = true}, err)
                              : NULL;
    job j = {state, .map = &report->map, .lock = GN_MUTEX_INIT};
    if (!variant || !gn_image_alloc(&report->map, err) ||
        !(j.workers = gn_zalloc(workers, sizeof(worker), err))) {
        gn_shader_report_free(report);
        return false;
    }
    memset(report->map.data, 0, report->map.stride * report->map.height);
    j.program = variant->program;
    match_origins(&j);
    j.findings = g_malloc0_n(j.origin_count, sizeof *j.findings);
    bool ok = gn_each_tile(state->raster, workers, params ? params->monitor : NULL, "check",
                           check_tile, &j, err);
    if (ok)
        write_report(&j, report);
    else
        gn_shader_report_free(report);
    for (int i = 0; i < workers; i++)
        clear_worker(&j.workers[i]);
    free(j.workers);
    g_free(j.same_origin);
    g_free(j.findings);
    return ok;
}

void gn_shader_report_free(gn_shader_report *report)
{
    g_free(report->findings);
    gn_image_free(&report->map);
    *report = (gn_shader_report){0};
}
