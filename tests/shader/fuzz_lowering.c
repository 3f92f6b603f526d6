// Whatever compiles is lowered in several ways, which must all give the same pixels.
#include "fuzz/fuzzer.h"

#include <math.h>
#include <stdlib.h>

#include "shader/state.h"

// False if the shader is refused, or fails as it runs.
static bool run_quad(gn_shader_state *state, gn_lowering how, float color[16])
{
    gn_variant *variant = gn_state_pixel_variant(state, how, NULL);
    gn_interpreter in = {0};
    bool ok = variant &&
              gn_interpreter_init(&in, &gn_binary32, variant->program, gn_state_environment(state),
                                  GN_VARYING_ARGUMENTS, NULL) &&
              gn_vm_prepare(&in.machine, NULL) &&
              gn_vm_run(&in.machine, gn_tile_lanes((gn_tile){2, 4, 2, 2}, in.varyings), NULL);
    for (unsigned i = 0; ok && i < 16; i++) {
        uint32_t bits = in.values[gn_slot_lane(variant->program->outputs[i % 4], i / 4)];
        color[i] = gn_lanes_has(&in.machine.active, i / 4) ? gn_float(bits) : 0;
    }
    if (ok)
        g_free(gn_program_list(variant->program));
    gn_interpreter_clear(&in);
    return ok;
}

// `check` leaves out the alpha that Shadertoy ignores.
static void compare_lowerings(gn_shader_state *state, bool shadertoy)
{
    static const gn_lowering others[] = {
        {.literals_vary = true, .all_wide = true, .flatten_cost = 500},
        {.checking = true},
        {.tracing = true, .flatten_cost = -1, .output_globals = true},
    };
    float want[16], got[16];
    if (!run_quad(state, (gn_lowering){0}, want))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(others) && run_quad(state, others[i], got); i++)
        for (int c = 0; c < 16; c++)
            if (gn_bits(got[c]) != gn_bits(want[c]) && !(isnan(got[c]) && isnan(want[c])) &&
                !(c % 4 == 3 && shadertoy && others[i].checking))
                abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    gn_shader *shader = gn_shader_compile(&(gn_shader_params){.source = text}, NULL);
    gn_shader_state *state = shader ? gn_shader_state_create(shader) : NULL;
    if (state) {
        gn_image texture = {2, 2, 1, GN_U8, 2, (uint8_t[]){0, 50, 120, 255}};
        gn_shader_bind(state, "iChannel0", &(gn_shader_texture){&texture, GN_SHADER_MIPMAP}, NULL);
        compare_lowerings(state, gn_shader_dialect_of(shader) == GN_SHADER_SHADERTOY);
    }
    gn_shader_state_free(state);
    gn_shader_free(shader);
    return 0;
}
