#version 450
uniform sampler2D iChannel0; in vec2 uv; out vec4 o;
void main() {
    vec2 p = gl_FragCoord.xy; int e; uint u = uint(p.x) << 3; vec4 w;
    mat3 m = inverse(mat3(p, 1, 2, p, p.yx, 7)) * transpose(mat3(2));
    o = texture(iChannel0, uv, 0.5) + textureGather(iChannel0, p) + texelFetch(iChannel0, ivec2(p) % 2, 0);
    o.xyz += refract(normalize(m[int(p.y) - 3]), cross(m[0], m[1]), 0.5) * smoothstep(0., 4., fwidth(p.x));
    o += modf(o / 4., w) + frexp(mod(p.x, 1.), e) + bitCount(u) + unpackHalf2x16(u).x + max(0.5, atan(p.x, p.y));
}
