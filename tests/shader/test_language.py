"""Dialects, the preprocessor, and what the rewriting for glslang must not break."""

import numpy as np
import pytest

DIALECTS = {
    "shadertoy": "void mainImage(out vec4 o, vec2 p) { o = vec4(p / iResolution.xy, iTime, 1); }",
    "shadertoy macro": "#define mainImage(o, p) o = vec4(p / iResolution.xy, iTime, iResolution.z)",
    "webgl 1": """#ifdef GL_ES
        precision mediump float;
        uniform vec2 u_resolution; uniform float u_time;
        #endif
        void main() { gl_FragColor = vec4(gl_FragCoord.xy / u_resolution, u_time, 1.0); }""",
    "varying": """varying vec2 v_texcoord; uniform float u_time;
        void main() { gl_FragData[0] = vec4(v_texcoord, u_time, 1.0); }""",
    "fixed function": """#version 120
        uniform float u_time;
        void main() { gl_FragColor = gl_TexCoord[0] + vec4(0, 0, u_time, 0); }""",
    "names that came later": """uniform vec2 u_resolution; uniform float u_time;
        float round(float x) { return x; } mat2 inverse(mat2 m) { return m; }
        vec2 smooth(vec2 flat) { return inverse(mat2(1.0)) * flat / u_resolution; }
        void main() { gl_FragColor = vec4(smooth(gl_FragCoord.xy), u_time, round(0.5) * 2.0); }""",
    "whole centres": """#version 330
        layout(pixel_center_integer) in vec4 gl_FragCoord; out vec4 o;
        void main() { o = vec4((gl_FragCoord.xy + 0.5) / vec2(4, 2), 3, gl_FragCoord.w); }""",
    "es 3": """#version 300 es
        precision highp float; in vec2 uv; out vec4 color; uniform Frame { float u_time; };
        void main() { float sample = u_time, buffer = 1.0; color = vec4(uv, sample, buffer); }""",
    "desktop": """#version 460 core
        layout(location = 0) in vec2 uv; layout(location = 2) uniform float time = 3.0;
        layout(location = 1) out vec4 other; layout(location = 0) out vec3 color;
        void main() { other = vec4(9); color = vec3(uv, time); }""",
}


@pytest.mark.parametrize("name", DIALECTS)
def test_opengl_dialects_count_from_the_bottom(shaders, name):
    picture = shaders.render(DIALECTS[name], "--time", "3")
    assert picture.shape == (2, 4, 4)
    assert picture[1, 0].tolist() == [0.125, 0.25, 3, 1]
    assert picture[0, 3].tolist() == [0.875, 0.75, 3, 1]


def test_vulkan_counts_from_the_top(shaders):
    source = """#version 450
        layout(location = 0) in vec2 fragUV; layout(location = 0) out vec4 color;
        layout(push_constant) uniform Push { vec4 params; } pc;
        struct Light { vec2 at; bool on; };
        layout(set = 0, binding = 0) uniform Block { Light lights[2]; } ubo;
        layout(constant_id = 0) const float gain = 2.0;
        void main() { color = vec4(fragUV.y, gl_FragCoord.y, pc.params.z * gain,
                                   ubo.lights[1].on ? ubo.lights[1].at.y : 0.0); }"""
    settings = ["pc.params=1,2,3,4", "ubo.lights[1].at.y=7", "ubo.lights[1].on=true"]
    picture = shaders.render(source, *(f"--set={s}" for s in settings))
    assert picture[0, 0].tolist() == [0.25, 0.5, 6, 7]


def value(shaders, before, body, *args):
    source = f"{before}\nvoid mainImage(out vec4 o, vec2 p) {{ {body} }}"
    return shaders.render(source, *args)[1, 0].tolist()


