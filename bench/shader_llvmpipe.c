// The peer: a Shadertoy shader or export on Mesa's llvmpipe, through surfaceless EGL. MODE is one
// of:
//     llvmpipe       the GLSL ES of a browser
//     float-filter   the same, with texels blended as floats and not in 8 bits
//     in-order       that too, in desktop GLSL whose arithmetic Mesa may not rearrange
#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "shader_export.h"

static const char vertex_source[] = "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, "
                                    "gl_VertexID == 2 ? 3 : -1, 0, 1); }";

static const char before[] =
    "#define HW_PERFORMANCE 1\n"
    // Desktop GPUs ignore these, as Gnomon does; llvmpipe would compute in 16 bits.
    "#define mediump highp\n"
    "#define lowp highp\n"
    "#define packed peer_packed\n" // Only Mesa reserves it.
    "precision highp float; precision highp int; precision highp sampler2D;\n"
    "precision highp samplerCube; precision highp sampler3D;\n"
    "uniform vec3 iResolution, iChannelResolution[4]; uniform vec4 iMouse, iDate;\n"
    "uniform float iTime, iTimeDelta, iFrameRate, iSampleRate, iChannelTime[4];\n"
    "uniform int iFrame, peer_face;\n"
    "PEER_ORDER out vec4 peer_color;\n"
    "void mainImage(inout vec4 c, vec2 p); void mainCubemap(inout vec4 c, vec2 p, vec3 o, vec3 "
    "d);\n";

static const char image_main[] =
    "void main() { peer_color = vec4(0); mainImage(peer_color, gl_FragCoord.xy); }\n";

static const char cube_main[] =
    "void main() { vec2 p = gl_FragCoord.xy / 512. - 1.; float s = peer_face % 2 == 0 ? 1. : -1.;"
    "vec3 d = peer_face < 2 ? vec3(s, -p.y, -s * p.x) : peer_face < 4 ? vec3(p.x, s, s * p.y)"
    ": vec3(s * p.x, -p.y, s); peer_color = vec4(0);"
    "mainCubemap(peer_color, gl_FragCoord.xy, vec3(0), normalize(d)); }\n";

static pass passes[PASSES];
static const char *version, *common = "";

static void open_context(bool desktop)
{
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    if (!eglInitialize(display, NULL, NULL) ||
        !eglBindAPI(desktop ? EGL_OPENGL_API : EGL_OPENGL_ES_API))
        give_up("no surfaceless EGL");
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT,
                                          (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context) ||
        !g_str_has_prefix((const char *)glGetString(GL_RENDERER), "llvmpipe"))
        give_up("no llvmpipe");
}

static void attach(GLuint program, GLenum stage, const char *const *parts, int count)
{
    GLuint shader = glCreateShader(stage);
    GLint compiled;
    glShaderSource(shader, count, parts, NULL);
    glCompileShader(shader);
    glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
    char log[300] = "";
    glGetShaderInfoLog(shader, sizeof log, NULL, log);
    if (!compiled)
        give_up(log);
    glAttachShader(program, shader);
}

static channel plain_channel(void)
{
    const channel c = {
        GL_TEXTURE_2D, new_texture(GL_TEXTURE_2D), 0, -1, {TEXTURE_SIDE, TEXTURE_SIDE, 1}};
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, TEXTURE_SIDE, TEXTURE_SIDE, 0, GL_RGBA,
                 GL_UNSIGNED_BYTE, make_texture(false));
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    return c;
}

