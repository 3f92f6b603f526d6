// A contour map of fractal noise, in the dialect of WebGL 1 and glslViewer.
//     gnomon shader render contours.frag --set levels=30 -o contours.png
#extension GL_OES_standard_derivatives : enable
precision highp float;

uniform vec2 u_resolution;
uniform float u_time;

float levels = 18.0;

float hash(vec2 cell)
{
    return fract(sin(dot(cell, vec2(41.3, 289.1))) * 5731.7);
}

float noise(vec2 p)
{
    vec2 cell = floor(p), f = smoothstep(0.0, 1.0, fract(p));
    return mix(mix(hash(cell), hash(cell + vec2(1, 0)), f.x),
               mix(hash(cell + vec2(0, 1)), hash(cell + vec2(1, 1)), f.x), f.y);
}

float terrain(vec2 p)
{
    float height = 0.0, weight = 0.55;
    for (int octave = 0; octave < 5; octave++) {
        height += weight * noise(p);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p + 3.0;
        weight *= 0.42;
    }
    return height;
}

void main()
{
    float height = terrain(3.0 * gl_FragCoord.xy / u_resolution.y + 0.1 * u_time);
    float band = height * levels;
    float line = abs(fract(band + 0.5) - 0.5) / max(fwidth(band), 1e-4);
    vec3 land = mix(vec3(0.45, 0.65, 0.4), vec3(1.0, 0.9, 0.75), floor(band) / levels);
    vec3 color = band < 0.34 * levels ? vec3(0.45, 0.65, 0.85) : land;
    gl_FragColor = vec4(color * mix(0.5, 1.0, min(line, 1.0)), 1.0);
}