def test_constants_are_folded_in_binary32(shaders):
    before = "const float big = 16777216.0, lost = (big + 1.0) - big;"
    got = value(
        shaders, before, "o = vec4(lost, 0.1 * 3.0 - 0.3, (1e8 + 1.) - 1e8, 1e-30 * 1e-30);"
    )
    assert got == [0, np.float32(0.1) * np.float32(3) - np.float32(0.3), 0, 0]


def test_constants_that_the_language_needs_stay(shaders):
    before = """const float SIDE = 1.5; const int N = int(SIDE * 2.0), TWO = N - 1;
        struct S { float a[N]; } s; const vec2 points[] = vec2[](vec2(1.5), vec2(2.5));
        float last(float[N] a) { return a[N - 1]; }"""
    body = """float copy[points.length()], big = 16777216.0 + 1.0 - 16777216.0;
        switch (N - 1) { case TWO: o.x = 5.; }
        o.yzw = vec3(last(float[N](1., 2., SIDE)), s.a.length() + copy.length(), big);"""
    assert value(shaders, before, body) == [5, 1.5, 5, 0]


def test_unset_variables_are_zero_each_time_they_are_declared(shaders):
    before = "void add(out float sum, float x) { sum += x; }"
    body = """for (int i; i < 3; i++) {
            float a, b[9], c = 5.; b[int(p.x) + i]++; a++; add(c, 1.);
            for (int j; j < 2; j++) o.x++;
            o.yzw += vec3(a, b[0], c); }"""
    assert value(shaders, before, body) == [6, 3, 1, 3]


def test_the_callers_values_replace_initialisers(shaders):
    before = "float a = 1., b = a * 2.; const vec2 c = vec2(3, 4); float d;"
    body = "a++; o = vec4(a, b, c.x + c.y, d);"
    assert value(shaders, before, body) == [2, 2, 7, 0]
    assert value(shaders, before, body, "--set", "a=5", "--set", "c.y=6") == [6, 10, 9, 0]


def test_preprocessor(shaders):
    before = """#define JOIN(a, b) a##b
        #define TWICE(x) ((x) + \\
                          (x))
        #define ONE_OF(a, b) a
        #if defined(TWICE) && (1 << 3) % 5 == 3 || 1 / 0
        #define E 2.5
        #elif 1
        not code at all: don't
        #endif
        float xy = 7.;"""
    body = """o = vec4(JOIN(x, y), TWICE(TWICE(JOIN(1, .5))), E, ONE_OF(
        #ifdef E
            9,
        #endif
            ));"""
    assert value(shaders, before, body) == [7, 6, 2.5, 9]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_files_as_editors_save_them(shaders, line_end):
    lines = ["\ufeff#version 330", "// é", "#define A \\", "2.", "out vec4 o;", "void main() {"]
    assert shaders.render(line_end.join([*lines, "o = vec4(A); }"]))[0, 0, 0] == 2
    assert "s.glsl:7:" in shaders.error(line_end.join([*lines, "o = B; }"]))


def test_include_and_common(shaders):
    shaders.write('#pragma once\n#include "inner.glsl"\nfloat a = B;', "lib/a.glsl")
    shaders.write("#define B 2.", "lib/inner.glsl")
    common = shaders.write("float c = 3.;", "common.glsl")
    before = '#include "lib/a.glsl"\n#include <lib/a.glsl>'
    assert value(shaders, before, "o = vec4(a, c, 0, 0);", "--common", common) == [2, 3, 0, 0]
    shaders.write("\nfloat a = nope;", "lib/a.glsl")
    assert "lib/a.glsl:2: 'nope'" in shaders.error(before.split("\n")[0])


def test_include_reads_only_the_given_folders(shaders, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "x.glsl").write_text("float x = 4.;")
    (shaders.folder / "link.glsl").symlink_to(outside / "x.glsl")
    for name in (outside / "x.glsl", f"../{outside.name}/x.glsl", "link.glsl", "x.glsl"):
        assert "s.glsl:1: cannot include" in shaders.error(f'#include "{name}"')
    assert value(shaders, '#include "x.glsl"', "o = vec4(x);", "-I", outside) == [4] * 4


