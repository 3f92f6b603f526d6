// The mask source that asks the user's `bool keep(vec3 direction, vec3 color)` of each pixel. The
// shader library is loaded only when there is one.
#include <gnomon/shader.h>
#include <math.h>

#include "base/error.h"
#include "base/library.h"
#include "base/monitor.h"
#include "capture/stages/masks/engine.h"
#include "capture/stages/masks/sources.h"

#define KEEP "keep(vec3,vec3)"

#define FUNCTIONS(X)  X(compile) X(free) X(text) X(state_create) X(state_free) X(test)
#define DECLARE(name) __typeof__(gn_shader_##name) *(name);
#define SYMBOL(name)  {"gn_shader_" #name, &engine.name},

static struct {
    FUNCTIONS(DECLARE)
} engine;

// It is installed beside this library, and built in the next folder.
static gn_library library = {
    "the shader engine",
    {"$ORIGIN/" GN_ENGINE_SONAME, "$ORIGIN/../shader/" GN_ENGINE_SONAME, GN_ENGINE_SONAME},
    .symbols = (const gn_symbol[]){FUNCTIONS(SYMBOL){0}},
};

static bool open_shader(gn_mask_source *source, const gn_mask_params *params, gn_error *err)
{
    if (!params->shader || !*params->shader)
        return true;
    if (!gn_library_load(&library, err) ||
        !(source->data = engine.compile(&(gn_shader_params){.path = params->shader}, err)))
        return false;
    const char *text;
    for (size_t i = 0; (text = engine.text(source->data, i)); i++)
        source->content = gn_hash_of(GN_HASH_FORMAT "%s", source->content, text);
    const float none = 0, *arguments[6] = {&none, &none, &none, &none, &none, &none};
    const gn_shader_batch nothing = {KEEP, arguments, 6};
    gn_shader_state *state = engine.state_create(source->data);
    const bool ok = engine.test(state, &nothing, NULL, err);
    arguments[3] = arguments[4] = arguments[5] = NULL;
    source->reads_color = !engine.test(state, &nothing, NULL, NULL);
    engine.state_free(state);
    return ok;
}

static void free_shader(void *shader)
{
    engine.free(shader);
}

// A row's arguments, each scalar in a run of `width` floats, and the columns' sines and cosines.
enum { X, Y, Z, RED, GREEN, BLUE, SINES, COSINES, RUNS };

static void fill_row(float *const runs[RUNS], const gn_image *mask, const gn_image *frame, int y)
{
    const double below = ((y + 0.5) / mask->height - 0.5) * M_PI;
    const float down = (float)sin(below), level = (float)cos(below);
    for (int x = 0; x < mask->width; x++) {
        runs[X][x] = level * runs[SINES][x];
        runs[Y][x] = down;
        runs[Z][x] = level * runs[COSINES][x];
    }
    const uint8_t *pixels = frame->data ? gn_image_row(frame, y) : NULL;
    for (int c = 0; pixels && c < 3; c++)
        for (int x = 0; x < mask->width; x++)
            runs[RED + c][x] = (float)pixels[3 * x + c] / 255;
}

static bool paint_rows(gn_shader_state *state, const gn_image *frame, const gn_image *mask,
                       const gn_monitor *monitor, gn_error *err)
{
    const size_t width = mask->width;
    g_autofree float *floats = g_new0(float, RUNS *width);
    g_autofree uint8_t *kept = g_new(uint8_t, width);
    float *runs[RUNS];
    for (int i = 0; i < RUNS; i++)
        runs[i] = floats + i * width;
    for (int x = 0; x < mask->width; x++) {
        const double right = ((x + 0.5) / mask->width - 0.5) * 2 * M_PI;
        runs[SINES][x] = (float)sin(right);
        runs[COSINES][x] = (float)cos(right);
    }
    const gn_shader_batch batch = {KEEP, (const float *const *)runs, 6, width};
    for (int y = 0; y < mask->height; y++) {
        uint8_t *row = gn_image_row(mask, y);
        fill_row(runs, mask, frame, y);
        if (!gn_proceed(monitor, err) || !engine.test(state, &batch, kept, err))
            return false;
        for (size_t x = 0; x < width; x++)
            row[x] &= kept[x];
    }
    return true;
}

static bool paint(const gn_mask_source *source, const gn_mask_canvas *canvas, gn_error *err)
{
    g_auto(gn_image) colors = {0};
    if (source->reads_color &&
        !gn_image_read(canvas->picture, &(gn_image_read_params){.channels = 3, .to_u8 = true},
                       &colors, err))
        return false;
    if (colors.data &&
        (colors.width != canvas->mask->width || colors.height != canvas->mask->height))
        return gn_fail(err, GN_ERROR_FORMAT, "%s changed while it was being masked",
                       canvas->picture);
    gn_shader_state *state = engine.state_create(source->data);
    const bool ok = paint_rows(state, &colors, canvas->mask, canvas->monitor, err);
    engine.state_free(state);
    return ok;
}

const gn_mask_source_type gn_shader_source = {"shader", open_shader, paint, free_shader};
