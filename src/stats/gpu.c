// Each step of all the requests of a batch is one dispatch for each type and scale, where the
// device allows. The steps share each request's state, in the command list's scratch memory.
#include "stats/gpu.h"

#include "base/memory.h"
#include "stats/samples.h"

enum {
    STATE_SIZE = GN_STATE_WORDS * 4,
    STATE_STRIDE = 4096,
    STATES = GN_SCRATCH_SIZE / STATE_STRIDE,
    GROUP_BYTES = 64 << 10, // A workgroup with less work does not repay its start and its merge.
    UPLOAD_SIZE = 16 << 20,
};

static const gn_kernel open_kernel = {.shader = &gn_stats_open_shader};
static const gn_kernel scan_kernel = {.shader = &gn_stats_scan_shader};
static const gn_kernel narrow_kernel = {.shader = &gn_stats_narrow_shader};
static const gn_kernel publish_kernel = {.shader = &gn_stats_publish_shader};

static gn_range state_at(const gn_commands *commands, size_t index)
{
    return (gn_range){gn_commands_scratch(commands, index * STATE_STRIDE), STATE_SIZE};
}

static uint32_t scan_variant(uint32_t step, gn_sample_type type, gn_scale scale, bool sums)
{
    const uint32_t of_bins = scale * GN_VARIANT_SCALE | (sums ? GN_SCAN_SUMS : 0);
    return step | type | (step == GN_SCAN_BINS ? of_bins : 0);
}

static void scan(gn_commands *commands, uint32_t variant, gn_cell_grid grid, gn_range state,
                 int shift)
{
    gn_cutter cutter = gn_cutter_start(commands->device, grid, grid);
    for (gn_cell_grid piece; gn_cutter_next(&cutter, &piece, NULL);) {
        const gn_scan_params params = {piece.rows, piece.columns, piece.stride, shift};
        const size_t bytes = piece.rows * MAX(piece.columns * piece.cell, 16);
        const gn_launch launch = {&scan_kernel,
                                  variant,
                                  gn_device_groups(commands->device, bytes, GROUP_BYTES),
                                  {gn_cell_grid_range(piece), state},
                                  .independent = true};
        gn_commands_launch(commands, &launch, &params, sizeof params);
    }
}

// As many requests as there are states.
typedef struct round_of_requests {
    gn_commands *commands;
    const gn_stats_request *requests;
    size_t count;
} round_of_requests;

// Where the byte that a pass of the limits settles lies in a key. Negative after the last pass.
static int shift_of(const gn_stats_request *request, int pass)
{
    return request->limits.buffer ? (int)gn_type_bits(request->samples.type) - 8 * (pass + 1) : -1;
}

static bool takes_step(const gn_stats_request *request, uint32_t step, int pass)
{
    return step == GN_SCAN_RANGE  ? !request->reuse_range
           : step == GN_SCAN_BINS ? request->bins.buffer != NULL
                                  : shift_of(request, pass) >= 0;
}

// Requests of one variant are launched together, so that they share a dispatch.
static void scan_all(const round_of_requests *r, uint32_t step, int pass)
{
    uint32_t variants[STATES]; // 0 once there is nothing to do.
    for (size_t i = 0; i < r->count; i++) {
        const gn_stats_request *request = &r->requests[i];
        variants[i] = takes_step(request, step, pass)
                          ? scan_variant(step, request->samples.type, request->options.scale,
                                         request->moments.buffer)
                          : 0;
    }
    for (size_t first = 0; first < r->count; first++) {
        const uint32_t variant = variants[first];
        for (size_t i = first; variant && i < r->count; i++) {
            if (variants[i] != variant)
                continue;
            scan(r->commands, variant, gn_samples_grid(&r->requests[i].samples),
                 state_at(r->commands, i), shift_of(&r->requests[i], pass));
            variants[i] = 0;
        }
    }
}

