struct S { vec2 v; int n[3]; };
float g = 2., t[6] = float[](1., 2., 3., 4., 5., 6.);
float f(inout S s, out float w, const float k) {
    for (int i; i < 3; i++) { if (s.v.x > k && g++ > 3.) return w; s.n[i] += i; w += t[i + int(k)]; }
    return s.v.y > 4. ? k : pow(w, 2.);
}
void mainImage(out vec4 o, vec2 p) {
    S s; s.v = p; float a[8], w; int j = int(p.x);
    do { a[j] = f(s, w, p.y); switch (j) { case 2: continue; default: o.x++; case 5: break; } } while (++j < 5);
    while (w < 9.) { w += 1.5; o.yz = o.zy + w; if (w > 99.) discard; }
    o[j] += a[3] + float(s.n[j % 3]);
}
