// The slopes of single pixels.
#include <math.h>

#include "base/parallel.h"
#include "shader/derive/tape.h"

static void find_slopes(gn_tape *tape, int channel)
{
    _Alignas(64) gn_row ones;
    for (unsigned lane = 0; lane < GN_LANES; lane++)
        ones[lane] = 1;
    memset(gn_tape_parameter(tape, 0), 0, tape->derivation->parameters * sizeof(gn_row));
    gn_tape_slopes(tape, channel, ones, true);
}

typedef struct probe {
    unsigned lane;
    gn_shader_pixel *pixel;
    float (*gradient)[4];
} probe;

static void read_pixel(void *context, gn_tape *tape, G_GNUC_UNUSED const gn_lanes *lanes)
{
    const probe *p = context;
    p->pixel->discarded = !gn_lanes_has(&tape->kept, p->lane);
    for (int c = 0; c < 4; c++) {
        p->pixel->color[c] = isnan(tape->color[c][p->lane]) ? NAN : tape->color[c][p->lane];
        find_slopes(tape, c);
        for (size_t i = 0; i < tape->derivation->parameters; i++)
            p->gradient[i][c] = gn_tape_parameter(tape, i)[p->lane];
    }
}

bool gn_shader_gradient(gn_shader_state *state, const gn_shader_parameters *parameters, int x,
                        int y, gn_shader_pixel *pixel, float (*gradient)[4], gn_error *err)
{
    if (x < 0 || y < 0 || x >= state->raster.width || y >= state->raster.height)
        return gn_fail(err, GN_ERROR_ARGUMENT, "pixel %d,%d is outside the %dx%d picture", x, y,
                       state->raster.width, state->raster.height);
    g_auto(gn_derivation) d = {0};
    g_autoptr(gn_tape) tape =
        gn_derivation_init(&d, state, parameters, err) ? gn_tape_create(&d, err) : NULL;
    return tape && gn_tape_prepare(tape, true, 0, err) &&
           gn_tape_run(tape, (gn_tile){x & ~1, y & ~1, 2, 2}, read_pixel,
                       &(probe){x % 2 + y % 2 * 2, pixel, gradient}, err);
}

typedef struct map {
    const gn_derivation *derivation;
    gn_raster raster;
    gn_image *image;
    gn_tape **tapes;
    gn_tile tile; // In a worker's own copy.
} map;

static void draw_slopes(void *context, gn_tape *tape, const gn_lanes *lanes)
{
    const map *m = context;
    for (int c = 0; c < 4; c++) {
        find_slopes(tape, c);
        for (unsigned lane = 0; lane < GN_LANES; lane++) {
            if (!gn_lanes_has(lanes, lane) || !gn_tile_shows(m->tile, lane))
                continue;
            int y = m->tile.y + (int)gn_lane_y(lane);
            float *row = gn_image_row(m->image, gn_raster_row(m->raster, y));
            row[4 * (m->tile.x + gn_lane_x(lane)) + c] = gn_tape_parameter(tape, 0)[lane];
        }
    }
}

static bool map_tile(void *context, gn_tile tile, int worker, gn_error *err)
{
    map m = *(map *)context;
    gn_tape **tape = &m.tapes[worker];
    m.tile = tile;
    if (!*tape &&
        !((*tape = gn_tape_create(m.derivation, err)) && gn_tape_prepare(*tape, true, 0, err)))
        return false;
    return gn_tape_run(*tape, tile, draw_slopes, &m, err);
}

bool gn_shader_influence(gn_shader_state *state, const gn_shader_parameter *parameter,
                         const gn_shader_render_params *params, gn_image *image, gn_error *err)
{
    int workers = gn_workers(params ? params->workers : 0);
    gn_shader_parameter only = *parameter;
    g_auto(gn_derivation) d = {0};
    *image = (gn_image){state->raster.width, state->raster.height, 4, GN_F32};
    if (!gn_derivation_init(&d, state, &(gn_shader_parameters){&only, 1}, err) ||
        !gn_image_alloc(image, err))
        return false;
    g_autofree gn_tape **tapes = g_new0(gn_tape *, workers);
    bool ok = gn_each_tile(state->raster, workers, params ? params->monitor : NULL, "differentiate",
                           map_tile, &(map){&d, state->raster, image, tapes}, err);
    for (int i = 0; i < workers; i++)
        gn_tape_free(tapes[i]);
    return ok;
}
