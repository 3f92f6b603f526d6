#version 450
// A Vulkan post-processing pass.
//     gnomon shader render vignette.frag --texture scene=photo.jpg --set pc.params=0.8,0.3 -o out.png
layout(location = 0) in vec2 fragUV;
layout(location = 0) out vec4 outColor;
layout(set = 0, binding = 0) uniform sampler2D scene;

layout(push_constant) uniform Push {
    vec2 params; // The strength, and the radius at which it begins.
} pc;

void main()
{
    vec4 color = texture(scene, fragUV);
    float shade = smoothstep(pc.params.y, 0.75, distance(fragUV, vec2(0.5)));
    outColor = vec4(color.rgb * (1.0 - pc.params.x * shade), color.a);
}