// The words that are cut off can change no rank among fewer than 2^32 samples.
static void to_fixed_point(double fraction, uint32_t *words[4])
{
    for (int i = 0; i < 4; i++) {
        *words[i] = (uint32_t)fraction;
        fraction = (fraction - *words[i]) * 0x1p32;
    }
}

static void narrow_all(const round_of_requests *r, int pass)
{
    for (size_t i = 0; i < r->count; i++) {
        const gn_stats_request *request = &r->requests[i];
        if (!takes_step(request, GN_SCAN_DIGITS, pass))
            continue;
        const gn_interval fractions = gn_fractions_clamp(request->options.fractions);
        gn_narrow_params p = {shift_of(request, pass), pass == 0};
        to_fixed_point(fractions.low, (uint32_t *[]){&p.low_0, &p.low_1, &p.low_2, &p.low_3});
        to_fixed_point(fractions.high, (uint32_t *[]){&p.high_0, &p.high_1, &p.high_2, &p.high_3});
        const gn_launch launch = {
            &narrow_kernel, 0, 1, {state_at(r->commands, i)}, .independent = true};
        gn_commands_launch(r->commands, &launch, &p, sizeof p);
    }
}

// Initialises the states, or writes the outputs from them. An output that is not wanted has the
// state bound in its place.
static void visit_states(const round_of_requests *r, const gn_kernel *kernel)
{
    for (size_t i = 0; i < r->count; i++) {
        const gn_stats_request *request = &r->requests[i];
        const gn_state_params params = {
            request->samples.type, request->reuse_range, request->bins.buffer != NULL,
            request->limits.buffer != NULL, request->moments.buffer != NULL};
        const gn_range state = state_at(r->commands, i);
        const size_t pair = 2 * gn_type_size(request->samples.type);
        gn_launch launch = {kernel, 0, 1, {state, {request->range, pair}}, .independent = true};
        if (kernel == &publish_kernel) {
            launch.bindings[2] = params.has_bins ? (gn_range){request->bins, GN_BINS * 4} : state;
            launch.bindings[3] = params.has_limits ? (gn_range){request->limits, pair} : state;
            launch.bindings[4] =
                params.has_sums ? (gn_range){request->moments, GN_MOMENTS_SIZE} : state;
        }
        gn_commands_launch(r->commands, &launch, &params, sizeof params);
    }
}

bool gn_gpu_encode(gn_commands *commands, const gn_stats_request *requests, size_t count,
                   gn_error *err)
{
    for (size_t first = 0; first < count; first += STATES) {
        const round_of_requests r = {commands, requests + first, MIN(count - first, STATES)};
        visit_states(&r, &open_kernel);
        scan_all(&r, GN_SCAN_RANGE, 0);
        scan_all(&r, GN_SCAN_BINS, 0);
        for (int pass = 0; pass < 4; pass++) {
            scan_all(&r, GN_SCAN_DIGITS, pass);
            narrow_all(&r, pass);
        }
        visit_states(&r, &publish_kernel);
    }
    return gn_commands_flush(commands, err);
}

struct gn_uploader {
    gn_workspace *workspace; // Its outputs hold a state, and then the samples that are waiting.
    gn_buffer *samples;
    size_t waiting; // Bytes.
};

gn_uploader *gn_uploader_create(gn_stats *stats, gn_error *err)
{
    gn_uploader *uploader = gn_zalloc(1, sizeof *uploader, err);
    if (!uploader)
        return NULL;
    uploader->workspace = gn_workspace_take(stats, STATE_STRIDE + UPLOAD_SIZE, err);
    if (uploader->workspace)
        uploader->samples = gn_buffer_create(stats->device, UPLOAD_SIZE, GN_MEMORY_DEVICE, err);
    if (!uploader->samples)
        g_clear_pointer(&uploader, gn_uploader_destroy);
    return uploader;
}

void gn_uploader_destroy(gn_uploader *uploader)
{
    if (!uploader)
        return;
    if (uploader->workspace)
        gn_workspace_return(uploader->workspace);
    gn_buffer_destroy(uploader->samples);
    free(uploader);
}

