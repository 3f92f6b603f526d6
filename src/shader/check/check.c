// A check of whole frames. A buffer's pass reports only its notes. Its faults become causes, of
// which it leaves a set beside each texel, and are reported if one reaches the pass that is shown.
#include "base/memory.h"
#include "base/parallel.h"
#include "shader/check/chain.h"
#include "shader/check/findings.h"
#include "shader/toy/passes.h"

typedef struct check {
    gn_shader_check_params params;
    GArray *found; // gn_site.
    gn_site causes[GN_CAUSES];
    int cause_count;
} check;

// How many pixels of one run a site has reached, and the first of them.
typedef struct tally {
    int64_t pixels;
    int x, y;
} tally;

// One pass in one frame.
typedef struct run {
    check *check;
    gn_pass_turn turn; // Only a buffer's has `faults`.
    gn_image *map;     // NULL for a buffer.
    gn_sites sites;
    gn_checker *checkers;
    gn_mutex lock;
    tally *tallies; // By site.
} run;

// Tiles

static void add_tally(run *r, uint32_t site, tally more)
{
    GN_LOCKED(&r->lock);
    tally *t = &r->tallies[site];
    if (!t->pixels || more.y < t->y || (more.y == t->y && more.x < t->x))
        t->x = more.x, t->y = more.y;
    t->pixels += more.pixels;
}

static void count_pixels(run *r, gn_tile tile, const uint32_t rows[GN_TILE][GN_TILE], unsigned bit,
                         uint32_t site)
{
    const gn_shader_finding *f = &gn_site_at(&r->sites, site)->finding;
    const uint8_t mark = 1 << (f->accepted ? GN_SHADER_NOTE : f->kind);
    tally t = {0};
    for (int y = tile.height; y--;) {
        uint8_t *marks =
            r->map ? gn_image_row(r->map, gn_raster_row(r->turn.state->raster, tile.y + y)) : NULL;
        uint32_t reached = 0;
        for (int x = 0; x < tile.width; x++)
            reached |= (rows[y][x] >> bit & 1) << x;
        GN_EACH_BIT (x, marks ? reached : 0)
            marks[tile.x + x] |= mark;
        if (reached)
            t = (tally){t.pixels + __builtin_popcount(reached), tile.x + __builtin_ctz(reached),
                        tile.y + y};
    }
    if (t.pixels)
        add_tally(r, site, t);
}

// Returns the bits that have reached some lane.
static uint32_t count_faults(run *r, const gn_checker *c, gn_tile tile)
{
    _Alignas(64) uint32_t reached[GN_LANES], rows[GN_TILE][GN_TILE];
    uint32_t present = 0;
    gn_checker_collect(c, reached);
    for (unsigned lane = 0; lane < GN_LANES; lane++)
        present |= reached[lane];
    present &= c->fresh;
    for (unsigned lane = 0; present && lane < GN_LANES; lane += 2)
        memcpy(&rows[gn_lane_y(lane)][gn_lane_x(lane)], &reached[lane], 2 * sizeof(uint32_t));
    GN_EACH_BIT (bit, present)
        count_pixels(r, tile, rows, bit, c->site_of[bit]);
    return present;
}

// The cause that a site is, or -1.
static int find_cause(const check *k, const gn_site *site)
{
    int cause = k->cause_count;
    while (cause-- && !gn_same_site(&k->causes[cause], site))
        continue;
    return cause;
}

// A site's bit in a buffer's sets. 0 for a note, or if there are too many to follow.
static uint32_t follow(run *r, uint32_t index)
{
    GN_LOCKED(&r->lock);
    check *k = r->check;
    const gn_site *site = gn_site_at(&r->sites, index);
    int cause = find_cause(k, site);
    if (cause < 0 && site->finding.kind != GN_SHADER_NOTE && k->cause_count < GN_CAUSES)
        k->causes[cause = k->cause_count++] = *site;
    *r->turn.faulty |= cause >= 0;
    return cause < 0 ? 0 : 1u << cause;
}

