// A Shadertoy export on OpenGL ES, set up as the site does it. It shares no code with Gnomon's
// reader, and only borrows the PNG decoder, so that both pay the same for their media.
#pragma once

#include <GLES3/gl3.h>
#include <gnomon/image.h>
#include <jansson.h>

#include "shader_harness.h"

enum { CUBE_PASS = 4, IMAGE_PASS, PASSES, CUBE_SIDE = 1024 };

typedef struct channel {
    GLenum target;
    GLuint texture, sampler;
    int pass; // That it reads, or -1.
    float size[3];
} channel;

typedef struct pass {
    const char *code;
    const json_t *inputs;
    channel channels[4];
    GLuint program, pictures[2]; // The first is the newer.
    bool has_levels;
} pass;

static const char *member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

static bool says(const json_t *object, const char *name, const char *word)
{
    return g_str_equal(member(object, name), word);
}

static int pass_of(const json_t *port)
{
    static const char *const ids[] = {"4dXGR8", "XsXGR8", "4sXGR8", "XdfGR8", "4dX3Rr"};
    int index = CUBE_PASS;
    while (index >= 0 && !says(port, "id", ids[index]))
        index--;
    return index;
}

// Returns the common source.
static const char *read_passes(const char *path, pass passes[PASSES])
{
    const json_t *all = json_object_get(json_load_file(path, 0, NULL), "renderpass");
    const char *common = "";
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *one = json_array_get(all, i);
        const int index = says(one, "type", "image") ? IMAGE_PASS
                          : says(one, "type", "cubemap")
                              ? CUBE_PASS
                              : pass_of(json_array_get(json_object_get(one, "outputs"), 0));
        if (says(one, "type", "common"))
            common = member(one, "code");
        else if (index >= 0)
            passes[index] = (pass){member(one, "code"), json_object_get(one, "inputs")};
    }
    if (!passes[IMAGE_PASS].code)
        give_up("no export");
    return common;
}

static GLuint new_texture(GLenum target)
{
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    return texture;
}

static void load_volume(channel *c, const char *path)
{
    g_autofree char *file = NULL;
    uint32_t header[5];
    if (!g_file_get_contents(path, &file, NULL, NULL))
        give_up("a volume is missing");
    memcpy(header, file, sizeof header);
    const GLsizei side = (GLsizei)header[1];
    glTexImage3D(GL_TEXTURE_3D, 0, header[4] == 1 ? GL_R8 : GL_RGBA8, side, side, side, 0,
                 header[4] == 1 ? GL_RED : GL_RGBA, GL_UNSIGNED_BYTE, file + sizeof header);
    c->size[0] = c->size[1] = c->size[2] = (float)side;
}

static void load_picture(channel *c, GLenum target, const char *path, bool flip, bool srgb)
{
    gn_image image = {0};
    gn_error err;
    if (!gn_image_read(path, &(gn_image_read_params){.to_u8 = true}, &image, &err))
        give_up(err.message);
    const GLenum layout = image.channels == 1 ? GL_RED : GL_RGBA;
    const GLint format = image.channels == 1 ? GL_R8 : srgb ? GL_SRGB8_ALPHA8 : GL_RGBA8;
    const size_t row_size = (size_t)image.width * image.channels;
    g_autofree char *texels = g_malloc_n(image.height, row_size);
    for (int y = 0; y < image.height; y++)
        memcpy(texels + y * row_size, gn_image_row(&image, flip ? image.height - 1 - y : y),
               row_size);
    glTexImage2D(target, 0, format, image.width, image.height, 0, layout, GL_UNSIGNED_BYTE, texels);
    c->size[0] = (float)image.width, c->size[1] = (float)image.height, c->size[2] = 1;
    gn_image_free(&image);
}

// The files are those that shader_media.py makes.
static void load_medium(channel *c, const json_t *input, const char *folder)
{
    const json_t *sampler = json_object_get(input, "sampler");
    const bool sound = strstr("musicstream mic", member(input, "type"));
    const bool flip = says(sampler, "vflip", "true"), srgb = says(sampler, "srgb", "true");
    g_autofree char *name = g_path_get_basename(member(input, "filepath"));
    const char *extension = strrchr(name, '.') ? strrchr(name, '.') : name + strlen(name);
    c->texture = new_texture(c->target);
    for (int face = 0; face < (c->target == GL_TEXTURE_CUBE_MAP ? 6 : 1); face++) {
        g_autofree char *path =
            g_strdup_printf("%s/%.*s%s%s%s", folder, (int)(extension - name), name,
                            face ? (char[]){'_', (char)('0' + face), 0} : "", extension,
                            c->target == GL_TEXTURE_3D ? "" : ".png");
        const GLenum side = GL_TEXTURE_CUBE_MAP_POSITIVE_X + (face ^ (flip && face / 2 == 1));
        if (c->target == GL_TEXTURE_3D)
            load_volume(c, path);
        else
            load_picture(c, c->target == GL_TEXTURE_2D ? c->target : side, path, flip || sound,
                         srgb);
    }
    if (says(sampler, "filter", "mipmap"))
        glGenerateMipmap(c->target);
}

static channel open_channel(const harness *h, pass passes[PASSES], const json_t *input)
{
    const json_t *sampler = json_object_get(input, "sampler");
    const bool nearest = says(sampler, "filter", "nearest"),
               levels = says(sampler, "filter", "mipmap");
    channel c = {says(input, "type", "cubemap")  ? GL_TEXTURE_CUBE_MAP
                 : says(input, "type", "volume") ? GL_TEXTURE_3D
                                                 : GL_TEXTURE_2D,
                 .pass = pass_of(input), .size = {(float)h->width, (float)h->height, 1}};
    if (c.pass < 0)
        load_medium(&c, input, h->media);
    else if (passes[c.pass].code)
        passes[c.pass].has_levels |= levels;
    else
        return (channel){c.target, .pass = -1};
    if (c.pass == CUBE_PASS)
        c.size[0] = c.size[1] = CUBE_SIDE;
    glGenSamplers(1, &c.sampler);
    glSamplerParameteri(c.sampler, GL_TEXTURE_MAG_FILTER, nearest ? GL_NEAREST : GL_LINEAR);
    glSamplerParameteri(c.sampler, GL_TEXTURE_MIN_FILTER,
                        nearest  ? GL_NEAREST
                        : levels ? GL_LINEAR_MIPMAP_LINEAR
                                 : GL_LINEAR);
    for (int axis = 0; axis < 3; axis++)
        glSamplerParameteri(
            c.sampler, (GLenum[]){GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_WRAP_R}[axis],
            says(sampler, "wrap", "repeat") ? GL_REPEAT : GL_CLAMP_TO_EDGE);
    return c;
}