@pytest.mark.parametrize(
    ("rest", "body"),
    [
        ("", "o = vec4(f(1.));"),
        ("float f(vec2 x) { return x.y; }", "o = vec4(f(1.));"),
        ("float never() { return f(1.); }", "o = vec4(1);"),
        ("float early = f(1.);", "o = vec4(1);"),
    ],
)
def test_calling_a_function_without_a_body(shaders, rest, body):
    source = f"float f(float x);\n{rest} void mainImage(out vec4 o, vec2 p) {{ {body} }}"
    assert "s.glsl:2: 'f' is declared, but never defined" in shaders.error(source)


def test_prototypes_that_are_unused_or_spelled_otherwise(shaders):
    before = """float f(vec2 unused); float f(float[2]); float g(void);
        float f(in float a[1 + 1]) { return a[1] + g(); } float g() { return 1.; }"""
    assert value(shaders, before, "o = vec4(f(float[](1., 2.)));") == [3] * 4


HASH = "fract(sin(12.9898) * 43758.5453)"


@pytest.mark.parametrize(
    ("before", "body"),
    [
        (f"float h() {{ const float n = {HASH}; return n; }}", "const int n = 3; float r[n];"),
        (f"const float n = {HASH}; float h() {{ return n; }}", "const int n = 3; float r[n];"),
        (f"const int n = 3; float h() {{ const float n = {HASH}; return n; }}", "float r[n];"),
        (f"const float k = 3., n = {HASH}; float h() {{ return n; }}", "float r[int(k)];"),
        (f"const float n = {HASH}, k = n + 2.5; float h() {{ return n; }}", "float r[int(k)];"),
        (f"const vec2 n = vec2({HASH}, 3); float h() {{ return n.x; }}", "float r[int(n.y)];"),
        (
            f"float h() {{ return {HASH}; }} const int n = 3;",
            "for (const int n = 0; n > 0;) if (n > 1) do {} while (true); else {} float r[n];",
        ),
        (f"const int n = 2; float h() {{ return {HASH}; }}", "const int n = n + 1; float r[n];"),
    ],
)
def test_an_array_size_leaves_other_constants_in_binary32(shaders, before, body):
    result = value(shaders, before, body + "o = vec4(h(), r.length(), 0, 0);")
    assert result == pytest.approx([0.9414, 3, 0, 0], abs=1e-4)


def test_a_constant_that_sizes_an_array_cannot_be_set(shaders):
    source = "const float n = 2., k = 1.; void mainImage(out vec4 o, vec2 p) { vec4 a[int(n)]; }"
    assert "s.glsl:1: n cannot be set" in shaders.error(source, "--set", "k=3", "--set", "n=3")
    assert "n cannot be set" in shaders.run("bounds", source, "--range", "n=1:3", code=1).stderr


def test_a_gather_wants_only_its_component_constant(shaders):
    source = """const float k = 1.; const int green = 1;
        float f(float k) { return textureGatherOffset(iChannel0, vec2(.125), ivec2(k), green).w; }
        void mainImage(out vec4 o, vec2 p) { o = vec4(f(0.), f(2.), 1e8 + 1. - 1e8, 0); }"""
    texels = np.arange(64, dtype=np.float32).reshape(4, 4, 4)
    picture = shaders.render(source, *shaders.texture("iChannel0", texels))
    assert picture[0, 0].tolist() == [texels[3, 0, 1], texels[1, 2, 1], 0, 0]


def test_constants_that_stay_in_double_precision_are_warned_of(shaders):
    source = "const int n = 2;\nvoid main() { float a[]; a[n] = 1.; gl_FragColor = vec4(a[n]); }"
    warning = shaders.run("check", source, "--size", "2x2").stderr
    assert "s.glsl:2: " in warning and "double precision" in warning
    assert not shaders.run("check", source.replace("a[]", "a[3]"), "--size", "2x2").stderr


