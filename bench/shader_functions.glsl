// Transcendental functions from plain arithmetic, so that two renderers get the same last bits.
// They are Taylor series, good to about a millionth.
float same_sin(float x) {
    float n = floor(x * .31830989 + .5), r = clamp(x - n * 3.140625 - n * 9.6765359e-4, -2., 2.), s = r * r;
    r *= 1. - s / 6. * (1. - s / 20. * (1. - s / 42. * (1. - s / 72. * (1. - s / 110.))));
    return clamp(fract(n * .5) == 0. ? r : -r, -1., 1.);
}
float same_cos(float x) { return same_sin(x + 1.5707964); }
float same_tan(float x) { return same_sin(x) / same_cos(x); }

float same_exp2(float x) {
    x = clamp(x, -127., 128.);
    float n = floor(x + .5), r = (x - n) * .69314718;
    r = 1. + r * (1. + r / 2. * (1. + r / 3. * (1. + r / 4. * (1. + r / 5. * (1. + r / 6.)))));
    return r * intBitsToFloat((int(n) + 127) << 23);
}
float same_log2(float x) {
    int n = (floatBitsToInt(x) - 0x3f3504f3) >> 23;
    float m = intBitsToFloat(floatBitsToInt(x) - (n << 23)), r = (m - 1.) / (m + 1.), s = r * r;
    return x > 0. ? float(n) + 2.8853901 * r * (1. + s * (.33333333 + s * (.2 + s / 7.))) : log2(x);
}
float same_exp(float x) { return same_exp2(x * 1.442695); }
float same_log(float x) { return same_log2(x) * .69314718; }
float same_pow(float x, float y) { return x > 0. ? same_exp2(y * same_log2(x)) : pow(x, y); }
float same_tanh(float x) { return 1. - 2. / (same_exp(2. * x) + 1.); }

float same_atan(float y, float x) {
    float r = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 1e-30);
    r /= 1. + sqrt(1. + r * r);
    float s = r * r;
    r *= 2. * (1. - s * (.33333333 - s * (.2 - s * (.14285714 - s * (.11111111 - s / 12.6)))));
    r = abs(y) > abs(x) ? 1.5707964 - r : r;
    r = x < 0. ? 3.1415927 - r : r;
    return y < 0. ? -r : r;
}
float same_atan(float x) { return same_atan(x, 1.); }
float same_asin(float x) { return same_atan(x, sqrt(1. - x * x)); }
float same_acos(float x) { return same_atan(sqrt(1. - x * x), x); }

#define SAME_1(f)                                                                                 \
    vec2 f(vec2 a) { return vec2(f(a.x), f(a.y)); }                                               \
    vec3 f(vec3 a) { return vec3(f(a.xy), f(a.z)); }                                              \
    vec4 f(vec4 a) { return vec4(f(a.xy), f(a.zw)); }
#define SAME_2(f)                                                                                 \
    vec2 f(vec2 a, vec2 b) { return vec2(f(a.x, b.x), f(a.y, b.y)); }                             \
    vec3 f(vec3 a, vec3 b) { return vec3(f(a.xy, b.xy), f(a.z, b.z)); }                           \
    vec4 f(vec4 a, vec4 b) { return vec4(f(a.xy, b.xy), f(a.zw, b.zw)); }
SAME_1(same_sin) SAME_1(same_cos) SAME_1(same_tan) SAME_1(same_asin) SAME_1(same_acos)
SAME_1(same_exp) SAME_1(same_exp2) SAME_1(same_log) SAME_1(same_log2) SAME_1(same_tanh)
SAME_1(same_atan) SAME_2(same_atan) SAME_2(same_pow)

#define sin same_sin
#define cos same_cos
#define tan same_tan
#define asin same_asin
#define acos same_acos
#define atan same_atan
#define exp same_exp
#define exp2 same_exp2
#define log same_log
#define log2 same_log2
#define pow same_pow
#define tanh same_tanh
