#include "capture/stages/masks/rule.h"

#include <dlfcn.h>
#include <gnomon/shader.h>
#include <math.h>

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "capture/outputs/region.h"
#include "capture/stages/masks/engine.h"

#define KEEP "keep(vec3,vec3)"

// clang-format off
#define FUNCTIONS(X) X(compile) X(free) X(text) X(state_create) X(state_free) X(test)
// clang-format on

// Set once, and never unloaded.
#define DECLARE(name) __typeof__(gn_shader_##name) *(name);
static struct {
    FUNCTIONS(DECLARE)
} engine;

// It is installed beside this library, and built in the next folder.
static void *open_library(void)
{
    Dl_info self;
    g_autofree char *folder = g_path_get_dirname(dladdr(&engine, &self) ? self.dli_fname : "/");
    g_autofree char *installed = g_build_filename(folder, GN_ENGINE_SONAME, NULL);
    g_autofree char *built = g_build_filename(folder, "..", "shader", GN_ENGINE_SONAME, NULL);
    return dlopen(g_file_test(installed, G_FILE_TEST_EXISTS) ? installed
                  : g_file_test(built, G_FILE_TEST_EXISTS)   ? built
                                                             : GN_ENGINE_SONAME,
                  RTLD_NOW | RTLD_LOCAL);
}

static bool load_engine(gn_error *err)
{
    static gn_mutex mutex = GN_MUTEX_INIT;
    GN_LOCKED(&mutex);
    if (engine.test)
        return true;
    void *library = open_library();
#define FIND(name) &&(engine.name = dlsym(library, "gn_shader_" #name))
    return (library FUNCTIONS(FIND)) ||
           gn_fail(err, GN_ERROR_UNSUPPORTED, "cannot load the shader engine: %s", dlerror());
}

bool gn_rule_load(gn_rule *rule, const char *path, gn_error *err)
{
    *rule = (gn_rule){0};
    if (!load_engine(err) ||
        !(rule->shader = engine.compile(&(gn_shader_params){.path = path}, err)))
        return false;
    const char *text;
    for (size_t i = 0; (text = engine.text(rule->shader, i)); i++)
        rule->text = gn_hash_of(GN_HASH_FORMAT "%s", rule->text, text);
    const float none = 0, *arguments[6] = {&none, &none, &none, &none, &none, &none};
    const gn_shader_batch nothing = {KEEP, arguments, 6};
    gn_shader_state *state = engine.state_create(rule->shader);
    const bool ok = engine.test(state, &nothing, NULL, err);
    arguments[3] = arguments[4] = arguments[5] = NULL;
    rule->reads_color = !engine.test(state, &nothing, NULL, NULL);
    engine.state_free(state);
    return ok;
}

void gn_rule_clear(gn_rule *rule)
{
    if (rule->shader)
        engine.free(rule->shader);
    *rule = (gn_rule){0};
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

bool gn_rule_paint(const gn_rule *rule, const char *frame, const gn_image *mask,
                   const gn_monitor *monitor, gn_error *err)
{
    g_auto(gn_image) colors = {0};
    if (rule->reads_color &&
        !gn_image_read(frame, &(gn_image_read_params){.channels = 3, .to_u8 = true}, &colors, err))
        return false;
    if (colors.data && (colors.width != mask->width || colors.height != mask->height))
        return gn_fail(err, GN_ERROR_FORMAT, "%s changed while it was being masked", frame);
    gn_shader_state *state = engine.state_create(rule->shader);
    const bool ok = paint_rows(state, &colors, mask, monitor, err);
    engine.state_free(state);
    return ok;
}
