// A disc with a hard edge, whose true slope is 0 at every pixel.
void mainImage(out vec4 color, in vec2 pixel)
{
    vec2 uv = pixel / iResolution.xy;
    vec2 centre = vec2(0.56, 0.47);
    float radius = 0.24;
    if (distance(uv, centre) < radius)
        color = vec4(0.95, 0.85, 0.30, 1.0);
    else
        color = vec4(0.10, 0.15, 0.35, 1.0);
}