@pytest.mark.parametrize("size", ["", "2"])
def test_texture_coordinates_may_be_redeclared(shaders, size):
    source = f"varying vec4 gl_TexCoord[{size}]; void main() {{ gl_FragColor = gl_TexCoord[1]; }}"
    assert shaders.render(source)[0, 0].tolist() == [0.125, 0.75, 0, 1]


@pytest.mark.parametrize(("instance", "name"), [("", "data"), ("b", "b.data")])
def test_an_array_without_a_size_is_named(shaders, instance, name):
    source = f"""#version 450
        layout(binding = 0) readonly buffer B {{ int n; float data[]; }} {instance};
        out vec4 o; void main() {{ o = vec4({name}[int(gl_FragCoord.x)]); }}"""
    assert f"s.glsl:2: '{name}': an array without a size" in shaders.error(source)


def test_integer_arguments_are_computed_in_binary32(shaders):
    hashes = ", ".join(
        f"fract(sin({x}) * 43758)" for x in ("100.", "100", "4 * 25", "float(99 + 1)")
    )
    assert len(set(value(shaders, "", f"o = vec4({hashes});"))) == 1


def test_a_vec2_in_an_input_block(shaders):
    source = """#version 330
        in Vertex { vec3 normal; vec2 uv; float fog; } v; in vec2 uv; out vec4 o;
        void main() { o = vec4(v.uv, uv) + v.fog + v.normal.x; }"""
    assert shaders.render(source)[0, 0].tolist() == [0.125, 0.75] * 2


@pytest.mark.parametrize(("dialect", "expected"), [("vulkan", 1), ("opengl", 2)])
def test_the_vulkan_macro_follows_the_dialect(shaders, dialect, expected):
    source = """#version 450
        layout(location = 0) out vec4 o;
        #ifdef VULKAN
        void main() { o = vec4(1); }
        #else
        void main() { o = vec4(2); }
        #endif"""
    assert shaders.render(source, "--dialect", dialect)[0, 0, 0] == expected


def test_macros_from_the_command_line(shaders):
    before = "#ifndef N\n#define N 9.\n#endif"
    defines = "-D", "N=2.5", "-DON", "--define", "TWICE(x)=2. * x"
    assert value(shaders, before, "o = vec4(N, ON, TWICE(3.), 0);", *defines) == [2.5, 1, 6, 0]
    assert "NAME=TEXT" in shaders.error("void main() {}", "-D", "1=2")


def test_main_image_wrapped_by_a_macro(shaders):
    source = """#define mainImage inner(out vec4 o, vec2 p); \\
            void mainImage(out vec4 o, vec2 p) { inner(o, p); o *= 2.; } void inner
        void mainImage(out vec4 o, vec2 p) { o = vec4(1); }"""
    assert (shaders.render(source) == 2).all()


def test_main_image_made_by_a_macro_in_common(shaders):
    common = shaders.write("#define MAIN void mainImage(out vec4 o, vec2 p)", "common.glsl")
    assert (shaders.render("MAIN { o = vec4(HW_PERFORMANCE); }", "--common", common) == 1).all()


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("#version 430\nlayout(local_size_x = 8) in; void main() {}", "a compute shader"),
        ('/*{ "INPUTS": [] }*/ void main() { gl_FragColor = vec4(TIME); }', "an ISF shader"),
        ("#pragma stage vertex\nvoid main() {}\n#pragma stage fragment\nvoid main() {}", "slang"),
        ('[shader("fragment")] float4 f() : SV_Target { return 1; }', "Slang"),
        ("shader_type canvas_item; void fragment() { COLOR = vec4(1); }", "a Godot shader"),
        ("// gl_Position = shader_type spatial\nvoid main() { x; }", "undeclared"),
    ],
)
def test_other_kinds_of_shader_are_named(shaders, source, name):
    assert name in shaders.error(source)