bool gn_upload(gn_uploader *uploader, gn_tally *tally, const void *samples, size_t count,
               gn_error *err)
{
    char *room = gn_address_data((gn_address){uploader->workspace->outputs, STATE_STRIDE});
    const size_t size = count * gn_type_size(tally->type);
    for (size_t done = 0; done < size;) {
        const size_t bytes = MIN(size - done, UPLOAD_SIZE - uploader->waiting);
        memcpy(room + uploader->waiting, (const char *)samples + done, bytes);
        uploader->waiting += bytes;
        done += bytes;
        if (uploader->waiting == UPLOAD_SIZE && !gn_uploader_collect(uploader, tally, err))
            return false;
    }
    return true;
}

static void write_state(uint32_t *state, const gn_tally *tally)
{
    memset(state, 0, STATE_SIZE);
    state[GN_STATE_NOT_LOW] = ~(uint32_t)tally->extent.low;
    state[GN_STATE_HIGH] = (uint32_t)tally->extent.high;
    for (int i = 0; i < 2; i++)
        state[GN_STATE_PREFIX + i] = (uint32_t)tally->probes[i].prefix;
}

static void read_state(const uint32_t *state, size_t samples, gn_tally *tally)
{
    gn_extent_include(&tally->extent, (gn_extent){~state[GN_STATE_NOT_LOW], state[GN_STATE_HIGH]});
    for (int bin = 0; bin < GN_BINS; bin++)
        tally->bins[bin] += state[GN_STATE_BINS + bin];
    gn_sums_load(&tally->sums, state + GN_STATE_SUMS);
    size_t counted = 0;
    for (int i = 0; i < tally->probe_count; i++) {
        const uint32_t *counts = state + GN_STATE_DIGITS + 256 * i;
        tally->probes[i].digits->end = 256;
        for (int digit = 0; digit < 256; digit++) {
            tally->probes[i].digits->counts[digit] += counts[digit];
            counted += counts[digit];
        }
    }
    tally->seen += samples;
    if (tally->pass == 0) // Its one probe takes every finite sample.
        tally->nonfinite += samples - counted;
}

static void scan_pass(gn_commands *commands, const gn_tally *tally, gn_cell_grid grid,
                      gn_range state)
{
    const uint32_t steps = (tally->finds_extent ? GN_SCAN_RANGE : 0) |
                           (tally->finds_bins ? GN_SCAN_BINS : 0) |
                           (tally->probe_count ? GN_SCAN_DIGITS : 0);
    for (uint32_t step = GN_SCAN_RANGE; step <= GN_SCAN_DIGITS; step *= 2)
        if (steps & step)
            scan(commands, scan_variant(step, tally->type, tally->scale, tally->wants_sums), grid,
                 state, tally->shift);
}

bool gn_uploader_collect(gn_uploader *uploader, gn_tally *tally, gn_error *err)
{
    gn_commands *commands = uploader->workspace->commands;
    const gn_address host = {uploader->workspace->outputs};
    const gn_range state = state_at(commands, 0);
    const size_t size = gn_type_size(tally->type), bytes = uploader->waiting;
    const gn_cell_grid grid = {{uploader->samples}, 1, bytes / size, size, bytes};
    uploader->waiting = 0;

    write_state(gn_address_data(host), tally);
    if (!gn_commands_reset(commands, err) ||
        !gn_commands_copy(commands, state.at, host, STATE_SIZE, err) ||
        !gn_commands_copy(commands, grid.at, gn_address_plus(host, STATE_STRIDE), bytes, err))
        return false;
    scan_pass(commands, tally, grid, state);
    if (!gn_commands_copy(commands, host, state.at, STATE_SIZE, err) ||
        !gn_commands_run(commands, err))
        return false;
    read_state(gn_address_data(host), grid.columns, tally);
    return true;
}
