// Built-ins whose order of operations GLSL leaves open, spelled out as Gnomon computes them.
float same_dot(float a, float b) { return a * b; }
float same_dot(vec2 a, vec2 b) { return a.x * b.x + a.y * b.y; }
float same_dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
float same_dot(vec4 a, vec4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

#define SAME_FOR(T, B)                                                                            \
    float same_length(T a) { return sqrt(same_dot(a, a)); }                                       \
    float same_distance(T a, T b) { return same_length(a - b); }                                  \
    T same_normalize(T a) { return a / same_length(a); }                                          \
    T same_reflect(T a, T n) { return a - 2. * same_dot(n, a) * n; }                              \
    T same_mix(T a, T b, T t) { return a * (1. - t) + b * t; }                                    \
    T same_mix(T a, T b, B t) { return mix(a, b, t); }                                            \
    T same_smoothstep(T a, T b, T x) {                                                            \
        T t = clamp((x - a) / (b - a), 0., 1.);                                                   \
        return t * t * (3. - 2. * t);                                                             \
    }
#define SAME_FOR_VECTOR(T, B)                                                                     \
    SAME_FOR(T, B)                                                                                \
    T same_mix(T a, T b, float t) { return same_mix(a, b, T(t)); }                                \
    T same_smoothstep(float a, float b, T x) { return same_smoothstep(T(a), T(b), x); }
SAME_FOR(float, bool)
SAME_FOR_VECTOR(vec2, bvec2)
SAME_FOR_VECTOR(vec3, bvec3)
SAME_FOR_VECTOR(vec4, bvec4)

#define dot same_dot
#define length same_length
#define distance same_distance
#define normalize same_normalize
#define reflect same_reflect
#define mix same_mix
#define smoothstep same_smoothstep
