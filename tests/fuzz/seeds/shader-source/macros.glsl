#version 300 es
#extension GL_OES_standard_derivatives : enable
#define JOIN(a, b) a##b
#define TWICE(x) ((x) + \
                  (x))
#if defined(TWICE) && (1 << 3) % 5 == 3 || !-1
#line 7 2
#elif 0
#include "other.glsl"
#else
#undef JOIN
#endif
/* comment */ const float SIDE = 1.5e0f; // comment
const int N = int(SIDE * 2.);
layout(location = 0) out vec4 o;
struct S { float a[N]; } s;
void main() { float b[N], c; switch (__LINE__) { case N: o = vec4(TWICE(JOIN(1, .5)), -1, 0, 0x1u); } }