static void write_sets(run *r, const gn_checker *c, gn_tile tile, uint32_t present, bool again)
{
    const gn_vm *m = &c->interpreter.machine;
    const gn_canvas canvas = r->turn.faults;
    uint32_t cause_of[GN_FAULT_BITS] = {0};
    GN_EACH_BIT (bit, present)
        if (!(cause_of[bit] = follow(r, c->site_of[bit])))
            present &= ~(1u << bit);
    for (unsigned lane = 0; lane < GN_LANES; lane++) {
        if (!gn_tile_shows(tile, lane))
            continue;
        const bool active = gn_lanes_has(&m->active, lane);
        uint32_t *sets =
            (uint32_t *)(canvas.origin + (tile.y + (ptrdiff_t)gn_lane_y(lane)) * canvas.stride) +
            4 * (size_t)(tile.x + gn_lane_x(lane));
        if (!again && (active || !canvas.keeps))
            memset(sets, 0, 4 * sizeof *sets);
        for (int channel = 0; present && channel < 4; channel++) {
            const uint32_t own =
                active ? c->faults[gn_slot_lane(m->program->outputs[channel], lane)] : 0;
            GN_EACH_BIT (bit, (own | c->steered[lane]) & present)
                sets[channel] |= cause_of[bit];
        }
    }
}

static bool check_tile(void *context, gn_tile tile, int worker, gn_error *err)
{
    run *r = context;
    gn_checker *c = &r->checkers[worker];
    if (!c->sites && !gn_checker_init(c, &gn_checked, r->turn.state, &r->sites, err))
        return false;
    for (bool again = false; !again || c->ran_out; again = true) {
        if (!gn_checker_run(c, tile, again, err))
            return false;
        const uint32_t present = count_faults(r, c, tile);
        if (r->turn.faulty)
            write_sets(r, c, tile, present, again);
    }
    return true;
}

// Runs

static void conclude(const run *r)
{
    check *k = r->check;
    for (uint32_t index = 0; index < r->sites.all->len; index++) {
        const tally t = r->tallies[index];
        if (!t.pixels)
            continue;
        gn_site site = *gn_site_at(&r->sites, index);
        gn_shader_finding *f = &site.finding;
        f->pixels = t.pixels;
        if (index >= GN_CAUSES)
            f->x = t.x, f->y = t.y, f->pass = r->turn.name, f->frame = r->turn.frame;
        const int cause = r->turn.faulty ? find_cause(k, &site) : -1;
        if (cause < 0)
            gn_findings_add(k->found, &site);
        else if (!k->causes[cause].finding.pixels)
            k->causes[cause] = site;
    }
}

static bool start_run(run *r, int workers, gn_error *err)
{
    if (!gn_sites_find(&r->sites, r->turn.state, (gn_lowering){0}, r->check->params.tolerated, err))
        return false;
    memcpy(gn_site_at(&r->sites, 0), r->check->causes, sizeof r->check->causes);
    r->tallies = g_new0(tally, r->sites.all->len);
    r->checkers = gn_zalloc(workers, sizeof(gn_checker), err);
    return r->checkers != NULL;
}

static void clear_run(run *r, int workers)
{
    for (int i = 0; r->checkers && i < workers; i++)
        gn_checker_clear(&r->checkers[i]);
    free(r->checkers);
    g_free(r->tallies);
    gn_sites_clear(&r->sites);
}

static bool check_pass(check *k, const gn_pass_turn *turn, gn_image *map, gn_error *err)
{
    const int workers = gn_workers(k->params.workers);
    run r = {k, *turn, map, .lock = GN_MUTEX_INIT};
    const bool ok =
        start_run(&r, workers, err) &&
        gn_each_tile(turn->state->raster, workers, k->params.monitor, "check", check_tile, &r, err);
    if (ok)
        conclude(&r);
    clear_run(&r, workers);
    return ok;
}

static bool check_buffer(void *user, const gn_pass_turn *turn, gn_error *err)
{
    return check_pass(user, turn, NULL, err);
}

