import numpy as np
import pytest

PICTURE = np.random.default_rng(0).random((4, 8, 4), np.float32)
TEXELS = PICTURE[::-1].astype(float)  # By v.


def render(shaders, formulas, *args):
    """An 8x4 picture for each formula, drawn side by side."""
    cases = "".join(f"case {i}: o = vec4({text}); break;" for i, text in enumerate(formulas))
    source = f"""#version 450
        uniform sampler2D t; out vec4 o;
        void main() {{
            vec2 p = mod(gl_FragCoord.xy, 8.0), uv = p / vec2(8, 4);
            switch (int(gl_FragCoord.x) / 8) {{ {cases} }} }}"""
    size = f"{8 * len(formulas)}x4"
    pictures = shaders.render(source, *shaders.texture("t", PICTURE), *args, size=size)
    return np.split(pictures, len(formulas), axis=1)


def test_a_texture_appears_upright_in_every_dialect(shaders):
    toy = """void mainImage(out vec4 o, vec2 p) {
        o = texture(iChannel2, p / iChannelResolution[2].xy); }"""
    webgl = """uniform sampler2D texture; varying vec2 v;
        void main() { gl_FragColor = texture2D(texture, v); }"""
    vulkan = """#version 450
        layout(set = 0, binding = 0) uniform texture2D t;
        layout(set = 0, binding = 1) uniform sampler s;
        layout(location = 0) in vec2 v; layout(location = 0) out vec4 o;
        void main() { o = texture(sampler2D(t, s), v); }"""
    for name, source in {"iChannel2": toy, "texture": webgl, "t": vulkan}.items():
        got = shaders.render(source, *shaders.texture(name, PICTURE), size="8x4")
        np.testing.assert_array_equal(got, PICTURE)


@pytest.mark.parametrize("wrap", ["repeat", "clamp", "mirror"])
def test_bilinear_filtering(shaders, wrap):
    source = "void mainImage(out vec4 o, vec2 p) { o = texture(iChannel0, p * 0.13 - 1.2); }"
    texture = shaders.texture("iChannel0", PICTURE)
    got = shaders.render_everywhere(source, *texture, "--wrap", wrap, size="27x27")[::-1]
    mode = {"repeat": "wrap", "clamp": "edge", "mirror": "symmetric"}[wrap]
    want = np.pad(TEXELS, ((16, 16), (32, 32), (0, 0)), mode)
    for axis, size in enumerate((4, 8)):
        at = ((np.arange(27) + 0.5) * 0.13 - 1.2 + 4) * size - 0.5
        want = np.apply_along_axis(lambda r, at=at: np.interp(at, range(len(r)), r), axis, want)
    np.testing.assert_allclose(got, want, atol=1e-5)


def test_the_other_lookups(shaders):
    shifted = np.roll(PICTURE, (1, -2), (0, 1))
    corners = [
        np.roll(PICTURE[..., 1], step, (0, 1)) for step in ((1, 0), (1, -1), (0, -1), (0, 0))
    ]
    cases = {
        "texelFetch(t, ivec2(p), 0)": PICTURE,
        "texelFetchOffset(t, ivec2(p), 0, ivec2(0, -4))": 0 * PICTURE,
        "textureOffset(t, uv, ivec2(2, 1))": shifted,
        "textureProj(t, vec4(uv * 2.0, 9, 2))": PICTURE,
        "textureGather(t, uv + 0.01, 1)": np.stack(corners, axis=2),
        "textureSize(t, 0), textureSize(t, 1)": np.broadcast_to([8, 4, 4, 2], PICTURE.shape),
    }
    for (formula, want), got in zip(cases.items(), render(shaders, cases), strict=True):
        np.testing.assert_array_equal(got, want, formula)
    (nearest,) = render(shaders, ["texture(t, uv + 0.05)"], "--filter=nearest")
    np.testing.assert_array_equal(nearest, PICTURE)