// Shadertoy's authors count on the colour's starting at zero. Mesa clears unset variables on
// request, but not `out` parameters, which then show what its memory held.
static char *with_colour_cleared(const char *code)
{
    g_autofree char *text = g_strconcat(common, "\n#line 1\n", code, NULL);
    g_autoptr(GRegex) colour =
        g_regex_new("(main(?:Image|Cubemap)\\s*\\(\\s*)out\\b", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(colour, text, -1, 0, "\\1inout", 0, NULL);
}

static void link_pass(pass *p)
{
    g_autofree char *source = with_colour_cleared(p->code);
    g_autoptr(GString) samplers = g_string_new(NULL);
    for (int i = 0; i < 4; i++)
        g_string_append_printf(samplers, "uniform sampler%s iChannel%d;\n",
                               p->channels[i].target == GL_TEXTURE_CUBE_MAP ? "Cube"
                               : p->channels[i].target == GL_TEXTURE_3D     ? "3D"
                                                                            : "2D",
                               i);
    const char *entry = p == &passes[CUBE_PASS] ? cube_main : image_main;
    attach(p->program, GL_VERTEX_SHADER, (const char *[]){version, vertex_source}, 2);
    attach(p->program, GL_FRAGMENT_SHADER,
           (const char *[]){version, before, samplers->str, entry, source}, 5);
    glLinkProgram(p->program);
    glUseProgram(p->program);
    if (glGetError())
        give_up("the shader does not link");
}

// Also those that lead to it.
static void open_pass(const harness *h, pass *p)
{
    p->program = glCreateProgram();
    const channel other = h->exported ? (channel){GL_TEXTURE_2D, .pass = -1} : plain_channel();
    for (int i = 0; i < 4; i++)
        p->channels[i] = other;
    for (size_t i = 0; i < json_array_size(p->inputs); i++) {
        const json_t *input = json_array_get(p->inputs, i);
        channel *c = &p->channels[json_integer_value(json_object_get(input, "channel")) & 3];
        *c = open_channel(h, passes, input);
        if (c->pass >= 0 && !passes[c->pass].program)
            open_pass(h, &passes[c->pass]);
    }
    link_pass(p);
}

static GLenum target_of(int index)
{
    return index == CUBE_PASS ? GL_TEXTURE_CUBE_MAP : GL_TEXTURE_2D;
}

// Mesa gives them zeroed.
static void make_pictures(const harness *h, int index)
{
    const int width = index == CUBE_PASS ? CUBE_SIDE : h->width;
    const int height = index == CUBE_PASS ? CUBE_SIDE : h->height;
    const GLenum format = index == IMAGE_PASS  ? GL_RGBA8
                          : index == CUBE_PASS ? GL_RGBA16F
                                               : GL_RGBA32F;
    for (int i = index == IMAGE_PASS; i < 2; i++) {
        passes[index].pictures[i] = new_texture(target_of(index));
        glTexStorage2D(target_of(index),
                       passes[index].has_levels ? (int)g_bit_storage(MAX(width, height)) : 1,
                       format, width, height);
    }
}

static void prepare(const harness *h)
{
    const bool in_order = g_str_equal(h->mode, "in-order");
    version = in_order ? "#version 330\n#extension GL_ARB_gpu_shader5 : enable\n"
                         "#define sample peer_sample\n#define PEER_ORDER precise\n"
                       : "#version 300 es\n#define PEER_ORDER\n";
    if (h->exported)
        common = read_passes(h->path, passes);
    else if (!g_file_get_contents(h->path, (char **)&passes[IMAGE_PASS].code, NULL, NULL))
        give_up("cannot read the shader");
    if (!g_str_equal(h->mode, "llvmpipe"))
        g_setenv("GALLIVM_PERF", "no_aos_sampling", true);
    open_context(in_order);
    open_pass(h, &passes[IMAGE_PASS]);
    for (int index = 0; index < PASSES; index++)
        if (passes[index].program)
            make_pictures(h, index);
    GLuint frame;
    glGenFramebuffers(1, &frame);
    glBindFramebuffer(GL_FRAMEBUFFER, frame);
}

static void set_inputs(const harness *h, const pass *p, int frame)
{
#define UNIFORM(kind, name, ...)                                                                   \
    glUniform##kind(glGetUniformLocation(p->program, name), __VA_ARGS__)
    const int width = p == &passes[CUBE_PASS] ? CUBE_SIDE : h->width;
    const int height = p == &passes[CUBE_PASS] ? CUBE_SIDE : h->height;
    float sizes[4][3];
    char name[] = "iChannel0";
    glUseProgram(p->program);
    glViewport(0, 0, width, height);
    for (int i = 0; i < 4; i++) {
        const channel *c = &p->channels[i];
        glActiveTexture(GL_TEXTURE0 + i);
        glBindTexture(c->target, c->pass < 0 ? c->texture : passes[c->pass].pictures[0]);
        glBindSampler(i, c->sampler);
        name[strlen(name) - 1] = (char)('0' + i);
        UNIFORM(1i, name, i);
        memcpy(sizes[i], c->size, sizeof c->size);
    }
    UNIFORM(3fv, "iChannelResolution", 4, sizes[0]);
    UNIFORM(3f, "iResolution", (float)width, (float)height, 1);
    UNIFORM(1f, "iTime", (float)time_of(h, frame));
    UNIFORM(1i, "iFrame", h->exported ? frame : 0);
    UNIFORM(1f, "iFrameRate", h->exported ? FRAME_RATE : 0);
    UNIFORM(1f, "iTimeDelta", h->exported ? 1.f / FRAME_RATE : 0);
    UNIFORM(1f, "iSampleRate", h->exported ? 44100 : 0);
}

static void draw_pass(const harness *h, int index, int frame)
{
    pass *p = &passes[index];
    const GLuint picture = p->pictures[1];
    set_inputs(h, p, frame);
    for (int face = 0; face < (index == CUBE_PASS ? 6 : 1); face++) {
        glFramebufferTexture2D(
            GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0,
            index == CUBE_PASS ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + face : GL_TEXTURE_2D, picture, 0);
        UNIFORM(1i, "peer_face", face);
        glDrawArrays(GL_TRIANGLES, 0, 3);
    }
    if (p->has_levels) {
        glBindTexture(target_of(index), picture);
        glGenerateMipmap(target_of(index));
    }
    if (index != IMAGE_PASS)
        p->pictures[1] = p->pictures[0], p->pictures[0] = picture;
}

static void draw(const harness *h, int frame, bool shown)
{
    for (int index = 0; index < IMAGE_PASS + shown; index++)
        if (passes[index].program)
            draw_pass(h, index, frame);
    glFinish();
    if (glGetError())
        give_up("the frame was not drawn");
}

static void read_row(const harness *h, int y, uint8_t *rgba)
{
    glReadPixels(0, y, h->width, 1, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
}

int main(int argc, char **argv)
{
    return run_harness(argc, argv, prepare, draw, read_row);
}
