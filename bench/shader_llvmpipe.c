// The peer: a Shadertoy shader on Mesa's llvmpipe, through surfaceless EGL. MODE is one of:
//     llvmpipe       the GLSL ES of a browser
//     float-filter   the same, with texels blended as floats and not in 8 bits
//     in-order       that too, in desktop GLSL whose arithmetic Mesa may not rearrange
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#include "shader_harness.h"

static const char vertex_source[] = "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, "
                                    "gl_VertexID == 2 ? 3 : -1, 0, 1); }";

static const char before[] =
    "#define HW_PERFORMANCE 1\n"
    // Desktop GPUs ignore these, as Gnomon does; llvmpipe would compute in 16 bits.
    "#define mediump highp\n"
    "#define lowp highp\n"
    "precision highp float; precision highp int; precision highp sampler2D;\n"
    "uniform vec3 iResolution, iChannelResolution[4]; uniform vec4 iMouse, iDate;\n"
    "uniform float iTime, iTimeDelta, iFrameRate, iSampleRate, iChannelTime[4]; uniform int "
    "iFrame;\n"
    "uniform sampler2D iChannel0, iChannel1, iChannel2, iChannel3;\n"
    "PEER_ORDER out vec4 peer_color;\n"
    "#line 1\n";

static const char after[] = "\nvoid main() { mainImage(peer_color, gl_FragCoord.xy); }\n";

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

static void bind_texture(GLuint program)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, TEXTURE_SIDE, TEXTURE_SIDE, 0, GL_RGBA,
                 GL_UNSIGNED_BYTE, make_texture(false));
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    float sizes[12];
    for (int i = 0; i < 12; i++)
        sizes[i] = i % 3 < 2 ? TEXTURE_SIDE : 1;
    glUniform3fv(glGetUniformLocation(program, "iChannelResolution"), 4, sizes);
}

// Shadertoy's authors count on the colour's starting at zero. Mesa clears unset variables on
// request, but not `out` parameters, which then show what its memory held.
static char *read_source(const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        give_up("cannot read the shader");
    g_autoptr(GRegex) colour = g_regex_new("(mainImage\\s*\\(\\s*)out\\b", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(colour, text, -1, 0, "\\1inout", 0, NULL);
}

static void prepare(const harness *h)
{
    g_autofree char *source = read_source(h->path);
    bool in_order = g_str_equal(h->mode, "in-order");
    const char *version = in_order ? "#version 330\n#extension GL_ARB_gpu_shader5 : enable\n"
                                     "#define sample peer_sample\n#define PEER_ORDER precise\n"
                                   : "#version 300 es\n#define PEER_ORDER\n";
    if (!g_str_equal(h->mode, "llvmpipe"))
        g_setenv("GALLIVM_PERF", "no_aos_sampling", true);
    open_context(in_order);
    GLuint program = glCreateProgram(), frame, target;
    attach(program, GL_VERTEX_SHADER, (const char *[]){version, vertex_source}, 2);
    attach(program, GL_FRAGMENT_SHADER, (const char *[]){version, before, source, after}, 4);
    glLinkProgram(program);
    glUseProgram(program);
    glUniform3f(glGetUniformLocation(program, "iResolution"), (float)h->width, (float)h->height, 1);
    glUniform1f(glGetUniformLocation(program, "iTime"), SHADER_TIME);
    bind_texture(program);
    glGenRenderbuffers(1, &target);
    glBindRenderbuffer(GL_RENDERBUFFER, target);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, h->width, h->height);
    glGenFramebuffers(1, &frame);
    glBindFramebuffer(GL_FRAMEBUFFER, frame);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, target);
    glViewport(0, 0, h->width, h->height);
    if (glGetError())
        give_up("the shader does not link");
}

static void draw(G_GNUC_UNUSED const harness *h)
{
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glFinish();
}

static void read_row(const harness *h, int y, uint8_t *rgba)
{
    glReadPixels(0, y, h->width, 1, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
}

int main(int argc, char **argv)
{
    return run_harness(argc, argv, prepare, draw, read_row);
}
