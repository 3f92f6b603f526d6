// A glowing ball with a fault in it, which docs/shader.md hunts down.
vec3 shade(vec3 normal)
{
    float facing = dot(normal, normalize(vec3(0.0, 0.0, 1.0)) * 1.0001);
    float rim = pow(1.0 - facing, 2.5);
    return vec3(0.9, 0.5, 0.2) * facing + vec3(0.3, 0.6, 1.0) * rim;
}

void mainImage(out vec4 fragColor, in vec2 fragCoord)
{
    vec2 p = 2.4 * (fragCoord - 0.5 * iResolution.xy) / iResolution.y;
    vec3 color = vec3(0.1);
    if (dot(p, p) < 1.0)
        color = shade(vec3(p, sqrt(1.0 - dot(p, p))));
    fragColor = vec4(clamp(color, 0.0, 1.0), 1.0);
}
