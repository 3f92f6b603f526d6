// Our side of the comparison. MODE is auto, interpreter, native or check. The picture of a check is
// white where it has a finding.
#include <gnomon/shader.h>

#include "shader_harness.h"

static gn_shader_state *state;
static gn_image image;
static gn_shader_report report;
static gn_error err;

static void prepare(const harness *h)
{
    gn_shader *shader = gn_shader_compile(&(gn_shader_params){h->path, .media = h->media}, &err);
    if (!shader ||
        !gn_shader_set_size(state = gn_shader_state_create(shader), h->width, h->height, &err))
        give_up(err.message);
    gn_image texture = {TEXTURE_SIDE,      TEXTURE_SIDE, 4, GN_U8, 4 * (size_t)TEXTURE_SIDE,
                        make_texture(true)};
    for (char name[] = "iChannel0"; !h->exported && name[8] < '4'; name[8]++)
        gn_shader_bind(state, name, &(gn_shader_texture){&texture}, NULL);
}

static void draw(const harness *h, int frame, bool shown)
{
    if (!shown)
        return; // The frame that is shown brings the buffers up to itself.
    gn_shader_set_time(state, time_of(h, frame), h->exported * frame, h->exported * FRAME_RATE);
    gn_shader_report_free(&report);
    gn_shader_render_params params = {.to_u8 = true};
    params.executor = g_str_equal(h->mode, "native")        ? GN_SHADER_NATIVE
                      : g_str_equal(h->mode, "interpreter") ? GN_SHADER_INTERPRETER
                                                            : GN_SHADER_AUTO;
    if (g_str_equal(h->mode, "check") ? !gn_shader_check(state, &params, &report, &err)
                                      : !gn_shader_render(state, &params, &image, &err))
        give_up(err.message);
}

static void read_row(const harness *h, int y, uint8_t *rgba)
{
    const uint8_t *row = gn_image_row(image.data ? &image : &report.map, gn_shader_row(state, y));
    for (int i = 0; i < 4 * h->width; i++)
        rgba[i] = image.data ? row[i] : row[i / 4] & ~(1 << GN_SHADER_NOTE) ? 255 : 0;
}

int main(int argc, char **argv)
{
    return run_harness(argc, argv, prepare, draw, read_row);
}