def test_mipmaps(shaders):
    half = PICTURE.reshape(2, 2, 4, 2, 4).mean(axis=(1, 3))
    cases = {
        "texture(t, 2.0 * uv)": half,
        "textureGrad(t, 2.0 * uv, vec2(0.25, 0), vec2(0))": half,
        "textureLod(t, uv, 99.0)": PICTURE.mean(axis=(0, 1)),
        "textureQueryLevels(t), textureQueryLod(t, 4.0 * uv), 0": np.array([4, 2, 2, 0]),
    }
    biased = [f"texture(t, uv, {n})" for n in (0.0, 0.25, 1.0)]
    pictures = render(shaders, [*cases, *biased], "--filter=mipmap")
    for (formula, want), got in zip(cases.items(), pictures, strict=False):
        np.testing.assert_allclose(
            got[2:, :4], np.broadcast_to(want, half.shape), atol=1e-6, err_msg=formula
        )
    levels = pictures[-3:]
    np.testing.assert_allclose(levels[1], 0.75 * levels[0] + 0.25 * levels[2], atol=1e-6)


def test_lookups_that_repeat_or_are_the_same_for_all_pixels(shaders):
    source = """#define AT(x, y) texture(iChannel0, (vec2(x, y) + .5) / vec2(8, 4))
        void mainImage(out vec4 o, vec2 p) {
            ivec2 q = ivec2(p) & ivec2(7, 3);
            o = vec4(texelFetch(iChannel0, ivec2(iFrame + 5, 1), 0).a, 0, 0, 0);
            if (p.x > 18.)
                for (int i = iFrame; i < q.y; i++)
                    o.g += AT(i, 2).b, o.b = AT(q.x, i).r;
            if (p.y > 9.) o.a = AT(q.x, q.y).g;
            o.a -= AT(q.x, q.y).b; }"""
    got = shaders.render_everywhere(source, *shaders.texture("iChannel0", PICTURE), size="32x12")
    y, x = np.mgrid[:12, :32]
    looped, own = (x >= 18) & (y % 4 > 0), TEXELS[y % 4, x % 8]
    want = [
        np.full(x.shape, TEXELS[1, 5, 3]),
        looped * TEXELS[2, :, 2].cumsum()[y % 4 - 1],
        looped * TEXELS[y % 4 - 1, x % 8, 0],
        (y >= 9) * own[..., 1] - own[..., 2],
    ]
    np.testing.assert_allclose(got[::-1], np.stack(want, axis=2), atol=1e-6)


def test_samplers_are_needed_only_where_they_are_used(shaders):
    source = """#version 400
        uniform sampler2D t[3]; uniform int n; out vec4 o;
        vec4 corner(sampler2D s) { return texelFetch(s, ivec2(0), 0); }
        void main() { o = corner(t[n]); }"""
    texture = shaders.texture("t[1]", PICTURE)
    assert (shaders.render(source, *texture, "--set", "n=1") == PICTURE[3, 0]).all()
    for executor in ("interpreter", "native"):
        assert ":3: no texture is bound to t[0]" in shaders.error(
            source, *texture, "--executor", executor
        )


def lookups(shaders, sampler, formula, *args, size="16x16"):
    """The picture by y, in which p runs from 0 to 1."""
    source = f"""#version 450
        uniform {sampler} t; in vec2 p; out vec4 o; uniform int unused;
        void main() {{ o = vec4({formula}); }}"""
    return shaders.render_everywhere(source, *args, size=size)[::-1]


def centres(count):
    return (np.arange(count) + 0.5) / count


def test_a_cube_of_directions_gives_directions_without_seams(shaders):
    t, s = np.meshgrid(2 * centres(16) - 1, 2 * centres(16) - 1, indexing="ij")
    one = np.ones_like(s)
    faces = [(one, -t, -s), (-one, -t, s), (s, one, t), (s, -one, -t), (s, -t, one), (-s, -t, -one)]
    strip = np.concatenate([np.stack(face, axis=2) for face in faces], axis=1)
    strip /= np.linalg.norm(strip, axis=2, keepdims=True)
    way = "vec3(sin(3.1416 * p.y) * vec2(cos(6.283 * p.x), sin(6.283 * p.x)), cos(3.1416 * p.y))"
    texture = shaders.texture("t", strip.astype(np.float32))
    error = lookups(
        shaders, "samplerCube", f"texture(t, {way}).xyz - {way}, 0", *texture, size="96x96"
    )
    assert abs(error).max() < 0.012  # Clamping at an edge would be off by 0.03.


