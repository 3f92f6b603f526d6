// A ray-marched sundial, in Shadertoy's dialect. The sun moves with --time.
//     gnomon shader render sundial.glsl -o sundial.png
const float PI = 3.14159265;

float plate(vec3 p)
{
    vec2 d = vec2(length(p.xz) - 1.0, abs(p.y - 0.05) - 0.04);
    return length(max(d, 0.0)) + min(max(d.x, d.y), 0.0) - 0.01;
}

float gnomon(vec3 p)
{
    float slope = dot(p.zy - vec2(-0.55, 0.1), vec2(-0.6, 0.8));
    return max(max(abs(p.x) - 0.015, slope), max(p.z - 0.45, -p.y));
}

float scene(vec3 p)
{
    return min(p.y, min(plate(p), gnomon(p)));
}

vec3 normalAt(vec3 p)
{
    vec2 e = vec2(0.001, 0.0);
    return normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - scene(p));
}

float sunlight(vec3 p, vec3 sun)
{
    float light = 1.0;
    for (float t = 0.02; t < 3.0 && light > 0.001;) {
        float d = scene(p + t * sun);
        light = min(light, 24.0 * d / t);
        t += max(d, 0.01);
    }
    return max(light, 0.0);
}

vec3 paint(vec3 p)
{
    if (gnomon(p) < 0.002)
        return vec3(0.55, 0.33, 0.10);
    if (plate(p) > 0.002)
        return vec3(0.16, 0.22, 0.10);
    float hour = abs(fract(atan(p.x, p.z) * 12.0 / PI + 0.5) - 0.5);
    float mark = step(hour, 0.05) * step(abs(length(p.xz) - 0.82), 0.1);
    return mix(vec3(0.62, 0.58, 0.50), vec3(0.06), mark);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord)
{
    vec2 uv = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 eye = vec3(1.9, 1.5, -1.3);
    vec3 forward = normalize(vec3(0.0, 0.15, 0.0) - eye);
    vec3 right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    vec3 ray = normalize(uv.x * right + uv.y * cross(right, forward) + 2.6 * forward);
    vec3 sun = normalize(vec3(-cos(0.3 * iTime + 0.4), 0.8, -0.3));

    float t = 0.0;
    for (int i = 0; i < 96; i++) {
        float d = scene(eye + t * ray);
        if (d < 0.0005 || t > 20.0)
            break;
        t += d;
    }

    vec3 p = eye + t * ray;
    vec3 n = normalAt(p);
    float direct = max(dot(n, sun), 0.0) * sunlight(p + 0.002 * n, sun);
    vec3 color = paint(p) * (direct * vec3(1.4, 1.25, 1.0) + (0.6 + 0.4 * n.y) * vec3(0.2, 0.25, 0.35));
    color = mix(vec3(0.5, 0.6, 0.7), color, exp(-0.002 * t * t));
    fragColor = vec4(pow(color, vec3(1.0 / 2.2)), 1.0);
}
