// A cosine palette, darkened towards the bottom. Fit it to any gradient that you like:
//   gnomon shader fit palette.glsl --target gradient.png -o mine.glsl
vec3 palette(float t)
{
    vec3 middle = vec3(0.55, 0.45, 0.40);
    vec3 swing = vec3(0.40, 0.35, 0.30);
    vec3 rate = vec3(5.5, 4.6, 6.8);
    vec3 phase = vec3(0.3, 1.1, 2.2);
    return middle + swing * cos(rate * t + phase);
}

void mainImage(out vec4 color, in vec2 pixel)
{
    vec2 uv = pixel / iResolution.xy;
    color = vec4(palette(uv.x) * (0.7 + 0.3 * uv.y), 1.0);
}
