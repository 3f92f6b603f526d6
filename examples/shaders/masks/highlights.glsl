// Leaves out blown highlights, whose outlines move with the exposure and not with the scene:
//   gnomon masks --project-dir walk --mask-shader highlights.glsl
bool keep(vec3 direction, vec3 color)
{
    return min(color.r, min(color.g, color.b)) < 0.97;
}
