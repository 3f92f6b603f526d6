#include "panel.h"

static layer draw_layer(dice *d, texture_kind kind, double gain, double texel)
{
    const double angle = kind == TEXTURE_BLOTS ? between(d, 0, 2 * M_PI) : 0;
    const double c = cos(angle) / texel, s = sin(angle) / texel, mirror = chance(d, 0.5) ? 1 : -1;
    layer l = {.texture = kind, .map = {{c * mirror, s}, {-s * mirror, c}}};
    l.gain[0] = chance(d, 0.5) ? gain : -gain;
    for (int i = 1; i < 3; i++)
        l.gain[i] = gain * between(d, -0.25, 0.25);
    return l;
}

material material_shifted(dice *d, material m)
{
    for (int i = 0; i < LAYERS; i++)
        for (int j = 0; j < 2; j++)
            m.layers[i].map[j][2] = between(d, 0, texture_side(m.layers[i].texture));
    return m;
}

material material_natural(dice *d, texture_kind kind, double grey, double contrast, double texel)
{
    material m = {.colour = {grey * between(d, 0.85, 1.15)}};
    m.colour[1] = between(d, -14, 6);
    m.colour[2] = between(d, -6, 12);
    m.layers[0] = draw_layer(d, kind, grey * contrast, texel * between(d, 0.8, 1.2));
    m.layers[1] = draw_layer(d, TEXTURE_BLOTS, grey * contrast, texel * between(d, 1.3, 2));
    return material_shifted(d, m);
}

material material_pattern(dice *d, texture_kind kind, double grey, double width, double height)
{
    material m = material_natural(d, kind, grey, 0, 1);
    const int side = texture_side(kind);
    m.layers[0] = (layer){.texture = kind,
                          .map = {{side / width}, {0, side / height}},
                          .gain = {MIN(1.1 * grey, 110)}};
    return m;
}

// The light is fixed, and each panel is lit evenly.
static void light(material *m, vec normal)
{
    const float share = 0.9 + 0.14 * dot(normal, (vec){0.6, 0.64, 0.48});
    for (int c = 0; c < 3; c++) {
        m->colour[c] *= share;
        for (int i = 0; i < LAYERS; i++)
            m->layers[i].gain[c] *= share;
    }
}

void add_panel(GArray *panels, const axes *f, vec corner, vec right, vec down, const material *m)
{
    panel p = {.corner = point_out(f, corner),
               .right = direction_out(f, right),
               .down = direction_out(f, down),
               .material = *m};
    light(&p.material, unit(cross(p.right, p.down)));
    g_array_append_val(panels, p);
}

void add_box(GArray *panels, const axes *f, vec low, vec high, const material *m)
{
    const vec x = {high.x - low.x, 0, 0}, y = {0, high.y - low.y, 0}, z = {0, 0, high.z - low.z};
    const vec faces[6][3] = {
        {low, x, y},
        {add(low, x), z, y},
        {sub(high, y), times(x, -1), y},
        {add(low, z), times(z, -1), y},
        {add(low, z), x, times(z, -1)},
        {add(low, y), x, z},
    };
    material paint = *m;
    for (int i = 0; i < 6; i++) {
        add_panel(panels, f, faces[i][0], faces[i][1], faces[i][2], &paint);
        for (int j = 0; j < LAYERS; j++) // Or all faces would be alike.
            paint.layers[j].map[j][2] += 157;
    }
}
