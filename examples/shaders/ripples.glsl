// Two ripples that cross. Nothing clamps the colour, and yet it stays within 0 to 1:
//   gnomon shader bounds ripples.glsl --range iTime=0:60 --assert 0:1
float ripple(vec2 uv, vec2 source)
{
    float r = distance(uv, source);
    return sin(40.0 * r - 3.0 * iTime) * exp(-4.0 * r);
}

void mainImage(out vec4 color, in vec2 pixel)
{
    vec2 uv = pixel / iResolution.y;
    float height = ripple(uv, vec2(0.5, 0.5)) + ripple(uv, vec2(1.2, 0.4));
    color = vec4(vec3(0.45, 0.50, 0.55) + 0.40 * height, 1.0);
}
