// A rounded box that melts into a disc, with a soft outline.
#define MELT 0.12

float box(vec2 p, vec2 half_size)
{
    vec2 q = abs(p) - half_size;
    return length(max(q, 0.0)) + min(max(q.x, q.y), 0.0);
}

void mainImage(out vec4 color, in vec2 pixel)
{
    vec2 uv = pixel / iResolution.xy;
    float a = box(uv - vec2(0.42, 0.40), vec2(0.18, 0.10)) - 0.04;
    float b = length(uv - vec2(0.62, 0.62)) - 0.16;
    float h = max(MELT - abs(a - b), 0.0);
    float d = min(a, b) - h * h / (4.0 * MELT);
    vec3 ink = vec3(0.95, 0.55, 0.15), paper = vec3(0.10, 0.18, 0.30);
    color = vec4(mix(ink, paper, smoothstep(-0.03, 0.03, d)), 1.0);
}
