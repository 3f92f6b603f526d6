// A texture as the executors read it: layers of flat pictures, each with its levels of detail. The
// program itself chooses a cube's face, and blends a volume's slices.
#pragma once

#include <glib.h>
#include <gnomon/shader.h>

#define GN_MAX_TEXTURE_SIDE   32768
#define GN_MAX_TEXTURE_LAYERS 2048

// In a texture with layers, a lookup's third operand is its level plus this much for each layer.
enum { GN_MAX_LEVELS = 16 };

typedef float gn_texel __attribute__((vector_size(16)));
typedef uint8_t gn_texel_bytes __attribute__((vector_size(4)));

typedef struct gn_sampler {
    const char *name;
    gn_shader_sampler_kind kind;
    uint32_t width, height, layers, levels; // All 0 while it is unbound.
    gn_shader_filter filter;
    gn_shader_wrap wrap;

    // By level, then by layer, then by row from v = 0. A cube's face has a border of one texel,
    // which repeats the edges of the faces around it.
    void *texels;                  // gn_texel, or gn_texel_bytes if `packed`. NULL for a callback.
    uint32_t first[GN_MAX_LEVELS]; // The first texel of each level.
    bool borrowed;                 // The texels are another sampler's.
    bool packed;                   // A byte stands for 1/255. Such texels stay in the cache.
    bool may_round; // It may be packed even if that rounds its coarser levels, as on a GPU.
    bool snaps;     // Within 1/512 of a texel's centre it reads that texel alone, as GPUs do.
    bool sets;      // Each channel is a set of bits, and filtering joins them.

    void (*sample)(void *user, const gn_shader_lookup *lookup, float rgba[4]);
    void *user;
} gn_sampler;

// The axes of a direction that run across and down each face of a cube, and their signs. Face
// 2 * axis lies on the positive side of that axis, and the next one on the negative.
typedef struct gn_cube_face {
    int axis[2], sign[2];
} gn_cube_face;

extern const gn_cube_face gn_cube_faces[6];

static inline uint32_t gn_side_at(uint32_t side, uint32_t level)
{
    return MAX(side >> level, 1);
}

static inline uint32_t gn_sampler_layers(const gn_sampler *s, uint32_t level)
{
    return s->kind == GN_SHADER_3D ? gn_side_at(s->layers, level) : s->layers;
}

static inline uint32_t gn_sampler_border(const gn_sampler *s)
{
    return s->kind == GN_SHADER_CUBE;
}

// Texels from one row to the next.
static inline size_t gn_sampler_pitch(const gn_sampler *s, uint32_t level)
{
    return gn_side_at(s->width, level) + 2 * gn_sampler_border(s);
}

static inline size_t gn_texel_size(const gn_sampler *s)
{
    return s->packed ? sizeof(gn_texel_bytes) : sizeof(gn_texel);
}

// The index of a row's texel 0.
static inline size_t gn_sampler_row(const gn_sampler *s, uint32_t level, uint32_t layer, int y)
{
    const size_t border = gn_sampler_border(s), rows = gn_side_at(s->height, level) + 2 * border;
    return s->first[level] + (layer * rows + (y + border)) * gn_sampler_pitch(s, level) + border;
}

static inline void *gn_texel_at(const gn_sampler *s, size_t index)
{
    return (char *)s->texels + index * gn_texel_size(s);
}

gn_texel gn_sampler_read(const gn_sampler *sampler, size_t index);

// Gives a sampler whose name, kind, sizes and filter are filled in its levels and unset texels.
bool gn_sampler_alloc(gn_sampler *sampler, gn_error *err);

void gn_sampler_zero(const gn_sampler *sampler);

// Works out the borders and the coarser levels from the finest.
void gn_sampler_finish(const gn_sampler *sampler);

// Keeps the sampler's name, kind and `may_round`. A failure leaves all of it as it was.
bool gn_sampler_bind(gn_sampler *sampler, const gn_shader_texture *texture, bool top_down,
                     gn_error *err);

// Likewise, with the texels of `owner`, which has all levels if the filter needs them.
void gn_sampler_borrow(gn_sampler *sampler, const gn_sampler *owner, gn_shader_filter filter,
                       gn_shader_wrap wrap);

void gn_sampler_clear(gn_sampler *sampler);