@pytest.mark.parametrize(
    ("wrap", "mode"), [("repeat", "wrap"), ("clamp", "edge"), ("mirror", "symmetric")]
)
def test_a_volume_is_trilinear(shaders, wrap, mode):
    volume = np.random.default_rng(1).random((3, 4, 4), np.float32)
    texture = shaders.texture("t", volume[:, ::-1].reshape(12, 4))
    got = lookups(
        shaders, "sampler3D", "texture(t, vec3(.375, 2. * p - .5))", *texture, f"--wrap=t={wrap}"
    )
    want = np.pad(volume[:, :, 1].astype(float), ((3, 3), (4, 4)), mode)
    for axis, size in enumerate((3, 4)):
        at = (2 * centres(16) + 0.5) * size - 0.5
        want = np.apply_along_axis(lambda r, at=at: np.interp(at, range(len(r)), r), axis, want)
    np.testing.assert_allclose(got[..., 0], want, atol=1e-5)


def test_levels_of_volumes_and_arrays(shaders):
    layers = np.random.default_rng(2).random((4, 4, 4), np.float32)
    files = [
        shaders.texture(f"t{i}", layer)[1].replace(f"t{i}=", "--texture=t=")
        for i, layer in enumerate(layers)
    ]
    formula = """textureLod(t, vec3(p, 2.2), 9.).r, texelFetch(t, ivec3(1, 0, 3), 0).r,
        textureSize(t, 1).yz"""
    for sampler, want in {
        "sampler3D": [layers.mean(), layers[3, 3, 1], 2, 2],
        "sampler2DArray": [layers[2].mean(), layers[3, 3, 1], 2, 4],
    }.items():
        got = lookups(shaders, sampler, formula, *files, "--filter=mipmap", size="2x2")
        np.testing.assert_allclose(got[0, 0], want, atol=1e-6)


def test_each_texture_has_its_own_filter_and_wrap(shaders):
    source = """void mainImage(out vec4 o, vec2 p) {
        o = vec4(texture(iChannel0, vec2(1.125)).r, texture(iChannel1, vec2(1.125)).r,
                 texture(iChannel2, vec2(1.125)).r, texture(iChannel3, vec3(0, 0, -1)).r); }"""
    ramp = np.float32([[0, 1]])
    bound = [word for i in range(3) for word in shaders.texture(f"iChannel{i}", ramp)]
    bound += [*shaders.texture("iChannel3", np.float32([range(6)])), "--channel=iChannel3=cube"]
    options = "--wrap=iChannel1=clamp", "--filter=iChannel0=linear", "--filter=nearest"
    assert shaders.render(source, *bound, *options)[0, 0].tolist() == [0.25, 1, 0, 5]
    assert "has no --texture" in shaders.error(source, *bound, "--wrap=iChanel1=clamp")
    assert "6 square faces" in shaders.error(source, *bound, bound[-3], bound[-2])


@pytest.mark.parametrize("scale", [0.01, 0.9, 1.7, 9])
@pytest.mark.parametrize("option", ["--wrap=repeat", "--wrap=clamp", "--filter=nearest"])
def test_bytes_give_the_bits_of_their_floats(shaders, scale, option):
    source = f"""void mainImage(out vec4 o, vec2 p) {{
        vec2 at = mat2(.8, .6, -.6, .8) * (p - 9.) * {scale:f};
        o = texture(iChannel0, at / 16.) + texelFetch(iChannel0, ivec2(at), 0).wzyx; }}"""
    texels = np.random.default_rng(3).permutation(1024).astype(np.uint8).reshape(16, 16, 4)
    floats = shaders.texture("iChannel0", texels / np.float32(255))
    want = shaders.render(source, *floats, option, size="40x40")
    got = shaders.render_everywhere(
        source, *shaders.texture("iChannel0", texels), option, size="40x40"
    )
    np.testing.assert_array_equal(got, want)