// Moves the state to a frame, and checks the buffers on the way there.
static bool reach_frame(check *k, gn_shader_state *state, gn_clock clock, int frames_to_come,
                        gn_error *err)
{
    gn_shader_set_time(state, clock.seconds, clock.frame, clock.rate);
    return gn_shader_prepare(state,
                             &(gn_shader_render_params){.workers = k->params.workers,
                                                        .frames_to_come = frames_to_come,
                                                        .monitor = k->params.monitor},
                             err);
}

static void watch(gn_shader_state *state, const gn_pass_watcher *watcher)
{
    if (state->passes)
        gn_passes_watch(state->passes, watcher);
}

bool gn_shader_check_frames(gn_shader_state *state, const gn_shader_check_params *params,
                            gn_shader_report *report, gn_error *err)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(gn_site));
    check k = {params ? *params : (gn_shader_check_params){0}, found};
    const gn_clock start = state->clock;
    const gn_pass_watcher watcher = {check_buffer, &k};
    *report = (gn_shader_report){.map = {state->raster.width, state->raster.height, 1, GN_U8}};
    bool ok = gn_image_alloc(&report->map, err);
    if (ok)
        memset(report->map.data, 0, report->map.stride * report->map.height);
    watch(state, &watcher);
    for (int i = 0, frames = MAX(k.params.frames, 1); ok && i < frames; i++) {
        const gn_pass_turn turn = {state, gn_export_shown(state->export), start.frame + i};
        ok = reach_frame(&k, state, gn_clock_at(start, turn.frame), frames - 1 - i, err) &&
             check_pass(&k, &turn, &report->map, err);
    }
    watch(state, NULL);
    gn_shader_set_time(state, start.seconds, start.frame, start.rate);
    if (ok)
        gn_findings_report(found, report);
    else
        gn_shader_report_free(report);
    return ok;
}

bool gn_shader_check(gn_shader_state *state, const gn_shader_render_params *params,
                     gn_shader_report *report, gn_error *err)
{
    const gn_shader_check_params one = {.workers = params ? params->workers : 0,
                                        .monitor = params ? params->monitor : NULL};
    return gn_shader_check_frames(state, &one, report, err);
}

// One pixel

// Runs the pixel's quad, and tallies the faults of the pixel alone.
static bool tally_pixel(run *r, int x, int y, gn_error *err)
{
    gn_checker *c = r->checkers;
    const unsigned lane = x % 2 + y % 2 * 2;
    if (!gn_checker_init(c, &gn_checked, r->turn.state, &r->sites, err))
        return false;
    for (bool again = false; !again || c->ran_out; again = true) {
        if (!gn_checker_run(c, (gn_tile){x & ~1, y & ~1, 2, 2}, again, err))
            return false;
        _Alignas(64) uint32_t reached[GN_LANES];
        gn_checker_collect(c, reached);
        GN_EACH_BIT (bit, reached[lane] & c->classes.failing)
            r->tallies[c->site_of[bit]] = (tally){1, x, y};
    }
    return true;
}

bool gn_shader_explain(gn_shader_state *state, const gn_shader_run_params *params,
                       gn_shader_report *report, gn_error *err)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(gn_site));
    check k = {{.workers = params->workers, .monitor = params->monitor}, found};
    const gn_pass_watcher watcher = {check_buffer, &k};
    run r = {&k, {state, gn_export_shown(state->export), state->clock.frame}};
    *report = (gn_shader_report){0};
    watch(state, &watcher);
    bool ok = gn_state_has_pixel(state, params->x, params->y, err) &&
              reach_frame(&k, state, state->clock, 0, err) && start_run(&r, 1, err) &&
              tally_pixel(&r, params->x, params->y, err);
    if (ok) {
        g_array_set_size(found, 0); // The buffers' notes.
        conclude(&r);
    }
    ok = ok && (!found->len || !params->trace || gn_trace_chain(state, k.causes, params, err));
    if (ok)
        gn_findings_report(found, report);
    watch(state, NULL);
    clear_run(&r, 1);
    return ok;
}
