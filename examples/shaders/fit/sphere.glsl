// A ray-marched sphere. The constants at the top are its lighting.
const vec3 LIGHT = vec3(0.6, 0.7, -0.5);
const vec3 PAINT = vec3(0.80, 0.30, 0.20);
const float AMBIENT = 0.15, GLOSS = 24.0, SHINE = 0.45;

float scene(vec3 p)
{
    return length(p) - 1.0;
}

void mainImage(out vec4 color, in vec2 pixel)
{
    vec3 eye = vec3(0.0, 0.0, -3.0);
    vec3 ray = normalize(vec3((pixel - 0.5 * iResolution.xy) / iResolution.y, 1.1));
    vec3 shade = vec3(0.08, 0.10, 0.14);
    float t = 0.0;
    for (int i = 0; i < 48 && t < 6.0; i++) {
        vec3 p = eye + t * ray;
        float d = scene(p);
        if (d < 0.001) {
            vec3 normal = normalize(p), light = normalize(LIGHT);
            float diffuse = max(dot(normal, light), 0.0);
            float specular = pow(max(dot(reflect(ray, normal), light), 0.0), GLOSS);
            shade = PAINT * (AMBIENT + diffuse) + SHINE * specular;
            break;
        }
        t += d;
    }
    color = vec4(shade, 1.0);
}
